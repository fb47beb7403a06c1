/** Runs Galton's worlds of a push in MuJoCo: a table, a box, and a round finger that follows its keyframes. */

import type { MainModule, MjData, MjModel } from '@mujoco/mujoco';
import { scale, subtract, type Vector, vectorAt } from '../../engine/math/vector.ts';
import { type Schedule, startingPose, type World } from '../../engine/world.ts';

export interface PushScene {
  readonly size: Vector;
  readonly radius: number;
  readonly schedule: Schedule;
  /** Their bodies are the table, the box and the finger. The keyframes fall on steps. */
  readonly worlds: readonly World[];
}

export interface PushSettings {
  readonly solver: 'Newton' | 'CG' | 'PGS';
  readonly cone: 'pyramidal' | 'elliptic';
}

export const PUSH_SETTINGS: readonly PushSettings[] = (['Newton', 'CG', 'PGS'] as const).flatMap((solver) =>
  (['pyramidal', 'elliptic'] as const).map((cone) => ({ solver, cone })),
);

/** In kg. Friction does not see the velocity of a body that is merely placed, so the finger coasts with this inertia. */
const ARMATURE = 1e6;

/** The finger's first place in `qpos` and in `qvel`, and the numbers in a row of `pair_friction`. */
const [FINGER, FINGER_RATE, FRICTIONS] = [7, 6, 5];

/** The two pairs are listed, which spares MuJoCo its broad phase. */
function pushXml(
  { size, radius, schedule, worlds: [first] }: PushScene,
  { solver, cone }: PushSettings,
): string {
  const [, { mass, centerOfMass, inertia }, finger] = first.bodies;
  const slides = ['1 0 0', '0 1 0'].map(
    (axis) => `<joint type="slide" axis="${axis}" armature="${ARMATURE}"/>`,
  );
  return `<mujoco>
  <option timestep="${schedule.timestep}" solver="${solver}" cone="${cone}">
    <flag eulerdamp="disable" sensor="disable" limit="disable" equality="disable" actuation="disable" frictionloss="disable"/>
  </option>
  <default><geom contype="0" conaffinity="0"/><pair solref="${2 * schedule.timestep} 1"/></default>
  <worldbody>
    <geom name="table" type="plane" size="0 0 1"/>
    <body>
      <freejoint align="false"/><geom name="box" type="box" size="${scale(size, 0.5).join(' ')}"/>
      <inertial mass="${mass}" pos="${centerOfMass.join(' ')}" diaginertia="${inertia.map((row, i) => row[i]).join(' ')}"/>
    </body>
    <body pos="0 0 ${startingPose(finger).position[2]}">${slides.join('')}<geom name="finger" size="${radius}"/></body>
  </worldbody>
  <contact><pair geom1="table" geom2="box"/><pair geom1="box" geom2="finger"/></contact>
</mujoco>`;
}

export class MujocoPusher {
  private readonly model: MjModel;
  private readonly data: MjData;

  constructor(
    private readonly mujoco: MainModule,
    private readonly scene: PushScene,
    readonly settings: PushSettings,
  ) {
    this.model = mujoco.MjModel.from_xml_string(pushXml(scene, settings));
    this.data = new mujoco.MjData(this.model);
  }

  /** Where the box ends, in every so many of the worlds. */
  rollOut(every = 1): Vector[] {
    return this.scene.worlds.filter((_, i) => i % every === 0).map((world) => this.push(world));
  }

  dispose(): void {
    this.data.delete();
    this.model.delete();
  }

  private push({ bodies: [, box, finger] }: World): Vector {
    const { mujoco, model, data, scene } = this;
    const { keyframes, keyframeTimes: times = [] } = finger;
    const { friction = 0, orientation } = box;
    model.body_ipos.set(box.centerOfMass, 3);
    model.pair_friction
      .fill(friction, 0, 2)
      .fill(Math.sqrt(friction * (finger.friction ?? friction)), FRICTIONS, FRICTIONS + 2);
    mujoco.mj_resetData(model, data);
    data.qpos.set([...box.position, orientation.w, orientation.x, orientation.y, orientation.z]);
    data.qpos.set(keyframes[0].position.slice(0, 2), FINGER);
    for (let i = 1; i < times.length; i++) {
      const seconds = times[i] - times[i - 1];
      data.qvel.set(
        scale(subtract(keyframes[i].position, keyframes[i - 1].position), 1 / seconds).slice(0, 2),
        FINGER_RATE,
      );
      for (let steps = Math.round(seconds / scene.schedule.timestep); steps > 0; steps--)
        mujoco.mj_step(model, data);
    }
    return vectorAt(data.qpos, 0);
  }
}
