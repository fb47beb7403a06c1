/** The coordinates of a model's joints: which can be given a value, and how the others follow. */

import { unitOf } from '../../engine/joints.ts';
import { type Field, show, suggest } from '../field.ts';
import { type Assembly, isScalar } from '../models/assembly.ts';
import { kinematicTreeOf } from '../models/tree.ts';
import { type Channels, isList, readOrder } from './channels.ts';
import { type ModelSpec, waypointsOf } from './schema.ts';

export interface Coordinates extends Channels {
  /** The joints that cannot start elsewhere, since that would open a loop. */
  readonly locked: ReadonlySet<number>;
  /** These joints, and those that are coupled to them. */
  withCoupled(joints: Iterable<number>): Set<number>;
  /** By joint: the given value, or else the one that its coupling demands, or else the file's. */
  complete(given: readonly (number | undefined)[]): number[];
}

/** The joints that carry one end of a loop and not the other. */
function loopJoints(assembly: Assembly): number[] {
  const { chains, closures } = kinematicTreeOf(assembly);
  return closures.flatMap((closure) => {
    const { body, parent } = assembly.joints[closure];
    const [a, b] = [chains[body], parent === undefined ? [] : chains[parent]];
    return [...a, ...b].filter((joint) => a.includes(joint) !== b.includes(joint));
  });
}

/** Of the joints that the scene gives a value by name. */
function namesIn(model: ModelSpec): string[] {
  const [{ joints = [], offsets = {}, overrides }, trajectory = []] = [model, waypointsOf(model)];
  const started = Object.entries(overrides?.joints ?? {}).filter(([, { initial }]) => initial !== undefined);
  return [
    ...joints,
    ...[offsets, ...trajectory.map((waypoint) => waypoint.joints)].flatMap((spec) =>
      isList(spec) ? [] : Object.keys(spec),
    ),
    ...started.map(([name]) => name),
  ];
}

export function coordinatesOfModel(assembly: Assembly, spec: ModelSpec, field: Field): Coordinates {
  const { joints, couplings, actuators } = assembly;
  const scalars = [...joints.keys()].filter((i) => isScalar(joints[i]));
  // A URDF file need not list its joints in the order of the tree. Its servos keep the file's.
  const inFileOrder = [
    ...new Set([...actuators.flatMap((servo) => (servo.isAssumed ? servo.joints : [])), ...scalars]),
  ];
  const named = namesIn(spec);

  // Each coupling decides one of its joints: its first, unless the scene names that one and not another.
  const followers: number[] = [];
  for (const coupling of couplings) {
    const free = coupling.joints.filter((joint, k) => coupling.gears[k] !== 0 && !followers.includes(joint));
    followers.push(free.find((joint) => !named.includes(joints[joint].name)) ?? free[0] ?? -1);
  }

  function indexOf(name: string, at: Field): number {
    const index = scalars.find((joint) => joints[joint].name === name);
    if (index === undefined) {
      const names = scalars.map((joint) => joints[joint].name);
      const remedy = names.length > 0 ? suggest(name, names) : 'Leave it out';
      throw at.error(`the model has no revolute or prismatic joint ${show(name)}`, remedy);
    }
    if (followers.includes(index))
      throw at.error(`${show(name)} is coupled to another joint, which decides its value`, 'Leave it out');
    return index;
  }

  function withCoupled(seeds: Iterable<number>): Set<number> {
    const found = new Set(seeds);
    for (const joint of found)
      for (const coupling of couplings)
        if (coupling.joints.includes(joint)) for (const other of coupling.joints) found.add(other);
    return found;
  }

  function complete(given: readonly (number | undefined)[]): number[] {
    const changes = joints.map(({ initial = 0 }, i) => (given[i] ?? initial) - initial);
    // A follower may lead another, so each pass settles at least one more.
    for (const _ of couplings)
      for (const [c, { joints: members, gears }] of couplings.entries()) {
        if (followers[c] < 0) continue;
        const excess = members.reduce((sum, joint, k) => sum + gears[k] * changes[joint], 0);
        changes[followers[c]] -= excess / gears[members.indexOf(followers[c])];
      }
    return joints.map(({ initial = 0 }, i) => initial + changes[i]);
  }

  return {
    noun: 'joints',
    all: joints.map(({ name, type }) => ({ name, unit: unitOf(type) })),
    order: spec.joints
      ? readOrder(spec.joints, indexOf, field.at('joints'))
      : inFileOrder.filter((joint) => !followers.includes(joint)),
    indexOf,
    locked: withCoupled(loopJoints(assembly)),
    withCoupled,
    complete,
  };
}
