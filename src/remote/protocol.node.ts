/**
 * What the clients and workers of a queue tell each other. A client draws the samples and keeps the statistics, so a job
 * is only rows in and rows out, whether it is of a scene or of a task.
 */

import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import type { Runner } from '../../engine/simulation/pipeline.ts';
import type { Simulator } from '../../engine/simulation/simulator.ts';
import { alignedCopy, bytesOf } from './blobs.node.ts';

export const QUEUE_NAME = 'galton';

/** A client's blobs, by hash. While this key exists, the client still wants its jobs done. */
export const blobsKey = (client: string): string => `galton:blobs:${client}`;
export const repliesKey = (client: string): string => `galton:replies:${client}`;

/** How long those keys outlast a client that was killed. */
export const KEEP_SECONDS = 600;

const hash = z.string().regex(/^[\da-f]{64}$/);

export const jobSchema = z.strictObject({
  /** The version. */
  galton: z.string(),
  client: z.uuid(),
  kind: z.enum(['scene', 'task']),
  /** The hashes of the blobs that hold the scene or task, and any changes to it. */
  subject: hash,
  changes: hash.optional(),
  every: z.int().min(1).max(LIMITS.steps).optional(),
  keepsParticles: z.boolean().optional(),
  halvings: z
    .int()
    .min(0)
    .max(2 * LIMITS.halvings)
    .optional(),
  earlyStop: z.boolean().optional(),
  count: z.int().min(1),
  /** As `packRows` writes them. */
  rows: z.string(),
});

export type JobMessage = z.infer<typeof jobSchema>;

export const replySchema = z.union([
  z.object({
    job: z.string(),
    backend: z.enum(['cpu', 'gpu']),
    adapter: z.string().optional(),
    /** Without preparation. */
    seconds: z.number(),
    /** From a GPU: the rows that fill it. */
    batch: z.number().min(1).optional(),
    rows: z.string(),
  }),
  z.object({ job: z.string(), refusal: z.string() }),
]);

export type Reply = z.infer<typeof replySchema>;

/** What all the jobs of one query have in common, besides their documents. */
export type JobSettings = Pick<JobMessage, 'every' | 'keepsParticles' | 'earlyStop'>;

/** How an item is written as a row of numbers, and what has no fixed width as a line of text. */
export interface RowFormat<Item> {
  readonly width: number;
  encode(item: Item): ArrayLike<number>;
  textOf?(item: Item): string;
  /** The item must not keep the row, which is a view of a whole message. */
  decode(row: Float64Array, text?: string): Item;
}

/** Client and worker each work this out from the model. */
export interface JobFormat<Input, Result> {
  readonly input: RowFormat<Input>;
  readonly result: RowFormat<Result>;
}

/** A scene or task that a worker has compiled. */
export interface PreparedSubject<Input, Result> {
  readonly simulator: Simulator;
  runnerFor(
    changes: unknown,
    settings: JobSettings,
  ): Promise<{ readonly runner: Runner<Input, Result>; readonly format: JobFormat<Input, Result> }>;
}

/** As doubles in base64, which keeps every bit. Any lines of text follow. */
export function packRows<Item>({ width, encode, textOf }: RowFormat<Item>, items: readonly Item[]): string {
  const numbers = new Float64Array(items.length * width);
  for (const [i, item] of items.entries()) numbers.set(encode(item), i * width);
  return [bytesOf(numbers).toString('base64'), ...(textOf ? items.map(textOf) : [])].join('\n');
}

/** Gives nothing unless the text holds exactly `count` rows. */
export function unpackRows<Item>(
  { width, decode, textOf }: RowFormat<Item>,
  text: string,
  count: number,
): Item[] | undefined {
  const [base64, ...lines] = text.split('\n');
  const bytes = Buffer.from(base64, 'base64');
  if (lines.length !== (textOf ? count : 0)) return undefined;
  if (bytes.length !== Float64Array.BYTES_PER_ELEMENT * count * width) return undefined;
  const numbers = new Float64Array(alignedCopy(bytes));
  return Array.from({ length: count }, (_, i) =>
    decode(numbers.subarray(i * width, (i + 1) * width), lines[i]),
  );
}
