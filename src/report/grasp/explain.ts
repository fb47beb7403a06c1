/** The sentences on a replay: what happened, what about its world made it fail, and what became of the neighbours. */

import type { Replayed } from '../../grasp/replay.ts';
import { amount } from '../format.ts';
import type { Diagnosis } from './causes.ts';
import { narrate, type Subject } from './narrate.ts';

/** The most causes that are named, and the most neighbours. */
const MAX_NAMED = 2;

const EFFECTS = { moved: 'moved', toppled: 'toppled', carried: 'came along' } as const;

/** The object is named once, as in "the mug 7 mm towards the left finger and its friction at 0.3". */
function listOf([{ phrase: first }, ...others]: Diagnosis['causes'], noun: string): string {
  const [it, its] = [`the ${noun} `, `the ${noun}'s `];
  const shortened = others.map(({ phrase }) => {
    if (first.startsWith(it)) return phrase.replace(its, 'its ').replace(it, '');
    return first.startsWith(its) ? phrase.replace(its, 'its ') : phrase;
  });
  return [first, ...shortened].join(' and ');
}

function conclusionOf({ isInherent, causes }: Diagnosis): string | undefined {
  if (isInherent) return 'The grasp also fails with every input at its usual value.';
  if (causes.length === 0 || !causes.every(({ isDecisive }) => isDecisive)) return undefined;
  return `Without ${causes.length > 1 ? 'either one' : 'that'}, the grasp succeeds.`;
}

export function explain(
  replay: Replayed,
  subject: Subject,
  { isInherent, causes: all }: Diagnosis = { isInherent: false, causes: [] },
): { sentence: string; keyFrame: number } {
  const { clause, remark, frame } = narrate(replay, subject);
  const causes = all.slice(0, MAX_NAMED);
  const circumstances = causes.length > 0 ? `, with ${listOf(causes, subject.noun)}` : '';
  const neighbours = (replay.neighbours ?? [])
    .toSorted((a, b) => b.distance - a.distance)
    .slice(0, MAX_NAMED)
    .map(
      ({ body, effect, distance }) =>
        `The ${body} ${EFFECTS[effect]}${effect === 'moved' ? ` ${amount(distance, 'm')}` : ''}.`,
    );
  const sentences = [
    `${clause[0].toUpperCase()}${clause.slice(1)}${circumstances}.`,
    conclusionOf({ isInherent, causes }),
    remark,
    ...neighbours,
  ];
  return { sentence: sentences.filter(Boolean).join(' '), keyFrame: frame };
}
