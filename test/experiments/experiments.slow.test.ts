import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { paper } from '../../experiments/paper/paper.ts';
import { runExperiment } from '../../experiments/run.ts';
import { scratchFolder } from '../scene/support.ts';
import { dataPath, hasData } from '../support/shared.ts';

const { path } = scratchFolder();
const conditionsIn = (out, stages = []) => ({
  quick: true,
  seed: 0,
  threads: 1,
  out: path(out),
  announce: (stage) => stages.push(stage),
});

const SMALL = {
  models: ['cup'],
  spheres: [10],
  sigmas: [0.1],
  planFor: () => ({ samples: 64, sequences: 1, lengths: { random: 16, sobol: 16 } }),
  rounds: 1,
  timed: { spheres: 10, samples: [10, 20] },
};

test('the paper runs on stand-ins, says so, and resumes all but a damaged checkpoint', async () => {
  const only = ['impulse-10', 'penalty-10', 'tabletop'];
  const first = await paper({ ...conditionsIn('paper'), only }, SMALL);
  expect(first.warnings[0]).toMatch(/stand-ins/);
  expect(Object.keys(first.figures)).toEqual(
    expect.arrayContaining(['figure-1b-cone', 'figure-2-time', 'figure-3-distance', 'distance-against-time']),
  );
  expect(first.checks.filter(({ name }) => /without contact/.test(name))).toMatchObject([
    { holds: true },
    { holds: true },
    { holds: true },
  ]);

  const folder = join(path('paper'), 'checkpoint');
  const damaged = join(folder, readdirSync(folder)[0]);
  writeFileSync(damaged, readFileSync(damaged, 'utf8').replace(/"failed":0/, '"failed":1'));
  const stages = [];
  const second = await paper({ ...conditionsIn('paper', stages), only }, SMALL);
  expect(stages.filter((stage) => !stage.endsWith('from the checkpoint'))).toHaveLength(1);
  expect(stages).toHaveLength(8);
  expect(second.warnings).toContainEqual(expect.stringMatching(/checkpoint was damaged/));
  expect(second.tables.sampling).toEqual(first.tables.sampling);
}, 120_000);

test('an unknown experiment, and a flag that one has no use for, are refused', async () => {
  await expect(runExperiment('papre', conditionsIn('none'))).rejects.toThrow(/"paper"/);
  await expect(runExperiment('speed', { ...conditionsIn('none'), resolution: 8 })).rejects.toThrow(/no use/);
});

test('`only` runs the parts that it names, and lists them all if one is unknown', async () => {
  const { checks } = await runExperiment('vehicle', { ...conditionsIn('part'), only: ['linkages'] });
  expect(checks.map(({ holds }) => holds)).toEqual([true, true, true]);
  await expect(runExperiment('speed', { ...conditionsIn('none'), only: ['grain'] })).rejects.toThrow(
    /lift, generated, robotiq, allegro, ranking/,
  );
  await expect(runExperiment('pushes', { ...conditionsIn('none'), only: ['grains'] })).rejects.toThrow(
    /no use/,
  );
}, 120_000);

test.runIf(hasData())(
  'the hands move and grip as they do in MuJoCo',
  async () => {
    const only = ['robotiq-force', 'allegro-motion', 'allegro-creep'];
    const { checks } = await runExperiment('hands', {
      ...conditionsIn('hands'),
      only,
      backend: 'cpu',
      data: dataPath(),
    });
    expect(checks).toHaveLength(9);
    expect(checks.filter(({ holds }) => !holds)).toEqual([]);
  },
  240_000,
);

test.runIf(hasData())('the real cube tosses are predicted within their bounds', async () => {
  const { checks } = await runExperiment('cube-toss', {
    ...conditionsIn('toss'),
    quick: false,
    data: dataPath(),
  });
  expect(checks.length).toBeGreaterThan(1);
  expect(checks.filter(({ holds }) => !holds)).toEqual([]);
});
