/** The inputs under the view, the key on it, and plain tables. Text goes in as text nodes only. */
import { cellText, type Table } from '../format.ts';
import type { Clip } from '../view-data.ts';
import type { Layer, Legend, Slider } from './layer.ts';

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const rangeInput = (min: number, max: number, value: number): HTMLInputElement =>
  element('input', { type: 'range', min: `${min}`, max: `${max}`, value: `${value}` });

function sliderInput({ name, min, max, initial, set }: Slider, changed: () => void): HTMLElement {
  const [input, output] = [rangeInput(min, max, initial), element('output', {}, `${initial}`)];
  input.ariaLabel = name;
  input.oninput = () => {
    output.value = input.value;
    set(input.valueAsNumber);
    changed();
  };
  return element('label', {}, name, input, output);
}

export function layerInputs({ name, object, slider }: Layer, changed: () => void): HTMLElement[] {
  const box = element('input', { type: 'checkbox', checked: object.visible });
  function setVisible(isVisible: boolean): void {
    box.checked = isVisible;
    object.visible = isVisible;
    changed();
  }
  box.onchange = () => setVisible(box.checked);
  return [element('label', {}, box, name), ...(slider ? [sliderInput(slider, () => setVisible(true))] : [])];
}

/** However short or long the clip, it takes this long to play. */
const PLAYING_MILLISECONDS = 4000;

export function timeInputs(
  { times, captions }: Clip,
  initial: number,
  seek: (frame: number) => void,
): HTMLElement[] {
  const last = times.length - 1;
  if (last === 0) return [];
  const input = Object.assign(rangeInput(0, last, initial), { id: 'time', ariaLabel: 'time' });
  const labelOf = (frame: number): string => `${times[frame].toFixed(3)} s ${captions?.[frame] ?? ''}`;
  const output = element('output', {}, labelOf(initial));
  output.style.minWidth = captions ? '9em' : '4em';
  const button = element('button', {}, 'Play');
  let timer: number | undefined;

  function go(frame: number): void {
    input.value = `${frame}`;
    output.value = labelOf(frame);
    seek(frame);
  }
  function pause(): void {
    window.clearInterval(timer);
    timer = undefined;
    button.textContent = 'Play';
  }
  function advance(): void {
    if (input.valueAsNumber === last || !input.isConnected) pause();
    else go(input.valueAsNumber + 1);
  }
  function play(): void {
    if (input.valueAsNumber === last || input.valueAsNumber === initial) go(0);
    button.textContent = 'Pause';
    timer = window.setInterval(advance, PLAYING_MILLISECONDS / last);
  }
  button.onclick = () => (timer === undefined ? play() : pause());
  input.oninput = () => {
    pause();
    go(input.valueAsNumber);
  };
  return [button, input, output];
}

export function tableOf([headings, ...rows]: Table): HTMLElement[] {
  const line = (tag: 'th' | 'td', cells: Table[number]): HTMLElement =>
    element('tr', {}, ...cells.map((cell) => element(tag, {}, cellText(cell))));
  const [head, body] = [
    element('thead', {}, line('th', headings)),
    element('tbody', {}, ...rows.map((row) => line('td', row))),
  ];
  return rows.length > 0 ? [element('div', { className: 'table' }, element('table', {}, head, body))] : [];
}

export function legendLine({ text, colours, ends }: Legend): HTMLElement {
  function swatch(background: string, className = ''): HTMLElement {
    const made = element('i', { className });
    made.style.background = background;
    return made;
  }
  return ends
    ? element(
        'div',
        {},
        `${text}: ${ends[0]}`,
        swatch(`linear-gradient(to right, ${colours})`, 'ramp'),
        ends[1],
      )
    : element('div', {}, ...colours.map((colour) => swatch(colour)), text);
}
