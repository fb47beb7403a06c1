/** A world in which no grasp is tried: the hand waits, and the world halts once its other bodies lie apart and at rest. */

import { type Bool, float, variable, when, worldArray } from '../../kernel/index.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { forEachBody, halt, properties, twists } from '../rigid/state.ts';
import { isOfHand } from './hand.ts';
import { sensors } from './sensors.ts';

/** One row, which the host starts and reads. */
export const settling = worldArray('settling', {
  /** For how many steps on end the bodies must be at rest. It is zero in an attempt at a grasp. */
  steps: float,
  /** For how many they have been. */
  stillSteps: float,
  /** As in `sensors`, after the last step. */
  overlap: float,
});

/** Bodies lie apart if they overlap by no more than this fraction of the smaller one's size. */
export const MAX_OVERLAP = TOLERANCE.touch;

/** In m/s: a body is at rest if none of its points moves faster. */
const AT_REST = 5e-4;

export function areLooseBodiesAtRest(): Bool {
  const fastest = variable(float, 0);
  forEachBody('free', (body) =>
    when(isOfHand(body).not(), () => {
      const { velocity, spin } = twists.get(body);
      const speed = velocity.length().add(spin.length().mul(properties.get(body).boundingRadius));
      fastest.update((most) => most.max(speed));
    }),
  );
  return fastest.get().lt(AT_REST);
}

/** After each step. */
export function haltIfSettled(): void {
  const [{ overlap }, { steps, stillSteps: before }] = [sensors.get(), settling.get()];
  const stillSteps = overlap.le(MAX_OVERLAP).and(areLooseBodiesAtRest()).select(before.add(1), 0);
  settling.set(0, { stillSteps, overlap });
  when(stillSteps.ge(steps), () => halt('asleep'));
}
