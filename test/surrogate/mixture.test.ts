import { describe, expect, test } from 'vitest';
import { normalCdf } from '../../engine/math/normal.ts';
import { hellinger, prepare, run } from '../../src/index.ts';
import { BACKENDS } from '../support/backends.ts';
import { alone, ball, diagonalOf, sdsOf, twoBalls } from '../support/encounters.ts';
import { box, cup, expectWithin, floor, G, sphere, turn } from '../support/scenes.ts';

const mixture = (scene, options = {}) => run(scene, { method: 'mixture', ...options });
const sampled = (scene, options = {}) => run(scene, { samples: 4096, threads: 1, ...options });
const expectClose = (found, wanted, share = 1e-4) => {
  for (const [i, value] of [wanted].flat(2).entries())
    expectWithin([found].flat(2)[i], value, share * Math.abs(value));
};
const covarianceOf = ({ joint: { columns, covariance } }, a, b) =>
  covariance[columns.indexOf(a)][columns.indexOf(b)];
const hit = ({ bodies }) => bodies.left.velocity[1] !== 0;

/** The chance that a Gaussian in the plane, centred `offset` from the origin, lies within 1 of it. */
function withinUnitDisc(offset, sd) {
  let sum = 0;
  for (let z = -0.9995; z < 1; z += 0.001) {
    const half = Math.sqrt(1 - z * z);
    const density = Math.exp(-((z / sd) ** 2) / 2) / (sd * Math.sqrt(2 * Math.PI));
    sum += 0.001 * density * (normalCdf((half - offset) / sd) - normalCdf((-half - offset) / sd));
  }
  return sum;
}

describe.each(BACKENDS)('on the %s', (backend) => {
  test('free flight is the exact solution all along the way, however small the spread', async () => {
    const [x0, v0, sx, sv] = [[40, -25, 60], [3, -2, -1], 1e-4, 2e-4];
    const scene = alone({ position: { mean: x0, sd: sx }, velocity: { mean: v0, sd: sv } });
    const { trajectory, trust, warnings } = await mixture(scene, { backend, every: 100 });
    expect(warnings).toEqual([]);
    expect(trust).toBeGreaterThan(0.999);
    for (const { time, bodies, joint, components } of trajectory) {
      const { position, velocity } = bodies.ball;
      const fall = [0, 0, (-G * time ** 2) / 2];
      expect(components).toHaveLength(1);
      expectClose(
        position.mean.map((x, i) => x - x0[i]),
        v0.map((v, i) => time * v + fall[i]),
      );
      expectClose(diagonalOf(position), Array(3).fill(sx ** 2 + (time * sv) ** 2));
      expectClose(diagonalOf(velocity), Array(3).fill(sv ** 2));
      expectWithin(joint.covariance[0][6], time * sv ** 2, 1e-4 * sv ** 2);
    }
  });

  test('a half-missing approach has a hit and a miss, with the weights of the closed form', async () => {
    const { components, events } = await mixture(twoBalls('impulse', 0.1, { offset: 1 }), {
      backend,
      events: { hit },
    });
    const misses = components.filter(({ bodies }) => sdsOf(bodies.left.velocity)[1] === 0);
    const wanted = withinUnitDisc(1, 0.1 * Math.SQRT2);
    expect(misses).toHaveLength(1);
    expect(misses[0].bodies.left.velocity.mean).toEqual([1, 0, 0]);
    expectWithin([1 - misses[0].weight, events.hit.probability], [wanted, wanted], 0.03);
    expectWithin(
      components.reduce((sum, { weight }) => sum + weight, 0),
      1,
      1e-12,
    );
  });
});

describe('modes', () => {
  test.each([0.75, 0.9, 1.1, 1.25])('the hit probability follows the offset, here %s', async (offset) => {
    const { events } = await mixture(twoBalls('implicit', 0.1, { offset }), { events: { hit } });
    expectWithin(events.hit.probability, withinUnitDisc(offset, 0.1 * Math.SQRT2), 0.03);
  });

  test('a hit beyond the lattice is still found', async () => {
    const { events } = await mixture(twoBalls('implicit', 0.1, { offset: 1.36 }), { events: { hit } });
    const wanted = withinUnitDisc(1.36, 0.1 * Math.SQRT2);
    expect(wanted).toBeLessThan(0.006);
    expectClose(events.hit.probability, wanted, 0.6);
  });

  test('they part when the bodies meet, and not before', async () => {
    const { trajectory } = await mixture(twoBalls('impulse', 0.05, { offset: 1 }), { every: 50 });
    expect(trajectory[1].components).toHaveLength(1);
    expectClose(sdsOf(trajectory[1].bodies.left.position), [0.05, 0.05, 0.05]);
    expect(trajectory.at(-1).components.length).toBeGreaterThan(1);
  });

  test('a tilted block falls back or tips over, with one history of contact', async () => {
    const critical = Math.atan(0.5);
    const block = {
      name: 'block',
      shape: box(0.1, 0.1, 0.2),
      position: [0, 0, 0.113],
      orientation: { mean: turn(0, critical + 0.03, 0), sd: [0, 0.1, 0] },
      friction: 1,
    };
    const { components } = await mixture({ duration: 3, bodies: [floor, block] });
    const lying = components.filter(({ bodies }) => bodies.block.position.mean[2] < 0.06);
    expectWithin(
      lying.reduce((sum, { weight }) => sum + weight, 0),
      normalCdf(0.3),
      0.03,
    );
    for (const { bodies } of components) expect(sdsOf(bodies.block.position)[2]).toBeLessThan(1e-3);
  });

  test('a fall beyond the lattice is still found', async () => {
    const block = {
      name: 'block',
      shape: box(0.1, 0.1, 0.2),
      position: [0, 0, 0.113],
      orientation: { sd: [0, Math.atan(0.5) / 2.5, 0] },
      friction: 1,
    };
    const { bodies } = await mixture({ duration: 2, bodies: [floor, block] });
    const falls = 2 * normalCdf(-2.5);
    expectClose(sdsOf(bodies.block.position)[2], 0.05 * Math.sqrt(falls * (1 - falls)), 0.25);
  });

  test('the components add up to the whole', async () => {
    const { components, bodies } = await mixture(twoBalls('penalty', 0.1, { offset: 0.9 }));
    const expectation = (of) =>
      components.reduce((sum, part) => sum + part.weight * of(part.bodies.left.position), 0);
    const mean = expectation((part) => part.mean[1]);
    expectClose(bodies.left.position.mean[1], mean, 1e-9);
    expectClose(
      bodies.left.position.covariance[1][1],
      expectation((part) => part.covariance[1][1] + (part.mean[1] - mean) ** 2),
      1e-9,
    );
  });
});

describe('against closed forms', () => {
  test('a slide with uniform friction', async () => {
    const block = {
      name: 'block',
      shape: box(0.1, 0.1, 0.05),
      position: { mean: [0, 0, 0.025], sd: [0, 0.01, 0] },
      velocity: [2, 0, 0],
      friction: { min: 0.3, max: 0.7 },
    };
    const events = { far: { 'block.position.x': { above: 0.5 } } };
    const outcome = await mixture({ duration: 1, timestep: 0.001, bodies: [floor, block], events });
    // The distance is k/μ.
    const k = 2 ** 2 / (2 * G);
    const mean = (k * Math.log(0.7 / 0.3)) / 0.4;
    const { position } = outcome.bodies.block;
    expectClose(position.mean[0], mean, 0.005);
    expectClose(sdsOf(position).slice(0, 2), [Math.sqrt(k ** 2 / (0.3 * 0.7) - mean ** 2), 0.01], 0.02);
    expectWithin(outcome.events.far.probability, (k / 0.5 - 0.3) / 0.4, 0.03);
  });

  test('uncertain mass and restitution correlate two bodies', async () => {
    const scene = twoBalls('implicit', 0);
    scene.bodies[0] = {
      ...scene.bodies[0],
      mass: { mean: 1, sd: 0.02 },
      restitution: { mean: 0.5, sd: 0.02 },
    };
    scene.bodies[1] = { ...scene.bodies[1], restitution: undefined };
    const outcome = await mixture(scene);
    // v = ∓e + (1 + e)(m − 1)/2, to first order in m − 1.
    const [byMass, byRestitution] = [(0.75 * 0.02) ** 2, 0.02 ** 2];
    expectClose(covarianceOf(outcome, 'left.velocity.x', 'left.velocity.x'), byMass + byRestitution, 0.02);
    expectClose(covarianceOf(outcome, 'left.velocity.x', 'right.velocity.x'), byMass - byRestitution, 0.03);
  });

  test('the common centre of two bodies keeps exactly its spread', async () => {
    const outcome = await mixture(twoBalls('impulse', 0.1, { offset: 0.9 }));
    const [left, right] = ['left.position.y', 'right.position.y'];
    const ofSum =
      covarianceOf(outcome, left, left) +
      2 * covarianceOf(outcome, left, right) +
      covarianceOf(outcome, right, right);
    expectClose(ofSum, 2 * 0.1 ** 2);
  });

  test('a bystander moves exactly as it would alone', async () => {
    const scene = twoBalls('impulse', 0.1, { offset: 0.9 });
    const third = ball('third', { position: [0, 0, 30], velocity: { mean: [1, 0, 0], sd: 0.001 } });
    const { bodies } = await mixture({ ...scene, bodies: [...scene.bodies, third] });
    expectClose(sdsOf(bodies.third.position), [0.003, 0.003, 0.003]);
  });

  test("a condition on the way, in the floor's frame, sees a shift along the floor", async () => {
    const scene = {
      duration: 0.02,
      bodies: [floor, ball('ball', { position: { mean: [0, 0, 0.5], sd: [0.1, 0, 0] } })],
      events: { out: { ever: { 'ball.in.floor.position.x': { above: 0.1 } } } },
    };
    const { events } = await run(scene, { method: 'mixture', threads: 1 });
    expectWithin(events.out.probability, normalCdf(-1), 0.02);
  });

  test('a floor of uncertain tilt is not taken to be the same everywhere', async () => {
    const tilting = { ...floor, orientation: { sd: [0, 0.05, 0] }, friction: 1 };
    const block = { name: 'block', shape: box(0.02), position: { mean: [0, 0, 0.4], sd: [1, 0, 0] } };
    const { bodies } = await mixture({ duration: 1, bodies: [tilting, block] }, { resolution: 256 });
    // The height is the product of two normals.
    expectClose(sdsOf(bodies.block.position)[2], 0.05, 0.15);
  });
});

describe('against sampling', () => {
  test.each(['implicit', 'impulse', 'penalty'])('a glancing blow under %s contact', async (contact) => {
    const scene = twoBalls(contact, 0.08, { offset: 0.6 });
    const [found, truth] = [await mixture(scene), await sampled(scene)];
    for (const quantity of ['position', 'velocity'])
      expect(hellinger(found.bodies.left[quantity], truth.bodies.left[quantity])).toBeLessThan(0.15);
  });

  test('trust and resolution both follow the error, as two cups collide', async () => {
    const shape = cup(0.5, 1, 0.1, { spheres: 200 });
    const cups = await prepare(twoBalls('impulse', 0.05, { shape, offset: 0.3 }), { threads: 1 });
    const truth = (await cups.run({ samples: 8192 })).bodies;
    const results = [];
    for (const resolution of [8, 64, 1024]) results.push(await cups.run({ method: 'mixture', resolution }));
    await cups.dispose();
    const errors = results.map(({ bodies }) => hellinger(bodies.left.position, truth.left.position));
    expect(errors).toEqual(errors.toSorted((a, b) => b - a));
    expect(errors[2]).toBeLessThan(0.05);
    for (const { bodies, trust, trustByQuantity } of results) {
      expect(trust).toBe(Math.min(...Object.values(trustByQuantity)));
      for (const [quantity, own] of Object.entries(trustByQuantity)) {
        const error = Math.max(
          ...['left', 'right'].map((name) => hellinger(bodies[name][quantity], truth[name][quantity])),
        );
        expect(Math.abs(Math.log((1 - own) / error))).toBeLessThan(Math.log(3));
      }
    }
    expect(results[0].warnings).toContainEqual(expect.stringMatching(/^Trust is 0\.\d\d.*method sample/));
  });
});

test('it depends on neither the seed nor the threads', async () => {
  const scene = twoBalls('impulse', 0.1, { offset: 1 });
  const [a, b] = [await mixture(scene, { seed: 1 }), await mixture(scene, { seed: 2, threads: 2 })];
  expect({ ...b, seconds: a.seconds }).toEqual(a);
});

test('a scene with no uncertainty takes one rollout', async () => {
  const outcome = await mixture(twoBalls('implicit', 0));
  expect(outcome).toMatchObject({ rollouts: 1, trust: 1, components: [{ weight: 1 }] });
  expect(outcome.joint.covariance.flat().every((entry) => entry === 0)).toBe(true);
  expectWithin(outcome.bodies.left.velocity.mean, [-0.5, 0, 0], 1e-5);
});

test('rollouts that fail are counted, and cost trust', async () => {
  // A body may turn by 1,024 rad in a step.
  const spinning = (min) => alone({ angularVelocity: [0, 0, { min, max: 512_000 }] }, { duration: 0.004 });
  const half = await mixture(spinning(0));
  expect(half.failures['too-fast']).toBeGreaterThan(0);
  expect(half.trust).toBeLessThan(0.5);
  expectClose(half.bodies.ball.angularVelocity.mean[2], 128_000, 0.1);
  expect(await mixture(spinning(300_000))).toMatchObject({ bodies: {}, trust: 0, components: [] });
});

test('it says what it cannot do as asked', async () => {
  const { warnings } = await mixture(twoBalls('impulse', 0.01), { resolution: 1 });
  expect(warnings).toContainEqual(expect.stringMatching(/raised to 6/));
  const bodies = Array.from({ length: 90 }, (_, i) =>
    ball(`b${i}`, { shape: sphere(0.1), position: { mean: [i, 0, 0], sd: 0.01 } }),
  );
  await expect(mixture({ duration: 0.1, bodies })).rejects.toThrow(/up to 256 uncertain numbers.*270/);
  await expect(mixture({ duration: 1, bodies: bodies.slice(0, 64) }, { every: 1 })).rejects.toThrow(
    /options\.every/,
  );
});
