/**
 * Finds the best candidates with few trials, by sequential halving (Karnin, Koren and Somekh 2013).
 *
 * All candidates get the same worlds in the same order (common random numbers), so two are compared by a sign test on
 * the samples in which only one held. That tells them apart much sooner than their intervals would.
 */

import { sum } from 'simple-statistics';

/** A sample that is reported again replaces its earlier result. Without an index, it is the candidate's next. */
export type Report = (candidate: number, held: boolean, sample?: number) => void;

/** Simulates the samples that each candidate lacks of the first `count`, and reports each result. It may stop short. */
export type RunRound = (candidates: readonly number[], count: number, report: Report) => Promise<void>;

export interface RaceRules {
  readonly candidates: number;
  /** How many are wanted. */
  readonly best: number;
  /** By candidate: whether each sample held that it has had already. */
  readonly earlier?: readonly (readonly boolean[])[];
  /** By candidate, in falling order: a guess at its probability, which orders those that have had few trials. */
  readonly guesses?: readonly number[] | undefined;
  /** How many more trials can be afforded, given how many have been made. */
  remaining(spent: number): number;
  /** Orders two candidates that have held equally often, by what their trials have shown so far. */
  breakTie?(a: number, b: number): number;
  /** Called once for each candidate that gets among the best. It may report their samples anew. */
  review?(candidates: readonly number[], report: Report): Promise<void>;
}

/** In standard deviations: a lead that is significant. */
const SIGNIFICANT = 3;
/** Candidates known to be closer than this in probability are as good as each other. */
const INDIFFERENCE = 0.01;
/** A round adds at most so many samples, or doubles them, so that what is clear early costs little. */
const ROUND = 8;
/** The winners get this many even if they lead sooner, for the sake of their intervals. */
const MIN_WINNER_SAMPLES = 64;
/** Leaders change too often to be worth a review before they have this many. */
const REVIEWED_FROM = 32;

/** A guess is worth so many trials at first, and nothing once there are so many real ones. */
const GUESS = { trials: 4, until: 32 };

/**
 * The search for winners that are too near certain to be beaten by much. They are brought up to these samples in turn, and it may
 * spend this share of the budget on candidates that then fail.
 */
const SEARCH = { samples: [8, 16, 32, 64, 96, 128, 192, 256], wasted: 0.5 };

/** The samples of the round before it, and those that a winner needs if it has failed never, once, and so on. */
const STRICTNESS = {
  /** No candidate is much over 1% better than one that has held 256 times without a failure (the rule of three). */
  plain: { firstRound: ROUND, proofs: [256] },
  /** Guesses say where to look first. Of candidates that fail 2% of the time one in six passes, and at 3% one in 25. */
  guided: { firstRound: 2, proofs: [128, 192, 256] },
};

/** The search follows the odds that a candidate's probability is the first of these, against the second. */
const [NEAR_CERTAIN, BEATABLE] = [0.995, 0.97];

class Scores {
  /** By candidate, then sample. */
  readonly held: boolean[][];
  private readonly wins: number[];

  constructor(
    candidates: number,
    private readonly breakTie: RaceRules['breakTie'],
    private readonly guesses: RaceRules['guesses'],
  ) {
    this.held = Array.from({ length: candidates }, () => []);
    this.wins = this.held.map(() => 0);
  }

  readonly report: Report = (candidate, held, sample = this.held[candidate].length) => {
    this.wins[candidate] += Number(held) - Number(this.held[candidate][sample] ?? false);
    this.held[candidate][sample] = held;
  };

  /** The posterior mean under Jeffreys's prior and the guess, so that more trials count for more. */
  score(candidate: number): number {
    const [trials, guess] = [this.held[candidate].length, this.guesses?.[candidate]];
    const weight = guess === undefined ? 0 : GUESS.trials * Math.max(0, 1 - trials / GUESS.until);
    return (this.wins[candidate] + 0.5 + weight * (guess ?? 0)) / (trials + 1 + weight);
  }

  failures(candidate: number): number {
    return this.held[candidate].length - this.wins[candidate];
  }

  /** The logarithm of those odds, up to a constant. Before any trial, they are in inverse proportion to its place among the guesses. */
  promise(candidate: number): number {
    return (
      this.wins[candidate] * Math.log(NEAR_CERTAIN / BEATABLE) +
      this.failures(candidate) * Math.log((1 - NEAR_CERTAIN) / (1 - BEATABLE)) -
      (this.guesses ? Math.log(1 + candidate) : 0)
    );
  }

  sorted(candidates: readonly number[]): number[] {
    return candidates.toSorted((a, b) => this.score(b) - this.score(a) || this.breakTie?.(a, b) || a - b);
  }

  /** For an `a` that is not behind `b`, by the sign test on their common samples. */
  compare(a: number, b: number): 'ahead' | 'tied' | 'undecided' {
    const samples = Math.min(this.held[a].length, this.held[b].length);
    let [lead, differences] = [0, 1];
    for (let i = 0; i < samples; i++) {
      const difference = Number(this.held[a][i]) - Number(this.held[b][i]);
      lead += difference;
      differences += Math.abs(difference);
    }
    const deviation = Math.sqrt(differences);
    if (lead > SIGNIFICANT * deviation) return 'ahead';
    return Math.abs(lead) + 2 * deviation < INDIFFERENCE * samples ? 'tied' : 'undecided';
  }
}

export interface RaceResult {
  /** All candidates, best first. One that was eliminated later ranks higher. */
  readonly order: readonly number[];
  /** Whether the order of the best is beyond doubt, or they are too near certain to be beaten by much. */
  readonly isSettled: boolean;
}

export async function race(
  { candidates, best, earlier = [], guesses, remaining, breakTie, review }: RaceRules,
  runRound: RunRound,
): Promise<RaceResult> {
  const scores = new Scores(candidates, breakTie, guesses);
  for (const [candidate, samples] of earlier.entries())
    for (const held of samples) scores.report(candidate, held);
  let active = scores.held.map((_, i) => i);
  let eliminated: number[] = [];
  let [samples, spent] = [0, 0];
  const isSettled = (): boolean =>
    active.every(
      (candidate, rank) =>
        rank === 0 || scores.compare(active[Math.min(rank, best) - 1], candidate) !== 'undecided',
    );

  const reviewed = new Set<number>();
  async function reviewLeaders(): Promise<void> {
    const leaders = active.slice(0, best).filter((candidate) => !reviewed.has(candidate));
    if (leaders.length === 0) return;
    for (const candidate of leaders) reviewed.add(candidate);
    await review?.(leaders, scores.report);
    active = scores.sorted(active);
    return reviewLeaders();
  }

  async function bringUpTo(count: number, chosen: readonly number[]): Promise<void> {
    spent += lacking(count, chosen);
    await runRound(chosen, count, scores.report);
    active = scores.sorted(active);
  }
  const lacking = (count: number, chosen: readonly number[]): number =>
    sum(chosen.map((candidate) => Math.max(0, count - scores.held[candidate].length)));

  const { firstRound, proofs } = guesses ? STRICTNESS.guided : STRICTNESS.plain;
  const proofOf = (candidate: number): number => proofs[scores.failures(candidate)];
  let allowance = SEARCH.wasted * remaining(0);
  /** By candidate: its samples that are not the search's waste, or have been counted as that. */
  const charged = scores.held.map(({ length }) => length);

  /** Rounds cannot tell apart many candidates that seldom fail. It is enough to find some, so the most promising go first. */
  async function findNearlyCertain(): Promise<number[] | undefined> {
    for (;;) {
      const open = active.filter((candidate) => scores.failures(candidate) < proofs.length);
      if (open.length <= best) return undefined;
      const leaders = open.sort((a, b) => scores.promise(b) - scores.promise(a)).slice(0, best);
      const unproven = leaders.filter((candidate) => scores.held[candidate].length < proofOf(candidate));
      const count = SEARCH.samples.find((own) => lacking(own, unproven) > 0);
      if (count === undefined) return scores.sorted(leaders);
      const cost = sum(unproven.map((candidate) => lacking(proofOf(candidate), [candidate])));
      if (allowance <= 0 || cost > remaining(spent)) return undefined;
      const before = unproven.map((candidate) => scores.failures(candidate));
      await bringUpTo(count, unproven);
      // The time limit has cut it short.
      if (lacking(count, unproven) > 0) return undefined;
      for (const failed of unproven.filter((candidate, i) => scores.failures(candidate) > before[i])) {
        allowance -= scores.held[failed].length - charged[failed];
        charged[failed] = scores.held[failed].length;
      }
    }
  }

  /** The samples for each active candidate, in each of the rounds that halving them down to the best would take. */
  const affordable = (): number =>
    Math.floor(remaining(spent) / Math.max(1, Math.ceil(Math.log2(active.length / best))) / active.length);

  while (
    remaining(spent) >= (samples === 0 ? 0 : active.length) &&
    !(samples >= MIN_WINNER_SAMPLES && isSettled())
  ) {
    const wanted = samples === 0 ? firstRound : Math.max(ROUND, samples);
    samples += Math.max(1, Math.min(affordable(), wanted));
    await bringUpTo(samples, active);
    const found = await findNearlyCertain();
    if (found) return { order: [...new Set([...found, ...active, ...eliminated])], isSettled: true };
    if (samples >= REVIEWED_FROM) await reviewLeaders();
    // One that may yet be among the best is eliminated only if the budget is short, and never if it ties with one kept.
    const kept = affordable() > samples ? active.length : Math.max(Math.ceil(active.length / 2), best + 1);
    const threshold = scores.score(active[Math.min(kept, active.length) - 1]);
    const stays = active.map(
      (candidate, rank) =>
        rank < best ||
        (scores.score(candidate) >= threshold && scores.compare(active[best - 1], candidate) !== 'ahead'),
    );
    eliminated = [...active.filter((_, rank) => !stays[rank]), ...eliminated];
    active = active.filter((_, rank) => stays[rank]);
  }
  await reviewLeaders();
  return { order: [...active, ...eliminated], isSettled: isSettled() };
}
