/** What some observations have taught, for a person. */

import type { ExplainedPosterior } from '../engine/posterior.ts';
import type { GraspPosterior, Posterior, UpdatedMeasure } from '../src/index.ts';
import { counted, fixed, formatTable, percent, significant } from './print.ts';

/** The units that people read best, by SI unit. */
const SHOWN: Readonly<Record<string, readonly [unit: string, factor: number]>> = {
  m: ['mm', 1000],
  rad: ['deg', 180 / Math.PI],
};

/** Whether it varies by more than the simulation's own noise: 10⁻⁵ in SI units, and 0.01%. */
const varies = ({ mean, sd }: UpdatedMeasure['prior']): boolean => sd > 1e-5 && sd > 1e-4 * Math.abs(mean);

function measureTable(heading: string, measures: Readonly<Record<string, UpdatedMeasure>>): string[] {
  const rows = Object.entries(measures)
    .filter(([, { prior }]) => varies(prior))
    .map(([name, { unit: si, prior, mean, sd, quantiles }]) => {
      const [unit, factor] = SHOWN[si] ?? [si, 1];
      const decimals = Math.min(6, Math.max(0, 2 - Math.floor(Math.log10(factor * prior.sd))));
      const text = (value: number): string => fixed(factor * value, decimals);
      return [
        `  ${name}${unit && ` (${unit})`}`,
        ...[prior, { mean, sd }].map((own) => `${text(own.mean)} ± ${text(own.sd)}`),
        `${text(quantiles['0.025'])} to ${text(quantiles['0.975'])}`,
      ];
    });
  return rows.length > 0
    ? [formatTable([[heading, 'prior ± sd', 'posterior ± sd', '95% between'], ...rows])]
    : [];
}

function positionTable({ bodies }: ExplainedPosterior): string[] {
  const rows = Object.entries(bodies).flatMap(([name, { position }]) => {
    const parts = position.mean.map((mean, i) => ({ mean, sd: Math.sqrt(position.covariance[i][i]) }));
    const cells = parts.map(({ mean, sd }) => `${fixed(1000 * mean, 1)} ± ${fixed(1000 * sd, 1)}`);
    return parts.some(varies) ? [[`  ${name}`, ...cells]] : [];
  });
  return rows.length > 0 ? [formatTable([['end position (mm)', 'x ± sd', 'y ± sd', 'z ± sd'], ...rows])] : [];
}

export function describePosterior(posterior: Posterior): string[] {
  if (!posterior.explained) return ['No sample explains the observations.'];
  const { effectiveSamples, inputs, measures } = posterior;
  const events = Object.entries(posterior.events)
    .filter(([, { prior }]) => prior > 0)
    .map(([name, { prior, probability, interval }]) => [
      `  ${name}`,
      ...[prior, probability].map(percent),
      interval.map(percent).join(' to '),
    ]);
  return [
    `Given the observations, from ${counted(Math.round(effectiveSamples), 'effective sample')}:`,
    ...measureTable('inputs', inputs),
    ...positionTable(posterior),
    ...measureTable('measures', measures),
    ...(events.length > 0
      ? [formatTable([['events', 'prior', 'posterior', '95% interval'], ...events])]
      : []),
  ];
}

export function describeGraspPosterior({ tried, samples, seconds, posterior }: GraspPosterior): string {
  const effort = `${counted(samples, 'sample')} of grasp ${tried} in ${significant(seconds.simulate, 2)} s`;
  return [effort, ...describePosterior(posterior)].join('\n\n');
}
