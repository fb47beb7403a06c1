import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cubeMesh, toObj } from '../scene/support.ts';
import { hasChromium, launchChromium, visit } from '../support/chromium.ts';
import { ROOT, temporaryFolder } from '../support/programs.ts';
import { serveWithVite } from '../support/vite.ts';

const scratch = temporaryFolder();
const HORSESHOE = readFileSync(join(ROOT, 'examples/horseshoe.obj'), 'utf8');
const CUBE = cubeMesh(1);
const THIN_BAR = toObj({ ...CUBE, vertices: CUBE.vertices.map(([x, y, z]) => [120 * x, 30 * y, 8 * z]) });
const FLAT = 'v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3\nf 1 3 4\n';

/** Against white, as WCAG 2 defines it, of a colour such as "rgb(1, 2, 3)". */
function contrastOf(colour) {
  const [red, green, blue] = colour
    .match(/\d+/g)
    .map((byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4));
  return 1.05 / (0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05);
}

describe.runIf(hasChromium())('the playground', () => {
  let browser: Browser;
  let server: Awaited<ReturnType<typeof serveWithVite>>;
  let page: Page;
  let faults: string[];

  beforeAll(async () => {
    [browser, server] = await Promise.all([
      launchChromium(),
      serveWithVite('build', join(ROOT, 'examples/playground'), { scratch }),
    ]);
    ({ page, faults } = await visit(browser, server.url));
  });
  afterAll(() => Promise.all([browser?.close(), server?.close()]));

  /** Whatever has happened, the results must end up those of the present settings. */
  async function settled(screenshot) {
    const body = await page.waitForSelector('body[data-state=done], body[data-state=failed]');
    if (screenshot)
      await page.screenshot({ path: join(ROOT, 'results/screenshots', `playground-${screenshot}.png`) });
    expect(faults).toEqual([]);
    expect(await page.locator('.stale').count()).toBe(0);
    return `${await body.getAttribute('data-state')}: ${await page.textContent('#problem')}`;
  }

  /** Of the surrogate and of sampling, along one axis. */
  async function moments(axis) {
    const cells = await page.locator(`#figures td:nth-of-type(${axis + 1})`).allTextContents();
    return cells.map((cell) => cell.split(' ± ').map(Number)).map(([mean, sd]) => ({ mean, sd }));
  }

  /** Sets controls and drops a file, all before anything can finish. Gives the opacities of the results just after. */
  const act = (settings, file) =>
    page.evaluate(
      ([settings, file]) => {
        for (const [name, value] of Object.entries(settings))
          Object.assign(document.querySelector(`[name=${name}]`), { value }).dispatchEvent(
            new Event('input', { bubbles: true }),
          );
        const dataTransfer = new DataTransfer();
        if (file) dataTransfer.items.add(new File([file.text], file.name));
        dispatchEvent(new DragEvent('drop', { dataTransfer }));
        return [...document.querySelectorAll('[data-result]')].map((result) =>
          Number(getComputedStyle(result).opacity),
        );
      },
      [settings, file],
    );

  test('opens on a mug, about which surrogate and sampling agree, and says how well', async () => {
    expect(await settled('mug')).toBe('done: ');
    const [surrogate, sampled] = await moments(0);
    expect(sampled.mean).toBeGreaterThan(50);
    expect(Math.abs(surrogate.mean - sampled.mean)).toBeLessThan(sampled.sd / 2);
    expect(await page.locator('#marginals svg').count()).toBe(3);
    const distance = Number(await page.textContent('#marker'));
    const [scale, marker] = await Promise.all(
      ['#scale', '#marker'].map((id) => page.locator(id).boundingBox()),
    );
    expect((marker.x + marker.width / 2 - scale.x) / scale.width).toBeCloseTo(distance, 1);
    expect(await page.textContent('#verdict')).toMatch(
      /^The surrogate (agrees|is close|is only a rough guide)/,
    );
  });

  test('has text that can be read', async () => {
    const colours = await page.$$eval('h2, td, p, small, a', (all) =>
      all.map((text) => getComputedStyle(text).color),
    );
    expect(Math.min(...colours.map(contrastOf))).toBeGreaterThan(4.5);
  });

  test('widens both sides as σ is dragged', async () => {
    const before = await moments(1);
    await act({ samples: 256 });
    const { x, y, width, height } = await page.locator('[name=position]').boundingBox();
    await page.mouse.move(x + width / 4, y + height / 2);
    await page.mouse.down();
    await page.mouse.move(x + width, y + height / 2, { steps: 6 });
    await page.mouse.up();
    expect(await settled()).toBe('done: ');
    for (const [side, { sd }] of (await moments(1)).entries())
      expect(sd).toBeGreaterThan(Math.hypot(before[side].sd, 25));
  });

  test.each(['analytic', 'linearized'])('dims its results until they are those of %s', async (method) => {
    expect(Math.max(...(await act({ method })))).toBeLessThan(0.5);
    expect(await settled()).toBe('done: ');
    expect(await page.textContent('#surrogate small')).toContain(method);
  });

  test.each([
    [{ name: 'empty.obj', text: '' }, 0, /^failed: empty.obj was not loaded.*empty/],
    [{ name: 'flat.obj', text: FLAT }, 20, /^failed: flat.obj was not loaded/],
  ])(
    'says what is wrong with a file, and finishes its run on the mesh that it had: %#',
    async (file, position, problem) => {
      await act({ position, velocity: 0, orientation: 0, friction: 0 }, file);
      expect(await settled()).toMatch(problem);
      expect(await page.textContent('#mesh-name')).toBe('mug.obj');
      for (const { sd } of await moments(1)) expect(Math.abs(sd - position)).toBeLessThan(3);
    },
  );

  test('samples on the CPU if WebGPU has no adapter, and says so', async () => {
    await page.evaluate(() => Object.assign(navigator.gpu, { requestAdapter: async () => null }));
    await act({ position: 33, backend: 'gpu' });
    expect(await settled()).toMatch(/^failed: The samples are from WASM workers.*adapter/);
    expect(await page.inputValue('[name=backend]')).toBe('cpu');
    for (const { sd } of await moments(1)) expect(Math.abs(sd - 33)).toBeLessThan(3);
  });

  test('takes a good file', async () => {
    const [, mug] = await moments(2);
    await act({}, { name: '<i>horseshoe.obj', text: HORSESHOE });
    expect(await settled()).toBe('done: ');
    expect(await page.textContent('#mesh-name')).toBe('<i>horseshoe.obj');
    expect((await moments(2))[1].mean).toBeLessThan(mug.mean / 2);
  });

  test('colours grasps by their score and then by sampling, and worse as σ grows', async () => {
    await page.getByRole('link', { name: 'Grasp' }).click();
    await page.waitForSelector('body[data-state] #ranking', { state: 'attached' });
    await act({ samples: 8, position: 0 });
    expect(await settled()).toBe('done: ');
    const bestScore = async () => Number(await page.textContent('#ranking td:nth-of-type(2)'));
    const scoreBefore = await bestScore();
    await page.evaluate(() => {
      window.stages = [];
      const source = document.querySelector('#source');
      const note = () =>
        window.stages.push([
          source.textContent,
          /others/.test(source.textContent) || document.querySelector('canvas').toDataURL(),
        ]);
      new MutationObserver(note).observe(source, { childList: true });
    });
    await act({ position: 20 });
    expect(await settled('grasps')).toBe('done: ');
    const stages = await page.evaluate(() => window.stages);
    expect([stages[0][0], stages.at(-1)[0]]).toEqual([
      expect.stringMatching(/^by the analytic score/),
      'by 8 samples of each',
    ]);
    expect(stages.at(-1)[1]).not.toBe(stages[0][1]);
    expect(await bestScore()).toBeLessThan(scoreBefore - 0.3);
    expect(await page.textContent('#ranking tr:last-child')).toContain('the hand runs into something');
  });

  test('finds grasps of a mesh that is dropped, and marks them though only the fingertips reach it', async () => {
    // The canvas holds its picture only just after it is drawn. Only the dots have strong colours.
    await page.evaluate(() =>
      new MutationObserver(() => {
        const canvas = document.querySelector('canvas');
        const context = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
        context.drawImage(canvas, 0, 0);
        const { data } = context.getImageData(0, 0, canvas.width, canvas.height);
        window.dotPixels = data.filter((red, i) => i % 4 === 0 && Math.abs(red - data[i + 2]) > 80).length;
      }).observe(document.querySelector('#source'), { childList: true }),
    );
    await act({}, { name: 'bar.obj', text: THIN_BAR });
    await page.waitForSelector('#mesh-name:text-is("bar.obj")');
    await page.waitForSelector('#candidates:not(.stale)');
    expect(await page.evaluate(() => window.dotPixels)).toBeGreaterThan(200);
    expect(await page.locator('#ranking tr').count()).toBe(5);
    expect(faults).toEqual([]);
  });

  test('has labels that match its sliders after going back', async () => {
    // The mesh never arrives, which spares the test another simulation.
    await page.addInitScript(() =>
      Object.assign(File.prototype, { arrayBuffer: () => new Promise(() => {}) }),
    );
    await page.goBack();
    await page.evaluate(() => new Promise((resolve) => requestIdleCallback(resolve)));
    const sliders = await page.$$eval('[type=range]', (all) =>
      all.map(({ value, previousElementSibling: label }) => [
        Number(value),
        Number.parseFloat(label.textContent),
      ]),
    );
    for (const [value, label] of sliders) expect(label).toBe(value);
    expect(faults).toEqual([]);
  });
});
