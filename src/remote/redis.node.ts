/** Connects to Redis without ever repeating a credential, and keeps the list of a queue's workers. */

import type { Redis, RedisOptions } from 'ioredis';
import { BackendError } from '../../engine/errors.ts';
import { addressOf } from './options.ts';

const RECONNECT_MILLISECONDS = 250;
const FIRST_ANSWER_MILLISECONDS = 10_000;

export async function loadBullMq() {
  try {
    const [{ Queue, Worker }] = await Promise.all([import('bullmq'), import('ioredis')]);
    return { Queue, Worker };
  } catch (error) {
    throw new BackendError(
      `A queue needs the optional packages bullmq and ioredis, which did not load (${Object(error).code ?? error}). Run \`npm install bullmq ioredis\`.`,
    );
  }
}

/** Only the message is used, since the errors of ioredis carry the command that failed, which may be AUTH. */
export function reasonOf(error: unknown, queue: string): string {
  const { message, code } = Object(error);
  const text = String(message || code || error).replace(/\.$/, '');
  const { password } = new URL(queue);
  return password ? text.replaceAll(password, '…').replaceAll(decodeURIComponent(password), '…') : text;
}

type RetryOptions = Pick<RedisOptions, 'maxRetriesPerRequest' | 'enableOfflineQueue' | 'commandTimeout'>;

/** A client that is not connected yet. */
export async function openClient(queue: string, options: RetryOptions): Promise<Redis> {
  const { Redis } = await import('ioredis');
  return new Redis(queue, {
    ...options,
    lazyConnect: true,
    // The ready check needs INFO, which many Redis users may not run. Commands that meet a Redis still loading are tried again.
    enableReadyCheck: false,
    retryStrategy: () => RECONNECT_MILLISECONDS,
    disconnectTimeout: RECONNECT_MILLISECONDS,
  });
}

/** It fails if Redis does not answer now, as the address is then most likely wrong. Later it connects again by itself. */
export async function connect(queue: string, options: RetryOptions): Promise<Redis> {
  const address = addressOf(queue);
  const redis = await openClient(queue, options);
  let timer: NodeJS.Timeout | undefined;
  const failure = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, FIRST_ANSWER_MILLISECONDS, new Error('it does not answer'));
    // The listener stays, or ioredis would print every later error itself.
    redis.on('error', reject);
  });
  try {
    await Promise.race([failure, redis.connect().then(() => redis.time())]);
    return redis;
  } catch (error) {
    redis.disconnect();
    throw new BackendError(
      `Redis at ${address} cannot be reached (${reasonOf(error, queue)}). Check the URL and its password, and that the server is running.`,
    );
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Each worker keeps an entry in this sorted set, scored by when it expires on Redis's own clock. Unlike CLIENT LIST, that
 * is particular to one database and needs no administrator's rights.
 */
export const WORKERS_KEY = 'galton:workers';

/** Between a worker's heartbeats, and from its last until its entry expires. */
export const HEARTBEAT_MILLISECONDS = { interval: 1000, expiry: 5000 };

async function clockOf(redis: Redis): Promise<number> {
  const [seconds, microseconds] = await redis.time();
  return 1000 * Number(seconds) + Number(microseconds) / 1000;
}

export async function registerWorker(redis: Redis, worker: string): Promise<void> {
  const now = await clockOf(redis);
  await Promise.all([
    redis.zadd(WORKERS_KEY, now + HEARTBEAT_MILLISECONDS.expiry, worker),
    redis.zremrangebyscore(WORKERS_KEY, '-inf', now),
    redis.pexpire(WORKERS_KEY, HEARTBEAT_MILLISECONDS.expiry),
  ]);
}

export const deregisterWorker = (redis: Redis, worker: string): Promise<number> =>
  redis.zrem(WORKERS_KEY, worker);

export const countWorkers = async (redis: Redis): Promise<number> =>
  redis.zcount(WORKERS_KEY, await clockOf(redis), '+inf');
