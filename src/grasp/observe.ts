/** Learning from touch: the posterior of a task, given what was seen and felt when one of its grasps was tried. */

import type { Measure } from '../../engine/measures.ts';
import { OUTCOMES } from '../../engine/physics/grasp/classifier.ts';
import { AXES, stateAtRest } from '../../engine/state.ts';
import { REPLICATES } from '../../sampling/draws.ts';
import { RunningMoments } from '../../sampling/moments.ts';
import { optionField } from '../../sampling/options.ts';
import {
  Conditioning,
  checkSamplesToWeigh,
  type Experiment,
  MAX_GROWTH,
} from '../../sampling/posterior/posterior.ts';
import { withMonitorsFor } from '../../scene/events.ts';
import type { Ending, Likelihood, ObservationSet } from '../../scene/observation.ts';
import { checkCarried, withPosteriorFiles } from '../run/observe.ts';
import { hardestUnintended, totalForce } from './contacts.ts';
import type { Evaluation } from './evaluation.ts';
import type { GraspModel, Setup } from './model.ts';
import type { AnyQuery } from './options.ts';
import { samplesOf } from './ranking.ts';
import { succeeded } from './rules.ts';
import { GraspSampler } from './sampler.ts';
import { inHandOf } from './statistics.ts';
import { observedIn } from './success.ts';
import type { GraspTrial } from './trials.ts';

/** What a hand and an arm can sense. The load on the wrist is as a tared sensor reads it, in the hand's axes. */
const SENSED: readonly (Measure & { read(trial: GraspTrial): number | undefined })[] = [
  { name: 'closedWidth', unit: 'm', read: ({ grip }) => grip?.closedWidth },
  { name: 'clearance', unit: 'm', read: ({ grip }) => grip?.clearance },
  { name: 'slip', unit: 'm', read: ({ slip }) => slip },
  { name: 'turn', unit: 'rad', read: ({ turn }) => turn },
  { name: 'gripForce', unit: 'N', read: ({ touches = [] }) => totalForce(touches, 'grip') },
  { name: 'unintendedForce', unit: 'N', read: ({ touches = [] }) => hardestUnintended(touches) },
  ...[
    ...AXES.map((axis) => ({ name: `wristForce.${axis}`, unit: 'N' })),
    ...AXES.map((axis) => ({ name: `wristTorque.${axis}`, unit: 'N m' })),
  ].map((measure, dof) => ({ ...measure, read: ({ end }: GraspTrial) => end?.wristLoad[dof] })),
];

const EVENTS = [...OUTCOMES, 'succeeded'];

/** The hand's error is drawn anew for each attempt. */
const HAND_ERROR = /^hand\.(position|orientation)\./;

function experimentOf({ topology, hand, firstOfHand, grains }: Setup, model: GraspModel): Experiment {
  const { parameters, variates } = model;
  const uncertain = [...parameters.keys()].filter((slot) => parameters[slot].source !== 'exact');
  const monitored = topology.monitors?.map(({ name, unit }) => ({ name, unit })) ?? [];
  return {
    scene: { ...observedIn(topology, hand), measures: [...SENSED, ...monitored] },
    parameters,
    events: EVENTS,
    replicates: REPLICATES,
    median: model.draw(variates.map(() => 0.5)),
    uncertain,
    lasting: uncertain.filter((slot) => !HAND_ERROR.test(parameters[slot].name)),
    listed: firstOfHand,
    // The next attempt finds the bodies at rest.
    carried: grains ? undefined : ['position', 'orientation'],
  };
}

/** A task's kernels follow only what its `success` speaks of. */
function likelihoodOf(observations: ObservationSet, experiment: Experiment): Likelihood {
  const { scene } = experiment;
  const [missing] = withMonitorsFor(scene, observations.conditions(experiment)).measures.slice(
    scene.measures.length,
  );
  if (!missing) return observations.likelihood(experiment);
  throw observations.field.error(
    `the task does not measure ${missing.name}`,
    'Put a condition on it in success, or observe gripForce, unintendedForce or wristForce',
  );
}

function triedGrasp({ grasps }: Evaluation, { tried }: AnyQuery): number {
  const remedy = `Give the index of the grasp that was tried, from 0 to ${grasps.length - 1}`;
  if (tried === undefined && grasps.length > 1) throw optionField('tried').error('this is missing', remedy);
  if (tried !== undefined && tried >= grasps.length)
    throw optionField('tried').error(`there is no grasp ${tried}`, remedy);
  return tried ?? 0;
}

function endingOf(trial: GraspTrial, values: Ending['values']): Ending | undefined {
  const { outcome, end } = trial;
  if (!outcome || !end) return undefined;
  return {
    values,
    state: end.state,
    measures: [...SENSED.map(({ read }) => read(trial) ?? Number.NaN), ...Array.from(end.monitored)],
    events: [...OUTCOMES.map((own) => own === outcome), succeeded(trial)],
  };
}

/** The evaluation's trials must run to their ends, and keep them. */
export function observeGrasp(
  evaluation: Evaluation,
  setup: Setup,
  observations: ObservationSet,
  options: AnyQuery,
) {
  const { model, faults } = evaluation;
  const [grasp, experiment] = [triedGrasp(evaluation, options), experimentOf(setup, model)];
  const conditioning = new Conditioning(experiment, likelihoodOf(observations, experiment));
  const first = samplesOf(options, model);
  const mayGrow = options.samples === undefined && model.variates.length > 0 && !setup.grains;
  checkSamplesToWeigh(first);
  checkCarried(experiment, options);

  return withPosteriorFiles(options, async () => {
    const [sampler, trials] = [new GraspSampler(evaluation, setup), [] as GraspTrial[]];
    for (let count = first; count <= first * (mayGrow ? MAX_GROWTH : 1); count *= 2) {
      evaluation.extend(count - trials.length);
      await sampler.sampleAtOneStep(grasp, count, (trial, { sample: index }) => {
        trials[index] = trial;
        conditioning.add({ index, weight: 1, ending: endingOf(trial, evaluation.valuesOf(index)) }, index);
      });
      if (!conditioning.isThin()) break;
    }
    const inHand = new RunningMoments(['object'], undefined);
    for (const { index, weight } of conditioning.weighted())
      if (weight > 0 && trials[index].outcome === 'held')
        inHand.add({ state: stateAtRest(trials[index].inHand), weight, index });
    const { posterior, warnings } = conditioning.summarize();
    const { samples, failed } = sampler.estimateOf(grasp);
    return {
      ...{ tried: grasp, samples, failed, halvings: sampler.steps.halvingsOf(grasp, 0) },
      posterior: posterior.explained
        ? { ...posterior, inHand: inHandOf(inHand.summarize().bodies.object) }
        : posterior,
      warnings: [...observations.field.warnings, ...warnings, ...faults.warnings()],
    };
  });
}
