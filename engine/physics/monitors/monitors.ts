/** Adds monitors to any controller. Those over time are evaluated after every step, and the others when the host reads. */

import {
  type Bool,
  type Float,
  float,
  HUGE,
  type Int,
  int,
  lockstep,
  repeat,
  type SymbolicRecord,
  table,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { BODY_KINDS } from '../../observables.ts';
import { servoStates } from '../articulation/servos.ts';
import { dofStates } from '../articulation/state.ts';
import type { FieldKind } from '../collision/tables.ts';
import { jointStates } from '../joints/state.ts';
import type { Controller, Observer, Pacing } from '../rigid/controller.ts';
import { HALTS, progress } from '../rigid/state.ts';
import {
  foundGap,
  gapFinder,
  noteImpulses,
  noteOverlap,
  recordAllPressing,
  settleForces,
  watchedStates,
} from './gaps.ts';
import { BODY_OBSERVABLES, relativeMotion, twistLag } from './motion.ts';

/** A joint's travel is that of a dof if it is articulated. */
export const TERM_KINDS = [
  ...BODY_KINDS,
  'gap',
  'contactForce',
  'travel',
  'dofTravel',
  'actuatorForce',
] as const;
export type TermKind = (typeof TERM_KINDS)[number];

export const TermRow = {
  /** An index into `TERM_KINDS`. */
  kind: int,
  /** A body, a joint, a dof or a servo; or the first of `count` rows of `watchedPairs`. */
  index: int,
  count: int,
  frame: int,
  axis: vec3,
  scalar: float,
  sign: float,
  offset: float,
};

export const terms = table('terms', TermRow);
export const monitorRows = table('monitorRows', { firstTerm: int, count: int, isOverTime: int });
export const monitorCounts = table('monitorCounts', { monitors: int, watchedPairs: int });

/** An output, by monitor: the least of its terms, or the greatest that this has been. */
export const monitorValues = worldArray('monitorValues', { value: float });

/** All that the monitors' code depends on. */
export interface MonitorFeatures {
  readonly kinds: readonly TermKind[];
  /** Of the shapes whose gaps are watched. */
  readonly fields: readonly FieldKind[];
  /** Whether contacts are `implicit`, and so have impulses. */
  readonly hasImpulses: boolean;
}

type Term = SymbolicRecord<typeof TermRow>;

/** Gives the code that reads a term's observable. A gap need not be exact beyond `cutoff`. */
function observableReader({ kinds, fields }: MonitorFeatures): (term: Term, cutoff: Float) => Float {
  const findGap = gapFinder(fields);
  const overPairs = (
    { index, count }: Term,
    start: number,
    combine: (so: Float, row: Int) => Float,
  ): Float => {
    const result = variable(float, start);
    repeat(count, (i) => result.set(combine(result.get(), index.add(i))));
    return result.get();
  };
  function gapOf(row: Int, cutoff: Float): Float {
    const isApart = watchedStates.get(row).lastForce.le(0).and(cutoff.gt(0));
    when(isApart, () => findGap({ row, cutoff }));
    return isApart.select(foundGap.get().gap, 0);
  }
  function read(kind: TermKind, term: Term, cutoff: Float): Float {
    switch (kind) {
      case 'gap':
        return overPairs(term, HUGE, (least, row) => least.min(gapOf(row, cutoff.min(least))));
      case 'contactForce':
        return overPairs(term, 0, (sum, row) => sum.add(watchedStates.get(row).force));
      case 'travel':
        return jointStates.get(term.index).travel;
      case 'dofTravel':
        return dofStates.get(term.index).coordinate;
      case 'actuatorForce':
        return servoStates.get(term.index).force;
      default:
        return BODY_OBSERVABLES[kind](relativeMotion(term.index, term.frame), term);
    }
  }
  return (term, cutoff) => {
    const value = variable(float);
    for (const kind of kinds)
      when(term.kind.eq(TERM_KINDS.indexOf(kind)), () => value.set(read(kind, term, cutoff)));
    return value.get();
  };
}

function evaluator(features: MonitorFeatures) {
  const read = observableReader(features);
  return lockstep('evaluateMonitors', { overTime: float }, ({ overTime }) =>
    repeat(monitorCounts.get().monitors, (monitor) => {
      const { firstTerm, count, isOverTime } = monitorRows.get(monitor);
      when(overTime.eq(isOverTime.toFloat()), () => {
        const greatest = isOverTime.gt(0).select(monitorValues.get(monitor).value, -HUGE);
        const least = variable(float, HUGE);
        function include(i: Int): void {
          const term = terms.get(firstTerm.add(i));
          // Beyond this, a term that falls as its observable grows cannot raise the greatest value.
          const cutoff = term.sign.lt(0).select(term.offset.sub(greatest), HUGE);
          least.update((so) => so.min(read(term, cutoff).mul(term.sign).add(term.offset)));
        }
        repeat(count, include, (): Bool => least.get().gt(greatest));
        monitorValues.set(monitor, { value: greatest.max(least.get()) });
      });
    }),
  );
}

function observing(own: Observer, { kinds, hasImpulses }: MonitorFeatures): Observer {
  const watchesPairs = kinds.includes('gap') || kinds.includes('contactForce');
  const ofImpulses: Observer = {
    afterSolve() {
      own.afterSolve?.();
      noteImpulses();
    },
  };
  const ofOverlaps: Observer = {
    onContact(pair) {
      own.onContact?.(pair);
      noteOverlap(pair);
    },
  };
  return {
    ...own,
    ...(watchesPairs && (hasImpulses ? ofImpulses : ofOverlaps)),
    afterStep(substep) {
      own.afterStep?.(substep);
      twistLag.set(0, { seconds: substep.mul(0.5) });
    },
  };
}

/** A monitor over time is evaluated at every timestep, so a world that has one takes no long steps. */
const followedAtEveryStep = (pacing: Pacing, followStep: () => void): Pacing => ({
  skip(timestep) {
    const hasSkipped = pacing.skip(timestep);
    when(hasSkipped, followStep);
    return hasSkipped;
  },
  maxStride(timestep) {
    const most = variable(float, pacing.maxStride(timestep));
    repeat(monitorCounts.get().monitors, (monitor) =>
      when(monitorRows.get(monitor).isOverTime.gt(0), () => most.set(1)),
    );
    return most.get();
  },
});

export function monitored(controller: Controller, features: MonitorFeatures): Controller {
  const evaluate = evaluator(features);
  const { pacing } = controller;
  const followStep = (): void => evaluate({ overTime: 1 });
  return {
    ...controller,
    name: `${controller.name}, monitoring ${JSON.stringify(features)}`,
    observer: observing(controller.observer, features),
    start() {
      controller.start?.();
      repeat(monitorCounts.get().monitors, (monitor) => monitorValues.set(monitor, { value: -HUGE }));
      followStep();
    },
    afterStep(end) {
      controller.afterStep?.(end);
      recordAllPressing(monitorCounts.get().watchedPairs, end.timestep);
      followStep();
    },
    ...(pacing && { pacing: followedAtEveryStep(pacing, followStep) }),
    beforeRead() {
      // These go by the twists as the host reads them.
      twistLag.set(0, { seconds: 0 });
      if (features.kinds.includes('contactForce') && !controller.isClosedLoop)
        when(progress.get().halt.eq(HALTS.indexOf('asleep')), () => {
          settleForces(monitorCounts.get().watchedPairs);
          followStep();
        });
      evaluate({ overTime: 0 });
    },
  };
}
