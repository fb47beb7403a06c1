/** Fits an error model to MegaPose's estimates on half of LM-O's objects, and scores it on the other half. */

import { setImmediate } from 'node:timers/promises';
import { Field } from '../scene/field.ts';
import { ASYMMETRIC, readSymmetries } from '../scene/poses/symmetries.ts';
import { readBopPoses } from '../src/bop/files.node.ts';
import { judgeGaussian } from '../src/calibrate/poses/gaussian.ts';
import { type Pair, pairsOf } from '../src/calibrate/poses/pairs.ts';
import { coverageOf, judge, scoresOf, type Verdict } from '../src/calibrate/poses/score.ts';
import { fitAndWiden } from '../src/calibrate/poses/widening.ts';
import { dataFile } from './data.ts';
import { above, type Conditions, type Findings, within } from './experiment.ts';

/** BOP counts the egg box and the glue as symmetric. The data have no models_info.json, so this stands in for it. */
const SYMMETRIC = [10, 11];
const HALF_TURN = readSymmetries({ discrete: [{ orientation: { w: 0, x: 0, y: 0, z: 1 } }] }, Field.root());

/**
 * The objects differ so much that one division says little. These are the rows of a Hadamard matrix, each with both signs: 14
 * halves of eight objects, in which any two are together equally often.
 */
function halvesOf(objects: readonly number[]): number[][] {
  const parityOf = (bits: number): number => (bits ^ (bits >> 1) ^ (bits >> 2)) & 1;
  return [1, 2, 3, 4, 5, 6, 7].flatMap((row) =>
    [0, 1].map((side) => objects.filter((_, i) => parityOf(row & i) === side)),
  );
}

function trial(pairs: readonly Pair[], half: readonly number[], seed: number) {
  const [fitted, others] = [true, false].map((isIn) =>
    pairs.filter(({ estimate }) => half.includes(estimate.object) === isIn),
  );
  const { model, widening } = fitAndWiden(fitted);
  return { half, widening, model: judge(model, others, seed), gaussian: judgeGaussian(fitted, others, seed) };
}

function rowOf(fittedTo: string, model: readonly Verdict[], gaussian: readonly Verdict[]) {
  const [own, other] = [model, gaussian].map(scoresOf);
  return {
    fittedTo,
    poses: model.length,
    in50Percent: 100 * own.coverage50,
    in90Percent: 100 * own.coverage90,
    logScore: own.logScore,
    gaussianIn50Percent: 100 * other.coverage50,
    gaussianIn90Percent: 100 * other.coverage90,
    gaussianLogScore: other.logScore,
  };
}

const LEVELS = Array.from({ length: 11 }, (_, i) => i / 10);

export async function poseErrors(conditions: Conditions): Promise<Findings> {
  const { quick, seed, signal } = conditions;
  const started = performance.now();
  const [estimates, truths] = await Promise.all(
    ['megapose', 'truth'].map((name) =>
      readBopPoses(dataFile(conditions, `pose-errors/lmo-${name}.csv`), signal),
    ),
  );
  const pairs = pairsOf(estimates, truths, (object) => (SYMMETRIC.includes(object) ? HALF_TURN : ASYMMETRIC));
  const objects = [...new Set(truths.map(({ object }) => object))].sort((a, b) => a - b);
  const prepareSeconds = (performance.now() - started) / 1000;

  const trials: ReturnType<typeof trial>[] = [];
  for (const half of halvesOf(objects).slice(0, quick ? 2 : undefined)) {
    conditions.announce(`fitting to objects ${half.join(', ')}`);
    await setImmediate(undefined, { signal });
    trials.push(trial(pairs, half, seed));
  }
  const [model, gaussian] = (['model', 'gaussian'] as const).map((key) => trials.flatMap((own) => own[key]));
  const rows = trials.map((own) => rowOf(own.half.join(' '), own.model, own.gaussian));
  const all = rowOf('every half', model, gaussian);
  const reliability = Object.entries({ 'error model': model, 'one Gaussian': gaussian }).flatMap(
    ([name, verdicts]) =>
      LEVELS.map((level) => ({ name, region: 100 * level, held: 100 * coverageOf(verdicts, level) })),
  );
  return {
    checks: [
      within("other objects' true poses in the 50% regions, %", all.in50Percent, 40, 60),
      within('in the 90% regions, %', all.in90Percent, 82, 95),
      above("log score less one Gaussian's, nats", all.logScore - all.gaussianLogScore, 0),
      above(
        'the same for the worst half',
        Math.min(...rows.map((row) => row.logScore - row.gaussianLogScore)),
        0,
      ),
    ],
    tables: {
      summary: [...rows, all],
      widening: trials.map(({ half, widening }) => ({ fittedTo: half.join(' '), ...widening })),
      reliability,
    },
    figures: {
      reliability: (plot) => ({
        x: { label: 'probability of the region (%)' },
        y: { label: 'true poses in it (%)', domain: [0, 100] },
        marks: [
          plot.line(
            [
              [0, 0],
              [100, 100],
            ],
            { stroke: '#999', strokeDasharray: '4 4' },
          ),
          plot.line(reliability, { x: 'region', y: 'held', stroke: 'name' }),
          plot.text(
            reliability.filter(({ region }) => region === 30),
            { x: 'region', y: 'held', text: 'name', fill: 'name', dy: -12, textAnchor: 'end' },
          ),
        ],
      }),
    },
    warnings: [],
    prepareSeconds,
  };
}
