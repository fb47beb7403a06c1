/** A task's trials on other machines: as the jobs of a queue, and as shards. */

import { z } from 'zod';
import { numberCell } from '../../engine/io/csv.ts';
import type { Pose } from '../../engine/math/pose.ts';
import { vectorAt } from '../../engine/math/vector.ts';
import { OUTCOMES } from '../../engine/physics/grasp/classifier.ts';
import { decodeCondition, encodeCondition, Faults } from '../../engine/simulation/faults.ts';
import { volumesSchema } from '../../scene/clouds/volumes.ts';
import type { Write } from '../../scene/output.node.ts';
import { calibrateRanking } from '../calibrate/robot/estimate.ts';
import { calibrationSchema } from '../calibrate/robot/file.ts';
import { readParticleFile } from '../grasp/candidates/files.node.ts';
import { volumesIn } from '../grasp/clouds.ts';
import { type CompiledTask, compileTask } from '../grasp/compile.ts';
import type { Touch } from '../grasp/contacts.ts';
import { type Evaluation, GRASP_WARNINGS, type SampleRange } from '../grasp/evaluation.ts';
import type { Grip } from '../grasp/grip.ts';
import type { GraspModel } from '../grasp/model.ts';
import { type Disturbance, EFFECTS } from '../grasp/neighbours.ts';
import type { LoadedQuery } from '../grasp/options.ts';
import type { Grasp } from '../grasp/poses.ts';
import { poseCells, poseColumns } from '../grasp/result-text.ts';
import type { Success } from '../grasp/rules.ts';
import { GraspSampler } from '../grasp/sampler.ts';
import { GraspStatistics, rankingOf, resultFieldsOf, type StatedGrasps } from '../grasp/statistics.ts';
import type { GraspStepSummary } from '../grasp/step-control.ts';
import {
  type GraspInput,
  type GraspRunner,
  type GraspTrial,
  graspRunner,
  openGraspSimulator,
} from '../grasp/trials.ts';
import { variantFor } from '../grasp/variant.ts';
import type { BackendOptions } from '../run/backend.ts';
import { toBlobs } from './blobs.node.ts';
import { QueueClient } from './client.node.ts';
import { partOf, type ShardIndex } from './options.ts';
import { type Subject, withContents } from './portable.node.ts';
import type { JobFormat, PreparedSubject, RowFormat } from './protocol.node.ts';
import {
  aboutOf,
  cellsIn,
  decodeStoredCondition,
  type ShardFile,
  ShardWriter,
  STORED_WARNINGS,
  type StoredCondition,
} from './shard.node.ts';

const GRASP_SIZE = 8;
const TRIAL_COLUMNS = [
  'condition',
  'outcome',
  'obstructed',
  ...poseColumns('inHand.'),
  'others',
  'slip',
  'turn',
];

const poseAt = (row: ArrayLike<number>, at: number): Pose => ({
  position: vectorAt(row, at),
  orientation: { w: row[at + 3], x: row[at + 4], y: row[at + 5], z: row[at + 6] },
});

/** An opening of −1 stands for none. */
const encodeGrasp = (grasp: Grasp): number[] => [...poseCells(grasp), grasp.opening ?? -1];

/** Cells of CSV: two with spaces between their controls, the object's name, and any waypoints as JSON, both percent-encoded. */
const encodeTargets = ({ open = [], close = [], object = '', waypoints }: Grasp): string =>
  [
    ...[open, close].map((controls) => controls.map(numberCell).join(' ')),
    ...[object, ...(waypoints ? [JSON.stringify(waypoints)] : [])].map(encodeURIComponent),
  ].join(',');

/** Shards of version 0.1.0 have no cells for the opening or the targets. */
function decodeGrasp(row: ArrayLike<number>, targets = ''): Grasp {
  const cells = targets.split(',');
  const [open, close] = cells.map((cell) => cell.match(/\S+/g)?.map(Number));
  return {
    ...(cells[2] && { object: decodeURIComponent(cells[2]) }),
    ...poseAt(row, 0),
    ...(row[7] >= 0 && { opening: row[7] }),
    ...(open && { open }),
    ...(close && { close }),
    ...(cells[3] && { waypoints: JSON.parse(decodeURIComponent(cells[3])) }),
  };
}

/** −1 stands for no outcome, slip or turn. */
const encodeTrial = (trial: GraspTrial): number[] => [
  encodeCondition(trial),
  trial.outcome ? OUTCOMES.indexOf(trial.outcome) : -1,
  Number(trial.obstructed),
  ...poseCells(trial.inHand),
  trial.others,
  trial.slip ?? -1,
  trial.turn ?? -1,
];

/** As one cell of CSV: FORCE:GRIP:LINK:BODY for each, with spaces between them and the names percent-encoded. */
const encodeTouches = ({ touches = [] }: GraspTrial): string =>
  touches
    .map(({ force, isGrip, link, body }) =>
      [force, Number(isGrip), ...[link, body].map(encodeURIComponent)].join(':'),
    )
    .join(' ');

const decodeTouches = (text: string): Touch[] =>
  (text.match(/\S+/g) ?? []).map((touch) => {
    const [force, isGrip, link, body] = touch.split(':').map(decodeURIComponent);
    return { link, body, force: Number(force), isGrip: isGrip === '1' };
  });

const TEXT_COLUMNS = ['touches', 'neighbours', 'pile', 'grip', 'success'];

/** Stands for a trial that had neighbours, and moved none. */
const NONE = '-';

/** Neighbours are EFFECT:DISTANCE:BODY, written as touches are. A pile is STATE:SHIFT, and a grip WIDTH:CLEARANCE:FRICTION. */
function encodeText(trial: GraspTrial): string {
  const { neighbours, pile, grip, success } = trial;
  const moved = neighbours?.map(({ effect, distance, body }) =>
    [effect, distance, encodeURIComponent(body)].join(':'),
  );
  return [
    encodeTouches(trial),
    moved ? moved.join(' ') || NONE : '',
    pile ? `${pile.state}:${pile.shift}` : '',
    grip ? [grip.closedWidth, grip.clearance, grip.frictionUsed].join(':') : '',
    success ? encodeSuccess(success) : '',
  ].join();
}

function decodePile(neighbours = '', pile = ''): Pick<GraspTrial, 'neighbours' | 'pile'> {
  const [state, shift] = pile.split(':');
  const moved = (neighbours === NONE ? [] : neighbours.split(' ')).map((text): Disturbance => {
    const [name, distance, body] = text.split(':').map(decodeURIComponent);
    return { body, effect: EFFECTS.find((effect) => effect === name) ?? 'moved', distance: Number(distance) };
  });
  return {
    ...(neighbours && { neighbours: moved }),
    ...(pile && { pile: { state: state === 'restless' ? state : 'resting', shift: Number(shift) } }),
  };
}

/** As MET:VALUES:UNMET, with spaces between the values and between the percent-encoded names. */
const encodeSuccess = ({ isMet, values, unmet }: Success): string =>
  [Number(isMet), values.map(numberCell).join(' '), unmet.map(encodeURIComponent).join(' ')].join(':');

function decodeSuccess(text: string): Success {
  const [[isMet], values, unmet] = text.split(':').map((part): string[] => part.match(/\S+/g) ?? []);
  return { isMet: isMet === '1', values: values.map(Number), unmet: unmet.map(decodeURIComponent) };
}

function decodeGrip(text: string): Grip {
  const [closedWidth, clearance, frictionUsed] = text.split(':').map(Number);
  return { closedWidth, clearance, frictionUsed };
}

/** Shards of version 0.1.0 end before `others`, and so have no slip, turn or touches. */
const decodeTrial = (
  row: ArrayLike<number>,
  [touches = '', neighbours, pile, grip, success]: readonly string[],
): GraspTrial => ({
  ...decodePile(neighbours, pile),
  ...(grip && { grip: decodeGrip(grip) }),
  ...(success && { success: decodeSuccess(success) }),
  ...decodeCondition(row[0]),
  outcome: OUTCOMES[row[1]],
  obstructed: row[2] === 1,
  inHand: poseAt(row, 3),
  others: row[10] ?? 0,
  ...(row[11] >= 0 && { touches: decodeTouches(touches), slip: row[11], turn: row[12] }),
});

export const TRIAL_FORMAT: RowFormat<GraspTrial> = {
  width: TRIAL_COLUMNS.length,
  encode: encodeTrial,
  textOf: (trial) => encodeText(trial).replace(/,+$/, ''),
  decode: (row, text = '') => decodeTrial(row, text.split(',')),
};

const jobFormatOf = ({ parameters }: GraspModel): JobFormat<GraspInput, GraspTrial> => ({
  input: {
    width: GRASP_SIZE + 1 + parameters.length,
    encode: ({ grasp, values, endsAtGrasp = false }) => [
      ...encodeGrasp(grasp),
      Number(endsAtGrasp),
      ...values,
    ],
    textOf: ({ grasp }) => encodeTargets(grasp),
    decode: (row, text) => ({
      grasp: decodeGrasp(row, text),
      endsAtGrasp: row[GRASP_SIZE] === 1,
      values: Array.from(row.subarray(GRASP_SIZE + 1)),
    }),
  },
  result: TRIAL_FORMAT,
});

/**
 * Candidates travel as poses, so the task goes without them, and a planner's files stay here. A calibration travels among
 * the changes.
 */
async function portableTask(
  { stated: { grasps: _grasps, frame: _frame, targets: _targets, ...task }, directory, root }: CompiledTask,
  { changes, calibration }: LoadedQuery,
): Promise<{ readonly subject: Subject; readonly changes: unknown }> {
  const inline = (document: unknown) =>
    withContents(document, directory, (path) => readParticleFile(path, directory, root.at('object')));
  return {
    subject: { document: await inline(task) },
    changes: await inline(calibration ? { ...changes, calibration } : changes),
  };
}

/** `model` is that of the task with the options' changes and calibration. Close the runner after use. */
export async function queuedGraspRunner(
  compiled: CompiledTask,
  model: GraspModel,
  options: LoadedQuery,
): Promise<GraspRunner> {
  return QueueClient.open(options, {
    kind: 'task',
    ...(await portableTask(compiled, options)),
    settings: { earlyStop: options.earlyStop },
    format: jobFormatOf(model),
    hasParticles: compiled.setup.grains !== undefined,
  });
}

export async function prepareTaskOnWorker(
  { document }: Subject,
  backend: BackendOptions,
): Promise<PreparedSubject<GraspInput, GraspTrial>> {
  const compiled = await compileTask(Object(document));
  const simulator = await openGraspSimulator(compiled.setup, backend);
  return {
    simulator,
    async runnerFor(sent, { earlyStop = true }) {
      const { calibration, ...changes } = Object(sent);
      // Only its contents will do, since a worker opens no file.
      const { model } = await variantFor(compiled, {
        changes: sent === undefined ? undefined : changes,
        calibration: calibrationSchema.optional().parse(calibration),
      });
      return { runner: graspRunner(simulator, compiled.setup, model, earlyStop), format: jobFormatOf(model) };
    },
  };
}

const aboutSchema = z.object({
  /** As cells, since JSON drops the sign of a zero. */
  poses: z.array(z.string()).min(1),
  /** Of the grasps that this shard has samples of. */
  steps: z
    .array(
      z.object({
        grasp: z.int().min(0),
        step: z.object({
          timestep: z.number(),
          halvedFrom: z.array(z.number()),
          pairs: z.number().optional(),
          error: z.number().optional(),
        }),
        isCertain: z.boolean(),
        isUnresolved: z.boolean(),
      }),
    )
    .optional(),
  targets: z.array(z.string()).optional(),
  calibrated: z
    .object({ calibration: calibrationSchema, variates: z.array(z.string()), seed: z.number() })
    .optional(),
  volumes: volumesSchema,
  defaults: z.array(z.string()),
  warnings: z.array(z.string()),
});

const ROWS_PER_WRITE = 2 ** 18;

const lineOf = (numbers: readonly number[]): string => numbers.map(numberCell).join(',');

/** The trials of a whole run go grasp by grasp. These are the samples from trial `from` up to trial `to`. */
function rangesBetween(from: number, to: number, samples: number): SampleRange[] {
  const first = Math.floor(from / samples);
  return Array.from({ length: Math.ceil(to / samples) - first }, (_, i) => {
    const start = (first + i) * samples;
    return { grasp: first + i, from: Math.max(0, from - start), to: Math.min(samples, to - start) };
  });
}

/** Simulates a shard's part of an even sampling, and writes a row for each trial. */
export async function sampleGraspShard(
  evaluation: Evaluation,
  compiled: CompiledTask,
  { stated: poses, targets, defaults, warnings }: StatedGrasps & { defaults: string[]; warnings: string[] },
  options: LoadedQuery & { readonly shard: string | ShardIndex; readonly samples: number },
  write: Write | undefined,
) {
  const { samples, seed = 0, earlyStop = true, halvings, stepCheck = 'default', calibration } = options;
  const calibrated = calibration && { calibration, variates: evaluation.model.variates, seed };
  const part = partOf(options.shard, samples * poses.length);
  const [first, end] = part.range;
  const { subject, changes } = await portableTask(compiled, options);
  const run = {
    command: 'grasp' as const,
    task: toBlobs(subject),
    changes: changes === undefined ? undefined : toBlobs(changes),
    grasps: toBlobs([poses, evaluation.grasps]),
    ...{ seed, samples, earlyStop, halvings, stepCheck },
  };
  const sampler = new GraspSampler(evaluation, compiled.setup);
  const grasps = rangesBetween(first, end, samples).map(({ grasp }) => grasp);
  await sampler.steps.check(grasps, samples);
  const steps: GraspStepSummary[] = [];
  for (const grasp of grasps) steps[grasp] = sampler.steps.summaryOf(grasp, samples);
  const about = {
    poses: poses.map((pose) => `${lineOf(encodeGrasp(pose))},${encodeTargets(pose)}`),
    steps: grasps.map((grasp) => ({ grasp, ...steps[grasp] })),
    ...{ targets, calibrated, defaults, warnings },
    ...volumesIn(compiled.setup, evaluation.model),
  };
  const writer = await ShardWriter.open(
    { ...part, run, about },
    `grasp,sample,${TRIAL_COLUMNS},${TEXT_COLUMNS}`,
    write,
  );

  evaluation.expected += end - first;
  for (let from = first; from < end; from += ROWS_PER_WRITE) {
    const lines: string[] = [];
    const ranges = rangesBetween(from, Math.min(end, from + ROWS_PER_WRITE), samples);
    await sampler.sample(ranges, (trial, { grasp, sample }) => {
      lines[grasp * samples + sample - from] =
        `${lineOf([grasp, sample, ...encodeTrial(trial)])},${encodeText(trial)}\n`;
    });
    await writer.add(lines.join(''));
  }
  return {
    method: 'sample' as const,
    ...resultFieldsOf(
      { stated: poses, targets },
      calibrateRanking(rankingOf(sampler.statistics, steps), calibrated),
      evaluation.faults,
    ),
    shard: await writer.finish(evaluation.runner.device),
  };
}

/** Feeds the shards' trials, which must be in order, to the statistics of a single run. */
export async function mergeGraspShards(shards: readonly ShardFile[]) {
  const about = aboutOf(shards[0], aboutSchema);
  const poses = about.poses.map((line) => {
    const cells = line.split(',');
    return decodeGrasp(cells.map(Number), cells.slice(GRASP_SIZE).join(','));
  });
  const steps: GraspStepSummary[] = [];
  for (const shard of shards)
    for (const step of aboutOf(shard, aboutSchema).steps ?? []) steps[step.grasp] = step;

  const statistics = poses.map(() => new GraspStatistics());
  const faults = new Faults<GraspTrial & StoredCondition>('rollouts', [
    ...STORED_WARNINGS,
    ...GRASP_WARNINGS,
  ]);
  for await (const rows of cellsIn(shards))
    for (const cells of rows) {
      const [grasp, sample, ...row] = cells.map(Number);
      const texts = cells.slice(2 + TRIAL_COLUMNS.length);
      const trial = { ...decodeTrial(row, texts), ...decodeStoredCondition(row[0]) };
      statistics[grasp].add(trial, sample);
      faults.add(trial);
    }
  const fields = resultFieldsOf(
    { stated: poses, targets: about.targets },
    calibrateRanking(rankingOf(statistics, steps), about.calibrated),
    faults,
  );
  return {
    ...fields,
    ...(about.volumes && { volumes: about.volumes }),
    defaults: about.defaults,
    warnings: [...about.warnings, ...fields.warnings],
  };
}
