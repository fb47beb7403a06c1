/**
 * Calibrates grasping to a real robot, from a log of its attempts.
 *
 * 1. `readLog` (log.node.ts) reads the trials, and `simulateLog` (simulate.node.ts) simulates each on robots from the prior.
 * 2. `fitEmulators` (emulator.ts) turns each trial's rollouts into a smooth function of the robot.
 * 3. `fitRobot` (posterior.ts) finds the robots that explain the real outcomes, and `crossValidate` (validation.ts) does
 *    so again without each fold.
 * 4. `grasp` later draws from that posterior (model.ts), and widens its intervals by it (estimate.ts).
 */

import { quantile } from 'simple-statistics';
import { asJob } from '../../../engine/io/job-files.ts';
import { Z_95 } from '../../../engine/math/normal.ts';
import { optionField } from '../../../sampling/options.ts';
import { Field } from '../../../scene/field.ts';
import { withOutput } from '../../run/handle.ts';
import { fitEmulators } from './emulator.ts';
import {
  calibrationOf,
  distributionOf,
  type RobotCalibration,
  textOfCalibration,
  withReliability,
} from './file.ts';
import { type LoggedTrial, readLog } from './log.node.ts';
import {
  checkRobotOptions,
  type FittedQuantity,
  type RobotCalibrateOptions,
  type RobotCalibrationResult,
} from './options.ts';
import { fitRobot } from './posterior.ts';
import {
  byName,
  LINKS,
  PHYSICAL,
  PRIOR,
  QUANTITIES,
  type RobotDistribution,
  realProbability,
  standardScores,
} from './robot.ts';
import { reliabilityOf, scoresOf, shareHeld } from './scores.ts';
import { simulateLog } from './simulate.node.ts';
import { crossValidate, foldsOf } from './validation.ts';

/** In all, and of each outcome. With fewer than `NEEDED` the posterior is the prior, and below `ADVISED` the scores are mostly noise. */
const NEEDED = { trials: 20, ofEach: 3 };
const ADVISED = { trials: 100, ofEach: 15 };

/** In standard deviations of the prior: beyond this there were few rollouts, and the emulators extrapolate. */
const EXPLORED = 2.5;

const BOTH_OUTCOMES = 'Log grasps that are likely to fail as well as ones that are likely to hold';

/** Refuses a log from which nothing can be learned, and returns the warnings about a thin one. */
function checkEnough(log: readonly LoggedTrial[], field: Field): string[] {
  const held = log.filter((trial) => trial.held).length;
  const rarer = Math.min(held, log.length - held);
  const split = `of ${log.length} trials, ${held} held and ${log.length - held} did not`;
  if (log.length < NEEDED.trials)
    throw field.error(
      `too few trials to calibrate on: there ${log.length === 1 ? 'is' : 'are'} ${log.length}`,
      `Log at least ${NEEDED.trials}, and better ${ADVISED.trials} or more`,
    );
  if (rarer < NEEDED.ofEach)
    throw field.error(
      `the outcomes are too one-sided to calibrate on: ${split}`,
      `${BOTH_OUTCOMES}, until there are at least ${NEEDED.ofEach} of each`,
    );
  if (log.length < ADVISED.trials)
    return [
      `${log.length} trials are few, so the fit stays near its priors and its scores are rough. Log ${ADVISED.trials} or more.`,
    ];
  return rarer < ADVISED.ofEach ? [`The outcomes are one-sided: ${split}. ${BOTH_OUTCOMES}.`] : [];
}

function parametersOf(posterior: RobotDistribution): RobotCalibrationResult['parameters'] {
  const marginals = byName((name, i): FittedQuantity => {
    const { unit, link } = QUANTITIES[name];
    const at = ({ mean, covariance }: RobotDistribution, z: number): number =>
      LINKS[link].inverse(mean[i] + z * Math.sqrt(covariance[i][i]));
    const intervalOf = (robots: RobotDistribution) => [at(robots, -Z_95), at(robots, Z_95)] as const;
    return { unit, median: at(posterior, 0), interval: intervalOf(posterior), prior: intervalOf(PRIOR) };
  });
  const [[median, low, high], [, ...prior]] = [posterior, PRIOR].map(({ quadrature }) =>
    quantile(
      quadrature.map(({ robot }) => realProbability(robot, 0)),
      [0.5, 0.025, 0.975],
    ),
  );
  const { floorRatio: _, ...shown } = marginals;
  return { ...shown, floor: { unit: '', median, interval: [low, high], prior: [prior[0], prior[1]] } };
}

function doubtsAbout(
  posterior: RobotDistribution,
  { calibrated, constant }: RobotCalibrationResult['scores'],
): string[] {
  const scores = standardScores(posterior.at([]));
  const doubts = PHYSICAL.filter((name) => Math.abs(scores[name]) > EXPLORED).map(
    (name) =>
      `${name} is at the edge of what was simulated, so its value is rough. Bring the tasks closer to the robot, and calibrate again.`,
  );
  if (calibrated.brier >= constant.brier)
    doubts.push(
      "On held-out trials the calibrated model does no better than a constant. Check the grasps' frame and convention, and the tasks' masses and poses.",
    );
  return doubts;
}

/** `withoutFold` has the calibration that left out each fold. */
export async function fitLog(
  options: RobotCalibrateOptions,
): Promise<{ result: RobotCalibrationResult; withoutFold: RobotCalibration[] }> {
  const started = performance.now();
  const { trials: source, seed = 0 } = options;
  const log = await readLog(source, options);
  const thin = checkEnough(
    log,
    typeof source === 'string' ? Field.root(source).at('trials') : optionField('trials'),
  );
  const { trials, rollouts, failed, warnings, prepareSeconds } = await simulateLog(log, options);

  const emulators = fitEmulators(trials.map((trial) => trial.rollouts));
  const emulated = trials.map(({ held, object }, i) => ({ held, object, emulator: emulators[i] }));
  const { robots: fitted, effectiveTrials } = fitRobot(emulated, seed);
  const calibration = calibrationOf(fitted, trials.length);
  const posterior = distributionOf(calibration);

  const { ofTrial, ...folds } = foldsOf(
    trials.map(({ object, grasp }) => ({ object, grasp: JSON.stringify([object, grasp]) })),
  );
  const { probabilities: heldOut, fits } = await crossValidate(emulated, ofTrial, options);
  const predictions = trials.map(({ held, uncalibrated }, i) => ({
    held,
    fold: ofTrial[i],
    calibrated: heldOut[i],
    uncalibrated,
  }));
  const by = (probabilityOf: (trial: (typeof predictions)[number]) => number) =>
    predictions.map((trial) => ({ held: trial.held, probability: probabilityOf(trial) }));
  const share = shareHeld(trials);
  const scores = {
    calibrated: scoresOf(by(({ calibrated }) => calibrated)),
    uncalibrated: scoresOf(by(({ uncalibrated }) => uncalibrated)),
    constant: scoresOf(by(() => share)),
  };
  const reliability = reliabilityOf(by(({ calibrated }) => calibrated));
  const result: RobotCalibrationResult = {
    version: 1,
    calibration: withReliability(calibration, reliability),
    trials: trials.length,
    held: trials.filter(({ held }) => held).length,
    effectiveTrials,
    parameters: parametersOf(posterior),
    folds,
    scores,
    reliability,
    predictions,
    rollouts,
    failed,
    warnings: [...thin, ...doubtsAbout(posterior, scores), ...warnings],
    seconds: { prepare: prepareSeconds, simulate: (performance.now() - started) / 1000 - prepareSeconds },
  };
  const withoutFold = fits.map((robots, fold) =>
    calibrationOf(robots, ofTrial.filter((other) => other !== fold).length),
  );
  return { result, withoutFold };
}

export async function calibrateRobot(options: RobotCalibrateOptions): Promise<RobotCalibrationResult> {
  checkRobotOptions(options);
  const { out, report } = options;
  const produce = () =>
    withOutput(out, async (write) => {
      const { result } = await fitLog(options);
      await write?.(textOfCalibration(result.calibration, out ?? ''));
      return result;
    });
  if (report === undefined) return asJob(produce);
  return (await import('../../report/calibration.node.ts')).reportCalibration(report, options, produce);
}
