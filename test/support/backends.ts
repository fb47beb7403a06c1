import { findAdapter } from '../../gpu/device.ts';
import { available } from './shared.ts';

export const hasAdapter = available(
  'a WebGPU adapter',
  await findAdapter().then(
    () => true,
    () => false,
  ),
);

/** For `describe.each(BACKENDS)`. */
export const BACKENDS = hasAdapter ? ['cpu', 'gpu'] : ['cpu'];

/**
 * For tests whose shaders take a software adapter minutes to compile and run. `npm test` has them on the CPU, and the
 * system tests, which list their files, on the GPU.
 */
export const BACKENDS_IN_TURN = BACKENDS.filter(
  (backend) => (backend === 'gpu') === (process.env.GALTON_SYSTEM_TESTS === 'true'),
);
