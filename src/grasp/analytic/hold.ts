/** What the score asks of each kind of hand, about one mode of the object. */

import type { Vector } from '../../../engine/math/vector.ts';
import type { Bounds } from '../../../spherepack/mesh.ts';
import type { Outline } from './hand-shape.ts';
import type { PlaneContacts } from './planes.ts';
import type { Hand, Solid, View } from './view.ts';

export interface Approach {
  /** Where the planes let it get to. */
  readonly hand: Hand;
  readonly outline: Outline;
  readonly object: Solid;
  readonly view: View;
  readonly loads: readonly Vector[];
  /** In metres: the most by which the object may keep the hand back, whatever the grip can spare. */
  readonly tolerance: number;
  readonly planes: PlaneContacts;
}

export interface Hold {
  /** The chances that the object is not in the way of the fingers or the cup, that they get a grip, and that it lasts. */
  readonly clearance: number;
  readonly capture: number;
  readonly friction: number;
  /** In metres: how far back the hand may be kept, and still get its grip. */
  readonly slack: number;
  /** What the fingers pass through as they close. */
  readonly closing: readonly Bounds[];
}

/** Where there is nothing to grip, nothing is known of the way there or of the load. */
export const NO_HOLD: Hold = { clearance: 1, capture: 0, friction: 1, slack: 0, closing: [] };
