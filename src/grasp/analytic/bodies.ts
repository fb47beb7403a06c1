/** The modes of a task's bodies, each with the sphere tree of its surface, and the loose ones where they come to rest. */

import { invertPose, transformPoint } from '../../../engine/math/pose.ts';
import { distance, type Vector } from '../../../engine/math/vector.ts';
import { drawnShape } from '../../../spherepack/collision/build.ts';
import { hullVertices } from '../../../spherepack/collision/hull.ts';
import type { Sphere } from '../../../spherepack/geometry/sphere-index.ts';
import { boundsOf, centroidOf, diagonalOf, type Mesh, surfaceArea } from '../../../spherepack/mesh.ts';
import { meshOf } from '../candidates/surface.ts';
import type { GraspModel, Setup } from '../model.ts';
import { type Belief, beliefOf, type Mode } from './belief.ts';
import type { HandShape } from './hand-shape.ts';
import { type Rest, restOf } from './rest.ts';
import { partWithin, sampleSurface } from './surface-sample.ts';
import { SurfaceTree } from './surface-tree.ts';
import { axesOf, type Placement } from './view.ts';

/** Points are so many to a pad's width, and to a body's diagonal, unless that makes over so many. */
const DENSITY = { perPad: 3, perBody: 12, most: 10_000 };

/** Dimensions that differ by less than this share have one surface. */
const SAME_SIZE = 0.002;

interface Sampled {
  readonly surface: SurfaceTree;
  /** In its own frame. */
  readonly corners: readonly Vector[];
}

function sampled(mesh: Mesh, padWidth: number): Sampled[] {
  if (mesh.triangles.length === 0) return [];
  const wanted = Math.min(padWidth / DENSITY.perPad, diagonalOf(boundsOf(mesh.vertices)) / DENSITY.perBody);
  const spacing = Math.max(wanted, Math.sqrt(surfaceArea(mesh) / DENSITY.most));
  const points = sampleSurface(mesh, spacing);
  return [
    {
      surface: new SurfaceTree(points, spacing),
      corners: hullVertices(
        points.map(({ point }) => point),
        spacing,
      ),
    },
  ];
}

/** By task, and then by body, shape and size. They outlive a query's changes. */
const known = new WeakMap<Setup, Map<string, Sampled[]>>();

/** So many are kept for a task. */
const MAX_KNOWN = 256;

export interface Bodies extends Omit<Belief, 'bodies'>, Rest {
  /** By body, and empty for a solid. */
  readonly planes: readonly (readonly Placement[])[];
}

export function bodiesOf(setup: Setup, model: GraspModel, shape: HandShape): Bodies {
  const { gripper, protocol } = setup;
  const belief = beliefOf(setup, model, shape.pad);
  const { tips, bounds } = shape.at(gripper.stroke);
  // How far from a loose body any part of the hand can be, and the finest detail of the hand.
  const reach = protocol.approach + diagonalOf(bounds);
  const padWidth = gripper.cup?.radius ?? Math.min(tips[0].max[1] - tips[0].min[1], gripper.stroke / 2);
  const radiusOf = (index: number, { body }: Mode): number =>
    setup.bodies[index].collider.radius * Math.max(...body.stretch);
  const loose = setup.loose.flatMap((index) =>
    belief.bodies[index].map((mode): Sphere => ({ center: mode.center, radius: radiusOf(index, mode) })),
  );
  const center = centroidOf(loose.map((sphere) => sphere.center));
  const radius = reach + Math.max(...loose.map((sphere) => distance(sphere.center, center) + sphere.radius));
  const surfaces = known.get(setup) ?? new Map<string, Sampled[]>();
  known.set(setup, surfaces);

  /** Of a body that is larger than the region where the hand can be, such as a floor, only that part is sampled. */
  function surfaceOf(index: number, mode: Mode): Sampled[] {
    const { body } = mode;
    const whole = () => meshOf(drawnShape(setup.shapes[index].shape, body), body.stretch);
    const region = radiusOf(index, mode) > radius && {
      center: transformPoint(invertPose(mode), center),
      radius,
    };
    const sizes = body.stretch.map((ratio) => Math.round(Math.log(ratio) / SAME_SIZE));
    const place = region && [...region.center, radius].map((length) => Math.round(length / padWidth));
    const key = `${index} ${body.alternative} ${sizes} ${place}`;
    const found = surfaces.get(key) ?? sampled(region ? partWithin(whole(), region) : whole(), padWidth);
    if (surfaces.size >= MAX_KNOWN) surfaces.clear();
    surfaces.set(key, found);
    return found;
  }

  function placed(mode: Mode): Placement {
    const { turnVariance, sizeVariance, orientation } = mode;
    // A turn moves the edges of a pad against its middle.
    const turning = turnVariance * (padWidth / 2) ** 2;
    return { ...mode, axes: axesOf(orientation), extraVariance: sizeVariance + turning };
  }

  const isPlane = (index: number): boolean => setup.shapes[index].shape.type === 'plane';
  const planes = belief.bodies.map((modes, index) => (isPlane(index) ? modes.map(placed) : []));
  const solids = belief.bodies.map((modes, index) =>
    (isPlane(index) ? [] : modes).flatMap((mode) =>
      surfaceOf(index, mode).map(({ surface, corners }) => ({
        ...placed(mode),
        surface,
        corners: corners.map((corner) => transformPoint(mode, corner)),
      })),
    ),
  );
  return { ...belief, planes, ...restOf(setup, solids, planes) };
}
