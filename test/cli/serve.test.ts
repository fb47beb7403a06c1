import { readFileSync } from 'node:fs';
import { PassThrough, Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { openMethods } from '../../cli/serve/methods.ts';
import { BOUNDS, serve } from '../../cli/serve/rpc.ts';
import { compose, fromRotationVector } from '../../engine/math/rotation.ts';
import { grasp, run } from '../../src/index.ts';
import { HandleCache } from '../../src/run/handle-cache.ts';
import { ballScene, cubeMesh, range, scratchFolder, toObj } from '../scene/support.ts';
import { block, DOWN, fromAbove, taskOf } from '../src/grasp/support.ts';
import { ballPoints, ply } from '../support/clouds.ts';
import { BOX, bufferOf, gltf } from '../support/mesh-files.ts';

const { write } = scratchFolder();
const { methods, close } = openMethods(2);
afterAll(close);

const request = (id, method, params) => JSON.stringify({ jsonrpc: '2.0', id, method, params });

/** The replies to some lines, which arrive in pieces of seven bytes. */
async function exchange(lines, { using = methods, bounds = BOUNDS } = {}) {
  const [input, replies] = [new PassThrough({ objectMode: true }), []];
  const bytes = Buffer.from(lines.join('\n'));
  for (let at = 0; at < bytes.length; at += 7) input.write(bytes.subarray(at, at + 7));
  input.end();
  await serve(using, { input, write: async (line) => void replies.push(JSON.parse(line)) }, bounds);
  return replies;
}

const ask = async (method, params) => (await exchange([request(1, method, params)]))[0];
const untimed = (result) => JSON.parse(JSON.stringify({ ...result, seconds: undefined }));

describe('handles and arrays', () => {
  const scene = ballScene({ name: 'ball' }, { duration: 0.1, gravity: [0, 0, 0] });
  const speeds = Float32Array.of(10, 20);
  const candidates = { 'ball.velocity.x': { $array: { type: 'float32', shape: [2], offset: 1 } } };

  /** The bytes of the replies to these pieces, which arrive three bytes at a time. */
  async function exchangeBytes(pieces, bounds = BOUNDS) {
    const [bytes, replies] = [Buffer.concat(pieces.map((piece) => Buffer.from(piece))), []];
    const input = Readable.from(
      range(Math.ceil(bytes.length / 3)).map((i) => bytes.subarray(3 * i, 3 * i + 3)),
    );
    await serve(methods, { input, write: async (reply) => void replies.push(reply) }, bounds);
    return replies;
  }

  test("a flat array of bytes is a cloud's file", async () => {
    const file = ply(ballPoints({ count: 12 }));
    const contents = { $array: { type: 'uint8', shape: [file.length], offset: 0 } };
    const shape = { type: 'cloud', file: 'few.ply', contents, viewpoint: [0, 0, 1] };
    const line = request(1, 'run', { scene: { duration: 0, bodies: [{ name: 'ball', shape }] } });
    const [reply] = await exchangeBytes([`binary ${file.length}\n`, file, `${line}\n`]);
    expect(JSON.parse(reply).error.message).toMatch(/it has 12 valid points/);
  });

  test('plain JSON gets nested lists, until the handle is disposed of', async () => {
    const { handle } = (await ask('prepare', { scene, options: { threads: 1 } })).result;
    const batch = (await ask('batch', { handle, options: { worlds: 2 } })).result.handle;
    const { result } = await ask('step', {
      handle: batch,
      options: { controls: { 'ball.force': [0, 0, 0] } },
    });
    expect([result.time, result.bodies.ball.velocity]).toEqual([
      [0.004, 0.004],
      [
        [0, 0, 0],
        [0, 0, 0],
      ],
    ]);
    expect((await ask('step', { handle })).error.message).toMatch(
      /no method step. Call one of run, evaluate, batch/,
    );
    expect((await ask('dispose', { handle })).result).toBe(true);
    expect((await ask('run', { handle })).error.data.field).toBe('params.handle');
    expect((await ask('read', { handle: batch })).error.message).toMatch(/has been disposed of/);
  });

  test('bytes are answered with bytes, and bad ones with an error that leaves the stream in step', async () => {
    const { handle } = (await ask('prepare', { scene, options: { threads: 1 } })).result;
    const line = `${request(1, 'evaluate', { handle, options: { candidates, stepCheck: false } })}\n`;
    // The first byte is a newline, and puts the numbers out of alignment.
    const [reply] = await exchangeBytes(['binary 9\n\n', speeds.buffer, line]);
    const start = reply.indexOf('\n') + 1;
    const end = start + Number(/^binary (\d+)\n$/.exec(reply.subarray(0, start))[1]);
    const { type, shape, offset } = JSON.parse(reply.subarray(end)).result.bodies.ball.position.$array;
    expect([type, shape]).toEqual(['float64', [2, 1, 3]]);
    expect(reply.readDoubleLE(start + offset)).toBeCloseTo(1, 6);

    const pieces = [
      'binary 4\nabcd',
      line,
      `binary 999\n${'\n'.repeat(999)}`,
      line,
      request(2, 'dispose', { handle }),
    ];
    const replies = (await exchangeBytes(pieces, { ...BOUNDS, bytes: 500 })).map((bytes) =>
      JSON.parse(bytes),
    );
    expect(replies.map(({ error, result }) => `${error?.data.problem ?? result}`).sort()).toEqual([
      'its arrays are too large for one message',
      'this array does not fit in the 4 bytes that were sent',
      'true',
    ]);
  });
});

describe('a warm handle gives what the library would', () => {
  test('for scenes that differ in their numbers', async () => {
    const options = { samples: 16, threads: 1 };
    for (const scene of [
      ballScene(
        { name: 'kügel', position: { sd: 0.1 }, mass: 2 },
        { events: { high: { 'kügel.position.z': { above: 0 } } } },
      ),
      ballScene({ name: 'kügel', velocity: { sd: 1 }, density: 10 }, { duration: 0.2 }),
    ])
      expect(untimed((await ask('run', { scene, options })).result)).toEqual(
        untimed(await run(scene, options)),
      );
  });

  test('for tasks that do', async () => {
    const options = { samples: 8, threads: 1 };
    for (const task of [
      taskOf({
        object: block({ position: { sd: [0.01, 0.01, 0] } }),
        gripper: { preset: 'panda', force: 1 },
        frame: 'world',
      }),
      taskOf({
        object: block({ particles: [{ position: [0, 0, 1] }] }),
        gripper: 'panda',
        grasps: [fromAbove(0.01)],
      }),
    ])
      expect(untimed((await ask('grasp', { task, options })).result)).toEqual(
        untimed(await grasp(task, options)),
      );
  });

  test('and reads grasps in the frame that they name, though the task before stated one', async () => {
    const options = { threads: 1, stepCheck: false };
    const { position } = fromAbove(-0.3);
    // MoveIt's frame is the flange, which is an eighth of a turn from the hand.
    const orientation = compose(DOWN, fromRotationVector([0, 0, -Math.PI / 4]));
    const pose = { position: { x: position[0], y: position[1], z: position[2] }, orientation };
    const task = taskOf({
      cameras: [{ name: 'head', position: [0.3, 0, 0] }],
      grasps: { data: [{ grasp_pose: { header: { frame_id: 'head' }, pose } }] },
    });
    const held = async (own) => (await ask('grasp', { task: own, options })).result.grasps[0].probability;
    expect([await held({ ...task, frame: 'world' }), await held(task)]).toEqual([0, 1]);
  });

  test('and takes the next poses of a tote, and other targets', async () => {
    const options = { threads: 1, stepCheck: false };
    const toteOf = (x, targets) => ({
      tote: { size: [0.4, 0.4, 0.03], position: [x, 0, -0.025] },
      objects: [block({ name: 'a', position: [x, 0.05, 0] }), block({ name: 'b', position: [x, -0.05, 0] })],
      grasps: { antipodal: 1 },
      targets,
    });
    for (const task of [toteOf(0, ['a']), toteOf(0.5, ['b']), toteOf(0.5)])
      expect(untimed((await ask('grasp', { task, options })).result)).toEqual(
        untimed(await grasp(task, options)),
      );
  });

  test("and sees a glTF file's buffer change", async () => {
    const file = write('box.gltf', gltf({ buffers: [{ byteLength: 240, uri: 'box.bin' }] }));
    const scene = ballScene({ shape: { type: 'mesh', file, units: 'cm' }, force: [1, 0, 0] });
    const speedAt = async (scale) => {
      const bytes = bufferOf(BOX.triangles);
      for (const i of range(24)) bytes.writeFloatLE(scale * bytes.readFloatLE(4 * i), 4 * i);
      write('box.bin', bytes);
      const { result } = await ask('run', { scene, options: { samples: 1, threads: 1 } });
      return result.bodies.ball.velocity.mean[0];
    };
    expect((await speedAt(1)) / (await speedAt(2))).toBeCloseTo(8, 3);
  });

  test("and sees a hand's file change", async () => {
    const hand = readFileSync('examples/three-fingers.xml', 'utf8');
    const thumbForce = async (limit) => {
      const file = write(
        'hand.xml',
        hand.replace('forcerange="-1.2 1.2"', `forcerange="-${limit} ${limit}"`),
      );
      const task = taskOf({
        gripper: { file, open: [0, -0.5, -0.5, -0.5], close: [0, 1, 1, 1] },
        grasps: [fromAbove(0, 0, 0.025)],
      });
      const { result } = await ask('grasp', { task, options: { threads: 1, stepCheck: false } });
      return result.grasps[0].contacts.find(({ link }) => link === 'thumb tip').force.max;
    };
    expect((await thumbForce(1.2)) / (await thumbForce(0.3))).toBeGreaterThan(2);
  });

  test('and sees a mesh file change', async () => {
    const opening = async (edge) => {
      const object = { shape: { type: 'mesh', file: write('cube.obj', toObj(cubeMesh(edge))) } };
      const task = taskOf({ object, grasps: [fromAbove(0.02, 0.02, 0.02)] });
      const { result } = await ask('grasp', {
        task,
        options: { threads: 1, replay: { grasp: 0, sample: 0 } },
      });
      return result.trajectory.at(-1).hand.opening;
    };
    expect([await opening(0.04), await opening(0.05)]).toEqual([
      expect.closeTo(0.04, 3),
      expect.closeTo(0.05, 3),
    ]);
  });
});

test('pack and compare are served too', async () => {
  const { vertices, faces } = cubeMesh(2);
  expect(
    (await ask('pack', { mesh: { vertices, faces }, options: { spheres: 1 } })).result.volume,
  ).toBeCloseTo(8);
  const options = { samples: 32, methods: ['linearized'], threads: 1 };
  const { result } = await ask('compare', { scene: ballScene({ position: { sd: 0.1 } }), options });
  expect(result.methods.linearized.hellinger.full).toBeLessThan(0.3);
});

test('bad requests get their errors, and the next is answered', async () => {
  const good = { scene: ballScene(), options: { samples: 1, threads: 1 } };
  const lines = [
    '{oops',
    '',
    '[]',
    '42',
    'x'.repeat(5000),
    request(1, 'toString', {}),
    request(2, 'run', { scene: ballScene({ mass: -1 }) }),
    request(3, 'run', [1]),
    request(4, 'grasp', { task: 'absent.yaml' }),
    request(undefined, 'run', {}),
    `[${request(5, 'run', good)}, ${request(undefined, 'run', good)}]`,
    `${request('last', 'run', good)}\r`,
  ];
  const replies = (await exchange(lines, { bounds: { ...BOUNDS, bytes: 4096 } })).flat();
  expect(replies.filter(({ id }) => id === null).map(({ error }) => error.code)).toEqual([
    -32700, -32600, -32600, -32600,
  ]);
  const byId = Object.fromEntries(
    replies.map(({ id, error, result }) => [id, error?.code ?? result.samples]),
  );
  expect(byId).toEqual({ null: -32600, 1: -32601, 2: -32602, 3: -32602, 4: -32602, 5: 1, last: 1 });
  expect(replies.find(({ id }) => id === 2).error.data).toMatchObject({ field: 'bodies[0].mass' });
});

test('a request can be cancelled', async () => {
  const endless = request(1, 'grasp', { task: taskOf(), options: { samples: 1e8, threads: 1 } });
  expect(await exchange([endless, request(2, 'cancel', { id: 1 }), request(3, 'cancel', { id: 9 })])).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ id: 1, error: expect.objectContaining({ code: -32800 }) }),
      expect.objectContaining({ id: 2, result: true }),
      expect.objectContaining({ id: 3, result: false }),
    ]),
  );
});

test('only so many requests run at once', async () => {
  let [running, most] = [0, 0];
  async function slow() {
    most = Math.max(most, ++running);
    do await nextTurn();
    while (most < 3);
    return running--;
  }
  const replies = await exchange(
    range(20).map((id) => request(id, 'slow', {})),
    { using: new Map([['slow', slow]]), bounds: { ...BOUNDS, running: 3, waiting: 8 } },
  );
  expect(replies.filter(({ result }) => result > 0)).toHaveLength(20);
  expect(most).toBe(3);
});

test('every request of a long batch is answered', async () => {
  const batch = `[${range(3000).map((id) => request(id, 'echo', id))}]`;
  const [replies] = await exchange([batch], { using: new Map([['echo', async (params) => params]]) });
  expect(replies.map(({ id, result }) => [id, result])).toEqual(range(3000).map((id) => [id, id]));
});

test('an id comes back as it was written, and is told from its neighbour by cancel', async () => {
  const ids = [
    '18446744073709551615',
    '18446744073709551614',
    '-0.10000000000000000001',
    '1e999',
    '"7"',
    '7',
  ];
  let output = '';
  async function wait(_, signal) {
    while (!output.includes('9007199254740993')) await nextTurn();
    signal.throwIfAborted();
    return 'done';
  }
  const line = (id, method, params = '{}') =>
    `{"jsonrpc":"2.0","id" : ${id},"method":"${method}","params":${params}}`;
  const lines = [
    `[${ids.map((id) => line(id, 'wait'))}]`,
    line('9007199254740993', 'cancel', `{"id":${ids[1]}}`),
  ];
  const write = async (bytes) => {
    output += bytes;
  };
  await serve(new Map([['wait', wait]]), { input: Readable.from([Buffer.from(lines.join('\n'))]), write });
  expect([...output.matchAll(/"id":(.*?),"(result|error)"/g)].map(([, id, kind]) => [id, kind])).toEqual([
    ['9007199254740993', 'result'],
    ...ids.map((id, i) => [id, i === 1 ? 'error' : 'result']),
  ]);
});

test('no error repeats a password', async () => {
  const url = `redis://me:open/sesame${'!'.repeat(60)}@localhost:6379`;
  const lines = [
    request(1, 'run', { scene: url }),
    request(2, 'run', { scene: ballScene(), options: { backend: url } }),
    request(3, 'run', { scene: ballScene(), options: { [url]: true } }),
    request(4, 'run', { scene: ballScene(), options: { out: url } }),
    request(5, 'run', { scene: ballScene(), options: { queue: url } }),
    '{"queue": "redis://:"sesame@localhost"}',
  ];
  const replies = await exchange(lines);
  expect(replies.filter(({ error }) => error)).toHaveLength(lines.length);
  expect(JSON.stringify(replies)).not.toMatch(/open\/|sesame/);
});

test('a cache keeps what was used last, and disposes of nothing in use', async () => {
  const cache = new HandleCache(2);
  const disposed = [];
  const make = vi.fn(async (key) => ({ dispose: async () => void disposed.push(key) }));
  const use = (key, work = async () => {}) => cache.withItem(key, () => make(key), work);
  await use('a', async () => {
    for (const key of ['b', 'c', 'c', 'd']) await use(key);
    expect(disposed).toEqual(['b', 'c']);
  });
  expect(make).toHaveBeenCalledTimes(4);
  await cache.clear();
  expect(disposed.toSorted()).toEqual(['a', 'b', 'c', 'd']);
});
