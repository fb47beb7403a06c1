/** What the generators of candidates share: an object among its neighbours, and the choice of those with the most room. */

import { invertPose, type Pose, transformPoint } from '../../../engine/math/pose.ts';
import { rotate } from '../../../engine/math/rotation.ts';
import { type SurfacePoint, surfaceSampler } from '../../../spherepack/geometry/samples.ts';
import type { GraspModel, Setup } from '../model.ts';
import type { Grasp } from '../poses.ts';
import { BEST_GRADE, type Clutter } from './clearance.ts';
import type { HandVolumes } from './hand-volumes.ts';
import { rayCaster, type Surfaces } from './surface.ts';

/** What the searches on all the objects of a task share. */
export interface Scene {
  readonly setup: Setup;
  readonly model: GraspModel;
  readonly surfaces: Surfaces;
  readonly clutter: Clutter;
  readonly volumes: HandVolumes;
}

const placedAt = <Point extends SurfacePoint>(pose: Pose, own: Point): Point => ({
  ...own,
  point: transformPoint(pose, own.point),
  normal: rotate(pose.orientation, own.normal),
});

/** An object's surface at its mean pose in the world: evenly spread points of it, and the places where a ray leaves it. */
export function surfaceInWorld({ model, surfaces }: Scene, object: number) {
  const [pose, tree] = [model.nominal[object], surfaces[object]()];
  const [inverse, pointAt, exitsOf] = [invertPose(pose), surfaceSampler(tree.mesh), rayCaster(tree)];
  return {
    pointAt: (index: number): SurfacePoint => placedAt(pose, pointAt(index)),
    exitsOf: (...[from, direction, range]: Parameters<typeof exitsOf>) =>
      exitsOf(transformPoint(inverse, from), rotate(inverse.orientation, direction), range).map((exit) =>
        placedAt(pose, exit),
      ),
  };
}

export interface Graded {
  /** In the world. */
  readonly grasp: Grasp;
  /** An index into `MARGINS`: the widest by which it clears everything. */
  readonly grade: number;
  /** The torque of the object's weight over what the grasp can bear, where that is known. */
  readonly overload?: number;
}

/** Twice the torque that a grasp can bear costs it as much as this many grades. */
const GRADES_PER_DOUBLING = 2;

const meritOf = ({ grade, overload = 0 }: Graded): number =>
  grade - GRADES_PER_DOUBLING * Math.log2(Math.max(1, overload));

/** So many points of the surface are tried for each candidate that is wanted, as if at least so many were. */
const TRIES = { perGrasp: 40, leastGrasps: 50 };
/** The search ends once so many points for each candidate have had a grasp, whatever its grade. */
const CHOICE = 4;

/**
 * Up to `count` candidates, those with the most room that are near enough to balance, in the order in which they were found. `graspAt` gives the best at a
 * point of the surface.
 */
export function roomiest(count: number, graspAt: (index: number) => Graded | undefined): Grasp[] {
  const found: Graded[] = [];
  const tries = TRIES.perGrasp * Math.max(count, TRIES.leastGrasps);
  let perfect = 0;
  for (let index = 0; index < tries && perfect < count && found.length < CHOICE * count; index++) {
    const graded = graspAt(index);
    if (graded) found.push(graded);
    perfect += Number(graded !== undefined && meritOf(graded) === BEST_GRADE);
  }
  const kept = new Set(found.toSorted((a, b) => meritOf(b) - meritOf(a)).slice(0, count));
  return found.filter((graded) => kept.has(graded)).map(({ grasp }) => grasp);
}
