/** Groups items into a tree with four children to a node, top down. The bounds are fitted by the callers. */
import { LANES } from '../../src/kernel/ir.ts';
import type { Vector } from '../../src/math/vector.ts';
import { MAX_TREE_DEPTH } from '../../src/physics/collision/collider.ts';
import type { Bounds } from '../mesh.ts';

/** An axis-aligned box that grows. */
export class Box implements Bounds {
  readonly min: [number, number, number] = [Infinity, Infinity, Infinity];
  readonly max: [number, number, number] = [-Infinity, -Infinity, -Infinity];

  static around(items: readonly Bounds[]): Box {
    const box = new Box();
    for (const item of items) box.include(item);
    return box;
  }

  include({ min, max }: Bounds): void {
    for (let axis = 0; axis < 3; axis++) {
      this.min[axis] = Math.min(this.min[axis], min[axis]);
      this.max[axis] = Math.max(this.max[axis], max[axis]);
    }
  }

  /** In proportion to the area of the sphere around the box, and so to how often that sphere is hit. */
  diagonalSquared(): number {
    const { min, max } = this;
    return (max[0] - min[0]) ** 2 + (max[1] - min[1]) ** 2 + (max[2] - min[2]) ** 2;
  }
}

const BINS = 16;

/** From this depth on, groups are halved by count, which holds 4¹² items within the depth limit. */
const BALANCED_FROM = MAX_TREE_DEPTH - 13;

const middleOf = ({ min, max }: Bounds, axis: number): number => (min[axis] + max[axis]) / 2;

/** The cut of least Σ count × diagonal², the surface area heuristic for spheres; none if all centres coincide. */
function cheapestCut<Item extends Bounds>(items: readonly Item[]): ((item: Item) => boolean) | undefined {
  let best: { cost: number; isLeft(item: Item): boolean } | undefined;
  for (let axis = 0; axis < 3; axis++) {
    let [low, high] = [Infinity, -Infinity];
    for (const item of items)
      [low, high] = [Math.min(low, middleOf(item, axis)), Math.max(high, middleOf(item, axis))];
    if (!(high > low)) continue;

    const binCount = Math.min(BINS, items.length);
    const binOf = (item: Item): number =>
      Math.min(binCount - 1, Math.floor(((middleOf(item, axis) - low) / (high - low)) * binCount));
    const bins = Array.from({ length: binCount }, () => ({ box: new Box(), count: 0 }));
    for (const item of items) {
      const bin = bins[binOf(item)];
      bin.box.include(item);
      bin.count++;
    }
    const [left, right] = [bins, bins.toReversed()].map((sweep) => {
      const box = new Box();
      let count = 0;
      return sweep.map((bin) => {
        box.include(bin.box);
        count += bin.count;
        return count * box.diagonalSquared();
      });
    });
    for (let cut = 1; cut < binCount; cut++) {
      const cost = left[cut - 1] + right[binCount - 1 - cut];
      if (!best || cost < best.cost) best = { cost, isLeft: (item) => binOf(item) < cut };
    }
  }
  return best?.isLeft;
}

function bisect<Item extends Bounds>(items: readonly Item[], balanced: boolean): Item[][] {
  const isLeft = balanced ? undefined : cheapestCut(items);
  if (isLeft) return [items.filter(isLeft), items.filter((item) => !isLeft(item))];
  const { min, max } = Box.around(items);
  const spans: Vector = [max[0] - min[0], max[1] - min[1], max[2] - min[2]];
  const axis = spans.indexOf(Math.max(...spans));
  const sorted = items.toSorted((a, b) => middleOf(a, axis) - middleOf(b, axis));
  return [sorted.slice(0, items.length >> 1), sorted.slice(items.length >> 1)];
}

/** Up to four groups, by splitting the largest again and again. */
function divide<Item extends Bounds>(
  items: readonly Item[],
  leafSize: number,
  balanced: boolean,
): (readonly Item[])[] {
  if (leafSize === 1 && items.length <= LANES) return items.map((item) => [item]);
  const sized = (group: readonly Item[]) => ({
    group,
    size: group.length <= leafSize ? -1 : balanced ? group.length : Box.around(group).diagonalSquared(),
  });
  const parts = [sized(items)];
  while (parts.length < LANES) {
    const largest = parts.reduce((a, b) => (b.size > a.size ? b : a));
    if (largest.size < 0) break;
    parts.splice(parts.indexOf(largest), 1, ...bisect(largest.group, balanced).map(sized));
  }
  return parts.map(({ group }) => group);
}

export interface TreeRecipe<Item, Bound> {
  readonly leafSize: number;
  /** The bound of an entry that is not used. */
  readonly unused: Bound;
  fit(items: readonly Item[]): Bound;
  /** Stores a leaf's items and gives the index by which the tree refers to them. */
  leaf(items: readonly Item[]): number;
}

/** Entries in blocks of four, as `SphereEntry` describes. */
export function buildTree<Item extends Bounds, Bound>(
  items: readonly Item[],
  { leafSize, unused, fit, leaf }: TreeRecipe<Item, Bound>,
): (Bound & { child: number })[] {
  const entries: (Bound & { child: number })[] = [];
  const newBlock = (): number => entries.push(...Array(LANES).fill({ ...unused, child: -1 })) / LANES - 1;

  function addNode(members: readonly Item[], depth: number): number {
    const block = newBlock();
    divide(members, leafSize, depth >= BALANCED_FROM).forEach((group, lane) => {
      const child = group.length <= leafSize ? ~leaf(group) : addNode(group, depth + 1);
      entries[block * LANES + lane] = { ...fit(group), child };
    });
    return block;
  }
  newBlock();
  entries[0] = { ...fit(items), child: addNode(items, 1) };
  return entries;
}
