/** Grasps and volumes from one noisy depth image of each scan, against those of the whole scan and of the points' convex hull. */

import { rootMeanSquare } from 'simple-statistics';
import { groupsOf } from '../../engine/groups.ts';
import type { Pose } from '../../engine/math/pose.ts';
import { loadSolid } from '../../spherepack/load.ts';
import { scoresOf } from '../../src/calibrate/robot/scores.ts';
import { meshTask } from '../../src/grasp/mesh-task.ts';
import { type GraspQuery, type GraspResult, type GraspTask, prepareGrasp } from '../../src/index.ts';
import { dataFile } from '../data.ts';
import { atLeast, atMost, below, type Conditions, type Findings, meanOf } from '../experiment.ts';
import { poseOf, predict, readPlacements, readTrials } from '../graspa.ts';
import { type ExperimentRunner, runParts } from '../runner.ts';
import { inTemporaryFolder, mediansInTurns, runProcess } from '../timing.ts';
import { HELD_OUT, SCANS, subjectOf } from './objects.ts';
import { cloudTask, hullTask, saveView, viewOfScan } from './views.ts';

/** `candidates` are generated on the scan, and as many on the cloud. */
const SIZES = {
  usual: {
    scans: SCANS,
    'held-out': HELD_OUT,
    views: 3,
    candidates: 6,
    samples: 16,
    timed: ['tomato_soup_can', 'mug', 'banana'],
    rounds: 3,
  },
  quick: {
    scans: ['foam_brick'],
    'held-out': ['bunny'],
    views: 1,
    candidates: 2,
    samples: 8,
    timed: ['foam_brick'],
    rounds: 1,
  },
};
const TARGETS = { rms: 0.2, coverage: 0.8, auc: 0.05, time: 2 };

const sizesOf = ({ quick }: Conditions) => SIZES[quick ? 'quick' : 'usual'];

const MODELS = ['cloud', 'hull', 'hullToTable'] as const;

type ViewRow = Readonly<{ object: string; view: number; elevation: number }>;
type VolumeRow = ViewRow & Readonly<Record<'volume' | 'median' | 'low' | 'high', number>>;
type GraspRow = ViewRow &
  Readonly<{ generatedOn: string } & Record<'mesh' | (typeof MODELS)[number], number>>;

/** Answers queries about a task, which is prepared once. */
async function withTask<Result>(
  runner: ExperimentRunner,
  label: string,
  task: GraspTask,
  use: (ask: (query: GraspQuery) => Promise<GraspResult>) => Promise<Result>,
): Promise<Result> {
  const { seed, signal, samples = sizesOf(runner.conditions).samples } = runner.conditions;
  const started = performance.now();
  const prepared = await prepareGrasp(task, runner.options);
  runner.prepareSeconds += (performance.now() - started) / 1000;
  return use(async (query) => {
    // The check of the step would cost several times as much as the samples.
    const result = await prepared.run({ seed, signal, samples, stepCheck: false, ...query });
    runner.warnings.push(...result.warnings.map((warning) => `${label}: ${warning}`));
    return result;
  }).finally(() => prepared.dispose());
}

const generating = (count: number): GraspQuery => ({ grasps: { antipodal: count }, samples: 1 });
const posesOf = ({ grasps }: GraspResult): Pose[] =>
  grasps.map(({ position, orientation }) => ({ position, orientation }));
const probabilitiesOf = ({ grasps }: GraspResult): number[] => grasps.map(({ probability }) => probability);

/** Adds a row to `volumes` for each view of a scan, and one to `grasps` for each candidate. */
async function compareOnScan(
  object: string,
  runner: ExperimentRunner,
  volumes: VolumeRow[],
  grasps: GraspRow[],
): Promise<void> {
  const { conditions } = runner;
  const { views, candidates } = sizesOf(conditions);
  const { shape, solid, mass, pose } = await subjectOf(conditions, object);
  const whole: GraspTask = { ...meshTask({ shape, mass, ...pose }), frame: 'world' };

  await withTask(runner, object, whole, async (askMesh) => {
    const ofMesh = posesOf(await askMesh(generating(views * candidates)));
    for (let index = 0; index < views; index++) {
      const label = `${object}, view ${index + 1} of ${views}`;
      conditions.announce(label);
      const view = viewOfScan(
        solid.mesh,
        pose,
        views * [...SCANS, ...HELD_OUT].indexOf(object) + index,
        conditions.seed,
      );
      const own = ofMesh.filter((_, i) => i % views === index);
      const [query, fromCloud] = await withTask(runner, label, cloudTask(view, mass), async (ask) => {
        const both = { grasps: [...own, ...posesOf(await ask(generating(candidates)))] };
        return [both, await ask(both)] as const;
      });
      const onHull = async (hasFootprint: boolean) =>
        probabilitiesOf(
          await withTask(runner, `${label}, hull`, hullTask(view, mass, hasFootprint), (ask) => ask(query)),
        );
      const [mesh, hull, hullToTable] = [
        probabilitiesOf(await askMesh(query)),
        await onHull(false),
        await onHull(true),
      ];

      const where = { object, view: index, elevation: view.elevation };
      for (const {
        median,
        interval: [low, high],
      } of Object.values(fromCloud.volumes ?? {}))
        volumes.push({ ...where, volume: solid.volume, median, low, high });
      for (const [i, cloud] of probabilitiesOf(fromCloud).entries()) {
        const generatedOn = i < own.length ? 'mesh' : 'cloud';
        grasps.push({
          ...where,
          generatedOn,
          mesh: mesh[i],
          cloud,
          hull: hull[i],
          hullToTable: hullToTable[i],
        });
      }
    }
  });
}

async function compare(part: 'scans' | 'held-out', runner: ExperimentRunner): Promise<Partial<Findings>> {
  const volumes: VolumeRow[] = [];
  const grasps: GraspRow[] = [];
  const objects = sizesOf(runner.conditions)[part];
  for (const object of objects) await compareOnScan(object, runner, volumes, grasps);
  function summaryOf(name: string, members: readonly string[]) {
    const isMember = ({ object }: ViewRow): boolean => members.includes(object);
    const [rmsOfCloud, rmsOfHull, rmsOfHullToTable] = MODELS.map((model) =>
      rootMeanSquare(grasps.filter(isMember).map((row) => row[model] - row.mesh)),
    );
    const views = volumes.filter(isMember);
    const covered = meanOf(views.map(({ volume, low, high }) => Number(low <= volume && volume <= high)));
    const intervalRatio = Math.exp(meanOf(views.map(({ low, high }) => Math.log(high / low))));
    return {
      object: name,
      views: views.length,
      rmsOfCloud,
      rmsOfHull,
      rmsOfHullToTable,
      covered,
      intervalRatio,
    };
  }
  const all = summaryOf(`all ${part}`, objects);
  return {
    tables: {
      summary: [all, ...objects.map((object) => summaryOf(object, [object]))],
      volumes,
      grasps,
    },
    checks: [
      atMost(`${part}: RMS difference from the mesh's probabilities`, all.rmsOfCloud, TARGETS.rms),
      below(`${part}: that, over the convex hull's`, all.rmsOfCloud / all.rmsOfHull, 1),
      atLeast(`${part}: share of views whose 90% interval holds the volume`, all.covered, TARGETS.coverage),
    ],
  };
}

/** One view of each placement. The quick version has only the first. */
async function graspa(runner: ExperimentRunner): Promise<Partial<Findings>> {
  const { conditions } = runner;
  const placements = (await readPlacements(conditions)).slice(0, conditions.quick ? 1 : undefined);
  const tasks = new Map<string, GraspTask>();
  for (const [i, row] of placements.entries()) {
    const { mesh } = await loadSolid({ file: dataFile(conditions, `graspa/${row.object}.stl`) });
    tasks.set(row.placement, cloudTask(viewOfScan(mesh, poseOf(row), i, conditions.seed), row.mass));
  }
  const trials = (await readTrials(conditions))
    .filter(({ placement }) => tasks.has(placement))
    .map((own, trial) => ({ ...own, trial }));
  const { samples = sizesOf(conditions).samples } = conditions;
  const fromMesh = await predict(trials, runner, { samples });
  // Each view is an object of its own.
  const seen = trials.map((own) => ({
    ...own,
    object: own.placement,
    task: tasks.get(own.placement) ?? own.task,
  }));
  const fromView = await predict(seen, runner, { samples });
  const rows = trials.map(({ trial, placement, held }) => ({
    ...{ trial, placement, held: Number(held) },
    mesh: fromMesh[trial].probability,
    cloud: fromView[trial].probability,
  }));
  const [ofMesh, ofView] = [scoresOf(fromMesh), scoresOf(fromView)];
  const rmsOf = (members: typeof rows): number =>
    rootMeanSquare(members.map(({ mesh, cloud }) => cloud - mesh));
  return {
    tables: {
      graspa: [
        { model: 'mesh', ...ofMesh },
        { model: 'one view', ...ofView },
      ],
      placements: groupsOf(rows, ({ placement }) => placement).map((members) => ({
        placement: members[0].placement,
        rms: rmsOf(members),
      })),
      trials: rows,
    },
    checks: [atMost("graspa: the mesh's AUC less that from one view", ofMesh.auc - ofView.auc, TARGETS.auc)],
  };
}

/** The whole command that finds the best of 50 grasps, with an empty cache. */
async function time({ conditions }: ExperimentRunner): Promise<Partial<Findings>> {
  const { timed, rounds } = sizesOf(conditions);
  const rows = [];
  for (const object of timed) {
    conditions.announce(`first ranking: ${object}`);
    const { shape, solid, mass, pose } = await subjectOf(conditions, object);
    const flags = [
      '--mass',
      `${mass}`,
      ...(conditions.quick ? ['--antipodal', '2', '--samples', '4'] : []),
      '--best',
      '1',
      '--threads',
      `${conditions.threads ?? 2}`,
      '--json',
    ];
    const [mesh, depthImage] = await inTemporaryFolder(async (folder) => {
      const sources = [
        [shape.file],
        await saveView(viewOfScan(solid.mesh, pose, 0, conditions.seed), folder),
      ];
      const commands = sources.map((source) => () => runProcess(['grasp', ...source, ...flags], conditions));
      return (await mediansInTurns(rounds, conditions, commands)).map(({ seconds }) => seconds);
    });
    rows.push({ object, mesh, depthImage });
  }
  return {
    tables: { seconds: rows },
    checks: rows.map(({ object, mesh, depthImage }) =>
      atMost(
        `time: first ranking of the ${object.replaceAll('_', ' ')} from a depth image, over that from its mesh`,
        depthImage / mesh,
        TARGETS.time,
      ),
    ),
  };
}

export const oneView = (conditions: Conditions): Promise<Findings> =>
  runParts(conditions, {
    scans: (runner) => compare('scans', runner),
    'held-out': (runner) => compare('held-out', runner),
    graspa,
    time,
  });
