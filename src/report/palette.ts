/** Colours that the view and the plots share. They stay apart under the common kinds of colour blindness. */
export const BLUE = '#3b75af';
export const ORANGE = '#e07b25';
export const RED = '#b5303a';
export const GREY = '#8a929c';

export const METHOD_COLOURS: Readonly<Record<string, string>> = {
  analytic: '#c4322b',
  mixture: ORANGE,
  linearized: '#009e73',
  isotropic: '#b565a7',
};

/** Of cloth and soft bodies, in turn. */
export const SURFACE_COLOURS = [ORANGE, '#009e73', '#b565a7'];

/** From 0 to 1, and so from the colours of failure to that of success. */
export const PROBABILITY_RAMP = ['#b5303a', '#ec7f35', '#ecc95f', '#86bddb', '#1f5fae'];
