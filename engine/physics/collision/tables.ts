/** Shapes in the kernels: a scene's colliders joined into tables, and a shape's placement in one world. */

import { fill, type TableContents } from '../../kernel/binding.ts';
import {
  type Bool,
  blockTable,
  type Float,
  float,
  int,
  LANES,
  Mat3,
  quat,
  type SymbolicOf,
  struct,
  table,
  type Vec3,
  vec3,
} from '../../kernel/index.ts';
import { type Rows, TableBuilder } from '../../kernel/rows.ts';
import { ZERO } from '../../math/vector.ts';
import {
  BoundingPlane,
  BoxEntry,
  BrickEntry,
  CORNERS_PER_LEAF,
  type Collider,
  Corner,
  GridSample,
  Probe,
  Pseudonormal,
  type ShapeType,
  ShellPoint,
  SphereEntry,
  Triangle,
} from './collider.ts';

/** How a shape's distance is found. A sphere is a capsule of no length; both are `round`. */
export const FIELD_KINDS = ['plane', 'round', 'box', 'cylinder', 'mesh', 'union'] as const;
export type FieldKind = (typeof FIELD_KINDS)[number];

export const fieldKindOf = (type: ShapeType): FieldKind =>
  type === 'sphere' || type === 'capsule' ? 'round' : type;

const Shape = {
  /** An index into `FIELD_KINDS`. */
  kind: int,
  /** For a round shape: its radius twice, and half the length of its axis. */
  halfSize: vec3,
  radius: float,
  thickness: float,
  protrusion: float,
  /** 1 for a mesh that is a sheet. */
  sheet: int,
  /** Root blocks in `sphereTrees`, and in `boxTrees`. The last is negative without a `MeshField`. */
  innerTree: int,
  probeTree: int,
  cornerTree: int,
  triangleTree: int,
  /** Added to a block of a union's probe tree, this gives its block of `boundingPlanes`. */
  boundingPlaneOffset: int,
  gridStart: int,
  gridSpacing: float,
  gridCounts: vec3,
  /** The root block of its `PointShell`, or negative. */
  shellTree: int,
  /** Of a scan's `AdaptiveField`. The spacing is zero for other shapes. */
  brickSpacing: float,
  brickCounts: vec3,
  firstBrickEntry: int,
  firstBrickSample: int,
};

export const shapes = table('shapes', Shape);
export const sphereTrees = blockTable('sphereTrees', SphereEntry);
export const probes = table('probes', Probe);
export const boundingPlanes = blockTable('boundingPlanes', BoundingPlane);
export const corners = blockTable('corners', Corner);
export const boxTrees = blockTable('boxTrees', BoxEntry);
export const triangles = blockTable('triangles', Triangle);
export const pseudonormals = table('pseudonormals', Pseudonormal);
export const gridSamples = table('gridSamples', GridSample);
export const shellPoints = blockTable('shellPoints', ShellPoint);
export const brickEntries = table('brickEntries', BrickEntry);
export const brickSamples = table('brickSamples', GridSample);

export type ColliderPart = 'innerSpheres' | 'probes' | 'corners' | 'field' | 'scan' | 'edgeShell';

/** Appends a tree to a forest, renumbering its blocks and items, and gives its root. */
function appendTree<Entry extends { child: typeof int }>(
  forest: TableBuilder<Entry>,
  tree: Rows<Entry> | undefined,
  firstItem: number,
): number {
  if (!tree) return 0;
  const root = forest.count / LANES;
  forest.append(tree, { child: (child: number) => (child < 0 ? child - firstItem : child + root) });
  return root;
}

/** Asks for all the named parts at once, so that they can be built side by side. */
async function partsOf(collider: Collider, named: ReadonlySet<ColliderPart>, partner: number | undefined) {
  // A union's field is made of its probes.
  const hasProbes = named.has('probes') || (collider.type === 'union' && named.has('field'));
  const [innerTree, probeSet, field, cornerSet, scan, edgeShell] = await Promise.all([
    named.has('innerSpheres') ? collider.innerSpheres() : undefined,
    hasProbes ? collider.probes(partner) : undefined,
    named.has('field') ? collider.field?.(partner) : undefined,
    named.has('corners') ? collider.corners() : undefined,
    named.has('scan') ? collider.scan?.(partner) : undefined,
    named.has('edgeShell') ? collider.edgeShell?.(partner) : undefined,
  ]);
  return {
    collider,
    innerTree,
    probeSet,
    field,
    cornerSet,
    grid: field?.grid ?? scan?.grid,
    bricks: scan?.field,
    shell: scan?.shell ?? edgeShell,
  };
}

/** Row i of `shapes` is the i-th collider. Only the parts named are built. */
export async function colliderTables(
  needs: ReadonlyMap<Collider, ReadonlySet<ColliderPart>>,
  partners: ReadonlyMap<Collider, number> = new Map(),
): Promise<TableContents[]> {
  const built = await Promise.all(
    [...needs].map(([collider, named]) => partsOf(collider, named, partners.get(collider))),
  );
  const all = {
    spheres: new TableBuilder(sphereTrees),
    probes: new TableBuilder(probes),
    boundingPlanes: new TableBuilder(boundingPlanes),
    corners: new TableBuilder(corners),
    boxes: new TableBuilder(boxTrees),
    triangles: new TableBuilder(triangles),
    pseudonormals: new TableBuilder(pseudonormals),
    grid: new TableBuilder(gridSamples),
    shellPoints: new TableBuilder(shellPoints),
    brickEntries: new TableBuilder(brickEntries),
    brickSamples: new TableBuilder(brickSamples),
  };
  const shapeRows = built.map(({ collider, innerTree, probeSet, field, cornerSet, grid, bricks, shell }) => {
    const kind = fieldKindOf(collider.type);
    const [x, y, z] = collider.halfSize;
    const probeTree = appendTree(all.spheres, probeSet?.tree, all.probes.append(probeSet?.probes));
    const firstLeaf = all.corners.append(cornerSet?.corners) / CORNERS_PER_LEAF;
    all.pseudonormals.append(field?.pseudonormals);
    return {
      kind: FIELD_KINDS.indexOf(kind),
      halfSize: [x, y, kind === 'round' ? z - x : z] as const,
      radius: collider.radius,
      thickness: collider.thickness,
      sheet: collider.isSheet ? 1 : 0,
      protrusion: collider.protrusion ?? 0,
      innerTree: appendTree(all.spheres, innerTree, 0),
      probeTree,
      boundingPlaneOffset: all.boundingPlanes.append(probeSet?.boundingPlanes) / LANES - probeTree,
      cornerTree: appendTree(all.spheres, cornerSet?.tree, firstLeaf),
      triangleTree: field
        ? appendTree(all.boxes, field.tree, all.triangles.append(field.triangles) / LANES)
        : -1,
      gridStart: all.grid.append(grid?.distances),
      gridSpacing: grid?.spacing ?? 0,
      gridCounts: grid?.counts ?? ZERO,
      shellTree: shell
        ? appendTree(all.spheres, shell.tree, all.shellPoints.append(shell.points) / LANES)
        : -1,
      brickSpacing: bricks?.spacing ?? 0,
      brickCounts: bricks?.counts ?? ZERO,
      firstBrickEntry: all.brickEntries.append(bricks?.entries),
      firstBrickSample: all.brickSamples.append(bricks?.distances),
    };
  });
  return [fill(shapes, shapeRows), ...Object.values(all).map((builder) => builder.contents())];
}

/** A shape in one world: its row in `shapes`, the pose of its centre, and its scale relative to the tabulated shape. */
export const placement = struct({ shape: int, center: vec3, orientation: quat, stretch: vec3 });
export type Placement = SymbolicOf<typeof placement>;

export const isKind = ({ shape }: Pick<Placement, 'shape'>, kind: FieldKind): Bool =>
  shapes.get(shape).kind.eq(FIELD_KINDS.indexOf(kind));

export const isScan = ({ shape }: Pick<Placement, 'shape'>): Bool => shapes.get(shape).brickSpacing.gt(0);

export const isSheet = ({ shape }: Pick<Placement, 'shape'>): Bool => shapes.get(shape).sheet.gt(0);

/**
 * Whether `impulse` and `penalty` contact represent it by spheres alone: a solid mesh or a union, the last two kinds.
 */
export const isPacked = (placed: Placement): Bool =>
  shapes.get(placed.shape).kind.ge(FIELD_KINDS.indexOf('mesh')).and(isSheet(placed).not());

/** A rigid transform between the frames of two shapes. */
export class Transform {
  constructor(
    readonly rotation: Mat3,
    readonly translation: Vec3,
  ) {}

  static between(from: Placement, to: Placement): Transform {
    const back = to.orientation.inverse();
    return new Transform(back.mul(from.orientation).toMatrix(), back.rotate(from.center.sub(to.center)));
  }

  apply(point: Vec3): Vec3 {
    return this.rotation.apply(point).add(this.translation);
  }

  /** From a shape's tabulated coordinates, which its `stretch` scales first. */
  stretched(stretch: Vec3): Pick<Transform, 'apply'> {
    return new Transform(
      Mat3.of((point) => this.rotation.apply(point.times(stretch))),
      this.translation,
    );
  }

  applyInverse(point: Vec3): Vec3 {
    return this.rotation.applyTransposed(point.sub(this.translation));
  }
}

/** The radius of a sphere or capsule, and zero for other shapes. */
export const roundRadiusOf = (placed: Placement): Float =>
  isKind(placed, 'round').select(shapes.get(placed.shape).halfSize.x.mul(placed.stretch.x), 0);

/** The half extents in this world. For a cylinder: the radius twice, and half the length. */
export const halfSizeOf = ({ shape, stretch }: Placement): Vec3 => shapes.get(shape).halfSize.times(stretch);

/** The radius of the bounding sphere about the shape's centre. */
export const boundingRadiusOf = ({ shape, stretch }: Placement): Float =>
  shapes.get(shape).radius.mul(stretch.maxComponent());
