/**
 * A runner whose samples are simulated by the workers of a queue. It keeps every job until that is answered, and does not
 * rely on Redis to remember anything: a job that has gone missing is submitted again, and a second reply is ignored.
 */

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { BackendError } from '../../engine/errors.ts';
import { onAbort } from '../../engine/io/abort.ts';
import { type Device, deviceAmong } from '../../engine/kernel/backend.ts';
import type { Runner } from '../../engine/simulation/pipeline.ts';
import { type Blobs, toBlobs } from './blobs.node.ts';
import { addressOf, type QueueOptions } from './options.ts';
import type { Subject } from './portable.node.ts';
import {
  blobsKey,
  type JobFormat,
  type JobMessage,
  type JobSettings,
  KEEP_SECONDS,
  packRows,
  QUEUE_NAME,
  repliesKey,
  replySchema,
  unpackRows,
} from './protocol.node.ts';
import { connect, countWorkers, loadBullMq, reasonOf } from './redis.node.ts';
import { GALTON_VERSION } from './version.node.ts';

/** What all the jobs of a query have in common. */
export interface JobTemplate<Input, Result> {
  readonly kind: JobMessage['kind'];
  readonly subject: Subject;
  readonly changes: unknown;
  readonly settings: JobSettings;
  readonly format: JobFormat<Input, Result>;
  readonly hasParticles: boolean;
}

interface PendingJob<Result> {
  readonly message: JobMessage;
  submissions: number;
  isQueued: boolean;
  resolve(results: Result[]): void;
  reject(reason: unknown): void;
}

const DEFAULT_TIMEOUT = 30;
const MILLISECONDS = { poll: 20, audit: 1000, cleanUp: 1000 };
/** Long enough to dwarf the round trip, and short enough that a lost job costs little. */
const JOB_SECONDS = 1;
/** Until the cost of a row is known. */
const FIRST_ROWS_PER_JOB = { rigid: 32, particles: 1 };
/** In a job or a reply: 4 MiB. */
const MAX_NUMBERS = 2 ** 19;
/** Replies are read in order, so workers need a few jobs each to stay busy behind a slow one. */
const JOBS_PER_WORKER = 4;
/** A job that is lost this often is probably what ends its workers. */
const MAX_SUBMISSIONS = 8;

export class QueueClient<Input, Result> implements Runner<Input, Result> {
  private readonly client = randomUUID();
  private readonly blobs: Blobs = new Map();
  private readonly shared: Omit<JobMessage, 'count' | 'rows'>;
  private readonly pending = new Map<string, PendingJob<Result>>();
  private readonly abandoned: string[] = [];
  private readonly devices = new Map<string, Device>();
  private readonly polling: Promise<void>;
  private jobs = 0;
  private workers = 0;
  private rowsPerJob: number;
  private isOpen = true;
  private failure: BackendError | undefined;

  private constructor(
    private readonly url: string,
    private readonly timeout: number,
    private readonly template: JobTemplate<Input, Result>,
    private readonly redis: Redis,
    private readonly queue: Queue<JobMessage>,
  ) {
    const { kind, subject, changes, settings, hasParticles } = template;
    this.shared = {
      galton: GALTON_VERSION,
      client: this.client,
      kind,
      subject: toBlobs(subject, this.blobs),
      changes: changes === undefined ? undefined : toBlobs(changes, this.blobs),
      ...settings,
    };
    this.rowsPerJob = FIRST_ROWS_PER_JOB[hasParticles ? 'particles' : 'rigid'];
    this.polling = this.poll();
  }

  static async open<Input, Result>(
    { queue: url = '', queueTimeout: timeout = DEFAULT_TIMEOUT }: QueueOptions,
    template: JobTemplate<Input, Result>,
  ): Promise<QueueClient<Input, Result>> {
    const { Queue } = await loadBullMq();
    // Commands fail at once while Redis is away, rather than wait for it without limit.
    const redis = await connect(url, {
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      commandTimeout: 1000 * timeout,
    });
    const queue = new Queue<JobMessage>(QUEUE_NAME, {
      connection: redis,
      skipVersionCheck: true,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      streams: { events: { maxLen: 100 } },
    });
    // Whatever goes wrong also fails a command, and is dealt with there.
    queue.on('error', () => {});
    return new QueueClient(url, timeout, template, redis, queue);
  }

  get concurrency(): number {
    return JOBS_PER_WORKER * Math.max(1, this.workers);
  }

  get device(): Device & { readonly warnings: readonly string[] } {
    return deviceAmong([...this.devices.values()]);
  }

  /** Small enough for every worker to get a part of `total`. */
  batchSize(total: number): number {
    const { input, result } = this.template.format;
    const affordable = MAX_NUMBERS / Math.max(input.width, result.width);
    return Math.ceil(Math.min(this.rowsPerJob, affordable, total / Math.max(1, this.workers)));
  }

  simulate(inputs: readonly Input[], signal?: AbortSignal, halvings?: number): Promise<Result[]> {
    if (this.failure) return Promise.reject(this.failure);
    if (signal?.aborted) return Promise.reject(signal.reason);
    const job = `${this.client}-${this.jobs++}`;
    const rows = packRows(this.template.format.input, inputs);
    const message = { ...this.shared, halvings, count: inputs.length, rows };
    const forget = onAbort(signal, () => this.abandon(job, signal?.reason));
    return new Promise<Result[]>((resolve, reject) => {
      this.pending.set(job, { message, submissions: 0, isQueued: false, resolve, reject });
    }).finally(forget);
  }

  private abandon(job: string, reason: unknown): void {
    this.pending.get(job)?.reject(reason);
    if (this.pending.delete(job)) this.abandoned.push(job);
  }

  private fail(message: string): void {
    this.failure ??= new BackendError(message);
    for (const job of this.pending.keys()) this.abandon(job, this.failure);
  }

  private async poll(): Promise<void> {
    const address = addressOf(this.url);
    let lastAudit = -Infinity;
    let failingSince: number | undefined;
    while (this.isOpen && !this.failure) {
      const started = performance.now();
      let problem: string | undefined;
      try {
        if (started - lastAudit > MILLISECONDS.audit) {
          await this.audit();
          lastAudit = started;
        }
        await this.submit();
        await this.collect();
        if (this.workers === 0)
          problem = `The queue at ${address} has had no workers for ${this.timeout} s. Start \`galton worker\` with the same --queue, its database included, or raise --queue-timeout.`;
      } catch (error) {
        lastAudit = -Infinity;
        problem = `Redis at ${address} has not served the queue for ${this.timeout} s (${reasonOf(error, this.url)}). Check the server, or raise --queue-timeout.`;
      }
      failingSince = problem === undefined ? undefined : (failingSince ?? started);
      if (problem && performance.now() - (failingSince ?? started) >= 1000 * this.timeout) this.fail(problem);
      await sleep(MILLISECONDS.poll);
    }
  }

  /** Uploads the blobs if Redis lacks them, counts the workers, and marks the jobs that Redis has lost. */
  private async audit(): Promise<void> {
    const { redis, queue } = this;
    const key = blobsKey(this.client);
    if ((await redis.expire(key, KEEP_SECONDS)) === 0 && this.isOpen) {
      const [[error] = []] =
        (await redis.multi().hset(key, this.blobs).expire(key, KEEP_SECONDS).exec()) ?? [];
      if (error) throw error;
    }
    this.workers = await countWorkers(redis);
    const queued = [...this.pending].filter(([, { isQueued }]) => isQueued);
    const found = await Promise.all(queued.map(([job]) => redis.exists(queue.toKey(job))));
    // A worker replies before its job is removed, so a job that was gone and has no reply after that is lost.
    await this.collect();
    for (const [i, [, pending]] of queued.entries()) pending.isQueued = found[i] === 1;
  }

  private async submit(): Promise<void> {
    await this.removeAbandoned();
    const due = [...this.pending].filter(([, { isQueued }]) => !isQueued);
    if (due.some(([, { submissions }]) => submissions >= MAX_SUBMISSIONS))
      return this.fail(
        `A job was lost ${MAX_SUBMISSIONS} times on the queue. See why its workers end, and whether Redis evicts keys.`,
      );
    if (due.length === 0) return;
    // BullMQ ignores a job whose id it has, so it is safe to repeat this after an error.
    await this.queue.addBulk(
      due.map(([jobId, { message }]) => ({ name: message.kind, data: message, opts: { jobId } })),
    );
    for (const [, pending] of due) {
      pending.isQueued = true;
      pending.submissions++;
    }
  }

  /** A job that a worker holds cannot be removed, and goes when that worker is done with it. */
  private async removeAbandoned(): Promise<void> {
    await Promise.all(this.abandoned.splice(0).map((job) => this.queue.remove(job)));
  }

  private async collect(): Promise<void> {
    if (this.pending.size === 0) return;
    for (const text of (await this.redis.lpop(repliesKey(this.client), this.jobs)) ?? []) {
      const fault = this.accept(text);
      if (fault) this.fail(`A worker on the queue at ${addressOf(this.url)} ${fault}`);
    }
  }

  /** Resolves the job that a reply is to. Returns what is wrong with the reply, if anything is. */
  private accept(text: string): string | undefined {
    const malformed = 'sent a malformed reply. Run the same Galton everywhere.';
    const { data: reply } = replySchema.safeParse(JSON.parse(text));
    if (!reply) return malformed;
    const pending = this.pending.get(reply.job);
    if (!pending) return;
    if ('refusal' in reply) return `could not do a job: ${reply.refusal}`;
    const { count } = pending.message;
    const results = unpackRows(this.template.format.result, reply.rows, count);
    if (!results) return malformed;
    const { backend, adapter, seconds, batch = 1 } = reply;
    this.devices.set(backend, { backend, adapter });
    // A GPU takes as long over one world as over thousands, so a shorter job would be no quicker.
    this.rowsPerJob = Math.max(
      batch,
      Math.min((count * JOB_SECONDS) / seconds, Math.max(this.rowsPerJob, 4 * count)),
    );
    this.pending.delete(reply.job);
    pending.resolve(results);
  }

  /** Leaves nothing of this query in Redis. */
  async close(): Promise<void> {
    this.isOpen = false;
    this.fail('This run has ended.');
    const cleanUp = async (): Promise<void> => {
      await this.polling;
      await this.redis.del(blobsKey(this.client), repliesKey(this.client));
      await this.removeAbandoned();
    };
    // If Redis is away, the keys expire and workers drop the jobs.
    await Promise.race([cleanUp().catch(() => {}), sleep(MILLISECONDS.cleanUp, undefined, { ref: false })]);
    this.redis.disconnect();
    await this.queue.close().catch(() => {});
  }
}
