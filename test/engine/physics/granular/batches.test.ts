import { expect, test } from 'vitest';
import { decompositionFor } from '../../../../engine/physics/granular/batches.ts';
import { edges } from '../../../../engine/physics/granular/colouring.ts';
import { blockCountFor } from '../../../../engine/physics/particles/neighbours.ts';
import { sorted, sortKeys } from '../../../../engine/physics/particles/sort.ts';
import { readGrains } from '../../../../engine/simulation/grain-view.ts';
import { AGREEMENT, largestDifference, stepOfStirredBed } from './stirred-bed.ts';

/** With three partitions, its keys have three digits. */
const SIZE = [30, 30, 10];
const COUNT = SIZE[0] * SIZE[1] * SIZE[2];

const integers = ({ buffer, byteOffset, length }) => Array.from(new Int32Array(buffer, byteOffset, length));

/** The velocities, and the grains, pairs and grains near bodies, each with the subdomain and batch that the sort gave it. */
async function decomposed(partitions, pairsInBand = 2 ** 30) {
  return stepOfStirredBed(SIZE, 'cpu', { partitions, pairsInBand }, async (batch, topology) => {
    const [view] = await readGrains(batch, topology);
    let pairCount = 0;
    view.forEachPair(() => pairCount++);
    const items = COUNT + pairCount;
    const [arrays] = await batch.read([
      [edges, pairCount],
      [sortKeys, items],
      [sorted, items],
    ]);
    const [ends, keys, order] = arrays.map(integers);
    const colours = 1 + ends.reduce((most, word, i) => (i % 3 === 2 ? Math.max(most, word) : most), 0);
    const pairs = keys.slice(COUNT).map((key, pair) => {
      const batch = (key - 1 - partitions * blockCountFor(COUNT)) >> 1;
      return { grains: ends.slice(3 * pair, 3 * pair + 2), batch, subdomain: Math.floor(batch / colours) };
    });
    return { velocities: view.velocities.slice(), keys, order, pairs };
  });
}

const whole = await decomposed(0);

test.each([
  [1, 0.2],
  [2, 0.025],
  [3, 0.002],
])(
  'with %i partitions, what runs side by side shares no grain, the rest is under %f, and the solution is the same',
  async (partitions, share) => {
    const { velocities, keys, order, pairs } = await decomposed(partitions);
    expect(order.join()).toBe([...keys.keys()].sort((a, b) => keys[a] - keys[b]).join());

    // A grain's own key is its subdomain in the first partition.
    const owners = new Map(keys.slice(0, COUNT).map((subdomain, grain) => [`1 ${grain}`, subdomain]));
    const [taken, clashes] = [new Set(), []];
    for (const { grains, batch, subdomain } of pairs)
      for (const grain of grains) {
        const place = `${Math.ceil(subdomain / blockCountFor(COUNT))} ${grain}`;
        if (taken.has(batch * COUNT + grain) || (owners.get(place) ?? subdomain) !== subdomain)
          clashes.push(grain);
        owners.set(place, subdomain);
        taken.add(batch * COUNT + grain);
      }
    expect(clashes).toEqual([]);
    expect(pairs.filter(({ subdomain }) => subdomain === 0).length / pairs.length).toBeLessThan(share);
    expect(largestDifference(velocities, whole.velocities)).toBeLessThan(AGREEMENT);
  },
);

test('bands change the order of the pairs, and not the solution', async () => {
  const { velocities, order } = await decomposed(0, 4096);
  expect(order.join()).not.toBe(whole.order.join());
  expect(largestDifference(velocities, whole.velocities)).toBeLessThan(AGREEMENT);
});

test('a GPU has more partitions for more grains', () => {
  const partitions = [4000, 10_000, 50_000, 1e6].map((grains) => decompositionFor('gpu', grains).partitions);
  expect(partitions).toEqual([0, 1, 2, 3]);
});
