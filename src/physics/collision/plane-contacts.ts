/** A plane meets a shape only at the corners of its convex hull, whose heights take one dot product each. */
import {
  type Float,
  float,
  forEachLane,
  HUGE,
  type Int,
  LANES,
  Vec3,
  wideVariable,
} from '../../kernel/index.ts';
import { addCandidate } from './candidates.ts';
import { CORNERS_PER_LEAF } from './collider.ts';
import { Transform } from './placement.ts';
import { roundingOf, type Search, weightsOf } from './search.ts';
import { corners, shapes } from './tables.ts';
import { walkSphereTree } from './tree-walk.ts';

/** Adds the candidates, and gives a lower bound on the gap of all other corners. */
export function addPlaneContacts(query: Search): Float {
  const { first, second, window } = query;
  const toPlane = Transform.between(first, second);
  const weights = weightsOf(query);

  // The gap of a tabulated corner p is slope·p + level, now and after the expected motion.
  const normal = second.orientation.rotate(Vec3.Z);
  const slope = toPlane.rotation.rows[2].times(first.stretch);
  const level = toPlane.translation.z.sub(roundingOf(first));
  const slopeAhead = slope.add(
    first.orientation.inverse().rotate(normal.cross(query.turn)).times(first.stretch),
  );
  const levelAhead = level.add(normal.dot(query.shift));
  const steepest = slope.length().max(slopeAhead.length());
  const gapsOf = (points: Vec3) => ({
    gap: slope.dot(points).add(level),
    ahead: slopeAhead.dot(points).add(levelAhead),
  });

  const clearance = wideVariable(float, HUGE);
  function visitLeaf(leaf: Int): void {
    const blocks = CORNERS_PER_LEAF / LANES;
    const near = Array.from({ length: blocks }, (_, i) => {
      const { point, padding } = corners.getBlock(leaf.mul(blocks).add(i));
      const { gap, ahead } = gapsOf(point);
      const wanted = gap.min(ahead).add(padding).lt(window);
      clearance.update((least) => least.min(wanted.select(HUGE, gap.add(padding))));
      return wanted;
    });
    forEachLane(near, (index) => {
      const { point } = corners.get(leaf.mul(CORNERS_PER_LEAF).add(index));
      addCandidate(
        { point: toPlane.apply(point.times(first.stretch)), normal: Vec3.Z, ...gapsOf(point) },
        weights,
      );
    });
  }

  walkSphereTree(shapes.get(first.shape).cornerTree, ({ center, radius }) => {
    const bounds = gapsOf(center);
    const slack = radius.mul(steepest);
    const enter = bounds.gap.min(bounds.ahead).sub(slack).lt(window);
    clearance.update((least) => least.min(enter.select(HUGE, bounds.gap.sub(slack))));
    return { enter, visit: (_lane, leaf) => visitLeaf(leaf) };
  });
  return clearance.get().least();
}
