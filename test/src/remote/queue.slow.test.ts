import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Queue } from 'bullmq';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { encounterScene, placedAt } from '../../../experiments/encounter.ts';
import { CheckpointedHarness } from '../../../experiments/paper/measure.ts';
import { slipFromGrip } from '../../../experiments/rare.ts';
import { grasp, merge, run } from '../../../src/index.ts';
import { toBlobs } from '../../../src/remote/blobs.node.ts';
import { blobsKey, QUEUE_NAME, repliesKey } from '../../../src/remote/protocol.node.ts';
import { WORKERS_KEY } from '../../../src/remote/redis.node.ts';
import { GALTON_VERSION } from '../../../src/remote/version.node.ts';
import { BOX, poured } from '../../engine/physics/granular/support.ts';
import { ballScene, cubeMesh, scratchFolder, toObj } from '../../scene/support.ts';
import { galton, hasRedis, PASSWORD, startRedis, stopAll, until } from '../../support/redis.ts';
import { calibrationWith } from '../calibrate/known-robot.ts';
import { fromAbove, ONE_THREAD, taskOf } from '../grasp/support.ts';
import { printed, sceneWithFiles } from './support.ts';

const scratch = scratchFolder();
const { path, write } = scratch;
const read = (file) => readFileSync(file, 'utf8');
const SLIDE = 'examples/slide.yaml';
const isAvailable = hasRedis();

let redis: Awaited<ReturnType<typeof startRedis>>;
async function open() {
  redis = await startRedis();
}
async function close() {
  vi.restoreAllMocks();
  redis.client.disconnect();
  await stopAll();
}

/** So long that no command to Redis times out on a loaded machine. */
const PATIENT = { queueTimeout: 600 };

/** Each look at the clock moves it on by a minute, so a client gives up after a few polls that have a problem. */
function advanceClockOnRead() {
  let now = performance.now();
  vi.spyOn(performance, 'now').mockImplementation(() => (now += 60_000));
}

describe.runIf(isAvailable)('a queue in trouble', () => {
  beforeEach(open);
  afterEach(close);
  const jobs = (state) => redis.client.llen(`bull:${QUEUE_NAME}:${state}`);

  it('gives the samples of a single run, though a worker is killed and Redis restarts', async () => {
    const options = { samples: 100_000, seed: 3 };
    const victim = await redis.startWorker();
    let completed = 0;
    const queued = run(SLIDE, {
      ...options,
      queue: redis.url,
      out: path('queued.csv'),
      onProgress: (progress) => ({ completed } = progress),
    });
    await until(() => completed > 0);

    // While the only worker is frozen with a job in hand, the run cannot end.
    const freeze = () =>
      until(async () => {
        victim.child.kill('SIGSTOP');
        return (await jobs('active')) > 0 || !victim.child.kill('SIGCONT');
      });
    await freeze();
    await redis.stop();
    await redis.start();
    victim.child.kill('SIGCONT');
    await freeze();
    await victim.stop();
    expect(completed).toBeLessThan(options.samples);
    const survivor = await redis.startWorker();

    const result = await queued;
    const single = await run(SLIDE, { ...options, ...ONE_THREAD, out: path('single.csv') });
    expect(printed(result)).toBe(printed(single));
    expect(read(path('queued.csv')) === read(path('single.csv'))).toBe(true);
    await until(async () => (await redis.leftovers()).length === 0);
    const { status, stderr } = await survivor.stop('SIGTERM');
    expect(status).toBe(0);
    expect(stderr).not.toContain(PASSWORD);
  });

  it('says that there are no workers, that the password is wrong, or that Redis is gone', async () => {
    advanceClockOnRead();
    const failure = (queue) => run(SLIDE, { queue, ...PATIENT }).catch(({ message }) => message);
    const address = redis.url.replace(`:${PASSWORD}@`, '');
    const messages = [await failure(redis.url), await failure(redis.url.replace(PASSWORD, `${PASSWORD}-2`))];
    expect(await redis.leftovers()).toEqual([]);
    // A worker that never takes a job, so that the run has no problem until Redis stops.
    await redis.client.zadd(WORKERS_KEY, '+inf', 'idle');
    const interrupted = failure(redis.url);
    await until(async () => (await jobs('wait')) > 0);
    await redis.stop();
    messages.push(await interrupted, await failure(redis.url));
    expect(messages).toEqual([
      expect.stringContaining(`The queue at ${address} has had no workers for 600 s`),
      expect.stringContaining(`Redis at ${address} cannot be reached (WRONGPASS`),
      expect.stringContaining(`Redis at ${address} has not served the queue for 600 s`),
      expect.stringContaining(`Redis at ${address} cannot be reached (connect ECONNREFUSED`),
    ]);
    expect(messages.join()).not.toContain(PASSWORD);
  });

  it('does not wait for a worker on another database, or for one that was killed', async () => {
    const worker = await redis.startWorker(undefined, `${redis.url}/3`);
    const runOn = (database) => run(SLIDE, { queue: `${redis.url}/${database}`, ...PATIENT, samples: 8 });
    expect((await runOn(3)).samples).toBe(8);
    advanceClockOnRead();
    await expect(runOn(0)).rejects.toThrow('has had no workers');
    await worker.stop();
    await expect(runOn(3)).rejects.toThrow('has had no workers');
  });

  it("needs no administrator's rights", async () => {
    const rights = [
      'on',
      '>word',
      '~galton:*',
      '~bull:galton:*',
      '+@all',
      '-@dangerous',
      '-@admin',
      '-@pubsub',
      '-client',
    ];
    await redis.client.acl('SETUSER', 'plain', ...rights);
    const queue = redis.url.replace(`:${PASSWORD}`, 'plain:word');
    const worker = await redis.startWorker(undefined, queue);
    expect((await run(SLIDE, { queue, samples: 8 })).samples).toBe(8);
    const { status, stderr } = await worker.stop('SIGTERM');
    expect([status, stderr]).toEqual([0, expect.not.stringContaining('NOPERM')]);
  });

  it('leaves nothing in Redis after Ctrl-C', async () => {
    const client = galton('run', SLIDE, '--queue', redis.url);
    await until(async () => (await jobs('wait')) > 0);
    expect((await client.stop('SIGINT')).status).toBe(130);
    expect([await redis.leftovers(), await jobs('wait')]).toEqual([[], 0]);
  });
});

describe.runIf(isAvailable)('a worker', () => {
  let worker: ReturnType<typeof galton>;
  beforeAll(async () => {
    await open();
    worker = await redis.startWorker();
  });
  afterAll(close);

  async function expectSame(query, source, options) {
    const local = await query(source, { ...options, ...ONE_THREAD });
    expect(printed(await query(source, { ...options, queue: redis.url }))).toBe(printed(local));
    return local;
  }

  it('is sent meshes, robots, changes and the rows of inputs', async () => {
    const scene = sceneWithFiles(scratch);
    const inputs = write('inputs.csv', 'cube.friction,weight\n0.1,1\n0.5,2\n0.9,3\n');
    const { bodies, warnings } = await expectSame(run, scene, { inputs, every: 10 });
    expect(bodies.cube.velocity.mean[0]).toBeGreaterThan(0.1);
    expect(warnings.join()).toContain('absent.stl is not found');
    await expectSame(run, scene, { samples: 8, changes: { gravity: undefined, duration: 0.05 } });
  });

  it('is sent models, as a scene, a robot and an object, with changes to their numbers', async () => {
    const file = write(
      'lump.xml',
      '<mujoco><worldbody><body><geom size="0.02"/></body></worldbody></mujoco>',
    );
    const scene = {
      duration: 0.1,
      bodies: [{ name: 'lump', shape: { type: 'model', file }, position: [-1, 0, { min: 1, max: 2 }] }],
      model: { file: 'examples/sweep.xml' },
      robots: [{ name: 'arm', file: 'examples/sweep.xml', position: [0, 2, 0] }],
    };
    const turning = (control) => ({ overrides: { actuators: { shoulder: { control } } } });
    const changes = { model: turning(-1), robots: { arm: turning(1) } };
    const { measures } = await expectSame(run, scene, { samples: 4, changes });
    expect(measures['shoulder.travel'].mean).toBeLessThan(-0.05);
    expect(measures['arm.shoulder.travel'].mean).toBeGreaterThan(0.05);
  });

  it("halves the step, and sends back joints' measures", async () => {
    const scene = {
      duration: 0.1,
      bodies: [
        { name: 'bob', shape: { type: 'sphere', radius: 0.02 }, position: [{ min: 0.1, max: 0.2 }, 0, 0] },
      ],
      joints: [{ name: 'hinge', type: 'revolute', body: 'bob', anchor: [0, 0, 0], axis: [0, 1, 0] }],
    };
    const { step, measures } = await expectSame(run, scene, { samples: 8, halvings: 1, every: 5 });
    expect(step.timestep).toBe(0.002);
    expect(measures['hinge.travel'].mean).toBeGreaterThan(0.2);
  });

  it('samples to a tolerance, with predicates', async () => {
    const events = { far: ({ bodies }) => bodies.block.position[0] > 0.4 };
    expect((await expectSame(run, SLIDE, { tolerance: 0.005, events })).samples).toBeGreaterThan(256);
  });

  it('measures what is observed', async () => {
    const observe = { 'block.position.x.max': { value: 0.45, sd: 0.05 }, 'block.atRest': true };
    const { posterior } = await expectSame(run, SLIDE, { samples: 32, stepCheck: false, observe });
    expect(posterior.explained).toBe(true);
  });

  it('runs the chains of subset simulation, with the margins of a grasp', async () => {
    const options = { method: 'subset', samples: 100, stepCheck: false };
    const events = { far: { 'block.position.x': { above: 0.67 } } };
    expect((await expectSame(run, SLIDE, { ...options, events })).events.far.levels).toBeGreaterThan(1);
    const { grasps } = await expectSame(grasp, slipFromGrip(0.01).task, options);
    expect(grasps[0].failure.levels).toBeGreaterThan(1);
  });

  it('is sent saved beds, and sends back measures and particles', async () => {
    const grains = [0.01, 0.01, 0.006, 0.005, 0.012, 0.01, 0.017, 0.005];
    const bed = write('bed.json', JSON.stringify({ version: 1, particles: { sand: grains } }));
    const particles = [poured({ count: 2, bed, friction: { min: 0.1, max: 0.6 } })];
    const scene = { duration: 0.05, timestep: 0.002, bodies: BOX, particles };
    const options = { samples: 3, every: 10 };
    const local = await run(scene, { ...options, ...ONE_THREAD, particles: path('local.csv') });
    const queued = await run(scene, { ...options, queue: redis.url, particles: path('remote.csv') });
    expect(printed(queued)).toBe(printed(local));
    expect(read(path('remote.csv'))).toBe(read(path('local.csv')));
    const shards = ['0/2', '1/2'].map((shard) => run(scene, { ...options, shard, queue: redis.url }));
    expect(printed(await merge(await Promise.all(shards)))).toBe(printed(local));
  });

  it('gives the probabilities of a calibration in a file', async () => {
    const robot = calibrationWith({ approachOffset: { mean: -0.03, sd: 0.01 } });
    const calibration = write('robot.json', JSON.stringify(robot));
    const { grasps } = await expectSame(grasp, taskOf(), { calibration, samples: 12, stepCheck: false });
    expect(grasps[0].probability).toSatisfy((p) => p > 0.01 && p < 0.99);
  });

  it("races a planner's grasps of a mesh whose poses are in a file", async () => {
    const candidates = [0.02, 0.035, 0.2].map((x) => fromAbove(x, 0.02, 0.025));
    const poses = 'x,y,z,qw,qx,qy,qz\n0,0,0,1,0,0,0.03\n0.006,0,0,0.99,0,0,0.11\n';
    const task = taskOf({
      object: {
        shape: { type: 'mesh', file: write('small.obj', toObj(cubeMesh(0.04))) },
        particles: { file: write('poses.csv', poses) },
        friction: { min: 0.2, max: 0.6 },
      },
      grasps: { file: write('plan.json', JSON.stringify(candidates)), convention: 'galton' },
    });
    const { grasps } = await expectSame(grasp, task, { best: 1, samples: 12 });
    expect(grasps[0].probability).toBeGreaterThan(grasps[2].probability);
  });

  it("is sent a hand's file, and each grasp's joint targets", async () => {
    const { grasps } = await expectSame(grasp, 'examples/three-finger-grasps.yaml', {
      samples: 2,
      stepCheck: false,
    });
    expect(grasps[0].inHand).not.toEqual(grasps[1].inHand);
    expect(grasps[1].contacts).toContainEqual(expect.objectContaining({ link: 'thumb tip', isGrip: true }));
  });

  it("is sent a planner's trajectory, a grasp's own waypoints, and the monitors of events", async () => {
    const options = { samples: 4, stepCheck: false };
    await expectSame(grasp, 'examples/plans/moveit.yaml', options);
    const pushes = [0.115, 0.05].map((y) => ({
      ...fromAbove(0, -0.065),
      opening: 0,
      waypoints: [{ position: [0, y, 0] }],
    }));
    const { grasps } = await expectSame(grasp, 'examples/plans/push.yaml', { ...options, grasps: pushes });
    expect(grasps.map(({ probability }) => probability > 0)).toEqual([true, false]);
    const scene = ballScene({ velocity: { mean: [0, 0, 2], sd: 0.5 } });
    const [own, added] = ['position', 'velocity'].map((key) => ({
      ever: { [`ball.${key}.z`]: { above: 2 } },
    }));
    await expectSame(run, { ...scene, events: { own } }, { ...options, events: { 1: added } });
  });

  it('is sent a tote, and settles its piles alike', async () => {
    const query = { targets: ['carton', 'eraser'], samples: 2, stepCheck: false };
    const { grasps } = await expectSame(grasp, 'examples/bin-picking.yaml', query);
    expect(grasps[0].neighbours[0]).toMatchObject({ body: 'eraser', carried: 1 });
  });

  it("finds the truth for a cell of the paper's grid", async () => {
    const { vertices, faces } = cubeMesh(1);
    const mesh = { vertices: Float64Array.from(vertices.flat()), faces: Uint32Array.from(faces.flat()) };
    const scene = encounterScene(mesh, { spheres: 10, contact: 'impulse', sigma: 0, offset: 0 });
    const plan = { samples: 64, sequences: 1, lengths: { random: 8, sobol: 8 } };
    async function truthWith(conditions) {
      const laboratory = await CheckpointedHarness.open(
        { ...ONE_THREAD, seed: 0, announce() {}, ...conditions },
        1,
      );
      const { reference, curves } = await laboratory.withScene(scene, plan, (measure) =>
        measure('cell', { changes: placedAt({ sigma: 0.1, offset: 0.2 }) }),
      );
      return { reference, curves };
    }
    const local = await truthWith({ out: path('local') });
    const logged = worker.output.stderr.length;
    expect(await truthWith({ out: path('queued'), queue: redis.url })).toEqual(local);
    await until(() => worker.output.stderr.includes('rollouts of scene', logged));
  });

  async function refusalOf(document, { job = {}, corrupt = (bytes) => bytes } = {}) {
    const [client, blobs] = [randomUUID(), new Map()];
    const subject = toBlobs({ document }, blobs);
    await redis.client.hset(blobsKey(client), blobs.set(subject, corrupt(blobs.get(subject))));
    const queue = new Queue(QUEUE_NAME, { connection: redis.client });
    await queue.add('scene', {
      galton: GALTON_VERSION,
      client,
      kind: 'scene',
      subject,
      count: 1,
      rows: '',
      ...job,
    });
    await queue.close();
    return JSON.parse(await until(() => redis.client.lpop(repliesKey(client)))).refusal;
  }

  it('refuses paths, other versions, corrupt content and malformed jobs', async () => {
    const file = write('present.obj', toObj(cubeMesh(0.1)));
    const withFile = [
      [ballScene({ shape: { type: 'mesh', file } })],
      [ballScene({}, { particles: [{ name: 'sand', bed: file }] })],
      [ballScene({}, { robots: [{ name: 'arm', file }] })],
      [taskOf({ gripper: { file } }), { job: { kind: 'task' } }],
      [SLIDE],
      [taskOf({ object: { shape: cubeMesh(0.1), particles: { file } } }), { job: { kind: 'task' } }],
    ];
    for (const job of withFile) expect(await refusalOf(...job)).toContain('a worker opens none');
    expect(await refusalOf(ballScene(), { job: { galton: '0.0.1' } })).toContain('from Galton 0.0.1');
    expect(await refusalOf(ballScene(), { job: { script: 'x' } })).toContain('job.script');
    expect(await refusalOf(ballScene(), { corrupt: (bytes) => `${bytes} ` })).toContain('not what that hash');
    expect(await refusalOf(ballScene())).toContain('does not hold 1 rows');
  });

  it('gives a report with the result of a single run', async () => {
    const options = { samples: 64, seed: 3 };
    const queued = await run(SLIDE, { ...options, queue: redis.url, report: path('queued.html') });
    expect(printed(queued)).toBe(printed(await run(SLIDE, { ...options, ...ONE_THREAD })));
    expect(read(path('queued.html'))).toContain('--samples 64 --seed 3');
    expect(read(path('queued.html'))).not.toContain(PASSWORD);
  });

  it('serves the command line, whose shards merge', async () => {
    const flags = [SLIDE, '--samples', '1e2', '--queue', redis.url];
    const [saved, shown, lost] = await Promise.all([
      galton('run', ...flags, '--shard', '0/2', '--out', path('part0.csv')).ended,
      galton('run', ...flags, '--shard', '1/2', '--json').ended,
      galton('run', ...flags, '--shard', '1/2').ended,
    ]);
    expect(saved.stdout).toContain('Wrote shard 0/2');
    expect([lost.status, lost.stderr]).toEqual([2, expect.stringContaining('kept nowhere')]);
    const { stdout } = await galton('merge', path('part0.csv'), write('part1.json', shown.stdout), '--json')
      .ended;
    expect(printed(JSON.parse(stdout))).toBe(printed(await run(SLIDE, { samples: 100, ...ONE_THREAD })));
  });
});
