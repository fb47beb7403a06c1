/**
 * Which input a grasp's success depends on most: Sobol's indices, by Saltelli's and Jansen's estimators (Saltelli et
 * al. 2010).
 */

import { sobolDraws } from '../../sampling/draws.ts';
import { fieldsOf } from '../../surrogate/variates.ts';
import type { Evaluation } from './evaluation.ts';
import type { Influence } from './result.ts';
import { succeeded } from './rules.ts';

/** Each sample takes a world A, a world B, and for each input the world A with that input from B. */
export const trialsPerSample = ({ model }: Evaluation): number => fieldsOf(model.variates).length + 2;

/** A sample in which any trial failed is left out; it still counts among the faults. */
export async function sensitivityOf(
  evaluation: Evaluation,
  grasp: number,
  samples: number,
  halvings: number,
): Promise<Influence[]> {
  const { variates } = evaluation.model;
  const inputs = fieldsOf(variates);
  const inputOf = variates.map((name) => inputs.indexOf(fieldsOf([name])[0]));
  const draws = sobolDraws(
    [...variates, ...variates.map((name) => `${name} again`)],
    evaluation.options.seed ?? 0,
  );
  const width = trialsPerSample(evaluation);

  const rows: number[][] = [];
  await evaluation.run(
    samples * width,
    (index) => {
      const [both, column] = [draws(Math.floor(index / width)), index % width];
      const isFromB = (k: number): boolean => column === 1 || column - 2 === inputOf[k];
      return { grasp, uniforms: variates.map((_, k) => both[isFromB(k) ? variates.length + k : k]) };
    },
    (trial, index) => {
      if (index % width === 0) rows.push([]);
      rows[rows.length - 1].push(trial.outcome ? Number(succeeded(trial)) : Number.NaN);
    },
    halvings,
  );

  const valid = rows.filter((row) => row.length === width && row.every(Number.isFinite));
  // A plain sum: simple-statistics' mean refuses an empty list, and would change the last bits.
  const mean = (of: (row: readonly number[]) => number): number =>
    valid.reduce((sum, row) => sum + of(row), 0) / valid.length;
  const probability = mean(([a, b]) => (a + b) / 2);
  const variance = probability * (1 - probability);
  const fraction = (part: number): number => (variance > 0 ? Math.max(0, Math.min(1, part / variance)) : 0);
  return inputs
    .map((input, i) => ({
      input,
      first: fraction(mean((row) => (row[1] - probability) * (row[2 + i] - row[0]))),
      total: fraction(mean((row) => (row[2 + i] - row[0]) ** 2) / 2),
    }))
    .sort((a, b) => b.total - a.total);
}
