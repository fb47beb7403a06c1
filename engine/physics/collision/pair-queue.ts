/** The queue of a traversal of two trees against each other. */
import {
  type Bool,
  choose,
  type Fields,
  type GivenRecord,
  type Int,
  int,
  type KernelArray,
  type SymbolicRecord,
  scratch,
  variable,
  when,
} from '../../kernel/index.ts';
import { MAX_TREE_DEPTH } from './collider.ts';

/** A power of two. */
const RING_LENGTH = 128;
/** Once it acts as a stack, it needs room for one record on each level of either tree. */
const QUEUE_LENGTH = RING_LENGTH - 2 * MAX_TREE_DEPTH;

/** By record: a bit for each of its pairs that has yet to be opened. Traversals never nest, so all share it. */
const pendingBits = scratch('pendingPairs', RING_LENGTH, { bits: int });

/** The memory for queues of these records. */
export const pairRing = <F extends Fields>(name: string, fields: F): KernelArray<F> =>
  scratch(name, RING_LENGTH, fields);

const slot = (position: Int): Int => position.bitAnd(RING_LENGTH - 1);
const oneIf = (condition: Bool): Int => choose(int, condition, 1, 0);
const withoutLowest = (bits: Int): Int => bits.bitAnd(bits.sub(1));

/**
 * A record stands for all the pairs of one test, so that pushing them needs no branch. The oldest pair comes first, so
 * that a test does not depend on the one before and the processor can overlap them. When the queue is too full for
 * that, the newest does, as in a stack.
 */
export class PairQueue<F extends Fields> {
  private readonly head = variable(int, 0);
  private readonly tail = variable(int, 0);

  constructor(private readonly ring: KernelArray<F>) {}

  readonly hasMore = (): Bool => this.head.get().lt(this.tail.get());

  /** `bits` has one for each of the record's pairs that is to be opened. */
  push(record: GivenRecord<F>, bits: Int): void {
    const at = slot(this.tail.get());
    this.ring.set(at, record);
    pendingBits.set(at, { bits });
    this.tail.update((tail) => tail.add(oneIf(bits.gt(0))));
  }

  /** The next pair: its record, and the position of its bit. */
  pop(): { record: SymbolicRecord<F>; bit: Int } {
    const [head, tail] = [this.head.get(), this.tail.get()];
    const isLastAt = (position: Int): Int => oneIf(withoutLowest(pendingBits.get(slot(position)).bits).eq(0));
    const position = variable(int, head);
    // A branch rather than a select, which would make the oldest entry depend on the tail.
    when(
      tail.sub(head).lt(QUEUE_LENGTH),
      () => this.head.set(head.add(isLastAt(head))),
      () => {
        position.set(tail.sub(1));
        this.tail.set(tail.sub(isLastAt(tail.sub(1))));
      },
    );
    const at = slot(position.get());
    const { bits } = pendingBits.get(at);
    pendingBits.set(at, { bits: withoutLowest(bits) });
    return { record: this.ring.get(at), bit: bits.lowestBit() };
  }
}
