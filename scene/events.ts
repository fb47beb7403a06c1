/**
 * Events, and a task's success. Each condition becomes a continuous value between two bounds. The value is read from the
 * end state where that is enough, and is otherwise the measure of a monitor.
 */

import { diagonal, norm, normalize, scale, type Vector, vectorAt } from '../engine/math/vector.ts';
import type { Condition, ModelEvent } from '../engine/model.ts';
import { type Monitor, monitorKey, type Observable, type Term } from '../engine/observables.ts';
import { TOLERANCE } from '../engine/physics/collision/collider.ts';
import { AXES } from '../engine/state.ts';
import {
  type Conditions,
  type Face,
  QUANTIFIERS,
  type Requirement,
  type Requirements,
} from './condition-schema.ts';
import type { Field } from './field.ts';
import { type NamedQuantity, type Observed, quantityNamed, stateReader } from './observables.ts';
import { positive, readNumber, readNumbers, signed } from './units.ts';

/** In m/s: a body is at rest if none of its points is faster. */
const AT_REST = 1e-3;

/** In radians: how far the normal of a face that is down may be from straight down. */
const FACE_DOWN = Math.PI / 18;

/** In radians: π, rounded up. */
const MAX_ANGLE = 3.2;

interface Bounds {
  readonly low: number;
  readonly high: number;
}

/** A quantity as the user named it, between two bounds. */
interface Bounded extends NamedQuantity, Bounds {
  readonly name: string;
  readonly field: Field;
}

type Quantifier = (typeof QUANTIFIERS)[number];

/** A condition whose value is yet to be given a source. */
type Clause = Omit<Condition, 'read'> & { readonly field: Field } & (
    | Pick<Condition, 'read'>
    | { readonly monitor: Monitor }
  );

function normalOf(face: Face, field: Field): Vector {
  if (typeof face === 'string')
    return scale(
      diagonal([1, 1, 1])[AXES.findIndex((axis) => face.endsWith(axis))],
      face.startsWith('-') ? -1 : 1,
    );
  const normal = vectorAt(readNumbers(face, signed(''), field), 0);
  if (norm(normal) === 0) throw field.error('this has no direction', 'Give the outward normal of the face');
  return normalize(normal);
}

const isFace = (given: Requirement): given is Face => typeof given === 'string' || Array.isArray(given);

function withFaceDown(quantity: NamedQuantity, given: Requirement, field: Field): NamedQuantity & Bounds {
  const spec = isFace(given) ? { normal: given, within: undefined } : given;
  if (typeof spec === 'boolean' || !('normal' in spec))
    throw field.error(
      'this names no face',
      'Give its outward normal, as in -z, [0, 0, -1] or {normal: -z, within: 5 deg}',
    );
  const axis = scale(normalOf(spec.normal, field), -1);
  const high = readNumber(spec.within ?? FACE_DOWN, positive('rad'), field.at('within'));
  return {
    ...quantity,
    observable: quantity.observable && { ...quantity.observable, ...{ axis } },
    low: -Infinity,
    high,
  };
}

/** Bodies touch if their gap is within the penetration that contact leaves alone. */
function touchingGap(observable: Observable | undefined, { bodies }: Observed): number {
  const shapes = observable && 'pairs' in observable ? observable.pairs.flat() : [];
  return (
    TOLERANCE.slop *
    shapes.reduce((least, body) => Math.min(least, 2 * bodies[body].collider.radius || least), Infinity)
  );
}

function boundsOf({ unit, observable }: NamedQuantity, given: Requirement, field: Field): Bounds {
  if (
    typeof given === 'boolean' ||
    isFace(given) ||
    'normal' in given ||
    (given.above ?? given.below) === undefined
  )
    throw field.error('this sets no bound', 'Give above, below or both');
  const low =
    given.above === undefined ? -Infinity : readNumber(given.above, signed(unit), field.at('above'));
  const high =
    given.below === undefined ? Infinity : readNumber(given.below, signed(unit), field.at('below'));
  if (low >= high)
    throw field.error(`nothing is above ${low} and below ${high}`, 'Swap the bounds, or make two events');
  const beyondPi = [low, high].find((bound) => bound > MAX_ANGLE && Number.isFinite(bound));
  if ((observable?.kind === 'tilt' || observable?.kind === 'angle') && beyondPi !== undefined)
    field.warn(
      `this never exceeds π, and ${beyondPi} is in radians`,
      `Write ${beyondPi} deg if you meant that`,
    );
  if (observable?.kind === 'gap' && high <= 0)
    throw field.at('below').error('a gap is never below 0', 'Use touches, or give a positive bound');
  return { low, high };
}

function bounded(name: string, given: Requirement, scene: Observed, parent: Field): Bounded {
  const field = parent.at(name);
  if (QUANTIFIERS.some((word) => word === name))
    throw field.error('this cannot be within ever, always or never', 'Put it beside them');
  const quantity = quantityNamed(name, scene, field);
  const { predicate, observable } = quantity;
  if (observable?.kind === 'contactForce' && scene.contact !== 'implicit')
    throw field.error(
      `${scene.contact} contact does not measure this`,
      'Use touches, or "contact: implicit"',
    );
  if (predicate === 'faceDown') return { ...withFaceDown(quantity, given, field), name, field };
  if (!predicate) return { ...quantity, ...boundsOf(quantity, given, field), name, field };
  if (typeof given !== 'boolean') throw field.error('this takes no bounds', 'Use true or false');
  const limit = predicate === 'atRest' ? AT_REST : touchingGap(observable, scene);
  return { ...quantity, low: given ? -Infinity : limit, high: given ? limit : Infinity, name, field };
}

/** The name of the number behind a predicate. */
const measuredName = ({ name, predicate }: Bounded): string =>
  predicate
    ? name.replace(
        new RegExp(`(.*)\\.${predicate}`),
        `$1.${{ touches: 'gap', atRest: 'pointSpeed', faceDown: 'faceTilt' }[predicate]}`,
      )
    : name;

function observableOf({ observable, field }: Bounded): Observable {
  if (observable) return observable;
  throw field.error(
    'this measure is taken only at recorded times',
    "Bound it at the end. Over time, use a body's quantities, a joint's travel or an actuator's force",
  );
}

function monitorOf(quantity: Bounded, over: Monitor['over']): Monitor {
  const name = over === 'now' ? measuredName(quantity) : `${measuredName(quantity)}.${over}`;
  const term: Term = { observable: observableOf(quantity), sign: over === 'min' ? -1 : 1, offset: 0 };
  return { name, unit: quantity.unit, over, terms: [term] };
}

function atEnd(quantity: Bounded): Clause {
  const { name, unit, low, high, field, measure } = quantity;
  const common = { name, unit, low, high, field };
  if (measure !== undefined) return { ...common, read: (_, measures = []) => measures[measure] };
  const read = stateReader(observableOf(quantity));
  return read ? { ...common, read } : { ...common, monitor: monitorOf(quantity, 'now') };
}

/** Each bound by itself, as the sign with which the quantity's margin grows. */
const sidesOf = (quantities: readonly Bounded[]) =>
  quantities.flatMap((quantity) =>
    (
      [
        { quantity, sign: 1, bound: quantity.low },
        { quantity, sign: -1, bound: quantity.high },
      ] as const
    ).filter(({ bound }) => Number.isFinite(bound)),
  );

/** A single bound is one on the quantity's extreme. Several that must be met at once have a monitor of their least margin. */
function overTime(quantifier: Quantifier, quantities: readonly Bounded[], field: Field): Clause[] {
  const sides = sidesOf(quantities);
  const beyond = (bound: number, sign: number): Bounds =>
    (quantifier === 'never' ? -sign : sign) > 0
      ? { low: bound, high: Infinity }
      : { low: -Infinity, high: bound };
  const name = `${quantifier} ${quantities.map((quantity) => quantity.name).join(' and ')}`;
  if (quantifier === 'always' || sides.length === 1)
    return sides.map(({ quantity, sign, bound }) => ({
      ...{ name: `${quantifier} ${quantity.name}`, unit: quantity.unit, field, ...beyond(bound, sign) },
      monitor: monitorOf(quantity, sign > 0 === (quantifier === 'always') ? 'min' : 'max'),
    }));
  const unit = quantities.every((quantity) => quantity.unit === quantities[0].unit) ? quantities[0].unit : '';
  const terms = sides.map(({ quantity, sign, bound }) => ({
    observable: observableOf(quantity),
    sign,
    offset: -sign * bound,
  }));
  const monitor = { name: `${quantities[0].name}.margin.max`, unit, over: 'max', terms } as const;
  return [{ name, unit, field, monitor, ...beyond(0, 1) }];
}

function clausesOf(conditions: Conditions, scene: Observed, field: Field): Clause[] {
  function entriesOf<Entry>(mapping: Readonly<Record<string, Entry>>, at: Field): [string, Entry][] {
    const entries = Object.entries(mapping).filter(([, given]) => given !== undefined);
    if (entries.length > 0) return entries;
    throw at.error(
      'this has no condition',
      `Give one, as in {"${scene.bodies[0]?.name ?? 'mug'}.position.z": {below: 0}}`,
    );
  }
  // The schema has checked which keys hold which form.
  return entriesOf(conditions, field).flatMap(([key, given]) => {
    const quantifier = QUANTIFIERS.find((word) => word === key);
    if (!quantifier) return atEnd(bounded(key, given as Requirement, scene, field));
    const groups = [given].flat() as Requirements[];
    return (groups.length > 0 ? groups : [{}]).flatMap((group, i) => {
      const at = Array.isArray(given) ? field.at(key).at(i) : field.at(key);
      const quantities = entriesOf(group, at).map(([name, requirement]) =>
        bounded(name, requirement, scene, at),
      );
      return overTime(quantifier, quantities, at);
    });
  });
}

/** The same scene, whose rollouts also measure what these conditions need. Monitors are the last of the measures. */
export function withMonitorsFor<Scene extends Observed>(
  scene: Scene,
  all: readonly (readonly [Conditions, Field, ...unknown[]])[],
): Scene {
  const known = new Set(scene.monitors?.map(monitorKey));
  const names = new Set(scene.measures.map(({ name }) => name));
  const added: Monitor[] = [];
  for (const clause of all.flatMap(([conditions, field]) => clausesOf(conditions, scene, field))) {
    if (!('monitor' in clause) || known.has(monitorKey(clause.monitor))) continue;
    let { name } = clause.monitor;
    for (let copy = 2; names.has(name); copy++) name = `${clause.monitor.name}[${copy}]`;
    known.add(monitorKey(clause.monitor));
    names.add(name);
    added.push({ ...clause.monitor, name });
  }
  if (added.length === 0) return scene;
  return {
    ...scene,
    monitors: [...(scene.monitors ?? []), ...added],
    measures: [...scene.measures, ...added.map(({ name, unit }) => ({ name, unit }))],
  };
}

export const isWithin = (value: number, { low, high }: Bounds): boolean => low < value && value < high;

/** `scene` must have come from `withMonitorsFor` these conditions, if they need any. */
export function compileEvent(
  name: string,
  given: Conditions,
  scene: Observed,
  field: Field,
): Required<ModelEvent> {
  const keys = scene.monitors?.map(monitorKey) ?? [];
  const conditions = clausesOf(given, scene, field).map(({ field: at, ...clause }): Condition => {
    if ('read' in clause) return clause;
    const { monitor, ...bounds } = clause;
    const index = keys.indexOf(monitorKey(monitor));
    if (index < 0)
      throw at.error(
        'the prepared scene does not follow this',
        "Add it to the scene's own events, and prepare it again",
      );
    const measure = scene.measures.length - keys.length + index;
    return { ...bounds, read: (_, measures = []) => measures[measure] };
  });
  const holds: ModelEvent['holds'] = (state, measures) =>
    conditions.every((condition) => isWithin(condition.read(state, measures), condition));
  return { name, holds, conditions };
}
