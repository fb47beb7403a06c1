/**
 * Contacts with a plane. They can lie only at the vertices of a shape's convex hull, at a union's spheres, or at the
 * lowest point of a cylinder's rim. Each height takes one dot product.
 */
import {
  type Float,
  float,
  forEachLane,
  HUGE,
  type Int,
  LANES,
  repeat,
  type SymbolicOf,
  struct,
  Vec3,
  variable,
  vec3,
  when,
  wideVariable,
} from '../../kernel/index.ts';
import { addCandidate, type ContactQuery, reductionWeightsOf } from './candidates.ts';
import { CORNERS_PER_LEAF } from './collider.ts';
import { isCylinder, lowestOnCircle, mayRimPointTouch, tiltedByLoad } from './cylinder.ts';
import { DistanceField, mayHaveUnions } from './field.ts';
import { sampleBox } from './primitives.ts';
import { boundingRadiusOf, corners, halfSizeOf, isKind, roundRadiusOf, shapes, Transform } from './tables.ts';
import { walkSphereTree } from './traversal.ts';

/** In the second shape's frame. The plane can replace that shape while the first's points move less than `validTravel`. */
const supportPlane = struct({ normal: vec3, height: float, validTravel: float });
type SupportPlane = SymbolicOf<typeof supportPlane>;

/**
 * The second shape itself if it is a plane, or the face of a box, such as a table top, if the first is well within
 * it.
 */
export function supportPlaneOf({ first, second }: ContactQuery): SupportPlane {
  const found = variable(supportPlane, {
    normal: Vec3.Z,
    height: 0,
    validTravel: isKind(second, 'plane').select(HUGE, 0),
  });
  when(new DistanceField(second).is('box'), () => {
    const { translation: center, rotation } = Transform.between(first, second);
    const ownHalfSize = halfSizeOf(first).add(Vec3.Z.scale(roundRadiusOf(first)));
    const [x, y, z] = rotation.rows.map((row) => row.abs().dot(ownHalfSize).min(boundingRadiusOf(first)));
    const extent = new Vec3(x, y, z);
    const halfSize = halfSizeOf(second);
    const { normal, distance, flat } = sampleBox(center, halfSize);
    const validTravel = center
      .map((x, axis) => normal[axis].eq(0).select(halfSize[axis].sub(x.abs()).sub(extent[axis]), HUGE))
      .minComponent();
    found.set({
      normal,
      height: normal.dot(center).sub(distance),
      validTravel: flat.and(distance.gt(0)).select(validTravel, 0),
    });
  });
  return found.get();
}

/** Adds the candidates, and gives a lower bound on the gap of all other corners. */
export function addPlaneContacts(query: ContactQuery, { normal: up, height }: SupportPlane): Float {
  const { first, second, margin } = query;
  const toPlane = Transform.between(first, second);
  const weights = reductionWeightsOf(query);

  // The gap of a tabulated corner p is slope·p + level, now and after the predicted motion.
  const normal = second.orientation.rotate(up);
  const ownUp = toPlane.rotation.applyTransposed(up);
  const slope = ownUp.times(first.stretch);
  const level = toPlane.translation.dot(up).sub(height).sub(roundRadiusOf(first));
  const predictedSlope = slope.add(
    first.orientation.inverse().rotate(normal.cross(query.rotationVector)).times(first.stretch),
  );
  const predictedLevel = level.add(normal.dot(query.shift));
  const steepest = slope.length().max(predictedSlope.length());
  const gapsOf = (points: Vec3) => ({
    gap: slope.dot(points).add(level),
    predictedGap: predictedSlope.dot(points).add(predictedLevel),
  });

  const clearance = wideVariable(float, HUGE);
  function visitLeaf(leaf: Int): void {
    const blocks = CORNERS_PER_LEAF / LANES;
    const near = Array.from({ length: blocks }, (_, i) => {
      const { point, padding: tabulated } = corners.getBlock(leaf.mul(blocks).add(i));
      const padding = mayHaveUnions() ? tabulated.mul(first.stretch.x) : tabulated;
      const { gap, predictedGap } = gapsOf(point);
      const wanted = gap.min(predictedGap).add(padding).lt(margin);
      clearance.update((least) => least.min(wanted.select(HUGE, gap.add(padding))));
      return wanted;
    });
    forEachLane(near, (index) => {
      const { point, padding } = corners.get(leaf.mul(CORNERS_PER_LEAF).add(index));
      const lift = mayHaveUnions() ? padding.mul(first.stretch.x) : 0;
      const { gap, predictedGap } = gapsOf(point);
      const lowest = toPlane.apply(point.times(first.stretch)).add(up.scale(lift));
      when(isCylinder(first).not().or(mayRimPointTouch(point, ownUp)), () =>
        addCandidate(
          { point: lowest, normal: up, gap: gap.add(lift), predictedGap: predictedGap.add(lift) },
          weights,
        ),
      );
    });
  }

  walkSphereTree(shapes.get(first.shape).cornerTree, ({ center, radius }) => {
    const bounds = gapsOf(center);
    const slack = radius.mul(steepest);
    const enter = bounds.gap.min(bounds.predictedGap).sub(slack).lt(margin);
    clearance.update((least) => least.min(enter.select(HUGE, bounds.gap.sub(slack))));
    return { enter, visit: (_lane, leaf) => visitLeaf(leaf) };
  });
  when(isCylinder(first), () =>
    repeat(2, (end) => {
      const { x: radius, z: halfLength } = halfSizeOf(first);
      const lowest = lowestOnCircle(
        new Vec3(0, 0, end.eq(0).select(halfLength, halfLength.neg())),
        tiltedByLoad(ownUp, first.orientation.inverse().rotate(query.forcedShift)),
        radius,
      );
      const { gap, predictedGap } = gapsOf(lowest.map((x, axis) => x.div(first.stretch[axis])));
      clearance.update((least) => least.min(gap));
      when(gap.min(predictedGap).lt(margin), () =>
        addCandidate({ point: toPlane.apply(lowest), normal: up, gap, predictedGap }, weights),
      );
    }),
  );
  return clearance.get().minLane();
}
