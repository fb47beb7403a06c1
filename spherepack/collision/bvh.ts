/** Bounding volume hierarchies for the collision kernels. */

import { type HostRecord, HUGE } from '../../engine/kernel/index.ts';
import { LANES } from '../../engine/kernel/ir.ts';
import { packRows } from '../../engine/kernel/rows.ts';
import { add, subtract, type Vector, vectorAt, ZERO } from '../../engine/math/vector.ts';
import {
  CORNERS_PER_LEAF,
  Corner,
  type CornerSet,
  MAX_TREE_DEPTH,
  SphereEntry,
  type SphereTree,
} from '../../engine/physics/collision/collider.ts';
import type { Sphere } from '../geometry/sphere-index.ts';
import { type Bounds, centerOf } from '../mesh.ts';
import { indices } from '../util.ts';

// Partitions ranges of boxes in place. It allocates nothing per item, since a tree has tens of thousands.

/** The surface area heuristic's cost, up to a constant, of a bounding volume around a box with these edges. */
type SurfaceCost = (x: number, y: number, z: number) => number;
export const SPHERE_COST: SurfaceCost = (x, y, z) => x * x + y * y + z * z;
export const BOX_COST: SurfaceCost = (x, y, z) => x * y + y * z + z * x;

/** The positions in `order` from `from` up to `to`. */
interface Range {
  readonly from: number;
  readonly to: number;
}

const BINS = 16;
/** A box is its lowest corner and then its highest. */
const BOX = 6;

function clear(boxes: Float64Array, at: number): void {
  for (let axis = 0; axis < 3; axis++) {
    boxes[at + axis] = Infinity;
    boxes[at + 3 + axis] = -Infinity;
  }
}

function include(boxes: Float64Array, at: number, others: Float64Array, from: number): void {
  for (let axis = 0; axis < 3; axis++) {
    if (others[from + axis] < boxes[at + axis]) boxes[at + axis] = others[from + axis];
    if (others[from + 3 + axis] > boxes[at + 3 + axis]) boxes[at + 3 + axis] = others[from + 3 + axis];
  }
}

class Partition {
  readonly order: Uint32Array;
  private readonly boxes: Float64Array;
  private readonly bins = new Float64Array(BOX * BINS);
  private readonly counts = new Uint32Array(BINS);
  private readonly costs = new Float64Array(BINS);
  private readonly sum = new Float64Array(BOX);

  constructor(
    items: readonly Bounds[],
    private readonly surfaceCost: SurfaceCost,
  ) {
    this.order = indices(items.length);
    this.boxes = new Float64Array(BOX * items.length);
    items.forEach(({ min, max }, i) => {
      for (let axis = 0; axis < 3; axis++) {
        this.boxes[BOX * i + axis] = min[axis];
        this.boxes[BOX * i + 3 + axis] = max[axis];
      }
    });
  }

  boundsOf({ from, to }: Range): Bounds {
    const { sum, boxes, order } = this;
    clear(sum, 0);
    for (let slot = from; slot < to; slot++) include(sum, 0, boxes, BOX * order[slot]);
    return { min: [sum[0], sum[1], sum[2]], max: [sum[3], sum[4], sum[5]] };
  }

  surfaceCostOf(range: Range): number {
    this.boundsOf(range);
    return this.surfaceCostOfSum();
  }

  /** By count, along the longest axis. Returns where the second half begins. */
  halve(range: Range): number {
    const { min, max } = this.boundsOf(range);
    const spans: Vector = [max[0] - min[0], max[1] - min[1], max[2] - min[2]];
    const axis = spans.indexOf(Math.max(...spans));
    this.order.subarray(range.from, range.to).sort((a, b) => this.middleOf(a, axis) - this.middleOf(b, axis));
    return (range.from + range.to) >> 1;
  }

  /**
   * Splits at the least Σ count × surface cost, by the binned surface area heuristic (Wald 2007); or by count, if all
   * centres coincide.
   */
  cut(range: Range): number {
    let best = { cost: Infinity, axis: -1, split: 0 };
    for (let axis = 0; axis < 3; axis++) {
      const found = this.cheapestAlong(range, axis);
      if (found && found.cost < best.cost) best = { cost: found.cost, axis, split: found.split };
    }
    const { order } = this;
    let middle = range.from;
    for (let slot = range.from; best.axis >= 0 && slot < range.to; slot++) {
      const item = order[slot];
      if (this.middleOf(item, best.axis) >= best.split) continue;
      order[slot] = order[middle];
      order[middle++] = item;
    }
    return middle > range.from && middle < range.to ? middle : this.halve(range);
  }

  private middleOf(item: number, axis: number): number {
    return (this.boxes[BOX * item + axis] + this.boxes[BOX * item + 3 + axis]) / 2;
  }

  private surfaceCostOfSum(): number {
    const { sum } = this;
    return this.surfaceCost(sum[3] - sum[0], sum[4] - sum[1], sum[5] - sum[2]);
  }

  private cheapestAlong({ from, to }: Range, axis: number): { cost: number; split: number } | undefined {
    const { order, boxes, bins, counts, costs, sum } = this;
    let low = Infinity;
    let high = -Infinity;
    for (let slot = from; slot < to; slot++) {
      low = Math.min(low, this.middleOf(order[slot], axis));
      high = Math.max(high, this.middleOf(order[slot], axis));
    }
    if (!(high > low)) return undefined;

    const binCount = Math.min(BINS, to - from);
    const width = (high - low) / binCount;
    for (let bin = 0; bin < binCount; bin++) {
      counts[bin] = 0;
      clear(bins, BOX * bin);
    }
    for (let slot = from; slot < to; slot++) {
      const bin = Math.min(binCount - 1, Math.floor((this.middleOf(order[slot], axis) - low) / width));
      include(bins, BOX * bin, boxes, BOX * order[slot]);
      counts[bin]++;
    }

    clear(sum, 0);
    for (let cut = 1, count = 0; cut < binCount; cut++) {
      include(sum, 0, bins, BOX * (cut - 1));
      count += counts[cut - 1];
      costs[cut] = count * this.surfaceCostOfSum();
    }
    clear(sum, 0);
    let cheapest = binCount - 1;
    for (let cut = binCount - 1, count = 0; cut > 0; cut--) {
      include(sum, 0, bins, BOX * cut);
      count += counts[cut];
      costs[cut] += count * this.surfaceCostOfSum();
      if (costs[cut] <= costs[cheapest]) cheapest = cut;
    }
    return { cost: costs[cheapest], split: low + cheapest * width };
  }
}

// Groups items into a tree with four children to a node, top down. The bounds are fitted by the callers.

/** From this depth on, groups are halved by count, which holds 4¹² items within the depth limit. */
const BALANCED_FROM = MAX_TREE_DEPTH - 13;

/** Up to four groups, by repeatedly splitting the largest. */
function divide(partition: Partition, whole: Range, leafSize: number, balanced: boolean): Range[] {
  const countOf = ({ from, to }: Range): number => to - from;
  if (leafSize === 1 && countOf(whole) <= LANES)
    return Array.from({ length: countOf(whole) }, (_, i) => ({
      from: whole.from + i,
      to: whole.from + i + 1,
    }));
  const sized = (range: Range) => ({
    range,
    size: countOf(range) <= leafSize ? -1 : balanced ? countOf(range) : partition.surfaceCostOf(range),
  });
  const parts = [sized(whole)];
  while (parts.length < LANES) {
    const largest = parts.reduce((a, b) => (b.size > a.size ? b : a));
    if (largest.size < 0) break;
    const { from, to } = largest.range;
    const middle = balanced ? partition.halve(largest.range) : partition.cut(largest.range);
    parts.splice(parts.indexOf(largest), 1, sized({ from, to: middle }), sized({ from: middle, to }));
  }
  return parts.map(({ range }) => range);
}

interface TreeOptions<Bound> {
  readonly leafSize: number;
  readonly surfaceCost: SurfaceCost;
  /** The bound of an entry that is not used. */
  readonly unused: Bound;
  /** `members` are indices of items, and `box` lies around them. */
  fit(members: Uint32Array, box: Bounds): Bound;
  /** Stores a leaf's items and gives the index by which the tree refers to them. */
  leaf(members: Uint32Array): number;
}

/** Entries in blocks of four, as `SphereEntry` describes. */
export function buildTree<Bound>(
  items: readonly Bounds[],
  { leafSize, surfaceCost, unused, fit, leaf }: TreeOptions<Bound>,
): (Bound & { child: number })[] {
  const partition = new Partition(items, surfaceCost);
  const entries: (Bound & { child: number })[] = [];
  const vacant = { ...unused, child: -1 };
  const newBlock = (): number => entries.push(vacant, vacant, vacant, vacant) / LANES - 1;

  function entryOf(range: Range, depth: number): Bound & { child: number } {
    const members = partition.order.subarray(range.from, range.to);
    const child = depth > 0 && members.length <= leafSize ? ~leaf(members) : addNode(range, depth + 1);
    return { child, ...fit(members, partition.boundsOf(range)) };
  }
  function addNode(range: Range, depth: number): number {
    const block = newBlock();
    divide(partition, range, leafSize, depth >= BALANCED_FROM).forEach((group, lane) => {
      entries[block * LANES + lane] = entryOf(group, depth);
    });
    return block;
  }
  newBlock();
  entries[0] = entryOf({ from: 0, to: items.length }, 0);
  return entries;
}

/** Passes over all the spheres, and steps among the outermost after each. */
const [PASSES, STEPS] = [12, 32];

/** Covers the rounding of centres to single precision. */
const PADDING = 1 + 1e-6;

/** Spheres as x, y, z and radius in turn. */
class Spheres {
  /** Of the sphere that `farthest` last found. */
  reach = 0;

  constructor(private readonly numbers: Float64Array) {}

  at(index: number): Sphere {
    return { center: vectorAt(this.numbers, 4 * index), radius: this.numbers[4 * index + 3] };
  }

  farthest(members: Uint32Array, from: Vector): number {
    const { numbers } = this;
    let found = members[0];
    let longest = 0;
    for (let i = 0; i < members.length; i++) {
      const at = 4 * members[i];
      const reach =
        Math.sqrt(
          (numbers[at] - from[0]) ** 2 + (numbers[at + 1] - from[1]) ** 2 + (numbers[at + 2] - from[2]) ** 2,
        ) + numbers[at + 3];
      if (reach <= longest) continue;
      found = members[i];
      longest = reach;
    }
    this.reach = longest;
    return found;
  }

  /**
   * A nearly smallest sphere around some: step towards the farthest, by less each time (Bădoiu and Clarkson 2003).
   * Only a few are ever the farthest, so most steps look at those alone.
   */
  enclose(members: Uint32Array, start: Vector): Sphere {
    if (members.length === 1) return this.at(members[0]);
    const outermost = new Uint32Array(PASSES + 1);
    outermost[0] = this.farthest(members, this.at(this.farthest(members, start)).center);
    const center: [number, number, number] = [...start];
    let best: Sphere = { center: start, radius: Infinity };
    for (let pass = 1; pass <= PASSES; pass++) {
      outermost[pass] = this.farthest(members, center);
      if (this.reach < best.radius) best = { center: [...center], radius: this.reach };
      if (pass > 1 && outermost.indexOf(outermost[pass]) < pass) break;
      const few = outermost.subarray(0, pass + 1);
      for (let step = 0; step < STEPS; step++) {
        const at = 4 * this.farthest(few, center);
        for (let axis = 0; axis < 3; axis++)
          center[axis] += (this.numbers[at + axis] - center[axis]) / (3 * step + 6);
      }
    }
    return { center: best.center, radius: best.radius * PADDING };
  }
}

/** `leaf` stores a leaf's spheres, and gives the index by which the tree refers to them. */
export function treeOver(
  given: readonly Sphere[],
  leafSize: number,
  leaf: (indices: Uint32Array) => number,
): HostRecord<typeof SphereEntry>[] {
  const numbers = new Float64Array(4 * given.length);
  const items = given.map(({ center, radius }, i) => {
    numbers.set([...center, radius], 4 * i);
    const half: Vector = [radius, radius, radius];
    return { min: subtract(center, half), max: add(center, half) };
  });
  const spheres = new Spheres(numbers);
  return buildTree<Sphere>(items, {
    leafSize,
    surfaceCost: SPHERE_COST,
    unused: { center: ZERO, radius: -HUGE },
    fit: (members, box) => spheres.enclose(members, centerOf(box)),
    leaf,
  });
}

/** A tree whose leaves are the spheres themselves, and refer to them by index. */
export const sphereEntriesOf = (spheres: readonly Sphere[]): HostRecord<typeof SphereEntry>[] =>
  treeOver(spheres, 1, ([index]) => index);

export const sphereTreeOf = (spheres: readonly Sphere[]): SphereTree =>
  packRows(SphereEntry, sphereEntriesOf(spheres));

export const cornerSetOf = (points: readonly Vector[]): CornerSet =>
  roundedCornerSetOf(points.map((center) => ({ center, radius: 0 })));

export function roundedCornerSetOf(spheres: readonly Sphere[]): CornerSet {
  const corners: HostRecord<typeof Corner>[] = [];
  const tree = treeOver(spheres, CORNERS_PER_LEAF, (indices) => {
    for (const index of indices)
      corners.push({ point: spheres[index].center, padding: 0 - spheres[index].radius });
    while (corners.length % CORNERS_PER_LEAF !== 0) corners.push({ point: ZERO, padding: HUGE });
    return corners.length / CORNERS_PER_LEAF - 1;
  });
  return { tree: packRows(SphereEntry, tree), corners: packRows(Corner, corners) };
}
