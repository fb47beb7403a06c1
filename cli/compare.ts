import { Command } from 'commander';
import { SURROGATES } from '../engine/outcome.ts';
import { FITS } from '../src/compare/fits.ts';
import type { CompareOptions, Comparison, Verdict } from '../src/index.ts';
import { addCommonFlags, addSceneArgument, type CommonFlags, parseList, parseNumber } from './flags.ts';
import { interruption } from './interrupt.ts';
import { counted, fixed, formatTable, percent, printResult, significant, withProgressBar } from './print.ts';

const duration = (seconds: number): string =>
  seconds < 1 ? `${significant(1000 * seconds, 3)} ms` : `${significant(seconds, 3)} s`;

const distances = (hellinger: Verdict['hellinger']): string[] => FITS.map((fit) => fixed(hellinger[fit], 3));

function distanceTable({ methods, reference }: Comparison): string {
  const rows = Object.entries(methods).flatMap(([method, verdict]) => {
    const { seconds, hellinger, energy, trust, sobolInSameTime: sobol } = verdict;
    const bodies = Object.entries(verdict.bodies);
    return [
      [method, duration(seconds), ...distances(hellinger), significant(energy, 2), trust?.toFixed(2) ?? ''],
      ...(bodies.length > 1 ? bodies : []).map(([name, body]) => [
        `  ${name}`,
        '',
        ...distances(body.hellinger),
        significant(body.energy, 2),
      ]),
      [`  Sobol in that time (${significant(sobol.samples, 2)})`, '', ...distances(sobol.hellinger)],
    ];
  });
  return formatTable([
    ['Hellinger distance', 'time', ...FITS, 'energy (m)', 'trust'],
    ...rows,
    ["the reference's noise", '', ...distances(reference.noiseFloorByFit)],
  ]);
}

function worthTable({ methods }: Comparison): string {
  const rows = Object.entries(methods).map(([method, { worth, worthIsLowerBound, worthSeconds }]) => [
    method,
    ...(['random', 'sobol'] as const).flatMap((rival) => [
      (worthIsLowerBound[rival] ? '≥ ' : '') + worth[rival].toLocaleString('en'),
      duration(worthSeconds[rival]),
    ]),
  ]);
  return formatTable([
    ['as close on the full fit', 'random samples', 'time', 'Sobol samples', 'time'],
    ...rows,
  ]);
}

function eventTable({ methods, reference }: Comparison): string {
  const verdicts = Object.values(methods);
  return formatTable([
    ['events', 'reference', ...Object.keys(methods)],
    ...Object.keys(reference.events).map((name) => [
      `  ${name}`,
      ...[reference, ...verdicts].map(({ events }) => percent(events[name])),
    ]),
    ['mean error', '', ...verdicts.map(({ eventError = Number.NaN }) => percent(eventError))],
    ['  in', '', ...verdicts.map(({ secondsWithEvents = 0 }) => duration(secondsWithEvents))],
    [
      '  of Sobol in that time',
      '',
      ...verdicts.map(({ sobolInSameTime }) => percent(sobolInSameTime.eventError ?? Number.NaN)),
    ],
  ]);
}

function describeComparison(comparison: Comparison): string {
  const { reference, sampling, methods, refused } = comparison;
  const failed = reference.failed > 0 ? ` (${reference.failed} failed)` : '';
  const absent = Object.keys(refused);
  return [
    `Against ${counted(reference.samples, 'sample')}${failed}, which take ${duration(sampling.secondsPerSample)} each on one thread`,
    distanceTable(comparison),
    ...(Object.keys(methods).length > 0 ? [worthTable(comparison)] : []),
    ...(Object.keys(reference.events).length > 0 ? [eventTable(comparison)] : []),
    ...(absent.length > 0 ? [`No result from ${absent.join(', ')}`] : []),
  ].join('\n\n');
}

export function compareCommand(): Command {
  const command = new Command('compare').description(
    'measure the surrogates against sampling, on a scene or a grasp task',
  );
  return addCommonFlags(addSceneArgument(command))
    .option('--methods <names>', `which to measure (default: ${SURROGATES})`, parseList)
    .option(
      '--resolution <n>',
      'for mixture and analytic: how many Gaussians to split the inputs into',
      parseNumber,
    )
    .option(
      '--floor <share>',
      "deviation added to both sides, as a share of a body's size and in radians (default: 0.001)",
      parseNumber,
    )
    .action(async (scene: string, { json, ...options }: CommonFlags & CompareOptions) => {
      const { compare } = await import('../src/index.ts');
      const comparison = await withProgressBar((onProgress) =>
        compare(scene, { ...options, onProgress, signal: interruption }),
      );
      printResult(comparison, json, describeComparison);
    });
}
