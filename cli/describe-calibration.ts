/** Calibrations for a person. */

import type { ReliabilityBin } from '../src/calibrate/robot/scores.ts';
import type { Calibration, PoseCalibration, RobotCalibrationResult } from '../src/index.ts';
import { counted, fixed, formatTable, significant } from './print.ts';

const effortOf = ({ rollouts, failed, seconds }: Calibration | RobotCalibrationResult): string =>
  `${counted(rollouts, 'rollout')}${failed > 0 ? ` (${failed} failed)` : ''} in ${significant(seconds.simulate, 2)} s`;

export function describeSceneCalibration(result: Calibration): string {
  const { parameters, fitted, heldOut } = result;
  const laws = Object.entries(parameters).map(([name, { unit, mean, sd }]) => [
    `  ${name}${unit && ` (${unit})`}`,
    significant(mean, 3),
    significant(sd, 2),
  ]);
  const shown = (value: number | undefined, factor = 1): string =>
    value === undefined ? '' : significant(factor * value, 3);
  const accuracies = Object.entries({ fitted, 'held out': heldOut }).flatMap(([name, found]) =>
    found
      ? [
          [
            `  ${name}`,
            `${found.trials}`,
            shown(found.positionError),
            shown(found.rotationError, 180 / Math.PI),
            shown(found.coverage, 100),
            shown(found.radius),
          ],
        ]
      : [],
  );
  return [
    effortOf(result),
    formatTable([['parameters', 'mean', 'sd'], ...laws]),
    formatTable([
      ['trials', 'count', 'off by (m)', '(deg)', 'in their 90% regions (%)', 'of radius (m)'],
      ...accuracies,
    ]),
  ].join('\n\n');
}

/** For each quantity: what it is, and the factor and unit that it is shown with. */
const ROBOT_ROWS = [
  ['handPositionSd', 'further hand error, sd (mm)', 1000],
  ['handOrientationSd', 'and in orientation (deg)', 180 / Math.PI],
  ['approachOffset', 'overshoot of the approach (mm)', 1000],
  ['frictionFactor', "factor on the hand's friction", 1],
  ['forceFactor', 'factor on the grip force', 1],
  ['stiffnessFactor', "factor on the wrist's stiffness", 1],
  ['floor', 'holds if simulation says never (%)', 100],
  ['ceiling', 'holds if simulation says always (%)', 100],
] as const;

const PLOT_WIDTH = 40;

const percent = (share: number): string => fixed(100 * share, 0);

/** A line of the reliability plot, from 0 to 1. */
function plotOf({ predicted, observed, interval }: ReliabilityBin): string {
  const at = (share: number): number => Math.round(share * PLOT_WIDTH);
  const cells = Array<string>(PLOT_WIDTH + 1)
    .fill(' ')
    .fill('-', at(interval[0]), at(interval[1]) + 1);
  cells[at(predicted)] = '|';
  cells[at(observed)] = at(observed) === at(predicted) ? '⊕' : 'o';
  return `[${cells.join('')}]`;
}

export function describeRobotCalibration(result: RobotCalibrationResult): string {
  const { trials, held, effectiveTrials, parameters, folds, scores, reliability } = result;
  const worth =
    Math.round(effectiveTrials) < trials ? `, worth ${Math.round(effectiveTrials)} independent ones` : '';
  const quantities = ROBOT_ROWS.map(([name, label, factor]) => {
    const { median, interval, prior } = parameters[name];
    const shown = (value: number): string => significant(factor * value, 2);
    return [
      `  ${label}`,
      shown(median),
      ...[interval, prior].map((bounds) => bounds.map(shown).join(' to ')),
    ];
  });
  const models = Object.entries(scores).map(([model, { brier, auc, logLoss }]) => [
    `  ${model}`,
    ...[brier, auc, logLoss].map((score) => fixed(score, 3)),
  ]);
  const bins = reliability.map((bin) => [
    `  ${percent(bin.from)}–${percent(bin.to)}%`,
    `${bin.trials}`,
    `${percent(bin.predicted)}%`,
    `${percent(bin.observed)}%`,
    plotOf(bin),
  ]);
  return [
    `${counted(trials, 'trial')}, of which ${held} held${worth}. ${effortOf(result)}`,
    formatTable([['the robot', 'median', '95% sure', 'before the trials'], ...quantities]),
    formatTable([
      [`cross-validated, ${folds.count} folds by ${folds.by}`, 'Brier', 'AUC', 'log loss'],
      ...models,
    ]),
    formatTable([
      ['reliability', 'trials', 'predicted', 'held', '| predicted, o held, - 95% sure; 0 to 100%'],
      ...bins,
    ]),
  ].join('\n\n');
}

export function describePoseCalibration({
  errorModel,
  pairs,
  unmatched,
  widening,
  heldOut,
}: PoseCalibration): string {
  const shown = ({ across, along }: Readonly<Record<'across' | 'along', unknown>>, factor: number) =>
    [across, along].map((sd) => significant(factor * Number(sd), 2));
  const components = errorModel.components.map(({ weight = 1, position, orientation, flip }, i) => [
    `  ${i + 1}${flip ? `, flipped about ${flip}` : ''}`,
    fixed(100 * weight, 1),
    ...shown(position, 1000),
    ...(orientation === 'uniform' ? ['any', 'any'] : shown(orientation, 180 / Math.PI)),
  ]);
  const scores = Object.entries({ 'this model': heldOut.model, 'one Gaussian': heldOut.gaussian }).flatMap(
    ([name, own]) =>
      own ? [[`  ${name}`, fixed(own.logScore, 1), percent(own.coverage50), percent(own.coverage90)]] : [],
  );
  return [
    `${counted(pairs, 'estimate')} paired with true poses. Left over: ${counted(unmatched.estimates, 'estimate')} and ${counted(unmatched.truth, 'true pose')}.`,
    formatTable([
      ['components', 'share (%)', 'sd across the ray (mm/m)', 'along', 'turn across (deg)', 'along'],
      ...components,
    ]),
    `Student's t with ${errorModel.dof} degrees of freedom, widened ${widening.factor} times.${errorModel.byScore ? " The shares depend on an estimate's score." : ''}`,
    formatTable([
      [
        `cross-validated, ${heldOut.folds} folds by ${heldOut.by}`,
        'log score',
        'in 50% regions (%)',
        'in 90%',
      ],
      ...scores,
    ]),
  ].join('\n\n');
}
