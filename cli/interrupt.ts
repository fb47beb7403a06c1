/** The command's side of the link to `main.ts`. */
import { parentPort } from 'node:worker_threads';
import type { Notice } from './supervision.ts';

const controller = new AbortController();

/** Aborted by Ctrl-C, or by a request to terminate. */
export const interruption: AbortSignal = controller.signal;

parentPort?.on('message', () => controller.abort()).unref();

export const notify = (notice: Notice): void => parentPort?.postMessage(notice);
