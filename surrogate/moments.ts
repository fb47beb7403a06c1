/** Gaussians over a scene's state: pooled into one, and put as results give them. */
import { CHART_SIZE, chartColumns, fromChart, originAmid, toChart } from '../src/chart.ts';
import { canonical } from '../src/math/rotation.ts';
import { vectorAt } from '../src/math/vector.ts';
import type { BodyMoments, Moments, SceneMoments } from '../src/outcome.ts';
import { flattenState } from '../src/state.ts';
import type { StateGaussian, WeightedGaussian } from './surrogate.ts';

/** The Gaussian with the weight, mean and covariance of several together. */
export function pool(parts: readonly WeightedGaussian[]): WeightedGaussian {
  if (parts.length === 1) return parts[0];
  const weight = parts.reduce((sum, part) => sum + part.weight, 0);
  const centers = parts.map(({ mean, weight }) => ({ state: mean.flatMap(flattenState), weight }));
  const origin = originAmid(centers);
  const size = origin.length * CHART_SIZE;
  const mean = new Float64Array(size);
  const offsets = centers.map((center) => {
    const offset = new Float64Array(size);
    toChart(origin, center.state, offset);
    for (let i = 0; i < size; i++) mean[i] += (center.weight / weight) * offset[i];
    return offset;
  });
  const covariance = parts[0].covariance.map((row) => row.map(() => 0));
  parts.forEach((part, k) => {
    const [offset, share] = [offsets[k], part.weight / weight];
    for (let i = 0; i < size; i++)
      for (let j = 0; j < size; j++)
        covariance[i][j] += share * (part.covariance[i][j] + (offset[i] - mean[i]) * (offset[j] - mean[j]));
  });
  return { weight, mean: origin.map((body, i) => fromChart(body, mean, i * CHART_SIZE)), covariance };
}

export function sceneMoments(names: readonly string[], gaussian: StateGaussian | undefined): SceneMoments {
  if (!gaussian) return { bodies: {}, joint: { columns: [], covariance: [] } };
  const { covariance } = gaussian;
  function moments<Mean>(mean: Mean, at: number): Moments<Mean> {
    const row = (axis: number) => vectorAt(covariance[at + axis], at);
    return { mean, covariance: [row(0), row(1), row(2)] };
  }
  const bodies = gaussian.mean.map((mean, body): [string, BodyMoments] => {
    const at = body * CHART_SIZE;
    const quantities = {
      position: moments(mean.position, at),
      orientation: moments(canonical(mean.orientation), at + 3),
      velocity: moments(mean.velocity, at + 6),
      angularVelocity: moments(mean.angularVelocity, at + 9),
    };
    return [names[body], quantities];
  });
  return { bodies: Object.fromEntries(bodies), joint: { columns: chartColumns(names), covariance } };
}
