/** For `implicit`: the contacts between grains, as rows in the order of their batches. */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  type Bool,
  blockParticleArray,
  bool,
  choose,
  eachItem,
  eachItemAlone,
  type Float,
  float,
  type Int,
  int,
  particleArray,
  type Routine,
  TINY,
  Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { addScaledImpulse, DEFAULT_FRICTION, pairCoefficient } from '../contact-law.ts';
import { neighbours } from '../particles/neighbours.ts';
import { clock, particleCount, positions, sized, substep, velocities } from '../particles/state.ts';
import { eachRow, sortIntoBatches } from './batches.ts';
import { addEdge, clearColours, colourPairs, edges } from './colouring.ts';
import {
  addInverseMasses,
  afterAngularImpulse,
  afterContact,
  excessGapOf,
  extrapolated,
  GrainImpulse,
  ifRestitution,
  impulseIf,
  inUse,
  inverseMassesOf,
  reboundOf,
  solveContact,
  solveRolling,
  spinOf,
  squaredResidualOf,
  targetOf,
  warmStartOf,
  withOrWithoutRolling,
} from './law.ts';
import { addLoad, isSleepOn } from './sleep.ts';
import { materials, motions, SLOP, solving, spins } from './state.ts';

/**
 * The normal points to the first grain. `rollingArm` is the greatest angular impulse for a unit normal impulse, in
 * metres.
 */
const rows = blockParticleArray('pairRows', {
  first: int,
  second: int,
  normal: vec3,
  target: float,
  friction: float,
  rollingArm: float,
});

/** A large bed's sweeps are bound by memory, so angular impulses lie apart, and only rolling resistance fetches them. */
function impulseArrays(name: string) {
  const { angularImpulse, ...linear } = GrainImpulse;
  const contacts = blockParticleArray(`${name}Impulses`, linear);
  const angular = blockParticleArray(`${name}AngularImpulses`, { angularImpulse });
  return {
    arrays: [contacts, angular],
    get: (row: Int): GrainImpulse => ({ ...contacts.get(row), ...angular.get(row) }),
    set(row: Int, { angularImpulse, ...contact }: Partial<GrainImpulse>): void {
      contacts.set(row, contact);
      if (angularImpulse) angular.set(row, { angularImpulse });
    },
  };
}

const impulses = impulseArrays('pair');
/** As they were before the last sweep, or before the rows were renumbered. */
const previous = impulseArrays('previousPair');
/** Of the last sweep: `squaredResidualOf` and `excessGapOf`. */
export const pairResiduals = blockParticleArray('pairResiduals', { residual: float, excess: float });

/** By entry of the neighbour lists: its row. During a rebuild, it is the row that the same pair had before, or −1. */
const rowIndices = particleArray('pairRowIndices', { row: int });
const previousPairs = particleArray('previousPairs', { colour: int, row: int });

export const pairArrays = (pairs: number): SizedArray[] =>
  sized(pairs, rows, ...impulses.arrays, ...previous.arrays, pairResiduals, rowIndices, previousPairs);

function matchWithPrevious(grain: Int): void {
  neighbours.forEach(grain, (pair) => {
    const other = neighbours.at(pair);
    const before = variable(int, neighbours.previousIndex(grain, other));
    when(before.get().lt(0), () => before.set(neighbours.previousIndex(other, grain)));
    const { colour, row } = previousPairs.get(before.get().max(0));
    const isOld = before.get().ge(0);
    rowIndices.set(pair, { row: choose(int, isOld, row, -1) });
    addEdge(pair, grain.min(other), grain.max(other), choose(int, isOld, colour, -1));
  });
}

function writeRow(pair: Int, row: Int): void {
  const { first, second } = edges.get(pair);
  const [a, b] = [materials.get(first), materials.get(second)];
  const radius = spins.get(first).inverseRadius.add(spins.get(second).inverseRadius).reciprocal();
  rows.set(row, {
    first,
    second,
    friction: pairCoefficient(a.friction, b.friction, DEFAULT_FRICTION),
    rollingArm: pairCoefficient(a.rollingResistance, b.rollingResistance, 0).mul(radius),
  });
  const before = rowIndices.get(pair).row;
  withOrWithoutRolling((rolls) =>
    impulses.set(row, inUse(impulseIf(before.ge(0), previous.get(before.max(0))), rolls)),
  );
  rowIndices.set(pair, { row });
}

/** Whether a pair bore no load in the last substep, and will not touch by the end of this one if its grains go on as they are. */
function isLikelyInactive(pair: Int): Bool {
  const { first, second } = edges.get(pair);
  const [a, b] = [positions.get(first), positions.get(second)];
  const velocity = velocities.get(first).velocity.sub(velocities.get(second).velocity);
  const apart = a.position.sub(b.position).add(velocity.scale(substep()));
  const before = rowIndices.get(pair).row;
  const wasLoaded = before.ge(0).and(previous.get(before.max(0)).normalImpulse.gt(0));
  return apart.lengthSquared().gt(a.radius.add(b.radius).squared()).and(wasLoaded.not());
}

/** Rebuilds the lists and the rows. A pair that persists keeps its colour and its impulse. */
export const findPairs = (listNeighbours: Routine): Routine => [
  neighbours.remember,
  eachItem('rememberPairs', neighbours.total, (i) => {
    previousPairs.set(i, { colour: edges.get(i).colour, row: rowIndices.get(i).row });
    withOrWithoutRolling((rolls) => previous.set(i, inUse(impulses.get(i), rolls)));
  }),
  listNeighbours,
  clearColours,
  eachItemAlone('matchPairs', particleCount, matchWithPrevious),
  colourPairs,
  sortIntoBatches(isLikelyInactive, writeRow),
];

type Sphere = ReturnType<typeof positions.get>;

function separation(first: Sphere, second: Sphere): { normal: Vec3; gap: Float } {
  const apart = first.position.sub(second.position);
  const distance = apart.length();
  return {
    normal: choose(vec3, distance.gt(TINY), apart.scale(distance.max(TINY).reciprocal()), Vec3.Z),
    gap: distance.sub(first.radius).sub(second.radius),
  };
}

/** Before any velocity changes: stores each contact's rebound as its target. */
export const findPairRebounds = eachItem(
  'findPairRebounds',
  () => ifRestitution(neighbours.total()),
  (row) => {
    const { first, second } = rows.get(row);
    const { normal, gap } = separation(positions.get(first), positions.get(second));
    const approach = velocities.get(second).velocity.sub(velocities.get(first).velocity).dot(normal);
    const restitution = pairCoefficient(
      materials.get(first).restitution,
      materials.get(second).restitution,
      0,
    );
    rows.set(row, { target: reboundOf(approach, gap, restitution) });
  },
);

function warmStart(row: Int, rolls: boolean): void {
  const guess = warmStartOf(impulses.get(row), rows.get(row).normal, clock.get().substepRatio);
  for (const array of [impulses, previous]) array.set(row, inUse(guess, rolls));
  when(guess.normalImpulse.gt(0).any(), () => {
    const { first, second, normal } = rows.get(row);
    for (const [grain, side] of [
      [first, 1],
      [second, -1],
    ] as const) {
      const pushed = afterContact(motions.get(grain), side, normal, guess);
      motions.set(grain, rolls ? afterAngularImpulse(pushed, side, guess.angularImpulse) : pushed);
    }
    when(isSleepOn(), () => {
      for (const grain of [first, second]) addLoad(grain, guess.normalImpulse);
    });
  });
}

/** The share of an overlap that is removed in a substep. */
const POSITION_CORRECTION = 0.8;

/**
 * Measures each contact and applies its warm start. Overlap is removed by moving the grains, and gives them no speed:
 * together with warm starts, Heyn's Baumgarte term would drive a deep bed's slowest oscillation.
 */
export const preparePairs = eachRow('preparePairs', (row) => {
  const { first, second } = rows.get(row);
  const [p, q] = [positions.get(first), positions.get(second)];
  const { normal, gap } = separation(p, q);
  rows.set(row, { normal, target: targetOf(gap, rows.get(row).target) });

  const smaller = p.radius.min(q.radius);
  const excess = gap.neg().sub(smaller.mul(SLOP)).clamp(0, smaller.mul(0.5));
  when(excess.gt(0).any(), () => {
    const [a, b] = [first, second].map((grain) => velocities.get(grain).inverseMass);
    const shift = normal.scale(excess.mul(POSITION_CORRECTION).div(a.add(b)));
    positions.set(first, { ...p, position: p.position.add(shift.scale(a)) });
    positions.set(second, { ...q, position: q.position.sub(shift.scale(b)) });
  });

  withOrWithoutRolling((rolls) => warmStart(row, rolls));
});

function solveRow(row: Int, rolls: boolean): void {
  const { first, second, normal, target, friction, rollingArm } = rows.get(row);
  const now = impulses.get(row);
  const start = extrapolated(now, previous.get(row), solving.get().momentum);
  previous.set(row, inUse(now, rolls));
  const [a, b] = [motions.get(first), motions.get(second)];
  const inverseMasses = addInverseMasses(inverseMassesOf(a), inverseMassesOf(b));

  const velocity = a.velocity.sub(b.velocity).sub(a.rimVelocity.add(b.rimVelocity).cross(normal));
  const contact = solveContact(start, velocity, { normal, inverseMasses, target, friction });
  const change = addScaledImpulse(contact, start, -1);
  let after = [afterContact(a, 1, normal, change), afterContact(b, -1, normal, change)];
  impulses.set(row, contact);
  const inverseRadius = a.inverseRadius.max(b.inverseRadius);
  pairResiduals.set(row, {
    residual: squaredResidualOf(change, inverseMasses, inverseRadius),
    excess: excessGapOf(contact, change, velocity, inverseMasses),
  });
  if (rolls) {
    const angularImpulse = solveRolling(
      start.angularImpulse,
      spinOf(after[0]).sub(spinOf(after[1])),
      inverseMasses,
      contact.normalImpulse.mul(rollingArm),
    );
    const turn = angularImpulse.sub(start.angularImpulse);
    after = [afterAngularImpulse(after[0], 1, turn), afterAngularImpulse(after[1], -1, turn)];
    impulses.set(row, { angularImpulse });
  }
  motions.set(first, after[0]);
  motions.set(second, after[1]);
}

/**
 * Whether any of the rows in this SIMD group has a grain that can move, and bears a load or is closing too fast. If none
 * does, a sweep changes nothing.
 */
function isActive(row: Int): Bool {
  const canMove = variable(bool, true);
  when(isSleepOn(), () => {
    const { first, second } = rows.get(row);
    canMove.set(velocities.get(first).inverseMass.add(velocities.get(second).inverseMass).gt(0));
  });
  const active = variable(bool, false);
  when(canMove.get().any(), () => {
    active.set(canMove.get().and(impulses.get(row).normalImpulse.max(previous.get(row).normalImpulse).gt(0)));
    when(active.get().any().not(), () => {
      const { first, second, normal, target } = rows.get(row);
      const velocity = velocities.get(first).velocity.sub(velocities.get(second).velocity);
      active.set(canMove.get().and(velocity.dot(normal).lt(target)));
    });
  });
  return active.get().any();
}

/** One sweep of Gauss–Seidel. */
export const sweepPairs = eachRow('sweepPairs', (row) =>
  when(
    isActive(row),
    () => withOrWithoutRolling((rolls) => solveRow(row, rolls)),
    () => pairResiduals.set(row, { residual: 0, excess: 0 }),
  ),
);
