/**
 * Decides what to dispatch to advance a batch, and how much work to allow in one submission. The device keeps each world's
 * place and stops by itself, so no result depends on either.
 */
import { LostSubmission } from './device.ts';
import type { Report } from './shader.ts';
import { StageSequence } from './stage-sequence.ts';

/** For one submission. */
export interface Order {
  /** To dispatch, in this order. */
  readonly kernels: readonly number[];
  /** No more worlds than these are short of the goal. */
  readonly worlds: number;
  /** Whether it is made before the report of the last has been read. */
  readonly overlaps: boolean;
  /** As in `BATCH_FIELDS`. */
  readonly isFirst: boolean;
  readonly budget: number;
  readonly allowance: number;
}

/** What a scheduler needs of a batch. */
export interface Dispatcher {
  readonly count: number;
  /** For each world of a routine. */
  readonly workgroups: number;
  /** Submits at once. */
  dispatch(order: Order): Promise<Report>;
}

/** How long a submission should take: far below the two seconds after which Windows resets a busy device. */
const SUBMISSION_MILLISECONDS = 100;
/** So that the sum of all worlds' work fits in a word. */
const MAX_WORK = 2 ** 29;
/** The pace is taken over so many submissions. */
const WINDOW = 4;
/** The host encodes one while the device runs another. */
const IN_FLIGHT = 2;

interface Submitted {
  readonly time: number;
  readonly kernels: readonly number[];
  readonly report: Promise<Report>;
}

/** The work that the budget limits. */
const workOfOne = ({ spent, busy, criticalPath }: Report): number =>
  criticalPath || spent / Math.max(busy, 1);

/** The work that fits in a submission, for one world and for all. It starts at the least, and is raised only by measurement. */
class WorkLimits {
  budget = 0;
  allowance = 0;
  private target = SUBMISSION_MILLISECONDS;

  /** These submissions ran wholly within so many milliseconds. */
  measure(reports: readonly Report[], milliseconds: number): void {
    const isInTime = milliseconds <= this.target * reports.length;
    const next = (limit: number, workOf: (report: Report) => number): number => {
      const done = reports.reduce((sum, report) => sum + workOf(report), 0);
      // A browser's clock may be as coarse as a millisecond.
      const affordable = Math.min(MAX_WORK, Math.floor((done * this.target) / Math.max(milliseconds, 1)));
      return isInTime ? Math.max(limit, affordable) : affordable;
    };
    this.allowance = next(this.allowance, ({ spent }) => spent);
    this.budget = next(this.budget, workOfOne);
  }

  shrink(): void {
    [this.budget, this.allowance, this.target] = [0, 0, this.target / 4];
  }
}

/** In a submission of several kernels. */
const DISPATCHES = { least: 8, most: 4096 };
/** The last submission overshoots the goal, so none has more than this share of the dispatches that an advance needs. */
const OVERSHOOT = 1 / 8;

/** The dispatches should run out before the budget does, since those that follow it are wasted. */
const BUDGET_SHARE = 3 / 4;
/** What each report leaves of the last ones' weight. */
const MEMORY = 0.8;

/** How many dispatches to make in a submission. */
class SubmissionLength {
  /** Fading sums: the work of one world, and the dispatches that did it. */
  private pace = { work: 0, dispatches: 0 };
  /** The dispatches that this advance has needed so far, and that the last one did. */
  private needed = 0;
  private neededLast = 0;

  restart(): void {
    [this.neededLast, this.needed] = [this.needed, 0];
  }

  next(budget: number): number {
    const useful = Math.max(DISPATCHES.least, OVERSHOOT * Math.max(this.needed, this.neededLast));
    const affordable = (BUDGET_SHARE * budget * this.pace.dispatches) / Math.max(this.pace.work, 1);
    return Math.max(1, Math.min(affordable, useful, DISPATCHES.most));
  }

  learn(report: Report): void {
    if (report.busy === 0) return;
    this.needed += report.dispatches;
    this.pace = {
      work: MEMORY * this.pace.work + workOfOne(report),
      dispatches: MEMORY * this.pace.dispatches + report.dispatches,
    };
  }
}

/** Guesses in which kernels a routine's worlds will be. A wrong guess costs a dispatch that does nothing. */
export class KernelSequence {
  /** By kernel: the dispatches that a world has lately taken to get through it, or 1 if none was there. */
  private visits: readonly number[];
  /** The kernel whose run goes on in the next submission, and the dispatches that it has had. */
  private current = { kernel: 0, run: 0 };

  constructor(readonly kernels: number) {
    this.visits = Array(kernels).fill(1);
  }

  /** Goes on cycling through the kernels. A small world gets through a kernel in one dispatch, and is given whole cycles. */
  next(length: number, isSmall: boolean): number[] {
    const unit = isSmall ? this.kernels : 1;
    return Array.from({ length: unit * Math.max(1, Math.round(length / unit)) }, () => {
      const { kernel, run } = this.current;
      const goesOn = run < (isSmall ? 1 : this.runOf(kernel));
      this.current = goesOn ? { kernel, run: run + 1 } : { kernel: (kernel + 1) % this.kernels, run: 1 };
      return this.current.kernel;
    });
  }

  learn({ busy, visits }: Report): void {
    if (busy === 0) return;
    this.visits = this.visits.map((known, kernel) =>
      visits[kernel] > 0 ? Math.max(visits[kernel], known / 2) : 1,
    );
  }

  /**
   * The dispatches in a row, r, for a kernel that takes v while the others take w. Its last run wastes r / 2 and each
   * other one w, and r / 2 + w v / r is least at r = √(2 v w).
   */
  private runOf(kernel: number): number {
    const visit = this.visits[kernel];
    const others = this.visits.reduce((sum, each) => sum + each) - visit;
    return Math.max(1, Math.round(Math.min(visit, Math.sqrt(2 * visit * others))));
  }
}

/** It learns from one batch for the next. */
export class Scheduler {
  private readonly limits = new WorkLimits();
  private readonly length = new SubmissionLength();
  /** Whether the last advance took more than one submission, as the next then probably will. */
  private wasLong = true;

  constructor(private readonly sequence: KernelSequence | StageSequence = new StageSequence(1)) {}

  private get isOfRoutine(): boolean {
    return this.sequence instanceof KernelSequence;
  }

  /** After lost work, which a watchdog may have ended. */
  shrink(): void {
    this.limits.shrink();
  }

  async advance(batch: Dispatcher, signal?: AbortSignal): Promise<void> {
    const submitted: Submitted[] = [];
    const reports: Report[] = [];
    const idleKernels = new Set<number>();
    let waiting = batch.count;
    this.length.restart();
    try {
      do {
        signal?.throwIfAborted();
        const depth = this.wasLong || reports.length > 0 ? IN_FLIGHT : 1;
        for (let made = submitted.length; made < reports.length + depth; made++)
          submitted.push(
            this.submit(batch, { worlds: waiting, isFirst: made === 0, overlaps: made > reports.length }),
          );
        const report = await submitted[reports.length].report;
        if (report.busy + report.finished > 0) idleKernels.clear();
        else for (const kernel of submitted[reports.length].kernels) idleKernels.add(kernel);
        if (this.isShort(report, waiting, idleKernels)) throw new LostSubmission();
        reports.push(report);
        waiting -= report.finished;
        // When one submission ended and the next began is not known, but none began before it was made.
        const first = Math.max(0, reports.length - WINDOW);
        this.limits.measure(reports.slice(first), performance.now() - submitted[first].time);
        this.length.learn(report);
        this.sequence.learn(report);
      } while (waiting > 0);
      this.wasLong = reports.length > 1;
      await submitted.at(-1)?.report;
    } finally {
      await Promise.allSettled(submitted.slice(-IN_FLIGHT).map(({ report }) => report));
    }
  }

  /**
   * One of a routine's kernels gets some world further, so they cannot all have been idle since one last did. Of a program,
   * some world gets further in every submission, and each reports.
   */
  private isShort(
    { busy, finished, interrupted }: Report,
    waiting: number,
    idleKernels: ReadonlySet<number>,
  ): boolean {
    if (this.sequence instanceof KernelSequence) return idleKernels.size === this.sequence.kernels;
    return (waiting > 0 && busy + finished === 0) || finished + interrupted !== waiting;
  }

  private submit(batch: Dispatcher, given: Pick<Order, 'worlds' | 'isFirst' | 'overlaps'>): Submitted {
    const { sequence, limits } = this;
    const { allowance } = limits;
    // All of a routine's worlds start, so they share the allowance.
    const budget = this.isOfRoutine
      ? Math.min(limits.budget, Math.floor(allowance / given.worlds))
      : limits.budget;
    const kernels = sequence.next(this.length.next(budget), batch.workgroups === 1);
    const [time, report] = [performance.now(), batch.dispatch({ ...given, kernels, budget, allowance })];
    // A failure is raised when its turn comes.
    report.catch(() => {});
    return { time, kernels, report };
  }
}
