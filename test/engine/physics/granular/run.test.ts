import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { openMethods } from '../../../../cli/serve/methods.ts';
import { FLOOR, walls } from '../../../../experiments/granular/beads.ts';
import { compileScene } from '../../../../scene/compile.ts';
import { compileTask } from '../../../../src/grasp/compile.ts';
import { compare, grasp, InputError, prepare, run, settle } from '../../../../src/index.ts';
import { scratchFolder } from '../../../scene/support.ts';
import { taskOf } from '../../../src/grasp/support.ts';
import { BOX, endOf, laid, massOf, poured, RADIUS, rowsOf } from './support.ts';

const { path } = scratchFolder();
const CPU = { backend: 'cpu', threads: 1 };
const sceneOf = (particles, more = {}) => ({
  duration: 0.04,
  timestep: 0.002,
  bodies: BOX,
  particles: [poured(particles)],
  ...more,
});

test('a sample is the same alone, in a batch, and shared between threads', async () => {
  const large = {
    count: 2200,
    region: { min: [0, 0, 0], max: [0.2, 0.2, 0.07] },
    friction: { min: 0.2, max: 0.6 },
  };
  const scene = sceneOf(large, { duration: 0.1, bodies: [FLOOR, ...walls([0.2, 0.2])] });
  const batch = await rowsOf(scene, { samples: 3, threads: 2 });
  expect(batch[0].measures['solver.sweeps']).toBeGreaterThan(200);
  expect(batch[1].measures).not.toEqual(batch[0].measures);
  for (const first of [0, 2])
    expect((await endOf(scene, { first, samples: 1 })).particles).toEqual(batch[first].particles);
});

test('measures have distributions, columns and events, and the table replays', async () => {
  const weight = 180 * massOf(RADIUS, 2000);
  const regions = { all: { min: [-1, -1, -1], max: [1, 1, 1] } };
  const scene = sceneOf(
    { density: { min: 1000, max: 3000 }, arrangement: 'random' },
    { duration: 0.004, regions, events: { heavy: { 'all.mass': { above: `${1000 * weight} g` } } } },
  );
  const { measures, events, trajectory, samples } = await run(scene, { ...CPU, samples: 256, every: 1 });
  expect(measures['all.mass']).toMatchObject({
    unit: 'kg',
    mean: expect.closeTo(weight, 3),
    sd: expect.closeTo(weight / Math.sqrt(12), 3),
  });
  expect(measures['all.mass'].quantiles['0.25']).toBeCloseTo(0.75 * weight, 2);
  expect(measures['sand.center.x'].sd).toBeGreaterThan(0);
  expect([
    samples,
    events.heavy.probability,
    trajectory.map((at) => at.measures['solver.substeps'].mean),
  ]).toEqual([256, 0.5, [0, 1, 2]]);

  await run(scene, { ...CPU, samples: 3, out: path('first.csv') });
  await run(scene, { ...CPU, seed: 9, inputs: path('first.csv'), out: path('again.csv') });
  expect(readFileSync(path('first.csv'), 'utf8')).toMatch(/,all\.mass,.*,input\.sand\.arrangement/);
  expect(readFileSync(path('again.csv'), 'utf8')).toBe(readFileSync(path('first.csv'), 'utf8'));
});

test('a saved bed is the one that samples share, and a body that differs within it gets its own', async () => {
  const scene = sceneOf(
    { settle: 0.4, rollingResistance: 0.1, density: { mean: 2500, sd: 100 } },
    { duration: 0 },
  );
  const { particles } = await settle(scene, { ...CPU, out: path('bed.json') });
  const startsOf = async (given) =>
    (await rowsOf(given, { samples: 2 })).map(({ grains }) => grains.flatMap((grain) => grain.slice(0, 4)));
  const fromFile = {
    ...scene,
    particles: [{ name: 'sand', bed: path('bed.json'), density: { mean: 2500, sd: 100 } }],
  };
  const inOrder = (numbers) => numbers.toSorted((a, b) => a - b);
  const expected = inOrder(particles.sand).map((number) => expect.closeTo(number, 7));
  for (const start of [...(await startsOf(scene)), ...(await startsOf(fromFile))])
    expect(inOrder(start)).toEqual(expected);

  const [a, b] = await startsOf({
    ...scene,
    bodies: [{ ...FLOOR, position: [0, 0, { min: -0.01, max: 0 }] }, ...BOX.slice(1)],
  });
  expect(a).not.toEqual(b);
  expect((await settle(sceneOf({ settle: 0.05 }), CPU)).warnings).toEqual([
    expect.stringMatching(/still moving/),
  ]);
});

test.each([
  ['loose', { count: 20 }],
  ['denser than a cubic lattice', { count: 345 }],
  ['of sizes from 1 to 10', { count: 150, radius: { spread: { min: 0.0008, max: 0.008 } } }],
])('grains poured %s lie in their region, clear of a body and of each other', async (_, particles) => {
  const ball = {
    name: 'ball',
    motion: 'fixed',
    shape: { type: 'sphere', radius: 0.01 },
    position: [0, 0, 0],
  };
  const { model } = await compileScene(sceneOf(particles, { bodies: [FLOOR, ball] }));
  const bed = model.world(model.nominal).grains.recipe.pour();
  const grains = Array.from({ length: particles.count }, (_, i) => bed.subarray(4 * i, 4 * i + 4));
  const gaps = grains.flatMap(([x, y, z, r], i) => [
    Math.min(x, y, z, 0.06 - x, 0.06 - y, 0.09 - z, Math.hypot(x, y, z) - 0.01) - r,
    ...grains.slice(0, i).map((other) => Math.hypot(x - other[0], y - other[1], z - other[2]) - r - other[3]),
  ]);
  expect(gaps.filter((gap) => !(gap > -1e-9))).toEqual([]);
});

test('particles go to CSV, with their name as text, and to VTK', async () => {
  const scene = sceneOf(
    { name: '=sand, wet', count: 5, velocity: [0.5, 0, 0], density: { min: 1, max: 2 } },
    { duration: 0 },
  );
  await run(scene, { ...CPU, samples: 2, particles: path('grains.csv') });
  const lines = readFileSync(path('grains.csv'), 'utf8').trimEnd().split('\n');
  expect([lines.length, lines[0]]).toEqual([11, 'sample,name,x,y,z,radius,vx,vy,vz']);
  expect(lines[10]).toMatch(/^1,"'=sand, wet",[\d.]+,[\d.]+,[\d.]+,0\.005,0\.5,0,0$/);

  await run(scene, { ...CPU, samples: 2, particles: path('grains.vtk') });
  const vtk = readFileSync(path('grains_1.vtk'), 'utf8').split('\n');
  expect(vtk[vtk.indexOf('POINTS 5 double') + 5].split(' ')).toEqual(lines[10].split(',').slice(3, 6));
  expect(vtk[vtk.indexOf('VECTORS velocity float') + 1]).toBe('0.5 0 0');
  await run(scene, { ...CPU, samples: 1, particles: path('one.vtk') });
  expect(existsSync(path('one.vtk'))).toBe(true);
});

test('a prepared scene and the server take other numbers for their grains', async () => {
  const regions = { all: { min: [-1, -1, -1], max: [1, 1, 1] } };
  const massIn = ({ measures }) => measures['all.mass'].mean / (180 * massOf(RADIUS, 1));
  const prepared = await prepare(sceneOf({}, { regions }), CPU);
  expect(massIn(await prepared.run({ changes: { particles: { sand: { density: 700 } } } }))).toBeCloseTo(700);
  await expect(prepared.run({ changes: { particles: { sand: { count: 3 } } } })).rejects.toThrow(
    /built into/,
  );
  await prepared.dispose();

  const { methods, close } = openMethods(1);
  for (const density of [800, 900])
    expect(
      massIn(
        await methods.get('run')(
          { scene: sceneOf({ density }, { regions }), options: CPU },
          new AbortController().signal,
        ),
      ),
    ).toBeCloseTo(density);
  await close();
});

test('a prepared scene whose bed was given as an object takes changes, but not another bed', async () => {
  const sand = (height) => laid([[0, 0, height, RADIUS]]);
  const prepared = await prepare({ duration: 0, bodies: [FLOOR], particles: [sand(1)] }, CPU);
  const { measures } = await prepared.run({ changes: { duration: 0.1 } });
  expect(measures['sand.speed'].mean).toBeCloseTo(0.981, 3);
  await expect(prepared.run({ changes: { particles: { sand: { bed: sand(2).bed } } } })).rejects.toThrow(
    /built into/,
  );
  await prepared.dispose();
});

test('a run can be cancelled, and a world too fast to follow is counted', async () => {
  await expect(
    run(sceneOf({}, { duration: 1e4, sleep: false }), { ...CPU, signal: AbortSignal.timeout(50) }),
  ).rejects.toThrow(/timeout/);
  const { failed, failures } = await run(sceneOf({ velocity: [1e6, 0, 0] }), CPU);
  expect([failed, failures]).toEqual([1, { 'too-fast': 1 }]);
});

test('surrogates say that they cannot', async () => {
  for (const attempt of [() => run(sceneOf(), { method: 'mixture' }), () => compare(sceneOf())])
    await expect(attempt()).rejects.toThrow(/cannot simulate particles.*method sample/);
});

test.each([
  [{ count: 5000 }, /count: only about \d+ of these grains fit/],
  [{ radius: 5 }, /region: this is narrower than a grain/],
  [{ radius: undefined }, /radius: this is missing/],
  [{ region: { min: [0, 0, 1], max: [1, 1, 0] } }, /along z, min, 1, is not below max/],
  [{ name: 'floor' }, /name: this name is taken/],
  [{ solver: 'jacoby' }, /jacobi/],
  [{ fricton: 1 }, /friction/],
  [{ bed: 'absent.json' }, /no such file/],
  [{ bed: { version: 2, particles: {} } }, /reads beds of version 1/],
  [{ bed: { version: 1, particles: { sand: [0, 0, 0, -1] } } }, /sand\[3\]: -1 is no coordinate or radius/],
  [{ bed: { version: 1, particles: { sand: [0, 0, 0, 1] } } }, /holds 1 grains, and count is 180/],
])('%j is refused', async (particles, message) => {
  const error = await run(sceneOf(particles), CPU).catch((caught) => caught);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

test('a bed of version 1 opens', async () => {
  writeFileSync(path('v1.json'), '{"version":1,"particles":{"old":[0.01,0.02,0.03,0.004]}}\n');
  const { grains } = await endOf({
    duration: 0,
    bodies: BOX,
    particles: [{ name: 'sand', bed: path('v1.json') }],
  });
  expect(grains).toEqual([[0.01, 0.02, 0.03, 0.004, 0, 0, 0]]);
});

const examples = fileURLToPath(new URL('../../../../examples/granular/', import.meta.url));

test.each(readdirSync(examples).filter((name) => /^(?!chain|plough).*\.yaml$/.test(name)))(
  'the grains of %s fit where they are poured',
  async (name) => {
    const { model, warnings = model.warnings } = await (name.includes('grasp') ? compileTask : compileScene)(
      examples + name,
    );
    const values = model.draw(model.variates.map(() => 0.5));
    const { grains } =
      model.world?.(values) ??
      model.attempt(values, { position: [0, 0, 1], orientation: { w: 1, x: 0, y: 0, z: 0 } }).world;
    expect(grains.recipe.pour().length / 4).toBeGreaterThan(2000);
    expect(warnings).toEqual([]);
  },
);

test('a sample whose own bed falls too fast to settle is counted as failed, and the others go on', async () => {
  const sand = {
    name: 'sand',
    count: 1,
    radius: { min: 1e-4, max: 0.1 },
    region: { min: [0, 0, 0], max: [1, 1, 1] },
    settle: 1,
  };
  const bodies = [
    { name: 'post', shape: { type: 'sphere', radius: 0.1 }, motion: 'fixed', position: [5, 0, 0] },
  ];
  const inputs = [0.0005, 0.09].map((radius) => ({ 'sand.radius': radius }));
  const rows = await rowsOf({ duration: 0, timestep: 0.5, bodies, particles: [sand] }, { inputs });
  expect(rows.map(({ status }) => status)).toEqual(['too-fast', 'ok']);
});

test('so is a sample of a grasp', async () => {
  const sand = {
    name: 'sand',
    count: 1,
    radius: { min: 1e-4, max: 0.002 },
    region: { min: [2, 0, 0], max: [3, 1, 1] },
    settle: 1,
  };
  const task = { ...taskOf(), surroundings: [], timestep: 0.5, particles: [sand] };
  const { failed, rollouts } = await grasp(task, { samples: 4, threads: 1, backend: 'cpu' });
  expect({ failed, rollouts }).toEqual({ failed: 4, rollouts: 4 });
});

test('what does not apply to grains is pointed out', async () => {
  const sand = {
    name: 'sand',
    count: 1,
    radius: 0.01,
    region: { min: [0, 0, 0], max: [1, 1, 1] },
    solver: 'jacobi',
    restitution: 0.5,
  };
  const scene = { duration: 0, bodies: [{ name: 'floor', shape: { type: 'plane' } }], particles: [sand] };
  expect((await compileScene(scene)).model.warnings).toEqual([
    expect.stringMatching(/restitution: the solver jacobi has no use/),
  ]);
  await expect(run(scene, { samples: 1, threads: 1, particles: 'sand.obj' })).rejects.toThrow(/only cloth/);
});
