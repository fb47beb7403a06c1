/** The parameters of a servo: its gains, its limit and its targets over time. */

import { type ActuatorTarget, forceUnitOf, type WorldActuator } from '../../engine/joints.ts';
import type { Quantity, Values } from '../../engine/model.ts';
import { declareTimes, readTimes, stated } from '../body.ts';
import { type Owner, subjectOf } from '../distributions.ts';
import type { ParameterTable, Slot } from '../parameters.ts';
import { signed } from '../units.ts';
import { jointQuantities } from './joints.ts';
import type { GainsSpec, ServoSpec } from './schema.ts';

export type Gains = Readonly<Record<keyof GainsSpec, number>>;

/** For a coordinate in `unit`. */
export function gainQuantities(unit: string): Record<keyof Gains, Quantity> {
  const { stiffness, damping, friction } = jointQuantities(unit);
  return { stiffness, damping, maxForce: friction };
}

export const targetUnits = (unit: string): Record<keyof ActuatorTarget, string> => ({
  position: unit,
  velocity: `${unit}/s`,
  force: forceUnitOf(unit),
});

const TARGET_KEYS = ['position', 'velocity', 'force'] as const;

function checkServo(spec: ServoSpec, { field }: Owner): void {
  const { targets = [], stiffness, damping } = spec;
  const sets = (key: keyof ActuatorTarget) => [spec, ...targets].some((target) => target[key] !== undefined);
  const twice = TARGET_KEYS.find((key) => spec[key] !== undefined && targets[0]?.[key] !== undefined);
  if (twice) throw field.at(twice).error('the first target gives this too', 'Remove one of them');
  if (sets('position') && stiffness === undefined)
    throw field.at('stiffness').error('this is missing', 'Give the gain with which it follows its position');
  if (stiffness === undefined && damping === undefined && !TARGET_KEYS.some(sets))
    throw field.error('this does nothing', 'Give a stiffness and a position, a velocity, or a force');
  if (stiffness !== undefined && damping === undefined && sets('velocity'))
    throw field.at('damping').error('this is missing', 'Give the gain with which it follows its velocity');
}

export interface Servo {
  readonly times: readonly number[];
  at(values: Values): Omit<WorldActuator, 'gears'>;
}

/** `unit` is that of the length that it acts on. A target that omits a part keeps the one before, and so its draw. */
export function declareServo(table: ParameterTable, spec: ServoSpec, unit: string, owner: Owner): Servo {
  checkServo(spec, owner);
  const { targets = [{ time: 0 }] } = spec;
  const gains = gainQuantities(unit);
  const gain = (key: keyof Gains) =>
    table.scalar(spec[key], { ...subjectOf(owner, key), quantity: gains[key] });
  const [stiffness, damping, maxForce] = [gain('stiffness'), gain('damping'), gain('maxForce')];
  const holdsVelocity = [spec, ...targets].some(
    (target) => 'velocity' in target && target.velocity !== undefined,
  );

  const [positions, velocities, forces] = TARGET_KEYS.map((key): Slot[] => {
    const quantity = signed(targetUnits(unit)[key]);
    const isScheduled = spec.targets?.[0][key] !== undefined;
    let slot = isScheduled ? 0 : table.scalar(spec[key], { ...subjectOf(owner, key), quantity }, 0);
    return targets.map((_, i) => {
      const given = spec.targets?.[i][key];
      const target = { name: `${owner.name}.targets[${i}]`, field: owner.field.at('targets').at(i) };
      if (given !== undefined) slot = table.scalar(given, { ...subjectOf(target, key), quantity });
      return slot;
    });
  });
  const times = readTimes(targets, 'targets', owner.field.at('targets'));
  const timesAt = spec.targets && declareTimes(table, times, 'targets', subjectOf(owner, 'targets'));
  return {
    times,
    at(values) {
      const limit = stated(values[maxForce]) ?? Infinity;
      return {
        stiffness: stated(values[stiffness]) ?? 0,
        damping: stated(values[damping]) ?? (holdsVelocity ? Infinity : 0),
        minForce: -limit,
        maxForce: limit,
        times: timesAt?.(values),
        targets: positions.map((position, i) => ({
          position: values[position],
          velocity: values[velocities[i]],
          force: values[forces[i]],
        })),
      };
    },
  };
}
