/**
 * Scores grasps in closed form. For each mode of the object (belief.ts), three chances from Gaussian margins are multiplied:
 *
 * - clearance: nothing keeps the hand from its grasp by more than the grip can spare (clearance.ts);
 * - capture: the pads or the lip land where they can hold;
 * - friction: they bear the protocol's loads (jaws.ts or cup.ts, for both).
 */

import { composePoses, invertPose, type Pose } from '../../../engine/math/pose.ts';
import { compose } from '../../../engine/math/rotation.ts';
import { add, dot, norm, scale } from '../../../engine/math/vector.ts';
import type { Bounds } from '../../../spherepack/mesh.ts';
import { inPlannersFrame } from '../gripper.ts';
import { objectOf, type Setup } from '../model.ts';
import type { Grasp } from '../poses.ts';
import type { GraspScore } from '../result.ts';
import type { Bodies } from './bodies.ts';
import { leastMarginFrom, sweep } from './clearance.ts';
import { SuctionCup } from './cup.ts';
import { FITTED, type Fitted } from './fitted.ts';
import type { HandShape } from './hand-shape.ts';
import type { Approach, Hold } from './hold.ts';
import { Jaws } from './jaws.ts';
import { loadsOf } from './loads.ts';
import { chanceOf } from './margins.ts';
import { type Plane, PlaneContacts } from './planes.ts';
import { axesOf, type Hand, inWorldOf, viewOf } from './view.ts';

export class Scorer {
  private readonly grip: Jaws | SuctionCup;
  private readonly loads: ReturnType<typeof loadsOf>;
  /** The planners' frame, in the hand's. */
  private readonly frame: Pose;
  /** By body: how far it may keep the hand back, before the arm stops or the task forbids it. */
  private readonly tolerances: readonly number[];
  private readonly planes: readonly Plane[];

  constructor(
    private readonly setup: Setup,
    readonly bodies: Bodies,
    private readonly shape: HandShape,
    private readonly fitted: Fitted = FITTED,
  ) {
    const { gripper, rules } = setup;
    this.grip = gripper.cup ? new SuctionCup(setup, gripper.cup, fitted) : new Jaws(setup, shape, fitted);
    this.loads = loadsOf(setup);
    this.frame = invertPose(inPlannersFrame(gripper));

    const { stop, stiffness, force } = bodies.wrist;
    this.tolerances = bodies.solids.map((_, index) => {
      const forbidden = rules.forbidden.filter(({ body }) => body === setup.bodies[index].name);
      return Math.min(stop, ...forbidden.map(({ above }) => above)) / stiffness;
    });
    const fingerForce = gripper.forceAt?.(gripper.stroke) ?? bodies.force;
    this.planes = bodies.planes.flatMap((modes, body) => {
      if (modes.length === 0) return [];
      // Fingers that press on it with more than this cannot slide to close.
      const jamming = gripper.cup ? Infinity : (2 * fingerForce) / modes[0].friction.median;
      return {
        modes,
        tolerance: Math.min(this.tolerances[body], jamming < force ? jamming / stiffness : Infinity),
        jamming: jamming / stiffness,
      };
    });
  }

  /** `grasp` is in the world. */
  scoreOf(grasp: Grasp): GraspScore {
    const { setup, bodies, tolerances } = this;
    const target = objectOf(setup, grasp);
    const outline = this.shape.at(this.openingOf(grasp));
    const aimed = this.handAt(grasp);
    const planes = new PlaneContacts(
      this.planes,
      aimed,
      outline,
      setup.protocol.approach,
      this.fitted.slidingError,
    );
    const { axes, position, pads, errors, extraVariance } = aimed;
    const shift = inWorldOf(aimed, planes.deflection);
    const hand = { position: add(position, shift), axes, pads: add(pads, shift), errors, extraVariance };
    const loads = this.loads(hand);

    let score = 0;
    const terms = { clearance: 0, capture: 0, friction: 0 };
    for (const object of bodies.solids[target]) {
      const view = viewOf(hand, object);
      const approach = { hand, outline, object, view, loads, planes, tolerance: tolerances[target] };
      const hold = this.grip.holdOf(approach);
      const clearance =
        hold.capture > 0
          ? planes.chance * hold.clearance * this.chanceOfPassing(approach, hold, target)
          : planes.chance;
      score += object.weight * clearance * hold.capture * hold.friction;
      terms.clearance += object.weight * clearance;
      terms.capture += object.weight * hold.capture;
      terms.friction += object.weight * hold.friction;
    }
    return { score, terms };
  }

  private openingOf(grasp: Grasp): number {
    const { gripper } = this.setup;
    return grasp.open
      ? gripper.openingOf(gripper.postureOf(grasp).coordinates)
      : (grasp.opening ?? gripper.stroke);
  }

  private handAt(grasp: Pose): Hand {
    const { handError } = this.bodies;
    const { position, orientation } = composePoses(
      {
        position: add(grasp.position, handError.position),
        orientation: compose(handError.orientation, grasp.orientation),
      },
      this.frame,
    );
    const axes = axesOf(orientation);
    const pads = add(position, scale(axes[2], this.setup.gripper.padDistance));
    return { position, axes, pads, errors: handError.errors, extraVariance: this.fitted.lengthError ** 2 };
  }

  /** That the rest of the hand clears the object, and that all of it clears the other solids. */
  private chanceOfPassing(
    { hand, outline, object, view }: Approach,
    { slack, closing }: Hold,
    target: number,
  ): number {
    const { setup, bodies, tolerances, fitted } = this;
    const swept = (boxes: readonly Bounds[], body: number, travel = setup.protocol.approach): Bounds[] =>
      boxes.map((box) =>
        sweep(box, travel, Math.min(slack, tolerances[body]), Math.min(fitted.graze, tolerances[body])),
      );
    // A cup is meant to meet its object.
    let chance = setup.gripper.cup
      ? 1
      : chanceOf(leastMarginFrom(object.surface, view, swept(outline.others, target)));
    // A loose body gives way unless the hand presses it onto what it lies on.
    const sideways = norm(setup.protocol.gravity) > 0 ? 1 - dot(hand.axes[2], setup.protocol.up) ** 2 : 1;

    for (let body = 0; body < bodies.solids.length; body++) {
      if (body === target || bodies.solids[body].length === 0) continue;
      const isLoose = setup.bodies[body].motion === 'free' && tolerances[body] === Infinity;
      const boxes = swept([...outline.tips, ...outline.others], body);
      const between = (isLoose ? closing : swept(closing, body, slack)).filter(
        ({ min, max }) => min[0] < max[0],
      );
      const yielding = isLoose ? fitted.neighbourSurvival : 0;
      let risk = 0;
      for (const other of bodies.solids[body]) {
        const seen = viewOf(hand, other);
        const pinched = chanceOf(-leastMarginFrom(other.surface, seen, between));
        const blocked = chanceOf(-leastMarginFrom(other.surface, seen, boxes));
        risk += other.weight * Math.max(blocked * (1 - yielding * sideways), pinched * (1 - yielding));
      }
      chance *= Math.max(0, 1 - risk);
    }
    return chance;
  }
}
