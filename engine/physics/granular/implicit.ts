/**
 * The `implicit` solver: the complementarity problem of Heyn's "Simulation of Tracked Vehicles on Granular Terrain",
 * by warm-started projected Gauss–Seidel over colours, with Nesterov momentum and restarts.
 */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  type Bool,
  blockParticleArray,
  Float,
  type Int,
  once,
  type Routine,
  TINY,
  type Vec3,
  vec3,
  when,
} from '../../kernel/index.ts';
import type { Topology, World } from '../../world.ts';
import { neighbours } from '../particles/neighbours.ts';
import {
  asFlag,
  flags,
  isFirstSubstep,
  isRerun,
  solverWork,
  substep,
  velocities,
  whileSet,
} from '../particles/state.ts';
import { bySubdomain, eachGrainFirst, eachGrainLast } from './batches.ts';
import { bodyContacts, findBodyRebounds, prepareBodyContacts, sweepBodyContacts } from './body-contacts.ts';
import { canBodiesPush, solveBodies, sumReactions } from './coupling.ts';
import { LOCAL_TOLERANCE } from './law.ts';
import { findPairRebounds, findPairs, preparePairs, sweepPairs } from './pairs.ts';
import { residuals, sumPairResiduals, sumResiduals, tileRows } from './residuals.ts';
import { decideSleep, enterSolve, isSleepOn, leaveSolve, scaledMotion, wakeFactorOf } from './sleep.ts';
import {
  type GrainSolverStages,
  grainSettings,
  isCoupled,
  type Motion,
  motions,
  solving,
  summary,
} from './state.ts';

/**
 * A sweep gives a body about one grain's momentum for each grain that it touches, so with too few sweeps a heavy body
 * is stopped late, and the bed gives way under it. With momentum near 1 the impulse grows as the square of the sweeps,
 * so their number need only grow as the root of the mass ratio. That knows nothing of a machine's weight on one shoe,
 * so sweeps also go on while the duality gap is open. Where grains bear only their own weight, the gap decides sooner.
 */
const SWEEPS = { unloaded: 8, usual: 20, perRootOfMassRatio: 4, max: 1000, withOpenGap: 200 };

/** Momentum must decay within this share of the sweeps, or they end in mid-oscillation. */
const MOMENTUM_DECAY = 0.25;

/** While a heavy load is taken up the residual hardly falls, so a long solve restarts only if it rises by this factor. */
const RESTART_FACTOR = 1.5;

/** The greatest mass of a free body, over that of the grains which it would lie on. */
export function massRatioOf({ bodies }: Topology, world: World, radius: number, grainMass: number): number {
  const ratios = bodies.map(({ motion, collider }, i) => {
    const { mass, stretch } = world.bodies[i];
    // A convex body's mean cross-section is a quarter of its area.
    const section = (collider.area * stretch[0] * stretch[1]) / 4;
    return motion === 'free' ? mass / (grainMass * Math.max(1, section / (2 * radius) ** 2)) : 0;
  });
  return Math.max(0, ...ratios);
}

/** A number of iterations that the scene states limits all. */
export function sweepLimitsFor(massRatio: number, stated: number | undefined) {
  const needed = Math.round(SWEEPS.perRootOfMassRatio * Math.sqrt(massRatio));
  const iterations = stated ?? Math.min(Math.max(needed, SWEEPS.usual), SWEEPS.max);
  return {
    iterations,
    minSweeps: stated ?? SWEEPS.unloaded,
    maxSweeps: stated ?? Math.max(2 * iterations, SWEEPS.withOpenGap),
  };
}

/**
 * A sweep carries a load about one grain's diameter. Light grains stop a heavy one as they do a heavy body, in sweeps
 * that grow as the root of the mass ratio.
 */
export const sweepsPerMetreFor = (smallestRadius: number, grainMassRatio: number): number =>
  Math.sqrt(grainMassRatio) / (2 * smallestRadius);

/**
 * Lockstep code. Unless a body can push them, grains bear only their own weight. Sweeps beyond those that
 * carry it through their depth would then be spent on a gap that closes by itself within a few substeps.
 */
function sweepLimitsNow(isPushed: Bool) {
  const { gravity, iterations, minSweeps, maxSweeps, sweepsPerMetre } = grainSettings.get();
  const isLoaded = isPushed.or(gravity.lengthSquared().eq(0)).or(isRerun());
  const { above, below } = summary.latest();
  const depth = above.add(below).div(gravity.length().max(TINY));
  const usual = iterations.mul(isFirstSubstep().select(COLD_START, 1));
  const longest = isLoaded.select(maxSweeps, depth.mul(sweepsPerMetre).min(maxSweeps));
  return {
    minSweeps: isLoaded.or(isFirstSubstep()).select(usual, minSweeps).mul(effort()),
    maxSweeps: longest.max(usual).mul(effort()),
  };
}

/** The limits on momentum, for a solve of so many sweeps. */
const momentumFor = (sweeps: Float) => ({
  maxMomentum: Float.of(1).sub(sweeps.max(SWEEPS.usual).mul(MOMENTUM_DECAY).reciprocal()),
  restartFactor: sweeps.gt(SWEEPS.usual).select(RESTART_FACTOR, 1),
});

/** The first substep has no impulses to start from, and may take this many times the usual sweeps. */
const COLD_START = 8;
/** A world that did not converge is run again with this many times the sweeps. */
const RERUN_FACTOR = 5;
const effort = (): Float => isRerun().select(RERUN_FACTOR, 1);
/** A substep has not converged if its mean residual is above this many radii. */
const UNCONVERGED = 0.01;

/** With a single sweep from a warm start, a bed oscillates like an undamped spring, and creeps as it does. */
const MIN_SWEEPS = 3;

/** By slot of `eachGrainFirst`: the grain's motion before the last sweep. */
const previous = blockParticleArray('previousMotions', { velocity: vec3, rimVelocity: vec3 });

export const implicitArrays = (grains: number): SizedArray[] => [
  [previous, grains],
  [solving, 1],
];

/**
 * Sweeps stop once the root mean square of the residual is within the tolerance. Flowing grains never get there, so
 * from `minSweeps` on the test is the duality gap.
 */
const checkConvergence = once('checkConvergence', () => {
  const { sum, worst, excess } = residuals.total();
  const settings = grainSettings.get();
  const before = solving.get();
  const sweeps = before.sweeps.add(1);
  const { maxMomentum, restartFactor } = momentumFor(settings.iterations.mul(effort()).max(sweeps));
  const keepsMomentum = sum.lt(before.residual.mul(restartFactor));

  const momentum = keepsMomentum.select(
    sum.div(keepsMomentum.select(before.residual, 1)).min(maxMomentum),
    0,
  );
  const contacts = neighbours.total().add(bodyContacts.total()).max(1).toFloat();
  const mean = sum.div(contacts).sqrt().mul(substep());
  const measured = mean.max(worst.sqrt().mul(substep()).div(LOCAL_TOLERANCE));
  const isAboveTolerance = measured.gt(settings.tolerance).or(sweeps.lt(MIN_SWEEPS).and(sum.gt(0)));
  const continues = isAboveTolerance.and(sweeps.lt(excess.gt(0).select(before.maxSweeps, before.minSweeps)));
  solving.set(0, { sweeps, momentum, residual: sum });
  flags.set(0, { solving: asFlag(continues) });
  solverWork.set(0, { sweeps: solverWork.get().sweeps.add(1) });
  when(continues.not().and(mean.gt(UNCONVERGED)), () =>
    solverWork.set(0, { unconverged: solverWork.get().unconverged.add(1) }),
  );
  if (isCoupled.get()) solveBodies({ momentum });
});

function extrapolateMotion(grain: Int, slot: Int, factorOf: (motion: Motion) => Float): void {
  const motion = motions.get(grain);
  const factor = factorOf(motion);
  const now = scaledMotion(motion, factor);
  const before = scaledMotion({ ...now, ...previous.get(slot) }, factor);
  const { momentum } = solving.get();
  const ahead = (value: Vec3, earlier: Vec3): Vec3 => value.add(value.sub(earlier).scale(momentum));
  previous.set(slot, now);
  motions.set(grain, {
    ...now,
    velocity: ahead(now.velocity, before.velocity),
    rimVelocity: ahead(now.rimVelocity, before.rimVelocity),
  });
}

const extrapolate = eachGrainFirst('extrapolate', (grain, slot) =>
  when(
    isSleepOn(),
    () => extrapolateMotion(grain, slot, (motion) => wakeFactorOf(grain, motion)),
    () => extrapolateMotion(grain, slot, () => Float.of(1)),
  ),
);

const applyGravity = eachGrainFirst('applyGravity', (grain, slot) => {
  const motion = motions.get(grain);
  const time = motion.inverseMass.gt(0).select(substep(), 0);
  const velocity = motion.velocity.add(grainSettings.get().gravity.scale(time));
  const entering = enterSolve(grain, { ...motion, velocity });
  motions.set(grain, entering);
  previous.set(slot, entering);
});

const plan = once('planSolve', () => {
  const isPushed = canBodiesPush();
  solving.set(0, sweepLimitsNow(isPushed));
  decideSleep(isPushed);
});

const begin = once('beginSweeps', () => {
  solving.set(0, { sweeps: 0, momentum: 0, residual: 0 });
  flags.set(0, { solving: 1 });
  if (isCoupled.get()) solveBodies({ momentum: 0 });
});

export function implicitSolver(listNeighbours: Routine): GrainSolverStages {
  const coupled = isCoupled.get();
  const solve = [
    findPairRebounds,
    findBodyRebounds,
    plan,
    bySubdomain(applyGravity, preparePairs, eachGrainLast('prepareBodyContacts', prepareBodyContacts)),
    coupled && sumReactions,
    begin,
    whileSet(
      'solving',
      bySubdomain(
        extrapolate,
        sweepPairs,
        eachGrainLast('sweepBodyContacts', sweepBodyContacts),
        sumPairResiduals,
      ),
      coupled && sumReactions,
      sumResiduals,
      checkConvergence,
    ),
    !coupled && sumReactions,
    leaveSolve,
  ];
  return {
    search: [findPairs(listNeighbours), tileRows],
    solve,
    velocityOf: (grain) => velocities.get(grain).velocity,
  };
}
