/** The surfaces of a task's bodies at their nominal sizes, as triangles in their own frames. */

import {
  add,
  cross,
  dot,
  normalize,
  scale,
  subtract,
  times,
  type Vector,
} from '../../../engine/math/vector.ts';
import type { Shape } from '../../../spherepack/collision/build.ts';
import { boxMesh, prismMesh, sphereSheet } from '../../../spherepack/geometry/primitives.ts';
import type { SurfacePoint } from '../../../spherepack/geometry/samples.ts';
import { TriangleTree } from '../../../spherepack/geometry/triangle-tree.ts';
import { areaNormal, cornersOf, type Mesh, resolutionOf } from '../../../spherepack/mesh.ts';
import { lazy } from '../../../spherepack/util.ts';
import type { GraspModel, Setup } from '../model.ts';

/** The edges of a ball's triangles, as a fraction of its radius. Their flats lie under 1% of it inside. */
const BALL_EDGE = 0.2;

/** A ball whose halves are so far apart along z. */
function capsuleMesh(radius: number, length: number): Mesh {
  const { vertices, triangles } = sphereSheet(radius, BALL_EDGE * radius);
  return { vertices: vertices.map((x, i) => (i % 3 === 2 ? x + (Math.sign(x) * length) / 2 : x)), triangles };
}

function treeOf(shape: Shape, stretch: Vector): TriangleTree {
  switch (shape.type) {
    case 'plane':
      throw new TypeError('a plane has no triangles');
    case 'box':
      return new TriangleTree(boxMesh(times(shape.size, stretch)));
    case 'cylinder':
      return new TriangleTree(prismMesh(shape.radius * stretch[0], shape.length * stretch[2]));
    case 'sphere':
      return new TriangleTree(capsuleMesh(shape.radius * stretch[0], 0));
    case 'capsule':
      return new TriangleTree(capsuleMesh(shape.radius * stretch[0], shape.length * stretch[2]));
    case 'mesh': {
      const { vertices, triangles } = shape.solid.mesh;
      if (stretch[0] === 1) return shape.solid.tree();
      return new TriangleTree({ vertices: vertices.map((x) => x * stretch[0]), triangles });
    }
  }
}

/** By body other than a plane. Each is built when it is first asked for. */
export type Surfaces = readonly (() => TriangleTree)[];

export const surfacesOf = ({ shapes }: Setup, { nominal }: GraspModel): Surfaces =>
  nominal.map(({ stretch }, body) => lazy(() => treeOf(shapes[body].shape, stretch)));

export interface RayExit extends SurfacePoint {
  /** From the ray's start. */
  readonly distance: number;
}

/** Finds each place where a ray leaves the solid within `range`, the nearest first. */
export function rayCaster(tree: TriangleTree): (from: Vector, direction: Vector, range: number) => RayExit[] {
  const margin = resolutionOf(tree.mesh);
  return (from, direction, range) => {
    const exits: RayExit[] = [];
    for (const triangle of tree.trianglesAlong(from, direction, margin)) {
      const corners = cornersOf(tree.mesh, triangle);
      const normal = normalize(areaNormal(corners));
      const facing = dot(normal, direction);
      const distance = (dot(normal, corners[0]) - dot(normal, from)) / facing;
      if (!(facing > 0 && distance > 0 && distance <= range)) continue;
      const point = add(from, scale(direction, distance));
      const isInside = corners.every(
        (corner, i) =>
          dot(cross(subtract(corners[(i + 1) % 3], corner), subtract(point, corner)), normal) >= 0,
      );
      if (isInside) exits.push({ point, normal, distance });
    }
    return exits.sort((a, b) => a.distance - b.distance);
  };
}
