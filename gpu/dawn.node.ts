/** WebGPU in Node, from the optional package that wraps Dawn. */
import { BackendError } from '../engine/errors.ts';

/**
 * Left to itself, Mesa's software driver optimises a contact shader for minutes. These settings compile it nine times
 * sooner and run it about three times slower, which suits a driver that serves for checking. No other reads them.
 */
const LAVAPIPE_SETTINGS = { GALLIVM_PERF: 'nopt', LP_NATIVE_VECTOR_WIDTH: '128' };

// Kept for the life of the process: if Dawn's instance is collected before a device, Node aborts.
let instance: Promise<GPU> | undefined;

async function createInstance(): Promise<GPU> {
  for (const [name, value] of Object.entries(LAVAPIPE_SETTINGS)) process.env[name] ??= value;
  try {
    return (await import('webgpu')).create([]);
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new BackendError(
      `WebGPU could not be loaded (${reason}). Install the optional package "webgpu", or use the cpu backend.`,
      { cause },
    );
  }
}

export function loadDawn(): Promise<GPU> {
  instance ??= createInstance();
  return instance;
}

/** A nap is this share of the time since a wait last began or ended, up to so many milliseconds. */
const [NAP_SHARE, LONGEST_NAP] = [1 / 16, 1];

const neverNotified = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
let [waits, lastEvent, isNapping] = [0, 0, false];

function nap(): void {
  isNapping = waits > 0;
  if (!isNapping) return;
  Atomics.wait(neverNotified, 0, 0, Math.min(LONGEST_NAP, NAP_SHARE * (performance.now() - lastEvent)));
  setImmediate(nap);
}

/** While it owes an answer, Dawn polls in every turn of the event loop, and so takes a whole core. This slows the turns. */
export function withoutSpinning<Result>(answer: Promise<Result>): Promise<Result> {
  [waits, lastEvent] = [waits + 1, performance.now()];
  if (!isNapping) nap();
  return answer.finally(() => {
    [waits, lastEvent] = [waits - 1, performance.now()];
  });
}
