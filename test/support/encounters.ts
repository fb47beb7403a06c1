/** Scenes that the surrogates have closed forms for. */
import { sphere } from './scenes.ts';

export const diagonalOf = ({ covariance }) => covariance.map((row, i) => row[i]);
export const sdsOf = (moments) => diagonalOf(moments).map(Math.sqrt);

export const ball = (name, more = {}) => ({ name, shape: sphere(0.5), mass: 1, ...more });

/** Two balls that meet after 1.005 s, between two steps, if their paths are not `offset`. */
export const twoBalls = (contact, sd, { offset = 0, ...more } = {}) => ({
  contact,
  duration: 3,
  timestep: 0.01,
  gravity: [0, 0, 0],
  bodies: [-1, 1].map((side) =>
    ball(side < 0 ? 'left' : 'right', {
      position: { mean: [1.505 * side, (offset / 2) * side, 0], sd },
      velocity: [-side, 0, 0],
      friction: 0,
      restitution: 0.5,
      ...more,
    }),
  ),
});

export const alone = (body, more = {}) => ({
  duration: 2,
  timestep: 0.004,
  bodies: [ball('ball', body)],
  ...more,
});
