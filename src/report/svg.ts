import type { Figure } from './charts.ts';

/** A standalone SVG document. Legends would need HTML around it, so label marks directly. */
export async function renderSvg(figure: Figure): Promise<string> {
  const [plot, { parseHTML }] = await Promise.all([import('@observablehq/plot'), import('linkedom')]);
  const { document } = parseHTML('<html><body></body></html>');
  const svg = plot.plot({ document, style: { background: 'white', fontSize: '12px' }, ...figure(plot) });
  svg.setAttribute('xmlns', 'http://www.w3.org/2000/svg');
  return svg.outerHTML;
}
