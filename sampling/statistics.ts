import type { Outcome } from '../src/outcome.ts';
import { type Rollout, STATE_SIZE, type Status } from '../src/world.ts';
import { RunningMoments } from './moments.ts';
import { RunningProbability } from './probability.ts';

/** A sample that has been simulated. */
export interface Trial {
  readonly index: number;
  readonly weight: number;
  /** Of the model's parameters. */
  readonly values: readonly number[];
  readonly rollout: Rollout;
}

export interface TrialEvent {
  readonly name: string;
  holds(endState: ArrayLike<number>, trial: Trial): boolean;
}

export type Summary = Omit<Outcome, 'version' | 'method' | 'backend' | 'adapter' | 'seed' | 'seconds'>;

type Cause = Exclude<Status, 'ok'>;

const REMEDIES: Readonly<Record<Cause, string>> = {
  diverged: 'Shorten the timestep, and check for extreme masses, forces or stiffness',
  'too-fast': 'Shorten the timestep',
};

/** Everything that is reported about a run. Trials must come in order, for results to be the same bit for bit. */
export class Statistics {
  samples = 0;
  failed = 0;
  private startedOverlapping = 0;
  private unconverged = 0;
  private readonly failures = new Map<Cause, { count: number; first: number }>();
  private readonly moments: RunningMoments;
  private readonly probabilities: RunningProbability[];

  /**
   * Sample i belongs to replicate i mod `replicates`; without replicates, all samples are independent.
   * Weights are taken relative to `heaviest`, since the squares of a particle filter's can underflow.
   */
  constructor(
    private readonly bodies: readonly string[],
    private readonly events: readonly TrialEvent[],
    replicates: number | undefined,
    private readonly heaviest = 1,
  ) {
    this.moments = new RunningMoments(bodies, replicates);
    this.probabilities = events.map(() => new RunningProbability(replicates));
  }

  add(trial: Trial): void {
    const { index, rollout } = trial;
    const weight = trial.weight / this.heaviest;
    const { status, states } = rollout;
    this.samples++;
    if (rollout.startedOverlapping) this.startedOverlapping++;
    if (status !== 'ok') {
      this.failed++;
      const { count, first } = this.failures.get(status) ?? { count: 0, first: index };
      this.failures.set(status, { count: count + 1, first });
    } else if (rollout.unconverged) this.unconverged++;
    if (weight === 0) return;

    const endOffset = states.length - this.bodies.length * STATE_SIZE;
    const state = endOffset === 0 ? states : states.subarray(endOffset);
    if (status === 'ok') this.moments.add({ state, weight, index });
    this.events.forEach((event, i) => {
      this.probabilities[i].add(status === 'ok' ? event.holds(state, trial) : undefined, weight, index);
    });
  }

  summarize(): Summary {
    return {
      samples: this.samples,
      failed: this.failed,
      failures: Object.fromEntries([...this.failures].map(([cause, { count }]) => [cause, count])),
      startedOverlapping: this.startedOverlapping,
      ...this.moments.summarize(),
      events: Object.fromEntries(this.events.map(({ name }, i) => [name, this.probabilities[i].estimate()])),
      warnings: this.warnings(),
    };
  }

  private warnings(): string[] {
    const share = (count: number) => `${count} of ${this.samples} samples`;
    const warnings = [...this.failures].map(
      ([cause, { count, first }]) =>
        `${share(count)} failed (${cause}; the first is sample ${first}) and are left out of means and covariances. ${REMEDIES[cause]}.`,
    );
    if (this.startedOverlapping > 0)
      warnings.push(
        `${share(this.startedOverlapping)} started with bodies overlapping. Implicit contact moves them apart without giving them speed; the other models may not. Start them further apart, or narrow the uncertainty towards the obstacle.`,
      );
    if (this.unconverged > 0)
      warnings.push(
        `In ${share(this.unconverged)} the contact solver did not converge, so they are less accurate. Check for a body that is crushed or far lighter than its load, or shorten the timestep.`,
      );
    return warnings;
  }
}
