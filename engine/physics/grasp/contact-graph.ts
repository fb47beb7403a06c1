/**
 * The contact graph says what each loose body of the surroundings presses on, directly or through other loose bodies. That
 * tells whether the fingers hold the object through one, and whether one has come along with it.
 *
 * It is flooded by one edge in each step. A path is a hop count that starts at `MAX_HOPS` and falls by one with each
 * body that it passes through, so a path that has lost its source dies out.
 */

import { type Bool, bool, Float, float, type Int, variable, when, worldArray } from '../../kernel/index.ts';
import { forEachBody, hasMotion, workingArray } from '../rigid/state.ts';
import { handParts, isObject, isOfHand } from './hand.ts';

const MAX_HOPS = 6;

/**
 * A body's paths: to the hand or the object; to a fixed or keyframed body; and to the first and to the last of its nearest
 * fingers. The fraction of such a hop count holds the finger's number, counted from that end.
 */
const ContactPaths = { held: float, ground: float, firstFinger: float, lastFinger: float };

/** A power of two, so that the fractions are exact. */
export const MAX_FINGERS = 64;

/** By body: as the last step left them, and as this one is finding them. Zero unless it is loose. */
const contactPaths = workingArray('contactPaths', 'body', ContactPaths);
const nextContactPaths = workingArray('nextContactPaths', 'body', ContactPaths);

const isLoose = (body: Int): Bool => hasMotion(body, 'free').and(isObject(body).or(isOfHand(body)).not());

/** Before each step. */
export function swapContactPaths(): void {
  forEachBody('free', (body) =>
    when(isLoose(body), () => {
      contactPaths.set(body, nextContactPaths.get(body));
      nextContactPaths.set(body, { held: 0, ground: 0, firstFinger: 0, lastFinger: 0 });
    }),
  );
}

/** Notes that `body` presses on `other`. */
export function addContactEdge(body: Int, other: Int): void {
  when(isLoose(body), () => {
    const { finger } = handParts.get(other);
    const [current, passed] = [nextContactPaths.get(body), contactPaths.get(other)];
    const through = (key: keyof typeof ContactPaths, isSource: Bool, label: Float | number = 0): Float =>
      current[key].max(isSource.select(Float.of(label).div(MAX_FINGERS).add(MAX_HOPS), passed[key].sub(1)));
    nextContactPaths.set(body, {
      held: through('held', isOfHand(other).or(isObject(other))),
      ground: through('ground', hasMotion(other, 'free').not()),
      firstFinger: through('firstFinger', finger.gt(0), finger.neg().add(MAX_FINGERS)),
      lastFinger: through('lastFinger', finger.gt(0), finger),
    });
  });
}

/** The numbers of the first and the last of a loose body's nearest fingers, if it presses on any. */
function fingersOf(body: Int): { isTouched: Bool; first: Float; last: Float } {
  const { firstFinger, lastFinger } = contactPaths.get(body);
  const labelOf = (path: Float): Float => path.sub(path.floor()).mul(MAX_FINGERS);
  return {
    isTouched: lastFinger.gt(0),
    first: labelOf(firstFinger).neg().add(MAX_FINGERS),
    last: labelOf(lastFinger),
  };
}

/** Visits the numbers of the fingers that a loose body presses on. */
export function forEachFingerOf(body: Int, visit: (finger: Float) => void): void {
  const { isTouched, first, last } = fingersOf(body);
  when(isTouched, () => {
    visit(first);
    visit(last);
  });
}

/** Whether some loose body is between two fingers. */
export function isAnotherPinched(): Bool {
  const found = variable(bool, false);
  forEachBody('free', (body) => {
    const { isTouched, first, last } = fingersOf(body);
    found.update((any) => any.or(isTouched.and(first.lt(last))));
  });
  return found.get();
}

/** Whether a body is loose, and only the hand and the object hold it up. */
export const isCarried = (body: Int): Bool =>
  contactPaths.get(body).held.gt(0).and(contactPaths.get(body).ground.eq(0));

/** An output, by body: 1 if it was carried when the attempt ended. */
export const carried = worldArray('carried', { isCarried: float });

export function recordCarried(): void {
  forEachBody('free', (body) => carried.set(body, { isCarried: isCarried(body).select(1, 0) }));
}
