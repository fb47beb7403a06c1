/** What one image's estimates say of the scene: which bodies there are, which way is up, and where the table is. */

import { median } from 'simple-statistics';
import { composePoses, type Pose, rotationOfAxes, transformPoint } from '../../engine/math/pose.ts';
import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { invert, rotate, rotationBetween } from '../../engine/math/rotation.ts';
import { add, distance, dot, normalize, subtract, vectorAt, ZERO } from '../../engine/math/vector.ts';
import { ERROR_UNIFORMS, type ErrorModel, errorSampler } from '../../scene/poses/error-model.ts';
import { medoidOf } from '../../scene/weighted.ts';
import { robustSd } from '../../spherepack/cloud/points.ts';
import { frameAbout } from '../../spherepack/geometry/samples.ts';
import { boundsOf, centroidOf, type Mesh } from '../../spherepack/mesh.ts';
import { byScore, type SeenPose } from './seen-pose.ts';

/** One body. */
export interface Instance {
  readonly object: number;
  /** The most confident first. */
  readonly hypotheses: readonly SeenPose[];
}

/**
 * Two bodies are about their thickness apart or more, so an estimate within half that of a more confident one is another
 * hypothesis of the same body. So is any that would make more than `most` bodies of one object.
 */
export function instancesAmong(
  poses: readonly SeenPose[],
  meshes: ReadonlyMap<number, Mesh>,
  most = Infinity,
): Instance[] {
  return [...meshes].flatMap(([object, { vertices }]) => {
    const { min, max } = boundsOf(vertices);
    const thickness = Math.min(...subtract(max, min));
    const bodies: SeenPose[][] = [];
    for (const pose of byScore(poses.filter((own) => own.object === object))) {
      const distances = bodies.map(([best]) => distance(best.position, pose.position));
      const nearest = Math.min(...distances);
      if (nearest >= thickness / 2 && bodies.length < most) bodies.push([pose]);
      else bodies[distances.indexOf(nearest)].push(pose);
    }
    return bodies.map((hypotheses) => ({ object, hypotheses }));
  });
}

/** In proportion to the scores. If any is negative they are taken for logarithms. */
export function weightsOf(hypotheses: readonly SeenPose[]): number[] {
  const scores = hypotheses.map(({ score = 1 }) => score);
  return scores[0] > 0 && scores.every((score) => score >= 0)
    ? scores
    : scores.map((score) => Math.exp(score - scores[0]));
}

/** The cosine of 20°. An object that leans more than that from the others is not standing, or was seen wrongly. */
const UPRIGHT = 0.94;

/** BOP's models have z up when they stand. This is the camera's pose in a world in which most of them do, centred on it. */
export function cameraAmongUpright(instances: readonly Instance[]): Pose {
  const axes = instances.map(({ hypotheses: [best] }) => rotate(best.orientation, [0, 0, 1]));
  const typical =
    axes[
      medoidOf(
        axes.map(() => 1 / axes.length),
        (a, b) => distance(axes[a], axes[b]),
      )
    ];
  const up = normalize(axes.filter((axis) => dot(axis, typical) > UPRIGHT).reduce(add));
  return { position: ZERO, orientation: invert(rotationOfAxes(...frameAbout(up))) };
}

/** The median height of the bodies' lowest points, which a few wrong estimates do not move. */
export function tableHeightOf(
  instances: readonly Instance[],
  meshes: ReadonlyMap<number, Mesh>,
  camera: Pose,
): number {
  const bottoms = instances.map(({ object, hypotheses: [best] }) => {
    const { position, orientation } = composePoses(camera, best);
    const [up, vertices] = [rotate(invert(orientation), [0, 0, 1]), meshes.get(object)?.vertices ?? []];
    let lowest = Infinity;
    for (let i = 0; i < vertices.length; i += 3) lowest = Math.min(lowest, dot(up, vectorAt(vertices, i)));
    return position[2] + lowest;
  });
  return median(bottoms);
}

/** Of each estimate's error. */
const DRAWS = 256;

/** How a table that was put under the estimates may be off, in metres and radians. */
export interface TableError {
  /** Beneath the middle of the bodies, where a tilt does not move it. */
  readonly center: readonly [x: number, y: number];
  readonly height: { readonly mean: number; readonly sd: number };
  readonly tilt: number;
}

/** By the same medians of the errors that the model draws. The deviations are robust ones, since the errors have heavy tails. */
export function tableErrorOf(instances: readonly Instance[], camera: Pose, model: ErrorModel): TableError {
  const sample = errorSampler(model);
  const errors = Array.from({ length: DRAWS }, (_, draw) => {
    const ofBodies = instances.map(({ hypotheses: [best] }, body) => {
      const key = keyOf('table', draw, body);
      const uniforms = Array.from({ length: ERROR_UNIFORMS }, (_, i) => randomUniform(key, i));
      const [seen, truth] = [best, sample(best, best.score, uniforms)].map((pose) =>
        composePoses(camera, pose),
      );
      const [tilt] = rotationBetween(seen.orientation, truth.orientation);
      return { height: truth.position[2] - seen.position[2], tilt };
    });
    return {
      height: median(ofBodies.map(({ height }) => height)),
      tilt: median(ofBodies.map(({ tilt }) => tilt)),
    };
  });
  const heights = errors.map(({ height }) => height);
  const mean = median(heights);
  const [x, y] = centroidOf(instances.map(({ hypotheses: [best] }) => transformPoint(camera, best.position)));
  return {
    center: [x, y],
    height: { mean, sd: robustSd(heights.map((height) => height - mean)) },
    tilt: robustSd(errors.map(({ tilt }) => tilt)),
  };
}
