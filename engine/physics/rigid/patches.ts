/**
 * Torsional friction, for contacts that stand for an area or a line. Coulomb friction at a few points of the outline
 * would overstate it.
 *
 * A patch resists sliding and twisting together, within the ellipsoidal limit surface of Howe and Cutkosky (1996):
 *
 *   (f/μN)² + (τ/μNρ)² ≤ 1,   where ρ is the patch's mean radius under uniform pressure.
 *
 * Each of its contacts obeys that law, with its friction acting at the patch's centre. Their sum then obeys it
 * however they share the load, which is indeterminate for rigid bodies. All this adds only a torque τ about the
 * normal, so τ/ρ is stored in the normal component of `frictionImpulse`, which is otherwise zero.
 */

import { fill, type TableContents } from '../../kernel/binding.ts';
import {
  type Bool,
  bool,
  choose,
  type Float,
  float,
  HUGE,
  type Int,
  int,
  loopWhile,
  repeat,
  type SymbolicOf,
  struct,
  TINY,
  table,
  Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { SAME_PATCH_COSINE } from '../collision/candidates.ts';
import { type FlatFace, FlatFaceFields, type FlatFaces, TOLERANCE } from '../collision/collider.ts';
import { isKind, type Placement } from '../collision/tables.ts';
import { type ContactImpulse, clampLength, impulseVectorOf, type PatchSlip } from '../contact-law.ts';
import { contactConstraints, forEachContact, manifoldConstraints } from './contact-constraints.ts';
import { manifoldOf } from './manifolds.ts';
import { isUnlinked, relativeInverseInertiaOf } from './pair-motion.ts';
import type { Pair } from './pairs.ts';
import { derived, forEachBody, placementOf, properties, separation, workingArray } from './state.ts';

const faces = table('flatFaces', FlatFaceFields);
/** Each shape's range in `faces`. */
const shapeFaces = table('shapeFaces', { firstFace: int, faceCount: int, isConvex: float });

export function flatFaceTables(ofShapes: readonly FlatFaces[]): TableContents[] {
  const rows: FlatFace[] = [];
  const starts = ofShapes.map(({ faces: own, isConvex }) => ({
    firstFace: rows.push(...own) - own.length,
    faceCount: own.length,
    isConvex: Number(isConvex),
  }));
  return [fill(shapeFaces, starts), fill(faces, rows)];
}

/**
 * The contact area that one of a pair's shapes offers. The one with the smaller `extent` determines the patch's
 * shape.
 */
const footprint = struct({
  /** The patch's mean radius over the root mean square radius of its corners. */
  ratio: float,
  /** The mean radius of the whole face. It is zero where the shape touches with no face. */
  extent: float,
});
type Footprint = SymbolicOf<typeof footprint>;

/** The ratio of a line under uniform pressure. */
const LINE_RATIO = 0.5;
/**
 * A contact is on a face if its normal is within 2° of the face's, and its distance from the plane is within this
 * fraction of the mean radius.
 */
const [PARALLEL_COSINE, PLANE_TOLERANCE] = [0.9994, 0.05];

/**
 * `point` is from the shape's centre and `outward` is its normal there, both in the world's axes. Off its flat faces,
 * a non-convex shape touches at separate points, unless it conforms to the other body.
 */
function footprintOf(placed: Placement, point: Vec3, outward: Vec3, conformity: Float): Footprint {
  const { firstFace, faceCount, isConvex } = shapeFaces.get(placed.shape);
  const { orientation, stretch } = placed;
  const found = variable(footprint, {
    ratio: isConvex
      .max(conformity)
      .mul(LINE_RATIO - 1)
      .add(1),
    extent: isKind(placed, 'plane').select(HUGE, 0),
  });
  const back = orientation.inverse();
  const [own, normal] = [back.rotate(point).map((x, axis) => x.div(stretch[axis])), back.rotate(outward)];
  // The mean scale within a face that is normal to an axis, as all faces are if the three scales differ.
  const faceScale = stretch.x
    .add(stretch.y)
    .add(stretch.z)
    .sub(stretch.dot(normal.times(normal)))
    .mul(0.5);
  repeat(faceCount, (index) => {
    const face = faces.get(firstFace.add(index));
    const isOnPlane = own.dot(face.normal).sub(face.offset).abs().lt(face.meanRadius.mul(PLANE_TOLERANCE));
    const ofFace = { ratio: face.meanRadius.div(face.nearestCorner), extent: face.meanRadius.mul(faceScale) };
    found.set(
      choose(footprint, isOnPlane.and(face.normal.dot(normal).gt(PARALLEL_COSINE)), ofFace, found.get()),
    );
  });
  return found.get();
}

/** ρ, for a patch whose corners have the root mean square radius `spread`. */
function meanRadiusOf(a: Footprint, b: Footprint, spread: Float): Float {
  const isFirst = a.extent.lt(b.extent).or(a.extent.eq(b.extent).and(a.ratio.gt(b.ratio)));
  const { ratio, extent } = choose(footprint, isFirst, a, b);
  return spread.mul(ratio.min(1)).min(extent.gt(0).select(extent, HUGE));
}

/**
 * `jacobian` is the slip that a relative spin of 1 rad/s about the normal adds, which is zero for a point contact.
 * `isUnassigned` is 1 until the contact's patch has been found.
 */
const torsionConstraints = workingArray('torsionConstraints', 'contact', {
  jacobian: vec3,
  torsionalMass: float,
  isUnassigned: float,
});

/** A disc's mean radius over its radius, under Hertzian pressure. */
export const HERTZ_RATIO = (3 * Math.PI) / 16;

/** The mean radius of a point contact. It is zero unless one of the bodies is soft. */
const softRadiusOf = ({ first, second }: Pair): Float =>
  properties.get(first).patchRadius.max(properties.get(second).patchRadius).mul(HERTZ_RATIO);

/**
 * The normal forces at which a pair begins to conform and conforms fully, in multiples of the weight that it might
 * support.
 */
const SQUEEZE = { begins: 2, full: 4 };

/** The impulse of a body's external forces in this kick. A link's weight is taken to be on its joints. */
const weightOf = (body: Int): Vec3 =>
  derived
    .get(body)
    .kick.scale(isUnlinked(body).select(properties.get(body).inverseMass.max(TINY).reciprocal(), 0));

export function totalWeight(): Vec3 {
  const sum = variable(vec3);
  forEachBody('free', (body) => sum.update((current) => current.add(weightOf(body))));
  return sum.get();
}

/**
 * How far the surfaces conform, from 0 to 1. Under weight alone, bodies rest on the points that the solver loads. A
 * squeeze, which no weight explains, flattens their roughness and makes the pressure uniform, as any load does on a
 * soft pad.
 */
function conformityOf(pair: Pair, allWeight: Vec3): Float {
  const [load, normalSum] = [variable(float, 0), variable(vec3)];
  forEachContact(pair, (contact) => {
    const { impulse, effectiveMass } = contactConstraints.get(contact);
    load.update((sum) => sum.add(impulse.normalImpulse));
    normalSum.update((sum) => sum.add(effectiveMass.normal.scale(impulse.normalImpulse)));
  });
  const own = weightOf(pair.first).length().max(weightOf(pair.second).length());
  const weight = own.max(normalSum.get().normalize().dot(allWeight).abs());
  const excess = load.get().div(weight.max(TINY)).sub(SQUEEZE.begins);
  return softRadiusOf(pair)
    .gt(0)
    .select(1, excess.div(SQUEEZE.full - SQUEEZE.begins).clamp(0, 1));
}

/**
 * The gaps that conforming closes: the accuracy of the larger surface, but no more than a hundredth of the smaller
 * body.
 */
function roughnessOf({ first, second, size }: Pair): Float {
  const larger = properties.get(first).boundingRadius.max(properties.get(second).boundingRadius).mul(2);
  return larger.mul(TOLERANCE.skin).clamp(size.mul(TOLERANCE.touch), size.mul(0.01));
}

/** The weighted moments of a set of points: Σw, Σw·p and Σw·‖p‖². */
const moments = struct({ weight: float, first: vec3, second: float });
type Moments = SymbolicOf<typeof moments>;

const withPoint = (sum: Moments, point: Vec3, weight: Float): Moments => ({
  weight: sum.weight.add(weight),
  first: sum.first.add(point.scale(weight)),
  second: sum.second.add(point.lengthSquared().mul(weight)),
});

/** Makes one patch of the unassigned contacts that have this normal. `origin` is the lever arm of one of them. */
function setUpPatch(pair: Pair, normal: Vec3, origin: Vec3, conformity: Float): void {
  const belongs = (contact: Int): Bool =>
    torsionConstraints
      .get(contact)
      .isUnassigned.gt(0)
      .and(contactConstraints.get(contact).effectiveMass.normal.dot(normal).gt(SAME_PATCH_COSINE));
  const [uniform, loaded] = [variable(moments), variable(moments)];
  forEachContact(pair, (contact) => {
    const { firstLever, impulse } = contactConstraints.get(contact);
    const fraction = belongs(contact).select(1, 0);
    uniform.update((sum) => withPoint(sum, firstLever.sub(origin), fraction));
    loaded.update((sum) => withPoint(sum, firstLever.sub(origin), impulse.normalImpulse.mul(fraction)));
  });
  // Weighted by the last kick's loads, the centre is the centre of pressure, through which sliding friction acts.
  const uniformity = loaded.get().weight.gt(TINY).select(conformity, 1);
  const [ofUniform, ofLoaded] = [
    uniformity.div(uniform.get().weight.max(1)),
    uniformity.neg().add(1).div(loaded.get().weight.max(TINY)),
  ];
  const toCenter = uniform.get().first.scale(ofUniform).add(loaded.get().first.scale(ofLoaded));
  const spread = uniform
    .get()
    .second.mul(ofUniform)
    .add(loaded.get().second.mul(ofLoaded))
    .sub(toCenter.lengthSquared())
    .max(0);
  // Until there are loads, it is taken to lie under the free body's centre of mass.
  const toMass = choose(vec3, isUnlinked(pair.first), Vec3.ZERO, separation(pair.second, pair.first)).sub(
    origin,
  );
  const underMass = clampLength(toMass.sub(toCenter).perpendicularTo(normal), spread.sqrt());
  const center = origin.add(toCenter).add(underMass.scale(uniformity.sub(conformity)));
  const footprintOn = (body: Int, lever: Vec3, outward: Vec3): Footprint => {
    const placed = placementOf(body, Vec3.ZERO);
    return footprintOf(placed, lever.sub(placed.center), outward, conformity);
  };
  const meanRadius = meanRadiusOf(
    footprintOn(pair.first, center, normal.neg()),
    footprintOn(pair.second, center.add(separation(pair.first, pair.second)), normal),
    spread.sqrt(),
  );
  // On a soft body even a single point spreads into a disc.
  const radius = meanRadius.max(softRadiusOf(pair));
  const isArea = radius.gt(pair.size.mul(TOLERANCE.noise));

  const inverseMoment = relativeInverseInertiaOf(pair).apply(normal).dot(normal);
  const torsionalMass = inverseMoment
    .gt(0)
    .select(radius.squared().mul(inverseMoment).max(TINY).reciprocal(), 0);
  forEachContact(pair, (contact) =>
    when(belongs(contact), () => {
      torsionConstraints.set(contact, { isUnassigned: 0 });
      when(isArea, () => {
        const { firstLever, effectiveMass } = contactConstraints.get(contact);
        const jacobian = effectiveMass.normal
          .cross(center.sub(firstLever))
          .add(effectiveMass.normal.scale(radius));
        const inverseMass = effectiveMass.tangentMass
          .reciprocal()
          .add(jacobian.lengthSquared().mul(inverseMoment));
        torsionConstraints.set(contact, { jacobian, torsionalMass });
        contactConstraints.set(contact, {
          effectiveMass: { ...effectiveMass, tangentMass: inverseMass.reciprocal() },
        });
      });
    }),
  );
}

/** Groups a pair's contact constraints into patches, and sets up their torsion. `allWeight` is the `totalWeight`. */
export function setUpPatches(pair: Pair, allWeight: Vec3): void {
  const { leastGap } = manifoldConstraints.get(manifoldOf(pair));
  const conformity = conformityOf(pair, allWeight);
  const maxGap = leastGap.add(pair.size.mul(4 * TOLERANCE.noise)).add(roughnessOf(pair).mul(conformity));
  const count = variable(float, 0);
  forEachContact(pair, (contact) => {
    const { gap, impulse } = contactConstraints.get(contact);
    const isUnassigned = gap.le(maxGap).or(impulse.normalImpulse.gt(0)).select(1, 0);
    torsionConstraints.set(contact, { jacobian: Vec3.ZERO, torsionalMass: 0, isUnassigned });
    count.update((current) => current.add(isUnassigned));
  });
  const anyUnassigned = variable(bool, count.get().gt(softRadiusOf(pair).gt(0).select(0, 1)));
  loopWhile(anyUnassigned.get, () => {
    const [normal, origin, hasSeed] = [variable(vec3), variable(vec3), variable(float, 0)];
    forEachContact(pair, (contact) =>
      when(torsionConstraints.get(contact).isUnassigned.gt(hasSeed.get()), () => {
        normal.set(contactConstraints.get(contact).effectiveMass.normal);
        origin.set(contactConstraints.get(contact).firstLever);
        hasSeed.set(1);
      }),
    );
    setUpPatch(pair, normal.get(), origin.get(), conformity);
    const before = count.get();
    count.set(0);
    forEachContact(pair, (contact) =>
      count.update((current) => current.add(torsionConstraints.get(contact).isUnassigned)),
    );
    anyUnassigned.set(count.get().gt(0).and(count.get().lt(before)));
  });
  // A contact that has left its patch must not be warm-started with torsion.
  forEachContact(pair, (contact) => {
    const { impulse, effectiveMass } = contactConstraints.get(contact);
    when(torsionConstraints.get(contact).torsionalMass.eq(0), () =>
      contactConstraints.set(contact, {
        impulse: {
          ...impulse,
          frictionImpulse: impulse.frictionImpulse.perpendicularTo(effectiveMass.normal),
        },
      }),
    );
  });
}

export function patchSlipOf(contact: Int, relativeSpin: Vec3): PatchSlip {
  const { jacobian, torsionalMass } = torsionConstraints.get(contact);
  return {
    torsionalSlip: jacobian.scale(relativeSpin.dot(contactConstraints.get(contact).effectiveMass.normal)),
    torsionalMass,
  };
}

/** The impulses of a contact on its first body: one at the contact point and, in a patch, an angular one about the normal. */
export function wrenchOf(contact: Int, impulse: ContactImpulse): { linear: Vec3; angular: Vec3 } {
  const { normal } = contactConstraints.get(contact).effectiveMass;
  return {
    linear: impulseVectorOf(
      { ...impulse, frictionImpulse: impulse.frictionImpulse.perpendicularTo(normal) },
      normal,
    ),
    angular: normal.scale(torsionConstraints.get(contact).jacobian.dot(impulse.frictionImpulse)),
  };
}
