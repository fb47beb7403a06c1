/** Turns the contacts of this substep into the rows that the solver works on. */
import {
  Bool,
  bool,
  choose,
  Float,
  float,
  groupArray,
  groupVariable,
  HUGE,
  type Int,
  int,
  repeat,
  type SymbolicOf,
  struct,
  symmetric,
  type Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { rimOffset } from '../collision/cylinder.ts';
import { roundingOf } from '../collision/search.ts';
import { TOLERANCE } from '../collision/tolerances.ts';
import {
  complianceAt,
  contactImpulse,
  NO_IMPULSE,
  response,
  responseOf,
  type Twist,
  velocityAt,
} from '../contact-law.ts';
import { hasDrive, motor, slideCompliance, slideOf } from './drive.ts';
import { anchors, firstContactOf, manifoldOf, manifolds } from './manifolds.ts';
import {
  forEachPair,
  frictionOf,
  kickAlong,
  type Pair,
  pairAt,
  RESTING_KICKS,
  relativeKick,
  restitutionOf,
} from './pairs.ts';
import { mobilityOf, moves, placementOf, poses, twists } from './state.ts';

/** In the world's axes. */
export const rows = worldArray('rows', {
  firstLever: vec3,
  secondLever: vec3,
  response,
  gap: float,
  /** The least parting speed; hugely negative for a contact that is not solved in this substep. */
  target: float,
  impulse: contactImpulse,
  /** Between the solver's last two sweeps. */
  lastChange: contactImpulse,
});
export type Row = ReturnType<typeof rows.get>;

/** The pairs that have contacts in some world of the group, in the order of `pairs`. */
export const touching = groupArray('touching', { pair: int });
export const touchingCount = groupArray('touchingCount', { count: int });

/** By manifold. */
export const frictions = worldArray('frictions', { friction: float });

export function forEachTouchingPair(visit: (pair: Pair) => void): void {
  repeat(touchingCount.get().count, (i) => visit(pairAt(touching.get(i).pair)));
}

/** `contact` indexes `rows` and `anchors`. */
export function forEachContact(pair: Pair, visit: (contact: Int) => void): void {
  const manifold = manifoldOf(pair);
  const start = firstContactOf(manifold);
  repeat(manifolds.get(manifold).count, (index) => visit(start.add(index)));
}

export const isSolved = ({ target }: Row): Bool => target.gt(-HUGE);

/** The target of a closed contact between two bodies of which neither can give way. It never takes an impulse. */
const INERT = -HUGE / 2;
export const isInert = ({ target }: Row): Bool => target.eq(INERT);

/** A drive gives way to a contact whose normal is within 60° of its axis. */
const YIELDING = 0.5;

export const relativeVelocity = (
  { firstLever, secondLever }: Pick<Row, 'firstLever' | 'secondLever'>,
  a: Twist,
  b: Twist,
): Vec3 => velocityAt(a, firstLever).sub(velocityAt(b, secondLever));

export const substep = struct({
  timestep: float,
  /** The part of the step that is still to go. */
  remaining: float,
  /** Whether this substep follows the kick, and so has the weight of the bodies to bear. */
  first: bool,
  /** Whether it may end early at an impact. If not, contacts that are still open are solved at a distance. */
  mayCut: bool,
});
export type Substep = SymbolicOf<typeof substep>;

export const survey = struct({
  /** The speed that the solver's residual is measured against. */
  speedScale: float,
  /** The deepest overlap, as a share of its pair's size. */
  overlap: float,
  /** Whether some contact is being struck, which makes this substep's impulses no guide to the next. */
  struck: bool,
});
export type Survey = SymbolicOf<typeof survey>;

/** The speed that one step's forces give a contact. A motor gives its own. */
const restingSpeed = (pair: Pair, normal: Vec3): Float =>
  hasDrive.get() ? kickAlong(pair, normal).max(motor.get().speed) : kickAlong(pair, normal);

/**
 * The least parting speed of a closed contact: Newton's restitution if it is struck, else whatever just
 * closes the gap by the end of the step.
 *
 * A symplectic Euler velocity is the true one at the middle of the step. An impact at another time is
 * corrected for the kick in between, coming and going, which makes bounce heights exact.
 */
function partingTarget(
  pair: Pair,
  normal: Vec3,
  gap: Float,
  approach: Float,
  { timestep, remaining }: Substep,
) {
  const restitution = restitutionOf(pair);
  const struck = approach
    .gt(restingSpeed(pair, normal).mul(RESTING_KICKS))
    .and(approach.mul(remaining).gt(gap));
  const kick = relativeKick(pair).dot(normal).neg();
  const sinceMiddle = Float.of(0.5).sub(remaining.div(timestep));
  const rebound = approach
    .mul(restitution)
    .add(kick.mul(sinceMiddle).mul(restitution.add(1)))
    .max(0);
  return { struck, target: struck.and(restitution.gt(0)).select(rebound, gap.max(0).div(remaining).neg()) };
}

/** Relative speeds are only known to about this share of the speeds themselves. */
const VELOCITY_NOISE = 1e-3;

/** Lists the touching pairs and writes their rows, with last step's impulses as the first guess. */
export function buildRows(step: Substep): Survey {
  const found = variable(survey);
  const listed = groupVariable(int, 0);

  function buildPair(pair: Pair): void {
    const [a, b] = [poses.get(pair.first), poses.get(pair.second)];
    const [turnA, turnB] = [a.orientation.toMatrix(), b.orientation.toMatrix()];
    const apart = a.position.sub(b.position);
    const radius = roundingOf(placementOf(pair.first));
    const isRigid = Bool.of(hasDrive.get()).and(
      moves(pair.first, 'free').or(moves(pair.second, 'free')).not(),
    );
    frictions.set(manifoldOf(pair), { friction: isRigid.select(0, frictionOf(pair)) });

    forEachContact(pair, (contact) => {
      const anchor = anchors.get(contact);
      const normal = turnB.apply(anchor.normal);
      // Both levers end at one point, so that impulses conserve angular momentum.
      const firstLever = turnA
        .apply(anchor.onFirst)
        .sub(normal.scale(radius))
        .add(rimOffset(turnA, normal, anchor.rim));
      const secondLever = firstLever.add(apart);
      const gap = secondLever.sub(turnB.apply(anchor.onSecond)).dot(normal);
      const velocity = relativeVelocity(
        { firstLever, secondLever },
        twists.get(pair.first),
        twists.get(pair.second),
      );
      const approach = velocity.dot(normal).neg();
      const { struck, target } = partingTarget(pair, normal, gap, approach, step);
      const solved = gap.le(pair.size.mul(TOLERANCE.touch)).or(step.mayCut.not());

      const delassus = variable(symmetric, complianceAt(mobilityOf(pair.first), firstLever));
      when(moves(pair.second, 'free'), () =>
        delassus.update((sum) => sum.add(complianceAt(mobilityOf(pair.second), secondLever))),
      );
      const guess = { pressing: anchor.support.dot(normal), rubbing: anchor.support.across(normal) };
      let inert = Bool.of(false);
      if (hasDrive.get()) {
        const slide = slideOf(pair);
        inert = isRigid.and(slide.dot(normal).abs().lt(YIELDING));
        delassus.update((sum) => sum.add(slideCompliance(slide, isRigid)));
        guess.rubbing = guess.rubbing.add(normal.scale(anchor.twist));
      }
      const isWarm = step.first.and(solved).and(inert.not()).and(guess.pressing.gt(0));
      rows.set(contact, {
        firstLever,
        secondLever,
        response: responseOf(delassus.get(), normal),
        gap,
        target: solved.select(inert.select(INERT, target), -HUGE),
        impulse: choose(contactImpulse, isWarm, guess, NO_IMPULSE),
        lastChange: NO_IMPULSE,
      });
      const speed = approach.max(restingSpeed(pair, normal)).max(velocity.length().mul(VELOCITY_NOISE));
      found.update((sofar) => ({
        speedScale: sofar.speedScale.max(solved.select(speed, 0)),
        overlap: sofar.overlap.max(inert.select(0, gap.neg().div(pair.size))),
        struck: sofar.struck.or(struck.and(solved).and(inert.not())),
      }));
    });
  }

  forEachPair((pair) =>
    when(manifoldOf(pair).ge(0), () =>
      when(manifolds.get(manifoldOf(pair)).count.gt(0), () => {
        touching.set(listed.get(), { pair: pair.index });
        listed.update((count) => count.add(1));
        buildPair(pair);
      }),
    ),
  );
  touchingCount.set(0, { count: listed.get() });
  return found.get();
}
