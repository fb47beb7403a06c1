/** What grains have beside the positions and velocities of all particles. */
import {
  float,
  type GivenRecord,
  type Int,
  particleArray,
  type Routine,
  Specialization,
  type SymbolicRecord,
  Vec3,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { particleCount, Velocity, velocities } from '../particles/state.ts';
import { TiledReduction, tileCount } from '../particles/tiles.ts';

/** `rimVelocity` is the angular velocity times the radius. */
export const Spin = { rimVelocity: vec3, inverseRadius: float };
export const spins = particleArray('spins', Spin);

export const Motion = { ...Velocity, ...Spin };
export type Motion = SymbolicRecord<typeof Motion>;

/** A grain's velocity and spin together. */
export const motions = {
  get: (grain: Int): Motion => ({ ...velocities.get(grain), ...spins.get(grain) }),
  set(grain: Int, motion: Partial<GivenRecord<typeof Motion>>): void {
    velocities.set(grain, motion);
    spins.set(grain, motion);
  },
};

/** `escaped` is 1 once a grain has left the bounds. It then stays where it is, and nothing touches it. */
export const Material = { friction: float, rollingResistance: float, restitution: float, escaped: float };
export const materials = particleArray('materials', Material);

/** One row, which the host writes. `low` and `high` are the bounds. */
export const grainSettings = worldArray('grainSettings', {
  gravity: vec3,
  smallestRadius: float,
  largestRadius: float,
  low: vec3,
  high: vec3,
  /** The sweeps that `implicit` may spend to reach its tolerance, or the iterations of `jacobi`. */
  iterations: float,
  /** For `implicit`: the residual to stop at, in radii a substep. */
  tolerance: float,
  /** For `implicit`: the limits on sweeps once the duality gap of unloaded grains has closed, and while any gap is open. */
  minSweeps: float,
  maxSweeps: float,
  /** For `implicit`: the sweeps that a load needs to cross a metre of grains. */
  sweepsPerMetre: float,
  /** For `jacobi`: α and γ of Millard et al. */
  alpha: float,
  gamma: float,
  /** Seconds over which the forces on bodies are averaged. */
  averaging: float,
  /** 1 if any grain has rolling resistance, and if any grain or body has restitution. */
  hasRollingResistance: float,
  hasRestitution: float,
  /** 1 while a bed settles, when all bodies stay where they are. */
  holdsBodies: float,
  /** Of a moving box: how far it reaches beyond the bodies. */
  margin: float,
});

/**
 * Over all grains, in radii a second: the highest speed and the sum of speeds. `stale` is 1 if some grain calls for
 * new neighbour lists. `above` and `below` are how far the free grains reach from the origin against gravity and along
 * it, times its strength.
 */
export const summary = new TiledReduction(
  'grainSummary',
  () => tileCount(particleCount()),
  { maxSpeed: float, speedSum: float, stale: float, above: float, below: float },
  (a, b) => ({
    maxSpeed: a.maxSpeed.max(b.maxSpeed),
    speedSum: a.speedSum.add(b.speedSum),
    stale: a.stale.max(b.stale),
    above: a.above.max(b.above),
    below: a.below.max(b.below),
  }),
);

/** A grain moves at most this many of its radii in a substep. Its centre thus cannot cross a wall that it has not seen. */
export const MAX_MOVE = 1;

/** Overlap up to this many radii is left alone, or a bed would never come to rest. */
export const SLOP = 0.005;

/**
 * One row, for one solve by `implicit`. `residual` is the sum of squares over all contacts in the last sweep, and
 * `minSweeps` and `maxSweeps` are the limits once the duality gap has closed and while it is open.
 */
export const solving = worldArray('solving', {
  sweeps: float,
  momentum: float,
  residual: float,
  minSweeps: float,
  maxSweeps: float,
});

/** Whether grains push any body about. */
export const isCoupled = new Specialization<boolean>();

export const unlessHeld = (act: () => void): void => when(grainSettings.get().holdsBodies.eq(0), act);

/** Makes a grain fixed. */
export const freeze = (grain: Int): void =>
  motions.set(grain, { velocity: Vec3.ZERO, inverseMass: 0, rimVelocity: Vec3.ZERO });

/** What a solver adds to the step. */
export interface GrainSolverStages {
  /** Rebuilds the neighbour lists, and what the solver keeps with them. */
  readonly search: Routine;
  /** Finds the grains' velocities for this substep, and their reactions on the bodies. */
  readonly solve: Routine;
  velocityOf(grain: Int): Vec3;
}
