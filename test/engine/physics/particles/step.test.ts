import { describe, expect, test } from 'vitest';
import { float, when, worldArray } from '../../../../engine/kernel/index.ts';
import { solverWork } from '../../../../engine/physics/particles/state.ts';
import { KEYFRAMES } from '../../../../engine/physics/rigid/controller.ts';
import { halt } from '../../../../engine/physics/rigid/state.ts';
import { FLOOR } from '../../../../experiments/granular/beads.ts';
import { compileScene } from '../../../../scene/compile.ts';
import { openSimulator } from '../../../../src/run/backend.ts';
import { chip } from '../fluid/support.ts';
import { laid, RADIUS } from '../granular/support.ts';

/** Each hook appends its digit to `order`. */
const log = worldArray('hookLog', { order: float, time: float, elapsed: float });
const note = (digit) => log.set(0, { order: log.get().order.mul(10).add(digit) });

const controller = {
  ...KEYFRAMES,
  name: 'logs its hooks and halts after 15 ms',
  start: () => note(1),
  beforeStep(time, timestep) {
    note(2);
    log.set(0, { time });
    return KEYFRAMES.beforeStep(time, timestep);
  },
  steer: () => note(3),
  afterStep({ timestep }) {
    note(4);
    log.set(0, { elapsed: log.get().elapsed.add(timestep) });
    when(log.get().elapsed.gt(0.015), () => halt('diverged'));
  },
};

describe.each([
  ['grains', laid([[0, 0, 1, RADIUS]], { velocity: [5, 0, 0] })],
  ['points', chip([0, 0, 1], { velocity: [200, 0, 0] })],
])('among %s', (_, entry) => {
  test("a controller's hooks run in order, once a step, across a pause and until it halts the world", async () => {
    const { model } = await compileScene({
      duration: 0.05,
      timestep: 0.01,
      bodies: [FLOOR],
      particles: [entry],
    });
    const simulator = await openSimulator(
      model,
      { backend: 'cpu', threads: 1, samples: 1 },
      { controller, extension: { records: [[log, 1]] } },
    );
    const worlds = await simulator.initialize([model.world(model.nominal)], model.schedule);
    const [{ outputs, observed }] = await simulator
      .simulate(worlds, { ...model.schedule, every: 1 }, undefined, async (batch) => [
        batch.outputs[0].record(log),
      ])
      .finally(() => simulator.dispose());
    expect(observed[1]).toEqual({ order: 1234, time: 0, elapsed: expect.closeTo(0.01, 6) });
    expect(outputs.record(log)).toEqual({
      order: 1234234,
      time: expect.closeTo(0.01, 6),
      elapsed: expect.closeTo(0.02, 6),
    });
    expect(outputs.record(solverWork).substeps).toBeGreaterThan(2);
  });
});
