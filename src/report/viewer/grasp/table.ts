/** The table of all candidates. It sorts by any column, filters, and shows a page at a time. */

import { digits, percent, percentRange, tenths } from '../../format.ts';
import { type Candidate, type GraspData, shareOf, valueText } from '../../grasp/data.ts';
import type { ViewBody } from '../../view-data.ts';
import { element } from '../controls.ts';

const PAGE = 100;

interface Column {
  readonly heading: string;
  /** What it sorts by. A column in which no candidate has one is left out. */
  key(candidate: Candidate): number | string | undefined;
  cell(candidate: Candidate): Node | string;
}

/** A candidate's endings as one bar, with its successes first. */
export function sharesBar({ endings }: GraspData, candidate: Candidate): HTMLElement {
  const parts = candidate.endings
    .map(({ ending, share }) => ({ ...endings[ending], ending, share }))
    .sort((a, b) => Number(b.isSuccess) - Number(a.isSuccess) || a.ending - b.ending)
    .map(({ name, colour, share }) => {
      const part = element('i', { title: `${name}: ${percent(share)}` });
      Object.assign(part.style, { background: colour, flex: `${share} 0 2px` });
      return part;
    });
  return element('div', { className: 'shares' }, ...parts);
}

/** Those that some candidate has. */
export const endingsSeen = ({ endings, candidates }: GraspData): number[] =>
  [...endings.keys()].filter((ending) => candidates.some((candidate) => shareOf(candidate, ending) > 0));

function columnsOf(data: GraspData, bodies: readonly ViewBody[]): Column[] {
  const { candidates, endings, measure } = data;
  const plain = (heading: string, key: Column['key']): Column => ({
    heading,
    key,
    cell: (candidate) => `${key(candidate) ?? ''}`,
  });
  const mean = (heading: string, field: 'unintendedForce' | 'slip' | 'turn', unit: string): Column => ({
    heading,
    key: (candidate) => candidate[field],
    cell: (candidate) => tenths(candidate[field], unit),
  });
  const failures = endingsSeen(data).filter((ending) => !endings[ending].isSuccess);
  const hasSeveralObjects = candidates.some(({ object }) => object !== candidates[0].object);
  const columns: Column[] = [
    plain('rank', ({ rank }) => rank),
    plain('grasp', ({ grasp }) => grasp),
    plain('object', ({ object }) => (hasSeveralObjects ? bodies[object].name : undefined)),
    { heading: measure, key: ({ value }) => value, cell: (candidate) => valueText(data, candidate) },
    {
      heading: '95% interval',
      key: ({ interval }) => interval?.[0],
      cell: ({ interval = [] }) => percentRange(interval),
    },
    { heading: 'score', key: ({ score }) => score, cell: ({ score }) => score?.toFixed(3) ?? '' },
    {
      heading: 'outcomes',
      key: (own) => own.endings.length || undefined,
      cell: (candidate) => sharesBar(data, candidate),
    },
    ...failures.map(
      (ending): Column => ({
        heading: endings[ending].name,
        key: (candidate) => (candidate.endings.length > 0 ? shareOf(candidate, ending) : undefined),
        cell: (candidate) =>
          shareOf(candidate, ending) > 0
            ? percent(shareOf(candidate, ending))
            : candidate.endings.length > 0
              ? '·'
              : '',
      }),
    ),
    plain('samples', ({ samples }) => samples),
    mean('unintended (N)', 'unintendedForce', 'N'),
    mean('slip (mm)', 'slip', 'm'),
    mean('turn (°)', 'turn', 'rad'),
  ];
  return columns.filter(({ key }) => candidates.some((candidate) => key(candidate) !== undefined));
}

interface Filter {
  readonly element: HTMLElement;
  passes(candidate: Candidate): boolean;
  clear(): void;
}

function numberFilter(
  label: string,
  name: string,
  passes: (candidate: Candidate, typed: number) => boolean,
): Filter {
  const input = element('input', { type: 'number', min: '0', step: 'any', ariaLabel: name });
  return {
    element: element('label', {}, `${label} `, input),
    passes: (candidate) => Number.isNaN(input.valueAsNumber) || passes(candidate, input.valueAsNumber),
    clear: () => Object.assign(input, { value: '' }),
  };
}

/** There is none for fewer than two choices. */
function choiceFilters(
  name: string,
  choices: readonly (readonly [string, (candidate: Candidate) => boolean])[],
): Filter[] {
  const menu = element(
    'select',
    { ariaLabel: name },
    ...['any', ...choices.map(([text]) => text)].map((text) => element('option', {}, text)),
  );
  const filter: Filter = {
    element: element('label', {}, `${name} `, menu),
    passes: (candidate) => choices[menu.selectedIndex - 1]?.[1](candidate) ?? true,
    clear: () => Object.assign(menu, { selectedIndex: 0 }),
  };
  return choices.length > 1 ? [filter] : [];
}

function filtersOf(data: GraspData, bodies: readonly ViewBody[]): Filter[] {
  const { candidates, endings, measure } = data;
  const [scale, unit] = measure === 'score' ? [1, ''] : [100, ' (%)'];
  const objects = [...new Set(candidates.map(({ object }) => object))];
  return [
    numberFilter('grasp', 'grasp', ({ grasp }, typed) => grasp === typed),
    numberFilter(
      `${measure}${unit} from`,
      'at least',
      ({ value = Number.NaN }, typed) => value >= typed / scale,
    ),
    numberFilter('to', 'at most', ({ value = Number.NaN }, typed) => value <= typed / scale),
    ...choiceFilters(
      'outcome',
      endingsSeen(data).map((ending) => [endings[ending].name, (own) => shareOf(own, ending) > 0]),
    ),
    ...choiceFilters(
      'object',
      objects.map((body) => [bodies[body].name, ({ object }) => object === body]),
    ),
  ];
}

/** Candidates without a key come last, in either direction. */
function compare({ key }: Column, sign: number, a: Candidate, b: Candidate): number {
  const [first, second] = [key(a), key(b)];
  if (first === undefined || second === undefined)
    return Number(first === undefined) - Number(second === undefined);
  return sign * (Number(first > second) - Number(first < second));
}

const STEPS: Readonly<Record<string, number>> = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };

export class CandidateTable {
  readonly element: HTMLElement;
  /** Those that pass the filters, in the table's order. */
  listed: readonly Candidate[];
  private readonly columns: readonly Column[];
  private readonly filters: readonly Filter[];
  private readonly headings: readonly HTMLElement[];
  private readonly body = element('tbody');
  private readonly scroller = element('div', { className: 'table', tabIndex: 0, ariaLabel: 'candidates' });
  private readonly count = element('output');
  private readonly turners = [-1, 1].map((step) =>
    element(
      'button',
      { ariaLabel: step < 0 ? 'previous page' : 'next page', onclick: () => this.showPage(this.page + step) },
      step < 0 ? '‹' : '›',
    ),
  );
  private order = { column: 0, sign: 1 };
  private page = 0;
  private picked: Candidate | undefined;

  constructor(
    private readonly data: GraspData,
    bodies: readonly ViewBody[],
    private readonly listeners: { pick(candidate: Candidate): void; list(): void },
  ) {
    this.listed = data.candidates;
    this.columns = columnsOf(data, bodies);
    this.filters = filtersOf(data, bodies);
    this.headings = this.columns.map(({ heading }, column) =>
      element('th', {}, element('button', { onclick: () => this.sortBy(column) }, heading)),
    );
    this.scroller.append(
      element('table', {}, element('thead', {}, element('tr', {}, ...this.headings)), this.body),
    );
    this.scroller.onkeydown = (event) => this.step(event);
    const inputs = element(
      'div',
      { className: 'row', oninput: () => this.list() },
      ...this.filters.map((filter) => filter.element),
      this.count,
      ...this.turners,
    );
    this.element = element('div', { className: 'candidates' }, inputs, this.scroller);
    this.markOrder();
  }

  /** Shows the row of a candidate as picked. Filters that hide it are cleared. */
  reveal(candidate: Candidate): void {
    this.picked = candidate;
    if (!this.listed.includes(candidate)) {
      for (const filter of this.filters) filter.clear();
      this.list();
    }
    const place = this.listed.indexOf(candidate);
    const { scroller } = this;
    const before = Math.floor(place / PAGE) === this.page ? scroller.scrollTop : 0;
    this.showPage(Math.floor(place / PAGE));
    // `scrollIntoView` would also scroll the page, away from the view.
    const { offsetTop, offsetHeight } = this.body.rows[place % PAGE];
    scroller.scrollTop = Math.max(
      offsetTop + offsetHeight - scroller.clientHeight,
      Math.min(before, offsetTop - this.body.offsetTop),
    );
  }

  private sortBy(column: number): void {
    this.order = { column, sign: column === this.order.column ? -this.order.sign : 1 };
    this.markOrder();
    this.list();
  }

  private markOrder(): void {
    const { column, sign } = this.order;
    for (const [i, heading] of this.headings.entries())
      heading.ariaSort = i !== column ? null : sign > 0 ? 'ascending' : 'descending';
  }

  private list(): void {
    const { column, sign } = this.order;
    this.listed = this.data.candidates
      .filter((candidate) => this.filters.every(({ passes }) => passes(candidate)))
      .sort((a, b) => compare(this.columns[column], sign, a, b));
    this.showPage(0);
    this.listeners.list();
  }

  private showPage(page: number): void {
    const { listed, columns, turners } = this;
    const shown = listed.slice(page * PAGE, (page + 1) * PAGE);
    const rowOf = (candidate: Candidate): HTMLElement =>
      element(
        'tr',
        { ariaSelected: `${candidate === this.picked}`, onclick: () => this.listeners.pick(candidate) },
        ...columns.map(({ cell }) => element('td', {}, cell(candidate))),
      );
    this.page = page;
    this.body.replaceChildren(...shown.map(rowOf));
    this.scroller.scrollTop = 0;
    const rows =
      listed.length > PAGE ? `${digits(page * PAGE + 1)}–${digits(page * PAGE + shown.length)} of ` : '';
    const all =
      listed.length < this.data.candidates.length
        ? ` that match, of ${digits(this.data.candidates.length)}`
        : '';
    this.count.value = rows + digits(listed.length) + (all || (rows ? '' : ' in all'));
    turners[0].disabled = page === 0;
    turners[1].disabled = (page + 1) * PAGE >= listed.length;
    for (const turner of turners) turner.hidden = listed.length <= PAGE;
  }

  private step(event: KeyboardEvent): void {
    const { listed, picked } = this;
    if (!(event.key in STEPS) || listed.length === 0) return;
    event.preventDefault();
    const place = picked ? listed.indexOf(picked) : -1;
    this.listeners.pick(
      listed[place < 0 ? 0 : Math.max(0, Math.min(listed.length - 1, place + STEPS[event.key]))],
    );
  }
}
