/**
 * The collision geometry of a shape, as spherepack/ builds it for the kernels, and the tolerances that both work to.
 * Everything is in the shape's axes, about `Collider.center`, in metres.
 */
import { float, type HostRecord, int, vec3 } from '../../kernel/index.ts';
import type { Rows } from '../../kernel/rows.ts';
import type { Vector } from '../../math/vector.ts';

/**
 * The lengths of `implicit` contact, as fractions of a pair's size: the bounding diameter of its smaller body. The
 * contact model has no absolute length, so scenes behave alike at any scale.
 */
export const TOLERANCE = {
  /** The rounding error of a gap in single precision. */
  noise: 2e-6,
  /** The penetration that is left alone. Removing all of it would make resting bodies jitter. */
  slop: 0.0005,
  /** The contact margin where nothing moves. */
  skin: 0.001,
  /**
   * A contact closer than this is solved now; one farther away ends the interval when it closes. It is also how far a
   * pair may move beyond what the narrow phase last covered.
   */
  touch: 0.0025,
  /** How far inside its own body a probe samples the other's distance; see probe-contact.ts. */
  inset: 0.005,
  /** Two surfaces that meet with a smaller step or gap are flush; see seams.ts. */
  flush: 0.001,
  /** How far to each side of a seam the surfaces are compared. */
  seam: 0.02,
  /** The most penetration that is removed at once, since the correction is linearised. */
  correction: 0.1,
} as const;

/**
 * An entry of a four-way bounding sphere tree. A node is a block of four entries; block 0 holds the root alone.
 * `child` is a block, or the bitwise complement of an item's index. Unused entries have a hugely negative radius.
 */
export const SphereEntry = { center: vec3, radius: float, child: int };

/** The same for a tree of axis-aligned boxes, whose items are blocks of four triangles. Unused entries are far away. */
export const BoxEntry = { center: vec3, halfSize: vec3, child: int };

/** This bounds the stacks that traverse a tree. */
export const MAX_TREE_DEPTH = 24;

/**
 * A probe is a feature of a shape that is tested against another shape's distance field: a vertex or a point on a
 * face (`length` 0), or a piece of an edge. `implicit` contact uses these because inner spheres never reach corners
 * or thin walls.
 *
 * - For a round side it lies on the axis, and `outward` is zero.
 * - For a union it is a sphere's centre, and `outward` is the normal of that sphere's triangle.
 * - `inFace` is 1 for a point within a flat face, which never touches first and serves only to resolve deep
 *   penetration.
 */
export const Probe = { start: vec3, direction: vec3, length: float, outward: vec3, inFace: float };

/** A cylinder has a probe, and a corner, for each of this many sectors of a rim. */
export const RIM_SECTORS = 32;

export const Triangle = {
  corner: vec3,
  toSecond: vec3,
  toThird: vec3,
  normal: vec3,
  /** Dotted with a point's offset from `corner`, these give its second and third barycentric coordinates. */
  secondWeight: vec3,
  thirdWeight: vec3,
  /** 1 / length² of the edges first–second, first–third and second–third. */
  inverseEdgeSquares: vec3,
};

/** The order of a triangle's features: its face, its edges as in `inverseEdgeSquares`, its vertices. */
export const FEATURE = { face: 0, firstEdge: 1, firstVertex: 4, count: 7 } as const;

export type SphereTree = Rows<typeof SphereEntry>;

/** A bounding plane of all the spheres under a tree's entry: its normal, and its height above the entry's centre. */
export const BoundingPlane = { normal: vec3, height: float };

export interface ProbeSet {
  readonly tree: SphereTree;
  /** For a union, one for each entry of the tree. */
  readonly boundingPlanes?: Rows<typeof BoundingPlane>;
  readonly probes: Rows<typeof Probe>;
}

/** `padding` is zero, minus the radius of a union's sphere, or huge for an entry that only fills up a leaf. */
export const Corner = { point: vec3, padding: float };
export const CORNERS_PER_LEAF = 16;

/** The vertices of a shape's convex hull, or the ends of a round shape's axis. The tree's items are runs of them. */
export interface CornerSet {
  readonly tree: SphereTree;
  readonly corners: Rows<typeof Corner>;
}

export const Pseudonormal = { normal: vec3 };
export const GridSample = { distance: float };

/** Samples from −halfSize on, x fastest. */
export interface DistanceGrid {
  readonly spacing: number;
  readonly counts: Vector;
  readonly distances: Rows<typeof GridSample>;
}

/** A mesh's triangles for exact signed distances, and a coarse grid of distances for quick bounds and a robust sign. */
export interface MeshField {
  readonly tree: Rows<typeof BoxEntry>;
  readonly triangles: Rows<typeof Triangle>;
  /**
   * `FEATURE.count` for each triangle: the angle-weighted mean of the normals of the faces that meet at the feature.
   */
  readonly pseudonormals: Rows<typeof Pseudonormal>;
  readonly grid: DistanceGrid;
}

/** A brick of an `AdaptiveField` has this many cells along each edge, and one more sample. */
export const BRICK_CELLS = 4;

/** A brick's samples start at `firstSample`, x fastest. `scale` is the smallest brick's width over its own. */
export const BrickEntry = { firstSample: float, scale: float };

/** Away from the surface, interpolation overstates the distance to a convex part. This fraction of it is a lower bound. */
export const SAFE_FRACTION = 0.95;

/** Signed distances in bricks of several sizes, which fill a box about the shape's centre. */
export interface AdaptiveField {
  /** Of the finest cells. */
  readonly spacing: number;
  /** The size of the box, in smallest bricks. */
  readonly counts: Vector;
  /** For each place of a smallest brick, x fastest: the brick that covers it. */
  readonly entries: Rows<typeof BrickEntry>;
  readonly distances: Rows<typeof GridSample>;
}

/**
 * A contact at the point must have a normal whose cosine with `outward` exceeds `minCosine`. `outward` is zero for a
 * row that only fills up a leaf, and `edgeDirection` for a point that is not within a straight edge.
 */
export const ShellPoint = { point: vec3, outward: vec3, edgeDirection: vec3, minCosine: float };

/** Points of a surface. The tree's items are blocks of four of them. */
export interface PointShell {
  readonly tree: SphereTree;
  readonly points: Rows<typeof ShellPoint>;
}

/** What stands for the triangles of a scan, against boxes and meshes; see scan-contacts.ts. */
export interface Scan {
  readonly field: AdaptiveField;
  readonly grid: DistanceGrid;
  readonly shell: PointShell;
}

/** A flat face, in the plane normal·p = offset. The other lengths are distances from its centroid. */
export const FlatFaceFields = {
  normal: vec3,
  offset: float,
  /** The mean over its area. */
  meanRadius: float,
  /** The least over the corners of its convex outline. */
  nearestCorner: float,
};

export type FlatFace = HostRecord<typeof FlatFaceFields>;

/**
 * What lies between a shape's contact points. A tile, a ring and a stool may have the same outline and yet resist
 * twisting quite differently; see rigid/patches.ts.
 */
export interface FlatFaces {
  readonly faces: readonly FlatFace[];
  /** A convex shape that touches a plane at two points also touches along the line between them. */
  readonly isConvex: boolean;
}

/** A `union` is a mesh that collides as the overlapping spheres which cover its surface. */
export type ShapeType = 'sphere' | 'capsule' | 'cylinder' | 'box' | 'mesh' | 'union' | 'plane';

/**
 * The parts that take time to build are functions, which a scene calls only if one of its pairs needs them.
 * `partner` is the diameter of the smallest body that the shape may touch, which sets how much detail it keeps.
 */
export interface Collider {
  readonly type: ShapeType;
  /** The middle of the bounding box, in the shape's frame. Single precision needs an origin near the object. */
  readonly center: Vector;
  readonly halfSize: Vector;
  /** Of the bounding sphere about `center`. */
  readonly radius: number;
  /** 2·volume/area: a plate's thickness, a third of a cube's edge or of a ball's diameter. */
  readonly thickness: number;
  readonly area: number;
  /** A mesh with no inside, which is touched from both sides. It has a field under every contact model, and no spheres. */
  readonly isSheet?: boolean;
  /** For a union, how far it may extend beyond the mesh of its `field`. */
  readonly protrusion?: number;
  /**
   * Of a body whose shape is uncertain: the colliders of which each world has one. They have this one's type, centre and box,
   * and none is larger or thinner.
   */
  readonly alternatives?: readonly Collider[];
  /** For `impulse` and `penalty` contact: the packing, or a union's own spheres. */
  innerSpheres(): Promise<SphereTree>;
  /** For `implicit` contact: the corners against a plane, and the probes against anything else. */
  probes(partner?: number): Promise<ProbeSet>;
  corners(): Promise<CornerSet>;
  /** For `implicit` contact with boxes and meshes, in place of the probes and the field. Only a scan has one. */
  scan?(partner?: number): Promise<Scan | undefined>;
  /** Of a box or another mesh, for contact with a scan. */
  edgeShell?(partner?: number): Promise<PointShell>;
  /** For `implicit` contact. Without it, the shape is convex and has no flat faces. */
  flatFaces?(): Promise<FlatFaces>;
  /** For `implicit` contact, of a mesh or of the mesh beneath a union. */
  field?(partner?: number): Promise<MeshField>;
}
