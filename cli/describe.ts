/** Results as tables for people. */
import type { BodyOutcome, Estimate, Outcome, PackResult } from '../index.ts';
import { counted, fixed, formatTable, significant } from './print.ts';

const DEGREES = 180 / Math.PI;

/** Enough decimals to show two digits of the largest error, within what single precision can mean. */
function decimalsFor(error: number): number {
  return error === 0 ? 4 : Math.min(6, Math.max(0, 1 - Math.floor(Math.log10(error))));
}

function estimateRows(label: string, unit: string, estimate: Estimate, factor = 1): string[][] {
  const { mean, standardError, covariance, quantiles } = estimate;
  const decimals = decimalsFor(factor * Math.max(...standardError));
  const text = (value: number) => fixed(factor * value, decimals);
  return ['x', 'y', 'z'].map((axis, i) => [
    i === 0 ? `  ${label} (${unit})` : '',
    axis,
    `${text(mean[i])} ± ${text(standardError[i])}`,
    ...[Math.sqrt(covariance[i][i]), quantiles['0.025'][i], quantiles['0.975'][i]].map(text),
  ]);
}

function describeBody(name: string, body: BodyOutcome): string {
  const { position, orientation, velocity, angularVelocity } = body;
  const parts = Object.entries(orientation.mean).map(
    ([part, value]) => `${part}: ${Number(fixed(value, 4))}`,
  );
  const quaternion = `{${parts.join(', ')}}`;
  const isCertain = Object.values(body).every(({ covariance }: Estimate) =>
    covariance.flat().every((entry) => entry === 0),
  );
  if (isCertain && [...velocity.mean, ...angularVelocity.mean].every((speed) => speed === 0))
    return `${name}: at rest at [${position.mean.map((x) => Number(fixed(x, 6))).join(', ')}] m, orientation ${quaternion}`;
  const rows = [
    [name, '', 'mean ± std. error', 'sd', '2.5%', '97.5%'],
    ...estimateRows('position', 'm', position),
    ...estimateRows('velocity', 'm/s', velocity),
    ...estimateRows('angular velocity', 'rad/s', angularVelocity),
    ...estimateRows('turn from the mean', 'deg', { ...orientation, mean: [0, 0, 0] }, DEGREES),
  ];
  return `${formatTable(rows, 2)}\n  mean orientation ${quaternion}`;
}

function describeEvents(events: Outcome['events']): string[] {
  const rows = Object.entries(events).map(
    ([
      name,
      {
        probability,
        interval: [low, high],
      },
    ]) => {
      const percent = (share: number) => `${fixed(100 * share, decimalsFor(50 * (high - low)))}%`;
      return [`  ${name}`, percent(probability), `${percent(low)} to ${percent(high)}`];
    },
  );
  return rows.length === 0 ? [] : [formatTable([['events', 'probability', '95% interval'], ...rows])];
}

export function describeOutcome(outcome: Outcome): string {
  const { samples, failed, backend, adapter, seconds } = outcome;
  const count = counted(samples, 'sample') + (failed > 0 ? ` (${failed} failed)` : '');
  const place = backend.toUpperCase() + (adapter ? ` (${adapter})` : '');
  return [
    `${count} on the ${place} in ${significant(seconds.simulate, 2)} s, after ${significant(seconds.prepare, 2)} s of preparation`,
    ...Object.entries(outcome.bodies).map(([name, body]) => describeBody(name, body)),
    ...describeEvents(outcome.events),
  ].join('\n\n');
}

export function describePacking({
  spheres,
  fill,
  volume,
  centerOfMass,
  inertia,
  surfaceGap,
  seconds,
}: PackResult): string {
  const list = (values: readonly number[], scale: number) =>
    `[${values.map((value) => significant(Math.abs(value) < 1e-9 * scale ? 0 : value)).join(', ')}]`;
  const radii = [spheres[spheres.length - 1][3], spheres[0][3]].map((radius) => significant(radius, 3));
  const rows = [
    ['fill', `${fixed(100 * fill, 1)}% of the volume`],
    ['radii', `${radii.join(' to ')} m`],
    [
      'surface gap',
      `${significant(surfaceGap.mean, 3)} m on average, ${significant(surfaceGap.max, 3)} m at most`,
    ],
    ['volume', `${significant(volume)} m³`],
    ['centre of mass', `${list(centerOfMass, Math.cbrt(volume))} m`],
    ...inertia.map((row, i) => [
      i === 0 ? 'inertia at 1 kg/m³' : '',
      `${list(row, row[i])}${i === 0 ? ' kg m²' : ''}`,
    ]),
  ];
  return `${counted(spheres.length, 'sphere')} in ${significant(seconds.prepare, 2)} s\n\n${formatTable(rows, 2)}`;
}
