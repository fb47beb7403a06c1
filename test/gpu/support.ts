import { randomUUID } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { loadDawn } from '../../gpu/dawn.node.ts';
import { openDevice } from '../../gpu/device.ts';

/** Opens devices, and calls `tamper` on the first few. */
export function devices(faulty, tamper) {
  const open = async () => {
    const device = await openDevice();
    if (open.count++ < faulty) tamper(device);
    return device;
  };
  open.count = 0;
  return open;
}

/** A program's first two submissions only finish compiling. */
export function onThirdSubmission(device, action) {
  const submit = device.queue.submit.bind(device.queue);
  let submissions = 0;
  device.queue.submit = (commands) => {
    if (++submissions === 3) action();
    submit(commands);
  };
}
export const lose = (device) => onThirdSubmission(device, () => device.destroy());

/**
 * Stands in for WebGPU until the test ends: the software adapter, claiming to be hardware. `tamper` is given each device,
 * and may throw to refuse it. Each mock has a name of its own unless it is given one, so nothing is remembered of it.
 */
export async function mockGpu(tamper = (_device) => {}, name = `mock ${randomUUID()}`) {
  const real = await loadDawn();
  const mock = { name, devices: 0 };
  async function requestAdapter(options) {
    const adapter = await real.requestAdapter(options);
    async function requestDevice(descriptor) {
      const device = await adapter.requestDevice(descriptor);
      onTestFinished(() => device.destroy());
      mock.devices++;
      tamper(device);
      return device;
    }
    return { info: { device: name, isFallbackAdapter: false }, limits: adapter.limits, requestDevice };
  }
  vi.stubGlobal('navigator', { gpu: { requestAdapter } });
  onTestFinished(() => void vi.unstubAllGlobals());
  return mock;
}

/** Replaces a method. `replacement` is given the original, and then the arguments. */
export function intercept(object, method, replacement) {
  const original = object[method].bind(object);
  object[method] = (...args) => replacement(original, ...args);
}

/** Gives a device the workgroups that hardware has. */
export const withFullWorkgroups = (device) =>
  void Object.defineProperty(device, 'adapterInfo', { value: { device: 'hardware' } });

/** Drops, without an error, the submissions that `isDropped` picks by their number from 1. */
export function dropping(isDropped) {
  let submissions = 0;
  return (device) =>
    intercept(device.queue, 'submit', (submit, commands) => {
      if (!isDropped(++submissions)) submit(commands);
    });
}

/** Fails any buffer of more bytes than these as a full device does: the buffer is invalid, and a scope gets the error. */
export const withMemory = (bytes) => (device) => {
  const filters = [];
  let isFull = false;
  intercept(device, 'createBuffer', (create, descriptor) => {
    isFull ||= descriptor.size > bytes;
    return create(descriptor.size > bytes ? { ...descriptor, usage: 0 } : descriptor);
  });
  intercept(device, 'pushErrorScope', (push, filter) => filters.push(filter) && push(filter));
  intercept(device, 'popErrorScope', (pop) => {
    const error = pop();
    if (filters.pop() !== 'out-of-memory' || !isFull) return error;
    isFull = false;
    return error.then(() => ({ message: 'no room' }));
  });
};

export const rewritingShaders = (rewrite) => (device) =>
  intercept(device, 'createShaderModule', (create, { code }) => create({ code: rewrite(code) }));

/** Its shader compiles at once. It ends at x = 2 m on average. */
export const THROWN = {
  duration: 1,
  timestep: 0.1,
  bodies: [{ name: 'ball', shape: { type: 'sphere', radius: 0.1 }, velocity: { mean: [2, 0, 0], sd: 0.1 } }],
};

export const SAND = {
  duration: 0.004,
  bodies: [{ name: 'floor', shape: { type: 'plane' } }],
  particles: [
    {
      ...{
        name: 'sand',
        count: 512,
        radius: 0.005,
        solver: 'jacobi',
        settle: 0,
        friction: { min: 0.2, max: 0.6 },
      },
      region: { min: [0, 0, 0], max: [0.1, 0.1, 0.1] },
    },
  ],
};
