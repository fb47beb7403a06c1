/** Fits a scene's distributions to measured trajectories. */

import { stringify } from 'yaml';
import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import type { Model } from '../../engine/model.ts';
import { stateColumns } from '../../engine/state.ts';
import { stepCount } from '../../engine/world.ts';
import { optionField, type SamplingOptions } from '../../sampling/options.ts';
import { compileScene } from '../../scene/compile.ts';
import { Field } from '../../scene/field.ts';
import type { Write } from '../../scene/output.node.ts';
import { refuseIrregular } from '../../scene/parameters.ts';
import type { Scene } from '../../scene/schema.ts';
import { integer, mapping, validate } from '../../scene/validate.ts';
import { openSimulator } from '../run/backend.ts';
import { withOutput } from '../run/handle.ts';
import { type PrepareOptions, prepareKeys, queryKeys } from '../run/options.ts';
import { Forecaster, type ForecastSize } from './forecaster.ts';
import { type Recording, readRecordings, type Trajectories } from './recordings.ts';
import { type Accuracy, accuracyOf, coverageOf, energyScore, LEVEL } from './score.ts';
import { bracket, minimise, populationFor } from './search.ts';
import { sceneWith, Unknowns } from './unknowns.ts';

export interface CalibrateOptions
  extends Pick<PrepareOptions, 'backend' | 'threads' | 'baseDirectory' | 'signal'>,
    Pick<SamplingOptions, 'seed' | 'onProgress'> {
  /** The path of a CSV file, or its rows. */
  readonly trajectories: Trajectories;
  /** The share of the trials that are kept out of the fit, to score it. */
  readonly holdout?: number;
  /** Of each trial, for each point that the search tries; 8 by default. */
  readonly samples?: number;
  /** Of the search; 24 by default. */
  readonly rounds?: number;
  /** A YAML or JSON file to write the fitted scene to. */
  readonly out?: string;
}

export interface Calibration {
  readonly version: 1;
  /** Normal distributions, each conditioned on its parameter's range. */
  readonly parameters: Readonly<
    Record<string, { readonly unit: string; readonly mean: number; readonly sd: number }>
  >;
  /** The factor by which all deviations were scaled at the end, for the fitted trials' regions to hold 90% of them. */
  readonly widening: number;
  /** With those distributions in place of its own. */
  readonly scene: Scene;
  readonly fitted: Accuracy;
  readonly heldOut?: Accuracy;
  readonly rollouts: number;
  readonly failed: number;
  readonly warnings: readonly string[];
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

const { backend, threads, baseDirectory, signal } = prepareKeys;
const { seed, onProgress, out, inputs } = queryKeys;
const SHARE = 'Give a share from 0 to below 1, such as 0.5';
const calibrateKeys = {
  ...{ backend, threads, baseDirectory, signal, seed, onProgress, out, trajectories: inputs },
  holdout: z.number(SHARE).min(0, SHARE).lt(1, SHARE),
  samples: integer(2, 4096),
  rounds: integer(1, 10_000),
};

const DEFAULTS = { samples: 8, rounds: 24 };

/**
 * The search restarts with each of these step sizes, in units of the deviations found so far, so that a narrow
 * distribution gets fine steps.
 */
const STEPS = [0.7, 0.5, 0.35, 0.2];
const SEARCH_TIMES = 8;
const COVERING: ForecastSize = { samples: 64, times: 1 };
const SCORING: ForecastSize = { samples: 128, times: 128 };

/** With fewer trials than this, the coverage is too noisy to scale the deviations by. */
const MIN_TRIALS_FOR_COVERAGE = 20;
/** The factor on the deviations is found by bisection of its logarithm. */
const WIDENING = { max: 4, halvings: 6 };

/** Held-out trials are spread evenly through the table. */
function split(recordings: readonly Recording[], share: number): [fitted: Recording[], heldOut: Recording[]] {
  const isHeld = (_: unknown, i: number): boolean => Math.floor((i + 1) * share) > Math.floor(i * share);
  return [recordings.filter((one, i) => !isHeld(one, i)), recordings.filter(isHeld)];
}

function unknownsOf(model: Model, recordings: readonly Recording[], root: Field): Unknowns {
  refuseIrregular(
    model.parameters.filter(({ place }) => place),
    'a fit of normal distributions',
    root,
    'Give it a rough {mean, sd} to be fitted, or an exact value',
  );
  const columns = stateColumns(model.bodies);
  const isMeasured = (column: number, from: number, to?: number): boolean =>
    recordings.some(({ states }) =>
      states.slice(from, to).some((state) => !Number.isNaN(state[column] ?? Number.NaN)),
    );
  const posed = model.bodies.flatMap(({ name, motion }) =>
    motion === 'free' ? [`${name}.position.x`, `${name}.orientation.w`] : [],
  );
  if (!posed.some((name) => isMeasured(columns.indexOf(name), 1)))
    throw optionField('trajectories').error(
      'they have no pose of a free body after their starts',
      `Give columns such as "${posed[0] ?? 'mug.position.x'}"`,
    );
  if (
    recordings.some(
      ({ times }) => stepCount({ ...model.schedule, duration: times[times.length - 1] }) > LIMITS.steps,
    )
  )
    throw optionField('trajectories').error(
      `a trial takes over ${LIMITS.steps} steps`,
      'Give times in seconds',
    );
  const unknowns = Unknowns.of(model, (name) => isMeasured(columns.indexOf(name), 0, 1));
  if (unknowns.size > 0) return unknowns;
  throw root.error(
    'there is nothing to fit',
    'Give each number that is to be fitted a rough distribution, as in friction: {mean: 0.5, sd: 0.2}',
  );
}

async function search(
  forecaster: Forecaster,
  model: Model,
  recordings: readonly Recording[],
  stated: Unknowns,
  { seed = 0, samples = DEFAULTS.samples, rounds = DEFAULTS.rounds, onProgress }: CalibrateOptions,
): Promise<Unknowns> {
  const total = rounds * populationFor(stated.size);
  const scoreOf = async (tried: Unknowns): Promise<number> =>
    energyScore(
      await forecaster.forecast(recordings, tried.normals(), { samples, times: SEARCH_TIMES }),
      model,
    );
  let best = stated.restartedAt(
    await bracket(stated.size, stated.shifts, (point) => scoreOf(stated.at(point))),
  );
  let completed = 0;
  for (const [stage, step] of STEPS.entries()) {
    const from = best;
    const share = Math.ceil((rounds - stage) / STEPS.length);
    const point = await minimise(from.size, { rounds: share, step, seed }, async (tried) => {
      const score = await scoreOf(from.at(tried));
      completed++;
      onProgress?.({ completed, total });
      return score;
    });
    best = from.at(point);
  }
  return best;
}

/**
 * The factor on all deviations that gives the nominal coverage. The energy score is insensitive to the tails, where the
 * model's own errors lie.
 */
async function wideningFor(
  forecaster: Forecaster,
  recordings: readonly Recording[],
  best: Unknowns,
): Promise<number> {
  let widening = 1;
  for (let k = 1; k <= WIDENING.halvings && recordings.length >= MIN_TRIALS_FOR_COVERAGE; k++) {
    const coverage = coverageOf(await forecaster.forecast(recordings, best.normals(widening), COVERING));
    if (Number.isNaN(coverage) || Math.abs(coverage - LEVEL) < 1 / recordings.length) break;
    widening *= WIDENING.max ** (Math.sign(LEVEL - coverage) / 2 ** k);
  }
  return widening;
}

const textOfScene = (scene: Scene, file: string): string =>
  /\.json$/i.test(file) ? `${JSON.stringify(scene, undefined, 2)}\n` : stringify(scene);

export async function calibrateScene(
  source: Scene | string,
  options: CalibrateOptions,
): Promise<Calibration> {
  const started = performance.now();
  validate(
    mapping(calibrateKeys).partial().required({ trajectories: true }),
    options,
    Field.root().at('options'),
  );
  const { seed = 0, holdout = 0, samples = DEFAULTS.samples, signal } = options;

  async function produce(write?: Write): Promise<Calibration> {
    const { model, scene } = await compileScene(source, options);
    const warnings = [...model.warnings];
    const recordings = await readRecordings(model, options.trajectories, signal, (text) =>
      warnings.push(text),
    );
    const [fitted, heldOut] = split(recordings, holdout);
    const unknowns = unknownsOf(model, fitted, Field.root(typeof source === 'string' ? source : undefined));
    const simulator = await openSimulator(model, {
      backend: 'auto',
      ...options,
      samples: samples * fitted.length,
    });
    const prepared = performance.now();
    try {
      const forecaster = new Forecaster(model, simulator, { seed, signal });
      const best = await search(forecaster, model, fitted, unknowns, options);
      const widening = await wideningFor(forecaster, fitted, best);
      const normals = best.normals(widening);
      const scored = async (recordings: readonly Recording[]) =>
        accuracyOf(await forecaster.forecast(recordings, normals, SCORING));
      const accuracies = {
        fitted: await scored(fitted),
        ...(heldOut.length > 0 && { heldOut: await scored(heldOut) }),
      };
      const calibrated = sceneWith(scene, model, normals);
      await write?.(textOfScene(calibrated, options.out ?? ''));
      const entries = normals.map(({ parameter, mean, sd }) => {
        const { name, quantity } = model.parameters[parameter];
        return [name, { unit: quantity.unit, mean, sd }];
      });
      return {
        version: 1,
        parameters: Object.fromEntries(entries),
        widening,
        scene: calibrated,
        ...accuracies,
        rollouts: forecaster.faults.total,
        failed: forecaster.faults.failed,
        warnings: [...warnings, ...forecaster.faults.warnings(), ...simulator.warnings],
        seconds: { prepare: (prepared - started) / 1000, simulate: (performance.now() - prepared) / 1000 },
      };
    } finally {
      await simulator.dispose();
    }
  }
  return withOutput(options.out, produce, 'scene');
}
