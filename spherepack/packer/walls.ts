import { add, cross, dot, norm, scale, subtract, type Vector, ZERO } from '../../src/math/vector.ts';

/** A slope this gentle is level. */
const LEVEL = 1e-4;
const MAX_PIVOTS = 12;

/**
 * The obstacles round a point, each replaced by its tangent plane. Spheres and triangles are convex, so the
 * true distance to each is at least that to its plane: a move that the planes allow is never a loss.
 */
export class Walls {
  /** For each wall, its unit normal towards the point and then its distance. */
  private readonly values: number[] = [];
  private count = 0;

  clear(): void {
    this.count = 0;
  }

  /** Adds the wall at `gap` from the point, which lies along (x, y, z) from it. */
  add(x: number, y: number, z: number, gap: number): void {
    const length = Math.sqrt(x * x + y * y + z * z) || 1;
    const at = 4 * this.count++;
    this.values[at] = x / length;
    this.values[at + 1] = y / length;
    this.values[at + 2] = z / length;
    this.values[at + 3] = gap;
  }

  /**
   * The move, at most `reach` long, that most increases the distance to the nearest wall: a linear programme
   * in four unknowns. It follows the steepest ascent, turning whenever another wall becomes as near.
   */
  widen(reach: number): Widening {
    const { values } = this;
    let nearest = 0;
    for (let wall = 1; wall < this.count; wall++)
      if (values[4 * wall + 3] < values[4 * nearest + 3]) nearest = wall;
    let clearance = values[4 * nearest + 3];
    let move = ZERO;
    let active = [nearest];
    let normals = [this.normalOf(nearest)];

    for (let pivot = 0, left = reach; pivot < MAX_PIVOTS; pivot++) {
      const { point: ascent, support } = nearestToOrigin(normals);
      const slope = norm(ascent);
      if (slope < LEVEL) break;
      if (support !== 2 ** active.length - 1) {
        active = active.filter((_, place) => support & (1 << place));
        normals = normals.filter((_, place) => support & (1 << place));
      }
      const direction = scale(ascent, 1 / slope);
      let step = left;
      let blocker = -1;
      for (let wall = 0, at = 0; wall < this.count; wall++, at += 4) {
        const closing =
          slope - values[at] * direction[0] - values[at + 1] * direction[1] - values[at + 2] * direction[2];
        const lead =
          values[at + 3] +
          values[at] * move[0] +
          values[at + 1] * move[1] +
          values[at + 2] * move[2] -
          clearance;
        if (lead >= step * closing || closing < 1e-9) continue;
        step = Math.max(0, lead / closing);
        blocker = wall;
      }
      move = add(move, scale(direction, step));
      clearance += slope * step;
      left -= step;
      if (blocker < 0) break;
      active.push(blocker);
      normals.push(this.normalOf(blocker));
    }
    return { move, clearance, normals };
  }

  private normalOf(wall: number): Vector {
    return [this.values[4 * wall], this.values[4 * wall + 1], this.values[4 * wall + 2]];
  }
}

export interface Widening {
  readonly move: Vector;
  /** The distance to the nearest wall after the move. */
  readonly clearance: number;
  /** Of the walls at that distance, of which there are up to four. */
  readonly normals: readonly Vector[];
}

interface HullPoint {
  readonly point: Vector;
  /** A bit for each corner that has a share in the point. */
  readonly support: number;
}

/**
 * The shortest vector in the convex hull of up to four unit normals, which is the direction of steepest ascent
 * of the least of their distances (Wolfe 1976). The last normal is the newest, and always has a share.
 */
function nearestToOrigin(normals: readonly Vector[]): HullPoint {
  const last = normals.length - 1;
  const newest = normals[last];
  let best: HullPoint = { point: newest, support: 1 << last };
  let shortest = Infinity;
  let isEnclosed = last === 3;
  for (let i = 0; i < last; i++) {
    // Unit vectors are equally far from the origin, so the nearest point of their chord is its middle.
    const middle = scale(add(newest, normals[i]), 0.5);
    if (dot(middle, middle) < shortest) {
      shortest = dot(middle, middle);
      best = { point: middle, support: (1 << last) | (1 << i) };
    }
    for (let j = 0; j < i; j++) {
      const u = subtract(normals[i], newest);
      const v = subtract(normals[j], newest);
      const across = cross(u, v);
      const square = dot(across, across);
      const height = dot(across, newest);
      isEnclosed &&= height * dot(across, subtract(normals[3 - i - j], newest)) < 0;
      // Likewise that of their triangle is its circumcentre, which lies within it if it is acute.
      const uv = dot(u, v);
      if (uv > 0 && uv < dot(u, u) && uv < dot(v, v) && height * height < shortest * square) {
        shortest = (height * height) / square;
        best = { point: scale(across, height / square), support: (1 << last) | (1 << i) | (1 << j) };
      }
    }
  }
  return isEnclosed ? { point: ZERO, support: 0b1111 } : best;
}
