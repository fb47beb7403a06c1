/** A ranking of grasps, for a person. */

import { rotate } from '../engine/math/rotation.ts';
import { TERMS } from '../src/grasp/result.ts';
import { verbOf } from '../src/grasp/rules.ts';
import type {
  GraspContact,
  GraspResult,
  GraspScores,
  GraspTarget,
  GraspVerdict,
  Pose,
} from '../src/index.ts';
import { describeGraspAnswers } from './describe-rare.ts';
import {
  counted,
  degrees,
  fixed,
  formatTable,
  millimetres,
  milliseconds,
  newtons,
  percentTo,
  significant,
} from './print.ts';

/** Without `--best`, a longer list is cut to its head. */
const MAX_ROWS = 20;
/** With it, so many of the others are shown for comparison, from the next best to the worst. */
const OTHERS = 3;
/** Of each grasp's unintended contacts, and of the neighbours that it moved, so many are listed. */
const MAX_LISTED = 3;

const FAILURES = {
  dropped: 'it slipped or turned out of the hand',
  missed: 'the hand closed without gripping it',
  collided: 'an obstruction, or a contact that the task forbids, ruined the attempt',
} as const;

/** One sample in hundreds is rare, but not none. */
function howOften(share: number): string {
  if (share > 0 && share < 0.005) return '<1%';
  return share >= 0.995 && share < 1 ? '>99%' : percentTo(share, 0);
}

const shareOf = (share: number): string => (share > 0 ? howOften(share) : '·');
const motionInHand = (slip: number, turn: number): string => `${fixed(1000 * slip, 1)} mm ${degrees(turn)}`;
const spreadOf = (covariance: readonly (readonly number[])[]): number =>
  Math.sqrt(covariance.reduce((sum, row, i) => sum + row[i], 0));

const approachOf = ({ orientation }: Pose): string =>
  rotate(orientation, [0, 0, 1])
    .map((x) => fixed(x, 1).padStart(4))
    .join(' ');

const openingOf = ({ opening }: Pick<GraspVerdict, 'opening'>): string =>
  opening === undefined ? '' : `${fixed(1000 * opening, 0)} mm`;

function rowOf(index: number, estimate: GraspVerdict): string[] {
  const { rank, probability, interval, samples, failed, outcomes, inHand, slip, turn, position } = estimate;
  return [
    `${rank}`,
    `${index}`,
    ...(estimate.object === undefined ? [] : [estimate.object]),
    samples > failed
      ? `${howOften(probability)}${estimate.withOthers ? ` (${howOften(estimate.withOthers)} with another)` : ''}`
      : '?',
    `${fixed(100 * interval[0], 0)}–${percentTo(interval[1], 0)}`,
    ...[outcomes.dropped, outcomes.missed, outcomes.collided].map(shareOf),
    `${samples}${failed > 0 ? ` (${failed} failed)` : ''}`,
    slip && turn ? motionInHand(slip.mean, turn.mean) : '',
    inHand
      ? `±${fixed(1000 * spreadOf(inHand.position.covariance), 1)} mm ±${degrees(spreadOf(inHand.orientation.covariance))}`
      : '',
    millimetres(position),
    approachOf(estimate),
    openingOf(estimate),
  ];
}

function shownOf({ grasps, best, screening }: GraspResult): (number | undefined)[] {
  if (best.length === grasps.length) return best.slice(0, MAX_ROWS);
  const rest = grasps
    .map((_, i) => i)
    .filter((i) => grasps[i].rank > best.length && (!screening || grasps[i].samples > 0))
    .sort((a, b) => grasps[a].rank - grasps[b].rank);
  const others = Array.from(
    { length: OTHERS },
    (_, i) => rest[Math.round((i * (rest.length - 1)) / (OTHERS - 1))],
  );
  return [...best, undefined, ...new Set(others)];
}

/** The first few of a grasp's rows, under its index. */
function headOf(index: number, all: readonly string[][]): string[][] {
  const rows = all.slice(0, MAX_LISTED);
  if (all.length > rows.length) rows.push([`and ${all.length - rows.length} more`]);
  return rows.map((row, i) => [i === 0 ? `${index}` : '', ...row]);
}

function contactRows(index: number, contacts: readonly GraspContact[]): string[][] {
  const unintended = contacts.filter(({ isGrip }) => !isGrip);
  const rows = unintended
    .toSorted((a, b) => b.share * b.force.mean - a.share * a.force.mean)
    .map(({ link, body, share, force }) => [
      link,
      body,
      howOften(share),
      newtons(force.mean),
      newtons(force.max),
    ]);
  return headOf(index, rows);
}

function contactTable({ grasps }: GraspResult, shown: readonly (number | undefined)[]): string[] {
  const known = shown.flatMap((index) => (index !== undefined && grasps[index].contacts ? index : []));
  const rows = known.flatMap((index) => contactRows(index, grasps[index].contacts ?? []));
  if (rows.length === 0) return known.length > 0 ? ['Besides their grip, these grasps touched nothing'] : [];
  const header = ['grasp', 'link', 'touched', 'how often', 'mean force', 'hardest'];
  return [`Contacts besides the grip:\n${formatTable([header, ...rows], 3)}`];
}

function unmetTable({ grasps }: GraspResult, shown: readonly (number | undefined)[]): string[] {
  const rows = shown.flatMap((index) =>
    index === undefined
      ? []
      : headOf(
          index,
          Object.entries(grasps[index].unmet ?? {}).map(([name, share]) => [name, howOften(share)]),
        ),
  );
  return rows.length > 0
    ? [`Conditions that were not met:\n${formatTable([['grasp', 'condition', 'how often'], ...rows], 2)}`]
    : [];
}

function objectTable({ grasps, objects = [] }: GraspResult): string[] {
  const rankOf = ({ best }: GraspTarget): number => (best === null ? grasps.length + 1 : grasps[best].rank);
  const rows = objects
    .toSorted((a, b) => rankOf(a) - rankOf(b))
    .map(({ name, candidates, best }) => {
      if (best === null) return [name, 'none'];
      const { rank, probability, samples, failed } = grasps[best];
      const holds = samples > failed ? howOften(probability) : '?';
      return [name, `${candidates}`, `${best}`, `${rank}`, holds, `${samples}`, openingOf(grasps[best])];
    });
  const header = ['object', 'candidates', 'best grasp', 'rank', verbOf({ grasps }), 'tries', 'opening'];
  return rows.length > 1 ? [formatTable([header, ...rows], 1)] : [];
}

function neighbourTable({ grasps }: GraspResult, shown: readonly (number | undefined)[]): string[] {
  const known = shown.flatMap((index) => (index !== undefined && grasps[index].neighbours ? index : []));
  const rows = known.flatMap((index) =>
    headOf(
      index,
      (grasps[index].neighbours ?? []).map(({ body, moved, toppled, carried, distance }) => [
        body,
        ...[moved, toppled, carried].map(shareOf),
        `${fixed(1000 * distance.mean, 0)} mm`,
      ]),
    ),
  );
  if (rows.length === 0) return known.length > 0 ? ['These grasps moved no neighbour'] : [];
  const header = ['grasp', 'neighbour', 'moved', 'toppled', 'carried off', 'how far'];
  return [`Neighbours that were disturbed:\n${formatTable([header, ...rows], 2)}`];
}

function sensitivityTable({ grasps, best }: GraspResult): string[] {
  const rows = best.slice(0, MAX_ROWS).flatMap((index) => {
    const influential = grasps[index].sensitivity?.filter(({ total }) => total >= 0.005).slice(0, 3);
    return influential
      ? [
          [
            `${index}`,
            influential.map(({ input, total }) => `${input} ${percentTo(total, 0)}`).join(', ') ||
              'nothing: its outcome never changed',
          ],
        ]
      : [];
  });
  return rows.length > 0
    ? [formatTable([['grasp', 'what decides it (total Sobol indices)'], ...rows], 2)]
    : [];
}

function replayHint({ grasps }: GraspResult, shown: readonly (number | undefined)[]): string[] {
  for (const index of shown)
    for (const outcome of ['failure', ...Object.keys(FAILURES)] as (keyof GraspVerdict['examples'])[]) {
      // Where conditions decide, a sample with any outcome may have succeeded.
      if (verbOf({ grasps }) === 'succeeds' && outcome !== 'failure') continue;
      const sample = index === undefined ? undefined : grasps[index].examples[outcome];
      if (index === undefined || sample === undefined) continue;
      // A replay would check a step that a race or a time limit left unchecked, and might then take another.
      const { pairs, halvedFrom = [] } = grasps[index].step ?? {};
      const fixedStep = pairs === undefined ? ` --halvings ${halvedFrom.length}` : '';
      return [
        `To follow a failure${outcome === 'failure' ? '' : ` (${outcome})`}, add --replay ${index}:${sample}${fixedStep}`,
      ];
    }
  return [];
}

function describeGraspSteps({ grasps }: GraspResult): string[] {
  const steps = grasps.flatMap(({ step }) => step ?? []);
  if (steps.length === 0) return [];
  const lengths = [...new Set(steps.map(({ timestep }) => timestep))].sort((a, b) => b - a);
  const used = lengths.map((length) => {
    const count = steps.filter(({ timestep }) => timestep === length).length;
    return milliseconds(length) + (lengths.length > 1 ? ` for ${counted(count, 'grasp')}` : '');
  });
  const errors = steps.flatMap(({ error }) => error ?? []);
  if (errors.length === 0)
    return [`Time step: ${used.join(', ')}. It was not checked, so the intervals cover sampling alone`];
  const largest = errors.reduce((a, b) => Math.max(a, b));
  const left =
    largest > 0
      ? `The intervals include its error, of up to ${significant(100 * largest, 2)}%`
      : 'No error of it shows';
  const which = errors.length < steps.length ? ` for ${errors.length} of the grasps` : '';
  return [`Time step: ${used.join(', ')}, checked against a shorter one${which}. ${left}`];
}

function describeScreening({ screening }: GraspResult): string[] {
  if (!screening) return [];
  const { candidates, raced, kept } = screening;
  const others = raced > kept ? `, and ${raced - kept} others as a check on the score` : '';
  return [
    `Screened by the analytic score: of ${counted(candidates, 'grasp')}, the ${kept} highest were raced${others}. --no-screen races them all`,
  ];
}

export const assumptionsOf = ({ defaults }: Pick<GraspResult, 'defaults'>): string[] =>
  defaults.length > 0 ? [['Assumed:', ...defaults.map((sentence) => `  ${sentence}`)].join('\n')] : [];

export function describeGrasps(result: GraspResult): string {
  const { grasps, best, rollouts, seconds, backend, adapter } = result;
  const shown = shownOf(result);
  const header = [
    'rank',
    'grasp',
    ...(result.objects ? ['object'] : []),
    verbOf(result),
    '95% sure',
    ...Object.keys(FAILURES),
    'tries',
    'slip, turn',
    'spread in hand',
    'hand at (mm)',
    'pointing',
    grasps.some(({ opening }) => opening !== undefined) ? 'opening' : '',
  ];
  const hidden = grasps.length - shown.filter((index) => index !== undefined).length;
  return [
    `${best.length < grasps.length ? `The best ${best.length} of ` : ''}${counted(grasps.length, 'grasp')}, from ${counted(rollouts, 'simulated attempt')} in ${significant(seconds.simulate, 2)} s on the ${adapter ?? backend.toUpperCase()}`,
    formatTable(
      [header, ...shown.map((index) => (index === undefined ? ['…'] : rowOf(index, grasps[index])))],
      0,
    ),
    [
      ...(verbOf(result) === 'succeeds'
        ? [
            "succeeds: it met the task's success, even if it missed or dropped; or else ended as the plan meant",
          ]
        : []),
      ...Object.entries(FAILURES).map(([outcome, meaning]) => `${outcome}: ${meaning}`),
      ...(grasps.some(({ slip }) => slip)
        ? [
            `Among equal probabilities the gentler ranks first: ${grasps.some(({ neighbours }) => neighbours) ? 'fewer samples that move a neighbour, then ' : ''}less force besides the grip, then less slip and turn`,
          ]
        : []),
      ...describeScreening(result),
      ...(result.settled === false
        ? ['The best are too close to put in order for sure; more --samples would help']
        : []),
      ...(hidden > 0 ? [`--out FILE.csv or --json gives the other ${hidden} too`] : []),
      ...describeGraspSteps(result),
      result.caveat,
      ...replayHint(result, shown),
    ].join('\n'),
    ...unmetTable(result, shown),
    ...describeGraspAnswers(
      result,
      shown.filter((index) => index !== undefined),
    ),
    ...objectTable(result),
    ...neighbourTable(result, shown),
    ...contactTable(result, shown),
    ...sensitivityTable(result),
    ...assumptionsOf(result),
  ].join('\n\n');
}

export function describeScores(result: GraspScores): string {
  const { grasps, best, objects, seconds } = result;
  const shown = best.length === grasps.length ? best.slice(0, MAX_ROWS) : best;
  const header = [
    ...['rank', 'grasp', ...(objects ? ['object'] : []), 'score', ...TERMS, 'hand at (mm)', 'pointing'],
    grasps.some(({ opening }) => opening !== undefined) ? 'opening' : '',
  ];
  const rows = shown.map((index) => {
    const grasp = grasps[index];
    return [
      ...[`${grasp.rank}`, `${index}`, ...(grasp.object === undefined ? [] : [grasp.object])],
      ...[grasp.score, ...TERMS.map((term) => grasp.terms[term])].map((value) => fixed(value, 3)),
      ...[millimetres(grasp.position), approachOf(grasp), openingOf(grasp)],
    ];
  });
  const ofObjects = (objects ?? []).map(({ name, candidates, best: first }) =>
    first === null
      ? [name, 'none']
      : [name, `${candidates}`, `${first}`, `${grasps[first].rank}`, fixed(grasps[first].score, 3)],
  );
  const hidden = grasps.length - shown.length;
  return [
    `${best.length < grasps.length ? `The best ${best.length} of ` : ''}${counted(grasps.length, 'grasp')}, scored in closed form in ${significant(1000 * seconds.simulate, 2)} ms`,
    formatTable([header, ...rows], 0),
    [
      'clearance: the hand gets there; capture: it gets a grip; friction: the grip bears the load',
      ...(hidden > 0 ? [`--out FILE.csv or --json gives the other ${hidden} too`] : []),
      result.caveat,
    ].join('\n'),
    ...(ofObjects.length > 1
      ? [formatTable([['object', 'candidates', 'best grasp', 'rank', 'score'], ...ofObjects], 1)]
      : []),
    ...assumptionsOf(result),
  ].join('\n\n');
}
