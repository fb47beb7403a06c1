/** Whether refinement makes middling grasps of scanned objects likelier, beside random search with as many rollouts. */

import { searchBudget } from '../sampling/reweighting.ts';
import { meshTask } from '../src/grasp/mesh-task.ts';
import type { Grasp } from '../src/grasp/poses.ts';
import { type PreparedGrasp, prepareGrasp } from '../src/index.ts';
import { ycbObject } from './data.ts';
import { above, type Conditions, type Findings, meanOf } from './experiment.ts';
import { scattered } from './scattered.ts';

const SCANS = ['mug', 'mustard_bottle', 'tomato_soup_can', 'banana', 'hammer'];
/**
 * Generated candidates seldom fail, so each is moved at random by about so many millimetres and degrees, as a rough planner
 * would. The first so many whose probability, from so many samples, is then in this range are taken.
 */
const MIDDLING = { candidates: 32, spread: 10, samples: 32, low: 0.25, high: 0.75, usual: 2, quick: 1 };

/** Random search draws so many neighbours, at each of these deviations in millimetres and degrees, and races them. */
const RANDOM = { candidates: 48, spreads: [3, 6, 12] };

/** The probabilities of a grasp and of what each search makes of it, in samples that neither has seen. */
async function compareSearches(task: PreparedGrasp, grasp: Grasp, conditions: Conditions) {
  const { quick, seed, signal, samples = quick ? 64 : 256 } = conditions;
  const shared = { seed, signal, stepCheck: false };
  const { grasps } = await task.run({ ...shared, grasps: [grasp], samples, refine: true });
  const found = [grasp, grasps[0].refined?.grasp ?? grasp];
  // It also gets the samples that refinement had to start from.
  const each = Math.ceil((searchBudget(samples) + samples) / RANDOM.candidates);
  for (const spread of RANDOM.spreads) {
    const neighbours = [grasp, ...scattered(Array(RANDOM.candidates - 1).fill(grasp), spread, seed)];
    const { best } = await task.run({ ...shared, grasps: neighbours, best: 1, samples: each });
    found.push(neighbours[best[0]]);
  }
  const scored = await task.run({ ...shared, seed: seed + 1, grasps: found, samples });
  const [before, refined, ...random] = scored.grasps.map(({ probability }) => probability);
  return {
    before,
    refined,
    ...Object.fromEntries(RANDOM.spreads.map((spread, i) => [`random${spread}`, random[i]])),
  };
}

async function refineScan(scan: string, conditions: Conditions) {
  const { backend, threads, quick, seed, signal, announce } = conditions;
  const { file, mass } = await ycbObject(conditions, scan);
  const task = await prepareGrasp(meshTask({ shape: { type: 'mesh', file }, mass }), {
    backend,
    threads,
    signal,
  });
  try {
    announce(`${scan}: candidates`);
    const { candidates: antipodal, spread, samples, low, high } = MIDDLING;
    const shared = { seed: seed + 2, stepCheck: false, signal };
    const generated = await task.run({ ...shared, grasps: { antipodal }, samples: 1 });
    const rough = scattered(generated.grasps, spread, shared.seed);
    const { grasps } = await task.run({ ...shared, grasps: rough, samples });
    const middling = [...grasps.keys()].filter(
      (i) => grasps[i].probability >= low && grasps[i].probability <= high,
    );
    const rows = [];
    for (const grasp of middling.slice(0, MIDDLING[quick ? 'quick' : 'usual'])) {
      announce(`${scan}: grasp ${grasp}`);
      rows.push({ scan, grasp, ...(await compareSearches(task, rough[grasp], conditions)) });
    }
    return rows;
  } finally {
    await task.dispose();
  }
}

export async function refine(conditions: Conditions): Promise<Findings> {
  const rows: Record<string, string | number>[] = [];
  for (const scan of SCANS) rows.push(...(await refineScan(scan, conditions)));
  const columns = ['before', 'refined', ...RANDOM.spreads.map((spread) => `random${spread}`)];
  const summary = [...SCANS, 'all'].map((scan) => {
    const own = rows.filter((row) => scan === 'all' || row.scan === scan);
    const means = Object.fromEntries(columns.map((key) => [key, meanOf(own.map((row) => Number(row[key])))]));
    return { scan, grasps: own.length, ...means, gain: means.refined - means.before };
  });
  return {
    checks: summary.map(({ scan, gain }) => above(`${scan}: the gain on fresh samples`, gain, 0)),
    tables: { summary, grasps: rows },
    figures: {},
    warnings: [],
    prepareSeconds: 0,
  };
}
