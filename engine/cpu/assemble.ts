import { coalesceLocals } from './coalesce.ts';

/**
 * Turns WebAssembly text into bytes. The assembler is loaded only by a thread that needs it. This stands apart from
 * module.ts so that a worker can assemble without loading the emitter.
 */
export async function assemble(text: string): Promise<Uint8Array<ArrayBuffer>> {
  const [{ default: parse }, { default: compile }] = await Promise.all([
    import('watr/parse'),
    import('watr/compile'),
  ]);
  return compile(coalesceLocals(parse(text, { loc: false })));
}
