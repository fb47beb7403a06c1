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
