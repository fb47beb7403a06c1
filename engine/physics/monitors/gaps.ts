/**
 * The pairs of bodies that monitors watch: how hard they press on each other, and how far apart their surfaces are. The
 * gap is the least distance from the probes of either shape to the other's distance field, by branch and bound.
 */

import {
  choose,
  type Float,
  float,
  HUGE,
  type Int,
  int,
  quat,
  repeat,
  solo,
  soloFunction,
  table,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { DistanceField } from '../collision/field.ts';
import {
  boundingRadiusOf,
  type FieldKind,
  halfSizeOf,
  isKind,
  type Placement,
  placement,
  probes,
  roundRadiusOf,
  shapes,
  Transform,
} from '../collision/tables.ts';
import { walkSphereTree } from '../collision/traversal.ts';
import { contactConstraints, forEachContact, isSolved } from '../rigid/contact-constraints.ts';
import { forEachSolvedPair, isDormant } from '../rigid/islands.ts';
import { type Pair, pairAt } from '../rigid/pairs.ts';
import { drawnRow, placementOf, poses, properties, separation, workingArray } from '../rigid/state.ts';
import { kickedTimeOf } from '../rigid/stride.ts';

/** Each body has a row of `shapes` with all that a gap needs. `pair` is an index into `pairs`, or negative if they do not collide. */
export const watchedPairs = table('watchedPairs', {
  first: int,
  second: int,
  firstShape: int,
  secondShape: int,
  pair: int,
});

export const watchedStates = worldArray('watchedStates', {
  /** Their normal force in the last step that solved them, and through a low-pass filter. */
  lastForce: float,
  force: float,
  /** 1 once a gap has been found; that gap; and the first body's pose in the second's frame at the time. */
  isKnown: float,
  gap: float,
  position: vec3,
  orientation: quat,
});

/** By pair: its normal impulse so far in this step. The models of inner spheres give any overlap an impulse of 1. */
const stepImpulses = workingArray('stepImpulses', 'pair', { impulse: float });

const addImpulse = ({ index }: Pair, impulse: Float | number): void =>
  stepImpulses.set(index, { impulse: stepImpulses.get(index).impulse.add(impulse) });

export const noteOverlap = (pair: Pair): void => addImpulse(pair, 1);

/** After each solve of `implicit` contact. */
export function noteImpulses(): void {
  forEachSolvedPair((pair) =>
    forEachContact(pair, (contact) => {
      const row = contactConstraints.get(contact);
      addImpulse(pair, isSolved(row).select(row.impulse.normalImpulse, 0));
    }),
  );
}

/** Seconds over which forces are averaged. An impact between rigid bodies has no force of its own. */
const AVERAGING = 0.02;

/** A first-order low-pass filter of a force, after a step with this impulse. */
export function averaged(force: Float, impulse: Float, timestep: Float): Float {
  const duration = kickedTimeOf(timestep);
  return force.add(impulse.sub(force.mul(duration)).div(duration.max(AVERAGING)));
}

/** A pair that sleeps is not solved, and presses as it did. */
function recordPressing(row: Int, timestep: Float): void {
  const { pair } = watchedPairs.get(row);
  when(pair.ge(0), () => {
    const [{ lastForce, force }, duration] = [watchedStates.get(row), kickedTimeOf(timestep)];
    const impulse = isDormant(pairAt(pair)).select(lastForce.mul(duration), stepImpulses.get(pair).impulse);
    watchedStates.set(row, { lastForce: impulse.div(duration), force: averaged(force, impulse, timestep) });
  });
}

/** After each step, for so many rows of `watchedPairs`, among which a pair may come twice. */
export function recordAllPressing(count: Int, timestep: Float): void {
  repeat(count, (row) => recordPressing(row, timestep));
  repeat(count, (row) => {
    const { pair } = watchedPairs.get(row);
    when(pair.ge(0), () => stepImpulses.set(pair, { impulse: 0 }));
  });
}

/** A world that sleeps takes no more steps. Its forces are constant, so their averages come to them. */
export const settleForces = (count: Int): void =>
  repeat(count, (row) => watchedStates.set(row, { force: watchedStates.get(row).lastForce }));

/** The result of the last search. */
export const foundGap = workingArray('foundGap', 'world', { gap: float });

/** They find the nearest point of an edge's piece to a thousandth of its length. */
const BISECTIONS = 10;

/** The kernel that finds gaps among shapes of these kinds. */
export function gapFinder(kinds: readonly FieldKind[]) {
  /** The least of `bound` and the distances of the owner's probes from the other's surface. */
  const probeGap = soloFunction(
    'probeGap',
    { owner: placement, other: placement, bound: float },
    float,
    ({ owner, other, bound }) => {
      const [field, toField] = [new DistanceField(other, kinds), Transform.between(owner, other)];
      const { stretch } = owner;
      const least = variable(float, bound);

      /** Of a point in the owner's frame, with the normal in its axes. */
      function sampleAt(point: Vec3, cutoff: Float) {
        const { distance, normal } = field.sample(toField.apply(point), { cutoff });
        return { distance, normal: toField.rotation.applyTransposed(normal) };
      }

      function testProbe(item: Int, radius: Float): void {
        const { start, direction, length } = probes.get(item);
        const [from, edge] = [start.times(stretch), direction.times(stretch).scale(length)];
        const rounding = isKind(owner, 'union').select(radius, roundRadiusOf(owner));
        const cutoff = least.get().add(radius.mul(2));
        const [fraction, reach] = [variable(float, 0.5), variable(float, 0.25)];
        repeat(choose(int, length.gt(0), BISECTIONS, 1), () => {
          const point = from.add(edge.scale(fraction.get()));
          const { distance, normal } = sampleAt(point, cutoff);
          least.update((gap) => gap.min(distance.sub(rounding)));
          // A cylinder's probes lie on its axis and on chords of its rims. Its surface is nearest against the normal.
          when(kinds.includes('cylinder') && isKind(owner, 'cylinder'), () => {
            const across = normal.perpendicularTo(Vec3.Z).normalize().scale(halfSizeOf(owner).x);
            const onSide = sampleAt(new Vec3(0, 0, point.z).sub(across), cutoff);
            least.update((gap) => gap.min(onSide.distance));
          });
          fraction.update((last) => last.add(normal.dot(edge).gt(0).select(reach.get().neg(), reach.get())));
          reach.update((last) => last.mul(0.5));
        });
      }

      walkSphereTree(shapes.get(owner.shape).probeTree, (entries) => {
        const radii = entries.radius.mul(stretch.maxComponent());
        const gaps = field.distanceBound(toField.apply(entries.center.times(stretch))).sub(radii);
        return {
          enter: gaps.lt(least.get()).and(least.get().gt(0)),
          visit: (lane, item) =>
            when(gaps.lane(lane).lt(least.get()), () => testProbe(item, radii.lane(lane))),
        };
      });
      return least.get();
    },
  );

  /** Brings a pair's gap up to date, unless it is sure to exceed `cutoff`. Then it leaves a lower bound in `foundGap`. */
  return solo('findGap', { row: int, cutoff: float }, ({ row, cutoff }) => {
    const { first, second, firstShape, secondShape } = watchedPairs.get(row);
    const last = watchedStates.get(row);
    const back = poses.get(second).orientation.inverse();
    const [position, orientation] = [
      back.rotate(separation(first, second)),
      back.mul(poses.get(first).orientation),
    ];
    const { boundingRadius } = properties.get(first);
    const chord = orientation.mul(last.orientation.inverse()).vector.length().mul(2);
    // No point of the first body has moved farther since the gap was found.
    const travel = position.sub(last.position).length().add(chord.mul(boundingRadius));
    const isKnown = last.isKnown.gt(0);
    const hasMoved = travel.gt(boundingRadius.mul(TOLERANCE.noise));
    foundGap.set(0, { gap: hasMoved.select(last.gap.sub(travel), last.gap) });

    when(isKnown.not().or(hasMoved.and(last.gap.sub(travel).lt(cutoff))), () => {
      const a: Placement = {
        ...placementOf(first, separation(first, second)),
        shape: drawnRow(first, firstShape),
      };
      const b: Placement = { ...placementOf(second, Vec3.ZERO), shape: drawnRow(second, secondShape) };
      const apart = a.center.sub(b.center).length().add(boundingRadiusOf(a)).add(boundingRadiusOf(b));
      const least = variable(float, apart.min(isKnown.select(last.gap.add(travel), HUGE)));
      repeat(choose(int, isKind(b, 'plane'), 1, 2), (pass) => {
        const [owner, other] = [choose(placement, pass.eq(0), a, b), choose(placement, pass.eq(0), b, a)];
        least.set(probeGap({ owner, other, bound: least.get() }));
      });
      const gap = least.get().max(0);
      watchedStates.set(row, { isKnown: 1, gap, position, orientation });
      foundGap.set(0, { gap });
    });
  });
}
