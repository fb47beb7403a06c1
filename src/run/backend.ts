/** Picks the backend and the number of threads for a job of a given size. */
import { cpuBackend } from '../../engine/cpu/backend.ts';
import { loadPlatform } from '../../engine/cpu/pool.ts';
import { BackendError } from '../../engine/errors.ts';
import type { Backend, OpenedRunner } from '../../engine/kernel/backend.ts';
import { Simulator, type SimulatorOptions } from '../../engine/simulation/simulator.ts';
import type { Topology } from '../../engine/world.ts';

export interface BackendOptions {
  readonly backend: 'auto' | 'cpu' | 'gpu';
  readonly threads?: number | undefined;
  /** How many samples are expected. */
  readonly samples: number;
  /** How many samples of a plain scene each counts as; 1 by default. */
  readonly cost?: number;
}

/** Fewer samples than these do not repay starting another worker, or compiling a shader and filling a GPU. */
const SAMPLES_PER_THREAD = 64;
export const SAMPLES_FOR_GPU = 16_384;
/** This many particles count as one sample of a rigid scene. */
const PARTICLES_PER_SAMPLE = 8;

const findAdapter = async () => (await import('../../gpu/device.ts')).findAdapter();
const gpuBackend = async (adapter: string) => (await import('../../gpu/backend.ts')).gpuBackend(adapter);

/** A software adapter is slower than the CPU backend, and a machine without any is nothing to warn of. */
const hardwareAdapter = () =>
  findAdapter().then(
    (adapter) => (adapter.software ? undefined : adapter),
    (error) => {
      if (!(error instanceof BackendError)) throw error;
    },
  );

async function openOn(
  { backend, threads: given, samples, cost = 1 }: BackendOptions,
  open: (backend: Backend) => Promise<OpenedRunner>,
): Promise<OpenedRunner> {
  if (backend === 'gpu') return open(await gpuBackend((await findAdapter()).name));
  const isLarge = backend === 'auto' && given === undefined && samples * cost >= SAMPLES_FOR_GPU;
  const [adapter, { cores }] = await Promise.all([isLarge && hardwareAdapter(), loadPlatform()]);
  const threads = given ?? Math.max(1, Math.min(cores(), Math.floor((samples * cost) / SAMPLES_PER_THREAD)));
  const cpu = await open(cpuBackend(threads));
  if (!adapter) return cpu;
  const openGpu = async () => open(await gpuBackend(adapter.name));
  return {
    ...cpu,
    candidate: { adapter: adapter.name, identity: [adapter, threads], samples, open: openGpu },
  };
}

/** `auto` starts on the CPU, and offers a hardware GPU to the simulator: see engine/simulation/devices.ts. */
export const selectBackend = (options: BackendOptions): Backend => ({
  openProgram: (program) => openOn(options, (backend) => backend.openProgram(program)),
  openRoutine: (routine, particles) =>
    openOn({ ...options, cost: ((options.cost ?? 1) * particles) / PARTICLES_PER_SAMPLE }, (backend) =>
      backend.openRoutine(routine, particles),
    ),
  singleThreaded: () => selectBackend({ ...options, threads: 1 }),
});

export const openSimulator = (
  topology: Topology,
  backend: BackendOptions,
  options?: SimulatorOptions,
): Promise<Simulator> => Simulator.open(topology, selectBackend(backend), options);
