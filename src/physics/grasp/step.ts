/** The entry point of grasps: the rigid step, between a hand that follows a protocol and a referee. */

import {
  type Bool,
  entryPoint,
  type Float,
  type Int,
  int,
  repeat,
  traceProgram,
  when,
} from '../../kernel/index.ts';
import type { Program } from '../../kernel/ir.ts';
import { drive, motor } from '../rigid/drive.ts';
import { driftWithImplicitContact } from '../rigid/implicit-contact.ts';
import { applyForces } from '../rigid/integrate.ts';
import { followKeyframes } from '../rigid/keyframes.ts';
import { returnEmptyManifolds } from '../rigid/manifolds.ts';
import { forEachBody, isRunning, poses, progress, turnInertia } from '../rigid/state.ts';
import { type Features, Settings, specializationsOf } from '../rigid/step.ts';
import { coastOr, measureLull } from './coasting.ts';
import { commandFingers, forgetAllButSqueeze, moveHand } from './hand.ts';
import { judgeStep } from './referee.ts';
import { clearSenses, GRASP_OBSERVER, senses } from './senses.ts';
import { beginStage, during, hand } from './stages.ts';

export function openHand(): void {
  drive.set(0, { travel: motor.get().stroke });
}

/**
 * Sets the hand on its way for the step that starts at `time`. The drive's last impulse was over `solvedOver` seconds.
 * Gives whether any keyframes are to come.
 */
export function beginGraspStep(time: Float, timestep: Float, solvedOver = timestep): Bool {
  when(hand.get().clock.eq(0), () => {
    when(during('close').and(senses.get().onOther.gt(0)), forgetAllButSqueeze);
    beginStage({});
  });
  commandFingers(timestep, solvedOver);
  const keyframesToCome = followKeyframes(time, timestep);
  moveHand(timestep);
  clearSenses();
  return keyframesToCome;
}

function trace(features: Features): Program {
  const advance = entryPoint(
    { from: int, to: int, ...Settings },
    ({ from, to, steps, timestep, maySleep }) => {
      when(from.eq(0), () => {
        forEachBody('free', (body) => turnInertia(body, poses.get(body).orientation));
        openHand();
      });
      function step(index: Int): void {
        const keyframesToCome = beginGraspStep(index.toFloat().mul(timestep), timestep);
        applyForces(timestep);
        driftWithImplicitContact({ timestep, atStart: index.eq(0) });
        when(isRunning(), () => judgeStep(timestep, maySleep));
        measureLull(timestep, steps.toFloat().mul(timestep), keyframesToCome.not());
      }
      function stepOrCoast(done: Int): void {
        returnEmptyManifolds();
        coastOr(from.add(done), timestep, () => step(from.add(done)));
      }
      repeat(to.sub(from), stepOrCoast, isRunning);
      progress.set(0, { reached: to.toFloat() });
    },
  );
  return traceProgram(advance, ...specializationsOf(features, GRASP_OBSERVER));
}

const programs = new Map<string, Program>();

/** It depends only on the kinds of shape, so every gripper and protocol shares one. */
export function graspProgram(features: Features): Program {
  const key = JSON.stringify(features);
  const program = programs.get(key) ?? trace(features);
  programs.set(key, program);
  return program;
}
