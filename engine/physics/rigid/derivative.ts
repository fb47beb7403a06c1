/** Forward-mode derivatives of a rigid world's state with respect to all its inputs, and how to read them. */

import { CHART_SIZE } from '../../chart.ts';
import { differentiate } from '../../kernel/differentiate.ts';
import type { Program } from '../../kernel/ir.ts';
import { compose, invert, normalizeQuaternion, rotate } from '../../math/rotation.ts';
import { add, cross, scale, subtract, type Vector } from '../../math/vector.ts';
import { memoized } from '../../memo.ts';
import type { World } from '../../world.ts';
import type { WorldOutputs } from './codec.ts';
import { keyframes } from './keyframes.ts';
import { springs } from './sphere-contact.ts';
import { poses, properties, twists } from './state.ts';

const DEPENDENCE = {
  by: [poses, twists, springs, properties, keyframes].map(({ info }) => info),
  of: [poses, twists].map(({ info }) => info),
};

/** Run it without sleep: a world at rest would stop while its tangents still change. */
export const rigidDerivative = memoized((program: Program): Program => differentiate(program, DEPENDENCE));

/**
 * The tangent of a recorded state, in the coordinates of engine/chart.ts. `centerShifts` are the tangents of the
 * bodies' centres of mass c, in their own frames. A shape's origin is at x − Rc, so it moves by δx − δθ × Rc − R δc.
 */
export function chartTangent(
  outputs: WorldOutputs,
  stop: number,
  { bodies }: World,
  centerShifts: readonly Vector[],
): Float64Array {
  const column = new Float64Array(bodies.length * CHART_SIZE);
  bodies.forEach(({ centerOfMass }, body) => {
    const orientation = normalizeQuaternion(outputs.record(poses, body, stop).orientation);
    const [pose, twist] = [outputs.tangent(poses, body, stop), outputs.tangent(twists, body, stop)];
    // δq = ½ δθ q
    const { x, y, z } = compose(pose.orientation, invert(orientation));
    const rotation = scale([x, y, z], 2);
    const arm = add(
      cross(rotation, rotate(orientation, centerOfMass)),
      rotate(orientation, centerShifts[body]),
    );
    [subtract(pose.position, arm), rotation, twist.velocity, twist.spin].forEach((quantity, i) => {
      column.set(quantity, body * CHART_SIZE + 3 * i);
    });
  });
  return column;
}
