/** The kernel language, as physics sees it. docs/architecture.md explains how to write in it. */
export * from './arrays.ts';
export * from './control.ts';
export { LANES } from './ir.ts';
export * from './layout.ts';
export * from './procedure.ts';
export {
  coarse,
  controlFlow,
  eachItem,
  eachItemAlone,
  type ItemRange,
  once,
  type Routine,
} from './routine.ts';
export { Bool, Float, type FloatLike, HUGE, Int, type IntLike } from './scalars.ts';
export { currentMode, Specialization, traceProgram } from './trace.ts';
export * from './vectors.ts';
