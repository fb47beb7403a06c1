/**
 * The comparison for a grasp task. Each grasp stands for a body and for an event: its object's pose in the hand, given that it is
 * held, and its success.
 */

import { median } from 'simple-statistics';
import { SURROGATES, type SurrogateMethod } from '../../engine/outcome.ts';
import { REPLICATES } from '../../sampling/draws.ts';
import { optionField } from '../../sampling/options.ts';
import { Field } from '../../scene/field.ts';
import { compileTask } from '../grasp/compile.ts';
import { type PreparedGrasp, prepareGrasp } from '../grasp/grasp.ts';
import type { GraspResult } from '../grasp/result.ts';
import type { GraspTask } from '../grasp/schema.ts';
import type { QueryOptions } from '../run/options.ts';
import { curveOf, type Observation } from './convergence.ts';
import { DEFAULT_FLOOR, type HarnessOptions, type Measured } from './harness.ts';
import { fitGaussian, type Gaussian, type ManifoldPoint } from './manifold.ts';
import { ENERGY_POINTS, floorOf, GROUPS, noiseOf, type Reference, type ScoredBody } from './reference.ts';
import { verdictOf } from './verdict.ts';

/** For each grasp. */
const GRASP_SAMPLES = 1024;
/** A pose is scored only if so many of the reference's samples were held. */
const MIN_HELD = 32;
/** Each of the sampler's scrambles is one of Sobol's sequences. They are an eighth as long as the reference, within these bounds. */
const LENGTHS = { shortest: 8, longest: 128 };
const ROUNDS = 3;

const REFUSALS: Partial<Record<SurrogateMethod, string>> = {
  analytic: 'It gives a grasp a score, and neither a probability nor a pose.',
  isotropic: 'It takes no grasp tasks.',
  linearized: 'It takes no grasp tasks.',
};

export interface GraspComparisonOptions extends HarnessOptions, Pick<QueryOptions, 'onProgress'> {
  readonly samples?: number;
  readonly baseDirectory?: string;
}

const nameOf = (grasp: number): string => `grasp ${grasp}`;

/** By sample, then grasp. A sample that failed has not succeeded. */
async function observe(prepared: PreparedGrasp, samples: number, options: GraspComparisonOptions) {
  const { seed = 0, signal, onProgress } = options;
  const seen = Array.from({ length: samples }, () => ({
    poses: [] as (ManifoldPoint | undefined)[],
    events: [] as boolean[],
  }));
  const result = await prepared.run({
    ...{ samples, seed, signal, onProgress, stepCheck: false },
    onSample({ grasp, index, outcome, inHand, succeeded = false }) {
      seen[index].poses[grasp] =
        outcome === 'held' && inHand ? { vector: inHand.position, rotation: inHand.orientation } : undefined;
      seen[index].events[grasp] = succeeded;
    },
  });
  return { result, seen };
}

const heldIn = (seen: readonly Observation[], grasp: number): ManifoldPoint[] =>
  seen.flatMap(({ poses }) => poses[grasp] ?? []);

const gaussianOf = (points: readonly ManifoldPoint[]): Gaussian =>
  fitGaussian(points.map((mean) => ({ weight: 1 / points.length, mean })));

/** The samples of every so many scrambles, from the first. */
const scrambles = (seen: readonly Observation[], count: number): Observation[][] =>
  Array.from({ length: count }, (_, first) => seen.filter((_, sample) => sample % count === first));

function referenceOf(
  result: GraspResult,
  seen: readonly Observation[],
  scored: readonly ScoredBody[],
): Reference {
  const held = scored.map(({ index }) => heldIn(seen, index));
  const groups = scrambles(seen, GROUPS).map((group) => scored.map(({ index }) => heldIn(group, index)));
  return {
    samples: seen.length,
    failed: result.failed,
    poses: held.map(gaussianOf),
    positions: held.map((points) => points.slice(0, ENERGY_POINTS).map(({ vector }) => vector)),
    noise: noiseOf(
      groups.filter((group) => group.every(({ length }) => length > 0)).map((group) => group.map(gaussianOf)),
      scored,
    ),
    events: Object.fromEntries(result.grasps.map(({ probability }, grasp) => [nameOf(grasp), probability])),
    warnings: result.warnings,
  };
}

/** A grasp that the method never saw held is given a point that is nowhere near the truth. */
function poseOf({ inHand }: GraspResult['grasps'][number]): Gaussian {
  if (!inHand) return gaussianOf([{ vector: [0, 0, 0], rotation: { w: 1, x: 0, y: 0, z: 0 } }]);
  const { position, orientation } = inHand;
  return {
    mean: { vector: position.mean, rotation: orientation.mean },
    covariance: [
      ...position.covariance.map((row) => [...row, 0, 0, 0]),
      ...orientation.covariance.map((row) => [0, 0, 0, ...row]),
    ],
  };
}

export async function evaluateGrasps(
  task: GraspTask | string,
  options: GraspComparisonOptions,
): Promise<Measured> {
  const started = performance.now();
  const { samples = GRASP_SAMPLES, seed = 0, floor = DEFAULT_FLOOR, methods = SURROGATES } = options;
  const { backend, threads, baseDirectory, resolution, signal } = options;
  if (!methods.includes('mixture'))
    throw optionField('methods').error(
      "only mixture gives a grasp's pose in the hand",
      'Add it, or leave the option out',
    );
  const { bodies, loose } = (await compileTask(task, { baseDirectory, signal })).setup;
  const opened: PreparedGrasp[] = [];
  try {
    opened.push(await prepareGrasp(task, { backend, threads, baseDirectory, signal }));
    opened.push(await prepareGrasp(task, { backend: 'cpu', threads: 1, baseDirectory, signal }));
    const [bulk, timed] = opened;
    const prepareSeconds = (performance.now() - started) / 1000;

    const { result, seen } = await observe(bulk, samples, options);
    const scoredBodies = result.grasps.flatMap(({ object }, index): ScoredBody[] => {
      const { collider } = bodies.find(({ name }) => name === object) ?? bodies[loose[0]];
      const subject = { name: nameOf(index), index, floor: floorOf(collider, floor), isUncorrelated: true };
      return heldIn(seen, index).length >= MIN_HELD ? [subject] : [];
    });
    if (scoredBodies.length === 0)
      throw Field.root()
        .at('grasps')
        .error(
          `none held in ${MIN_HELD} of its ${samples} samples, so there is no pose to compare`,
          'Give likelier grasps, or more samples',
        );
    const reference = referenceOf(result, seen, scoredBodies);

    const length = Math.max(
      LENGTHS.shortest,
      Math.min(LENGTHS.longest, 2 ** Math.floor(Math.log2(samples / 8))),
    );
    // Consecutive samples come from different scrambles, and so are independent.
    const baseline = await observe(bulk, REPLICATES * length, { ...options, seed: seed + 1 });
    const scoredOnly = baseline.seen.map(({ poses, events }) => ({
      poses: scoredBodies.map(({ index }) => poses[index]),
      events,
    }));
    const blocks = Array.from({ length }, (_, k) => scoredOnly.slice(k * REPLICATES, (k + 1) * REPLICATES));
    const { failed } = baseline.result;
    const curves = {
      random: { points: curveOf('random', blocks, reference, scoredBodies), failed },
      sobol: { points: curveOf('sobol', scrambles(scoredOnly, REPLICATES), reference, scoredBodies), failed },
    };

    const [runs, perSample]: [GraspResult[], number[]] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      runs.push(await timed.run({ method: 'mixture', resolution, signal }));
      perSample.push(
        (await timed.run({ samples: REPLICATES, seed: round, stepCheck: false, signal })).seconds.simulate /
          REPLICATES,
      );
    }
    const [{ grasps, rollouts, failed: failedRollouts }] = runs;
    const [seconds, secondsPerSample] = [median(runs.map((run) => run.seconds.simulate)), median(perSample)];
    const estimate = {
      poses: scoredBodies.map(({ index }) => poseOf(grasps[index])),
      events: Object.fromEntries(grasps.map((grasp, index) => [nameOf(index), grasp])),
      details: { rollouts, failed: failedRollouts },
    };
    const truth = { reference, curves };
    const unscored = grasps.length - scoredBodies.length;
    return {
      ...{ truth, scoredBodies, prepareSeconds, secondsPerSample },
      methods: {
        mixture: verdictOf(
          estimate,
          { seconds, secondsWithEvents: seconds, secondsPerSample },
          truth,
          scoredBodies,
        ),
      },
      refused: Object.fromEntries(
        methods.flatMap((method) => (REFUSALS[method] ? [[method, REFUSALS[method]]] : [])),
      ),
      warnings: [
        ...result.warnings,
        ...(unscored > 0
          ? [
              `${unscored} of ${grasps.length} grasps held in fewer than ${MIN_HELD} samples, and count only as events.`,
            ]
          : []),
      ],
    };
  } finally {
    await Promise.all(opened.map((prepared) => prepared.dispose()));
  }
}
