/** A task's uncertain parameters, and how a world is built from a draw of them and a grasp. */

import type { ActuatorTarget } from '../../engine/joints.ts';
import { composePoses, type Pose } from '../../engine/math/pose.ts';
import { compose, IDENTITY, rotate } from '../../engine/math/rotation.ts';
import { add, dot, norm, scale, ZERO } from '../../engine/math/vector.ts';
import { memoized } from '../../engine/memo.ts';
import type { Model, Values } from '../../engine/model.ts';
import { RESTING_RESISTANCE } from '../../engine/physics/grasp/resting.ts';
import { QUATERNION_PARTS } from '../../engine/state.ts';
import type { BodyTopology, Topology, World, WorldBody } from '../../engine/world.ts';
import { stated } from '../../scene/body.ts';
import type { LoadedClouds } from '../../scene/clouds/load.ts';
import { DEFAULT_GRAVITY } from '../../scene/compile.ts';
import { exact } from '../../scene/distributions.ts';
import { readEmpirical } from '../../scene/empirical.ts';
import type { Field } from '../../scene/field.ts';
import type { Assembly } from '../../scene/models/assembly.ts';
import { readOrientation } from '../../scene/orientations.ts';
import { ParameterTable } from '../../scene/parameters.ts';
import { declareParticles, type LoadedParticles } from '../../scene/particles/grains.ts';
import { poseAt } from '../../scene/placement.ts';
import { declareCameras } from '../../scene/poses/cameras.ts';
import type { LoadedShape } from '../../scene/shapes.ts';
import { nonNegative, positive, signed } from '../../scene/units.ts';
import { lazy } from '../../spherepack/util.ts';
import { declareBodies, hasDefaultTable, placesUnposed, tableUnder } from './bodies.ts';
import { extentAlong } from './extent.ts';
import { type Gripper, gripperSpecOf, type Posture } from './gripper.ts';
import { declareGrounding, estimatedIn } from './grounding.ts';
import { FIRST_PART, handBuilder } from './mounting.ts';
import { goalsOf } from './plan/commands.ts';
import { type PoseParticles, replacingPose } from './pose-particles.ts';
import type { Grasp } from './poses.ts';
import type { Plan, Protocol } from './protocol.ts';
import type { Rules } from './rules.ts';
import { type Scatter, scatterDraws, scatterOf } from './scatter.ts';
import type { GraspTask } from './schema.ts';
import { declareWrist, type Wrist } from './wrist.ts';

/** The fixed part of a compiled task. Its bodies are the objects, their surroundings, and those of the mounted hand. */
export interface Setup {
  readonly gripper: Gripper;
  readonly hand: Assembly;
  readonly firstOfHand: number;
  /** The indices of the free bodies before that one. Any of them may be grasped. */
  readonly loose: readonly number[];
  readonly protocol: Protocol;
  readonly shapes: readonly LoadedShape[];
  readonly clouds?: LoadedClouds | undefined;
  readonly bodies: readonly BodyTopology[];
  readonly grains: LoadedParticles | undefined;
  readonly topology: Topology;
  /** The bodies that may collide, in the kernel's order. */
  readonly pairs: readonly (readonly [number, number])[];
  readonly rules: Rules;
}

/** One attempt at a grasp: a world with every parameter drawn, and the hand at its start. */
export interface Attempt {
  readonly world: World;
  /** The index of the body that is to be grasped. */
  readonly object: number;
  /** Set if the bodies are to settle first. It is the same for attempts whose bodies are the same. */
  readonly pileKey: string | undefined;
  /** Where the hand's base starts. */
  readonly hand: Pose;
  readonly posture: Posture;
  readonly plan: Plan;
  /** By command of the protocol, and then actuator. */
  readonly goals: readonly ActuatorTarget[];
  /** Set to leave out all that follows the grasp. */
  readonly endsAtGrasp?: boolean | undefined;
  readonly wrist: Wrist;
  /** Newtons with which each finger presses or the cup pulls. Where the hand's own actuators decide that, the object's weight. */
  readonly force: number;
  /** By body of the object and its surroundings: whether it is to be kept at rest until something moves it. */
  readonly seenAtRest: readonly boolean[];
  /** Whether those bodies already have the rolling resistance that keeps them so. If not, the rollout searches for it. */
  readonly hasHolds?: boolean;
  /** Whether the path after closing is sure to be free of the surroundings. Only then may it stop early. */
  readonly isPathClear: boolean;
}

/** What a grasp has the hand do, in every sample. */
type Action = Pick<Attempt, 'posture' | 'plan' | 'goals'>;

export interface GraspModel extends Pick<Model, 'parameters' | 'variates'> {
  /** Whether the bodies of each sample settle into a pile before the hand comes. */
  readonly settles: boolean;
  /** The objects and their surroundings, with every parameter at its nominal value. */
  readonly nominal: readonly WorldBody[];
  /** `factors` multiply the parameters' standard deviations. */
  draw(uniforms: readonly number[], factors?: readonly number[]): Values;
  /** `grasp` is the intended pose of the hand's base, in the world. */
  attempt(values: Values, grasp: Grasp): Attempt;
  /** With the nominal bodies, and the hand far above them. */
  waiting(): Attempt;
  /** As the task states it, without a calibration. */
  scatter(): Scatter;
}

/** In metres: how high the hand waits while a pile settles, and while the bed that all grasps share does. */
export const OUT_OF_THE_WAY = { pile: 10, bed: 1e4 };

/** The index of the body that a grasp is for. */
export const objectOf = ({ bodies }: Setup, { object }: Pick<Grasp, 'object'>): number =>
  object === undefined ? 0 : bodies.findIndex(({ name }) => name === object);

function declareHand(
  table: ParameterTable,
  { handError = {}, gripper }: GraspTask,
  { force }: Gripper,
  root: Field,
) {
  const [field, spec] = [root.at('handError'), gripperSpecOf(gripper)];
  const rotation = handError.orientation
    ? readOrientation(handError.orientation, 'hand.orientation', field.at('orientation'))
    : exact([1, 0, 0, 0]);
  if (spec.force !== undefined && force === undefined)
    throw root
      .at('gripper')
      .at('force')
      .error("this hand's own actuators decide its force", 'Give the force in the task that is prepared');
  const ofGripper = (key: string) => ({ name: `gripper.${key}`, field: root.at('gripper').at(key) });
  return {
    position: table.vector(
      handError.position,
      { name: 'hand.position', quantity: signed('m'), field: field.at('position') },
      ZERO,
    ),
    orientation: table.add(
      QUATERNION_PARTS.map((part) => `hand.orientation.${part}`),
      signed(''),
      rotation,
    ),
    force: table.scalar(spec.force, { ...ofGripper('force'), quantity: positive('N') }, force),
    friction: table.scalar(spec.friction, { ...ofGripper('friction'), quantity: nonNegative('') }),
  };
}

export const isUndriven = ({ velocity, angularVelocity, force, torque }: WorldBody): boolean =>
  norm(velocity) + norm(angularVelocity) + norm(force) + norm(torque) === 0;

/**
 * Bodies settle by default if they make a pile, being several or in a tote, or if their poses are estimates. `drawn` are those
 * of some draws.
 */
function settlesIn(
  task: GraspTask,
  setup: Setup,
  drawn: () => readonly (readonly WorldBody[])[],
  root: Field,
): boolean {
  const { protocol, grains, loose } = setup;
  const byDefault = loose.length > 1 || task.tote !== undefined || estimatedIn(task, setup).length > 0;
  if (!(task.settle ?? byDefault)) return false;
  const hindrance =
    (grains && 'grains settle by themselves') ||
    (norm(protocol.gravity) === 0 && 'nothing settles without gravity') ||
    (!drawn().flat().every(isUndriven) && 'a body with a velocity, force or torque is not at rest');
  if (hindrance && task.settle) throw root.at('settle').error(hindrance, 'Remove it');
  return !hindrance;
}

/**
 * Which bodies were seen at rest: the free ones that nothing sets in motion. A task that states a rolling resistance says
 * for itself what rolls, and grains hold what lies on them.
 */
function seenAtRestIn({ protocol, bodies, grains }: Setup, drawn: readonly WorldBody[]): boolean[] {
  const applies =
    !grains && norm(protocol.gravity) > 0 && drawn.every((body) => body.rollingResistance === undefined);
  return drawn.map((body, i) => applies && bodies[i].motion === 'free' && isUndriven(body));
}

/** In metres: how far a support may reach above the bottom of the object that rests on it. */
const SUPPORT_TOLERANCE = 0.001;

/**
 * Whether the path after closing is sure to be free. That holds only for a lift away from fixed planes and fixed bodies
 * below. A plan with more to it, or with conditions, counts as not clear, since it has to run to its end.
 */
function isPathClear(
  { protocol, shapes, bodies, gripper, firstOfHand, rules }: Setup,
  world: World,
  hand: Pose,
): boolean {
  const { up, name, approach } = protocol;
  if (!protocol.isPlain || rules.success) return false;
  let top = -Infinity;
  for (let i = 1; i < firstOfHand; i++) {
    const [{ shape }, body] = [shapes[i], world.bodies[i]];
    if (bodies[i].motion !== 'fixed' || name !== 'lift') return false;
    if (shape.type !== 'plane') top = Math.max(top, extentAlong(up, shape, body));
    else if (dot(rotate(body.orientation, [0, 0, 1]), up) < -1e-6) return false;
  }
  if (top === -Infinity) return true;
  const bottomOf = (i: number): number => -extentAlong(scale(up, -1), shapes[i].shape, world.bodies[i]);
  const rise = dot(up, rotate(hand.orientation, [0, 0, approach]));
  return (
    bottomOf(0) + SUPPORT_TOLERANCE >= top &&
    gripper.fingers.every((_, i) => bottomOf(firstOfHand + FIRST_PART + i) + rise >= top)
  );
}

/** `particles` go by object. */
export function defineModel(
  task: GraspTask,
  particles: readonly (PoseParticles | undefined)[],
  setup: Setup,
  root: Field,
): GraspModel {
  const { gripper, protocol, shapes, bodies, firstOfHand } = setup;
  const table = new ParameterTable();
  declareCameras(table, task.cameras, root.at('cameras'));
  const bodiesAt = declareBodies(table, task, particles, setup, root);
  const slotsOfBodies = table.nominal.length;
  const slots = declareHand(table, task, gripper, root);
  const wristAt = table.shareNominal(() => declareWrist(table, task.wrist, root.at('wrist')));
  const buildHand = handBuilder(gripper, setup.hand, protocol.gravity);
  const actionOf = memoized((grasp: Omit<Grasp, keyof Pose>): Action => {
    const posture = gripper.postureOf(grasp);
    return {
      posture,
      plan: protocol.planOf(grasp),
      goals: goalsOf(gripper, protocol.commands, grasp, posture),
    };
  });

  function rigidAttempt(values: Values, hand: Pose, { posture, plan, goals }: Action, object: number) {
    const drawn = bodiesAt(values);
    const seenAtRest = seenAtRestIn(setup, drawn);
    const [wrist, objectMass] = [wristAt(values), drawn[object].mass];
    const force = stated(values[slots.force]) ?? objectMass * -DEFAULT_GRAVITY[2];
    const held = drawn.map((body, i) =>
      seenAtRest[i] ? { ...body, rollingResistance: RESTING_RESISTANCE.greatest } : body,
    );
    const world = buildHand(held, {
      pose: hand,
      posture,
      wrist,
      force,
      objectMass,
      friction: stated(values[slots.friction]),
      rollingResistance: seenAtRest.includes(true) ? 0 : undefined,
    });
    const pileKey = undefined;
    return {
      world,
      object,
      hand,
      posture,
      plan,
      goals,
      wrist,
      force,
      seenAtRest,
      pileKey,
      isPathClear: false,
    };
  }

  const waitingAt = (values: Values, position: Pose['position']): Attempt =>
    rigidAttempt(values, { position, orientation: IDENTITY }, actionOf({}), 0);

  const grainModel =
    setup.grains &&
    declareParticles(
      table,
      {
        entries: task.particles ?? [],
        regions: undefined,
        loaded: setup.grains,
        bodies: bodies.slice(0, firstOfHand).map(({ name }, i) => ({ name, shape: shapes[i].shape })),
        rigidAt: (values) => waitingAt(values, scale(protocol.up, OUT_OF_THE_WAY.bed)).world,
      },
      root,
    );
  const rows = task.empirical && readEmpirical(task.empirical, table.parameters, root.at('empirical'));
  const replacements = [
    ...particles.flatMap((poses, i) => (poses ? replacingPose(poses, bodies[i].name, table) : [])),
    ...(rows ? [rows] : []),
  ];
  if (rows && hasDefaultTable(task, protocol) && placesUnposed(task, rows, table))
    replacements.unshift(tableUnder(scatterDraws(table.finish(replacements)).map(bodiesAt), setup, table));
  function finish() {
    const drawing = table.finish(replacements);
    const nominal = bodiesAt(drawing.nominal);
    const scenes = lazy(() =>
      scatterDraws(drawing).map((values) => ({ bodies: bodiesAt(values), handError: poseAt(values, slots) })),
    );
    return {
      drawing,
      nominal,
      scenes,
      scatter: lazy(() => scatterOf(nominal, scenes(), bodies, gripper.padDistance)),
    };
  }
  const asStated = finish();
  const settles = settlesIn(task, setup, () => asStated.scenes().map((scene) => scene.bodies), root);
  const isGrounded = settles && estimatedIn(task, setup).length > 0;
  if (isGrounded) declareGrounding(table, task, setup, bodiesAt, asStated.scatter());
  const { drawing, nominal, scatter } = isGrounded ? finish() : asStated;
  const { parameters, variates } = drawing;
  const draw: GraspModel['draw'] = (uniforms, factors) => drawing.draw(uniforms, undefined, factors);
  const pileSlots = parameters
    .slice(0, slotsOfBodies)
    .flatMap(({ source }, slot) => (source === 'drawn' ? slot : []));

  function attempt(values: Values, grasp: Grasp): Attempt {
    const error = poseAt(values, slots);
    const aimed = {
      position: add(grasp.position, error.position),
      orientation: compose(error.orientation, grasp.orientation),
    };
    const hand = composePoses(aimed, { position: [0, 0, -protocol.approach], orientation: IDENTITY });
    const rigid = rigidAttempt(values, hand, actionOf(grasp), objectOf(setup, grasp));
    if (grainModel) return { ...rigid, world: { ...rigid.world, grains: grainModel.worldAt(values).grains } };
    const pileKey = settles ? pileSlots.map((slot) => values[slot]).join() : undefined;
    return { ...rigid, pileKey, isPathClear: isPathClear(setup, rigid.world, hand) };
  }

  return {
    ...{ parameters, variates, settles, nominal, draw, attempt },
    waiting: lazy(() =>
      waitingAt(drawing.nominal, add(nominal[0].position, scale(protocol.up, OUT_OF_THE_WAY.pile))),
    ),
    scatter,
  };
}
