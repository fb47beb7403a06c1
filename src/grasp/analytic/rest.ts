/** Lets loose bodies that are stated above their supports fall straight onto them, as they do in a rollout before the hand comes. */

import { add, dot, norm, scale, subtract, type Vector, ZERO } from '../../../engine/math/vector.ts';
import { frameAbout } from '../../../spherepack/geometry/samples.ts';
import { boundsOf } from '../../../spherepack/mesh.ts';
import { extentAlong } from '../extent.ts';
import type { Setup } from '../model.ts';
import { SETTLING } from '../support.ts';
import { Points } from './surface-tree.ts';
import { inFrameOf, type Placement, type Solid, transformOf } from './view.ts';

export interface Rest {
  /** By body, and empty for a plane. */
  readonly solids: readonly (readonly Solid[])[];
  /** The bodies that would fall too far to say where they end, at their likeliest pose. They are left as stated. */
  readonly unsupported: ReadonlySet<number>;
}

/** A surface whose normal has less than this upwards bears nothing. */
const LEVEL = 0.3;

const [own, below] = [new Points(), new Points()];

/** Of another body's modes, the one that is most often drawn with this one. */
function companionOf<Other extends Placement>({ members }: Placement, modes: readonly Other[]): Other {
  const shared = modes.map((other) => [...members].filter((draw) => other.members.has(draw)).length);
  return modes[shared.indexOf(Math.max(...shared))];
}

/** It is negative if the body starts inside the plane, which then pushes it out. */
function gapToPlane({ shapes, protocol }: Setup, index: number, solid: Solid, plane: Placement): number {
  const normal = plane.axes[2];
  const upwards = dot(normal, protocol.up);
  if (upwards < LEVEL) return Infinity;
  const { position, orientation, body } = solid;
  const depth = extentAlong(scale(normal, -1), shapes[index].shape, { ...body, position, orientation });
  return (-depth - dot(normal, plane.position)) / upwards;
}

/** From the lower side of one solid down to the tangent planes of the other's points. Bodies that overlap have none. */
function gapToSolid(up: Vector, solid: Solid, other: Solid): number {
  const frame = { position: ZERO, axes: frameAbout(up) };
  const [upper, lower] = [transformOf(frame, solid), transformOf(frame, other)];
  const { min, max } = boundsOf(Float64Array.from(other.corners.flatMap((at) => inFrameOf(frame, at))));
  const { spacing } = other.surface;
  const over = {
    min: subtract(min, [spacing, spacing, spacing]),
    max: add(max, [spacing, spacing, spacing + SETTLING]),
  };
  solid.surface.gather(upper, over, own);
  let gap = Infinity;
  for (let i = 0; i < own.count; i++) {
    if (own.nz[i] > -LEVEL) continue;
    const point: Vector = [own.x[i], own.y[i], own.z[i]];
    const column = {
      min: subtract(point, [spacing, spacing, SETTLING]),
      max: add(point, [spacing, spacing, SETTLING / 2]),
    };
    other.surface.gather(lower, column, below);
    for (let k = 0; k < below.count; k++) {
      if (below.nz[k] < LEVEL) continue;
      const offset = subtract(point, [below.x[k], below.y[k], below.z[k]]);
      gap = Math.min(gap, dot(offset, [below.nx[k], below.ny[k], below.nz[k]]) / below.nz[k]);
    }
  }
  return Math.max(0, gap);
}

const shifted = (solid: Solid, shift: Vector): Solid => ({
  ...solid,
  position: add(solid.position, shift),
  center: add(solid.center, shift),
  centerOfMass: add(solid.centerOfMass, shift),
  corners: solid.corners.map((corner) => add(corner, shift)),
});

/** Both lists go by body. The lowest falls first, so that a stack closes up. */
export function restOf(
  setup: Setup,
  stated: Rest['solids'],
  planes: readonly (readonly Placement[])[],
): Rest {
  const { up, gravity } = setup.protocol;
  const [solids, unsupported] = [[...stated], new Set<number>()];
  const bottomOf = (body: number): number => Math.min(...stated[body][0].corners.map((at) => dot(at, up)));
  const falling = norm(gravity) > 0 ? setup.loose.toSorted((a, b) => bottomOf(a) - bottomOf(b)) : [];
  for (const body of falling)
    solids[body] = stated[body].map((solid, mode) => {
      const gaps = solids.map((others, i) => {
        if (planes[i].length > 0) return gapToPlane(setup, body, solid, companionOf(solid, planes[i]));
        return i === body || others.length === 0
          ? Infinity
          : gapToSolid(up, solid, companionOf(solid, others));
      });
      const fall = Math.min(...gaps);
      if (fall > SETTLING && mode === 0) unsupported.add(body);
      return Math.abs(fall) > SETTLING ? solid : shifted(solid, scale(up, -fall));
    });
  return { solids, unsupported };
}
