/** A report's contents, their HTML, and the command that reproduces it. Every string is escaped as text. */

import { maskCredentials } from '../../engine/io/credentials.ts';
import { readWholeText } from '../../scene/document.ts';
import type { Chart } from './charts.ts';
import { typedCommandLine } from './command-line.ts';
import { flagOf, replayArgument } from './flag.ts';
import { type Cell, cellText, digits, type Table } from './format.ts';
import { renderSvg } from './svg.ts';
import type { ViewData } from './view-data.ts';

export interface Section {
  readonly heading: string;
  readonly notes?: readonly string[];
  readonly tables?: readonly Table[];
  readonly charts?: readonly Chart[];
  /** Whether the charts keep their own size, in place of sharing a row. */
  readonly hasLargeCharts?: boolean;
  readonly listings?: readonly string[];
}

export interface Page {
  readonly title: string;
  /** The few figures that matter most, each with what it is and any 95% interval. */
  readonly headlines: readonly (readonly [label: string, value: string, interval?: string | undefined])[];
  /** Above the view. */
  readonly lead?: Section;
  readonly view?: ViewData;
  /** Under the view. */
  readonly caption?: string;
  readonly sections: readonly Section[];
  readonly warnings: readonly string[];
}

const MAX_ROWS = 200;
const MAX_CHARACTERS = 100_000;

const text = (raw: string): string => raw.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

const each = <Item>(items: readonly Item[] | undefined, html: (item: Item) => string): string =>
  (items ?? []).map(html).join('\n');

function tableHtml([headings, ...rows]: Table): string {
  if (rows.length === 0) return '';
  const line = (tag: string, cells: readonly Cell[]): string =>
    `<tr>${each(cells, (cell) => `<${tag}>${text(cellText(cell))}</${tag}>`)}</tr>`;
  const rest = rows.length > MAX_ROWS ? `<p>The first ${MAX_ROWS} of ${digits(rows.length)} rows.</p>` : '';
  const body = each(rows.slice(0, MAX_ROWS), (row) => line('td', row));
  return `<div class="table"><table><thead>${line('th', headings)}</thead><tbody>${body}</tbody></table></div>${rest}`;
}

/** As an image, a plot can run nothing, and can be saved as an SVG file from the browser's menu. */
async function chartHtml({ caption, figure, key }: Chart, isCaptioned: boolean): Promise<string> {
  const source = `data:image/svg+xml;base64,${Buffer.from(await renderSvg(figure)).toString('base64')}`;
  const swatches = each(
    key,
    ([name, colour]) => `<span><i style="background:${text(colour)}"></i>${text(name)}</span>`,
  );
  return `<figure><img alt="${text(caption)}" src="${source}"><figcaption>${isCaptioned ? text(caption) : ''}${swatches}</figcaption></figure>`;
}

const listingHtml = (listing: string): string =>
  `<pre>${text(listing.slice(0, MAX_CHARACTERS))}${listing.length > MAX_CHARACTERS ? '\n… (cut short)' : ''}</pre>`;

async function sectionHtml(section: Section): Promise<string> {
  const { heading, notes, tables, charts = [], hasLargeCharts = false, listings } = section;
  const figures = await Promise.all(charts.map((chart) => chartHtml(chart, hasLargeCharts)));
  const content = each(tables, tableHtml).trim() + each(listings, listingHtml);
  if (content === '' && figures.length === 0 && !notes?.length) return '';
  return `<section><h2>${text(heading)}</h2>${each(notes, (note) => `<p>${text(note)}</p>`)}
<div class="${hasLargeCharts ? 'large' : 'charts'}">${figures.join('\n')}</div>${content}</section>`;
}

const viewHtml = (view: ViewData, caption: string): string => `<div id="view">
<noscript><p class="absent">There is no 3D view, because JavaScript is off.</p></noscript></div>
<p class="caption">${text(caption)}</p>
<script type="application/json" id="view-data">${JSON.stringify(view).replaceAll('<', '\\u003c')}</script>`;

const headlineHtml = ([label, value, interval]: Page['headlines'][number]): string =>
  `<div><dt>${text(label)}</dt><dd>${text(value)}${interval ? ` <small>95% interval ${text(interval)}</small>` : ''}</dd></div>`;

export async function bodyOf({
  title,
  headlines,
  lead,
  view,
  caption = '',
  sections,
  warnings,
}: Page): Promise<string> {
  return `<h1>${text(title)}</h1>
<dl>${each(headlines, headlineHtml)}</dl>
${lead ? await sectionHtml(lead) : ''}
${view ? viewHtml(view, caption) : ''}
${each(warnings.slice(0, MAX_ROWS), (warning) => `<p class="warning">${text(warning)}</p>`)}
${(await Promise.all(sections.map(sectionHtml))).join('\n')}`;
}

export const titleOf = ({ title }: Page): string => `<title>${text(title)}</title>`;

/** Options that change no number of the result. */
const INCIDENTAL = ['signal', 'out', 'particles', 'report', 'queue', 'queueTimeout'];

const quoted = (word: string): string =>
  /^[\w./:,=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** An option as a flag of the command line, or `undefined` if only the library accepts its value. */
function argumentOf([key, value]: [string, unknown]): string | undefined {
  const flag = flagOf(key);
  if (key === 'earlyStop') return value ? '' : flagOf('noEarlyStop');
  if (key === 'stepCheck') return value ? flag : flagOf('noStepCheck');
  if (typeof value === 'boolean') return value ? flag : '';
  if (key === 'methods' || key === 'only') return `${flag} ${value}`;
  if (key === 'replay') return `${flag} ${quoted(replayArgument(Object(value)))}`;
  return typeof value === 'object' || key === 'baseDirectory'
    ? undefined
    : `${flag} ${quoted(String(value))}`;
}

const jsonOf = (value: unknown, indent?: number): string =>
  JSON.stringify(value, (_, part) => (typeof part === 'function' ? '(a function)' : part), indent);

const relevantOptions = (options: object): [string, unknown][] =>
  Object.entries(options).filter(
    ([key, value]) => value !== undefined && typeof value !== 'function' && !INCIDENTAL.includes(key),
  );

/**
 * The command that was typed. For a call of the library it is the command that does the same or else that call, with `noun`
 * for a source that is no file. There may be no source.
 */
export function callOf(command: string, source: unknown, options: object, noun = 'input'): string {
  const typed = typedCommandLine();
  if (typed) return ['galton', ...typed.map(maskCredentials).map(quoted)].join(' ');
  const entries = relevantOptions(options);
  const flags = entries.map(argumentOf);
  const isFile = typeof source === 'string';
  if ((isFile || source === undefined) && !flags.includes(undefined))
    return ['galton', command, isFile && quoted(source), ...flags].filter(Boolean).join(' ');
  const subject = source === undefined ? [] : [isFile ? jsonOf(source) : noun];
  return `await ${command}(${[...subject, jsonOf(Object.fromEntries(entries))].join(', ')});`;
}

export async function reproductionSection(
  command: string,
  noun: 'scene' | 'task',
  source: unknown,
  options: object,
): Promise<Section> {
  // The file may be gone by now, and an empty listing is better than a lost result.
  const document =
    typeof source === 'string'
      ? await readWholeText(source, noun, '').catch(() => '')
      : typedCommandLine()
        ? jsonOf(source, 2)
        : `const ${noun} = ${jsonOf(source, 2)};`;
  return {
    heading: 'To reproduce',
    listings: [callOf(command, source, options, noun), document].filter(Boolean),
  };
}

export const nameOf = (source: unknown, otherwise: string): string =>
  typeof source === 'string' ? (source.split(/[/\\]/).at(-1) ?? source) : otherwise;
