/** A scene's result as tables for people. */

import { hasSamples } from '../engine/outcome.ts';
import type { Conditioned } from '../engine/posterior.ts';
import { describeVolumes } from '../scene/clouds/volumes.ts';
import type {
  BodyMoments,
  Estimate,
  EventOutcome,
  MeasureOutcome,
  Moments,
  Outcome,
  SampledOutcome,
  Snapshot,
  StablePoses,
  StepReport,
} from '../src/index.ts';
import { describePosterior } from './describe-posterior.ts';
import { describeAnswers, describeRareEvents } from './describe-rare.ts';
import { counted, fixed, formatTable, milliseconds, percent, percentTo, significant } from './print.ts';

const DEGREES = 180 / Math.PI;

/** Enough decimals to show two digits of the largest error, within what single precision can mean. */
function decimalsFor(error: number): number {
  return error === 0 ? 4 : Math.min(6, Math.max(0, 1 - Math.floor(Math.log10(error))));
}

const deviations = ({ covariance }: Moments<unknown>): number[] =>
  covariance.map((row, i) => Math.sqrt(row[i]));

function estimateRows(label: string, unit: string, estimate: Moments | Estimate, factor = 1): string[][] {
  const [mean, sd] = [estimate.mean, deviations(estimate)];
  const errors = 'standardError' in estimate ? estimate.standardError : sd.map((deviation) => deviation / 10);
  const decimals = decimalsFor(factor * Math.max(...errors));
  const text = (value: number) => fixed(factor * value, decimals);
  const cells = (i: number): string[] =>
    'standardError' in estimate
      ? [
          `${text(mean[i])} ± ${text(errors[i])}`,
          ...[sd[i], estimate.quantiles['0.025'][i], estimate.quantiles['0.975'][i]].map(text),
        ]
      : [mean[i], sd[i]].map(text);
  return ['x', 'y', 'z'].map((axis, i) => [i === 0 ? `  ${label} (${unit})` : '', axis, ...cells(i)]);
}

function describeBody(name: string, body: BodyMoments): string {
  const { position, orientation, velocity, angularVelocity } = body;
  const parts = Object.entries(orientation.mean).map(
    ([part, value]) => `${part}: ${Number(fixed(value, 4))}`,
  );
  const quaternion = `{${parts.join(', ')}}`;
  const isCertain = Object.values(body).every(({ covariance }: Moments) =>
    covariance.flat().every((entry) => entry === 0),
  );
  if (isCertain && [...velocity.mean, ...angularVelocity.mean].every((speed) => speed === 0))
    return `${name}: at rest at [${position.mean.map((x) => Number(fixed(x, 6))).join(', ')}] m, orientation ${quaternion}`;
  const rows = [
    [
      name,
      '',
      ...('standardError' in position ? ['mean ± std. error', 'sd', '2.5%', '97.5%'] : ['mean', 'sd']),
    ],
    ...estimateRows('position', 'm', position),
    ...estimateRows('velocity', 'm/s', velocity),
    ...estimateRows('angular velocity', 'rad/s', angularVelocity),
    ...estimateRows('turn from the mean', 'deg', { ...orientation, mean: [0, 0, 0] }, DEGREES),
  ];
  return `${formatTable(rows, 2)}\n  mean orientation ${quaternion}`;
}

function describeEvents(events: Outcome['events']): string[] {
  const rows = Object.entries<Partial<EventOutcome>>(events).map(([name, { probability = 0, interval }]) => {
    const decimals =
      interval && interval[1] > interval[0] ? decimalsFor(50 * (interval[1] - interval[0])) : 0;
    const [value, ...ends] = [probability, ...(interval ?? [])].map((share) => percentTo(share, decimals));
    return [`  ${name}`, value, ...(interval ? [ends.join(' to ')] : [])];
  });
  if (rows.length === 0) return [];
  return [formatTable([['events', 'probability', '95% interval'].slice(0, rows[0].length), ...rows])];
}

/** The rest are in the JSON output. */
const MAX_POSES = 20;

function describeStablePoses({ body, poses, moving }: StablePoses): string {
  const rows = poses
    .slice(0, MAX_POSES)
    .map(({ probability, interval, down, height, spread, example }) => [
      `  ${down.map((part) => fixed(part, 3).padStart(6)).join(' ')}`,
      percent(probability),
      interval.map(percent).join(' to '),
      fixed(1000 * height, 1),
      fixed(DEGREES * spread, 0),
      `${example}`,
    ]);
  return formatTable([
    [
      `stable poses of ${body}, by what is down`,
      'probability',
      '95% interval',
      'height (mm)',
      'spread (deg)',
      'sample',
    ],
    ...rows,
    ...(poses.length > MAX_POSES ? [[`  and ${poses.length - MAX_POSES} more`]] : []),
    ...(moving > 0 ? [['  still moving', percent(moving)]] : []),
  ]);
}

/** The positions of the bodies that are uncertain at the end, as mean ± sd in each of several distributions. */
function describePositions(
  heading: string,
  { bodies }: Outcome,
  rows: readonly (readonly [label: string, moments: Pick<Snapshot, 'bodies'>])[],
): string {
  const names = Object.keys(bodies).filter((name) => Math.max(...deviations(bodies[name].position)) > 0);
  const cell = ({ position }: BodyMoments): string => {
    const decimals = decimalsFor(Math.max(...deviations(position)));
    return deviations(position)
      .map((sd, i) => `${fixed(position.mean[i], decimals)} ± ${fixed(sd, decimals)}`)
      .join(', ');
  };
  return formatTable([
    [heading, ...names.map((name) => `${name}: x, y, z ± sd (m)`)],
    ...rows.map(([label, moments]) => [`  ${label}`, ...names.map((name) => cell(moments.bodies[name]))]),
  ]);
}

function describeEffort(outcome: Outcome): string {
  const failed = outcome.failed > 0 ? ` (${outcome.failed} failed)` : '';
  if (hasSamples(outcome)) {
    const { method, samples, rollouts } = outcome;
    const inAll = rollouts === undefined ? '' : `, and ${counted(rollouts, 'rollout')} in all`;
    return `${counted(samples, 'sample')}${method === 'subset' ? ' in each level' : ''}${inAll}${failed}`;
  }
  const trust = outcome.trust === undefined ? '' : `, trust ${fixed(outcome.trust, 2)},`;
  const work = outcome.filters ? counted(outcome.filters, 'filter') : counted(outcome.rollouts, 'rollout');
  return `${outcome.method}${trust} from ${work}${failed}`;
}

type Measures = Readonly<Record<string, MeasureOutcome>>;

/** The rest are in the JSON and CSV outputs. */
const isOfInterest = ([name, { mean, sd }]: [string, MeasureOutcome]): boolean =>
  (mean !== 0 || sd !== 0) && !/^solver\.|\.(torque|impulse|center)\.[xyz]$/.test(name);

const labelOf = (name: string, unit: string): string => (unit ? `${name} (${unit})` : name);

function describeMeasures(measures: Measures): string {
  const rows = Object.entries(measures)
    .filter(isOfInterest)
    .map(([name, { unit, mean, standardError, sd, quantiles }]) => [
      `  ${labelOf(name, unit)}`,
      `${significant(mean, 4)} ± ${significant(standardError, 2)}`,
      ...[sd, quantiles['0.025'], quantiles['0.975']].map((value) => significant(value, 3)),
    ]);
  return formatTable([['measures', 'mean ± std. error', 'sd', '2.5%', '97.5%'], ...rows]);
}

/** The mean force of the particles on each body that has moved, at each recorded time. */
function describeMeasuresOverTime(trajectory: readonly Snapshot[]): string[] {
  const [first, last] = [trajectory[0], trajectory.at(-1)];
  if (!last?.measures) return [];
  const hasMoved = (name: string): boolean =>
    String(first.bodies[name].position.mean) !== String(last.bodies[name].position.mean);
  const names = Object.keys(last.bodies).filter(
    (name) => hasMoved(name) && last.measures?.[`${name}.peakForce`]?.mean,
  );
  const rows = trajectory.map(({ time, measures = {} }) => [
    `  ${time} s`,
    ...names.map((name) =>
      ['x', 'y', 'z'].map((axis) => significant(measures[`${name}.force.${axis}`].mean, 3)).join(', '),
    ),
  ]);
  return names.length > 0
    ? [
        formatTable([
          ['mean force of the particles', ...names.map((name) => `${name}: x, y, z (N)`)],
          ...rows,
        ]),
      ]
    : [];
}

/** No more columns than this fit a terminal. */
const MAX_COLUMNS = 6;

/** The mean loads on joints, and the progress of vehicles, at each recorded time. */
function describeMachinesOverTime(trajectory: readonly Snapshot[]): string[] {
  const columns = Object.entries(trajectory.at(-1)?.measures ?? {})
    .filter(([name]) => /\.(travel|load|slip|sinkage|pinLoad)$/.test(name))
    .slice(0, MAX_COLUMNS);
  const rows = trajectory.map(({ time, measures = {} }) => [
    `  ${time} s`,
    ...columns.map(([name]) => significant(measures[name].mean, 3)),
  ]);
  return columns.length > 0
    ? [formatTable([['means', ...columns.map(([name, { unit }]) => labelOf(name, unit))], ...rows])]
    : [];
}

function lengthOf({ timestep, halvedFrom }: StepReport): string {
  const later = halvedFrom.filter((from) => from > 0);
  const stated =
    halvedFrom.length > 0 ? `, refined from ${milliseconds(timestep * 2 ** halvedFrom.length)}` : '';
  return later.length > 0
    ? `${milliseconds(timestep * 2 ** later.length)} at first and ${milliseconds(timestep)} from sample ${later.at(-1)}`
    : milliseconds(timestep) + stated;
}

function describeStep({ step }: Pick<SampledOutcome, 'step'>): string[] {
  if (!step) return [];
  const { pairs = 0, errors } = step;
  if (!errors)
    return [`Time step: ${lengthOf(step)}. It was not checked, so the error bars cover sampling alone.`];
  const positions = Object.values(errors.bodies).flatMap(({ position }) => position);
  const events = Object.values(errors.events);
  const largest = [
    ...(positions.length > 0 ? [`${significant(Math.max(...positions), 2)} m in a position`] : []),
    ...(events.length > 0 ? [`${significant(100 * Math.max(...events), 2)}% in a probability`] : []),
  ];
  const left =
    largest.length > 0 ? ` The error bars include its error: at most ${largest.join(' and ')}.` : '';
  return [
    `Time step: ${lengthOf(step)}, checked against a shorter one on ${counted(pairs, 'world')}.${left}`,
  ];
}

export function describeOutcome(outcome: Outcome & Conditioned): string {
  const { backend, adapter, seconds, trajectory = [] } = outcome;
  const device = backend.toUpperCase() + (adapter ? ` (${adapter})` : '');
  const components = (!hasSamples(outcome) && outcome.components) || [];
  const modes = components.map((part) => [`${fixed(100 * part.weight, 1)}%`, part] as const);
  const times = trajectory.map((snapshot) => {
    const trust = snapshot.trust === undefined ? '' : `, trust ${fixed(snapshot.trust, 2)}`;
    return [`${snapshot.time} s${trust}`, snapshot] as const;
  });
  return [
    `${describeEffort(outcome)} on the ${device} in ${significant(seconds.simulate, 2)} s, after ${significant(seconds.prepare, 2)} s of preparation`,
    ...(times.length > 0 ? [describePositions('on the way', outcome, times)] : []),
    ...describeMeasuresOverTime(trajectory),
    ...describeMachinesOverTime(trajectory),
    ...Object.entries(outcome.bodies).map(([name, body]) => describeBody(name, body)),
    ...describeVolumes(outcome),
    ...(modes.length > 1 ? [describePositions('components', outcome, modes)] : []),
    ...(hasSamples(outcome) && outcome.measures ? [describeMeasures(outcome.measures)] : []),
    ...('stablePoses' in outcome && outcome.stablePoses ? [describeStablePoses(outcome.stablePoses)] : []),
    ...(outcome.method === 'subset' ? describeRareEvents(outcome) : describeEvents(outcome.events)),
    ...(hasSamples(outcome) ? [...describeAnswers(outcome), ...describeStep(outcome)] : []),
    ...(outcome.posterior ? describePosterior(outcome.posterior) : []),
  ].join('\n\n');
}
