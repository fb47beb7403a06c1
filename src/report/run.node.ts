import { checkOutputs } from '../../engine/io/job-files.node.ts';
import { standardDeviations } from '../../engine/math/gaussians.ts';
import type { Model } from '../../engine/model.ts';
import { hasSamples, type Outcome, type Sample } from '../../engine/outcome.ts';
import type { Scene } from '../../scene/schema.ts';
import { isJsonFile } from '../run/handle.ts';
import { checkOptions, type RunOptions } from '../run/options.ts';
import { run } from '../run/run.ts';
import { type Chart, framed } from './charts.ts';
import { measuresOf, SampleCollector } from './collector.ts';
import { densityCharts, sampleSections } from './distributions.ts';
import type { Animation } from './encode.ts';
import { type Cell, digits, percent, percentRange, type Table, withUnit } from './format.ts';
import { nameOf, type Page, reproductionSection, type Section } from './page.ts';
import { BLUE } from './palette.ts';
import { animateSamples, animateSurrogate, type LoadedScene, loadScene, predict } from './scene-clips.ts';
import { writeReport } from './write.node.ts';

const LISTENER_EVENT = '\0report';

const withoutListener = <Value>(byEvent: Readonly<Record<string, Value>>): Record<string, Value> =>
  Object.fromEntries(Object.entries(byEvent).filter(([name]) => name !== LISTENER_EVENT));

/** Runs the scene and feeds its samples to the collector, in whichever way leaves the result of `run` unchanged. */
async function runCollecting(
  scene: Scene | string,
  options: RunOptions,
  collector: SampleCollector,
): Promise<Outcome> {
  const { method = 'sample', every, out, onSample, tolerance } = options;
  if (method !== 'sample' && method !== 'subset') return run(scene, options);
  function listen(sample: Sample): unknown {
    collector.add(sample);
    return onSample?.(sample);
  }
  if (every === undefined || (out !== undefined && !isJsonFile(out)) || onSample)
    return run(scene, { ...options, onSample: listen });

  // `onSample` would take the place of the trajectory. An event sees each sample too.
  if (tolerance === undefined && method === 'sample' && (options.maxSd ?? options.refine) === undefined) {
    const events = { ...options.events, [LISTENER_EVENT]: (sample: Sample) => Boolean(listen(sample)) };
    const outcome = await run(scene, { ...options, method, events });
    const { step } = outcome;
    const errors = step?.errors && { ...step.errors, events: withoutListener(step.errors.events) };
    return {
      ...outcome,
      events: withoutListener(outcome.events),
      ...(step && errors && { step: { ...step, errors } }),
    };
  }
  // But a tolerance or a further question would then apply to that event, so the samples are run again.
  const outcome = await run(scene, options);
  const again = {
    every: undefined,
    tolerance: undefined,
    particles: undefined,
    events: undefined,
    onProgress: undefined,
    method: 'sample' as const,
    ...{ likeliest: undefined, maxSd: undefined, probability: undefined },
    ...{ refine: undefined, seek: undefined, avoid: undefined },
  };
  await run(scene, {
    ...options,
    ...again,
    samples: outcome.samples,
    backend: outcome.backend,
    onSample: listen,
  });
  return outcome;
}

/** Measures over time: of all samples if the run has a trajectory, or else of the sample that is shown. */
function timeSeriesSection(
  model: Model,
  { trajectory }: Outcome,
  { clip, measures: recorded = [] }: Animation,
): Section {
  const charts = measuresOf(model).flatMap((measure): Chart[] => {
    const { name, unit } = measure;
    const series = trajectory
      ? trajectory.flatMap(({ time, measures: { [name]: found } = {} }) =>
          found
            ? { time, mean: found.mean, low: found.quantiles['0.05'], high: found.quantiles['0.95'] }
            : [],
        )
      : recorded.map((values, frame) => {
          const mean = values[model.measures.indexOf(measure)];
          return { time: clip?.times[frame], mean, low: mean, high: mean };
        });
    if (
      !/\.(force\.[xyz]|carried|mass|height|spilled|landed|coverage|travel|slip|sinkage|pinLoad)$/.test(
        name,
      ) ||
      series.every(({ mean }) => mean === series[0].mean)
    )
      return [];
    const thinned = series.filter((_, i) => i % Math.ceil(series.length / 500) === 0);
    const figure = framed({ x: 'time (s)', y: withUnit(name, unit) }, (plot) => [
      plot.areaY(thinned, { x: 'time', y1: 'low', y2: 'high', fill: BLUE, fillOpacity: 0.2 }),
      plot.line(thinned, { x: 'time', y: 'mean', stroke: BLUE }),
    ]);
    return [{ caption: `${name} over time`, figure }];
  });
  const note = trajectory
    ? 'The mean, and the band from 5% to 95%.'
    : 'Of the sample shown. With --every these plots cover all samples.';
  return { heading: 'Over time', notes: charts.length > 0 ? [note] : [], charts };
}

const MAX_HEADLINES = 4;

/** The probabilities of the scene's events, if the headlines lack some, and of any stable poses. */
function answersOf(outcome: Outcome): Table[] {
  const events = Object.entries(outcome.events).map(([name, { probability, interval = [] }]): Cell[] => [
    name,
    percent(probability),
    percentRange(interval),
  ]);
  const poses = ((hasSamples(outcome) && outcome.stablePoses?.poses) || []).map(
    ({ down, probability, interval, height }): Cell[] => [
      down.map((part) => Number(part.toFixed(3))).join(', '),
      percent(probability),
      percentRange(interval),
      height,
    ],
  );
  return [
    [['event', 'probability', '95% interval'], ...(events.length > MAX_HEADLINES ? events : [])],
    [['stable pose, by what is down', 'probability', '95% interval', 'height (m)'], ...poses],
  ];
}

/** Finer digits than this are the solver's, in any of the units of a state. */
const toMillionths = (value: number): number => Number(value.toFixed(6)) + 0;

function summaryOf({ bodies }: Model, outcome: Outcome): Section {
  const states = bodies
    .filter(({ name, motion }) => motion === 'free' && Object.hasOwn(outcome.bodies, name))
    .flatMap(({ name }) =>
      (
        [
          ['position', 'm'],
          ['velocity', 'm/s'],
          ['angularVelocity', 'rad/s'],
        ] as const
      ).map(([quantity, unit]) => {
        const { mean, covariance } = outcome.bodies[name][quantity];
        return [
          withUnit(`${name}.${quantity}`, unit),
          ...[...mean, ...standardDeviations(covariance)].map(toMillionths),
        ];
      }),
    );
  const measures = Object.entries((hasSamples(outcome) && outcome.measures) || {})
    .filter(([, { mean, sd }]) => mean !== 0 || sd !== 0)
    .map(([name, { unit, mean, sd, quantiles }]) => [
      withUnit(name, unit),
      mean,
      sd,
      quantiles['0.05'],
      quantiles['0.95'],
    ]);
  return {
    heading: 'In numbers',
    tables: [
      [['', 'mean x', 'mean y', 'mean z', 'σ x', 'σ y', 'σ z'], ...states],
      [['', 'mean', 'σ', '5%', '95%'], ...measures],
    ],
  };
}

const headlinesOf = (outcome: Outcome): Page['headlines'] => [
  ...Object.entries(outcome.events)
    .slice(0, MAX_HEADLINES)
    .map(
      ([name, { probability, interval }]) =>
        [name, percent(probability), interval && percentRange(interval)] as const,
    ),
  ['method', outcome.method],
  hasSamples(outcome)
    ? ['samples', digits(outcome.samples)]
    : [outcome.filters ? 'filters' : 'rollouts', digits(outcome.filters ?? outcome.rollouts)],
  ['failed', digits(outcome.failed)],
  ...(hasSamples(outcome) ? [['seed', `${outcome.seed}`] as const] : []),
  ...(!hasSamples(outcome) && outcome.trust !== undefined
    ? [['trust', outcome.trust.toFixed(2)] as const]
    : []),
];

async function pageOf(
  loaded: LoadedScene,
  outcome: Outcome,
  collector: SampleCollector,
  scene: Scene | string,
  given: RunOptions,
): Promise<Page> {
  const { model } = loaded;
  const options = {
    ...given,
    backend: outcome.backend,
    ...(hasSamples(outcome) && { seed: outcome.seed }),
  };
  const animation = hasSamples(outcome)
    ? await animateSamples(model, options, outcome.samples, outcome.step)
    : animateSurrogate(model, await predict(loaded, outcome.method, options));
  const { asked, outcomes, pairs, inputs } = sampleSections(collector);
  return {
    title: `Outcomes of ${nameOf(scene, 'a scene')}`,
    headlines: headlinesOf(outcome),
    lead: { ...asked, tables: answersOf(outcome) },
    view: animation.clip && (await loaded.viewOf(animation.clip)),
    caption: animation.caption,
    sections: [
      timeSeriesSection(model, outcome, animation),
      hasSamples(outcome) ? outcomes : { heading: outcomes.heading, charts: densityCharts(model, outcome) },
      pairs,
      summaryOf(model, outcome),
      inputs,
      await reproductionSection('run', 'scene', scene, options),
    ],
    warnings: [
      ...outcome.warnings,
      ...(animation.clip ? [] : ['There is no 3D view, because the rollouts for it failed.']),
    ],
  };
}

export async function reportRun(
  report: unknown,
  scene: Scene | string,
  options: RunOptions,
): Promise<Outcome> {
  await checkOptions(options, 'run');
  return writeReport(report, async () => {
    if (options.out !== undefined) checkOutputs([{ path: options.out, option: 'out' }]);
    const loaded = await loadScene(scene, options);
    const collector = new SampleCollector(loaded.model);
    const result = await runCollecting(scene, options, collector);
    return { result, page: await pageOf(loaded, result, collector, scene, options) };
  });
}
