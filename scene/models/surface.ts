/** The triangles of a model's shapes. */

import { add } from '../../engine/math/vector.ts';
import type { Shape } from '../../spherepack/collision/build.ts';
import { hullMesh } from '../../spherepack/collision/hull.ts';
import { boxMesh, prismMesh, sphereSheet } from '../../spherepack/geometry/primitives.ts';
import { type Mesh, pointsOf } from '../../spherepack/mesh.ts';

/** `facet` is the length of an edge on a sphere or a capsule, as a share of its radius. */
export function surfaceOf(shape: Exclude<Shape, { type: 'plane' }>, facet: number): Mesh {
  switch (shape.type) {
    case 'mesh':
      return shape.solid.mesh;
    case 'box':
      return boxMesh(shape.size);
    case 'cylinder':
      return prismMesh(shape.radius, shape.length);
    case 'sphere':
      return sphereSheet(shape.radius, facet * shape.radius);
    case 'capsule': {
      const ball = pointsOf(sphereSheet(shape.radius, facet * shape.radius));
      const caps = [-0.5, 0.5].flatMap((end) => ball.map((point) => add(point, [0, 0, end * shape.length])));
      return hullMesh(caps, 1e-4 * shape.radius);
    }
  }
}
