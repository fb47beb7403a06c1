/** The only constants of the score that mechanics does not give. docs/grasp-scores.md says what they were fitted to. */

export interface Fitted {
  /** In metres: the error of the geometry, which is added to the standard deviation of every length. */
  readonly lengthError: number;
  /** In metres: the further error of where the face begins on which a pad can hold. */
  readonly captureError: number;
  /** The error of every limit of friction, as the standard deviation of its logarithm. */
  readonly limitError: number;
  /** In metres: how far the fingertips must pass an object's surface to grip it. */
  readonly bite: number;
  /** In metres: by how much a part of the hand may overlap an edge, and still slip past it. */
  readonly graze: number;
  /** A finger slides off a surface whose slope, in radians, exceeds the angle of friction by this much. */
  readonly glancing: number;
  /** In radians: by how much a pad's cone of friction seems wider, since the object turns and the surface is only sampled. */
  readonly cone: number;
  /** In metres: how far from flat a surface may be and still be part of a pad's contact patch. */
  readonly flatness: number;
  /** The share of a wedge's slope that is left once the object has turned between the pads. */
  readonly wedge: number;
  /** The share of a free pendulum's load that an object has while it pivots between the pads, and the error of the limit then. */
  readonly swing: number;
  readonly pivotError: number;
  /** The share of grasps that hold although the hand pushes a loose neighbour sideways, or closes on it too. */
  readonly neighbourSurvival: number;
  /** In radians: the slope at which a surface ends, for the lip of a suction cup. */
  readonly sealSlope: number;
  /** How much a surface's unevenness under the lip changes as the cup moves across it, per unit of its slope. */
  readonly sealChange: number;
}

export const FITTED: Fitted = {
  lengthError: 0.0013,
  captureError: 0.003,
  limitError: 0.4,
  bite: 0.0007,
  graze: 0.002,
  glancing: 0.55,
  cone: 0.3,
  flatness: 0.0004,
  wedge: 0.5,
  swing: 0.85,
  pivotError: 0.6,
  neighbourSurvival: 0.7,
  sealSlope: 0.91,
  sealChange: 2,
};
