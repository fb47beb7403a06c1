/** `galton calibrate --estimates`: from a pose estimator's answers and the true poses to a model of its errors. */

import { setImmediate } from 'node:timers/promises';
import { optionField } from '../../../sampling/options.ts';
import { textOfDocument } from '../../../scene/document-text.ts';
import { Field } from '../../../scene/field.ts';
import { ASYMMETRIC, readSymmetries, type Symmetries } from '../../../scene/poses/symmetries.ts';
import { openPoses, readBopSymmetries } from '../../bop/files.node.ts';
import { withOutput } from '../../run/handle.ts';
import { KINDS, specOf } from './fit.ts';
import { judgeGaussian } from './gaussian.ts';
import type { StudentModel } from './likelihood.ts';
import { checkPoseOptions, type PoseCalibrateOptions, type PoseCalibration } from './options.ts';
import { pairsOf } from './pairs.ts';
import { judge, scoresOf } from './score.ts';
import { fitAndWiden, MIN_PAIRS, widened } from './widening.ts';

/** A model has too few numbers to gain from more pairs than these. */
const MAX_FITTED = 4000;

const HEADER = ` A pose estimator's errors, for a pose's errorModel. Those of position are shares of the distance from the camera,
 and those of orientation are in radians: standard deviations across the camera's ray and along it.`;

async function symmetriesIn(models: string | undefined): Promise<(object: number) => Symmetries> {
  if (models === undefined) return () => ASYMMETRIC;
  const [listed, known] = [await readBopSymmetries(models), new Map<number, Symmetries>()];
  return (object) => {
    const symmetries =
      known.get(object) ?? readSymmetries(listed(object), Field.root(models).at(`${object}`));
    known.set(object, symmetries);
    return symmetries;
  };
}

function warningsOf({ shares }: StudentModel, { models }: PoseCalibrateOptions): string[] {
  const shareOf = (...families: string[]) =>
    KINDS.reduce((sum, { family }, k) => sum + (families.includes(family) ? shares[k] : 0), 0);
  const [flipped, wrong] = [shareOf('flipped'), shareOf('turned', 'lost')];
  const percent = (share: number) => `${Math.round(100 * share)}%`;
  return [
    wrong > 0.5 &&
      `The orientations of ${percent(wrong)} of the estimates are no better than chance. Check that both files are of the same images and models, and give rotations row by row from the model to the camera.`,
    flipped > 0.1 &&
      models === undefined &&
      `About ${percent(flipped)} of the estimates are half a turn off. If some objects look the same that way, give models_info.json as models, and that will not count as an error.`,
  ].filter((warning) => warning !== false);
}

export async function calibratePoses(options: PoseCalibrateOptions): Promise<PoseCalibration> {
  checkPoseOptions(options);
  const { out, seed = 0, signal } = options;
  return withOutput(out, async (write) => {
    const estimates = await openPoses(options.estimates, optionField('estimates'), signal);
    const truths = await openPoses(options.truth, optionField('truth'), signal);
    const pairs = pairsOf(estimates, truths, await symmetriesIn(options.models));
    if (pairs.length < MIN_PAIRS)
      throw optionField('estimates').error(
        `${pairs.length} of the ${estimates.length} have a true pose of the same scene, image and object`,
        `Give at least ${MIN_PAIRS} that do`,
      );
    const count = Math.min(pairs.length, MAX_FITTED);
    const fitted = Array.from({ length: count }, (_, i) => pairs[Math.floor((i * pairs.length) / count)]);
    const { model, widening, by, folds } = fitAndWiden(fitted);
    await setImmediate();
    signal?.throwIfAborted();

    const hasGaussian = fitted.every(({ symmetries }) => !symmetries.continuous);
    const errorModel = specOf(model);
    await write?.(textOfDocument(errorModel, out ?? '', HEADER));
    return {
      version: 1,
      errorModel,
      pairs: pairs.length,
      fitted: count,
      unmatched: { estimates: estimates.length - pairs.length, truth: truths.length - pairs.length },
      widening,
      heldOut: {
        by,
        folds: folds.length,
        model: scoresOf(folds.flatMap((fold) => judge(widened(fold.model, widening), fold.heldOut, seed))),
        ...(hasGaussian && {
          gaussian: scoresOf(folds.flatMap((fold) => judgeGaussian(fold.fitted, fold.heldOut, seed))),
        }),
      },
      warnings: warningsOf(model, options),
    };
  });
}
