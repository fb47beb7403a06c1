/** The device follows a routine's schedule by itself, in one workgroup or in many. The CPU's runner is the reference. */
import { describe, expect, test } from 'vitest';
import { openCpuRoutineRunner } from '../../engine/cpu/routine-runner.ts';
import { bind } from '../../engine/kernel/binding.ts';
import {
  atomicCounter,
  controlFlow,
  eachItem,
  eachItemAlone,
  float,
  int,
  once,
  particleArray,
  when,
  worldArray,
} from '../../engine/kernel/index.ts';
import { traceRoutine } from '../../engine/kernel/routine.ts';
import { meter } from '../../experiments/gpu-profile.ts';
import { openGpuRunner } from '../../gpu/backend.ts';
import { hasAdapter } from '../support/backends.ts';
import { devices, dropping, withFullWorkgroups } from './support.ts';

const ITEMS = 3000;
const PARTS = 60;

const flags = worldArray('flags', { stepping: int, odd: int, sweeps: int, colours: int, parts: int });
const state = worldArray('state', { steps: float, sweeps: float });
const [cells, copies] = ['cells', 'copies'].map((name) => particleArray(name, { value: float }));
const listed = atomicCounter('listed', { count: int });
const { onlyIf, whileSet, rounds, eachSubdomain } = controlFlow(flags);

const wrapped = (value) => value.sub(value.div(1024).floor().mul(1024));

function partOf(subdomain) {
  const { parts } = flags.get();
  const first = subdomain.sub(subdomain.quotient(parts).mul(parts)).mul(ITEMS / PARTS);
  return [first, first.add(ITEMS / PARTS)];
}

/** Each pass reads what other threads wrote in the last, and one decides how many items the next has. */
const routine = traceRoutine(flags, () => [
  once('resume', (goal) =>
    flags.set(0, { stepping: state.get().steps.lt(goal.toFloat()).select(1, 0).toInt() }),
  ),
  whileSet(
    'stepping',
    once('begin', () => {
      const { steps, sweeps } = state.get();
      // There are none, then fewer than workgroups, then more.
      flags.set(0, { parts: steps.toInt().mul(PARTS / 3) });
      flags.set(0, { odd: steps.toInt().bitAnd(1), sweeps: sweeps.toInt(), colours: sweeps.toInt().add(1) });
    }),
    onlyIf(
      'odd',
      eachItemAlone(
        'clear',
        () => 1,
        () => listed.set(0, { count: 0 }),
      ),
      eachItemAlone(
        'list',
        () => ITEMS,
        (i) => when(cells.get(i).value.lt(700), () => void listed.atomicAdd(0, 'count', 1)),
      ),
      eachItem(
        'raise',
        () => listed.get().count,
        (i) => cells.set(i, { value: cells.get(i).value.add(3) }),
      ),
    ),
    whileSet(
      'sweeps',
      eachItem(
        'mirror',
        () => ITEMS,
        (i) => copies.set(i, cells.get(i.mul(-1).add(ITEMS - 1))),
      ),
      rounds(
        'colours',
        eachItem(
          'mix',
          // A surplus round would show.
          (round) => [round.mul(400), round.mul(-500).add(ITEMS)],
          (i) => cells.set(i, { value: wrapped(cells.get(i).value.mul(3).add(copies.get(i).value).add(1)) }),
        ),
      ),
      rounds(
        'colours',
        eachSubdomain(
          'parts',
          eachItem('copyPart', partOf, (i) => copies.set(i, cells.get(i))),
          rounds(
            'sweeps',
            eachItem(
              'shiftPart',
              // A wrong subdomain or round would show.
              (round) => {
                const subdomain = round.quotient(flags.get().sweeps);
                const [from, to] = partOf(subdomain);
                return [from.add(round.bitAnd(7)).add(1), to];
              },
              (i) =>
                cells.set(i, {
                  value: wrapped(
                    cells
                      .get(i)
                      .value.mul(5)
                      .add(copies.get(i.sub(1)).value),
                  ),
                }),
            ),
          ),
        ),
      ),
      once('count', () => flags.set(0, { sweeps: flags.get().sweeps.sub(1) })),
    ),
    once('end', (goal) => {
      const steps = state.get().steps.add(1);
      state.set(0, { steps });
      flags.set(0, { stepping: steps.lt(goal.toFloat()).select(1, 0).toInt() });
    }),
  ),
]);
const working = [
  [flags, 1],
  [listed, 1],
  [cells, ITEMS],
  [copies, ITEMS],
];
const binding = bind(routine, [], { outputs: [[state, 1]], inputs: [], working });

/** The cells of worlds with 1 and 3 sweeps a step. `width` decides whether a world has many workgroups. */
const cellsOn = (runner, width) =>
  runner.run({ binding, inputs: Float32Array.of(0, 1, 0, 3), width }, async (batch) => {
    for (const world of [0, 1])
      batch.write(
        world,
        cells,
        Float32Array.from({ length: ITEMS }, (_, i) => i % 1024),
      );
    for (const goal of [0, 1, 4]) await batch.advance(goal);
    return (await batch.read([[cells, ITEMS]])).map(([values]) => [...values]);
  });

describe.runIf(hasAdapter)('a routine on the GPU', async () => {
  const expected = await cellsOn(await openCpuRoutineRunner(routine, 1), ITEMS);

  test.each([
    ['one thread', () => {}],
    ['full workgroups', withFullWorkgroups],
  ])("gives the CPU's result with %s, in a small world and in a large one", async (_, tamper) => {
    const runner = await openGpuRunner(routine, devices(1, tamper));
    expect(await cellsOn(runner, 5000)).toEqual(expected);
    expect(await cellsOn(runner, ITEMS)).toEqual(expected);
    await runner.dispose();
  });

  test('is replayed after a dropped submission, be it of passes or a reading', async () => {
    let [submissions, dropsPasses, dropsReading] = [0, 0, false];
    const isDropped = () => ++submissions === dropsPasses || dropsReading;
    const runner = await openGpuRunner(routine, devices(1, dropping(isDropped)));
    for (dropsPasses of [1, 4]) {
      submissions = 0;
      expect(await cellsOn(runner, ITEMS)).toEqual(expected);
    }
    expect(runner.warnings()).toEqual(Array(2).fill(expect.stringMatching(/lost a batch/)));
    dropsReading = true;
    const reading = runner.run({ binding, inputs: new Float32Array(2), width: ITEMS }, (batch) =>
      batch.read([[cells, 4]]),
    );
    await expect(reading).rejects.toThrow(/a submission did not run/);
    await runner.dispose();
  });

  test('never leaves the device waiting in the course of an advance', async () => {
    const runner = await openGpuRunner(routine);
    const { waits, submissions } = await meter(() =>
      runner.run({ binding, inputs: Float32Array.of(0, 2), width: 5000 }, (batch) => batch.advance(20)),
    );
    await runner.dispose();
    expect(submissions).toBeGreaterThan(4);
    expect(waits).toBe(1);
  });
});
