/** A scene's samples on other machines: as the jobs of a queue, and as shards. */

import { z } from 'zod';
import { grainCount, particleSizeOf } from '../../engine/grains.ts';
import type { Device } from '../../engine/kernel/backend.ts';
import type { Model, Values } from '../../engine/model.ts';
import { decodeCondition, encodeCondition } from '../../engine/simulation/faults.ts';
import { particleSetOf, type Rollout, recordedSteps, type Schedule, STATE_SIZE } from '../../engine/world.ts';
import { checkTrajectorySize, type Job, listedCount, scheduleOf } from '../../sampling/job.ts';
import type { SamplingOptions } from '../../sampling/options.ts';
import { Statistics, type Summary, type Trial } from '../../sampling/statistics.ts';
import { checksStep } from '../../sampling/step-control.ts';
import { type StepSummary, stepSummarySchema, withStepErrors } from '../../sampling/step-errors.ts';
import { type SceneRunner, sceneRunner } from '../../sampling/trials.ts';
import type { SceneChanges } from '../../scene/changes.ts';
import { volumesOf, volumesSchema } from '../../scene/clouds/volumes.ts';
import { type CompiledScene, compileScene } from '../../scene/compile.ts';
import type { Conditions } from '../../scene/condition-schema.ts';
import { Field } from '../../scene/field.ts';
import { withInlinedFiles } from '../../scene/inline-files.ts';
import type { ObservationSet } from '../../scene/observation.ts';
import type { Write } from '../../scene/output.node.ts';
import { type BackendOptions, openSimulator } from '../run/backend.ts';
import { toBlobs } from './blobs.node.ts';
import { QueueClient } from './client.node.ts';
import { partOf, type QueueOptions, type Shard, type ShardIndex } from './options.ts';
import { type Subject, subjectOf } from './portable.node.ts';
import type { JobFormat, PreparedSubject } from './protocol.node.ts';
import {
  aboutOf,
  cellsIn,
  decodeStoredCondition,
  type ShardFile,
  ShardWriter,
  STORED_WARNINGS,
} from './shard.node.ts';

/** A rollout's row has its condition, and then its states, its measures and any particles. */
function jobFormatOf(model: Model, schedule: Schedule): JobFormat<Values, Rollout> {
  const particleSet = schedule.keepsParticles ? particleSetOf(model) : undefined;
  const times = recordedSteps(schedule).length;
  const statesEnd = 1 + times * model.bodies.length * STATE_SIZE;
  const measuresEnd = statesEnd + times * model.measures.length;
  const width = measuresEnd + (particleSet ? grainCount(particleSet) * particleSizeOf(particleSet) : 0);
  return {
    input: { width: model.parameters.length, encode: (values) => values, decode: (row) => Array.from(row) },
    result: {
      width,
      encode(rollout) {
        const row = new Float64Array(width);
        row[0] = encodeCondition(rollout);
        row.set(rollout.states, 1);
        row.set(rollout.measures ?? [], statesEnd);
        row.set(rollout.particles ?? [], measuresEnd);
        return row;
      },
      decode: (row) => ({
        ...decodeCondition(row[0]),
        states: row.slice(1, statesEnd),
        ...(measuresEnd > statesEnd && { measures: row.slice(statesEnd, measuresEnd) }),
        ...(width > measuresEnd && { particles: row.slice(measuresEnd) }),
      }),
    },
  };
}

/** `job` is of the scene with `options.changes`. Close the runner after use. */
export async function queuedSceneRunner(
  compiled: CompiledScene,
  { model, schedule, events: asked }: Job,
  options: QueueOptions & Pick<SamplingOptions, 'events'> & { readonly changes?: SceneChanges | undefined },
  observations?: ObservationSet,
): Promise<Required<SceneRunner>> {
  // Changes may repeat the scene's list of robots, paths and all, which alters nothing.
  const { robots, events = compiled.scene.events, ...others } = Object(options.changes);
  const changes = robots === undefined || Array.isArray(robots) ? others : { ...others, robots };
  const observed = observations?.conditions({ scene: compiled.model, events: asked.map(({ name }) => name) });
  // A worker needs events and observations only for their monitors, which must come in the same order.
  const monitored = [events, options.events, observed?.map(([conditions]) => conditions)]
    .flatMap((own) => Object.values<Conditions | CallableFunction>(own ?? {}))
    .flatMap((event, i) => (model.monitors && typeof event !== 'function' ? [[`event ${i}`, event]] : []));
  const scene = { ...compiled.scene, events: Object.fromEntries(monitored) };
  return QueueClient.open(options, {
    kind: 'scene',
    subject: await subjectOf({ ...compiled, scene }),
    changes: options.changes && (await withInlinedFiles(changes, compiled.directory, Field.root())),
    settings: { every: schedule.every, keepsParticles: schedule.keepsParticles },
    format: jobFormatOf(model, schedule),
    hasParticles: particleSetOf(model) !== undefined,
  });
}

export async function prepareSceneOnWorker(
  { document }: Subject,
  backend: BackendOptions,
): Promise<PreparedSubject<Values, Rollout>> {
  const compiled = await compileScene(Object(document));
  const simulator = await openSimulator(compiled.model, backend);
  return {
    simulator,
    async runnerFor(changes, { every, keepsParticles }) {
      const model = changes === undefined ? compiled.model : await compiled.withChanges(Object(changes));
      const schedule = { ...scheduleOf(model, { every }, false), keepsParticles };
      return { runner: sceneRunner(simulator, model, schedule), format: jobFormatOf(model, schedule) };
    },
  };
}

const aboutSchema = z.object({
  header: z.string(),
  bodies: z.array(z.string()),
  unlisted: z.int().min(0).optional(),
  measures: z.array(z.object({ name: z.string(), unit: z.string(), isUnlisted: z.boolean().optional() })),
  events: z.array(z.string()),
  times: z.array(z.number()),
  hasTrajectory: z.boolean(),
  replicates: z.int().optional(),
  /** The largest weight, if the rows have weights. */
  heaviest: z.number().optional(),
  step: stepSummarySchema.optional(),
  volumes: volumesSchema,
  warnings: z.array(z.string()),
});

/** `sample`, `time` and `status`. */
const LEADING_CELLS = 3;
/** A shard has the columns of `--out` and these, which complete what the statistics need. */
const ADDED_COLUMNS = ['shard.condition', 'shard.events'];

export interface SceneShard {
  /** This shard's part of the whole job. */
  readonly job: Job;
  /** Of the whole job. */
  readonly step: StepSummary;
  record(trials: readonly Trial[]): Promise<void>;
  finish(device: Device): Promise<Shard>;
}

type ShardOptions = SamplingOptions & { readonly changes?: unknown };

/** What all the shards of one run have in common. */
async function identityOf(compiled: CompiledScene, job: Job, options: ShardOptions) {
  const { draws = 'sobol', events, changes, halvings } = options;
  const { seed, samples, first, schedule, inputs } = job;
  return {
    command: 'run' as const,
    scene: toBlobs(await subjectOf(compiled)),
    ...{ seed, samples, first, draws, every: schedule.every, halvings },
    stepCheck: checksStep(job.model, options),
    inputs: inputs && toBlobs(inputs.contents),
    changes:
      changes === undefined
        ? undefined
        : toBlobs(await withInlinedFiles(changes, compiled.directory, Field.root())),
    events:
      events &&
      toBlobs(
        Object.entries(events).map(([name, event]) => [
          name,
          typeof event === 'function' ? `${event}` : event,
        ]),
      ),
  };
}

export async function openSceneShard(
  shard: string | ShardIndex,
  compiled: CompiledScene,
  job: Job,
  step: StepSummary,
  options: ShardOptions,
  write: Write | undefined,
): Promise<SceneShard> {
  const { model, rows, events, inputs } = job;
  const part = partOf(shard, job.samples);
  const [from, to] = part.range;
  const about: z.infer<typeof aboutSchema> = {
    header: rows.header(),
    bodies: model.bodies.map(({ name }) => name),
    unlisted: model.unlisted || undefined,
    measures: [...model.measures],
    events: events.map(({ name }) => name),
    times: [...rows.times],
    hasTrajectory: job.schedule.every !== undefined,
    replicates: job.replicates,
    heaviest: inputs?.layout.weight === undefined ? undefined : inputs.maxWeight,
    step,
    ...volumesOf(model, model.bodies, compiled.shapes, inputs),
    warnings: [...job.warnings],
  };
  const writer = await ShardWriter.open(
    { ...part, run: await identityOf(compiled, job, options), about },
    [about.header.slice(0, -1), ...ADDED_COLUMNS].join(','),
    write,
  );

  // Events are memoized as the statistics evaluate them, so that a caller's predicate is called once for a sample.
  const held = new WeakMap<Trial, boolean[]>();
  const memoized = events.map(({ name, holds }, i) => ({
    name,
    holds(...given: Parameters<typeof holds>): boolean {
      const found = held.get(given[2]) ?? [];
      found[i] = holds(...given);
      held.set(given[2], found);
      return found[i];
    },
  }));
  function linesOf(trial: Trial): string {
    const added = `${encodeCondition(trial.rollout)},${events.map((_, i) => (held.get(trial)?.[i] ? 'y' : 'n')).join('')}`;
    return rows.times.map((_, row) => `${rows.cells(trial, row).join(',')},${added}\n`).join('');
  }
  return {
    job: { ...job, events: memoized, first: job.first + from, samples: to - from },
    step,
    record: (trials) => writer.add(trials.map(linesOf).join('')),
    finish: (device) => writer.finish(device),
  };
}

/** Feeds the shards' samples, which must be in order, to the statistics of a single run. */
export async function mergeSceneShards(
  shards: readonly ShardFile[],
  write: Write | undefined,
): Promise<Summary> {
  const about = aboutOf(shards[0], aboutSchema);
  const { bodies, unlisted = 0, measures, times, heaviest: maxWeight } = about;
  const statesEnd = LEADING_CELLS + bodies.length * STATE_SIZE;
  const measuresEnd = statesEnd + measures.length;

  let held = '';
  const events = about.events.map((name, i) => ({ name, holds: () => held[i] === 'y' }));
  const keepsTrajectory = about.hasTrajectory && !write;
  if (keepsTrajectory) checkTrajectorySize(bodies.length - unlisted, listedCount(measures), times.length);
  const statistics = new Statistics(bodies, events, about.replicates, {
    maxWeight,
    measures,
    unlisted,
    times: keepsTrajectory ? times : undefined,
    warnings: STORED_WARNINGS,
  });

  function add(rows: readonly string[][]): void {
    const numbers = (from: number, to: number): Float64Array =>
      Float64Array.from(
        rows.flatMap((cells) => cells.slice(from, to).map((cell) => Number(cell || Number.NaN))),
      );
    const [weight, condition, found] = rows[0].slice(-ADDED_COLUMNS.length - 1);
    const trial: Trial = {
      index: Number(rows[0][0]),
      weight: maxWeight === undefined ? 1 : Number(weight),
      values: [],
      rollout: {
        ...decodeStoredCondition(Number(condition)),
        states: numbers(LEADING_CELLS, statesEnd),
        ...(measures.length > 0 && { measures: numbers(statesEnd, measuresEnd) }),
      },
    };
    held = found;
    statistics.add(trial);
  }
  /** A shard keeps the sign of a state's zero, which `--out` does not. */
  const lineOf = (cells: readonly string[]): string =>
    `${cells
      .slice(0, -ADDED_COLUMNS.length)
      .map((cell, i) => (cell === '-0' && i < measuresEnd ? '0' : cell))
      .join(',')}\n`;

  await write?.(about.header);
  const sample: string[][] = [];
  for await (const rows of cellsIn(shards, times.length)) {
    for (const cells of rows) if (sample.push(cells) === times.length) add(sample.splice(0));
    await write?.(rows.map(lineOf).join(''));
  }
  const summary = about.step ? withStepErrors(statistics.summarize(), about.step) : statistics.summarize();
  return {
    ...summary,
    ...statistics.trajectory(),
    ...(about.volumes && { volumes: about.volumes }),
    warnings: [...about.warnings, ...summary.warnings],
  };
}
