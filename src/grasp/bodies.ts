/** A task's bodies besides the hand, in order: its objects, its surroundings or the default table, and the parts of its tote. */

import { median } from 'simple-statistics';
import type { Pose } from '../../engine/math/pose.ts';
import { shortestRotation } from '../../engine/math/rotation.ts';
import { scale, type Vector } from '../../engine/math/vector.ts';
import type { Values } from '../../engine/model.ts';
import type { WorldBody } from '../../engine/world.ts';
import { declareBody } from '../../scene/body.ts';
import { exact } from '../../scene/distributions.ts';
import type { Field } from '../../scene/field.ts';
import type { ParameterTable, Replacement } from '../../scene/parameters.ts';
import type { SceneBody } from '../../scene/schema.ts';
import type { BodyFields, LoadedShape } from '../../scene/shapes.ts';
import type { Shape } from '../../spherepack/collision/build.ts';
import { extentAlong } from './extent.ts';
import type { PoseParticles } from './pose-particles.ts';
import type { Protocol } from './protocol.ts';
import type { GraspTask, ObjectSpec } from './schema.ts';
import { declareTote, TOTE, toteBodies } from './tote.ts';

/** That of a task's single `object`. */
export const OBJECT_NAME = 'object';

export type NamedObject = ObjectSpec & { readonly name: string };

export const objectsOf = ({ object, objects = [] }: GraspTask): readonly NamedObject[] =>
  object ? [{ ...object, name: OBJECT_NAME }] : objects;

export const hasDefaultTable = ({ surroundings, tote }: GraspTask, { hasTable }: Protocol): boolean =>
  hasTable && !surroundings && !tote;

/** They are the bodies of a scene. `fieldOf` tells where the task describes each. */
export function sceneBodiesOf(
  task: GraspTask,
  protocol: Protocol,
  root: Field,
): { sceneBodies: SceneBody[]; fieldOf: BodyFields } {
  const objects = objectsOf(task);
  const table: SceneBody[] = hasDefaultTable(task, protocol)
    ? [{ name: 'table', shape: { type: 'plane' } }]
    : [];
  const { surroundings = [] } = task;
  const added = task.tote ? toteBodies(task.tote, root.at(TOTE)) : table;
  const fields = [
    ...objects.map(({ name }, i) => (task.objects ? root.at('objects').at(i).of(name) : root.at('object'))),
    ...surroundings.map(({ name }, i) => root.at('surroundings').at(i).of(name)),
  ];
  const reserved = ['hand', 'gripper', ...(task.tote ? [TOTE] : []), ...added.map(({ name }) => name)];
  const names = [...reserved];
  for (const [i, { name }] of [...objects, ...surroundings].entries()) {
    if (names.includes(name))
      throw fields[i]
        .at('name')
        .error(
          'this name is taken',
          `Give each body a name of its own, other than ${[...(task.object ? [OBJECT_NAME] : []), ...reserved].join(', ')}`,
        );
    names.push(name);
  }
  return {
    sceneBodies: [...objects, ...surroundings, ...added],
    fieldOf: (i) => fields[i] ?? root.at(task.tote ? TOTE : 'surroundings'),
  };
}

/** Particles may lie on different faces, so their mean pose says nothing of the table. The median of so many is taken. */
const TABLE_SAMPLES = 15;

/** How far an object reaches along a direction. */
function reachOf(
  down: Vector,
  shape: Shape,
  object: WorldBody,
  particles: PoseParticles | undefined,
): number {
  const poses = particles
    ? Array.from({ length: TABLE_SAMPLES }, (_, i) => particles.at((i + 0.5) / TABLE_SAMPLES))
    : [object];
  return median(poses.map((pose) => extentAlong(down, shape, { ...pose, stretch: object.stretch })));
}

/** The pose of the level plane that lies so far down from the origin. */
const levelPlane = (depth: number, up: Vector): Pose => ({
  position: scale(up, -depth),
  orientation: shortestRotation([0, 0, 1], up),
});

/** Whether `rows` place an object that has no pose of its own. */
export const placesUnposed = (task: GraspTask, rows: Replacement, { parameters }: ParameterTable): boolean =>
  objectsOf(task).some(
    ({ name, position, orientation, pose, particles }) =>
      !(position ?? orientation ?? pose ?? particles) &&
      rows.slots.some((slot) =>
        ['position', 'orientation'].some((key) => parameters[slot].name.startsWith(`${name}.${key}.`)),
      ),
  );

/** Moves the default table under the lowest object, by the median of some draws of the bodies. It is the last of them. */
export function tableUnder(
  draws: readonly (readonly WorldBody[])[],
  { protocol: { up }, shapes }: { readonly protocol: Protocol; readonly shapes: readonly LoadedShape[] },
  table: ParameterTable,
): Replacement {
  const depths = draws.map((bodies) =>
    Math.max(...bodies.slice(0, -1).map((object, i) => extentAlong(scale(up, -1), shapes[i].shape, object))),
  );
  const first = table.slotOf('table.position.x');
  return {
    slots: [first, first + 1, first + 2],
    distribution: exact(levelPlane(median(depths), up).position),
  };
}

/** Declares the bodies' parameters, and returns how to build the bodies. `particles` go by object. */
export function declareBodies(
  table: ParameterTable,
  task: GraspTask,
  particles: readonly (PoseParticles | undefined)[],
  { protocol, shapes }: { readonly protocol: Protocol; readonly shapes: readonly LoadedShape[] },
  root: Field,
): (values: Values) => WorldBody[] {
  const { sceneBodies, fieldOf } = sceneBodiesOf(task, protocol, root);
  const builders: ((values: Values) => WorldBody)[] = [];
  function declare(body: SceneBody): void {
    const i = builders.length;
    builders.push(table.shareNominal(() => declareBody(table, body, shapes[i], fieldOf(i))));
  }

  for (const [i, object] of objectsOf(task).entries()) declare({ ...object, ...particles[i]?.mean });
  if (hasDefaultTable(task, protocol)) {
    const down = scale(protocol.up, -1);
    const depths = builders.map((build, i) =>
      reachOf(down, shapes[i].shape, build(table.nominal), particles[i]),
    );
    declare({ ...sceneBodies[builders.length], ...levelPlane(Math.max(...depths), protocol.up) });
  }
  for (const body of task.surroundings ?? []) declare(body);
  const toteAt = task.tote && declareTote(table, task.tote, shapes.slice(builders.length), root.at(TOTE));
  return (values) => {
    const bodies = builders.map((build) => build(values));
    return toteAt ? bodies.concat(toteAt(values)) : bodies;
  };
}
