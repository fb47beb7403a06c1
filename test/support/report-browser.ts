import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { expect } from 'vitest';

export const chromiumPath =
  process.env.CHROMIUM ??
  (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
    .find(existsSync);

const QUIET = [
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];
const SOFTWARE_WEBGL = ['--use-angle=swiftshader', '--enable-unsafe-swiftshader'];

export const launch = ({ webgl = true } = {}) =>
  chromium.launch({
    executablePath: chromiumPath,
    args: [...QUIET, ...(webgl ? SOFTWARE_WEBGL : ['--disable-3d-apis'])],
  });

/** A name that sets `window.hacked` if it is ever taken for HTML. */
export const HOSTILE = `</script><img src=x onerror="window.hacked=1"><!--&'`;

/** Every report must open with all of its plots. `close` checks that it has made no complaint and no request. */
export async function openReport(browser, path, { hasPlots = true } = {}) {
  const page = await browser.newPage({ viewport: { width: 640, height: 900 } });
  page.setDefaultTimeout(240_000);
  const [url, faults] = [pathToFileURL(path).href, []];
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'request',
    (request) => request.url() === url || request.url().startsWith('data:') || faults.push(request.url()),
  );
  await page.goto(url);
  const images = await page.$$eval('img', (all) => all.map((image) => image.naturalWidth > 0));
  expect(new Set(images)).toEqual(new Set(hasPlots ? [true] : []));

  // Read straight after the viewer's own frame, while the drawing buffer still holds it.
  const pictureAfter = (label, value) =>
    page.evaluate(
      async ([label, value]) => {
        const input =
          [...document.querySelectorAll('.stage label')].find(({ textContent }) => textContent === label)
            ?.control ?? document.querySelector(`[aria-label="${label}"]`);
        input[input.type === 'checkbox' ? 'checked' : 'value'] = value;
        input.dispatchEvent(new Event(input.type === 'range' ? 'input' : 'change'));
        await new Promise(requestAnimationFrame);
        return document.querySelector('canvas').toDataURL();
      },
      [label, value],
    );
  async function expectChange(label, other, usual) {
    const pictures = [];
    for (const value of [usual, other, usual]) pictures.push(await pictureAfter(label, value));
    expect(
      pictures.map((picture) => picture === pictures[0]),
      label,
    ).toEqual([true, false, true]);
  }
  async function close() {
    expect(await page.evaluate(() => window.hacked)).toBeUndefined();
    expect(faults).toEqual([]);
    await page.close();
  }
  return { page, pictureAfter, expectChange, close };
}
