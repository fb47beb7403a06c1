import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { execute, PYTHON, ROOT, temporaryFolder } from './support/programs.ts';
import { available } from './support/shared.ts';

const hasTools = spawnSync(PYTHON, ['-c', 'import ensurepip, numpy, setuptools, wheel']).status === 0;
const SERVER = [process.execPath, '--import', 'tsx', join(ROOT, 'cli/main.ts'), 'serve'];
const env = {
  ...process.env,
  PYTHONDONTWRITEBYTECODE: '1',
  GALTON_SERVE: SERVER.map((word) => `"${word}"`).join(' '),
};

describe.runIf(available('Python with NumPy, venv and setuptools', hasTools))('the Python package', () => {
  const folder = temporaryFolder();

  test('installs with pip, and passes its own tests', async () => {
    // pip builds in the folder that it is given.
    cpSync(join(ROOT, 'python'), join(folder, 'source'), { recursive: true });
    await execute(PYTHON, ['-m', 'venv', '--system-site-packages', '--without-pip', join(folder, 'venv')]);
    const python = (...args) => execute(join(folder, 'venv/bin/python'), args, { cwd: ROOT, env });
    await python('-m', 'pip', 'install', '--no-build-isolation', '--no-index', join(folder, 'source'));
    expect(await python('-c', 'import galton; print(galton.__file__)')).toContain(join(folder, 'venv'));
    await python('-W', 'error', 'python/tests/test_galton.py');
  });

  test('works from its folder without NumPy, and then gives lists', async () => {
    const program = `
import os, sys
sys.modules["numpy"] = None
from galton import Galton
with Galton(os.environ["GALTON_SERVE"]) as galton:
    scene = galton.prepare("examples/slide.yaml", threads=1)
    print(scene.evaluate({"gravity.z": [-9, -1e30]}, samples=1, step_check=False).costs)
    batch = scene.batch(2)
    batch.step()
    batch.reset([True, False])
    print(batch.read().time)`;
    const printed = await execute(PYTHON, ['-c', program], {
      cwd: ROOT,
      env: { ...env, PYTHONPATH: join(ROOT, 'python') },
    });
    expect(printed).toBe('[[0.0], [inf]]\n[0.0, 0.004]\n');
  });

  test('pushes a box to its goal by MPPI', async () => {
    const printed = await execute(PYTHON, ['examples/mppi.py', ...SERVER], { cwd: ROOT, env });
    expect(Number(/(\S+) mm from its goal/.exec(printed)[1])).toBeLessThan(10);
  });
});
