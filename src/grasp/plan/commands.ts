/** What a waypoint tells the gripper, and the goals that this gives its actuators. */

import { type ActuatorTarget, NO_TARGET } from '../../../engine/joints.ts';
import { type Field, show } from '../../../scene/field.ts';
import { targetOf } from '../../../scene/models/assembly.ts';
import { lengthOf } from '../../../scene/models/equilibrium.ts';
import { nonNegative, readNumber } from '../../../scene/units.ts';
import type { Gripper, Posture } from '../gripper.ts';
import { controlledOf, readControls } from '../hands/controls.ts';
import type { Grasp } from '../poses.ts';
import type { JointTargetsSpec } from '../schema.ts';

/** An `opening` is in metres. Among `controls`, NaN stands for an actuator that keeps its goal. */
export type Command =
  'open' | 'close' | { readonly opening: number } | { readonly controls: readonly number[] };

/** In metres. */
const STROKE_ROUNDING = 1e-4;

function readOpening(given: number | string, gripper: Gripper, field: Field): number {
  const { stroke, isDexterous, drive, assembly } = gripper;
  if (isDexterous) throw field.error('this hand has no two jaws', 'Give joint targets, as a list or by name');
  if (!drive && controlledOf(assembly)[0].control.sets !== 'position')
    throw field.error(
      "this hand's motor cannot hold a width",
      'Use open or close, or give the gripper a force',
    );
  const opening = readNumber(given, nonNegative('m'), field);
  if (opening > stroke + STROKE_ROUNDING)
    throw field.error(
      `${opening} m is wider than the gripper's stroke of ${Number(stroke.toPrecision(3))} m`,
      `Give a width in metres, or with its unit${gripper.readTargets ? ". An actuator's control goes in a list" : ''}`,
    );
  return Math.min(opening, stroke);
}

export function readCommand(given: JointTargetsSpec, gripper: Gripper, field: Field): Command {
  if (given === 'open' || given === 'close') return given;
  if (gripper.cup)
    throw field.error(
      'a suction cup has no fingers',
      'Use close to turn the vacuum on, and open to turn it off',
    );
  if (typeof given === 'number' || (typeof given === 'string' && /^\s*[-+.\d]/.test(given)))
    return { opening: readOpening(given, gripper, field) };
  if (!gripper.readTargets)
    throw field.error(
      typeof given === 'string'
        ? `${show(given)} is not a command`
        : 'only a hand from a file takes joint targets',
      'Use open, close, or a width such as 40 mm',
    );
  const kept = controlledOf(gripper.assembly).map(() => Number.NaN);
  return { controls: readControls(given, gripper.assembly, kept, field) };
}

/** By command and then actuator. `posture` is that of the grasp. The goal of a driven actuator is its length. */
export function goalsOf(
  gripper: Gripper,
  commands: readonly Command[],
  grasp: Pick<Grasp, 'open'>,
  posture: Posture,
): ActuatorTarget[] {
  const { assembly, drive } = gripper;
  const reaching = ({ open, coordinates }: Posture): ActuatorTarget[] =>
    open.map((target, i) =>
      i === drive?.actuator
        ? { ...NO_TARGET, position: lengthOf(assembly.actuators[i], coordinates) }
        : target,
    );
  function goalsAfter(last: readonly ActuatorTarget[], command: Command): readonly ActuatorTarget[] {
    if (command === 'close') return posture.closed;
    if (command === 'open') return reaching(gripper.postureOf(grasp.open ? { open: grasp.open } : {}));
    if ('opening' in command) return reaching(gripper.postureOf(command));
    if (drive) return reaching(gripper.postureOf({ open: command.controls.map((control) => control || 0) }));
    return last.map((goal, i) =>
      Number.isFinite(command.controls[i]) ? targetOf(assembly.actuators[i], command.controls[i]) : goal,
    );
  }
  let goals = posture.open;
  return commands.flatMap((command) => {
    goals = goalsAfter(goals, command);
    return goals;
  });
}
