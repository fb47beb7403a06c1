/** How a routine is divided among kernels, and how few of the host's dispatches find nothing to do. No device is needed. */
import { expect, test, vi } from 'vitest';
import { granularProgram } from '../../engine/physics/granular/step.ts';
import { KEYFRAMES } from '../../engine/physics/rigid/controller.ts';
import { LostSubmission } from '../../gpu/device.ts';
import { compileSchedule } from '../../gpu/schedule.ts';
import { KernelSequence, Scheduler } from '../../gpu/scheduler.ts';

test('the bodies, the search and the solver of a bed of grains have a kernel each', () => {
  const features = { contact: 'none', fields: ['plane'], meshPairs: false, hasFreeBodies: false };
  const routine = granularProgram({ ...features, solver: 'implicit' }, KEYFRAMES);
  const { kernels } = compileSchedule(routine);
  const kernelsOf = (...names) =>
    names.map((name) =>
      kernels.findIndex((own) => own.some((i) => routine.passes[i].procedure.name.startsWith(`${name}_`))),
    );
  expect(kernelsOf('beginSubstep', 'endSubstep')).toEqual([0, 0]);
  expect(kernelsOf('boundParticles', 'writeRows')).toEqual([1, 1]);
  expect(kernelsOf('applyGravity', 'sweepPairs', 'moveGrains')).toEqual([2, 2, 2]);
});

/** The dispatches made for a world that needs `visits`, each a kernel and a count, if one that does work takes so long. */
async function dispatchesFor(visits, milliseconds) {
  let [now, made, at, stay] = [0, 0, 0, 0];
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  function run(kernels) {
    const report = { spent: 0, busy: 0, finished: 0, dispatches: 0, visits: [0, 0, 0] };
    for (const kernel of kernels) {
      made++;
      if (kernel !== visits[at]?.[0]) continue;
      now += milliseconds;
      report.visits[kernel] = Math.max(report.visits[kernel], ++stay);
      if (stay === visits[at][1]) [at, stay] = [at + 1, 0];
      Object.assign(report, { spent: report.spent + 1000, busy: 1, dispatches: report.dispatches + 1 });
      report.finished = Number(at === visits.length);
    }
    return report;
  }
  const dispatch = ({ kernels }) => new Promise(setImmediate).then(() => run(kernels));
  await new Scheduler(new KernelSequence(3))
    .advance({ count: 1, workgroups: 64, dispatch })
    .finally(() => clock.mockRestore());
  return made;
}

/** Each has 8 to 16 sweeps of two dispatches, and every fifth a search. */
const STEPS = 100;
const PILE = Array.from({ length: STEPS }, (_, step) => [
  [0, 1],
  ...(step % 5 === 0 ? [[1, 36]] : []),
  [2, 8 + 2 * (8 + ((7 * step) % 9))],
]).flat();

// The faster the device, the more steps a submission holds, and the less its report can tell.
test.each([
  [200, 70],
  [2, 100],
  [0.02, 120],
])('if a dispatch takes %f ms, steps that need 40 are given under %i', async (milliseconds, bound) => {
  expect((await dispatchesFor(PILE, milliseconds)) / STEPS).toBeLessThan(bound);
});

test('a world that no kernel advances is a lost submission', async () => {
  await expect(dispatchesFor([...PILE.slice(0, 9), [-1, 1]], 200)).rejects.toThrow(LostSubmission);
});
