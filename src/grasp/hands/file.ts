/** A hand from the user's MJCF, URDF or xacro file. The model's frame is the grasp's, with +z approaching. */

import { sum } from 'simple-statistics';
import { InputError } from '../../../engine/errors.ts';
import { ORIGIN, transformPoint } from '../../../engine/math/pose.ts';
import { barycenter } from '../../../engine/math/simplices.ts';
import { distance, type Vector } from '../../../engine/math/vector.ts';
import { type Field, listNames, show } from '../../../scene/field.ts';
import { type Assembly, posed, targetOf } from '../../../scene/models/assembly.ts';
import { overlapTest } from '../../../scene/models/convex.ts';
import { restingConfiguration } from '../../../scene/models/equilibrium.ts';
import type { ModelSource } from '../../../scene/models/files.ts';
import { fingersOf } from '../../../scene/models/hand/fingers.ts';
import { type Jaws, jawsOf } from '../../../scene/models/hand/jaws.ts';
import { withoutIdlePairs } from '../../../scene/models/hand/self-collision.ts';
import { travelBetween, travelOf } from '../../../scene/models/hand/travel.ts';
import { loadAssembly } from '../../../scene/models/load.ts';
import { kinematicTreeOf } from '../../../scene/models/tree.ts';
import { nonNegative, positive, readNumber } from '../../../scene/units.ts';
import type { Gripper, Posture } from '../gripper.ts';
import type { TargetReader } from '../poses.ts';
import type { GripperSpec } from '../schema.ts';
import { closingTimeOf, gripForceOf, ratioOf } from './closing.ts';
import { controlledOf, controlsAt, readControls } from './controls.ts';
import { DEFAULT_FORCE, millimetres, PRESET_DIMENSIONS, type Source } from './parts.ts';

type Controls = readonly number[];

/** In metres. */
const LEAST_PAD = 0.005;

const KEYS_OF_PRESETS = ['preset', 'stroke', 'pad', 'finger', 'palm', 'cup'] as const;

/** A scene's floor and objects would be mounted on the wrist along with the hand. */
function refuseScene(assembly: Assembly, field: Field): void {
  const { bodies, joints } = assembly;
  const { chains, closures } = kinematicTreeOf(assembly);
  const roots = [...bodies.keys()].filter(
    (body) => chains[body].length === 0 || joints[chains[body].at(-1) ?? 0].parent === undefined,
  );
  const free = roots.filter((body) => chains[body].length === 0 && !bodies[body].isFixed);
  const apart = [
    ...bodies.filter(({ shape }) => shape.shape.type === 'plane'),
    ...(roots.length > 1 ? free.map((body) => bodies[body]) : []),
  ];
  if (apart.length > 0)
    throw field.error(
      `this is a scene, with ${listNames(apart.map(({ link }) => show(link)))} apart from the hand`,
      'Give the file of the hand alone',
    );
  const floating = joints.find(
    ({ type, parent, isInSeries }) => type === 'spherical' && parent === undefined && isInSeries,
  );
  if (floating && closures.every((closure) => joints[closure].type !== 'fixed'))
    throw field.error(
      `the hand floats on joint ${show(floating.name)}`,
      'Remove that joint, since the wrist carries the hand',
    );
  if (controlledOf(assembly).length === 0)
    throw field.error(
      'this hand has no actuator',
      'Add one to its file, such as a <position> on the joint that closes it',
    );
}

type StatedControls = Record<'open' | 'close', Controls | undefined>;

/** What the task gives, or else a keyframe of that name. */
function statedControls(spec: GripperSpec, assembly: Assembly, field: Field): StatedControls {
  const keyframe = (name: RegExp) => assembly.keyframes.find((own) => name.test(own.name))?.name;
  const hasSeveral = controlledOf(assembly).length > 1;
  const read = (key: 'open' | 'close', name: RegExp, others: Controls): Controls | undefined => {
    const given = spec[key] ?? (hasSeveral ? keyframe(name) : undefined);
    return given === undefined ? undefined : readControls(given, assembly, others, field.at(key));
  };
  const open = read('open', /^open$/i, controlsAt(assembly));
  return { open, close: read('close', /^closed?$/i, open ?? controlsAt(assembly)) };
}

/** The centres of the fingers' last bodies. */
const fingertipsOf = ({ bodies }: Assembly, fingers: readonly number[]): Vector[] =>
  [...new Set(fingers)].filter(Boolean).map((finger) => {
    const last = bodies[fingers.lastIndexOf(finger)];
    return transformPoint(last, last.centerOfMass);
  });

const spanOf = (points: readonly Vector[]): number =>
  Math.max(0, ...points.flatMap((a) => points.map((b) => distance(a, b))));

/** The ends of one actuator's range. Without jaws to tell, the one that spreads the fingertips more opens. */
function ofSingleActuator(assembly: Assembly, fingers: readonly number[], field: Field) {
  const travel = travelOf(assembly, 0, field);
  const jaws = jawsOf(assembly, travel);
  const stops = jaws?.stops ?? travel.stops;
  const ends = [stops[0], stops[stops.length - 1]];
  const [first, last] = ends.map(({ coordinates }) =>
    spanOf(fingertipsOf(posed(assembly, coordinates), fingers)),
  );
  if (!jaws && Math.abs(first - last) < LEAST_PAD)
    throw field.error(
      "it cannot be told which end of the actuator's range closes this hand",
      'Give the gripper open and close',
    );
  const [open, close] = (jaws || first > last ? ends : ends.toReversed()).map(({ controls }) =>
    controls.slice(0, 1),
  );
  return { jaws, open, close };
}

/** The controls that open and close the hand, and its jaws if it has two. */
function settingsOf(assembly: Assembly, fingers: readonly number[], stated: StatedControls, field: Field) {
  const actuators = controlledOf(assembly);
  if (actuators.length === 1 && !(stated.open && stated.close)) {
    const { jaws, open, close } = ofSingleActuator(assembly, fingers, field);
    return { jaws, open: stated.open ?? open, close: stated.close ?? close };
  }
  const { open = controlsAt(assembly), close } = stated;
  const mayHaveJaws =
    close && Math.max(...fingers) <= 2 && actuators.every(({ control }) => control.sets === 'position');
  return {
    jaws: mayHaveJaws ? jawsOf(assembly, travelBetween(assembly, [open, close])) : undefined,
    open,
    close,
  };
}

/** Some descriptions wrap their links in coarse shapes, to keep a motion planner at a distance. */
function warnIfFilled(assembly: Assembly, { stops, center }: Jaws, field: Field): void {
  const { bodies } = posed(assembly, stops[0].coordinates);
  const speck = { shape: { type: 'sphere', radius: 0 }, pose: { ...ORIGIN, position: center } } as const;
  const overlap = overlapTest([...bodies.map(({ shape }) => shape.shape), speck.shape]);
  const poses = [...bodies, speck.pose];
  const filling = bodies.find(
    ({ collides, shape }, i) => collides && shape.shape.type !== 'mesh' && overlap(poses, i, bodies.length),
  );
  if (filling)
    field.warn(
      `a collision shape of ${show(filling.link)} lies between the open pads, so nothing fits there`,
      'Remove it from the file',
    );
}

type Geometry = Pick<
  Gripper,
  'stroke' | 'closingAxis' | 'padDistance' | 'pad' | 'center' | 'isDexterous' | 'openingOf'
>;

const geometryOfJaws = ({ stroke, closingAxis, center, padLength, openingOf }: Jaws): Geometry => ({
  ...{ stroke, closingAxis, center, openingOf },
  padDistance: center[2],
  pad: { length: Math.max(padLength, LEAST_PAD) },
});

/** From the fingers' last bodies, halfway through the ranges of their joints. */
function roughGeometry(assembly: Assembly, fingers: readonly number[]): Geometry {
  const middles = assembly.joints.map(({ lower, upper, initial = 0 }) =>
    Number.isFinite(lower + upper) ? (lower + upper) / 2 : initial,
  );
  const stroke = Math.max(10 * LEAST_PAD, spanOf(fingertipsOf(assembly, fingers)));
  const padDistance = Math.max(0, barycenter(fingertipsOf(posed(assembly, middles), fingers))[2]);
  return {
    stroke,
    closingAxis: [1, 0, 0],
    padDistance,
    pad: { length: stroke / 2 },
    isDexterous: true,
    openingOf: () => 0,
  };
}

/** The task's force and speed replace a single actuator's own law. So do the defaults, where the file has none. */
function driveOf(spec: GripperSpec, assembly: Assembly, jaws: Jaws | undefined, field: Field) {
  const [actuator, second] = controlledOf(assembly);
  const asked = (['force', 'speed'] as const).find((key) => spec[key] !== undefined);
  if (second || !jaws || spec.close !== undefined) {
    if (!asked) return undefined;
    throw field
      .at(asked)
      .error(
        "this hand's actuators follow their joint targets",
        `Remove it. Only a hand with two jaws, one actuator and no close takes a ${asked}`,
      );
  }
  if (!asked && !actuator.isAssumed) return undefined;
  const { ratio, meanRatio } = ratioOf(actuator, jaws);
  const usualSpeed = Math.min(PRESET_DIMENSIONS.panda.speed, (actuator.maxSpeed ?? Infinity) * meanRatio);
  const speed = readNumber(spec.speed ?? usualSpeed, positive('m/s'), field.at('speed'));
  const strongest = Math.max(actuator.maxForce, -actuator.minForce) / (2 * meanRatio);
  return {
    drive: { actuator: 0, speed, ratio },
    force: Number(Math.min(DEFAULT_FORCE, strongest).toPrecision(3)),
    closingTime: jaws.stroke / 2 / speed,
  };
}

function describe({ stroke, closingAxis: [x, y], padDistance }: Geometry): string {
  const axis = y === 0 ? 'x' : x === 0 ? 'y' : `(${x.toFixed(2)}, ${y.toFixed(2)}, 0)`;
  return `By its shapes, the hand opens to ${millimetres(stroke)} along ${axis}, and its pads meet ${millimetres(padDistance)} along z.`;
}

function handOf(spec: GripperSpec, assembly: Assembly, field: Field): Gripper {
  const fingers = fingersOf(assembly).map((finger = -1) => finger + 1);
  const { jaws, open, close } = settingsOf(assembly, fingers, statedControls(spec, assembly, field), field);
  if (jaws) warnIfFilled(assembly, jaws, field.at('file'));
  const count = controlledOf(assembly).length;
  const geometry = jaws ? geometryOfJaws(jaws) : roughGeometry(assembly, fingers);
  const driven = driveOf(spec, assembly, jaws, field);
  // An actuator that the jaws' travel does not move has no ratio, and adds nothing.
  const forceAt =
    jaws && close && !driven
      ? (width: number) =>
          sum(close.map((control, i) => gripForceOf(assembly.actuators[i], jaws, control, width) || 0))
      : undefined;

  const readTargets: TargetReader = (given, at) => {
    if (given.opening !== undefined && (given.open !== undefined || !jaws))
      throw at
        .at('opening')
        .error(
          jaws ? 'open is given too' : 'this hand has no two jaws',
          'Give only open, with joint targets',
        );
    if (given.close !== undefined && driven)
      throw at
        .at('close')
        .error('this hand closes with a set speed and force', 'Remove it, or give the gripper a close too');
    if (given.close === undefined && !close)
      throw at.error(
        `the hand has ${count} actuators, and nothing says how they close`,
        'Give close, with joint targets, here or in the gripper',
      );
    const own =
      given.open === undefined ? undefined : readControls(given.open, assembly, open, at.at('open'));
    return {
      ...(own && { open: own }),
      ...(given.close !== undefined && {
        close: readControls(given.close, assembly, close ?? own ?? open, at.at('close')),
      }),
    };
  };

  const targetsOf = (controls: Controls) =>
    assembly.actuators.map((actuator, i) => targetOf(actuator, controls[i] ?? 0));
  const rests = new Map<string, Controls>();
  function postureOf(grasp: Parameters<Gripper['postureOf']>[0]): Posture {
    const closed = targetsOf(grasp.close ?? close ?? open);
    if (jaws && grasp.opening !== undefined) {
      const { coordinates, controls } = jaws.stopAt(grasp.opening);
      // A motor cannot hold a partial opening, so it idles until the hand closes.
      const holds = controlledOf(assembly)[0].control.sets === 'position';
      return {
        coordinates,
        open: targetsOf(holds ? controls : grasp.opening < jaws.stroke ? [] : open),
        closed,
      };
    }
    const controls = grasp.open ?? open;
    const coordinates = rests.get(`${controls}`) ?? restingConfiguration(assembly, controls);
    rests.set(`${controls}`, coordinates);
    return { coordinates, open: targetsOf(controls), closed };
  }

  return {
    ...geometry,
    padDistance: readNumber(
      spec.padDistance ?? Math.max(0, geometry.padDistance),
      nonNegative('m'),
      field.at('padDistance'),
    ),
    ...(driven ?? { force: undefined, forceAt, closingTime: closingTimeOf(assembly) }),
    ...{ preset: undefined, assembly: withoutIdlePairs(assembly), fingers, readTargets, postureOf },
    defaults: [
      jaws && describe(geometry),
      !jaws &&
        count === 1 &&
        `The hand has no two jaws that close across its z axis. It opens with the control ${open} and closes with ${close}.`,
      jaws &&
        forceAt &&
        count === 1 &&
        `Its own actuator closes it, with about ${Number(forceAt(jaws.stroke / 2).toPrecision(2))} N per finger at half its stroke. Give the gripper a force to replace that.`,
      driven && spec.speed === undefined && `Each finger closes at ${millimetres(driven.drive.speed)}/s.`,
      !driven &&
        controlledOf(assembly)[0].isAssumed &&
        "The hand's file has no actuators, so each joint has a stiff servo within its limits of effort and speed.",
    ].filter((sentence) => typeof sentence === 'string'),
  };
}

export async function handFromFile(
  spec: GripperSpec & ModelSource,
  { directory, field, signal }: Source,
): Promise<Gripper> {
  const misplaced = KEYS_OF_PRESETS.find((key) => spec[key] !== undefined);
  if (misplaced)
    throw field.at(misplaced).error("a hand's file says this for itself", 'Remove one of the two');
  const assembly = await loadAssembly(spec, directory, field.at('file'), signal);
  refuseScene(assembly, field.at('file'));
  try {
    return handOf(spec, assembly, field);
  } catch (error) {
    throw error instanceof InputError && error.field === 'joints' ? field.at('file').enclose(error) : error;
  }
}
