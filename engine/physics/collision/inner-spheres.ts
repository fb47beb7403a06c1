/**
 * The narrow phase of `impulse` and `penalty` contact. Through the sphere trees of Apollonian packings, or of unions
 * of surface spheres, it finds every overlap with its volume, and a bound on the distance.
 */
import {
  type Bool,
  choose,
  Float,
  float,
  HUGE,
  Int,
  int,
  LANES,
  laneOf,
  loopWhile,
  Mat3,
  type SymbolicOf,
  struct,
  TINY,
  Vec3,
  variable,
  vec3,
  when,
  wideVariable,
} from '../../kernel/index.ts';
import { isCylinder, mayHaveCylinders, rotationToLowest } from './cylinder.ts';
import { DistanceField } from './field.ts';
import { PairQueue, pairRing } from './pair-queue.ts';
import { sampleRound } from './primitives.ts';
import { isKind, type Placement, shapes, sphereTrees, Transform } from './tables.ts';
import { walkSphereTree } from './traversal.ts';

/** In the world. `normal` leads from the second shape to the first; `point` is the middle of the overlap. */
export const overlap = struct({ point: vec3, normal: vec3, depth: float, volume: float });
export type Overlap = SymbolicOf<typeof overlap>;

/** `radii` is the sum of the two surfaces' radii where they overlap, `HUGE` if one is flat. `radius` is the first's. */
type Visit = (found: Overlap, radii: Float, radius: Float) => void;

export type Sphere = { readonly center: Vec3; readonly radius: Float };

/** The volume πh²(3r − h)/3 of a sphere's cap, which is `depth` into a half-space. */
function capVolume(radius: Float, depth: Float): Float {
  const height = depth.clamp(0, radius.mul(2));
  return height
    .squared()
    .mul(radius.mul(3).sub(height))
    .mul(Math.PI / 3);
}

/** The volume common to two spheres that overlap by `depth`: two caps, which meet in the plane of their circle. */
function lensVolume(a: Float, b: Float, depth: Float): Float {
  const apart = a.add(b).sub(depth).max(a.add(b).mul(1e-6));
  const heightInA = depth.mul(b.sub(depth.mul(0.5))).div(apart);
  return capVolume(a, heightInA).add(capVolume(b, depth.sub(heightInA)));
}

/** `center` and `normal` are in the frame of `frame`; the sphere is the one that `normal` pushes. */
function overlapAt(frame: Placement, center: Vec3, radius: Float, found: Omit<Overlap, 'point'>): Overlap {
  const point = center.sub(found.normal.scale(radius.sub(found.depth.mul(0.5).min(radius))));
  return {
    ...found,
    point: frame.orientation.rotate(point).add(frame.center),
    normal: frame.orientation.rotate(found.normal),
  };
}

/** A cylinder's spheres are rotated about its axis to face the other body, so that it rolls smoothly. */
function rotatedToFace(first: Placement, field: DistanceField, toField: Transform): Transform {
  if (!mayHaveCylinders()) return toField;
  const { rotation, translation } = toField;
  const normal = rotation.applyTransposed(
    field.sample(translation, { cutoff: Float.of(HUGE).sqrt() }).normal,
  );
  return new Transform(
    rotation.mul(rotationToLowest(choose(vec3, isCylinder(first), normal, Vec3.Z))),
    translation,
  );
}

/**
 * The scale of the centres of a tree's entries. A cylinder's spheres are all equal, and stay tangent to its surface.
 */
function centerScaleOf(first: Placement, leaf: Bool, radius: Float): Vec3 {
  const { stretch } = first;
  if (!mayHaveCylinders()) return stretch;
  const ofCylinder = shapes
    .get(first.shape)
    .halfSize.map((half, axis) =>
      half.mul(stretch[axis]).sub(radius.mul(stretch.minComponent())).div(half.sub(radius).max(TINY)),
    );
  return choose(vec3, isCylinder(first).and(leaf), ofCylinder, stretch);
}

/**
 * The packing of `first` against `second`, which is a primitive or a sheet. Returns a lower bound on their distance,
 * negative if they overlap. For a primitive it is exact if it is below `exactWithin`. Rollouts leave that at zero,
 * since exactness costs more than the steps that it lets them skip.
 */
export function overlapsWithPrimitive(
  first: Placement,
  second: Placement,
  visit: Visit,
  exactWithin = 0,
): Float {
  const field = new DistanceField(second);
  const toField = rotatedToFace(first, field, Transform.between(first, second));
  const onSheet = field.is('mesh');
  const { stretch } = first;
  // A stretched box's spheres stay round and inside it; a capsule's follow its radius.
  const leafScale = isKind(first, 'round').select(stretch.x, stretch.minComponent());
  const clearance = wideVariable(float, HUGE);

  walkSphereTree(shapes.get(first.shape).innerTree, (entries) => {
    const leaf = entries.child.lt(0);
    const centers = toField.apply(entries.center.times(centerScaleOf(first, leaf, entries.radius)));
    const radii = entries.radius.mul(leaf.select(leafScale, stretch.maxComponent()));
    const gaps = field.distanceBound(centers).sub(radii);
    const enter = gaps.lt(leaf.select(0, clearance.get().minLane().clamp(0, exactWithin)));
    // A sheet's grid gives only a bound, which does not prove an overlap.
    const known = onSheet.select(gaps.max(0), gaps);
    clearance.update((least) => least.min(enter.and(leaf.not()).select(HUGE, known)));
    return {
      enter,
      visit(lane) {
        const [center, radius] = [laneOf(vec3, centers, lane), radii.lane(lane)];
        const { distance, normal: away, rounding, flat } = field.sample(center, { cutoff: radius });
        // A small sphere can cross a sheet within a step. It belongs on the side of its body's centre.
        const hasCrossed = onSheet
          .and(flat)
          .and(toField.translation.sub(center).dot(away).add(distance).lt(0));
        const side = hasCrossed.select(-1, 1);
        const [normal, depth] = [away.scale(side), radius.sub(distance.mul(side))];
        const volume = rounding.gt(0).select(lensVolume(radius, rounding, depth), capVolume(radius, depth));
        when(onSheet.not().or(distance.lt(radius)), () =>
          visit(
            overlapAt(second, center, radius, { normal, depth, volume }),
            flat.select(HUGE, radius.add(rounding)),
            radius,
          ),
        );
      },
    };
  });
  return clearance.get().minLane();
}

/** Two blocks of `sphereTrees` that were tested. Bit 4j + i stands for the first's entry i and the second's entry j. */
const testedBlocks = pairRing('testedBlocks', { first: int, second: int });

/** The bits of all sixteen pairs, and of the four with the first block's entry 0, or the second's. */
const PAIRS = { all: 0xffff, ofFirst: 0x1111, ofSecond: 0x000f };

/** Two blocks to test, and the bits of the pairs that matter. */
const blockTest = struct({ first: int, second: int, wanted: int });

/** Of two nodes, one that is smaller by more than this factor waits while the other is opened. */
const SIZE_RATIO = 3;

/** From the units of the first's tree to the frame and the units of the second's. */
export function betweenTrees(first: Placement, second: Placement): { transform: Transform; scale: Float } {
  const unit = second.stretch.x;
  const scale = first.stretch.x.div(unit);
  const { rotation, translation } = Transform.between(first, second);
  const [x, y, z] = rotation.rows.map((row) => row.scale(scale));
  return { transform: new Transform(new Mat3([x, y, z]), translation.scale(unit.reciprocal())), scale };
}

/** Spheres are as their trees hold them. */
export interface PackingWalk {
  /** As in `betweenTrees`. */
  readonly scale: Float;
  /** For each of four entries of the second tree: which of four entries of the first to go into with it. */
  test(entries: Sphere, others: readonly Sphere[]): Bool[];
  visitLeaves(own: Sphere, other: Sphere): void;
}

/**
 * Both nodes of a pair are opened at once, and their children tested in sixteen pairs. That halves the tests, each of
 * which mostly waits for its own loads.
 */
export function walkPackings(first: Placement, second: Placement, walk: PackingWalk): void {
  const queue = new PairQueue(testedBlocks);

  function testBlocks({ wanted, ...blocks }: SymbolicOf<typeof blockTest>): void {
    const { center, radius } = sphereTrees.getBlock(blocks.second);
    const others = Array.from({ length: LANES }, (_, lane) => ({
      center: laneOf(vec3, center, lane),
      radius: radius.lane(lane),
    }));
    const entered = walk
      .test(sphereTrees.getBlock(blocks.first), others)
      .map((enter, lane) => enter.bits().shiftLeft(LANES * lane))
      .reduce((a, b) => a.bitOr(b));
    queue.push(blocks, entered.bitAnd(wanted));
  }

  // A tree's first block holds its root alone.
  const rootOf = ({ shape }: Placement): Int => shapes.get(shape).innerTree;
  queue.push({ first: rootOf(first), second: rootOf(second) }, Int.of(1));
  loopWhile(queue.hasMore, () => {
    const { record: blocks, bit } = queue.pop();
    const lane = bit.bitAnd(LANES - 1);
    // The leaves' branch loads these again, so that the other need not keep their centres.
    const entries = () =>
      [
        sphereTrees.get(blocks.first.mul(LANES).add(lane)),
        sphereTrees.get(blocks.second.mul(LANES).add(bit.quotient(LANES))),
      ] as const;
    const [own, other] = entries();
    const radius = own.radius.mul(walk.scale);
    const areUnequal = radius.max(other.radius).gt(radius.min(other.radius).mul(SIZE_RATIO));
    const next = variable(blockTest, { first: own.child, second: other.child, wanted: PAIRS.all });
    // An entry that is not opened is tested again where it lies, and its siblings are ignored.
    const openFirst = () =>
      next.set({ ...blocks, first: own.child, wanted: Int.of(PAIRS.ofSecond).shiftLeft(bit.sub(lane)) });
    const openSecond = () =>
      next.set({ ...blocks, second: other.child, wanted: Int.of(PAIRS.ofFirst).shiftLeft(lane) });
    when(own.child.bitOr(other.child).lt(0).or(areUnequal), () =>
      when(own.child.ge(0).and(other.child.lt(0).or(radius.gt(other.radius))), openFirst, openSecond),
    );
    const areLeaves = next.get().second.lt(0);
    when(
      areLeaves,
      () => walk.visitLeaves(...entries()),
      () => testBlocks(next.get()),
    );
  });
}

/**
 * The packings of two meshes against each other. The result is as for `overlapsWithPrimitive`.
 *
 * Keeping the front between steps, or searching with a margin so as to skip steps, takes more tests than it saves: bodies
 * that meet move about a node's gap in a step.
 */
export function overlapsOfPackings(
  first: Placement,
  second: Placement,
  visit: Visit,
  exactWithin = 0,
): Float {
  // Lengths are in the frame of the second's tree, and in its units.
  const unit = second.stretch.x;
  const { transform: toSecond, scale } = betweenTrees(first, second);
  const clearance = wideVariable(float, HUGE);
  const cutoff = variable(float, Float.of(exactWithin).div(unit));

  function test(entries: Sphere, others: readonly Sphere[]): Bool[] {
    const [centers, radii] = [toSecond.apply(entries.center), entries.radius.mul(scale)];
    const rows = others.map(({ center, radius }) => {
      const gaps = centers.sub(center).length().sub(radii.add(radius));
      const enter = gaps.lt(exactWithin > 0 ? cutoff.get() : 0);
      return { enter, least: enter.select(HUGE, gaps) };
    });
    clearance.update((sofar) => rows.reduce((least, row) => least.min(row.least), sofar));
    return rows.map(({ enter }) => enter);
  }

  function visitLeaves(own: Sphere, other: Sphere): void {
    const offset = toSecond.apply(own.center).sub(other.center);
    const gap = offset.length().sub(own.radius.mul(scale).add(other.radius));
    clearance.update((least) => least.min(gap));
    if (exactWithin > 0) cutoff.update((limit) => limit.min(gap.max(0)));
    when(gap.lt(0), () => {
      const [radius, otherRadius] = [own.radius.mul(first.stretch.x), other.radius.mul(unit)];
      const { normal } = sampleRound(offset, other.radius, Float.of(0));
      const depth = gap.mul(unit).neg();
      const found = { normal, depth, volume: lensVolume(radius, otherRadius, depth) };
      visit(
        overlapAt(second, other.center.add(offset).scale(unit), radius, found),
        radius.add(otherRadius),
        radius,
      );
    });
  }

  walkPackings(first, second, { scale, test, visitLeaves });
  return clearance.get().minLane().mul(unit);
}
