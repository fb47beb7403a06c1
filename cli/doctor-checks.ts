/** What `galton doctor` tries. Each backend is made to run a kernel, since one that loads may still not compute. */
import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import { BackendError } from '../engine/errors.ts';
import { bind } from '../engine/kernel/binding.ts';
import { entryPoint, float, int, repeat, traceProgram, worldArray } from '../engine/kernel/index.ts';
import { findAdapter } from '../gpu/device.ts';
import { SAMPLES_FOR_GPU, selectBackend } from '../src/run/backend.ts';
import { counted } from './print.ts';

interface Finding {
  readonly ok: boolean;
  readonly found: string;
  readonly advice: readonly string[];
}

export interface Diagnosis {
  readonly version: 1;
  readonly checks: readonly (Finding & { readonly name: string })[];
  readonly warnings: readonly string[];
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

const OLDEST_NODE = 20;
const OPTIONAL_PACKAGES = { h5wasm: 'HDF5 files of grasps', bullmq: 'queues', ioredis: 'queues' };
const STEPS = 100;

const passed = (found: string, ...advice: string[]): Finding => ({ ok: true, found, advice });
const failed = (found: string, ...advice: string[]): Finding => ({ ok: false, found, advice });
const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** A kernel that counts its steps. It compiles at once even on a software adapter, as a contact shader does not. */
async function tryKernel(backend: 'cpu' | 'gpu', threads?: number): Promise<void> {
  const counters = worldArray('counters', { value: float });
  const program = traceProgram(
    entryPoint({ from: int, to: int }, ({ from, to }) =>
      repeat(to.sub(from), () => counters.set(0, { value: counters.get(0).value.add(1) })),
    ),
  );
  const binding = bind(program, [], { outputs: [[counters, 1]], inputs: [], working: [] });
  const { runner } = await selectBackend({ backend, threads, samples: 1 }).openProgram(program);
  try {
    const inputs = { binding, inputs: Float32Array.of(0), width: 0, stops: [STEPS] };
    const [count] = await runner.run(inputs, async (batch) => {
      await batch.advance(STEPS);
      return batch.outputs();
    });
    if (count !== STEPS) throw new BackendError(`A test kernel counted to ${count} in ${STEPS} steps`);
  } finally {
    await runner.dispose();
  }
}

function checkNode(): Finding {
  const found = `${process.version} on ${process.platform} ${process.arch}`;
  const isRecent = Number.parseInt(process.versions.node, 10) >= OLDEST_NODE;
  return isRecent ? passed(found) : failed(found, `Install Node ${OLDEST_NODE} or later.`);
}

async function checkCpu(): Promise<Finding> {
  await tryKernel('cpu', 2);
  return passed(`WebAssembly SIMD on ${counted(availableParallelism(), 'thread')}`);
}

interface VulkanSetup {
  readonly hasLoader: boolean;
  /** The environment variable that names the drivers, if one does. */
  readonly override: string | undefined;
  readonly drivers: readonly { readonly path: string; readonly exists: boolean }[];
}

const OVERRIDES = ['VK_DRIVER_FILES', 'VK_ICD_FILENAMES'];
const DRIVER_FOLDERS = ['/etc', '/usr/local/share', '/usr/share'].map((root) => join(root, 'vulkan/icd.d'));
const ARCHITECTURE = process.arch === 'arm64' ? 'aarch64' : 'x86_64';
const LIBRARY_FOLDERS = [`/usr/lib/${ARCHITECTURE}-linux-gnu`, '/usr/lib64', '/usr/lib', '/usr/local/lib'];

const listIn = (variable: string): string[] => process.env[variable]?.split(delimiter).filter(Boolean) ?? [];
const filesIn = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

function findVulkanSetup(): VulkanSetup {
  const override = OVERRIDES.find((variable) => process.env[variable]);
  const libraries = [...listIn('LD_LIBRARY_PATH'), ...LIBRARY_FOLDERS];
  const drivers = override ? listIn(override) : DRIVER_FOLDERS.flatMap(filesIn);
  return {
    hasLoader: libraries.some((folder) => existsSync(join(folder, 'libvulkan.so.1'))),
    override,
    drivers: drivers.map((path) => ({ path, exists: existsSync(path) })),
  };
}

/** Why Dawn may have found no adapter on Linux, where it needs Vulkan's loader and a driver. */
export function explainVulkan({ hasLoader, override, drivers }: VulkanSetup): string[] {
  if (!hasLoader) return ['The Vulkan loader, libvulkan.so.1, was not found. On Debian, install libvulkan1.'];
  if (drivers.length === 0)
    return [
      "No Vulkan driver is installed. Install the GPU maker's, or mesa-vulkan-drivers for AMD and Intel.",
    ];
  const missing = drivers.filter(({ exists }) => !exists);
  if (override && missing.length > 0)
    return missing.map(
      ({ path }) => `${override} names ${path}, which does not exist. Correct it, or unset it.`,
    );
  const names = drivers.map(({ path }) => basename(path));
  return [
    `None of these drivers offers a device that Dawn accepts: ${names.join(', ')}.`,
    override
      ? `${override} hides all others. Try without it.`
      : 'In a container, pass the GPU in; elsewhere, check that you may open /dev/dri.',
    ...(names.some((name) => name.startsWith('lvp_'))
      ? ["Dawn rejects old versions of lavapipe, such as Debian 12's; conda-forge's mesa-lavapipe works."]
      : []),
  ];
}

async function checkGpu(): Promise<Finding> {
  const adapter = await findAdapter().catch((error: unknown) => {
    // With a cause, it is the package that did not load, and its message says why.
    if (!(error instanceof BackendError) || error.cause || process.platform !== 'linux') throw error;
    return undefined;
  });
  if (!adapter)
    return failed(
      'WebGPU found no adapter',
      ...explainVulkan(findVulkanSetup()),
      'Everything runs without one, on cpu.',
    );
  await tryKernel('gpu');
  return adapter.software
    ? passed(`${adapter.name}, a software adapter`, 'It is slower than cpu, so only --backend gpu takes it.')
    : passed(
        adapter.name,
        `--backend auto tries it on long jobs of ${counted(SAMPLES_FOR_GPU, 'sample')} or more.`,
      );
}

function checkPackage(name: string, purpose: string): Finding {
  const folders = createRequire(import.meta.url).resolve.paths(name) ?? [];
  return folders.some((folder) => existsSync(join(folder, name)))
    ? passed(`for ${purpose}`)
    : failed('not installed', `Only for ${purpose}: npm install ${name}`);
}

export async function diagnose(): Promise<Diagnosis> {
  const started = performance.now();
  const failure = (error: unknown): Finding => failed(messageOf(error));
  const checks = [
    { name: 'node', ...checkNode() },
    { name: 'cpu', ...(await checkCpu().catch(failure)) },
    { name: 'gpu', ...(await checkGpu().catch(failure)) },
    ...Object.entries(OPTIONAL_PACKAGES).map(([name, purpose]) => ({ name, ...checkPackage(name, purpose) })),
  ];
  return {
    version: 1,
    checks,
    warnings: [],
    seconds: { prepare: (performance.now() - started) / 1000, simulate: 0 },
  };
}
