/** One step of a large bed, which has a single solution whatever the order in which its contacts are solved. */
import { keyOf, randomUniform } from '../../../../engine/math/random.ts';
import { grainExtension } from '../../../../engine/physics/granular/plan.ts';
import { grainSystem } from '../../../../engine/simulation/grains.ts';
import { FLOOR } from '../../../../experiments/granular/beads.ts';
import { compileScene } from '../../../../scene/compile.ts';
import { openSimulator } from '../../../../src/run/backend.ts';
import { RADIUS } from './support.ts';

/** A cubic lattice of grains that touch, without friction. Each belongs to one of two species, which move against each other. */
function stirredBed([nx, ny, nz]) {
  const particles = { up: [], down: [] };
  for (let i = 0; i < nx * ny * nz; i++) {
    const site = [i % nx, Math.floor(i / nx) % ny, Math.floor(i / (nx * ny))];
    const name = randomUniform(keyOf('stirred'), i) < 0.5 ? 'up' : 'down';
    particles[name].push(...site.map((at) => (2 * at + 1) * RADIUS), RADIUS);
  }
  const species = (name, speed) => ({
    ...{ name, friction: 0, iterations: 25, velocity: [speed, speed, speed] },
    bed: { version: 1, particles },
  });
  return {
    duration: 0.001,
    timestep: 0.001,
    bodies: [FLOOR],
    particles: [species('up', 0.05), species('down', -0.05)],
  };
}

/** What `observe` makes of the batch after the step. */
export async function stepOfStirredBed(size, backend, decomposition, observe) {
  const { model } = await compileScene(stirredBed(size));
  const extension = (capacity) => grainExtension(model.grains, model.bodies.length, capacity, decomposition);
  const particles = { ...grainSystem(model, model.grains), extension };
  const simulator = await openSimulator(model, { backend, threads: 1, samples: 1 }, { particles });
  const worlds = await simulator.initialize([model.world(model.nominal)], model.schedule);
  const [{ observed }] = await simulator
    .simulate(worlds, model.schedule, undefined, async (batch) => [await observe(batch, model.grains)])
    .finally(() => simulator.dispose());
  return observed[0];
}

/** In m/s: a hundredth of what one missed contact would change, and a few times what the solver's tolerance leaves. */
export const AGREEMENT = 5e-4;

export const largestDifference = (a, b) => a.reduce((most, x, i) => Math.max(most, Math.abs(x - b[i])), 0);
