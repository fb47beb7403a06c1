/**
 * The neighbour search of grains and points: Verlet lists, built from a uniform grid.
 *
 * Each particle has a bounding sphere, which includes a skin so that the lists last several substeps. A counting sort
 * orders the spheres by the cell of their centre (after Heyn, "Simulation of Tracked Vehicles on Granular Terrain").
 * The grid wraps round on each axis, so space has no bounds and memory does not depend on how far particles stray.
 * A sphere of any size is stored once, and a large one searches as many cells as it needs.
 */

import type { Box } from '../../grains.ts';
import { type Contents, encodeRows, type SizedArray } from '../../kernel/binding.ts';
import {
  atomicCounter,
  type Bool,
  blockParticleArray,
  choose,
  eachItem,
  eachItemAlone,
  type Float,
  float,
  forEachBit,
  Int,
  int,
  LANES,
  loopWhile,
  particleArray,
  type Routine,
  repeat,
  type SymbolicRecord,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { scale, type Vector, vectorAt } from '../../math/vector.ts';
import { Lists } from './lists.ts';
import { capacities, particleCount, sized } from './state.ts';
import { scan } from './tiles.ts';

/** A negative radius leaves a particle out of the search. */
const BoundingSphere = { center: vec3, radius: float };
export type BoundingSphere = SymbolicRecord<typeof BoundingSphere>;

/** By particle, as of the last search. */
export const boundingSpheres = particleArray('boundingSpheres', BoundingSphere);

export const neighbours = new Lists('neighbours', () => capacities.get().pairCapacity, 'out-of-pairs');

/** How a kind of particle finds its neighbours. */
export interface NeighbourSearch {
  sphereOf(particle: Int): BoundingSphere;
  /**
   * With a bound on all the spheres' radii, the lists are full: each pair is in those of both its particles.
   * Without one they are half lists: each pair is in that of the larger sphere.
   */
  readonly largestRadius: (() => Float) | undefined;
  /** Solo code. Narrows the particles whose spheres overlap this one's, by passing only some on to `found`. */
  filter?(particle: Int, found: (other: Int) => void): (other: Int) => void;
  /** A particle with more neighbours than this is searched twice. */
  readonly usualNeighbours: number;
}

/** `sort` fills the grid, and `list` then builds the lists from it. */
export function searchPasses({ sphereOf, largestRadius, filter, usualNeighbours }: NeighbourSearch) {
  const bound = eachItem('boundParticles', particleCount, (particle) =>
    boundingSpheres.set(particle, sphereOf(particle)),
  );
  const list = neighbours.builder(usualNeighbours, (particle, found) => {
    const visit = filter?.(particle, found) ?? found;
    when(boundingSpheres.get(particle).radius.ge(0), () =>
      largestRadius
        ? forEachOverlap(particle, largestRadius(), visit)
        : forEachSmallerOverlap(particle, visit),
    );
  });
  return { sort: [bound, sortByCell], list };
}

const overlap = (a: BoundingSphere, b: BoundingSphere): Bool =>
  a.center.sub(b.center).lengthSquared().lt(a.radius.add(b.radius).squared());

/** Solo code. Visits every other particle whose sphere overlaps this one's. */
export function forEachOverlap(particle: Int, largestRadius: Float, visit: (other: Int) => void): void {
  const [sphere, own] = [boundingSpheres.get(particle), particle.toFloat()];
  const accepts = (other: GridEntry): Bool => overlap(sphere, other).and(other.particle.eq(own).not());
  queryGrid(sphere.center, sphere.radius.add(largestRadius), accepts, visit);
}

/** The same, for spheres that are smaller, or as large and later. So each pair is found once. */
function forEachSmallerOverlap(particle: Int, visit: (other: Int) => void): void {
  const [sphere, own] = [boundingSpheres.get(particle), particle.toFloat()];
  const isSmaller = ({ radius, particle: other }: GridEntry): Bool =>
    radius.lt(sphere.radius).or(radius.eq(sphere.radius).and(other.gt(own)));
  queryGrid(
    sphere.center,
    sphere.radius.mul(2),
    (other) => isSmaller(other).and(overlap(sphere, other)),
    visit,
  );
}

/** One row: cells per metre, and the number of cells along each axis, which is a power of two. */
export const grid = worldArray('grid', { perMetre: vec3, counts: vec3 });

/** A cell holds about six packed particles, so they can spread to thrice their volume before cells are shared. */
export const cellCountFor = (particles: number): number =>
  2 ** Math.ceil(Math.log2(Math.max(64, particles / 2)));

/** The cells of a row along x are searched as one run, so they are half as long as they are wide. */
const CELL_SHAPE: Vector = [0.5, 1, 1];

/** For cells `width` metres wide. Shares them among the axes, so that they cover the box about equally along each. */
export function encodeGrid({ min, max }: Box, width: number, particles: number): Contents {
  const edges = scale(CELL_SHAPE, width);
  const counts = [1, 1, 1];
  for (let total = 1; total < cellCountFor(particles); total *= 2) {
    const wraps = counts.map((count, axis) => (max[axis] - min[axis]) / (edges[axis] * count));
    counts[wraps.indexOf(Math.max(...wraps))] *= 2;
  }
  return encodeRows(grid, [
    { perMetre: [1 / edges[0], 1 / edges[1], 1 / edges[2]], counts: vectorAt(counts, 0) },
  ]);
}

const GridEntry = { ...BoundingSphere, particle: float };
type GridEntry = SymbolicRecord<typeof GridEntry>;

const cellCounts = atomicCounter('cellCounts', { count: int });
const cellStarts = particleArray('cellStarts', { start: int });
/** By particle: its cell, or −1, and its rank among those counted into that cell. */
const cellsOf = particleArray('particleCells', { cell: int, rank: int });
/** Both by cell. Within a cell, the first is in the order of counting and the second in that of the particles. */
const scattered = particleArray('scatteredParticles', { particle: int });
const entries = blockParticleArray('gridEntries', GridEntry);

export const gridArrays = (particles: number): SizedArray[] => [
  ...sized(cellCountFor(particles) + 1, cellCounts, cellStarts),
  ...sized(particles, boundingSpheres, cellsOf, scattered, entries),
];

type Coordinates = Readonly<Record<'x' | 'y' | 'z', Int>>;

const integers = ({ x, y, z }: Vec3): Coordinates => ({ x: x.toInt(), y: y.toInt(), z: z.toInt() });
const coordinatesOf = (point: Vec3): Vec3 => point.times(grid.get().perMetre).map((x) => x.floor());
const wrapped = (coordinate: Int, count: Int): Int => coordinate.bitAnd(count.sub(1));

function cellCount(): Int {
  const { x, y, z } = grid.get().counts;
  return x.mul(y).mul(z).toInt();
}

/** The cell at x = 0 of a row. */
const rowOf = (y: Int, z: Int, counts: Coordinates): Int =>
  wrapped(z, counts.z).mul(counts.y).add(wrapped(y, counts.y)).mul(counts.x);

/** A block of cells is a cube of about 700 packed particles. */
const BLOCK: Vector = [8, 4, 4];
const CELLS_IN_BLOCK = BLOCK[0] * BLOCK[1] * BLOCK[2];

export const blockCountFor = (particles: number): number =>
  Math.ceil(cellCountFor(particles) / CELLS_IN_BLOCK);

/** A power of two. */
export const blockCount = (): Int => cellCount().quotient(CELLS_IN_BLOCK).max(1);

/** The block that a particle was in at the last search. Blocks wrap round, and lie `shift` of their edge off along each axis. */
export function blockOf(particle: Int, shift: Float): Int {
  const inBlocks = (cells: Vec3): Vec3 => cells.times(new Vec3(1 / BLOCK[0], 1 / BLOCK[1], 1 / BLOCK[2]));
  const position = inBlocks(coordinatesOf(boundingSpheres.get(particle).center));
  const { x, y, z } = integers(position.map((at) => at.add(shift).floor()));
  const counts = integers(inBlocks(grid.get().counts).map((count) => count.max(1)));
  return wrapped(rowOf(y, z, counts).add(wrapped(x, counts.x)), blockCount());
}

const eachInGrid = (name: string, visit: (particle: Int, cell: Int, start: Int) => void): Routine =>
  eachItemAlone(name, particleCount, (particle) => {
    const { cell } = cellsOf.get(particle);
    when(cell.ge(0), () => visit(particle, cell, cellStarts.get(cell).start));
  });

const sortByCell: Routine = [
  eachItemAlone('countCells', particleCount, (particle) => {
    const { center, radius } = boundingSpheres.get(particle);
    const [{ x, y, z }, counts] = [integers(coordinatesOf(center)), integers(grid.get().counts)];
    const cell = rowOf(y, z, counts).add(wrapped(x, counts.x));
    when(
      radius.ge(0),
      () => cellsOf.set(particle, { cell, rank: cellCounts.atomicAdd(cell, 'count', 1) }),
      () => cellsOf.set(particle, { cell: -1 }),
    );
  }),
  scan('cells', {
    count: cellCount,
    read: (cell) => cellCounts.get(cell).count,
    write(cell, start) {
      cellStarts.set(cell, { start });
      cellCounts.set(cell, { count: 0 });
    },
  }),
  eachInGrid('scatterToCells', (particle, _, start) =>
    scattered.set(start.add(cellsOf.get(particle).rank), { particle }),
  ),
  // Ranks depend on the timing of threads, so each cell is sorted by particle.
  eachInGrid('sortCells', (particle, cell, start) => {
    const slot = variable(int, start);
    repeat(cellStarts.get(cell.add(1)).start.sub(start), (k) =>
      slot.update((sofar) => sofar.add(choose(int, scattered.get(start.add(k)).particle.lt(particle), 1, 0))),
    );
    entries.set(slot.get(), { ...boundingSpheres.get(particle), particle: particle.toFloat() });
  }),
];

/** So many entries are tested, as the bits of one integer, before any is visited. That spares a CPU most mispredicted branches. */
const ENTRIES_AT_ONCE = 28;

/**
 * Solo code. Visits once each particle that `accepts` passes. That is asked of four entries at a time, and at least of
 * all whose centres are within `range` of the point.
 */
export function queryGrid(
  point: Vec3,
  range: Float,
  accepts: (entry: GridEntry) => Bool,
  visit: (particle: Int) => void,
): void {
  const size = grid.get().counts;
  const low = coordinatesOf(point.map((x) => x.sub(range)));
  const spans = coordinatesOf(point.map((x) => x.add(range))).map((x, axis) =>
    x.sub(low[axis]).add(1).min(size[axis]),
  );
  const [first, span, counts] = [low, spans, size].map(integers);

  function visitRun(from: Int, to: Int): void {
    const next = variable(int, from.bitAnd(-LANES));
    loopWhile(
      () => next.get().lt(to),
      () => {
        const start = next.get();
        const [block, length] = [start.quotient(LANES), to.sub(start).min(ENTRIES_AT_ONCE)];
        const accepted = variable(int, 0);
        repeat(length.add(LANES - 1).quotient(LANES), (k) =>
          accepted.update((sofar) =>
            sofar.bitOr(
              accepts(entries.getBlock(block.add(k)))
                .bits()
                .shiftLeft(k.mul(LANES)),
            ),
          ),
        );
        const inRun = Int.of(1)
          .shiftLeft(length)
          .sub(Int.of(1).shiftLeft(from.sub(start).max(0)));
        forEachBit(accepted.get().bitAnd(inRun), (k) => visit(entries.get(start.add(k)).particle.toInt()));
        next.set(start.add(ENTRIES_AT_ONCE));
      },
    );
  }

  // The cells of a row are one run of entries, or two where the row wraps round.
  const start = wrapped(first.x, counts.x);
  const end = start.add(span.x);
  repeat(choose(int, end.gt(counts.x), 2, 1), (run) => {
    const from = choose(int, run.eq(0), start, 0);
    const to = choose(int, run.eq(0), end.min(counts.x), end.sub(counts.x));
    repeat(span.z, (z) =>
      repeat(span.y, (y) => {
        const row = rowOf(first.y.add(y), first.z.add(z), counts);
        visitRun(cellStarts.get(row.add(from)).start, cellStarts.get(row.add(to)).start);
      }),
    );
  });
}
