/**
 * The whole memory of many worlds, held by the host between steps.
 *
 * A world's words cannot simply be copied to another's place. The SIMD lanes of a group share one pool of contact manifolds,
 * and its size grows with need. So a world travels packed, with its manifolds listed by their pairs of bodies.
 */

import { type Binding, startOf, type WorldLayout } from '../kernel/binding.ts';
import type { Fields, HostRecord, KernelArray } from '../kernel/index.ts';
import type { ArrayInfo, Program } from '../kernel/ir.ts';
import type { ContactCapacity } from '../physics/capacity.ts';
import { manifoldIndices, manifoldPairs, manifolds } from '../physics/rigid/manifolds.ts';
import { type Extent, extents, HALTS, progress } from '../physics/rigid/state.ts';

export interface PackedWorld {
  /** All that is not by manifold. It starts with the inputs, and whatever is missing at its end is zero. */
  readonly words: Int32Array;
  /** By pair in contact: its part of each array that is by manifold. */
  readonly manifolds: ReadonlyMap<number, readonly Int32Array[]>;
  readonly contactsPerManifold: number;
}

/** A world with these inputs, and no past. */
export const packInputs = (inputs: Float32Array): PackedWorld => ({
  words: new Int32Array(inputs.buffer, inputs.byteOffset, inputs.length),
  manifolds: new Map(),
  contactsPerManifold: 0,
});

export interface MemoryPlan {
  readonly program: Program;
  readonly layout: WorldLayout;
  readonly pairs: number;
  readonly dofs: number;
  /** How many worlds share their manifolds. */
  readonly groupSize: number;
  bind(capacity: ContactCapacity): Binding;
}

interface Span {
  readonly start: number;
  readonly length: number;
}

/** The words of one world, by the names of its arrays. */
export class WorldWords {
  constructor(
    readonly words: Float32Array,
    private readonly layout: WorldLayout,
  ) {}

  get<F extends Fields>(array: KernelArray<F>, row = 0): HostRecord<F> {
    return array.layout.decode(this.words, this.layout.wordOf(array, row));
  }

  /** Writes the fields given and leaves the others. Returns whether that changed anything. */
  set<F extends Fields>(array: KernelArray<F>, row: number, fields: Partial<HostRecord<F>>): boolean {
    const start = this.layout.wordOf(array, row);
    let isChanged = false;
    for (const { name, layout, offset } of array.layout.members) {
      if (fields[name] === undefined) continue;
      const numbers: number[] = [];
      layout.encode(fields[name], numbers);
      isChanged ||= numbers.some((number, i) => Math.fround(number) !== this.words[start + offset + i]);
      this.words.set(numbers, start + offset);
    }
    return isChanged;
  }
}

export class WorldMemory {
  /** Its inputs are a world's whole memory. */
  readonly binding: Binding;
  /** By world. Words are moved as integers, since as floats some would be NaNs, whose bits a copy may change. */
  private readonly integers: Int32Array<ArrayBuffer>;
  /** The first manifold's part of each array that is by manifold, and what lies between those arrays. */
  private readonly byManifold: readonly Span[];
  private readonly others: readonly Span[];

  constructor(
    private readonly plan: MemoryPlan,
    readonly capacity: ContactCapacity,
    readonly count: number,
  ) {
    const binding = plan.bind(capacity);
    const { worldSize } = binding;
    this.binding = { ...binding, inputSize: worldSize };
    this.integers = new Int32Array(count * worldSize);
    const records: Partial<Record<Extent, number>> = {
      manifold: 1,
      contact: capacity.contactsPerManifold,
      manifoldDof: plan.dofs,
    };
    this.byManifold = plan.program.arrays.flatMap((info) => {
      const each = records[extents.get(info) ?? 'world'];
      return each === undefined ? [] : [{ start: this.startOf({ info }), length: each * info.stride }];
    });
    const starts = [0, ...this.byManifold.map(({ start, length }) => start + length * capacity.manifolds)];
    this.others = starts
      .map((start, i) => ({ start, length: (this.byManifold[i]?.start ?? worldSize) - start }))
      .filter(({ length }) => length > 0);
  }

  /** A view of the worlds from `from` up to `to`. */
  wordsOf(from: number, to = from + 1): Float32Array<ArrayBuffer> {
    const { worldSize } = this.binding;
    return new Float32Array(
      this.integers.buffer,
      from * worldSize * this.integers.BYTES_PER_ELEMENT,
      (to - from) * worldSize,
    );
  }

  world(world: number): WorldWords {
    return new WorldWords(this.wordsOf(world), this.plan.layout);
  }

  pack(world: number): PackedWorld {
    const own = this.rowOf(world);
    const words = new Int32Array(this.others.reduce((size, { length }) => size + length, 0));
    let end = 0;
    for (const { start, length } of this.others) {
      words.set(own.subarray(start, start + length), end);
      end += length;
    }
    const partsOf = (manifold: number) =>
      this.byManifold.map(({ start, length }) =>
        own.slice(start + manifold * length, start + (manifold + 1) * length),
      );
    return {
      words,
      manifolds: new Map(this.manifoldsOf(world).map(([pair, manifold]) => [pair, partsOf(manifold)])),
      contactsPerManifold: this.capacity.contactsPerManifold,
    };
  }

  /** Replaces some worlds. Returns the memory that holds them all, which is a larger one if they did not fit. */
  with(replaced: ReadonlyMap<number, PackedWorld>): WorldMemory {
    const { groupSize } = this.plan;
    const firsts = new Set(Array.from(replaced.keys(), (world) => world - (world % groupSize)));
    const groups = Array.from(firsts, (first) => {
      const length = Math.min(groupSize, this.count - first);
      const worlds = Array.from(
        { length },
        (_, lane) => replaced.get(first + lane) ?? this.pack(first + lane),
      );
      return { first, worlds, pairs: [...new Set(worlds.flatMap((world) => [...world.manifolds.keys()]))] };
    });
    const needed = { ...this.capacity };
    for (const { worlds, pairs } of groups) {
      needed.manifolds = Math.max(needed.manifolds, pairs.length);
      for (const world of worlds)
        needed.contactsPerManifold = Math.max(needed.contactsPerManifold, world.contactsPerManifold);
    }
    if (
      needed.manifolds > this.capacity.manifolds ||
      needed.contactsPerManifold > this.capacity.contactsPerManifold
    )
      return this.resized(needed).with(replaced);
    for (const { first, worlds, pairs } of groups) this.unpackGroup(first, worlds, pairs);
    return this;
  }

  /** The same worlds, with more capacity. */
  resized(capacity: ContactCapacity): WorldMemory {
    const all = new Map(Array.from({ length: this.count }, (_, world) => [world, this.pack(world)]));
    return new WorldMemory(this.plan, capacity, this.count).with(all);
  }

  private startOf({ info }: { readonly info: ArrayInfo }): number {
    return startOf(this.plan.program, this.binding, info);
  }

  private rowOf(world: number): Int32Array {
    return this.integers.subarray(world * this.binding.worldSize, (world + 1) * this.binding.worldSize);
  }

  /** A group's own arrays lie in its first world. A world that has halted no longer holds its manifolds. */
  private manifoldsOf(world: number): [pair: number, manifold: number][] {
    if (this.byManifold.length === 0 || HALTS[this.world(world).get(progress).halt] !== 'running') return [];
    const [own, shared] = [this.rowOf(world), this.rowOf(world - (world % this.plan.groupSize))];
    const [counts, pairs] = [
      this.startOf(manifolds) + manifolds.offsetOf('count'),
      this.startOf(manifoldPairs),
    ];
    const found: [number, number][] = [];
    for (let manifold = 0; manifold < this.capacity.manifolds; manifold++)
      if (own[counts + manifold * manifolds.info.stride] > 0)
        found.push([shared[pairs + manifold] - 1, manifold]);
    return found;
  }

  /** Gives the manifolds to `pairs`, in their order. */
  private unpackGroup(first: number, worlds: readonly PackedWorld[], pairs: readonly number[]): void {
    for (const [lane, { words, manifolds: parts }] of worlds.entries()) {
      const own = this.rowOf(first + lane).fill(0);
      let end = 0;
      for (const { start, length } of this.others) {
        own.set(words.subarray(end, end + length), start);
        end += length;
      }
      for (const [manifold, pair] of pairs.entries())
        parts.get(pair)?.forEach((part, i) => {
          own.set(part, this.byManifold[i].start + manifold * this.byManifold[i].length);
        });
    }
    if (this.byManifold.length === 0) return;
    const [shared, ofPairs, ofManifolds] = [
      this.rowOf(first),
      this.startOf(manifoldIndices),
      this.startOf(manifoldPairs),
    ];
    shared
      .fill(0, ofPairs, ofPairs + this.plan.pairs)
      .fill(0, ofManifolds, ofManifolds + this.capacity.manifolds);
    for (const [manifold, pair] of pairs.entries()) {
      shared[ofPairs + pair] = manifold + 1;
      shared[ofManifolds + manifold] = pair + 1;
    }
  }
}
