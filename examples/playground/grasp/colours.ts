import * as Plot from '@observablehq/plot';

const RAMP = ['#b5303a', '#ec7f35', '#ecc95f', '#86bddb', '#1f5fae'];

/** Of a score or a probability. */
export const COLOUR_SCALE = { type: 'linear', domain: [0, 0.25, 0.5, 0.75, 1], range: RAMP } as const;

export const colourOf: (value: number) => string = Plot.scale({ color: COLOUR_SCALE }).apply;

export const GRADIENT = `linear-gradient(to right, ${RAMP})`;
