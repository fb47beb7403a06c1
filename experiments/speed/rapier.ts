/** Rapier on the pile of grains. */
import { rootMeanSquare } from 'simple-statistics';
import { InputError } from '../../engine/errors.ts';
import { GRAIN_SIZE } from '../../engine/grains.ts';
import { type Grains, PILE } from './pile.ts';

type Rapier = typeof import('@dimforge/rapier3d-simd-compat').default;

export async function loadRapier(): Promise<Rapier> {
  const { default: rapier } = await import('@dimforge/rapier3d-simd-compat').catch(() => {
    throw new InputError({
      field: 'experiment',
      problem: 'Rapier is not installed',
      remedy: 'Run this in a clone, after npm ci',
    });
  });
  await rapier.init();
  return rapier;
}

/**
 * `iterations` are the solver's substeps, 4 by default. `frequency` is the stiffness of contacts in Hz. At its default
 * of 30 the pile sinks by 15% of a radius, and is no faster.
 */
export interface RapierSettings {
  readonly iterations: number;
  readonly frequency: number;
}

export const RAPIER_SETTINGS: readonly RapierSettings[] = [1, 2, 4].map((iterations) => ({
  iterations,
  frequency: 1000,
}));

export class RapierPile {
  private readonly world: InstanceType<Rapier['World']>;
  private readonly balls: InstanceType<Rapier['RigidBody']>[];

  constructor(rapier: Rapier, grains: Grains, { iterations, frequency }: RapierSettings, sleep: boolean) {
    const { ColliderDesc, RigidBodyDesc } = rapier;
    const { width, radius, density, friction, timestep } = PILE;
    const world = new rapier.World({ x: 0, y: 0, z: -9.81 });
    // Its tolerances are shares of this length, which is meant to be that of a typical body.
    Object.assign(world, { timestep, lengthUnit: 2 * radius, numSolverIterations: iterations });
    world.integrationParameters.contact_natural_frequency = frequency;

    const slab = (x: number, y: number, z: number, coefficient: number) =>
      world.createCollider(
        ColliderDesc.cuboid(1, 1, 1)
          .setTranslation(x, y, z)
          .setFriction(coefficient)
          .setFrictionCombineRule(rapier.CoefficientCombineRule.Min),
      );
    slab(0, 0, -1, friction);
    for (const beyond of [-1, width + 1]) {
      slab(beyond, 0, 0, 0);
      slab(0, beyond, 0, 0);
    }
    this.balls = Array.from({ length: grains.length / GRAIN_SIZE }, (_, i) => {
      const [x, y, z] = [0, 1, 2].map((axis) => grains[i * GRAIN_SIZE + axis]);
      const ball = world.createRigidBody(RigidBodyDesc.dynamic().setCanSleep(sleep).setTranslation(x, y, z));
      world.createCollider(ColliderDesc.ball(radius).setDensity(density).setFriction(friction), ball);
      return ball;
    });
    this.world = world;
  }

  advance(steps: number): void {
    for (let step = 0; step < steps; step++) this.world.step();
  }

  grains(): number[] {
    return this.balls.flatMap((ball) => {
      const { x, y, z } = ball.translation();
      return [x, y, z, PILE.radius];
    });
  }

  /** The root mean square, in m/s. */
  speed(): number {
    return rootMeanSquare(this.balls.map((ball) => ball.linvel()).map(({ x, y, z }) => Math.hypot(x, y, z)));
  }

  dispose(): void {
    this.world.free();
  }
}
