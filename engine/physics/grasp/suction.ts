/**
 * A suction cup. Its lip conforms to the object wherever it can reach it, and seals if it does so all round without being
 * stretched (after Mahler et al. 2018, "Dex-Net 3.0"). A sealed cup is a ring of contacts and a vacuum that pulls with a
 * constant force F. The ordinary solver then gives its limits, for a pull P and a radius r:
 *
 *   P ≤ F,   peeling torque ≤ (F − P)·r,   shear ≤ μ(F − P)
 */

import {
  type Bool,
  bool,
  choose,
  type Float,
  float,
  HUGE,
  type Int,
  int,
  repeat,
  scratch,
  solo,
  table,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { DistanceField, fieldKinds } from '../collision/field.ts';
import { roundRadiusOf } from '../collision/tables.ts';
import { adhesions } from '../rigid/adhesion.ts';
import { invalidatePairList } from '../rigid/broad-phase.ts';
import { forEachContact } from '../rigid/contact-constraints.ts';
import { persistentContacts, pinContacts, releaseContacts } from '../rigid/manifolds.ts';
import { type Pair, pairAt } from '../rigid/pairs.ts';
import { placementOf, poses, properties, separation } from '../rigid/state.ts';
import { handLayout, ownObject, withObject } from './hand.ts';

/** The lip is a regular polygon, whose least radius is 3% below the cup's. */
export const LIP_POINTS = 12;

/** Unit vectors in the hand's xy plane. */
export const lipDirections = table('lipDirections', { direction: vec3 });

/** By body that may be grasped: its pair with the cup. */
export const cupPairs = table('cupPairs', { pair: int });

/** One row: the lip's radius, and how far the lip can move either way from the hand's `reach`. */
export const cupLayout = table('cupLayout', { radius: float, travel: float });

/** One row: the vacuum's force, and 1 while it is sealed. */
export const cup = worldArray('cup', { force: float, isSealed: float });

/** The lip leaks if any part of it is stretched by more than this fraction. */
export const MAX_STRAIN = 0.1;

/** A seal is judged anew when a point of the lip has moved off or along the object by this fraction of its travel. */
const MAX_DRIFT = 0.1;

/** Sphere tracing ends within this fraction of the cup's radius, or after so many steps at a grazing angle. */
const RAY = { tolerance: 1e-4, steps: 48 };

/** From the object's centre of mass, in the world's axes. */
const lip = scratch('lip', LIP_POINTS + 1, { point: vec3, normal: vec3 });

/** Where the lip's points, and last the cup's axis, meet the object. Returns whether all of them do. */
function castLip(): Bool {
  const [{ mount, reach }, { radius, travel }] = [handLayout.get(), cupLayout.get()];
  const object = placementOf(ownObject(), Vec3.ZERO);
  const field = new DistanceField(object, [
    ...new Set([...fieldKinds.get(), 'round', 'box', 'cylinder'] as const),
  ]);
  const { orientation } = poses.get(mount);
  const axis = orientation.rotate(Vec3.Z);
  const center = separation(mount, ownObject()).add(axis.scale(reach.sub(travel)));
  const allHit = variable(bool, true);
  function cast(index: Int): void {
    const isAxis = index.eq(LIP_POINTS);
    const start = center.add(orientation.rotate(lipDirections.get(index).direction).scale(radius));
    // The axis has only to find that there is no hole right through.
    const range = isAxis.select(properties.get(ownObject()).boundingRadius.mul(2), travel.mul(2));
    const [depth, distance] = [variable(float, 0), variable(float, HUGE)];
    const isNear = (): Bool => distance.get().lt(radius.mul(RAY.tolerance));
    function advance(): void {
      const point = start.add(axis.scale(depth.get()));
      const sample = field.sample(object.orientation.inverse().rotate(point.sub(object.center)), {
        cutoff: range,
      });
      const normal = object.orientation.rotate(sample.normal);
      distance.set(sample.distance);
      depth.update((before) => before.add(sample.distance));
      lip.set(index, { point: point.sub(normal.scale(sample.distance)), normal });
    }
    repeat(RAY.steps, advance, () => isNear().not().and(depth.get().le(range)));
    allHit.set(isNear().and(depth.get().le(range)));
  }
  repeat(LIP_POINTS + 1, cast, allHit.get);
  return allHit.get();
}

function isLipUnstretched(): Bool {
  const longest = variable(float, 0);
  repeat(LIP_POINTS, (index) => {
    const next = choose(int, index.eq(LIP_POINTS - 1), 0, index.add(1));
    longest.update((most) => most.max(lip.get(index).point.sub(lip.get(next).point).length()));
  });
  const side = cupLayout.get().radius.mul(2 * Math.sin(Math.PI / LIP_POINTS));
  return longest.get().le(side.mul(1 + MAX_STRAIN));
}

function attach(pair: Pair): void {
  const sign = pair.first.eq(ownObject()).select(-1, 1);
  const [intoFirst, intoSecond] = [pair.first, pair.second].map((body) =>
    poses.get(body).orientation.inverse(),
  );
  const leverOn = (body: Int, point: Vec3): Vec3 => point.add(separation(ownObject(), body));
  // The lip starts with the least load that it can have. More would push a heavy object off, and none would crush a light one.
  const { acceleration, inverseMass } = properties.get(ownObject());
  const load = cup.get().force.sub(acceleration.length().div(inverseMass)).max(0);
  const sum = variable(vec3);
  invalidatePairList();
  pinContacts(pair, LIP_POINTS, (index) => {
    const { point, normal: outward } = lip.get(index);
    const normal = outward.scale(sign);
    sum.update((before) => before.add(point));
    return {
      onFirst: intoFirst.rotate(
        leverOn(pair.first, point).add(normal.scale(roundRadiusOf(placementOf(pair.first)))),
      ),
      onSecond: intoSecond.rotate(leverOn(pair.second, point)),
      normal: intoSecond.rotate(normal),
      warmStart: intoSecond.rotate(normal).scale(load.div(LIP_POINTS)),
    };
  });
  const axis = poses.get(handLayout.get().mount).orientation.rotate(Vec3.Z);
  adhesions.set(pair.index, {
    force: intoFirst.rotate(axis.scale(cup.get().force.mul(sign))),
    lever: intoFirst.rotate(leverOn(pair.first, sum.get().scale(1 / LIP_POINTS))),
  });
  cup.set(0, { isSealed: 1 });
}

const pairWithCup = (object: Int): Pair => pairAt(cupPairs.get(object).pair);

const seal = solo('seal', {}, () =>
  when(castLip(), () => when(isLipUnstretched(), () => attach(pairWithCup(ownObject())))),
);

/** The farthest that a point of the lip has moved from its place on the object. */
function driftOfLip(pair: Pair): Float {
  const [first, second] = [pair.first, pair.second].map((body) => poses.get(body).orientation);
  const farthest = variable(float, 0);
  forEachContact(pair, (contact) => {
    const { onFirst, onSecond, normal } = persistentContacts.get(contact);
    const onSurface = second.rotate(onSecond.add(normal.scale(roundRadiusOf(placementOf(pair.first)))));
    const apart = first.rotate(onFirst).add(separation(pair.first, pair.second)).sub(onSurface);
    farthest.update((most) => most.max(apart.length()));
  });
  return farthest.get();
}

export const isSealed = (): Bool => cup.get().isSealed.gt(0);

/** Before each step. */
export function updateSeal(hasVacuum: Bool): void {
  when(isSealed(), () =>
    withObject((object) => {
      const pair = pairWithCup(object);
      when(hasVacuum.not().or(driftOfLip(pair).gt(cupLayout.get().travel.mul(MAX_DRIFT))), () => {
        cup.set(0, { isSealed: 0 });
        adhesions.set(pair.index, { force: Vec3.ZERO });
        releaseContacts(pair);
      });
    }),
  );
  when(hasVacuum.and(isSealed().not()), () => seal({}));
}
