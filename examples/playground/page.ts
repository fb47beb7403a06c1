/** What both pages have: controls, a status line, and results that are dimmed while they are out of date. */

export function element<Kind extends Element = HTMLElement>(selector: string): Kind {
  const found = document.querySelector<Kind>(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return found;
}

export const control = (name: string): HTMLInputElement => element(`[name=${name}]`);

export const numberIn = (name: string): number => Number(control(name).value);

export function labelSliders(): void {
  for (const {
    previousElementSibling: output,
    value,
    dataset,
  } of document.querySelectorAll<HTMLInputElement>('[type=range]'))
    output?.replaceChildren(`${value} ${dataset.unit}`.replace(' °', '°'));
}

/** Without a name, it is every result. */
export function setStale(isStale: boolean, name?: string): void {
  for (const result of document.querySelectorAll(name ? `[data-result=${name}]` : '[data-result]'))
    result.classList.toggle('stale', isStale);
}

/** The first cell is its heading. */
export function rowOf([heading, ...cells]: readonly string[]): HTMLElement {
  const row = document.createElement('tr');
  row.appendChild(document.createElement('th')).textContent = heading;
  for (const text of cells) row.insertCell().textContent = text;
  return row;
}

export const percent = (share: number): string => `${Math.round(100 * share)}%`;
