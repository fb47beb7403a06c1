/** The numbers under the two views: what each side cost, what it found, and how well they agree. */
import { hellinger, type Outcome } from 'galton-physics';
import { element, percent, rowOf } from '../page.ts';

/** In metres: the deviation added to both Gaussians of the Hellinger distance, since a body at rest has no variance in height. */
const SD_FLOOR = 0.001;

/** Each holds up to its distance. */
const VERDICTS = [
  { upTo: 0.1, word: 'same', sentence: 'The surrogate agrees with sampling.' },
  { upTo: 0.3, word: 'close', sentence: 'The surrogate is close to sampling.' },
  { upTo: 0.6, word: 'rough', sentence: 'The surrogate is only a rough guide here.' },
  { upTo: 1, word: 'unlike', sentence: 'The surrogate is wrong here: trust the samples.' },
];

/** Chances of tipping over that are farther apart are worth a mention. */
const NOTABLE_CHANCE = 0.05;

element('#scale').prepend(
  ...VERDICTS.map(({ upTo, word }, i) => {
    const band = Object.assign(document.createElement('span'), { textContent: word });
    band.dataset.end = `${upTo}`;
    band.style.flex = `${upTo - (VERDICTS[i - 1]?.upTo ?? 0)}`;
    return band;
  }),
);

export function showDistance(surrogate: Outcome, sampled: Outcome): void {
  const [predicted, found] = [surrogate, sampled].map(({ bodies }) => bodies.object?.position);
  element('#distance').hidden = !predicted || !found;
  if (!predicted || !found) return;
  const distance = hellinger(
    predicted,
    { mean: found.mean, covariance: found.covariance },
    { floor: SD_FLOOR },
  );
  const [guess, chance] = [surrogate, sampled].map(({ events }) => events.tipped.probability);
  const tipping =
    Math.abs(guess - chance) > NOTABLE_CHANCE
      ? ` It puts the chance of tipping over at ${percent(guess)}, and the samples at ${percent(chance)}.`
      : '';
  element('#verdict').textContent = `${VERDICTS.find(({ upTo }) => distance <= upTo)?.sentence}${tipping}`;
  element('#marker').textContent = distance.toFixed(2);
  element('#marker').style.left = `${100 * distance}%`;
}

function cellsOf({ method, bodies, events, seconds }: Outcome): string[] {
  const position = bodies.object?.position;
  const millimetres = (metres: number) => (Math.round(1e4 * metres) / 10).toFixed(1);
  return [
    `${method}: mean ± sd`,
    ...[0, 1, 2].map((i) =>
      position
        ? `${millimetres(position.mean[i])} ± ${millimetres(Math.sqrt(position.covariance[i][i]))}`
        : '',
    ),
    position ? `${(100 * events.tipped.probability).toFixed(1)}%` : '',
    `${Math.round(1000 * seconds.simulate)} ms`,
  ];
}

export function showStatistics(outcomes: readonly Outcome[]): void {
  element('#figures').replaceChildren(...outcomes.map(cellsOf).map(rowOf));
}

export function showCost(outcome: Outcome): void {
  if (outcome.method === 'sample' || outcome.method === 'subset') {
    const place = outcome.backend === 'gpu' ? `WebGPU (${outcome.adapter})` : 'WASM';
    element('#sampling small').textContent = `${outcome.samples.toLocaleString('en')} samples on ${place}`;
    return;
  }
  const { method, rollouts, filters } = outcome;
  const [count, noun] = filters ? [filters, 'filter'] : [rollouts, 'rollout'];
  element('#surrogate small').textContent = `${method} from ${count} ${noun}${count === 1 ? '' : 's'}`;
}
