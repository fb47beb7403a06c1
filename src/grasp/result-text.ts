/** A grasp's result or replay as the text of a file: JSON, or a CSV table. */

import { QUANTITIES } from '../../engine/chart.ts';
import { numberCell, textCell } from '../../engine/io/csv.ts';
import { standardDeviations } from '../../engine/math/gaussians.ts';
import type { Pose } from '../../engine/math/pose.ts';
import type { Gain, RareOutcome } from '../../engine/outcome.ts';
import { OUTCOMES } from '../../engine/physics/grasp/classifier.ts';
import { AXES, flattenState, QUATERNION_PARTS, stateColumns } from '../../engine/state.ts';
import { isJsonFile } from '../run/handle.ts';
import { totalForce } from './contacts.ts';
import { EFFECTS } from './neighbours.ts';
import type { Grasp } from './poses.ts';
import type {
  GraspContact,
  GraspPosterior,
  GraspReplay,
  GraspResult,
  GraspScores,
  GraspVerdict,
  Magnitude,
} from './result.ts';
import { ANALYTIC, TERMS } from './result.ts';

type Cell = string | number;

const line = (cells: readonly Cell[]): string =>
  `${cells.map((cell) => (typeof cell === 'number' ? numberCell(cell) : textCell(cell))).join(',')}\n`;

export const poseColumns = (prefix: string): string[] => [
  ...AXES.map((axis) => `${prefix}position.${axis}`),
  ...QUATERNION_PARTS.map((part) => `${prefix}orientation.${part}`),
];

export const poseCells = ({ position, orientation }: Pose): number[] => [
  ...position,
  ...QUATERNION_PARTS.map((part) => orientation[part]),
];

/** A column that only some results have: its heading, and its cell for a grasp. */
type Column<Of = GraspVerdict> = readonly [heading: string, cellOf: (grasp: Of) => Cell | undefined];

const magnitudeColumns = (
  name: string,
  of: (grasp: GraspVerdict) => Magnitude | null | undefined,
): Column[] => (['mean', 'max'] as const).map((key) => [`${name}.${key}`, (grasp) => of(grasp)?.[key]]);

const scoreColumns = (
  name: string,
  of: (grasp: GraspVerdict) => Gain | RareOutcome | undefined,
): Column[] => [
  [`${name}.probability`, (grasp) => of(grasp)?.probability],
  [`${name}.low`, (grasp) => of(grasp)?.interval[0]],
  [`${name}.high`, (grasp) => of(grasp)?.interval[1]],
];

const MAX_SD_COLUMNS: readonly Column[] = [
  ['maxSd.factor', ({ maxSd }) => maxSd?.factor ?? undefined],
  ['maxSd.low', ({ maxSd }) => maxSd?.interval[0]],
  ['maxSd.high', ({ maxSd }) => maxSd?.interval[1] ?? undefined],
];

const REFINED_COLUMNS: readonly Column[] = [
  ['refined.gain', ({ refined }) => refined?.gain],
  ...poseColumns('refined.').map(
    (heading, i): Column => [heading, ({ refined }) => refined && poseCells(refined.grasp)[i]],
  ),
  ['refined.waypoints', ({ refined }) => refined?.grasp.waypoints && JSON.stringify(refined.grasp.waypoints)],
];

const contactHeading = ({ link, body, isGrip }: GraspContact): string =>
  `${isGrip ? 'grip' : 'contact'}.${link}.${body}`;

/** Three for each contact that any grasp made. */
function contactColumns(grasps: readonly GraspVerdict[]): Column[] {
  const headings = new Set(grasps.flatMap(({ contacts = [] }) => contacts.map(contactHeading)));
  return [...headings].sort().flatMap((heading): Column[] => {
    const find = ({ contacts }: GraspVerdict) => contacts?.find((made) => contactHeading(made) === heading);
    return [
      [`${heading}.share`, (grasp) => grasp.contacts && (find(grasp)?.share ?? 0)],
      ...magnitudeColumns(`${heading}.force`, (grasp) => find(grasp)?.force),
    ];
  });
}

/** Four for each neighbour that any grasp moved. */
function neighbourColumns(grasps: readonly GraspVerdict[]): Column[] {
  const names = new Set(grasps.flatMap(({ neighbours = [] }) => neighbours.map(({ body }) => body)));
  return [...names].sort().flatMap((name): Column[] => {
    const find = ({ neighbours }: GraspVerdict) => neighbours?.find(({ body }) => body === name);
    return [
      ...EFFECTS.map(
        (effect): Column => [
          `neighbour.${name}.${effect}`,
          (grasp) => grasp.neighbours && (find(grasp)?.[effect] ?? 0),
        ],
      ),
      [`neighbour.${name}.distance.mean`, (grasp) => find(grasp)?.distance.mean],
    ];
  });
}

/** One for each actuator, if any grasp has targets of its own. */
const targetColumns = (grasps: readonly Grasp[], key: 'open' | 'close'): Column<Grasp>[] =>
  (grasps.find((grasp) => grasp[key])?.[key] ?? []).map((_, i) => [
    `${key}.${i}`,
    (grasp) => grasp[key]?.[i],
  ]);

function optionalColumns(grasps: readonly GraspVerdict[]): Column[] {
  const ifAnyHas = (key: keyof GraspVerdict, ...columns: Column[]): Column[] =>
    grasps.some((grasp) => grasp[key] !== undefined) ? columns : [];
  const inputs = (grasps.find(({ sensitivity }) => sensitivity)?.sensitivity ?? []).map(({ input }) => input);
  return [
    ...inputs
      .sort()
      .flatMap((name) =>
        (['first', 'total'] as const).map(
          (key): Column => [
            `${key}.${name}`,
            ({ sensitivity }) => sensitivity?.find(({ input }) => input === name)?.[key],
          ],
        ),
      ),
    ...ifAnyHas('object', ['object', ({ object }) => object]),
    ...ifAnyHas('opening', ['opening', ({ opening }) => opening]),
    ...ifAnyHas('score', ['score', ({ score }) => score]),
    ...ifAnyHas('withOthers', ['withOthers', ({ withOthers = 0 }) => withOthers]),
    ...ifAnyHas('unmet', ['released', ({ outcomes }) => outcomes.released]),
    ...[...new Set(grasps.flatMap(({ unmet = {} }) => Object.keys(unmet)))].map(
      (name): Column => [`unmet.${name}`, ({ unmet }) => unmet && (unmet[name] ?? 0)],
    ),
    ...ifAnyHas('waypoints', ['waypoints', ({ waypoints }) => waypoints && JSON.stringify(waypoints)]),
    ...ifAnyHas('disturbed', ['disturbed', ({ disturbed }) => disturbed]),
    ...(['unintendedForce', 'slip', 'turn', 'settling'] as const).flatMap((key) =>
      ifAnyHas(key, ...magnitudeColumns(key, (grasp) => grasp[key])),
    ),
    ...ifAnyHas('failure', ...scoreColumns('failure', ({ failure }) => failure)),
    ...ifAnyHas('maxSd', ...MAX_SD_COLUMNS),
    ...ifAnyHas('refined', ...scoreColumns('refined', ({ refined }) => refined), ...REFINED_COLUMNS),
    ...targetColumns(grasps, 'open'),
    ...targetColumns(grasps, 'close'),
    ...contactColumns(grasps),
    ...neighbourColumns(grasps),
  ];
}

const PLAIN_OUTCOMES = OUTCOMES.filter((outcome) => outcome !== 'released');

/** A row for each grasp. It can be read back as a file of grasps. */
function* graspLines({ grasps }: GraspResult): Generator<string> {
  const inHandColumns = [
    ...poseColumns('inHand.'),
    ...QUANTITIES.slice(0, 2).flatMap((quantity) => AXES.map((axis) => `sd.inHand.${quantity}.${axis}`)),
  ];
  const optional = optionalColumns(grasps);
  yield line([
    'grasp',
    'rank',
    'probability',
    'low',
    'high',
    'samples',
    'failed',
    ...PLAIN_OUTCOMES,
    ...poseColumns(''),
    ...inHandColumns,
    ...optional.map(([heading]) => heading),
  ]);
  for (const [index, grasp] of grasps.entries()) {
    const { rank, probability, interval, samples, failed, outcomes, inHand } = grasp;
    const held = inHand
      ? [
          ...poseCells({ position: inHand.position.mean, orientation: inHand.orientation.mean }),
          ...standardDeviations(inHand.position.covariance),
          ...standardDeviations(inHand.orientation.covariance),
        ]
      : inHandColumns.map(() => '');
    // Screening and a time limit leave grasps untried, and a share of 0 would say that they failed.
    const shareCell = (share: number): Cell => (samples === 0 ? '' : share);
    yield line([
      index,
      rank,
      shareCell(probability),
      ...interval,
      samples,
      failed,
      ...PLAIN_OUTCOMES.map((outcome) => shareCell(outcomes[outcome])),
      ...poseCells(grasp),
      ...held,
      ...optional.map(([, cellOf]) => cellOf(grasp) ?? ''),
    ]);
  }
}

/** The same for scores. */
function* scoreLines({ grasps }: GraspScores): Generator<string> {
  const optional = [
    ...(['object', 'opening'] as const)
      .filter((key) => grasps.some((grasp) => grasp[key] !== undefined))
      .map((key): Column<Grasp> => [key, (grasp) => grasp[key]]),
    ...targetColumns(grasps, 'open'),
  ];
  yield line([
    'grasp',
    'rank',
    'score',
    ...TERMS,
    ...poseColumns(''),
    ...optional.map(([heading]) => heading),
  ]);
  for (const [index, grasp] of grasps.entries())
    yield line([
      ...[index, grasp.rank, grasp.score],
      ...TERMS.map((term) => grasp.terms[term]),
      ...poseCells(grasp),
      ...optional.map(([, cellOf]) => cellOf(grasp) ?? ''),
    ]);
}

/** A row for each frame. */
function* replayLines({ trajectory }: GraspReplay): Generator<string> {
  const names = Object.keys(trajectory[0].bodies);
  const joints = Object.keys(trajectory[0].hand.joints);
  yield line([
    'time',
    'phase',
    ...poseColumns('hand.'),
    'hand.opening',
    ...stateColumns(names.map((name) => ({ name }))),
    ...joints.map((joint) => `hand.joints.${joint}`),
    'hand.gripForce',
    'hand.unintendedForce',
  ]);
  for (const { time, phase, hand, bodies, contacts } of trajectory)
    yield line([
      time,
      phase,
      ...poseCells(hand),
      hand.opening,
      ...names.flatMap((name) => flattenState(bodies[name])),
      ...joints.map((joint) => hand.joints[joint]),
      totalForce(contacts, 'grip'),
      totalForce(contacts, 'unintended'),
    ]);
}

/** The contents of the file `out`: JSON if its name says so, and otherwise CSV. */
export function textOf(
  result: GraspResult | GraspReplay | GraspPosterior | GraspScores,
  file: string,
): string {
  if (isJsonFile(file) || 'posterior' in result) return `${JSON.stringify(result)}\n`;
  if ('trajectory' in result) return [...replayLines(result)].join('');
  return [...(result.method === ANALYTIC ? scoreLines(result) : graspLines(result))].join('');
}
