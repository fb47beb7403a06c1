import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import { GAUSSIAN_SUMS, SURROGATES } from '../../engine/outcome.ts';
import { compileScene } from '../../scene/compile.ts';
import { isTask } from '../../scene/document.ts';
import { Field } from '../../scene/field.ts';
import type { Scene } from '../../scene/schema.ts';
import { choice, integer, mapping, validate } from '../../scene/validate.ts';
import type { GraspTask } from '../grasp/schema.ts';
import { checkSurrogateSupports, refuseMonitors } from '../run/estimators.ts';
import { type PrepareOptions, prepareKeys, type QueryOptions, queryKeys, refuseAny } from '../run/options.ts';
import type { ByBaseline, CurvePoint } from './convergence.ts';
import type { ByFit } from './fits.ts';
import {
  type Evaluation,
  type GroundTruthPlan,
  Harness,
  type HarnessOptions,
  type Measured,
} from './harness.ts';
import type { Floor } from './manifold.ts';

const DEFAULT_SAMPLES = 8192;
const ROUNDS = 5;
const SEQUENCES = 8;
/** A sequence is held whole, so its length is what bounds memory. */
const LENGTHS = { shortest: 16, longest: 4096 };

export interface CompareOptions
  extends HarnessOptions,
    Pick<PrepareOptions, 'baseDirectory' | 'duration'>,
    Pick<QueryOptions, 'onProgress'> {
  /** Of the reference; 8192 by default, and 1024 for each grasp of a task. The baselines take up to twice as many again. */
  readonly samples?: number;
}

export interface Comparison extends Omit<Evaluation, 'secondsPerSample'> {
  /** Of this format. */
  readonly version: 1;
  readonly seed: number;
  readonly reference: {
    /** Including those that failed. */
    readonly samples: number;
    readonly failed: number;
    /** The reference's own expected distance from the truth, on the full fit of position. */
    readonly noiseFloor: number;
    readonly noiseFloorByFit: ByFit;
    /** By free body: the standard deviations, in metres and radians, whose squares are added to both sides. */
    readonly floors: Readonly<Record<string, Floor>>;
    /** The probabilities of the scene's events. */
    readonly events: Readonly<Record<string, number>>;
  };
  /** The time of a sample in bulk on one thread, and the distances that fewer samples than the reference's reach. */
  readonly sampling: ByBaseline<readonly CurvePoint[]> & { readonly secondsPerSample: number };
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

const SURROGATE_LIST = `Give a list of one or more of ${SURROGATES.join(', ')}`;
const SHARE = 'Give a number from 0 to 1';

export const compareKeys = {
  methods: z.array(choice(...SURROGATES), SURROGATE_LIST).min(1, SURROGATE_LIST),
  floor: z.number(SHARE).min(0, SHARE).max(1, SHARE),
  // With fewer, the groups that measure the noise have too few samples for the covariance of a pose.
  samples: integer(32, LIMITS.samples),
  backend: prepareKeys.backend,
  threads: prepareKeys.threads,
  baseDirectory: prepareKeys.baseDirectory,
  duration: prepareKeys.duration,
  seed: queryKeys.seed,
  resolution: queryKeys.resolution,
  onProgress: queryKeys.onProgress,
  signal: queryKeys.signal,
} satisfies Record<keyof CompareOptions, z.ZodType>;

/**
 * Sequences an eighth as long as the reference come within about three times its noise, which is near what it can
 * resolve.
 */
function planFor(samples: number): GroundTruthPlan {
  const eighth = 2 ** Math.floor(Math.log2(samples / 8));
  const length = Math.max(LENGTHS.shortest, Math.min(LENGTHS.longest, eighth));
  return { samples, sequences: SEQUENCES, lengths: { random: length, sobol: length } };
}

/** A scene is tried first, so that its file is read only once. */
async function evaluate(source: Scene | GraspTask | string, options: CompareOptions): Promise<Measured> {
  const started = performance.now();
  const compiled = await compileScene(source as Scene | string, options).catch(async (error: unknown) => {
    if (!(await isTask(source))) throw error;
  });
  if (!compiled) {
    refuseAny(options, ['duration'], "a task's protocol says how long it takes");
    return (await import('./grasps.ts')).evaluateGrasps(source as GraspTask | string, options);
  }
  checkSurrogateSupports(compiled.model, 'a surrogate');
  refuseMonitors(compiled.model, 'a single Gaussian');
  const { samples = DEFAULT_SAMPLES, onProgress } = options;
  const harness = await Harness.open(compiled, options);
  try {
    const simulator = await harness.openReferenceSimulator(samples);
    const prepareSeconds = (performance.now() - started) / 1000;
    const truth = await harness.truth({}, planFor(samples), onProgress);
    const evaluation = await harness.evaluate({}, truth, ROUNDS);
    const warnings = [...evaluation.warnings, ...simulator.warnings];
    return { ...evaluation, warnings, truth, scoredBodies: harness.scoredBodies, prepareSeconds };
  } finally {
    await harness.dispose();
  }
}

/**
 * Measures each surrogate against many samples of a scene: how close it comes, how long it takes, and how many
 * samples would do as well. `scene` is the contents of a scene file or a grasp task, or the path of one.
 *
 * @example
 * const { methods } = await compare('drop.yaml', { methods: ['mixture'] });
 * console.log(methods.mixture?.hellinger.full, methods.mixture?.worth.sobol);
 */
export async function compare(
  scene: Scene | GraspTask | string,
  options: CompareOptions = {},
): Promise<Comparison> {
  const started = performance.now();
  validate(mapping(compareKeys).partial(), options, Field.root().at('options'));
  const { seed = 0, methods = SURROGATES, resolution, signal } = options;
  signal?.throwIfAborted();
  const { truth, scoredBodies, prepareSeconds, secondsPerSample, warnings, ...evaluation } = await evaluate(
    scene,
    options,
  );
  const { samples, failed, noise, events } = truth.reference;
  const floors = Object.fromEntries(scoredBodies.map(({ name, floor }) => [name, floor]));
  const isUnused = resolution !== undefined && !methods.some((method) => GAUSSIAN_SUMS.includes(method));
  return {
    version: 1,
    seed,
    reference: { samples, failed, noiseFloor: noise.full, noiseFloorByFit: noise, floors, events },
    ...evaluation,
    sampling: { secondsPerSample, random: truth.curves.random.points, sobol: truth.curves.sobol.points },
    warnings: [
      ...warnings,
      ...(isUnused ? ['"resolution" has no effect without the method mixture or analytic.'] : []),
    ],
    seconds: { prepare: prepareSeconds, simulate: (performance.now() - started) / 1000 - prepareSeconds },
  };
}
