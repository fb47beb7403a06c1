/** Refines a grasp, or one waypoint of its plan: what an offset from it means, and what each sample shows of its neighbours. */

import { standardDeviation } from 'simple-statistics';
import { composePoses, invertPose, type Pose, transformPoint } from '../../engine/math/pose.ts';
import { compose, fromRotationVector, rotate, rotationBetween } from '../../engine/math/rotation.ts';
import { add, norm, subtract, vectorAt } from '../../engine/math/vector.ts';
import type { Values } from '../../engine/model.ts';
import { optionField } from '../../sampling/options.ts';
import {
  EXPLORATION,
  findNearby,
  gainOf,
  type Neighbourhood,
  type Offset,
  searchBudget,
} from '../../sampling/reweighting.ts';
import type { Evaluation } from './evaluation.ts';
import { padFrameOf } from './margins.ts';
import type { GraspModel, Setup } from './model.ts';
import { shiftOf } from './neighbours.ts';
import type { Grasp } from './poses.ts';
import type { RefinedGrasp } from './result.ts';
import { succeeded } from './rules.ts';
import type { GraspSampler } from './sampler.ts';

/** In radians. */
const GROSS_TURN = Math.PI / 4;

/** What may be varied about a grasp. */
interface Variation {
  readonly exploration: readonly number[];
  /** In the world. */
  graspAt(offset: Offset): Grasp;
  /** The offset that a sample carried out, when it was given `commanded`. */
  actualOf(commanded: Offset, values: Values): Offset;
}

/** An offset is a shift of the point between the pads, and a rotation vector about it, in the world's axes. */
function poseVariation(setup: Setup, model: GraspModel, grasp: Grasp): Variation {
  const { gripper, shapes, firstOfHand } = setup;
  const pads = transformPoint(grasp, [0, 0, gripper.padDistance]);
  function graspAt(offset: Offset): Grasp {
    const orientation = compose(fromRotationVector(vectorAt(offset, 3)), grasp.orientation);
    const back = rotate(orientation, [0, 0, -gripper.padDistance]);
    return { ...grasp, position: add(add(pads, vectorAt(offset, 0)), back), orientation };
  }
  // An error in the object's pose is as good as the opposite one in the hand's, unless there is something else to hit.
  // A flip, a symmetry or a false detection is no such error: it says nothing of the grasps nearby.
  const isAlone = shapes.slice(0, firstOfHand).filter(({ shape }) => shape.type !== 'plane').length === 1;
  return {
    exploration: [...Array(3).fill(EXPLORATION.length), ...Array(3).fill(EXPLORATION.angle)],
    graspAt,
    actualOf(commanded, values) {
      const attempt = model.attempt(values, graspAt(commanded));
      const [drawn, nominal] = [attempt.world.bodies[attempt.object], model.nominal[attempt.object]];
      const isNear =
        norm(rotationBetween(nominal.orientation, drawn.orientation)) < GROSS_TURN &&
        shiftOf(nominal, drawn) < setup.bodies[attempt.object].collider.radius + gripper.stroke;
      const inWorld = padFrameOf(setup, attempt);
      const hand =
        isAlone && isNear ? composePoses(nominal, composePoses(invertPose(drawn), inWorld)) : inWorld;
      return [...subtract(hand.position, pads), ...rotationBetween(grasp.orientation, hand.orientation)];
    },
  };
}

export function checkWaypoint({ protocol }: Setup, waypoint: number): void {
  const { length } = protocol.waypoints;
  if (waypoint >= length)
    throw optionField('waypoint').error(
      `the protocol has no waypoint ${waypoint}`,
      length > 0 ? `Give one from 0 to ${length - 1}` : 'Remove it, or give the task waypoints',
    );
  // The protocol says why, if this one cannot move.
  const position = add(protocol.waypoints[waypoint].position, [0, 0, EXPLORATION.length]);
  const waypoints = protocol.waypoints
    .slice(0, waypoint + 1)
    .map((_, i) => (i === waypoint ? { position } : {}));
  protocol.planOf({ waypoints }, optionField('waypoint'));
}

/**
 * An offset is a shift of the waypoint. A sample's errors move the whole plan and not that alone, so they say nothing of its
 * neighbours, and the exploration must be as wide as they are.
 */
function waypointVariation(setup: Setup, grasp: Grasp, index: number, errors: readonly Offset[]): Variation {
  const own = setup.protocol.waypoints.map((_, i) => grasp.waypoints?.[i] ?? {});
  const position = own[index].position ?? setup.protocol.waypoints[index].position;
  const spreads = [0, 1, 2].map((axis) => standardDeviation(errors.map((error) => error[axis])));
  return {
    exploration: Array(3).fill(Math.max(EXPLORATION.length, ...spreads)),
    graspAt: (offset) => ({
      ...grasp,
      waypoints: own.with(index, { ...own[index], position: add(position, vectorAt(offset, 0)) }),
    }),
    actualOf: (commanded) => commanded,
  };
}

export interface RefineSettings {
  /** The grasp as the task gives it. */
  readonly stated: Pose;
  readonly waypoint: number | undefined;
  /** For each score. */
  readonly samples: number;
}

/** It starts from the samples that the sampler has given the grasp. */
export async function refineGrasp(
  evaluation: Evaluation,
  setup: Setup,
  { statistics, steps }: GraspSampler,
  index: number,
  { stated, waypoint, samples }: RefineSettings,
): Promise<RefinedGrasp> {
  const { model } = evaluation;
  const grasp = evaluation.grasps[index];
  const outcomes = Array.from(statistics[index].firstOutcomes);
  const actualsOf = ({ exploration, actualOf }: Variation, count: number): Offset[] => {
    const none = exploration.map(() => 0);
    return Array.from({ length: count }, (_, sample) => actualOf(none, evaluation.valuesOf(sample)));
  };
  const ofPose = poseVariation(setup, model, grasp);
  const variation =
    waypoint === undefined ? ofPose : waypointVariation(setup, grasp, waypoint, actualsOf(ofPose, samples));

  const neighbourhood: Neighbourhood = {
    exploration: variation.exploration,
    async observe(requests) {
      const inputs = requests.map(({ offset, sample }) => ({
        grasp: variation.graspAt(offset),
        values: evaluation.valuesOf(sample),
      }));
      return (await evaluation.trialsOf(inputs, steps.halvingsOf(index, 0))).map((trial, i) => ({
        succeeded: trial.outcome && succeeded(trial),
        offset: variation.actualOf(requests[i].offset, inputs[i].values),
      }));
    },
  };
  const before = evaluation.faults.total;
  evaluation.extend(searchBudget(samples) + 2 * samples);
  const known = actualsOf(variation, outcomes.length).map((offset, sample) => ({
    offset,
    succeeded: outcomes[sample],
  }));
  const offset = await findNearby(neighbourhood, known, { samples, seed: evaluation.options.seed ?? 0 });
  const stepError = steps.summaryOf(index, 1).step.error ?? 0;
  const gain = await gainOf(neighbourhood, offset, { samples, stepError });

  const found = variation.graspAt(offset);
  const isMoved = waypoint === undefined && offset.some((x) => x !== 0);
  const { position, orientation } = isMoved
    ? composePoses(stated, composePoses(invertPose(grasp), found))
    : stated;
  return {
    grasp: { ...found, position, orientation },
    shift: norm(vectorAt(offset, 0)),
    turn: Math.hypot(...offset.slice(3)),
    ...gain,
    rollouts: evaluation.faults.total - before,
  };
}
