/**
 * Real tosses of a cube onto a table (Pfrommer, Halm and Posa; DAIR Lab), scored as in Acosta, Yang and Posa,
 * "Validating Robotics Simulators on Real-World Impacts" (2022). Every constant is the data set's own.
 */
import { readFile } from 'node:fs/promises';
import Papa from 'papaparse';
import { run, type Scene } from '../index.ts';
import type { Figure } from '../report/plot.ts';
import { boxMesh } from '../spherepack/shapes.ts';
import { diagonal } from '../src/math/matrix.ts';
import { rotate, rotationBetween, toUnit } from '../src/math/rotation.ts';
import { distance, norm } from '../src/math/vector.ts';
import type { Pose } from '../src/world.ts';
import { atMost, type Conditions, dataFile, type Findings, meanOf } from './experiment.ts';

const EDGE = 0.1048;
const FRAME = 1 / 148;
/** The fewest that make a step no longer than Galton's default. */
const STEPS_PER_FRAME = 2;

type Row = Readonly<Record<string, number>>;

async function readRows(file: string): Promise<Row[]> {
  return Papa.parse<Row>(await readFile(file, 'utf8'), {
    header: true,
    dynamicTyping: true,
    skipEmptyLines: true,
  }).data;
}

const poseOf = ({ x, y, z, qw, qx, qy, qz }: Row): Pose => ({
  position: [x, y, z],
  orientation: toUnit({ w: qw, x: qx, y: qy, z: qz }),
});

function sceneOf(frames: number): Scene {
  const { vertices, triangles } = boxMesh([EDGE, EDGE, EDGE]);
  const cube = {
    name: 'cube',
    shape: { type: 'mesh', vertices, faces: triangles } as const,
    mass: 0.37,
    inertia: diagonal([0.00081, 0.00081, 0.00081]),
    friction: 0.18,
    restitution: 0.125,
  };
  return {
    duration: frames * FRAME,
    timestep: FRAME / STEPS_PER_FRAME,
    bodies: [{ name: 'table', shape: { type: 'plane' } }, cube],
  };
}

function inputsOf(start: Row): Row {
  const { position, orientation } = poseOf(start);
  const vectors = {
    position,
    velocity: [start.vx, start.vy, start.vz],
    // The data give it in the cube's axes.
    angularVelocity: rotate(orientation, [start.wx_body, start.wy_body, start.wz_body]),
  };
  return Object.fromEntries([
    ...Object.entries(vectors).flatMap(([name, vector]) =>
      vector.map((value, i) => [`cube.${name}.${'xyz'[i]}`, value]),
    ),
    ...Object.entries(orientation).map(([part, value]) => [`cube.orientation.${part}`, value]),
  ]);
}

export async function cubeToss(conditions: Conditions): Promise<Findings> {
  const starts = await readRows(dataFile(conditions, 'cube-toss/start-states.csv'));
  const frames = await readRows(dataFile(conditions, 'cube-toss/tosses.csv'));
  const measured = new Map(frames.map((row) => [`${row.toss} ${row.frame}`, poseOf(row)]));

  const simulated = starts.map((): Pose[] => []);
  const { backend, threads, signal } = conditions;
  const outcome = await run(sceneOf(Math.max(...starts.map((start) => start.frames_scored))), {
    backend,
    threads,
    signal,
    inputs: starts.map(inputsOf),
    every: STEPS_PER_FRAME,
    onSample: ({ index, bodies }) => simulated[index].push(bodies.cube),
  });

  const tosses = starts.map(({ toss, start_frame, frames_scored }, i) => {
    const pairs = simulated[i]
      .slice(0, frames_scored)
      .map((ours, frame) => ({ ours, real: measured.get(`${toss} ${start_frame + frame}`) as Pose }));
    const offsets = pairs.map(({ ours, real }) => distance(ours.position, real.position));
    const angles = pairs.map(({ ours, real }) => norm(rotationBetween(real.orientation, ours.orientation)));
    return {
      toss,
      positionPercent: (100 * meanOf(offsets)) / EDGE,
      rotationDegrees: (180 / Math.PI) * meanOf(angles),
    };
  });

  const errors: Figure = (plot) => ({
    marginBottom: 40,
    x: { label: 'Position error (% of the edge)', type: 'log' },
    y: { label: 'Rotation error (degrees)', type: 'log' },
    marks: [
      plot.dot(tosses, { x: 'positionPercent', y: 'rotationDegrees', fill: 'steelblue', fillOpacity: 0.6 }),
    ],
  });
  return {
    checks: [
      atMost('position error, % of the edge', meanOf(tosses.map((toss) => toss.positionPercent)), 14.5),
      atMost('rotation error, degrees', meanOf(tosses.map((toss) => toss.rotationDegrees)), 19),
      atMost(`failed tosses of ${tosses.length}`, outcome.failed, 0),
    ],
    tables: { tosses },
    figures: { errors },
    warnings: outcome.warnings,
    prepareSeconds: outcome.seconds.prepare,
  };
}
