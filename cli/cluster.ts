/** Spreading work over machines: the flags `--shard` and `--queue`, and the commands `merge` and `worker`. */

import { Command, Option } from 'commander';
import { InputError } from '../engine/errors.ts';
import type { Shard } from '../src/remote/options.ts';
import type { WorkerOptions } from '../src/remote/worker.node.ts';
import { describeOutcome } from './describe.ts';
import { describeGrasps } from './describe-grasps.ts';
import { parseNumber } from './flags.ts';
import { interruption } from './interrupt.ts';
import { printResult } from './print.ts';

export const addQueueFlags = (command: Command, lead = ''): Command =>
  command
    .option('--queue <url>', `${lead}simulate on the workers of this Redis, as in redis://head:6379`)
    .option(
      '--queue-timeout <seconds>',
      'how long to wait while Redis is away or has no workers (default: 30)',
      parseNumber,
    );

export const addClusterFlags = (command: Command): Command =>
  addQueueFlags(command.option('--shard <i/n>', 'run part i of n, from 0, for galton merge')).hook(
    'preAction',
    (_, action) => {
      const { shard, out, json } = action.opts();
      if (shard === undefined || out !== undefined || json) return;
      throw new InputError({
        field: 'options.shard',
        problem: 'its samples would be kept nowhere',
        remedy: 'Add --out FILE.csv, or save the output of --json',
      });
    },
  );

/** In place of the usual tables, which could be mistaken for those of the whole run. */
export const describeShard = ({ index, count }: Shard, out: string | undefined): string =>
  `Wrote shard ${index}/${count} to ${out}. Put all ${count} together with galton merge.`;

export function mergeCommand(): Command {
  return new Command('merge')
    .description('put the shards of a run or grasp together, and give what a single run would')
    .argument('<shards...>', 'what each --shard wrote to --out, or printed with --json')
    .option('--out <file>', 'write what the single run would have written there')
    .option('--json', 'print one JSON document on standard output')
    .action(async (shards: string[], { json, out }: { readonly json?: boolean; readonly out?: string }) => {
      const { merge } = await import('../src/remote/merge.ts');
      printResult(await merge(shards, { out, signal: interruption }), json, (result) =>
        'grasps' in result ? describeGrasps(result) : describeOutcome(result),
      );
    });
}

export function workerCommand(): Command {
  return new Command('worker')
    .description('simulate for the runs that name the same --queue, until stopped')
    .addOption(
      new Option('--queue <url>', 'the Redis to take jobs from').env('GALTON_QUEUE').makeOptionMandatory(),
    )
    .option('--threads <n>', 'CPU threads (default: one for each core)', parseNumber)
    .addOption(
      new Option('--backend <name>', 'auto adds a hardware GPU that proves faster').choices([
        'auto',
        'cpu',
        'gpu',
      ]),
    )
    .action(async (flags: Omit<WorkerOptions, 'signal' | 'log'>) => {
      const { runWorker } = await import('../src/remote/worker.node.ts');
      await runWorker({
        ...flags,
        signal: interruption,
        log: (line) => process.stderr.write(`worker: ${line}\n`),
      });
    });
}
