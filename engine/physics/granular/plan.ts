/** The memory of a world of grains, and its first contents: in single precision, about the origin of the world. */

import {
  type Bed,
  type Box,
  boxOf,
  GRAIN_SIZE,
  type GrainTopology,
  grainCount,
  type Material,
  rangesOf,
} from '../../grains.ts';
import { type Contents, encodeRows, fill } from '../../kernel/binding.ts';
import { subtract, type Vector, ZERO } from '../../math/vector.ts';
import type { Topology, World, WorldGrains } from '../../world.ts';
import { centerOfMassOf } from '../../world.ts';
import type { ParticleCapacity } from '../capacity.ts';
import { UNSPECIFIED } from '../contact-law.ts';
import { encodeGrid } from '../particles/neighbours.ts';
import { encodeBounds, particleExtension, zeros } from '../particles/plan.ts';
import { cursorCount } from '../particles/sort.ts';
import { positions, sized, velocities } from '../particles/state.ts';
import { maxTiles } from '../particles/tiles.ts';
import type { Extension } from '../rigid/plan.ts';
import { batchArrays, type Decomposition, encodeDecomposition, maxSorted, maxSubdomains } from './batches.ts';
import { bodyContactArrays } from './body-contacts.ts';
import { BIT_COLOURS, colouringArrays } from './colouring.ts';
import { couplingArrays } from './coupling.ts';
import { implicitArrays, massRatioOf, sweepLimitsFor, sweepsPerMetreFor } from './implicit.ts';
import { jacobiArrays } from './jacobi.ts';
import { chunkCount, movingBoxArrays, occupancy, store, storeSize } from './moving-box.ts';
import { lastSearch, paths, SKIN, USUAL_NEIGHBOURS } from './neighbours.ts';
import { pairArrays } from './pairs.ts';
import { residualArrays } from './residuals.ts';
import { sleepArrays } from './sleep.ts';
import { grainSettings, materials, spins, summary } from './state.ts';
import type { GranularFeatures } from './step.ts';

/** A dense bed has under four pairs a grain within the skin, and contacts with bodies in proportion to its surface. */
export const initialCapacity = (grains: number, solver: GranularFeatures['solver']): ParticleCapacity => ({
  slots: grains,
  pairs: Math.ceil((solver === 'implicit' ? 4.5 : 10) * grains) + 64,
  touches: Math.ceil(0.1 * grains + 30 * grains ** (2 / 3)) + 64,
  colours: BIT_COLOURS,
});

/** What grains add to a rigid world. */
export function grainExtension(
  topology: GrainTopology,
  bodyCount: number,
  capacity: ParticleCapacity,
  decomposition: Decomposition,
): Extension {
  const all = grainCount(topology);
  const grains = topology.hasMovingBox ? capacity.slots : all;
  const { pairs, touches } = capacity;
  const longestScan = Math.max(chunkCount(all), cursorCount(maxSorted(grains, capacity)));
  return particleExtension(
    { particles: grains, bodies: bodyCount, capacity, usualNeighbours: USUAL_NEIGHBOURS, longestScan },
    {
      tables: [fill(storeSize, [{ grains: all }]), encodeDecomposition(decomposition)],
      records: sized(1, grainSettings, occupancy),
      arrays: [
        [lastSearch, 1],
        ...sized(grains, spins, materials, paths),
        ...summary.sized(maxTiles(grains)),
        ...movingBoxArrays(all, grains),
        ...colouringArrays(grains, pairs),
        ...batchArrays(grains, capacity, decomposition),
        ...pairArrays(pairs),
        ...bodyContactArrays(grains, bodyCount, touches),
        ...couplingArrays(bodyCount, touches),
        ...implicitArrays(grains),
        ...residualArrays(pairs, maxSubdomains(grains, decomposition), touches),
        ...sleepArrays(grains),
        ...jacobiArrays(grains),
      ],
    },
  );
}

export const massOf = ({ density }: Material, radius: number): number =>
  (density * 4 * Math.PI * radius * radius * radius) / 3;

/** A world with its grains in place. */
export interface GrainWorld {
  readonly world: World & { readonly grains: WorldGrains };
  readonly bed: Bed;
  readonly origin: Vector;
}

/** About how many grains the solver starts with, and where they lie. */
export function expectedSlots(
  { bodies }: Topology,
  { world, bed }: GrainWorld,
  holdsBodies: boolean,
): { count: number; box: Box } {
  const [count, whole] = [bed.length / GRAIN_SIZE, boxOf(bed)];
  const { margin } = world.grains.settings;
  if (margin === undefined || holdsBodies) return { count, box: whole };
  const spheres = bodies.flatMap(({ motion, collider }, i) =>
    motion === 'fixed' ? [] : [...centerOfMassOf(world.bodies[i]), collider.radius + margin],
  );
  const { min, max } = boxOf(Float64Array.from(spheres));
  const spanOn = (axis: number): number =>
    Math.max(0, Math.min(max[axis] - min[axis], whole.max[axis] - whole.min[axis]));
  const size = subtract(whole.max, whole.min);
  return {
    count: Math.ceil((count * spanOn(0) * spanOn(1)) / (size[0] * size[1])),
    box: { min: ZERO, max: [spanOn(0), spanOn(1), size[2]] },
  };
}

/** The first contents of the world arrays. */
export function encodeSettings(topology: Topology, grainWorld: GrainWorld, holdsBodies: boolean): Contents[] {
  const { world, bed, origin } = grainWorld;
  let [smallestRadius, largestRadius, cubes] = [Infinity, 0, 0];
  for (let at = 3; at < bed.length; at += GRAIN_SIZE) {
    smallestRadius = Math.min(smallestRadius, bed[at]);
    largestRadius = Math.max(largestRadius, bed[at]);
    cubes += bed[at] * bed[at] * bed[at];
  }
  const { bounds, forceAveraging, margin = 0, ...solver } = world.grains.settings;
  const meanRadius = Math.cbrt((cubes * GRAIN_SIZE) / bed.length);
  const lightest = Math.min(...world.grains.materials.map((material) => massOf(material, meanRadius)));
  const massRatio = holdsBodies ? 0 : massRatioOf(topology, world, meanRadius, lightest);
  const densities = world.grains.materials.map(({ density }) => density);
  const grainMassRatio =
    (Math.max(...densities) / Math.min(...densities)) * (largestRadius / smallestRadius) ** 3;
  const settings = {
    ...solver,
    ...sweepLimitsFor(massRatio, solver.iterations),
    sweepsPerMetre: sweepsPerMetreFor(smallestRadius, grainMassRatio),
    gravity: world.gravity,
    smallestRadius,
    largestRadius,
    ...encodeBounds(bounds, origin),
    averaging: forceAveraging,
    hasRollingResistance: Number(
      world.grains.materials.some(({ rollingResistance }) => rollingResistance > 0),
    ),
    hasRestitution: Number(
      [...world.grains.materials, ...world.bodies].some(({ restitution }) => restitution),
    ),
    holdsBodies: Number(holdsBodies),
    margin,
  };
  // Cells are so wide that a search takes in only two rows by two.
  const cellWidth = 4 * (1 + SKIN) * meanRadius;
  const { count, box } = expectedSlots(topology, grainWorld, holdsBodies);
  return [encodeRows(grainSettings, [settings]), encodeGrid(box, cellWidth, count)];
}

/** The arrays that hold every grain. */
export const grainArrays = (hasMovingBox = false) =>
  hasMovingBox ? store : { positions, velocities, spins, materials };

/** The first contents of the particle arrays. */
export function encodeGrains(
  { species, hasMovingBox }: GrainTopology,
  { world, bed, origin }: GrainWorld,
  atRest: boolean,
) {
  const count = bed.length / GRAIN_SIZE;
  const arrays = grainArrays(hasMovingBox);
  const contents = [arrays.positions, arrays.velocities, arrays.spins, arrays.materials].map((array) =>
    zeros(array, count),
  );
  const [positionWords, velocityWords, spinWords, materialWords] = contents.map(([, words]) => words);
  rangesOf(species).forEach(([from, to], i) => {
    const material = world.grains.materials[i];
    const record: number[] = [];
    materials.layout.encode(
      {
        ...material,
        friction: material.friction ?? UNSPECIFIED,
        restitution: material.restitution ?? UNSPECIFIED,
        escaped: 0,
      },
      record,
    );
    for (let grain = from; grain < to; grain++) {
      const at = grain * GRAIN_SIZE;
      const radius = bed[at + 3];
      for (let k = 0; k < GRAIN_SIZE; k++) positionWords[at + k] = bed[at + k] - (origin[k] ?? 0);
      const inverseMass = species[i].isFixed ? 0 : 1 / massOf(material, radius);
      velocityWords.set(
        [...(atRest ? ZERO : material.velocity), inverseMass],
        grain * velocities.info.stride,
      );
      spinWords[grain * spins.info.stride + spins.offsetOf('inverseRadius')] = 1 / radius;
      materialWords.set(record, grain * record.length);
    }
  });
  return contents;
}
