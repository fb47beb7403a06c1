/** The grasp report, on tasks whose failures have closed forms. */
import { readFileSync, statSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { grasp } from '../../../src/index.ts';
import { range, scratchFolder } from '../../scene/support.ts';
import { chromiumPath, HOSTILE, launch, openReport } from '../../support/report-browser.ts';
import { box, floor } from '../../support/scenes.ts';
import { available } from '../../support/shared.ts';
import { calibrationWith } from '../calibrate/known-robot.ts';
import { block, fromAbove, ONE_THREAD, taskOf } from '../grasp/support.ts';

const { path, write } = scratchFolder();
const QUICK = { ...ONE_THREAD, stepCheck: false };
const untimed = ({ seconds, ...rest }) => rest;

function dataIn(report) {
  const [, json] = /id="view-data">(.*?)<\/script>/s.exec(readFileSync(report, 'utf8'));
  return JSON.parse(gunzipSync(Buffer.from(JSON.parse(json).grasps, 'base64')));
}

/** By the name of its ending, the sentence on each replay of the first grasp. */
async function sentencesOf(task, options = {}) {
  await grasp(task, { ...QUICK, report: path('sentences.html'), ...options });
  const { replays, endings } = dataIn(path('sentences.html'));
  return Object.fromEntries(replays.map(({ ending, sentence }) => [endings[ending].name, sentence]));
}

const SHELF = { name: 'shelf', shape: box(0.3, 0.3, 0.01), motion: 'fixed' };
const onFloor = (more = {}) => block({ position: [0, 0, 0.025], ...more });
const inWorld = (more) =>
  taskOf({ object: onFloor(), frame: 'world', grasps: [fromAbove(0, 0, 0.03)], ...more });

test.each([
  ['missed', /^The fingers closed on nothing, beside the object\.$/, { grasps: [fromAbove(0, 0.1)] }],
  [
    'dropped',
    /^The object turned [\d.]+° in the grip, where 1° is allowed\. The object's centre of mass was (5[5-9]|6[0-5]) mm to one side of the grip\.$/,
    {
      object: block({ shape: box(0.04, 0.2, 0.05), mass: 0.8 }),
      grasps: [fromAbove(0, 0.06)],
      maxTurn: '1 deg',
    },
  ],
  [
    'collided',
    /^The (left|right) finger landed on the table on the way in \(\d+ N\)\.$/,
    { grasps: [fromAbove(0, 0, -0.03)], wrist: 'stiff' },
  ],
  [
    'collided',
    /^The (palm|wrist) started inside the shelf\.$/,
    inWorld({ surroundings: [floor, { ...SHELF, position: [0, 0, 0.2] }] }),
  ],
  [
    'collided',
    /^The object ran into the post at [\d.]+ s \(\d+ N\)\.$/,
    inWorld({
      surroundings: [
        floor,
        { name: 'post', shape: box(0.02, 0.02, 0.05), motion: 'fixed', position: [0, 0.08, 0.025] },
      ],
      protocol: {
        waypoints: [
          { time: 0.3, position: [0, 0, 0.005] },
          { time: 1, position: [0, 0.1, 0.005] },
        ],
      },
      wrist: 'stiff',
    }),
  ],
  [
    'collided',
    /^The (left|right) finger jammed the object against the table at [\d.]+ s \(\d+ N\)\.$/,
    { protocol: { waypoints: [{ time: 0.5, position: [0, 0, -0.01] }] }, wrist: 'stiff' },
  ],
  [
    'held, a failure',
    /^“object.position.z” came to 125 mm, and had to be above 200 mm\.$/,
    inWorld({ success: { 'object.position.z': { above: 0.2 } } }),
  ],
])('the sentence on a replay that is %s: %s', async (ending, sentence, more) => {
  expect(await sentencesOf(taskOf(more))).toEqual({ [ending]: expect.stringMatching(sentence) });
});

// Two fingers of 30 N lift 1.4 kg only with a friction over 0.23, wherever along the pads they take it.
test.each([
  [
    1.4,
    /^The object slid through the grip, and stayed on the table, with the object's friction at 0.2 \(usually 0.5\)\. Without that, the grasp succeeds\.$/,
  ],
  [4, /on the table\. The grasp also fails with every input at its usual value\.$/],
])('a failure with %s kg is put down only to what it depends on', async (mass, sentence) => {
  const object = block({ mass, friction: { mean: 0.5, sd: 0.1 }, position: { sd: [0, 0.0002, 0] } });
  const replay = { grasp: 0, sigmas: { 'object.friction': -3, 'object.position.y': 4 } };
  expect(await sentencesOf(taskOf({ object }), { replay })).toEqual({
    dropped: expect.stringMatching(sentence),
  });
});

test('a method that draws no samples still has replays', async () => {
  const task = taskOf({ object: block({ friction: { mean: 0.5, sd: 0.05 } }) });
  expect(await sentencesOf(task, { method: 'mixture', resolution: 4, stepCheck: undefined })).toEqual({
    held: expect.stringMatching(/^The hand held the object with (59|60|61) N in all/),
  });
});

describe.runIf(available('Chromium', chromiumPath))('in Chromium', () => {
  let browser = {};
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser.close());

  describe('a report of two objects', () => {
    // Grasp 0 has 10 mm of room on each side, and its two fingers of 30 N lift the brick with a friction over 0.25.
    const brick = {
      ...{ name: 'brick', shape: box(0.06, 0.05, 0.05), mass: 1.4, friction: { min: 0.1, max: 0.7 } },
      position: { mean: [0, 0, 0.025], sd: [0.008, 0, 0] },
    };
    const task = {
      objects: [brick, { name: HOSTILE, ...onFloor({ position: [0, 0.15, 0.025] }) }],
      wrist: 'stiff',
      settle: false,
      grasps: [
        fromAbove(0, 0, 0.03),
        fromAbove(0, 0.15, 0.03),
        ...range(22).map((i) => ({ ...fromAbove(0, -0.1 - i / 1000, 0.03), object: 'brick' })),
      ],
    };
    const options = { ...QUICK, samples: 48 };
    let [result, report] = [{}, {}];
    beforeAll(async () => {
      result = await grasp(task, { ...options, report: path('two.html') });
      report = await openReport(browser, path('two.html'));
    });
    afterAll(() => report.close());

    const column = (number) => report.page.locator(`.candidates td:nth-child(${number})`).allTextContents();
    const details = () => report.page.innerText('.details');
    const pick = (index) => report.page.locator(`.candidates td:nth-child(2):text-is("${index}")`).click();

    test('leaves the result as it was', async () => {
      const first = { ...options, grasps: task.grasps.slice(0, 1) };
      const { rank: _, ...alone } = untimed(await grasp(task, first)).grasps[0];
      expect(result.grasps[0]).toMatchObject(alone);
    });

    test('opens on the best, and lists every candidate in a table that sorts and filters', async () => {
      const { page } = report;
      expect(await details()).toContain(`Grasp 1, of ${HOSTILE}`);
      expect(await column(1)).toEqual(range(24).map((i) => `${i + 1}`));
      for (const order of [range(24), range(24).reverse()]) {
        await page.getByRole('button', { name: /^grasp/ }).click();
        expect(await column(2)).toEqual(order.map(String));
      }
      await page.selectOption('[aria-label=outcome]', 'collided');
      expect(await column(2)).toEqual(['0']);
      await page.selectOption('[aria-label=outcome]', 'any');
      await page.fill('[aria-label="at least"]', '10');
      expect(await column(2)).toEqual(['1', '0']);
      await page.selectOption('[aria-label=object]', HOSTILE);
      expect(await column(2)).toEqual(['1']);
      await page.getByText('Most often missed').click();
      expect(await column(2)).toHaveLength(24);
    });

    test('picks a candidate by a click in the view or by the arrow keys, and shows its hand', async () => {
      const { page, pictureAfter, expectChange } = report;
      await pick(23);
      const ofLast = await pictureAfter('hand', true);
      await page.keyboard.press('ArrowDown');
      expect(await details()).toMatch(/^Grasp 22/);
      const position = await page.evaluate(() => {
        const canvas = document.querySelector('canvas');
        const { left, top, width, height } = canvas.getBoundingClientRect();
        for (let y = 0; y < height; y += 10)
          for (let x = 0; x < width; x += 10) {
            canvas.dispatchEvent(new MouseEvent('pointermove', { clientX: left + x, clientY: top + y }));
            if (canvas.title.startsWith('grasp 0:')) return { x, y: y + 3 };
          }
      });
      await page.click('canvas', { position });
      expect(await details()).toMatch(/^Grasp 0/);
      expect(await page.textContent('[aria-selected=true] td:nth-child(2)')).toBe('0');
      expect(await pictureAfter('hand', true)).not.toBe(ofLast);
      await expectChange('hand', false, true);
    });

    test('says what each outcome means, what went wrong, and which inputs separate the failures', async () => {
      await pick(0);
      const text = await details();
      expect(text).toContain(`collided ${(100 * result.grasps[0].outcomes.collided).toFixed(1)}%`);
      expect(text).toContain('Something stopped the hand');
      const [, offset] =
        /The (?:left finger landed on the top of the brick.* with the brick (\d+) mm towards the left|right finger landed on the top of the brick.* with the brick (\d+) mm towards the right) finger\./
          .exec(text)
          .filter(Boolean);
      expect(Number(offset)).toBeGreaterThan(10);
      const [, friction] =
        /The brick slid through the grip, and stayed on the table, with the brick's friction at ([\d.]+) /.exec(
          text,
        );
      expect(Number(friction)).toBeLessThan(0.25);
      expect(text).toContain('In failures, offset across the fingers is large either way');
      expect(text).toContain('In failures, brick.friction is low');
    });

    test('replays each outcome to its end with its forces, from a menu that keeps the focus', async () => {
      const { page, expectChange } = report;
      await pick(0);
      await page.focus('[aria-label="what to show"]');
      const seen = {};
      for (let i = 0; i < 3; i++) {
        await page.keyboard.press('ArrowDown');
        seen[await page.inputValue('[aria-label="what to show"]')] = await page.innerText('.key');
      }
      expect(seen).toEqual({
        'grasp 0: held': expect.stringContaining('force of the grip'),
        'grasp 0: dropped': expect.stringContaining('force of the surroundings'),
        'grasp 0: collided': expect.stringContaining('unintended force'),
      });
      await page.keyboard.press('Home');
      await page.getByLabel('replay dropped').click();
      expect(await page.innerText('.sentence')).toMatch(/^The brick slid/);
      await expectChange('forces', false, true);
      await page.press('#time', 'End');
      // A second to come in, and 1.2 s to lift and hold.
      expect(Number.parseFloat(await page.innerText('#time + output'))).toBeGreaterThan(2.2);
    });

    test('names samples that replay as it says', async () => {
      const { replays, endings } = dataIn(path('two.html'));
      for (const { argument, ending } of replays.filter((replay) => replay.grasp === 0)) {
        const replay = { grasp: 0, sample: Number(argument.split(':')[1]) };
        expect((await grasp(task, { ...QUICK, replay })).outcome).toBe(endings[ending].name);
      }
    });
  });

  test('a report of the scores of 10,000 candidates is small, and can show the last of them', async () => {
    const grasps = range(10_000).map((i) => ({ ...fromAbove(0, 0, i / 1e6), opening: 0.05 + i * 3e-6 }));
    const result = await grasp(taskOf({ grasps }), { method: 'analytic', report: path('scores.html') });
    expect(statSync(path('scores.html')).size).toBeLessThan(5e6);
    const { page, close } = await openReport(browser, path('scores.html'));
    const last = result.best.at(-1);
    await page.fill('[aria-label=grasp]', `${last}`);
    await page.click('.candidates tbody tr');
    expect(await page.innerText('.details')).toMatch(
      new RegExp(
        `^Grasp ${last} rank 10,000 of 10,000\\s+score ${result.grasps[last].score.toFixed(3)}[^]*not a probability`,
      ),
    );
    await page.fill('[aria-label=grasp]', '');
    await page.getByLabel('next page').click();
    expect(await page.textContent('.candidates td')).toBe('101');
    await close();
  });

  test('a report of a point cloud shows what was seen, and each shape that it may have', async () => {
    // The top and one side of a box.
    const points = range(40).flatMap((i) =>
      range(40).flatMap((j) => [
        [i / 1000 - 0.02, j / 1000 - 0.02, 0.04],
        [i / 1000 - 0.02, -0.02, j / 1000],
      ]),
    );
    const file = write('seen.xyz', points.map((point) => point.join(' ')).join('\n'));
    const object = { shape: { type: 'cloud', file, viewpoint: [0, -0.4, 0.4], shapes: 3 }, mass: 0.1 };
    await grasp(
      { object, grasps: [fromAbove(0, 0, 0.03)] },
      { method: 'analytic', report: path('cloud.html') },
    );
    const { expectChange, close } = await openReport(browser, path('cloud.html'));
    await expectChange('seen points', false, true);
    await expectChange('one shape', 1, 0);
    await close();
  });

  test('a report of one replay of a whole plan, on a calibrated robot', async () => {
    const waypoints = [
      { time: 0.4, position: [0, 0, 0.05] },
      { time: 0.8, position: [0, 0.1, 0.001], gripper: 'open' },
    ];
    const reliability = [{ predicted: 0.9, observed: 0.8, interval: [0.6, 0.9], trials: 25 }];
    const calibration = { ...calibrationWith({}), reliability };
    const task = inWorld({ protocol: { waypoints }, success: { 'object.position.y': { above: 0.2 } } });
    await grasp(task, { ...QUICK, calibration, replay: { grasp: 0, sample: 3 }, report: path('plan.html') });
    const { page, expectChange, close } = await openReport(browser, path('plan.html'));
    expect(await page.innerText('.sentence')).toMatch(
      /^“object.position.y” came to \d+ mm, and had to be above 200 mm/,
    );
    expect(await page.getAttribute('img', 'alt')).toBe('reliability');
    await expectChange('path', false, true);
    await close();
  });
});
