import type { Inputs } from './job-files.node.ts';

/** As in `job-files.node.ts`, for code that also runs in a browser, where there are no files to protect. */
export const asJob = async <Result>(
  work: (inputs: Inputs) => Promise<Result>,
  earlier?: Inputs,
): Promise<Result> =>
  globalThis.process?.versions?.node
    ? (await import('./job-files.node.ts')).asJob(work, earlier)
    : work(new Map());
