/**
 * Contacts of a true cylinder, in its own frame with the axis along z.
 *
 * Its side collides as a capsule's does, by probes on the axis. Each rim has a probe for each sector, which slides
 * along the rim to its lowest point over the nearest face. A contact on either is a rolling contact: it stays at the
 * lowest point of its circle while the material rotates through it.
 */

import {
  Bool,
  bool,
  choose,
  Float,
  float,
  Mat3,
  repeat,
  struct,
  TINY,
  Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { clampLength } from '../contact-law.ts';
import { RIM_SECTORS } from './collider.ts';
import { fieldKinds } from './field.ts';
import { type PlacedProbe, type ProbeContact, type ProbeQuery, probeField } from './probe-contact.ts';
import { halfSizeOf, isKind, type Placement, type Transform } from './tables.ts';

export const mayHaveCylinders = (): boolean => fieldKinds.get().includes('cylinder');

export const isCylinder = (placed: Placement): Bool =>
  mayHaveCylinders() ? isKind(placed, 'cylinder') : Bool.of(false);

/** An end face counts as level with a surface if the sine of its tilt is below this. */
const LEVEL_SINE = 0.02;
/** The cosine of half a sector's angle, widened so that rounding leaves no direction between two sectors. */
const SECTOR_COSINE = Math.cos((1.01 * Math.PI) / RIM_SECTORS);

const radialOf = ({ x, y }: Vec3): Vec3 => new Vec3(x, y, 0);
const axialOf = ({ z }: Vec3): Vec3 => new Vec3(0, 0, z);

/** From the centre of a circle about `axis` to its lowest point over a plane with this normal. */
const towardsLowest = (normal: Vec3, axis: Vec3, radius: Float): Vec3 =>
  normal.perpendicularTo(axis).normalize().scale(radius.neg());

/** The lowest point of the cross-section through `point`. */
export const lowestOnCircle = (point: Vec3, normal: Vec3, radius: Float): Vec3 =>
  axialOf(point).add(towardsLowest(normal, Vec3.Z, radius));

/** A level rim has no lowest point. This slight tilt selects the point over which its load would tip it. */
export const tiltedByLoad = (normal: Vec3, forcedShift: Vec3): Vec3 =>
  normal.sub(forcedShift.normalize().scale(1e-4));

const isLevel = (normal: Vec3): Bool => radialOf(normal).length().lt(LEVEL_SINE);

const isInLowestSector = (point: Vec3, normal: Vec3, radius: Float): Bool =>
  radialOf(normal).normalize().dot(point).neg().gt(radius.mul(SECTOR_COSINE));

/** Whether a contact at a point of the surface is a rolling contact. */
export const isRollingContact = (point: Vec3, normal: Vec3, radius: Float): Bool =>
  isLevel(normal)
    .not()
    .and(isInLowestSector(point, normal, radius));

/**
 * Whether a material point of the rim may be a contact. One near the lowest point of a tilted rim may not: it
 * descends on a cycloid, whose tangent leads into the ground and would brake the rolling.
 */
export const mayRimPointTouch = (point: Vec3, normal: Vec3): Bool =>
  isLevel(normal).or(radialOf(normal).dot(point).gt(0));

/**
 * The point of the first body to which a contact is fixed. For a rolling contact it is the centre of its circle, of
 * radius `rim`.
 */
export function contactAnchorOf(first: Placement, point: Vec3, normal: Vec3): { point: Vec3; rim: Float } {
  const radius = halfSizeOf(first).x;
  const isRolling = isCylinder(first).and(isRollingContact(point, normal, radius));
  return { point: choose(vec3, isRolling, axialOf(point), point), rim: isRolling.select(radius, 0) };
}

/**
 * From a contact's anchor to its present point. `rotation` maps the body's axes to those of `normal` and of the
 * result.
 */
export const rimOffset = (rotation: Mat3, normal: Vec3, rim: Float): Vec3 =>
  mayHaveCylinders() ? towardsLowest(normal, rotation.transpose().rows[2], rim) : Vec3.ZERO;

/** In radians round a rim. A contact's lever arm is taken as fixed while it rolls this far. */
const MAX_RIM_TRAVEL = 0.1;

/**
 * For how long a rolling contact holds, at this relative spin. That is short where the rim is nearly level, since the contact then
 * races round it, as on Euler's disk.
 */
export function lifetimeOfRollingContact(axis: Vec3, spin: Vec3, normal: Vec3): Float {
  const [tilt, rate] = [axis, spin.cross(axis)].map((vector) => vector.perpendicularTo(normal).length());
  return tilt.mul(MAX_RIM_TRAVEL).div(rate.max(TINY));
}

/** The rotation about the axis that takes +x to the cylinder's lowest side. */
export function rotationToLowest(normal: Vec3): Mat3 {
  const x = choose(vec3, isLevel(normal), new Vec3(1, 0, 0), radialOf(normal).normalize().neg());
  return Mat3.fromColumns(x, Vec3.Z.cross(x), Vec3.Z);
}

/** A circle about a unit axis, which points out of the cylinder's end. */
interface Rim {
  readonly center: Vec3;
  readonly axis: Vec3;
  readonly radius: Float;
}

const RIM_ITERATIONS = 6;
/** In radians. */
const MAX_NEWTON_STEP = 0.2;

/**
 * The contact of two rims, from an estimate of its normal. With P(n) the upper rim's lowest point along n and Q(n) the
 * lower rim's highest, the gap is the maximum of n·(P − Q), at which P − Q is parallel to n. Newton's method finds it:
 *
 *   (Σ ρ t tᵀ + gap · I) δn = the part of P − Q across n,
 *
 * where t is a rim's tangent and ρ = r / ‖axis × n‖ is its radius of curvature. `isValid` is false if the iteration has
 * not converged, or if a side or an end face touches first.
 */
function contactOfRims(upper: Rim, lower: Rim, estimate: Vec3, tolerance: Float) {
  function closestAlong(normal: Vec3) {
    const point = upper.center.add(towardsLowest(normal, upper.axis, upper.radius));
    const offset = point.sub(lower.center).add(towardsLowest(normal, lower.axis, lower.radius));
    return { point, normal, gap: offset.dot(normal), error: offset.perpendicularTo(normal) };
  }
  const current = variable(vec3, estimate);
  // Dividing through by a radius keeps the determinant in range for cylinders of any size.
  const perRadius = upper.radius.min(lower.radius).reciprocal();
  repeat(RIM_ITERATIONS, () => {
    const { normal, gap, error } = closestAlong(current.get());
    const [ofUpper, ofLower] = [upper, lower].map(({ axis, radius }) => {
      const tangent = axis.cross(normal).normalize();
      const curvatureRadius = radius.mul(perRadius).div(axis.cross(normal).length().max(LEVEL_SINE));
      return Mat3.of((change) => tangent.scale(tangent.dot(change).mul(curvatureRadius)));
    });
    // The bound on the gap keeps the matrix positive definite in penetration, and so does the term along n.
    const diagonal = gap.max(tolerance).mul(perRadius);
    const ofGap = Mat3.of((change) => change.scale(diagonal).add(normal.scale(normal.dot(change))));
    const step = ofUpper.add(ofLower).add(ofGap).solve(error.scale(perRadius));
    current.set(normal.add(clampLength(step, Float.of(MAX_NEWTON_STEP))).normalize());
  });
  const { error, ...contact } = closestAlong(current.get());
  const isOnRim = ({ axis }: Rim, outward: Vec3): Bool =>
    outward.dot(axis).min(outward.perpendicularTo(axis).length()).gt(LEVEL_SINE);
  const isValid = error
    .length()
    .lt(tolerance)
    .and(isOnRim(upper, contact.normal.neg()))
    .and(isOnRim(lower, contact.normal));
  return { ...contact, isValid };
}

/** The rim at the end of a cylinder to which `side` points, in the cylinder's frame. */
function rimOf(halfSize: Vec3, side: Float): Rim {
  const axis = new Vec3(0, 0, side.lt(0).select(-1, 1));
  return { center: axis.scale(halfSize.z), axis, radius: halfSize.x };
}

/** `probeField`, with the special cases of a cylinder's probes. `toField` is the transform from the owner's frame. */
export function probeFieldFrom(
  owner: Placement,
  toField: Transform,
  probe: PlacedProbe,
  probing: ProbeQuery,
  maxTravel: Float,
): void {
  if (!mayHaveCylinders()) {
    probeField(probe, probing, maxTravel);
    return;
  }
  const { field, inset, slop, margin } = probing;
  const { x: radius, z: halfLength } = halfSizeOf(owner);
  const ofCylinder = isCylinder(owner);
  const own = toField.applyInverse(probe.start);
  const ownAxes = (vector: Vec3): Vec3 => toField.rotation.applyTransposed(vector);
  const onAxis = ofCylinder.and(probe.outward.lengthSquared().eq(0));
  const onRim = ofCylinder.and(radialOf(own).length().gt(radius.mul(0.5)));
  const isChord = onRim.and(probe.length.gt(0));

  const start = variable(vec3, probe.start);
  when(onAxis.and(probe.length.eq(0)), () =>
    start.set(toField.apply(own.scale(halfLength.sub(inset).div(halfLength)))),
  );
  when(onRim.and(isChord.not()), () => {
    const cutoff = maxTravel
      .add(margin)
      .add(inset)
      .add(radius.div(RIM_SECTORS / Math.PI));
    const normal = ownAxes(
      tiltedByLoad(
        field.sample(probe.start.sub(probe.outward.scale(inset)), { cutoff }).normal,
        probing.forcedShift,
      ),
    );
    when(isInLowestSector(own, normal, radius), () =>
      start.set(toField.apply(lowestOnCircle(own, normal, radius))),
    );
  });

  function report(found: ProbeContact): void {
    const [point, normal] = [toField.applyInverse(found.point), ownAxes(found.normal)];
    // From the axis, or from a chord, out to the surface.
    const outwards = choose(vec3, onAxis, normal.neg(), point);
    const step = lowestOnCircle(point, outwards.neg(), radius).sub(point);
    const moved = choose(vec3, onAxis.or(isChord), step, Vec3.ZERO);
    const gap = found.gap.add(onAxis.select(radius, 0)).add(normal.dot(moved));

    // A contact beyond an end, or nearer to an end than to the side, is left to that end's probes.
    const underEnd = halfLength.sub(point.z.sub(normal.z.mul(found.gap.add(radius))).abs());
    const atSide = normal.z
      .abs()
      .le(LEVEL_SINE)
      .and(underEnd.gt(slop.mul(2).min(inset.mul(0.5))))
      .and(gap.neg().lt(underEnd.max(inset)));
    // The edges and the side of the other body have probes of their own, which find a tilted rim exactly.
    const atRim = isLevel(normal).or(
      found.flat.and(mayRimPointTouch(point, normal).or(isRollingContact(point, normal, radius))),
    );
    const rimsCross = found.flat.not().and(found.normal.z.abs().min(normal.z.abs()).gt(LEVEL_SINE));
    const isValid = onAxis
      .and(atSide)
      .or(isChord.and(rimsCross))
      .or(onRim.and(isChord.not()).and(atRim))
      .or(onAxis.or(onRim).not());
    const contact = variable(struct({ point: vec3, normal: vec3, gap: float, isValid: bool }), {
      point: found.point.add(toField.rotation.apply(moved)),
      normal: found.normal,
      gap,
      isValid,
    });
    // The chords between a rim's probes are up to 0.1 rad off its tangent, and so is a normal that is found from them.
    when(onRim.and(rimsCross).and(field.is('cylinder')), () => {
      const rim = rimOf(halfSizeOf(owner), own.z);
      const upper = { ...rim, center: toField.apply(rim.center), axis: toField.rotation.apply(rim.axis) };
      const exact = contactOfRims(upper, rimOf(field.halfSize, found.normal.z), found.normal, slop.mul(0.1));
      when(exact.isValid, () => contact.set(exact));
    });
    when(contact.get().isValid, () => probing.report({ ...contact.get(), flat: found.flat }));
  }
  when(isChord.not().or(field.is('cylinder')), () =>
    probeField(
      { ...probe, start: start.get() },
      { ...probing, radius: onAxis.select(radius, probing.radius), report },
      maxTravel,
    ),
  );
}
