/** The objects to which the constants of the grasp score are fitted. None is a scan. Each rests on z = 0, or is centred. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { sum } from 'simple-statistics';
import { scale, type Vector } from '../engine/math/vector.ts';
import { centroidOf } from '../spherepack/mesh.ts';
import type { KnownObject } from '../src/grasp/mesh-task.ts';

/** A point of a surface, at a fraction of the way along it and an angle about it. */
type Tube = (along: number, angle: number) => Vector;

const [RINGS, SIDES] = [90, 48];

/** The lines of an OBJ file for a tube with flat caps. Its indices count back from its last vertex, so that parts can be joined. */
function objOf(tube: Tube): string[] {
  const rings = Array.from({ length: RINGS }, (_, ring) =>
    Array.from({ length: SIDES }, (_, side) => tube(ring / (RINGS - 1), (2 * Math.PI * side) / SIDES)),
  );
  const vertices = [...rings.flat(), centroidOf(rings[0]), centroidOf(rings[RINGS - 1])];
  const at = (ring: number, side: number): number => ring * SIDES + (side % SIDES) - vertices.length;
  const faces = rings[0].flatMap((_, i) => [
    [-2, at(0, i + 1), at(0, i)],
    ...rings.slice(1).map((_, ring) => [at(ring, i), at(ring, i + 1), at(ring + 1, i + 1), at(ring + 1, i)]),
    [-1, at(RINGS - 1, i), at(RINGS - 1, i + 1)],
  ]);
  return [...vertices.map((point) => `v ${point.join(' ')}`), ...faces.map((face) => `f ${face.join(' ')}`)];
}

/** Of a superellipse, which an exponent under 1 makes squarer. */
const cosine = (angle: number, exponent = 1): number =>
  Math.sign(Math.cos(angle)) * Math.abs(Math.cos(angle)) ** exponent;
const sine = (angle: number, exponent = 1): number => cosine(angle - Math.PI / 2, exponent);

/** Turns a profile about z. It is a radius, a height, a radius and so on, in millimetres. `depth` scales y. */
function lathe(profile: readonly number[], depth = 1, exponent = 1): Tube {
  const step = (i: number): number => profile[i + 2] - profile[i];
  // Short segments get more than their share of rings.
  const spans = Array.from({ length: profile.length / 2 - 1 }, (_, i) => {
    return 4 + Math.hypot(step(2 * i), step(2 * i + 1));
  });
  return (along, angle) => {
    let [left, segment] = [along * sum(spans), 0];
    while (segment < spans.length - 1 && left > spans[segment]) left -= spans[segment++];
    const [r, z] = [2 * segment, 2 * segment + 1].map((i) => profile[i] + (step(i) * left) / spans[segment]);
    return scale([r * cosine(angle, exponent), depth * r * sine(angle, exponent), z], 0.001);
  };
}

/** Moves a surface sideways in waves about so long, as a scan's is. Both lengths are in metres. */
const rippled =
  (tube: Tube, height: number, wavelength: number): Tube =>
  (along, angle) => {
    const point = tube(along, angle);
    const [u, v, w] = scale(point, (2 * Math.PI) / wavelength);
    const wave = (phase: number): number =>
      (height / 2) * (Math.sin(0.8 * u + 0.6 * w + phase) + Math.sin(0.7 * v - 0.5 * w + 2 * phase));
    return [point[0] + wave(1), point[1] + wave(3), point[2]];
  };

function bent(along: number, angle: number): Vector {
  const [turn, r] = [1.7 * (along - 0.5), 0.002 + 0.017 * Math.sin(Math.PI * (0.01 + 0.98 * along)) ** 0.45];
  const out = 0.12 + r * Math.cos(angle);
  return [out * Math.sin(turn), out * Math.cos(turn) - 0.1, 0.019 + r * Math.sin(angle)];
}

/** Its ends overlap. */
function loop(along: number, angle: number): Vector {
  const [turn, r] = [-2.02 * Math.PI * along, 0.005 * Math.cos(angle)];
  return [(0.035 + r) * Math.cos(turn) - 0.04, (0.022 + r) * Math.sin(turn), 0.007 + 0.007 * Math.sin(angle)];
}

/** Their masses, and their parts. */
const TUBES: Record<string, [number, ...Tube[]]> = {
  bent: [0.12, bent],
  mallet: [
    0.5,
    (t, a) => [0.27 * t - 0.17, (0.014 - 0.004 * t) * cosine(a), 0.016 + 0.011 * sine(a)],
    (t, a) => [0.1 + 0.016 * cosine(a, 0.6), 0.05 - 0.1 * t, 0.016 + 0.016 * sine(a, 0.6)],
  ],
  key: [
    0.07,
    loop,
    (t, a) => [
      0.12 * t - 0.008,
      (0.012 - 0.008 * t) * cosine(a, 0.5),
      0.006 + (0.006 - 0.003 * t) * sine(a, 0.5),
    ],
  ],
  spanner: [
    0.25,
    (t, a) => [
      0.2 * t - 0.1,
      (0.009 + 0.05 * (t - 0.45) ** 2) * cosine(a, 0.6),
      0.006 + 0.006 * sine(a, 0.6),
    ],
  ],
  club: [
    0.6,
    (t, a) => [
      0.3 * t - 0.15,
      (0.012 + 0.014 * t ** 4) * cosine(a, 0.8),
      0.018 + (0.011 + 0.007 * t) * sine(a, 0.8),
    ],
  ],
  bottle: [0.55, lathe([2, 0, 40, 0, 44, 5, 44, 100, 36, 130, 18, 160, 18, 185, 2, 186], 0.62, 0.8)],
  flask: [
    0.65,
    rippled(lathe([2, 0, 42, 0, 48, 10, 43, 70, 47, 125, 20, 165, 8, 195, 2, 196], 0.6, 0.7), 0.0008, 0.05),
  ],
  cup: [0.03, lathe([2, 0, 24, 0, 36, 75, 33.5, 75, 22, 3, 2, 3])],
  bowl: [0.2, lathe([2, 0, 35, 0, 60, 20, 75, 52, 71, 52, 57, 23, 34, 4, 2, 4])],
  tin: [0.3, lathe([2, 0, 31, 0, 32, 2, 32, 88, 31, 90, 2, 90])],
  jar: [0.4, rippled(lathe([2, 0, 30, 0, 34, 4, 34, 85, 31, 92, 33, 96, 32, 108, 2, 106]), 0.0004, 0.03)],
  stone: [0.35, rippled(lathe([2, 0, 25, 0, 42, 14, 45, 30, 34, 52, 16, 63, 2, 65], 0.6), 0.004, 0.06)],
  root: [
    0.25,
    rippled(lathe([2, 0, 30, 0, 38, 10, 40, 35, 26, 60, 30, 80, 14, 105, 2, 108], 0.65), 0.005, 0.028),
  ],
  knob: [
    0.2,
    rippled(lathe([2, 0, 26, 0, 26, 12, 12, 30, 22, 70, 30, 95, 12, 125, 2, 128], 0.7), 0.0035, 0.02),
  ],
  sponge: [0.03, rippled(lathe([2, 0, 35, 0, 38, 4, 38, 44, 34, 48, 2, 48], 0.68, 0.25), 0.0005, 0.025)],
};

const example = (name: string): string => fileURLToPath(new URL(`../examples/${name}`, import.meta.url));

/** By name. The meshes are written to a folder. */
export function trainingShapes(folder: string): Record<string, KnownObject> {
  const made = Object.entries(TUBES).map(([name, [mass, ...parts]]): [string, KnownObject] => {
    const file = join(folder, `${name}.obj`);
    writeFileSync(file, `${parts.flatMap(objOf).join('\n')}\n`);
    return [name, { shape: { type: 'mesh', file }, mass }];
  });
  return {
    box: { shape: { type: 'box', size: [0.05, 0.07, 0.04] }, mass: 0.1 },
    tall: { shape: { type: 'box', size: [0.045, 0.09, 0.17] }, mass: 0.5 },
    bar: { shape: { type: 'box', size: [0.03, 0.26, 0.02] }, mass: 0.4 },
    cylinder: { shape: { type: 'cylinder', radius: 0.03, length: 0.12 }, mass: 0.4 },
    ball: { shape: { type: 'sphere', radius: 0.031 }, mass: 0.15 },
    mug: { shape: { type: 'mesh', file: example('mug.obj') }, mass: 0.25 },
    horseshoe: { shape: { type: 'mesh', file: example('horseshoe.obj') }, mass: 0.3 },
    ...Object.fromEntries(made),
  };
}
