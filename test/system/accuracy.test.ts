import { describe } from 'vitest';
import { testAccuracy } from '../src/physics/accuracy.ts';
import { hasAdapter } from '../support/backends.ts';

describe.runIf(hasAdapter)('with a WebGPU adapter', () => testAccuracy('gpu'));
