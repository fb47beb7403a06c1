/** The top of a grasp report: a view, a table and a panel of details, which all follow one picked candidate. */

import { gunzipSync, strFromU8 } from 'fflate';
import * as three from 'three';
import { percent } from '../../format.ts';
import {
  type Candidate,
  type GraspData,
  type ReplayData,
  shareOf,
  valueText,
  worstByEnding,
} from '../../grasp/data.ts';
import type { Packed, ViewData } from '../../view-data.ts';
import { element } from '../controls.ts';
import { bytesOf } from '../layer.ts';
import { type Exhibit, Stage } from '../stage.ts';
import { Details } from './details.ts';
import { Overview, replayExhibit } from './exhibits.ts';
import { CandidateTable } from './table.ts';

/** In pixels. A pointer that moves farther is orbiting, and not picking. */
const CLICK = 4;

const HINT =
  'A dot marks where a pad would meet the object, and its stem points to where the hand comes from. Click one, or a row below, to pick it.';

export class Explorer {
  private readonly data: GraspData;
  private readonly left = element('div');
  private readonly menu = element('select', { ariaLabel: 'what to show' });
  private readonly sentence = element('p', { className: 'sentence', role: 'status' });
  private readonly table: CandidateTable;
  private readonly details: Details;
  private readonly overview: Overview;
  private readonly exhibits = new Map<ReplayData, Exhibit>();
  private readonly stage: Stage | undefined;
  private picked: Candidate;
  private playing: ReplayData | undefined;

  constructor(
    container: HTMLElement,
    private readonly view: ViewData,
    packed: Packed,
  ) {
    this.data = JSON.parse(strFromU8(gunzipSync(new Uint8Array(bytesOf(packed)))));
    this.picked = this.data.candidates[0];
    this.overview = new Overview(view, this.data);
    this.details = new Details(this.data, view.bodies, (replay) => this.play(replay));
    this.table = new CandidateTable(this.data, view.bodies, {
      pick: (candidate) => this.pick(candidate),
      list: () => this.redraw(),
    });
    container.append(
      element('div', { className: 'explorer' }, this.shortcuts(), this.left, this.details.element),
    );
    this.stage = Stage.openIn(this.left);
    this.left.append(this.table.element);
    this.menu.onchange = () => this.play(this.replaysOf(this.picked)[this.menu.selectedIndex - 1]);
    this.stage?.timeBar.prepend(this.menu);
    this.stage?.timeBar.before(this.sentence);
    if (this.stage) this.listenTo(this.stage);
  }

  /** It opens on the best candidate. A report of one replay opens on that. */
  open(): void {
    const { candidates, replays } = this.data;
    this.stage?.show(this.overview.exhibit);
    this.pick(this.picked);
    if (candidates.length === 1 && replays.length === 1 && !this.picked.interval) this.play(replays[0]);
  }

  /** Of its commonest ending first. */
  private replaysOf(candidate: Candidate): ReplayData[] {
    return this.data.replays
      .filter(({ grasp }) => grasp === candidate.grasp)
      .sort((a, b) => shareOf(candidate, b.ending) - shareOf(candidate, a.ending));
  }

  private pick(candidate: Candidate): void {
    const replays = this.replaysOf(candidate);
    const titles = replays.map(({ grasp, ending }) => `grasp ${grasp}: ${this.data.endings[ending].name}`);
    this.picked = candidate;
    this.table.reveal(candidate);
    this.details.show(candidate, replays);
    this.menu.replaceChildren(...['candidates', ...titles].map((title) => element('option', {}, title)));
    this.play(undefined);
    this.redraw();
  }

  /** Without a replay, it goes back to the candidates. */
  private play(replay: ReplayData | undefined): void {
    this.menu.selectedIndex = replay ? this.replaysOf(this.picked).indexOf(replay) + 1 : 0;
    this.sentence.textContent = replay?.sentence ?? HINT;
    this.details.showReplay(replay);
    if (replay === this.playing) return;
    this.playing = replay;
    this.stage?.show(replay ? this.exhibitOf(replay) : this.overview.exhibit);
  }

  private exhibitOf(replay: ReplayData): Exhibit {
    const exhibit = this.exhibits.get(replay) ?? replayExhibit(this.view, this.data, this.picked, replay);
    this.exhibits.set(replay, exhibit);
    return exhibit;
  }

  private redraw(): void {
    this.overview.follow(this.table.listed, this.picked);
    this.stage?.update();
  }

  /** To the best candidate, and to the worst case of each way to fail. */
  private shortcuts(): HTMLElement {
    const { data } = this;
    const [best] = data.candidates;
    const toFailures = worstByEnding(data).map(({ candidate, ending, share }) => {
      const onclick = (): void => {
        this.pick(candidate);
        this.play(this.replaysOf(candidate).find((replay) => replay.ending === ending));
      };
      return element(
        'button',
        { onclick },
        `Most often ${data.endings[ending].name}: grasp ${candidate.grasp}, ${percent(share)}`,
      );
    });
    const toBest = element(
      'button',
      { onclick: () => this.pick(best) },
      `Best: grasp ${best.grasp}, ${valueText(data, best)}`,
    );
    return element(
      'div',
      { className: 'row' },
      ...(data.candidates.length > 1 ? [toBest, ...toFailures] : []),
    );
  }

  private listenTo(stage: Stage): void {
    const { canvas } = stage;
    const pixelOf = ({ offsetX, offsetY }: MouseEvent) => new three.Vector2(offsetX, offsetY);
    const candidateAt = (event: MouseEvent): Candidate | undefined =>
      this.playing ? undefined : this.overview.markers.at(pixelOf(event), (point) => stage.project(point));
    let pressed = new three.Vector2();
    canvas.addEventListener('pointerdown', (event) => {
      pressed = pixelOf(event);
    });
    canvas.addEventListener('click', (event) => {
      const candidate = pixelOf(event).distanceTo(pressed) < CLICK ? candidateAt(event) : undefined;
      if (candidate) this.pick(candidate);
    });
    canvas.addEventListener('pointermove', (event) => {
      const candidate = event.buttons === 0 ? candidateAt(event) : undefined;
      canvas.style.cursor = candidate ? 'pointer' : '';
      canvas.title = candidate ? `grasp ${candidate.grasp}: ${valueText(this.data, candidate)}` : '';
    });
  }
}
