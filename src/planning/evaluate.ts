/**
 * Many actions on the same worlds: every candidate is rolled out in each of the same samples, so that the differences between
 * their costs owe little to the luck of the draw (common random numbers).
 */

import { deviceOf } from '../../engine/kernel/backend.ts';
import type { Model, Values } from '../../engine/model.ts';
import { Faults, STATUSES } from '../../engine/simulation/faults.ts';
import { type Runner, streamResults } from '../../engine/simulation/pipeline.ts';
import type { Simulator } from '../../engine/simulation/simulator.ts';
import { halved, type Rollout, type Schedule, stepCount, type World } from '../../engine/world.ts';
import { planJob } from '../../sampling/job.ts';
import { StepControl } from '../../sampling/step-control.ts';
import { sceneRunner } from '../../sampling/trials.ts';
import type { CompiledScene } from '../../scene/compile.ts';
import { withShape } from '../../scene/typed-arrays.ts';
import { zeros } from './arrays.ts';
import { blameCandidate } from './candidates.ts';
import type { EvaluateOptions, Evaluation } from './evaluate-options.ts';
import { type CostedCandidate, type Plan, planOf } from './evaluation-plan.ts';
import { bestOf, summarizeCosts } from './risk.ts';
import { recordedAt } from './rollout-cost.ts';

const DEFAULT_LEVEL = 0.9;

type ChosenStep = Pick<Evaluation, 'step' | 'warnings'>;

export interface OpenSimulator {
  readonly simulator: Simulator;
  /** The last choice of a step for the scene without changes, and the options that it was made for. */
  lastStep?: { readonly key: string; readonly chosen: ChosenStep };
  dispose(): Promise<void>;
}

/** What the calls on one prepared scene share. */
export interface Evaluator {
  readonly compiled: CompiledScene;
  withSimulator<Result>(
    model: Model,
    rollouts: number,
    use: (open: OpenSimulator) => Promise<Result>,
  ): Promise<Result>;
}

interface Input {
  readonly world: World;
  readonly schedule: Schedule;
}

/** The worlds of one call to the simulator share a schedule, so a batch takes a call for each that it has. */
function runnerOf(
  simulator: Simulator,
  model: Model,
  candidates: readonly CostedCandidate[],
): Runner<Input, Rollout> {
  const longest = candidates.reduce((a, b) => (stepCount(b.schedule) > stepCount(a.schedule) ? b : a));
  return {
    ...sceneRunner(simulator, model, longest.schedule),
    async simulate(inputs, signal, halvings = 0) {
      const rollouts: Rollout[] = [];
      for (const schedule of new Set(inputs.map((input) => input.schedule))) {
        const indices = [...inputs.keys()].filter((i) => inputs[i].schedule === schedule);
        const worlds = indices.map((i) => inputs[i].world);
        const done = await simulator.rollOut(worlds, halved(schedule, halvings), signal);
        for (const [k, i] of indices.entries()) rollouts[i] = done[k];
      }
      return rollouts;
    },
  };
}

/**
 * Halves the step until its error is below the sampling error of so many samples. That is judged on the scene's own action, so
 * that no candidate's result depends on the others.
 */
async function chooseStep(
  { model, samples }: Plan,
  open: OpenSimulator,
  options: EvaluateOptions,
): Promise<ChosenStep> {
  const { changes, halvings, stepCheck, signal } = options;
  const key = JSON.stringify([samples, halvings, stepCheck]);
  if (!changes && open.lastStep?.key === key) return open.lastStep.chosen;
  const job = await planJob(model, { samples });
  const runner = sceneRunner(open.simulator, model, job.schedule);
  const control = new StepControl(job, runner, { halvings, stepCheck, signal, firstBlock: samples });
  const { timestep, halvedFrom, pairs, warnings } = await control.prepare(samples);
  const remedy = `give halvings: ${halvedFrom.length + 1} or more`;
  const chosen = {
    step: { timestep, halvings: halvedFrom.length, ...(pairs > 0 && { pairs }) },
    warnings: warnings.length > 0 ? [`A shorter step still changes the scene's outcome: ${remedy}.`] : [],
  };
  if (!changes) open.lastStep = { key, chosen };
  return chosen;
}

function worldOf(model: Model, values: Values, candidate: number): World {
  try {
    return model.world(values);
  } catch (error) {
    throw blameCandidate(candidate, error);
  }
}

/** A failure never costs less than a rollout that did not fail. */
function chargeFailures(costs: Float64Array, status: Uint8Array, failureCost = Infinity): void {
  const charge = costs.reduce((most, cost, i) => (status[i] === 0 && cost > most ? cost : most), failureCost);
  for (let i = 0; i < costs.length; i++) if (status[i] !== 0) costs[i] = charge;
}

/** A candidate's samples follow each other, so that the worlds in a group of SIMD lanes behave alike. */
async function rollOutAll(
  { model, candidates, samples, uniformsAt, states }: Plan,
  simulator: Simulator,
  halvings: number,
  { first = 0, onProgress, signal }: EvaluateOptions,
) {
  const [shape, total] = [[candidates.length, samples], candidates.length * samples];
  const uniforms = Array.from({ length: samples }, (_, sample) => uniformsAt(first + sample));
  function requestAt(row: number) {
    const [candidate, sample] = [Math.floor(row / samples), row % samples];
    const { model, schedule, draw } = candidates[candidate];
    const values = draw(uniforms[sample]);
    const input = { world: worldOf(model, values, candidate), schedule };
    const index = first + sample;
    return { row, candidate, index, values, input, halvings };
  }

  const [costs, status] = [zeros(...shape), withShape(new Uint8Array(total), shape)];
  const [failed, faults] = [
    withShape(new Int32Array(candidates.length), [candidates.length]),
    new Faults('rollouts'),
  ];
  for await (const batch of streamResults(
    runnerOf(simulator, model, candidates),
    [0, total],
    requestAt,
    signal,
  )) {
    for (const [{ row, candidate, index, values }, rollout] of batch) {
      faults.add(rollout);
      states.set(row, ...recordedAt(model, rollout, -1));
      status[row] = STATUSES.indexOf(rollout.status);
      if (rollout.status !== 'ok') failed[candidate]++;
      else costs[row] = candidates[candidate].cost({ index, weight: 1, values, rollout }, candidate);
    }
    onProgress?.({ completed: faults.total, total });
  }
  signal?.throwIfAborted();
  return { costs, status, failed, faults };
}

/** `started` is when the call began, in milliseconds. */
export async function evaluate(
  evaluator: Evaluator,
  options: EvaluateOptions,
  started: number,
): Promise<Evaluation> {
  const { seed = 0, level = DEFAULT_LEVEL, risk = 'mean', failureCost, signal } = options;
  const plan = await planOf(evaluator.compiled, options);
  const { model, candidates, samples } = plan;
  return evaluator.withSimulator(model, candidates.length * samples, async (open) => {
    const { simulator } = open;
    const device = simulator.watch();
    await simulator.prepare(model, signal);
    const [prepared, earlier] = [performance.now(), simulator.kernelSeconds];
    const { step, warnings } = await chooseStep(plan, open, options);
    const { costs, status, failed, faults } = await rollOutAll(plan, simulator, step.halvings, options);
    chargeFailures(costs, status, failureCost);
    const risks = summarizeCosts(costs, level);
    return {
      ...deviceOf(device),
      candidates: candidates.length,
      samples,
      seed,
      costs,
      ...risks,
      best: bestOf(risks[risk], failed),
      status,
      failed,
      failures: faults.byCause(),
      ...plan.states.arrays,
      step,
      warnings: [
        ...plan.warnings,
        ...warnings,
        ...faults.warnings('count against their candidates'),
        ...device.warnings,
      ],
      seconds: {
        prepare: (prepared - started) / 1000,
        simulate: (performance.now() - prepared) / 1000,
        ...(earlier !== undefined && { kernels: (simulator.kernelSeconds ?? earlier) - earlier }),
      },
    };
  });
}
