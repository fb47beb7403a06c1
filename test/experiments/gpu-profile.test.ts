import { expect, test } from 'vitest';
import { eachItem, float, int, particleArray, worldArray } from '../../engine/kernel/index.ts';
import { traceRoutine } from '../../engine/kernel/routine.ts';
import { FIELD_KINDS } from '../../engine/physics/collision/tables.ts';
import { granularProgram } from '../../engine/physics/granular/step.ts';
import { graspController } from '../../engine/physics/grasp/controller.ts';
import { KEYFRAMES } from '../../engine/physics/rigid/controller.ts';
import { rigidDerivative } from '../../engine/physics/rigid/derivative.ts';
import { rigidProgram } from '../../engine/physics/rigid/step.ts';
import { coalescingOf, PRIVATE_BYTES, privateBytesOf } from '../../experiments/gpu-profile.ts';

const ALL_FEATURES = { contact: 'implicit', isSecondOrder: true, fields: FIELD_KINDS, meshPairs: true };

test.each([
  ['implicit', () => rigidProgram({ ...ALL_FEATURES, joints: true })],
  ['derivative', () => rigidDerivative(rigidProgram(ALL_FEATURES))],
  ['impulse', () => rigidProgram({ ...ALL_FEATURES, contact: 'impulse', isSecondOrder: false })],
  [
    'grasp',
    () =>
      rigidProgram(
        { ...ALL_FEATURES, articulations: true },
        graspController({ hasSuction: true, hasGrains: false }),
      ),
  ],
  [
    'granular',
    () => granularProgram({ ...ALL_FEATURES, solver: 'implicit', hasFreeBodies: true }, KEYFRAMES),
  ],
])('the largest %s program fits the private memory that WebGPU guarantees', (_, program) => {
  const bytes = privateBytesOf(program());
  expect(bytes).toBeGreaterThan(0);
  expect(bytes).toBeLessThan(PRIVATE_BYTES);
});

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
