/**
 * Sleeping, grain by grain, so that a few grains that still roll do not make a whole bed pay. A sleeping grain keeps its
 * contact impulses, and the sweeps skip the contacts between two such grains. To its waking neighbours it is fixed.
 *
 * It is fixed by scaling its inverse mass and velocity for the length of a solve. So the solver needs no other case, and
 * the grain's tiny velocity still records the unbalanced impulse on it. Once that is too large, because something
 * pushes the grain or its support has gone, the scaling is undone in mid-solve, and the grain has that momentum.
 */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  type Bool,
  eachItem,
  type Float,
  float,
  type Int,
  once,
  particleArray,
  type Routine,
  vec3,
  worldArray,
} from '../../kernel/index.ts';
import { isFirstSubstep, particleCount, sized, solverWork, substep, velocities } from '../particles/state.ts';
import { maxTiles, TiledReduction, tileCount } from '../particles/tiles.ts';
import { stepSettings } from '../rigid/codec.ts';
import { grainSettings, type Motion, motions } from './state.ts';

/**
 * A power of two loses nothing to rounding. The sign marks the grain as asleep, and makes a contact's inverse mass
 * negative if neither of its grains can move.
 */
const SLEEP_SCALE = -(2 ** -30);

/** A grain is at rest after so many substeps below this speed, in kicks: what gravity adds in a substep. */
const REST = { substeps: 10, speed: 0.05 };

/**
 * Grains sleep only while this share of them is at rest. A few fixed grains among moving ones would collect their
 * load, and shake them on waking.
 */
const CALM = 0.9;

/**
 * The unbalanced force that wakes one grain, as a share of its weight and contact forces; and the net force that wakes
 * all, as a share of the sleeping grains' weight.
 */
const UNBALANCED = { each: 0.1, all: 0.003 };

/** All grains are solved in one of so many substeps, so that even a smaller change of load reaches the bodies. */
const REFRESH = 50;

/** By grain: for how many substeps it has been slow. */
const slowness = particleArray('slowness', { substeps: float });
/** By grain: the sum of the normal impulses that other grains gave it in the last substep. */
const contactLoads = particleArray('contactLoads', { impulse: float });

/** The net impulse on the sleeping grains, and their mass; and how many grains are not fixed, and are at rest. */
const totals = new TiledReduction(
  'sleepTotals',
  () => tileCount(particleCount()),
  { impulse: vec3, mass: float, free: float, resting: float },
  (a, b) => ({
    impulse: a.impulse.add(b.impulse),
    mass: a.mass.add(b.mass),
    free: a.free.add(b.free),
    resting: a.resting.add(b.resting),
  }),
);

/** One row: 1 if the grains at rest sleep in this substep, and 1 if they all wake at its end. */
const decision = worldArray('sleepDecision', { sleeps: float, wakesAll: float });

export const sleepArrays = (grains: number): SizedArray[] => [
  ...sized(grains, slowness, contactLoads),
  [decision, 1],
  ...totals.sized(maxTiles(grains)),
];

const kick = (): Float => grainSettings.get().gravity.length().mul(substep());

const isSlowerThan = ({ velocity, rimVelocity }: Motion, speed: Float): Bool =>
  velocity.lengthSquared().max(rimVelocity.lengthSquared()).lt(speed.squared());

const isAtRest = (grain: Int): Bool =>
  slowness.get(grain).substeps.ge(REST.substeps).and(isFirstSubstep().not());

/** Whether the grains at rest sleep in this substep. */
export const isSleepOn = (): Bool => decision.get().sleeps.gt(0);

/** During a solve. */
export const isAsleep = ({ inverseMass }: Pick<Motion, 'inverseMass'>): Bool => inverseMass.lt(0);

export const scaledMotion = (motion: Motion, factor: Float): Motion => ({
  velocity: motion.velocity.scale(factor),
  inverseMass: motion.inverseMass.mul(factor),
  rimVelocity: motion.rimVelocity.scale(factor),
  inverseRadius: motion.inverseRadius,
});

/** Lockstep code, before a solve. A body that can push the grains meets only waking ones, so its load is exact. */
export function decideSleep(canBodiesPush: Bool): void {
  const { free, resting } = totals.latest();
  const periods = solverWork.get().substeps.div(REFRESH);
  const maySleep = stepSettings.get().maySleep.gt(0).and(periods.floor().lt(periods));
  const sleeps = maySleep.and(resting.ge(free.mul(CALM))).and(canBodiesPush.not());
  decision.set(0, { sleeps: sleeps.select(1, 0) });
}

/** Gives the motion with which a grain enters the solve. */
export function enterSolve(grain: Int, motion: Motion): Motion {
  contactLoads.set(grain, { impulse: 0 });
  return scaledMotion(motion, isSleepOn().and(isAtRest(grain)).select(SLEEP_SCALE, 1));
}

export const addLoad = (grain: Int, normalImpulse: Float): void =>
  contactLoads.set(grain, { impulse: contactLoads.get(grain).impulse.add(normalImpulse) });

function isDisturbed(grain: Int, motion: Motion): Bool {
  const load = contactLoads.get(grain).impulse.mul(motion.inverseMass).add(kick().mul(SLEEP_SCALE));
  return isAsleep(motion).and(isSlowerThan(motion, load.mul(UNBALANCED.each)).not());
}

/** Between sweeps: the factor for a grain's motion that wakes it if it is disturbed, and is otherwise 1. */
export const wakeFactorOf = (grain: Int, motion: Motion): Float =>
  isDisturbed(grain, motion).select(1 / SLEEP_SCALE, 1);

const sumSleepers = totals.pass('sumSleepers', particleCount, (grain) => {
  const { velocity, inverseMass } = velocities.get(grain);
  const asleep = isAsleep({ inverseMass });
  const scaledMass = asleep.select(asleep.select(inverseMass, 1).reciprocal(), 0);
  const free = inverseMass.eq(0).select(0, 1);
  return {
    impulse: velocity.scale(scaledMass),
    mass: scaledMass.mul(SLEEP_SCALE),
    free,
    resting: isAtRest(grain).select(free, 0),
  };
});

const checkBalance = once('checkBalance', () => {
  const { impulse, mass } = totals.total();
  decision.set(0, { wakesAll: impulse.length().gt(mass.mul(kick()).mul(UNBALANCED.all)).select(1, 0) });
});

const restoreMasses = eachItem('restoreMasses', particleCount, (grain) => {
  const scaled = motions.get(grain);
  const motion = scaledMotion(scaled, isAsleep(scaled).select(1 / SLEEP_SCALE, 1));
  const wakesAll = decision.get().wakesAll.gt(0);
  const sleepsOn = isAsleep(scaled).and(isDisturbed(grain, scaled).or(wakesAll).not());
  const isSlow = sleepsOn.or(isSlowerThan(motion, kick().mul(REST.speed)));
  const counts = isSlow.and(isFirstSubstep().or(wakesAll).not());
  slowness.set(grain, { substeps: counts.select(slowness.get(grain).substeps.add(1), 0) });
  motions.set(grain, { ...scaledMotion(motion, sleepsOn.select(0, 1)), inverseMass: motion.inverseMass });
});

/** After a solve. Between solves, a sleeping grain is an ordinary one with no velocity. */
export const leaveSolve: Routine = [sumSleepers, checkBalance, restoreMasses];
