import { HUGE } from '../../src/kernel/index.ts';
import { add, distance, scale, subtract, type Vector, ZERO } from '../../src/math/vector.ts';
import type { SphereTree } from '../../src/physics/collision/collider.ts';
import { centerOf } from '../mesh.ts';
import { Box, buildTree } from './hierarchy.ts';

export interface Sphere {
  readonly center: Vector;
  readonly radius: number;
}

const REFINEMENTS = 12;

/** Covers the rounding of centres to single precision. */
const PADDING = 1 + 1e-6;

/** A nearly smallest sphere around spheres: step towards the farthest, by less each time (Bădoiu and Clarkson 2003). */
function enclose(spheres: readonly Sphere[], start: Vector): Sphere {
  if (spheres.length === 1) return { center: spheres[0].center, radius: spheres[0].radius };
  let best: Sphere = { center: start, radius: Infinity };
  for (let step = 0, center = start; step < REFINEMENTS; step++) {
    let [farthest, radius] = [spheres[0], 0];
    for (const sphere of spheres) {
      const reach = distance(sphere.center, center) + sphere.radius;
      if (reach > radius) [farthest, radius] = [sphere, reach];
    }
    if (radius < best.radius) best = { center, radius };
    center = add(center, scale(subtract(farthest.center, center), 1 / (2 * step + 6)));
  }
  return { center: best.center, radius: best.radius * PADDING };
}

/** A tree whose leaves are the spheres themselves, and refer to them by index. */
export function sphereTreeOf(spheres: readonly Sphere[]): SphereTree {
  const items = spheres.map(({ center, radius }, index) => {
    const half: Vector = [radius, radius, radius];
    return { center, radius, index, min: subtract(center, half), max: add(center, half) };
  });
  return buildTree(items, {
    leafSize: 1,
    unused: { center: ZERO, radius: -HUGE },
    fit: (group) => enclose(group, centerOf(Box.around(group))),
    leaf: ([{ index }]) => index,
  });
}
