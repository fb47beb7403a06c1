/** What a backend offers. engine/cpu/ and gpu/ implement it, and src/run/backend.ts picks one. */
import { BackendError } from '../errors.ts';
import type { Binding } from './binding.ts';
import type { ArrayInfo, Program } from './ir.ts';
import type { RoutineProgram } from './routine.ts';

/** The first so many records of a particle array. */
export type ArrayRange = readonly [array: { readonly info: ArrayInfo }, records: number];

/** Worlds that have been loaded on a backend. Only one call may be under way at a time. */
export interface DeviceBatch {
  /** Overwrites the start of one of a world's particle arrays. */
  write(world: number, array: { readonly info: ArrayInfo }, words: Float32Array<ArrayBuffer>): void;
  /** Runs every world up to this step. */
  advance(goal: number, signal?: AbortSignal): Promise<void>;
  /** `outputSize` numbers for each world, or `worldSize` at the step `memoryAt`. */
  outputs(): Promise<Float32Array>;
  /** By world, then range. They are valid only until the next call. */
  read(ranges: readonly ArrayRange[]): Promise<Float32Array[][]>;
}

/** Worlds to load. */
export interface BatchInputs {
  readonly binding: Binding;
  /** `inputSize` numbers for each world. */
  readonly inputs: Float32Array<ArrayBuffer>;
  /** About how many items a pass has. */
  readonly width: number;
  /** The arguments of a program's entry point after `from` and `to`. A routine has none. */
  readonly settings?: readonly number[];
  /** For a program: the steps that it will be advanced to, and the one of them at which to give its worlds' whole memory. */
  readonly stops?: readonly number[] | undefined;
  readonly memoryAt?: number | undefined;
}

/** A batch did not fit in the device's memory. The runner has lowered its capacity, so its worlds can be loaded again. */
export class BatchTooLarge extends BackendError {}

export const unlessTooLarge = <Result>(running: Promise<Result>): Promise<Result | undefined> =>
  running.catch((error) => {
    if (error instanceof BatchTooLarge) return undefined;
    throw error;
  });

/** Runs batches of one program or routine. */
export interface BatchRunner {
  /** How many batches to keep in flight; one by default. */
  readonly concurrency?: number;
  /** Present if it goes on starting after it has been opened. */
  readonly ready?: Promise<unknown> | undefined;
  /** The seconds spent in kernels so far, where they run on the calling thread. */
  kernelSeconds?(): number | undefined;
  /** The failures that it has recovered from, each time that it did, in order. */
  warnings?(): readonly string[];
  /** The most worlds to load at once. */
  capacity(binding: Binding): number;
  /** Loads up to `capacity` worlds and passes them to `use`, which is called again if the backend loses them. */
  run<Result>(
    inputs: BatchInputs,
    use: (batch: DeviceBatch) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result>;
  dispose(): Promise<void>;
}

/** Where samples are simulated. */
export interface Device {
  readonly backend: 'cpu' | 'gpu';
  /** The GPU's name. */
  readonly adapter?: string | undefined;
}

/** A GPU that may join the CPU, if it proves right and fast. */
export interface Candidate {
  readonly adapter: string;
  /** Plain data, which differs where the adapter, its driver or the number of the CPU's threads does. */
  readonly identity: unknown;
  /** How many worlds are expected. */
  readonly samples: number;
  open(): Promise<OpenedRunner>;
}

export interface OpenedRunner extends Device {
  readonly runner: BatchRunner;
  readonly candidate?: Candidate | undefined;
}

export interface Backend {
  /** Compiles a program, which gives each world a SIMD lane or a GPU thread. */
  openProgram(program: Program): Promise<OpenedRunner>;
  /** Compiles a routine, which spreads each world's particles over the threads. */
  openRoutine(routine: RoutineProgram, particles: number): Promise<OpenedRunner>;
  /** The same without workers, for a few worlds that are one job. */
  singleThreaded(): Backend;
}

/** The device, as a result reports it. */
export const deviceOf = ({ backend, adapter }: Device) => ({
  backend,
  ...(adapter === undefined ? {} : { adapter }),
});

/** For samples from several machines. `cpu` promises the same bits again, so any GPU among them makes it `gpu`. */
export function deviceAmong(devices: readonly Device[]): Device & { readonly warnings: readonly string[] } {
  const gpu = devices.find(({ backend }) => backend === 'gpu');
  const isMixed = gpu && devices.some(({ backend }) => backend === 'cpu');
  return {
    ...deviceOf(gpu ?? { backend: 'cpu' }),
    warnings: isMixed
      ? ['The samples come from both backends, so another run agrees with this one only in distribution.']
      : [],
  };
}
