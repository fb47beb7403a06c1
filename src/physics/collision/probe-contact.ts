/**
 * Where one probe touches a field, in the field's frame.
 *
 * A probe looks from a little inside its own body. A corner of one cube on a corner of another then sees
 * the top face rather than a tie between three. The view only picks the feature: the gap is that of the true
 * point to the plane found, so nothing is rounded off.
 */
import {
  type Bool,
  bool,
  choose,
  type Float,
  float,
  HUGE,
  type Int,
  repeat,
  type SymbolicOf,
  type SymbolicRecord,
  struct,
  TINY,
  type Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import type { Probe } from './collider.ts';
import type { Field, Query } from './field.ts';
import { EVERYWHERE, region } from './mesh-field.ts';
import type { SurfaceSample } from './primitives.ts';

/** `point` is on the probe, so on the axis of a round body; `normal` leads out of the field. */
const touch = struct({ point: vec3, normal: vec3, gap: float });
export type Touch = SymbolicOf<typeof touch>;

export interface Probing {
  readonly field: Field;
  /** Of the round body that the probe belongs to, or zero. */
  readonly radius: Float;
  readonly inset: Float;
  readonly slop: Float;
  /** Gaps up to this are of interest even where nothing moves. */
  readonly window: Float;
  /** How far a point of the probing body is expected to move, relative to the field. */
  displacementAt(point: Vec3): Vec3;
  report(found: Touch): void;
}

type PlacedProbe = SymbolicRecord<typeof Probe>;

/** An edge that runs within this angle of a surface, in radians, lies along it. */
const LEVEL = 0.02;
const DESCENT_STEPS = 6;

/** The faces of a mesh that a ball may touch at once. Three hold it in any corner. */
const BALL_CONTACTS = 3;

/** How many times `step` leads from a sampled point to its closest approach to the edge or vertex seen. */
function closestApproach({ distance, normal, ridge, rounding }: SurfaceSample, step: Vec3): Float {
  const crossing = step.across(ridge);
  return distance.add(rounding).mul(normal.dot(crossing)).neg().div(crossing.lengthSquared().max(TINY));
}

/** The touch of `point`, given the sample taken from its inset view. */
function touchFrom(sample: SurfaceSample, point: Vec3, view: Vec3, { radius }: Probing): Touch {
  const { normal, distance } = sample;
  return { point, normal, gap: distance.add(normal.dot(point.sub(view))).sub(radius) };
}

/** A probe whose own surface faces away from the field's cannot be what touches it. */
function reportIfFacing(found: Touch, { outward }: PlacedProbe, { report }: Probing): void {
  when(found.normal.dot(outward).le(0), () => report(found));
}

/**
 * The tangent plane at an edge or vertex reaches beyond it, and would trip a point that only passes by, as
 * at a seam between two tables. So if the point is to cross that plane, look again from where it comes
 * closest, and take the plane there if it is still clear.
 */
function touchOfPoint({ start, outward }: PlacedProbe, probing: Probing, query: Query): Touch {
  const { field, inset, slop, window } = probing;
  const view = start.sub(outward.scale(inset));
  const sample = field.sample(view, query);
  const now = touchFrom(sample, start, view, probing);
  const found = variable(touch, now);

  const displacement = probing.displacementAt(start);
  const crosses = now.gap.gt(slop.mul(0.1)).and(now.gap.add(now.normal.dot(displacement)).lt(0));
  when(sample.flat.not().and(crosses), () => {
    const travel = displacement.scale(closestApproach(sample, displacement).clamp(0, 1));
    const later = field.sample(view.add(travel), query);
    const then = touchFrom(later, start.add(travel), view.add(travel), probing);
    const passes = then.gap.gt(window.neg()).and(later.distance.gt(0)).and(then.gap.lt(now.gap));
    when(passes, () =>
      found.set({ ...then, point: start, gap: then.gap.sub(then.normal.dot(travel)).max(0) }),
    );
  });
  return found.get();
}

/**
 * A vertex has one contact with a field. A ball in a mesh may have more: after each, look again at only
 * that part of the mesh which rises above the planes already found.
 */
function probePoint(probe: PlacedProbe, probing: Probing, cutoff: Float): void {
  const { field, radius, slop } = probing;
  const several = field.is('mesh').and(radius.gt(0));
  if (several.value.constant === 0) {
    reportIfFacing(touchOfPoint(probe, probing, { cutoff }), probe, probing);
    return;
  }
  const part = variable(region, { first: EVERYWHERE, second: EVERYWHERE });
  const more = variable(bool, true);
  const look = (round: Int): void => {
    const found = touchOfPoint(probe, probing, { cutoff, part: part.get(), whole: round.eq(0) });
    reportIfFacing(found, probe, probing);
    const height = found.gap.add(radius);
    const above = { normal: found.normal, offset: found.normal.dot(found.point).sub(height).add(slop) };
    part.update(({ first }) => ({ first: above, second: first }));
    more.set(several.and(height.gt(0)).and(height.lt(cutoff)));
  };
  repeat(BALL_CONTACTS, look, more.get);
}

/** The distance along an edge, and its slope there. */
const tangent = struct({ at: float, distance: float, slope: float });

/**
 * Follows an edge downhill from `from` to where it crosses an edge of the field or passes a vertex. An edge
 * that is lowest at an end reports nothing, since a vertex or the next piece does.
 */
function descendEdge(probe: PlacedProbe, from: Vec3, along: Vec3, probing: Probing, cutoff: Float): void {
  const { length, outward } = probe;
  const lift = outward.scale(probing.inset);
  const position = variable(float, 0);
  const before = variable(tangent);
  const after = variable(tangent, { at: HUGE, distance: 0, slope: 0 });
  const searching = variable(bool, true);

  const step = (attempt: Int): void => {
    const at = position.get();
    const point = from.add(along.scale(at));
    const sample = probing.field.sample(point.sub(lift), { cutoff });
    const here = { at, distance: sample.distance, slope: sample.normal.dot(along) };
    const falling = here.slope.lt(-LEVEL);
    const leadsNowhere = attempt
      .eq(0)
      .and(falling.not())
      .or(falling.and(at.ge(length)));
    const arrived = here.slope
      .abs()
      .le(LEVEL)
      .or(attempt.eq(DESCENT_STEPS - 1));

    when(arrived.and(leadsNowhere.not()), () => {
      const found = touchFrom(sample, point, point.sub(lift), probing);
      const normal = choose(
        vec3,
        sample.flat.and(here.slope.abs().le(LEVEL)),
        found.normal,
        found.normal.across(along).normalize(),
      );
      reportIfFacing({ ...found, normal }, probe, probing);
    });
    searching.set(arrived.or(leadsNowhere).not());

    // Next comes the exact crossing if an edge or vertex is in view, else where the two tangents meet.
    const [low, high] = [
      choose(tangent, falling, here, before.get()),
      choose(tangent, falling, after.get(), here),
    ];
    const rise = high.distance.sub(high.slope.mul(high.at.sub(low.at))).sub(low.distance);
    const meeting = low.at.add(rise.div(low.slope.sub(high.slope).min(-LEVEL)));
    const crossing = at.add(closestApproach(sample, along));
    const bracketed = high.at.le(length);
    const useCrossing = sample.flat.not().and(crossing.gt(low.at)).and(crossing.lt(high.at));
    position.set(
      useCrossing.select(crossing, bracketed.select(meeting, length)).clamp(low.at, high.at.min(length)),
    );
    before.set(low);
    after.set(high);
  };
  repeat(DESCENT_STEPS, step, searching.get);
}

/** Reports the contacts of a probe. `reach` bounds how far it moves towards the field. */
export function probeField(probe: PlacedProbe, probing: Probing, reach: Float, edges: Bool): void {
  const { start, direction, length } = probe;
  const cutoff = reach.add(probing.window).add(probing.inset).add(probing.radius).add(length);
  when(
    edges.and(length.gt(0)),
    // From both ends, since an edge that lies on a face may cross its rim twice.
    () =>
      repeat(2, (end) => {
        const forwards = end.eq(0);
        const from = start.add(direction.scale(forwards.select(0, length)));
        descendEdge(probe, from, direction.scale(forwards.select(1, -1)), probing, cutoff);
      }),
    () => probePoint(probe, probing, cutoff),
  );
}
