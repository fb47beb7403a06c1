/** A grasp as a controller: an arm that follows its protocol, fingers, sensors on the contacts, and a classifier of the outcome. */

import { Bool, type Float, when } from '../../kernel/index.ts';
import { type Controller, followSchedules } from '../rigid/controller.ts';
import { isRunning } from '../rigid/state.ts';
import { baseStepOf } from '../rigid/stride.ts';
import { moveFlange } from './arm.ts';
import { classifyStep, noteCommand } from './classifier.ts';
import { recordCarried } from './contact-graph.ts';
import { skipStep, updateClearance } from './fast-forward.ts';
import { commandFingers, giveDueCommands, isClosing } from './fingers.ts';
import { recordGrip } from './grip.ts';
import { maxStrideOfGrasp } from './quiet.ts';
import { holdAtRest } from './resting.ts';
import { GRASP_OBSERVER, isPinched, readGrainContacts, resetSensors, sensors } from './sensors.ts';
import { haltIfSettled, settling } from './settling.ts';
import { beginStage, hand } from './stages.ts';
import { isSealed, updateSeal } from './suction.ts';
import { recordTouches } from './touches.ts';

export interface GraspFeatures {
  readonly hasSuction: boolean;
  /** The classifier cannot tell whether the object still rests on grains. The host checks that at the end. */
  readonly hasGrains: boolean;
}

/** Hands and protocols are tables, so all with the same features share this controller's program. */
export function graspController({ hasSuction, hasGrains }: GraspFeatures): Controller {
  function beforeStep(time: Float, timestep: Float): Bool {
    when(hand.get().stageSteps.eq(0), () => beginStage({}));
    giveDueCommands(baseStepOf(timestep), noteCommand);
    commandFingers(timestep);
    if (hasSuction) updateSeal(isClosing());
    resetSensors();
    return followSchedules(time, timestep);
  }
  return {
    name: `grasp${hasSuction ? ' by suction' : ''}${hasGrains ? ' among grains' : ''}`,
    observer: GRASP_OBSERVER,
    isClosedLoop: true,
    usesAdhesion: hasSuction,
    beforeStep,
    steer: moveFlange,
    afterStep({ timestep, duration, earlyStop, keyframesToCome }) {
      if (hasGrains) readGrainContacts();
      recordTouches(timestep);
      holdAtRest(hand.get().totalSteps.mul(baseStepOf(timestep)), sensors.get().touchesHand.gt(0));
      when(isRunning(), () =>
        when(settling.get().steps.gt(0), haltIfSettled, () => {
          const isHolding = hasSuction ? isSealed() : isPinched();
          recordGrip(timestep, isHolding.and(sensors.get().supportedWeight.lt(1)));
          classifyStep(timestep, earlyStop, isHolding);
          when(isRunning().not(), recordCarried);
        }),
      );
      if (!hasGrains) updateClearance(timestep, duration, keyframesToCome.not());
    },
    pacing: {
      skip: skipStep,
      maxStride: (timestep) => maxStrideOfGrasp(timestep, Bool.of(hasSuction && isSealed().not())),
    },
  };
}
