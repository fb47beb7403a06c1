/** Grains in a simulator: their program, their memory, and the beds that they start from. */

import { boxOf, GRAIN_SIZE, type GrainTopology, grainCount, inSpatialOrder } from '../grains.ts';
import { add, norm, scale, vectorAt, ZERO } from '../math/vector.ts';
import { decompositionFor } from '../physics/granular/batches.ts';
import {
  encodeGrains,
  encodeSettings,
  expectedSlots,
  type GrainWorld,
  grainExtension,
  initialCapacity,
} from '../physics/granular/plan.ts';
import { type GranularFeatures, granularProgram } from '../physics/granular/step.ts';
import { solverWork, velocities } from '../physics/particles/state.ts';
import { type Controller, KEYFRAMES } from '../physics/rigid/controller.ts';
import { featuresOf } from '../physics/rigid/plan.ts';
import { UNCONVERGED_FRACTION } from '../physics/rigid/state.ts';
import type { Schedule, Topology, World } from '../world.ts';
import type { InitialWorld, ParticleSystem, Simulate } from './batch.ts';
import { requireSettled, statusOf } from './faults.ts';
import { measure, particlesOf } from './grain-measures.ts';
import { type GrainView, readGrains } from './grain-view.ts';

/** A moving box has slots for this many times the grains that it starts with, since it grows as its bodies turn. */
const SPARE_SLOTS = 1.6;
/** Until worlds are given, it is taken to hold no more than this many. */
const USUAL_SLOTS = 65_536;

export function grainSystem(
  topology: Topology,
  grains: GrainTopology,
  controller: Controller = KEYFRAMES,
  solver: GranularFeatures['solver'] = grains.solver,
): ParticleSystem<InitialGrains> {
  const { hasMovingBox } = grains;
  const hasFreeBodies = topology.bodies.some(({ motion }) => motion === 'free');
  const count = Math.min(grainCount(grains), hasMovingBox ? USUAL_SLOTS : Infinity);
  const beds = new Beds(topology, grains);
  return {
    routine: granularProgram({ ...featuresOf(topology), solver, hasFreeBodies, hasMovingBox }, controller),
    count,
    capacity: initialCapacity(count, solver),
    capacityFor(worlds) {
      if (!hasMovingBox) return undefined;
      const most = Math.max(1, ...worlds.map((world) => expectedSlots(topology, world, world.settles).count));
      return initialCapacity(Math.min(grainCount(grains), Math.ceil(SPARE_SLOTS * most)), solver);
    },
    extension: (capacity, { backend }) =>
      grainExtension(grains, topology.bodies.length, capacity, decompositionFor(backend, count)),
    initialize: (...args) => beds.initialize(...args),
    prepare: (...args) => beds.sharedBy(...args),
    frames: async (batch) =>
      (await readGrains(batch, grains)).map((view, i) => ({
        measures: () => measure(grains, batch.worlds[i], view),
        particles: () => particlesOf(batch.worlds[i], view),
      })),
    isUnconverged(outputs) {
      const { unconverged, substeps } = outputs.record(solverWork);
      return unconverged > UNCONVERGED_FRACTION * substeps;
    },
  };
}

/** While a bed `settles`, the bodies are held and the grains start from rest. */
type InitialGrains = InitialWorld & GrainWorld & { readonly settles: boolean };

type GranularWorld = GrainWorld['world'];

/** A bed that failed to settle is as it was poured. */
type Settled = Pick<InitialGrains, 'bed' | 'failure' | 'startedUnsettled'>;

function withGrains(world: World): GranularWorld {
  const { grains } = world;
  if (!grains) throw new TypeError('a world without grains was given to their simulator');
  return { ...world, grains };
}

const atRest = (world: GranularWorld): GranularWorld => ({
  ...world,
  bodies: world.bodies.map((body) => ({ ...body, velocity: ZERO, angularVelocity: ZERO })),
});

/** A bed is at rest if its kinetic energy could not lift its grains by this share of a radius. */
const AT_REST = 0.01;

function settledBedOf(view: GrainView, { world, bed, origin }: GrainWorld): Settled {
  const count = bed.length / GRAIN_SIZE;
  let squares = 0;
  for (let grain = 0; grain < count; grain++)
    squares +=
      norm(vectorAt(view.velocities, grain * velocities.info.stride)) ** 2 / bed[grain * GRAIN_SIZE + 3];
  return {
    bed: bed.map((given, i) => (i % GRAIN_SIZE === 3 ? given : origin[i % GRAIN_SIZE] + view.positions[i])),
    startedUnsettled: squares / count > 2 * AT_REST * norm(world.gravity),
  };
}

/** Pours beds and lets them settle. Worlds that pour the same bed share one. */
class Beds {
  private shared: (Settled & { readonly key: string }) | undefined;

  constructor(
    private readonly topology: Topology,
    private readonly grains: GrainTopology,
  ) {}

  /** The bed that a world may share with others, if there is one. */
  async sharedBy(world: World, { timestep }: Schedule, simulate: Simulate, signal?: AbortSignal) {
    const { shared } = withGrains(world).grains.recipe;
    if (!shared) return undefined;
    const key = shared.key + timestep;
    if (this.shared?.key === key) return this.shared;
    const [settled] = await this.settle([withGrains(shared.world())], timestep, simulate, signal);
    requireSettled(settled);
    this.shared = { ...settled, key };
    return this.shared;
  }

  /** A world whose own bed does not settle has a `failure`. */
  async initialize(given: readonly World[], schedule: Schedule, simulate: Simulate, signal?: AbortSignal) {
    const worlds = given.map(withGrains);
    const shared: (Settled | undefined)[] = [];
    for (const world of worlds) {
      const settled = await this.sharedBy(world, schedule, simulate, signal);
      shared.push(settled && world.grains.recipe.suits(settled.bed) ? settled : undefined);
    }
    const others = worlds.filter((_, i) => !shared[i]);
    const own = await this.settle(others, schedule.timestep, simulate, signal);
    let next = 0;
    return worlds.map((world, i) => this.withBed(world, shared[i] ?? own[next++], false));
  }

  private withBed(world: GranularWorld, settled: Settled, settles: boolean): InitialGrains {
    const { min, max } = boxOf(settled.bed);
    const grainWorld = { ...settled, world, origin: scale(add(min, max), 0.5) };
    const contents = [
      ...encodeSettings(this.topology, grainWorld, settles),
      ...encodeGrains(this.grains, grainWorld, settles),
    ];
    return { ...grainWorld, settles, contents };
  }

  private async settle(
    worlds: readonly GranularWorld[],
    timestep: number,
    simulate: Simulate,
    signal?: AbortSignal,
  ): Promise<Settled[]> {
    const poured = worlds.map((world) => ({ bed: world.grains.recipe.pour(), startedUnsettled: false }));
    const duration = worlds[0]?.grains.recipe.settling ?? 0;
    if (duration === 0) return poured;
    const simulated = await simulate(
      worlds.map((world, i) => this.withBed(atRest(world), poured[i], true)),
      { duration, timestep, sleep: true },
      signal,
      async (batch) =>
        (await readGrains(batch, this.grains)).map((view, i) => settledBedOf(view, batch.worlds[i])),
    );
    return simulated.map(({ outputs, isUnconverged, observed: [settled] }, i) => {
      const status = statusOf(outputs.halt, isUnconverged);
      if (status !== 'ok') return { ...poured[i], failure: status };
      return { ...settled, bed: inSpatialOrder(settled.bed, this.grains.species) };
    });
  }
}
