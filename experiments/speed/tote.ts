/** Scans dropped into a tote, against MuJoCo on the convex pieces that its users would simulate. */

import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { max } from 'simple-statistics';
import { add, distance, scale, subtract, type Vector } from '../../engine/math/vector.ts';
import { lowDiscrepancyPoint } from '../../spherepack/geometry/samples.ts';
import { loadSolid } from '../../spherepack/load.ts';
import { type Bounds, centerOf, type Mesh, pointsOf } from '../../spherepack/mesh.ts';
import type { Scene, SceneBody } from '../../src/index.ts';
import { dataFile, ycbObject } from '../data.ts';
import type { Conditions } from '../experiment.ts';
import type { Benchmark } from './rollouts.ts';

const SCANS = [
  'hammer',
  'mustard_bottle',
  'banana',
  'tomato_soup_can',
  'mug',
  'foam_brick',
  'e_cups',
  'scissors',
];

/** In metres. The floor's top is at z = 0. */
const TOTE = { inside: [0.3, 0.4, 0.25] as Vector, wall: 0.01 };

/** The uncertainty of each start, and the room that it needs around the object. */
const START = { position: 0.002, orientation: 0.02, clearance: 0.015 };

function toteBoxes(): { position: Vector; size: Vector }[] {
  const { inside, wall } = TOTE;
  const [x, y, z] = inside;
  return [
    { position: [0, 0, -wall / 2], size: [x + 2 * wall, y + 2 * wall, wall] },
    ...[-1, 1].flatMap(
      (side): ReturnType<typeof toteBoxes> => [
        { position: [(side * (x + wall)) / 2, 0, z / 2], size: [wall, y + 2 * wall, z] },
        { position: [0, (side * (y + wall)) / 2, z / 2], size: [x, wall, z] },
      ],
    ),
  ];
}

/** Scatters boxes of these sizes over the tote, each as low as it fits above the earlier ones. */
function stacked(sizes: readonly Vector[]): Bounds[] {
  const placed: Bounds[] = [];
  for (const [index, size] of sizes.entries()) {
    const spot = lowDiscrepancyPoint(index + 1);
    const [x, y] = [0, 1].map(
      (axis) => spot[axis] * (TOTE.inside[axis] - size[axis]) - TOTE.inside[axis] / 2,
    );
    const beneath = placed.filter(
      ({ min, max }) => min[0] < x + size[0] && x < max[0] && min[1] < y + size[1] && y < max[1],
    );
    const min: Vector = [x, y, Math.max(0, ...beneath.map(({ max }) => max[2]))];
    placed.push({ min, max: add(min, size) });
  }
  return placed;
}

const TOTE_BODIES = toteBoxes().map(
  ({ position, size }, i): SceneBody => ({
    name: `tote${i}`,
    motion: 'fixed',
    shape: { type: 'box', size },
    position,
  }),
);

/** `count` scans from their files, nearly upright. They repeat after the eighth. */
export async function toteScene(conditions: Conditions, count = SCANS.length): Promise<Scene> {
  const objects = await Promise.all(SCANS.map((name) => ycbObject(conditions, name)));
  const bounds = await Promise.all(objects.map(async ({ file }) => (await loadSolid({ file })).bounds));
  const room = scale([2, 2, 2], START.clearance);
  const kinds = Array.from({ length: count }, (_, i) => i % SCANS.length);
  const places = stacked(kinds.map((kind) => add(subtract(bounds[kind].max, bounds[kind].min), room)));
  const scans = kinds.map(
    (kind, i): SceneBody => ({
      name: i < SCANS.length ? SCANS[kind] : `${SCANS[kind]}${i}`,
      shape: { type: 'mesh', file: objects[kind].file },
      mass: objects[kind].mass,
      position: { mean: subtract(centerOf(places[i]), centerOf(bounds[kind])), sd: START.position },
      orientation: { sd: START.orientation },
    }),
  );
  return { duration: 2, bodies: [...TOTE_BODIES, ...scans] };
}

/** Scatters balls over the tote, each as low as it fits above the earlier ones. One that is too wide starts above the rim. */
function heaped(radii: readonly number[]): Vector[] {
  const centers: Vector[] = [];
  for (const [index, radius] of radii.entries()) {
    const room = TOTE.inside.map((length) => length / 2 - radius);
    const [x, y] = [0, 1].map(
      (axis) => (2 * lowDiscrepancyPoint(index + 1)[axis] - 1) * Math.max(0, room[axis]),
    );
    const heightOver = ([a, b, c]: Vector, other: number): number =>
      c + Math.sqrt((radius + radii[other]) ** 2 - (x - a) ** 2 - (y - b) ** 2) || 0;
    centers.push([x, y, Math.max(radius + (room[0] < 0 ? TOTE.inside[2] : 0), ...centers.map(heightOver))]);
  }
  return centers;
}

/** The scans turned any way about their centres of mass. The hammer comes last. */
async function tumbledScene(conditions: Conditions): Promise<Scene> {
  const objects = await Promise.all(SCANS.map((name) => ycbObject(conditions, name)));
  const solids = await Promise.all(objects.map(({ file }) => loadSolid({ file })));
  const radii = solids.map(({ mesh, centerOfMass }) =>
    max(pointsOf(mesh).map((point) => distance(point, centerOfMass))),
  );
  const places = heaped(radii.map((radius) => radius + 4 * START.position).toReversed()).toReversed();
  const scans = objects.map(
    ({ file, mass }, i): SceneBody => ({
      name: SCANS[i],
      shape: { type: 'mesh', file },
      mass,
      position: { mean: subtract(places[i], solids[i].centerOfMass), sd: START.position },
      orientation: { uniform: 'all' },
    }),
  );
  return { duration: 2, bodies: [...TOTE_BODIES, ...scans] };
}

async function convexPieces(conditions: Conditions, name: string): Promise<Mesh[]> {
  const folder = dataFile(conditions, `models/ycb/${name}`);
  const files = (await readdir(folder)).filter((file) => file.endsWith('.stl'));
  return Promise.all(files.map(async (file) => (await loadSolid({ file: join(folder, file) })).mesh));
}

export async function toteBenchmark(
  conditions: Conditions,
  start: 'turned any way' | 'upright',
): Promise<Benchmark> {
  return {
    name: `eight scans into a tote, ${start}`,
    scene: await (start === 'upright' ? toteScene : tumbledScene)(conditions),
    shapes: await Promise.all(SCANS.map((name) => convexPieces(conditions, name))),
    checksumBodies: SCANS,
    fixed: toteBoxes().map(
      ({ position, size }) => `type="box" pos="${position.join(' ')}" size="${scale(size, 0.5).join(' ')}"`,
    ),
    friction: 0.5,
    restitution: 0,
    samples: 128,
    target: 3,
  };
}
