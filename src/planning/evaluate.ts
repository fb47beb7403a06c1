/**
 * Many actions on the same worlds: every candidate is rolled out in each of the same samples, so that the differences between
 * their costs owe little to the luck of the draw (common random numbers).
 */

import { deviceOf } from '../../engine/kernel/backend.ts';
import { LIMITS } from '../../engine/limits.ts';
import type { Model, Values } from '../../engine/model.ts';
import { haveSameMonitors } from '../../engine/observables.ts';
import { Faults, STATUSES } from '../../engine/simulation/faults.ts';
import { type Runner, streamResults } from '../../engine/simulation/pipeline.ts';
import type { Simulator } from '../../engine/simulation/simulator.ts';
import {
  halved,
  type Rollout,
  type Schedule,
  STATE_SIZE,
  stepCount,
  type World,
} from '../../engine/world.ts';
import { type Draws, randomDraws, sobolDraws } from '../../sampling/draws.ts';
import { planJob, scheduleOf } from '../../sampling/job.ts';
import { optionField } from '../../sampling/options.ts';
import { checkHalvings } from '../../sampling/refinement.ts';
import { StepControl } from '../../sampling/step-control.ts';
import { sceneRunner } from '../../sampling/trials.ts';
import type { SceneChanges } from '../../scene/changes.ts';
import type { CompiledScene } from '../../scene/compile.ts';
import { show, suggest } from '../../scene/field.ts';
import { withShape, zeros } from './arrays.ts';
import {
  blameCandidate,
  type Candidate,
  type CandidateSet,
  type Candidates,
  candidatesOfArrays,
  candidatesOfChanges,
} from './candidates.ts';
import type { EvaluateOptions, Evaluation } from './evaluate-options.ts';
import { bestOf, summarizeCosts } from './risk.ts';
import { type RolloutCost, recordedAt, rolloutCost, withMonitorsForCosts } from './rollout-cost.ts';
import { listedNames, StateCollector } from './states.ts';

const DEFAULTS = { samples: 32, every: 10, level: 0.9 };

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

/** A candidate that is ready to run. Its schedule has the stops that its cost needs. */
interface Entrant extends Candidate {
  readonly cost: RolloutCost;
}

/** What an evaluation is to run. `model` is that of the scene with the changes that all candidates share. */
interface Plan {
  readonly model: Model;
  readonly entrants: readonly Entrant[];
  readonly samples: number;
  /** By sample. */
  readonly uniformsAt: Draws;
  readonly states: StateCollector;
  readonly warnings: readonly string[];
}

interface Input {
  readonly world: World;
  readonly schedule: Schedule;
}

const isList = (given: Candidates): given is Extract<Candidates, readonly unknown[]> => Array.isArray(given);

function entrantsOf({ candidates }: CandidateSet, options: EvaluateOptions): Entrant[] {
  const { cost, runningCost, every = runningCost && DEFAULTS.every } = options;
  const keepsParticles = [cost, runningCost].some((given) => typeof given === 'function');
  const schedules = new Map<Schedule, Schedule>();
  const entrants: Entrant[] = [];
  for (const [i, candidate] of candidates.entries()) {
    const { model, schedule: stated } = candidate;
    checkHalvings(stepCount(stated), options);
    const schedule = schedules.get(stated) ?? {
      ...scheduleOf({ ...model, schedule: stated }, { every }, false),
      keepsParticles,
    };
    schedules.set(stated, schedule);
    const before = entrants.at(-1);
    const isAlike = before?.model === model && before.schedule === schedule;
    entrants[i] = {
      ...candidate,
      schedule,
      cost: isAlike ? before.cost : rolloutCost(options, model, schedule),
    };
  }
  return entrants;
}

function namesToKeep(model: Model, { keep }: EvaluateOptions, rollouts: number) {
  const all = {
    bodies: model.bodies.map(({ name }) => name),
    measures: model.measures.map(({ name }) => name),
  };
  const known = [...all.bodies, ...all.measures];
  const unknown = keep?.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw optionField('keep').error(
      `the scene has no body or measure ${show(unknown)}`,
      suggest(unknown, known),
    );
  const kept = (names: readonly string[]) => names.filter((name) => keep?.includes(name));
  const names = keep ? { bodies: kept(all.bodies), measures: kept(all.measures) } : listedNames(model);
  const size = rollouts * (1 + names.bodies.length * STATE_SIZE + names.measures.length);
  if (size <= LIMITS.arrayNumbers) return names;
  throw optionField('candidates').error(
    `the result of ${rollouts} rollouts would hold over ${LIMITS.arrayNumbers} numbers`,
    'Give fewer candidates or samples in one call, or name fewer bodies under keep',
  );
}

/** The worlds of one call to the simulator share a schedule, so a batch takes a call for each that it has. */
function runnerOf(simulator: Simulator, model: Model, entrants: readonly Entrant[]): Runner<Input, Rollout> {
  const longest = entrants.reduce((a, b) => (stepCount(b.schedule) > stepCount(a.schedule) ? b : a));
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

function worldOf({ model }: Entrant, values: Values, candidate: number): World {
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

async function planOf(compiled: CompiledScene, options: EvaluateOptions): Promise<Plan> {
  const { candidates, changes, seed = 0, draws = 'sobol' } = options;
  const shared = changes === undefined ? [] : [changes];
  const model = withMonitorsForCosts(
    shared.length > 0 ? await compiled.withChanges(...shared) : compiled.model,
    options,
  );
  async function modelWith(own: SceneChanges): Promise<Model> {
    const changed = withMonitorsForCosts(await compiled.withChanges(...shared, own), options);
    if (haveSameMonitors(changed, model)) return changed;
    throw optionField('changes')
      .at('events')
      .error('candidates must follow the same quantities', 'Change this for all');
  }
  const set = isList(candidates)
    ? await candidatesOfChanges(candidates, modelWith)
    : candidatesOfArrays(model, candidates);
  const entrants = entrantsOf(set, options);
  const { samples = set.variates.length > 0 ? DEFAULTS.samples : 1 } = options;
  const kept = namesToKeep(model, options, entrants.length * samples);
  return {
    model,
    entrants,
    samples,
    uniformsAt: (draws === 'sobol' ? sobolDraws : randomDraws)(set.variates, seed),
    states: new StateCollector(model, [entrants.length, samples], kept),
    warnings: set.warnings,
  };
}

/** A candidate's samples follow each other, so that the worlds in a group of SIMD lanes behave alike. */
async function rollOutAll(
  { model, entrants, samples, uniformsAt, states }: Plan,
  simulator: Simulator,
  halvings: number,
  { first = 0, onProgress, signal }: EvaluateOptions,
) {
  const [shape, total] = [[entrants.length, samples], entrants.length * samples];
  const uniforms = Array.from({ length: samples }, (_, sample) => uniformsAt(first + sample));
  function requestAt(row: number) {
    const [candidate, sample] = [Math.floor(row / samples), row % samples];
    const entrant = entrants[candidate];
    const values = entrant.draw(uniforms[sample]);
    const input = { world: worldOf(entrant, values, candidate), schedule: entrant.schedule };
    const index = first + sample;
    return { row, candidate, index, values, input, halvings };
  }

  const [costs, status] = [zeros(...shape), withShape(new Uint8Array(total), shape)];
  const [failed, faults] = [
    withShape(new Int32Array(entrants.length), [entrants.length]),
    new Faults('rollouts'),
  ];
  for await (const batch of streamResults(
    runnerOf(simulator, model, entrants),
    [0, total],
    requestAt,
    signal,
  )) {
    for (const [{ row, candidate, index, values }, rollout] of batch) {
      faults.add(rollout);
      states.set(row, ...recordedAt(model, rollout, -1));
      status[row] = STATUSES.indexOf(rollout.status);
      if (rollout.status !== 'ok') failed[candidate]++;
      else costs[row] = entrants[candidate].cost({ index, weight: 1, values, rollout }, candidate);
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
  const { seed = 0, level = DEFAULTS.level, risk = 'mean', failureCost, signal } = options;
  const plan = await planOf(evaluator.compiled, options);
  const { model, entrants, samples } = plan;
  return evaluator.withSimulator(model, entrants.length * samples, async (open) => {
    const { simulator } = open;
    await simulator.prepare(model, signal);
    const [prepared, earlier] = [performance.now(), simulator.kernelSeconds];
    const { step, warnings } = await chooseStep(plan, open, options);
    const { costs, status, failed, faults } = await rollOutAll(plan, simulator, step.halvings, options);
    chargeFailures(costs, status, failureCost);
    const risks = summarizeCosts(costs, level);
    return {
      ...deviceOf(simulator),
      candidates: entrants.length,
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
      warnings: [...plan.warnings, ...warnings, ...faults.warnings('count against their candidates')],
      seconds: {
        prepare: (prepared - started) / 1000,
        simulate: (performance.now() - prepared) / 1000,
        ...(earlier !== undefined && { kernels: (simulator.kernelSeconds ?? earlier) - earlier }),
      },
    };
  });
}
