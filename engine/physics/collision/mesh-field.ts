/**
 * The signed distance to a mesh, exact from its nearest triangle, and to a union of spheres that covers a mesh.
 * Points are in the tabulated mesh's units.
 */
import {
  type Bool,
  bool,
  choose,
  Float,
  float,
  HUGE,
  Int,
  int,
  LANES,
  loopWhile,
  type SymbolicOf,
  type SymbolicRecord,
  soloFunction,
  struct,
  TINY,
  Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { FEATURE, type Triangle } from './collider.ts';
import { sampleRound, surfaceSample } from './primitives.ts';
import {
  boxTrees,
  gridSamples,
  isSheet,
  probes,
  pseudonormals,
  shapes,
  sphereTrees,
  triangles,
} from './tables.ts';
import { nearestFirstStack, pushNearestLast, walkNearestFirst } from './traversal.ts';

/** The points p with normal·p > offset. */
export const halfSpace = struct({ normal: vec3, offset: float });
export type HalfSpace = SymbolicOf<typeof halfSpace>;
export const EVERYWHERE: HalfSpace = { normal: Vec3.ZERO, offset: Float.of(-1) };

/** The intersection of two half-spaces, to which a query may be restricted. */
export const region = struct({ first: halfSpace, second: halfSpace });
export type Region = SymbolicOf<typeof region>;

const isInRegion = ({ first, second }: Region, point: Vec3): Bool =>
  first.normal.dot(point).gt(first.offset).and(second.normal.dot(point).gt(second.offset));

/**
 * `offset` leads from the triangle to the point. `feature` is numbered as in `FEATURE`. `edgeDirection` is not
 * normalised.
 */
const nearestPoint = struct({ offset: vec3, feature: float, edgeDirection: vec3 });
type NearestPoint = SymbolicOf<typeof nearestPoint>;

function nearestOnTriangle(point: Vec3, triangle: SymbolicRecord<typeof Triangle>): NearestPoint {
  const { toSecond, toThird, normal, inverseEdgeSquares } = triangle;
  const fromFirst = point.sub(triangle.corner);

  function onEdge(
    edge: number,
    from: Vec3,
    along: Vec3,
    inverseSquare: Float,
    ends: readonly number[],
  ): NearestPoint {
    const fraction = from.dot(along).mul(inverseSquare);
    const [before, after] = [fraction.le(0), fraction.ge(1)];
    const [start, end] = ends.map((vertex) => FEATURE.firstVertex + vertex);
    return {
      offset: from.sub(along.scale(fraction.clamp(0, 1))),
      feature: before.select(start, after.select(end, FEATURE.firstEdge + edge)),
      edgeDirection: choose(vec3, before.or(after), Vec3.ZERO, along),
    };
  }
  const onBoundary = [
    onEdge(0, fromFirst, toSecond, inverseEdgeSquares.x, [0, 1]),
    onEdge(1, fromFirst, toThird, inverseEdgeSquares.y, [0, 2]),
    onEdge(2, fromFirst.sub(toSecond), toThird.sub(toSecond), inverseEdgeSquares.z, [1, 2]),
  ].reduce((a, b) => choose(nearestPoint, a.offset.lengthSquared().le(b.offset.lengthSquared()), a, b));

  const [second, third] = [fromFirst.dot(triangle.secondWeight), fromFirst.dot(triangle.thirdWeight)];
  const overFace = second.min(third).ge(0).and(second.add(third).le(1));
  const onFace = {
    offset: normal.scale(fromFirst.dot(normal)),
    feature: FEATURE.face,
    edgeDirection: Vec3.ZERO,
  };
  return choose(nearestPoint, overFace, onFace, onBoundary);
}

/** Branch and bound, nearest box first. Returns −1 if no triangle is within `cutoff`. */
function nearestTriangle(root: Int, point: Vec3, cutoff: Float, part: Region): Int {
  const best = variable(float, cutoff.squared());
  const found = variable(int, -1);
  const stack = nearestFirstStack.open({ block: root, gap: 0 });

  function openBoxes(block: Int): void {
    const { center, halfSize } = boxTrees.getBlock(block);
    const squares = point
      .sub(center)
      .map((x, axis) => x.abs().sub(halfSize[axis]).max(0))
      .lengthSquared();
    pushNearestLast(squares.lt(best.get()), squares, (lane) =>
      stack.push({ block: boxTrees.get(block.mul(LANES).add(lane)).child, gap: squares.lane(lane) }),
    );
  }

  function testTriangles(block: Int): void {
    const { offset } = nearestOnTriangle(point, triangles.getBlock(block));
    const squares = isInRegion(part, point.sub(offset)).select(offset.lengthSquared(), HUGE);
    const least = squares.minLane();
    when(least.lt(best.get()), () => {
      best.set(least);
      found.set(block.mul(LANES).add(squares.eq(least).bits().lowestBit()));
    });
  }

  loopWhile(stack.hasMore, () => {
    const { block: child, gap: distanceSquared } = stack.pop();
    when(distanceSquared.lt(best.get()), () =>
      when(
        child.lt(0),
        () => testTriangles(child.complement()),
        () => openBoxes(child),
      ),
    );
  });
  return found.get();
}

/** Loads what all lookups in a shape's grid share. A lookup gives the sample nearest to a point, and how far the point is outside the bounding box. */
function gridOf(shape: Int) {
  const { halfSize, gridStart, gridSpacing, gridCounts } = shapes.get(shape);
  const perSpacing = gridSpacing.reciprocal();
  return (point: Vec3) => {
    const inBox = point.max(halfSize.neg()).min(halfSize);
    const inCells = inBox.add(halfSize).scale(perSpacing);
    const cell = inCells.map((x) => x.add(0.5).floor());
    const index = cell.z.mul(gridCounts.y).add(cell.y).mul(gridCounts.x).add(cell.x);
    return {
      atSample: gridSamples.get(index.toInt().add(gridStart)).distance,
      sampleOffset: cell.sub(inCells).length().mul(gridSpacing),
      outside: point.sub(inBox).length(),
    };
  };
}

/** Gives lower bounds on the signed distance of four points. They hold because a distance field is 1-Lipschitz. */
export function distanceBoundsOf(shape: Int): (points: Vec3) => Float {
  const nearestSample = gridOf(shape);
  return (points) => {
    const { atSample, sampleOffset, outside } = nearestSample(points);
    const inBox = atSample.sub(sampleOffset);
    return outside
      .squared()
      .add(inBox.max(0).squared())
      .sqrt()
      .add(outside.gt(0).select(0, inBox.min(0)));
  };
}

export const meshDistanceBound = (shape: Int, points: Vec3): Float => distanceBoundsOf(shape)(points);

/** Allows for rounding in the test that no surface lies between two points. */
const SAFETY_FACTOR = 0.99;

const MeshQuery = { shape: int, point: vec3, cutoff: float, part: region, whole: bool };
const BEYOND_CUTOFF = {
  distance: HUGE,
  normal: Vec3.ZERO,
  flat: true,
  edgeDirection: Vec3.ZERO,
  rounding: 0,
};

/**
 * The distance is `HUGE` if the point is outside and farther than `cutoff`. Unless `whole`, only `part` of the
 * surface is searched, and the point is taken to be outside.
 */
export const sampleMesh = soloFunction(
  'sampleMesh',
  MeshQuery,
  surfaceSample,
  ({ shape, point, cutoff, part, whole }) => {
    const { atSample, sampleOffset, outside } = gridOf(shape)(point);
    const deepest = sampleOffset.sub(atSample).div(SAFETY_FACTOR);
    const found = nearestTriangle(shapes.get(shape).triangleTree, point, cutoff.max(deepest), part);

    const sample = variable(surfaceSample, BEYOND_CUTOFF);
    when(found.ge(0), () => {
      const { offset, feature, edgeDirection } = nearestOnTriangle(point, triangles.get(found));
      const { normal } = pseudonormals.get(found.mul(Int.of(FEATURE.count)).add(feature.toInt()));
      const distance = offset.length();
      // The pseudonormal gives the sign (Bærentzen and Aanæs 2005), but only on a clean mesh. The grid's sign comes
      // from winding numbers, so it is used wherever no surface can lie between the grid sample and the point.
      const trustsGrid = sampleOffset.lt(atSample.abs().max(distance).mul(SAFETY_FACTOR));
      const behind = offset.dot(normal).lt(0);
      const mayBeInside = whole.and(outside.le(0)).and(isSheet({ shape }).not());
      const inside = trustsGrid.select(atSample, offset.dot(normal)).lt(0).and(mayBeInside);
      const side = inside.select(-1, 1);
      const flat = feature.eq(FEATURE.face);
      const faceNormal = normal.scale(behind.select(side.neg(), side));
      sample.set({
        distance: distance.mul(side),
        normal: choose(vec3, flat.or(distance.le(TINY)), faceNormal, offset.normalize().scale(side)),
        flat,
        edgeDirection: edgeDirection.normalize(),
        rounding: 0,
      });
    });
    return sample.get();
  },
);

/** A lower bound for four points. */
export const unionDistanceBound = (shape: Int, points: Vec3): Float =>
  meshDistanceBound(shape, points).sub(shapes.get(shape).protrusion);

/** The tree's entry for the sphere with the least signed distance, or −1 if none is within `cutoff`. */
function nearestSphere(root: Int, point: Vec3, cutoff: Float, part: Region): Int {
  const best = variable(float, cutoff);
  const found = variable(int, -1);
  walkNearestFirst(root, best.get, ({ center, radius, child }, entryAt) => {
    const offset = point.sub(center);
    const gaps = offset.length().sub(radius);
    const onSphere = center.add(offset.normalize().scale(radius));
    const eligible = child.lt(0).and(isInRegion(part, onSphere)).select(gaps, HUGE);
    const least = eligible.minLane();
    when(least.lt(best.get()), () => {
      best.set(least);
      found.set(entryAt(eligible.eq(least).bits().lowestBit()));
    });
    return gaps;
  });
  return found.get();
}

/** A sphere's normal leads out of the body if it is within 60° of its triangle's normal. */
const OUTWARD_COSINE = 0.5;

/**
 * As `sampleMesh`, and exact outside the union. The spheres form only a shell, whose inner side would push a point
 * deeper in. A point there, or in the hollow, gets the mesh's normal.
 */
export const sampleUnion = soloFunction('sampleUnion', MeshQuery, surfaceSample, (query) => {
  const { shape, point, cutoff, part, whole } = query;
  const found = nearestSphere(shapes.get(shape).probeTree, point, cutoff, part);
  const sample = variable(surfaceSample, BEYOND_CUTOFF);
  const leadsOut = variable(bool, false);
  when(found.ge(0), () => {
    const { center, radius, child } = sphereTrees.get(found);
    sample.set(sampleRound(point.sub(center), radius, Float.of(0)));
    leadsOut.set(sample.get().normal.dot(probes.get(child.complement()).outward).gt(OUTWARD_COSINE));
  });
  when(whole.and(leadsOut.get().not()), () =>
    when(meshDistanceBound(shape, point).minLane().lt(0), () => {
      const ofMesh = sampleMesh({ ...query, cutoff: 0 });
      when(ofMesh.distance.lt(0), () =>
        sample.set({ ...ofMesh, distance: ofMesh.distance.min(sample.get().distance) }),
      );
    }),
  );
  return sample.get();
});
