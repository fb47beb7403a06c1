/** The pile of grains that the benchmarks share, and how Galton's steps on it are timed. */

import { GRAIN_SIZE, type GrainSolver } from '../../engine/grains.ts';
import type { GranularFeatures } from '../../engine/physics/granular/step.ts';
import { solverWork } from '../../engine/physics/particles/state.ts';
import { KEYFRAMES } from '../../engine/physics/rigid/controller.ts';
import { readGrains } from '../../engine/simulation/grain-view.ts';
import { grainSystem } from '../../engine/simulation/grains.ts';
import { compileScene } from '../../scene/compile.ts';
import { GrainHash } from '../../scene/particles/pour.ts';
import { type Scene, settle } from '../../src/index.ts';
import { openSimulator } from '../../src/run/backend.ts';
import type { Conditions } from '../experiment.ts';
import { ballVolume, FLOOR, walls } from '../granular/beads.ts';

/** It settles about 16 grains deep. The walls have no friction, so mirror images of it are at rest too. */
export const PILE = {
  count: 10_000,
  radius: 0.005,
  width: 0.24,
  density: 2500,
  friction: 0.5,
  timestep: 0.002,
};

/** x, y, z and radius of each grain. */
export type Grains = ArrayLike<number>;

/** Poured to this packing fraction. */
const LOOSE = 0.35;

/** The pile settles for this many seconds. With less it is not at rest. */
export const SETTLING = 2;

export function pileScene(solver: GrainSolver, across: number, grains?: readonly number[]): Scene {
  const { count, radius, density, friction, timestep } = PILE;
  const width = across * PILE.width;
  const height = (count * ballVolume(radius)) / LOOSE / PILE.width ** 2;
  const source = grains
    ? { bed: { version: 1, particles: { pile: grains } } as const }
    : { count: count * across ** 2, radius, region: { min: [0, 0, 0], max: [width, width, height] } };
  return {
    duration: 0,
    timestep,
    sleep: false,
    bodies: [FLOOR, ...walls([width, width], 0)],
    particles: [{ name: 'pile', density, friction, solver, ...source }],
  };
}

export async function settledPile(
  solver: GrainSolver,
  seconds: number,
  { signal }: Conditions,
): Promise<readonly number[]> {
  const scene = pileScene(solver, 1);
  const particles = scene.particles?.map((entry) => ({ ...entry, settle: seconds }));
  return (await settle({ ...scene, particles }, { backend: 'cpu', signal })).particles.pile;
}

/** `across` by `across` mirror images of the pile. */
export function mirrored(grains: readonly number[], across: number): number[] {
  const on = (tile: number, at: number): number =>
    tile * PILE.width + (tile % 2 === 0 ? at : PILE.width - at);
  return Array.from({ length: across ** 2 }).flatMap((_, tile) =>
    grains.map((at, i) => [on(tile % across, at), on(Math.floor(tile / across), at), at, at][i % GRAIN_SIZE]),
  );
}

/** Over all pairs that overlap, in radii. It is found from positions alone, alike for every engine. */
export function meanOverlap(grains: Grains): number {
  const bed = Float64Array.from(grains);
  const occupancy = new GrainHash(bed, 4 * PILE.radius);
  let [sum, pairs] = [0, 0];
  for (let grain = 0; grain < bed.length / GRAIN_SIZE; grain++) {
    const [x, y, z, radius] = bed.subarray(grain * GRAIN_SIZE, (grain + 1) * GRAIN_SIZE);
    const depths = new Map<number, number>();
    occupancy.someOverlap(x, y, z, radius, (other, depth) => !depths.set(other, depth));
    for (const depth of depths.values()) sum += depth / radius;
    pairs += depths.size;
    occupancy.add(grain);
  }
  return sum / (pairs || 1);
}

export interface StepCost {
  /** For each step, substeps included. */
  readonly seconds: number;
  readonly sweeps: number;
  readonly searches: number;
  readonly bytes: number;
  readonly end: Grains;
}

/** Times `steps` steps on one thread, after `warmUp` of them. */
export async function timeSteps(
  scene: Scene,
  { warmUp, steps }: Record<'warmUp' | 'steps', number>,
  { signal }: Conditions,
  options: { readonly solver?: GranularFeatures['solver'] } = {},
): Promise<StepCost> {
  const { model } = await compileScene(scene);
  const { grains = { solver: 'implicit', species: [] }, schedule: usual } = model;
  const particles = grainSystem(model, grains, KEYFRAMES, options.solver);
  const simulator = await openSimulator(model, { backend: 'cpu', threads: 1, samples: 1 }, { particles });
  const timed = { ...usual, duration: (warmUp + steps) * usual.timestep, every: warmUp };
  try {
    const initial = await simulator.initialize([model.world(model.nominal)], timed, signal);
    const [{ observed }] = await simulator.simulate(initial, timed, signal, async (batch, isLast) =>
      (await readGrains(batch, grains)).map(({ outputs, positions }) => ({
        time: performance.now() / 1000,
        ...outputs.record(solverWork),
        end: isLast ? positions.slice() : [],
      })),
    );
    const [first, last] = [observed[1], observed[observed.length - 1]];
    const perStep = (key: 'time' | 'sweeps' | 'searches'): number => (last[key] - first[key]) / steps;
    return {
      seconds: perStep('time'),
      sweeps: perStep('sweeps'),
      searches: perStep('searches'),
      bytes: simulator.bytesPerWorld(timed),
      end: last.end,
    };
  } finally {
    await simulator.dispose();
  }
}
