import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { normalQuantile } from '../../../engine/math/normal.ts';
import { fromRotationVector } from '../../../engine/math/rotation.ts';
import { accuracyOf } from '../../../src/calibrate/score.ts';
import { calibrate, run } from '../../../src/index.ts';
import { box, floor, G } from '../../support/scenes.ts';

const folder = mkdtempSync(join(tmpdir(), 'galton-calibrate-'));
afterAll(() => rmSync(folder, { recursive: true }));

const CPU = { backend: 'cpu', threads: 1 };
const sceneWith = (block) => ({
  duration: 1,

  bodies: [floor, { name: 'block', shape: box(0.1, 0.1, 0.02), position: [0, 0, 0.01], ...block }],
});
const GUESS = sceneWith({ friction: { mean: 0.6, sd: 0.2 } });

const at = (x) => ({ 'block.position.x': x, 'block.position.y': 0, 'block.position.z': 0.01 });
const going = (x) => ({ 'block.velocity.x': x, 'block.velocity.y': 0, 'block.velocity.z': 0 });

/** Slides by Coulomb's law, with frictions at even quantiles of a normal distribution, in a scattered order. */
const slides = (count, mean, sd) =>
  Array.from({ length: count }, (_, trial) => {
    const braking = G * (mean + sd * normalQuantile((((trial * 13) % count) + 0.5) / count));
    const speed = 0.8 + (trial % 5) / 10;
    return [0, 0.13, 0.27, 0.5].map((time) => {
      const moving = Math.min(time, speed / braking);
      return {
        trial,
        time: 7 + time,
        ...at(speed * moving - (braking * moving ** 2) / 2),
        ...(time === 0 && going(speed)),
      };
    });
  }).flat();

test('it finds the distribution of friction behind closed-form slides, and writes a scene that has it', async () => {
  const out = join(folder, 'fitted.yaml');
  const { parameters, heldOut } = await calibrate(GUESS, {
    ...CPU,
    trajectories: slides(35, 0.35, 0.04),
    holdout: 0.2,
    rounds: 14,
    out,
  });
  const { mean, sd } = parameters['block.friction'];
  expect(Math.abs(mean - 0.35)).toBeLessThan(0.015);
  expect(Math.abs(sd / 0.04 - 1)).toBeLessThan(0.3);
  expect(heldOut.trials).toBe(7);
  expect(heldOut.coverage).toBeGreaterThan(0.7);
  expect(heldOut.rotationError).toBeUndefined();

  const drawn = [];
  await run(out, {
    ...CPU,
    samples: 64,
    changes: { duration: 0 },
    onSample: ({ inputs }) => drawn.push(inputs['block.friction']),
  });
  expect(drawn.reduce((sum, one) => sum + one) / 64).toBeCloseTo(mean, 2);
});

test('a guess that is far off and too sure does not hide behind the other unknowns', async () => {
  const scene = sceneWith({
    friction: { mean: 0.75, sd: 0.01 },
    velocity: { sd: [0.01, 0.01, 0] },
    linearDamping: { mean: 0.01, sd: 0.002 },
  });
  const { parameters } = await calibrate(scene, {
    ...CPU,
    trajectories: slides(5, 0.3, 0),
    samples: 4,
  });
  expect(Math.abs(parameters['block.friction'].mean - 0.3)).toBeLessThan(0.02);
});

test('the error of a measured start keeps its mean, and gets the spread that the data show', async () => {
  const trajectories = Array.from({ length: 16 }, (_, trial) => [
    { trial, time: 0, ...going(1) },
    { trial, time: 0.1, ...at(0.1 * (1 + 0.3 * normalQuantile((trial + 0.5) / 16))) },
  ]).flat();
  const scene = sceneWith({ friction: 0, velocity: { sd: [0.05, 0, 0] } });
  const fitted = await calibrate(scene, { ...CPU, trajectories, samples: 16 });
  expect(fitted.parameters['block.velocity.x'].mean).toBe(0);
  expect(Math.abs(fitted.parameters['block.velocity.x'].sd / 0.3 - 1)).toBeLessThan(0.2);
  expect(fitted.scene.bodies[1].velocity.slice(1)).toEqual([0, 0]);
});

test('it reads what run writes, also as a spreadsheet saves it', async () => {
  const [plain, saved] = ['plain.csv', 'saved.csv'].map((name) => join(folder, name));
  await run(
    { ...sceneWith({ friction: { mean: 0.3, sd: 0.02 }, velocity: [0.5, 0, 0] }), duration: 0.1 },
    { ...CPU, samples: 3, every: 10, out: plain },
  );
  const [header, ...rows] = readFileSync(plain, 'utf8').split('\n');
  const local = rows.map((row) => row.replaceAll(',', ';').replaceAll('.', ','));
  writeFileSync(
    saved,
    `\uFEFF${['Slides of Monday', header.toUpperCase().replaceAll(',', ';'), '', ...local].join('\r\n')}`,
  );
  const fitTo = async (trajectories) =>
    (await calibrate(GUESS, { ...CPU, trajectories, rounds: 2, samples: 2 })).parameters;
  expect(await fitTo(saved)).toEqual(await fitTo(plain));
});

const [START, LATER] = slides(1, 0.3, 0);

test.each([
  [[START], /only one row/],
  [[LATER, START], /trajectories\[1\], column "time".*not after/s],
  [[START, { ...LATER, 'block.position.y': undefined }], /other parts are missing/],
  [[START, { ...LATER, 'block.position.y': 'n/a' }], /"n\/a" is not a finite number/],
  [[START, { ...LATER, 'blok.position.x': 0 }], /no such state.*block\.position\.x/s],
  [[START, { trial: 0, time: 9 }], /no pose of a free body/],
  [[{ 'block.position.x': 0 }], /"time".*missing/s],
])('%j is refused', (trajectories, message) =>
  expect(calibrate(GUESS, { trajectories })).rejects.toThrow(message),
);

test('a scene with nothing uncertain has nothing to fit', () =>
  expect(calibrate(sceneWith({}), { trajectories: [START, LATER] })).rejects.toThrow(/nothing to fit/));

const turnedBy = (turn) => ({ position: [0, 0, 0], orientation: fromRotationVector(turn) });
const rotationErrorOf = (turns) =>
  accuracyOf([[{ body: 0, measured: turnedBy([0, 0, 0]), samples: turns.map(turnedBy) }]]).rotationError;

test('the median of rotations lies amid them, even where no sample does', () => {
  const ring = [0, 1, 2, 3, 4].map((i) => [
    0.3 * Math.cos(0.4 * Math.PI * i),
    0.3 * Math.sin(0.4 * Math.PI * i),
    0,
  ]);
  expect(rotationErrorOf(ring)).toBeLessThan(0.005);
});

test('it is the rotation that over half of the samples share', () => {
  const turns = Array.from({ length: 100 }, (_, i) => (i % 20 < 11 ? [0, 0, 0] : [1.5, 0.001 * i, 0]));
  expect(rotationErrorOf(turns)).toBe(0);
});
