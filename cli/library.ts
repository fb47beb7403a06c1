/** The library as Node imports it. The build bundles this with the command, and leaves the separate modules to browsers. */
export * from '../src/index.ts';
