/** Finding an adapter, opening a device, and learning of its errors. */
import { BackendError, GaltonError } from '../engine/errors.ts';

/** `GPUBufferUsage`, for which Node has no global. */
export const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE] = [0x1, 0x4, 0x8, 0x40, 0x80];

export interface AdapterInfo {
  readonly name: string;
  /** Whatever else it says of itself, which usually includes its driver's version. */
  readonly details: string;
  /** Whether it is a driver that runs on the CPU, such as lavapipe or SwiftShader. */
  readonly software: boolean;
}

const inNode = globalThis.process?.versions?.node !== undefined;

export async function loadWebGpu(): Promise<GPU> {
  if (globalThis.navigator?.gpu) return navigator.gpu;
  if (inNode) return (await import('./dawn.node.ts')).loadDawn();
  throw new BackendError(
    'This browser offers no WebGPU, which also needs a page from HTTPS or localhost. Use the cpu backend.',
  );
}

/** Throws WebGPU's own exceptions as a `BackendError`. */
export function deviceFailure(cause: unknown): never {
  throw cause instanceof GaltonError ? cause : new BackendError(`The GPU failed: ${cause}`, { cause });
}

async function requestAdapter(): Promise<GPUAdapter> {
  const gpu = await loadWebGpu();
  const adapter = await gpu.requestAdapter({ powerPreference: 'high-performance' }).catch(deviceFailure);
  if (adapter) return adapter;
  const remedy = inNode
    ? 'Install a Vulkan, Metal or Direct3D 12 driver (on Linux, the loader libvulkan1 too)'
    : "Turn on the browser's hardware acceleration";
  throw new BackendError(`WebGPU found no adapter. ${remedy}, or use the cpu backend.`);
}

/** Throws a `BackendError` that says why if there is none. */
export async function findAdapter(): Promise<AdapterInfo> {
  const { device, description, vendor, architecture, isFallbackAdapter } = (await requestAdapter()).info;
  return {
    name: device || description || vendor,
    details: [vendor, architecture, description].join(' '),
    software: isFallbackAdapter,
  };
}

/**
 * A device with WebGPU's default limits, except that its buffers are as large as the adapter allows: the default holds
 * neither many particles nor enough worlds to fill a large GPU. An adapter gives only one device, so each comes from a new one.
 */
export async function openDevice(): Promise<GPUDevice> {
  const adapter = await requestAdapter();
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  try {
    return await adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
  } catch (cause) {
    throw new BackendError(`The GPU refused a device (${cause}). Use the cpu backend.`, { cause });
  }
}

/** A buffer that can be written to. WebGPU binds no empty one, so it has at least a word. */
export const createBuffer = (device: GPUDevice, words: number, usage: number): GPUBuffer =>
  device.createBuffer({ size: Math.max(words, 1) * Uint32Array.BYTES_PER_ELEMENT, usage: usage | COPY_DST });

export class OutOfMemory extends BackendError {}

/** Work that the device took and did not do. Metal reports no error for a submission that the system has ended. */
export class LostSubmission extends BackendError {
  constructor() {
    super('a submission did not run');
  }
}

/** In the order of their popping. A buffer that had no memory makes all that uses it invalid, so that error comes first. */
const FILTERS = ['out-of-memory', 'internal', 'validation'] as const;

/**
 * Collects a device's errors. WebGPU itself throws nothing: a refused command leaves buffers full of zeros. The scopes are
 * open at all times, since Dawn prints on standard output any error that none has caught.
 */
export class DeviceMonitor {
  /** Why the device was lost, once it is. */
  lost: string | undefined;

  private constructor(
    readonly device: GPUDevice,
    private readonly patiently: <Result>(answer: Promise<Result>) => Promise<Result>,
  ) {
    device.lost.then(({ message, reason }) => {
      this.lost = message || reason;
    });
    this.openScopes();
  }

  static async of(device: GPUDevice): Promise<DeviceMonitor> {
    const dawn = inNode ? await import('./dawn.node.ts') : undefined;
    return new DeviceMonitor(device, dawn?.withoutSpinning ?? ((answer) => answer));
  }

  /** Waits for an answer from the device. It throws the error of any command since the last call. */
  async checked<Result>(answer: Promise<Result>): Promise<Result> {
    const scopes = Promise.all(FILTERS.map(() => this.device.popErrorScope()));
    this.openScopes();
    await this.patiently(Promise.allSettled([scopes, answer]));
    const [memory, ...others] = await scopes.catch(deviceFailure);
    if (memory) throw new OutOfMemory(`The GPU is out of memory: ${memory.message.trim().split('\n')[0]}`);
    const error = others.find((found) => found !== null);
    if (error) throw new BackendError(`The GPU refused the work: ${error.message.trim()}`);
    return answer.catch(deviceFailure);
  }

  private openScopes(): void {
    for (const filter of FILTERS.toReversed()) this.device.pushErrorScope(filter);
  }
}
