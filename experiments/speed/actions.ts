/** Many actions on the same worlds: 200 pushes of a box in 32 worlds each, in one call, against MuJoCo and from Python. */

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { chunk, median, sampleRankCorrelation } from 'simple-statistics';
import { distance, type Vector, vectorAt } from '../../engine/math/vector.ts';
import { sobolDraws } from '../../sampling/draws.ts';
import { compileScene } from '../../scene/compile.ts';
import { type Evaluation, prepare, type Scene } from '../../src/index.ts';
import { candidatesOfArrays } from '../../src/planning/candidates.ts';
import { atLeast, atMost, below, type Conditions, type Findings, meanOf } from '../experiment.ts';
import { fastestOf, GALTON, mediansInTurns, secondsOf } from '../timing.ts';
import { loadMujoco } from './mujoco.ts';
import { MujocoPusher, PUSH_SETTINGS } from './mujoco-push.ts';

const [ACTIONS, WORLDS] = [200, 32];
const [SIZE, RADIUS]: [Vector, number] = [[0.1, 0.08, 0.04], 0.01];
const START: Vector = [-0.07, 0, 0.015];
const TIMES = [0, 0.2, 0.4, 0.6, 0.8, 1];
const GOAL = [0.06, 0.02];

const SCENE: Scene = {
  duration: 1,
  bodies: [
    { name: 'table', shape: { type: 'plane' } },
    {
      name: 'box',
      shape: { type: 'box', size: SIZE },
      mass: 0.3,
      centerOfMass: { sd: [0.008, 0.008, 0] },
      friction: { min: 0.3, max: 0.6 },
      position: { mean: [0, 0, 0.02], sd: [0.001, 0.003, 0] },
      orientation: { sd: [0, 0, '2 deg'], pivot: 'origin' },
    },
    {
      name: 'finger',
      shape: { type: 'sphere', radius: RADIUS },
      friction: 0.5,
      motion: {
        keyframes: TIMES.map((time) => ({ time, position: [START[0] + 0.1 * time, START[1], START[2]] })),
      },
    },
  ],
};

const COST = { 'box.position.x': { target: GOAL[0] }, 'box.position.y': { target: GOAL[1] } };
const costOf = ([x, y]: Vector): number => (x - GOAL[0]) ** 2 + (y - GOAL[1]) ** 2;

/** The finger starts anywhere along the box's back. In each interval it goes forward at 5 to 15 cm/s, and aside at up to 4. */
function pathsOf(count: number, seed: number): Vector[][] {
  const draws = sobolDraws(
    ['start', ...TIMES.slice(1).flatMap((time) => [`forward ${time}`, `aside ${time}`])],
    seed,
  );
  return Array.from({ length: count }, (_, action) => {
    const [start, ...moves] = draws(action);
    const path: Vector[] = [[START[0], 0.05 * (start - 0.5), START[2]]];
    for (const [i, [forward, aside]] of chunk(moves, 2).entries()) {
      const [[x, y, z], seconds] = [path[i], TIMES[i + 1] - TIMES[i]];
      path.push([x + (0.05 + 0.1 * forward) * seconds, y + 0.08 * (aside - 0.5) * seconds, z]);
    }
    return path;
  });
}

interface Timed {
  readonly seconds: number;
  /** Of those, in the kernels that step worlds. */
  readonly kernels: number;
}

const IN_PYTHON = `
import json, sys, time
import numpy as np
from galton import Galton

job = json.load(sys.stdin)
candidates = {name: np.array(values) for name, values in job["options"].pop("candidates").items()}
with Galton(job["command"]) as galton:
    scene = galton.prepare(job["scene"], backend="cpu", threads=1)
    for _ in range(job["rounds"] + 1):
        started = time.perf_counter()
        result = scene.evaluate(candidates, **job["options"])
        print(json.dumps({"seconds": time.perf_counter() - started, "kernels": result.seconds["kernels"]}))
`;

const execute = promisify(execFile);

/** The median round, after one that warms up. Undefined if no Python has NumPy. */
async function timeInPython(
  options: object,
  rounds: number,
  { signal }: Conditions,
): Promise<Timed | undefined> {
  const hasNumpy = (python: string) => execute(python, ['-c', 'import numpy']).then(() => python);
  const python = await Promise.any(['python3', '/usr/bin/python3'].map(hasNumpy)).catch(() => undefined);
  // The second is the way from dist/.
  const folder = ['../../python', '../../../python']
    .map((path) => fileURLToPath(new URL(path, import.meta.url)))
    .find(existsSync);
  if (!python) return undefined;
  const env = { ...process.env, PYTHONPATH: folder, PYTHONDONTWRITEBYTECODE: '1' };
  const running = execute(python, ['-c', IN_PYTHON], { env, signal });
  running.child.stdin?.end(JSON.stringify({ command: [...GALTON, 'serve'], scene: SCENE, options, rounds }));
  const timed: Timed[] = (await running).stdout
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => JSON.parse(line));
  return timed.toSorted((a, b) => a.seconds - b.seconds)[rounds >> 1];
}

/** MuJoCo on the same worlds, with whichever of its solvers and cones is fastest here. */
async function fastestPusher(
  candidates: Record<string, Vector[][]>,
  conditions: Conditions,
): Promise<MujocoPusher> {
  const [mujoco, { model }] = [await loadMujoco(), await compileScene(SCENE)];
  const draws = sobolDraws(model.variates, conditions.seed);
  const worlds = candidatesOfArrays(model, candidates).candidates.flatMap(({ draw }) =>
    Array.from({ length: WORLDS }, (_, sample) => model.world(draw(draws(sample)))),
  );
  const scene = { size: SIZE, radius: RADIUS, schedule: model.schedule, worlds };
  const peers = PUSH_SETTINGS.map((settings) => new MujocoPusher(mujoco, scene, settings));
  return fastestOf(peers, conditions, (peer) => peer.rollOut(WORLDS + 1).length > 0);
}

/** MuJoCo supports the box at its corners and Galton under uniform pressure, so they agree on the ranking more than on each push. */
function agreementOf(ours: Evaluation, theirEnds: readonly Vector[]) {
  const apart = theirEnds.map((end, i) => distance(end, vectorAt(ours.bodies.box.position, 3 * i)));
  const theirMeans = chunk(theirEnds.map(costOf), WORLDS).map(meanOf);
  return {
    medianDistance: median(apart),
    rankCorrelation: sampleRankCorrelation([...ours.mean], theirMeans),
  };
}

/** Galton runs at its defaults. A prepared scene checks its step once, which here is in the warm-up. */
export async function actionSpeed(conditions: Conditions): Promise<Partial<Findings>> {
  const { quick, seed, signal } = conditions;
  const [actions, rounds] = quick ? [ACTIONS / 4, 3] : [ACTIONS, 5];
  const name = `${actions} pushes in ${WORLDS} worlds`;
  conditions.announce(name);
  const options = {
    candidates: { 'finger.keyframes.position': pathsOf(actions, seed) },
    samples: WORLDS,
    cost: COST,
    seed,
  };
  const galton = await prepare(SCENE, { backend: 'cpu', threads: 1, signal });
  let result = await galton.evaluate({ ...options, signal });
  const peer = await fastestPusher(options.candidates, conditions);
  let theirEnds: Vector[] = [];
  const [ours, theirs] = await mediansInTurns<Timed>(rounds, conditions, [
    async () => {
      const seconds = await secondsOf(async () => (result = await galton.evaluate({ ...options, signal })));
      return { seconds, kernels: result.seconds.kernels ?? Number.NaN };
    },
    async () => ({ seconds: await secondsOf(() => (theirEnds = peer.rollOut())), kernels: Number.NaN }),
  ]);
  peer.dispose();
  await galton.dispose();
  const fromPython = await timeInPython(options, rounds, conditions);

  const outside = ({ seconds, kernels }: Timed): number => 1 - kernels / seconds;
  const row = (engine: string, { seconds }: Timed, ends?: readonly Vector[]) => ({
    scene: name,
    engine,
    rolloutsPerSecond: Number(((actions * WORLDS) / seconds).toPrecision(3)),
    checksum: ends ? `mean cost ${meanOf(ends.map(costOf)).toPrecision(3)}` : '',
  });
  const ourEnds = theirEnds.map((_, i) => vectorAt(result.bodies.box.position, 3 * i));
  const agreement = agreementOf(result, theirEnds);
  return {
    tables: {
      actions: [{ timestep: result.step.timestep, ...agreement }],
      summary: [
        row('Galton', ours, ourEnds),
        ...(fromPython ? [row('Galton, from Python', fromPython)] : []),
        row(`MuJoCo (${peer.settings.solver}, ${peer.settings.cone})`, theirs, theirEnds),
      ],
    },
    checks: [
      atLeast("actions: times MuJoCo's speed", theirs.seconds / ours.seconds, 10),
      below('actions: share of the time outside the rollouts', outside(ours), 0.1),
      below('actions: the same from Python', fromPython ? outside(fromPython) : Number.NaN, 0.2),
      atMost('actions: failed rollouts', result.status.filter(Boolean).length, 0),
      atLeast("actions: rank correlation with MuJoCo's mean costs", agreement.rankCorrelation, 0.95),
    ],
    warnings: fromPython
      ? []
      : ['No python3 with NumPy was found, so the time from Python was not measured.'],
  };
}
