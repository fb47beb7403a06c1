/** What a program asks of any GPU: from its shaders, and from the commands that the host submits. */
import { type ArrayInfo, type Program, statementsIn } from '../engine/kernel/ir.ts';
import { passesOf } from '../engine/kernel/routine.ts';
import { profiler } from '../gpu/batch.ts';
import { shadersOf } from '../gpu/pipelines.ts';
import { inlinedLines } from '../gpu/shader.ts';

export { PRIVATE_BYTES } from '../gpu/shader.ts';

/** For scratch arrays, in the shader that needs most. */
export const privateBytesOf = (program: Program): number =>
  Math.max(...shadersOf(program).kernels.map(({ privateBytes }) => privateBytes));

/** Of the longest shader. */
export const inlinedLinesOf = (program: Program): number =>
  Math.max(...shadersOf(program).kernels.map(inlinedLines));

/**
 * Of the memory that a warp fetches where its threads take neighbouring items, the share that it uses. It fetches whole
 * records, so a pass wastes the fields that it leaves alone. A world's own arrays are interleaved word by word, and waste nothing.
 */
export function coalescingOf(program: Program): number {
  let [used, fetched] = [0, 0];
  for (const { procedure } of passesOf(program)) {
    const fields = new Map<ArrayInfo, Set<number>>();
    for (const statement of statementsIn(procedure.body)) {
      if (!('address' in statement) || !statement.address.index.consecutive) continue;
      const { array, field } = statement.address;
      fields.set(array, (fields.get(array) ?? new Set<number>()).add(field));
    }
    for (const [{ stride }, { size }] of fields) [used, fetched] = [used + size, fetched + stride];
  }
  return fetched > 0 ? used / fetched : 1;
}

export interface Traffic {
  /** The last that was run. */
  program?: Program;
  dispatches: number;
  submissions: number;
  /** How often the host waited for an answer with no other submission queued behind it. */
  waits: number;
  /** Of the largest batch: its worlds, the threads that they can use, and their bytes of device memory. */
  worlds: number;
  threads: number;
  bytes: number;
}

/** One measurement at a time. */
export async function meter(work: () => Promise<unknown>): Promise<Traffic> {
  const traffic: Traffic = { dispatches: 0, submissions: 0, waits: 0, worlds: 0, threads: 0, bytes: 0 };
  profiler.onSubmission = ({ program, dispatches, followsWait, worlds, threads, bytes }) => {
    traffic.program = program;
    traffic.dispatches += dispatches;
    traffic.submissions++;
    if (followsWait) traffic.waits++;
    if (threads > traffic.threads) Object.assign(traffic, { worlds, threads, bytes });
  };
  await work().finally(() => {
    profiler.onSubmission = undefined;
  });
  return traffic;
}
