/** Subset simulation at its default settings, against three probabilities that have closed forms. */

import { median } from 'simple-statistics';
import { normalCdf, normalQuantile } from '../engine/math/normal.ts';
import { MAX_SUPPORTED_WEIGHT } from '../engine/physics/grasp/classifier.ts';
import { DEFAULT_GRAVITY } from '../scene/compile.ts';
import { type EventOutcome, type GraspTask, prepare, prepareGrasp, type Scene } from '../src/index.ts';
import { atLeast, atMost, type Conditions, type Findings } from './experiment.ts';
import { FLOOR } from './granular/beads.ts';
import { type ExperimentRunner, runParts } from './runner.ts';

const G = -DEFAULT_GRAVITY[2];
const SEEDS = { usual: 20, quick: 2 };
/** 17 of 20. Intervals of exactly 95% fall short of it once in sixty times. */
const MIN_COVERAGE = 0.85;
const MAX_ROLLOUTS = 30_000;

type Estimate = Pick<EventOutcome, 'probability' | 'interval'> & { readonly rollouts: number };

interface Problem {
  readonly name: string;
  readonly truth: number;
  open(
    runner: ExperimentRunner,
  ): Promise<{ estimate(seed: number): Promise<Estimate>; dispose(): Promise<void> }>;
}

/** Of the scene's event `rare`, or of its absence if that is the rare one. */
const ofScene =
  (scene: Scene): Problem['open'] =>
  async ({ options, conditions: { samples } }) => {
    const { run, dispose } = await prepare(scene, { ...options, method: 'subset' });
    async function estimate(seed: number): Promise<Estimate> {
      const { events, rollouts } = await run({ seed, samples, signal: options.signal });
      return { ...(events.rare.complement ?? events.rare), rollouts };
    }
    return { estimate, dispose };
  };

const ofTask =
  (task: GraspTask): Problem['open'] =>
  async ({ options, conditions: { samples } }) => {
    const { run, dispose } = await prepareGrasp(task, options);
    async function estimate(seed: number): Promise<Estimate> {
      const { grasps, rollouts } = await run({ method: 'subset', seed, samples, signal: options.signal });
      return { probability: 0, interval: [0, 0], ...grasps[0].failure, rollouts };
    }
    return { estimate, dispose };
  };

/** A block slides v²/2μg, which is log-normal if its speed and its friction are. */
function slide(truth: number): Problem {
  const [speed, friction] = [
    { median: 0.5, logSd: 0.05 },
    { median: 0.5, logSd: 0.15 },
  ];
  const spread = Math.hypot(2 * speed.logSd, friction.logSd);
  const bound = (speed.median ** 2 / (2 * friction.median * G)) * Math.exp(-spread * normalQuantile(truth));
  const block = {
    name: 'block',
    shape: { type: 'box', size: [0.1, 0.1, 0.02] },
    position: [0, 0, 0.01],
  } as const;
  const scene = {
    duration: 0.3,
    bodies: [FLOOR, { ...block, velocity: [speed, 0, 0], friction }],
    events: { rare: { 'block.position.x': { above: bound } } },
  };
  return { name: 'a block slides too far', truth, open: ofScene(scene) };
}

/** A thrown ball misses a square window on any of four sides. Six inputs are uncertain, and four matter. */
function throwThroughWindow(half: number): Problem {
  const [duration, positionSd, velocitySd] = [0.4, 0.01, 0.03];
  const missesOnOneAxis = 2 * normalCdf(-half / Math.hypot(positionSd, duration * velocitySd));
  const ball = {
    name: 'ball',
    shape: { type: 'sphere', radius: 0.02 },
    position: { sd: positionSd },
    velocity: { mean: [5, 0, (G * duration) / 2], sd: velocitySd },
  } as const;
  const within = { above: -half, below: half };
  const scene = {
    duration,
    bodies: [ball],
    events: { rare: { 'ball.position.y': within, 'ball.position.z': within } },
  };
  return { name: 'a throw misses a window', truth: 1 - (1 - missesOnOneAxis) ** 2, open: ofScene(scene) };
}

/** Two pads that press with F lift a block if 2μF bears its weight, all but the share that the table may keep. */
export function slipFromGrip(truth: number): { task: GraspTask; truth: number } {
  const [mass, friction] = [
    { median: 0.5, logSd: 0.1 },
    { median: 0.5, logSd: 0.2 },
  ];
  const needed = ((1 - MAX_SUPPORTED_WEIGHT) * mass.median * G) / (2 * friction.median);
  const force = needed * Math.exp(-Math.hypot(mass.logSd, friction.logSd) * normalQuantile(truth));
  const task: GraspTask = {
    object: { shape: { type: 'box', size: [0.04, 0.05, 0.05] }, mass, friction },
    gripper: { preset: 'panda', force },
    handError: { position: { sd: [0.0003, 0, 0.001] } },
    protocol: { approach: 0, waypoints: [{ time: 0.3, position: [0, 0, 0.005] }] },
    grasps: [{ position: [0, 0, 0.1034], orientation: { w: 0, x: 1, y: 0, z: 0 }, opening: 0.046 }],
  };
  return { task, truth };
}

function lift(probability: number): Problem {
  const { task, truth } = slipFromGrip(probability);
  return { name: 'a block slips from a grasp', truth, open: ofTask(task) };
}

async function measure(runner: ExperimentRunner, { name, truth, open }: Problem): Promise<Partial<Findings>> {
  const { quick, seed, announce } = runner.conditions;
  const { estimate, dispose } = await open(runner);
  const estimates: Estimate[] = [];
  try {
    for (let i = 0; i < SEEDS[quick ? 'quick' : 'usual']; i++) {
      announce(`${name}, seed ${seed + i}`);
      estimates.push(await estimate(seed + i));
    }
  } finally {
    await dispose();
  }
  const factors = estimates.map(({ probability }) => Math.max(probability / truth, truth / probability));
  const row = {
    problem: name,
    truth,
    seeds: estimates.length,
    intervalsHeld: estimates.filter(({ interval: [low, high] }) => low <= truth && truth <= high).length,
    medianFactor: median(factors),
    worstFactor: Math.max(...factors),
    intervalRatio: median(estimates.map(({ interval: [low, high] }) => high / low)),
    mostRollouts: Math.max(...estimates.map(({ rollouts }) => rollouts)),
  };
  const rows = estimates.map(({ probability, interval: [low, high], rollouts }, i) => ({
    ...{ problem: name, seed: seed + i },
    ...{ probability, low, high, rollouts },
  }));
  return {
    tables: { summary: [row], estimates: rows },
    checks: [
      atMost(`${name}: the worst factor from the truth`, row.worstFactor, 2),
      atLeast(
        `${name}: intervals that hold the truth`,
        row.intervalsHeld,
        Math.floor(MIN_COVERAGE * row.seeds),
      ),
      atMost(`${name}: rollouts`, row.mostRollouts, MAX_ROLLOUTS),
    ],
  };
}

export const rare = (conditions: Conditions): Promise<Findings> =>
  runParts(conditions, {
    slide: (runner) => measure(runner, slide(1e-4)),
    throw: (runner) => measure(runner, throwThroughWindow(0.0785)),
    grasp: (runner) => measure(runner, lift(1e-5)),
  });
