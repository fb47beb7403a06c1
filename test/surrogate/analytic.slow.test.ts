import { describe, expect, test } from 'vitest';
import { CHART_SIZE, toChart } from '../../engine/chart.ts';
import { cpuBackend } from '../../engine/cpu/backend.ts';
import { Dense } from '../../engine/math/dense.ts';
import { quadratureNodes } from '../../engine/math/gaussians.ts';
import { hellinger, prepare, run } from '../../src/index.ts';
import { FilterSimulators, runFilters } from '../../surrogate/analytic/filters.ts';
import { Split } from '../../surrogate/analytic/split.ts';
import { axesOf } from '../../surrogate/mixture/axes.ts';
import { statesAt } from '../../surrogate/surrogate.ts';
import { modelOf } from '../scene/support.ts';
import { hasAdapter } from '../support/backends.ts';
import { alone, ball, twoBalls } from '../support/encounters.ts';
import { box, cup, expectWithin, floor, G, sphere } from '../support/scenes.ts';

const analytic = (scene, options = {}) => run(scene, { method: 'analytic', threads: 1, ...options });
const hit = ({ bodies }) => bodies.left.velocity[1] !== 0;

/** The left one of `twoBalls` at the end, by Newton's law, at the nodes of a quadrature over both starts. They meet at the end of a `step`. */
function twoBallsByQuadrature(sd, offset, step = 0, count = 2 ** 14) {
  const normals = [0, 1, 2, 3, 4, 5].map((axis) => quadratureNodes(axis, count));
  const nodes = Array.from({ length: count }, (_, node) => {
    const [left, right] = [-1, 1].map((side, i) =>
      [1.505 * side, (offset / 2) * side, 0].map((mean, axis) => mean + sd * normals[3 * i + axis][node]),
    );
    const [x, y, z] = right.map((value, axis) => value - left[axis]);
    const meeting = (x - Math.sqrt(1 - y * y - z * z)) / 2;
    if (Number.isNaN(meeting)) return { hits: false, position: [left[0] + 3, left[1], left[2]] };
    const time = step ? step * Math.ceil(meeting / step) : meeting;
    const length = Math.hypot(x - 2 * time, y, z);
    const normal = [x - 2 * time, y, z].map((part) => part / length);
    // Each ball's velocity changes by (1 + e) / 2 of the speed of approach.
    const moved = -0.75 * 2 * normal[0] * (3 - time);
    return {
      hits: true,
      position: left.map((start, axis) => start + (axis === 0 ? 3 : 0) + moved * normal[axis]),
    };
  });
  return {
    samples: nodes.map(({ position }) => position),
    hits: nodes.filter(({ hits }) => hits).length / count,
  };
}

describe('two spheres', () => {
  test.each([
    ['implicit', 0],
    ['impulse', 0.01],
  ])('agree with quadrature under %s contact, the more closely the finer the sum', async (contact, step) => {
    const { samples } = twoBallsByQuadrature(0.05, 0.3, step);
    const distanceAt = async (resolution) =>
      hellinger(
        (await analytic(twoBalls(contact, 0.05, { offset: 0.3 }), { resolution })).bodies.left.position,
        samples,
      );
    expect(await distanceAt(undefined)).toBeLessThan(0.06);
    expect(await distanceAt(512)).toBeLessThan(0.01);
  });

  test('that half miss are split into a hit and a miss, and merged into one Gaussian for each', async () => {
    const { samples, hits } = twoBallsByQuadrature(0.1, 1);
    const scene = twoBalls('implicit', 0.1, { offset: 1 });
    const { components, filters, bodies } = await analytic(scene);
    expect(filters).toBeGreaterThan(20);
    const misses = components.filter((part) => part.bodies.left.velocity.covariance[1][1] === 0);
    expect([components.length, misses.length]).toEqual([2, 1]);
    expectWithin(misses[0].weight, 1 - hits, 0.06);
    expect(hellinger(bodies.left.position, samples)).toBeLessThan(0.12);
    const { probability, interval } = (await analytic(scene, { events: { hit } })).events.hit;
    expectWithin(probability, hits, 0.02);
    expect([interval[0] < hits, hits < interval[1]]).toEqual([true, true]);
  });

  test.runIf(hasAdapter)('come out alike on a GPU', async () => {
    const scene = twoBalls('impulse', 0.05, { offset: 0.3 });
    const [cpu, gpu] = [await analytic(scene), await run(scene, { method: 'analytic', backend: 'gpu' })];
    expect(gpu.backend).toBe('gpu');
    expect(hellinger(cpu.bodies.left.position, gpu.bodies.left.position)).toBeLessThan(0.01);
  });
});

const moving = { velocity: { mean: [1, 0, 0], sd: 0.05 } };
const block = { name: 'block', shape: box(0.1, 0.1, 0.05), position: [0, 0, 0.025] };

/** The host bounds a filter's covariance, so only a look at the columns themselves shows that they are right. */
test.each([
  [
    'a tumble with damping',
    alone({
      shape: box(0.1, 0.2, 0.3),
      angularVelocity: { mean: [1, 2, 0.5], sd: 0.1 },
      orientation: { sd: 0.1 },
      angularDamping: 0.2,
    }),
  ],
  [
    'an impact with sliding friction',
    twoBalls('implicit', 0.05, { offset: 0.6, friction: { mean: 0.1, sd: 0.02 } }),
  ],
  [
    'an impact with sticking friction',
    twoBalls('implicit', 0.05, { offset: 0.2, friction: 0.8, restitution: { mean: 0.5, sd: 0.05 } }),
  ],
  [
    'a penalty force',
    { ...twoBalls('penalty', 0.05, { offset: 0.3, restitution: 1 }), stiffness: 5000, timestep: 0.002 },
  ],
  [
    'a bounce',
    {
      duration: 0.5,
      bodies: [
        floor,
        ball('ball', {
          shape: sphere(0.05),
          position: [0, 0, 0.5],
          restitution: { mean: 0.7, sd: 0.03 },
          ...moving,
        }),
      ],
    },
  ],
  [
    'a slide to rest',
    {
      duration: 1,
      bodies: [
        floor,
        { ...block, velocity: [{ mean: 2, sd: 0.1 }, 0, 0], friction: { mean: 0.5, sd: 0.05 } },
      ],
    },
  ],
])("a filter's columns are the slopes of its neighbours' means, through %s", async (_, scene) => {
  const model = await modelOf(scene);
  const { active } = axesOf(model);
  const split = new Split(model, active, 20);
  const simulators = new FilterSimulators(model, cpuBackend(1));
  const step = 0.25;
  const points = new Dense(1 + 2 * active.rows, active.rows);
  for (let axis = 0; axis < active.rows; axis++)
    for (const side of [0, 1]) points.set(1 + 2 * axis + side, axis, side ? step : -step);
  const [center, ...others] = await runFilters(
    await simulators.for(split),
    { model, schedule: model.schedule },
    split,
    points,
  );
  await simulators.dispose();

  const origin = statesAt(center.rollout, 0, model.bodies.length);
  const coordinates = others.map(({ rollout }) => {
    const own = new Float64Array(origin.length * CHART_SIZE);
    toChart(origin, rollout.states, own);
    return own;
  });
  expect(split.keptAxes).toHaveLength(active.rows);
  const gain = Math.sqrt(split.kept / (1 - split.kept)) / (2 * step);
  let [error, size] = [0, 0];
  for (let axis = 0; axis < active.rows; axis++)
    for (const [i, found] of center.spreads[0].row(axis).entries()) {
      const wanted = gain * (coordinates[2 * axis + 1][i] - coordinates[2 * axis][i]);
      [error, size] = [error + (found - wanted) ** 2, size + wanted ** 2];
    }
  expect(Math.sqrt(error / size)).toBeLessThan(0.06);
});

test('a block slides v² / 2μg, and rests on the floor', async () => {
  const scene = {
    duration: 1,
    bodies: [floor, { ...block, velocity: [2, 0, 0], friction: { min: 0.3, max: 0.7 } }],
    events: { past: { 'block.position.x': { above: 0.5 } }, still: { 'block.speed': { below: 1e-3 } } },
  };
  const { bodies, events } = await analytic(scene);
  const { mean, covariance } = bodies.block.position;
  const [reach, ofInverse] = [2 / G, Math.log(7 / 3) / 0.4];
  expectWithin(mean, [reach * ofInverse, 0, 0.025], 0.002);
  expectWithin(Math.sqrt(covariance[0][0]), reach * Math.sqrt(1 / 0.21 - ofInverse ** 2), 0.002);
  expect(covariance[2][2]).toBeLessThan(1e-10);
  expectWithin([events.past.probability, events.still.probability], [(2 * reach - 0.3) / 0.4, 1], 0.01);
});

test('events keep to the contacts in which bodies end', async () => {
  const rolling = ball('ball', {
    ...{ shape: sphere(0.05), position: [0, 0, 0.05], rollingResistance: 0.05 },
    velocity: [{ mean: 0.5, sd: 0.1 }, 0, 0],
  });
  const landing = ball('ball', {
    shape: sphere(0.05),
    position: [0, 0, { mean: 0.25, sd: 0.03 }],
    restitution: 0,
  });
  const events = {
    still: { 'ball.speed': { below: 1e-3 } },
    sunk: { 'ball.position.z': { below: 0.0499 } },
    started: ({ inputs }) => Object.values(inputs).every(Number.isFinite),
  };
  for (const [duration, body] of [
    [1.2, rolling],
    [0.2, landing],
  ]) {
    const scene = { duration, bodies: [floor, body] };
    const found = (await analytic(scene, { events })).events;
    const truth = (await run(scene, { events, samples: 1024, threads: 1, stepCheck: false })).events;
    expectWithin(truth.still.probability, 0.5, 0.45);
    expectWithin(found.still.probability, truth.still.probability, 0.02);
    expectWithin([found.sunk.probability, found.started.probability], [0, 1], 1e-9);
  }
});

test('a blow is passed down a row of three balls', async () => {
  const { bodies, ...rest } = twoBalls('implicit', 0.03, { offset: 0.1, restitution: 0.9 });
  const scene = {
    ...rest,
    bodies: [
      bodies[0],
      { ...bodies[1], position: [0, 0, 0], velocity: [0, 0, 0] },
      { ...bodies[1], name: 'third', velocity: [0, 0, 0] },
    ],
  };
  const [found, truth] = [
    await analytic(scene, { resolution: 64 }),
    await run(scene, { samples: 2048, threads: 1, stepCheck: false }),
  ];
  expect(truth.bodies.third.velocity.mean[0]).toBeGreaterThan(0.5);
  for (const name of ['left', 'right', 'third'])
    expect(hellinger(found.bodies[name].position, truth.bodies[name].position)).toBeLessThan(0.1);
});

describe('two cups', () => {
  const cups = (more) =>
    twoBalls('impulse', 0.05, { shape: cup(0.5, 1, 0.1, { spheres: 200 }), linearDamping: 0.1, ...more });

  test('come closer to sampling as the sum gets finer, and trust rises', async () => {
    const prepared = await prepare(cups({ offset: 0.3 }), { threads: 1 });
    const truth = (await prepared.run({ samples: 4096 })).bodies.left.position;
    const [coarse, fine] = [
      await prepared.run({ method: 'analytic' }),
      await prepared.run({ method: 'analytic', resolution: 512 }),
    ];
    await prepared.dispose();
    expect(hellinger(coarse.bodies.left.position, truth)).toBeLessThan(0.3);
    expect(hellinger(fine.bodies.left.position, truth)).toBeLessThan(0.07);
    expect(fine.trust).toBeGreaterThan(coarse.trust);
  });

  test('have a trust that, with events, follows the luck of the few filters', async () => {
    const prepared = await prepare(cups({}), { threads: 1 });
    let misjudged = 0;
    for (const offset of [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]) {
      const changes = { bodies: { right: { position: { mean: [1.5, offset, 0], sd: 0.05 } } } };
      const truth = (await prepared.run({ changes, samples: 1024 })).bodies;
      const { bodies, trustByQuantity } = await prepared.run({
        changes,
        events: { hit },
        method: 'analytic',
      });
      const errors = ['left', 'right'].map((name) => hellinger(bodies[name].position, truth[name].position));
      misjudged += Math.abs(1 - trustByQuantity.position - Math.max(...errors)) / 8;
    }
    await prepared.dispose();
    expect(misjudged).toBeLessThan(0.055);
  });

  test.each(['impulse', 'penalty'])(
    'meet in the step in which the engine has them meet, under %s contact',
    async (contact) => {
      const scene = (sd, offset) => {
        const { bodies, ...rest } = twoBalls(contact, sd, {
          shape: cup(0.5, 1, 0.1, { spheres: 200 }),
          offset,
          linearDamping: 0.1,
        });
        return {
          ...rest,
          duration: 1.2,
          bodies: [{ ...bodies[0], angularVelocity: [0.3, 1, -0.5] }, bodies[1]],
        };
      };
      for (const offset of [0, 0.25, 0.5]) {
        const found = (await analytic(scene(1e-6, offset))).bodies.right;
        const stepped = (await run(scene(0, offset), { samples: 1, threads: 1, stepCheck: false })).bodies
          .right;
        expect(stepped.velocity.mean[0]).toBeGreaterThan(-0.8);
        // A step sooner or later would be 5 mm or more.
        expectWithin(found.position.mean, stepped.position.mean, 1e-3);
      }
    },
  );

  test.runIf(hasAdapter)('come out alike on a GPU, which leaves and resumes their coasts', async () => {
    const scene = { ...cups({ offset: 0.3 }), duration: 1.5 };
    const [cpu, gpu] = [await analytic(scene), await run(scene, { method: 'analytic', backend: 'gpu' })];
    expect(gpu.backend).toBe('gpu');
    expect(hellinger(cpu.bodies.left.position, gpu.bodies.left.position)).toBeLessThan(0.05);
  });

  test('that pass each other coast exactly as the engine steps', async () => {
    const scene = cups({ offset: 3, velocity: { mean: [1, 0.1, 0], sd: 0.02 } });
    const [found, stepped] = [
      await analytic(scene, { every: 130 }),
      await run(scene, { method: 'linearized', every: 130 }),
    ];
    for (const [stop, { bodies }] of stepped.trajectory.entries())
      for (const quantity of ['position', 'velocity']) {
        const own = found.trajectory[stop].bodies.left[quantity];
        expectWithin(own.mean, bodies.left[quantity].mean, 2e-5);
        expectWithin(own.covariance, bodies.left[quantity].covariance, 1e-4 * own.covariance[0][0]);
      }
  });
});

test('a shift that cannot matter on a flat floor leaves the chance of tipping as it is', async () => {
  const tossed = (sd) => ({
    duration: 0.6,
    bodies: [
      floor,
      {
        name: 'block',
        shape: box(0.05, 0.06, 0.12),
        position: { mean: [0, 0, 0.09], sd: [sd, sd, 0] },
        orientation: { sd: 0.15 },
        velocity: [0.5, 0, 0],
        restitution: 0.5,
      },
    ],
    events: { tipped: { 'block.tilt': { above: '45 deg' } }, left: { 'block.position.y': { above: 0.5 } } },
  });
  for (const method of ['mixture', 'analytic']) {
    const results = [];
    for (const sd of [0, 0.033, 1])
      results.push(await run(tossed(sd), { method, threads: 1, resolution: 8 }));
    const [none, some, wide] = results.map(({ events }) => events);
    expect(none.tipped.probability).toBeGreaterThan(0.05);
    for (const { bodies } of results)
      expect(bodies.block.orientation).toEqual(results[0].bodies.block.orientation);
    expectWithin(
      [some.tipped.probability, wide.tipped.probability],
      Array(2).fill(none.tipped.probability),
      method === 'mixture' ? 0 : 0.01,
    );
    expectWithin([none.left.probability, wide.left.probability], [0, 0.31], 0.08);
  }
});
