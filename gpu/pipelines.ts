/** A program or routine compiled for one device, with the buffers that outlast a batch. */
import { BackendError } from '../engine/errors.ts';
import type { Binding } from '../engine/kernel/binding.ts';
import { type Program, WORD } from '../engine/kernel/ir.ts';
import { isRoutine } from '../engine/kernel/routine.ts';
import { createBuffer, DeviceMonitor, STORAGE } from './device.ts';
import { programShaders, WORLDS_PER_WORKGROUP } from './program-shader.ts';
import { routineShaders } from './routine-shader.ts';
import { BINDINGS, type Shaders } from './shader.ts';

/** `GPUShaderStage.COMPUTE`, for which Node has no global. */
const COMPUTE = 0x4;

/** Worlds are loaded together up to this many bytes, which fills a large device and fits a small one. */
const BATCH_BYTES = 2 ** 30;

/** `threads` replaces the usual size of a workgroup. */
export const shadersOf = (program: Program, threads?: number): Shaders =>
  isRoutine(program) ? routineShaders(program, threads) : programShaders(program, threads);

/**
 * Where threads go side by side, lavapipe makes a gather or a scatter of each access to memory, and compiles those in a time
 * that grows as their square. With one thread in a workgroup they are plain loads and stores.
 */
const threadsOn = ({ adapterInfo }: GPUDevice): number | undefined =>
  /llvmpipe/.test(adapterInfo?.device ?? '') ? 1 : undefined;

export class Pipelines {
  private tables: { readonly binding: Binding; readonly buffer: GPUBuffer } | undefined;

  private constructor(
    readonly program: Program,
    readonly shaders: Shaders,
    readonly monitor: DeviceMonitor,
    readonly layout: GPUBindGroupLayout,
    /** By kernel. */
    readonly compiled: readonly GPUComputePipeline[],
  ) {}

  /** The kernels compile side by side, off the calling thread. */
  static async compile(program: Program, device: GPUDevice): Promise<Pipelines> {
    const [shaders, monitor] = [shadersOf(program, threadsOn(device)), await DeviceMonitor.of(device)];
    const entries = BINDINGS.map((buffer, binding) => ({ binding, visibility: COMPUTE, buffer }));
    const group = device.createBindGroupLayout({ entries });
    const layout = device.createPipelineLayout({ bindGroupLayouts: [group] });
    const compiling = shaders.kernels.map(async ({ code }) =>
      device.createComputePipelineAsync({ layout, compute: { module: device.createShaderModule({ code }) } }),
    );
    return new Pipelines(program, shaders, monitor, group, await monitor.checked(Promise.all(compiling)));
  }

  get device(): GPUDevice {
    return this.monitor.device;
  }

  /** The most worlds that fit in the device's buffers, and in one dispatch. */
  capacity({ worldSize, particleSize, tables }: Binding): number {
    const { maxStorageBufferBindingSize: bytes, maxComputeWorkgroupsPerDimension: groups } =
      this.device.limits;
    const each = WORD * Math.max(worldSize + this.shaders.spillSize, particleSize);
    if (Math.max(each, tables.byteLength) > bytes)
      throw new BackendError(
        `The scene needs more than the ${Math.floor(bytes / 2 ** 20)} MiB that a buffer of this GPU holds. ` +
          'Use fewer spheres or particles, or the cpu backend.',
      );
    const fitting = Math.max(1, Math.floor(Math.min(bytes, BATCH_BYTES) / each));
    return Math.min(fitting, isRoutine(this.program) ? groups : groups * WORLDS_PER_WORKGROUP);
  }

  /** They are uploaded only if the binding is not that of the last batch. */
  tablesOf(binding: Binding): GPUBuffer {
    if (this.tables?.binding === binding) return this.tables.buffer;
    this.dropTables();
    this.tables = { binding, buffer: createBuffer(this.device, binding.tables.length, STORAGE) };
    this.device.queue.writeBuffer(this.tables.buffer, 0, binding.tables);
    return this.tables.buffer;
  }

  dropTables(): void {
    this.tables?.buffer.destroy();
    this.tables = undefined;
  }
}
