import { expect, test } from 'vitest';
import { normalQuantile } from '../../../engine/math/normal.ts';
import { student } from '../../../engine/math/student.ts';

const LEVELS = [1e-15, 1e-9, 1e-4, 0.01, 0.2, 0.45, 0.4999, 0.7, 0.975];

function quantileOfFour(p: number): number {
  const root = Math.sqrt(4 * p * (1 - p));
  return Math.sign(p - 0.5) * 2 * Math.sqrt(Math.cos(Math.acos(root) / 3) / root - 1);
}

test.each([
  [1, (p: number) => -1 / Math.tan(Math.PI * p)],
  [2, (p: number) => (2 * p - 1) / Math.sqrt(2 * p * (1 - p))],
  [4, quantileOfFour],
])('the quantiles for %d degrees of freedom are those of the closed form', (dof, exact) => {
  for (const p of LEVELS) expect(student(dof).quantile(p) / exact(p)).toBeCloseTo(1, 7);
});

test.each([2.01, 3.5, 30, 1000])('the quantile inverts the distribution function for %d', (dof) => {
  const { cdf, quantile } = student(dof);
  for (const p of LEVELS) expect(cdf(quantile(p)) / p).toBeCloseTo(1, 9);
  expect([cdf(-1e30) < 1e-50, cdf(0), cdf(1e30), quantile(0.5)]).toEqual([true, 0.5, 1, 0]);
});

test('many degrees of freedom give the normal distribution', () => {
  expect(student(1000).quantile(0.975)).toBeCloseTo(normalQuantile(0.975) + 0.00237, 4);
});
