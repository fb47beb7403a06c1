import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { describe, expect, it, vi } from 'vitest';
import { ballScene, cubeMesh, scratchFolder, toObj } from '../scene/support.ts';
import { hasAdapter } from '../support/backends.ts';
import { HELD_TIMERS } from '../support/programs.ts';

const { folder, path, write } = scratchFolder();
const MAIN = fileURLToPath(new URL('../../cli/main.ts', import.meta.url));
const events = { ahead: { 'ball.position.x': { above: 0 } } };
const scene = write(
  'scene.json',
  JSON.stringify(
    ballScene({ position: { sd: 0.1 }, friction: { mean: 0, sd: 1 } }, { duration: 0.004, events }),
  ),
);
const mesh = write('cube.obj', toObj(cubeMesh(100)));

function start(args, nodeFlags = [], env = {}) {
  const child = spawn(process.execPath, ['--import', 'tsx', ...nodeFlags, MAIN, ...args], {
    env: { ...process.env, ...env },
  });
  const finished = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
  return { child, finished: finished.then(([[status], stdout, stderr]) => ({ status, stdout, stderr })) };
}

const galton = (...args) => start(args).finished;

describe('galton run', () => {
  it('prints one JSON document, with warnings on standard error too', async () => {
    const { status, stdout, stderr } = await galton(
      'run',
      scene,
      '--json',
      '--samples',
      '1e2',
      '--seed',
      '3',
      '--backend',
      'cpu',
    );
    const outcome = JSON.parse(stdout);
    expect(status).toBe(0);
    expect(outcome).toMatchObject({
      version: 1,
      method: 'sample',
      backend: 'cpu',
      samples: 100,
      failed: 0,
      seed: 3,
    });
    expect(Object.keys(outcome.seconds)).toEqual(['prepare', 'simulate']);
    expect(stderr).toContain(`warning: ${outcome.warnings[0]}\n`);
  });

  it('prints a table with units and errors', async () => {
    const { stdout } = await galton('run', scene, '--backend', 'cpu');
    expect(stdout).toMatch(/^1,024 samples on the CPU/);
    expect(stdout).toMatch(/position \(m\) +x +-?0\.000\d+ ± 0\.000\d+ +0\.(099|100)/);
    expect(stdout).toMatch(/ahead +50\.0+% +49\.\d+% to 50\.\d+%/);
  });

  it.runIf(hasAdapter)('exits by itself after using the GPU', async () => {
    const { status, stdout } = await galton('run', scene, '--json', '--backend', 'gpu');
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ backend: 'gpu', failed: 0 });
  });

  it('leaves no trace on Ctrl-C', async () => {
    const out = write('kept.csv', 'earlier results');
    const before = readdirSync(folder);
    const { child, finished } = start(
      ['run', scene, '--samples', '1e9', '--backend', 'cpu', '--out', out],
      HELD_TIMERS,
    );
    const isWriting = () =>
      readdirSync(folder).some((name) => !before.includes(name) && statSync(path(name)).size > 10_000);
    await vi.waitUntil(isWriting, { timeout: 600_000 }).finally(() => child.kill('SIGINT'));
    expect(await finished).toMatchObject({ status: 130, stdout: '' });
    expect(readdirSync(folder)).toEqual(before);
    expect(readFileSync(out, 'utf8')).toBe('earlier results');
  });

  it('streams more samples to a file than its heap could hold, in under 300 MB', async () => {
    // On Linux, maxRSS starts from that of the parent process.
    const probe = write(
      'peak.cjs',
      `const status = () => require('node:fs').readFileSync('/proc/self/status', 'utf8');
      const peak = () => (process.platform === 'linux' ? /VmHWM:\\s*(\\d+)/.exec(status())[1] : process.resourceUsage().maxRSS);
      process.on('exit', () => console.error('peak', peak()));`,
    );
    const args = [
      'run',
      scene,
      '--json',
      '--samples',
      '2e5',
      '--backend',
      'cpu',
      '--threads',
      '1',
      '--out',
      path('many.csv'),
    ];
    const { stdout, stderr } = await start(args, ['--max-old-space-size=64', '--require', probe]).finished;
    expect(JSON.parse(stdout).samples).toBe(2e5);
    expect(Number(/peak (\d+)/.exec(stderr)[1]) * 1024).toBeLessThan(300e6);
  });
});

it('galton compare prints distances and worth for the methods named', async () => {
  const { status, stdout } = await galton('compare', scene, '--samples', '256', '--methods', 'mixture');
  expect(status).toBe(0);
  expect(stdout).toMatch(/Hellinger distance.*\nmixture .*Sobol samples/s);
  expect(stdout).not.toMatch(/linearized/);
});

describe('galton grasp', () => {
  const small = write('small.obj', toObj(cubeMesh(40)));

  it('ranks generated grasps of a mesh, says what it assumed, and writes a table that it can read', async () => {
    const flags = ['--units', 'mm', '--mass', '100 g', '--samples', '8'];
    const { stdout } = await galton(
      'grasp',
      small,
      ...flags,
      '--antipodal',
      '6',
      '--best',
      '2',
      '--out',
      path('grasps.csv'),
    );
    expect(stdout).toMatch(/The best 2 of 6 grasps.*holds.*Assumed:.*σ = 5 mm.*0\.5 ± 0\.1/s);
    const again = await galton(
      'grasp',
      small,
      ...flags,
      '--grasps',
      path('grasps.csv'),
      '--replay',
      '5:0',
      '--json',
    );
    expect(JSON.parse(again.stdout)).toMatchObject({
      version: 1,
      grasp: 5,
      inputs: { 'object.friction': expect.any(Number) },
    });
  });

  it('suggests millimetres for a mesh that is far too large', async () => {
    expect(await galton('grasp', small)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/units: mm/),
    });
  });
});

it('galton experiment lists the experiments', async () => {
  expect((await galton('experiment')).stdout).toMatch(/cube-toss.*paper.*speed/s);
});

describe('galton pack', () => {
  it('describes the packing, and writes it as JSON', async () => {
    const { stdout } = await galton(
      'pack',
      mesh,
      '--spheres',
      '9',
      '--units',
      'mm',
      '--out',
      path('cube.json'),
    );
    const packing = JSON.parse(readFileSync(path('cube.json'), 'utf8'));
    expect(stdout).toMatch(/volume +0\.001 m³/);
    expect(packing).toMatchObject({ version: 1, volume: expect.closeTo(0.001, 12) });
    expect(packing.spheres).toHaveLength(9);
  });
});

it.each([
  [['run', path('absent.yaml'), '--json'], /absent\.yaml/],
  [['run', scene, '--samples', '0'], /--samples: 0 is not valid/],
  [['run', scene, '--samples', 'many'], /Give a number/],
  [['run', scene, '--sample', '5'], /--samples/],
  [['pack', mesh, '--spheres', '-1'], /error: --spheres: -1/],
  [['grasp', mesh, '--yaw-sd', '3 kg'], /error: --yaw-sd: the unit/],
  [['grasp', mesh, '--gripper', 'panda', '--force', '-1'], /error: --force: -1 N/],
  [['grasp', mesh, '--gripper', 'claw', '--force', '1'], /error: --gripper: "claw"/],
  [[], /Usage/],
])('exits with status 2 on bad input, case %#', async (args, message) => {
  expect(await galton(...args)).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

describe('a signal', () => {
  /** Stands for any long computation: the thread that opens a mesh never comes back. */
  const STALL = `
    const { realpathSync } = require('node:fs');
    const { native } = realpathSync;
    realpathSync.native = (path) => {
      if (!path.endsWith('.obj')) return native(path);
      require('node:fs').writeSync(2, 'busy');
      for (;;);
    };`;

  it.each(['SIGTERM', 'SIGINT'])(
    'ends a busy command within a second, and leaves no file: %s',
    async (signal) => {
      const flags = [...HELD_TIMERS, '--require', write('stall.cjs', STALL)];
      const before = readdirSync(folder);
      const { child, finished } = start(['pack', mesh, '--out', path('unfinished.json')], flags, {
        GALTON_TEST_FIRED_TIMERS: '1',
      });
      await once(child.stderr, 'readable');
      expect(readdirSync(folder)).not.toEqual(before);
      child.kill(signal);
      const { status, stdout, stderr } = await finished;
      expect([status, stderr]).toEqual([130, 'busy']);
      // It stops the thread after the first of these delays, and would kill the process after the second.
      const [grace, termination, ...more] = stdout.trim().split('\n').map(Number);
      expect([grace + termination < 1000, more]).toEqual([true, []]);
      expect(readdirSync(folder)).toEqual(before);
    },
  );
});

describe.runIf(process.platform === 'linux')('output that does not fit', () => {
  it.each([
    ['a full device', '"$@" > /dev/full', ['--json']],
    ['a file that takes only a part', `ulimit -f 1; "$@" > ${path('part.json')}`, ['--json']],
    ['the help', '"$@" > /dev/full', ['--help']],
    ['--out', '"$@"', ['--out', '/dev/full']],
  ])('gives a message and status 1: %s', (_, script, flags) => {
    const command = [process.execPath, '--import', 'tsx', MAIN, 'run', scene, '--samples', '4', ...flags];
    const env = { ...process.env, TSX_DISABLE_CACHE: '1' };
    const { status, stderr } = spawnSync('sh', ['-c', script, 'sh', ...command], { encoding: 'utf8', env });
    expect([status, stderr.replace(/^warning: .*\n/gm, '')]).toEqual([
      1,
      expect.stringMatching(/^error: .*Free some space.*\n$/),
    ]);
  });
});

describe('a slip in the command line', () => {
  it.each([
    [['run', scene, '--qeue=redis://:open sesame@head']],
    [['run', scene, '--threads', 'rediss://me:s/e#sesame@head:6379/2']],
    [['run', scene, '--backend=:sesame@head:6379']],
    [['run', 'redis://head?password=sesame']],
    [['redis://:sesame@head']],
  ])('does not show a password (%#)', async (args) => {
    const { status, stderr } = await galton(...args);
    expect([status, stderr]).toEqual([2, expect.stringContaining('***')]);
    expect(stderr).not.toContain('sesame');
  });

  const task = write('task.json', JSON.stringify({ object: { shape: { type: 'sphere', radius: 0.02 } } }));
  const measured = write('measured.csv', 'time\n0\n');

  it.each([
    ['the scene', scene, ['run', scene]],
    ['the scene', scene, ['settle', scene]],
    ['the mesh', mesh, ['pack', mesh]],
    ['the task', task, ['grasp', task]],
    ['the trajectories', measured, ['calibrate', scene, '--trajectories', measured]],
  ])('does not overwrite %s (%#)', async (noun, file, args) => {
    const before = readFileSync(file, 'utf8');
    const { status, stderr } = await galton(...args, '--out', relative('.', file));
    expect([status, readFileSync(file, 'utf8')]).toEqual([2, before]);
    expect(stderr).toContain(`this would overwrite ${noun}, `);
  });

  it.each([
    ['error: --queue-timeout: ', ['run', scene, '--queue-timeout', '-1']],
    ['with events it bounds their probabilities', ['run', scene, '--tolerance', '1 mm']],
    ['this is a grasp task, not a scene', ['run', task]],
    ['this is a scene, not a grasp task', ['grasp', scene]],
  ])('is told: %s', async (message, args) => {
    const { status, stderr } = await galton(...args);
    expect(status).toBe(2);
    expect(stderr).toContain(message);
  });
});

it.each(['merge', 'worker'])('the help of galton %s has one list of examples', async (command) => {
  expect((await galton(command, '--help')).stdout.match(/Examples:/g)).toHaveLength(1);
});

it("prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(await galton('--version')).toMatchObject({ status: 0, stdout: `${version}\n` });
});
