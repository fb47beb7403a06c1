/** What drives a model's joints: its actuators, which follow either controls or a trajectory in joint space. */

import { type ActuatorTopology, lengthUnitOf, type WorldActuator } from '../../engine/joints.ts';
import type { Values } from '../../engine/model.ts';
import { declareTimes, readTimes, stated } from '../body.ts';
import { type Owner, subjectOf } from '../distributions.ts';
import { type Field, listNames, show, suggest } from '../field.ts';
import { type Gains, gainQuantities, targetUnits } from '../machines/servos.ts';
import { type Assembly, type AssemblyActuator, targetOf } from '../models/assembly.ts';
import { effectiveInertias } from '../models/tree.ts';
import type { ParameterTable } from '../parameters.ts';
import { signed } from '../units.ts';
import { type Channels, declareWaypoints, readWaypoints } from './channels.ts';
import type { Coordinates } from './coordinates.ts';
import type { ModelSpec } from './schema.ts';
import { overridesOf, ownerIn, type Scope } from './scope.ts';
import { declareSetpoints, knotsOf, withFeedforward } from './setpoints.ts';

const isPositioner = ({ control }: AssemblyActuator): boolean =>
  control?.sets === 'position' && control.scale !== 0;

/** For a joint that must follow the trajectory and has no actuator for that. */
const servoOn = ({ joints }: Assembly, joint: number): AssemblyActuator => ({
  name: `${joints[joint].name}.servo`,
  joints: [joint],
  gears: [1],
  stiffness: 0,
  damping: 0,
  minForce: -Infinity,
  maxForce: Infinity,
  control: { sets: 'position', scale: 1, offset: 0, range: [-Infinity, Infinity] },
});

function actuatorsFor(
  assembly: Assembly,
  { servo }: ModelSpec,
  coordinates: Coordinates,
  followed: readonly number[],
  field: Field,
) {
  const positioned = coordinates.withCoupled(
    assembly.actuators.filter(isPositioner).flatMap(({ joints }) => joints),
  );
  const lacking = followed.filter((joint) => !positioned.has(joint));
  if (lacking.length > 0 && servo?.stiffness === undefined)
    throw field
      .at('trajectory')
      .error(
        `no position actuator drives ${listNames(lacking.map((joint) => assembly.joints[joint].name))}`,
        'Add servos, as in "servo: {stiffness: 500}", or give controls',
      );
  return [...assembly.actuators, ...lacking.map((joint) => servoOn(assembly, joint))];
}

/** The inertia that an actuator meets while all other joints are held. */
const inertiaAt = ({ bodies, joints }: Assembly, actuator: AssemblyActuator): number =>
  effectiveInertias({
    bodies,
    joints: joints.map((joint, i) => (actuator.joints.includes(i) ? joint : { ...joint, type: 'fixed' })),
  })(actuator);

const GAINS = ['stiffness', 'damping', 'maxForce'] as const;

/** Each is NaN unless it is given. */
function declareGains(
  table: ParameterTable,
  spec: ModelSpec['servo'],
  unit: string,
  owner: Owner,
): (values: Values) => Gains {
  const quantities = gainQuantities(unit);
  const [stiffness, damping, maxForce] = GAINS.map((key) =>
    table.scalar(spec?.[key], { ...subjectOf(owner, key), quantity: quantities[key] }),
  );
  return (values) => ({ stiffness: values[stiffness], damping: values[damping], maxForce: values[maxForce] });
}

/** The actuator with its own gains, or else those of the robot's `servo`, which damps critically unless it says otherwise. */
function withGains(actuator: AssemblyActuator, own: Gains, common: Gains | undefined, inertia: number) {
  const given = (key: keyof Gains) => stated(own[key]) ?? stated(common?.[key] ?? Number.NaN);
  const stiffness = given('stiffness') ?? actuator.stiffness;
  const limit = given('maxForce');
  const isRetuned = common !== undefined && given('stiffness') !== undefined;
  return {
    gears: actuator.gears,
    lower: actuator.lower,
    upper: actuator.upper,
    stiffness,
    damping: given('damping') ?? (isRetuned ? 2 * Math.sqrt(stiffness * inertia) : actuator.damping),
    minForce: limit === undefined ? actuator.minForce : -limit,
    maxForce: limit ?? actuator.maxForce,
  };
}

function controlChannels({ joints }: Assembly, actuators: readonly AssemblyActuator[]): Channels {
  const order = [...actuators.keys()].filter((i) => actuators[i].control);
  const names = order.map((i) => actuators[i].name);
  return {
    noun: 'actuators',
    order,
    all: actuators.map(({ name, control, joints: own }) => {
      const units = targetUnits(lengthUnitOf(own.map((joint) => joints[joint])));
      return { name, unit: control?.scale === 1 ? units[control.sets] : '' };
    }),
    indexOf(name, field) {
      if (names.includes(name)) return order[names.indexOf(name)];
      const remedy =
        names.length > 0 ? suggest(name, names) : 'It has none, so give a trajectory and a servo';
      throw field.error(`the model has no actuator ${show(name)}`, remedy);
    },
  };
}

function warnOfRange({ name, control }: AssemblyActuator, value: number, field: Field): void {
  const [low, high] = control?.range ?? [-Infinity, Infinity];
  // Files round their ranges, so that "180 deg" lies beyond 3.1415.
  if (value < low - 1e-4 || value > high + 1e-4)
    field.warn(
      `this asks ${name} for a control of ${Number(value.toPrecision(5))}, which is clamped to its range of ${low} to ${high}`,
      'Give a value within it, with its unit if that is another, as in "90 deg"',
    );
}

function warnOfSpeed({ name, maxSpeed = Infinity }: AssemblyActuator, rate: number, field: Field): void {
  if (Math.abs(rate) > maxSpeed * (1 + 1e-4))
    field.warn(
      `this asks ${name} for a speed of ${Number(Math.abs(rate).toPrecision(3))}, and its file allows ${maxSpeed}`,
      'Give it more time, since the simulated servo has no such limit',
    );
}

/** What one world's actuators share: by time, its controls by actuator and its trajectory by joint. */
interface Drawn {
  readonly values: Values;
  readonly rows: readonly (readonly (number | undefined)[])[];
  readonly configurations: readonly (readonly number[])[];
}

export interface Actuation {
  readonly actuators: readonly ActuatorTopology[];
  /** The joints whose servos cancel the weight that they carry. */
  readonly compensated: ReadonlySet<number>;
  /** `start` has, by joint, the trajectory's first value if there is one. */
  at(values: Values): {
    readonly actuators: WorldActuator[];
    readonly start: readonly (number | undefined)[];
  };
}

/** `resting` has the control of each of the model's actuators where the scene gives none. */
export function declareActuation(
  table: ParameterTable,
  spec: ModelSpec,
  { assembly, resting }: { readonly assembly: Assembly; readonly resting: readonly number[] },
  coordinates: Coordinates,
  scope: Scope,
): Actuation {
  const { servo, controls = [] } = spec;
  const trajectory = declareSetpoints(table, spec, coordinates, scope);
  const actuators = actuatorsFor(assembly, spec, coordinates, trajectory.followed, scope.field);
  const channels = controlChannels(assembly, assembly.actuators);
  const schedule = readWaypoints(
    controls.map((entry) => entry.actuators),
    channels,
    ownerIn(scope, 'controls'),
  );
  const controlTimes = readTimes(controls, 'controls', scope.field.at('controls'));
  const controlTimesAt = declareTimes(table, controlTimes, 'controls', ownerIn(scope, 'controls'));
  const controlsAt = declareWaypoints(table, schedule);
  const overrideOf = overridesOf(
    'actuators',
    spec.overrides?.actuators,
    actuators.map(({ name }) => name),
    scope,
  );

  const unitOf = ({ joints }: AssemblyActuator) =>
    lengthUnitOf(joints.map((joint) => assembly.joints[joint]));
  const positioners = actuators.filter(isPositioner);
  if (servo && positioners.length === 0)
    throw scope.field
      .at('servo')
      .error('no joint has a position to follow', 'Give a trajectory, or remove this');
  const commonAt = servo && declareGains(table, servo, unitOf(positioners[0]), ownerIn(scope, 'servo'));
  const moved = coordinates.withCoupled(trajectory.followed);
  const targetTimesOf = (times: readonly number[]) =>
    servo ? knotsOf(times).map(({ time }) => time) : times;

  /** Returns the times of its targets, and how to read them. */
  function declareTargets(actuator: AssemblyActuator, index: number) {
    const [own, owner] = overrideOf(actuator.name);
    const { control, joints, gears } = actuator;
    const setpoints = schedule.flatMap((row) => row[index] ?? []);
    const fixed = subjectOf(owner, 'control');
    if (own.control !== undefined && !control)
      throw fixed.field.error('this actuator is passive', 'Remove it');

    if (control && isPositioner(actuator) && joints.some((joint) => moved.has(joint))) {
      const other = own.control === undefined ? setpoints.at(0) : fixed;
      if (other) throw other.field.error('this actuator follows the trajectory', 'Remove it here or there');
      const controlFor = (configuration: readonly number[]) =>
        (joints.reduce((sum, joint, k) => sum + gears[k] * configuration[joint], 0) - control.offset) /
        control.scale;
      const nominal = trajectory.at(table.nominal).map((row) => controlFor(coordinates.complete(row)));
      for (const [i, value] of nominal.entries()) {
        const field = scope.field.at('trajectory').at(i);
        warnOfRange(actuator, value, field);
        if (i > 0)
          warnOfSpeed(
            actuator,
            (value - nominal[i - 1]) / (trajectory.times[i] - trajectory.times[i - 1]),
            field,
          );
      }
      return {
        times: targetTimesOf(trajectory.times),
        timesAt: (values: Values) => targetTimesOf(trajectory.timesAt(values)),
        targetsAt({ values, configurations }: Drawn) {
          const targets = configurations.map((configuration) =>
            targetOf(actuator, controlFor(configuration)),
          );
          return servo ? withFeedforward(targets, trajectory.timesAt(values)) : targets;
        },
      };
    }
    if (!control) return { times: [0], targetsAt: () => [targetOf(actuator, 0)] };

    const slot = table.scalar(
      own.control,
      { ...fixed, quantity: signed(channels.all[index].unit) },
      resting[index] ?? 0,
    );
    if (own.control !== undefined) warnOfRange(actuator, table.nominal[slot], fixed.field);
    for (const { distribution, field } of setpoints) warnOfRange(actuator, distribution.nominal[0], field);
    return {
      times: setpoints.length > 0 ? controlTimes : [0],
      timesAt: setpoints.length > 0 ? controlTimesAt : undefined,
      targetsAt: ({ values, rows }: Drawn) =>
        (setpoints.length > 0 ? rows : [[]]).map((row) => targetOf(actuator, row[index] ?? values[slot])),
    };
  }

  const declared = actuators.map((actuator, index) => {
    const [own, owner] = overrideOf(actuator.name);
    const inertia = servo && isPositioner(actuator) ? inertiaAt(assembly, actuator) : 0;
    return {
      actuator,
      inertia,
      gainsAt: declareGains(table, own, unitOf(actuator), owner),
      ...declareTargets(actuator, index),
    };
  });

  return {
    actuators: declared.map(({ actuator, times }) => ({
      name: scope.prefix + actuator.name,
      joints: actuator.joints,
      control: actuator.control,
      times,
    })),
    compensated: coordinates.withCoupled(
      servo && servo.compensateGravity !== false ? positioners.flatMap(({ joints }) => joints) : [],
    ),
    at(values) {
      const waypoints = trajectory.at(values);
      const drawn = { values, rows: controlsAt(values), configurations: waypoints.map(coordinates.complete) };
      const common = commonAt?.(values);
      return {
        start: waypoints.at(0) ?? [],
        actuators: declared.map(({ actuator, inertia, gainsAt, timesAt, targetsAt }) => ({
          ...withGains(actuator, gainsAt(values), isPositioner(actuator) ? common : undefined, inertia),
          times: timesAt?.(values),
          targets: targetsAt(drawn),
        })),
      };
    },
  };
}
