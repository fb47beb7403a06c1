/** Tangents of whole rollouts, beside central differences of the original program in double precision. */

import { withTangents } from '../../engine/kernel/binding.ts';
import { evaluate } from '../../engine/kernel/evaluate.ts';
import { argumentsOf, originOf, settingsOf } from '../../engine/physics/rigid/codec.ts';
import { rigidDerivative } from '../../engine/physics/rigid/derivative.ts';
import { WorldEncoder } from '../../engine/physics/rigid/encoder.ts';
import { RigidPlan } from '../../engine/physics/rigid/plan.ts';
import { rigidProgram } from '../../engine/physics/rigid/step.ts';
import { recordedSteps } from '../../engine/world.ts';
import { compileScene } from '../../scene/compile.ts';
import { linearInputs } from '../../surrogate/variates.ts';
import { execute } from './kernels.ts';

/** All variates move at once, each by another share of its standard deviation. */
export async function rolloutUnderChange(scene) {
  const { model } = await compileScene(scene);
  const schedule = { ...model.schedule, sleep: false };
  const { mean, directions } = linearInputs(model);
  const plan = await RigidPlan.of(model);
  const [encoder, origin] = [new WorldEncoder(model, plan.layout(), true), originOf(model, mean)];
  const encode = (world) => [...encoder.encode({ world, origin, contents: [] }, schedule)];
  const inputs = encode(mean).map(Math.fround);
  const direction = inputs.map(() => 0);
  directions.forEach(({ ahead, behind, gain }, k) => {
    const [end, start] = [encode(ahead), encode(behind)];
    for (const i of direction.keys()) direction[i] += (end[i] - start[i]) * gain * Math.cos(k);
  });

  const program = rigidProgram(plan.features);
  const derivative = rigidDerivative(program);
  const [plain, doubled] = [program, derivative].map((each) => plan.bind(each, plan.contactCapacity));
  const job = { stops: recordedSteps(schedule), settings: argumentsOf(settingsOf(schedule)) };
  const moved = (by) =>
    evaluate(program, plain, { ...job, inputs: Float64Array.from(inputs, (x, i) => x + by * direction[i]) });
  return {
    difference(step = 1e-6) {
      const [ahead, behind] = [moved(step), moved(-step)];
      return [...ahead].map((x, i) => (x - behind[i]) / (2 * step));
    },
    original: async (target) => (await execute(target, program, plain, [inputs], job))[0],
    async differentiated(target) {
      const [row] = await execute(target, derivative, doubled, [withTangents(plain, inputs, direction)], job);
      return { values: row.slice(0, plain.outputSize), tangents: row.slice(plain.outputSize) };
    },
  };
}
