/** The only constants of the score that mechanics does not give. scripts/fit-scores.ts fits them, and prints this table. */

export const FITTED = {
  /** In metres: the error of the geometry, which is added to the standard deviation of every length. */
  lengthError: 0.0013,
  /** In metres: the further error of the edges of a face on which a pad can hold, across the approach and along it. */
  captureError: 0.0036,
  depthError: 0.0028,
  /** The error of a limit of force or torque, as the standard deviation of its logarithm. */
  limitError: 0.4,
  /** The same for sliding: of an object between the pads, and of the fingers over a table. */
  slidingError: 0.43,
  /** In metres: by how much a part of the hand may overlap an edge, and still slip past it. */
  graze: 0.0022,
  /** A finger slides off a surface whose slope, in radians, exceeds the angle of friction by this much. */
  glancing: 0.6,
  /** In radians: by how much a pad's cone of friction seems wider, since the object turns and the surface is only sampled. */
  cone: 0.26,
  /** In radians: the slope beyond which an object creeps out from between the pads while it pivots. */
  crest: 0.47,
  /** In metres: how far from flat a surface may be and still be part of a pad's contact patch. */
  flatness: 0.00017,
  /** In metres: how far from a pad's edge the slope under it still counts. */
  slopeReach: 0.0093,
  /** The share of its faces' slope that pushes an object out from between the pads. */
  wedge: 0.71,
  /** The factor on that slope while it pivots, when friction is spent on the twist, and the error of the limit then. */
  creep: 2.3,
  pivotError: 0.62,
  /** In metres: how far an object sinks between the pads as it pivots. Its error is as large. */
  sag: 0.0045,
  /** In radians: the error of the turn at which it meets the palm. */
  turnError: 0.21,
  /** The share of grasps that hold although the hand pushes a loose neighbour sideways, or closes on it too. */
  neighbourSurvival: 0.75,
  /** The error of a surface's slope under the lip of a suction cup. */
  slopeError: 0.092,
};

export type Fitted = Readonly<typeof FITTED>;
