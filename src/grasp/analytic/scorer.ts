/**
 * Scores grasps in closed form. For each mode of the object (belief.ts), three chances from Gaussian margins are multiplied:
 *
 * - clearance: nothing keeps the hand from its grasp by more than the grip can spare (clearance.ts);
 * - capture: the pads or the lip land where they can hold;
 * - friction: they bear the protocol's loads (jaws.ts or cup.ts, for both).
 */

import { composePoses, invertPose, type Pose } from '../../../engine/math/pose.ts';
import { compose } from '../../../engine/math/rotation.ts';
import { add, dot, norm, scale, subtract, type Vector, ZERO } from '../../../engine/math/vector.ts';
import { frameAbout } from '../../../spherepack/geometry/samples.ts';
import { type Bounds, boundsOf } from '../../../spherepack/mesh.ts';
import { inPlannersFrame } from '../gripper.ts';
import { type GraspModel, objectOf, type Setup } from '../model.ts';
import type { Grasp } from '../poses.ts';
import type { GraspScore } from '../result.ts';
import { SETTLING } from '../support.ts';
import { type Belief, beliefOf } from './belief.ts';
import { type Bodies, bodiesOf } from './bodies.ts';
import { leastMarginFrom, PlaneView, sweep } from './clearance.ts';
import { SuctionCup } from './cup.ts';
import { FITTED, type Fitted } from './fitted.ts';
import type { HandShape, Outline } from './hand-shape.ts';
import type { Approach, Hold } from './hold.ts';
import { Jaws } from './jaws.ts';
import { loadsOf } from './loads.ts';
import { chanceOf } from './margins.ts';
import { ANY_WAY, Points } from './surface-tree.ts';
import {
  axesOf,
  type Hand,
  inFrameOf,
  inWorldOf,
  type Placement,
  type Solid,
  transformOf,
  viewOf,
} from './view.ts';

export class Scorer {
  private readonly belief: Belief;
  private readonly bodies: Bodies;
  private readonly grip: Jaws | SuctionCup;
  private readonly loads: ReturnType<typeof loadsOf>;
  /** The planners' frame, in the hand's. */
  private readonly frame: Pose;
  /** By body: how far it may keep the hand back, before the arm stops or the task forbids it. */
  private readonly tolerances: readonly number[];
  /** The indices of the planes. */
  private readonly planes: readonly number[];

  constructor(
    private readonly setup: Setup,
    model: GraspModel,
    private readonly shape: HandShape,
    private readonly fitted: Fitted = FITTED,
  ) {
    const { gripper, protocol, rules } = setup;
    this.belief = beliefOf(setup, model, shape.pad);
    const { tips, corners } = shape.at(gripper.stroke);
    this.bodies = bodiesOf(setup, this.belief, {
      reach:
        protocol.approach +
        Math.max(...corners.map((corner) => norm(subtract(corner, [0, 0, gripper.padDistance])))),
      padWidth: gripper.cup?.radius ?? Math.min(tips[0].max[1] - tips[0].min[1], gripper.stroke / 2),
      lengthError: fitted.lengthError,
    });
    this.grip = gripper.cup ? new SuctionCup(setup, gripper.cup, fitted) : new Jaws(setup, shape, fitted);
    this.loads = loadsOf(setup);
    this.frame = invertPose(inPlannersFrame(gripper));
    this.planes = this.bodies.planes.flatMap(({ length }, body) => (length > 0 ? body : []));

    const { stop, stiffness } = this.belief.wrist;
    this.tolerances = this.belief.bodies.map((_, index) => {
      const forbidden = rules.forbidden.filter(({ body }) => body === setup.bodies[index].name);
      return Math.min(stop, ...forbidden.map(({ above }) => above)) / stiffness;
    });
  }

  /** `grasp` is in the world. */
  scoreOf(grasp: Grasp): GraspScore {
    const { setup, bodies, tolerances } = this;
    const target = objectOf(setup, grasp);
    const outline = this.shape.at(this.openingOf(grasp));
    const aimed = this.handAt(grasp);
    const ofPlanes = this.planesSeenBy(aimed, outline);
    const shift = inWorldOf(aimed, ofPlanes.deflection);
    const hand = { ...aimed, position: add(aimed.position, shift), pads: add(aimed.pads, shift) };
    const [loads, { deflectionAt }] = [this.loads(hand), ofPlanes];

    let score = 0;
    const terms = { clearance: 0, capture: 0, friction: 0 };
    for (const object of bodies.solids[target]) {
      const view = viewOf(hand, object);
      const approach = { hand, outline, object, view, loads, deflectionAt, tolerance: tolerances[target] };
      const hold = this.grip.holdOf(approach);
      const clearance =
        hold.capture > 0
          ? ofPlanes.chance * hold.clearance * this.chanceOfPassing(approach, hold, target)
          : ofPlanes.chance;
      score += object.weight * clearance * hold.capture * hold.friction;
      terms.clearance += object.weight * clearance;
      terms.capture += object.weight * hold.capture;
      terms.friction += object.weight * hold.friction;
    }
    return { score, terms };
  }

  /** Whether anything lies within a short fall below a loose body, at its likeliest pose. */
  isSupported(body: number): boolean {
    const { setup, bodies } = this;
    if (norm(setup.protocol.gravity) === 0) return true;
    const [{ corners }] = bodies.solids[body];
    const frame = { position: ZERO, axes: frameAbout(setup.protocol.up) };
    const { min, max } = boundsOf(Float64Array.from(corners.flatMap((corner) => inFrameOf(frame, corner))));
    const isOn = ({ axes: [, , normal], position }: Placement): boolean =>
      corners.some(
        (corner) => dot(subtract(corner, position), normal) < SETTLING * dot(normal, setup.protocol.up),
      );
    function isOver(other: Solid): boolean {
      const [{ spacing }, below] = [other.surface, new Points()];
      const region = {
        min: subtract(min, [spacing, spacing, SETTLING]),
        max: add(max, [spacing, spacing, 0]),
      };
      other.surface.gather(transformOf(frame, other), region, ANY_WAY, below);
      return below.count > 0;
    }
    return (
      bodies.planes.flat().some(isOn) || bodies.solids.some((modes, i) => i !== body && modes.some(isOver))
    );
  }

  private openingOf(grasp: Grasp): number {
    const { gripper } = this.setup;
    return grasp.open
      ? gripper.openingOf(gripper.postureOf(grasp).coordinates)
      : (grasp.opening ?? gripper.stroke);
  }

  private handAt(grasp: Pose): Hand {
    const { handError } = this.belief;
    const { position, orientation } = composePoses(
      {
        position: add(grasp.position, handError.position),
        orientation: compose(handError.orientation, grasp.orientation),
      },
      this.frame,
    );
    const axes = axesOf(orientation);
    const pads = add(position, scale(axes[2], this.setup.gripper.padDistance));
    return { position, axes, pads, covariance: handError.covariance };
  }

  /** The chance of clearing the planes, and how far they keep the hand back. */
  private planesSeenBy(hand: Hand, { corners }: Outline) {
    const { setup, bodies, belief, tolerances } = this;
    let chance = 1;
    const seen = this.planes.map((body) => {
      const modes = bodies.planes[body];
      const views = modes.map((mode) => new PlaneView(hand, mode));
      const friction = modes[0].friction.median;
      // Fingers that press on it too hard cannot slide to close.
      const grip =
        setup.gripper.drive && friction * belief.wrist.force > 2 * belief.force ? belief.force : Infinity;
      const tolerance = Math.min(tolerances[body], (2 * grip) / (friction * belief.wrist.stiffness));
      let clearing = 0;
      for (let i = 0; i < modes.length; i++)
        clearing += modes[i].weight * views[i].chanceOfClearing(corners, setup.protocol.approach, tolerance);
      chance *= clearing;
      return { view: views[0], friction };
    });
    function deflectionOf(points: readonly Vector[]): Vector {
      let total = ZERO;
      for (const { view, friction } of seen) total = add(total, view.deflectionOf(points, friction));
      return total;
    }
    const deflection = deflectionOf(corners);
    return {
      chance,
      deflection,
      deflectionAt: (other: Outline) => subtract(deflectionOf(other.corners), deflection),
    };
  }

  /** That the rest of the hand clears the object, and that all of it clears the other solids. */
  private chanceOfPassing(
    { hand, outline, object, view }: Approach,
    { slack, closing }: Hold,
    target: number,
  ): number {
    const { setup, bodies, tolerances, fitted } = this;
    const swept = (boxes: readonly Bounds[], body: number, travel = setup.protocol.approach): Bounds[] =>
      boxes.map((box) => sweep(box, travel, Math.min(slack, tolerances[body])));
    // A cup is meant to meet its object.
    let chance = setup.gripper.cup
      ? 1
      : chanceOf(leastMarginFrom(object.surface, view, swept(outline.others, target)));

    for (let body = 0; body < bodies.solids.length; body++) {
      if (body === target || bodies.solids[body].length === 0) continue;
      const isLoose = setup.bodies[body].motion === 'free' && tolerances[body] === Infinity;
      const boxes = swept([...outline.tips, ...outline.others], body);
      const between = isLoose ? closing : swept(closing, body, slack);
      let risk = 0;
      for (const other of bodies.solids[body]) {
        const seen = viewOf(hand, other);
        const pinched = chanceOf(-leastMarginFrom(other.surface, seen, between));
        const blocked = chanceOf(-leastMarginFrom(other.surface, seen, boxes));
        const loss = pinched * (isLoose ? 1 - fitted.neighbourSurvival : 1);
        risk += other.weight * Math.max(blocked, loss);
      }
      chance *= Math.max(0, 1 - risk);
    }
    return chance;
  }
}
