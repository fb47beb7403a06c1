import { expect, test } from 'vitest';
import { eachItem, float, int, particleArray, worldArray } from '../../engine/kernel/index.ts';
import { traceRoutine } from '../../engine/kernel/routine.ts';
import { granularProgram } from '../../engine/physics/granular/step.ts';
import { KEYFRAMES } from '../../engine/physics/rigid/controller.ts';
import { coalescingOf } from '../../experiments/gpu-profile.ts';

test('a pass that uses one field of four wastes the other three', () => {
  const records = particleArray('records', { a: float, b: float, c: float, d: float });
  const double = eachItem(
    'double',
    () => 8,
    (item) => records.set(item, { a: records.get(item).a.mul(2) }),
  );
  expect(coalescingOf(traceRoutine(worldArray('flags', { on: int }), () => double))).toBe(0.25);
});

test.each(['implicit', 'jacobi'])('%s uses most of the memory that its warps fetch in order', (solver) => {
  const program = granularProgram(
    {
      contact: 'none',
      fields: ['plane'],
      meshPairs: false,
      solver,
      hasFreeBodies: false,
    },
    KEYFRAMES,
  );
  expect(coalescingOf(program)).toBeGreaterThan(2 / 3);
});
