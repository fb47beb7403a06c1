/** The entry point of grasps: the rigid step, between a hand that follows a protocol and a referee. */
import { entryPoint, int, repeat, traceProgram, when } from '../../kernel/index.ts';
import type { Program } from '../../kernel/ir.ts';
import { drive, motor } from '../rigid/drive.ts';
import { driftWithImplicitContact } from '../rigid/implicit-contact.ts';
import { applyForces, turnInertia } from '../rigid/integrate.ts';
import { followKeyframes } from '../rigid/keyframes.ts';
import { forEachBody, isRunning, poses, progress } from '../rigid/state.ts';
import { type Features, Settings, specializationsOf } from '../rigid/step.ts';
import { commandFingers, forgetAllButSqueeze, moveHand } from './hand.ts';
import { judgeStep } from './referee.ts';
import { clearSenses, GRASP_OBSERVER, senses } from './senses.ts';
import { beginStage, during, hand } from './stages.ts';

function trace(features: Features): Program {
  const advance = entryPoint({ from: int, to: int, ...Settings }, ({ from, to, timestep, maySleep }) => {
    when(from.eq(0), () => {
      forEachBody('free', (body) => turnInertia(body, poses.get(body).orientation));
      drive.set(0, { travel: motor.get().stroke });
    });
    repeat(
      to.sub(from),
      (done) => {
        const index = from.add(done);
        when(hand.get().clock.eq(0), () => {
          when(during('close').and(senses.get().onOther.gt(0)), forgetAllButSqueeze);
          beginStage({});
        });
        commandFingers(timestep);
        followKeyframes(index.toFloat().mul(timestep), timestep);
        moveHand(timestep);
        applyForces(timestep);
        clearSenses();
        driftWithImplicitContact({ timestep, atStart: index.eq(0) });
        when(isRunning(), () => judgeStep(timestep, maySleep));
      },
      isRunning,
    );
    progress.set(0, { reached: to.toFloat() });
  });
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
