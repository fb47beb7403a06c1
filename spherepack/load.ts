/** From a file or arrays to a mesh in metres with z up, or to a solid. */

import { InputError } from '../engine/errors.ts';
import { subtract } from '../engine/math/vector.ts';
import { meshFromArrays, type NumberRows } from './formats/builder.ts';
import { formatOf, isSelfContained, parseMesh } from './formats/parse.ts';
import { boundsOf, diagonalOf, type Mesh, triangleCount } from './mesh.ts';
import { prepare } from './prepare.ts';
import { type Repaired, repair, type SheetRule, type Solid, solidFrom } from './solid.ts';
import type { Task } from './task.ts';

export const METRES_PER_UNIT = {
  m: 1,
  dm: 0.1,
  cm: 0.01,
  mm: 0.001,
  um: 1e-6,
  in: 0.0254,
  ft: 0.3048,
} as const;
/** In metres. Inertia goes with the fifth power of size, and must stay a normal number. */
const SIZES = { smallest: 1e-12, largest: 1e12 };

type MeshUnit = keyof typeof METRES_PER_UNIT;
export const MESH_UNITS = Object.keys(METRES_PER_UNIT) as readonly MeshUnit[];

/** How a mesh's coordinates become metres with z up. */
export interface MeshPlacement {
  /** The unit of the coordinates; `m` unless given. */
  readonly units?: MeshUnit | undefined;
  /** A further factor, about the mesh's origin. */
  readonly scale?: number | undefined;
  /** `y` turns the mesh a quarter turn about x, so that its y becomes z. Otherwise it keeps its axes. */
  readonly up?: 'y' | 'z' | undefined;
}

export type MeshSource = (
  | { readonly file: string }
  | { readonly vertices: NumberRows; readonly faces: NumberRows }
) &
  MeshPlacement;

/** Reads and places a mesh, which may be an open surface. */
export async function loadMesh(source: MeshSource): Promise<Mesh> {
  checkPlacement(source);
  return applyPlacement(await readSource(source), source);
}

interface RepairInput {
  /** For errors only. */
  readonly file: string | undefined;
  readonly sheet: SheetRule;
}

export const REPAIR_MESH: Task<RepairInput & { readonly mesh: Mesh }, Repaired> = {
  name: 'repair',
  run({ mesh, file, sheet }) {
    const size = diagonalOf(boundsOf(mesh.vertices));
    if (size > SIZES.largest || (size > 0 && size < SIZES.smallest)) {
      const problem = `the mesh is ${size.toPrecision(3)} m across`;
      throw new InputError({
        file,
        field: 'scale',
        problem,
        remedy: 'Check its units, scale and coordinates',
      });
    }
    return repair(mesh, file, sheet);
  },
};

export const REPAIR_FILE: Task<RepairInput & MeshPlacement & { file: string; bytes: Uint8Array }, Repaired> =
  {
    name: 'read and repair',
    run: async ({ file, bytes, sheet, ...placement }) =>
      REPAIR_MESH.run({ mesh: applyPlacement(await parseMesh(file, bytes), placement), file, sheet }),
  };

/** As in a binary STL file. Other formats are within a factor of a few. */
const BYTES_PER_TRIANGLE = 50;

/** Reads, places, repairs and measures a mesh. Throws an `InputError` if it is damaged or encloses no volume. */
export async function loadSolid(source: MeshSource, sheet: SheetRule = false): Promise<Solid> {
  checkPlacement(source);
  const file = 'file' in source ? source.file : undefined;
  if (file && typeof file === 'string' && isSelfContained(file)) {
    // Known by its bytes, a file in the cache need not even be parsed.
    const bytes = await (await import('./formats/file.node.ts')).readMeshBytes(file);
    const { units = 'm', scale = 1, up = 'z' } = source;
    const settings = { units, scale, up, sheet };
    const [input, size] = [{ file, bytes, ...settings }, bytes.length / BYTES_PER_TRIANGLE];
    const job = { task: REPAIR_FILE, input, group: input, size };
    return solidFrom(await prepare([REPAIR_FILE.name, [formatOf(file), settings], bytes], job));
  }
  const mesh = await loadMesh(source);
  const job = { task: REPAIR_MESH, input: { mesh, file, sheet }, group: mesh, size: triangleCount(mesh) };
  return solidFrom(await prepare([REPAIR_MESH.name, sheet, mesh.vertices, mesh.triangles], job));
}

async function readSource(source: MeshSource): Promise<Mesh> {
  if (!('file' in source) || source.file === undefined) {
    const { vertices, faces } = source as Exclude<MeshSource, { file: string }>;
    return meshFromArrays(vertices, faces);
  }
  if (typeof source.file !== 'string' || source.file === '') {
    throw new InputError({
      field: 'file',
      problem: 'this is not a path',
      remedy: 'Give the path of a mesh file',
    });
  }
  const { readMeshFile } = await import('./formats/file.node.ts');
  return readMeshFile(source.file);
}

function checkPlacement({ units = 'm', scale = 1, up = 'z' }: MeshPlacement): void {
  if (!MESH_UNITS.includes(units)) {
    const remedy = `Use one of ${MESH_UNITS.join(', ')}`;
    throw new InputError({
      field: 'units',
      problem: `${JSON.stringify(units)} is not a known unit of length`,
      remedy,
    });
  }
  if (!Number.isFinite(scale) || scale <= 0) {
    throw new InputError({
      field: 'scale',
      problem: `${typeof scale === 'object' ? JSON.stringify(scale) : scale} is no scale`,
      remedy: 'Give a positive number',
    });
  }
  if (up !== 'y' && up !== 'z') {
    throw new InputError({
      field: 'up',
      problem: `${JSON.stringify(up)} cannot be the upward axis`,
      remedy: 'Use y or z',
    });
  }
}

function applyPlacement(
  { vertices, triangles }: Mesh,
  { units = 'm', scale = 1, up = 'z' }: MeshPlacement,
): Mesh {
  const factor = METRES_PER_UNIT[units] * scale;
  const placed = vertices.map((coordinate) => coordinate * factor);
  if (up === 'y') {
    for (let at = 0; at < placed.length; at += 3) {
      [placed[at + 1], placed[at + 2]] = [0 - placed[at + 2], placed[at + 1]];
    }
  }
  return { vertices: placed, triangles };
}

// Mesh files do not say what their unit is, and CAD programs mostly use millimetres.

/** In metres: what a free body, such as a robot handles, and any other mesh seldom exceed. */
export const USUAL_SIZE = { free: 2, fixed: 10 } as const;
/** A mesh in metres that is read as millimetres is mostly smaller than this, and a real part seldom is. */
const LEAST_SIZE = 3e-4;

export function longestSideOf({ vertices }: Mesh): number {
  const { min, max } = boundsOf(vertices);
  return Math.max(...subtract(max, min));
}

/** What is suspect about a mesh whose longest side is `size` metres once it is placed, if anything is. */
export function sizeWarning(
  size: number,
  units: MeshPlacement['units'],
  most: number,
): [problem: string, remedy: string] | undefined {
  const across = (factor: number): number => Number((size * factor).toPrecision(3));
  if (units === undefined && size > most)
    return [
      `this mesh is ${across(1)} m across`,
      'Add "units: mm" (or --units mm) if its coordinates are millimetres, or "units: m" if that size is right',
    ];
  if (units === 'mm' && size < LEAST_SIZE)
    return [`this mesh is only ${across(1000)} mm across`, 'Use "units: m" if its coordinates are metres'];
  return undefined;
}

/** Both flat, in threes, as a mesh shape and `pack` take them. */
export interface MeshArrays {
  readonly vertices: Float64Array;
  readonly faces: Uint32Array;
}

/** Such as a `File` that was dropped on a page. */
interface NamedFile {
  readonly name: string;
  arrayBuffer(): Promise<ArrayBuffer>;
}

/**
 * The triangles of a mesh file that has no path. `neighbours` are the buffers that a `.gltf` file refers to.
 *
 * @example
 * const shape = { type: 'mesh', ...(await readMesh(file)), units: 'mm' };
 */
export async function readMesh(file: NamedFile, neighbours: readonly NamedFile[] = []): Promise<MeshArrays> {
  if (typeof file?.name !== 'string' || typeof file.arrayBuffer !== 'function')
    throw new InputError({
      field: 'file',
      problem: 'this is not a File',
      remedy: 'Give new File([bytes], name)',
    });
  const bytesOf = async (source: NamedFile) => new Uint8Array(await source.arrayBuffer());

  const { vertices, triangles } = await parseMesh(file.name, await bytesOf(file), async (path) => {
    const neighbour = neighbours.find(({ name }) => name === path.split('/').at(-1));
    if (neighbour) return bytesOf(neighbour);
    throw new InputError({
      file: file.name,
      field: `buffer ${path}`,
      problem: 'this file was not given',
      remedy: 'Give it along with the mesh, or use a .glb file',
    });
  });
  return { vertices, faces: triangles };
}
