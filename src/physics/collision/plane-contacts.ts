/** A plane meets a shape only at the corners of its convex hull, whose heights take one dot product each. */
import {
  type Float,
  float,
  forEachLane,
  HUGE,
  LANES,
  repeat,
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
  walkSphereTree(shapes.get(first.shape).cornerTree, ({ center, radius }) => {
    const bounds = gapsOf(center);
    const slack = radius.mul(steepest);
    const enter = bounds.gap.min(bounds.ahead).sub(slack).lt(window);
    clearance.update((least) => least.min(enter.select(HUGE, bounds.gap.sub(slack))));
    return {
      enter,
      visit: (_lane, leaf) =>
        repeat(CORNERS_PER_LEAF / LANES, (i) => {
          const block = leaf.mul(CORNERS_PER_LEAF / LANES).add(i);
          const { point, padding } = corners.getBlock(block);
          const { gap, ahead } = gapsOf(point);
          const near = gap.min(ahead).add(padding).lt(window);
          clearance.update((least) => least.min(near.select(HUGE, gap.add(padding))));
          forEachLane(near, (lane) => {
            const corner = corners.get(block.mul(LANES).add(lane)).point;
            addCandidate(
              { point: toPlane.apply(corner.times(first.stretch)), normal: Vec3.Z, ...gapsOf(corner) },
              weights,
            );
          });
        }),
    };
  });
  return clearance.get().least();
}
