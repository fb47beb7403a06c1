import { testAccuracy } from './accuracy.ts';

// The system tests have the GPU's, whose shaders take minutes to compile on a software adapter.
testAccuracy('cpu');
