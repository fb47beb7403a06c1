/** Mass properties of shapes of uniform density, at any world's dimensions. */

import {
  diagonal,
  type Matrix3,
  scale,
  scaleMatrix,
  times,
  type Vector,
  ZERO,
} from '../engine/math/vector.ts';
import type { WorldBody } from '../engine/world.ts';
import type { Shape } from '../spherepack/collision/build.ts';

interface UnitMassProperties {
  readonly volume: number;
  readonly centerOfMass: Vector;
  /** The inertia about the centre of mass for a mass of 1 kg, in m². */
  readonly gyration: Matrix3;
}

export interface LoadedShape {
  readonly shape: Shape;
  /** The dimensions that the shape was built with, in the order of `WorldBody.stretch`. */
  readonly dimensions: Vector;
  /** What a model file says of its body, at those dimensions. It stands in for what the scene leaves out. */
  readonly material?: Omit<UnitMassProperties, 'volume'> & {
    readonly density: number;
    readonly surface: Pick<WorldBody, 'friction' | 'frictionPriority' | 'patchRadius' | 'rollingResistance'>;
  };
}

/** The stretch that gives a shape of the dimensions `b` the dimensions `a`. */
export const ratio = (a: Vector, b: Vector): Vector => [a[0] / b[0], a[1] / b[1], a[2] / b[2]];

const centred = (volume: number, moments: Vector): UnitMassProperties => ({
  volume,
  centerOfMass: ZERO,
  gyration: diagonal(moments),
});

/** A cylinder and two hemispheres, each with its centre of mass 3r/8 beyond its flat face. */
function capsule(radius: number, length: number): UnitMassProperties {
  const square = radius * radius;
  const cylinder = Math.PI * square * length;
  const caps = (4 / 3) * Math.PI * square * radius;
  const volume = cylinder + caps;
  const axial = (cylinder * square) / 2 + caps * 0.4 * square;
  const transverse =
    cylinder * (square / 4 + length ** 2 / 12) +
    caps * (0.4 * square + length ** 2 / 4 + (3 * length * radius) / 8);
  return centred(volume, [transverse / volume, transverse / volume, axial / volume]);
}

/** `stretch` is as in `WorldBody`. */
export function unitMassPropertiesOf(shape: Shape, stretch: Vector): UnitMassProperties {
  const ratio = stretch[0];
  switch (shape.type) {
    case 'plane':
      return centred(0, ZERO);
    case 'sphere':
      return capsule(shape.radius * ratio, 0);
    case 'capsule':
      return capsule(shape.radius * ratio, shape.length * stretch[2]);
    case 'cylinder': {
      const [square, length] = [(shape.radius * ratio) ** 2, shape.length * stretch[2]];
      const transverse = square / 4 + length ** 2 / 12;
      return centred(Math.PI * square * length, [transverse, transverse, square / 2]);
    }
    case 'box': {
      const [x, y, z] = times(shape.size, stretch);
      return centred(x * y * z, [(y * y + z * z) / 12, (x * x + z * z) / 12, (x * x + y * y) / 12]);
    }
    case 'mesh': {
      const { volume, centerOfMass, inertia } = shape.solid;
      return {
        volume: volume * ratio ** 3,
        centerOfMass: scale(centerOfMass, ratio),
        gyration: scaleMatrix(inertia, ratio ** 2 / volume),
      };
    }
  }
}

/** The same, unless its file says how its mass is spread. */
export function massDistributionOf({ shape, material }: LoadedShape, stretch: Vector): UnitMassProperties {
  const uniform = unitMassPropertiesOf(shape, stretch);
  if (!material) return uniform;
  const { centerOfMass, gyration } = material;
  return {
    ...uniform,
    centerOfMass: times(centerOfMass, stretch),
    gyration: stretchInertia(gyration, stretch),
  };
}

/** The inertia of the same mass, stretched along the axes. What scales is ∫ r rᵀ dm = ½ tr(I) − I. */
export function stretchInertia(inertia: Matrix3, [a, b, c]: Vector): Matrix3 {
  if (a === 1 && b === 1 && c === 1) return inertia;
  const half = (inertia[0][0] + inertia[1][1] + inertia[2][2]) / 2;
  const [xx, yy, zz] = [a, b, c].map((ratio, axis) => (half - inertia[axis][axis]) * ratio * ratio);
  const [xy, xz, yz] = [inertia[0][1] * a * b, inertia[0][2] * a * c, inertia[1][2] * b * c];
  return [
    [yy + zz, xy, xz],
    [xy, xx + zz, yz],
    [xz, yz, xx + yy],
  ];
}
