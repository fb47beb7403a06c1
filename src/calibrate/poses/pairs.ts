/** Pairs a pose estimator's answers with the true poses. */

import { groupsOf } from '../../../engine/groups.ts';
import type { Pose } from '../../../engine/math/pose.ts';
import { distance, norm } from '../../../engine/math/vector.ts';
import { optionField } from '../../../sampling/options.ts';
import type { Symmetries } from '../../../scene/poses/symmetries.ts';
import { byScore, type SeenPose } from '../../bop/seen-pose.ts';

export interface Pair {
  readonly estimate: SeenPose;
  readonly truth: Pose;
  readonly symmetries: Symmetries;
}

const MAX_INSTANCES = 1000;

/**
 * As in BOP's evaluation, an image with n instances of an object counts its n most confident estimates. Each in turn takes the
 * nearest instance that is left, however far. Some estimators answer with the camera's own place when they fail; that is no
 * estimate.
 */
export function pairsOf(
  estimates: readonly SeenPose[],
  truths: readonly SeenPose[],
  symmetriesOf: (object: number) => Symmetries,
): Pair[] {
  const lists = [estimates, truths];
  const hasScenes = lists.every((poses) => poses.every(({ scene }) => scene !== undefined));
  if (!hasScenes && lists.some((poses) => new Set(poses.map(({ scene }) => scene)).size > 1))
    throw optionField('truth').error(
      'one list of poses has several scenes, and the other does not say which it is of',
      "Keep scene_gt.json in its scene's folder, such as 000002, or give every pose its scene",
    );
  const keyOf = ({ scene, image, object }: SeenPose) => `${hasScenes && scene} ${image} ${object}`;
  const instances = new Map(groupsOf(truths, keyOf).map((group) => [keyOf(group[0]), [...group]]));
  if ([...instances.values()].some(({ length }) => length > MAX_INSTANCES))
    throw optionField('truth').error(
      `an image has over ${MAX_INSTANCES} instances of one object`,
      'Give each image a number of its own',
    );
  const answers = byScore(estimates.filter(({ position }) => norm(position) > 0));
  const truthOf = new Map<SeenPose, Pose>();
  for (const estimate of answers) {
    const left = instances.get(keyOf(estimate)) ?? [];
    const distances = left.map(({ position }) => distance(position, estimate.position));
    for (const truth of left.splice(distances.indexOf(Math.min(...distances)), 1))
      truthOf.set(estimate, truth);
  }
  return estimates.flatMap((estimate) => {
    const truth = truthOf.get(estimate);
    return truth ? { estimate, truth, symmetries: symmetriesOf(estimate.object) } : [];
  });
}
