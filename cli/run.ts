/** The commands that simulate a scene: `run` and `settle`. */

import { Command, Option } from 'commander';
import { GRAIN_SIZE } from '../engine/grains.ts';
import { METHODS } from '../engine/outcome.ts';
import type { RunOptions, SettledBed, SettleOptions } from '../src/index.ts';
import { addClusterFlags, describeShard } from './cluster.ts';
import { describeOutcome } from './describe.ts';
import {
  addCommonFlags,
  addObserveFlags,
  addSceneArgument,
  addStepFlags,
  type CommonFlags,
  observationsOf,
  parseList,
  parseNumber,
} from './flags.ts';
import { interruption } from './interrupt.ts';
import { counted, formatTable, printResult, significant, withProgressBar } from './print.ts';

export function runCommand(): Command {
  const command = new Command('run').description(
    'give the distribution of outcomes of a scene, by default from 1024 samples, 32 with particles, or 1 if nothing is uncertain',
  );
  return addObserveFlags(addStepFlags(addClusterFlags(addCommonFlags(addSceneArgument(command)))))
    .addOption(
      new Option(
        '--method <name>',
        'how to find the distribution; subset is for rare events (default: sample)',
      ).choices(METHODS),
    )
    .option(
      '--resolution <n>',
      'for mixture and analytic: how many Gaussians to split the inputs into',
      parseNumber,
    )
    .addOption(
      new Option('--draws <kind>', 'how to spread the samples (default: sobol)').choices(['sobol', 'random']),
    )
    .option(
      '--tolerance <width>',
      'sample until every event, or else every mean position, is known this well',
    )
    .option('--stable-poses [body]', 'list the poses that the free body, or this one, comes to rest in')
    .option('--first <index>', 'start at this sample; with --samples 1, replay it alone', parseNumber)
    .option('--inputs <file>', 'run one sample for each row of this CSV file')
    .option(
      '--out <file>',
      "write every sample, or a surrogate's means and deviations, as CSV; or to a .json file, the result",
    )
    .option(
      '--particles <file>',
      "write every sample's final particles to this CSV or VTK file, or its deformables to OBJ",
    )
    .option(
      '--likeliest <file>',
      "for subset: write each event's likeliest worlds as CSV, to replay with --inputs",
    )
    .option(
      '--max-sd <inputs>',
      'find how large the deviations of these inputs may be, for --probability',
      parseList,
    )
    .option(
      '--probability <p>',
      'the least that is wanted of an event, or the most that is allowed',
      parseNumber,
    )
    .option('--refine <inputs>', 'find nearby means of these inputs that do better', parseList)
    .option('--seek <event>', 'the event that those two are to make likely')
    .option('--avoid <event>', 'or unlikely')
    .option('--every <steps>', 'also report time 0 and every so many steps', parseNumber)
    .action(async (scene: string, { json, ...options }: CommonFlags & RunOptions) => {
      const { run } = await import('../src/index.ts');
      const observed = await observationsOf(options.observe);
      const outcome = await withProgressBar((onProgress) =>
        run(scene, { ...options, ...observed, onProgress, signal: interruption }),
      );
      const shard = outcome.method === 'sample' && outcome.shard;
      printResult(outcome, json, shard ? () => describeShard(shard, options.out) : describeOutcome);
    });
}

function describeBed({ particles, seconds }: SettledBed): string {
  const rows = Object.entries(particles).map(([name, numbers]) => [
    name,
    counted(numbers.length / GRAIN_SIZE, 'grain'),
  ]);
  return `Settled in ${significant(seconds.simulate, 2)} s\n\n${formatTable(rows, 2)}`;
}

export function settleCommand(): Command {
  const command = new Command('settle')
    .description("pour a scene's particles, let them come to rest, and save the bed for later runs")
    .argument('<scene>', 'a YAML or JSON file')
    .requiredOption('--out <file>', 'write the bed to this JSON file');
  return addCommonFlags(command, { samples: false }).action(
    async (scene: string, flags: CommonFlags & SettleOptions) => {
      const { json, out, backend, threads } = flags;
      const { settle } = await import('../src/index.ts');
      printResult(await settle(scene, { out, backend, threads, signal: interruption }), json, describeBed);
    },
  );
}
