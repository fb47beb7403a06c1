/** Runs Galton's worlds in MuJoCo's WebAssembly build, which collides meshes by their convex hulls. */

import type { MainModule, MjData, MjModel } from '@mujoco/mujoco';
import { GaltonError } from '../../engine/errors.ts';
import type { Pose } from '../../engine/math/pose.ts';
import { invert, rotate } from '../../engine/math/rotation.ts';
import {
  add,
  cross,
  distance,
  scale,
  subtract,
  type Vector,
  vectorAt,
  ZERO,
} from '../../engine/math/vector.ts';
import { PHASES } from '../../engine/physics/grasp/stages.ts';
import { type Schedule, stepCount, type World, type WorldBody } from '../../engine/world.ts';
import type { Mesh } from '../../spherepack/mesh.ts';
import { lazy } from '../../spherepack/util.ts';
import type { Gripper } from '../../src/grasp/gripper.ts';
import type { Attempt, Setup } from '../../src/grasp/model.ts';
import type { Lift } from './lifts.ts';

export const loadMujoco = lazy(async (): Promise<MainModule> => {
  const loaded = await import('@mujoco/mujoco').catch((cause) => {
    throw new GaltonError('The benchmark needs its peer. Install it with: npm install @mujoco/mujoco', {
      cause,
    });
  });
  return loaded.default();
});

/** A scene of fixed bodies, and then free ones. */
export interface PeerScene {
  /** The attributes of each fixed body's geom. */
  readonly fixed: readonly string[];
  /** Each free body's convex pieces. */
  readonly shapes: readonly (readonly Mesh[])[];
  readonly friction: number;
  readonly restitution: number;
  readonly schedule: Schedule;
  readonly worlds: readonly World[];
}

export interface PeerSettings {
  readonly solver: 'Newton' | 'CG' | 'PGS';
  readonly sleep: boolean;
}

export const PEER_SETTINGS: readonly PeerSettings[] = (['Newton', 'CG', 'PGS'] as const).flatMap((solver) =>
  [false, true].map((sleep) => ({ solver, sleep })),
);

const freeBodiesOf = ({ fixed }: PeerScene, world: World): readonly WorldBody[] =>
  world.bodies.slice(fixed.length);

/** Of a linear spring that gives this restitution. */
const dampingRatio = (restitution: number): number =>
  restitution === 0 ? 1 : -Math.log(restitution) / Math.hypot(Math.PI, Math.log(restitution));

const meshXml = (name: string, { vertices, triangles }: Mesh): string =>
  `<mesh name="${name}" vertex="${vertices.join(' ')}" face="${triangles.join(' ')}"/>`;

/** The contents of a free body whose shape is the named meshes. */
const freeMeshXml = (
  { mass, centerOfMass, inertia: [x, y, z] }: WorldBody,
  meshes: readonly string[],
): string =>
  `<freejoint/>${meshes.map((name) => `<geom type="mesh" mesh="${name}"/>`).join('')}
  <inertial mass="${mass}" pos="${centerOfMass.join(' ')}" fullinertia="${[x[0], y[1], z[2], x[1], x[2], y[2]].join(' ')}"/>`;

function modelXml(scene: PeerScene, { solver, sleep }: PeerSettings): string {
  const { shapes, fixed, friction, restitution, schedule, worlds } = scene;
  const ratio = dampingRatio(restitution);
  const meshes = [...new Set(shapes.flat())];
  const nameOf = (mesh: Mesh): string => `mesh${meshes.indexOf(mesh)}`;
  const body = (free: WorldBody, i: number): string =>
    `<body>${freeMeshXml(free, shapes[i].map(nameOf))}</body>`;
  // The time constant is the shortest that MuJoCo advises, made longer for a spring with less damping.
  return `<mujoco>
  <option timestep="${schedule.timestep}" gravity="${worlds[0].gravity.join(' ')}" solver="${solver}">
    <flag sleep="${sleep ? 'enable' : 'disable'}" eulerdamp="disable" sensor="disable" limit="disable" equality="disable" actuation="disable" frictionloss="disable"/>
  </option>
  <default><geom condim="${friction > 0 ? 3 : 1}" friction="${friction}" solref="${(2 * schedule.timestep) / ratio} ${ratio}"/></default>
  <asset>${meshes.map((mesh) => meshXml(nameOf(mesh), mesh)).join('')}</asset>
  <worldbody>${fixed.map((geom) => `<geom ${geom}/>`).join('')}${freeBodiesOf(scene, worlds[0]).map(body).join('')}</worldbody>
</mujoco>`;
}

export class MujocoPeer {
  private readonly model: MjModel;
  private readonly data: MjData;

  constructor(
    private readonly mujoco: MainModule,
    private readonly scene: PeerScene,
    readonly settings: PeerSettings,
  ) {
    this.model = mujoco.MjModel.from_xml_string(modelXml(scene, settings));
    freeBodiesOf(scene, scene.worlds[0]).forEach(({ mass, linearDamping }, i) => {
      this.model.dof_damping.fill(mass * linearDamping, 6 * i, 6 * i + 3);
    });
    this.data = new mujoco.MjData(this.model);
  }

  /** Where the free bodies end, in each of the first `count` worlds. */
  rollOut(count: number): Pose[][] {
    const { mujoco, model, data, scene } = this;
    const steps = stepCount(scene.schedule);
    return scene.worlds.slice(0, count).map((world) => {
      mujoco.mj_resetData(model, data);
      freeBodiesOf(scene, world).forEach(
        ({ position, orientation, velocity, angularVelocity, centerOfMass }, i) => {
          const { w, x, y, z } = orientation;
          const ofOrigin = subtract(velocity, cross(angularVelocity, rotate(orientation, centerOfMass)));
          data.qpos.set([...position, w, x, y, z], 7 * i);
          data.qvel.set([...ofOrigin, ...rotate(invert(orientation), angularVelocity)], 6 * i);
        },
      );
      for (let step = 0; step < steps; step++) {
        mujoco.mj_step(model, data);
        // Like Galton, stop once everything sleeps.
        if (this.settings.sleep && step % 25 === 24 && data.ntree_awake === 0) break;
      }
      const { qpos } = data;
      return scene.shapes.map((_, i) => {
        const [w, x, y, z] = qpos.subarray(7 * i + 3, 7 * i + 7);
        return { position: vectorAt(qpos, 7 * i), orientation: { w, x, y, z } };
      });
    });
  }

  dispose(): void {
    this.data.delete();
    this.model.delete();
  }
}

export interface LiftScene {
  readonly setup: Setup;
  readonly mesh: Mesh;
  readonly friction: number;
  /** In all of them the hand has the same orientation. */
  readonly attempts: readonly Attempt[];
}

export interface LiftSettings extends PeerSettings {
  readonly cone: 'pyramidal' | 'elliptic';
}

export const LIFT_SETTINGS: readonly LiftSettings[] = (['Newton', 'CG', 'PGS'] as const).flatMap((solver) =>
  (['pyramidal', 'elliptic'] as const).flatMap((cone) =>
    [false, true].map((sleep) => ({ solver, cone, sleep })),
  ),
);

/** The hand follows a stiff servo, since friction does not see the velocity of a body that is merely placed. */
const SERVO = { mass: 10, stiffness: 1e6, damping: 6000 };
/** Closing ends once the fingers have been slower than this share of their speed for so many steps. */
const STALLED = { share: 0.1, steps: 3 };

/** In `qpos` and `qvel`, after the object's. */
const [HAND, FINGER_RATE] = [7, 9];

const fingerSpeedOf = ({ stroke, closingTime }: Gripper): number => stroke / 2 / closingTime;

function liftXml(
  { setup: { gripper, protocol }, mesh, friction, attempts: [first] }: LiftScene,
  { solver, cone, sleep }: LiftSettings,
): string {
  const [object, table] = first.world.bodies;
  const { w, x, y, z } = first.hand.orientation;
  const geoms = (side: number): string =>
    gripper.assembly.bodies
      .filter((_, body) => [0, -1, 1][gripper.fingers[body]] === side)
      .map(({ shape: { shape }, ...pose }) => {
        const half = shape.type === 'box' ? scale(shape.size, 0.5) : ZERO;
        return `<geom type="box" contype="2" conaffinity="1" pos="${pose.position.join(' ')}" size="${half.join(' ')}"/>`;
      })
      .join('');
  const finger = (side: number): string =>
    `<body><joint name="finger${side}" type="slide" axis="${side} 0 0" armature="0.5" range="0 ${gripper.stroke / 2}"/>${geoms(side)}</body>`;
  const slides = ['1 0 0', '0 1 0', '0 0 1'].map((axis, i) => ({
    joint: `<joint name="hand${i}" type="slide" axis="${axis}" armature="${SERVO.mass}" damping="${SERVO.damping}"/>`,
    servo: `<position joint="hand${i}" kp="${SERVO.stiffness}"/>`,
  }));
  // A constant force against a damper: the fingers close at their speed, and press with their force once stalled.
  const damping = first.force / fingerSpeedOf(gripper);
  return `<mujoco>
  <option timestep="${protocol.timestep}" solver="${solver}" cone="${cone}" integrator="implicitfast"><flag sleep="${sleep ? 'enable' : 'disable'}" sensor="disable" frictionloss="disable"/></option>
  <default><geom friction="${friction}" solref="${2 * protocol.timestep} 1"/><joint damping="${damping}"/></default>
  <asset>${meshXml('object', mesh)}</asset>
  <worldbody>
    <geom type="plane" size="0 0 1" pos="${table.position.join(' ')}"/>
    <body>${freeMeshXml(object, ['object'])}</body>
    <body quat="${w} ${x} ${y} ${z}">${slides.map(({ joint }) => joint).join('')}${geoms(0)}${finger(-1)}${finger(1)}</body>
  </worldbody>
  <equality><joint joint1="finger-1" joint2="finger1" solref="${2 * protocol.timestep} 1"/></equality>
  <actuator>${slides.map(({ servo }) => servo).join('')}<motor joint="finger-1"/><motor joint="finger1"/></actuator>
</mujoco>`;
}

const minimumJerk = (time: number): number => time ** 3 * (10 - 15 * time + 6 * time ** 2);

/** Runs Galton's attempts at a lift with the same hand, path and forces. */
export class MujocoLifter {
  private readonly model: MjModel;
  private readonly data: MjData;

  constructor(
    private readonly mujoco: MainModule,
    private readonly scene: LiftScene,
    readonly settings: LiftSettings,
  ) {
    this.model = mujoco.MjModel.from_xml_string(liftXml(scene, settings));
    this.data = new mujoco.MjData(this.model);
  }

  rollOut(count: number): Lift[] {
    return this.scene.attempts.slice(0, count).map((attempt) => this.lift(attempt));
  }

  dispose(): void {
    this.data.delete();
    this.model.delete();
  }

  private lift({ world, hand, force }: Attempt): Lift {
    const { mujoco, model, data } = this;
    const { gripper, protocol } = this.scene.setup;
    const inHandAxes = (vector: Vector): Vector => rotate(invert(hand.orientation), vector);
    const [{ position, orientation }] = world.bodies;
    let from = inHandAxes(hand.position);
    mujoco.mj_resetData(model, data);
    data.qpos.set([
      ...position,
      orientation.w,
      orientation.x,
      orientation.y,
      orientation.z,
      ...from,
      gripper.stroke / 2,
      gripper.stroke / 2,
    ]);
    const inHand = (): Vector => subtract(inHandAxes(vectorAt(data.qpos, 0)), vectorAt(data.qpos, HAND));

    let gripped = ZERO;
    for (const { phase, duration, lastSegment, inHand: isInHand } of protocol.stages) {
      const steps = Math.round(duration / protocol.timestep);
      // Each stage of a lift is one straight move, whose coefficients add up to its length.
      const shift = Object.values(protocol.segments[lastSegment].shift).reduce(add);
      const move = isInHand ? shift : inHandAxes(shift);
      const [controls, rates] = [data.ctrl, data.qvel];
      controls.fill(PHASES[phase] === 'approach' ? 0 : -force, 3);
      for (let step = 0, stalled = 0; step < steps && stalled < STALLED.steps; step++) {
        controls.set(add(from, scale(move, minimumJerk((step + 1) / steps))));
        mujoco.mj_step(model, data);
        if (PHASES[phase] === 'close')
          stalled = Math.abs(rates[FINGER_RATE]) < STALLED.share * fingerSpeedOf(gripper) ? stalled + 1 : 0;
      }
      from = add(from, move);
      if (PHASES[phase] === 'close') gripped = inHand();
    }
    return { held: distance(inHand(), gripped) < gripper.pad.length, inHand: inHand() };
  }
}
