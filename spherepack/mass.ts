/** Volume, centre of mass and inertia of a mesh, even one with holes or overlapping shells. */

import { add, type Matrix3, scale, subtract, type Vector, vectorAt } from '../engine/math/vector.ts';
import { RayGrid } from './geometry/ray-grid.ts';
import { SKEW } from './geometry/samples.ts';
import type { HoleWinding } from './geometry/winding.ts';
import { aboutOrigin, type Bounds, boundsOf, centerOf, diagonalOf, type Mesh, resolutionOf } from './mesh.ts';

export interface MassProperties {
  /** In m³. */
  readonly volume: number;
  readonly centerOfMass: Vector;
  /** At a density of 1 kg/m³, about the centre of mass, along the mesh's axes. */
  readonly inertia: Matrix3;
}

/** The integrals of 1, x and x·xᵀ over a region. x counts from an origin near it, so that no digits cancel. */
export class Moments {
  readonly origin: Vector;
  volume = 0;
  private readonly first = new Float64Array(3);
  private readonly second = new Float64Array(9);

  constructor(origin: Vector) {
    this.origin = origin;
  }

  /** Adds the signed tetrahedron between the origin and three points, whose coordinates from it start at a, b and c. */
  addCone(points: Float64Array, a: number, b: number, c: number): void {
    const { first, second } = this;
    const volume =
      (points[a] * (points[b + 1] * points[c + 2] - points[b + 2] * points[c + 1]) +
        points[a + 1] * (points[b + 2] * points[c] - points[b] * points[c + 2]) +
        points[a + 2] * (points[b] * points[c + 1] - points[b + 1] * points[c])) /
      6;
    this.volume += volume;
    for (let i = 0; i < 3; i++) {
      const sum = points[a + i] + points[b + i] + points[c + i];
      first[i] += (volume * sum) / 4;
      for (let j = 0; j < 3; j++) {
        const products =
          points[a + i] * points[a + j] + points[b + i] * points[b + j] + points[c + i] * points[c + j];
        second[3 * i + j] +=
          (volume * (products + sum * (points[a + j] + points[b + j] + points[c + j]))) / 20;
      }
    }
  }

  /** Adds a thin rod between two points; a negative volume takes one away. */
  addRod(from: Vector, to: Vector, volume: number): void {
    const span = subtract(to, from);
    const middle = add(subtract(from, this.origin), scale(span, 0.5));
    this.volume += volume;
    for (let i = 0; i < 3; i++) {
      this.first[i] += volume * middle[i];
      for (let j = 0; j < 3; j++) {
        this.second[3 * i + j] += volume * (middle[i] * middle[j] + (span[i] * span[j]) / 12);
      }
    }
  }

  massProperties(): MassProperties {
    const { volume } = this;
    const center = scale(vectorAt(this.first, 0), 1 / volume);
    // With C the second moment about the centre of mass, the inertia is tr(C)·1 - C.
    const central = (i: number, j: number) => this.second[3 * i + j] - volume * (center[i] * center[j]);
    const trace = central(0, 0) + central(1, 1) + central(2, 2);
    const entry = (i: number, j: number) => (i === j ? trace : 0) - central(i, j);
    const row = (i: number): Vector => [entry(i, 0), entry(i, 1), entry(i, 2)];
    return { volume, centerOfMass: add(this.origin, center), inertia: [row(0), row(1), row(2)] };
  }
}

/** By the divergence theorem. Exact for a closed mesh, in which each point counts as often as it is enclosed. */
export function momentsOf(mesh: Mesh, origin: Vector): Moments {
  const moments = new Moments(origin);
  const { vertices, triangles } = aboutOrigin(mesh, origin);
  for (let at = 0; at < triangles.length; at += 3)
    moments.addCone(vertices, 3 * triangles[at], 3 * triangles[at + 1], 3 * triangles[at + 2]);
  return moments;
}

/** How many ray crossings are used to integrate overlaps, where a ray costs little, and holes, where it costs more. */
const OVERLAP_CROSSINGS = 2 ** 15;
const LEAK_CROSSINGS = 2 ** 13;
/** Near a hole, a ray is probed this often across the whole mesh, and a change is then bisected and interpolated. */
const LEAK_PROBES = 24;
const BISECTIONS = 4;
/** A correction below this fraction of the volume is within the error of the rays, and the exact sum stands. */
const NEGLIGIBLE = 1e-4;

interface Integral extends MassProperties {
  /** The fraction of the volume that was enclosed more than once, or inside out; 0 if negligible. */
  readonly overlap: number;
  /** The fraction of the surface that lies against or inside another part of it, roughly. */
  readonly buried: number;
}

/** A stretch of a ray that the sum over triangles counted wrongly, and the area with which to add it. */
interface Correction {
  readonly pointAt: (depth: number) => Vector;
  readonly from: number;
  readonly to: number;
  readonly area: number;
}

/**
 * The mass properties of the region where the winding number exceeds ½. The capped mesh is summed exactly, and
 * rays integrate only the difference from that, which is nothing for closed shells that at most touch.
 */
export function integrate(capped: Mesh, leak: HoleWinding | undefined): Integral {
  const moments = momentsOf(capped, centerOf(boundsOf(capped.vertices)));
  const { corrections, buried } = findOverlaps(capped);
  const overlap = correct(moments, corrections);
  if (leak !== undefined) correct(moments, findLeaks(capped, leak));
  return { ...moments.massProperties(), overlap: overlap / moments.volume, buried };
}

/** Applies corrections unless they are negligible, and returns the volume that they concern. */
function correct(moments: Moments, corrections: readonly Correction[]): number {
  const volume = corrections.reduce((sum, { from, to, area }) => sum + Math.abs(area) * (to - from), 0);
  if (volume <= NEGLIGIBLE * Math.abs(moments.volume)) return 0;
  for (const { pointAt, from, to, area } of corrections) {
    moments.addRod(pointAt(from), pointAt(to), area * (to - from));
  }
  return volume;
}

function findOverlaps(capped: Mesh): { corrections: Correction[]; buried: number } {
  const grid = new RayGrid(capped, OVERLAP_CROSSINGS);
  const resolution = resolutionOf(capped);
  const corrections: Correction[] = [];
  let buriedStretches = 0;
  for (const ray of grid.rays) {
    let winding = 0;
    for (let next = 1; next < ray.crossings.length; next++) {
      const { depth: from, step } = ray.crossings[next - 1];
      const to = ray.crossings[next].depth;
      winding += step;
      const error = Number(winding > 0) - winding;
      if (error !== 0)
        corrections.push({ pointAt: grid.pointsOn(ray), from, to, area: error * grid.crossSection });
      if (error !== 0 || to - from < resolution) buriedStretches++;
    }
  }
  return { corrections, buried: buriedStretches / OVERLAP_CROSSINGS };
}

function findLeaks(capped: Mesh, leak: HoleWinding): Correction[] {
  const grid = new RayGrid(capped, LEAK_CROSSINGS);
  const bounds = boundsOf(capped.vertices);
  const stride = diagonalOf(bounds) / LEAK_PROBES;
  const margin = resolutionOf(capped);
  const corrections: Correction[] = [];
  for (const ray of grid.rays) {
    const pointAt = grid.pointsOn(ray);
    const [entry, exit] = spanWithin(bounds, pointAt(0));
    let winding = 0;
    let start = entry;
    for (const { depth, step } of [...ray.crossings, { depth: exit, step: 0 }]) {
      const sense = winding > 0 ? 1 : -1;
      const probe = (at: number): Probe => {
        const point = pointAt(at);
        const safe = leak.safeRadius(point);
        return { excess: safe > 0 ? -0.5 : sense * leak.excessAt(point, winding - 0.5), safe };
      };
      for (const [from, to] of stretches(start + margin, depth - margin, stride, probe))
        corrections.push({ pointAt, from, to, area: -sense * grid.crossSection });
      winding += step;
      start = depth;
    }
  }
  return corrections;
}

/** The depths at which a ray enters and leaves a box. It rises along every axis. */
function spanWithin({ min, max }: Bounds, origin: Vector): [entry: number, exit: number] {
  const depthsOf = (corner: Vector) =>
    corner.map((coordinate, axis) => (coordinate - origin[axis]) / SKEW[axis]);
  return [Math.max(...depthsOf(min)), Math.min(...depthsOf(max))];
}

interface Probe {
  /** Positive where the open mesh and the capped one disagree about the point, and smooth between crossings. */
  readonly excess: number;
  /** The distance within which they are certain to agree. */
  readonly safe: number;
}

const differs = ({ excess }: Probe): boolean => excess > 0;

/** The parts of an interval in which the probe finds a difference. */
function* stretches(start: number, end: number, stride: number, probe: (at: number) => Probe) {
  if (start >= end) return;
  let entered = start;
  let last = probe(start);
  for (let at = start; at < end; ) {
    const next = Math.min(end, at + Math.max(stride, last.safe));
    const found = probe(next);
    if (differs(found) !== differs(last)) {
      let [before, after] = [
        { at, ...last },
        { at: next, ...found },
      ];
      for (let halving = 0; halving < BISECTIONS; halving++) {
        const middle = (before.at + after.at) / 2;
        const probed = { at: middle, ...probe(middle) };
        if (differs(probed) === differs(last)) before = probed;
        else after = probed;
      }
      const change = before.at + ((after.at - before.at) * before.excess) / (before.excess - after.excess);
      if (differs(last)) yield [entered, change];
      entered = change;
    }
    last = found;
    at = next;
  }
  if (differs(last)) yield [entered, end];
}
