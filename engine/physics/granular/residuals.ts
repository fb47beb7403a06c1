/** For `implicit`: the sums over all contacts by which a sweep is judged. */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  coarse,
  eachItemAlone,
  Float,
  float,
  type Int,
  int,
  LANES,
  particleArray,
  type Routine,
  repeat,
  variable,
  wideVariable,
} from '../../kernel/index.ts';
import { neighbours } from '../particles/neighbours.ts';
import { forEachInTile, maxTiles, TiledReduction, tileAt, tileCount, tileSize } from '../particles/tiles.ts';
import { rowsOf, subdomainCount } from './batches.ts';
import { bodyContactImpulses, bodyContacts } from './body-contacts.ts';
import { pairResiduals } from './pairs.ts';

/** By tile of the pairs: its rows. A tile is cut in two where a subdomain begins, so that each sums its own. */
const rowTiles = particleArray('rowTiles', { from: int, to: int });

const rowsInTile = (): Int => tileSize(neighbours.total());
const pairTiles = (): Int => neighbours.total().quotient(rowsInTile()).add(subdomainCount());
const bodyContactTiles = (): Int => tileCount(bodyContacts.total());

function tilesOf(subdomain: Int): [from: Int, to: Int] {
  const [first, last] = rowsOf(subdomain).map((row) => row.quotient(rowsInTile()).add(subdomain));
  return [first, last.add(1)];
}

/** After the pairs are sorted. */
export const tileRows = eachItemAlone('tileRows', subdomainCount, (subdomain) => {
  const [[from, to], [first, last], size] = [rowsOf(subdomain), tilesOf(subdomain), rowsInTile()];
  repeat(last.sub(first), (k) => {
    const start = first.add(k).sub(subdomain).mul(size);
    rowTiles.set(first.add(k), { from: start.max(from), to: start.add(size).min(to) });
  });
});

/**
 * The sum of squared residuals; their mean over the worst tile, which keeps a large calm bed from hiding a small
 * active region; and the excess duality gap. Judging by the worst tile alone would double the sweeps of a settled
 * pile.
 */
export const residuals = new TiledReduction(
  'residuals',
  () => pairTiles().add(bodyContactTiles()),
  { sum: float, worst: float, excess: float },
  (a, b) => ({
    sum: a.sum.add(b.sum),
    worst: a.worst.max(b.worst),
    excess: a.excess.add(b.excess),
  }),
);

export function residualArrays(pairs: number, subdomains: number, contacts: number): SizedArray[] {
  const tiles = maxTiles(pairs) + subdomains;
  return [[rowTiles, tiles], ...residuals.sized(tiles + maxTiles(contacts))];
}

/** Within `bySubdomain`, after the pairs. */
export const sumPairResiduals = eachItemAlone('sumPairResiduals', tilesOf, (tile) => {
  const { from, to } = rowTiles.get(tile);
  const first = from.quotient(LANES);
  const [sums, excesses] = [wideVariable(float, 0), wideVariable(float, 0)];
  // Rows count from the tile's first block, since a float would not hold every row of a large world.
  const [low, high] = [from, to].map((row) => row.sub(first.mul(LANES)).toFloat());
  const rows = wideVariable(
    float,
    Float.fromLanes((lane) => lane),
  );
  repeat(
    to
      .add(LANES - 1)
      .quotient(LANES)
      .sub(first),
    (block) => {
      const { residual, excess } = pairResiduals.getBlock(first.add(block));
      const isOwn = rows.get().ge(low).and(rows.get().lt(high));
      sums.update((sofar) => sofar.add(isOwn.select(residual, 0)));
      excesses.update((sofar) => sofar.add(isOwn.select(excess, 0)));
      rows.update((last) => last.add(LANES));
    },
  );
  const [sum, excess] = [sums, excesses].map((four) =>
    [0, 1, 2, 3].map((lane) => four.get().lane(lane)).reduce((a, b) => a.add(b)),
  );
  const length = rowsInTile().min(neighbours.total()).max(1);
  residuals.parts.set(tile, { sum, worst: sum.div(length.toFloat()), excess });
});

const sumBodyResiduals = eachItemAlone('sumBodyResiduals', bodyContactTiles, (tile) => {
  const [sum, excess] = [variable(float, 0), variable(float, 0)];
  forEachInTile(tile, bodyContacts.total(), (contact) => {
    sum.update((sofar) => sofar.add(bodyContactImpulses.get(contact).residual));
    excess.update((sofar) => sofar.add(bodyContactImpulses.get(contact).excess));
  });
  const worst = sum.get().div(tileAt(tile, bodyContacts.total()).length.toFloat());
  residuals.parts.set(pairTiles().add(tile), { sum: sum.get(), worst, excess: excess.get() });
});

/** After all subdomains. It leaves only `residuals.total` to do. */
export const sumResiduals: Routine = [coarse(sumBodyResiduals), residuals.fold];
