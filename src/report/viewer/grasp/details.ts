/** The panel about the picked grasp: how it ends, why, and what it touches. */

import { digits, percent, percentRange } from '../../format.ts';
import { type Candidate, type GraspData, type ReplayData, shareOf, valueText } from '../../grasp/data.ts';
import { featuresOf, typicalSample } from '../../grasp/separation.ts';
import type { ViewBody } from '../../view-data.ts';
import { element, tableOf } from '../controls.ts';
import { forcePlot, separationPlots } from './plots.ts';
import { sharesBar } from './table.ts';

const SCORE_NOTE =
  'A score comes from a closed form, and is not a probability. For outcomes and replays, use the method sample.';

export class Details {
  readonly element = element('section', { className: 'details', ariaLabel: 'the picked grasp' });
  private readonly ofReplay = element('div');
  private readonly buttons = new Map<ReplayData, HTMLElement>();

  constructor(
    private readonly data: GraspData,
    private readonly bodies: readonly ViewBody[],
    /** Without a replay, it goes back to the candidates. */
    private readonly play: (replay?: ReplayData) => void,
  ) {}

  show(candidate: Candidate, replays: readonly ReplayData[]): void {
    const { data } = this;
    const { grasp, rank, object, value, score, interval, samples, tables } = candidate;
    const endings = new Set([...candidate.endings, ...replays].map(({ ending }) => ending));
    const isAlone = data.candidates.length === 1;
    const hasSeveralObjects = data.candidates.some((other) => other.object !== object);
    const title = `Grasp ${grasp}${hasSeveralObjects ? `, of ${this.bodies[object].name}` : ''} `;
    const certainty = [
      score !== undefined && `score ${score.toFixed(3)}`,
      interval && `95% interval ${percentRange(interval)}`,
      samples && `${digits(samples)} sample${samples > 1 ? 's' : ''}`,
    ];
    this.buttons.clear();
    this.element.replaceChildren(
      element(
        'h2',
        {},
        title,
        element('small', {}, isAlone ? '' : `rank ${digits(rank)} of ${digits(data.candidates.length)}`),
      ),
      element(
        'p',
        { className: 'verdict' },
        `${value === undefined ? '' : data.measure} ${valueText(data, candidate)}`,
        element('small', {}, certainty.filter(Boolean).join(', ')),
      ),
      endings.size > 0
        ? sharesBar(data, candidate)
        : element(
            'p',
            {},
            data.measure === 'score'
              ? SCORE_NOTE
              : 'It has no samples that ran to an outcome, and so no replays.',
          ),
      ...[...endings].map((ending) =>
        this.endingOf(
          candidate,
          ending,
          replays.find((replay) => replay.ending === ending),
        ),
      ),
      ...separationPlots(data, candidate),
      this.ofReplay,
      ...tables.flatMap(tableOf),
    );
  }

  /** Leaves the buttons in place, so that they keep the focus. */
  showReplay(replay: ReplayData | undefined): void {
    for (const [own, button] of this.buttons)
      Object.assign(button, {
        ariaPressed: `${own === replay}`,
        textContent: own === replay ? 'Close replay' : 'Replay',
      });
    this.ofReplay.replaceChildren();
    if (!replay) return;
    const heading = element('h3', {}, 'This replay ', element('code', {}, `--replay ${replay.argument}`));
    this.ofReplay.append(heading, forcePlot(replay), ...replay.tables.flatMap(tableOf));
  }

  private endingOf(candidate: Candidate, ending: number, replay: ReplayData | undefined): HTMLElement {
    const { name, meaning, colour } = this.data.endings[ending];
    const share = shareOf(candidate, ending);
    const header = element('header', {}, `${name} ${share > 0 ? percent(share) : 'in rare worlds'}`);
    const block = element('div', { className: 'ending' }, header, element('p', {}, meaning));
    block.style.borderColor = colour;
    if (replay) {
      const button = element('button', { ariaLabel: `replay ${name}` }, 'Replay');
      button.onclick = () => this.play(button.ariaPressed === 'true' ? undefined : replay);
      this.buttons.set(replay, button);
      header.append(button);
      block.append(element('p', { className: 'happened' }, replay.sentence));
      return block;
    }
    const sample = typicalSample(candidate, featuresOf(this.data, candidate), ending);
    if (sample !== undefined)
      block.append(
        element(
          'p',
          {},
          'This file has no replay of it. For a report of a typical one, add ',
          element('code', {}, `--replay ${candidate.grasp}:${sample}`),
          '.',
        ),
      );
    return block;
  }
}
