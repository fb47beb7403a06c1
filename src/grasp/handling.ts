/** How gently a grasp handles its object: what the hand touched, and how far the object moved in it, over its trials. */

import { hardestUnintended, type Touch } from './contacts.ts';
import type { Disturbance } from './neighbours.ts';
import type { GraspContact, GraspHandling, GraspNeighbour, Magnitude } from './result.ts';
import { isCompleted } from './rules.ts';
import type { GraspTrial } from './trials.ts';

/** The weighted mean and the maximum of some non-negative values. */
class RunningMagnitude {
  weight = 0;
  private sum = 0;
  private max = 0;

  add(value: number, weight: number): void {
    this.weight += weight;
    this.sum += weight * value;
    this.max = Math.max(this.max, value);
  }

  summarize(): Magnitude | null {
    return this.weight > 0 ? { mean: Math.min(this.sum / this.weight, this.max), max: this.max } : null;
  }
}

type ContactName = Omit<Touch, 'force'>;

/** Unintended contacts before the grip, and then the commonest and the hardest first. */
const byConcern = (a: GraspContact, b: GraspContact): number =>
  Number(a.isGrip) - Number(b.isGrip) || b.share - a.share || b.force.mean - a.force.mean;

/** Of the trials that moved one neighbour: the weight of those that toppled it and that carried it, and how far it went. */
interface NeighbourSums {
  toppled: number;
  carried: number;
  readonly distance: RunningMagnitude;
}

/** The one most often carried off first, then toppled, then moved. */
const byHarm = (a: GraspNeighbour, b: GraspNeighbour): number =>
  b.carried - a.carried || b.toppled - a.toppled || b.moved - a.moved || b.distance.mean - a.distance.mean;

export class HandlingStatistics {
  private readonly neighbours = new Map<string, NeighbourSums>();
  /** Of 1 for a trial that moved any neighbour, and 0 for one that had neighbours and moved none. */
  private readonly disturbed = new RunningMagnitude();
  private readonly settling = new RunningMagnitude();
  private readonly contacts: (ContactName & { readonly force: RunningMagnitude })[] = [];
  private readonly unintendedForce = new RunningMagnitude();
  private readonly slip = new RunningMagnitude();
  private readonly turn = new RunningMagnitude();
  /** By condition, the weight of the trials that did not meet it. Absent for a plain grasp. */
  private unmet: Map<string, number> | undefined;

  /** A trial that failed, or one from a shard of version 0.1.0, has nothing to add. */
  add({ outcome, touches, slip = 0, turn = 0, neighbours, pile, success }: GraspTrial, weight = 1): void {
    if (!outcome || !touches || weight <= 0) return;
    if (neighbours) this.addNeighbours(neighbours, weight);
    if (pile) this.settling.add(pile.shift, weight);
    if (success) this.addUnmet(success.unmet, weight);
    for (const touch of touches) this.forceOf(touch).add(touch.force, weight);
    this.unintendedForce.add(hardestUnintended(touches), weight);
    if (!isCompleted(outcome)) return;
    this.slip.add(slip, weight);
    this.turn.add(turn, weight);
  }

  /** What `byGentleness` compares, which is quicker to get than the whole summary. */
  gentleness(): Gentleness {
    const unintendedForce = this.unintendedForce.summarize();
    const disturbed = this.disturbed.summarize()?.mean;
    return unintendedForce
      ? {
          unintendedForce,
          slip: this.slip.summarize(),
          turn: this.turn.summarize(),
          ...(disturbed !== undefined && { disturbed }),
        }
      : {};
  }

  summarize(): Partial<GraspHandling> {
    const total = this.unintendedForce.weight;
    const contacts = this.contacts.flatMap((contact) => {
      const force = contact.force.summarize();
      return force ? { ...contact, share: contact.force.weight / total, force } : [];
    });
    if (!(total > 0)) return {};
    const neighbours = [...this.neighbours].flatMap(([body, { toppled, carried, distance: sums }]) => {
      const distance = sums.summarize();
      return distance
        ? { body, moved: sums.weight / total, toppled: toppled / total, carried: carried / total, distance }
        : [];
    });
    const settling = this.settling.summarize();
    const unmet = this.unmet && [...this.unmet].sort(([, a], [, b]) => b - a);
    return {
      contacts: contacts.sort(byConcern),
      ...this.gentleness(),
      ...(this.disturbed.weight > 0 && { neighbours: neighbours.sort(byHarm) }),
      ...(settling && { settling }),
      ...(unmet && {
        unmet: Object.fromEntries(unmet.map(([name, weight]) => [name, Math.min(1, weight / total)])),
      }),
    };
  }

  private forceOf({ link, body, isGrip }: ContactName): RunningMagnitude {
    for (const known of this.contacts)
      if (known.link === link && known.body === body && known.isGrip === isGrip) return known.force;
    const force = new RunningMagnitude();
    this.contacts.push({ link, body, isGrip, force });
    return force;
  }

  private addUnmet(names: readonly string[], weight: number): void {
    this.unmet ??= new Map();
    for (const name of names) this.unmet.set(name, (this.unmet.get(name) ?? 0) + weight);
  }

  private addNeighbours(disturbances: readonly Disturbance[], weight: number): void {
    this.disturbed.add(Number(disturbances.length > 0), weight);
    for (const { body, effect, distance } of disturbances) {
      const sums = this.neighbours.get(body) ?? { toppled: 0, carried: 0, distance: new RunningMagnitude() };
      this.neighbours.set(body, sums);
      sums.distance.add(distance, weight);
      if (effect !== 'moved') sums[effect] += weight;
    }
  }
}

export type Gentleness = Partial<Pick<GraspHandling, 'disturbed' | 'unintendedForce' | 'slip' | 'turn'>>;

/** In newtons, metres and radians. Differences below these are the solver's noise, and decide no ranking. */
const RESOLUTION = { force: 0.1, slip: 1e-4, turn: Math.PI / 1800 };

const forceOf = ({ unintendedForce }: Gentleness): number =>
  Math.round((unintendedForce?.mean ?? 0) / RESOLUTION.force);

const motionOf = ({ slip, turn }: Gentleness): number =>
  Math.round((slip?.mean ?? 0) / RESOLUTION.slip + (turn?.mean ?? 0) / RESOLUTION.turn);

/** In percent. */
const disturbedOf = ({ disturbed = 0 }: Gentleness): number => Math.round(100 * disturbed);

/**
 * Negative if `a` is gentler: it moves its neighbours less often or, failing that, has less unintended force, or less slip and
 * turn, a degree for a millimetre.
 */
export const byGentleness = (a: Gentleness, b: Gentleness): number =>
  disturbedOf(a) - disturbedOf(b) || forceOf(a) - forceOf(b) || motionOf(a) - motionOf(b);
