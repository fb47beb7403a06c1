/**
 * Takes jobs from a queue until it is told to stop. A job comes from the network, so all of it is checked, and no path
 * in it is opened.
 */

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Job } from 'bullmq';
import { z } from 'zod';
import { BackendError, GaltonError } from '../../engine/errors.ts';
import { onAbort } from '../../engine/io/abort.ts';
import { startModule } from '../../engine/io/module-worker.node.ts';
import { deviceOf } from '../../engine/kernel/backend.ts';
import { LIMITS } from '../../engine/limits.ts';
import { streamResults } from '../../engine/simulation/pipeline.ts';
import { optionField } from '../../sampling/options.ts';
import { Field } from '../../scene/field.ts';
import { validate } from '../../scene/validate.ts';
import type { BackendOptions } from '../run/backend.ts';
import { type PrepareOptions, prepareKeys } from '../run/options.ts';
import { fromBlobs } from './blobs.node.ts';
import { prepareTaskOnWorker } from './grasps.node.ts';
import { addressOf } from './options.ts';
import { refusePaths } from './portable.node.ts';
import {
  blobsKey,
  type JobMessage,
  jobSchema,
  KEEP_SECONDS,
  type PreparedSubject,
  packRows,
  QUEUE_NAME,
  type Reply,
  repliesKey,
  unpackRows,
} from './protocol.node.ts';
import { connect, deregisterWorker, loadBullMq, reasonOf, registerWorker } from './redis.node.ts';
import { prepareSceneOnWorker } from './scenes.node.ts';
import { GALTON_VERSION } from './version.node.ts';

const subjectSchema = z.strictObject({ document: z.unknown() });

function readJob(data: unknown): JobMessage {
  // First, since another version's jobs may well have other keys.
  const { galton } = Object(data);
  if (galton !== GALTON_VERSION)
    throw new GaltonError(
      `it is from Galton ${galton}, and the worker runs ${GALTON_VERSION}. Run the same on both.`,
    );
  return validate(jobSchema, data, Field.root().at('job'));
}

/** So that the jobs of a few clients can take turns without preparing anew. */
const CACHED_SUBJECTS = 4;

interface CacheEntry {
  readonly prepared: PreparedSubject<unknown, unknown>;
  /** For the changes and settings of the last job, which `key` stands for. */
  last?: Awaited<ReturnType<CacheEntry['prepared']['runnerFor']>> & { readonly key: string };
}

type FetchBlob = (hash: string) => Promise<Buffer>;

/** Does one job at a time, and caches the scenes and tasks that it has compiled. */
class JobExecutor {
  /** The most recently used is last. */
  private readonly cache = new Map<string, CacheEntry>();

  private readonly warned = new Set<string>();

  constructor(
    private readonly options: Omit<BackendOptions, 'samples'>,
    private readonly log: WorkerOptions['log'],
  ) {}

  async execute(job: JobMessage, fetch: FetchBlob, signal: AbortSignal) {
    const { simulator, runner, format } = await this.runnerFor(job, fetch);
    const { count, halvings } = job;
    const inputs = unpackRows(format.input, job.rows, count);
    if (!inputs) throw new GaltonError(`it does not hold ${count} rows of ${format.input.width} numbers`);
    const [started, device] = [performance.now(), simulator.watch()];
    const results: unknown[] = [];
    for await (const batch of streamResults(
      runner,
      [0, count],
      (i) => ({ input: inputs[i], halvings }),
      signal,
    ))
      for (const [, result] of batch) results.push(result);
    const seconds = (performance.now() - started) / 1000;
    for (const warning of device.warnings) this.warn(warning);
    const batch = simulator.nextBackend === 'gpu' ? runner.batchSize(LIMITS.samples) : undefined;
    return { ...deviceOf(device), seconds, batch, rows: packRows(format.result, results) };
  }

  /** Later jobs compile again. */
  async clear(): Promise<void> {
    const entries = [...this.cache.values()];
    this.cache.clear();
    await Promise.allSettled(entries.map(({ prepared }) => prepared.simulator.dispose()));
  }

  private warn(warning: string): void {
    if (!this.warned.has(warning)) this.log(`warning: ${warning}`);
    this.warned.add(warning);
  }

  private async runnerFor(job: JobMessage, fetch: FetchBlob) {
    const entry = await this.prepare(job, fetch);
    const { every, keepsParticles, earlyStop } = job;
    const settings = { every, keepsParticles, earlyStop };
    const key = JSON.stringify([job.changes, settings]);
    if (entry.last?.key !== key) {
      const changes = job.changes === undefined ? undefined : await fromBlobs(job.changes, fetch);
      if (changes !== undefined) await refusePaths(changes);
      entry.last = { key, ...(await entry.prepared.runnerFor(changes, settings)) };
    }
    return { ...entry.last, simulator: entry.prepared.simulator };
  }

  private async prepare({ kind, subject: hash }: JobMessage, fetch: FetchBlob): Promise<CacheEntry> {
    const key = `${kind} ${hash}`;
    let entry = this.cache.get(key);
    if (!entry) {
      const subject = validate(subjectSchema, await fromBlobs(hash, fetch), Field.root().at('subject'));
      await refusePaths(subject.document);
      // A worker expects work without end, which repays every core or a GPU.
      const backend = { ...this.options, samples: LIMITS.samples };
      entry = {
        prepared: await (kind === 'scene' ? prepareSceneOnWorker : prepareTaskOnWorker)(subject, backend),
      };
    }
    this.cache.delete(key);
    this.cache.set(key, entry);
    for (const [stale, { prepared }] of [...this.cache].slice(0, -CACHED_SUBJECTS)) {
      this.cache.delete(stale);
      await prepared.simulator.dispose();
    }
    return entry;
  }
}

export interface WorkerOptions extends Pick<PrepareOptions, 'backend' | 'threads'> {
  readonly queue: string;
  readonly signal: AbortSignal;
  log(line: string): void;
}

/** A killed worker's job goes to another once its lock has run out and a check for stalled jobs has seen that. */
const MILLISECONDS = { lock: 10_000, stalled: 2000, retry: 500, wanted: 1000 };

export async function runWorker({
  queue,
  backend = 'auto',
  threads,
  signal,
  log,
}: WorkerOptions): Promise<void> {
  validate(prepareKeys.threads.optional(), threads, optionField('threads'));
  const address = addressOf(queue);
  // Fails now if there is no GPU, and not in the first client's job.
  if (backend === 'gpu') await (await import('../../gpu/device.ts')).findAdapter();
  const { Worker } = await loadBullMq();
  const redis = await connect(queue, { maxRetriesPerRequest: null });
  const executor = new JobExecutor({ backend, threads }, log);

  /** A job that ends without a reply is submitted again by its client, if that is still there. */
  async function processJob({ id: job = '', data }: Job<unknown>): Promise<void> {
    const client = String(Object(data).client);
    const isWanted = async (): Promise<boolean> => (await redis.exists(blobsKey(client))) === 1;
    if (signal.aborted || !(await isWanted())) return;

    const dropped = new AbortController();
    const drop = () => dropped.abort();
    const forget = onAbort(signal, drop);
    const watch = setInterval(() => isWanted().then((wanted) => wanted || drop(), drop), MILLISECONDS.wanted);
    async function fetch(hash: string): Promise<Buffer> {
      const blob = await redis.hgetBuffer(blobsKey(client), hash);
      if (blob) return blob;
      drop();
      throw dropped.signal.reason;
    }
    let reply: Reply;
    try {
      const message = readJob(data);
      const answer = await executor.execute(message, fetch, dropped.signal);
      log(
        `${message.count} rollouts of ${message.kind} ${message.subject.slice(0, 8)} in ${answer.seconds.toFixed(2)} s`,
      );
      reply = { job, ...answer };
    } catch (error) {
      if (dropped.signal.aborted) return;
      // A lost device or a crashed thread must not spoil the jobs that follow.
      if (error instanceof BackendError) await executor.clear();
      reply = { job, refusal: `${reasonOf(error, queue)}.` };
      log(`could not do a job: ${reply.refusal}`);
    } finally {
      clearInterval(watch);
      forget();
    }
    const replies = repliesKey(client);
    if (await isWanted())
      await redis.multi().rpush(replies, JSON.stringify(reply)).expire(replies, KEEP_SECONDS).exec();
  }

  const worker = new Worker(QUEUE_NAME, processJob, {
    connection: redis,
    skipVersionCheck: true,
    lockDuration: MILLISECONDS.lock,
    stalledInterval: MILLISECONDS.stalled,
    runRetryDelay: MILLISECONDS.retry,
    removeOnComplete: { count: 0 },
    removeOnFail: { count: 0 },
  });
  // While Redis is away, the same error comes several times a second.
  let lastReason = '';
  worker.on('error', (error) => {
    const reason = reasonOf(error, queue);
    if (reason !== lastReason) log(`Redis at ${address}: ${reason}`);
    lastReason = reason;
  });
  redis.on('ready', () => log(`connected again to ${address}`));
  const id = randomUUID();
  const heartbeat = startModule('./heartbeat.node', import.meta.url, {
    workerData: { queue, id },
    execArgv: [],
  });
  try {
    // On a busy machine the thread may take longer to start than the first entry lasts.
    await once(heartbeat, 'message');
    await Promise.all([worker.waitUntilReady(), registerWorker(redis, id)]).catch((error) => {
      throw new BackendError(
        `Redis at ${address} does not take this worker (${reasonOf(error, queue)}). Check its user's rights.`,
      );
    });
    log(`waiting for jobs from ${address}`);
    if (!signal.aborted) await once(signal, 'abort');
  } finally {
    await heartbeat.terminate();
    // An entry that stays expires by itself.
    deregisterWorker(redis, id).catch(() => {});
    // Closing gracefully needs a connection, so without one it is forced.
    await worker.close(redis.status !== 'ready');
    redis.disconnect();
    await executor.clear();
  }
}
