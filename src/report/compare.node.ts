import { SURROGATES, type SurrogateOutcome } from '../../engine/outcome.ts';
import { isTask } from '../../scene/document.ts';
import type { Scene } from '../../scene/schema.ts';
import { type CompareOptions, type Comparison, compare } from '../compare/compare.ts';
import { FITS } from '../compare/fits.ts';
import type { GraspTask } from '../grasp/schema.ts';
import { prepareCompiled } from '../run/run.ts';
import { type Chart, framed, keyOf, type Point, type Series } from './charts.ts';
import { SampleCollector } from './collector.ts';
import { sampleSections } from './distributions.ts';
import { digits, percent } from './format.ts';
import { nameOf, type Page, reproductionSection, type Section } from './page.ts';
import { BLUE, GREY, METHOD_COLOURS } from './palette.ts';
import { animateSamples, HULL_CAPTION, hullsOf, loadScene, predict } from './scene-clips.ts';
import { writeReport } from './write.node.ts';

const accuracyCharts = ({ sampling, methods }: Comparison): Chart[] =>
  FITS.map((fit) => {
    const baselines = (['random', 'sobol'] as const).map(
      (baseline): Series => ({
        name: baseline === 'sobol' ? 'Sobol' : baseline,
        colour: baseline === 'sobol' ? BLUE : GREY,
        points: sampling[baseline].map(
          ({ samples, hellinger }): Point => [1000 * samples * sampling.secondsPerSample, hellinger[fit]],
        ),
      }),
    );
    const surrogates = Object.entries(methods).map(
      ([name, { seconds, hellinger }]): Series => ({
        name,
        colour: METHOD_COLOURS[name],
        points: [[1000 * seconds, hellinger[fit]]],
      }),
    );
    const axes = { x: 'time on one thread (ms)', y: `Hellinger distance, ${fit} fit` };
    return {
      caption: axes.y,
      key: keyOf([...baselines, ...surrogates]),
      figure: framed({ ...axes, xScale: { type: 'log' }, yScale: { domain: [0, 1] } }, (plot) => [
        ...baselines.map(({ points, colour }) => plot.line(points, { stroke: colour })),
        ...surrogates.map(({ points, colour }) => plot.dot(points, { fill: colour, r: 5 })),
      ]),
    };
  });

/** Two Gaussians of one σ whose means are d·σ apart have H² = 1 − exp(−d²/8). */
const HELLINGER_NOTE =
  'The Hellinger distance is 0 between equal distributions, and 1 between two that never give the same outcome. A Gaussian that is off by 0.3 of its σ is at 0.1, one that is off by a whole σ at 0.34, and by two at 0.63. Here it is between Gaussians fitted to the surrogate and to the samples, and lower is better.';

function accuracySection(comparison: Comparison): Section {
  const { methods, reference } = comparison;
  const verdicts = Object.entries(methods);
  const distances = [
    ['Hellinger distance', ...FITS, 'time (ms)', 'worth in Sobol samples'],
    ...verdicts.map(([method, { hellinger, seconds, worth, worthIsLowerBound }]) => [
      method,
      ...FITS.map((fit) => hellinger[fit].toFixed(3)),
      1000 * seconds,
      (worthIsLowerBound.sobol ? '≥ ' : '') + digits(worth.sobol),
    ]),
    ["the reference's noise", ...FITS.map((fit) => reference.noiseFloorByFit[fit].toFixed(3)), '', ''],
  ];
  const events = [
    ['event', 'reference', ...Object.keys(methods)],
    ...Object.keys(reference.events).map((name) => [
      name,
      ...[reference, ...Object.values(methods)].map((source) => percent(source.events[name])),
    ]),
  ];
  return {
    heading: 'How close, and how soon',
    notes: [HELLINGER_NOTE],
    charts: accuracyCharts(comparison),
    tables: [distances, events],
  };
}

const headlinesOf = (methods: Comparison['methods']) =>
  Object.entries(methods).map(
    ([method, { hellinger }]) => [`Hellinger distance of ${method}`, hellinger.full.toFixed(3)] as const,
  );

async function pageOf(comparison: Comparison, scene: Scene | string, given: CompareOptions): Promise<Page> {
  const { seed, reference, methods, warnings } = comparison;
  const { samples } = reference;
  const options = { ...given, seed, samples };
  const { backend, threads, signal } = options;
  const loaded = await loadScene(scene, options);
  const collector = new SampleCollector(loaded.model);
  const prepared = await prepareCompiled(loaded.compiled, { backend, threads, samples, signal });
  const sampled = await prepared.run({ seed, signal, onSample: collector.add }).finally(prepared.dispose);

  const surrogates: SurrogateOutcome[] = [];
  for (const method of SURROGATES)
    if (methods[method]) surrogates.push(await predict(loaded, method, { ...options, backend: 'cpu' }));
  const { clip, caption } = await animateSamples(
    loaded.model,
    { ...options, backend: sampled.backend },
    samples,
  );
  const hulls = surrogates.flatMap((outcome) => hullsOf(loaded.model, outcome));
  const { asked, outcomes, pairs, inputs } = sampleSections(
    collector,
    surrogates.filter(({ joint }) => joint.columns.length > 0),
  );
  return {
    title: `Surrogates against sampling on ${nameOf(scene, 'a scene')}`,
    headlines: [...headlinesOf(methods), ['samples', digits(samples)], ['seed', `${seed}`]],
    lead: accuracySection(comparison),
    view: clip && (await loaded.viewOf({ ...clip, hulls })),
    caption: `${caption} ${HULL_CAPTION}`,
    sections: [asked, outcomes, pairs, inputs, await reproductionSection('compare', 'scene', scene, options)],
    warnings,
  };
}

/** A task has no one scene to show. */
function taskPageOf(comparison: Comparison, task: GraspTask | string): Page {
  const { methods, reference, warnings } = comparison;
  return {
    title: `Surrogates against sampling on ${nameOf(task, 'a task')}`,
    headlines: [...headlinesOf(methods), ['samples of each grasp', digits(reference.samples)]],
    sections: [accuracySection(comparison)],
    warnings,
  };
}

export const reportComparison = (
  report: unknown,
  source: Scene | GraspTask | string,
  options: CompareOptions,
): Promise<Comparison> =>
  writeReport(report, async () => {
    const result = await compare(source, options);
    const page = (await isTask(source))
      ? taskPageOf(result, source as GraspTask | string)
      : await pageOf(result, source as Scene | string, options);
    return { result, page };
  });
