/**
 * A mixture of Gaussians over the state of a whole scene, by adaptive cubature. docs/mixture.md has the reasons.
 *
 * 1. Find the directions among the inputs that contact can depend on; the others are carried exactly (axes.ts).
 * 2. Split the inputs along those into a lattice of nodes that has their mean and covariance (lattice.ts).
 * 3. Roll the nodes out in SIMD lanes, noting who touches whom (nodes.ts, scouts.ts).
 * 4. If they end in several modes, split further (split.ts) and trace the border between them (border.ts).
 * 5. Restore the moments (calibrate.ts), merge each mode into Gaussians (modes.ts), and estimate the error (trust.ts).
 */
import type { BackendOptions } from '../../simulation/backend.ts';
import type { Stage } from '../../simulation/stage.ts';
import { InputError } from '../../src/errors.ts';
import { LANES } from '../../src/kernel/ir.ts';
import { LIMITS } from '../../src/limits.ts';
import { type Mechanism, type Rollout, recordedSteps, STATE_SIZE } from '../../src/world.ts';
import { openSensitivity, type Sensitivity } from '../sensitivity.ts';
import type { Forecast, Question, Surrogate } from '../surrogate.ts';
import { axesOf } from './axes.ts';
import { calibrated } from './calibrate.ts';
import { Cloud } from './cloud.ts';
import { freeFlightOf } from './free-flight.ts';
import { beliefOf } from './modes.ts';
import { nodeRoller, openNodeStage } from './nodes.ts';
import { placeNodes } from './place.ts';
import { trustIn } from './trust.ts';

const USUAL_RESOLUTION = 24;
/** Of nodes for each active axis. */
const PER_AXIS = { least: 2, usual: 3 };

/** The most numbers in the lattice's trajectories, which are all held at once. */
const MOST_RECORDED = 2 ** 25;

/** Below this the result is no closer than a dozen random samples would be. */
const LOW_TRUST = 0.75;

function checkVariates({ model: { variates } }: Question): void {
  if (variates.length <= LIMITS.mixtureVariates) return;
  throw new InputError({
    field: 'options.method',
    problem: `mixture takes up to ${LIMITS.mixtureVariates} uncertain numbers, and this scene has ${variates.length}`,
    remedy: 'Use the method sample, whose cost does not grow with their number',
  });
}

function latticeSize({ model, schedule, resolution }: Question, axes: number): number {
  if (axes === 0) return 1;
  const usual = Math.max(USUAL_RESOLUTION, LANES * Math.ceil((PER_AXIS.usual * axes) / LANES));
  const size = Math.max(resolution ?? usual, PER_AXIS.least * axes);
  if (size * recordedSteps(schedule).length * model.bodies.length * STATE_SIZE <= MOST_RECORDED) return size;
  throw new InputError({
    field: 'options.every',
    problem: `the trajectories of ${size} nodes are too long to hold`,
    remedy: 'Give a larger number, or a lower resolution',
  });
}

function warningsOf({ resolution }: Question, size: number, trust: number): string[] {
  const warnings: string[] = [];
  if (resolution !== undefined && size > resolution)
    warnings.push(`The resolution was raised to ${size}, the least that carries this scene's covariance.`);
  if (trust < LOW_TRUST)
    warnings.push(
      `Trust is ${trust.toFixed(2)}: the outcome changes too erratically with the inputs for a resolution of ${size}. Raise that, or use the method sample.`,
    );
  return warnings;
}

async function forecast(stage: Stage, flight: Sensitivity, question: Question): Promise<Forecast> {
  checkVariates(question);
  const { model } = question;
  const axes = axesOf(model);
  const { active, translations } = axes;
  const size = latticeSize(question, active.rows);

  const rollouts: Rollout[] = [];
  const rollOut = nodeRoller(stage, question, active);
  const nodes = await placeNodes(model, axes, size, async (levels) => {
    const rolled = await rollOut(levels);
    rollouts.push(...rolled.map(({ rollout }) => rollout));
    return rolled;
  });

  const sharpen = await freeFlightOf(nodes, active, flight, question);
  const clouds = nodes[0].histories.map((_, stop) => {
    const raw = Cloud.of(nodes, stop);
    return sharpen(stop, raw, calibrated(raw)).pick(raw.validIndices());
  });
  const end = clouds[clouds.length - 1];
  if (end.size === 0) return { beliefs: clouds.map(() => undefined), rollouts, trust: 0, warnings: [] };
  const beliefs = clouds.map((cloud) => beliefOf(cloud, model, translations));
  const trust = trustIn(end, model, translations);
  return { beliefs, rollouts, trust, warnings: warningsOf(question, size, trust) };
}

export async function openMixture(mechanism: Mechanism, options: BackendOptions): Promise<Surrogate> {
  const flight = await openSensitivity(mechanism, { ...options, backend: 'cpu' }, { contact: false });
  const stage = await openNodeStage(mechanism, options);
  return {
    backend: stage.backend.name,
    adapter: stage.backend.adapter,
    forecast: (question) => forecast(stage, flight, question),
    dispose: async () => void (await Promise.all([stage.dispose(), flight.dispose()])),
  };
}
