/** Chooses the step of a scene's samples, and estimates the error that it leaves. */

import type { Model, Values } from '../engine/model.ts';
import { streamResults } from '../engine/simulation/pipeline.ts';
import { particleSetOf, STATE_SIZE, stepCount } from '../engine/world.ts';
import { sobolDraws } from './draws.ts';
import type { InputTable } from './inputs.ts';
import { defaultSamplesOf, indicesOf, type Job } from './job.ts';
import type { StepOptions } from './options.ts';
import {
  checkHalvings,
  halvingsAt,
  type PilotRuns,
  pairsFor,
  Refinement,
  type RefinementRules,
  runPairs,
  type StepRange,
  testStep,
} from './refinement.ts';
import { differencesOf, type EndState, type SceneDifference } from './step-differences.ts';
import { type StepSummary, stepSummaryOf, type WeightedTest } from './step-errors.ts';
import type { SceneRunner } from './trials.ts';

/** The pilot is the same under every seed, so that a file of samples replays without its seed. */
const PILOT_SEED = 0;

/** Pairs in the pilot, the worlds on which steps are compared. `first` and `most` are divided among the moving bodies. */
const PILOT_PAIRS = { first: 64, most: 256, least: 4, atFirst: 32, atMost: 128 };
const MAX_HALVINGS = 4;
/** No halving is made whose check would take a world more steps than this, times its moving bodies. */
const MAX_BODY_STEPS = 2 ** 18;
/** With particles, the most halvings of any run, that of a check included. */
const PARTICLE_HALVINGS = 3;
/** A joint costs about as much in a step as so many bodies. */
const BODIES_PER_JOINT = 4;
const SIGNIFICANCE = 0.01;

const GOLDEN = (Math.sqrt(5) - 1) / 2;

interface Worlds {
  readonly valuesAt: (index: number) => Values;
  readonly runs: PilotRuns<EndState>;
  /** How many there are in all. */
  readonly count: number;
}

/**
 * Under `impulse` and `penalty` the step is part of the model. Grains, fluids and deformables take substeps of their
 * own, and a bed that settles at another step is another bed, which would look like a bias in all its samples.
 */
export const checksStep = (model: Model, { stepCheck }: StepOptions): boolean =>
  stepCheck ??
  (model.contact === 'implicit' && (!particleSetOf(model) || model.continuum?.kind === 'debris'));

function rulesOf(model: Model, halvings: number | undefined): RefinementRules & { halvingsApart: number } {
  const moving = Math.max(1, model.bodies.filter(({ motion }) => motion === 'free').length);
  const cost = moving + BODIES_PER_JOINT * (model.joints?.length ?? 0);
  const affordable = particleSetOf(model)
    ? PARTICLE_HALVINGS
    : Math.floor(Math.log2(MAX_BODY_STEPS / cost / Math.max(1, stepCount(model.schedule))));
  const isCertain = model.variates.length === 0;
  // An impact may fall at the same time on two neighbouring grids, which one world alone would not reveal.
  const halvingsApart = isCertain && affordable >= MAX_HALVINGS ? 2 : 1;
  const { first, most, least, atFirst, atMost } = PILOT_PAIRS;
  const scaled = (pairs: number, limit: number): number =>
    particleSetOf(model)
      ? least
      : Math.min(limit, Math.max(least, 2 ** Math.floor(Math.log2(pairs / moving))));
  return {
    samples: defaultSamplesOf(model),
    pairs: isCertain ? [1, 1] : [scaled(first, atFirst), scaled(most, atMost)],
    maxHalvings: Math.max(0, Math.min(MAX_HALVINGS, affordable - halvingsApart)),
    significance: SIGNIFICANCE,
    halvings,
    halvingsApart,
  };
}

/** Picks rows in proportion to their weights, by the golden-ratio sequence, so that every prefix is spread evenly. */
function rowsToCheck({ first, samples }: Job, inputs: InputTable, count: number): number[] {
  const rows = Array.from({ length: samples }, (_, i) => first + i);
  if (samples <= count && inputs.layout.weight === undefined) return rows;
  let total = 0;
  const sums = rows.map((row) => (total += inputs.row(row).weight / inputs.maxWeight));
  return Array.from({ length: count }, (_, i) => {
    const wanted = total * ((0.5 + i * GOLDEN) % 1);
    let [low, high] = [0, samples - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sums[middle] > wanted) high = middle;
      else low = middle + 1;
    }
    return rows[low];
  });
}

interface StepControlOptions extends StepOptions {
  /** The number of samples whose sampling error the first step is held to. By default, that of a default run. */
  readonly firstBlock?: number;
  readonly signal?: AbortSignal | undefined;
}

export class StepControl {
  private readonly rules: ReturnType<typeof rulesOf>;
  private readonly pilot: Worlds;
  private readonly refinement: Refinement<SceneDifference>;

  /** `runs` may hold the pilot's from an earlier run of the same model. */
  constructor(
    private readonly job: Job,
    private readonly runner: SceneRunner,
    private readonly options: StepControlOptions,
    runs: PilotRuns<EndState> = [],
  ) {
    const { model } = job;
    checkHalvings(stepCount(model.schedule), options);
    const draws = sobolDraws(model.variates, PILOT_SEED);
    const count = model.variates.length === 0 ? 1 : Infinity;
    this.pilot = { valuesAt: (index) => model.draw(draws(index)), runs, count };
    this.rules = {
      ...rulesOf(model, options.halvings),
      samples: options.firstBlock ?? defaultSamplesOf(model),
    };
    // Only the scene's own events affect the step, so that adding an event as an option changes no sample.
    this.refinement = new Refinement(this.rules, (halvings, pairs) =>
      this.compare(this.pilot, model.events, halvings, pairs),
    );
  }

  readonly halvingsAt = (index: number): number => halvingsAt(this.refinement.halvedFrom, index);

  /** Chooses the steps of the job's first `count` samples, and gives what is known of their error. */
  async prepare(count: number): Promise<StepSummary> {
    const job = { ...this.job, samples: count };
    const { model, inputs, first } = job;
    if (!checksStep(model, this.options)) return stepSummaryOf(job, [...this.refinement.halvedFrom], []);

    let [lowest, highest] = inputs ? [Infinity, 0] : [first, first + count - 1];
    if (inputs)
      for (const index of indicesOf(job))
        [lowest, highest] = [Math.min(lowest, index), Math.max(highest, index)];
    await this.refinement.extend(highest + 1);
    const tests = inputs
      ? [await this.testRows(job, inputs, this.halvingsAt(lowest))]
      : await this.testDraws([lowest, highest + 1]);
    return stepSummaryOf(job, [...this.refinement.halvedFrom], tests);
  }

  /** The pilot's tests, with tests of the events that the caller has added. */
  private async testDraws(range: readonly [number, number]): Promise<WeightedTest[]> {
    const { model, events } = this.job;
    const added = events.flatMap(({ declared }) =>
      declared && !model.events.includes(declared) ? [declared] : [],
    );
    const tests: WeightedTest[] = [];
    for (const { test, fraction } of this.refinement.testsOn(range)) {
      const { halvings, pairs } = test;
      const compare = () => this.compare(this.pilot, added, halvings, pairs);
      const rules = { ...this.rules, pairs: [pairs, pairs] as const };
      tests.push({
        test,
        fraction,
        ...(added.length > 0 && { added: await testStep(compare, halvings, rules) }),
      });
    }
    return tests;
  }

  /** Given rows need not be like the scene's own worlds, so their error is measured on some of themselves. */
  private async testRows(job: Job, inputs: InputTable, halvings: number): Promise<WeightedTest> {
    const { model, draws, events, samples } = job;
    const count = Math.max(rulesOf({ ...model, variates: ['row'] }, undefined).pairs[0], pairsFor(samples));
    const rows = rowsToCheck(job, inputs, count);
    function valuesAt(i: number): Values {
      const { index, given } = inputs.row(rows[i]);
      return model.draw(draws(index), given);
    }
    const worlds = { valuesAt, runs: [], count: samples };
    const declared = events.flatMap((event) => event.declared ?? []);
    const compare = () => this.compare(worlds, declared, halvings, rows.length);
    const pairs = [rows.length, rows.length] as const;
    return { test: await testStep(compare, halvings, { ...this.rules, pairs }), fraction: 1 };
  }

  private async compare(worlds: Worlds, events: Model['events'], halvings: number, count: number) {
    const { halvingsApart } = this.rules;
    const steps = [halvings, halvings + halvingsApart] as const;
    const pairs = await runPairs(worlds.runs, steps, count, (missing) => this.simulate(worlds, missing));
    return differencesOf(
      pairs.map(([coarse, fine], i) => ({ values: worlds.valuesAt(i), coarse, fine })),
      { model: this.job.model, events, halvingsApart, isComplete: count >= worlds.count },
    );
  }

  private async simulate({ valuesAt, runs }: Worlds, ranges: readonly StepRange[]): Promise<void> {
    const { bodies, measures } = this.job.model;
    for (const { halvings, from, to } of ranges) {
      const requestAt = (index: number) => ({ index, input: valuesAt(index), halvings });
      for await (const batch of streamResults(this.runner, [from, to], requestAt, this.options.signal))
        for (const [{ index }, rollout] of batch)
          runs[halvings][index] = {
            isValid: rollout.status === 'ok',
            state: rollout.states.slice(-bodies.length * STATE_SIZE),
            measures: rollout.measures?.slice(-measures.length),
          };
    }
  }
}
