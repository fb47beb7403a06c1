/** A pinhole camera at a cloud's viewpoint, in whose image the points are a surface over a plane. */

import {
  add,
  cross,
  distance,
  dot,
  type Matrix3,
  normalize,
  scale,
  subtract,
  transform,
  type Vector,
} from '../../engine/math/vector.ts';
import { frameAbout } from '../geometry/samples.ts';

/** On the plane at unit distance in front of a camera. `depth` is along its axis, in metres. */
export interface ImagePoint {
  readonly u: number;
  readonly v: number;
  readonly depth: number;
}

/** With the rates at which the depth changes with u and v there. */
export interface SurfacePoint extends ImagePoint {
  readonly byU: number;
  readonly byV: number;
}

/** The cosine of the widest angle between a ray and the camera's axis. */
const WIDEST = 0.3;

/** Its z axis points at `target`, and its x axis as nearly as it can `along` a direction. */
export class Camera {
  private readonly axes: Matrix3;

  constructor(
    private readonly viewpoint: Vector,
    target: Vector,
    along?: Vector,
  ) {
    const [first, second, ahead] = frameAbout(normalize(subtract(target, viewpoint)));
    const angle = along ? Math.atan2(dot(along, second), dot(along, first)) : 0;
    const right = add(scale(first, Math.cos(angle)), scale(second, Math.sin(angle)));
    this.axes = [right, cross(ahead, right), ahead];
  }

  faces(point: Vector): boolean {
    return dot(this.axes[2], subtract(point, this.viewpoint)) > WIDEST * distance(point, this.viewpoint);
  }

  project(point: Vector): ImagePoint {
    const [x, y, depth] = transform(this.axes, subtract(point, this.viewpoint));
    return { u: x / depth, v: y / depth, depth };
  }

  unproject({ u, v, depth }: ImagePoint): Vector {
    return add(this.viewpoint, scale(this.toBody([u, v, 1]), depth));
  }

  normalAt({ u, v, depth, byU, byV }: SurfacePoint): Vector {
    return normalize(this.toBody([byU, byV, -depth - u * byU - v * byV]));
  }

  private toBody([x, y, z]: Vector): Vector {
    return add(add(scale(this.axes[0], x), scale(this.axes[1], y)), scale(this.axes[2], z));
  }
}
