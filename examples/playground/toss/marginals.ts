/** Along each axis, the samples as a histogram and the surrogate as a line over the same bins. */
import * as Plot from '@observablehq/plot';
import type { BodyState } from 'galton-physics';
import { cumulativeStdNormalProbability as normalCdf } from 'simple-statistics';
import { samplingColour, surrogateColour } from './colours.ts';
import type { WeightedGaussian } from './scene.ts';

const BINS = 31;
/** In millimetres, so that rounding in a body at rest is not drawn as a spread. */
const MARGIN = 2;

function marginal(
  axis: number,
  samples: readonly BodyState[],
  gaussians: readonly WeightedGaussian[],
): Element {
  const values = samples.map(({ position }) => 1000 * position[axis]);
  const low = Math.min(...values) - MARGIN;
  const width = (Math.max(...values) + MARGIN - low) / BINS;
  const mixtureCdf = (edge: number): number =>
    gaussians.reduce((sum, { weight, position: { mean, covariance } }) => {
      const sd = Math.sqrt(covariance[axis][axis]) || Number.MIN_VALUE;
      return sum + weight * normalCdf(Math.max(-8, Math.min(8, (edge / 1000 - mean[axis]) / sd)));
    }, 0);
  const bins = Array.from({ length: BINS }, (_, bin) => {
    const [from, to] = [low + bin * width, low + (bin + 1) * width];
    const sampled = values.filter((value) => from <= value && value < to).length / values.length;
    return { from, to, middle: (from + to) / 2, sampled, predicted: mixtureCdf(to) - mixtureCdf(from) };
  });
  return Plot.plot({
    width: 320,
    height: 160,
    marginBottom: 36,
    style: { width: '100%', height: 'auto', fontSize: '11px' },
    x: { label: `${'xyz'[axis]} (mm)`, labelAnchor: 'center', labelArrow: 'none', ticks: 5 },
    y: { label: 'share (%)', labelArrow: 'none', percent: true, ticks: 4 },
    marks: [
      Plot.rectY(bins, { x1: 'from', x2: 'to', y: 'sampled', fill: samplingColour(), fillOpacity: 0.45 }),
      Plot.line(bins, {
        x: 'middle',
        y: 'predicted',
        stroke: surrogateColour(),
        strokeWidth: 2,
        curve: 'monotone-x',
      }),
      Plot.ruleY([0]),
    ],
  });
}

export const marginals = (
  samples: readonly BodyState[],
  gaussians: readonly WeightedGaussian[],
): Element[] => (samples.length === 0 ? [] : [0, 1, 2].map((axis) => marginal(axis, samples, gaussians)));
