import { describe, expect, test } from 'vitest';
import { composePoses, turnAbout } from '../../../engine/math/pose.ts';
import { fromRotationVector, IDENTITY } from '../../../engine/math/rotation.ts';
import { sobolDraws } from '../../../sampling/draws.ts';
import { errorSampler } from '../../../scene/poses/error-model.ts';
import { ASYMMETRIC } from '../../../scene/poses/symmetries.ts';
import { Likelihood } from '../../../src/calibrate/poses/likelihood.ts';
import { pairsOf } from '../../../src/calibrate/poses/pairs.ts';
import { bop, calibrate, grasp } from '../../../src/index.ts';
import { mean, range, scratchFolder } from '../../scene/support.ts';
import { bopFiles, dataSet, ERRORS } from '../../support/bop.ts';
import { writeFiles } from '../../support/programs.ts';

const { folder, path } = scratchFolder();

describe('the likelihood', () => {
  const estimate = {
    image: 0,
    object: 1,
    position: [0.2, 0.1, 1],
    orientation: fromRotationVector([1, 0.3, 0]),
  };
  const modelOf = (component) => ({
    dof: 8,
    bias: [0, 0, 0.01],
    components: [component],
    shares: [1],
    byScore: [],
  });
  const position = [0.01, 0.01, 0.03];

  test('integrates to 1 over all orientations', () => {
    const [uniform, normal] = [undefined, [0.4, 0.4, 0.3]].map((orientation) =>
      modelOf({ position, orientation, flip: 'y' }),
    );
    const [draws, sample] = [sobolDraws([...'abcdefg'], 0, 1), errorSampler(uniform)];
    const [ofUniform, ofNormal] = [uniform, normal].map((model) => new Likelihood(model));
    const ratios = range(8192).map((i) => {
      const pair = { estimate, truth: sample(estimate, undefined, draws(i)), symmetries: ASYMMETRIC };
      return Math.exp(ofNormal.logDensityOf(pair) - ofUniform.logDensityOf(pair));
    });
    expect(mean(ratios)).toBeCloseTo(1, 1);
  });

  test('with a continuous symmetry is the limit of many discrete ones', () => {
    const likelihood = new Likelihood(modelOf({ position, orientation: [0.06, 0.06, 0.02] }));
    const center = [0, 0, 0.03];
    const error = { position: [0.01, 0, 0.02], orientation: fromRotationVector([0.05, 0.02, 2]) };
    const densityWith = (symmetries) =>
      likelihood.logDensityOf({ estimate, truth: composePoses(estimate, error), symmetries });
    const discrete = range(720).map((i) =>
      turnAbout(center, fromRotationVector([0, 0, (i * Math.PI) / 360])),
    );
    expect(densityWith({ ...ASYMMETRIC, continuous: { center, axis: [0, 0, 1] } })).toBeCloseTo(
      densityWith({ discrete }),
      1,
    );
  });
});

test('the most confident estimates take the nearest instances', () => {
  const at = (x, score) => ({ image: 0, object: 1, position: [x, 0, 1], orientation: IDENTITY, score });
  const pairs = pairsOf([at(0, 0.1), at(0.9, 0.8), at(0.7, 0.5)], [at(0), at(1)], () => ASYMMETRIC);
  expect(pairs.map(({ estimate, truth }) => [estimate.score, truth.position[0]])).toEqual([
    [0.8, 1],
    [0.5, 0],
  ]);
});

test('a fit finds the errors that the data were made with, and a task uses it', async () => {
  writeFiles(folder, bopFiles(250));
  const [estimates, truth, models, out] = ['results.csv', 'test', 'models', 'errors.yaml'].map(path);
  // Without their symmetries both objects err alike, so each is a fair test of a fit to the other.
  const { errorModel, heldOut, pairs, widening, warnings } = await calibrate({ estimates, truth, out });
  expect(warnings).toEqual([expect.stringMatching(/half a turn off/)]);
  const { components, byScore, dof } = errorModel;
  const rms = (of) =>
    Math.sqrt(components.slice(0, 5).reduce((sum, own) => sum + own.weight * of(own) ** 2, 0));
  const ratios = [
    rms(({ position }) => position.across) / ERRORS.everyWay,
    rms(({ position }) => position.along) / Math.hypot(ERRORS.everyWay, ERRORS.alongRay),
    rms(({ orientation }) => orientation.across) / ERRORS.turn,
  ];
  for (const ratio of ratios) expect(Math.abs(ratio - 1)).toBeLessThan(0.1);
  expect([pairs, dof, widening.factor]).toEqual([500, 100, 1]);
  expect([byScore[0].weights[4] > 0.6, byScore.at(-1).weights[4] < 0.1]).toEqual([true, true]);
  expect(Math.abs(heldOut.model.coverage50 - 0.5)).toBeLessThan(0.08);
  expect(Math.abs(heldOut.model.coverage90 - 0.9)).toBeLessThan(0.05);
  expect(heldOut.model.logScore).toBeGreaterThan(heldOut.gaussian.logScore);

  const { task } = await bop(estimates, { models, image: 0, errorModel: out });
  const query = { grasps: { antipodal: 2 }, samples: 16, stepCheck: false, backend: 'cpu', threads: 1 };
  const { grasps, best, failed } = await grasp(task, query);
  expect([failed, grasps[best[0]].probability > 0.7]).toEqual([0, true]);
});

test('a flip that is a symmetry is no error', async () => {
  writeFiles(folder, bopFiles(1));
  const { estimates, truth } = dataSet(40);
  const logScoreWith = async (options) =>
    (await calibrate({ estimates: estimates.filter(({ object }) => object === 2), truth, ...options }))
      .heldOut.gaussian.logScore;
  // A Gaussian that has to reach half a turn is some thirty times as wide about that axis.
  expect(await logScoreWith({ models: path('models') })).toBeGreaterThan((await logScoreWith({})) + 2);
});

test('perfect estimates give a model without error', async () => {
  const { truth } = dataSet(12);
  const { errorModel, heldOut } = await calibrate({ estimates: truth, truth });
  expect([errorModel.components[0].position.along < 1e-5, heldOut.by]).toEqual([true, 'image']);
});

test.each([
  [{ truth: dataSet(5).truth }, /10 of the 24 have a true pose/],
  [{ truth: undefined }, /truth.*missing.*BOP's format/],
  [{ holdout: 0.5 }, /holdout/],
  [{ trials: 'trials.csv' }, /trials.*estimates are given too/],
])('refuses the options %#', (options, message) =>
  expect(calibrate({ ...dataSet(12), ...options })).rejects.toThrow(message),
);
