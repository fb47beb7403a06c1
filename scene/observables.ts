/** The names of the quantities that conditions speak of, such as `mug.in.tray.position.x`, and how a state gives them. */

import { composePoses, invertPose } from '../engine/math/pose.ts';
import { canonical, invert, rotate, toRotationVector } from '../engine/math/rotation.ts';
import { angleBetween, norm, subtract, type Vector } from '../engine/math/vector.ts';
import type { Measure } from '../engine/measures.ts';
import type { BodyObservable, Observable } from '../engine/observables.ts';
import type { BodyState } from '../engine/outcome.ts';
import { AXES, bodyStateAt, QUATERNION_PARTS } from '../engine/state.ts';
import { STATE_SIZE, type Topology } from '../engine/world.ts';
import { type Field, show, suggest } from './field.ts';

/** What conditions may speak of. */
export type Observed = Topology & { readonly measures: readonly Measure[] };

/** A quantity takes bounds, unless it is one of the `predicate`s, which stand for bounds on their observable. */
export interface NamedQuantity {
  readonly unit: string;
  /** Absent for a measure that only the host can work out. */
  readonly observable?: Observable;
  /** An index into the measures, if it is one. */
  readonly measure?: number;
  readonly predicate?: 'touches' | 'atRest' | 'faceDown';
}

type OfBody = Omit<NamedQuantity, 'observable'> & Pick<BodyObservable, 'kind' | 'part' | 'axis'>;

const byPart = (kind: OfBody['kind'], unit: string, parts: readonly string[] = AXES) =>
  parts.map((name, part): [string, OfBody] => [`${kind}.${name}`, { kind, unit, part }]);

/** These follow `BODY.`, or `BODY.in.OTHER.`. */
const OF_BODY = new Map<string, OfBody>([
  ...byPart('position', 'm'),
  ...byPart('orientation', '', QUATERNION_PARTS),
  ...byPart('velocity', 'm/s'),
  ...byPart('angularVelocity', 'rad/s'),
  ...byPart('centerOfMass', 'm'),
  ['speed', { kind: 'speed', unit: 'm/s' }],
  ['angularSpeed', { kind: 'angularSpeed', unit: 'rad/s' }],
  ['tilt', { kind: 'tilt', unit: 'rad', axis: [0, 0, 1] }],
  ['angle', { kind: 'angle', unit: 'rad' }],
  ['atRest', { kind: 'pointSpeed', unit: 'm/s', predicate: 'atRest' }],
  ['faceDown', { kind: 'tilt', unit: 'rad', predicate: 'faceDown' }],
]);

/** These lie between two names, as in `mug.distance.tray`. */
const DISTANCES = ['distance', 'centerDistance'] as const;

/** So do these. Without the second name they are about every other body. */
const OF_SURFACES = {
  gap: { kind: 'gap', unit: 'm' },
  touches: { kind: 'gap', unit: 'm', predicate: 'touches' },
  contactForce: { kind: 'contactForce', unit: 'N' },
} as const;

/** The shapes that a name stands for: a body's, or all those of a link (`NAME[1]`, …) or of a machine (`NAME.LINK`, …). */
function shapesNamed(name: string, { bodies }: Observed): number[] {
  const solid = (isOwn: (own: string) => boolean): number[] =>
    [...bodies.keys()].filter((body) => bodies[body].collides !== false && isOwn(bodies[body].name));
  const ofLink = solid((own) => own === name || own.startsWith(`${name}[`));
  return ofLink.length > 0 ? ofLink : solid((own) => own.startsWith(`${name}.`));
}

function pairsBetween(
  own: readonly number[],
  others: readonly number[],
  { bodies }: Observed,
): [number, number][] {
  const isPlane = (body: number): boolean => bodies[body].collider.type === 'plane';
  return own.flatMap((a) =>
    others.flatMap((b): [number, number][] =>
      own.includes(b) || (isPlane(a) && isPlane(b)) ? [] : [[a, b]],
    ),
  );
}

/** Every quantity whose name starts with that of `subject`. Of those about two bodies, only the ones with these `others`. */
function* quantitiesOf(
  subject: string,
  others: readonly string[],
  scene: Observed,
): Generator<[string, NamedQuantity]> {
  const { bodies } = scene;
  const indexOf = (name: string): number => bodies.findIndex((body) => body.name === name);
  const body = indexOf(subject);
  function* inFrame(prefix: string, frame?: number): Generator<[string, NamedQuantity]> {
    for (const [name, { unit, predicate, ...own }] of OF_BODY) {
      const radius = predicate === 'atRest' ? { radius: bodies[body].collider.radius } : {};
      yield [prefix + name, { unit, predicate, observable: { ...own, ...radius, body, frame } }];
    }
  }
  function* ofSurfaces(suffix: string, shapes: readonly number[]): Generator<[string, NamedQuantity]> {
    const pairs = pairsBetween(shapesNamed(subject, scene), shapes, scene);
    for (const [name, { kind, ...own }] of Object.entries(OF_SURFACES))
      if (pairs.length > 0) yield [`${subject}.${name}${suffix}`, { ...own, observable: { kind, pairs } }];
  }
  if (body >= 0) yield* inFrame(`${subject}.`);
  yield* ofSurfaces(
    '',
    [...bodies.keys()].filter((other) => bodies[other].collides !== false),
  );
  for (const other of others.filter((name) => name !== subject)) {
    const frame = indexOf(other);
    yield* ofSurfaces(`.${other}`, shapesNamed(other, scene));
    if (body < 0 || frame < 0) continue;
    yield* inFrame(`${subject}.in.${other}.`, frame);
    for (const kind of DISTANCES)
      yield [`${subject}.${kind}.${other}`, { unit: 'm', observable: { kind, body, frame } }];
  }
}

function measureNamed(
  name: string,
  { measures, joints = [], actuators = [] }: Observed,
): NamedQuantity | undefined {
  const measure = measures.findIndex((own) => own.name === name);
  if (measure < 0) return undefined;
  const joint = joints.findIndex(
    ({ name: own, type }) => name === `${own}.travel` && ['revolute', 'prismatic'].includes(type),
  );
  const actuator = actuators.findIndex((own) => name === `${own.name}.force`);
  return {
    unit: measures[measure].unit,
    measure,
    ...(joint >= 0 && { observable: { kind: 'travel', index: joint } }),
    ...(actuator >= 0 && { observable: { kind: 'actuatorForce', index: actuator } }),
  };
}

/** So many names are combined, in search of the one that was meant. */
const MAX_SUGGESTED = 12;

export function quantityNamed(name: string, scene: Observed, field: Field): NamedQuantity {
  const names = [...new Set(scene.bodies.flatMap((body) => [body.name, body.name.split('.')[0]]))];
  const mentioned = names.filter((own) => name.includes(own));
  const among = (subjects: readonly string[], others: readonly string[]) =>
    new Map(subjects.flatMap((subject) => [...quantitiesOf(subject, others, scene)]));
  const ofBodies = among(
    mentioned.filter((own) => name.startsWith(`${own}.`)),
    mentioned,
  ).get(name);
  const found = ofBodies ?? measureNamed(name, scene);
  if (found) return found;
  const likely = [...new Set([...mentioned, ...names])].slice(0, MAX_SUGGESTED);
  const known = [...among(likely, likely).keys(), ...scene.measures.map((measure) => measure.name)];
  throw field.error(`there is no quantity ${show(name)}`, suggest(name, known));
}

function relativeState(state: ArrayLike<number>, { body, frame }: BodyObservable): BodyState {
  const own = bodyStateAt(state, body * STATE_SIZE);
  if (frame === undefined) return own;
  const other = bodyStateAt(state, frame * STATE_SIZE);
  const { position, orientation } = composePoses(invertPose(other), own);
  const angularVelocity = rotate(
    invert(other.orientation),
    subtract(own.angularVelocity, other.angularVelocity),
  );
  return { ...own, position, orientation: canonical(orientation), angularVelocity };
}

const tiltOf = (direction: Vector): number => angleBetween(direction, [0, 0, 1]);

/** A state lacks the centres of mass, and so the velocity of one body as seen from another. */
const FROM_STATE: {
  [Kind in Observable['kind']]?: (state: BodyState, observable: BodyObservable) => number;
} = {
  position: ({ position }, { part = 0 }) => position[part],
  orientation: ({ orientation }, { part = 0 }) => orientation[QUATERNION_PARTS[part]],
  velocity: ({ velocity }, { part = 0 }) => velocity[part],
  angularVelocity: ({ angularVelocity }, { part = 0 }) => angularVelocity[part],
  speed: ({ velocity }) => norm(velocity),
  angularSpeed: ({ angularVelocity }) => norm(angularVelocity),
  pointSpeed: ({ velocity, angularVelocity }, { radius = 0 }) =>
    norm(velocity) + radius * norm(angularVelocity),
  tilt: ({ orientation }, { axis = [0, 0, 1] }) => tiltOf(rotate(orientation, axis)),
  angle: ({ orientation }) => norm(toRotationVector(orientation)),
  distance: ({ position }) => norm(position),
};

/** How to read an observable from a recorded state, if that is enough. */
export function stateReader(observable: Observable): ((state: ArrayLike<number>) => number) | undefined {
  const read = FROM_STATE[observable.kind];
  if (!read || !('body' in observable)) return undefined;
  const needsCenters =
    observable.frame !== undefined && ['velocity', 'speed', 'pointSpeed'].includes(observable.kind);
  return needsCenters ? undefined : (state) => read(relativeState(state, observable), observable);
}
