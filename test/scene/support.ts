import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { sobolDraws } from '../../sampling/draws.ts';
import { compileScene } from '../../scene/compile.ts';

export const range = (length) => Array.from({ length }, (_, i) => i);
export const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

export function covariance(xs, ys = xs) {
  const [x0, y0] = [mean(xs), mean(ys)];
  return mean(xs.map((x, i) => (x - x0) * (ys[i] - y0)));
}

/** A scene of one ball in empty space, with these keys added to the body and to the scene. */
export const ballScene = (body = {}, scene = {}) => ({
  duration: 0.1,
  bodies: [{ name: 'ball', shape: { type: 'sphere', radius: 0.05 }, ...body }],
  ...scene,
});

export const modelOf = async (scene) => (await compileScene(scene)).model;

export function drawWorlds(model, count) {
  const draws = sobolDraws(model.variates, 0);
  return range(count).map((index) => model.world(model.draw(draws(index))));
}

/** The mesh of a cube from the origin to [edge, edge, edge]. */
export const cubeMesh = (edge) => ({
  type: 'mesh',
  spheres: 1,
  vertices: range(8).map((corner) => [1, 2, 4].map((bit) => (corner & bit ? edge : 0))),
  faces: ['023', '031', '457', '476', '015', '054', '267', '273', '046', '062', '137', '175'].map((face) =>
    [...face].map(Number),
  ),
});

export const toObj = ({ vertices, faces }) =>
  [
    ...vertices.map((vertex) => `v ${vertex.join(' ')}`),
    ...faces.map((face) => `f ${face.map((i) => i + 1).join(' ')}`),
    '',
  ].join('\n');

/** A folder that lasts as long as the test file. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'galton-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  const path = (name) => join(folder, name);
  function write(name, contents) {
    writeFileSync(path(name), contents);
    return path(name);
  }
  return { folder, path, write };
}
