import { beforeAll, describe, expect, it } from 'vitest';
import { compare, hellinger, InputError, run } from '../../../src/index.ts';
import { ballScene, mean, range } from '../../scene/support.ts';
import { expectWithin, floor } from '../../support/scenes.ts';

const alone = { threads: 1, backend: 'cpu' };
const flight = { duration: 0.02, gravity: [0, 0, 0] };
const SDS = [0.1, 0.2, 0.2];

describe('two balls in free flight, whose true distribution is known', () => {
  const [ball] = ballScene().bodies;
  const scene = {
    ...flight,
    contact: 'impulse',
    bodies: [
      { ...floor, position: [0, 0, -9] },
      { ...ball, name: 'even', position: { sd: 0.1 } },
      { ...ball, name: 'uneven', position: { mean: [9, 0, 0], sd: SDS } },
    ],
    events: { ahead: { 'even.position.x': { above: 0.1 } } },
  };
  const options = { ...alone, samples: 4096, seed: 5 };
  const progress = [];
  let result = {};
  beforeAll(async () => {
    const methods = ['isotropic', 'linearized'];
    result = await compare(scene, { ...options, methods, onProgress: (step) => progress.push(step) });
  });

  it('scores each free body against the samples that `run` draws, with the stated floor', async () => {
    const { bodies } = await run(scene, options);
    const exact = { mean: [9, 0, 0], sd: SDS };
    const { linearized } = result.methods;
    expect(result.reference.floors).toEqual({
      even: { position: 1e-4, orientation: 1e-3 },
      uneven: { position: 1e-4, orientation: 1e-3 },
    });
    const expected = hellinger(exact, bodies.uneven.position, { floor: 1e-4 });
    expectWithin(linearized.bodies.uneven.hellinger.full, expected, 1e-5);
    expectWithin(linearized.bodies.uneven.hellinger.pose, expected, 1e-5);
    expectWithin(linearized.hellinger.full, (expected + linearized.bodies.even.hellinger.full) / 2, 1e-5);
    expectWithin([result.reference.events.ahead, linearized.events.ahead], [0.1587, 0.1587], 0.005);
  });

  it('fits the linearisation by its largest eigenvalue, and sees what one variance loses', () => {
    const { isotropic, linearized } = result.methods;
    const around = (sd) => ({ mean: [0, 0, 0], sd });
    const even = around(Math.sqrt(0.03));
    expectWithin(linearized.bodies.uneven.hellinger.isotropic, hellinger(around(0.2), even), 0.003);
    expectWithin(isotropic.bodies.uneven.hellinger.isotropic, 0, 0.003);
    expectWithin(isotropic.bodies.uneven.hellinger.full, hellinger(around(SDS), even), 0.005);
    expect(isotropic.bodies.uneven.energy).toBeGreaterThan(5 * linearized.bodies.uneven.energy);
  });

  it('finds the worth that theory gives random samples, and less for Sobol points', () => {
    // 8 N H² is χ² with 9 degrees of freedom, and the mean of χ is then 2.918.
    const expectedAt = (samples) => 2.918 / Math.sqrt(8 * samples);
    for (const { samples, hellinger } of result.sampling.random.filter(({ samples }) => samples >= 32))
      expectWithin(hellinger.full / expectedAt(samples), 1, 0.15);
    const { hellinger, worth, worthIsLowerBound, worthSeconds } = result.methods.isotropic;
    expectWithin(expectedAt(worth.random) / hellinger.full, 1, 0.1);
    expect(worth.sobol).toBeLessThan(worth.random / 2);
    expect(worthIsLowerBound).toEqual({ random: false, sobol: false });
    expect(worthSeconds.sobol).toBe(worth.sobol * result.sampling.secondsPerSample);
  });

  it('scores events, and finds the error that theory gives random samples', () => {
    const { events, eventError, sobolInSameTime } = result.methods.linearized;
    expect(eventError).toBe(Math.abs(events.ahead - result.reference.events.ahead));
    expect(sobolInSameTime.eventError).toBeGreaterThan(0);
    // The mean absolute error of a binomial share is √(2 p (1 − p) / πN).
    for (const point of result.sampling.random.filter(({ samples }) => samples >= 32 && samples <= 100))
      expectWithin(point.eventError / Math.sqrt((2 * 0.1587 * 0.8413) / (Math.PI * point.samples)), 1, 0.35);
  });

  it('gives only a lower bound for the worth of an exact method', () => {
    const { worth, worthIsLowerBound } = result.methods.linearized;
    expect(worthIsLowerBound).toEqual({ random: true, sobol: true });
    expect(worth.random).toBe(512);
  });

  it('reports progress to the end, and is plain JSON', () => {
    expect(progress.at(-1)).toEqual({ completed: 3 * 4096, total: 3 * 4096 });
    expect(JSON.parse(JSON.stringify(result))).toEqual(result);
  });
});

it("estimates the reference's true error as its noise floor", async () => {
  const scene = ballScene({ position: { sd: SDS } }, flight);
  const results = [];
  for (const seed of range(6))
    results.push(await compare(scene, { ...alone, samples: 256, seed, methods: ['linearized'] }));
  const error = mean(results.map(({ methods }) => methods.linearized.hellinger.full));
  expectWithin(mean(results.map(({ reference }) => reference.noiseFloor)) / error, 1, 0.3);
});

it('names a method that refuses, and is defined for a scene with no uncertainty', async () => {
  const scene = ballScene({ position: [0, 0, 0.05] });
  const { methods, refused, reference, warnings } = await compare(
    { ...scene, bodies: [floor, ...scene.bodies] },
    { ...alone, samples: 32 },
  );
  expect(Object.keys(methods)).toEqual(['linearized', 'mixture', 'analytic']);
  expect(refused).toEqual({ isotropic: expect.stringMatching(/implicit contact/) });
  expect(warnings).toContainEqual(expect.stringMatching(/^isotropic is left out/));
  expect(reference.noiseFloor).toBe(0);
  for (const { hellinger, worth } of Object.values(methods)) {
    expectWithin(Object.values(hellinger), [0, 0, 0], 1e-3);
    expect(worth).toEqual({ random: 1, sobol: 1 });
  }
  expect(methods.mixture.trust).toBeGreaterThan(0.9);
});

it('counts the samples that fail', async () => {
  // A body may turn by 1,024 rad in a step, so the half of these that spin faster than 256,000 rad/s fail.
  const angularVelocity = [0, 0, { min: 0, max: 512_000 }];
  const scene = ballScene({ position: { sd: 0.1 }, angularVelocity }, { duration: 0.004 });
  const { reference, warnings } = await compare(scene, { ...alone, samples: 64, methods: ['linearized'] });
  expect(reference).toMatchObject({ samples: 64, failed: 32 });
  expect(warnings).toContainEqual(expect.stringMatching(/^reference: 32 of 64 samples failed/));
  expect(warnings).toContainEqual(expect.stringMatching(/^64 of the sobol samples/));
});

it('stops when told to', async () => {
  const controller = new AbortController();
  const options = {
    ...alone,
    samples: 1e8,
    signal: controller.signal,
    onProgress: () => controller.abort('enough'),
  };
  await expect(compare(ballScene(), options)).rejects.toBe('enough');
});

it.each([
  [ballScene({ motion: 'fixed' }), {}, /no body is free/],
  [ballScene({ angularVelocity: [0, 0, 1e7] }), { samples: 32 }, /all 32 samples failed/],
  [ballScene(), { methods: ['sample'] }, /options\.methods\[0\]/],
  [ballScene(), { method: 'mixture' }, /"methods"/],
  [ballScene(), { samples: 8 }, /options\.samples/],
])('refuses bad input, case %#', async (scene, options, message) => {
  const error = await compare(scene, { ...alone, ...options }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});
