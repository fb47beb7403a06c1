import { Command } from 'commander';
import type { BopOptions, BopResult } from '../src/index.ts';
import { addCommonFlags, type CommonFlags, parseList, parseNumber } from './flags.ts';
import { interruption } from './interrupt.ts';
import { formatTable, printResult } from './print.ts';

const describeBop = ({ bodies, defaults }: BopResult): string =>
  [
    formatTable([
      ['body', 'object', 'hypotheses'],
      ...bodies.map(({ name, object, hypotheses }) => [`  ${name}`, `${object}`, `${hypotheses}`]),
    ]),
    ['Assumed:', ...defaults.map((sentence) => `  ${sentence}`)].join('\n'),
  ].join('\n\n');

export function bopCommand(): Command {
  const command = new Command('bop')
    .description(
      "make a grasp task or a scene of one image's poses, from a pose estimator's files in BOP's format",
    )
    .argument('<poses>', 'a CSV file of results, or a scene_gt.json')
    .requiredOption('--models <folder>', 'the meshes, obj_000001.ply and so on, and models_info.json')
    .requiredOption('--out <file>', 'write the task or the scene to this YAML or JSON file')
    .option('--scene <n>', 'the number of the scene, if there are several', parseNumber)
    .option('--image <n>', 'the number of the image, if there are several', parseNumber)
    .option('--objects <numbers>', 'keep only these, as in 1,5,6', (text) => parseList(text).map(parseNumber))
    .option('--min-score <score>', 'leave out estimates that score less', parseNumber)
    .option(
      '--instances <n>',
      'the most bodies of each object; its other estimates become hypotheses',
      parseNumber,
    )
    .option('--camera <file>', "scene_camera.json, for the camera's pose in the world")
    .option('--error-model <file>', "the estimator's errors, from galton calibrate --estimates")
    .option('--duration <time>', 'make a scene that lasts so long, in place of a task');
  return addCommonFlags(command, { samples: false }).action(
    async (poses: string, flags: CommonFlags & BopOptions) => {
      const { json, samples, seed, threads, backend, ...options } = flags;
      const { bop } = await import('../src/index.ts');
      printResult(await bop(poses, { ...options, signal: interruption }), json, describeBop);
    },
  );
}
