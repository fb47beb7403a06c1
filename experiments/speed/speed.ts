/** The benchmark: Galton against MuJoCo and Rapier, as ratios of times taken in one run. */

import { boxMesh } from '../../spherepack/geometry/primitives.ts';
import { loadSolid } from '../../spherepack/load.ts';
import { diagonalOf, type Mesh } from '../../spherepack/mesh.ts';
import { type Solid, solidOf } from '../../spherepack/solid.ts';
import { contactSurface } from '../../spherepack/surface.ts';
import { prepare, type Scene, type SceneBody } from '../../src/index.ts';
import type { Figure } from '../../src/report/charts.ts';
import { dataFile, ycbObject } from '../data.ts';
import { encounterScene, inUnitSphere } from '../encounter.ts';
import { atLeast, atMost, type Conditions, type Findings, type Table } from '../experiment.ts';
import { ALLEGRO, ROBOTIQ } from '../hands/cases.ts';
import { type Parts, runParts } from '../runner.ts';
import { secondsOf, timeInTurns, withoutCache } from '../timing.ts';
import { actionSpeed } from './actions.ts';
import { pandaSpeed, pileSpeed } from './grains.ts';
import { generatedSpeed, liftSpeed, ranking } from './grasping.ts';
import { handSpeed } from './hands.ts';
import { loadMujoco } from './mujoco.ts';
import { pourSpeed } from './pour.ts';
import { firstRankings, preparation } from './preparation.ts';
import { againstMujoco, type Benchmark, SAMPLES, warmedUp } from './rollouts.ts';
import { toteBenchmark } from './tote.ts';

/** MuJoCo gets a surface as simplified as Galton's own, since a hull with fewer vertices is faster. */
const simplified = (solid: Solid): Promise<Mesh> => contactSurface(solid, 0.001 * diagonalOf(solid.bounds));

async function armadillos(conditions: Conditions, contact: 'impulse' | 'implicit'): Promise<Benchmark> {
  const mesh = inUnitSphere(
    await loadSolid({ file: dataFile(conditions, 'meshes/stanford/armadillo.obj'), up: 'y' }),
  );
  const hull = await simplified(solidOf({ vertices: mesh.vertices, triangles: mesh.faces }));
  return {
    name: `two Armadillos, ${contact}`,
    scene: encounterScene(mesh, { spheres: 10_000, contact, sigma: 0.05, offset: 0 }),
    shapes: [[hull], [hull]],
    checksumBodies: ['left'],
    fixed: [],
    friction: 0,
    restitution: 0.5,
    target: contact === 'impulse' ? 10 : 3,
  };
}

/** From 0.2 m, turned any way, for 2 s: it lands, tumbles, and rests or rolls. */
async function drop(conditions: Conditions, object: string): Promise<Benchmark> {
  const { file, mass } = await ycbObject(conditions, object);
  const dropped: SceneBody = {
    name: 'object',
    shape: { type: 'mesh', file },
    mass,
    position: { mean: [0, 0, 0.2], sd: 0.005 },
    orientation: { uniform: 'all' },
  };
  return {
    name: `${object.replaceAll('_', ' ')} dropped`,
    scene: { duration: 2, bodies: [{ name: 'table', shape: { type: 'plane' } }, dropped] },
    shapes: [[await simplified(await loadSolid({ file }))]],
    checksumBodies: ['object'],
    fixed: ['type="plane" size="0 0 1"'],
    friction: 0.5,
    restitution: 0,
    target: 3,
  };
}

/** 32 free bodies of every type, which needs every part of the `implicit` kernels. */
function mixedBodiesScene(mesh: ReturnType<typeof inUnitSphere>): Scene {
  const shapes: SceneBody['shape'][] = [
    { type: 'sphere', radius: 0.04 },
    { type: 'box', size: [0.08, 0.06, 0.04] },
    { type: 'capsule', radius: 0.02, length: 0.06 },
    { type: 'mesh', ...mesh, scale: 0.05 },
  ];
  const bodies = Array.from(
    { length: 32 },
    (_, i): SceneBody => ({
      name: `body${i}`,
      shape: shapes[i % shapes.length],
      position: [0, 0, 0.1 + 0.11 * i],
    }),
  );
  return { duration: 1, bodies: [{ name: 'floor', shape: { type: 'plane' } }, ...bodies] };
}

const DROPPED = ['mug', 'tomato_soup_can', 'mustard_bottle', 'banana'];

async function threadScaling(benchmark: Benchmark, conditions: Conditions) {
  const { quick, seed, signal } = conditions;
  conditions.announce(`${benchmark.name}, two threads`);
  const prepared = [await warmedUp(benchmark, 1, conditions), await warmedUp(benchmark, 2, conditions)];
  const samples = (benchmark.samples ?? SAMPLES) * (quick ? 2 : 8);
  const works = prepared.map((scene) => () => scene.run({ samples, seed, signal }));
  const [one, two] = await timeInTurns(quick ? 3 : 5, conditions, works);
  for (const scene of prepared) await scene.dispose();
  return atLeast(`${benchmark.name}: two threads over one`, one / two, 1.7);
}

/** From the scene to the end of a first step, in a process that has compiled nothing yet. */
function compileSeconds(): Promise<number> {
  const scene = mixedBodiesScene(inUnitSphere(solidOf(boxMesh([3, 2, 1]))));
  return secondsOf(async () => {
    const prepared = await prepare({ ...scene, duration: 0.004 }, { backend: 'cpu', threads: 1 });
    await prepared.run({ samples: 1 });
    await prepared.dispose();
  });
}

const rolloutsFigure = (summary: Table, version: string): Figure => {
  // Rows such as "Galton, never stopping early" get no bar.
  const bars = summary
    .map((row) => ({ ...row, engine: String(row.engine).split(' ')[0] }))
    .filter(({ engine }) => !engine.endsWith(','));
  return (plot) => ({
    marginLeft: 70,
    marginRight: 170,
    marginBottom: 40,
    height: 80 + 30 * bars.length,
    x: { label: `Rollouts per second on one thread (MuJoCo ${version})`, grid: true },
    y: { label: null },
    fy: { label: null },
    marks: [plot.barX(bars, { x: 'rolloutsPerSecond', y: 'engine', fy: 'scene', fill: 'engine' })],
  });
};

export async function speed(conditions: Conditions): Promise<Findings> {
  const { quick, only } = conditions;
  /** A quick run skips the long parts, unless they are asked for by name. */
  const long = (part: Parts[string]): Parts[string] => (quick && !only ? async () => ({}) : part);

  const findings = await runParts(conditions, {
    compile: async () => ({
      checks: [atMost('seconds to compile kernels for 32 bodies', await withoutCache(compileSeconds), 1)],
    }),
    impulse: async () => againstMujoco(await armadillos(conditions, 'impulse'), conditions),
    implicit: async () => againstMujoco(await armadillos(conditions, 'implicit'), conditions),
    async drops() {
      const found = [];
      for (const object of DROPPED.slice(0, quick ? 1 : undefined))
        found.push(await againstMujoco(await drop(conditions, object), conditions));
      return {
        checks: found.flatMap(({ checks }) => checks),
        tables: { summary: found.flatMap(({ tables }) => tables.summary) },
      };
    },
    tote: async () => againstMujoco(await toteBenchmark(conditions, 'turned any way'), conditions),
    'upright-tote': long(async () => againstMujoco(await toteBenchmark(conditions, 'upright'), conditions)),
    actions: () => actionSpeed(conditions),
    lift: () => liftSpeed(conditions),
    generated: long(() => generatedSpeed(conditions)),
    robotiq: () => handSpeed(ROBOTIQ, 5, conditions),
    allegro: () => handSpeed(ALLEGRO, 3, conditions),
    ranking: long(() => ranking(conditions)),
    'first-ranking': long(() => firstRankings(DROPPED, conditions)),
    preparation: long(() => preparation(conditions)),
    async threads() {
      const checks = [];
      const benchmarks = [
        armadillos(conditions, 'impulse'),
        drop(conditions, 'mug'),
        toteBenchmark(conditions, 'turned any way'),
      ];
      for (const benchmark of await Promise.all(benchmarks))
        checks.push(await threadScaling(benchmark, conditions));
      return { checks };
    },
    grains: () => pileSpeed(conditions),
    pour: long(() => pourSpeed(conditions)),
    panda: long(() => pandaSpeed(conditions)),
  });
  const { summary } = findings.tables;
  if (!summary) return findings;
  return {
    ...findings,
    figures: { rollouts: rolloutsFigure(summary, (await loadMujoco()).mj_versionString()) },
  };
}
