/**
 * The devices of a simulator. It has one from the start. Where that is the CPU and a GPU is on offer, the GPU joins in once it
 * has passed a benchmark, and leaves at its first failure, when the CPU runs its worlds again.
 */

import { BackendError } from '../errors.ts';
import { cached } from '../io/cache.ts';
import { type Candidate, type Device, deviceAmong, type OpenedRunner } from '../kernel/backend.ts';
import { benchmark, inParts, type Verdict, type Workload } from './benchmark.ts';

/** What a simulator tells of a batch, for the choice of device. */
export interface Work<World, Result> {
  run(device: OpenedRunner, worlds: readonly World[]): Promise<Result[]>;
  /** The benchmark for some of its worlds, and what makes another job of the same kind. */
  workload(worlds: readonly World[], samples: number): Workload<World> & { readonly kind: unknown };
}

/** Where some worlds were simulated, and what went wrong with a GPU meanwhile. */
export interface DeviceUse extends Device {
  readonly warnings: readonly string[];
}

/** One that stays up to date. */
export const useOf = (present: () => DeviceUse): DeviceUse => ({
  get backend() {
    return present().backend;
  },
  get adapter() {
    return present().adapter;
  },
  get warnings() {
    return present().warnings;
  },
});

/** When a GPU is worth its benchmark. */
export interface Prospect {
  /** How many worlds the benchmark needs. */
  readonly worlds: number;
  /** The CPU must have this many seconds of work left, to repay the compilation of the shaders. */
  readonly seconds: number;
}

/** The CPU's time is projected from no less than this share of `Prospect.seconds`, since it starts slowly. */
const OBSERVED_SHARE = 1 / 20;

export class Devices {
  private candidate: Candidate | undefined;
  private gpu: { readonly device: OpenedRunner; readonly verdict: Verdict } | undefined;
  private readonly opened: OpenedRunner[];
  /** How many batches each has finished. */
  private readonly batches = new Map<OpenedRunner, number>();
  /** Why the GPU was left. */
  private failure: string | undefined;
  /** While there is a candidate: the latest worlds, the batches under way, and what the CPU has done in how long. */
  private recent: readonly unknown[] = [];
  private readonly running = new Set<Promise<unknown>>();
  private readonly progress = { worlds: 0, seconds: 0, until: 0 };
  /** So many worlds must have been run before the next benchmark. */
  private due = 0;
  private wasJoined = false;
  private choosing: Promise<unknown> | undefined;

  constructor(
    readonly first: OpenedRunner,
    private readonly prospect: Prospect,
  ) {
    [this.opened, this.candidate] = [[first], first.candidate];
  }

  /** Follows the worlds that finish from now on. */
  watch(): DeviceUse {
    const [batches, recoveries, hadFailed] = [new Map(this.batches), this.recoveries.length, this.failure];
    return useOf(() => {
      const used = this.opened.filter((device) => this.batches.get(device) !== batches.get(device));
      const together = deviceAmong(used.length > 0 ? used : [this.first]);
      const failures = this.failure && !hadFailed ? [this.failure] : [];
      const warnings = [...new Set(this.recoveries.slice(recoveries)), ...failures, ...together.warnings];
      return { ...together, warnings };
    });
  }

  /** The one that batches are to be sized for. */
  get main(): OpenedRunner {
    return this.gpu?.device ?? this.first;
  }

  /** The size of batch at which a GPU that has joined was fastest. */
  get bestBatch(): number | undefined {
    return this.gpu?.verdict.batch;
  }

  /** Divides worlds so that the devices finish together. */
  async share<World, Result>(worlds: readonly World[], work: Work<World, Result>): Promise<Result[]> {
    if (!this.first.candidate) return work.run(this.first, worlds);
    await this.consider(worlds, work);
    const { gpu } = this;
    if (!gpu || worlds.length < 2 * gpu.verdict.breakEven) return this.onCpu(worlds, work);
    const own = Math.floor(worlds.length / (1 + gpu.verdict.speedup));
    const parts = [this.onCpu(worlds.slice(0, own), work), this.onGpu(gpu.device, worlds.slice(own), work)];
    await Promise.allSettled(parts);
    return (await Promise.all(parts)).flat();
  }

  async dispose(): Promise<void> {
    await this.choosing;
    await Promise.all(this.opened.map(({ runner }) => runner.dispose()));
  }

  private get recoveries(): string[] {
    return this.opened.flatMap(({ runner }) => runner.warnings?.() ?? []);
  }

  private count(device: OpenedRunner): void {
    this.batches.set(device, (this.batches.get(device) ?? 0) + 1);
  }

  private async onCpu<World, Result>(
    worlds: readonly World[],
    { run }: Work<World, Result>,
  ): Promise<Result[]> {
    if (worlds.length === 0) return [];
    const { first, progress } = this;
    const started = performance.now() / 1000;
    // A batch that was sized for a GPU is work for every thread.
    const results = this.wasJoined ? inParts(first, worlds, (part) => run(first, part)) : run(first, worlds);
    this.running.add(results);
    await results.finally(() => this.running.delete(results));
    const now = performance.now() / 1000;
    progress.seconds += now - Math.max(started, progress.until);
    progress.worlds += worlds.length;
    progress.until = now;
    this.count(first);
    return results;
  }

  private async onGpu<World, Result>(gpu: OpenedRunner, worlds: readonly World[], work: Work<World, Result>) {
    try {
      const results = await work.run(gpu, worlds);
      this.count(gpu);
      return results;
    } catch (error) {
      this.giveUp(error);
      return this.onCpu(worlds, work);
    }
  }

  /** Any other error, such as a cancellation, is not the GPU's. */
  private giveUp(error: unknown): void {
    if (!(error instanceof BackendError)) throw error;
    // Disposal fails the batches that were waiting for the GPU too, and the first failure says all.
    const reason = error.message.replace(/\.? ?(Use|Try) [^.]*backend\.$/, '').replace(/\.$/, '');
    this.failure ??= `${reason}. The CPU took over, and no sample was lost.`;
    this.dismiss();
  }

  private dismiss(): void {
    [this.candidate, this.gpu, this.recent] = [undefined, undefined, []];
    // A failure to dispose is raised when the simulator is disposed of.
    this.opened[1]?.runner.dispose().catch(() => {});
  }

  /** Other batches wait for the choice, which needs the machine to itself. */
  private async consider<World>(worlds: readonly World[], work: Work<World, unknown>): Promise<void> {
    while (this.choosing) await this.choosing;
    const { candidate, prospect, progress } = this;
    if (!candidate) return;
    const recent = [...(this.recent as World[]), ...worlds.slice(-prospect.worlds)].slice(-prospect.worlds);
    this.recent = recent;
    const remaining =
      ((candidate.samples - progress.worlds) * progress.seconds) / Math.max(progress.worlds, 1);
    const isWorthIt = progress.seconds >= OBSERVED_SHARE * prospect.seconds && remaining >= prospect.seconds;
    if (recent.length < prospect.worlds || !isWorthIt || progress.worlds < this.due) return;
    const choice = this.choose(candidate, work.workload(recent, candidate.samples)).catch((error) =>
      this.giveUp(error),
    );
    this.choosing = Promise.allSettled([choice]).then(() => {
      this.choosing = undefined;
    });
    await choice;
  }

  private async choose<World>(candidate: Candidate, workload: ReturnType<Work<World, unknown>['workload']>) {
    await Promise.allSettled(this.running);
    const open = async (): Promise<OpenedRunner> => {
      this.opened[1] ??= await candidate.open();
      return this.opened[1];
    };
    const verdict = await cached(
      ['benchmark', [candidate.identity, workload.kind, Math.round(Math.log2(workload.most))]],
      () => benchmark(this.first, open, workload),
    );
    if (!verdict) {
      // Later worlds may be sound. Doubling keeps the cost of asking small if none are.
      this.due = 2 * this.progress.worlds + 1;
      return;
    }
    if (!verdict.agrees)
      this.failure = `${candidate.adapter} gave other results than the CPU in a check, so the CPU did the work.`;
    if (verdict.speedup < 1) return this.dismiss();
    [this.gpu, this.candidate, this.recent] = [{ device: await open(), verdict }, undefined, []];
    this.wasJoined = true;
  }
}
