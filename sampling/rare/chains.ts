/**
 * Markov chains that stay within a region of standard normal space: adaptive conditional sampling (Papaioannou, Betz,
 * Zwirglmaier and Straub 2015). The proposal
 *
 *   z′ = √(1 − σ²) z + σ ξ,   ξ ~ N(0, I)
 *
 * leaves the normal distribution as it is, so it is accepted whenever it lies in the region. All chains take their step
 * together, as one batch of rollouts.
 *
 * Such steps cannot go from one tail to another, so a tail that has lost its last chain would stay empty. In every other
 * step, the chains that only explore therefore jump: their coordinates are shuffled, and get random signs. That too
 * leaves the distribution as it is, provided that no chain starts or stops exploring in that step.
 */

import { normalQuantile } from '../../engine/math/normal.ts';
import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { type Level, type Point, pointOf } from './levels.ts';
import type { LimitState, Normals } from './limit-state.ts';

/** σ starts at the first, and is steered to where the second share of its proposals is accepted. */
const [FIRST_SIGMA, ACCEPTANCE] = [0.6, 0.44];

type Region = Pick<Level, 'contains' | 'isExplorer'>;

/** `uniforms` has one for each coordinate. Its half of the unit interval gives the sign, and its place there the order. */
function shuffled(world: Normals, uniforms: readonly number[]): number[] {
  const order = [...world.keys()].sort((a, b) => (uniforms[a] % 0.5) - (uniforms[b] % 0.5));
  return order.map((from, k) => (uniforms[k] < 0.5 ? -world[from] : world[from]));
}

export class Chains {
  private sigma = FIRST_SIGMA;
  private steps = 0;
  private failed = 0;

  constructor(
    private readonly state: LimitState,
    private readonly stream: readonly (string | number)[],
  ) {}

  /** Chains of so many states, the seeds included. A proposal whose rollout fails is refused, and its share returned. */
  async grow(seeds: readonly Point[], length: number, region: Region) {
    const generations = [seeds];
    this.failed = 0;
    for (let step = 1; step < length; step++)
      generations.push(await this.advance(generations[step - 1], step, region));
    return { points: generations.flat(), failedShare: this.failed / (seeds.length * (length - 1)) };
  }

  private async advance(current: readonly Point[], step: number, region: Region): Promise<Point[]> {
    const { sigma, state } = this;
    const keys = state.variates.map((name) => keyOf(...this.stream, name, this.steps));
    this.steps++;
    const jumps = (point: Point): boolean => step % 2 === 0 && region.isExplorer(point);
    const kept = Math.sqrt(1 - sigma ** 2);
    const worlds = current.map((point, chain) => {
      const uniforms = keys.map((key) => randomUniform(key, chain));
      if (jumps(point)) return shuffled(point.world, uniforms);
      return point.world.map((z, k) => kept * z + sigma * normalQuantile(uniforms[k]));
    });
    const verdicts = await state.judge(worlds);
    this.failed += verdicts.filter((verdict) => !verdict).length;

    const next = current.map((point, i) => {
      const verdict = verdicts[i];
      const moved = verdict && pointOf(verdict, worlds[i], point.root);
      return moved && region.contains(moved) && jumps(moved) === jumps(point) ? moved : point;
    });
    const walkers = [...current.keys()].filter((i) => !jumps(current[i]));
    const accepted = walkers.filter((i) => next[i] !== current[i]).length;
    const surplus = (accepted - ACCEPTANCE * walkers.length) / current.length;
    this.sigma = Math.min(1, sigma * Math.exp(surplus / Math.sqrt(step)));
    return next;
  }
}
