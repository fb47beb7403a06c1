/**
 * Greedy edge colouring of the contact graph. No two pairs of a colour share a grain, so Gauss–Seidel can solve a
 * colour in parallel, with a result that does not depend on threads.
 *
 * A pair keeps its colour while it lasts. A new one has a pseudo-random priority. Once that is the highest among the
 * uncoloured pairs of both its grains, it takes the lowest colour that neither has (after Jones and Plassmann 1993).
 */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  atomicCounter,
  choose,
  eachItemAlone,
  Int,
  int,
  once,
  particleArray,
  type Routine,
  solo,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { sorted } from '../particles/sort.ts';
import { asFlag, capacities, flags, haltIf, particleCount, sized, whileSet } from '../particles/state.ts';

/** So many colours are tracked as bits. Only a grain far larger than its neighbours needs more. */
export const BIT_COLOURS = 30;

/** A priority is a pair's index times an odd number, modulo a power of two: all differ, and neighbours' are unrelated. */
const [PRIORITY_RANGE, PRIORITY_FACTOR] = [2 ** 28, 165_902_235];

/** By pair: its grains and its colour. */
export const edges = particleArray('edges', { first: int, second: int, colour: int });

/** By grain: its colours as bits, how many it has beyond those, and the highest priority among its uncoloured pairs. */
const vertices = atomicCounter('vertices', { used: int, extra: int, priority: int });
/** The pairs that have no colour yet. They borrow the memory of the sort, which comes after. */
const uncoloured = sorted;
const progress = atomicCounter('colouringProgress', { uncoloured: int, coloured: int, colours: int });
const summary = worldArray('colouringSummary', { waiting: int, colours: int });

export const colouringArrays = (grains: number, pairs: number): SizedArray[] => [
  [edges, pairs],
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
    () => uncoloured.set(progress.atomicAdd(0, 'uncoloured', 1), { item: pair }),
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
      const pair = uncoloured.get(index).item;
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

export const colourCount = (): Int => summary.get().colours;
