/**
 * Parallel reductions and prefix sums, in three levels: a thread takes a tile of items in order, a thread takes a fold
 * of tiles, and one thread combines the folds. The tiling depends only on the number of items, so floating-point sums
 * are the same on any number of threads.
 */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  coarse,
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
  variable,
  worldArray,
} from '../../kernel/index.ts';

const SMALLEST_TILE = 16;

/** A multiple of four near √count / 4. */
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

const TILES_IN_FOLD = 32;

export const foldCount = (tiles: Int): Int => tiles.add(TILES_IN_FOLD - 1).quotient(TILES_IN_FOLD);

/** A fold's sum takes the place of this tile's. */
export const firstTileOf = (fold: Int): Int => fold.mul(TILES_IN_FOLD);

export function forEachInFold(fold: Int, tiles: Int, visit: (tile: Int) => void): void {
  const first = firstTileOf(fold);
  repeat(tiles.sub(first).min(TILES_IN_FOLD), (k) => visit(first.add(k)));
}

/** A reduction of records. A record of zeros must be the identity of `combine`. */
export class TiledReduction<F extends Fields> {
  readonly parts;
  /** The pass that must come between writing the tiles' parts and `total`. */
  readonly fold: Routine;
  private readonly whole;
  private readonly gather;

  constructor(
    name: string,
    private readonly tiles: () => Int,
    private readonly fields: F,
    private readonly combine: (a: SymbolicRecord<F>, b: SymbolicRecord<F>) => GivenRecord<F>,
  ) {
    this.parts = particleArray(`${name}Parts`, fields);
    this.whole = worldArray(name, fields);
    const folds = (): Int => foldCount(tiles());
    this.fold = eachItemAlone(`${name}Fold`, folds, (fold) => {
      const sum = this.over((add) => forEachInFold(fold, tiles(), (tile) => add(this.parts.get(tile))));
      this.parts.set(firstTileOf(fold), sum);
    });
    this.gather = solo(name, {}, () => {
      const sum = this.over((add) => repeat(folds(), (fold) => add(this.parts.get(firstTileOf(fold)))));
      this.whole.set(0, sum);
    });
  }

  /** Passes over `count` items, which leave only `total` to do. */
  pass(name: string, count: () => Int, recordOf: (item: Int) => SymbolicRecord<F>): Routine {
    const sumTiles = eachItem(name, this.tiles, (tile) => {
      const sum = this.over((add) => forEachInTile(tile, count(), (item) => add(recordOf(item))));
      this.parts.set(tile, sum);
    });
    return [coarse(sumTiles), this.fold];
  }

  /** Lockstep code. Combines the folds. */
  total(): SymbolicRecord<F> {
    this.gather({});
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

  /** Combines whatever `visit` adds. */
  private over(visit: (add: (part: SymbolicRecord<F>) => void) => void): GivenRecord<F> {
    const sofar = variable(struct(this.fields));
    visit((part) => sofar.update((now) => this.combine(now, part)));
    return sofar.get() as GivenRecord<F>;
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

/** Scans never overlap, so all share these. Each holds a sum, and then the sum of those before it in its fold, or in all. */
const tileSums = particleArray('tileSums', { sum: int });
const foldSums = particleArray('foldSums', { sum: int });
const scanTotal = worldArray('scanTotal', { total: int });

export const scanArrays = (longest: number): SizedArray[] => [
  [tileSums, maxTiles(longest)],
  [foldSums, Math.ceil(maxTiles(longest) / TILES_IN_FOLD)],
  [scanTotal, 1],
];

/** Replaces the sums that `forEach` visits by those of the ones before, and gives their total. */
function accumulate(sums: typeof tileSums, forEach: (visit: (index: Int) => void) => void): Int {
  const total = variable(int, 0);
  forEach((index) => {
    const { sum } = sums.get(index);
    sums.set(index, { sum: total.get() });
    total.update((before) => before.add(sum));
  });
  return total.get();
}

/** An exclusive prefix sum. */
export function scan(name: string, { count, read, write, check }: Scan): Routine {
  const tiles = (): Int => tileCount(count());
  const folds = (): Int => foldCount(tiles());
  const sumTiles = eachItemAlone(`${name}Sum`, tiles, (tile) => {
    const sum = variable(int, 0);
    forEachInTile(tile, count(), (item) => sum.update((sofar) => sofar.add(read(item))));
    tileSums.set(tile, { sum: sum.get() });
  });
  const scanFolds = solo(`${name}Folds`, {}, () => {
    const total = accumulate(foldSums, (visit) => repeat(folds(), visit));
    scanTotal.set(0, { total });
    write(count(), total);
  });
  const spread = eachItemAlone(`${name}Spread`, tiles, (tile) => {
    const before = variable(int, foldSums.get(tile.quotient(TILES_IN_FOLD)).sum.add(tileSums.get(tile).sum));
    forEachInTile(tile, count(), (item) => {
      const own = Int.of(read(item));
      write(item, before.get());
      before.update((sofar) => sofar.add(own));
    });
  });
  return [
    coarse(sumTiles),
    eachItemAlone(`${name}Fold`, folds, (fold) =>
      foldSums.set(fold, { sum: accumulate(tileSums, (visit) => forEachInFold(fold, tiles(), visit)) }),
    ),
    once(`${name}Total`, () => {
      scanFolds({});
      check?.(scanTotal.get().total);
    }),
    coarse(spread),
  ];
}
