/**
 * Fits the constants of src/grasp/analytic/fitted.ts to Galton's own sampling, and prints them.
 *
 *   tsx scripts/fit-scores.ts FOLDER
 *
 * Sampling takes about five minutes of processor time. Its results are kept in the folder, so a second run only fits.
 */

import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { sum } from 'simple-statistics';
import { inner } from '../engine/math/gaussians.ts';
import { eigensystem } from '../engine/math/symmetric.ts';
import { scattered } from '../experiments/scattered.ts';
import { bodiesOf } from '../src/grasp/analytic/bodies.ts';
import { FITTED, type Fitted } from '../src/grasp/analytic/fitted.ts';
import { handShapeOf } from '../src/grasp/analytic/hand-shape.ts';
import { Scorer } from '../src/grasp/analytic/scorer.ts';
import { compileTask } from '../src/grasp/compile.ts';
import type { Grasp } from '../src/grasp/poses.ts';
import { prepareGrasp } from '../src/index.ts';
import { type Case, trainingCases } from './training-cases.ts';

/** In millimetres and degrees: how far the rough copy of each generated grasp is moved. */
const SPREAD = 7;

/** So many outcomes are taken to be beyond any model, so that one surprise does not outweigh the rest. */
const NOISE = 0.004;

/** Of the search, in the logarithms of the constants. A difference must be wide, since a score has small steps. */
const SEARCH = { rounds: 8, difference: 0.15, longestStep: 0.7, dampings: [2, 12, 80, 500] };

type Sampled = Grasp & { readonly probability: number };

const poseOf = ({ position, orientation, opening, object }: Grasp): Grasp => ({
  position,
  orientation,
  opening,
  object,
});

async function sample({ task, grasps: count, samples }: Case): Promise<Sampled[]> {
  await using prepared = await prepareGrasp(task, { backend: 'cpu' });
  const generated = (await prepared.run({ method: 'analytic', grasps: { antipodal: count } })).grasps.map(
    poseOf,
  );
  const rough = scattered(generated, SPREAD, 0).map((grasp, i) => ({ ...generated[i], ...grasp }));
  const { grasps } = await prepared.run({ grasps: [...generated, ...rough], samples, stepCheck: false });
  return grasps.map((grasp) => ({ ...poseOf(grasp), probability: grasp.probability }));
}

/** A case's probabilities, and its scores for any constants. */
async function load(own: Case, folder: string) {
  const file = join(folder, `${own.name}.json`);
  if (!existsSync(file)) writeFileSync(file, JSON.stringify(await sample(own)));
  const grasps: Sampled[] = JSON.parse(readFileSync(file, 'utf8'));
  const { setup, model } = await compileTask(own.task);
  const shape = handShapeOf(setup.gripper);
  const bodies = bodiesOf(setup, model, shape);
  return {
    probabilities: grasps.map(({ probability }) => probability),
    scoresWith(fitted: Fitted): number[] {
      const scorer = new Scorer(setup, bodies, shape, fitted);
      return grasps.map((grasp) => NOISE + (1 - 2 * NOISE) * scorer.scoreOf(grasp).score);
    },
  };
}

const [given] = process.argv.slice(2);
if (!given) throw new Error('Give a folder for the shapes and their samples');
const folder = resolve(given);
mkdirSync(folder, { recursive: true });
const cases: Awaited<ReturnType<typeof load>>[] = [];
for (const own of trainingCases(folder)) cases.push(await load(own, folder));
const probabilities = cases.flatMap((own) => own.probabilities);

/** The constants at some logarithms of their ratios to the present ones, with their scores and log loss. */
function trialAt(logs: readonly number[]) {
  const entries = Object.entries(FITTED).map(
    ([name, value], k) => [name, value * Math.exp(logs[k])] as const,
  );
  const scores = cases.flatMap((own) => own.scoresWith({ ...FITTED, ...Object.fromEntries(entries) }));
  const loss = -sum(probabilities.map((p, i) => p * Math.log(scores[i]) + (1 - p) * Math.log(1 - scores[i])));
  return { logs, entries, scores, loss };
}

// Fisher scoring, with Levenberg's damping.
let best = trialAt(Object.keys(FITTED).map(() => 0));
const lossAtFirst = best.loss;
for (let round = 0; round < SEARCH.rounds; round++) {
  const { logs, scores } = best;
  const difference = (round % 2 ? -1 : 1) * SEARCH.difference;
  const deviations = scores.map((score) => Math.sqrt(score * (1 - score)));
  const residuals = scores.map((score, i) => (probabilities[i] - score) / deviations[i]);
  const jacobian = logs.map((log, k) =>
    trialAt(logs.with(k, log + difference)).scores.map(
      (own, i) => (own - scores[i]) / difference / deviations[i],
    ),
  );
  const gradient = jacobian.map((column) => inner(column, residuals));
  const { values, vectors } = eigensystem(jacobian.map((a) => jacobian.map((b) => inner(a, b))));
  for (const damping of SEARCH.dampings) {
    const along = vectors.map((vector, j) => inner(vector, gradient) / (values[j] + damping));
    const step = logs.map((_, k) => sum(vectors.map((vector, j) => vector[k] * along[j])));
    const shortened = Math.min(1, SEARCH.longestStep / Math.max(...step.map(Math.abs)));
    const trial = trialAt(logs.map((log, k) => log + shortened * step[k]));
    if (trial.loss < best.loss) best = trial;
  }
}

const perGrasp = (loss: number): string => (loss / probabilities.length).toFixed(4);
console.log(
  `${probabilities.length} grasps in ${cases.length} tasks: the log loss went from ${perGrasp(lossAtFirst)} to ${perGrasp(best.loss)}`,
);
for (const [name, value] of best.entries) console.log(`  ${name}: ${Number(value.toPrecision(2))},`);
