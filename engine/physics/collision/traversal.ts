/**
 * Traversals of four-way bounding volume hierarchies, which test a node's four children at once in SIMD lanes: of one
 * tree, depth first or nearest first, and of two trees against each other. Kernels cannot recurse, so the stacks are
 * explicit.
 */
import {
  type Bool,
  choose,
  type Fields,
  type Float,
  float,
  forEachLane,
  type GivenRecord,
  HUGE,
  Int,
  int,
  type KernelArray,
  LANES,
  loopWhile,
  Mat3,
  type SymbolicRecord,
  scratch,
  type Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { MAX_TREE_DEPTH, type SphereEntry } from './collider.ts';
import { PairQueue, pairRing } from './pair-queue.ts';
import { type Placement, sphereTrees, Transform } from './tables.ts';

export interface Stack<F extends Fields> {
  hasMore(): Bool;
  push(entry: GivenRecord<F>): void;
  pop(): SymbolicRecord<F>;
}

/** Each level of a depth-first walk leaves at most three siblings waiting. */
const STACK_LENGTH = MAX_TREE_DEPTH * (LANES - 1) + LANES;

function treeStack<F extends Fields>(entries: KernelArray<F>) {
  return {
    open(first: GivenRecord<F>): Stack<F> {
      const size = variable(int, 1);
      entries.set(0, first);
      return {
        hasMore: () => size.get().gt(0),
        push(entry) {
          entries.set(size.get(), entry);
          size.update((n) => n.add(1));
        },
        pop() {
          size.update((n) => n.sub(1));
          return entries.get(size.get());
        },
      };
    },
  };
}

/** A power of two, with room for a depth-first walk once it is too full for a breadth-first one. */
const WORK_LENGTH = 128;

/** Shared by all walks of one sphere tree, which never nest. */
const workRing = scratch('workRing', WORK_LENGTH, { child: int });
const depthFirstStack = treeStack(workRing);

export interface NodeTest {
  /** Which of the node's four entries to go into. */
  readonly enter: Bool;
  /** Called for those of them that are leaves. */
  visit(lane: Int, item: Int): void;
}

export function walkSphereTree(
  root: Int,
  test: (entries: SymbolicRecord<typeof SphereEntry>) => NodeTest,
): void {
  const stack = depthFirstStack.open({ child: root });
  loopWhile(stack.hasMore, () => {
    const { child: block } = stack.pop();
    const { enter, visit } = test(sphereTrees.getBlock(block));
    forEachLane(enter, (lane) => {
      const { child } = sphereTrees.get(block.mul(LANES).add(lane));
      when(
        child.lt(0),
        () => visit(lane, child.complement()),
        () => stack.push({ child }),
      );
    });
  });
}

/**
 * The nodes and leaves that a walk of one sphere tree has yet to visit, as `SphereEntry.child` gives them. It returns the
 * oldest first, so that a test does not wait for the one before, and the processor can overlap their cache misses.
 */
export class WorkQueue {
  private readonly head = variable(int, 0);
  private readonly tail = variable(int, 1);

  /** A tree's first block holds its root alone, which is passed over. */
  constructor(root: Int) {
    workRing.set(0, { child: sphereTrees.get(root.mul(LANES)).child });
  }

  readonly hasMore = (): Bool => this.head.get().lt(this.tail.get());

  /** It writes all four and keeps those entered, since a branch on each would be mispredicted. */
  pushChildren(block: Int, enter: Bool): void {
    const bits = enter.bits();
    let tail = this.tail.get();
    for (let lane = 0; lane < LANES; lane++) {
      workRing.set(tail.bitAnd(WORK_LENGTH - 1), {
        child: sphereTrees.get(block.mul(LANES).add(lane)).child,
      });
      tail = tail.add(choose(int, bits.bitAnd(2 ** lane).gt(0), 1, 0));
    }
    this.tail.set(tail);
  }

  pop(): Int {
    const [head, tail] = [this.head.get(), this.tail.get()];
    const position = variable(int, head);
    when(
      tail.sub(head).lt(WORK_LENGTH - STACK_LENGTH),
      () => this.head.set(head.add(1)),
      () => {
        position.set(tail.sub(1));
        this.tail.set(tail.sub(1));
      },
    );
    return workRing.get(position.get().bitAnd(WORK_LENGTH - 1)).child;
  }
}

/** Shared by all nearest-first searches. They never nest, and a GPU thread has no room for a stack each. */
export const nearestFirstStack = treeStack(
  scratch('nearestFirstStack', STACK_LENGTH, { block: int, gap: float }),
);

/**
 * Branch and bound, nearest node first. `measure` handles the leaves among four entries, and returns the gaps of all
 * four. A node is opened if its gap is below `limit`.
 */
export function walkNearestFirst(
  root: Int,
  limit: () => Float,
  measure: (entries: SymbolicRecord<typeof SphereEntry>, entryAt: (lane: Int) => Int) => Float,
): void {
  const stack = nearestFirstStack.open({ block: root, gap: -HUGE });
  loopWhile(stack.hasMore, () => {
    const { block, gap } = stack.pop();
    when(gap.lt(limit()), () => {
      const entries = sphereTrees.getBlock(block);
      const entryAt = (lane: Int): Int => block.mul(LANES).add(lane);
      const gaps = measure(entries, entryAt);
      pushNearestLast(entries.child.ge(0).and(gaps.lt(limit())), gaps, (lane) =>
        stack.push({ block: sphereTrees.get(entryAt(lane)).child, gap: gaps.lane(lane) }),
      );
    });
  });
}

/**
 * The children in `block` of the tree on `side` (0 or 1) were tested against the entry `other` of the other tree. Bit k
 * of `opensChild` is set if child k is to be opened next, rather than `other`. Deciding this on insertion saves three
 * loads in each test.
 */
const TestedNode = { side: int, block: int, other: int, opensChild: int };
const testedNodes = pairRing('testedNodes', TestedNode);

/** The entry to open, the side that it is on, and the entry against which to test its children. */
function nextToOpen(queue: PairQueue<typeof TestedNode>): Record<'side' | 'opened' | 'other', Int> {
  const { record, bit } = queue.pop();
  const child = record.block.mul(LANES).add(bit);
  const opensChild = record.opensChild.bitAnd(Int.of(1).shiftLeft(bit)).gt(0);
  return {
    side: choose(int, opensChild, record.side, Int.of(1).sub(record.side)),
    opened: choose(int, opensChild, child, record.other),
    other: choose(int, opensChild, record.other, child),
  };
}

/**
 * For each of the two trees, the transform from the other's tabulated coordinates to its own frame, and both scales.
 */
const treeTransforms = scratch('treeTransforms', 2, {
  x: vec3,
  y: vec3,
  z: vec3,
  translation: vec3,
  own: float,
  other: float,
});

/** The four children of an entry of one tree, and an entry of the other, scaled and in the opened tree's frame. */
export interface NodePair {
  readonly opensFirst: Bool;
  /** Where the four and the other are in `sphereTrees`. */
  readonly block: Int;
  readonly otherEntry: Int;
  /** From the other's axes. */
  rotateToOpened(direction: Vec3): Vec3;
  readonly centers: Vec3;
  readonly radii: Float;
  readonly otherCenter: Vec3;
  readonly otherRadius: Float;
  readonly gaps: Float;
  /** The lanes in which both entries are leaves. */
  readonly leaves: Bool;
  /** The two rows of `sphereTrees` in a lane. */
  entriesAt(lane: Int | number): { first: Int; second: Int };
  /** Continues the traversal into these lanes, which must not be `leaves`. */
  descend(lanes: Bool): void;
}

export function walkTreePairs(
  first: Placement,
  second: Placement,
  rootOf: (placed: Placement) => Int,
  visit: (nodes: NodePair) => void,
): void {
  [
    [second, first],
    [first, second],
  ].forEach(([from, to], side) => {
    const { rotation, translation } = Transform.between(from, to);
    const [x, y, z] = rotation.rows.map((row) => row.scale(from.stretch.x));
    treeTransforms.set(side, { x, y, z, translation, own: to.stretch.x, other: from.stretch.x });
  });

  const queue = new PairQueue(testedNodes);
  // A tree's first block holds its root alone, which is never a leaf.
  const roots = { side: Int.of(0), block: rootOf(first), other: rootOf(second).mul(LANES) };
  queue.push({ ...roots, opensChild: 1 }, Int.of(1));
  loopWhile(queue.hasMore, () => {
    const { side, opened, other: otherEntry } = nextToOpen(queue);
    const opensFirst = side.eq(0);
    const block = sphereTrees.get(opened).child;
    const other = sphereTrees.get(otherEntry);
    const transform = treeTransforms.get(side);
    const scaledRotation = new Mat3([transform.x, transform.y, transform.z]);
    const otherCenter = new Transform(scaledRotation, transform.translation).apply(other.center);
    const otherRadius = other.radius.mul(transform.other);

    const children = sphereTrees.getBlock(block);
    const [centers, radii] = [children.center.scale(transform.own), children.radius.mul(transform.own)];
    function entriesAt(lane: Int | number) {
      const child = block.mul(LANES).add(lane);
      return {
        first: choose(int, opensFirst, child, otherEntry),
        second: choose(int, opensFirst, otherEntry, child),
      };
    }
    // Of two entries, the larger is opened next.
    const opensChild = children.child.ge(0).and(other.child.lt(0).or(radii.gt(otherRadius)));
    const squares = centers.sub(otherCenter).lengthSquared();
    visit({
      opensFirst,
      block,
      otherEntry,
      rotateToOpened: (direction) => scaledRotation.apply(direction).scale(transform.other.reciprocal()),
      centers,
      radii,
      otherCenter,
      otherRadius,
      gaps: squares.sqrt().sub(radii.add(otherRadius)),
      leaves: children.child.lt(0).and(other.child.lt(0)),
      entriesAt,
      descend: (lanes) =>
        queue.push({ side, block, other: otherEntry, opensChild: opensChild.bits() }, lanes.bits()),
    });
  });
}

/** Pushes the open lanes with the nearest last, so that it is popped first. */
export function pushNearestLast(open: Bool, gaps: Float, push: (lane: Int) => void): void {
  const nearest = gaps.eq(gaps.minLane());
  for (const lanes of [open.and(nearest.not()), open.and(nearest)]) forEachLane(lanes, push);
}
