import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LIMITS } from '../engine/limits.ts';

const DOCS = new URL('../docs/', import.meta.url);
const textOf = (name) => readFileSync(new URL(name, DOCS), 'utf8');
const page = textOf('limits.md');

test('the page of limits gives the numbers of the code', () => {
  const rows = [...page.matchAll(/^\| `(\w+)` +\| +([\d,]+) +\|/gm)];
  expect(Object.fromEntries(rows.map(([, name, most]) => [name, Number(most.replaceAll(',', ''))]))).toEqual(
    LIMITS,
  );
});

test('it links to every page that has a section on limits', () => {
  const linked = Array.from(page.matchAll(/\(([\w-]+\.md)#limits\)/g), ([, name]) => name);
  const pages = readdirSync(DOCS).filter(
    (name) => name.endsWith('.md') && /^##+ Limits$/m.test(textOf(name)),
  );
  expect(linked.sort()).toEqual(pages.sort());
});
