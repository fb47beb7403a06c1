/**
 * The order in which `implicit` visits contacts. Pairs are sorted into batches of one colour, each of which is solved in parallel.
 *
 * A GPU can wait for a batch only within a workgroup, or by ending a dispatch. So a large world is decomposed: a partition
 * divides space into subdomains, and a workgroup solves the pairs within one, colour after colour. The pairs that it cuts go
 * to the next partition, which is shifted against it. The few that all of them cut come last, as subdomain 0. That is still
 * exact Gauss–Seidel, at one dispatch for each partition and one for the rest, however many grains and colours there are.
 *
 * A CPU has no partitions. It takes the pairs in bands, whose grains stay in its cache through all the colours.
 */

import { fill, type SizedArray, type TableContents } from '../../kernel/binding.ts';
import {
  atomicCounter,
  type Bool,
  choose,
  eachItem,
  eachItemAlone,
  Int,
  type IntLike,
  int,
  once,
  type Routine,
  repeat,
  solo,
  table,
  variable,
  when,
} from '../../kernel/index.ts';
import { SMALL_WORLD } from '../../kernel/routine.ts';
import type { ParticleCapacity } from '../capacity.ts';
import { blockCount, blockCountFor, blockOf, neighbours } from '../particles/neighbours.ts';
import { keyStarts, planSort, sortArrays, sortByKey, sorted, sortKeys } from '../particles/sort.ts';
import { eachSubdomain, flags, onlyIf, particleCount, rounds } from '../particles/state.ts';
import { boundaryGrains, boundarySize } from './body-contacts.ts';
import { colourCount, edges } from './colouring.ts';

export interface Decomposition {
  readonly partitions: number;
  /** A power of two. With partitions, it must be enough for all pairs. */
  readonly pairsInBand: number;
}

/** The share of a bed's pairs that 0, 1 and 2 partitions leave. Three leave 0.2%, and are shifted as finely as the grid allows. */
const SHARES_LEFT = [1, 0.2, 0.025];

/** A GPU has partitions until the rest is a small world, which one workgroup can take. */
export const decompositionFor = (backend: 'cpu' | 'gpu', grains: number): Decomposition =>
  backend === 'cpu'
    ? { partitions: 0, pairsInBand: 2 ** 17 }
    : {
        partitions: SHARES_LEFT.filter((share) => share * grains > SMALL_WORLD).length,
        pairsInBand: 2 ** 30,
      };

/** One row. */
const decomposition = table('decomposition', { partitions: int, pairsInBand: int });

export const encodeDecomposition = (given: Decomposition): TableContents => fill(decomposition, [given]);

/** By grain: the last partition that has a pair of it. */
const lastPartitions = atomicCounter('lastPartitions', { partition: int });

export const maxSubdomains = (grains: number, { partitions }: Decomposition): number =>
  1 + partitions * blockCountFor(grains);

export const maxSorted = (grains: number, { pairs, touches }: ParticleCapacity): number =>
  grains + pairs + Math.min(grains, touches);

export function batchArrays(grains: number, capacity: ParticleCapacity, given: Decomposition): SizedArray[] {
  const subdomains = maxSubdomains(grains, given);
  const batches = capacity.colours * Math.ceil(capacity.pairs / given.pairsInBand);
  return [
    [lastPartitions, grains],
    ...sortArrays(maxSorted(grains, capacity), 2 * subdomains * (batches + 1)),
  ];
}

/** Of all partitions together, and subdomain 0. */
export const subdomainCount = (): Int => flags.get().partitions.mul(flags.get().subdomains).add(1);

// One sort orders the grains by their first subdomain, then the pairs by batch, then the grains near bodies by their last
// subdomain. A batch has two keys, so that pairs which are likely to be inactive come last, where a sweep skips four at a time.
const keyOfBatch = (batch: Int): Int => subdomainCount().add(batch.mul(2));
const keyOfBoundary = (subdomain: IntLike): Int =>
  keyOfBatch(subdomainCount().mul(flags.get().batches)).add(subdomain);

const firstBoundaryItem = (): Int => particleCount().add(neighbours.total());

const plan = solo('planBatches', {}, () => {
  const { partitions, pairsInBand } = decomposition.get();
  const bands = neighbours.total().add(pairsInBand).sub(1).quotient(pairsInBand);
  flags.set(0, { partitions, subdomains: blockCount(), batches: bands.mul(colourCount()) });
  planSort(firstBoundaryItem().add(boundarySize()), keyOfBoundary(subdomainCount()));
});

/** Beyond the last partition, it is 0. */
function subdomainOf(grain: Int, partition: Int): Int {
  const { partitions, subdomains } = flags.get();
  const subdomain = variable(int, 0);
  when(partition.lt(partitions), () => {
    const block = blockOf(grain, partition.toFloat().div(partitions.toFloat()));
    subdomain.set(partition.mul(subdomains).add(block).add(1));
  });
  return subdomain.get();
}

/** As if the pair were in subdomain 0. */
function keyOfPair(pair: Int, isInactive: Bool): Int {
  const { pairsInBand } = decomposition.get();
  const band = pair.bitAnd(Int.of(0).sub(pairsInBand)).toFloat().div(pairsInBand.toFloat()).toInt();
  return keyOfBatch(band.mul(colourCount()).add(edges.get(pair).colour)).add(choose(int, isInactive, 1, 0));
}

/** Moves a pair to the first subdomain that has both its grains, if any has. */
function assignSubdomain(pair: Int): void {
  const { first, second } = edges.get(pair);
  const subdomain = variable(int, 0);
  repeat(
    flags.get().partitions,
    (partition) => {
      const own = subdomainOf(first, partition);
      when(
        own.eq(subdomainOf(second, partition)),
        () => subdomain.set(own),
        () => {
          for (const grain of [first, second]) lastPartitions.atomicMax(grain, 'partition', partition.add(1));
        },
      );
    },
    () => subdomain.get().eq(0),
  );
  const item = particleCount().add(pair);
  sortKeys.set(item, { key: sortKeys.get(item).key.add(subdomain.get().mul(flags.get().batches).mul(2)) });
}

/** Once the pairs are coloured and the contacts with bodies listed. `write` is called with each pair and its row. */
export const sortIntoBatches = (
  isInactive: (pair: Int) => Bool,
  write: (pair: Int, row: Int) => void,
): Routine => [
  once('beginBatches', () => plan({})),
  eachItemAlone('keyGrains', particleCount, (grain) => {
    sortKeys.set(grain, { key: subdomainOf(grain, Int.of(0)) });
    lastPartitions.set(grain, { partition: 0 });
  }),
  eachItem('keyPairs', neighbours.total, (pair) =>
    sortKeys.set(particleCount().add(pair), { key: keyOfPair(pair, isInactive(pair)) }),
  ),
  onlyIf('partitions', eachItemAlone('assignSubdomains', neighbours.total, assignSubdomain)),
  eachItemAlone('keyBoundary', boundarySize, (i) => {
    const { grain } = boundaryGrains.get(i);
    const key = keyOfBoundary(subdomainOf(grain, lastPartitions.get(grain).partition));
    sortKeys.set(firstBoundaryItem().add(i), { key });
  }),
  sortByKey,
  eachItem('writeRows', neighbours.total, (row) =>
    write(sorted.get(row.add(particleCount())).item.sub(particleCount()), row),
  ),
];

/** Runs passes of the three kinds below, or others whose items a subdomain decides, for every subdomain in order. */
export const bySubdomain = (...passes: readonly Routine[]): Routine => [
  rounds('partitions', eachSubdomain('subdomains', passes)),
  passes,
];

const itemsOf = (key: Int): [Int, Int] => [keyStarts.get(key).start, keyStarts.get(key.add(1)).start];

const firstRowOf = (batch: Int): Int => keyStarts.get(keyOfBatch(batch)).start.sub(particleCount());

export const rowsOf = (subdomain: Int): [from: Int, to: Int] => [
  firstRowOf(subdomain.mul(flags.get().batches)),
  firstRowOf(subdomain.add(1).mul(flags.get().batches)),
];

/** Visits each grain before any of its pairs. `slot` numbers the grains in that order. */
export const eachGrainFirst = (name: string, visit: (grain: Int, slot: Int) => void): Routine =>
  eachItem(name, itemsOf, (slot) => visit(sorted.get(slot).item, slot));

export const eachRow = (name: string, visit: (row: Int) => void): Routine =>
  rounds(
    'batches',
    eachItem(name, (batch) => [firstRowOf(batch), firstRowOf(batch.add(1))], visit),
  );

/** Visits each grain that is near a body after all of its pairs. */
export const eachGrainLast = (name: string, visit: (grain: Int) => void): Routine =>
  eachItem(
    name,
    (subdomain) => itemsOf(keyOfBoundary(subdomain)),
    (slot) => visit(boundaryGrains.get(sorted.get(slot).item.sub(firstBoundaryItem())).grain),
  );
