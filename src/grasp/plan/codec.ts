/** Gives the kernel a plan: as tables that all worlds share, or as each world's own inputs where grasps may change it. */

import {
  type Contents,
  encodeRows,
  fill,
  type SizedArray,
  type TableContents,
} from '../../../engine/kernel/binding.ts';
import { HUGE } from '../../../engine/kernel/index.ts';
import { gripper } from '../../../engine/physics/grasp/fingers.ts';
import { gripperCommands, protocolFlags, segments, stages } from '../../../engine/physics/grasp/stages.ts';
import type { Setup } from '../model.ts';
import type { Plan, Protocol } from '../protocol.ts';

const NEVER = { stage: HUGE, time: 0, closes: 0 };

export function planTables({ protocol, rules }: Setup): TableContents[] {
  const flags = {
    isByWorld: Number(protocol.capacity !== undefined),
    runsToEnd: Number(rules.success !== undefined),
    mayRest: Number(!protocol.isPlain || (protocol.name === 'waypoints' && rules.success !== undefined)),
  };
  return [
    fill(protocolFlags, [flags]),
    fill(stages.shared, protocol.stages),
    fill(segments.shared, protocol.segments),
    fill(gripperCommands.shared, [...protocol.commandRows, NEVER]),
  ];
}

export const planInputs = ({ capacity, commands }: Protocol): SizedArray[] => [
  [stages.own, capacity?.stages ?? 0],
  [segments.own, capacity?.segments ?? 0],
  [gripperCommands.own, capacity ? commands.length + 1 : 0],
];

const padded = <Row>(rows: readonly Row[], length: number): Row[] =>
  Array.from({ length }, (_, i) => rows[i] ?? rows[0]);

function encodePlan({ capacity }: Protocol, plan: Plan): Contents[] {
  const commandRows = [...plan.commandRows, NEVER];
  const first = encodeRows(gripper, [{ given: 0, closes: 0, next: commandRows[0] }]);
  if (!capacity) return [first];
  return [
    first,
    encodeRows(stages.own, padded(plan.stages, capacity.stages)),
    encodeRows(segments.own, padded(plan.segments, capacity.segments)),
    encodeRows(gripperCommands.own, commandRows),
  ];
}

/** All the samples of a grasp share its plan. */
const encoded = new WeakMap<Plan, Contents[]>();

export function planContents(protocol: Protocol, plan: Plan): Contents[] {
  const contents = encoded.get(plan) ?? encodePlan(protocol, plan);
  encoded.set(plan, contents);
  return contents;
}
