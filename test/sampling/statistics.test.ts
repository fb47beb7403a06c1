import { describe, expect, it } from 'vitest';
import { normalQuantile } from '../../engine/math/normal.ts';
import { fromRotationVector, rotationBetween } from '../../engine/math/rotation.ts';
import { norm } from '../../engine/math/vector.ts';
import { planJob } from '../../sampling/job.ts';
import { QuantileDigest } from '../../sampling/quantiles.ts';
import { sample } from '../../sampling/sample.ts';
import { ballScene, covariance, mean, modelOf, range } from '../scene/support.ts';
import { sampleStill, stillSimulator } from './support.ts';

const HALF_TURN = fromRotationVector([0, Math.PI, 0]);
const SPREAD = ballScene({
  position: { mean: [1e6, 0, 0], covariance: [1, 0.5, 0, 0.5, 1, 0, 0, 0, 0] },
  orientation: { mean: HALF_TURN, sd: [0.1, 0.2, 0.3] },
  velocity: { min: [0, 0, 0], max: [1, 1, 1] },
});

describe('moments', () => {
  it.each([300, 10_000])('equal those computed from all %i samples at once', async (samples) => {
    const states = [];
    const { bodies, joint } = await sampleStill(SPREAD, {
      samples,
      draws: 'random',
      onSample: (row) => states.push(row.bodies.ball),
    });
    const centre = bodies.ball.orientation.mean;
    const rows = states.map((s) => [
      ...s.position,
      ...rotationBetween(centre, s.orientation),
      ...s.velocity,
      ...s.angularVelocity,
    ]);
    const columns = range(12).map((i) => rows.map((row) => row[i]));

    expect(bodies.ball.position.mean[0]).toBeCloseTo(mean(columns[0]), 7);
    expect(norm(columns.slice(3, 6).map(mean))).toBeLessThan(samples < 4096 ? 1e-10 : 1e-4);
    expect(bodies.ball.velocity.standardError[1]).toBeCloseTo(
      Math.sqrt(covariance(columns[7]) / (samples - 1)),
      12,
    );
    expect(joint.columns.slice(2, 4)).toEqual(['ball.position.z', 'ball.orientation.x']);
    for (const i of range(12))
      for (const j of range(12)) {
        const isRotation = [i, j].some((k) => k >= 3 && k < 6);
        expect(joint.covariance[i][j]).toBeCloseTo(covariance(columns[i], columns[j]), isRotation ? 3 : 9);
      }
  });

  it('recover a Gaussian on the rotations, across the seam at half a turn', async () => {
    const { orientation, position } = (await sampleStill(SPREAD, { samples: 16_384 })).bodies.ball;
    expect(norm(rotationBetween(HALF_TURN, orientation.mean))).toBeLessThan(2e-4);
    expect(range(3).map((i) => Math.sqrt(orientation.covariance[i][i]))).toEqual(
      [0.1, 0.2, 0.3].map((sd) => expect.closeTo(sd, 3)),
    );
    for (const [level, [, y, z]] of Object.entries(position.quantiles)) {
      expect(Math.abs(y - normalQuantile(Number(level)))).toBeLessThan(0.02);
      expect(z).toBe(0);
    }
  });

  it('are the same, bit for bit, for any batch size', async () => {
    const [a, b] = await Promise.all(
      [65, 1000].map((batch) =>
        sampleStill(SPREAD, { samples: 5000 }, { batch, concurrency: 1 + (batch % 4) }),
      ),
    );
    expect(a).toEqual(b);
  });

  it('are exact where nothing is uncertain, from one sample up', async () => {
    const orientation = fromRotationVector([0.3, 0.7, 0.1]);
    for (const samples of [1, 5]) {
      const { bodies, joint } = await sampleStill(ballScene({ position: [0.1, 0.2, 0.3], orientation }), {
        samples,
      });
      expect(bodies.ball.position).toMatchObject({ mean: [0.1, 0.2, 0.3], standardError: [0, 0, 0] });
      expect(new Set(joint.covariance.flat())).toEqual(new Set([0]));
    }
  });

  it('weigh samples, however small the weights', async () => {
    const inputs = [3, 1, 0].map((weight, i) => ({ 'ball.position.x': 4 * i, weight: weight * 1e-200 }));
    const { bodies, events } = await sampleStill(ballScene(), {
      inputs,
      events: { far: { 'ball.position.x': { above: 1 } } },
    });
    expect([
      bodies.ball.position.mean[0],
      bodies.ball.position.covariance[0][0],
      events.far.probability,
    ]).toEqual([1, 3, 0.25].map((x) => expect.closeTo(x, 12)));
  });

  it.each([
    ['sobol', 7],
    ['sobol', 100],
    ['sobol', 256],
    ['random', 100],
  ])('have standard errors that match the true error, for %s draws of %i', async (draws, samples) => {
    const model = await modelOf(ballScene({ position: { covariance: [1, 0.5, 0, 0.5, 1, 0, 0, 0, 0] } }));
    const estimates = [];
    for (const seed of range(300))
      estimates.push(
        (await sample(await planJob(model, { draws, samples, seed }), stillSimulator())).bodies.ball.position,
      );
    const ratio = Math.sqrt(
      mean(estimates.map((e) => e.standardError[0] ** 2)) / mean(estimates.map((e) => e.mean[0] ** 2)),
    );
    expect(ratio).toBeGreaterThan(0.85);
    expect(ratio).toBeLessThan(1.2);
  });
});

describe('failed samples', () => {
  const scene = ballScene(
    { position: { min: [0, 0, 0], max: [1, 0, 0] } },
    { events: { low: { 'ball.position.x': { below: 0.25 } } } },
  );
  const failAbove = (limit) => ({
    inspect: ({ bodies }) =>
      bodies[0].position[0] > limit
        ? { status: 'diverged', states: new Float64Array(13).fill(Number.NaN) }
        : { startedOverlapping: true, startedUnsettled: true },
  });

  it('are counted by cause, left out of moments, and widen intervals both ways', async () => {
    const result = await sampleStill(scene, { samples: 1024 }, failAbove(0.875));
    expect(result).toMatchObject({
      samples: 1024,
      failed: 128,
      failures: { diverged: 128 },
      startedOverlapping: 896,
    });
    expect(result.warnings).toEqual(
      [/128 of 1024.*diverged/, /896 of 1024.*overlapping/, /896 of 1024.*still moving/].map((text) =>
        expect.stringMatching(text),
      ),
    );
    expect(result.bodies.ball.position.mean[0]).toBeCloseTo(0.4375, 3);
    expect(result.events.low.probability).toBeCloseTo(2 / 7, 12);
    expect(result.events.low.interval[0]).toBeLessThan(0.25);
    expect(result.events.low.interval[1]).toBeGreaterThan(0.375);
  });

  it('leave no NaN when they are all there is', async () => {
    const result = await sampleStill(scene, { samples: 40 }, failAbove(-1));
    expect(result).toMatchObject({ failed: 40, events: { low: { interval: [0, 1] } } });
    expect(JSON.stringify(result)).not.toMatch(/null/);
  });
});

describe('the quantile digest', () => {
  const LEVELS = [0.025, 0.25, 0.5, 0.975];
  const count = 100_000;

  it.each([
    ['ascending', (i) => i],
    ['descending', (i) => count - 1 - i],
    ['scattered', (i) => (i * 61_803) % count],
  ])('finds weighted quantiles in a stream that is %s', (_, order) => {
    const digest = new QuantileDigest(1024);
    for (const x of range(count).map((i) => (order(i) + 0.5) / count)) digest.add(x, x);
    // The density 2x has the quantile function √p.
    expect(digest.quantiles(LEVELS).map((x) => x * x)).toEqual(
      LEVELS.map((level) => expect.closeTo(level, 3)),
    );
  });

  it('returns an atom exactly', () => {
    const digest = new QuantileDigest(1024);
    for (const i of range(count)) digest.add(i % 3 ? 0.1 : 1 + i, 1);
    expect(digest.quantiles(LEVELS).slice(0, 3)).toEqual([0.1, 0.1, 0.1]);
  });
});
