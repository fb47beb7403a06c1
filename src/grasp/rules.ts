/** What a task asks of an attempt: contacts to avoid, how far the object may slip, and the conditions of its success. */

import type { GraspOutcome } from '../../engine/physics/grasp/classifier.ts';
import { isWithin } from '../../scene/events.ts';
import { type Field, show, suggest } from '../../scene/field.ts';
import { nonNegative, readNumber } from '../../scene/units.ts';
import type { Handling, Touch } from './contacts.ts';
import type { Protocol } from './protocol.ts';
import type { GraspTask } from './schema.ts';
import type { SuccessRule } from './success.ts';
import { TOTE, TOTE_PARTS } from './tote.ts';

interface ForbiddenContact {
  /** Either may be left open. */
  readonly link: string | undefined;
  readonly body: string | undefined;
  /** The force in newtons up to which it is allowed. */
  readonly above: number;
}

export interface Rules {
  readonly forbidden: readonly ForbiddenContact[];
  /** In metres and radians. */
  readonly maxSlip: number;
  readonly maxTurn: number;
  readonly success: SuccessRule | undefined;
}

/** How an attempt stands to a task that has `success`, or whose plan is more than a grasp and a path. */
export interface Success {
  readonly isMet: boolean;
  /** For each of the conditions of `Rules.success`. */
  readonly values: readonly number[];
  /** The names of those that it did not meet. */
  readonly unmet: readonly string[];
}

/** Whether a trial counts towards its grasp's probability. */
export const succeeded = ({
  outcome,
  success,
}: {
  readonly outcome: string | undefined;
  readonly success?: Success | undefined;
}): boolean => success?.isMet ?? outcome === 'held';

/** `names` are those of the hand's links and of the other bodies. */
export function readRules(
  task: GraspTask,
  names: Record<'link' | 'body', readonly string[]>,
  root: Field,
): Omit<Rules, 'success'> {
  const forbidden = (task.forbid ?? []).flatMap((entry, i) => {
    const field = root.at('forbid').at(i);
    const { link, body, above = 0 } = typeof entry === 'string' ? { body: entry } : entry;
    const bodies = task.tote && body === TOTE ? TOTE_PARTS : [body];
    for (const [key, name] of [
      ['link', link],
      ['body', bodies[0]],
    ] as const)
      if (name !== undefined && !names[key].includes(name))
        throw field.error(`there is no ${key} ${show(name)}`, suggest(name, [...new Set(names[key])]));
    const force = readNumber(above, nonNegative('N'), field.at('above'));
    return bodies.map((part) => ({ link, body: part, above: force }));
  });
  const limit = (key: 'maxSlip' | 'maxTurn', unit: string): number => {
    const given = task[key];
    return given === undefined ? Infinity : readNumber(given, nonNegative(unit), root.at(key));
  };
  return { forbidden, maxSlip: limit('maxSlip', 'm'), maxTurn: limit('maxTurn', 'rad') };
}

/** The grip itself is forbidden only by an entry that names the link. */
const breaks = (touch: Touch, { link, body, above }: ForbiddenContact): boolean =>
  (link === undefined ? !touch.isGrip : link === touch.link) &&
  (body ?? touch.body) === touch.body &&
  touch.force > above;

export const forbiddenAmong = (touches: readonly Touch[], { forbidden }: Rules): Touch | undefined =>
  touches.find((touch) => forbidden.some((entry) => breaks(touch, entry)));

/** Whether the hand neither lost the object nor ran into anything. */
export const isCompleted = (outcome: string | undefined): boolean =>
  outcome === 'held' || outcome === 'released';

/** What the grasps' probabilities are of. */
export const verbOf = ({ grasps }: { readonly grasps: readonly { readonly unmet?: unknown }[] }) =>
  grasps.some(({ unmet }) => unmet) ? 'succeeds' : 'holds';

/** In a few words. */
export const describeEnd = ({
  outcome,
  succeeded,
}: {
  readonly outcome: string;
  readonly succeeded?: boolean;
}): string => (succeeded === undefined ? outcome : `${outcome}, ${succeeded ? 'a success' : 'a failure'}`);

const hasSlipped = ({ slip, turn }: Pick<Handling, 'slip' | 'turn'>, { maxSlip, maxTurn }: Rules): boolean =>
  slip > maxSlip || turn > maxTurn;

/** A forbidden contact makes any attempt `collided`, and too much slip makes one that was completed `dropped`. */
export function judged(outcome: GraspOutcome, { touches, slip, turn }: Handling, rules: Rules): GraspOutcome {
  if (forbiddenAmong(touches, rules)) return 'collided';
  return isCompleted(outcome) && hasSlipped({ slip, turn }, rules) ? 'dropped' : outcome;
}

/**
 * Conditions decide whatever the outcome, unless the attempt collided or slipped too far. Without them, the object must end
 * where the last command meant it to: in a closed hand, or out of an open one. A plain grasp gives nothing, and has only to hold.
 */
export function successOf(
  outcome: GraspOutcome,
  handling: Handling,
  readEnd: () => {
    readonly object: number;
    readonly state: ArrayLike<number>;
    readonly measures: ArrayLike<number>;
  },
  { rules, protocol }: { readonly rules: Rules; readonly protocol: Protocol },
): Success | undefined {
  if (!rules.success) {
    if (protocol.isPlain) return undefined;
    const last = protocol.commands.at(-1);
    const meant = last === 'open' ? 'released' : last === 'close' ? 'held' : outcome;
    const isWrong = isCompleted(outcome) && outcome !== meant;
    return { isMet: isCompleted(outcome) && !isWrong, values: [], unmet: isWrong ? [meant] : [] };
  }
  const [{ conditions }, end] = [rules.success, readEnd()];
  const values = rules.success.conditionsFor(end.object).map(({ read }) => read(end.state, end.measures));
  const unmet = [
    ...new Set(conditions.filter((condition, i) => !isWithin(values[i], condition)).map(({ name }) => name)),
  ];
  return {
    isMet: unmet.length === 0 && outcome !== 'collided' && !hasSlipped(handling, rules),
    values,
    unmet,
  };
}
