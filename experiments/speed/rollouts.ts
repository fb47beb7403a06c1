/** Times the same worlds of a scene in Galton and in MuJoCo. */

import { variance } from 'simple-statistics';
import type { Pose } from '../../engine/math/pose.ts';
import { rotate } from '../../engine/math/rotation.ts';
import { add, type Vector } from '../../engine/math/vector.ts';
import { sobolDraws } from '../../sampling/draws.ts';
import { compileScene } from '../../scene/compile.ts';
import { type PreparedScene, prepare, type Scene } from '../../src/index.ts';
import { atLeast, atMost, type Check, type Conditions, meanOf, type Table } from '../experiment.ts';
import { fastestOf, timeInTurns } from '../timing.ts';
import { loadMujoco, MujocoPeer, PEER_SETTINGS, type PeerScene } from './mujoco.ts';

export interface Benchmark extends Pick<PeerScene, 'fixed' | 'shapes' | 'friction' | 'restitution'> {
  readonly name: string;
  readonly scene: Scene;
  /** The first free bodies, in order. Their final centres of mass are the checksum. */
  readonly checksumBodies: readonly string[];
  /** In a full run, if not `SAMPLES`. */
  readonly samples?: number;
  /** The least ratio of Galton's speed to MuJoCo's. */
  readonly target: number;
}

export const SAMPLES = 1024;

/** The share of the samples on which each of MuJoCo's settings is tried. */
const TRIAL_SHARE = 1 / 32;

/** MuJoCo on the same worlds, with whichever of its solvers and sleep settings is fastest here. */
export async function fastestPeer(benchmark: Benchmark, count: number, conditions: Conditions) {
  const mujoco = await loadMujoco();
  const { model } = await compileScene(benchmark.scene, {});
  const draws = sobolDraws(model.variates, conditions.seed);
  const worlds = Array.from({ length: count }, (_, index) => model.world(model.draw(draws(index))));
  const peers = PEER_SETTINGS.map(
    (settings) => new MujocoPeer(mujoco, { ...benchmark, worlds, schedule: model.schedule }, settings),
  );
  const trials = (benchmark.samples ?? SAMPLES) * TRIAL_SHARE;
  return {
    peer: await fastestOf(peers, conditions, (peer) => peer.rollOut(trials).length > 0),
    centers: worlds[0].bodies.slice(benchmark.fixed.length).map(({ centerOfMass }) => centerOfMass),
  };
}

/** The first run lets the engine's optimising compiler finish. */
export async function warmedUp(
  { scene, samples = SAMPLES }: Benchmark,
  threads: number,
  { signal }: Conditions,
): Promise<PreparedScene> {
  const prepared = await prepare(scene, { backend: 'cpu', threads, signal });
  await prepared.run({ samples: 2 * samples, signal });
  return prepared;
}

/** The mean of the points and their spread, which show that both engines did the same job. */
function checksumOf(points: readonly Vector[]): string {
  const axes = [0, 1, 2].map((axis) => points.map((point) => point[axis]));
  const spread = Math.sqrt(meanOf(axes.map((values) => variance(values))));
  return `${axes.map((values) => meanOf(values).toFixed(3)).join(' ')} ± ${spread.toFixed(3)}`;
}

/** Galton runs at its defaults. A prepared scene checks its step once, which here is in the warm-up. */
export async function againstMujoco(
  benchmark: Benchmark,
  conditions: Conditions,
): Promise<{ checks: Check[]; tables: { summary: Table } }> {
  const { name, checksumBodies, target } = benchmark;
  const { quick, seed, signal, samples = (benchmark.samples ?? SAMPLES) / (quick ? 4 : 1) } = conditions;
  conditions.announce(name);
  const galton = await warmedUp(benchmark, 1, conditions);
  const { peer, centers } = await fastestPeer(benchmark, samples, conditions);
  let [ourEnds, theirEnds]: Pose[][][] = [[], []];
  let failed = 0;
  const [ours, theirs] = await timeInTurns(quick ? 3 : 5, conditions, [
    async () => {
      ourEnds = [];
      ({ failed } = await galton.run({
        samples,
        seed,
        signal,
        onSample: ({ bodies }) => void ourEnds.push(checksumBodies.map((body) => bodies[body])),
      }));
    },
    () => {
      theirEnds = peer.rollOut(samples);
    },
  ]);
  peer.dispose();
  await galton.dispose();

  const centersOf = (poses: readonly Pose[]): Vector[] =>
    checksumBodies.map((_, i) => add(poses[i].position, rotate(poses[i].orientation, centers[i])));
  const row = (engine: string, seconds: number, ends: readonly Pose[][]) => ({
    scene: name,
    engine,
    rolloutsPerSecond: Number((samples / seconds).toPrecision(3)),
    checksum: checksumOf(ends.flatMap(centersOf)),
  });
  const { solver, sleep } = peer.settings;
  return {
    tables: {
      summary: [
        row('Galton', ours, ourEnds),
        row(`MuJoCo (${solver}${sleep ? ', sleep' : ''})`, theirs, theirEnds),
      ],
    },
    checks: [
      atLeast(`${name}: times MuJoCo's speed`, theirs / ours, target),
      atMost(`${name}: failed samples`, failed, 0),
    ],
  };
}
