import { InputError } from '../src/errors.ts';
import { loadSolid, type MeshPlacement, type MeshSource } from './load.ts';
import type { MassProperties } from './mass/moments.ts';
import type { SurfaceGap } from './packer/gap.ts';
import { checkSphereCount, packSolid } from './packing.ts';

export const DEFAULT_SPHERES = 1000;

const SETTINGS = ['spheres', 'units', 'scale', 'up'];

export interface PackOptions extends MeshPlacement {
  /** How many; 1,000 unless given. */
  readonly spheres?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A path, arrays, or a mesh shape as a scene gives it. */
export type PackInput =
  string | (MeshSource & { readonly type?: 'mesh'; readonly spheres?: number | undefined });

/** In metres, in the mesh's frame. The mass properties are the mesh's, whatever the number of spheres. */
export interface PackResult extends MassProperties {
  readonly version: 1;
  /** Largest first. */
  readonly spheres: [x: number, y: number, z: number, radius: number][];
  /** The spheres' share of the volume. */
  readonly fill: number;
  readonly surfaceGap: SurfaceGap;
  readonly warnings: string[];
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

/**
 * Fills a mesh with spheres and measures it. An option overrides the same setting in the mesh.
 *
 * @example
 * const { spheres, volume } = await pack('mug.stl', { units: 'mm', spheres: 2000 });
 */
export async function pack(mesh: PackInput, options: PackOptions = {}): Promise<PackResult> {
  const started = performance.now();
  const shape = typeof mesh === 'string' ? { file: mesh } : mesh;
  checkKeys(shape, 'mesh', ['file', 'vertices', 'faces', 'type', ...SETTINGS]);
  checkKeys(options, 'options', [...SETTINGS, 'signal']);
  checkSource(shape);
  const { signal } = options;
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw new InputError({
      field: 'options.signal',
      problem: 'this is no signal',
      remedy: 'Give an AbortSignal',
    });
  }
  const overrides = Object.entries(options).filter(([, value]) => value !== undefined);
  const source: Exclude<PackInput, string> = { ...shape, ...Object.fromEntries(overrides) };
  const count = source.spheres ?? DEFAULT_SPHERES;
  checkSphereCount(count);
  signal?.throwIfAborted();

  const solid = await loadSolid(source);
  const { spheres, fill, surfaceGap, warnings } = await packSolid(solid, count, signal);
  return {
    version: 1,
    spheres: Array.from({ length: count }, (_, sphere) => {
      const [x, y, z, radius] = spheres.subarray(4 * sphere, 4 * sphere + 4);
      return [x, y, z, radius];
    }),
    volume: solid.volume,
    centerOfMass: solid.centerOfMass,
    inertia: solid.inertia,
    fill,
    surfaceGap,
    warnings: [...solid.warnings, ...warnings],
    seconds: { prepare: (performance.now() - started) / 1000, simulate: 0 },
  };
}

function checkKeys(value: unknown, field: string, known: readonly string[]): void {
  const remedy = `Use the keys ${known.join(', ')}`;
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw new InputError({ field, problem: 'this is not an object', remedy });
  }
  const unknown = Object.keys(value).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new InputError({ field: `${field}.${unknown}`, problem: 'this key is unknown', remedy });
  }
}

function checkSource(shape: Partial<Record<'type' | 'file' | 'vertices' | 'faces', unknown>>): void {
  if (shape.type !== undefined && shape.type !== 'mesh') {
    throw new InputError({ field: 'mesh.type', problem: 'only a mesh can be packed', remedy: 'Give a mesh' });
  }
  if ((shape.file === undefined) === ((shape.vertices ?? shape.faces) === undefined)) {
    const problem = 'there must be exactly one source of triangles';
    throw new InputError({ field: 'mesh', problem, remedy: 'Give either a file, or vertices and faces' });
  }
}
