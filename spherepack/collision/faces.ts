/** The flat faces of a mesh, which carry a contact patch and so give torsional friction. */
import { groupsOf } from '../../engine/groups.ts';
import {
  add,
  cross,
  dot,
  norm,
  normalize,
  scale,
  subtract,
  type Vector,
  vectorAt,
} from '../../engine/math/vector.ts';
import type { FlatFace, FlatFaces } from '../../engine/physics/collision/collider.ts';
import { areaNormalsOf, cornersOf, lengthAt, type Mesh, normalizeAll, triangleCount } from '../mesh.ts';

/** A face lies within this fraction of the mesh's diameter of one plane, and its triangles lean by no more than 8°. */
const [FLATNESS, MIN_COSINE] = [0.001, 0.99];
/** Planes are sought among bins of this width, in a normal's components and in fractions of the diameter. */
const BIN = 0.02;
const [MAX_BINS_TRIED, MAX_FACES] = [24, 12];
/** The smallest face, as a fraction of the whole area. Contact on a smaller one is a point contact. */
const SMALLEST = 0.005;
/** Convexity is judged by this many triangles' planes. */
const CONVEXITY_SAMPLES = 128;

/** A mesh's triangles, by index. Centres and unit normals are in threes. */
class Triangles {
  readonly normals: Float64Array;
  readonly centers: Float64Array;
  readonly areas: Float64Array;
  /** Those that have an area. */
  readonly all: number[] = [];

  constructor(readonly mesh: Mesh) {
    const { vertices, triangles } = mesh;
    const normals = areaNormalsOf(mesh);
    this.centers = new Float64Array(triangles.length);
    this.areas = new Float64Array(triangleCount(mesh));
    for (let triangle = 0, at = 0; at < triangles.length; triangle++, at += 3) {
      this.areas[triangle] = lengthAt(normals, at) / 2;
      if (this.areas[triangle] > 0) this.all.push(triangle);
      for (let axis = 0; axis < 3; axis++) {
        const sum = vertices[3 * triangles[at] + axis] + vertices[3 * triangles[at + 1] + axis];
        this.centers[at + axis] = (sum + vertices[3 * triangles[at + 2] + axis]) * (1 / 3);
      }
    }
    this.normals = normalizeAll(normals);
  }

  areaOf(members: readonly number[]): number {
    return members.reduce((sum, triangle) => sum + this.areas[triangle], 0);
  }

  /** Of the centres or the normals, by area. */
  meanOf(members: readonly number[], vectors: Float64Array): Vector {
    const sum = (axis: number): number =>
      members.reduce((total, triangle) => total + vectors[3 * triangle + axis] * this.areas[triangle], 0);
    return scale([sum(0), sum(1), sum(2)], 1 / this.areaOf(members));
  }

  /** A key that is the same for triangles in nearly the same plane. */
  binOf(triangle: number, diameter: number): number {
    const normal = vectorAt(this.normals, 3 * triangle);
    let key = 0;
    for (let axis = 0; axis < 3; axis++) key = key * 128 + Math.round(normal[axis] / BIN) + 64;
    return key * 128 + Math.round(dotAt(this.centers, triangle, normal) / diameter / BIN) + 64;
  }

  liesIn(triangle: number, normal: Vector, offset: number, tolerance: number): boolean {
    if (!(dotAt(this.normals, triangle, normal) > MIN_COSINE)) return false;
    const { vertices, triangles } = this.mesh;
    for (let corner = 3 * triangle; corner < 3 * triangle + 3; corner++)
      if (Math.abs(dotAt(vertices, triangles[corner], normal) - offset) > tolerance) return false;
    return true;
  }
}

/** With one of several vectors that lie in threes. */
const dotAt = (vectors: Float64Array, index: number, other: Vector): number =>
  vectors[3 * index] * other[0] + vectors[3 * index + 1] * other[1] + vectors[3 * index + 2] * other[2];

/**
 * ∫ r dA over the triangle between the origin and an edge, signed by its sense about `normal`. With h the edge's distance
 * and t the way along it, the antiderivative is h (t √(h² + t²) + h² asinh(t/h)) / 6.
 */
function radialMoment(from: Vector, to: Vector, normal: Vector): number {
  const along = normalize(subtract(to, from));
  const h = dot(cross(from, along), normal);
  if (h === 0) return 0;
  const upTo = (t: number): number =>
    (h * (t * Math.sqrt(h * h + t * t) + h * h * Math.asinh(t / Math.abs(h)))) / 6;
  return upTo(dot(to, along)) - upTo(dot(from, along));
}

function faceOf(triangles: Triangles, members: readonly number[]): FlatFace {
  const centroid = triangles.meanOf(members, triangles.centers);
  const normal = normalize(triangles.meanOf(members, triangles.normals));
  const outlines = members.map((triangle) =>
    cornersOf(triangles.mesh, triangle).map((corner) => subtract(corner, centroid)),
  );
  const moment = outlines.reduce(
    (sum, [a, b, c]) =>
      sum + radialMoment(a, b, normal) + radialMoment(b, c, normal) + radialMoment(c, a, normal),
    0,
  );
  // The corners of the outline's convex hull. The directions are askew, so that no edge lies square to one.
  const points = outlines.flat();
  const u = normalize(subtract(outlines[0][1], outlines[0][0]));
  const corners = Array.from({ length: 16 }, (_, i) => {
    const angle = (2 * Math.PI * i) / 16 + 0.1;
    const direction = add(scale(u, Math.cos(angle)), scale(cross(normal, u), Math.sin(angle)));
    return points.reduce((best, point) => (dot(point, direction) > dot(best, direction) ? point : best));
  });
  return {
    normal,
    offset: dot(normal, centroid),
    meanRadius: moment / triangles.areaOf(members),
    nearestCorner: Math.min(...corners.map(norm)),
  };
}

function isConvex({ all, normals, centers }: Triangles, tolerance: number): boolean {
  for (let i = 0; i < all.length; i += Math.ceil(all.length / CONVEXITY_SAMPLES)) {
    const normal = vectorAt(normals, 3 * all[i]);
    const limit = dotAt(centers, all[i], normal) + tolerance;
    if (all.some((other) => dotAt(centers, other, normal) > limit)) return false;
  }
  return true;
}

export function bearingOf(mesh: Mesh, diameter: number): FlatFaces {
  const triangles = new Triangles(mesh);
  const { all, areas, normals, centers } = triangles;
  const tolerance = FLATNESS * diameter;
  const withArea = (members: number[]) => ({ members, area: triangles.areaOf(members) });
  const bins = groupsOf(all, (triangle) => triangles.binOf(triangle, diameter)).map(withArea);

  const [found, isTaken] = [[] as typeof bins, new Uint8Array(areas.length)];
  const smallest = SMALLEST * triangles.areaOf(all);
  for (const { members } of bins.sort((a, b) => b.area - a.area).slice(0, MAX_BINS_TRIED)) {
    const normal = normalize(triangles.meanOf(members, normals));
    const offset = dotAt(
      centers,
      members.reduce((a, b) => (areas[b] > areas[a] ? b : a)),
      normal,
    );
    const face = withArea(
      all.filter((triangle) => !isTaken[triangle] && triangles.liesIn(triangle, normal, offset, tolerance)),
    );
    if (face.area < smallest) continue;
    found.push(face);
    for (const triangle of face.members) isTaken[triangle] = 1;
  }
  const largest = found.sort((a, b) => b.area - a.area).slice(0, MAX_FACES);
  return {
    faces: largest.map(({ members }) => faceOf(triangles, members)),
    isConvex: isConvex(triangles, tolerance),
  };
}
