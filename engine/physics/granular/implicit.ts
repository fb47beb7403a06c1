/**
 * The `implicit` solver: the complementarity problem of Heyn's "Simulation of Tracked Vehicles on Granular Terrain",
 * by warm-started projected Gauss–Seidel over colours, with Nesterov momentum and restarts.
 */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  type Bool,
  blockParticleArray,
  choose,
  eachItem,
  eachItemAlone,
  Float,
  float,
  type Int,
  LANES,
  once,
  type Routine,
  repeat,
  TINY,
  type Vec3,
  variable,
  vec3,
  when,
  wideVariable,
} from '../../kernel/index.ts';
import type { Topology, World } from '../../world.ts';
import { neighbours } from '../particles/neighbours.ts';
import {
  asFlag,
  flags,
  isFirstSubstep,
  isRerun,
  onlyIf,
  particleCount,
  solverWork,
  substep,
  velocities,
  whileSet,
} from '../particles/state.ts';
import { forEachInTile, isFolded, maxTiles, TiledReduction, tileAt, tileCount } from '../particles/tiles.ts';
import {
  bodyContactImpulses,
  bodyContacts,
  findBodyRebounds,
  prepareBodyContacts,
  sweepBodyContacts,
} from './body-contacts.ts';
import { canBodiesPush, solveBodies, sumReactions } from './coupling.ts';
import { LOCAL_TOLERANCE } from './law.ts';
import { findPairRebounds, findPairs, pairResiduals, preparePairs, sweepPairs } from './pairs.ts';
import { decideSleep, enterSolve, leaveSolve, scaledMotion, wakeFactorOf } from './sleep.ts';
import { type GrainSolverStages, grainSettings, isCoupled, motions, solving, summary } from './state.ts';

/**
 * A sweep gives a body about one grain's momentum for each grain that it touches, so with too few sweeps a heavy body
 * is stopped late, and the bed gives way under it. With momentum near 1 the impulse grows as the square of the sweeps,
 * so their number need only grow as the root of the mass ratio. That knows nothing of a machine's weight on one shoe,
 * so sweeps also go on while the duality gap is open.
 */
const SWEEPS = { usual: 20, perRootOfMassRatio: 4, max: 1000, withOpenGap: 200 };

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

/** A number of iterations that the scene states limits both. */
export function sweepLimitsFor(massRatio: number, stated: number | undefined) {
  const needed = Math.round(SWEEPS.perRootOfMassRatio * Math.sqrt(massRatio));
  const iterations = stated ?? Math.min(Math.max(needed, SWEEPS.usual), SWEEPS.max);
  return { iterations, maxSweeps: stated ?? Math.max(2 * iterations, SWEEPS.withOpenGap) };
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
function maxSweepsNow(isPushed: Bool): Float {
  const { gravity, maxSweeps, sweepsPerMetre } = grainSettings.get();
  const isLoaded = isPushed.or(gravity.lengthSquared().eq(0)).or(isRerun());
  const { above, below } = summary.latest();
  const depth = above.add(below).div(gravity.length().max(TINY));
  return isLoaded.select(maxSweeps, depth.mul(sweepsPerMetre).min(maxSweeps));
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
/** A substep has not converged if its mean residual is above this many radii. */
const UNCONVERGED = 0.01;

/** With a single sweep from a warm start, a bed oscillates like an undamped spring, and creeps as it does. */
const MIN_SWEEPS = 3;

/** By grain: its motion before the last sweep. */
const previous = blockParticleArray('previousMotions', { velocity: vec3, rimVelocity: vec3 });

const pairTiles = (): Int => tileCount(neighbours.total());
const residualTiles = (): Int => pairTiles().add(tileCount(bodyContacts.total()));

/**
 * The sum of squared residuals; their mean over the worst tile, which keeps a large calm bed from hiding a small
 * active region; and the excess duality gap. Judging by the worst tile alone would double the sweeps of a settled
 * pile.
 */
const residuals = new TiledReduction(
  'residuals',
  residualTiles,
  { sum: float, worst: float, excess: float },
  (a, b) => ({
    sum: a.sum.add(b.sum),
    worst: a.worst.max(b.worst),
    excess: a.excess.add(b.excess),
  }),
);

export const implicitArrays = (grains: number, pairs: number, contacts: number): SizedArray[] => [
  [previous, grains],
  [solving, 1],
  ...residuals.sized(maxTiles(pairs) + maxTiles(contacts)),
];

function residualOfPairs(tile: Int) {
  const { first, length } = tileAt(tile, neighbours.total());
  const [sums, excesses] = [wideVariable(float, 0), wideVariable(float, 0)];
  const lanes = Float.fromLanes((lane) => lane);
  repeat(length.add(LANES - 1).quotient(LANES), (block) => {
    const { residual, excess } = pairResiduals.getBlock(first.quotient(LANES).add(block));
    const exists = lanes.lt(length.sub(block.mul(LANES)).toFloat());
    sums.update((sofar) => sofar.add(exists.select(residual, 0)));
    excesses.update((sofar) => sofar.add(exists.select(excess, 0)));
  });
  const [sum, excess] = [sums, excesses].map((four) =>
    [0, 1, 2, 3].map((lane) => four.get().lane(lane)).reduce((a, b) => a.add(b)),
  );
  return { sum, worst: sum.div(length.toFloat()), excess };
}

function residualOfBodyContacts(tile: Int) {
  const [sum, excess] = [variable(float, 0), variable(float, 0)];
  forEachInTile(tile, bodyContacts.total(), (contact) => {
    sum.update((sofar) => sofar.add(bodyContactImpulses.get(contact).residual));
    excess.update((sofar) => sofar.add(bodyContactImpulses.get(contact).excess));
  });
  return {
    sum: sum.get(),
    worst: sum.get().div(tileAt(tile, bodyContacts.total()).length.toFloat()),
    excess: excess.get(),
  };
}

const sumResiduals = eachItemAlone('sumResiduals', residualTiles, (tile) =>
  when(
    tile.lt(pairTiles()),
    () => residuals.parts.set(tile, residualOfPairs(tile)),
    () => residuals.parts.set(tile, residualOfBodyContacts(tile.sub(pairTiles()))),
  ),
);

/**
 * Sweeps stop once the root mean square of the residual is within the tolerance. Flowing grains never get there, so
 * after the usual number of sweeps the test is the duality gap.
 */
const checkConvergence = once('checkConvergence', () => {
  const { sum, worst, excess } = residuals.foldedTotal();
  const settings = grainSettings.get();
  const work = isRerun().select(RERUN_FACTOR, 1);
  const before = solving.get();
  const [iterations, maxSweeps] = [settings.iterations.mul(work), before.maxSweeps.mul(work)];
  const sweeps = before.sweeps.add(1);
  const { maxMomentum, restartFactor } = momentumFor(iterations.max(sweeps));
  const keepsMomentum = sum.lt(before.residual.mul(restartFactor));

  const momentum = keepsMomentum.select(
    sum.div(keepsMomentum.select(before.residual, 1)).min(maxMomentum),
    0,
  );
  const contacts = neighbours.total().add(bodyContacts.total()).max(1).toFloat();
  const mean = sum.div(contacts).sqrt().mul(substep());
  const measured = mean.max(worst.sqrt().mul(substep()).div(LOCAL_TOLERANCE));
  const isAboveTolerance = measured.gt(settings.tolerance).or(sweeps.lt(MIN_SWEEPS).and(sum.gt(0)));
  const usual = iterations.mul(isFirstSubstep().select(COLD_START, 1));
  const continues = isAboveTolerance.and(sweeps.lt(excess.gt(0).select(maxSweeps.max(usual), usual)));
  solving.set(0, { sweeps, momentum, residual: sum });
  flags.set(0, { solving: asFlag(continues) });
  solverWork.set(0, { sweeps: solverWork.get().sweeps.add(1) });
  when(continues.not().and(mean.gt(UNCONVERGED)), () =>
    solverWork.set(0, { unconverged: solverWork.get().unconverged.add(1) }),
  );
  if (isCoupled.get()) solveBodies({ momentum });
});

const extrapolate = eachItem('extrapolate', particleCount, (grain) => {
  const motion = motions.get(grain);
  const factor = wakeFactorOf(grain, motion);
  const now = scaledMotion(motion, factor);
  const before = scaledMotion({ ...now, ...previous.get(grain) }, factor);
  const { momentum } = solving.get();
  const ahead = (value: Vec3, earlier: Vec3): Vec3 =>
    choose(vec3, momentum.gt(0), value.add(value.sub(earlier).scale(momentum)), value);
  previous.set(grain, now);
  motions.set(grain, {
    ...now,
    velocity: ahead(now.velocity, before.velocity),
    rimVelocity: ahead(now.rimVelocity, before.rimVelocity),
  });
});

const applyGravity = eachItem('applyGravity', particleCount, (grain) => {
  const motion = motions.get(grain);
  const time = motion.inverseMass.gt(0).select(substep(), 0);
  const velocity = motion.velocity.add(grainSettings.get().gravity.scale(time));
  motions.set(grain, enterSolve(grain, { ...motion, velocity }));
});

const plan = once('planSolve', () => {
  const isPushed = canBodiesPush();
  solving.set(0, { maxSweeps: maxSweepsNow(isPushed) });
  decideSleep(isPushed);
});

const begin = once('beginSweeps', () => {
  solving.set(0, { sweeps: 0, momentum: 0, residual: 0 });
  flags.set(0, { solving: 1, folding: asFlag(isFolded()) });
  if (isCoupled.get()) solveBodies({ momentum: 0 });
});

export function implicitSolver(listNeighbours: Routine): GrainSolverStages {
  const coupled = isCoupled.get();
  const solve = [
    findPairRebounds,
    findBodyRebounds,
    plan,
    applyGravity,
    preparePairs,
    prepareBodyContacts,
    coupled && sumReactions,
    begin,
    whileSet(
      'solving',
      extrapolate,
      sweepPairs,
      sweepBodyContacts,
      coupled && sumReactions,
      sumResiduals,
      onlyIf('folding', residuals.fold),
      checkConvergence,
    ),
    !coupled && sumReactions,
    leaveSolve,
  ];
  return { search: findPairs(listNeighbours), solve, velocityOf: (grain) => velocities.get(grain).velocity };
}
