/** Programs that are too long for one shader. */
import { describe, expect, test, vi } from 'vitest';
import { bind } from '../../engine/kernel/binding.ts';
import {
  checkpoint,
  entryPoint,
  Float,
  float,
  int,
  repeat,
  scratch,
  solo,
  soloFunction,
  traceProgram,
  variable,
  when,
  wideVariable,
  worldArray,
} from '../../engine/kernel/index.ts';
import { FIELD_KINDS } from '../../engine/physics/collision/tables.ts';
import { granularProgram } from '../../engine/physics/granular/step.ts';
import { graspController } from '../../engine/physics/grasp/controller.ts';
import { KEYFRAMES } from '../../engine/physics/rigid/controller.ts';
import { rigidDerivative } from '../../engine/physics/rigid/derivative.ts';
import { rigidProgram } from '../../engine/physics/rigid/step.ts';
import { openGpuRunner } from '../../gpu/backend.ts';
import { shadersOf } from '../../gpu/pipelines.ts';
import { Scheduler } from '../../gpu/scheduler.ts';
import { inlinedLines, PRIVATE_BYTES } from '../../gpu/shader.ts';
import { TASKS } from '../../gpu/tasks.ts';
import { hasAdapter } from '../support/backends.ts';
import { execute, runJob } from '../support/kernels.ts';
import { devices, withFullWorkgroups } from './support.ts';

const ALL_FEATURES = { contact: 'implicit', isSecondOrder: true, fields: FIELD_KINDS, meshPairs: true };

describe('with every feature', () => {
  const grasp = graspController({ hasSuction: true, hasGrains: false });
  test.each([
    ['joints', () => rigidProgram({ ...ALL_FEATURES, joints: true })],
    ['a derivative', () => rigidDerivative(rigidProgram(ALL_FEATURES))],
    ['impulses', () => rigidProgram({ ...ALL_FEATURES, contact: 'impulse', isSecondOrder: false })],
    ['a grasp', () => rigidProgram({ ...ALL_FEATURES, articulations: true }, grasp)],
  ])('no shader of %s is over 5,000 lines, or beyond the private memory of WebGPU', (_, program) => {
    const { kernels } = shadersOf(program());
    expect(Math.max(...kernels.map(inlinedLines))).toBeLessThanOrEqual(5000);
    expect(Math.max(...kernels.map(({ privateBytes }) => privateBytes))).toBeLessThan(PRIVATE_BYTES);
  });

  test('grains fit the private memory of WebGPU', () => {
    const grains = granularProgram({ ...ALL_FEATURES, solver: 'implicit', hasFreeBodies: true }, KEYFRAMES);
    const bytes = Math.max(...shadersOf(grains).kernels.map(({ privateBytes }) => privateBytes));
    expect(bytes).toBeGreaterThan(0);
    expect(bytes).toBeLessThan(PRIVATE_BYTES);
  });
});

/** Hashes a whole number below 1024 in so many statements. The arithmetic is exact, so all backends give the same. */
function stirred(start, statements) {
  let value = start;
  for (let i = 0; i < statements / 6; i++) {
    const next = value.mul(5).add(i % 7);
    value = next.sub(
      next
        .mul(1 / 1024)
        .floor()
        .mul(1024),
    );
  }
  return value;
}

const state = worldArray('state', { seed: float, hash: float });
const notes = scratch('notes', 2, { value: float });
const stir = soloFunction('stir', { value: float }, float, ({ value }) => stirred(value, 900));

/** Its loop has one copy of `stir` for five calls. Wide values, a boolean and a scratch array outlive a stage. */
const visit = solo('visit', { item: int, salt: float }, ({ item, salt }) => {
  const value = variable(float, stirred(salt.add(item.toFloat()), 6));
  const lanes = wideVariable(
    float,
    Float.fromLanes((lane) => value.get().mul(lane + 1)),
  );
  const areLarge = lanes.get().gt(900);
  notes.set(item.bitAnd(1), { value: value.get() });
  repeat(2, () => {
    for (const limit of [1024, 800, 600, 400, 200])
      when(value.get().lt(limit), () => value.update((old) => stir({ value: old })));
  });
  const isSmall = value.get().lt(512);
  const found = stirred(value.get(), 3600).add(isSmall.select(notes.get(item.bitAnd(1)).value, 0));
  // The first write, after which the calls take turns.
  state.set(0, { seed: found });
  const sum = found.add(areLarge.select(lanes.get(), 5000).minLane());
  state.set(0, { hash: stirred(state.get().hash.add(sum), 6) });
});

const program = traceProgram(
  entryPoint({ from: int, to: int, items: int }, ({ from, to, items }) =>
    repeat(to.sub(from), (done) => {
      checkpoint();
      const salt = stirred(state.get().seed.add(from.add(done).toFloat()), 6);
      repeat(items, (item) =>
        when(stirred(salt.add(item.toFloat().mul(97)), 6).lt(700), () => visit.deferred({ item, salt })),
      );
      // A loop that spans stages, and that worlds leave at different times.
      const value = variable(float, state.get().hash);
      repeat(
        3,
        () => value.update((old) => stirred(old, 4500)),
        () => value.get().lt(600),
      );
      state.set(0, { seed: stirred(value.get().add(state.get().seed), 6) });
    }),
  ),
);
const binding = bind(program, [], { outputs: [[state, 1]], inputs: [], working: [] });

test('a loop cannot defer two calls', () => {
  const twice = entryPoint({ from: int, to: int }, () =>
    repeat(2, (item) => [1, 2].map((salt) => visit.deferred({ item, salt }))),
  );
  expect(() => shadersOf(traceProgram(twice))).toThrow(/defers another call/);
});

describe.runIf(hasAdapter)('a program in stages', () => {
  const worlds = Array.from({ length: 70 }, (_, i) => [13 * i, 0]);
  const job = { inputs: Float32Array.from(worlds.flat()), stops: [1, 4], settings: [3 * TASKS] };
  const stages = shadersOf(program).kernels.slice(0, -1);

  test('gives what the CPU does, however it is dispatched, and stops at its budget', async () => {
    expect(stages.filter(({ hasItems }) => hasItems).length).toBeGreaterThan(1);
    const expected = await execute('cpu', program, binding, worlds, job);
    const atStop = (stop) => expected.flatMap((row) => row.slice(2 * stop, 2 * stop + 2));
    expect(new Set(atStop(1)).size).toBeGreaterThan(worlds.length);

    const runner = await openGpuRunner(program, devices(1, withFullWorkgroups));
    expect((await runJob(runner, binding, job)).map((outputs) => [...outputs])).toEqual([0, 1].map(atStop));

    const forward = [...stages.keys()];
    const kernels = [...forward, ...forward.toReversed(), ...forward, ...forward];
    await runner.run({ binding, width: 0, ...job }, async (batch) => {
      const advance = vi.spyOn(Scheduler.prototype, 'advance').mockResolvedValueOnce();
      await batch.advance(1).finally(() => advance.mockRestore());
      const order = { kernels, worlds: worlds.length, budget: 3, allowance: 1e9 };
      const reports = [];
      do reports.push(await batch.dispatch({ ...order, isFirst: reports.length === 0 }));
      while (reports.at(-1).interrupted > 0);
      expect([...(await batch.outputs())]).toEqual(atStop(0));
      // It overruns the budget by one pass through a stage, which is under 5,000 statements and is counted in 1,024s.
      const longest = Math.max(...reports.map(({ criticalPath }) => criticalPath));
      expect(longest).toBeGreaterThan(order.budget);
      expect(longest).toBeLessThanOrEqual(order.budget + 5);
    });
    await runner.dispose();
  });
});
