import { defineConfig } from 'vitest/config';
import usual from './vitest.config.ts';

/** The tests that take minutes, or need Chromium, Redis or an installation. */
export default defineConfig({
  test: {
    ...usual.test,
    include: [
      'test/system/**/*.test.ts',
      'test/**/*.slow.test.ts',
      // Their parts for the GPU: see BACKENDS_IN_TURN.
      'test/engine/physics/rigid/{closed-forms,friction,impacts,islands,leapfrog,solver}.test.ts',
      'test/engine/physics/joints/energy.test.ts',
      'test/engine/physics/collision/{cylinder,scans}.test.ts',
      'test/src/grasp/{physics,wrist,hands}.test.ts',
      'test/src/planning/batch.test.ts',
    ],
    env: { ...usual.test?.env, GALTON_SYSTEM_TESTS: 'true' },
    exclude: [],
    // A software adapter takes minutes to compile a vehicle's or a hand's shaders.
    testTimeout: 1_200_000,
    hookTimeout: 1_200_000,
  },
});
