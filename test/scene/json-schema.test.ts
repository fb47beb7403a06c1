import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { checkScene } from '../../scene/document.ts';
import { Field } from '../../scene/field.ts';
import { JSON_SCHEMAS } from '../../scripts/json-schemas.ts';

const inRepository = (path) => new URL(`../../${path}`, import.meta.url);
const read = (path) => readFileSync(inRepository(path), 'utf8');
const published = (name) => JSON.parse(read(`schema/${name}`));
const [scenes, tasks] = ['scene.json', 'task.json'].map((name) => z.fromJSONSchema(published(name)));
const slide = parse(read('examples/slide.yaml'));

test.each(Object.keys(JSON_SCHEMAS))('schema/%s is what `npm run schema` writes', (name) => {
  expect(published(name)).toEqual(JSON_SCHEMAS[name]);
});

const examples = readdirSync(inRepository('examples'), { recursive: true }).filter((name) =>
  name.endsWith('.yaml'),
);

test.each(examples)('examples/%s fits its own schema, and not the other', (name) => {
  const data = parse(read(`examples/${name}`));
  const [own, other] = 'object' in data || 'objects' in data ? [tasks, scenes] : [scenes, tasks];
  expect(own.safeParse(data).error).toBeUndefined();
  expect(other.safeParse(data).success).toBe(false);
});

test.each([{ fricton: 0.5 }, { orientation: [1, 0, 0, 0] }, { position: [0, 0] }, { mass: { mean: 1 } }])(
  'an editor marks %j',
  (fault) => {
    expect(scenes.safeParse({ ...slide, bodies: [{ ...slide.bodies[1], ...fault }] }).success).toBe(false);
  },
);

test('a file may name its schema', async () => {
  const named = { $schema: 'node_modules/galton-physics/schema/scene.json', ...slide };
  expect(scenes.safeParse(named).success).toBe(true);
  expect(await checkScene(named, Field.root())).toEqual(slide);
});
