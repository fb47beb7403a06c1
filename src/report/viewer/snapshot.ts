/** The view as a picture for print, with its key. */

import { element } from './controls.ts';
import type { Legend } from './layer.ts';

/** In CSS pixels, as the key on the page has them. */
const KEY = { margin: 16, line: 20, swatch: 11, ramp: 110, gap: 5 };

function drawLegend(context: CanvasRenderingContext2D, { text, colours, ends }: Legend, y: number): void {
  let x = KEY.margin;
  function write(words: string): void {
    context.fillStyle = '#1c232b';
    context.fillText(words, x, y);
    x += context.measureText(words).width + KEY.gap;
  }
  function paint(fill: string | CanvasGradient, width: number): void {
    context.fillStyle = fill;
    context.fillRect(x, y - KEY.swatch, width, KEY.swatch);
    x += width + KEY.gap;
  }
  if (!ends) for (const colour of colours) paint(colour, KEY.swatch);
  write(ends ? `${text}: ${ends[0]}` : text);
  if (!ends) return;
  const ramp = context.createLinearGradient(x, 0, x + KEY.ramp, 0);
  for (const [i, colour] of colours.entries()) ramp.addColorStop(i / (colours.length - 1), colour);
  paint(ramp, KEY.ramp);
  write(ends[1]);
}

/** `view` must have just been drawn. */
export function savePicture(view: HTMLCanvasElement, legends: readonly Legend[]): void {
  const picture = element('canvas', { width: view.width, height: view.height });
  const context = picture.getContext('2d');
  if (!context) return;
  context.drawImage(view, 0, 0);
  context.scale(view.width / view.clientWidth, view.width / view.clientWidth);
  context.font = '13px system-ui, sans-serif';
  for (const [i, legend] of legends.entries())
    drawLegend(context, legend, KEY.margin + KEY.swatch + i * KEY.line);
  element('a', { href: picture.toDataURL('image/png'), download: 'view.png' }).click();
}
