/** Preparation gives the same bits from the cache, on workers and on the calling thread. */
import { readdirSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { afterEach, expect, test, vi } from 'vitest';
import { InputError } from '../../engine/errors.ts';
import { buildCollider } from '../../spherepack/collision/build.ts';
import { loadSolid, REPAIR_MESH } from '../../spherepack/load.ts';
import { ball, flipped, meshOf, objText, rowsOf } from '../support/meshes.ts';
import { execute, ROOT, temporaryFolder, writeFiles } from '../support/programs.ts';

const folder = temporaryFolder();
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const arraysOf = ({ vertices, triangles }) => ({ vertices, faces: triangles });
/** Large enough for a worker each. */
const balls = [0.04, 0.05].map((radius) => ball(radius, 66));

test('a second process builds nothing, and gives the same outcome and warnings', async () => {
  const whole = flipped(ball(0.03, 8), (triangle) => triangle === 100);
  const damaged = meshOf(rowsOf(whole.vertices), rowsOf(whole.triangles).toSpliced(130, 1));
  const body = (name, z) => ({
    name,
    shape: { type: 'mesh', file: 'ball.obj' },
    position: { mean: [0, 0, z], sd: 0.002 },
  });
  const bodies = [{ name: 'floor', shape: { type: 'plane' } }, body('lower', 0.04), body('upper', 0.11)];
  writeFiles(folder, {
    'ball.obj': objText(damaged),
    'scene.json': JSON.stringify({ duration: 0.3, bodies }),
  });
  const cache = join(folder, 'cache');
  async function run(env) {
    const args = [
      '--import',
      'tsx',
      'cli/main.ts',
      'run',
      join(folder, 'scene.json'),
      '--samples',
      '8',
      '--json',
    ];
    const output = await execute(process.execPath, args, {
      cwd: ROOT,
      env: { ...process.env, GALTON_CACHE: cache, ...env },
    });
    return { ...JSON.parse(output), seconds: undefined };
  }
  const inodes = () => readdirSync(cache).map((name) => statSync(join(cache, name)).ino);

  const cold = await run();
  expect(cold.warnings.join()).toMatch(/1 hole.*1 flipped face/);
  const written = inodes();
  expect(written.length).toBeGreaterThanOrEqual(5);
  expect(await run()).toEqual(cold);
  expect(inodes()).toEqual(written);
  expect(await run({ GALTON_CACHE_MB: '0' })).toEqual(cold);
});

test.runIf(availableParallelism() > 1)('workers build what the calling thread does', async () => {
  vi.stubEnv('GALTON_CACHE_MB', '0');
  const repairHere = vi.spyOn(REPAIR_MESH, 'run');
  async function prepared(mesh) {
    const solid = await loadSolid(arraysOf(mesh));
    return { solid, ...(await buildCollider({ type: 'mesh', solid, spheres: 30 }, 'implicit')) };
  }
  const partsOf = ({ solid, collider }) =>
    Promise.all([
      solid.repaired,
      ...['probes', 'field', 'corners', 'flatFaces', 'innerSpheres'].map((part) => collider[part]()),
    ]);

  const together = await Promise.all((await Promise.all(balls.map(prepared))).map(partsOf));
  expect(repairHere).not.toHaveBeenCalled();
  for (const [i, mesh] of balls.entries())
    expect(isDeepStrictEqual(await partsOf(await prepared(mesh)), together[i])).toBe(true);
  expect(repairHere).toHaveBeenCalledTimes(2);
});

test("a worker's fault is raised as itself, and its packing can be cancelled", async () => {
  vi.stubEnv('GALTON_CACHE_MB', '0');
  const [sound, tooLarge] = await Promise.allSettled(
    [1, 1e20].map((scale) => loadSolid({ ...arraysOf(balls[0]), scale })),
  );
  expect(sound.status).toBe('fulfilled');
  expect(tooLarge.reason).toBeInstanceOf(InputError);

  const solids = await Promise.all(balls.map((mesh) => loadSolid(arraysOf(mesh))));
  const signal = AbortSignal.timeout(200);
  const packings = solids.map((solid) =>
    buildCollider({ type: 'mesh', solid, spheres: 1_000_000 }, 'impulse', signal),
  );
  expect((await Promise.allSettled(packings)).map(({ reason }) => reason?.name)).toEqual([
    'TimeoutError',
    'TimeoutError',
  ]);
});
