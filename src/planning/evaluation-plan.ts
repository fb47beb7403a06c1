/** What an evaluation is to run: its candidates with their costs, its samples, and the arrays that it fills. */

import { LIMITS } from '../../engine/limits.ts';
import type { Model } from '../../engine/model.ts';
import { haveSameMonitors } from '../../engine/observables.ts';
import { type Schedule, STATE_SIZE, stepCount } from '../../engine/world.ts';
import { type Draws, randomDraws, sobolDraws } from '../../sampling/draws.ts';
import { scheduleOf } from '../../sampling/job.ts';
import { optionField } from '../../sampling/options.ts';
import { checkHalvings } from '../../sampling/refinement.ts';
import type { SceneChanges } from '../../scene/changes.ts';
import type { CompiledScene } from '../../scene/compile.ts';
import { show, suggest } from '../../scene/field.ts';
import {
  type Candidate,
  type CandidateSet,
  type Candidates,
  candidatesOfArrays,
  candidatesOfChanges,
} from './candidates.ts';
import type { EvaluateOptions } from './evaluate-options.ts';
import { type RolloutCost, rolloutCost, withMonitorsForCosts } from './rollout-cost.ts';
import { listedNames, StateCollector } from './states.ts';

const DEFAULTS = { samples: 32, every: 10 };

/** A candidate that is ready to run. Its schedule has the stops that its cost needs. */
export interface CostedCandidate extends Candidate {
  readonly cost: RolloutCost;
}

/** `model` is that of the scene with the changes that all candidates share. */
export interface Plan {
  readonly model: Model;
  readonly candidates: readonly CostedCandidate[];
  readonly samples: number;
  /** By sample. */
  readonly uniformsAt: Draws;
  readonly states: StateCollector;
  readonly warnings: readonly string[];
}

const isList = (given: Candidates): given is Extract<Candidates, readonly unknown[]> => Array.isArray(given);

function withCosts({ candidates: given }: CandidateSet, options: EvaluateOptions): CostedCandidate[] {
  const { cost, runningCost, every = runningCost && DEFAULTS.every } = options;
  const keepsParticles = [cost, runningCost].some((given) => typeof given === 'function');
  const schedules = new Map<Schedule, Schedule>();
  const candidates: CostedCandidate[] = [];
  for (const [i, candidate] of given.entries()) {
    const { model, schedule: stated } = candidate;
    checkHalvings(stepCount(stated), options);
    const schedule = schedules.get(stated) ?? {
      ...scheduleOf({ ...model, schedule: stated }, { every }, false),
      keepsParticles,
    };
    schedules.set(stated, schedule);
    const before = candidates.at(-1);
    const isAlike = before?.model === model && before.schedule === schedule;
    candidates[i] = {
      ...candidate,
      schedule,
      cost: isAlike ? before.cost : rolloutCost(options, model, schedule),
    };
  }
  return candidates;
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

export async function planOf(compiled: CompiledScene, options: EvaluateOptions): Promise<Plan> {
  const { candidates: given, changes, seed = 0, draws = 'sobol' } = options;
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
  const set = isList(given) ? await candidatesOfChanges(given, modelWith) : candidatesOfArrays(model, given);
  const candidates = withCosts(set, options);
  const { samples = set.variates.length > 0 ? DEFAULTS.samples : 1 } = options;
  const kept = namesToKeep(model, options, candidates.length * samples);
  return {
    model,
    candidates,
    samples,
    uniformsAt: (draws === 'sobol' ? sobolDraws : randomDraws)(set.variates, seed),
    states: new StateCollector(model, [candidates.length, samples], kept),
    warnings: set.warnings,
  };
}
