/** What a grasp's interval does and does not cover, in a sentence that goes with every result. */

/** From `galton experiment graspa`, with nothing fitted: its last and first fifths of the reliability plot. */
const REAL_PANDA = { trials: 320, heldOverFourFifths: 0.8, heldUnderOneFifth: 0.27 };

const percent = (share: number): string => `${Math.round(100 * share)}%`;

/** `calibratedTrials` is how many a calibration was fitted to, if there is one. */
export function caveatOf(calibratedTrials: number | undefined): string {
  if (calibratedTrials !== undefined)
    return `Calibrated to ${calibratedTrials} trials of a real robot. The intervals include the uncertainty of that fit.`;
  const { trials, heldOverFourFifths, heldUnderOneFifth } = REAL_PANDA;
  return `The intervals are about the model, not your robot: in ${trials} trials on a real Panda, ${percent(heldOverFourFifths)} of the grasps rated over 80% held, and ${percent(heldUnderOneFifth)} of those under 20%. See galton calibrate --trials.`;
}
