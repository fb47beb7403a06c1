import { rareEventOf } from '../../sampling/rare/estimate.ts';
import { plainWorlds } from '../../sampling/rare/limit-state.ts';

export const anyOf = (...margins) => ({ occurs: margins.some((margin) => margin < 0), margins });

export const holds = ({ interval: [low, high] }, truth) => low <= truth && truth <= high;

/** A problem without physics, in the variates v0, v1, … */
export const stateOf = (dimensions, verdictOf, isParallel = false) => ({
  variates: Array.from({ length: dimensions }, (_, k) => `v${k}`),
  isParallel,
  judge: async (worlds, halvings = 0) => worlds.map((world) => verdictOf(world, halvings)),
});

export async function estimate(
  dimensions,
  verdictOf,
  { samples = 4000, seed = 0, step = 'trust', isParallel = false } = {},
) {
  const state = stateOf(dimensions, verdictOf, isParallel);
  const worlds = plainWorlds(state.variates, seed, samples);
  const first = { worlds, verdicts: await state.judge(worlds) };
  const event = { state, first, subject: 'it', halvings: 0, parameters: [], draw: () => [] };
  const { outcome, warnings } = await rareEventOf(event, { seed, step });
  return { ...outcome, warnings };
}
