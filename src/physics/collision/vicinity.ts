/**
 * Which part of a box is near a mesh, from one walk of the mesh's triangle tree.
 *
 * A box has some hundred probes, and each costs a search for its nearest triangle. This spares all but the few that
 * can touch, and bounds the gap much more tightly than the mesh's grid does.
 */
import {
  choose,
  type Float,
  float,
  forEachLane,
  HUGE,
  type Int,
  int,
  LANES,
  loopWhile,
  Mat3,
  type SymbolicOf,
  soloFunction,
  struct,
  Vec3,
  variable,
  vec3,
  when,
  wideVariable,
} from '../../kernel/index.ts';
import { Field } from './field.ts';
import { placement, Transform } from './placement.ts';
import { boxTrees, shapes, triangles } from './tables.ts';
import { treeStack } from './tree-walk.ts';

/** `low` and `high` bound, in the box's frame, the triangles within reach; `gap` is a lower bound for all triangles. */
export const vicinity = struct({ low: vec3, high: vec3, gap: float });
export type Vicinity = SymbolicOf<typeof vicinity>;

const [TOP, BOTTOM] = [HUGE, -HUGE].map((x) => new Vec3(x, x, x));
export const ALL_AROUND: Vicinity = { low: BOTTOM, high: TOP, gap: BOTTOM.x };

/** Beyond any real gap, and well short of a tree's unused entries. */
const FARTHEST = Math.sqrt(HUGE);

/** A node is opened if it may be nearer than this share of the nearest triangle so far. The exact gap is not worth its cost. */
const NEARER = 0.7;

const pending = treeStack('vicinityStack', { child: int, gap: float });

const absolute = (vector: Vec3): Vec3 => vector.map((x) => x.abs());
const absoluteRows = ({ rows: [a, b, c] }: Mat3): Mat3 => new Mat3([absolute(a), absolute(b), absolute(c)]);
const lower = (a: Vec3, b: Vec3): Vec3 => a.map((x, axis) => x.min(b[axis]));
const higher = (a: Vec3, b: Vec3): Vec3 => a.map((x, axis) => x.max(b[axis]));

/** Of two boxes with the same axes, given how far they are apart along each. It is negative if they overlap. */
const gapOf = (excess: Vec3): Float =>
  excess
    .map((x) => x.max(0))
    .length()
    .add(excess.largest().min(0));

/** From four points to the triangles within reach. */
export const distanceTo = ({ low, high }: Vicinity, points: Vec3): Float =>
  higher(low.sub(points), points.sub(high))
    .map((x) => x.max(0))
    .length();

/** A box that is deeper in the mesh than `slop` has all of itself in the vicinity. */
export const vicinityOf = soloFunction(
  'vicinityOf',
  { box: placement, mesh: placement, reach: float, slop: float },
  vicinity,
  ({ box, mesh, reach, slop }) => {
    const half = shapes.get(box.shape).halfSize.times(box.stretch);
    const toBox = Transform.between(mesh, box);
    const growth = mesh.stretch.x;
    const spread = absoluteRows(toBox.rotation);
    const [center, hull] = [toBox.applyInverse(Vec3.ZERO), spread.applyTransposed(half)];
    const nearest = variable(float, FARTHEST);
    const passedOver = wideVariable(float, HUGE);
    const [low, high] = [wideVariable(vec3, TOP), wideVariable(vec3, BOTTOM)];
    const stack = pending.open({ child: shapes.get(mesh.shape).triangleTree, gap: -HUGE });
    const worthOpening = (gap: Float) => gap.lt(reach.max(nearest.get().mul(NEARER)));

    function openBoxes(block: Int): void {
      const node = boxTrees.getBlock(block);
      const [middle, halfSize] = [node.center.scale(growth), node.halfSize.scale(growth)];
      const inMeshAxes = absolute(middle.sub(center)).sub(halfSize).sub(hull);
      const inBoxAxes = absolute(toBox.apply(middle)).sub(spread.apply(halfSize)).sub(half);
      const gaps = gapOf(inMeshAxes).max(gapOf(inBoxAxes));
      const [open, first] = [worthOpening(gaps), gaps.eq(gaps.least())];
      passedOver.update((least) => least.min(open.select(HUGE, gaps)));
      for (const lanes of [open.and(first.not()), open.and(first)])
        forEachLane(lanes, (lane) =>
          stack.push({ child: boxTrees.get(block.mul(LANES).add(lane)).child, gap: gaps.lane(lane) }),
        );
    }

    function testTriangles(block: Int): void {
      const { corner, toSecond, toThird, normal } = triangles.getBlock(block);
      const [a, b, c] = [corner, corner.add(toSecond), corner.add(toThird)].map((point) =>
        toBox.apply(point.scale(growth)),
      );
      const [least, most] = [lower(lower(a, b), c), higher(higher(a, b), c)];
      const facing = toBox.rotation.apply(normal);
      const fromPlane = facing.dot(a).abs().sub(absolute(facing).dot(half));
      const gaps = gapOf(higher(least, most.neg()).sub(half)).max(fromPlane);
      nearest.update((sofar) => sofar.min(gaps.least()));
      low.update((sofar) => choose(vec3, gaps.lt(reach), lower(sofar, least), sofar));
      high.update((sofar) => choose(vec3, gaps.lt(reach), higher(sofar, most), sofar));
    }

    loopWhile(stack.hasMore, () => {
      const { child, gap } = stack.pop();
      when(
        worthOpening(gap),
        () =>
          when(
            child.lt(0),
            () => testTriangles(child.complement()),
            () => openBoxes(child),
          ),
        () => passedOver.update((least) => least.min(gap)),
      );
    });

    const gap = nearest.get().min(passedOver.get().least());
    const found = variable(vicinity, {
      low: low.get().map((x) => x.least()),
      high: high.get().map((x) => x.neg().least().neg()),
      gap,
    });
    // A box that is clear of the surface may still be on the wrong side of it.
    const field = new Field(mesh, ['mesh']);
    when(
      gap.lt(slop.neg()),
      () => found.set(ALL_AROUND),
      () => when(field.sample(center, { cutoff: reach }).distance.lt(0), () => found.set(ALL_AROUND)),
    );
    return found.get();
  },
);
