/// <reference lib="esnext.disposable" preserve="true" />

export { BackendError, GaltonError, InputError } from '../engine/errors.ts';
export type { Pose } from '../engine/math/pose.ts';
export type { Quaternion } from '../engine/math/rotation.ts';
export type { Vector } from '../engine/math/vector.ts';
export type {
  BodyMoments,
  BodyOutcome,
  BodyState,
  Component,
  Estimate,
  EventOutcome,
  Gain,
  MaxSd,
  MeasureOutcome,
  Method,
  Moments,
  Outcome,
  RareEventOutcome,
  RareOutcome,
  RareWorld,
  RefinedInputs,
  Sample,
  SampledOutcome,
  Snapshot,
  StablePose,
  StablePoses,
  StepErrors,
  StepReport,
  SubsetOutcome,
  SurrogateOutcome,
  Trust,
  TrustByQuantity,
} from '../engine/outcome.ts';
export type { NearestSample, Posterior, UpdatedMeasure, WeightedInputs } from '../engine/posterior.ts';
export { STATUSES } from '../engine/simulation/faults.ts';
export type { Progress } from '../sampling/options.ts';
export type { SceneChanges } from '../scene/changes.ts';
export type { Conditions } from '../scene/condition-schema.ts';
export type { Observations } from '../scene/observation.ts';
export type { PoseErrorModel } from '../scene/poses/schema.ts';
export type { Scene, SceneBody } from '../scene/schema.ts';
export type { Shaped } from '../scene/typed-arrays.ts';
export { type MeshArrays, readMesh } from '../spherepack/load.ts';
export type { PackInput, PackOptions, PackResult } from '../spherepack/pack.ts';
export type { BopOptions, BopResult } from './bop/options.ts';
export type { SeenPose } from './bop/seen-pose.ts';
export type { CalibrateOptions, Calibration } from './calibrate/calibrate.ts';
export type { PoseCalibrateOptions, PoseCalibration } from './calibrate/poses/options.ts';
export type { RobotCalibration } from './calibrate/robot/file.ts';
export type { RobotCalibrateOptions, RobotCalibrationResult, TrialRow } from './calibrate/robot/options.ts';
export { bop, calibrate, compare, grasp, run } from './commands.ts';
export type { CompareOptions, Comparison } from './compare/compare.ts';
export type { Distribution } from './compare/distances.ts';
export { type EnergyOptions, energyDistance, type HellingerOptions, hellinger } from './compare/distances.ts';
export type { Verdict } from './compare/verdict.ts';
export type { TaskChanges } from './grasp/compile.ts';
export type { ContactForce } from './grasp/contacts.ts';
export { type PreparedGrasp, prepareGrasp } from './grasp/grasp.ts';
export type {
  GraspPrepareOptions,
  GraspQuery,
  ObserveQuery,
  ReplayQuery,
  ScoreQuery,
} from './grasp/options.ts';
export type {
  GraspContact,
  GraspFrame,
  GraspNeighbour,
  GraspPosterior,
  GraspReplay,
  GraspResult,
  GraspSample,
  GraspScore,
  GraspScores,
  GraspStep,
  GraspTarget,
  GraspVerdict,
  Influence,
  RefinedGrasp,
  ScoredGrasp,
  Screening,
} from './grasp/result.ts';
export type { GraspTask } from './grasp/schema.ts';
export { pack } from './pack.ts';
export type { Numbers } from './planning/arrays.ts';
export type { BatchOptions, Observation, SavedWorlds, SteppedBatch } from './planning/batch-options.ts';
export type { Candidates } from './planning/candidates.ts';
export type { CostTerms } from './planning/costs.ts';
export type { CostFunction, EvaluateOptions, Evaluation } from './planning/evaluate-options.ts';
export { merge } from './remote/merge.ts';
export type { ClusterOptions, MergeOptions, Shard, Sharded } from './remote/options.ts';
export type { ReportOption } from './report/option.ts';
export type { PrepareOptions, QueryOptions, RunOptions } from './run/options.ts';
export { type PreparedScene, prepare } from './run/run.ts';
export { type SettledBed, type SettleOptions, settle } from './run/settle.ts';
