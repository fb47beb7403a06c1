/**
 * The stable poses that a body's samples end in. On level ground a pose is the direction in the body that points down, and
 * its potential energy is the height of the centre of mass: the support function of the convex hull in that direction. Two
 * directions are one pose if the body can roll from one to the other without that height changing.
 */

import { interpolatePoses, ORIGIN } from '../../engine/math/pose.ts';
import {
  canonical,
  fromRotationVector,
  invert,
  type Quaternion,
  rotate,
} from '../../engine/math/rotation.ts';
import {
  add,
  angleBetween,
  cross,
  dot,
  type Matrix3,
  norm,
  normalize,
  scale,
  scaleMatrix,
  transform,
  type Vector,
} from '../../engine/math/vector.ts';
import type { Model } from '../../engine/model.ts';
import type { StablePose, StablePoses } from '../../engine/outcome.ts';
import { bodyStateAt } from '../../engine/state.ts';
import { STATE_SIZE } from '../../engine/world.ts';
import { RunningProbability } from '../../sampling/estimators.ts';
import type { Job } from '../../sampling/job.ts';
import { optionField } from '../../sampling/options.ts';
import type { Summary, Trial } from '../../sampling/statistics.ts';
import { withErrorOfOrientation } from '../../sampling/step-errors.ts';
import { listNames, show, suggest } from '../../scene/field.ts';
import type { Shape } from '../../spherepack/collision/build.ts';
import { hullMesh } from '../../spherepack/collision/hull.ts';
import { frameAbout } from '../../spherepack/geometry/samples.ts';
import { pointsOf } from '../../spherepack/mesh.ts';
import { extentAlong } from '../grasp/extent.ts';

/** In radians. Directions this near to the first of them share a cell, and heights along an arc are taken this far apart. */
const CELL = Math.PI / 90;

/** As fractions of the height: the ripple of a round side, such as a scan's or a 12-sided prism's, and a barrier that holds nothing. */
const [RIPPLE, NO_BARRIER] = [0.05, 1e-4];

/**
 * A body of radius r has settled if it neither falls nor tips faster than this fraction of √(g·r). It then has the energy
 * to rise by about a thousandth of r.
 */
const SETTLED = 0.05;

/** In cells: a swing is followed for a quarter of a turn each way. */
const MAX_SWING = 45;

/** The search for a hollow's bottom tries so many directions, with steps down to so many radians. */
const DESCENT = { directions: 16, finest: 1e-4 };

/** If a greater share of the samples is still moving, the list may be off by as much. */
const MAX_MOVING = 0.02;

/** Samples that ended with about the same direction down. */
interface Cell {
  /** Of the first of them. */
  readonly seen: Vector;
  readonly example: number;
  /** The bottom of the hollow that this lies in. */
  readonly down: Vector;
  readonly height: number;
  weight: number;
}

/** The least rotation that takes one direction to another. */
function rotationOnto(from: Vector, to: Vector): Quaternion {
  const axis = norm(cross(from, to)) > 1e-9 ? normalize(cross(from, to)) : frameAbout(from)[0];
  return canonical(fromRotationVector(scale(axis, angleBetween(from, to))));
}

function bodyFor(given: true | string, { bodies }: Model): number {
  const field = optionField('stablePoses');
  const free = bodies.flatMap(({ name, motion }) => (motion === 'free' ? name : []));
  if (free.length === 0) throw field.error('the scene has no free body', 'Add one, and drop it on a plane');
  if (given === true && free.length > 1)
    throw field.error('the scene has several free bodies', `Give the name of one of ${listNames(free)}`);
  const name = given === true ? free[0] : given;
  if (!free.includes(name))
    throw field.error(`the scene has no free body ${show(name)}`, suggest(name, free));
  return bodies.findIndex((body) => body.name === name);
}

/** Only a mesh's hull bears on its support function, and has far fewer vertices. */
const hullOf = (shape: Shape, radius: number): Shape =>
  shape.type === 'mesh'
    ? { ...shape, solid: { ...shape.solid, mesh: hullMesh(pointsOf(shape.solid.mesh), NO_BARRIER * radius) } }
    : shape;

/** Gathers a job's trials, which must come in order. */
export class StablePoseStatistics {
  private readonly body: number;
  private readonly gravity: Vector;
  private readonly radius: number;
  /** Of the nominal body: its inertia over its mass, and the height of its centre of mass. */
  private readonly gyration: Matrix3;
  private readonly heightOf: (down: Vector) => number;
  private readonly cells: Cell[] = [];
  private readonly samples: {
    readonly index: number;
    readonly weight: number;
    readonly end: Cell | 'moving' | 'failed';
  }[] = [];

  constructor(
    given: true | string,
    private readonly job: Job,
    shapes: readonly Shape[],
  ) {
    const { model } = job;
    const { gravity, bodies } = model.world(model.nominal);
    if (norm(gravity) === 0)
      throw optionField('stablePoses').error('no pose is stable without gravity', 'Give the scene some');
    this.body = bodyFor(given, model);
    this.gravity = gravity;
    this.radius = model.bodies[this.body].collider.radius;
    const [{ centerOfMass, stretch, inertia, mass }, hull] = [
      bodies[this.body],
      hullOf(shapes[this.body], this.radius),
    ];
    this.gyration = scaleMatrix(inertia, 1 / mass);
    this.heightOf = (down) =>
      extentAlong(down, hull, { ...ORIGIN, position: scale(centerOfMass, -1), stretch });
  }

  add({ index, weight: given, rollout: { status, states } }: Trial): void {
    const weight = given / (this.job.inputs?.maxWeight ?? 1);
    if (weight === 0) return;
    const down = status === 'ok' ? this.settledDown(states) : undefined;
    if (!down) {
      this.samples.push({ index, weight, end: status === 'ok' ? 'moving' : 'failed' });
      return;
    }
    const known = this.cells.find((cell) => dot(cell.seen, down) > Math.cos(CELL));
    const cell = known ?? { ...this.descend(down), seen: down, example: index, weight: 0 };
    if (!known) this.cells.push(cell);
    cell.weight += weight;
    this.samples.push({ index, weight, end: cell });
  }

  /** `outcome` is the run's, whose step errors widen the intervals. */
  summarize(outcome: Pick<Summary, 'bodies' | 'step'>): { stablePoses: StablePoses; warnings: string[] } {
    const body = this.job.model.bodies[this.body].name;
    const poses = this.clusters()
      .map((cells) => this.poseOf(cells))
      .map((pose) => ({ ...pose, ...withErrorOfOrientation(pose, outcome, body) }));
    const { probability: moving } = this.shareOf((end) => end === 'moving');
    const warning = `${Number((100 * moving).toPrecision(2))}% of the samples of ${body} were still moving, and are in none of its stable poses. Lengthen the duration, or give it some rollingResistance.`;
    return {
      stablePoses: { body, poses: poses.sort((a, b) => b.probability - a.probability), moving },
      warnings: moving > MAX_MOVING ? [warning] : [],
    };
  }

  /** The direction in the body that points down at the end, or about which it rocks; unless it may yet tip into another pose. */
  private settledDown(states: Float64Array): Vector | undefined {
    const offset = states.length - (this.job.model.bodies.length - this.body) * STATE_SIZE;
    const { orientation, velocity, angularVelocity } = bodyStateAt(states, offset);
    const [vertical, back, g] = [normalize(this.gravity), invert(orientation), norm(this.gravity)];
    const [down, spin] = [rotate(back, vertical), rotate(back, angularVelocity)];
    const drift = cross(down, spin);
    const [limit, tipping] = [SETTLED * Math.sqrt(g * this.radius), norm(drift) * this.radius];
    if (Math.abs(dot(velocity, vertical)) > limit + tipping) return undefined;
    if (tipping < limit) return down;
    const rise = (dot(velocity, velocity) + dot(spin, transform(this.gyration, spin))) / (2 * g);
    return this.bottomOfSwing(down, normalize(drift), this.heightOf(down) + rise);
  }

  /**
   * Follows a body's swing both ways, to where its centre of mass would pass the `ceiling` that its energy allows. The body
   * is caught if that spans one hollow. One that swings on over level ground is rolling.
   */
  private bottomOfSwing(down: Vector, drift: Vector, ceiling: number): Vector | undefined {
    const at = (angle: number) => add(scale(down, Math.cos(angle)), scale(drift, Math.sin(angle)));
    const [behind, ahead] = [-CELL, CELL].map((step) => {
      const heights: number[] = [];
      while (heights.length < MAX_SWING && (heights.at(-1) ?? 0) <= ceiling)
        heights.push(this.heightOf(at(step * (heights.length + 1))));
      return heights;
    });
    const heights = [...behind.toReversed(), this.heightOf(down), ...ahead];
    const lowest = heights.indexOf(Math.min(...heights));
    const onlyRises = (side: readonly number[]): boolean =>
      side.every((height, i) => height * (1 + RIPPLE) > Math.max(...side.slice(0, i + 1)));
    const isBounded = Math.max(behind.length, ahead.length) < MAX_SWING;
    const isCaught =
      isBounded && onlyRises(heights.slice(lowest)) && onlyRises(heights.slice(0, lowest + 1).reverse());
    if (isCaught) return at(CELL * (lowest - behind.length));
    return isLevel(ahead.slice(0, MAX_SWING / 2)) && ahead.length > MAX_SWING / 2 ? down : undefined;
  }

  /** A pattern search. A body that spins on its rim, or that rolling resistance holds on a slope, is in no stable pose itself. */
  private descend(from: Vector): Pick<Cell, 'down' | 'height'> {
    let lowest = { down: from, height: this.heightOf(from) };
    for (let step = CELL / 2; step > DESCENT.finest; ) {
      const { down: center, height } = lowest;
      const [u, v] = frameAbout(center);
      for (let i = 0; i < DESCENT.directions; i++) {
        const angle = (2 * Math.PI * i) / DESCENT.directions;
        const down = normalize(
          add(center, add(scale(u, step * Math.cos(angle)), scale(v, step * Math.sin(angle)))),
        );
        const found = { down, height: this.heightOf(down) };
        if (found.height < lowest.height) lowest = found;
      }
      if (!(lowest.height < height * (1 - NO_BARRIER * step))) step /= 2;
    }
    return lowest;
  }

  /** Along the shortest arc. */
  private heightsBetween(from: Vector, to: Vector): number[] {
    const steps = Math.ceil(angleBetween(from, to) / CELL) || 1;
    const turned = { ...ORIGIN, orientation: rotationOnto(from, to) };
    return Array.from({ length: steps + 1 }, (_, i) =>
      this.heightOf(rotate(interpolatePoses(ORIGIN, turned, i / steps).orientation, from)),
    );
  }

  /**
   * From the lowest cell up. Each joins all the poses that it is level with. Failing that, it lies in a sloping valley, and joins
   * the nearest pose that lies downhill.
   */
  private clusters(): Cell[][] {
    let clusters: Cell[][] = [];
    for (const cell of this.cells.toSorted((a, b) => a.height - b.height)) {
      const nearestIn = (cells: readonly Cell[]): Cell =>
        cells.reduce((best, other) =>
          dot(other.down, cell.down) > dot(best.down, cell.down) ? other : best,
        );
      const ways = clusters
        .map((cells) => ({ cells, to: nearestIn(cells).down }))
        .sort((a, b) => dot(b.to, cell.down) - dot(a.to, cell.down))
        .map(({ cells, to }) => ({ cells, heights: this.heightsBetween(cell.down, to) }));
      const level = ways.filter(({ cells, heights }) => isLevel([...heights, cells[0].height]));
      const downhill = ways.find(({ heights }) => Math.max(...heights) < cell.height * (1 + NO_BARRIER));
      const joined = (level.length > 0 || !downhill ? level : [downhill]).map(({ cells }) => cells);
      const merged = [...joined.flat(), cell].sort((a, b) => a.height - b.height);
      clusters = [...clusters.filter((cells) => !joined.includes(cells)), merged];
    }
    return clusters;
  }

  private shareOf(counts: (end: Cell | 'moving') => boolean) {
    const running = new RunningProbability(this.job.replicates);
    for (const { end, weight, index } of this.samples)
      running.add(end === 'failed' ? undefined : counts(end), weight, index);
    return running.estimate();
  }

  /** Its commonest cell stands for it. */
  private poseOf(cells: readonly Cell[]): StablePose {
    const members = new Set<unknown>(cells);
    const { down, height, example } = cells.reduce((best, cell) => (cell.weight > best.weight ? cell : best));
    return {
      ...this.shareOf((end) => members.has(end)),
      down,
      orientation: rotationOnto(down, normalize(this.gravity)),
      height,
      spread: Math.max(...cells.map((cell) => angleBetween(cell.down, down))),
      example,
    };
  }
}

const isLevel = (heights: readonly number[]): boolean =>
  Math.max(...heights) < Math.min(...heights) * (1 + RIPPLE);
