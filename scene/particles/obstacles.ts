/** Whether a ball is clear of a body, for placing grains before anything is simulated. */

import { rotate } from '../../engine/math/rotation.ts';
import { diagonal, dot, norm, scale, subtract, times, type Vector, ZERO } from '../../engine/math/vector.ts';
import { startingPose, type WorldBody } from '../../engine/world.ts';
import { drawnShape, type Shape } from '../../spherepack/collision/build.ts';
import { centerOf, diagonalOf } from '../../spherepack/mesh.ts';

export type Obstacle = (x: number, y: number, z: number, radius: number) => boolean;

function boxDistance(point: Vector, halfSize: Vector): number {
  const beyond = (axis: number): number => Math.max(0, Math.abs(point[axis]) - halfSize[axis]);
  return norm([beyond(0), beyond(1), beyond(2)]);
}

/** In the shape's frame. */
function ownObstacle(shape: Shape, stretch: Vector): (point: Vector, radius: number) => boolean {
  switch (shape.type) {
    case 'plane':
      return (point, radius) => point[2] < radius;
    case 'box': {
      const halfSize = scale(times(shape.size, stretch), 0.5);
      return (point, radius) => boxDistance(point, halfSize) < radius;
    }
    case 'sphere':
    case 'capsule': {
      const axis: Vector = 'length' in shape ? [0, 0, (shape.length * stretch[2]) / 2] : ZERO;
      return (point, radius) => boxDistance(point, axis) < radius + shape.radius * stretch[0];
    }
    case 'cylinder': {
      const halfSize: Vector = [shape.radius * stretch[0], 0, (shape.length * stretch[2]) / 2];
      return ([x, y, z], radius) => boxDistance([Math.hypot(x, y), 0, z], halfSize) < radius;
    }
    case 'mesh': {
      const { solid } = shape;
      const center = centerOf(solid.bounds);
      const halfSize = subtract(solid.bounds.max, center);
      return (given, radius) => {
        const [point, reach] = [scale(given, 1 / stretch[0]), radius / stretch[0]];
        if (boxDistance(subtract(point, center), halfSize) >= reach) return false;
        return solid.distance(point) < reach || solid.contains(point);
      };
    }
  }
}

/** No point of the shape is further from its origin. */
function boundingRadius(shape: Shape): number {
  switch (shape.type) {
    case 'plane':
      return Infinity;
    case 'box':
      return norm(shape.size) / 2;
    case 'sphere':
      return shape.radius;
    case 'capsule':
      return shape.radius + shape.length / 2;
    case 'cylinder':
      return Math.hypot(shape.radius, shape.length / 2);
    case 'mesh':
      return norm(centerOf(shape.solid.bounds)) + diagonalOf(shape.solid.bounds) / 2;
  }
}

/** Returns a test of whether a sphere overlaps the body in its initial pose. */
export function obstacleOf(stated: Shape, body: WorldBody): Obstacle {
  const shape = drawnShape(stated, body);
  const { position, orientation } = startingPose(body);
  const [a, b, c] = diagonal([1, 1, 1]).map((axis) => rotate(orientation, axis));
  const blocks = ownObstacle(shape, body.stretch);
  const reach = boundingRadius(shape) * Math.max(...body.stretch);
  return (x, y, z, radius) => {
    if ((x - position[0]) ** 2 + (y - position[1]) ** 2 + (z - position[2]) ** 2 > (reach + radius) ** 2)
      return false;
    const offset = subtract([x, y, z], position);
    return blocks([dot(a, offset), dot(b, offset), dot(c, offset)], radius);
  };
}
