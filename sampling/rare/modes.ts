/** The ways in which a rare event comes about, and the likeliest world of each: its design point, nearest to the origin. */

import { mean } from 'simple-statistics';
import { inner } from '../../engine/math/gaussians.ts';
import type { Point } from './levels.ts';
import type { LimitState, Normals } from './limit-state.ts';

/** Worlds with the event that lie in about one direction. */
export interface Cluster {
  readonly centre: Normals;
  /** The one nearest to the origin. */
  readonly nearest: Point;
  /** Of all the worlds with the event. */
  readonly share: number;
}

export interface Mode {
  readonly share: number;
  readonly world: Normals;
  readonly cause: string | undefined;
}

/** A cluster holds the worlds within 60° of its centre. Those after the first are kept only if they have some weight. */
const CLUSTERS = { cosine: 0.5, most: 4, leastShare: 0.03 };

export const lengthOf = (world: Normals): number => Math.sqrt(inner(world, world));

const centreOf = (points: readonly Point[]): Normals =>
  points[0].world.map((_, k) => mean(points.map(({ world }) => world[k])));

const byLength = (a: { world: Normals }, b: { world: Normals }): number =>
  lengthOf(a.world) - lengthOf(b.world);

/** All the hits as one. There must be some. */
export const clusterOf = (members: readonly Point[], total = members.length): Cluster => ({
  centre: centreOf(members),
  nearest: members.toSorted(byLength)[0],
  share: members.length / total,
});

const cosineOf = (a: Normals, b: Normals): number => inner(a, b) / (lengthOf(a) * lengthOf(b) || 1);

/** Gathers the hits round the nearest of those that are left, and then gives each to the centre that it points to most. */
export function clustersOf(hits: readonly Point[]): Cluster[] {
  const groups: Point[][] = [];
  for (let rest = hits.toSorted(byLength); rest.length > 0; ) {
    const [leader] = rest;
    const isAround = (centre: Normals) => (point: Point) =>
      point === leader || cosineOf(point.world, centre) > CLUSTERS.cosine;
    // The inputs that do not matter are noise in one world, and average out in its neighbours.
    const isMember = isAround(centreOf(rest.filter(isAround(leader.world))));
    groups.push(rest.filter(isMember));
    rest = rest.filter((point) => !isMember(point));
  }
  const centres = groups
    .sort((a, b) => b.length - a.length)
    .filter(({ length }, i) => i === 0 || length >= CLUSTERS.leastShare * hits.length)
    .slice(0, CLUSTERS.most)
    .map(centreOf);
  const owners = hits.map(({ world }) => {
    const cosines = centres.map((centre) => cosineOf(world, centre));
    return cosines.indexOf(Math.max(...cosines));
  });
  return centres
    .map((_, owner) => hits.filter((_, i) => owners[i] === owner))
    .flatMap((members) => (members.length > 0 ? clusterOf(members, hits.length) : []));
}

/** Points on each ray, and the fraction of its largest coordinate below which a centre's others may be noise. */
const [STEPS, NEGLIGIBLE] = [16, 0.25];

/** Short enough to type. */
const rounded = (world: Normals): Normals => world.map((z) => Number(z.toFixed(3)) || 0);

/** From `from` to `to` times the direction's unit vector. */
const ray = (direction: Normals, from: number, to: number): Normals[] =>
  Array.from({ length: STEPS + 1 }, (_, i) => {
    const factor = (from + ((to - from) * i) / STEPS) / (lengthOf(direction) || 1);
    return rounded(direction.map((z) => z * factor));
  });

/** The first world with the event along a direction, up to a distance: on a coarse grid, and then on a fine one. */
async function firstAlong(state: LimitState, direction: Normals, reach: number) {
  async function firstOf(worlds: readonly Normals[]) {
    const verdicts = await state.judge(worlds);
    const first = verdicts.findIndex((verdict) => verdict?.occurs);
    return first < 0 ? undefined : { world: worlds[first], cause: verdicts[first]?.cause };
  }
  const coarse = await firstOf(ray(direction, 0, reach));
  if (!coarse) return undefined;
  const length = lengthOf(coarse.world);
  return (await firstOf(ray(direction, Math.max(0, length - reach / STEPS), length))) ?? coarse;
}

/** A world that is easier to read is preferred unless another is nearer by this factor. */
const NEARER = 1.01;

/** Searches along rays through a cluster for a likelier world with the event. The one returned has been simulated. */
async function modeOf(state: LimitState, { centre, nearest, share }: Cluster): Promise<Mode> {
  const largest = Math.max(...centre.map(Math.abs));
  const sparse = centre.map((z) => (Math.abs(z) < NEGLIGIBLE * largest ? 0 : z));
  const reach = NEARER * lengthOf(nearest.world);
  const found = [await firstAlong(state, sparse, reach), await firstAlong(state, centre, reach), nearest];
  const { world, cause } = found
    .filter((candidate) => candidate !== undefined)
    .reduce((best, next) => (NEARER * lengthOf(next.world) < lengthOf(best.world) ? next : best));
  return { share, world, cause };
}

/** Two modes whose likeliest worlds are within about 25° are one. */
const SAME_MODE = 0.9;

/** The likeliest first. */
export async function modesAmong(state: LimitState, clusters: readonly Cluster[]): Promise<Mode[]> {
  const found: Mode[] = [];
  for (const cluster of clusters) found.push(await modeOf(state, cluster));
  const modes: Mode[] = [];
  for (const mode of found.sort(byLength)) {
    const same = modes.findIndex(({ world }) => cosineOf(world, mode.world) > SAME_MODE);
    if (same < 0) modes.push(mode);
    else modes[same] = { ...modes[same], share: modes[same].share + mode.share };
  }
  return modes;
}
