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
import { bodiesOf } from './bodies.ts';
import { handShapeOf } from './hand-shape.ts';
import { refusalOf } from './scope.ts';
import { Scorer } from './scorer.ts';

const CAVEAT =
  'A score ranks grasps, and is not a probability. It comes from a closed form, so sample the best before you rely on them.';

/** So many grasps are scored between two looks at the clock. */
const AT_ONCE = 64;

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
  const shape = handShapeOf(setup.gripper);
  const scorer = scorers.get(model) ?? new Scorer(setup, bodiesOf(setup, model, shape), shape);
  scorers.set(model, scorer);
  const falling = [...new Set(grasps.map((grasp) => objectOf(setup, grasp)))].find((body) =>
    scorer.bodies.unsupported.has(body),
  );
  if (falling === undefined) return scorer;
  return sceneBodiesOf(task, setup.protocol, root)
    .fieldOf(falling)
    .error(
      'the object is unsupported, and the method analytic cannot score one that falls',
      'Check its height, and that the body which it rests on is listed',
    );
}

/** By grasp. */
export type Scores = readonly (GraspScore | undefined)[];

/**
 * `grasps` are in the world. If it may take only so many `seconds`, each batch is spread over the whole list, so that those which
 * are left without a score are no particular part of it. That order is slower.
 */
export async function scoreAll(
  scorer: Scorer,
  grasps: readonly Grasp[],
  signal: AbortSignal | undefined,
  seconds = Infinity,
): Promise<Scores> {
  const scores: (GraspScore | undefined)[] = grasps.map(() => undefined);
  const [pause, deadline] = [periodicYield(signal), performance.now() + 1000 * seconds];
  const batches = Math.ceil(grasps.length / AT_ONCE);
  for (let batch = 0; batch < batches && (batch === 0 || performance.now() < deadline); batch++) {
    await pause();
    for (let k = 0; k < AT_ONCE; k++) {
      const i = seconds < Infinity ? batch + k * batches : batch * AT_ONCE + k;
      if (i < grasps.length) scores[i] = scorer.scoreOf(grasps[i]);
    }
  }
  return scores;
}

/** The grasps that have scores, the highest first. */
export function orderByScore(scores: Scores): number[] {
  const keys = Float64Array.from(scores.map((own) => own?.score ?? 0));
  return [...scores.keys()].filter((i) => scores[i]).sort((a, b) => keys[b] - keys[a] || a - b);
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
