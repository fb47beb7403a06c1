import { Command } from 'commander';
import type { AnyCalibrateOptions } from '../src/commands.ts';
import {
  describePoseCalibration,
  describeRobotCalibration,
  describeSceneCalibration,
} from './describe-calibration.ts';
import { addCommonFlags, type CommonFlags, parseNumber } from './flags.ts';
import { interruption } from './interrupt.ts';
import { printResult, withProgressBar } from './print.ts';

/** The library checks that those of only one kind are given. */
type Flags = CommonFlags & AnyCalibrateOptions;

export function calibrateCommand(): Command {
  const command = new Command('calibrate')
    .description(
      "fit grasping to your robot's trials, a pose estimator's errors to true poses, or a scene to measured trajectories",
    )
    .argument(
      '[scene]',
      'with --trajectories: a YAML or JSON file, with a rough distribution for each number to fit',
    )
    .option(
      '--trials <file>',
      'a CSV file with a row for each grasp attempt: task, x, y, z, qw, qx, qy, qz, held',
    )
    .option('--estimates <file>', "a pose estimator's results, as CSV in BOP's format")
    .option(
      '--truth <path>',
      'with estimates: the true poses, as the same CSV, a scene_gt.json or a folder of scenes',
    )
    .option('--models <path>', "with estimates: models_info.json or its folder, for the objects' symmetries")
    .option('--trajectories <file>', 'a CSV file with a row for each trial and time')
    .option(
      '--holdout <share>',
      'with a scene: keep this share of the trials out of the fit, and score it on them',
      parseNumber,
    )
    .option('--rounds <n>', 'with a scene: how long to search (default: 24)', parseNumber)
    .option(
      '--out <file>',
      "write the robot's calibration, the error model or the fitted scene to this YAML or JSON file",
    );
  return addCommonFlags(command).action(async (scene: string | undefined, { json, ...flags }: Flags) => {
    const { calibrateAny } = await import('../src/commands.ts');
    const result = await withProgressBar((onProgress) =>
      calibrateAny(scene, { ...flags, onProgress, signal: interruption }),
    );
    printResult(result, json, (found) =>
      'scene' in found
        ? describeSceneCalibration(found)
        : 'errorModel' in found
          ? describePoseCalibration(found)
          : describeRobotCalibration(found),
    );
  });
}
