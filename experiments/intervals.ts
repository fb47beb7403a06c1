/** Whether error bars cover the truth: against closed forms, a shorter timestep, and many more samples. */

import { existsSync } from 'node:fs';
import { normalQuantile, studentQuantile, wilson } from '../engine/math/normal.ts';
import { AXES } from '../engine/state.ts';
import { REPLICATES } from '../sampling/draws.ts';
import { DEFAULT_GRAVITY } from '../scene/compile.ts';
import { type GraspTask, prepare, prepareGrasp, type Scene, type SceneBody } from '../src/index.ts';
import { ycbObject } from './data.ts';
import { atLeast, atMost, type Conditions, DEFAULT_DATA, type Findings, meanOf } from './experiment.ts';
import { FLOOR } from './granular/beads.ts';
import { type ExperimentRunner, runParts } from './runner.ts';

const G = -DEFAULT_GRAVITY[2];
const SEEDS = { usual: 40, quick: 8 };
/** 35 of 40. Intervals of exactly 95% fall short of it once in seventy times. */
const MIN_COVERAGE = 7 / 8;
/** For the midpoint rule, which then gives a probability to 10⁻⁶. */
const NODES = 500_000;

interface Uniform {
  readonly min: number;
  readonly max: number;
}

/** One number is uncertain, and one coordinate of the body called `body` has a closed form in it. */
interface Case {
  readonly name: string;
  readonly input: Uniform;
  scene(input: Uniform): Scene;
  readonly axis: 0 | 1 | 2;
  exact(input: number): number;
  /** The event is that the coordinate ends above this. */
  readonly bound: number;
}

const BLOCK: SceneBody = {
  name: 'body',
  shape: { type: 'box', size: [0.1, 0.1, 0.05] },
  position: [0, 0, 0.025],
};
const RADIUS = 0.03;
const BALL: SceneBody = { name: 'body', shape: { type: 'sphere', radius: RADIUS }, position: [0, 0, RADIUS] };

const CASES: readonly Case[] = [
  {
    name: 'a block slides to rest',
    input: { min: 0.3, max: 0.7 },
    scene: (friction) => ({ duration: 1, bodies: [FLOOR, { ...BLOCK, velocity: [2, 0, 0], friction }] }),
    axis: 0,
    exact: (friction) => 2 ** 2 / (2 * friction * G),
    bound: 0.5,
  },
  {
    name: 'a ball is thrown up',
    input: { min: 4, max: 6 },
    scene: (speed) => ({ duration: 0.8, bodies: [{ ...BALL, velocity: [1, 0, speed] }] }),
    axis: 2,
    exact: (speed) => RADIUS + speed * 0.8 - (G * 0.8 ** 2) / 2,
    bound: 1.2,
  },
  {
    name: 'a ball bounces',
    input: { min: 0.4, max: 0.6 },
    scene: (height) => ({
      duration: 0.5,
      bodies: [FLOOR, { ...BALL, position: [0, 0, height], restitution: 0.8 }],
    }),
    axis: 2,
    exact(height) {
      const fall = Math.sqrt((2 * (height - RADIUS)) / G);
      const rise = 0.5 - fall;
      return RADIUS + 0.8 * G * fall * rise - (G * rise ** 2) / 2;
    },
    bound: 0.28,
  },
  {
    name: 'a ball skids, then rolls',
    input: { min: 0.1, max: 0.3 },
    scene: (friction) => ({ duration: 1, bodies: [FLOOR, { ...BALL, velocity: [2, 0, 0], friction }] }),
    axis: 0,
    // It skids for 2v/7μg, and then rolls at 5v/7.
    exact: (friction) => (5 / 7) * 2 + (2 * 2 ** 2) / (49 * friction * G),
    bound: 1.52,
  },
  {
    name: 'a mass swings on a spring',
    input: { min: 80, max: 120 },
    scene: (stiffness) => ({
      duration: 1,
      bodies: [{ ...BLOCK, mass: 1, velocity: [1, 0, 0] }],
      joints: [
        {
          name: 'rail',
          type: 'prismatic',
          body: 'body',
          anchor: [0, 0, 0.025],
          axis: [1, 0, 0],
          spring: { stiffness },
        },
      ],
    }),
    axis: 0,
    exact: (stiffness) => Math.sin(Math.sqrt(stiffness)) / Math.sqrt(stiffness),
    bound: -0.03,
  },
];

function truthOf({ input: { min, max }, exact, bound }: Case): { mean: number; probability: number } {
  const values = Array.from({ length: NODES }, (_, i) => exact(min + ((max - min) * (i + 0.5)) / NODES));
  return { mean: meanOf(values), probability: meanOf(values.map((value) => Number(value > bound))) };
}

async function coverageOf(runner: ExperimentRunner, given: Case) {
  const { name, axis, bound } = given;
  const { quick, seed: firstSeed, signal, announce } = runner.conditions;
  announce(name);
  const truth = truthOf(given);
  const events = { above: { [`body.position.${AXES[axis]}`]: { above: bound } } };
  const prepared = await prepare({ ...given.scene(given.input), events }, runner.options);
  const seeds = SEEDS[quick ? 'quick' : 'usual'];
  const runs = await Promise.all(
    Array.from({ length: seeds }, (_, i) => prepared.run({ seed: firstSeed + i, signal })),
  ).finally(prepared.dispose);
  runner.warnings.push(...runs[0].warnings.map((warning) => `${name}: ${warning}`));

  const means = runs.map(({ bodies }) => bodies.body.position);
  const intervals = runs.map((run) => run.events.above.interval);
  const reach = studentQuantile(0.975, REPLICATES - 1);
  return {
    scene: name,
    seeds,
    meansHeld: means.filter(
      ({ mean, standardError }) => Math.abs(mean[axis] - truth.mean) <= reach * standardError[axis],
    ).length,
    probabilitiesHeld: intervals.filter(
      ([low, high]) => low <= truth.probability && truth.probability <= high,
    ).length,
    ...truth,
    rmsError: Math.sqrt(meanOf(means.map(({ mean }) => (mean[axis] - truth.mean) ** 2))),
    standardError: meanOf(means.map(({ standardError }) => standardError[axis])),
    timestep: runs[0].step?.timestep ?? '',
  };
}

/** How often the 95% intervals of a run with default settings contain an exact mean and an exact probability. */
async function closedForms(runner: ExperimentRunner): Promise<Partial<Findings>> {
  const summary = [];
  for (const given of CASES) summary.push(await coverageOf(runner, given));
  return {
    checks: summary.flatMap(({ scene, seeds, meansHeld, probabilitiesHeld }) => [
      atLeast(`${scene}: of ${seeds} intervals, those that hold the mean`, meansHeld, MIN_COVERAGE * seeds),
      atLeast(`${scene}: those that hold the probability`, probabilitiesHeld, MIN_COVERAGE * seeds),
    ]),
    tables: { summary },
  };
}

const SCANS = {
  usual: { objects: ['hammer', 'mug', 'mustard_bottle', 'banana', 'tomato_soup_can'], grasps: 12 },
  quick: { objects: ['hammer', 'mug'], grasps: 3 },
};
/** The chance that sampling alone fails one of the two checks. */
const FALSE_ALARMS = 0.01;
const OTHER_SEED = 2 ** 40;

/** With the uncertainty that `galton grasp` assumes of a mesh. */
const taskOf = (file: string, mass: number, antipodal: number): GraspTask => ({
  object: {
    shape: { type: 'mesh', file },
    mass,
    friction: { mean: 0.5, sd: 0.1 },
    position: { sd: [0.005, 0.005, 0] },
    orientation: { sd: [0, 0, '3 deg'] },
  },
  handError: { position: { sd: 0.001 } },
  grasps: { antipodal },
});

async function compareTimesteps(runner: ExperimentRunner, object: string, task: GraspTask) {
  const { seed, signal, announce } = runner.conditions;
  announce(`grasps of the ${object}`);
  const prepared = await prepareGrasp(task, runner.options);
  try {
    const usual = await prepared.run({ seed, signal });
    const grasps = usual.grasps.map(({ position, orientation, opening }) => ({
      position,
      orientation,
      opening,
    }));
    const short = await prepared.run({
      grasps,
      seed: OTHER_SEED + seed,
      halvings: 2,
      stepCheck: false,
      signal,
    });
    runner.warnings.push(...usual.warnings.map((warning) => `${object}: ${warning}`));
    return usual.grasps.map(({ probability, samples, step }, grasp) => {
      const atQuarter = short.grasps[grasp].probability;
      const pooled = (probability + atQuarter) / 2;
      // The two-sample test of proportions.
      const error = Math.sqrt((2 * pooled * (1 - pooled)) / samples);
      const z = error > 0 ? (probability - atQuarter) / error : 0;
      return { object, grasp, timestep: step?.timestep ?? '', probability, atQuarter, z };
    });
  } finally {
    await prepared.dispose();
  }
}

/** Whether grasps of scanned objects have the same probability by default as at a quarter of the timestep. */
async function scannedGrasps(runner: ExperimentRunner): Promise<Partial<Findings>> {
  const { conditions } = runner;
  if (conditions.data === undefined && !existsSync(DEFAULT_DATA))
    return {
      warnings: [`The grasps of scans were left out, since there is no ${DEFAULT_DATA}. Give --data.`],
    };
  const { objects, grasps } = SCANS[conditions.quick ? 'quick' : 'usual'];
  const scans = [];
  for (const object of objects) {
    const { file, mass } = await ycbObject(conditions, object);
    const task = taskOf(file, mass, grasps);
    scans.push(...(await compareTimesteps(runner, object, task)));
  }
  const scores = scans.map(({ z }) => z);
  const limit = (tests: number): number => Number(normalQuantile(1 - FALSE_ALARMS / 2 / tests).toFixed(2));
  // A grasp that always holds, or never does, adds no variance.
  const uncertain = scans.filter(({ probability, atQuarter }) => (probability + atQuarter) % 2 > 0).length;
  return {
    checks: [
      atMost(
        `of ${scans.length} grasps of scans, the largest difference from a quarter of the step, in standard errors`,
        Math.max(...scores.map(Math.abs)),
        limit(scans.length),
      ),
      atMost(
        'their mean difference, in its standard errors',
        (Math.abs(meanOf(scores)) * scores.length) / Math.sqrt(Math.max(1, uncertain)),
        limit(1),
      ),
    ],
    tables: { scans },
  };
}

const BLOCK_SIZES = {
  usual: { truth: 32_768, seeds: 200, sizes: [25, 64, 256] },
  quick: { truth: 8192, seeds: 40, sizes: [25, 128] },
};
const TRUTH_SEED = 2 ** 40;

/** From a grasp that nearly always holds to one that seldom does. It may slip, pivot, or be hit. */
const BLOCK_TASK: GraspTask = {
  object: {
    shape: { type: 'box', size: [0.05, 0.05, 0.05] },
    mass: { mean: 1.2, sd: 0.1 },
    friction: { mean: 0.5, sd: 0.1 },
    position: { sd: [0.005, 0.005, 0] },
    orientation: { sd: [0, 0, 0.05] },
  },
  handError: { position: { sd: 0.001 } },
  gripper: 'panda',
  grasps: [0.004, 0.014, 0.02].map((x) => ({
    position: [x, 0, 0.1034],
    orientation: { w: 0, x: 1, y: 0, z: 0 },
  })),
};

/** The coverage of the 95% intervals of grasps, and their width relative to Wilson's interval. */
async function blockGrasps(runner: ExperimentRunner): Promise<Partial<Findings>> {
  const { conditions } = runner;
  const { quick, seed: firstSeed, backend, threads, signal, announce } = conditions;
  const { seeds, sizes, truth: usualTruth } = BLOCK_SIZES[quick ? 'quick' : 'usual'];
  const started = performance.now();
  const prepared = await prepareGrasp(BLOCK_TASK, { backend, threads, signal });
  runner.prepareSeconds += (performance.now() - started) / 1000;
  // The truth is that of the same step, so that this part judges the error of sampling alone.
  const options = { stepCheck: false, signal };
  const summary = [];
  try {
    announce('the truth');
    const truth = await prepared.run({
      samples: conditions.samples ?? usualTruth,
      seed: TRUTH_SEED,
      ...options,
    });
    for (const samples of sizes) {
      announce(`${seeds} seeds of ${samples} samples`);
      const runs = await Promise.all(
        Array.from({ length: seeds }, (_, i) => prepared.run({ samples, seed: firstSeed + i, ...options })),
      );
      for (const [grasp, { probability: wanted }] of truth.grasps.entries()) {
        const found = runs.map(({ grasps }) => grasps[grasp]);
        const widths = found.map(({ probability, interval }) => {
          const [low, high] = wilson(probability, samples);
          return (interval[1] - interval[0]) / (high - low);
        });
        const coverage = meanOf(
          found.map(({ interval: [low, high] }) => Number(low <= wanted && wanted <= high)),
        );
        summary.push({
          truth: wanted,
          samples,
          coverage,
          meanOverWilson: meanOf(widths),
          widestOverWilson: Math.max(...widths),
        });
      }
    }
    return {
      checks: [
        atLeast(
          'grasps of a block: coverage, of the grasp and sample size with the least',
          Math.min(...summary.map(({ coverage }) => coverage)),
          0.93,
        ),
      ],
      tables: { block: summary },
      warnings: truth.warnings,
    };
  } finally {
    await prepared.dispose();
  }
}

export function intervals(conditions: Conditions): Promise<Findings> {
  // The scans come first, so that missing data are found at once.
  return runParts(conditions, { scans: scannedGrasps, 'closed-forms': closedForms, block: blockGrasps });
}
