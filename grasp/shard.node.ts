/** The shards of an even sampling. Its rollouts go grasp by grasp, and a shard has a row for each of a stretch of them. */
import { z } from 'zod';
import { rangeOf, readShard, type Shard, type ShardPlace } from '../dispatch/options.ts';
import { wrap } from '../dispatch/parcel.node.ts';
import { type ShardFile, shardError } from '../dispatch/shard-reader.node.ts';
import { ShardWriter } from '../dispatch/shard-writer.node.ts';
import { sobolDraws } from '../sampling/draws.ts';
import type { Write } from '../scene/output.node.ts';
import { numberCell } from '../src/csv.ts';
import type { Pose } from '../src/math/pose.ts';
import type { CompiledTask } from './compile.ts';
import { GraspFaults, type Inquiry } from './inquiry.ts';
import type { GraspQuery } from './options.ts';
import { portableTask } from './queue.node.ts';
import { byProbability, findingsOf, type Standing } from './sample.ts';
import { Tally } from './tally.ts';
import { graspCells, graspOfRow, rowOfTrial, TRIAL_COLUMNS, trialOfRow } from './trial-row.ts';

const aboutSchema = z.object({
  /** As cells, since JSON drops the sign of a zero. */
  poses: z.array(z.string()).min(1),
  defaults: z.array(z.string()),
  warnings: z.array(z.string()),
});

/** What a result says besides its findings. */
export interface Preamble {
  readonly stated: readonly Pose[];
  readonly defaults: string[];
  readonly warnings: string[];
}

const ROLLOUTS_PER_WRITE = 2 ** 18;

const cellsOf = (numbers: readonly number[]): string => numbers.map(numberCell).join(',');
const numbersOf = (line: string): number[] => line.split(',').map(Number);

function standingOf(tallies: readonly Tally[]): Standing {
  const estimates = tallies.map((tally) => tally.estimate());
  return { estimates, order: byProbability(estimates), warnings: [] };
}

export async function sampleShard(
  inquiry: Inquiry,
  compiled: CompiledTask,
  { stated, defaults, warnings }: Preamble,
  options: GraspQuery & { readonly shard: string | ShardPlace; readonly samples: number },
  write: Write | undefined,
): Promise<Standing & { readonly shard: Shard }> {
  const { samples, seed = 0, earlyStop = true } = options;
  const place = readShard(options.shard);
  const total = samples * stated.length;
  const range = rangeOf(place, total);
  const { subject, changes } = await portableTask(compiled, options.changes);
  const run = {
    command: 'grasp' as const,
    task: wrap(subject),
    changes: changes === undefined ? undefined : wrap(changes),
    grasps: wrap([stated, inquiry.grasps]),
    ...{ seed, samples, earlyStop },
  };
  const about = { poses: stated.map((pose) => cellsOf(graspCells(pose))), defaults, warnings };
  const header = ['grasp', 'sample', ...TRIAL_COLUMNS].join(',');
  const writer = await ShardWriter.open({ ...place, range, total, run, about }, header, write);

  const draws = sobolDraws(inquiry.model.variates, seed);
  const tallies = stated.map(() => new Tally());
  inquiry.expected += range[1] - range[0];
  for (let from = range[0]; from < range[1]; from += ROLLOUTS_PER_WRITE) {
    const pairAt = (index: number) => [Math.floor((from + index) / samples), (from + index) % samples];
    let text = '';
    await inquiry.run(
      Math.min(ROLLOUTS_PER_WRITE, range[1] - from),
      (index) => {
        const [grasp, sample] = pairAt(index);
        return { grasp, uniforms: draws(sample) };
      },
      (trial, index) => {
        const [grasp, sample] = pairAt(index);
        tallies[grasp].add(trial, sample);
        text += `${cellsOf([grasp, sample, ...rowOfTrial(trial)])}\n`;
      },
    );
    await writer.add(text);
  }
  return { ...standingOf(tallies), shard: await writer.finish(inquiry.trier.place) };
}

/** Feeds the shards' rollouts, which must be in order, to the tallies of a single run. */
export async function mergeGrasps(shards: readonly ShardFile[]) {
  const { data: about } = aboutSchema.safeParse(shards[0].about);
  if (!about) throw shardError(shards[0].name, 'this does not describe its grasps', 'Run it again');
  const stated = about.poses.map((cells) => graspOfRow(numbersOf(cells)));
  const tallies = stated.map(() => new Tally());
  const faults = new GraspFaults();
  for (const shard of shards) {
    for await (const lines of shard.rows())
      for (const line of lines) {
        const [grasp, sample, ...row] = numbersOf(line);
        const trial = trialOfRow(row);
        tallies[grasp].add(trial, sample);
        faults.add(trial);
      }
    if (faults.total !== shard.range[1])
      throw shardError(shard.name, 'this does not have the rollouts that it says', 'Run it again');
  }
  const found = findingsOf(stated, standingOf(tallies), faults);
  return { ...found, defaults: about.defaults, warnings: [...about.warnings, ...found.warnings] };
}
