/** What can go wrong in a rollout: its status, the bits that stand for that, and the warnings that the user gets. */
import { BackendError } from '../errors.ts';
import type { Bed } from '../grains.ts';
import type { Halt } from '../physics/rigid/state.ts';
import type { Rollout, Status } from '../world.ts';
import type { InitialWorld } from './batch.ts';

/** How a rollout went. */
export type Condition = Pick<Rollout, 'status' | 'startedOverlapping' | 'startedUnsettled'>;

type Cause = Exclude<Status, 'ok'>;

/** Stored shards depend on this order and these bits. The status is in the bits from the eighth up. */
export const STATUSES: readonly Status[] = ['ok', 'diverged', 'too-fast', 'unconverged', 'inconsistent'];
export const STATUS_BITS = {
  startedOverlapping: 1,
  unconverged: 2,
  grainsUnconverged: 4,
  startedUnsettled: 8,
};

export const encodeCondition = ({ status, startedOverlapping, startedUnsettled }: Condition): number =>
  (STATUSES.indexOf(status) << 8) |
  (startedOverlapping ? STATUS_BITS.startedOverlapping : 0) |
  (status === 'unconverged' ? STATUS_BITS.unconverged : 0) |
  (startedUnsettled ? STATUS_BITS.startedUnsettled : 0);

export const decodeCondition = (bits: number): Condition => ({
  status: STATUSES[bits >> 8] ?? 'diverged',
  startedOverlapping: (bits & STATUS_BITS.startedOverlapping) !== 0,
  startedUnsettled: (bits & STATUS_BITS.startedUnsettled) !== 0,
});

const REMEDIES: Readonly<Record<Cause, string>> = {
  diverged: 'Shorten the timestep, and check for extreme masses, forces or stiffness',
  'too-fast': 'Shorten the timestep',
  unconverged:
    'The solver did not converge even with more work: check for a body or grains that are crushed, or joints that cannot all hold',
  inconsistent:
    'Their bodies overlapped, and no poses nearby were found that part them: check the poses, the sizes and the tote',
};

export function areFinite(numbers: Float64Array): boolean {
  for (let i = 0; i < numbers.length; i++) if (!Number.isFinite(numbers[i])) return false;
  return true;
}

/** The final status of a world, after any reruns with more capacity or more solver iterations. */
export function statusOf(halt: Halt, isUnconverged: boolean): Status {
  if (halt === 'diverged' || halt === 'too-fast') return halt;
  return isUnconverged ? 'unconverged' : 'ok';
}

/** Throws if a bed that every sample needs has failed to settle. */
export function requireSettled({ bed, failure }: Pick<InitialWorld, 'bed' | 'failure'>): Bed {
  if (bed && !failure) return bed;
  throw new BackendError(
    `The grains did not settle (${failure}). Check that the bodies hold them, or give them bounds.`,
  );
}

export const UNSETTLED =
  'was still moving when its time to settle was up. Lengthen "settle", or give the grains some rollingResistance.';

/** Something short of a failure that the user should hear of. */
export interface Warning<Item> {
  appliesTo(item: Item): boolean | undefined;
  /** `share` is such as "3 of 100 samples". */
  text(share: string): string;
}

const OVERLAPPING: Warning<Condition> = {
  appliesTo: ({ startedOverlapping }) => startedOverlapping,
  text: (share) =>
    `${share} started with bodies overlapping, or grains inside a body. Implicit contact moves them apart without giving them speed; the other models may not. Start them further apart, or narrow the uncertainty towards the obstacle.`,
};

const STILL_MOVING: Warning<Condition> = {
  appliesTo: ({ startedUnsettled }) => startedUnsettled,
  text: (share) => `In ${share} the bed ${UNSETTLED}`,
};

/** Counts the failures and warnings of rollouts. */
export class Faults<Item extends Condition = Condition> {
  total = 0;
  failed = 0;
  private readonly failures = new Map<Cause, { count: number; first: number | undefined }>();
  private readonly counts: { readonly warning: Warning<Item>; count: number }[];

  constructor(
    private readonly noun: 'samples' | 'rollouts' | 'filters',
    further: readonly Warning<Item>[] = [],
  ) {
    this.counts = [OVERLAPPING, STILL_MOVING, ...further].map((warning) => ({ warning, count: 0 }));
  }

  get startedOverlapping(): number {
    return this.counts[0].count;
  }

  /** `sample` is the index by which it can be replayed. */
  add(item: Item, sample?: number): void {
    this.total++;
    for (const entry of this.counts) if (entry.warning.appliesTo(item)) entry.count++;
    if (item.status === 'ok') return;
    this.failed++;
    const { count, first } = this.failures.get(item.status) ?? { count: 0, first: sample };
    this.failures.set(item.status, { count: count + 1, first });
  }

  byCause(): Partial<Record<Cause, number>> {
    return Object.fromEntries([...this.failures].map(([cause, { count }]) => [cause, count]));
  }

  /** In a fixed order, since a merge of shards may meet the rollouts in another order than a single run. */
  warnings(consequence = 'are left out of means and covariances'): string[] {
    const share = (count: number) => `${count} of ${this.total} ${this.noun}`;
    const failures = [...this.failures].sort(([a], [b]) => STATUSES.indexOf(a) - STATUSES.indexOf(b));
    return [
      ...failures.map(([cause, { count, first }]) => {
        const example = first === undefined ? '' : `; the first is sample ${first}`;
        return `${share(count)} failed (${cause}${example}) and ${consequence}. ${REMEDIES[cause]}.`;
      }),
      ...this.counts.flatMap(({ warning, count }) => (count > 0 ? [warning.text(share(count))] : [])),
    ];
  }
}
