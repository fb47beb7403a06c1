export type { PrepareOptions, Progress, QueryOptions, RunOptions } from './sampling/options.ts';
export { type PreparedScene, prepare, run } from './sampling/run.ts';
export type { SceneChanges } from './scene/changes.ts';
export type { Scene, SceneBody } from './scene/schema.ts';
export { type PackInput, type PackOptions, type PackResult, pack } from './spherepack/pack.ts';
export { BackendError, GaltonError, InputError } from './src/errors.ts';
export type { Quaternion } from './src/math/rotation.ts';
export type { Vector } from './src/math/vector.ts';
export type { BodyOutcome, BodyState, Estimate, EventOutcome, Outcome, Sample } from './src/outcome.ts';
