/** The quantities that conditions bound, and the monitors with which a rollout follows them from step to step. */

import type { Vector } from './math/vector.ts';
import type { Measure } from './measures.ts';

/** Of one body, in the frame of another or of the world. */
export const BODY_KINDS = [
  'position',
  'centerOfMass',
  'orientation',
  'velocity',
  'angularVelocity',
  'speed',
  'angularSpeed',
  'pointSpeed',
  'tilt',
  'angle',
  'distance',
  'centerDistance',
] as const;

export interface BodyObservable {
  readonly kind: (typeof BODY_KINDS)[number];
  readonly body: number;
  /** The index of the body whose frame it is in. Absent for the world's. */
  readonly frame?: number | undefined;
  /** Of a vector or a quaternion: the index of the part, counting w first. */
  readonly part?: number;
  /** For `tilt`: the body's direction whose angle from the frame's z axis is meant. */
  readonly axis?: Vector;
  /** For `pointSpeed`, which is |v| + |ω|·radius: how far the body's points lie from its centre, in metres. */
  readonly radius?: number;
}

/** The least gap between the surfaces of some pairs of bodies, or the sum of their normal forces. */
export interface PairObservable {
  readonly kind: 'gap' | 'contactForce';
  readonly pairs: readonly (readonly [number, number])[];
}

/** The coordinate of a joint, or the force of an actuator. */
export interface MechanismObservable {
  readonly kind: 'travel' | 'actuatorForce';
  readonly index: number;
}

export type Observable = BodyObservable | PairObservable | MechanismObservable;

/** sign · observable + offset. With a bound as the offset, it is positive where the bound is met. */
export interface Term {
  readonly observable: Observable;
  readonly sign: 1 | -1;
  readonly offset: number;
}

/**
 * A measure that the kernel works out: the least of some terms, which is the robustness of their conjunction (Donzé and
 * Maler 2010). It is reported as it is `now`, or as the `max` or the negated max (`min`) over all steps so far.
 */
export interface Monitor extends Measure {
  readonly over: 'now' | 'max' | 'min';
  readonly terms: readonly Term[];
}

/** Monitors with the same key have the same values, whatever their names. */
export const monitorKey = ({ over, terms }: Monitor): string => JSON.stringify([over, terms]);

type Monitored = { readonly monitors?: readonly Monitor[] | undefined };

/** If so, one simulator serves both. */
export const haveSameMonitors = (a: Monitored, b: Monitored): boolean =>
  a.monitors === b.monitors ||
  `${a.monitors?.map(monitorKey) ?? ''}` === `${b.monitors?.map(monitorKey) ?? ''}`;
