const cssVariable = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(name).trim();

export const surrogateColour = (): string => cssVariable('--surrogate');
export const samplingColour = (): string => cssVariable('--sampling');
