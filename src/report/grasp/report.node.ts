/** The report of `grasp`. */

import { gzipSync } from 'node:zlib';
import { halvingsAt } from '../../../sampling/refinement.ts';
import { OBJECT_NAME } from '../../grasp/bodies.ts';
import { evaluateTask, type QueriedTask } from '../../grasp/grasp.ts';
import { type AnyQuery, checkGraspOptions, type GraspPrepareOptions } from '../../grasp/options.ts';
import type { GraspReplay, GraspResult, GraspSample } from '../../grasp/result.ts';
import { describeEnd, verbOf } from '../../grasp/rules.ts';
import type { GraspTask } from '../../grasp/schema.ts';
import { packBodies, packed, packedFloats, poseNumbers, shapesOf } from '../encode.ts';
import { digits, percent, percentRange } from '../format.ts';
import { nameOf, type Page, reproductionSection } from '../page.ts';
import type { ViewData } from '../view-data.ts';
import { writeReport } from '../write.node.ts';
import { candidatesOf } from './candidates.ts';
import type { GraspData } from './data.ts';
import { EndingTally, endingsOf } from './endings.ts';
import { BodySurfaces } from './geometry.ts';
import { replayBudgetOf, replaysOf, type Wanted, wantedOf } from './replays.ts';
import { calibrationSection, objectsSection, rankingSection } from './sections.ts';
import { keptSamplesOf, worldsOf } from './worlds.ts';

type Options = GraspPrepareOptions & AnyQuery;

/** A run, and what its report has seen of it. */
interface Observed {
  readonly result: GraspResult | GraspReplay;
  readonly task: QueriedTask;
  readonly tally: EndingTally;
}

async function observe(
  assumed: readonly string[],
  source: GraspTask | string,
  options: Options,
): Promise<Observed> {
  await checkGraspOptions(options, 'both');
  const { method = 'sample', replay, onSample } = options;
  const seen: Omit<Observed, 'result'>[] = [];
  function listen(sample: GraspSample): unknown {
    seen[0].tally.add(sample);
    return onSample?.(sample);
  }
  const hasSamples = !replay && (method === 'sample' || method === 'subset');
  const result = await evaluateTask(
    assumed,
    source,
    hasSamples ? { ...options, onSample: listen } : options,
    (task) => seen.push({ task, tally: new EndingTally(keptSamplesOf(task)) }),
  );
  // `splitReport` has refused the option that gives a posterior.
  return { result: result as Observed['result'], ...seen[0] };
}

const fileOf = ({ object }: GraspTask): unknown => Object(object?.shape).file;

/** Names of files that say nothing of what is in them. */
const ANONYMOUS = /^(mesh|model|scan|cloud|points|depth|visual|collision|(non)?textured)$/;

/** A task's single object goes by the name of its file, if that is a plain word such as "mug". */
function nounOf({ task, setup }: QueriedTask, body: number): string {
  const { name } = setup.bodies[body];
  const [, word] = /^([a-z]{3,})\.\w+$/.exec(nameOf(fileOf(task), '')) ?? [];
  return name === OBJECT_NAME && word && !ANONYMOUS.test(word) ? word : name;
}

function halvingsOf({ result, task }: Observed, options: Options, { candidate, sample }: Wanted): number {
  if (!('grasps' in result)) return Math.round(Math.log2(task.setup.protocol.timestep / result.timestep));
  const { failure, step } = result.grasps[candidate.grasp];
  if (sample === undefined) return failure?.halvings ?? 0;
  return step ? halvingsAt(step.halvedFrom, sample) : (options.halvings ?? 0);
}

function wantedIn({ result, task }: Observed, data: Omit<GraspData, 'replays'>): Wanted[] {
  if (!('grasps' in result))
    return [{ candidate: data.candidates[0], sample: result.sample, sigmas: result.sigmas }];
  const [wanted, budget]: [Wanted[], number] = [[], replayBudgetOf(task, result.rollouts)];
  for (const next of wantedOf(data, (grasp) => result.grasps[grasp].failure?.likeliest?.sigmas))
    if (wanted.push(next) >= budget) break;
  return wanted;
}

/** Enough for the median and the spread of each input. */
const LEAST_WORLDS = 64;

async function dataOf(observed: Observed, options: Options): Promise<GraspData> {
  const { result, task, tally } = observed;
  const { seed, backend } = result;
  const surfaces = new BodySurfaces(task);
  const { candidates, hand } = candidatesOf(result, task, tally, surfaces);
  const samples = candidates.reduce((most, { sampled }) => Math.max(most, sampled.length), LEAST_WORLDS);
  const data = {
    measure: 'grasps' in result ? verbOf(result) : result.succeeded === undefined ? 'holds' : 'succeeds',
    ...{ candidates, hand, endings: endingsOf(task.setup), worlds: worldsOf(task, seed, samples) },
  } as const;
  const replays = await replaysOf(data, wantedIn(observed, data), {
    ...{ ...options, backend, seed, task, surfaces },
    nounOf: (body) => nounOf(task, body),
    halvingsOf: (wanted) => halvingsOf(observed, options, wanted),
  });
  return { ...data, replays };
}

/** More digits would only fill the file. */
const rounded = (_: string, value: unknown): unknown =>
  typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value;

/** Its one clip has every body at its nominal pose. The script places the hand. */
async function viewOf({ setup, model }: QueriedTask, data: GraspData): Promise<ViewData> {
  const bodies = [...model.nominal, ...model.waiting().world.bodies.slice(setup.firstOfHand)];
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

function headlinesOf(
  result: GraspResult | GraspReplay,
  { candidates: [best], measure }: GraspData,
): Page['headlines'] {
  if (!('grasps' in result))
    return [
      ['grasp', `${result.grasp}`],
      ['sample', `${result.sample ?? 'given'}`],
      ['outcome', describeEnd(result)],
    ];
  return [
    [
      `the best, grasp ${best.grasp}, ${measure}`,
      percent(best.value),
      best.interval && percentRange(best.interval),
    ],
    ['candidates', digits(result.grasps.length)],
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
    caption: task.setup.grains ? 'The grains are not drawn.' : '',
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
): Promise<GraspResult | GraspReplay> =>
  writeReport(report, async () => {
    const observed = await observe(assumed, source, options);
    return { result: observed.result, page: await pageOf(observed, source, options) };
  });
