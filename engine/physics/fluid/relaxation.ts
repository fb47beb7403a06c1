/**
 * Particle relaxation. A lattice does not fit a round container: some particles start too near its walls, and would burst
 * away from them. So before time 0 the particles are moved by gradient descent on their compression, without gravity and
 * without gaining speed.
 */
import type { SizedArray } from '../../kernel/binding.ts';
import {
  eachItemAlone,
  Float,
  float,
  type Int,
  once,
  type Routine,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { clampLength } from '../contact-law.ts';
import { asFlag, flags, onlyIf, particleCount, positions, whileSet } from '../particles/state.ts';
import { maxTiles, TiledReduction, tileCount } from '../particles/tiles.ts';
import { listNeighbours } from '../points/neighbours.ts';
import { isActive } from '../points/state.ts';
import { isRunning } from '../rigid/state.ts';
import { boundaryStates, forEachWall } from './boundary.ts';
import { fluidSettings, fluidStates, pairForces } from './discretization.ts';
import { computeForces } from './forces.ts';

/** Relaxation ends at the iteration limit, or when no density exceeds the rest density by more than this fraction. */
const [MAX_ITERATIONS, TOLERANCE] = [200, 0.004];

/** An iteration moves a particle this fraction of the way to its equilibrium, and at most this many spacings. */
const [STEP_SIZE, MAX_DISPLACEMENT] = [0.4, 0.1];

/** In spacings. Nearer than this, the force of a wall's ghost layer no longer grows. */
const MIN_WALL_DISTANCE = 0.4;

const iterations = worldArray('relaxationIterations', { count: float });
const maxDensity = new TiledReduction(
  'maxDensity',
  () => tileCount(particleCount()),
  { density: float },
  (a, b) => ({ density: a.density.max(b.density) }),
);

export const relaxationArrays = (points: number): SizedArray[] => [
  [iterations, 1],
  ...maxDensity.sized(maxTiles(points)),
];

function displace(point: Int): void {
  const { spacing, bulkModulus } = fluidSettings.get();
  const force = variable(vec3, pairForces.get(point).force.scale(spacing.squared().reciprocal()));
  forEachWall(point, ({ normal, pressureFactor }) =>
    force.update((sum) => sum.add(normal.scale(fluidStates.get(point).pressureTerm.mul(pressureFactor)))),
  );
  const step = variable(
    vec3,
    clampLength(force.get().scale(Float.of(STEP_SIZE).div(bulkModulus)), Float.of(MAX_DISPLACEMENT)),
  );
  forEachWall(point, ({ normal, distance }) =>
    step.update((now) =>
      now.add(
        normal.scale(
          Float.of(MIN_WALL_DISTANCE).sub(distance).min(MAX_DISPLACEMENT).sub(now.dot(normal)).max(0),
        ),
      ),
    ),
  );
  positions.set(point, { position: positions.get(point).position.add(step.get().scale(spacing)) });
  boundaryStates.set(point, { skin: boundaryStates.get(point).skin.sub(step.get().length().mul(spacing)) });
}

/** A world that overflows its capacity clears `stepping`, which ends this loop too. */
export const relax: Routine = [
  once('beginRelaxation', () => flags.set(0, { stepping: 1, solving: 1, stale: 1 })),
  onlyIf(
    'stepping',
    whileSet(
      'solving',
      listNeighbours,
      computeForces,
      maxDensity.pass('findMaxDensity', particleCount, (point) => fluidStates.get(point)),
      once('checkRelaxation', () => {
        const count = iterations.get().count.add(1);
        iterations.set(0, { count });
        const continues = maxDensity
          .total()
          .density.gt(1 + TOLERANCE)
          .and(count.lt(MAX_ITERATIONS));
        flags.set(0, { solving: asFlag(continues.and(isRunning())) });
      }),
      eachItemAlone('displace', particleCount, (point) => when(isActive(point), () => displace(point))),
    ),
  ),
];
