/** Says in words what was assumed where a task was silent. */
import type { Variant } from './compile.ts';
import { DEFAULT_FORCE, figuresOf } from './gripper.ts';
import type { Setup } from './model.ts';

const millimetres = (metres: number): string => `${Number((1000 * metres).toPrecision(4))} mm`;

export function defaultsOf({ task, model }: Variant, { gripper, protocol }: Setup): string[] {
  const { object } = task;
  const given = figuresOf(task.gripper);
  const { stroke, speed, padDistance, pad } = gripper;
  const borrowed = [
    given.stroke === undefined && `stroke ${millimetres(stroke)}`,
    given.speed === undefined && `speed ${millimetres(speed)}/s`,
    given.padDistance === undefined && `padDistance ${millimetres(padDistance)}`,
    ...(['width', 'length', 'thickness'] as const).map(
      (key) => given.pad?.[key] === undefined && `pad ${key} ${millimetres(pad[key])}`,
    ),
  ].filter(Boolean);
  return [
    task.gripper === undefined && 'The gripper is the Franka Hand (panda).',
    !given.preset && borrowed.length > 0 && `The gripper has the Franka Hand's ${borrowed.join(', ')}.`,
    given.force === undefined && `Each finger presses with ${DEFAULT_FORCE} N.`,
    task.protocol === undefined &&
      'The protocol is lift: come in from 0.1 m, close, and raise the object 0.1 m.',
    !task.surroundings && protocol.hasTable && 'The object rests on a level table.',
    (object.mass ?? object.density) === undefined &&
      `The object weighs ${Number(model.nominal[0].mass.toPrecision(3))} kg, as if solid at 1000 kg/m³.`,
    (object.friction ?? given.friction) === undefined && 'Friction is 0.5.',
    model.variates.length === 0 && 'Nothing is uncertain, so every sample is the same.',
  ].filter((sentence) => sentence !== false);
}
