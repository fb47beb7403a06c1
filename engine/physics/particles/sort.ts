/** A stable radix sort of items by integer keys, least significant digit first. Its order does not depend on threads. */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  choose,
  coarse,
  eachItemAlone,
  Int,
  int,
  loopWhile,
  once,
  particleArray,
  type Routine,
  repeat,
  solo,
  variable,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { flags, whileSet } from './state.ts';
import { forEachInTile, maxTiles, scan, tileCount } from './tiles.ts';

const RADIX = 64;

/** By item. */
export const sortKeys = particleArray('sortKeys', { key: int });
/** The items in order. It is twice their number long: each digit reads one half and writes the other. */
export const sorted = particleArray('sorted', { item: int });
/** By key, and one more: where its items start in that order. */
export const keyStarts = particleArray('keyStarts', { start: int });

/** By digit, then tile: how many items there are, and then where they go. */
const cursors = particleArray('sortCursors', { slot: int });

/** One row. `unit` is the place value of the digit at hand, which takes `digits` values and is written from `target` on. */
const state = worldArray('sortState', { items: int, keys: int, unit: int, digits: int, target: int });

export const cursorCount = (items: number): number => RADIX * maxTiles(items) + 1;

export const sortArrays = (items: number, keys: number): SizedArray[] => [
  [sortKeys, items],
  [sorted, 2 * items],
  [keyStarts, keys + 1],
  [cursors, cursorCount(items)],
  [state, 1],
];

function beginDigit(unit: Int, target: Int): void {
  const digits = state.get().keys.add(unit).sub(1).quotient(unit).min(RADIX);
  state.set(0, { unit, digits, target });
}

/** Solo code, in a pass that runs once. Keys are from 0 up to `keys`. The last digit is to end in the first half. */
export function planSort(items: Int, keys: Int): void {
  const [beyond, target] = [variable(int, RADIX), variable(int, 0)];
  loopWhile(
    () => beyond.get().lt(keys),
    () => {
      beyond.update((unit) => unit.mul(RADIX));
      target.update((half) => items.sub(half));
    },
  );
  state.set(0, { items, keys });
  beginDigit(Int.of(1), target.get());
  flags.set(0, { sorting: 1 });
}

const nextDigit = solo('nextDigit', {}, () => {
  const { items, keys, unit, target } = state.get();
  flags.set(0, { sorting: choose(int, unit.mul(RADIX).lt(keys), 1, 0) });
  beginDigit(unit.mul(RADIX), items.sub(target));
});

const tiles = (): Int => tileCount(state.get().items);

/** Takes the next slot for each item of a tile. */
function advance(tile: Int, place?: (item: Int, slot: Int) => void): void {
  const { items, unit, target } = state.get();
  const stride = tiles();
  forEachInTile(tile, items, (index) => {
    const item = choose(int, unit.eq(1), index, sorted.get(items.sub(target).add(index)).item);
    const digit = sortKeys
      .get(item)
      .key.quotient(unit)
      .bitAnd(RADIX - 1);
    const cursor = digit.mul(stride).add(tile);
    const { slot } = cursors.get(cursor);
    cursors.set(cursor, { slot: slot.add(1) });
    place?.(item, target.add(slot));
  });
}

const countDigits = eachItemAlone('countDigits', tiles, (tile) => {
  const stride = tiles();
  repeat(state.get().digits, (digit) => cursors.set(digit.mul(stride).add(tile), { slot: 0 }));
  advance(tile);
});

const placeByDigit = eachItemAlone('placeByDigit', tiles, (tile) =>
  advance(tile, (item, slot) => sorted.set(slot, { item })),
);

/** By bisection. */
function findStart(key: Int): void {
  const [low, high] = [variable(int, 0), variable(int, state.get().items)];
  loopWhile(
    () => low.get().lt(high.get()),
    () => {
      const middle = low.get().add(high.get()).quotient(2);
      when(
        sortKeys.get(sorted.get(middle).item).key.lt(key),
        () => low.set(middle.add(1)),
        () => high.set(middle),
      );
    },
  );
  keyStarts.set(key, { start: low.get() });
}

/** After `planSort`, and once `sortKeys` are written. */
export const sortByKey: Routine = [
  whileSet(
    'sorting',
    coarse(countDigits),
    scan('digits', {
      count: () => state.get().digits.mul(tiles()),
      read: (cursor) => cursors.get(cursor).slot,
      write: (cursor, slot) => cursors.set(cursor, { slot }),
    }),
    coarse(placeByDigit),
    once('endDigit', () => nextDigit({})),
  ),
  eachItemAlone('findKeyStarts', () => state.get().keys.add(1), findStart),
];
