/**
 * The mixture's estimate of its own Hellinger distance from the truth, on the full fit of position.
 *
 * The linear part of the outcome is integrated exactly. Of the rest, a node's error is about its difference from its
 * nearest neighbour, and the nodes' errors add up as independent ones do.
 */
import type { Dense } from '../../src/math/dense.ts';
import { linearPart } from '../../src/math/regression.ts';
import type { Mechanism } from '../../src/world.ts';
import type { Cloud } from './cloud.ts';
import { LEADING_AXES } from './lattice.ts';
import { signaturesOf, whitenedPositions } from './signature.ts';

function nearestTo(places: Dense, own: number): number {
  let nearest = own;
  for (let other = 0, least = Infinity; other < places.rows; other++) {
    const apart = places.squaredDistance(own, other);
    if (other === own || apart >= least) continue;
    nearest = other;
    least = apart;
  }
  return nearest;
}

/** From 0 to 1, for the valid nodes. The weight that they lack might have gone anywhere. */
export function trustIn(cloud: Cloud, mechanism: Mechanism, translations: Dense): number {
  const { places, scores, shares, weight } = cloud;
  const positions = whitenedPositions(cloud, mechanism, translations);
  const residuals = signaturesOf(positions).plus(signaturesOf(linearPart(scores, positions, shares)), -1);
  const leading = places.sliceColumns(0, Math.min(places.columns, LEADING_AXES));
  const variance = shares.reduce(
    (sum, share, node) => sum + (share ** 2 * residuals.squaredDistance(node, nearestTo(leading, node))) / 2,
    0,
  );
  const overlap = Math.sqrt(weight) * Math.exp(-variance / 8);
  return overlap > 1 - 1e-12 ? 1 : 1 - Math.sqrt(1 - overlap);
}
