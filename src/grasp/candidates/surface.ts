/** The surfaces of a task's bodies at their nominal sizes, as triangles in their own frames. */

import { add, normalize, scale, times, type Vector } from '../../../engine/math/vector.ts';
import { drawnShape, type Shape } from '../../../spherepack/collision/build.ts';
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

export function meshOf(shape: Shape, stretch: Vector): Mesh {
  switch (shape.type) {
    case 'plane':
      throw new TypeError('a plane has no triangles');
    case 'box':
      return boxMesh(times(shape.size, stretch));
    case 'cylinder':
      return prismMesh(shape.radius * stretch[0], shape.length * stretch[2]);
    case 'sphere':
      return capsuleMesh(shape.radius * stretch[0], 0);
    case 'capsule':
      return capsuleMesh(shape.radius * stretch[0], shape.length * stretch[2]);
    case 'mesh': {
      const { mesh } = shape.solid;
      return stretch[0] === 1 ? mesh : { ...mesh, vertices: mesh.vertices.map((x) => x * stretch[0]) };
    }
  }
}

const treeOf = (shape: Shape, stretch: Vector): TriangleTree =>
  shape.type === 'mesh' && stretch[0] === 1 ? shape.solid.tree() : new TriangleTree(meshOf(shape, stretch));

/** By body other than a plane. Each is built when it is first asked for. */
export type Surfaces = readonly (() => TriangleTree)[];

export const surfacesOf = ({ shapes }: Setup, { nominal }: GraspModel): Surfaces =>
  nominal.map((body, i) => lazy(() => treeOf(drawnShape(shapes[i].shape, body), body.stretch)));

export interface RayExit extends SurfacePoint {
  /** From the ray's start. */
  readonly distance: number;
}

/** How far along a ray it leaves through the triangle whose corners start at `at`, or NaN (Möller and Trumbore 1997). */
function exitDistance(corners: Float64Array, at: number, ray: Float64Array): number {
  const ax = corners[at + 3] - corners[at];
  const ay = corners[at + 4] - corners[at + 1];
  const az = corners[at + 5] - corners[at + 2];
  const bx = corners[at + 6] - corners[at];
  const by = corners[at + 7] - corners[at + 1];
  const bz = corners[at + 8] - corners[at + 2];
  const px = ray[4] * bz - ray[5] * by;
  const py = ray[5] * bx - ray[3] * bz;
  const pz = ray[3] * by - ray[4] * bx;
  const determinant = ax * px + ay * py + az * pz;
  if (!(determinant < 0)) return Number.NaN;
  const x = ray[0] - corners[at];
  const y = ray[1] - corners[at + 1];
  const z = ray[2] - corners[at + 2];
  const qx = y * az - z * ay;
  const qy = z * ax - x * az;
  const qz = x * ay - y * ax;
  const u = (x * px + y * py + z * pz) / determinant;
  const v = (ray[3] * qx + ray[4] * qy + ray[5] * qz) / determinant;
  return u >= 0 && v >= 0 && u + v <= 1 ? (bx * qx + by * qy + bz * qz) / determinant : Number.NaN;
}

/** Finds each place where a ray leaves the solid within `range`, the nearest first. */
export function rayCaster(tree: TriangleTree): (from: Vector, direction: Vector, range: number) => RayExit[] {
  const [margin, ray] = [resolutionOf(tree.mesh), new Float64Array(6)];
  return (from, direction, range) => {
    ray.set(from);
    ray.set(direction, 3);
    const exits: RayExit[] = [];
    for (const triangle of tree.trianglesAlong(from, direction, margin)) {
      const distance = exitDistance(tree.corners, 9 * triangle, ray);
      if (!(distance > 0 && distance <= range)) continue;
      const normal = normalize(areaNormal(cornersOf(tree.mesh, triangle)));
      exits.push({ point: add(from, scale(direction, distance)), normal, distance });
    }
    return exits.sort((a, b) => a.distance - b.distance);
  };
}
