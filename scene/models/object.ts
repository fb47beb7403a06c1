/** A model without moving joints as one rigid body, in the model's frame. */

import { transformPoint } from '../../engine/math/pose.ts';
import { scale, scaleMatrix, type Vector } from '../../engine/math/vector.ts';
import type { Shape } from '../../spherepack/collision/build.ts';
import { pointsOf } from '../../spherepack/mesh.ts';
import { solidOf } from '../../spherepack/solid.ts';
import { type Field, listNames } from '../field.ts';
import { type LoadedShape, unitMassPropertiesOf } from '../mass.ts';
import { type Assembly, type AssemblyBody, isAtOrigin } from './assembly.ts';
import type { ModelSource } from './files.ts';
import { sumInertials, transformInertial } from './inertia.ts';
import { meshShape } from './links.ts';
import { loadAssembly } from './load.ts';
import { surfaceOf } from './surface.ts';
import { kinematicTreeOf } from './tree.ts';

const AS_MECHANISM = "Give the file as one of a scene's robots, or as its model";

/** Of the radius. The facets of a sphere then lie within 0.3% of it. */
const FACET_SIZE = 0.1;

function unionOf(pieces: readonly AssemblyBody[], factor: number, field: Field): Shape {
  const [points, triangles]: [Vector[][], number[][]] = [[], []];
  let count = 0;
  for (const piece of pieces) {
    const { shape } = piece.shape;
    if (shape.type === 'plane') throw field.error(`${piece.link} is a plane`, `Remove it. ${AS_MECHANISM}`);
    const mesh = surfaceOf(shape, FACET_SIZE);
    points.push(pointsOf(mesh).map((point) => scale(transformPoint(piece, point), factor)));
    triangles.push(Array.from(mesh.triangles, (vertex) => count + vertex));
    count += mesh.vertices.length / 3;
  }
  const mesh = { vertices: Float64Array.from(points.flat(2)), triangles: Uint32Array.from(triangles.flat()) };
  return meshShape(solidOf(mesh));
}

function checkRigid(assembly: Assembly, field: Field): void {
  const moving = assembly.joints.filter(({ type }) => type !== 'fixed').map(({ name }) => name);
  if (moving.length > 0)
    throw field.error(`a body is rigid, and this model has the joints ${listNames(moving)}`, AS_MECHANISM);
  const { chains, weldRoots } = kinematicTreeOf(assembly);
  const isStatic = (root: number) => assembly.bodies[root].isFixed || chains[root].length > 0;
  const roots = [...new Set(weldRoots)];
  if (roots.length > 1 && !roots.every(isStatic)) {
    const names = listNames(roots.map((root) => assembly.bodies[root].link));
    throw field.error(`this model has several bodies that move apart: ${names}`, `Keep one. ${AS_MECHANISM}`);
  }
}

/** `factor` scales it at the same density. With `hasFriction`, the scene replaces the file's friction. */
export async function loadObject(
  source: ModelSource,
  { factor, hasFriction }: { readonly factor: number; readonly hasFriction: boolean },
  directory: string,
  field: Field,
  signal?: AbortSignal,
): Promise<LoadedShape> {
  const assembly = await loadAssembly(source, directory, field, signal);
  checkRigid(assembly, field);
  const pieces = assembly.bodies.filter(({ collides }) => collides);
  if (pieces.length === 0)
    throw field.error('the model has no collision geometry', 'Give it some, or use its mesh as the shape');
  const frictions = [...new Set(pieces.map(({ friction }) => friction ?? 'none'))];
  if (frictions.length > 1 && !hasFriction)
    throw field.error(
      `a body has one friction, and the model's shapes have ${listNames(frictions.map(String))}`,
      `Give the body a friction. ${AS_MECHANISM}`,
    );

  const [first] = pieces;
  const isWhole =
    pieces.length === 1 && isAtOrigin(first) && factor === 1 && first.shape.shape.type !== 'plane';
  const shape = isWhole ? first.shape.shape : unionOf(pieces, factor, field);
  const { mass, centerOfMass, inertia } = sumInertials(
    assembly.bodies.map((body) => transformInertial(body, body)),
  );
  const { friction, frictionPriority, patchRadius, rollingResistance } = first;
  return {
    shape,
    dimensions: [factor, factor, factor],
    material: {
      density: (mass * factor ** 3) / unitMassPropertiesOf(shape, [1, 1, 1]).volume,
      centerOfMass: scale(centerOfMass, factor),
      gyration: scaleMatrix(inertia, factor ** 2 / mass),
      surface: { friction, frictionPriority, patchRadius, rollingResistance },
    },
  };
}
