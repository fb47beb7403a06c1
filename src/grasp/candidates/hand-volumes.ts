/** The volumes that a hand passes through, as boxes in the planners' frame: +z approaches, and x closes. */

import { transformPoint } from '../../../engine/math/pose.ts';
import { add, scale, subtract, type Vector } from '../../../engine/math/vector.ts';
import { posed } from '../../../scene/models/assembly.ts';
import { boxMesh } from '../../../spherepack/geometry/primitives.ts';
import { type Bounds, boundsOf, centerOf, pointsOf } from '../../../spherepack/mesh.ts';
import { inPlannersFrame } from '../gripper.ts';
import type { Setup } from '../model.ts';
import { FIRST_PART } from '../mounting.ts';

/** Boxes with the hand's axes. Each has six numbers: its centre, and its half sizes. */
export type HandBoxes = Float64Array;

interface Part extends Bounds {
  readonly isFinger: boolean;
}

const boxesOf = (all: readonly Bounds[]): HandBoxes =>
  Float64Array.from(
    all.flatMap((bounds) => [...centerOf(bounds), ...scale(subtract(bounds.max, bounds.min), 0.5)]),
  );

const boundsOfAll = (points: readonly Vector[]): Bounds => boundsOf(Float64Array.from(points.flat()));

function remembered<Key, Value>(known: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}

/** Openings are in metres. Without one, the hand is fully open. */
export class HandVolumes {
  private readonly parts = new Map<number | undefined, Part[]>();
  private readonly approaches = new Map<number | undefined, HandBoxes>();
  private readonly closings = new Map<string, HandBoxes>();
  /** By body of the hand: the corners of its bounding box, in its own frame. */
  private readonly corners: readonly Vector[][];

  constructor(private readonly setup: Setup) {
    this.corners = setup.bodies
      .slice(setup.firstOfHand + FIRST_PART)
      .map(({ collider }) =>
        pointsOf(boxMesh(scale(collider.halfSize, 2))).map((arm) => add(collider.center, arm)),
      );
  }

  /** Each part, drawn out backwards over the approach. The palm comes first, since it is the likeliest to be in the way. */
  approaching(opening?: number): HandBoxes {
    return remembered(this.approaches, opening, () =>
      boxesOf(
        this.partsAt(opening)
          .toSorted((a, b) => Number(a.isFinger) - Number(b.isFinger))
          .map(({ min, max }) => ({ min: subtract(min, [0, 0, this.setup.protocol.approach]), max })),
      ),
    );
  }

  /** Each part of the fingers, on its way from one opening to another. */
  closing(from: number, to: number): HandBoxes {
    return remembered(this.closings, `${from} ${to}`, () => {
      const closed = this.partsAt(to);
      return boxesOf(
        this.partsAt(from).flatMap(({ min, max, isFinger }, i) =>
          isFinger ? boundsOfAll([min, max, closed[i].min, closed[i].max]) : [],
        ),
      );
    });
  }

  private partsAt(opening: number | undefined): Part[] {
    const { gripper } = this.setup;
    return remembered(this.parts, opening, () => {
      const { coordinates } = gripper.postureOf({ opening });
      return posed(gripper.assembly, coordinates, inPlannersFrame(gripper)).bodies.flatMap((part, i) => {
        const bounds = boundsOfAll(this.corners[i].map((corner) => transformPoint(part, corner)));
        return part.collides ? { ...bounds, isFinger: gripper.fingers[i] > 0 } : [];
      });
    });
  }
}
