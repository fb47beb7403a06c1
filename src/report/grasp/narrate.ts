/** Says in a clause what happened in a replay, from its contacts and its motion, and finds the frame that shows it. */

import { composePoses, invertPose, transformPoint } from '../../../engine/math/pose.ts';
import { rotate, rotationBetween } from '../../../engine/math/rotation.ts';
import { add, distance, dot, norm, scale, subtract, type Vector, ZERO } from '../../../engine/math/vector.ts';
import type { World } from '../../../engine/world.ts';
import { type ContactForce, totalForce } from '../../grasp/contacts.ts';
import type { QueriedTask } from '../../grasp/grasp.ts';
import type { Replayed } from '../../grasp/replay.ts';
import type { GraspFrame } from '../../grasp/result.ts';
import { forbiddenAmong } from '../../grasp/rules.ts';
import { amount, tenths } from '../format.ts';
import type { FORCE_KINDS } from './data.ts';
import type { BodySurfaces } from './geometry.ts';

export interface Narration {
  /** Without a capital or a full stop. */
  readonly clause: string;
  /** A further sentence. */
  readonly remark?: string | undefined;
  readonly frame: number;
}

export interface Subject {
  readonly task: QueriedTask;
  readonly surfaces: BodySurfaces;
  /** As it was drawn. */
  readonly world: World;
  /** The index of the body that is grasped, and what to call it. */
  readonly object: number;
  readonly noun: string;
}

/** In metres, radians and newtons: less is not worth a mention. */
const NOTABLE = { shift: 0.002, rise: 0.005, lever: 0.005, turn: Math.PI / 18, force: 0.2 };
/** Shares of a peak force: at which a contact is firm, under which it is slight beside another, and under which it is gone. */
const OF_PEAK = { firm: 0.8, slight: 0.25, gone: 0.05 };
/** A link lands on a surface, and does not brush it, if the normal has more than this along the approach. */
const HEAD_ON = 0.7;

export function kindOf(
  { link, body }: ContactForce,
  { phase }: GraspFrame,
  object: string,
): (typeof FORCE_KINDS)[number] {
  if (link === undefined) return 'surroundings';
  return body === object && phase !== 'approach' ? 'grip' : 'unintended';
}

interface Moment {
  readonly contact: ContactForce;
  readonly frame: number;
  /** Its peak, in newtons. */
  readonly force: number;
}

class Narrator {
  private readonly frames: readonly GraspFrame[];
  private readonly last: number;
  /** The frame in which the first closing ended. */
  private readonly closed: number;
  private readonly name: string;
  private readonly it: string;

  constructor(
    private readonly replay: Replayed,
    private readonly subject: Subject,
  ) {
    this.frames = replay.trajectory;
    this.last = this.frames.length - 1;
    const tested = this.frames.findIndex(({ phase }) => phase === 'test');
    this.closed = tested < 0 ? this.last : Math.max(0, tested - 1);
    this.name = subject.task.setup.bodies[subject.object].name;
    this.it = `the ${subject.noun}`;
  }

  narrate(): Narration {
    const { outcome, succeeded = outcome === 'held' } = this.replay;
    if (succeeded) return this.success();
    if (outcome === 'collided') return this.collision();
    if (outcome === 'missed') return this.miss();
    return outcome === 'dropped' ? this.drop() : this.shortfall();
  }

  private success(): Narration {
    const { outcome, slip = 0, turn = 0, conditions = [] } = this.replay;
    const grip = totalForce(this.frames[this.last].contacts, 'grip');
    const touch = this.hardest((contact, frame) => kindOf(contact, frame, this.name) === 'unintended');
    const [millimetres, degrees] = [tenths(slip, 'm'), tenths(turn, 'rad')];
    const motion =
      Number(millimetres) + Number(degrees) > 0
        ? `slipped ${millimetres} mm and turned ${degrees}°`
        : 'did not move in the grip';
    const end =
      outcome === 'held' && conditions.length === 0
        ? `the hand held ${this.it} with ${amount(grip, 'N')} in all, and it ${motion}`
        : `${this.it} ended as the plan meant it to`;
    return { clause: touch ? `${end}, though ${this.describe(touch)}` : end, frame: this.last };
  }

  private collision(): Narration {
    const { contacts = [], timestep } = this.replay;
    const forbidden = forbiddenAmong(contacts, this.subject.task.setup.rules);
    if (forbidden) {
      const { link, body, force } = forbidden;
      const moment = this.hardest((contact) => contact.link === link && contact.body === body, 0);
      const clause = `the ${link} touched ${this.called(body)} with ${amount(force, 'N')}, which the task forbids`;
      return { clause, frame: moment?.frame ?? this.last };
    }
    if (this.frames[this.last].time <= timestep) {
      const inside = this.hardest(({ link }) => link !== undefined, 0)?.contact;
      const clause = inside
        ? `the ${inside.link} started inside ${this.called(inside.body)}`
        : 'the hand started inside something';
      return { clause, frame: this.last };
    }
    const moment = this.hardest(
      (contact, frame) =>
        kindOf(contact, frame, this.name) === 'unintended' || this.isObstacle(contact, frame),
    );
    // A hand can also jam through its grip, by pressing the object against what it rests on.
    const [pressing, resisting] = (['link', 'other'] as const).map((by) =>
      this.hardest(
        (contact, frame) =>
          frame === this.frames[this.last] && contact.body === this.name && contact[by] !== undefined,
      ),
    );
    if (pressing && resisting && (moment?.force ?? 0) < OF_PEAK.slight * resisting.force) {
      const against = this.called(resisting.contact.other ?? '');
      return {
        clause: `the ${pressing.contact.link} jammed ${this.it} against ${against} ${this.circumstances(resisting)}`,
        frame: this.last,
      };
    }
    return moment
      ? { clause: this.describe(moment), frame: moment.frame }
      : { clause: 'the hand was held back from its path', frame: this.last };
  }

  private miss(): Narration {
    const { it, closed: frame } = this;
    const links = [
      ...new Set((this.replay.contacts ?? []).filter(({ isGrip }) => isGrip).map(({ link }) => link)),
    ];
    if (this.subject.task.setup.gripper.cup) {
      const isTouched = this.hardest(({ body, link }) => body === this.name && link !== undefined, 0);
      return {
        clause: isTouched
          ? `the cup met ${it}, but did not seal`
          : `the cup found no surface of ${it} to seal on`,
        frame,
      };
    }
    const moved = distance(this.centerAt(0), this.centerAt(frame));
    const nudge = this.hardest(
      ({ body, link }, { phase }) => body === this.name && link !== undefined && phase === 'approach',
    );
    const other = this.frames[frame].contacts.find(({ isGrip, force }) => !isGrip && force > NOTABLE.force);
    if (other)
      return {
        clause: `the ${other.link} closed on ${this.called(other.body)} before the hand had ${it}`,
        frame,
      };
    if (nudge && moved > NOTABLE.shift)
      return {
        clause: `${this.describe(nudge)}, and pushed it ${amount(moved, 'm')} out of the grasp`,
        frame: nudge.frame,
      };
    if (links.length === 0) return { clause: `the fingers closed on nothing, beside ${it}`, frame };
    const clause =
      links.length === 1
        ? `only the ${links[0]} touched ${it}`
        : `the fingers squeezed ${it} out as they closed`;
    return {
      clause: moved > NOTABLE.shift ? `${clause}, and moved it ${amount(moved, 'm')}` : clause,
      frame,
    };
  }

  private drop(): Narration {
    const { it, frames, closed, last } = this;
    const { slip = 0, turn = 0 } = this.replay;
    const { rules, protocol } = this.subject.task.setup;
    const grips = frames.map(({ contacts }) => totalForce(contacts, 'grip'));
    const lastAbove = (share: number): number =>
      grips.findLastIndex((grip) => grip >= share * Math.max(...grips.slice(closed, closed + 2)));
    const [frame, isTouching] = [lastAbove(OF_PEAK.firm), lastAbove(OF_PEAK.gone) === last];
    if (isTouching || !protocol.isPlain) {
      if (turn > rules.maxTurn)
        return {
          clause: `${it} turned ${amount(turn, 'rad')} in the grip, where ${amount(rules.maxTurn, 'rad')} is allowed`,
          remark: this.leverArm(),
          frame,
        };
      if (slip > rules.maxSlip)
        return {
          clause: `${it} slid ${amount(slip, 'm')} in the grip, where ${amount(rules.maxSlip, 'm')} is allowed`,
          frame,
        };
    }
    const knock = this.hardest(
      (contact, own) => this.isObstacle(contact, own) && own.time <= frames[frame].time,
    );
    if (knock) return { clause: `${this.describe(knock)}, and was lost`, frame: knock.frame };

    const [before, after] = [closed, frame].map((i) =>
      composePoses(invertPose(frames[i].hand), frames[i].bodies[this.name]),
    );
    const turned = norm(rotationBetween(before.orientation, after.orientation));
    const slipped =
      turned > NOTABLE.turn ? `turned ${amount(turned, 'rad')} in the grip` : 'slid through the grip';
    const remark = turned > NOTABLE.turn ? this.leverArm() : undefined;
    const rises = frames.map((_, i) => dot(protocol.up, subtract(this.centerAt(i), this.centerAt(closed))));
    const rise = Math.max(...rises.slice(closed, frame + 1));
    const support = frames[frame].forces.find(
      (contact) => contact.other && norm(contact.force) > NOTABLE.force,
    )?.other;
    if (support)
      return {
        clause: `${it} ${slipped}, and ${rise > NOTABLE.rise ? 'sank back onto' : 'stayed on'} ${this.called(support)}`,
        remark,
        frame,
      };
    const fell =
      norm(protocol.gravity) > 0 && rise > NOTABLE.rise
        ? `fell, after rising ${amount(rise, 'm')}`
        : 'came out';
    return { clause: `${it} ${slipped} and ${fell}`, remark, frame };
  }

  /** Why its weight turned the object: where its centre of mass was from the grip's centre of pressure, once the hand had closed. */
  private leverArm(): string | undefined {
    const { up, gravity } = this.subject.task.setup.protocol;
    const grip = this.frames[this.closed].forces.filter(({ link, body }) => link && body === this.name);
    const total = grip.reduce((sum, { force }) => sum + norm(force), 0);
    if (norm(gravity) === 0 || total === 0) return undefined;
    const center = grip.reduce((sum, { point, force }) => add(sum, scale(point, norm(force) / total)), ZERO);
    const arm = subtract(this.centerAt(this.closed), center);
    const [above, aside] = [dot(arm, up), distance(arm, scale(up, dot(arm, up)))];
    const places = [
      ...(above > NOTABLE.lever ? [`${amount(above, 'm')} above`] : []),
      ...(aside > NOTABLE.lever ? [`${amount(aside, 'm')} to one side of`] : []),
    ];
    return places.length > 0
      ? `The ${this.subject.noun}'s centre of mass was ${places.join(' and ')} the grip.`
      : undefined;
  }

  /** Of an attempt that went through its plan, and did not meet its conditions. */
  private shortfall(): Narration {
    const { conditions = [], outcome } = this.replay;
    const bounds = this.subject.task.setup.rules.success?.conditions ?? [];
    const unmet = conditions.flatMap(({ name, unit, value, isMet }, i) => {
      const [side, bound] =
        value <= bounds[i].low ? ['above', bounds[i].low] : (['below', bounds[i].high] as const);
      return isMet
        ? []
        : `“${name}” came to ${amount(value, unit)}, and had to be ${side} ${amount(bound, unit)}`;
    });
    const wrongEnd =
      outcome === 'held' ? `${this.it} was still in the hand` : `${this.it} was no longer in the hand`;
    const clause = unmet.slice(0, 2).join('; ') || `${wrongEnd} at the end`;
    // A condition over time, such as a gap to keep, was broken when the body that it names was hit.
    const isNamed = (body: string): boolean =>
      conditions.some(
        ({ name, isMet }) => !isMet && /^(always|never) /.test(name) && name.endsWith(`.${body}`),
      );
    const hit = this.hardest(({ body, other = body }) => other !== this.name && isNamed(other), 0);
    return hit
      ? { clause: `${this.describe(hit)}, so ${clause}`, frame: hit.frame }
      : { clause, frame: this.last };
  }

  /** Whether the carried object has met something other than what it started on. */
  private isObstacle({ other }: ContactForce, { phase }: GraspFrame): boolean {
    const supports = this.frames[this.closed].forces;
    return other !== undefined && phase === 'test' && supports.every((support) => support.other !== other);
  }

  /** The hardest of the contacts that pass a test, in the frame in which its force arrived. */
  private hardest(
    test: (contact: ContactForce, frame: GraspFrame) => boolean,
    least = NOTABLE.force,
  ): Moment | undefined {
    const moments = this.frames.flatMap((own, frame) =>
      own.forces
        .filter((contact) => test(contact, own))
        .map((contact) => ({ contact, frame, force: norm(contact.force) })),
    );
    const force = Math.max(...moments.map((moment) => moment.force));
    const first = moments.find((moment) => moment.force >= OF_PEAK.firm * force);
    return first && force > least ? { ...first, force } : undefined;
  }

  private describe(moment: Moment): string {
    const { link, other = '', body, normal } = moment.contact;
    const { phase, hand, bodies } = this.frames[moment.frame];
    if (link === undefined) return `${this.it} ran into ${this.called(other)} ${this.circumstances(moment)}`;
    const index = this.subject.task.setup.bodies.findIndex(({ name }) => name === body);
    const part = this.subject.surfaces.partAt(moment.contact, index, bodies[body]);
    const isHeadOn =
      phase === 'approach' && part !== 'side' && dot(normal, rotate(hand.orientation, [0, 0, 1])) > HEAD_ON;
    const place = part ? `the ${part} of ${this.called(body)}` : this.called(body);
    return `the ${link} ${isHeadOn ? 'landed on' : 'hit'} ${place} ${this.circumstances(moment)}`;
  }

  private circumstances({ frame, force }: Moment): string {
    const { phase, time } = this.frames[frame];
    const when = { approach: 'on the way in', close: 'as the hand closed', test: `at ${amount(time, 's')}` };
    return `${when[phase]} (${amount(force, 'N')})`;
  }

  private called(body: string): string {
    return body === this.name ? this.it : `the ${body}`;
  }

  private centerAt(frame: number): Vector {
    const { centerOfMass } = this.subject.world.bodies[this.subject.object];
    return transformPoint(this.frames[frame].bodies[this.name], centerOfMass);
  }
}

export const narrate = (replay: Replayed, subject: Subject): Narration =>
  new Narrator(replay, subject).narrate();
