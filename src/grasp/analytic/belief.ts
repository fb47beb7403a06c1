/**
 * A task's uncertainty as a few Gaussians for each body. They are fitted to draws from its model, so every kind of
 * distribution serves: a mixture, heavy tails, a particle filter, or a choice among shapes.
 */

import { mean, standardDeviation } from 'simple-statistics';
import { groupsOf } from '../../../engine/groups.ts';
import type { Dense } from '../../../engine/math/dense.ts';
import { principalAxesOf } from '../../../engine/math/gaussians.ts';
import { ORIGIN, type Pose, transformPoint } from '../../../engine/math/pose.ts';
import {
  compose,
  fromRotationVector,
  type Quaternion,
  rotate,
  rotationBetween,
  toRotationVector,
} from '../../../engine/math/rotation.ts';
import {
  add,
  dot,
  type Matrix3,
  norm,
  scale,
  subtract,
  times,
  type Vector,
  vectorAt,
} from '../../../engine/math/vector.ts';
import { DEFAULT_FRICTION } from '../../../engine/physics/contact-law.ts';
import type { WorldBody } from '../../../engine/world.ts';
import { sobolDraws } from '../../../sampling/draws.ts';
import { frameAbout } from '../../../spherepack/geometry/samples.ts';
import { centroidOf } from '../../../spherepack/mesh.ts';
import { extentAlong } from '../extent.ts';
import type { Attempt, GraspModel, Setup } from '../model.ts';
import { FIRST_PART } from '../mounting.ts';
import { type Chart, modesOf, momentsOf } from './modes.ts';

/** A log-normal quantity. */
export interface Spread {
  readonly median: number;
  readonly logSd: number;
}

/** The independent errors of a pose, each one standard deviation long. Each has six numbers: a shift, and a rotation vector. */
export type Twists = Float64Array;

/** A body's draws that are near one pose, and have one shape. All is in the world's axes. */
export interface Mode extends Pose {
  readonly weight: number;
  /** The indices of its draws, which are the same worlds for every body. */
  readonly members: ReadonlySet<number>;
  /** One of its draws, with their mean dimensions. */
  readonly body: WorldBody;
  /** Of its bounding box. */
  readonly center: Vector;
  /** About that centre. */
  readonly errors: Twists;
  /** In rad²: the mean square of its turn. */
  readonly turnVariance: number;
  /** In m²: of the place of its surface, from the error of its dimensions. */
  readonly sizeVariance: number;
  readonly centerOfMass: Vector;
  /** Of the centre of mass within the body. */
  readonly massCovariance: Matrix3;
  /** Between the body and the pads. */
  readonly friction: Spread;
  /** In m/s²: the gripper's force over the body's mass, and that times the friction. Where its actuators decide, for 1 N. */
  readonly squeeze: Spread;
  readonly grip: Spread;
}

export interface Belief {
  /** By body of the objects and their surroundings, the likeliest first. */
  readonly bodies: readonly (readonly Mode[])[];
  /** The mean of the hand's error about its base, and the rest. */
  readonly handError: Pose & { readonly errors: Twists };
  /** Their medians. */
  readonly wrist: Attempt['wrist'];
  readonly force: number;
}

/** Enough to know a standard deviation to 1%, and to find a hypothesis of weight 3%. */
const DRAWS = 256;

/** Differences under these do not tell two modes apart: in metres, and in the logarithms of mass and friction. */
const RESOLUTION = { length: 0.001, log: 0.1 };

/** In radians: the widest spread of rotations that is taken as linear. */
const MAX_TURN = 0.25;

/** Keeps the logarithm of a frictionless surface finite. */
const LEAST_FRICTION = 1e-3;

interface Draw {
  readonly index: number;
  readonly body: WorldBody;
  readonly center: Vector;
  readonly friction: number;
  readonly force: number;
  /** The height of the ground that it rests on. */
  readonly ground: number;
}

/** The host's reading of `frictionOf` in engine/physics/rigid/pairs.ts. */
export function frictionBetween(a: WorldBody, b: WorldBody): number {
  const [first, second] = [a.frictionPriority ?? -1, b.frictionPriority ?? -1];
  const stated = [a.friction, b.friction].filter((friction) => friction !== undefined);
  const ofPriority = first === second ? Math.max(-1, ...stated) : (first > second ? a : b).friction;
  if ((Math.min(first, second) >= 0 || Math.max(first, second) > 0) && (ofPriority ?? -1) >= 0)
    return ofPriority ?? 0;
  return stated.length === 2 ? Math.sqrt(stated[0] * stated[1]) : (stated[0] ?? DEFAULT_FRICTION);
}

const twistsOf = (covariance: Dense): Twists =>
  Float64Array.from(principalAxesOf(covariance.toRows()).axes.flat());

function spreadOf(values: readonly number[]): Spread {
  const logs = values.map(Math.log);
  return { median: Math.exp(mean(logs)), logSd: standardDeviation(logs) };
}

/** The rotation amid those of some draws, and the turn from it to each. */
function turnsOf(draws: readonly Draw[]): { middle: Quaternion; turns: Vector[] } {
  const from = (origin: Quaternion) => draws.map(({ body }) => rotationBetween(origin, body.orientation));
  const first = draws[0].body.orientation;
  const middle = compose(fromRotationVector(centroidOf(from(first))), first);
  return { middle, turns: from(middle) };
}

/** `radius` is the body's, at which a turn counts as a length. */
const chartFor = (radius: number): Chart<Draw> => ({
  coordinatesOf: (draws) =>
    turnsOf(draws).turns.map((turn, i) => [
      ...scale(draws[i].center, 1 / RESOLUTION.length),
      ...scale(turn, radius / RESOLUTION.length),
      Math.log(draws[i].body.mass || 1) / RESOLUTION.log,
      Math.log(draws[i].friction) / RESOLUTION.log,
    ]),
  isTooWide: (draws) => mean(turnsOf(draws).turns.map((turn) => dot(turn, turn))) > MAX_TURN ** 2,
});

/** A loose body comes to rest on what is under it, so it has no error of tilt, and the ground's of height. Any other has no `up`. */
function modeOf(draws: readonly Draw[], weight: number, own: Vector, halfSize: Vector, up?: Vector): Mode {
  const { middle, turns } = turnsOf(draws);
  const center = centroidOf(draws.map((draw) => draw.center));
  const errors = draws.map(({ center: drawn, ground }, i) =>
    up
      ? [...add(drawn, scale(up, ground - dot(drawn, up))), ...scale(up, dot(turns[i], up))]
      : [...drawn, ...turns[i]],
  );
  const { covariance } = momentsOf(errors);
  const sizes = momentsOf(draws.map(({ body }) => times(body.stretch, halfSize))).covariance;
  const masses = momentsOf(draws.map(({ body }) => rotate(middle, body.centerOfMass)));
  const stretch = centroidOf(draws.map(({ body }) => body.stretch));
  const position = subtract(center, rotate(middle, times(own, stretch)));
  const [x, y, z] = [0, 1, 2].map((row) => vectorAt(masses.covariance.row(row), 0));
  const squeezes = draws.map(({ body, force }) => force / (body.mass || 1));
  return {
    ...{ weight, position, orientation: middle, center },
    members: new Set(draws.map(({ index }) => index)),
    body: { ...draws[0].body, stretch },
    errors: twistsOf(covariance),
    turnVariance: covariance.at(3, 3) + covariance.at(4, 4) + covariance.at(5, 5),
    sizeVariance: (sizes.at(0, 0) + sizes.at(1, 1) + sizes.at(2, 2)) / 3,
    centerOfMass: add(position, vectorAt(masses.mean, 0)),
    massCovariance: [x, y, z],
    friction: spreadOf(draws.map(({ friction }) => friction)),
    squeeze: spreadOf(squeezes),
    grip: spreadOf(draws.map(({ friction }, i) => friction * squeezes[i])),
  };
}

/** The index of the highest fixed body whose bounds lie straight under a body's centre, if there is one. */
function groundUnder(
  { bodies, shapes, protocol: { up } }: Setup,
  nominal: readonly WorldBody[],
  index: number,
): number | undefined {
  const center = transformPoint(nominal[index], times(bodies[index].collider.center, nominal[index].stretch));
  const [x, y] = frameAbout(up);
  const drops = nominal.map((body, i) => {
    const { shape } = shapes[i];
    if (bodies[i].motion !== 'fixed') return Infinity;
    if (shape.type === 'plane') {
      const normal = rotate(body.orientation, [0, 0, 1]);
      return dot(normal, up) > 0 ? dot(normal, subtract(center, body.position)) / dot(normal, up) : Infinity;
    }
    const beyond = (direction: Vector): number =>
      dot(direction, center) - extentAlong(direction, shape, body);
    const isUnder = [x, y, ...[x, y, up].map((axis) => scale(axis, -1))].every((side) => beyond(side) < 0);
    return isUnder ? Math.max(0, beyond(up)) : Infinity;
  });
  const least = Math.min(...drops);
  return least < Infinity ? drops.indexOf(least) : undefined;
}

/** `pad` is the index, among the hand's own parts, of one that touches what it grips. */
export function beliefOf(setup: Setup, model: GraspModel, pad: number): Belief {
  const { bodies, firstOfHand, protocol } = setup;
  const uniformsOf = sobolDraws(model.variates, 0, 1);
  const attempts = Array.from({ length: model.variates.length > 0 ? DRAWS : 1 }, (_, i) =>
    model.attempt(model.draw(uniformsOf(i)), ORIGIN),
  );

  function modesOfBody(index: number): Mode[] {
    const { collider, motion } = bodies[index];
    const up = motion === 'free' && norm(protocol.gravity) > 0 ? protocol.up : undefined;
    const under = up ? groundUnder(setup, model.nominal, index) : undefined;
    const draws = attempts.map(({ world, force }, i): Draw => {
      const body = world.bodies[index];
      const friction = frictionBetween(body, world.bodies[firstOfHand + FIRST_PART + pad]);
      const center = transformPoint(body, times(collider.center, body.stretch));
      const ground = under === undefined ? 0 : dot(world.bodies[under].position, protocol.up);
      return {
        index: i,
        body,
        center,
        force: setup.gripper.forceAt ? 1 : force,
        ground,
        friction: Math.max(LEAST_FRICTION, friction),
      };
    });
    return groupsOf(draws, ({ body }) => body.alternative)
      .flatMap((ofShape) => modesOf(ofShape, chartFor(collider.radius)))
      .map((own) => modeOf(own, own.length / draws.length, collider.center, collider.halfSize, up))
      .sort((a, b) => b.weight - a.weight);
  }

  const errors = momentsOf(
    attempts.map(({ hand }) => [
      ...transformPoint(hand, [0, 0, protocol.approach]),
      ...toRotationVector(hand.orientation),
    ]),
  );
  const { wrist, force } = model.attempt(model.draw(model.variates.map(() => 0.5)), ORIGIN);
  return {
    bodies: Array.from({ length: firstOfHand }, (_, index) => modesOfBody(index)),
    handError: {
      position: vectorAt(errors.mean, 0),
      orientation: fromRotationVector(vectorAt(errors.mean, 3)),
      errors: twistsOf(errors.covariance),
    },
    wrist,
    force,
  };
}
