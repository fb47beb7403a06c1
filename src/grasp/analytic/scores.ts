/** The method `analytic`: a closed-form score for each of a query's grasps, with no rollout. */

import { InputError } from '../../../engine/errors.ts';
import type { Field } from '../../../scene/field.ts';
import { periodicYield } from '../../../spherepack/util.ts';
import { sceneBodiesOf } from '../bodies.ts';
import type { TaskVariant } from '../compile.ts';
import { type GraspModel, objectOf, type Setup } from '../model.ts';
import type { GraspQuery } from '../options.ts';
import type { Grasp } from '../poses.ts';
import type { GraspScore, GraspScores } from '../result.ts';
import { placesOf, type StatedGrasps } from '../statistics.ts';
import { handShapeOf } from './hand-shape.ts';
import { refusalOf } from './scope.ts';
import { Scorer } from './scorer.ts';

const CAVEAT =
  'A score ranks grasps, and is not a probability. It comes from a closed form, so sample the best before you rely on them.';

/** So many grasps are scored between two looks at the clock. */
const AT_ONCE = 256;

/** A prepared task keeps one between the queries that change nothing. */
const scorers = new WeakMap<GraspModel, Scorer>();

/** For some grasps in the world; or the reason why they cannot be scored. `root` is the task's. */
export function scorerFor(
  setup: Setup,
  variant: TaskVariant,
  grasps: readonly Grasp[],
  root: Field,
): Scorer | InputError {
  const refusal = refusalOf(setup, variant, grasps, root);
  if (refusal) return refusal;
  const { task, model } = variant;
  const scorer = scorers.get(model) ?? new Scorer(setup, model, handShapeOf(setup.gripper));
  scorers.set(model, scorer);
  const falling = [...new Set(grasps.map((grasp) => objectOf(setup, grasp)))].find(
    (body) => !scorer.isSupported(body),
  );
  if (falling === undefined) return scorer;
  return sceneBodiesOf(task, setup.protocol, root)
    .fieldOf(falling)
    .error(
      'the object is unsupported, and the method analytic cannot score one that falls',
      'Check its height, and that the body which it rests on is listed',
    );
}

/** `grasps` are in the world. */
export async function scoreAll(
  scorer: Scorer,
  grasps: readonly Grasp[],
  signal: AbortSignal | undefined,
): Promise<GraspScore[]> {
  const scores: GraspScore[] = [];
  const pause = periodicYield(signal);
  for (let first = 0; first < grasps.length; first += AT_ONCE) {
    await pause();
    for (const grasp of grasps.slice(first, first + AT_ONCE)) scores.push(scorer.scoreOf(grasp));
  }
  return scores;
}

/** The highest first. */
export function orderByScore(scores: readonly GraspScore[]): number[] {
  const keys = Float64Array.from(scores, ({ score }) => score);
  return scores.map((_, i) => i).sort((a, b) => keys[b] - keys[a] || a - b);
}

export async function scoreGrasps(
  scorer: Scorer | InputError,
  candidates: StatedGrasps & { readonly inWorld: readonly Grasp[] },
  { best, signal, onProgress }: Pick<GraspQuery, 'best' | 'signal' | 'onProgress'>,
): Promise<Pick<GraspScores, 'method' | 'grasps' | 'best' | 'objects' | 'rollouts' | 'caveat'>> {
  if (scorer instanceof InputError) throw scorer;
  const scores = await scoreAll(scorer, candidates.inWorld, signal);
  const { ranks, ...places } = placesOf(candidates, orderByScore(scores), best);
  onProgress?.({ completed: scores.length, total: scores.length });
  return {
    method: 'analytic',
    grasps: scores.map((own, i) => Object.assign({}, candidates.stated[i], own, { rank: ranks[i] })),
    ...places,
    rollouts: 0,
    caveat: CAVEAT,
  };
}
