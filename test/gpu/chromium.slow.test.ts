/** Sampling on a browser's WebGPU. Its SwiftShader has the workgroups and barriers of hardware. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { run } from '../../src/index.ts';
import { hasChromium, launchChromium, visit } from '../support/chromium.ts';
import { ROOT } from '../support/programs.ts';
import { SAND, THROWN } from './support.ts';

test.runIf(hasChromium())('worlds and grains in Chromium agree with the CPU', async () => {
  const { outputFiles } = await build({
    stdin: { contents: "import { run } from './src/run/run.ts'; globalThis.run = run;", resolveDir: ROOT },
    ...{ bundle: true, write: false, format: 'esm', external: ['*.node.ts', 'node:*'] },
  });
  const server = createServer(({ url }, response) => {
    response.setHeader('Content-Type', url === '/' ? 'text/html' : 'text/javascript');
    response.end(url === '/' ? '<script type="module" src="page.js"></script>' : outputFiles[0].text);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const browser = await launchChromium();
  onTestFinished(() => browser.close().finally(() => server.close()));
  const { page, faults } = await visit(browser, `http://127.0.0.1:${server.address().port}/`);
  await page.waitForFunction('globalThis.run');

  async function onBoth(scene, samples) {
    const options = { samples, stepCheck: false };
    const gpu = await page.evaluate(
      (args) => globalThis.run(...args),
      [scene, { ...options, backend: 'gpu' }],
    );
    expect(gpu).toMatchObject({ backend: 'gpu', samples, failed: 0 });
    return [gpu, await run(scene, { ...options, backend: 'cpu' })];
  }
  const balls = (await onBoth(THROWN, 4096)).map(({ bodies }) => bodies.ball.position);
  expect(balls[0].mean[0]).toBeCloseTo(balls[1].mean[0], 5);
  expect(balls[0].covariance[0][0]).toBeCloseTo(balls[1].covariance[0][0], 6);
  const heights = (await onBoth({ ...SAND, duration: 0.06 }, 2)).map(
    ({ measures }) => measures['sand.center.z'],
  );
  expect(heights[0].mean).toBeCloseTo(heights[1].mean, 5);
  expect(faults).toEqual([]);
});
