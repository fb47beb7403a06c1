/** What a whole process pays before it simulates, with an empty cache and a second time. */

import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { GraspResult, Outcome, Scene } from '../../src/index.ts';
import { dataFile, ycbObject } from '../data.ts';
import { atMost, below, type Conditions, type Findings } from '../experiment.ts';
import { inTemporaryFolder, mediansInTurns, runProcess, timeInTurns } from '../timing.ts';
import { fastestLifter } from './grasping.ts';
import { fastestPeer, SAMPLES } from './rollouts.ts';
import { toteBenchmark, toteScene } from './tote.ts';

/** In MuJoCo's lifts of the can. */
const RANKING_TARGETS = { cold: 300, cached: 150 };
/** In MuJoCo's rollouts of the tote. */
const TOTE_TARGET = 10;
const LARGE_TOTE = { scans: 30, megabytes: 1000 };
/** So many of MuJoCo's rollouts are timed together. */
const PEER_ROLLOUTS = { lift: 32, tote: 8 };

/** A command with an empty cache, and then the median of its runs with the cache that this left. */
const coldAndCached = (command: readonly string[], conditions: Conditions) =>
  inTemporaryFolder(async (cache) => {
    const run = () => runProcess(command, conditions, { cache });
    const cold = await run();
    const [cached] = await mediansInTurns(conditions.quick ? 1 : 3, conditions, [run]);
    return { cold, cached };
  });

/** From a mesh to its best grasp. */
export async function firstRankings(
  objects: readonly string[],
  conditions: Conditions,
): Promise<Partial<Findings>> {
  const { peer } = await fastestLifter(PEER_ROLLOUTS.lift, conditions);
  const rows = [];
  const checks = [];
  try {
    for (const object of objects) {
      conditions.announce(`first ranking: ${object}`);
      const { file, mass } = await ycbObject(conditions, object);
      const command = ['grasp', file, '--mass', `${mass}`, '--best', '1', '--threads', '2', '--json'];
      const runs = await coldAndCached(command, conditions);
      const [peerSeconds] = await timeInTurns(3, conditions, [() => peer.rollOut(PEER_ROLLOUTS.lift)]);
      for (const cache of ['cold', 'cached'] as const) {
        const { seconds, output } = runs[cache];
        const { grasps, rollouts, seconds: spent }: GraspResult = JSON.parse(output);
        const lifts = (seconds * PEER_ROLLOUTS.lift) / peerSeconds;
        rows.push({
          object,
          cache,
          grasps: grasps.length,
          rollouts,
          seconds,
          secondsInRollouts: spent.simulate,
          lifts,
        });
        checks.push(
          atMost(
            `first ranking of the ${object.replaceAll('_', ' ')}, ${cache}: in MuJoCo lifts`,
            lifts,
            RANKING_TARGETS[cache],
          ),
        );
      }
    }
  } finally {
    peer.dispose();
  }
  return { checks, tables: { 'first-ranking': rows } };
}

/** Runs one sample of a scene. Preparation is all the rest of the process, from its start to its exit. */
const preparationOf = (name: string, scene: Scene, conditions: Conditions) =>
  inTemporaryFolder(async (folder) => {
    conditions.announce(`preparing ${name}`);
    const file = join(folder, 'scene.json');
    await writeFile(file, JSON.stringify(scene));
    const command = ['run', file, '--samples', '1', '--no-step-check', '--backend', 'cpu', '--json'];
    const { cold, cached } = await coldAndCached(command, conditions);
    const secondsOf = ({ seconds, output }: typeof cold) =>
      seconds - (JSON.parse(output) as Outcome).seconds.simulate;
    return {
      scene: name,
      coldSeconds: secondsOf(cold),
      cachedSeconds: secondsOf(cached),
      megabytes: Math.max(cold.megabytes, cached.megabytes),
    };
  });

/** Each scan has a size of its own, so that no two share their tables. */
const withDistinctScans = (scene: Scene): Scene => ({
  ...scene,
  bodies: scene.bodies?.map((body, i) =>
    body.shape.type === 'mesh' ? { ...body, shape: { ...body.shape, scale: 1 - i / 1000 } } : body,
  ),
});

const onBlock = (file: string): Scene => ({
  duration: 0.1,
  bodies: [
    { name: 'block', motion: 'fixed', shape: { type: 'box', size: [0.3, 0.3, 0.1] } },
    { name: 'part', shape: { type: 'mesh', file }, position: [0, 0, 0.1] },
  ],
});

export async function preparation(given: Conditions): Promise<Partial<Findings>> {
  // The scenes are written to another folder than the present one.
  const conditions = { ...given, data: resolve(dataFile(given, '.')) };
  const benchmark = await toteBenchmark(conditions, 'upright');
  const tote = await preparationOf('the tote', benchmark.scene, conditions);
  const { peer } = await fastestPeer(benchmark, benchmark.samples ?? SAMPLES, conditions);
  const [peerSeconds] = await timeInTurns(3, conditions, [() => peer.rollOut(PEER_ROLLOUTS.tote)]);
  peer.dispose();

  const [scan, cad] = ['ycb/mug.obj', 'cad/xarm_base_link.STL'].map((path) =>
    onBlock(dataFile(conditions, `meshes/${path}`)),
  );
  const rows = [
    tote,
    await preparationOf('a scan', scan, conditions),
    await preparationOf('a dirty CAD file', cad, conditions),
  ];
  const inRollouts = (tote.cachedSeconds * PEER_ROLLOUTS.tote) / peerSeconds;
  const checks = [
    atMost("preparing the tote a second time: in MuJoCo's rollouts of it", inRollouts, TOTE_TARGET),
  ];
  if (!conditions.quick) {
    const name = `a tote of ${LARGE_TOTE.scans} scans`;
    const large = await preparationOf(
      name,
      withDistinctScans(await toteScene(conditions, LARGE_TOTE.scans)),
      conditions,
    );
    rows.push(large);
    checks.push(below(`${name}: megabytes`, large.megabytes, LARGE_TOTE.megabytes));
  }
  return { checks, tables: { preparation: rows } };
}
