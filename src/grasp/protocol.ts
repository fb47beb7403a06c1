/** What the hand does, as the stages that the kernel follows. */

import { type HostRecord, HUGE } from '../../engine/kernel/index.ts';
import { LIMITS } from '../../engine/limits.ts';
import { IDENTITY } from '../../engine/math/rotation.ts';
import { norm, normalize, scale, subtract, type Vector, vectorAt, ZERO } from '../../engine/math/vector.ts';
import {
  AWAITED,
  type GripperCommand,
  PHASES,
  type ProtocolStage,
} from '../../engine/physics/grasp/stages.ts';
import { DEFAULT_GRAVITY } from '../../scene/compile.ts';
import type { Field } from '../../scene/field.ts';
import { DEFAULT_TIMESTEP } from '../../scene/schema.ts';
import { nonNegative, positive, readNumber, readNumbers, signed } from '../../scene/units.ts';
import type { Gripper } from './gripper.ts';
import { pathThrough, type SegmentRow, sweep } from './path.ts';
import type { Command } from './plan/commands.ts';
import { type Context, closing, type Move, movesThrough, STEADY } from './plan/moves.ts';
import { closesAtGrasp, type Itinerary, readItinerary } from './plan/waypoints.ts';
import type { Grasp } from './poses.ts';
import type { GraspTask, PlanSpec, PROTOCOLS } from './schema.ts';

export type StageRow = HostRecord<typeof ProtocolStage>;

/** The tables that the kernel follows. */
export interface Plan {
  readonly stages: readonly StageRow[];
  readonly segments: readonly SegmentRow[];
  /** For each of the protocol's `commands`: when it is given. */
  readonly commandRows: readonly HostRecord<typeof GripperCommand>[];
}

export interface Protocol extends Plan, Itinerary {
  readonly name: (typeof PROTOCOLS)[number] | 'waypoints';
  readonly gravity: Vector;
  /** Against gravity; +z if there is none. */
  readonly up: Vector;
  readonly timestep: number;
  /** How far back along its approach axis the hand starts. */
  readonly approach: number;
  /** Whether the object lies on a table, unless the task has surroundings. */
  readonly hasTable: boolean;
  /** Whether the hand closes at the grasp. */
  readonly grips: boolean;
  /** To the gripper, in order. */
  readonly commands: readonly Command[];
  /** Whether the hand only closes once and follows its path, so that holding on is all there is to it. */
  readonly isPlain: boolean;
  /** The most stages and segments that a grasp's own plan can have. Absent if grasps cannot change the waypoints. */
  readonly capacity: Record<'stages' | 'segments', number> | undefined;
  /** With the grasp's changes to the waypoints. `field` is the grasp's. */
  planOf(grasp: Pick<Grasp, 'waypoints'>, field?: Field): Plan;
}

/** In metres, seconds and radians. */
const APPROACH = { distance: 0.1, speed: 0.1 };
export const LIFT = { height: 0.1, seconds: 0.8, hold: 0.4 };
const TUG = { close: 1, seconds: 0.5 };
export const SHAKE = { hertz: 2, seconds: 1, amplitude: 0.05, angle: Math.PI / 6 };
export const TUGS: readonly Vector[] = [
  [0, 0, 1],
  [0, 2, 1],
  [0, -2, 1],
  [2, 0, 1],
  [-2, 0, 1],
];

/** Seconds that closing may last beyond what empty fingers would need. */
const SETTLING = 0.5;

/** The fraction of a minimum-jerk move after which its acceleration peaks. */
const PEAK = (3 - Math.sqrt(3)) / 6;
/** Under a load that does not grow, an object that has not slipped for so many seconds will not slip later. */
const STICK_SECONDS = 0.016;

/** Every world has a copy of a plan with at most so many waypoints. */
const MAX_CHANGEABLE_WAYPOINTS = 32;

/** From rest to rest, in a straight line. */
const straight = (seconds: number, position: Vector): Move => ({
  seconds,
  ...(seconds > 0 && { path: pathThrough([{ time: seconds, position, orientation: IDENTITY }]) }),
});

function liftMoves(up: Vector): Move[] {
  // From the peak of the acceleration to the middle of the move, the load exceeds every later one.
  const earlyStop = { from: PEAK * LIFT.seconds, until: LIFT.seconds / 2 };
  return [
    { ...straight(LIFT.seconds, scale(up, LIFT.height)), inHand: 0, earlyStop },
    { seconds: LIFT.hold, earlyStop: STEADY },
  ];
}

const tugMoves = (): Move[] =>
  TUGS.map((direction, i) => ({
    seconds: TUG.seconds,
    pull: scale(normalize(direction), -DEFAULT_GRAVITY[2]),
    ...(i === TUGS.length - 1 && { earlyStop: STEADY }),
  }));

/** Each swing starts at rest, from one of its ends. The first half period has every load of the later ones. */
function shakeMoves({ padDistance, closingAxis }: Gripper): Move[] {
  const half = 1 / (2 * SHAKE.hertz);
  const swing = {
    seconds: SHAKE.seconds,
    cycles: SHAKE.hertz * SHAKE.seconds,
  };
  return [
    { ...swing, path: [sweep(SHAKE.seconds, [0, 0, -2 * SHAKE.amplitude], ZERO)] },
    {
      ...swing,
      path: [sweep(SHAKE.seconds, ZERO, scale(closingAxis, 2 * SHAKE.angle))],
      pivot: padDistance,
      earlyStop: { from: half, until: half, lasting: half },
    },
  ];
}

function tablesOf(moves: readonly Move[]): Plan {
  const segments: SegmentRow[] = [];
  const stages = moves.map(
    ({
      phase = 'test',
      awaits = 'nothing',
      seconds,
      earlyStop,
      path = [sweep(1, ZERO, ZERO)],
      commands: _,
      ...more
    }) => ({
      ...{ minDuration: 0, guard: { force: ZERO, torque: ZERO }, cycles: 0, pivot: 0, pull: ZERO, inHand: 1 },
      ...more,
      phase: PHASES.indexOf(phase),
      awaits: AWAITED.indexOf(awaits),
      duration: seconds,
      firstSegment: segments.length,
      lastSegment: segments.push(...path) - 1,
      stopFrom: earlyStop?.from ?? HUGE,
      stopUntil: earlyStop?.until ?? 0,
      stopAfter: earlyStop?.lasting ?? STICK_SECONDS,
    }),
  );
  const commandRows = moves.flatMap(({ commands = [] }, stage) =>
    commands.map(({ time, command }) => ({ stage, time, closes: Number(command === 'close') })),
  );
  return { stages, segments, commandRows };
}

/** No attempt takes more steps. A millionth is added for the kernel's rounding. */
export const stepsOf = ({ stages, timestep }: Pick<Protocol, 'stages' | 'timestep'>): number =>
  stages.reduce((sum, { duration }) => sum + Math.floor((duration / timestep) * (1 + 1e-6)) + 1, 0);

function checkedTablesOf(moves: readonly Move[], timestep: number, field: Field): Plan {
  const tables = tablesOf(moves);
  if (stepsOf({ ...tables, timestep }) <= LIMITS.steps) return tables;
  throw field.error(
    `this takes over ${LIMITS.steps} steps`,
    'Shorten it, lengthen the timestep, or give the gripper more speed',
  );
}

export function readProtocol(task: GraspTask, gripper: Gripper, root: Field): Protocol {
  const { protocol = 'lift' } = task;
  const field = root.at('protocol');
  const hasTable = protocol !== 'tug' && protocol !== 'shake';
  const gravity = vectorAt(
    readNumbers(task.gravity ?? (hasTable ? DEFAULT_GRAVITY : ZERO), signed('m/s^2'), root.at('gravity')),
    0,
  );
  const up: Vector = norm(gravity) > 0 ? normalize(subtract(ZERO, gravity)) : [0, 0, 1];
  const timestep = readNumber(task.timestep ?? DEFAULT_TIMESTEP, positive('s'), root.at('timestep'));
  if (protocol === 'tug' && gripper.closingTime > TUG.close)
    field.warn(
      `tug closes for ${TUG.close} s, and these fingers take ${gripper.closingTime.toPrecision(2)} s to meet`,
      'Give the gripper more speed, or thin objects will be missed',
    );

  const spec: PlanSpec = typeof protocol === 'object' ? protocol : {};
  const { waypoints, start } =
    typeof protocol === 'object' ? readItinerary(spec, gripper, field) : { waypoints: [], start: undefined };
  const grips = closesAtGrasp(spec);
  const comesIn = hasTable && (grips || !start);
  const approach = readNumber(
    spec.approach ?? (comesIn ? APPROACH.distance : 0),
    nonNegative('m'),
    field.at('approach'),
  );
  const isInHand = spec.axes === 'hand';
  const fingerTime = protocol === 'tug' ? TUG.close : gripper.closingTime + SETTLING;
  const context: Context = { isInHand, down: isInHand ? [0, 0, 1] : scale(up, -1), grips, fingerTime };
  const first: Move[] = [
    { phase: 'approach', ...straight(approach / APPROACH.speed, [0, 0, approach]) },
    ...(grips ? [closing(fingerTime)] : []),
  ];
  const tests = { lift: () => liftMoves(up), tug: tugMoves, shake: () => shakeMoves(gripper) };
  const moves = [
    ...first,
    ...(typeof protocol === 'object' ? movesThrough(waypoints, context) : tests[protocol]()),
  ];
  const tables = checkedTablesOf(moves, timestep, field);
  const commands = moves.flatMap((move) => move.commands?.map(({ command }) => command) ?? []);

  // A waypoint makes at most a move up to it, a guarded one, and a wait. The plan ends with at most three more.
  const stages = first.length + 3 * waypoints.length + 3;
  const isChangeable = spec.waypoints && !start && waypoints.length <= MAX_CHANGEABLE_WAYPOINTS;
  function planOf({ waypoints: changes }: Pick<Grasp, 'waypoints'>, at = field): Plan {
    if (!changes) return tables;
    if (!isChangeable)
      throw at
        .at('waypoints')
        .error(
          `a grasp can change only a protocol of up to ${MAX_CHANGEABLE_WAYPOINTS} waypoints, without a trajectory`,
          'Remove them',
        );
    const changed = readItinerary(spec, gripper, at, changes);
    return checkedTablesOf([...first, ...movesThrough(changed.waypoints, context)], timestep, at);
  }

  return {
    name: typeof protocol === 'object' ? 'waypoints' : protocol,
    ...{ gravity, up, timestep, approach, hasTable, grips, waypoints, start, ...tables, planOf },
    commands,
    isPlain: grips && commands.length === 1 && waypoints.every(({ until }) => !until),
    capacity: isChangeable ? { stages, segments: stages + waypoints.length } : undefined,
  };
}
