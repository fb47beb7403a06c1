/**
 * The distribution of a `pose`, in the frame that it is given in. A draw picks a hypothesis, adds the error of its covariance
 * or of the error model, and then applies one of the object's symmetries.
 */

import { composePoses, type Pose } from '../../engine/math/pose.ts';
import { compose, fromRotationVector, type Quaternion, rotate } from '../../engine/math/rotation.ts';
import type { Rows } from '../../engine/math/symmetric.ts';
import { add, distance, norm, type Vector, vectorAt } from '../../engine/math/vector.ts';
import { AXES } from '../../engine/state.ts';
import { axisNames, type Distribution, elliptical, gaussian, inlined, type Owner } from '../distributions.ts';
import type { Field } from '../field.ts';
import { readCovarianceFactor } from '../matrices.ts';
import { noisyRotation, partsOf, readQuaternion } from '../orientations.ts';
import { readNumbers, signed } from '../units.ts';
import type { MatrixSpec } from '../value-schema.ts';
import { angleBetween, choiceAmong, medoidOf, sharesOf } from '../weighted.ts';
import { correctedPosition, errorSampler, readErrorModel, sharesAt } from './error-model.ts';
import type { HypothesisSpec, PoseSpec } from './schema.ts';
import { ASYMMETRIC, readSymmetries, symmetrySampler, symmetryVariates } from './symmetries.ts';

export const numbersOf = ({ position, orientation }: Pose): number[] => [
  ...position,
  ...partsOf(orientation),
];

const readMean = ({ position, orientation }: HypothesisSpec, home: Pose, field: Field): Pose => ({
  position: vectorAt(readNumbers(position ?? home.position, signed('m'), field.at('position')), 0),
  orientation: readQuaternion(orientation ?? home.orientation, field.at('orientation')),
});

const errorVariates = (owner: string): string[] => [
  ...axisNames(`${owner}.position`),
  ...axisNames(`${owner}.orientation`),
];

/**
 * A factor of a covariance, with the rows of position first, and the variate of each column. ROS orders a covariance as
 * position then rotation, in the axes of the frame; GTSAM as rotation then position, in the body's.
 */
function readFactor(covariance: MatrixSpec, { convention }: PoseSpec, { name, field }: Owner, at = field) {
  if (!convention) throw field.at('convention').error('this is missing', 'Use one of ros, gtsam');
  const inOrder = <Entry>(six: readonly Entry[]) =>
    convention === 'ros' ? six : [...six.slice(3), ...six.slice(0, 3)];
  const factor = readCovarianceFactor(
    covariance,
    inOrder(['m', 'm', 'm', 'rad', 'rad', 'rad']),
    at.at('covariance'),
  );
  return { rows: inOrder(factor), variates: inOrder(errorVariates(name)) };
}

/** Three rows of a factor, re-expressed in the frame's axes. */
function inFrameAxes(rows: Rows, orientation: Quaternion): Rows {
  const columns = rows[0].map((_, k): Vector => rotate(orientation, [rows[0][k], rows[1][k], rows[2][k]]));
  return AXES.map((_, axis) => columns.map((column) => column[axis]));
}

function checkKeys(spec: PoseSpec, field: Field): void {
  const { hypotheses, errorModel, camera, covariance } = spec;
  const refuse = (keys: readonly (keyof PoseSpec)[], problem: string, remedy: string) => {
    const key = keys.find((key) => spec[key] !== undefined);
    if (key) throw field.at(key).error(problem, remedy);
  };
  const listed = hypotheses ? inlined(hypotheses) : [];
  if (hypotheses)
    refuse(['position', 'orientation', 'score'], 'hypotheses are given too', 'Give it in each of them');
  if (covariance || listed.some((own) => own.covariance))
    refuse(['errorModel'], 'a covariance is given too', 'Remove one of them');
  else if (spec.convention || spec.dof)
    throw field.at('covariance').error('this is missing', 'Give 6 rows of 6 numbers');
  if (errorModel && camera === undefined)
    throw field
      .at('camera')
      .error('this is missing', 'Name the camera, since an error model depends on the ray from it');
}

/** Whether a pose is exact or normal, and so has standard deviations. */
export const isGaussian = ({ hypotheses, errorModel, symmetries, dof }: PoseSpec): boolean =>
  !(hypotheses || errorModel || symmetries || dof);

/** The two halves of such a pose, correlated through the variates they share. `home` is what it leaves out. */
export function readGaussianPose(spec: PoseSpec, owner: Owner, home: Pose) {
  checkKeys(spec, owner.field);
  const { position, orientation } = readMean(spec, home, owner.field);
  const { rows, variates } = spec.covariance
    ? readFactor(spec.covariance, spec, owner)
    : { rows: Array<number[]>(6).fill([]), variates: [] };
  const [shift, turn] = [rows.slice(0, 3), rows.slice(3)].map((half) =>
    spec.convention === 'gtsam' ? inFrameAxes(half, orientation) : half,
  );
  return {
    position: gaussian(position, shift, variates),
    orientation: noisyRotation(orientation, turn, variates),
  };
}

interface Hypothesis extends Pose {
  readonly spec: HypothesisSpec;
  readonly field: Field;
}

/** The error about each hypothesis. */
interface Noise {
  readonly variates: readonly string[];
  /** Of its components. */
  readonly leastWeight: number;
  centreOf(hypothesis: Hypothesis): Pose;
  draw(hypothesis: Hypothesis, uniforms: readonly number[]): Pose;
}

function covarianceNoise(hypotheses: readonly Hypothesis[], spec: PoseSpec, owner: Owner): Noise {
  const errors = new Map<MatrixSpec | undefined, Distribution>();
  for (const {
    spec: { covariance = spec.covariance },
    spec: own,
    field,
  } of hypotheses) {
    if (!covariance || errors.has(covariance)) continue;
    const { rows, variates } = readFactor(covariance, spec, owner, own.covariance && field);
    errors.set(covariance, elliptical(Array(6).fill(0), rows, variates, spec.dof));
  }
  const variates = [...new Set([...errors.values()].flatMap((error) => error.variates))];
  return {
    variates,
    leastWeight: 1,
    centreOf: (hypothesis) => hypothesis,
    draw(hypothesis, uniforms) {
      const error = errors.get(hypothesis.spec.covariance ?? spec.covariance);
      if (!error) return hypothesis;
      const drawn = error.draw(error.variates.map((name) => uniforms[variates.indexOf(name)]));
      const [position, orientation] = [vectorAt(drawn, 0), fromRotationVector(vectorAt(drawn, 3))];
      if (spec.convention === 'gtsam') return composePoses(hypothesis, { position, orientation });
      return {
        position: add(hypothesis.position, position),
        orientation: compose(orientation, hypothesis.orientation),
      };
    },
  };
}

function estimatorNoise(
  hypotheses: readonly Hypothesis[],
  spec: NonNullable<PoseSpec['errorModel']>,
  { name, field }: Owner,
): Noise {
  const model = readErrorModel(inlined(spec), field.at('errorModel'));
  const atCamera = hypotheses.find(({ position }) => norm(position) === 0);
  if (atCamera)
    throw atCamera.field
      .at('position')
      .error('this is at the camera itself', "Give the position in the camera's frame");
  const sample = errorSampler(model);
  const used = new Set(hypotheses.map(({ spec: { score } }) => sharesAt(model, score)));
  return {
    variates: [...errorVariates(name), `${name}.errorComponent`],
    leastWeight: Math.min(...[...used].flat().filter((share) => share > 0)),
    centreOf: ({ position, orientation }) => ({ position: correctedPosition(model, position), orientation }),
    draw: (hypothesis, uniforms) => sample(hypothesis, hypothesis.spec.score, uniforms),
  };
}

/** In metres: what a radian counts for, in finding the most central of equally likely hypotheses. */
const TYPICAL_RADIUS = 0.05;

/** Any pose, as x y z of its position and then w x y z. Its centre is the likeliest hypothesis. */
export function readPose(spec: PoseSpec, owner: Owner, home: Pose): Distribution {
  const { name, field } = owner;
  checkKeys(spec, field);
  const listed: readonly HypothesisSpec[] = spec.hypotheses ? inlined(spec.hypotheses) : [spec];
  const hypotheses = listed.map((own, i): Hypothesis => {
    const at = spec.hypotheses ? field.at('hypotheses').at(i) : field;
    return { ...readMean(own, home, at), spec: own, field: at };
  });
  const shares = sharesOf(listed, field.at('hypotheses'));
  const central = medoidOf(shares, (a, b) => {
    const [one, other] = [hypotheses[a], hypotheses[b]];
    return (
      distance(one.position, other.position) +
      TYPICAL_RADIUS * angleBetween(one.orientation, other.orientation)
    );
  });
  const { likeliest, leastWeight, pick } = choiceAmong(shares, central);
  const noise = spec.errorModel
    ? estimatorNoise(hypotheses, spec.errorModel, owner)
    : covarianceNoise(hypotheses, spec, owner);
  const symmetries = spec.symmetries ? readSymmetries(spec.symmetries, field.at('symmetries')) : ASYMMETRIC;
  const symmetryAt = symmetrySampler(symmetries);

  const ofSymmetry = symmetryVariates(name, symmetries);
  const variates = [...noise.variates, ...ofSymmetry, ...(leastWeight < 1 ? [`${name}.hypothesis`] : [])];
  const nominal = numbersOf(noise.centreOf(hypotheses[likeliest]));
  const form = spec.hypotheses
    ? 'hypotheses'
    : spec.errorModel
      ? 'an error model'
      : spec.dof
        ? "Student's t distribution"
        : 'symmetries';
  return {
    nominal,
    varies: nominal.map(() => variates.length > 0),
    variates,
    irregular: { form, leastWeight: Math.min(leastWeight, noise.leastWeight) },
    draw(uniforms) {
      const [first, last] = [noise.variates.length, noise.variates.length + ofSymmetry.length];
      const seen = noise.draw(hypotheses[pick(uniforms[last] ?? 0.5)], uniforms);
      return numbersOf(composePoses(seen, symmetryAt(uniforms.slice(first, last))));
    },
  };
}
