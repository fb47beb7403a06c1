/** The grid of the experiment at its three sizes, and the paper's three meshes or the shapes that stand in for them. */

import type { Vector } from '../../engine/math/vector.ts';
import { loadSolid, type MeshSource } from '../../spherepack/load.ts';
import type { GroundTruthPlan } from '../../src/compare/harness.ts';
import { dataFile } from '../data.ts';
import { type Encounter, inUnitSphere } from '../encounter.ts';
import type { Conditions } from '../experiment.ts';

export type ModelName = 'armadillo' | 'bunny' | 'cup';

export interface TestMesh {
  readonly name: string;
  readonly mesh: ReturnType<typeof inUnitSphere>;
}

export const STAND_IN_WARNING =
  "Without --data this ran on stand-ins (a lobed ball, a coarse Bunny and a plain cup), not on the paper's models. docs/experiments.md says where to get those.";

const FILES = {
  armadillo: { name: 'Armadillo', path: 'meshes/stanford/armadillo.obj', up: 'y' },
  bunny: { name: 'Bunny', path: 'meshes/stanford/bunny.obj', up: 'y' },
  cup: { name: 'mug', path: 'meshes/ycb/mug.obj', up: 'z' },
} as const;

const SIDES = 48;

/** Rings about z, from the bottom up. The first and the last must each be one point, which closes the surface. */
function ringMesh(rings: number, pointAt: (ring: number, azimuth: number) => Vector): MeshSource {
  const vertices = Array.from({ length: rings * SIDES }, (_, i) =>
    pointAt(Math.floor(i / SIDES), (2 * Math.PI * (i % SIDES)) / SIDES),
  );
  const faces = vertices.slice(SIDES).flatMap((_, here) => {
    const beside = here - (here % SIDES) + ((here + 1) % SIDES);
    return [here, beside, beside + SIDES, here, beside + SIDES, here + SIDES];
  });
  return { vertices, faces };
}

/** Six limbs with hollows between them. The phase keeps any of them from pointing along the bodies' path. */
function lobedBall(): MeshSource {
  const last = SIDES / 2;
  return ringMesh(last + 1, (ring, azimuth) => {
    const [across, up] = [Math.sin((Math.PI * ring) / last), -Math.cos((Math.PI * ring) / last)];
    const radius = 1 + 1.5 * across ** 3 * up * Math.cos(3 * azimuth + 1);
    return [radius * across * Math.cos(azimuth), radius * across * Math.sin(azimuth), radius * up];
  });
}

function plainCup(): MeshSource {
  const radii = [0, 0.9, 1, 0.88, 0.79, 0];
  const heights = [0, 0, 1.9, 1.9, 0.12, 0.12];
  return ringMesh(radii.length, (ring, azimuth) => [
    radii[ring] * Math.cos(azimuth),
    radii[ring] * Math.sin(azimuth),
    heights[ring],
  ]);
}

async function standIn(role: ModelName): Promise<[name: string, source: MeshSource]> {
  if (role === 'armadillo') return ['lobed ball', lobedBall()];
  if (role === 'cup') return ['plain cup', plainCup()];
  const { positions, cells } = (await import('bunny')).default;
  return ['coarse Bunny', { vertices: positions, faces: cells, up: 'y' }];
}

export async function loadModel(role: ModelName, conditions: Conditions): Promise<TestMesh> {
  const real = FILES[role];
  const [name, source] =
    conditions.data === undefined
      ? await standIn(role)
      : [real.name, { file: dataFile(conditions, real.path), up: real.up }];
  return { name, mesh: inUnitSphere(await loadSolid(source)) };
}

/** The size of the paper's reference, against which every speed-up is stated. */
export const PAPER_SAMPLES = 100_000;

/** The packings at which `mixture` and `analytic` are held to their targets. */
export const TARGET_SPHERES: readonly number[] = [1000, 10_000];

export const CONTACTS = ['impulse', 'penalty'] as const satisfies readonly Encounter['contact'][];

export interface Grid {
  readonly models: readonly ModelName[];
  readonly spheres: readonly number[];
  /** In metres, on bodies of radius 1. */
  readonly sigmas: readonly number[];
  /** For an encounter or, without one, for the scenes on a table. */
  planFor(encounter?: Pick<Encounter, 'spheres' | 'contact'>): GroundTruthPlan;
  /** Rounds of timing in each cell. */
  readonly rounds: number;
  /** Figure 2 is of the first model, head-on, with this many spheres. Whole runs of these sizes are timed there. */
  readonly timed: { readonly spheres: number; readonly samples: readonly number[] };
}

const MODELS: readonly ModelName[] = ['armadillo', 'bunny', 'cup'];

const evenly = (count: number): number[] => Array.from({ length: count }, (_, i) => (i + 1) / (10 * count));

const plan = (samples: number, sequences: number, random: number, sobol = random): GroundTruthPlan => ({
  samples,
  sequences,
  lengths: { random, sobol },
});

/** The widest cell of the paper's figure 2, with a reference as large as the paper's. It is of the first model. */
export const HEADLINE = {
  ...({ spheres: 10_000, contact: 'impulse', sigma: 0.1, offset: 0 } satisfies Encounter),
  plan: plan(PAPER_SAMPLES, 8, 256),
};

const QUICK: Grid = {
  models: MODELS,
  spheres: [1000],
  sigmas: evenly(2),
  planFor: (encounter) => (encounter?.contact === 'penalty' ? plan(256, 2, 32) : plan(512, 2, 64)),
  rounds: 1,
  timed: { spheres: 1000, samples: [10, 100] },
};

const USUAL: Grid = {
  models: MODELS,
  spheres: TARGET_SPHERES,
  sigmas: evenly(4),
  // Penalty contact at 10,000 spheres costs four times as much as all the other cells together.
  planFor: (encounter) =>
    encounter?.contact === 'penalty' && encounter.spheres > 1000 ? plan(1024, 3, 128) : plan(4096, 4, 256),
  rounds: 3,
  timed: { spheres: 10_000, samples: [10, 100, 1000] },
};

const FULL: Grid = {
  models: MODELS,
  spheres: [10, 100, 1000, 10_000, 100_000],
  sigmas: evenly(10),
  planFor: () => plan(PAPER_SAMPLES, 3, 10_000, 2048),
  rounds: 3,
  timed: { spheres: 10_000, samples: [10, 100, 1000, 10_000] },
};

export function gridFor({ quick, full, samples }: Conditions): Grid {
  const grid = quick ? QUICK : full ? FULL : USUAL;
  return samples === undefined
    ? grid
    : { ...grid, planFor: (encounter) => ({ ...grid.planFor(encounter), samples }) };
}
