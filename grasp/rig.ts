/** Runs attempts at grasps on a backend. */
import type { BackendOptions } from '../simulation/backend.ts';
import { type BatchSource, inBatches, Pacer } from '../simulation/batches.ts';
import { openStage, type Stage } from '../simulation/stage.ts';
import { fill } from '../src/kernel/binding.ts';
import { chained, inverted, type Pose, placed } from '../src/math/pose.ts';
import { IDENTITY, toUnit } from '../src/math/rotation.ts';
import { add, subtract, ZERO } from '../src/math/vector.ts';
import { mounts } from '../src/physics/grasp/hand.ts';
import { type GraspOutcome, OUTCOMES, streaks } from '../src/physics/grasp/referee.ts';
import { senses } from '../src/physics/grasp/senses.ts';
import { hand, OBJECT, stage, stageCount, stages } from '../src/physics/grasp/stages.ts';
import { graspProgram } from '../src/physics/grasp/step.ts';
import { encodeWorld, originOf, type WorldOutputs } from '../src/physics/rigid/codec.ts';
import { motor } from '../src/physics/rigid/drive.ts';
import { type Attachment, RigidPlan } from '../src/physics/rigid/plan.ts';
import { bodyStateAt } from '../src/state.ts';
import { type Mechanism, type Rollout, type Schedule, STATE_SIZE } from '../src/world.ts';
import type { Attempt, Setup } from './model.ts';
import { stepsOf } from './protocol.ts';

/** What became of an attempt. */
export interface GraspTrial extends Omit<Rollout, 'states'> {
  /** Absent if it failed. */
  readonly outcome: GraspOutcome | undefined;
  /** The object's pose in the hand's frame, at the end. */
  readonly inHand: Pose;
  /** Whether the hand passed into something fixed after its approach. */
  readonly obstructed: boolean;
}

/** The most attempts in a batch, which bounds the memory of their worlds. */
const LARGEST_BATCH = { cpu: 256, gpu: 8192 };

function attachmentOf({ gripper, protocol, bodies }: Setup): Attachment {
  const first = bodies.length - gripper.parts.length;
  const rows = bodies.map(({ collider }, i) => {
    if (i < first) return { ofHand: 0, side: 0, position: ZERO, orientation: IDENTITY, axis: ZERO };
    const { pose, side } = gripper.parts[i - first];
    return {
      ofHand: 1,
      side,
      position: placed(pose, collider.center),
      orientation: pose.orientation,
      axis: [side, 0, 0] as const,
    };
  });
  return {
    tables: [
      fill(mounts, rows),
      fill(stages, protocol.stages),
      fill(stageCount, [{ count: protocol.stages.length }]),
    ],
    records: [
      [hand, 1],
      [motor, 1],
    ],
    working: [stage, senses, streaks].map((array) => [array, 1]),
  };
}

export class Rig {
  readonly backend: 'cpu' | 'gpu';
  readonly adapter: string | undefined;
  private readonly pacer: Pacer;

  private constructor(
    private readonly setup: Setup,
    private readonly mechanism: Mechanism,
    private readonly stage: Stage,
  ) {
    this.backend = stage.backend.name;
    this.adapter = stage.backend.adapter;
    this.pacer = new Pacer(stage);
  }

  static async open(setup: Setup, options: BackendOptions): Promise<Rig> {
    const mechanism: Mechanism = { contact: 'implicit', bodies: setup.bodies };
    const plan = await RigidPlan.of(mechanism);
    const stage = await openStage(plan, graspProgram(plan.features), options, {
      attachment: attachmentOf(setup),
    });
    return new Rig(setup, mechanism, stage);
  }

  /** With `mayHurry`, an attempt leaves out whatever cannot change its outcome. */
  scheduleOf(mayHurry: boolean): Schedule {
    const { protocol } = this.setup;
    return { duration: stepsOf(protocol) * protocol.timestep, timestep: protocol.timestep, sleep: mayHurry };
  }

  run(attempts: readonly Attempt[], schedule: Schedule, signal?: AbortSignal): Promise<WorldOutputs[]> {
    return this.stage.run(attempts, (attempt) => this.encode(attempt, schedule), schedule, signal);
  }

  /** Calls `take` with each of `count` trials, in order. It stops early if that gives false. */
  async forEachTrial(
    count: number,
    attemptAt: (index: number) => Attempt,
    { mayHurry, signal }: { readonly mayHurry: boolean; readonly signal?: AbortSignal | undefined },
    take: (trial: GraspTrial, index: number) => unknown,
  ): Promise<void> {
    const schedule = this.scheduleOf(mayHurry);
    const source: BatchSource<GraspTrial[]> = {
      concurrency: this.stage.backend.runner.concurrency,
      size: () => Math.min(LARGEST_BATCH[this.backend], this.pacer.batchSize(schedule)),
      run: async (from, to, linked) => {
        const attempts = Array.from({ length: to - from }, (_, i) => attemptAt(from + i));
        const outputs = await this.pacer.timed(() => this.run(attempts, schedule, linked));
        return outputs.map((output, i) => this.trialOf(output, attempts[i]));
      },
    };
    let index = 0;
    for await (const trials of inBatches(source, [0, count], signal))
      for (const trial of trials) if (take(trial, index++) === false) return;
  }

  /** The hand's record at a stop, with its pose in the world. */
  handAt(output: WorldOutputs, stop: number, { world }: Attempt) {
    const [record] = output.recordsAt(stop, hand, this.mechanism.bodies.length, 1);
    const position = add(record.position, originOf(this.mechanism, world));
    return { ...record, position, orientation: toUnit(record.orientation) };
  }

  rolloutOf(output: WorldOutputs, { world }: Attempt): Rollout {
    return output.toRollout(this.mechanism, world);
  }

  trialOf(output: WorldOutputs, attempt: Attempt): GraspTrial {
    const { states, ...rollout } = this.rolloutOf(output, attempt);
    const end = this.handAt(output, output.lastStop, attempt);
    const object = bodyStateAt(
      states,
      (output.lastStop * this.mechanism.bodies.length + OBJECT) * STATE_SIZE,
    );
    const outcome = rollout.status === 'ok' ? OUTCOMES[end.outcome] : undefined;
    // A collision is a jam, which no solver can resolve, and is reported as what it is.
    const isJam = outcome === 'collided';
    return {
      status: rollout.status,
      startedOverlapping: rollout.startedOverlapping && !isJam,
      unconverged: rollout.unconverged && !isJam,
      outcome,
      inHand: chained(inverted(end), object),
      obstructed: end.obstructed !== 0,
    };
  }

  dispose(): Promise<void> {
    return this.stage.dispose();
  }

  private encode({ world, hand: start, force }: Attempt, schedule: Schedule): number[] {
    const { stroke, speed } = this.setup.gripper;
    const origin = originOf(this.mechanism, world);
    const records: number[] = [];
    const pose = { position: subtract(start.position, origin), orientation: start.orientation };
    hand.layout.encode(
      { ...pose, stage: 0, clock: 0, elapsed: 0, opening: stroke, outcome: -1, obstructed: 0 },
      records,
    );
    // The fingers reach their speed within a step or two whatever their mass, and the solver converges fastest if it
    // is the object's. The coordinate is each finger's travel, on which both press.
    motor.layout.encode(
      { inverseMass: 1 / world.bodies[OBJECT].mass, force: 2 * force, speed, stroke: stroke / 2 },
      records,
    );
    return encodeWorld(this.mechanism, world, schedule, records, origin);
  }
}
