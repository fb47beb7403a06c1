/**
 * Point shells (McNeely, Puterbaugh and Troy 1999): the points of a surface that are tested against another shape's
 * distance field, in a sphere tree.
 */

import { type HostRecord, LANES } from '../../engine/kernel/index.ts';
import { packRows } from '../../engine/kernel/rows.ts';
import { add, cross, distance, dot, normalize, scale, subtract, ZERO } from '../../engine/math/vector.ts';
import { type PointShell, ShellPoint, SphereEntry } from '../../engine/physics/collision/collider.ts';
import type { FieldBuilder } from './adaptive-field.ts';
import { treeOver } from './bvh.ts';
import { FLAT, SHARP, type SurfaceFeatures } from './probes.ts';
import type { SurfacePoint } from './surface-points.ts';

type ShellRow = HostRecord<typeof ShellPoint>;

function pointShellOf(points: readonly ShellRow[]): PointShell {
  const rows: ShellRow[] = [];
  const spheres = points.map(({ point }) => ({ center: point, radius: 0 }));
  const tree = treeOver(spheres, LANES, (members) => {
    const unused = { ...points[members[0]], outward: ZERO };
    for (let i = 0; i < LANES; i++) rows.push(points[members[i]] ?? unused);
    return rows.length / LANES - 1;
  });
  return { tree: packRows(SphereEntry, tree), points: packRows(ShellPoint, rows) };
}

/** The spacing of points along an edge, as a fraction of the contact scale. */
const EDGE_SPACING = { sharp: 0.01, gentle: 0.04 };

/** A polyhedron's vertices, and points along its convex edges. The other body's shell finds the contacts on its faces. */
export function edgeShellOf({ vertices, edges }: SurfaceFeatures, contactScale: number): PointShell {
  const onEdges = edges
    .filter(({ dihedral }) => dihedral > FLAT)
    .flatMap(({ from, to, normal, dihedral }) => {
      const spacing = contactScale * EDGE_SPACING[dihedral > SHARP ? 'sharp' : 'gentle'];
      const [pieces, span] = [Math.ceil(distance(from, to) / spacing), subtract(to, from)];
      return Array.from({ length: pieces - 1 }, (_, i) => ({
        point: add(from, scale(span, (i + 1) / pieces)),
        outward: normal,
        edgeDirection: normalize(span),
        minCosine: 0,
      }));
    });
  const atVertices = vertices.map(({ point, normal }) => ({
    point,
    outward: normal,
    edgeDirection: ZERO,
    minCosine: 0,
  }));
  return pointShellOf([...atVertices, ...onEdges]);
}

/** How far a point of a scan may be from the nearest of its shell, and at which curvature is measured, over the contact scale. */
const COVER_RADIUS = { least: 0.008, probed: 0.015, greatest: 0.03 };

/** A point stands only for those whose normals are within 60° of its own, and so not for the far side of a thin wall. */
const MIN_COVER_COSINE = 0.5;

/** In radians: by how much a contact's normal may lie outside the cone of the normals that its point stands for. */
const CONE_ALLOWANCE = 0.25;

export interface ScanSurface {
  readonly points: readonly SurfacePoint[];
  /** Those of them that must be in the shell. */
  readonly required: ReadonlySet<SurfacePoint>;
  readonly contactScale: number;
  /** How far the surface may rise above the shell. */
  readonly sagitta: number;
  readonly field: Pick<FieldBuilder, 'distanceAt'>;
}

/** The radius within which the surface falls away from a point's tangent plane by no more than the sagitta. */
function coverRadiusOf(
  { point: [x, y, z], normal }: SurfacePoint,
  { contactScale, sagitta, field }: ScanSurface,
): number {
  const { least, probed, greatest } = COVER_RADIUS;
  const u = normalize(cross(normal, Math.abs(normal[0]) < 0.5 ? [1, 0, 0] : [0, 1, 0]));
  const v = cross(normal, u);
  let drop = 0;
  for (let turn = 0; turn < 3; turn++) {
    const c = probed * contactScale * Math.cos((turn * Math.PI) / 3);
    const s = probed * contactScale * Math.sin((turn * Math.PI) / 3);
    const [dx, dy, dz] = [c * u[0] + s * v[0], c * u[1] + s * v[1], c * u[2] + s * v[2]];
    // The mean of opposite sides is a second difference, which an error in the normal does not change.
    drop = Math.max(
      drop,
      (field.distanceAt(x + dx, y + dy, z + dz) + field.distanceAt(x - dx, y - dy, z - dz)) / 2,
    );
  }
  return contactScale * Math.min(greatest, Math.max(least, probed * Math.sqrt(sagitta / drop)));
}

/** Its cone grows to hold those of the points that it stands for. */
type Kept = Omit<SurfacePoint, 'spread'> & { spread: number };

const NONE: readonly Kept[] = [];

/** A Poisson-disc sample of a scan, which is denser where the surface is more curved. */
export function scanShellOf(surface: ScanSurface): PointShell {
  const { points, required, contactScale } = surface;
  const perCell = 1 / (COVER_RADIUS.greatest * contactScale);
  const cellOf = (coordinate: number): number => Math.floor(coordinate * perCell) + 512;
  const keyOf = (x: number, y: number, z: number): number => x + 1024 * (y + 1024 * z);
  const cells = new Map<number, Kept[]>();

  function nearestCover({ point, normal }: SurfacePoint, radius: number): Kept | undefined {
    let nearest: Kept | undefined;
    let least = radius ** 2;
    for (let z = cellOf(point[2] - radius); z <= cellOf(point[2] + radius); z++)
      for (let y = cellOf(point[1] - radius); y <= cellOf(point[1] + radius); y++)
        for (let x = cellOf(point[0] - radius); x <= cellOf(point[0] + radius); x++)
          for (const kept of cells.get(keyOf(x, y, z)) ?? NONE) {
            const apart =
              (kept.point[0] - point[0]) ** 2 +
              (kept.point[1] - point[1]) ** 2 +
              (kept.point[2] - point[2]) ** 2;
            if (apart >= least || dot(kept.normal, normal) <= MIN_COVER_COSINE) continue;
            nearest = kept;
            least = apart;
          }
    return nearest;
  }

  const radii = points.map((candidate) => (required.has(candidate) ? 0 : coverRadiusOf(candidate, surface)));
  for (const index of [...points.keys()].sort((a, b) => radii[a] - radii[b])) {
    const { point, normal, spread } = points[index];
    const cover = nearestCover(points[index], radii[index]);
    const key = keyOf(cellOf(point[0]), cellOf(point[1]), cellOf(point[2]));
    if (cover)
      cover.spread = Math.max(cover.spread, Math.acos(Math.min(1, dot(cover.normal, normal))) + spread);
    else cells.set(key, (cells.get(key) ?? NONE).concat({ point, normal, spread }));
  }
  return pointShellOf(
    [...cells.values()].flat().map(({ point, normal, spread }) => ({
      point,
      outward: normal,
      edgeDirection: ZERO,
      minCosine: Math.cos(Math.min(Math.PI, spread + CONE_ALLOWANCE)),
    })),
  );
}
