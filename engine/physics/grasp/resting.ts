/**
 * Keeps at rest what was seen at rest. An estimate of a pose, a scan and a centre of mass are never quite in equilibrium,
 * and a rounded object would roll away from the error. So each such body gets about the least rolling resistance that holds
 * it, as if its footprint were that much wider: none for a box that lies flat or a ball on a level table.
 *
 * The least is found before the hand arrives. The host starts each body at the most. That is lowered while the body is
 * still, and raised again if it begins to turn, which by then it has done for microradians.
 *
 * The hold makes up for a small error, and must not stand in for a prop. So it ends when a body that this one lies or leans
 * on begins to move.
 */

import {
  type Bool,
  bool,
  type Float,
  float,
  type Int,
  type Vec3,
  variable,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { UNSPECIFIED } from '../contact-law.ts';
import { forEachBody, hasMotion, properties, twists } from '../rigid/state.ts';

/** A body that would need more than the greatest is far from any balance, and falls until it is near one. */
export const RESTING_RESISTANCE = { least: 0.002, greatest: 0.5 };

export const RESTING_PHASES = {
  done: 0,
  landing: 1,
  lowering: 2,
  raising: 3,
  holding: 4,
  released: 5,
} as const;

/** By body: one of the phases, its last angular speed, and the resistance that the search has come to. */
export const resting = worldArray('resting', { phase: float, spin: float, resistance: float });

/** In rad/s: a body that turns slower is still. */
const STILL = 1e-3;

/** Seconds for which the search goes on. A body that has not landed by then was not at rest. */
const SEARCH_TIME = 0.3;

/** In m/s: a prop moves if any of its points is faster. */
const MOVING = 2e-3;

/** A body bears down on another, and so is no prop of it, if the cosine between its push and gravity is greater. */
const BEARING_DOWN = 0.5;

/** Notes that `other` touches `body`, and would push it along `direction`. That is zero if they are apart. */
export function noteProp(body: Int, other: Int, direction: Vec3): void {
  when(hasMotion(body, 'free').and(hasMotion(other, 'fixed').not()), () => {
    const [{ velocity, spin }, { acceleration }] = [twists.get(other), properties.get(body)];
    const speed = velocity.length().add(spin.length().mul(properties.get(other).boundingRadius));
    const isProp = direction
      .dot(acceleration)
      .lt(direction.length().mul(acceleration.length()).mul(BEARING_DOWN));
    const isHeld = resting.get(body).phase.eq(RESTING_PHASES.holding);
    when(isHeld.and(isProp).and(speed.gt(MOVING)), () =>
      resting.set(body, { phase: RESTING_PHASES.released }),
    );
  });
}

/** After each step. A body without a hold states no resistance, which leaves that of a body on top of it whole. */
export function holdAtRest(time: Float, isTouched: Bool): void {
  const { done, landing, lowering, raising, holding, released } = RESTING_PHASES;
  const { least, greatest } = RESTING_RESISTANCE;
  forEachBody('free', (body) => {
    const { phase, spin: before } = resting.get(body);
    when(phase.eq(released), () => {
      properties.set(body, { rollingResistance: UNSPECIFIED });
      resting.set(body, { phase: done });
    });
    when(phase.gt(done).and(phase.lt(holding)), () => {
      const { rollingResistance: resistance } = properties.get(body);
      const spin = twists.get(body).spin.length();
      const isStill = spin.lt(STILL);
      const isOver = time.ge(SEARCH_TIME).or(isTouched);
      const next = phase
        .eq(landing)
        .select(isStill.select(lowering, landing), isStill.select(phase, raising));
      const lowered = resistance.gt(least).select(resistance.mul(0.5), UNSPECIFIED);
      const raised = isStill.or(spin.lt(before)).select(resistance, resistance.mul(2).clamp(least, greatest));
      const searched = next.eq(lowering).select(lowered, next.eq(raising).select(raised, resistance));
      const found = isOver.and(next.eq(raising).not()).select(UNSPECIFIED, searched);
      properties.set(body, { rollingResistance: found });
      resting.set(body, {
        phase: isOver.select(next.eq(raising).select(holding, done), next),
        spin,
        resistance: found,
      });
    });
  });
}

/** Whether the resistance of some body may change in the next step, though the body is still. */
export function isSearchingForHold(): Bool {
  const any = variable(bool, false);
  forEachBody('free', (body) => {
    const [{ phase }, { rollingResistance }] = [resting.get(body), properties.get(body)];
    const isLowering = phase.eq(RESTING_PHASES.lowering).and(rollingResistance.gt(0));
    any.update((so) => so.or(phase.eq(RESTING_PHASES.landing)).or(isLowering));
  });
  return any.get();
}
