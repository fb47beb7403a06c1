/** Reads the page's controls, and writes its status line and table. */
import type { Outcome, SurrogateOutcome } from 'galton-physics';
import type { Sigmas } from './scene.ts';

export interface Settings {
  readonly sigmas: Sigmas;
  readonly method: SurrogateOutcome['method'];
  readonly samples: number;
  readonly backend: 'cpu' | 'gpu';
}

export function element<Kind extends Element = HTMLElement>(selector: string): Kind {
  const found = document.querySelector<Kind>(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return found;
}

export function readSettings(): Settings {
  const text = (name: string) => element<HTMLInputElement>(`[name=${name}]`).value;
  return {
    sigmas: {
      position: Number(text('position')) / 1000,
      orientation: (Number(text('orientation')) * Math.PI) / 180,
      velocity: Number(text('velocity')),
      friction: Number(text('friction')),
    },
    method: text('method') as Settings['method'],
    samples: Number(text('samples')),
    backend: text('backend') as Settings['backend'],
  };
}

export function labelSliders(): void {
  for (const {
    previousElementSibling: output,
    value,
    dataset,
  } of document.querySelectorAll<HTMLInputElement>('[type=range]'))
    output?.replaceChildren(`${value} ${dataset.unit}`.replace(' °', '°'));
}

export function showStatus(state: 'working' | 'done' | 'failed', text: string): void {
  document.body.dataset.state = state;
  element('#status').textContent = text;
}

function rowOf({ method, bodies, events, seconds }: Outcome): HTMLElement {
  const position = bodies.object?.position;
  const millimetres = (metres: number) => (Math.round(1e4 * metres) / 10).toFixed(1);
  const cells = [
    ...[0, 1, 2].map((i) =>
      position
        ? `${millimetres(position.mean[i])} ± ${millimetres(Math.sqrt(position.covariance[i][i]))}`
        : '',
    ),
    position ? `${(100 * events.tipped.probability).toFixed(1)}%` : '',
    `${Math.round(1000 * seconds.simulate)} ms`,
  ];
  const row = document.createElement('tr');
  row.appendChild(document.createElement('th')).textContent = `${method}: mean ± sd`;
  for (const text of cells) row.insertCell().textContent = text;
  return row;
}

export function showStatistics(outcomes: readonly Outcome[]): void {
  element('#figures').replaceChildren(...outcomes.map(rowOf));
}

export function showCost(outcome: Outcome): void {
  if (outcome.method === 'sample' || outcome.method === 'subset') {
    const place = outcome.backend === 'gpu' ? `WebGPU (${outcome.adapter})` : 'WASM';
    element('#sampling small').textContent = `${outcome.samples.toLocaleString('en')} samples on ${place}`;
    return;
  }
  const { method, rollouts, trust } = outcome;
  const trusted = trust === undefined ? '' : `, trust ${trust.toFixed(2)}`;
  element('#surrogate small').textContent =
    `${method} from ${rollouts} rollout${rollouts === 1 ? '' : 's'}${trusted}`;
}
