/**
 * Guesses in which order a program's worlds will need its stages. They mostly go forward, so a round dispatches each in turn,
 * and goes back over a loop that spans stages as often as threads have lately done. A wrong guess costs a dispatch that
 * does nothing, or leaves a world to wait for the next round.
 */
import type { Report } from './shader.ts';

/** What each report leaves of the last ones' weight. */
const MEMORY = 0.8;

/** So many threads are taken to have gone forward besides, so that a few do not make a habit. */
const PRIOR = 4;

export class StageSequence {
  /** Fading counts of the threads that left each stage for each other. */
  private readonly moves: number[][];

  constructor(private readonly stages: number) {
    this.moves = Array.from({ length: stages }, () => Array<number>(stages).fill(0));
  }

  /** Whole rounds, of about so many dispatches. One stage runs until its budget is spent, and needs only one. */
  next(length: number): number[] {
    if (this.stages === 1) return [0];
    const shares = this.moves.map((counts) => {
      const total = counts.reduce((sum, count) => sum + count, PRIOR);
      return counts.map((count) => count / total);
    });
    // Error diffusion: each way back is taken whenever its shares have added up to a whole.
    const credits = shares.map((row) => row.map(() => 1 / 2));
    const sequence: number[] = [];
    for (let stage = 0; stage > 0 || sequence.length < length; ) {
      sequence.push(stage);
      const credit = credits[stage];
      for (let to = 1; to < stage; to++) credit[to] += shares[stage][to];
      const back = sequence.length < length ? credit.findLastIndex((each) => each >= 1) : -1;
      if (back > 0) credit[back]--;
      stage = back > 0 ? back : (stage + 1) % this.stages;
    }
    return sequence;
  }

  learn({ busy, visits }: Report): void {
    if (busy === 0) return;
    for (const [from, counts] of this.moves.entries())
      for (const to of counts.keys())
        if (to !== from) counts[to] = MEMORY * counts[to] + visits[from * this.stages + to];
  }
}
