/** Rare events and the answers to the inverse questions, for a person. */

import type {
  EventOutcome,
  Gain,
  GraspResult,
  MaxSd,
  RareOutcome,
  RareWorld,
  RefinedGrasp,
  SampledOutcome,
  SubsetOutcome,
} from '../src/index.ts';
import { replayArgument } from '../src/report/flag.ts';
import { counted, fixed, formatTable, percent, significant } from './print.ts';

/** Of a world's variates, only those that are at least this unusual are named, and only so many. */
const SHOWN = { sigmas: 0.5, most: 4 };

const small = (probability: number): string =>
  probability > 0 && probability < 0.001 ? probability.toExponential(1) : significant(probability, 3);

/** The cells for a probability and its interval. */
const rareCells = ({ probability, interval }: EventOutcome): string[] => [
  probability > 0 ? small(probability) : 'never seen',
  interval.map(small).join(' to '),
];

function describeWorld({ sigmas }: RareWorld): string {
  const unusual = Object.entries(sigmas).filter(([, z]) => Math.abs(z) >= SHOWN.sigmas);
  const named = unusual
    .slice(0, SHOWN.most)
    .map(([name, z]) => `${name} ${z > 0 ? '+' : ''}${fixed(z, 1)} σ`);
  return named.join(', ') || 'nothing unusual';
}

/** The modes of several events, each under its label. */
function modeTable(heading: string, events: readonly (readonly [label: string, RareOutcome])[]): string[] {
  const rows = events.flatMap(([label, { modes }]) =>
    modes.map((mode, i) => [
      i === 0 ? `  ${label}` : '',
      describeWorld(mode),
      mode.cause ?? '',
      `${fixed(100 * mode.share, 0)}%`,
    ]),
  );
  return rows.length > 0 ? [formatTable([[heading, 'likeliest world', '', 'share'], ...rows], 3)] : [];
}

export function describeRareEvents({ events, step }: SubsetOutcome): string[] {
  const rarer = Object.entries(events).map(([name, event]) =>
    event.complement
      ? ([`not ${name}`, { ...event, ...event.complement }] as const)
      : ([name, event] as const),
  );
  const rows = rarer.map(([label, event]) => [`  ${label}`, ...rareCells(event), `${event.levels}`]);
  const modes = modeTable('how', rarer);
  const halvings = Math.max(...rarer.map(([, event]) => event.halvings));
  const flag = halvings > (step?.halvedFrom.length ?? 0) ? ` --halvings ${halvings}` : '';
  return [
    formatTable([['events', 'probability', '95% interval', 'levels'], ...rows]),
    ...modes.map(
      (table) =>
        `${table}\n--likeliest FILE.csv writes these worlds, and --inputs FILE.csv${flag} replays them`,
    ),
  ];
}

function describeMaxSd({ factor, interval: [low, high], sd }: MaxSd): string {
  if (factor === null)
    return `no limit was found, and ${significant(low, 3)} times the stated deviations will do`;
  if (factor === 0) return 'no deviation is small enough';
  const values = Object.entries(sd).map(([name, value]) => [`  ${name}`, significant(value ?? 0, 3)]);
  const range =
    high === null ? `${significant(low, 3)} or more` : `${significant(low, 3)} to ${significant(high, 3)}`;
  return `the deviations may be ${significant(factor, 3)} times those stated (95%: ${range}), in SI units:\n${formatTable(values)}`;
}

const describeGain = ({ before, probability, gain, gainInterval, samples }: Gain): string =>
  `from ${percent(before.probability)} to ${percent(probability)} on ${counted(samples, 'fresh sample')}, a gain of ${percent(gain)} (95%: ${gainInterval.map(percent).join(' to ')})`;

export function describeAnswers({ maxSd, refined }: Pick<SampledOutcome, 'maxSd' | 'refined'>): string[] {
  const means = Object.entries(refined?.inputs ?? {}).map(([name, value]) => [
    `  ${name}`,
    significant(value, 5),
  ]);
  return [
    ...(maxSd ? [`For the probability wanted of ${maxSd.event}, ${describeMaxSd(maxSd)}`] : []),
    ...(refined
      ? [`With these means ${refined.event} goes ${describeGain(refined)}:\n${formatTable(means)}`]
      : []),
  ];
}

function describeFailures(failures: readonly (readonly [grasp: number, RareOutcome])[]): string[] {
  if (failures.length === 0) return [];
  const rows = failures.map(([grasp, failure]) => [`  ${grasp}`, ...rareCells(failure), `${failure.levels}`]);
  const hints = failures.flatMap(([grasp, { likeliest, halvings }]) =>
    likeliest && likeliest.distance > 0
      ? `To follow the likeliest failure, add --replay ${replayArgument({ grasp, sigmas: likeliest.sigmas })} --halvings ${halvings}`
      : [],
  );
  const modes = modeTable(
    'grasp',
    failures.map(([grasp, failure]) => [`${grasp}`, failure]),
  );
  return [
    formatTable([['grasp', 'fails with probability', '95% interval', 'levels'], ...rows]),
    ...modes.map((table) => [table, ...hints.slice(0, 1)].join('\n')),
  ];
}

function describeRefined(index: number, refined: RefinedGrasp): string {
  const { grasp, shift, turn, probability, samples } = refined;
  if (shift + turn === 0)
    return `Nothing near grasp ${index} did better. It has ${percent(probability)} on ${counted(samples, 'fresh sample')}`;
  const moved = `${fixed(1000 * shift, 1)} mm${turn > 0 ? ` and ${fixed((180 / Math.PI) * turn, 1)}°` : ''}`;
  const entry = JSON.stringify(grasp, (_, value) =>
    typeof value === 'number' ? Number(value.toFixed(5)) : value,
  );
  return `Refined by ${moved}, grasp ${index} goes ${describeGain(refined)}:\n  ${entry}`;
}

/** Of the grasps that are `shown`. */
export function describeGraspAnswers({ grasps }: GraspResult, shown: readonly number[]): string[] {
  const failures = shown.flatMap((index) => {
    const { failure } = grasps[index];
    return failure ? [[index, failure] as const] : [];
  });
  return [
    ...describeFailures(failures),
    ...shown.flatMap((index) => {
      const { maxSd, refined } = grasps[index];
      return [
        ...(maxSd ? [`For the probability wanted of grasp ${index}, ${describeMaxSd(maxSd)}`] : []),
        ...(refined ? [describeRefined(index, refined)] : []),
      ];
    }),
  ];
}
