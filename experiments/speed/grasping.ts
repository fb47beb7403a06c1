/** Benchmarks of grasping: a lift against MuJoCo, and finding the best grasp. */

import { harmonicMean, median } from 'simple-statistics';
import { fromRotationVector } from '../../engine/math/rotation.ts';
import { add, type Vector } from '../../engine/math/vector.ts';
import { sobolDraws } from '../../sampling/draws.ts';
import { lowDiscrepancyPoint } from '../../spherepack/geometry/samples.ts';
import { loadSolid } from '../../spherepack/load.ts';
import { centerOf, diagonalOf } from '../../spherepack/mesh.ts';
import { contactSurface } from '../../spherepack/surface.ts';
import { compileTask } from '../../src/grasp/compile.ts';
import { meshTask } from '../../src/grasp/mesh-task.ts';
import { DEFAULT_GRASP_SAMPLES } from '../../src/grasp/step-control.ts';
import { type GraspTask, type Pose, prepareGrasp } from '../../src/index.ts';
import { ycbObject } from '../data.ts';
import { atLeast, atMost, type Conditions, type Findings, meanOf, type Table } from '../experiment.ts';
import { fastestOf, timeInTurns } from '../timing.ts';
import { heldShare, mujocoAs, timeLifts } from './lifts.ts';
import { LIFT_SETTINGS, loadMujoco, MujocoLifter } from './mujoco.ts';

const LIFT = 'soup can lifted';
const FRICTION = 0.5;
const TRIAL_WORLDS = 4;
const LIFT_TARGET = 25;

/** The can is 66 mm across and the hand opens to 80 mm, so the errors here are small enough for both to hold it. */
async function canTask(conditions: Conditions) {
  const { file, mass } = await ycbObject(conditions, 'tomato_soup_can');
  const solid = await loadSolid({ file });
  const fromSide = (offset: Vector): Pose => ({
    position: add(add(centerOf(solid.bounds), [0, -0.1034, 0]), offset),
    orientation: fromRotationVector([-Math.PI / 2, 0, 0]),
  });
  const task = {
    object: {
      shape: { type: 'mesh', file },
      mass,
      friction: FRICTION,
      position: { sd: [0.002, 0.002, 0] },
      orientation: { sd: [0, 0, 0.05] },
    },
    handError: { position: { sd: 0.0005 } },
    gripper: 'panda',
    grasps: [fromSide([0, 0, 0])],
  } as const satisfies GraspTask;
  return { task, solid, fromSide };
}

/** MuJoCo with so many lifts of the can, at its fastest settings that hold it. */
export async function fastestLifter(samples: number, conditions: Conditions) {
  const mujoco = await loadMujoco();
  const { task, solid } = await canTask(conditions);
  const { setup, model } = await compileTask(task);
  const draws = sobolDraws(model.variates, conditions.seed);
  const attempts = Array.from({ length: Math.max(samples, TRIAL_WORLDS) }, (_, i) =>
    model.attempt(model.draw(draws(i)), task.grasps[0]),
  );
  const mesh = await contactSurface(solid, 0.001 * diagonalOf(solid.bounds));
  const peers = LIFT_SETTINGS.map(
    (settings) => new MujocoLifter(mujoco, { setup, mesh, friction: FRICTION, attempts }, settings),
  );
  const peer = await fastestOf(peers, conditions, (lifter) => heldShare(lifter.rollOut(TRIAL_WORLDS)) === 1);
  return { task, peer };
}

/** The soup can is grasped from the side and lifted, by Galton and by MuJoCo. */
export async function liftSpeed(conditions: Conditions): Promise<Partial<Findings>> {
  const { quick, signal, samples = quick ? 32 : 128 } = conditions;
  conditions.announce(LIFT);
  const { task, peer } = await fastestLifter(samples, conditions);
  const galton = await prepareGrasp(task, { backend: 'cpu', threads: 1, signal });
  const { solver, cone, sleep } = peer.settings;
  try {
    const fastest = mujocoAs(`MuJoCo (${solver}, ${cone}${sleep ? ', sleep' : ''})`, () =>
      peer.rollOut(samples),
    );
    return await timeLifts(
      { scene: LIFT, samples, target: LIFT_TARGET, galton, peers: { "MuJoCo's speed": fastest } },
      conditions,
    );
  } finally {
    peer.dispose();
    await galton.dispose();
  }
}

const GENERATED = {
  objects: ['banana', 'foam_brick', 'mug', 'mustard_bottle', 'tomato_soup_can'],
  grasps: 16,
  target: 10,
};

/** Generated grasps with the command line's uncertainties, against MuJoCo's easiest lift. The times include the checks of the step. */
export async function generatedSpeed(conditions: Conditions): Promise<Partial<Findings>> {
  const { quick, seed, signal, samples = quick ? 16 : DEFAULT_GRASP_SAMPLES } = conditions;
  const { peer } = await fastestLifter(samples, conditions);
  const summary: Table[number][] = [];
  const ratios: number[] = [];
  for (const object of GENERATED.objects) {
    const scene = `generated grasps on the ${object.replaceAll('_', ' ')}`;
    conditions.announce(scene);
    const { file, mass } = await ycbObject(conditions, object);
    const task = {
      ...meshTask({ shape: { type: 'mesh', file }, mass }),
      grasps: { antipodal: GENERATED.grasps },
    };
    const galton = await prepareGrasp(task, { backend: 'cpu', threads: 1, signal });
    const { grasps } = await galton.run({ samples: 16, seed, signal, stepCheck: false });
    let held = 0;
    const [ours, theirs] = await timeInTurns(1, conditions, [
      async () => {
        held = meanOf(
          (await galton.run({ samples, seed, signal })).grasps.map(({ probability }) => probability),
        );
      },
      () => peer.rollOut(samples),
    ]);
    await galton.dispose();
    ratios.push((theirs * grasps.length) / ours);
    const rolloutsPerSecond = Math.round((samples * grasps.length) / ours);
    summary.push({
      scene,
      engine: 'Galton',
      rolloutsPerSecond,
      checksum: `${(100 * held).toFixed(0)}% held`,
    });
  }
  peer.dispose();
  const name = "generated grasps on five scans: times MuJoCo's speed at the can's lift";
  return { tables: { summary }, checks: [atLeast(name, harmonicMean(ratios), GENERATED.target)] };
}

const [CANDIDATES, ROLLOUTS] = [200, 5000];
/** A pick counts as right if its probability is this close to the best. */
const NEAR = 0.03;
const MAX_NEAR = 5;

const SEEDS = 20;
/** Samples for the truth: of every candidate, and then of the leaders. */
const TRUTH = { rough: 64, fine: 4096, contenders: 16 };
/** The truth is drawn with a seed that no pick uses. */
const TRUTH_SEED = 2 ** 40;

/** A bar that is gripped off its centre pivots out of the hand, and a finger that is too far to one side lands on it. */
const BAR_TASK: GraspTask = {
  object: {
    shape: { type: 'box', size: [0.06, 0.16, 0.04] },
    mass: { mean: 0.5, sd: 0.05 },
    friction: { mean: 0.5, sd: 0.1 },
    position: { sd: [0.005, 0.005, 0] },
    orientation: { sd: [0, 0, 0.05] },
  },
  handError: { position: { sd: 0.001 } },
  gripper: 'panda',
};

/** The probability is level near the middle, so candidates are sparser there. */
const candidateAt = (index: number): Pose => {
  const [across, along] = lowDiscrepancyPoint(index);
  return { position: [0.018 * across ** 0.6, 0.06 * along, 0.1034], orientation: { w: 0, x: 1, y: 0, z: 0 } };
};

/** How often racing finds one of the best of 200 grasps with 5,000 rollouts, and how often an even split does. */
export async function ranking(conditions: Conditions): Promise<Partial<Findings>> {
  const { seed: firstSeed, signal, backend, threads, announce } = conditions;
  const { rough, fine, contenders } = TRUTH;
  const grasps = Array.from({ length: CANDIDATES }, (_, i) => candidateAt(i));
  const prepared = await prepareGrasp({ ...BAR_TASK, grasps }, { backend, threads, signal });
  try {
    announce('ranking: the true probabilities');
    const all = await prepared.run({ samples: rough, seed: TRUTH_SEED, signal });
    const leaders = all.best.slice(0, contenders);
    const close = await prepared.run({
      grasps: leaders.map((i) => grasps[i]),
      samples: fine,
      seed: TRUTH_SEED,
      signal,
    });
    const truth = all.grasps.map(
      ({ probability }, i) => close.grasps[leaders.indexOf(i)]?.probability ?? probability,
    );
    const isNear = truth.map((probability) => probability >= Math.max(...truth) - NEAR);

    const rows = [];
    for (const [name, best] of [
      ['race', 1],
      ['even split', undefined],
    ] as const) {
      announce(`ranking: ${name}`);
      const picks = [];
      for (let seed = firstSeed; seed < firstSeed + SEEDS; seed++)
        picks.push(await prepared.run({ best, samples: ROLLOUTS / CANDIDATES, seed, signal }));
      rows.push({
        method: name,
        seeds: SEEDS,
        right: meanOf(picks.map((pick) => Number(isNear[pick.best[0]]))),
        rollouts: Math.max(...picks.map(({ rollouts }) => rollouts)),
        seconds: meanOf(picks.map(({ seconds }) => seconds.simulate)),
        bestProbability: Math.max(...truth),
        medianProbability: median(truth),
      });
    }
    const [raced, even] = rows;
    const label = `best of ${CANDIDATES} grasps`;
    return {
      tables: { ranking: rows },
      checks: [
        atMost(`${label}: candidates within ${NEAR} of it`, isNear.filter(Boolean).length, MAX_NEAR),
        atMost(`${label}: rollouts, which took ${raced.seconds.toFixed(1)} s`, raced.rollouts, ROLLOUTS),
        atLeast(
          `${label}: share of ${SEEDS} seeds that pick one of those (even split: ${even.right.toFixed(2)})`,
          raced.right,
          0.95,
        ),
      ],
    };
  } finally {
    await prepared.dispose();
  }
}
