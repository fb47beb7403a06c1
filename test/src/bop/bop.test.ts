import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { compileScene } from '../../../scene/compile.ts';
import { readBopPoses } from '../../../src/bop/files.node.ts';
import { compileTask } from '../../../src/grasp/compile.ts';
import { spreadOf } from '../../../src/grasp/scatter.ts';
import { bop } from '../../../src/index.ts';
import { scratchFolder } from '../../scene/support.ts';
import { bopFiles, dataSet, inCamera, resultsCsv, standing } from '../../support/bop.ts';
import { writeFiles } from '../../support/programs.ts';

const { folder, path, write } = scratchFolder();
const FILES = bopFiles(3);
writeFiles(folder, FILES);
const [models, results, truth] = ['models', 'results.csv', 'test/000002/scene_gt.json'].map(path);
const near = (values) => values.map((value) => expect.closeTo(value, 5));

async function bodiesOf(source) {
  const { model } = await compileScene(source);
  return model.world(model.nominal).bodies;
}

describe('results', () => {
  const text = FILES['results.csv'];
  test.each([
    ['as BOP writes them', text],
    ['without a header', text.slice(text.indexOf('\n') + 1)],
    [
      'from a German spreadsheet',
      `\ufeff${text.replaceAll(',', ';').replaceAll('.', ',').replaceAll('\n', '\r\n')}`,
    ],
    [
      "with Python's lists",
      text.replace(/,((?:[^,\n ]+ )+[^,\n ]+)/g, (_, cell) => `,"[${cell.replaceAll(' ', ', ')}]"`),
    ],
  ])('are read %s', async (_, contents) => {
    const poses = await readBopPoses(write('variant.csv', contents));
    const expected = dataSet(3).estimates;
    expect(poses).toMatchObject(
      expected.map(({ orientation, position, ...ids }) => ({ ...ids, position: near(position) })),
    );
    for (const [i, { orientation }] of poses.entries())
      expect(
        Math.abs(
          [...'wxyz'].reduce((sum, part) => sum + orientation[part] * expected[i].orientation[part], 0),
        ),
      ).toBeCloseTo(1, 12);
  });

  test.each([
    ['1,1,1,1,1 0 0 0 1 0 0 0 1,0 0 0.9,0', /0.90 mm from the camera.*not in metres/],
    ['1,1,1,1,1 0 0 0 1 0 0 0 -1,0 0 900,0', /row 2.*mirror image/],
    ['1,1,1,1,1 0 0 0 1 0 0 0,0 0 900,0', /row 2, column "R".*9 finite numbers/],
    ['1,1,1,1,1 0 0 0 1 0 0 0 1,nan nan nan,0', /row 2, column "t"/],
    ['', /there are none/],
  ])('refuse the row %s', (row, message) =>
    expect(readBopPoses(write('bad.csv', `${resultsCsv([])}${row}`))).rejects.toThrow(message),
  );
});

describe('a scene', () => {
  test("has the true poses, by the camera's file, and opens from another folder", async () => {
    const out = path('test/scene.yaml');
    const camera = path('test/000002/scene_camera.json');
    const { scene, warnings } = await bop(truth, { models, camera, image: 1, duration: 1, out });
    expect([warnings, scene.bodies[1].pose.symmetries.discrete.length]).toEqual([[], 1]);
    expect(readFileSync(out, 'utf8')).toContain('../models/obj_000001.ply');
    const [carton, can, table] = await bodiesOf(out);
    expect([carton.position, can.position, table.position]).toEqual(
      [
        [-0.15, 0, 0.04],
        [0.15, 0, 0.03],
        [0, 0, 0],
      ].map(near),
    );
    expect(Math.abs(carton.orientation.z)).toBeCloseTo(Math.sin(0.5), 5);
    expect(carton.mass).toBeCloseTo(500 * 0.04 * 0.06 * 0.08, 6);
  });

  test("stands the objects on a table without the camera's pose", async () => {
    const { scene } = await bop(truth, { models, image: 0, duration: 1 });
    expect(scene.cameras[0].position).toEqual(near([0, 0, 0.6]));
    expect((await bodiesOf(scene)).map(({ position }) => position[2])).toEqual(near([0.04, 0.03, 0]));
  });
});

test('estimates are hypotheses of one body if they are near, or beyond its instances', async () => {
  const poses = [
    [0.3, 0.2],
    [0, 0.9],
    [0.01, 0.6],
  ].map(([x, score]) => ({ image: 0, object: 1, score, ...inCamera(standing(1, x)) }));
  const weightsOf = async (options) =>
    (await bop(poses, { models, ...options })).task.objects.map(({ pose }) =>
      pose.hypotheses?.map(({ weight }) => weight),
    );
  expect(await weightsOf({})).toEqual([[0.9, 0.6], undefined]);
  expect(await weightsOf({ instances: 1 })).toEqual([[0.9, 0.6, 0.2]]);
  expect(await weightsOf({ minScore: 0.5 })).toEqual([[0.9, 0.6]]);
});

test('a lone estimate keeps its error of depth, and a failed one is left out', async () => {
  const components = [{ position: { across: 0, along: 0.03 }, orientation: { across: 0, along: 0 } }];
  const errorModel = write('depth.json', JSON.stringify({ components }));
  const seen = { image: 0, object: 1, ...inCamera(standing(1, 0)) };
  const poses = [seen, { ...seen, object: 2, position: [0, 0, 0] }];
  const { task, warnings } = await bop(poses, { models, errorModel });
  expect(warnings).toEqual([expect.stringMatching(/1 of the 2 poses are at the camera/)]);
  // Of 0.03 times the range, the part that is level.
  expect(spreadOf((await compileTask(task)).model.scatter().bodies[0])).toBeCloseTo(0.018, 2);
});

test('two estimates share the error of depth that their table cannot tell', async () => {
  const components = [{ position: { across: 0, along: 0.03 }, orientation: { across: 0, along: 0 } }];
  const errorModel = write('depth.json', JSON.stringify({ components }));
  const poses = [-0.1, 0.1].map((x) => ({ image: 0, object: 1, ...inCamera(standing(1, x)) }));
  const { task } = await bop(poses, { models, errorModel });
  // The mean of two errors, each 0.03 times the drop from the camera.
  const sd = (0.03 * 0.56) / Math.SQRT2;
  expect(Math.abs(task.surroundings[0].position.sd[2] / sd - 1)).toBeLessThan(0.2);
  expect(spreadOf((await compileTask(task)).model.scatter().bodies[0])).toBeGreaterThan(sd);
});

test.each([
  [{}, /image.*missing.*0, 1, 2/],
  [{ image: 0, scene: 3 }, /no scene 3/],
  [{ image: 0, objects: [7] }, /no object 7/],
  [{ image: 0, minScore: 2 }, /minScore/],
  [{ image: 0, models: folder }, /no obj_000001.ply/],
  [{ image: 0, errorModel: truth }, /not an error model/],
  [{ image: 0, out: results }, /would overwrite/],
])('refuses %j', (options, message) => expect(bop(results, { models, ...options })).rejects.toThrow(message));
