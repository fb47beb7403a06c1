/**
 * Parallel reductions and prefix sums. Each thread takes a tile of items in order, and one thread then combines the
 * tiles. The tiling depends only on the number of items, so floating-point sums are the same on any number of
 * threads.
 */

import { fill, type SizedArray, type TableContents } from '../../kernel/binding.ts';
import {
  type Bool,
  eachItem,
  eachItemAlone,
  type Fields,
  type GivenRecord,
  Int,
  type IntLike,
  int,
  once,
  particleArray,
  type Routine,
  repeat,
  type SymbolicRecord,
  solo,
  struct,
  table,
  variable,
  worldArray,
} from '../../kernel/index.ts';

const SMALLEST_TILE = 16;

/** A multiple of four near √count / 4, which balances the two levels on a GPU. */
export const tileSize = (count: Int): Int => count.toFloat().sqrt().div(16).toInt().mul(4).max(SMALLEST_TILE);

export const tileCount = (count: Int): Int => count.add(tileSize(count)).sub(1).quotient(tileSize(count));

/** No number of items up to `count` has more tiles than this. */
export const maxTiles = (count: number): number => Math.ceil(5 * Math.sqrt(count)) + 2;

export function tileAt(tile: Int, count: Int): { first: Int; length: Int } {
  const first = tile.mul(tileSize(count));
  return { first, length: count.sub(first).min(tileSize(count)) };
}

export function forEachInTile(tile: Int, count: Int, visit: (item: Int) => void): void {
  const { first, length } = tileAt(tile, count);
  repeat(length, (k) => visit(first.add(k)));
}

/** One row: how many tiles a thread combines before one thread combines the rest. A CPU's thread is fast enough alone. */
const folding = table('folding', { tiles: int });

export const foldingFor = (backend: 'cpu' | 'gpu'): TableContents =>
  fill(folding, [{ tiles: backend === 'gpu' ? 32 : 1 }]);

export const isFolded = (): Bool => folding.get().tiles.gt(1);

/** A reduction of records. A record of zeros must be the identity of `combine`. */
export class TiledReduction<F extends Fields> {
  readonly parts;
  private readonly whole;
  private readonly gather;
  private readonly gatherFolded;
  /** A pass that adds a level to the reduction, and need run only where `isFolded`. `foldedTotal` follows it. */
  readonly fold: Routine;

  constructor(
    name: string,
    readonly tiles: () => Int,
    private readonly fields: F,
    private readonly combine: (a: SymbolicRecord<F>, b: SymbolicRecord<F>) => GivenRecord<F>,
  ) {
    this.parts = particleArray(`${name}Parts`, fields);
    this.whole = worldArray(name, fields);
    const sumOf = (count: Int, tileAt: (index: Int) => Int) =>
      this.over((add) => repeat(count, (index) => add(this.parts.get(tileAt(index))))) as GivenRecord<F>;
    const width = (): Int => folding.get().tiles;
    const folds = (): Int => tiles().add(width()).sub(1).quotient(width());
    this.gather = solo(name, {}, () =>
      this.whole.set(
        0,
        sumOf(tiles(), (tile) => tile),
      ),
    );
    this.gatherFolded = solo(name, {}, () =>
      this.whole.set(
        0,
        sumOf(folds(), (fold) => fold.mul(width())),
      ),
    );
    this.fold = eachItemAlone(`${name}Fold`, folds, (fold) => {
      const first = fold.mul(width());
      this.parts.set(
        first,
        sumOf(tiles().sub(first).min(width()), (k) => first.add(k)),
      );
    });
  }

  /** Combines whatever `visit` adds. */
  over(visit: (add: (part: SymbolicRecord<F>) => void) => void): SymbolicRecord<F> {
    const sofar = variable(struct(this.fields));
    visit((part) => sofar.update((now) => this.combine(now, part)));
    return sofar.get();
  }

  /** A pass over `count` items, which writes each tile's part. */
  pass(name: string, count: () => Int, recordOf: (item: Int) => SymbolicRecord<F>): Routine {
    return eachItem(name, this.tiles, (tile) => {
      const part = this.over((add) => forEachInTile(tile, count(), (item) => add(recordOf(item))));
      this.parts.set(tile, part as GivenRecord<F>);
    });
  }

  /** Lockstep code. Combines the tiles' parts. */
  total(): SymbolicRecord<F> {
    this.gather({});
    return this.latest();
  }

  foldedTotal(): SymbolicRecord<F> {
    this.gatherFolded({});
    return this.latest();
  }

  /** What `total` last gave. */
  latest(): SymbolicRecord<F> {
    return this.whole.get();
  }

  sized(tiles: number): SizedArray[] {
    return [
      [this.parts, tiles],
      [this.whole, 1],
    ];
  }
}

export interface Scan {
  count(): Int;
  read(item: Int): IntLike;
  /** Takes the sum of all before an item; and at the end, for the item after the last, the total. */
  write(item: Int, before: Int): void;
  /** Lockstep code, which runs before anything but the total is written. */
  check?(total: Int): void;
}

/** Scans never overlap, so all share these. */
const tileSums = particleArray('tileSums', { sum: int });
const scanTotal = worldArray('scanTotal', { total: int });

export const scanArrays = (longest: number): SizedArray[] => [
  [tileSums, maxTiles(longest)],
  [scanTotal, 1],
];

/** An exclusive prefix sum, in three passes. */
export function scan(name: string, { count, read, write, check }: Scan): Routine {
  const tiles = (): Int => tileCount(count());
  const scanTiles = solo(`${name}Tiles`, {}, () => {
    const total = variable(int, 0);
    repeat(tiles(), (tile) => {
      const { sum } = tileSums.get(tile);
      tileSums.set(tile, { sum: total.get() });
      total.update((before) => before.add(sum));
    });
    scanTotal.set(0, { total: total.get() });
    write(count(), total.get());
  });
  return [
    eachItemAlone(`${name}Sum`, tiles, (tile) => {
      const sum = variable(int, 0);
      forEachInTile(tile, count(), (item) => sum.update((sofar) => sofar.add(read(item))));
      tileSums.set(tile, { sum: sum.get() });
    }),
    once(`${name}Total`, () => {
      scanTiles({});
      check?.(scanTotal.get().total);
    }),
    eachItemAlone(`${name}Spread`, tiles, (tile) => {
      const before = variable(int, tileSums.get(tile).sum);
      forEachInTile(tile, count(), (item) => {
        const own = Int.of(read(item));
        write(item, before.get());
        before.update((sofar) => sofar.add(own));
      });
    }),
  ];
}
