import { invert, rotate } from '../../engine/math/rotation.ts';
import { dot, norm, times, type Vector, vectorAt } from '../../engine/math/vector.ts';
import type { WorldBody } from '../../engine/world.ts';
import { drawnShape, type Shape } from '../../spherepack/collision/build.ts';

/** The support function: the greatest value of direction·x over a body, for a unit direction. */
export function extentAlong(
  direction: Vector,
  stated: Shape,
  body: Pick<WorldBody, 'position' | 'orientation' | 'stretch' | 'alternative'>,
): number {
  const shape = drawnShape(stated, body);
  const own = times(rotate(invert(body.orientation), direction), body.stretch);
  const atOrigin = dot(direction, body.position);
  switch (shape.type) {
    case 'plane':
      return Infinity;
    case 'sphere':
      return atOrigin + shape.radius * norm(own);
    case 'capsule':
      return atOrigin + shape.radius * body.stretch[0] + (shape.length * Math.abs(own[2])) / 2;
    case 'cylinder':
      return atOrigin + shape.radius * Math.hypot(own[0], own[1]) + (shape.length * Math.abs(own[2])) / 2;
    case 'box':
      return own.reduce((sum, part, axis) => sum + (Math.abs(part) * shape.size[axis]) / 2, atOrigin);
    case 'mesh': {
      const { vertices } = shape.solid.mesh;
      let farthest = -Infinity;
      for (let i = 0; i < vertices.length; i += 3)
        farthest = Math.max(farthest, dot(own, vectorAt(vertices, i)));
      return atOrigin + farthest;
    }
  }
}
