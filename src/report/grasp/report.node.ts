/** The report of `grasp`. */

import { gzipSync } from 'node:zlib';
import { OBJECT_NAME } from '../../grasp/bodies.ts';
import { evaluateTask, type QueriedTask } from '../../grasp/grasp.ts';
import {
  type AnyQuery,
  checkGraspOptions,
  type GraspPrepareOptions,
  type ScoreQuery,
} from '../../grasp/options.ts';
import {
  ANALYTIC,
  type GraspReplay,
  type GraspResult,
  type GraspSample,
  type GraspScores,
} from '../../grasp/result.ts';
import { describeEnd, verbOf } from '../../grasp/rules.ts';
import type { GraspTask } from '../../grasp/schema.ts';
import { CLOUD_CAPTION, packBodies, packed, packedFloats, poseNumbers, shapesOf } from '../encode.ts';
import { digits, percentRange } from '../format.ts';
import { nameOf, type Page, reproductionSection } from '../page.ts';
import type { ViewData } from '../view-data.ts';
import { writeReport } from '../write.node.ts';
import { candidatesOf } from './candidates.ts';
import { type GraspData, valueText } from './data.ts';
import { EndingTally, endingsOf } from './endings.ts';
import { BodySurfaces } from './geometry.ts';
import { replayBudgetOf, replaysOf, type Wanted, wantedOf } from './replays.ts';
import { calibrationSection, objectsSection, rankingSection } from './sections.ts';
import { keptSamplesOf, worldsOf } from './worlds.ts';

type Options = GraspPrepareOptions & (AnyQuery | ScoreQuery);
type Result = GraspResult | GraspScores | GraspReplay;

/** A run, and what its report has seen of it. */
interface Observed {
  readonly result: Result;
  readonly task: QueriedTask;
  readonly tally: EndingTally;
}

/** The same options, and if they draw samples, with one more listener to those. */
function listening(options: Options, listen: (sample: GraspSample) => void): Options {
  if (options.method === ANALYTIC || options.method === 'mixture' || options.replay) return options;
  const { onSample } = options;
  return {
    ...options,
    onSample(sample) {
      listen(sample);
      return onSample?.(sample);
    },
  };
}

async function observe(
  assumed: readonly string[],
  source: GraspTask | string,
  options: Options,
): Promise<Observed> {
  await checkGraspOptions(options, 'both');
  const seen: Omit<Observed, 'result'>[] = [];
  const result = await evaluateTask(
    assumed,
    source,
    listening(options, (sample) => seen[0].tally.add(sample)),
    (task) => seen.push({ task, tally: new EndingTally(keptSamplesOf(task)) }),
  );
  // `splitReport` has refused the option that gives a posterior.
  return { result: result as Result, ...seen[0] };
}

const fileOf = ({ object }: GraspTask): unknown => Object(object?.shape).file;

/** Names of files that say nothing of what is in them. */
const ANONYMOUS = /\b(mesh|model|scan|cloud|points|depth|view|visual|collision|(non)?textured)\b/;

/** A task's single object goes by the name of its file, if that is plain words such as "mug" or "mustard_bottle". */
function nounOf({ task, setup }: QueriedTask, body: number): string {
  const { name } = setup.bodies[body];
  const words = /^([a-z]{3,}(?:[ _-][a-z]{3,}){0,2})\.\w+$/
    .exec(nameOf(fileOf(task), ''))?.[1]
    .replace(/[_-]/g, ' ');
  return name === OBJECT_NAME && words && !ANONYMOUS.test(words) ? words : name;
}

/** The worlds to replay, each at the step that the run gave it. */
function wantedIn({ result, task }: Observed, data: Omit<GraspData, 'replays'>, options: Options): Wanted[] {
  if (!('grasps' in result)) {
    const halvings = Math.round(Math.log2(task.setup.protocol.timestep / result.timestep));
    return [{ candidate: data.candidates[0], sample: result.sample, sigmas: result.sigmas, halvings }];
  }
  if (result.method === ANALYTIC || options.method === ANALYTIC) return [];
  const [wanted, budget]: [Wanted[], number] = [[], replayBudgetOf(task, result.rollouts)];
  for (const next of wantedOf(data, result.grasps, options.halvings ?? 0))
    if (wanted.push(next) >= budget) break;
  return wanted;
}

function measureOf(result: Result): GraspData['measure'] {
  if (!('grasps' in result)) return result.succeeded === undefined ? 'holds' : 'succeeds';
  return result.method === ANALYTIC ? 'score' : verbOf(result);
}

/** Enough for the median and the spread of each input. */
const LEAST_WORLDS = 64;

async function dataOf(observed: Observed, options: Options): Promise<GraspData> {
  const { result, task, tally } = observed;
  // This machine may lack the GPUs of a queue's workers.
  const [{ seed }, backend] = [result, 'queue' in options && options.queue ? 'cpu' : result.backend];
  const surfaces = new BodySurfaces(task);
  const { candidates, hand } = candidatesOf(result, task, tally, surfaces);
  const samples = candidates.reduce((most, { sampled }) => Math.max(most, sampled.length), LEAST_WORLDS);
  const data = {
    measure: measureOf(result),
    ...{ candidates, hand, endings: endingsOf(task.setup), worlds: worldsOf(task, seed, samples) },
  } as const;
  const replays = await replaysOf(data, wantedIn(observed, data, options), {
    ...{ ...options, backend, seed, task, surfaces },
    rollouts: 'rollouts' in result ? result.rollouts : 1,
    nounOf: (body) => nounOf(task, body),
  });
  return { ...data, replays };
}

/** More digits would only fill the file. */
const rounded = (_: string, value: unknown): unknown =>
  typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value;

/** Its clip has every body at its nominal pose, and each cloud with its smallest shape, so that the others show around that. */
async function viewOf({ setup, model }: QueriedTask, data: GraspData): Promise<ViewData> {
  const bodies = [
    ...model.nominal.map((body) => (body.alternative === undefined ? body : { ...body, alternative: 0 })),
    ...model.waiting().world.bodies.slice(setup.firstOfHand),
  ];
  return {
    ...(await packBodies(
      setup.bodies,
      setup.shapes.map(({ shape }) => shape),
      { hasSpheres: false },
    )),
    clip: { times: [0], poses: packedFloats(bodies.flatMap(poseNumbers)), ...shapesOf([bodies]) },
    grasps: packed(gzipSync(JSON.stringify(data, rounded))),
  };
}

function headlinesOf(result: Result, { candidates: [best], measure }: GraspData): Page['headlines'] {
  if (!('grasps' in result))
    return [
      ['grasp', `${result.grasp}`],
      ['sample', `${result.sample ?? 'given'}`],
      ['outcome', describeEnd(result)],
    ];
  return [
    [
      `the best, grasp ${best.grasp}, ${measure === 'score' ? 'scores' : measure}`,
      valueText({ measure }, best),
      best.interval && percentRange(best.interval),
    ],
    ['candidates', digits(result.grasps.length)],
    ...('screening' in result && result.screening
      ? [['raced after screening', digits(result.screening.raced)] as const]
      : []),
    ['rollouts', digits(result.rollouts)],
    ['method', result.method],
  ];
}

async function pageOf(observed: Observed, source: GraspTask | string, options: Options): Promise<Page> {
  const { result, task } = observed;
  const { seed, backend, defaults, warnings } = result;
  const data = await dataOf(observed, options);
  const file = typeof source === 'string' ? source : fileOf(source);
  return {
    title: `Grasps of ${nameOf(file, task.task.objects ? 'a pile' : 'an object')}`,
    headlines: [...headlinesOf(result, data), ['seed', `${seed}`]],
    view: await viewOf(task, data),
    caption: [
      task.setup.grains && 'The grains are not drawn.',
      task.setup.clouds &&
        `${CLOUD_CAPTION} Among the candidates the smallest is solid, and in a replay that of its sample.`,
    ]
      .filter(Boolean)
      .join(' '),
    sections: [
      ...('grasps' in result ? [rankingSection(data, result), objectsSection(data, result)] : []),
      calibrationSection(task.calibration),
      { heading: 'Assumed', notes: defaults },
      await reproductionSection('grasp', 'task', source, { ...options, seed, backend }),
    ],
    warnings,
  };
}

export const reportGrasp = (
  report: unknown,
  assumed: readonly string[],
  source: GraspTask | string,
  options: Options,
): Promise<Result> =>
  writeReport(report, async () => {
    const observed = await observe(assumed, source, options);
    return { result: observed.result, page: await pageOf(observed, source, options) };
  });
