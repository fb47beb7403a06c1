import { describe, expect, test } from 'vitest';
import { compose, fromRotationVector } from '../../../engine/math/rotation.ts';
import { csvOf } from '../../../experiments/run.ts';
import { Histogram } from '../../../src/report/charts.ts';
import { separationsOf, typicalSample } from '../../../src/report/grasp/separation.ts';
import { shownInputsOf } from '../../../src/report/inputs.ts';
import { callOf } from '../../../src/report/page.ts';

test('a histogram keeps the exact weight of each bin as its range grows', () => {
  const values = Array.from({ length: 5000 }, (_, i) => [(i * Math.sin(i)) / 100, 1 + (i % 3)]);
  const histogram = new Histogram();
  for (const [value, weight] of [...values, [Number.NaN, 1]]) histogram.add(value, weight);
  const weightOf = (some) => some.reduce((sum, [, weight]) => sum + weight, 0);
  const bins = histogram.bins();
  expect(bins.length).toBeGreaterThan(24);
  expect(bins.length).toBeLessThan(57);
  for (const { from, to, share } of bins)
    expect(share).toBe(weightOf(values.filter(([value]) => value >= from && value < to)) / weightOf(values));
});

test("names in an experiment's table stay text, and numbers stay numbers", () => {
  expect(csvOf([{ '@name': '=1+1', mean: -2, digits: '-0.50', note: 'a,"b"' }])).toBe(
    `'@name,mean,digits,note\n'=1+1,-2,-0.50,"a,""b"""`,
  );
});

test('a result is reproduced by a command line where there is one, and otherwise by a call', () => {
  const options = {
    timeLimit: 2,
    earlyStop: false,
    replay: { grasp: 3, sample: 7 },
    out: 'a.csv',
    onProgress() {},
  };
  expect(callOf('grasp', "it's.yaml", options)).toBe(
    `galton grasp 'it'\\''s.yaml' --time-limit 2 --no-early-stop --replay 3:7`,
  );
  expect(callOf('run', 'a.yaml', { changes: { duration: 1 } })).toBe(
    'await run("a.yaml", {"changes":{"duration":1}});',
  );
});

test('inputs are shown in millimetres, and an orientation as degrees from its mean', () => {
  const mean = fromRotationVector([1, 2, 0]);
  const turned = compose(fromRotationVector([0, 0, Math.PI / 36]), mean);
  const named = (orientation) => [...'wxyz'].map((part) => [`a.orientation.${part}`, orientation[part]]);
  const parameters = [['a.position.x', 'm'], ...named(mean).map(([name]) => [name, ''])].map(
    ([name, unit]) => ({ name, quantity: { unit }, source: 'drawn' }),
  );
  const inputs = Object.fromEntries([['a.position.x', 0.007], ...named(turned)]);
  const shown = shownInputsOf(parameters, [0, ...named(mean).map(([, part]) => part)]);
  expect(shown.map(({ name, unit, read }) => [name, unit, read(inputs)])).toEqual([
    ['a.position.x', 'mm', expect.closeTo(7)],
    ['a.orientation about x', '°', expect.closeTo(0)],
    ['a.orientation about y', '°', expect.closeTo(0)],
    ['a.orientation about z', '°', expect.closeTo(5)],
  ]);
});

describe('samples that fail when an offset is large either way', () => {
  const all = Array.from({ length: 101 }, (_, i) => i);
  const offset = { name: 'offset', values: all.map((i) => i - 50) };
  const tied = { name: 'tied', values: all.map((i) => (i * 37) % 5) };
  const [failures, successes] = [true, false].map((fails) =>
    all.filter((i) => Math.abs(i - 50) > 39 === fails),
  );

  test('are separated by it, and by no other input', () => {
    const [first, second] = separationsOf([tied, offset], failures, successes);
    expect(first).toMatchObject({ feature: offset, side: 'far', auc: 1 });
    expect(first.chance).toBeLessThan(1e-6);
    expect(second.chance).toBe(1);
  });

  test('have the AUC of a count over all pairs, in which ties are halves', () => {
    const group = all.filter((i) => tied.values[i] + (i % 3) > 3);
    const rest = all.filter((i) => !group.includes(i));
    const wins = group.flatMap((a) => rest.map((b) => (1 + Math.sign(tied.values[a] - tied.values[b])) / 2));
    const [{ side, auc }] = separationsOf([tied], group, rest);
    expect([side, auc]).toEqual(['high', expect.closeTo(wins.reduce((a, b) => a + b) / wins.length, 12)]);
  });

  test('are typified by one midway out, and not by one at the boundary', () => {
    const sampled = all.map((i) => (failures.includes(i) ? 6 : 1)).join('');
    expect(Math.abs(typicalSample({ sampled }, [offset], 6) - 50)).toBe(45);
  });
});
