import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { normalCdf, normalQuantile } from '../../../engine/math/normal.ts';
import { compose, fromRotationVector, rotate } from '../../../engine/math/rotation.ts';
import { add, distance, dot, transform } from '../../../engine/math/vector.ts';
import { boxMesh, sphereSheet } from '../../../spherepack/geometry/primitives.ts';
import { lowDiscrepancyDirection, lowDiscrepancyPoint } from '../../../spherepack/geometry/samples.ts';
import { pointsOf } from '../../../spherepack/mesh.ts';
import { FITTED } from '../../../src/grasp/analytic/fitted.ts';
import { chanceOf } from '../../../src/grasp/analytic/margins.ts';
import { modesOf } from '../../../src/grasp/analytic/modes.ts';
import { sampleSurface } from '../../../src/grasp/analytic/surface-sample.ts';
import { Points, SurfaceTree } from '../../../src/grasp/analytic/surface-tree.ts';
import { axesOf } from '../../../src/grasp/analytic/view.ts';
import { raceScreened } from '../../../src/grasp/screening.ts';
import { grasp } from '../../../src/index.ts';
import { range, scratchFolder } from '../../scene/support.ts';
import { box, G } from '../../support/scenes.ts';
import { block, DOWN, fromAbove, holding, taskOf } from './support.ts';

const { path } = scratchFolder();
const scored = (more, options = {}) => grasp(taskOf(more), { method: 'analytic', ...options });
const scoresOf = async (more) => (await scored(more)).grasps.map(({ score }) => score);
const table = { name: 'table', shape: { type: 'plane' }, position: [0, 0, -0.025] };

describe('the parts of a score', () => {
  test('the quick Φ is within 0.0002', () => {
    for (const x of range(121).map((i) => i / 10 - 6))
      expect(Math.abs(chanceOf(x) - normalCdf(x))).toBeLessThan(2e-4);
    expect([-Infinity, Infinity].map(chanceOf)).toEqual([0, 1]);
  });

  test("a surface's sample has its corners, with the normal of each face", () => {
    const mesh = boxMesh([0.04, 0.05, 0.002]);
    const sample = sampleSurface(mesh, 0.006);
    for (const corner of pointsOf(mesh))
      for (const k of [0, 1]) {
        const normal = [0, 0, 0].with(k, Math.sign(corner[k]));
        const nearest = sample
          .filter((own) => dot(own.normal, normal) > 0.99)
          .map(({ point }) => distance(point, corner));
        expect(Math.min(...nearest)).toBeLessThan(0.0021);
      }
  });

  test('the sphere tree finds what brute force does', () => {
    const sample = sampleSurface(sphereSheet(0.04, 0.004), 0.004);
    const [tree, found] = [new SurfaceTree(sample, 0.004), new Points()];
    let total = 0;
    for (const i of range(40)) {
      const rotation = axesOf(fromRotationVector(lowDiscrepancyDirection(i).map((x) => 2 * x)));
      const offset = lowDiscrepancyPoint(i).map((x) => 0.04 * (x - 0.5));
      const [min, max] = [
        [-0.05, -0.02, -0.06],
        [0.04, 0.01, 0.015],
      ];
      tree.gather({ rotation, offset }, { min, max }, found);
      const expected = sample.flatMap(({ point }) => {
        const place = add(transform(rotation, point), offset);
        return place.every((x, k) => x >= min[k] && x <= max[k]) ? place[1] : [];
      });
      expect([...found.y.slice(0, found.count).sort()]).toEqual(
        expected.sort((a, b) => a - b).map((y) => expect.closeTo(y, 12)),
      );
      const last = found.count - 1;
      if (last >= 0)
        expect(transform(rotation, tree.pointAt(found.index[last]).normal)[2]).toBeCloseTo(
          found.nz[last],
          12,
        );
      total += found.count;
    }
    expect(total).toBeGreaterThan(1000);
  });

  test('a Gaussian is one mode, and a mixture is split by its weights', () => {
    const chart = { coordinatesOf: (draws) => draws, isTooWide: () => false };
    const draws = range(256).map((i) => lowDiscrepancyPoint(i).map((u) => 5 * normalQuantile(u)));
    expect(modesOf(draws, chart)).toHaveLength(1);
    const mixed = draws.map((draw, i) => (i % 4 === 0 ? add(draw, [40, 40, 0]) : draw));
    expect(modesOf(mixed, chart).map(({ length }) => length)).toEqual([192, 64]);
  });
});

describe('two jaws', () => {
  test('the fingers clear a block as its Gaussian margins say', async () => {
    const offsets = [0, 0.008, 0.016, 0.024];
    const { grasps } = await scored({
      object: block({ position: { sd: [0.01, 0, 0] } }),
      grasps: offsets.map((x) => fromAbove(x)),
    });
    const [gap, sd] = [0.02 + FITTED.graze, Math.hypot(0.01, FITTED.lengthError)];
    for (const [i, x] of offsets.entries())
      expect(grasps[i].terms.clearance).toBeCloseTo(
        normalCdf((gap - x) / sd) - normalCdf((-gap - x) / sd),
        1.7,
      );
  });

  test('half of the grasps that just reach an edge capture it, and none in the air', async () => {
    const [edge, air] = await scoresOf({
      object: block({ mass: 0.01, position: { sd: [0, 0.005, 0] } }),
      grasps: [fromAbove(0, 0.025 + 0.0175 / 2), fromAbove(0, 0, 0.06)],
    });
    expect(edge).toBeCloseTo(0.5, 1);
    expect(air).toBe(0);
  });

  test.each([0.5, 1, 1.5])('friction bears %s of its limit as a log-normal margin says', async (share) => {
    const limit = (2 * 0.5 * 30) / (G + (5.7735 * 0.1) / 0.8 ** 2);
    const { grasps } = await scored({ object: block({ mass: { median: share * limit, logSd: 0.3 } }) });
    const expected = normalCdf(-Math.log(share) / Math.hypot(0.3, FITTED.slidingError));
    // Near its limit it may also twist out.
    expect(grasps[0].terms.friction).toBeLessThan(expected + 0.01);
    expect(grasps[0].terms.friction).toBeGreaterThan(0.7 * expected);
  });

  test('a long bar that twists stays on the table, and a short one hangs free', async () => {
    const offCenter = (length, more = {}) =>
      scoresOf({
        object: block({ shape: box(0.03, length, 0.03), mass: 0.5 }),
        grasps: [fromAbove(), fromAbove(0, 0.4 * length)],
        ...more,
      });
    const [[middle, long], [, short], [, limited]] = [
      await offCenter(0.3),
      await offCenter(0.11),
      await offCenter(0.11, { maxTurn: '5 deg' }),
    ];
    expect(middle).toBeGreaterThan(0.99);
    expect(long).toBeLessThan(0.05);
    expect(short).toBeGreaterThan(0.75);
    expect(limited).toBeLessThan(0.3);
  });

  test.each([
    ['a plane', table],
    ['a box that is 20 m wide', { name: 'table', shape: box(20, 20, 0.1), position: [0, 0, -0.075] }],
  ])('a wrist yields to a table that is %s, unless it is stiff or may not touch', async (_, ground) => {
    const task = {
      object: block({ shape: box(0.04, 0.05, 0.03), position: [0, 0, -0.01] }),
      surroundings: [ground],
      frame: 'world',
      grasps: [fromAbove(0, 0, -0.008), fromAbove(0, 0, -0.024)],
    };
    expect((await scoresOf(task)).map(Math.round)).toEqual([1, 1]);
    for (const strict of [{ wrist: 'stiff' }, { forbid: ['table'] }])
      expect((await scoresOf({ ...task, ...strict })).map(Math.round)).toEqual([1, 0]);
  });

  test('a wall is in the way by the error of its own place', async () => {
    const clearanceAt = async (gap) => {
      const wall = {
        name: 'wall',
        shape: box(0.3, 0.01, 0.2),
        position: { mean: [0, 0.0315 + gap + 0.005, 0.075], sd: [0, 0.008, 0] },
      };
      return (await scored({ surroundings: [table, wall] })).grasps[0].terms.clearance;
    };
    for (const gap of [0, 0.01])
      expect(await clearanceAt(gap)).toBeCloseTo(
        normalCdf((gap + FITTED.graze) / Math.hypot(0.008, FITTED.lengthError)),
        1.5,
      );
  });

  test('an object has the error of height of what it stands on, in whatever order that is listed', async () => {
    const at = (x, z, sd) => ({ mean: [x, 0, z], sd: [0, 0, sd] });
    const post = { name: 'post', shape: box(0.1, 0.1, 0.1), position: at(0.5, 0, 0.05), motion: 'fixed' };
    const shelf = {
      name: 'shelf',
      shape: box(0.3, 0.3, 0.02),
      position: at(0, -0.035, 0.02),
      motion: 'fixed',
    };
    const floor = { ...table, position: [0, 0, -1] };
    const scoreAmong = async (...surroundings) => (await scoresOf({ surroundings }))[0];
    expect(await scoreAmong(post, table)).toBeCloseTo(await scoreAmong(table), 6);
    const onShelf = await scoreAmong(shelf);
    expect(onShelf).toBeLessThan(0.97);
    expect(await scoreAmong(floor, shelf)).toBeCloseTo(onShelf, 2);
  });

  test.each([
    ['a plane', [table]],
    ['a box', [{ name: 'table', shape: box(0.4, 0.4, 0.1), position: [0, 0, -0.075] }]],
    [
      'a loose tray that is stated too high itself',
      [
        { ...table, position: [0, 0, -0.035] },
        { name: 'tray', shape: box(0.2, 0.2, 0.01), mass: 1, motion: 'free', position: [0, 0, -0.026] },
      ],
    ],
  ])('an object that is stated above %s is scored where it lands', async (_, surroundings) => {
    // The fingertips pass its top by 9, 0 and −6 mm once it has landed.
    const grasps = [0.016, 0.025, 0.031].map((z) => fromAbove(0, 0, z + 0.0175 / 2));
    const from = (height) =>
      scoresOf({ object: block({ position: [0, 0, height] }), surroundings, frame: 'world', grasps });
    const [resting, falling] = [await from(0), await from(0.015)];
    expect(resting).toEqual([1, 0.5, 0].map((score) => expect.closeTo(score, 0.5)));
    expect(falling).toEqual(resting.map((score) => expect.closeTo(score, 6)));
  });

  test('hypotheses count by their weights', async () => {
    const mixture = [
      { weight: 3, sd: [0.002, 0.002, 0] },
      { weight: 1, mean: [0, 0.2, 0], sd: [0.002, 0.002, 0] },
    ];
    const scores = await scoresOf({
      object: block({ position: { mixture } }),
      frame: 'world',
      grasps: [0, 0.2, 0.1].map((y) => fromAbove(0, y)),
    });
    expect(scores).toEqual([0.75, 0.25, 0].map((weight) => expect.closeTo(weight, 1.7)));
  });

  test('a hand with fingers thinner than the points are apart still lands on the object', async () => {
    const [clear, landing] = await scoresOf({
      gripper: { pad: { thickness: 0.002 } },
      object: block({ shape: box(0.07, 0.05, 0.05) }),
      grasps: [fromAbove(), fromAbove(0.014)],
    });
    expect(clear).toBeGreaterThan(0.99);
    expect(landing).toBeLessThan(0.01);
  });
});

test('a cup seals as far from an edge as its radius, and bears what its vacuum does', async () => {
  const onTop = (x) => ({ position: [x, 0, 0.02 + 0.095], orientation: DOWN });
  const lid = (mass) => ({
    gripper: 'suction',
    object: block({ shape: box(0.12, 0.12, 0.04), mass, position: { sd: [0.005, 0, 0] } }),
  });
  const offsets = [0, 0.04, 0.045, 0.05, 0.09];
  const scores = await scoresOf({ ...lid(0.05), grasps: offsets.map(onTop) });
  expect(scores).toEqual(offsets.map((x) => expect.closeTo(normalCdf((0.045 - x) / 0.005), 1)));
  expect((await scoresOf({ ...lid(12), grasps: [onTop(0)] }))[0]).toBeLessThan(0.01);
});

test('a cup seals on a slope until its lip runs out of travel, which a curve brings nearer', async () => {
  // With a travel of a third of its radius either way, that is at a slope of a third.
  const tilted = (slope) => {
    const turn = fromRotationVector([0, Math.atan(slope), 0]);
    return { position: add([0, 0, 0.02], rotate(turn, [0, 0, 0.092])), orientation: compose(turn, DOWN) };
  };
  const capturesOn = async (shape) =>
    (
      await scored({ gripper: 'suction', object: block({ shape }), grasps: [0, 0.2, 1 / 3, 0.6].map(tilted) })
    ).grasps.map(({ terms }) => terms.capture);
  const flat = await capturesOn(box(0.12, 0.12, 0.04));
  expect([flat[0], flat[3]]).toEqual([1, 0].map((chance) => expect.closeTo(chance, 2)));
  expect(flat[2]).toBeCloseTo(0.5, 0.7);
  const round = await capturesOn({ type: 'sphere', radius: 0.02 });
  expect(round[1]).toBeLessThan(flat[1] - 0.1);
});

describe('the result', () => {
  test('has scores and no probabilities, and its table reads back as candidates', async () => {
    const grasps = [fromAbove(0.03), { ...fromAbove(), opening: 0.07 }, fromAbove(0.019)];
    const result = await scored({ grasps }, { best: 2, out: path('scores.csv') });
    expect(result).toMatchObject({ method: 'analytic', best: [1, 2], rollouts: 0 });
    expect(result.grasps.map(({ rank }) => rank)).toEqual([3, 1, 2]);
    expect(result.grasps[0]).not.toHaveProperty('probability');
    expect(readFileSync(path('scores.csv'), 'utf8')).toMatch(/^grasp,rank,score,clearance,capture,friction,/);
    expect((await scored({ grasps: { file: path('scores.csv') } })).grasps).toEqual(result.grasps);
  });

  test.each([
    ['protocol', { protocol: holding(1) }],
    ['success', { success: { 'object.position.z': { above: 0.05 } } }],
    ['forbid', { forbid: [{ link: 'palm' }] }],
    ['object', { object: block({ velocity: { sd: 0.1 } }) }],
    ['object', { surroundings: [{ ...table, position: [0, 0, -0.2] }] }],
    ['gripper', { gripper: { file: 'examples/three-fingers.xml', close: [0, 0, 0, 0] } }],
  ])('names the %s that cannot be scored', async (field, more) => {
    await expect(scored(more)).rejects.toMatchObject({
      field,
      problem: expect.stringMatching(/analytic cannot score/),
    });
  });

  test.each([{ samples: 8 }, { sensitivity: true }, { timeLimit: 1 }, { screen: true }, { backend: 'gpu' }])(
    'refuses %o',
    async (option) => {
      await expect(scored({}, option)).rejects.toMatchObject({ field: `options.${Object.keys(option)[0]}` });
    },
  );
});

describe('screening', () => {
  const COUNT = 5000;
  /** The scores fall with the index, from `top`, and each race finds the true order. */
  async function screened(probabilityOf, top = 1, isScored = () => true) {
    const estimates = range(COUNT)
      .map(probabilityOf)
      .map((probability) => ({
        probability,
        samples: 256,
        interval: [probability - 0.05, probability + 0.05],
      }));
    return raceScreened({
      grasps: estimates.map(() => ({})),
      scores: range(COUNT).map((i) => (isScored(i) ? { score: top * (1 - i / COUNT) } : undefined)),
      best: 1,
      hasTime: () => true,
      race: async (field) => ({
        estimates,
        order: field.toSorted((a, b) => estimates[b].probability - estimates[a].probability),
        warnings: [],
      }),
    });
  }

  test('stops at a winner that nothing can beat, and ranks all', async () => {
    const { screening, order, warnings } = await screened((i) => (i === 20 ? 1 : 0.9));
    expect(screening).toEqual({ candidates: COUNT, kept: 32, raced: 48 });
    expect([order[0], new Set(order).size, warnings]).toEqual([20, COUNT, []]);
  });

  test('ranks last, and does not race, those that there was no time to score', async () => {
    const { screening, order, warnings } = await screened(
      () => 1,
      1,
      (i) => i % 5 === 0,
    );
    expect(screening).toEqual({ candidates: COUNT / 5, kept: 32, raced: 48 });
    expect(order.slice(0, COUNT / 5).every((i) => i % 5 === 0)).toBe(true);
    expect(new Set(order).size).toBe(COUNT);
    expect(warnings).toEqual(['Time ran out before 4000 of the 5000 grasps were scored. Allow more.']);
  });

  test('says so if one that was left out might be better', async () => {
    const { screening, warnings } = await screened((i) => 0.8 * (1 - i / COUNT), 0.8);
    expect(screening.kept).toBe(32);
    expect(warnings).toEqual([expect.stringMatching(/left 4952 of the 5000 grasps untried/)]);
  });

  test.each([
    ['all that score well are poor', (i) => (i === 4321 ? 0.9 : 0.1), 0.1],
    ['the winner falls short of the scores that were left out', (i) => (i === 700 ? 0.9 : 0.7), 1],
    ['a probe wins', (i) => (i === 1234 ? 0.95 : i > 1000 && i < 2000 ? 0.8 : 0.6), 0.6],
  ])('finds the best if %s', async (_, probabilityOf, top) => {
    const { order } = await screened(probabilityOf, top);
    expect(probabilityOf(order[0])).toBeGreaterThanOrEqual(0.9);
  });
});
