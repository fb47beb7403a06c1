/** The shapes of a scene: their dimensions, their meshes and their colliders. */

import { InputError } from '../engine/errors.ts';
import { subtract, type Vector, vectorAt } from '../engine/math/vector.ts';
import type { Values } from '../engine/model.ts';
import type { Collider } from '../engine/physics/collision/collider.ts';
import type { ContactModel } from '../engine/world.ts';
import { buildCollider, type Shape } from '../spherepack/collision/build.ts';
import { loadSolid, type MeshSource, sizeWarning, USUAL_SIZE } from '../spherepack/load.ts';
import { surfaceTarget } from '../spherepack/pack.ts';
import { isOneSided, type Solid } from '../spherepack/solid.ts';
import { axisNames, readVector } from './distributions.ts';
import type { Field } from './field.ts';
import type { LoadedShape } from './mass.ts';
import { ParameterTable, type Slot } from './parameters.ts';
import type { SceneBody } from './schema.ts';
import { nonNegative, positive, readNumber } from './units.ts';
import type { ScalarSpec, ShapeSpec } from './value-schema.ts';

// The sizes of shapes, which may differ between worlds while all share one collider.

/** Declares a shape's dimensions, and returns how to read them by axis, in the order of `WorldBody.stretch`. */
export function declareDimensions(
  table: ParameterTable,
  body: SceneBody,
  field: Field,
): (values: Values) => Vector {
  const { shape } = body;
  const subject = (key: string, unit: string) => ({
    name: `${body.name}.${key}`,
    quantity: positive(unit),
    field: field.at('shape').at(key),
  });
  const scalar = (key: string, spec: ScalarSpec, unit = 'm') => table.scalar(spec, subject(key, unit));
  const reader =
    (across: Slot, along = across) =>
    (values: Values): Vector => [values[across], values[across], values[along]];

  switch (shape.type) {
    case 'plane':
    case 'cloud':
      return () => [1, 1, 1];
    case 'sphere':
      return reader(scalar('radius', shape.radius));
    case 'capsule':
    case 'cylinder':
      return reader(scalar('radius', shape.radius), scalar('length', shape.length));
    case 'mesh':
    case 'model':
      return reader(scalar('scale', shape.scale ?? 1, ''));
    case 'box': {
      const size = subject('size', 'm');
      const slot = table.add(
        axisNames(size.name),
        size.quantity,
        readVector(shape.size, size),
        size.field.keys,
      );
      return (values) => vectorAt(values, slot);
    }
  }
}

export function nominalDimensions(body: SceneBody, field: Field): Vector {
  const table = new ParameterTable();
  return declareDimensions(table, body, field)(table.nominal);
}

export type { LoadedShape };

type MeshSpec = Extract<ShapeSpec, { type: 'mesh' }>;

export const bodyField = (root: Field, bodies: readonly SceneBody[], index: number): Field =>
  root.at('bodies').at(index).of(bodies[index].name);

/** Where each of some bodies is described. */
export type BodyFields = (body: number) => Field;

function memoize<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

/** Runs `work`, and reports an error about one of a shape's keys at that key in the scene. */
const withShapeField = <Result>(shape: Field, work: () => Promise<Result>): Promise<Result> =>
  work().catch((error: unknown) => {
    const isOfKey = error instanceof InputError && error.field !== 'mesh';
    throw isOfKey ? shape.at(error.field).error(error.problem, error.remedy) : error;
  });

export async function meshSource(
  spec: Pick<MeshSpec, 'file' | 'vertices' | 'faces' | 'units' | 'up'>,
  scale: number,
  directory: string,
  field: Field,
): Promise<MeshSource> {
  const { file, vertices, faces, units, up } = spec;
  if (file === undefined && vertices !== undefined && faces !== undefined)
    return { vertices, faces, units, scale, up };
  if (file === undefined || vertices !== undefined || faces !== undefined)
    throw field.error('a mesh needs exactly one source', 'Give either file, or vertices and faces');
  const { locate } = await import('./files.node.ts');
  return { file: locate(file, directory), units, scale, up };
}

/** The longest edge of the shape's bounding box. */
export function sizeOf(shape: Shape): number {
  switch (shape.type) {
    case 'plane':
      return Infinity;
    case 'sphere':
      return 2 * shape.radius;
    case 'capsule':
      return 2 * shape.radius + shape.length;
    case 'cylinder':
      return Math.max(2 * shape.radius, shape.length);
    case 'box':
      return Math.max(...shape.size);
    case 'mesh':
      return Math.max(...subtract(shape.solid.bounds.max, shape.solid.bounds.min));
  }
}

function warnOfUnits(
  bodies: readonly SceneBody[],
  shapes: readonly LoadedShape[],
  fieldOf: BodyFields,
): void {
  bodies.forEach(({ shape, motion = 'free' }, i) => {
    const most = USUAL_SIZE[motion === 'free' ? 'free' : 'fixed'];
    const warning = shape.type === 'mesh' && sizeWarning(sizeOf(shapes[i].shape), shape.units, most);
    if (warning)
      fieldOf(i)
        .at('shape')
        .warn(...warning);
  });
}

/** Relative mesh paths start from `directory`. `clouds` has the shapes of the bodies that are clouds, by name. */
export async function loadShapes(
  bodies: readonly SceneBody[],
  directory: string,
  fieldOf: BodyFields,
  signal?: AbortSignal,
  clouds: ReadonlyMap<string, Shape> = new Map(),
): Promise<LoadedShape[]> {
  const solids = new Map<string, Promise<Solid>>();
  const reported = new Set<Solid>();
  const arrayIds = new Map<unknown, number>();
  const idOf = (array: unknown) => memoize(arrayIds, array, () => arrayIds.size);

  async function solidOf(spec: MeshSpec, scale: number, isFree: boolean, field: Field): Promise<Solid> {
    const sheet = spec.sheet ?? (isFree ? false : 'if-open');
    const source = await meshSource(spec, scale, directory, field);
    const key = JSON.stringify({ ...source, sheet, vertices: idOf(spec.vertices), faces: idOf(spec.faces) });
    return memoize(solids, key, () => loadSolid(source, sheet)).catch((error: unknown) => {
      throw error instanceof InputError ? field.enclose(error) : error;
    });
  }

  async function loadMesh(spec: MeshSpec, scale: number, isFree: boolean, field: Field): Promise<Shape> {
    if (spec.sheet && isFree)
      throw field
        .at('sheet')
        .error(
          'a sheet has no volume, so its body cannot be free',
          'Make the body fixed or keyframed, or give the mesh a thickness',
        );
    const tolerance =
      spec.tolerance === undefined
        ? undefined
        : readNumber(spec.tolerance, nonNegative('m'), field.at('tolerance'));
    // A mesh that is not decomposed keeps its tolerance for the surface that `implicit` contact uses.
    const settings = { ...spec, tolerance: spec.sphereSet === 'surface' ? tolerance : undefined };
    const surface = await withShapeField(field, async () => surfaceTarget(settings));
    const solid = await solidOf(spec, scale, isFree, field);
    if (spec.sheet === undefined && isFree && isOneSided(solid))
      throw field.error(
        'this mesh shows only one side of an object, as from one view, and has no volume to go by',
        'Use "type: cloud" with its viewpoint (--viewpoint) to complete it, or "sheet: false" to close it along its rim',
      );
    if (!reported.has(solid)) for (const warning of solid.warnings) field.relay(warning);
    reported.add(solid);
    if (solid.isSheet && surface)
      field
        .at('sphereSet')
        .warn('a sheet collides as itself, not as spheres', 'Remove it, or close the mesh');
    return {
      type: 'mesh',
      solid,
      spheres: spec.spheres,
      tolerance,
      surface: solid.isSheet ? undefined : surface,
    };
  }

  function load(
    spec: Exclude<ShapeSpec, { type: 'model' }>,
    { name, motion = 'free' }: SceneBody,
    size: Vector,
    field: Field,
  ): Shape | Promise<Shape> {
    switch (spec.type) {
      case 'plane':
        return spec;
      case 'sphere':
        return { type: 'sphere', radius: size[0] };
      case 'capsule':
      case 'cylinder':
        return { type: spec.type, radius: size[0], length: size[2] };
      case 'box':
        return { type: 'box', size };
      case 'mesh':
        return loadMesh(spec, size[0], motion === 'free', field);
      case 'cloud': {
        const closed = clouds.get(name);
        if (closed) return closed;
        throw field.at('type').error('a part of a machine cannot be a cloud', 'Give a mesh');
      }
    }
  }

  // All meshes are started at once, to be repaired side by side. Their faults and warnings are reported in order, below.
  signal?.throwIfAborted();
  bodies.forEach((body, i) => {
    const [{ shape, motion = 'free' }, field] = [body, fieldOf(i).sibling()];
    const start = async (spec: MeshSpec) =>
      solidOf(spec, nominalDimensions(body, field)[0], motion === 'free', field);
    if (shape.type === 'mesh') start(shape).catch(() => {});
  });

  const shapes: LoadedShape[] = [];
  for (const [i, body] of bodies.entries()) {
    signal?.throwIfAborted();
    const field = fieldOf(i);
    // Warnings about a dimension's distribution belong to the model that draws it.
    const dimensions = nominalDimensions(body, field.sibling());
    if (body.shape.type === 'model') {
      const { loadObject } = await import('./models/object.ts');
      const options = { factor: dimensions[0], hasFriction: body.friction !== undefined };
      shapes.push(await loadObject(body.shape, options, directory, field.at('shape').at('file'), signal));
    } else shapes.push({ shape: await load(body.shape, body, dimensions, field.at('shape')), dimensions });
  }
  warnOfUnits(bodies, shapes, fieldOf);
  return shapes;
}

/** Equal shapes get the same object, so that kernels hold their tables once. */
export async function buildColliders(
  shapes: readonly LoadedShape[],
  contact: ContactModel,
  fieldOf: BodyFields,
  signal?: AbortSignal,
): Promise<Collider[]> {
  const built = new Map<string, ReturnType<typeof buildCollider>>();
  // All are started at once, to be packed side by side. Their faults and warnings are reported in order.
  const builds = shapes.map(({ shape }) => {
    const key = JSON.stringify(
      shape.type === 'mesh'
        ? {
            ...shape,
            solid: [shape.solid.hash, shape.solid.isSheet],
            cloud: shape.cloud?.solids.map(({ hash }) => hash),
          }
        : shape,
    );
    return memoize(built, key, () => buildCollider(shape, contact, signal));
  });
  for (const build of built.values()) build.catch(() => {});
  const colliders: Collider[] = [];
  for (const [i, build] of builds.entries()) {
    const { collider, warnings } = await withShapeField(fieldOf(i).at('shape'), () => build);
    if (builds.indexOf(build) === i) for (const warning of warnings) fieldOf(i).relay(warning);
    colliders.push(collider);
  }
  return colliders;
}
