import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { tornApart } from '../../../experiments/continua/cloth.ts';
import { run } from '../../../src/index.ts';
import { hasChromium, launchChromium, visit } from '../../support/chromium.ts';

test.runIf(hasChromium())('a report draws cloth, whose triangles change as it tears', async () => {
  const report = join(await mkdtemp(join(tmpdir(), 'galton-')), 'tear.html');
  await run(tornApart('cloth', 0.02), { report, threads: 1 });
  const browser = await launchChromium();
  try {
    const { page, faults } = await visit(browser, pathToFileURL(report).href);
    const [surface] = JSON.parse(await page.locator('#view-data').textContent()).clip.surfaces;
    expect(surface.triangles.length).toBeGreaterThan(1);
    const canvas = page.locator('#view canvas');
    const shown = await canvas.screenshot();
    await page.getByLabel('specimen', { exact: true }).uncheck();
    await expect.poll(async () => shown.equals(await canvas.screenshot()), { timeout: 30_000 }).toBe(false);
    expect(faults).toEqual([]);
  } finally {
    await browser.close();
  }
});
