/** The stages that grains give the step of particles/step.ts. */

import {
  Bool,
  Float,
  float,
  type Int,
  type Routine,
  TINY,
  type Vec3,
  variable,
  when,
} from '../../kernel/index.ts';
import type { RoutineProgram } from '../../kernel/routine.ts';
import { neighbours } from '../particles/neighbours.ts';
import {
  countVaries,
  isOutside,
  onlyIf,
  particleCount,
  positions,
  substep,
  velocities,
} from '../particles/state.ts';
import { type ParticleStages, particleProgram } from '../particles/step.ts';
import { transforms } from '../particles/transforms.ts';
import type { Controller } from '../rigid/controller.ts';
import { forAllBodies } from '../rigid/state.ts';
import type { Features } from '../rigid/step.ts';
import { bodyContacts, findBodyContacts, measureBodyContacts } from './body-contacts.ts';
import { beginCoupling, endCoupling, reactions, recordLoads, recordSleep, solvesBodies } from './coupling.ts';
import { implicitSolver } from './implicit.ts';
import { jacobiSolver, oneLoopSolver } from './jacobi.ts';
import { isInBox, placeBox, shiftBox, startBox, storeGrains, useAllSlots } from './moving-box.ts';
import { grainSearch, hasFullLists, hasLeftSkin, reviewLists, shrinkBodySkins } from './neighbours.ts';
import { freeze, grainSettings, isCoupled, MAX_MOVE, materials, motions, summary } from './state.ts';

export interface GranularFeatures extends Features {
  /** `one-loop` is the baseline that `jacobi` is measured against. */
  readonly solver: 'implicit' | 'jacobi' | 'one-loop';
  /** Whether some body is free. */
  readonly hasFreeBodies: boolean;
  readonly hasMovingBox?: boolean | undefined;
}

/** A grain is at rest if at its speed it would not move this share of its radius in the whole rollout. */
const STILL = 0.01;

const SOLVERS = { implicit: implicitSolver, jacobi: jacobiSolver, 'one-loop': oneLoopSolver };

function grainStages({ solver, hasMovingBox = false }: GranularFeatures): ParticleStages {
  const { sort, list } = grainSearch();
  const { search, solve, velocityOf } = SOLVERS[solver](list);
  return {
    bodiesMoveFirst: false,
    start: [
      hasMovingBox && useAllSlots,
      search && neighbours.clear,
      bodyContacts.clear,
      hasMovingBox && startBox,
      summarizeStart,
    ],
    substepRate,
    reviewLists() {
      if (hasMovingBox) placeBox(false);
      return reviewLists(maxSpeed);
    },
    afterForces: beginCoupling,
    beforeSearch: hasMovingBox && onlyIf('shifting', shiftBox),
    search: [sort, findBodyContacts, search],
    solve: [measureBodyContacts, solve],
    move: moveGrains(velocityOf),
    summary,
    afterSubstep() {
      recordLoads();
      shrinkBodySkins();
    },
    loadBodies: endCoupling,
    beforePause: hasMovingBox && storeGrains,
    holdsBodies: () => grainSettings.get().holdsBodies.gt(0),
    sleep: { isStill: (duration) => summary.latest().maxSpeed.mul(duration).le(STILL), skip: recordSleep },
  };
}

export function granularProgram(features: GranularFeatures, controller: Controller): RoutineProgram {
  const { solver, contact, hasFreeBodies, hasMovingBox = false } = features;
  return particleProgram(
    features,
    controller,
    () => grainStages(features),
    isCoupled.is(solver === 'implicit' && hasFreeBodies),
    countVaries.is(hasMovingBox),
    solvesBodies.is(contact === 'implicit'),
    hasFullLists.is(solver !== 'implicit'),
  );
}

/** In radii a second: of the fastest grain, or of the fastest body that is near any. */
function maxSpeed(countsAll: Bool = Bool.of(false)): Float {
  const fastest = variable(float, summary.latest().maxSpeed);
  forAllBodies((body) => {
    const isNear = reactions.get(body).near.gt(0).or(countsAll);
    const speed = transforms.get(body).speed.div(grainSettings.get().smallestRadius);
    fastest.update((sofar) => sofar.max(isNear.select(speed, 0)));
  });
  return fastest.get().max(TINY);
}

/** From rest, gravity may move a grain this many radii in a substep: about the overlap that a bed is allowed. */
const MAX_FALL = 0.02;

function substepRate(): Float {
  const { gravity, smallestRadius } = grainSettings.get();
  const forGravity = gravity.length().div(smallestRadius.mul(MAX_FALL)).sqrt();
  // Before the first substep, it is not known which bodies are near.
  return maxSpeed(substep().eq(0)).div(MAX_MOVE).max(forGravity);
}

function summaryOf(position: Vec3, speed: Float, isDynamic: Bool, isStale: Bool) {
  const below = isDynamic.select(position.dot(grainSettings.get().gravity), 0);
  return { maxSpeed: speed, speedSum: speed, stale: isStale.select(1, 0), above: below.neg(), below };
}

const summarizeStart = summary.pass('summarizeStart', particleCount, (grain) => {
  const { velocity, inverseMass, inverseRadius } = motions.get(grain);
  const speed = velocity.length().mul(inverseRadius);
  return summaryOf(positions.get(grain).position, speed, inverseMass.gt(0), Bool.of(true));
});

const moveGrains = (velocityOf: (grain: Int) => Vec3): Routine =>
  summary.pass('moveGrains', particleCount, (grain) => {
    const { position: from, radius } = positions.get(grain);
    const [velocity, { inverseMass, inverseRadius }] = [velocityOf(grain), motions.get(grain)];
    const speed = velocity.length().mul(inverseRadius);
    const position = from.add(velocity.scale(substep().min(Float.of(MAX_MOVE).div(speed.max(TINY)))));
    positions.set(grain, { position, radius });
    velocities.set(grain, { velocity, inverseMass });

    const isDynamic = inverseMass.gt(0);
    const escapes = isOutside(position, grainSettings.get()).and(isDynamic);
    when(escapes, () => materials.set(grain, { escaped: 1 }));
    const stops = countVaries.get() ? escapes.or(isInBox(position).not().and(isDynamic)) : escapes;
    when(stops, () => freeze(grain));
    const stale = hasLeftSkin(grain, position, velocity, radius).or(stops);
    return summaryOf(position, speed, isDynamic, stale);
  });
