import { Command, InvalidArgumentError } from 'commander';
import { parseNumber } from './flags.ts';
import { interruption, notify } from './interrupt.ts';

function parseCount(text: string): number {
  const count = parseNumber(text);
  if (!Number.isInteger(count) || count < 0)
    throw new InvalidArgumentError('Give a whole number, zero or positive.');
  return count;
}

export function serveCommand(): Command {
  return new Command('serve')
    .description("answer JSON-RPC 2.0 on standard input and output, with the library's calls and handles")
    .option('--keep <n>', 'how many scenes, and how many tasks, stay prepared', parseCount, 4)
    .action(async ({ keep }: { readonly keep: number }) => {
      const [{ openMethods }, { serve }] = await Promise.all([
        import('./serve/methods.ts'),
        import('./serve/rpc.ts'),
      ]);
      const { methods, close } = openMethods(keep);
      const { stdin, stdout } = process;
      notify('input');
      interruption.addEventListener('abort', () => stdin.destroy());
      const write = (line: Uint8Array) => new Promise<void>((resolve) => stdout.write(line, () => resolve()));
      try {
        await serve(methods, { input: stdin, write, signal: interruption });
      } finally {
        await close();
      }
    });
}
