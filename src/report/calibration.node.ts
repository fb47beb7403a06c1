/** The report of a robot's calibration. */

import type { RobotCalibrateOptions, RobotCalibrationResult } from '../calibrate/robot/options.ts';
import { reliabilityOf } from '../calibrate/robot/scores.ts';
import { digits, withUnit } from './format.ts';
import { callOf, nameOf, type Page } from './page.ts';
import { RELIABILITY_NOTE, reliabilityFigure } from './reliability.ts';
import { writeReport } from './write.node.ts';

const MAX_LISTED = 20;

function pageOf(result: RobotCalibrationResult, options: RobotCalibrateOptions): Page {
  const { trials, held, parameters, folds, scores, reliability, predictions, warnings } = result;
  const before = reliabilityOf(
    predictions.map(({ held, uncalibrated }) => ({ held, probability: uncalibrated })),
  );
  const range = (bounds: readonly number[]): string =>
    bounds.map((bound) => Number(bound.toPrecision(2))).join(' to ');
  const surprises = predictions
    .map((trial, i) => ({ ...trial, number: i + 1, error: Math.abs(trial.calibrated - Number(trial.held)) }))
    .sort((a, b) => b.error - a.error)
    .slice(0, MAX_LISTED);
  return {
    title: `Calibration to ${nameOf(options.trials, 'a log of trials')}`,
    headlines: [
      ['trials that held', `${digits(held)} of ${digits(trials)}`],
      ['Brier score, held out', scores.calibrated.brier.toFixed(3)],
      ['uncalibrated', scores.uncalibrated.brier.toFixed(3)],
      ['of a constant', scores.constant.brier.toFixed(3)],
    ],
    sections: [
      {
        heading: 'Reliability',
        notes: [
          `Each trial is predicted by a fit that left out its fold, of ${folds.count} by ${folds.by}. ${RELIABILITY_NOTE}`,
        ],
        charts: [
          { caption: 'calibrated', figure: reliabilityFigure(reliability) },
          { caption: 'uncalibrated', figure: reliabilityFigure(before) },
        ],
        hasLargeCharts: true,
        tables: [
          [
            ['model', 'Brier score', 'AUC', 'log loss'],
            ...Object.entries(scores).map(([model, { brier, auc, logLoss }]) => [
              model,
              ...[brier, auc, logLoss].map((score) => score.toFixed(3)),
            ]),
          ],
        ],
      },
      {
        heading: 'The robot',
        notes: ["Where an interval is as wide as the prior's, the trials say nothing of that quantity."],
        tables: [
          [
            ['quantity', 'median', '95% interval', 'prior'],
            ...Object.entries(parameters).map(([name, { unit, median, interval, prior }]) => [
              withUnit(name, unit),
              Number(median.toPrecision(3)),
              range(interval),
              range(prior),
            ]),
          ],
        ],
      },
      {
        heading: 'The greatest surprises',
        tables: [
          [
            ['trial, from 1', 'held', 'calibrated', 'uncalibrated'],
            ...surprises.map(({ number, held, calibrated, uncalibrated }) => [
              `${number}`,
              held ? 'yes' : 'no',
              calibrated.toFixed(2),
              uncalibrated.toFixed(2),
            ]),
          ],
        ],
      },
      { heading: 'To reproduce', listings: [callOf('calibrate', undefined, options)] },
    ],
    warnings,
  };
}

export const reportCalibration = (
  report: string,
  options: RobotCalibrateOptions,
  calibrate: () => Promise<RobotCalibrationResult>,
): Promise<RobotCalibrationResult> =>
  writeReport(report, async () => {
    const result = await calibrate();
    return { result, page: pageOf(result, options) };
  });
