/**
 * Filtering through `implicit` contact.
 *
 * Its contacts are rigid and are met at their own time, which leaves a closed contact no variance in its gap or its normal
 * velocity. The expected impulses are then those of the mean, which the engine's solver finds. The columns follow from the
 * same complementarity problem, linearised with the mean's sets of closed and of sliding contacts.
 */
import { bool, Float, float, type Int, repeat, variable, when } from '../../engine/kernel/index.ts';
import { isKind, roundRadiusOf } from '../../engine/physics/collision/tables.ts';
import { afterImpulse, NO_IMPULSE } from '../../engine/physics/contact-law.ts';
import {
  type ContactConstraint,
  contactConstraints,
  forEachContact,
  isSolved,
  manifoldConstraints,
} from '../../engine/physics/rigid/contact-constraints.ts';
import { forEachSolvedPair } from '../../engine/physics/rigid/islands.ts';
import { manifoldOf, persistentContacts } from '../../engine/physics/rigid/manifolds.ts';
import { type Pair, restitutionOf } from '../../engine/physics/rigid/pairs.ts';
import {
  forAllBodies,
  forEachBody,
  inverseInertiaOf,
  placementOf,
  type Twists,
  twists,
  twistsBeforeSolve,
  workingArray,
} from '../../engine/physics/rigid/state.ts';
import {
  applyToColumn,
  type Contact,
  coefficientDeviations,
  deviationAt,
  ImpactDelay,
  LinearFriction,
  type Motion,
  relativeVelocityAt,
} from './contact.ts';
import { catchUp, columns, forEachColumn, rowOf, shiftInTime, startFlight } from './covariance.ts';

/** Of Gauss–Seidel, after the first. What they leave of a lasting contact's residual, the next steps take. */
const FURTHER_SWEEPS = { steady: 1, impact: 8 };

/** For the column at hand: the deviation of the speed at which restitution parts a contact. */
const targets = workingArray('columnTargets', 'contact', { target: float });

interface ClosedContact extends Contact {
  readonly index: Int;
  readonly constraint: ContactConstraint;
}

/** The engine's manifolds hold a point of the first body, or its round surface, against a face of the second. */
function forEachClosedContact(visit: (contact: ClosedContact) => void): void {
  forEachSolvedPair((pair) => {
    const [first, second] = [placementOf(pair.first), placementOf(pair.second)];
    forEachContact(pair, (index) => {
      const constraint = contactConstraints.get(index);
      when(isSolved(constraint).and(constraint.impulse.normalImpulse.gt(0)), () => {
        const radius = roundRadiusOf(first).max(persistentContacts.get(index).rim);
        const curvature = isKind(second, 'round').select(
          radius.add(roundRadiusOf(second)).max(1e-9).reciprocal(),
          0,
        );
        const { firstLever, secondLever, effectiveMass } = constraint;
        const geometry = { normal: effectiveMass.normal, firstLever, secondLever, radius, curvature };
        visit({ pair, index, constraint, ...geometry, turning: Float.of(1) });
      });
    });
  });
}

const motionIn = (motion: Twists, { first, second }: Pair): Motion => [motion.get(first), motion.get(second)];

const impactOf = (pair: Pair): Float => manifoldConstraints.get(manifoldOf(pair)).hasImpact;

/** Newton's law, u⁺ = −e u⁻. */
function setTarget(contact: ClosedContact, column: Int): void {
  const { pair, index, constraint, normal } = contact;
  targets.set(index, { target: 0 });
  when(constraint.reboundSpeed.gt(0), () => {
    const motion = motionIn(twistsBeforeSolve, pair);
    const target = deviationAt(contact, motion, column)
      .normalVelocity.mul(restitutionOf(pair))
      .add(
        relativeVelocityAt(contact, motion)
          .dot(normal)
          .mul(coefficientDeviations(pair, 'restitution')(column)),
      );
    targets.set(index, { target: target.neg() });
  });
}

function frictionAt(contact: ClosedContact): LinearFriction {
  const { pair, constraint } = contact;
  const velocity = relativeVelocityAt(contact, motionIn(twists, pair));
  return new LinearFriction(pair, constraint.effectiveMass, constraint.impulse, velocity);
}

/** What the mean's impulse does differently in a column. */
function carryImpulse(contact: ClosedContact, column: Int): void {
  const { pair, constraint } = contact;
  const mean = constraint.impulse;
  const coefficient = coefficientDeviations(pair, 'friction')(column);
  const change = {
    ...NO_IMPULSE,
    frictionImpulse: frictionAt(contact).ofCoefficient(coefficient, mean.normalImpulse),
  };
  applyToColumn(contact, column, change, {
    mean,
    deviation: deviationAt(contact, motionIn(twists, pair), column),
  });
}

function solveVelocity(contact: ClosedContact, column: Int, isFirstSweep: boolean): void {
  const { pair, index, constraint } = contact;
  const { slip, normalVelocity } = deviationAt(contact, motionIn(twists, pair), column);
  const normalImpulse = targets
    .get(index)
    .target.sub(normalVelocity)
    .mul(constraint.effectiveMass.normalMass);
  const frictionImpulse = frictionAt(contact).deviation(slip, normalImpulse, isFirstSweep);
  applyToColumn(contact, column, { normalImpulse, frictionImpulse });
}

/** Closes the column's gap by the least displacement, as the engine removes penetration. */
function closeGap(contact: ClosedContact, column: Int): void {
  const { pair, normal, firstLever, secondLever, constraint } = contact;
  const { gap } = deviationAt(contact, motionIn(twists, pair), column);
  const push = normal.scale(gap.mul(constraint.effectiveMass.normalMass));
  for (const [body, lever, own] of [
    [pair.first, firstLever, push.neg()],
    [pair.second, secondLever, push],
  ] as const) {
    const { position, rotation } = columns.get(rowOf(body, column));
    const moved = afterImpulse({ velocity: position, spin: rotation }, inverseInertiaOf(body), lever, own);
    columns.set(rowOf(body, column), { position: moved.velocity, rotation: moved.spin });
  }
}

/** After each solve of the mean's contacts. */
export function filterThroughSurfaces(): void {
  const [isLoaded, hasImpact] = [variable(bool, false), variable(bool, false)];
  forEachClosedContact(({ pair }) => {
    isLoaded.set(true);
    hasImpact.update((any) => any.or(impactOf(pair).gt(0)));
  });
  when(isLoaded.get(), () => {
    forEachBody('free', (body) => {
      catchUp(body, twistsBeforeSolve.get(body).spin);
      startFlight(body);
    });
    const sweeps = hasImpact.get().select(FURTHER_SWEEPS.impact, FURTHER_SWEEPS.steady).toInt();
    forEachColumn((column) => {
      const delay = new ImpactDelay();
      const shift = (motion: Twists, sign: number): void =>
        when(hasImpact.get(), () =>
          forAllBodies((body) => shiftInTime(body, column, motion.get(body), delay.get().mul(sign))),
        );
      when(hasImpact.get(), () =>
        forEachClosedContact((contact) => {
          const weight = contact.constraint.impulse.normalImpulse.mul(impactOf(contact.pair));
          delay.add(contact, motionIn(twistsBeforeSolve, contact.pair), column, weight);
        }),
      );
      shift(twistsBeforeSolve, 1);
      forEachClosedContact((contact) => setTarget(contact, column));
      forEachClosedContact((contact) => {
        closeGap(contact, column);
        carryImpulse(contact, column);
      });
      forEachClosedContact((contact) => solveVelocity(contact, column, true));
      repeat(sweeps, () => forEachClosedContact((contact) => solveVelocity(contact, column, false)));
      shift(twists, -1);
    });
  });
}
