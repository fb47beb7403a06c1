/**
 * Fits an error model to estimates and true poses, by expectation–maximisation for a mixture of Student's t (Peel and
 * McLachlan 2000). The components are fixed, one for each way in which pose estimators go wrong. They have no means of their
 * own and no correlations: those belong to one object or view, and would not carry over to the next.
 */

import { quantile, sum } from 'simple-statistics';
import { normalQuantile } from '../../../engine/math/normal.ts';
import { add, scale, subtract, times, type Vector, vectorAt, ZERO } from '../../../engine/math/vector.ts';
import { type Flip, sharesAt } from '../../../scene/poses/error-model.ts';
import { ERROR_MODEL_VERSION, type PoseErrorModel } from '../../../scene/poses/schema.ts';
import { unitScale } from '../../../scene/univariate.ts';
import { Likelihood, logSum, type Residual, residualsOf, type StudentModel } from './likelihood.ts';
import type { Pair } from './pairs.ts';

interface Kind {
  /** Components of one family share their scales. */
  readonly family: 'precise' | 'rough' | 'flipped' | 'turned' | 'lost';
  /** Where the search starts: its scales as multiples of the typical error, and its share. */
  readonly width: number;
  readonly share: number;
  readonly flip?: Flip;
  readonly isUniform?: boolean;
}

export const KINDS: readonly Kind[] = [
  { family: 'precise', width: 0.7, share: 0.45 },
  { family: 'rough', width: 2, share: 0.3 },
  ...(['x', 'y', 'z'] as const).map((flip): Kind => ({ family: 'flipped', width: 1.5, share: 0.05, flip })),
  { family: 'turned', width: 2, share: 0.05, isUniform: true },
  { family: 'lost', width: 20, share: 0.05, isUniform: true },
];

/** From very heavy tails to nearly normal ones. The likeliest is kept. */
const DOFS = [3, 5, 10, 100];

/**
 * Weak priors, as numbers of imagined estimates: at a family's first scales, with the first shares, and with the overall
 * shares in each range of scores. They keep a component that explains few errors from collapsing onto them.
 */
const PRIOR = { scales: 2, shares: 2, range: 10 };

/** Scores are divided into at most so many ranges, with at least so many estimates in each. */
const RANGES = { count: 8, size: 100 };

/** The search ends when an iteration gains less, in nats for each estimate. */
const [TOLERANCE, MAX_ITERATIONS] = [2e-4, 300];

/** Perfect estimates would have no scale at all, and a wider rotation vector than half a radian wraps round. */
const SCALE = { least: 1e-6, greatestTurn: 0.5 };

interface Datum {
  readonly score: number | undefined;
  /** By component. */
  readonly residuals: readonly (readonly Residual[])[];
}

/** The two axes across the ray are alike. */
function scalesOf([x, y, z]: Vector, greatest = Infinity): Vector {
  const [across, along] = [(x + y) / 2, z].map((square) =>
    Math.min(greatest, Math.max(SCALE.least, Math.sqrt(square))),
  );
  return [across, across, along];
}

/** Squared scales from the lower quartile of each coordinate's size, which holds even if most estimates are wrong. */
function typicalSquares(errors: readonly Vector[]): Vector {
  const sizes = (axis: number) => (errors.length > 0 ? errors.map((error) => Math.abs(error[axis])) : [0]);
  return vectorAt(
    [0, 1, 2].map((axis) => (quantile(sizes(axis), 0.25) / normalQuantile(0.625)) ** 2),
    0,
  );
}

function firstGuess(data: readonly Datum[]): StudentModel {
  const angle = ({ rotation = ZERO }: Residual) => Math.hypot(...rotation);
  const nearest = data.map(({ residuals: [all] }) => all.reduce((a, b) => (angle(b) < angle(a) ? b : a)));
  const bias = vectorAt(
    [0, 1, 2].map((axis) =>
      quantile(
        nearest.map(({ position }) => position[axis]),
        0.5,
      ),
    ),
    0,
  );
  const position = typicalSquares(nearest.map((residual) => subtract(residual.position, bias)));
  const rotation = typicalSquares(nearest.flatMap(({ rotation }) => (rotation ? [rotation] : [])));
  const shares = KINDS.map(({ share }) => share);

  const scores = data.flatMap(({ score }) => score ?? []).sort((a, b) => a - b);
  const count = Math.min(RANGES.count, Math.floor(scores.length / RANGES.size));
  const starts = new Set(
    Array.from({ length: count }, (_, i) => scores[Math.floor((i * scores.length) / count)]),
  );
  return {
    dof: DOFS[0],
    bias,
    components: KINDS.map(({ width, flip, isUniform }) => ({
      position: scalesOf(scale(position, width ** 2)),
      orientation: isUniform ? undefined : scalesOf(scale(rotation, width ** 2), SCALE.greatestTurn),
      flip,
    })),
    shares,
    byScore: starts.size > 1 ? [...starts].map((from) => ({ from, shares: [...shares] })) : [],
  };
}

/** A weighted mean of vectors, coordinate by coordinate. */
class Average {
  private total = ZERO;
  private weight = ZERO;

  add(weighted: Vector, weight: Vector): void {
    [this.total, this.weight] = [add(this.total, weighted), add(this.weight, weight)];
  }

  addScaled(value: Vector, weight: number): this {
    this.add(scale(value, weight), [weight, weight, weight]);
    return this;
  }

  get value(): Vector {
    return vectorAt(
      this.total.map((total, axis) => total / this.weight[axis]),
      0,
    );
  }
}

/** The shares that these counts give, after `strength` imagined ones in the proportions of `prior`. */
const posteriorShares = (counts: readonly number[], prior: readonly number[], strength: number): number[] =>
  counts.map((count, k) => (count + strength * prior[k]) / (sum([...counts]) + strength));

/** One iteration. The log-likelihood is that of the model before it. */
function improve(model: StudentModel, first: StudentModel, data: readonly Datum[]) {
  const likelihood = new Likelihood(model);
  const imagined = (scales = ZERO) => new Average().addScaled(times(scales, scales), PRIOR.scales);
  const own = first.components.map(({ position, orientation }) => ({
    position: imagined(position),
    orientation: imagined(orientation),
  }));
  const families = KINDS.map(({ family }) => own[KINDS.findIndex((other) => other.family === family)]);
  const counts = new Map([model, ...model.byScore].map(({ shares }) => [shares, shares.map(() => 0)]));
  const bias = new Average();
  let logLikelihood = 0;

  for (const { score, residuals } of data) {
    const shares = sharesAt(model, score);
    const terms = model.components.map((component, k) =>
      residuals[k].map((residual) => likelihood.termOf(component, residual)),
    );
    const total = logSum(
      terms.flatMap((all, k) => all.map(({ logDensity }) => logDensity + Math.log(shares[k]))),
    );
    logLikelihood += total;
    const counted = counts.get(shares) ?? [];
    for (const [k, all] of terms.entries())
      for (const { residual, logDensity, precision, squares } of all) {
        const responsibility = shares[k] * Math.exp(logDensity - total);
        const [offset, [across, , along]] = [
          subtract(residual.position, model.bias),
          model.components[k].position,
        ];
        const weight = scale([across ** -2, across ** -2, along ** -2], responsibility * precision);
        counted[k] += responsibility;
        bias.add(times(residual.position, weight), weight);
        families[k].position.addScaled(scale(times(offset, offset), precision), responsibility);
        if (squares) families[k].orientation.addScaled(squares, responsibility);
      }
  }

  const overall = KINDS.map((_, k) => sum([...counts.values()].map((counted) => counted[k])));
  const shares = posteriorShares(overall, first.shares, PRIOR.shares);
  const improved: StudentModel = {
    dof: model.dof,
    bias: bias.value,
    components: model.components.map(({ orientation, flip }, k) => ({
      position: scalesOf(families[k].position.value),
      orientation: orientation && scalesOf(families[k].orientation.value, SCALE.greatestTurn),
      flip,
    })),
    shares,
    byScore: model.byScore.map((range) => ({
      from: range.from,
      shares: posteriorShares(counts.get(range.shares) ?? [], shares, PRIOR.range),
    })),
  };
  return { model: improved, logLikelihood };
}

export function fitErrorModel(pairs: readonly Pair[]): StudentModel {
  const data = pairs.map((pair) => ({
    score: pair.estimate.score,
    residuals: KINDS.map(({ flip }) => residualsOf(pair, flip)),
  }));
  const first = firstGuess(data);
  let best = { model: first, logLikelihood: -Infinity };
  for (const dof of DOFS) {
    let fit = { model: { ...best.model, dof }, logLikelihood: -Infinity };
    for (
      let [gain, iteration] = [Infinity, 0];
      gain > TOLERANCE * data.length && iteration < MAX_ITERATIONS;
      iteration++
    ) {
      const next = improve(fit.model, first, data);
      [gain, fit] = [next.logLikelihood - fit.logLikelihood, next];
    }
    if (fit.logLikelihood < best.logLikelihood) break;
    best = fit;
  }
  return best.model;
}

const rounded = (value: number): number => Number(value.toPrecision(4));

/** As a scene or a file states it, with standard deviations in place of scales. */
export function specOf({ dof, bias, components, shares, byScore }: StudentModel): PoseErrorModel {
  const deviations = ([across, , along]: Vector) => ({
    across: rounded(across / unitScale(dof)),
    along: rounded(along / unitScale(dof)),
  });
  return {
    version: ERROR_MODEL_VERSION,
    dof,
    bias: bias.map(rounded),
    components: components.map(({ position, orientation, flip }, k) => ({
      weight: rounded(shares[k]),
      position: deviations(position),
      orientation: orientation ? deviations(orientation) : 'uniform',
      ...(flip && { flip }),
    })),
    ...(byScore.length > 0 && {
      byScore: byScore.map(({ from, shares }) => ({ from, weights: shares.map(rounded) })),
    }),
  };
}
