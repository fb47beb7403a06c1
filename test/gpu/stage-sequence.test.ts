import { expect, test } from 'vitest';
import { StageSequence } from '../../gpu/stage-sequence.ts';

/** Of four stages. */
function learning(...moves) {
  const visits = Array(16).fill(0);
  for (const [from, to, threads] of moves) visits[4 * from + to] = threads;
  const sequence = new StageSequence(4);
  sequence.learn({ busy: 1, visits });
  return sequence;
}

test('stages are dispatched in whole rounds, and a single one only once', () => {
  expect(learning().next(5)).toEqual([0, 1, 2, 3, 0, 1, 2, 3]);
  expect(new StageSequence(1).next(100)).toEqual([0]);
});

test('a loop over two stages is repeated as often as threads have gone round it', () => {
  const sequence = learning([2, 1, 4000], [2, 3, 1000], [3, 0, 1000]).next(1200);
  const [looped, rounds] = [1, 3].map((stage) => sequence.filter((each) => each === stage).length);
  expect(looped / rounds).toBeCloseTo(5, 0);
});

test('every stage is dispatched, though no thread has lately left a loop', () => {
  expect(learning([2, 1, 1e9]).next(6)).toEqual([0, 1, 2, 1, 2, 1, 2, 3]);
});
