/** The only constants of the score that mechanics does not give. docs/grasp-scores.md says what they were fitted to. */

export interface Fitted {
  /** In metres: the error of the geometry, which is added to the standard deviation of every length. */
  readonly lengthError: number;
  /** The error of every limit of friction, as the standard deviation of its logarithm. */
  readonly limitError: number;
  /** In metres: how far the fingertips must pass an object's surface to grip it. */
  readonly bite: number;
  /** A finger slides off a surface whose slope, in radians, exceeds the angle of friction by this much. */
  readonly glancing: number;
  /** In radians: by how much a pad's cone of friction seems wider, since the object turns and the surface is only sampled. */
  readonly cone: number;
  /** The share of the angle to the closing axis that two opposite faces lose as the object turns between the pads. */
  readonly alignment: number;
  /** In metres: how far from flat a surface may be and still be part of a pad's contact patch. */
  readonly flatness: number;
  /** The share of a wedge's slope that is left once the object has turned between the pads. */
  readonly wedge: number;
  /** The share of objects that stay in the hand when they pivot freely about the closing axis. */
  readonly pivotSurvival: number;
  /** The share of grasps that hold although the fingers close on a loose neighbour too. */
  readonly neighbourSurvival: number;
  /** In radians: the slope at which a surface ends, for the lip of a suction cup. */
  readonly sealSlope: number;
}

export const FITTED: Fitted = {
  lengthError: 0.002,
  limitError: 0.225,
  bite: 0.0007,
  glancing: 0.2,
  cone: 0.18,
  alignment: 0.9,
  flatness: 0.00055,
  wedge: 0.55,
  pivotSurvival: 0.85,
  neighbourSurvival: 0.7,
  sealSlope: 0.75,
};
