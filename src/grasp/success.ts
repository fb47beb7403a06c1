/** A task's `success`: conditions on the state of all its bodies, in which `object` is whichever body a grasp is for. */

import type { ModelEvent } from '../../engine/model.ts';
import type { Topology } from '../../engine/world.ts';
import { type Conditions, QUANTIFIERS } from '../../scene/condition-schema.ts';
import { compileEvent, withMonitorsFor } from '../../scene/events.ts';
import { type Field, show } from '../../scene/field.ts';
import type { Assembly } from '../../scene/models/assembly.ts';
import type { Observed } from '../../scene/observables.ts';
import { MOUNT } from './mounting.ts';
import type { Protocol } from './protocol.ts';
import type { GraspTask } from './schema.ts';
import { TOTE, TOTE_PARTS } from './tote.ts';

type Condition = Required<ModelEvent>['conditions'][number];

export interface SuccessRule {
  /** As the task names them. */
  readonly conditions: readonly Omit<Condition, 'read'>[];
  /** The same conditions, for a grasp of the body with this index. */
  conditionsFor(object: number): readonly Condition[];
}

const OBJECT = 'object';

/**
 * The bodies of a task as conditions name them. A name stands for all shapes `NAME[i]`, so `tote` is the whole tote, and the
 * hand's links are `hand.LINK`.
 */
export function observedIn(topology: Topology, hand: Assembly): Observed {
  const firstOfHand = topology.bodies.length - hand.bodies.length;
  const names = topology.bodies.map(({ name }, body) => {
    if (body < firstOfHand) return TOTE_PARTS.includes(name) ? TOTE : name;
    return body === firstOfHand + MOUNT ? 'hand' : `hand.${hand.bodies[body - firstOfHand].link}`;
  });
  const bodies = topology.bodies.map((body, i) => ({
    ...body,
    name: names.indexOf(names[i]) < i ? `${names[i]}[${i}]` : names[i],
  }));
  return { ...topology, bodies, measures: [] };
}

const isQuantifier = (key: string): boolean => QUANTIFIERS.some((word) => word === key);

/** The names of the quantities in some conditions, each split at its dots. */
const quantitiesIn = (conditions: object): string[][] =>
  Object.entries(conditions).flatMap(([key, given]) =>
    isQuantifier(key) ? [given ?? []].flat().flatMap(quantitiesIn) : [key.split('.')],
  );

function about(name: string, conditions: object): Conditions {
  const entries = Object.entries(conditions).map(([key, given]) => {
    if (isQuantifier(key)) return [key, given && [given].flat().map((group) => about(name, group))];
    const words = key.split('.').map((word) => (word === OBJECT ? name : word));
    return [words.join('.'), given];
  });
  return Object.fromEntries(entries);
}

/** One set of conditions for each loose body, apart from one that they relate the object to. */
function forEachObject(success: Conditions, scene: Observed, loose: readonly number[], field: Field) {
  const withObject = { ...scene, bodies: [...scene.bodies, { ...scene.bodies[loose[0]], name: OBJECT }] };
  const stated = compileEvent('success', success, withMonitorsFor(withObject, [[success, field]]), field);
  const isNamed = (body: number): boolean =>
    quantitiesIn(success).some((words) => words.includes(OBJECT) && words.includes(scene.bodies[body].name));
  // Two conditions on one quantity would share a key, so each is compiled by itself.
  const partsFor = (body: number): [Conditions, Field][] =>
    Object.entries(success).flatMap(([key, given]) =>
      given === undefined ? [] : [[about(scene.bodies[body].name, { [key]: given }), field]],
    );
  const objects = loose.filter((body) => !isNamed(body));
  const observed = withMonitorsFor(scene, objects.flatMap(partsFor));
  const compiled = new Map(
    objects.map((body) => [
      body,
      partsFor(body).flatMap(([part]) => compileEvent('success', part, observed, field).conditions),
    ]),
  );
  function conditionsFor(object: number): readonly Condition[] {
    const own = compiled.get(object);
    if (own) return own;
    throw field.error(
      `this relates the object to ${show(scene.bodies[object].name)}, which a grasp is for`,
      'Leave it out of targets',
    );
  }
  return { success: { conditions: stated.conditions, conditionsFor }, monitors: observed.monitors };
}

interface Parts {
  readonly topology: Topology;
  readonly hand: Assembly;
  readonly protocol: Protocol;
  readonly loose: readonly number[];
}

/** The task's `success`, and the monitors that its topology needs for that. */
export function readSuccess(
  { success }: GraspTask,
  { topology, hand, protocol, loose }: Parts,
  root: Field,
): { readonly success: SuccessRule | undefined } & Pick<Topology, 'monitors'> {
  const field = root.at('success');
  if (!success && protocol.commands.length === 0)
    throw field.error(
      'the hand never closes, so nothing says what the plan is for',
      'Give conditions, as in {object.position.x: {above: 0.1}}',
    );
  if (!success) return { success };
  const scene = observedIn(topology, hand);
  const mentionsObject = quantitiesIn(success).some((words) => words.includes(OBJECT));
  if (mentionsObject && scene.bodies.every(({ name }) => name !== OBJECT))
    return forEachObject(success, scene, loose, field);
  const observed = withMonitorsFor(scene, [[success, field]]);
  const { conditions } = compileEvent('success', success, observed, field);
  return { success: { conditions, conditionsFor: () => conditions }, monitors: observed.monitors };
}
