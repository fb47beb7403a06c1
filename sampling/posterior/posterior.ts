/** Collects the samples of a scene or a grasp, and summarises them given some observations. */

import { quaternionAt, rotationBetween } from '../../engine/math/rotation.ts';
import type { Measure } from '../../engine/measures.ts';
import type { Values } from '../../engine/model.ts';
import type { ExplainedPosterior, NearestSample, Posterior, WeightedInputs } from '../../engine/posterior.ts';
import { AXES, stateColumns } from '../../engine/state.ts';
import { STATE_SIZE } from '../../engine/world.ts';
import type { Ending, Likelihood, Subject } from '../../scene/observation.ts';
import { RunningMeasures, RunningProbability } from '../estimators.ts';
import { RunningMoments } from '../moments.ts';
import { optionField } from '../options.ts';
import { type Particle, thinned, type Weighing, type WeightedEnding, weigh } from './weights.ts';

/** Without a given number of samples, they are doubled until so many are effective, up to this multiple of the usual number. */
const WANTED_SAMPLES = 100;
export const MAX_GROWTH = 32;

/** Below this many effective samples, the error bars are themselves unreliable. */
const FEW_SAMPLES = 30;

/** All samples are held. */
const MAX_SAMPLES = 2 ** 18;

/** Of a table that starts another run. */
const MAX_ROWS = 4096;

export interface Experiment extends Subject {
  /** Sample i belongs to replicate i mod this. Without it, the samples are independent. */
  readonly replicates: number | undefined;
  /** The parameters at the medians of their variates. */
  readonly median: Values;
  /** The indices of the parameters that are not known exactly, and of those among them that outlast an attempt. */
  readonly uncertain: readonly number[];
  readonly lasting: readonly number[];
  /** So many of the first bodies get statistics, and may be carried on. */
  readonly listed: number;
  /** The quantities of the free bodies that a further run starts from. Absent if those are not the whole state. */
  readonly carried: readonly string[] | undefined;
}

export function checkSamplesToWeigh(samples: number): void {
  if (samples > MAX_SAMPLES)
    throw optionField('samples').error('observe holds every sample', `Give at most ${MAX_SAMPLES}`);
}

/** The slot of the `w` of the quaternion that a parameter is a part of, if it is one. */
function quaternionSlotOf({ parameters }: Subject, slot: number): number | undefined {
  const part = /\.orientation\.([wxyz])$/.exec(parameters[slot].name)?.[1];
  return part === undefined ? undefined : slot - 'wxyz'.indexOf(part);
}

/** The parts of a quaternion have no useful means, so each orientation becomes a rotation vector. */
function inputsOf(experiment: Experiment): (Measure & { read(values: Values): number })[] {
  const { parameters, median, uncertain } = experiment;
  const slots = new Set(uncertain.map((slot) => quaternionSlotOf(experiment, slot) ?? slot));
  return [...slots].flatMap((slot) => {
    const { name, quantity } = parameters[slot];
    if (quaternionSlotOf(experiment, slot) === undefined)
      return { name, unit: quantity.unit, read: (values: Values) => values[slot] };
    return AXES.map((axis, i) => ({
      name: name.replace(/orientation\.w$/, `rotation.${axis}`),
      unit: 'rad',
      read: (values: Values) => rotationBetween(quaternionAt(median, slot), quaternionAt(values, slot))[i],
    }));
  });
}

/** By name: how to read a parameter of a further run from a sample of this one. */
type Columns = Map<string, (ending: Ending) => number>;

function lastingColumns(experiment: Experiment): Columns {
  const slots = experiment.lasting.flatMap((slot) => {
    const first = quaternionSlotOf(experiment, slot);
    return first === undefined ? slot : [0, 1, 2, 3].map((part) => first + part);
  });
  return new Map(slots.map((slot) => [experiment.parameters[slot].name, ({ values }) => values[slot]]));
}

function carriedColumns({ scene, parameters, listed }: Experiment, quantities: readonly string[]): Columns {
  const names = new Set(parameters.map(({ name }) => name));
  return new Map(
    stateColumns(scene.bodies.slice(0, listed)).flatMap((name, i) => {
      const isFree = scene.bodies[Math.floor(i / STATE_SIZE)].motion === 'free';
      const isCarried = isFree && names.has(name) && quantities.includes(name.split('.').at(-2) ?? '');
      return isCarried ? [[name, ({ state }: Ending) => state[i]] as const] : [];
    }),
  );
}

function tableOf(columns: Columns, rows: readonly WeightedEnding[]): WeightedInputs {
  const stated = [...columns].filter(([, read]) => rows.every(({ ending }) => Number.isFinite(read(ending))));
  return {
    columns: stated.map(([name]) => name),
    samples: rows.map(({ ending }) => stated.map(([, read]) => read(ending))),
    weights: rows.map(({ weight }) => weight),
  };
}

function describeMisfit({ sample, sigmas, unmet }: NearestSample): string {
  const [worst] = Object.entries(sigmas).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  if (unmet.length > 0) return `The nearest, sample ${sample}, contradicts ${unmet.join(' and ')}.`;
  const [name, residual] = worst;
  const side = residual > 0 ? 'above' : 'below';
  return `In the nearest, sample ${sample}, ${name} is ${Math.abs(residual).toFixed(1)} standard deviations ${side} what was seen.`;
}

export class Conditioning {
  private readonly particles: Particle[] = [];
  /** Of the particles so far, once it has been asked for. */
  private weighing: Weighing | undefined;

  constructor(
    private readonly experiment: Experiment,
    private readonly likelihood: Likelihood,
  ) {}

  /** A sample that is run again gives the `position` that it had. */
  add(particle: Particle, position = this.particles.length): void {
    this.particles[position] = particle;
    this.weighing = undefined;
  }

  /** Whether more samples are wanted. */
  isThin(): boolean {
    return (this.weigh().weighted?.effectiveSamples ?? 0) < WANTED_SAMPLES;
  }

  /** The valid samples with their posterior weights. There are none if the observations are unexplained. */
  weighted(): readonly WeightedEnding[] {
    return this.weigh().weighted?.valid ?? [];
  }

  summarize(): { posterior: Posterior; warnings: string[] } {
    const { nearest, weighted } = this.weigh();
    const count = this.particles.length;
    if (!weighted || !nearest)
      return {
        posterior: { explained: false, effectiveSamples: 0, nearest },
        warnings: [
          `None of the ${count} samples explains the observations, so there is no posterior. ${nearest ? describeMisfit(nearest) : 'None is valid.'} Check the observations and their noise, widen the prior, or give more samples.`,
        ],
      };
    const { valid, failed, effectiveSamples, logEvidence } = weighted;
    const posterior: ExplainedPosterior = {
      ...{ explained: true, effectiveSamples, nearest, logEvidence },
      ...this.statistics(valid, failed),
      ...this.tables(thinned(valid, MAX_ROWS)),
    };
    const warning = `The observations leave only ${effectiveSamples.toFixed(1)} effective samples of ${count}, so the posterior is rough and too narrow. Give more samples, or check that the noise is not understated.`;
    const isRough = effectiveSamples < FEW_SAMPLES && this.experiment.uncertain.length > 0;
    const doubted =
      nearest.unmet.length > 0 &&
      `None of the ${count} samples explains all of the observations. The nearest takes ${nearest.unmet.join(' and ')} to be wrong, as the stated error allows. If that is unlikely, widen the prior or give more samples.`;
    return { posterior, warnings: [doubted, isRough && warning].filter((own) => own !== false) };
  }

  private weigh(): Weighing {
    this.weighing ??= weigh(this.particles, this.likelihood);
    return this.weighing;
  }

  private statistics(valid: readonly WeightedEnding[], failed: readonly Particle[]) {
    const { scene, events, replicates, listed } = this.experiment;
    const weighty = valid.filter(({ weight }) => weight > 0);
    function updated(measures: readonly Measure[], read: (ending: Ending) => ArrayLike<number>) {
      const [before, after] = [0, 1].map(() => new RunningMeasures(measures, replicates));
      for (const { ending, prior, index } of valid) before.add(read(ending), prior, index);
      for (const { ending, weight, index } of weighty) after.add(read(ending), weight, index);
      const priors = before.summarize();
      const entries = Object.entries(after.summarize()).map(([name, outcome]) => {
        const { mean, sd } = priors[name];
        return [name, { ...outcome, prior: { mean, sd } }] as const;
      });
      return Object.fromEntries(entries.filter(([, { mean }]) => Number.isFinite(mean)));
    }
    function probabilityOf(event: number) {
      const [before, after] = [0, 1].map(() => new RunningProbability(replicates));
      for (const { ending, prior, index } of valid) before.add(ending.events[event], prior, index);
      for (const { ending, weight, index } of [...weighty, ...failed])
        after.add(ending?.events[event], weight, index);
      return { ...after.estimate(), prior: before.estimate().probability };
    }
    const moments = new RunningMoments(
      scene.bodies.slice(0, listed).map(({ name }) => name),
      replicates,
    );
    for (const { ending, weight, index } of weighty) moments.add({ state: ending.state, weight, index });
    const inputs = inputsOf(this.experiment);
    return {
      inputs: updated(inputs, ({ values }) => inputs.map(({ read }) => read(values))),
      ...moments.summarize(),
      measures: updated(scene.measures, ({ measures }) => measures),
      events: Object.fromEntries(events.map((name, event) => [name, probabilityOf(event)])),
    };
  }

  private tables(rows: readonly WeightedEnding[]): Pick<ExplainedPosterior, 'empirical' | 'next'> {
    const { experiment } = this;
    const lasting = lastingColumns(experiment);
    const carried = experiment.carried && carriedColumns(experiment, experiment.carried);
    return {
      empirical: tableOf(lasting, rows),
      ...(carried && { next: tableOf(new Map([...lasting, ...carried]), rows) }),
    };
  }
}
