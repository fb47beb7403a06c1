import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { pageOf } from '../../../experiments/run.ts';
import { compare, pack, run } from '../../../src/index.ts';
import { writeReport } from '../../../src/report/write.node.ts';
import { chromiumPath, HOSTILE, launch, openReport } from '../../support/report-browser.ts';
import { available } from '../../support/shared.ts';

const ONE_THREAD = { threads: 1, backend: 'cpu' };
const folder = mkdtempSync(join(tmpdir(), 'galton-report-'));
const report = join(folder, 'report.html');
afterAll(() => rmSync(folder, { recursive: true }));

const floor = { name: 'floor', shape: { type: 'plane' } };
const block = {
  name: HOSTILE,
  shape: { type: 'box', size: [0.1, 0.1, 0.05] },
  position: [0, 0, 0.025],
  velocity: { mean: [1, 0, 0], sd: [0.1, 0.1, 0] },
};
const slide = {
  duration: 0.3,
  bodies: [floor, block],
  events: { [HOSTILE]: { [`${HOSTILE}.position.x`]: { above: 0.1 } } },
};
const untimed = ({ seconds, ...rest }) => rest;
const galton = (...words) =>
  execFileSync(process.execPath, ['--import', 'tsx', 'cli/main.ts', ...words, '--report', report]);

test.each([
  ['plain', {}],
  ['with a trajectory', { every: 25 }],
  ['with a trajectory and a tolerance', { every: 25, tolerance: 0.2 }],
])('a report leaves the result as it was, and counts every sample: %s', async (_, more) => {
  const options = { ...ONE_THREAD, samples: 300, seed: 3, ...more };
  const plain = await run(slide, options);
  expect(untimed(await run(slide, { ...options, report }))).toEqual(untimed(plain));
  expect(readFileSync(report, 'utf8').match(/All (\d+) valid/)[1]).toBe(`${plain.samples}`);
});

test('a report that cannot be written fails before the input is read', async () => {
  const report = 'no/such/folder/a.html';
  await expect(pack('absent.obj', { report })).rejects.toMatchObject({ file: report, field: 'report' });
  await expect(run('absent.yaml', { report })).rejects.toMatchObject({ file: report, field: 'report' });
  await expect(run('absent.yaml', { report: 7 })).rejects.toThrow('not a path');
  await expect(run('absent.yaml', { report: 'a.csv', out: './a.csv' })).rejects.toThrow('another use');
});

describe.runIf(available('Chromium', chromiumPath))('in Chromium', () => {
  let browser = {};
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser.close());

  async function visit(look, { using = browser, hasPlots = true } = {}) {
    const opened = await openReport(using, report, { hasPlots });
    await look({ ...opened, text: await opened.page.innerText('body') });
    await opened.close();
  }

  test('run: hostile names stay text, and the controls change the picture', async () => {
    await run(slide, { ...ONE_THREAD, samples: 64, seed: 5, report });
    await visit(async ({ page, text, expectChange }) => {
      expect(text).toContain(`${HOSTILE}.position (m)`);
      expect(text).toContain('"seed":5');
      await expectChange('time', 0, 20);
      await expectChange('ghosts', false, true);
      const saved = page.waitForEvent('download');
      await page.getByText('Save PNG').click();
      expect((await saved).suggestedFilename()).toBe('view.png');
    });
  });

  test('without WebGL there are plots, and the reason for no view', async () => {
    await run(slide, { ...ONE_THREAD, samples: 16, report });
    const plain = await launch({ webgl: false });
    await visit(({ text }) => expect(text).toContain('no WebGL'), { using: plain }).finally(() =>
      plain.close(),
    );
  });

  test('a surrogate has a hull', async () => {
    await run(slide, { ...ONE_THREAD, method: 'mixture', resolution: 4, report });
    await visit(({ expectChange }) => expectChange('3σ hull: mixture', false, true));
  });

  test('compare', async () => {
    await compare(slide, { ...ONE_THREAD, samples: 64, methods: ['mixture'], resolution: 4, report });
    await visit(async ({ text, expectChange }) => {
      expect(text).toContain('Hellinger distance of mixture');
      expect(text).toContain('0 between equal distributions');
      await expectChange('3σ hull: mixture', false, true);
    });
  });

  test('pack', async () => {
    await pack('examples/mug.obj', { spheres: 100, report });
    await visit(async ({ text, expectChange, pictureAfter }) => {
      expect(text).toContain('galton pack examples/mug.obj --spheres 100');
      await expectChange('tree level', 1, 3);
      await expectChange('spheres', false, true);
      // The root encloses the whole mesh, which must still show through it.
      await pictureAfter('tree level', 0);
      await expectChange('free bodies', false, true);
    });
  });

  test('a slide leads with its event, plots only what varies, and ends with the command as it was typed', async () => {
    galton('run', 'examples/slide.yaml', '--samples=1e2', '--threads', '1');
    await visit(async ({ page, text }) => {
      expect(await page.innerText('dl > div')).toMatch(
        /^pastHalfAMetre\n2\d\.\d% 95% interval [\d.]+% to [\d.]+%$/,
      );
      expect(await page.$$eval('img', (all) => all.map(({ alt }) => alt))).toEqual([
        'block.position.x (m)',
        'block.position.x against input.block.friction',
        'input.block.friction',
      ]);
      expect(text).toContain(`galton run examples/slide.yaml --samples=1e2 --threads 1 --report ${report}\n`);
    });
  });

  test('particles', async () => {
    const region = { min: [0, 0, 0], max: [0.1, 0.1, 0.1] };
    const particles = [
      { name: HOSTILE, count: 100, radius: 0.006, region, friction: { min: 0.3, max: 0.6 } },
    ];
    await run(
      { duration: 0.2, bodies: [floor], particles },
      { ...ONE_THREAD, samples: 4, every: 10, report },
    );
    await visit(async ({ text, expectChange }) => {
      expect(text).toContain('Over time');
      await expectChange('time', 0, 20);
      await expectChange('particles', false, true);
    });
  });

  test('experiment, from the command line', async () => {
    galton('experiment', 'intervals', '--quick', '--threads', '1', '--out', folder);
    await visit(({ text }) => expect(text).toMatch(/checks that hold[\s\S]*galton experiment intervals/), {
      hasPlots: false,
    });
  });

  test("an experiment's figures and hostile cells", async () => {
    const checks = [{ name: HOSTILE, measured: 1, expected: '≥ 2', holds: false }];
    const result = {
      experiment: 'own',
      checks,
      summary: [{ [HOSTILE]: HOSTILE }],
      files: [],
      warnings: [HOSTILE],
      seconds: { prepare: 0, simulate: 1 },
    };
    const figures = { [HOSTILE]: (plot) => ({ marks: [plot.text([[0, 0]], { text: () => HOSTILE })] }) };
    await writeReport(report, async () => ({
      result,
      page: pageOf(result, HOSTILE, figures, { seed: 0 }),
    }));
    await visit(({ text }) => expect(text).toContain(`${HOSTILE}\t1\t≥ 2\tFAILS`));
  });

  test('a million samples take under 20 MB', async () => {
    await run({ duration: 0.004, bodies: [block] }, { ...ONE_THREAD, samples: 1e6, report });
    expect(statSync(report).size).toBeLessThan(20e6);
    await visit(({ text }) => expect(text).toContain('All 1,000,000 valid samples'));
  });
});
