/** Tries a GPU on a job's own worlds: whether it gives the CPU's answers, and how much sooner. */

import { mean, median, rootMeanSquare, standardDeviation } from 'simple-statistics';
import type { OpenedRunner } from '../kernel/backend.ts';
import { LANES } from '../kernel/ir.ts';

/** Quantities in SI units, with a row for each world or each particle. */
export type Rows = readonly (readonly number[])[];

/** Some of a job's worlds, and a way to run them that leaves no result behind. */
export interface Workload<World> {
  readonly worlds: readonly World[];
  /** The most worlds that the job could put in a batch. */
  readonly most: number;
  run(device: OpenedRunner, worlds: readonly World[]): Promise<unknown[]>;
  /** Runs the worlds, and gives their ends. */
  ends(device: OpenedRunner): Promise<Rows>;
}

export interface Verdict {
  readonly agrees: boolean;
  /** The GPU's rate over the CPU's, in batches of so many worlds. */
  readonly speedup: number;
  readonly batch: number;
  /** The worlds that the CPU finishes in the least time that the GPU takes for any. */
  readonly breakEven: number;
}

/** Rounding is allowed this share of a quantity's size, and so many of its units. */
const TOLERANCE = { relative: 0.01, absolute: 1e-3 };
/** There are hundreds of quantities, and one false alarm would cost the GPU. */
const STANDARD_ERRORS = 6;
/** Two runs that chaos has made independent differ by a median of 0.95 standard deviations. */
const MAX_SCATTER = 3;
/** The share of rows that may have failed on the GPU alone. */
const MAX_FAILURES = 1 / 8;
/** The share of rows that must be sound on the CPU. With fewer, a single one that chaos has moved would count as a bias. */
const MIN_SOUND = 1 / 4;

const isSound = (row: Rows[number] | undefined): boolean => row?.every(Number.isFinite) ?? false;

/**
 * Whether two runs of the same worlds agree in distribution. Contact amplifies rounding, so single rows may differ as much as
 * different worlds do. But the differences must have no bias, and be no larger than that.
 */
export function agree(expected: Rows, found: Rows): boolean {
  const valid = [...expected.keys()].filter((i) => isSound(expected[i]));
  const paired = valid.filter((i) => isSound(found[i]));
  if (paired.length === 0 || paired.length < (1 - MAX_FAILURES) * valid.length) return false;
  return expected[paired[0]].every((_, column) => {
    const values = paired.map((i) => expected[i][column]);
    const differences = paired.map((i, k) => found[i][column] - values[k]);
    const tolerance = TOLERANCE.relative * rootMeanSquare(values) + TOLERANCE.absolute;
    const standardError = standardDeviation(differences) / Math.sqrt(paired.length);
    return (
      Math.abs(mean(differences)) <= STANDARD_ERRORS * standardError + tolerance &&
      median(differences.map(Math.abs)) <= MAX_SCATTER * standardDeviation(values) + tolerance
    );
  });
}

/** Gives a device as many batches as it takes at once. */
export async function inParts<World, Result>(
  { runner: { concurrency = 1 } }: OpenedRunner,
  worlds: readonly World[],
  run: (part: readonly World[]) => Promise<Result[]>,
): Promise<Result[]> {
  const size = LANES * Math.ceil(worlds.length / concurrency / LANES);
  const parts = Array.from({ length: size && Math.ceil(worlds.length / size) }, (_, i) =>
    run(worlds.slice(i * size, (i + 1) * size)),
  );
  await Promise.allSettled(parts);
  return (await Promise.all(parts)).flat();
}

/** A batch grows by this factor, while it is too short to time or that doubles its rate, and unless it is too long to repeat. */
const GROWTH = 4;
const SECONDS = { shortest: 0.05, longest: 2 };

/** In worlds a second, with the batch that reached it, and the seconds that the smallest batch took. */
async function rateOn<World>(device: OpenedRunner, { worlds, most, run }: Workload<World>) {
  let best = { rate: 0, batch: 0, latency: Infinity };
  for (let batch = worlds.length; ; batch = Math.min(GROWTH * batch, most)) {
    const copies = Array.from({ length: batch }, (_, i) => worlds[i % worlds.length]);
    const started = performance.now();
    await (device.backend === 'cpu'
      ? inParts(device, copies, (part) => run(device, part))
      : run(device, copies));
    const seconds = Math.max(performance.now() - started, 1) / 1000;
    const [rate, isGaining] = [batch / seconds, batch / seconds > 2 * best.rate];
    best = { ...(rate > best.rate ? { rate, batch } : best), latency: Math.min(best.latency, seconds) };
    if (batch >= most || seconds > SECONDS.longest || !(isGaining || seconds < SECONDS.shortest)) return best;
  }
}

/** The check comes first, and so also warms both up. Worlds that fail on the CPU say nothing of a GPU, and give no verdict. */
export async function benchmark<World>(
  cpu: OpenedRunner,
  openGpu: () => Promise<OpenedRunner>,
  workload: Workload<World>,
): Promise<Verdict | undefined> {
  const expected = await workload.ends(cpu);
  if (expected.filter(isSound).length < Math.max(1, MIN_SOUND * expected.length)) return undefined;
  const gpu = await openGpu();
  if (!agree(expected, await workload.ends(gpu)))
    return { agrees: false, speedup: 0, batch: 0, breakEven: 0 };
  const [{ rate: cpuRate }, { rate, batch, latency }] = [
    await rateOn(cpu, workload),
    await rateOn(gpu, workload),
  ];
  return { agrees: true, speedup: rate / cpuRate, batch, breakEven: cpuRate * latency };
}
