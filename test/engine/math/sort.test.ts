import { expect, test } from 'vitest';
import { normalQuantile } from '../../../engine/math/normal.ts';
import { keyOf, randomUniform } from '../../../engine/math/random.ts';
import { sorted } from '../../../engine/math/sort.ts';

const KEY = keyOf('sort');

test.each([
  ['normal', normalQuantile],
  ['heavy-tailed', (u) => Math.tan(Math.PI * (u - 0.5)) ** 3],
  ['few values', (u) => Math.floor(3 * u)],
  ['equal', () => 0.1],
  ['wider than a double', (u) => (2 * u - 1) * Number.MAX_VALUE],
  ['subnormal', (u) => Math.floor(8 * u) * Number.MIN_VALUE],
])('numbers that are %s come out as the built-in sort has them', (_, quantile) => {
  for (const length of [0, 1, 2, 2000]) {
    const numbers = Float64Array.from({ length }, (_, i) => quantile(randomUniform(KEY, i)));
    expect([...sorted(numbers)]).toEqual([...numbers.toSorted()]);
  }
});
