/**
 * Divides waypoints into moves. The hand passes through them on one spline, up to wherever it has to wait: for a force, or
 * for its fingers. Each move starts from where the last one ended, so all that follows a guarded move shifts with it.
 */

import { HUGE } from '../../../engine/kernel/index.ts';
import { toRotationVector } from '../../../engine/math/rotation.ts';
import { distance, dot, normalize, scale, subtract, type Vector } from '../../../engine/math/vector.ts';
import type { AWAITED, PHASES } from '../../../engine/physics/grasp/stages.ts';
import { isSamePose, pathThrough, positionOn, type SegmentRow, START, type Waypoint } from '../path.ts';
import type { Command } from './commands.ts';
import { onwardFrom, type PlanWaypoint } from './waypoints.ts';

/** A stage of the protocol; see `ProtocolStage`. Its times are in seconds from its start. */
export interface Move {
  readonly phase?: (typeof PHASES)[number];
  readonly seconds: number;
  readonly minDuration?: number;
  readonly awaits?: (typeof AWAITED)[number];
  /** Without one, the hand stays where it is. */
  readonly path?: readonly SegmentRow[];
  readonly inHand?: number;
  readonly cycles?: number;
  readonly pivot?: number;
  readonly pull?: Vector;
  readonly guard?: { readonly force: Vector; readonly torque: Vector };
  readonly commands?: readonly { readonly time: number; readonly command: Command }[];
  /** The times at which no later load is greater than the present one, so that a trial may stop early. */
  readonly earlyStop?: { readonly from: number; readonly until: number; readonly lasting?: number };
}

export const STEADY = { from: 0, until: HUGE };

/** In metres. A hand that carries its object down lets go this far from the waypoint. */
const RELEASE_DISTANCE = 0.001;

/** The most seconds for which a plan that ends with an empty hand waits for the bodies to come to rest. */
const MAX_SETTLING = 2;

export interface Context {
  /** Whether the waypoints are in the hand's axes, and the direction in those in which an object is set down. */
  readonly isInHand: boolean;
  readonly down: Vector;
  /** Whether the hand closes at the grasp, and the most seconds that its fingers take. */
  readonly grips: boolean;
  readonly fingerTime: number;
}

/** The hand closes where it is, until its grip is firm. */
export const closing = (seconds: number, minDuration = 0): Move => ({
  ...{ phase: 'close', seconds: Math.max(seconds, minDuration), minDuration, awaits: 'fingers' },
  commands: [{ time: 0, command: 'close' }],
});

/** Seconds before the end of a segment at which the hand is within `RELEASE_DISTANCE` of that end. */
function leadOf(segment: SegmentRow): number {
  let [early, late] = [0, 1];
  while (late - early > 1e-6) {
    const middle = (early + late) / 2;
    if (distance(positionOn(segment, middle), positionOn(segment, 1)) > RELEASE_DISTANCE) early = middle;
    else late = middle;
  }
  return (1 - late) * segment.duration;
}

/** Gathers waypoints and commands until the hand has to wait. */
class MoveList {
  readonly moves: Move[] = [];
  private from: Waypoint = START;
  private waypoints: Waypoint[] = [];
  private commands: NonNullable<Move['commands']>[number][] = [];

  constructor(private readonly context: Context) {}

  get last(): Waypoint {
    return this.waypoints.at(-1) ?? this.from;
  }

  /** `command` is given as the hand sets out for the waypoint. */
  add(waypoint: Waypoint, command?: Command): void {
    if (command) this.commands.push({ time: this.last.time - this.from.time, command });
    if (waypoint.time > this.last.time) this.waypoints.push(waypoint);
  }

  /** Makes a move of the waypoints so far. `amend` gives what it needs besides its path. */
  flush(amend?: (move: Required<Pick<Move, 'seconds' | 'path' | 'commands'>>) => Partial<Move>): void {
    const { from, waypoints, commands, last } = this;
    if (waypoints.length === 0) return;
    const path = pathThrough(
      waypoints.map((to) => ({ ...onwardFrom(from, to), time: to.time - from.time, stop: to.stop })),
    );
    const move = { seconds: last.time - from.time, path, commands, inHand: Number(this.context.isInHand) };
    this.moves.push({ ...move, ...amend?.(move) });
    [this.from, this.waypoints, this.commands] = [last, [], []];
  }

  /** The hand stands still until the time of a waypoint, and for as long as this move takes. */
  wait(until: Waypoint, move: Move): void {
    this.flush();
    this.moves.push(move);
    this.from = until;
  }
}

/** `last` is the command before this waypoint's, if there was one. */
function addWaypoint(
  list: MoveList,
  waypoint: PlanWaypoint,
  last: Command | undefined,
  context: Context,
): void {
  const [from, { gripper: command, until }] = [list.last, waypoint];
  const forFingers: Move = { seconds: context.fingerTime, awaits: 'fingers' };
  if (until) {
    const { position, orientation } = onwardFrom(from, waypoint);
    const force = scale(normalize(position), 1 / until.force);
    const torque = scale(normalize(toRotationVector(orientation)), 1 / until.torque);
    list.flush();
    list.add(waypoint);
    list.flush(() => ({ guard: { force, torque } }));
  }
  const descent = dot(subtract(waypoint.position, from.position), context.down);
  if (command === 'close') {
    const isThere = isSamePose(from, waypoint);
    if (!isThere) list.add(waypoint);
    list.wait(waypoint, closing(context.fingerTime, isThere ? waypoint.time - from.time : 0));
  } else if (command && waypoint.time === list.last.time) {
    list.wait(waypoint, { ...forFingers, commands: [{ time: 0, command }] });
  } else if (command && last !== undefined && last !== 'open' && descent > RELEASE_DISTANCE) {
    list.add(waypoint);
    list.flush(({ seconds, path, commands }) => ({
      commands: [...commands, { time: seconds - leadOf(path[path.length - 1]), command }],
    }));
    list.wait(waypoint, forFingers);
  } else list.add(waypoint, command);
}

/** Some plans state the gripper at every waypoint. A hand that is closed already need not stop to close. */
function withoutRepeatedClosing(waypoints: readonly PlanWaypoint[], { grips }: Context): PlanWaypoint[] {
  let isClosed = grips;
  return waypoints.map((waypoint) => {
    if (waypoint.gripper === undefined) return waypoint;
    const wasClosed = isClosed;
    isClosed = waypoint.gripper === 'close';
    return wasClosed && isClosed ? { ...waypoint, gripper: undefined } : waypoint;
  });
}

/** The moves after the grasp. */
export function movesThrough(given: readonly PlanWaypoint[], context: Context): Move[] {
  const [list, waypoints] = [new MoveList(context), withoutRepeatedClosing(given, context)];
  const end = waypoints.at(-1) ?? START;
  const arrival = [START, ...waypoints].findLastIndex((waypoint) => !isSamePose(waypoint, end));
  const lastCommand = waypoints.findLastIndex(({ gripper }) => gripper !== undefined);
  let command: Command | undefined = context.grips ? 'close' : undefined;
  for (const waypoint of waypoints.slice(0, Math.max(arrival, lastCommand) + 1)) {
    addWaypoint(list, waypoint, command, context);
    command = waypoint.gripper ?? command;
  }
  list.flush();
  // The rest with which the waypoints end is a move of its own, in which a trial may stop early.
  if (end.time > list.last.time) list.wait(end, { seconds: end.time - list.last.time, earlyStop: STEADY });
  if (command !== 'close') list.wait(end, { seconds: context.fingerTime + MAX_SETTLING, awaits: 'rest' });
  return list.moves;
}
