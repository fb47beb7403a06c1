/**
 * Greedy edge colouring of the contact graph. No two pairs of a colour share a grain, so Gauss–Seidel can solve a
 * colour in parallel, with a result that does not depend on threads.
 *
 * A pair keeps its colour while it lasts. A new one has a pseudo-random priority. Once that is the highest among the
 * uncoloured pairs of both its grains, it takes the lowest colour that neither has (after Jones and Plassmann 1993).
 */

import { fill, type SizedArray, type TableContents } from '../../kernel/binding.ts';
import {
  atomicCounter,
  type Bool,
  choose,
  eachItem,
  eachItemAlone,
  Int,
  type ItemRange,
  int,
  once,
  particleArray,
  type Routine,
  repeat,
  solo,
  table,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { asFlag, capacities, flags, haltIf, particleCount, sized, whileSet } from '../particles/state.ts';
import { forEachInTile, maxTiles, scan, tileCount, tileSize } from '../particles/tiles.ts';

/** So many colours are tracked as bits. Only a grain far larger than its neighbours needs more. */
export const BIT_COLOURS = 30;

/** A priority is a pair's index times an odd number, modulo a power of two: all differ, and neighbours' are unrelated. */
const [PRIORITY_RANGE, PRIORITY_FACTOR] = [2 ** 28, 165_902_235];

/** By pair: its grains, its colour, and 1 if it is likely to be inactive. */
export const edges = particleArray('edges', { first: int, second: int, colour: int, inactive: int });

/** By grain: its colours as bits, how many it has beyond those, and the highest priority among its uncoloured pairs. */
const vertices = atomicCounter('vertices', { used: int, extra: int, priority: int });
/** The pairs that have no colour yet; and once all have one, every pair in the order of the batches. */
const listed = particleArray('listedPairs', { pair: int });
const progress = atomicCounter('colouringProgress', { uncoloured: int, coloured: int, colours: int });
const summary = worldArray('colouringSummary', { waiting: int, colours: int });

export const colouringArrays = (grains: number, pairs: number): SizedArray[] => [
  ...sized(pairs, edges, listed),
  [vertices, grains],
  ...sized(1, progress, summary),
];

export const clearColours: Routine = eachItemAlone('clearColours', particleCount, (grain) => {
  vertices.set(grain, { used: 0, extra: 0, priority: 0 });
  when(grain.eq(0), () => progress.set(0, { uncoloured: 0, coloured: 0, colours: 0 }));
});

/** Solo code. `colour` is the one that the pair had, or negative. */
export function addEdge(pair: Int, first: Int, second: Int, colour: Int): void {
  const keeps = colour.ge(0).and(colour.lt(BIT_COLOURS));
  edges.set(pair, { first, second, colour: choose(int, keeps, colour, -1) });
  when(
    keeps,
    () => {
      for (const grain of [first, second]) vertices.atomicAdd(grain, 'used', Int.of(1).shiftLeft(colour));
      progress.atomicMax(0, 'colours', colour.add(1));
    },
    () => listed.set(progress.atomicAdd(0, 'uncoloured', 1), { pair }),
  );
}

const eachUncoloured = (
  name: string,
  visit: (pair: Int, grains: readonly Int[], priority: Int) => void,
): Routine =>
  eachItemAlone(
    name,
    () => progress.get().uncoloured,
    (index) => {
      const { pair } = listed.get(index);
      const { first, second, colour } = edges.get(pair);
      const priority = pair.mul(PRIORITY_FACTOR).bitAnd(PRIORITY_RANGE - 1);
      when(colour.lt(0), () => visit(pair, [first, second], priority.add(1)));
    },
  );

function assignColour(pair: Int, grains: readonly Int[], priority: Int): void {
  const [a, b] = grains.map((grain) => vertices.get(grain));
  when(a.priority.eq(priority).and(b.priority.eq(priority)), () => {
    const free = a.used.bitOr(b.used).complement().lowestBit();
    const isBit = free.lt(BIT_COLOURS);
    const extra = a.extra.max(b.extra);
    const colour = choose(int, isBit, free, extra.add(BIT_COLOURS));
    for (const [i, { used }] of [a, b].entries())
      when(
        isBit,
        () => vertices.set(grains[i], { used: used.bitOr(Int.of(1).shiftLeft(free)), priority: 0 }),
        () => vertices.set(grains[i], { extra: extra.add(1), priority: 0 }),
      );
    edges.set(pair, { colour });
    progress.atomicAdd(0, 'coloured', 1);
    progress.atomicMax(0, 'colours', colour.add(1));
  });
}

const summarize = solo('summarizeColouring', {}, () => {
  const { uncoloured: wanted, coloured, colours } = progress.get();
  summary.set(0, { waiting: wanted.sub(coloured), colours });
});

const review = once('reviewColouring', () => {
  summarize({});
  const { waiting, colours } = summary.get();
  flags.set(0, { colouring: asFlag(waiting.gt(0)) });
  haltIf(colours.gt(capacities.get().colourCapacity), 'out-of-colours');
});

/** Colours the edges that have no colour yet. */
export const colourPairs: Routine = [
  review,
  whileSet(
    'colouring',
    eachUncoloured('raisePriorities', (_, grains, priority) => {
      for (const grain of grains) vertices.atomicMax(grain, 'priority', priority);
    }),
    eachUncoloured('assignColour', assignColour),
    review,
  ),
];

const colourCount = (): Int => summary.get().colours;

/** A GPU takes a dispatch for each batch, and so has one band. */
const PAIRS_IN_BAND = { cpu: 2 ** 17, gpu: 2 ** 30 };

/** One row each. */
const banding = table('banding', { pairs: int });
const layout = worldArray('batchLayout', { bands: int, tilesInBand: int });

/** By batch, whether inactive, and tile of the band: how many pairs there are, and then where they go. */
const cursors = particleArray('batchCursors', { slot: int });
const starts = particleArray('batchStarts', { start: int });

/** The last band may be nearly empty, which at most doubles the tiles. */
export const cursorCount = (pairs: number, colours: number): number => colours * 2 * 2 * maxTiles(pairs) + 1;

export const bandingFor = (backend: 'cpu' | 'gpu'): TableContents =>
  fill(banding, [{ pairs: PAIRS_IN_BAND[backend] }]);

export const batchArrays = (pairs: number, colours: number): SizedArray[] => [
  [layout, 1],
  [cursors, cursorCount(pairs, colours)],
  [starts, colours * Math.ceil((2 * pairs) / PAIRS_IN_BAND.cpu + 1) + 1],
];

const firstCursorOf = (batch: Int): Int => batch.mul(layout.get().tilesInBand).mul(2);

function cursorsOf(tile: Int): (colour: Int, inactive: Int | number) => Int {
  const { tilesInBand } = layout.get();
  const band = tile.quotient(tilesInBand);
  const first = firstCursorOf(band.mul(colourCount())).add(tile).sub(band.mul(tilesInBand));
  return (colour, inactive) => colour.mul(2).add(inactive).mul(tilesInBand).add(first);
}

/**
 * Sorts coloured pairs into batches, which are solved one after another: by band of consecutive pairs, then by
 * colour. A band's grains stay in a CPU's cache through all its colours. Within a batch, pairs that are likely to be
 * inactive come last, where a sweep skips four at a time. `write` is called with each pair and its position in that
 * order.
 */
export function sortIntoBatches(
  pairs: () => Int,
  isInactive: (pair: Int) => Bool,
  write: (pair: Int, slot: Int) => void,
): Routine {
  const tiles = (): Int => tileCount(pairs());
  const layOut = solo('layOutBatches', {}, () => {
    const tilesInBand = banding.get().pairs.quotient(tileSize(pairs())).min(tiles()).max(1);
    const bands = tiles().add(tilesInBand).sub(1).quotient(tilesInBand);
    layout.set(0, { bands, tilesInBand });
  });
  function advance(tile: Int, visit?: typeof write): void {
    const cursorOf = cursorsOf(tile);
    forEachInTile(tile, pairs(), (pair) => {
      const { colour, inactive } = edges.get(pair);
      const cursor = cursorOf(colour, inactive);
      const { slot } = cursors.get(cursor);
      cursors.set(cursor, { slot: slot.add(1) });
      visit?.(pair, slot);
    });
  }
  function count(tile: Int): void {
    const cursorOf = cursorsOf(tile);
    repeat(colourCount(), (colour) => {
      for (const inactive of [0, 1]) cursors.set(cursorOf(colour, inactive), { slot: 0 });
    });
    advance(tile);
  }
  return [
    eachItem('classifyPairs', pairs, (pair) =>
      edges.set(pair, { inactive: choose(int, isInactive(pair), 1, 0) }),
    ),
    once('planBatches', () => {
      layOut({});
      flags.set(0, { batches: layout.get().bands.mul(colourCount()) });
    }),
    eachItemAlone('countBatches', () => layout.get().bands.mul(layout.get().tilesInBand), count),
    scan('batches', {
      count: () => firstCursorOf(flags.get().batches),
      read: (cursor) => cursors.get(cursor).slot,
      write: (cursor, slot) => cursors.set(cursor, { slot }),
    }),
    eachItemAlone(
      'markBatches',
      () => flags.get().batches.add(1),
      (batch) => starts.set(batch, { start: cursors.get(firstCursorOf(batch)).slot }),
    ),
    eachItemAlone('placeInBatches', tiles, (tile) =>
      advance(tile, (pair, slot) => listed.set(slot, { pair })),
    ),
    eachItem('writeBatches', pairs, (slot) => write(listed.get(slot).pair, slot)),
  ];
}

/** For a pass within `rounds('batches')`: the positions of one batch. */
export const oneBatch: ItemRange = (batch) => {
  const startOf = (of: Int): Int => starts.get(of.min(flags.get().batches)).start;
  return [startOf(batch), startOf(batch.add(1))];
};
