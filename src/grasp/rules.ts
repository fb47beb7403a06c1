/** What a task asks of a grasp besides holding: contacts to avoid, and how far the object may slip. */

import type { GraspOutcome } from '../../engine/physics/grasp/classifier.ts';
import { type Field, show, suggest } from '../../scene/field.ts';
import { nonNegative, readNumber } from '../../scene/units.ts';
import type { Handling, Touch } from './contacts.ts';
import type { GraspTask } from './schema.ts';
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
}

/** `names` are those of the hand's links and of the other bodies. */
export function readRules(
  task: GraspTask,
  names: Record<'link' | 'body', readonly string[]>,
  root: Field,
): Rules {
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

/** A forbidden contact makes any attempt `collided`, and too much slip makes one that held `dropped`. */
export function judged(outcome: GraspOutcome, { touches, slip, turn }: Handling, rules: Rules): GraspOutcome {
  if (touches.some((touch) => rules.forbidden.some((entry) => breaks(touch, entry)))) return 'collided';
  return outcome === 'held' && (slip > rules.maxSlip || turn > rules.maxTurn) ? 'dropped' : outcome;
}
