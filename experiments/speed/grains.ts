/** Benchmarks of grains: against Rapier, against `jacobi` without neighbour lists, and at a hundred times the size. */

import { GRAIN_SIZE, type GrainSolver } from '../../engine/grains.ts';
import { findAdapter } from '../../gpu/device.ts';
import { openDocument } from '../../scene/document.ts';
import { prepare, type Scene, settle } from '../../src/index.ts';
import { exampleFile } from '../data.ts';
import { atLeast, atMost, below, type Check, CLAIM, type Conditions, type Findings } from '../experiment.ts';
import { mediansInTurns, secondsOf } from '../timing.ts';
import {
  meanOverlap,
  mirrored,
  PILE,
  pileScene,
  SETTLING,
  type StepCost,
  settledPile,
  timeSteps,
} from './pile.ts';
import { loadRapier, RAPIER_SETTINGS, RapierPile } from './rapier.ts';

const TARGETS = { implicit: { speed: 10, overlap: 0.02 }, jacobi: { speed: 40, overlap: 0.1 } };
const SOLVERS = ['implicit', 'jacobi'] as const;

/** Sleeping is off for both engines, so that this times their steps. */
const AT_REST = { warmUp: 100, steps: 400 };
/** Steps for the scenes that are too slow for `AT_REST`. */
const SHORT_RUN = { warmUp: 20, steps: 20 };

/** `across` is how many piles the large one is wide. */
const SIZES = {
  usual: { rounds: 5, rapier: { warmUp: 40, steps: 20 }, across: 10 },
  quick: { rounds: 1, rapier: { warmUp: 10, steps: 6 }, across: 2 },
};
type Size = (typeof SIZES)['usual'];

/** Rapier's have only `seconds` and `end`. */
type Timed = Pick<StepCost, 'seconds' | 'end'> & Partial<StepCost>;

const rowOf = (engine: string, { seconds, end, sweeps, searches }: Timed) => ({
  engine,
  grains: end.length / GRAIN_SIZE,
  millisecondsPerStep: 1000 * seconds,
  nanosecondsPerGrainStep: (1e9 * seconds * GRAIN_SIZE) / end.length,
  overlap: meanOverlap(end),
  sweepsPerStep: sweeps ?? '',
  searchesPerStep: searches ?? '',
});
type Row = ReturnType<typeof rowOf>;
type Piles = Record<GrainSolver, readonly number[]>;

/** A row for each of our solvers, and for Rapier with each of its settings. */
async function rowsAtRest(
  piles: Piles,
  { rounds, rapier: { warmUp, steps } }: Size,
  conditions: Conditions,
): Promise<{ ours: Row[]; peerRows: Row[] }> {
  const rapier = await loadRapier();
  conditions.announce(`${PILE.count} grains, in turns with Rapier`);
  const peers = RAPIER_SETTINGS.map((settings) => new RapierPile(rapier, piles.implicit, settings, false));
  for (const peer of peers) peer.advance(warmUp);
  const runs = await mediansInTurns<Timed>(rounds, conditions, [
    ...SOLVERS.map((solver) => () => timeSteps(pileScene(solver, 1, piles[solver]), AT_REST, conditions)),
    ...peers.map((peer) => async () => ({
      seconds: (await secondsOf(() => peer.advance(steps))) / steps,
      end: peer.grains(),
    })),
  ]);
  for (const peer of peers) peer.dispose();
  const names = RAPIER_SETTINGS.map(
    ({ iterations }) => `Rapier ${rapier.version()}, ${iterations} iterations`,
  );
  return {
    ours: SOLVERS.map((solver, i) => rowOf(solver, runs[i])),
    peerRows: names.map((name, i) => rowOf(name, runs[SOLVERS.length + i])),
  };
}

/** The fastest that keeps to the same bound on overlap; or if none does, the fastest of all. */
function fastestWithin(rows: readonly Row[], overlap: number): Row {
  const bySpeed = rows.toSorted((a, b) => a.millisecondsPerStep - b.millisecondsPerStep);
  return bySpeed.find((row) => row.overlap < overlap) ?? bySpeed[0];
}

function checksAgainst(peerRows: readonly Row[], solver: GrainSolver, own: Row): Check[] {
  const target = TARGETS[solver];
  const peer = fastestWithin(peerRows, target.overlap);
  return [
    atLeast(
      `${solver}: times the speed of ${peer.engine}`,
      peer.millisecondsPerStep / own.millisecondsPerStep,
      target.speed,
    ),
    below(
      `${solver}: mean overlap, in radii (Rapier's is ${peer.overlap.toPrecision(2)})`,
      own.overlap,
      target.overlap,
    ),
  ];
}

async function scaling(solver: GrainSolver, piles: Piles, { rounds, across }: Size, conditions: Conditions) {
  const count = PILE.count * across ** 2;
  conditions.announce(`${solver} on ${count} grains`);
  const timeAt = (side: number) => () =>
    timeSteps(pileScene(solver, side, mirrored(piles[solver], side)), SHORT_RUN, conditions);
  const [small] = await mediansInTurns(rounds, conditions, [timeAt(1)]);
  const big = await timeAt(across)();
  return {
    rows: [small, big].map((cost) => rowOf(`${solver}, short run`, cost)),
    checks: [
      atMost(
        `${solver}: time per grain-step at ${count} grains, over that at ${PILE.count}`,
        big.seconds / across ** 2 / small.seconds,
        2,
      ),
      ...(conditions.quick ? [] : [below(`${solver}: bytes a grain`, big.bytes / count, 1000)]),
    ],
  };
}

/** A software adapter would take many minutes over the whole motion, so it is timed on this many seconds of it. */
const EXCERPT = 0.1;

export async function pandaSpeed({ signal, announce }: Conditions): Promise<Partial<Findings>> {
  const { data, directory } = await openDocument(exampleFile('granular/panda.yaml'), 'scene');
  const scene = data as Scene;
  const adapter = await findAdapter().catch(() => undefined);
  const rows = [];
  for (const solver of SOLVERS) {
    const withGrains = (more: object): Scene => ({
      ...scene,
      particles: scene.particles?.map((entry) => ({ ...entry, solver, ...more })),
    });
    announce(`the Panda's bed, ${solver}`);
    const bed = await settle(withGrains({}), { baseDirectory: directory, backend: 'cpu', signal });
    for (const backend of adapter ? (['cpu', 'gpu'] as const) : (['cpu'] as const)) {
      announce(`the Panda, ${solver}, ${backend}`);
      const duration = backend === 'gpu' && adapter?.software ? EXCERPT : Number(scene.duration);
      const prepared = await prepare(withGrains({ bed }), { baseDirectory: directory, backend, signal });
      await prepared.run({ samples: 1, changes: { duration: scene.timestep }, signal });
      const { seconds, measures } = await prepared.run({ samples: 1, changes: { duration }, signal });
      await prepared.dispose();
      const device = backend === 'gpu' ? `gpu (${adapter?.name})` : 'cpu, all cores';
      rows.push({
        solver,
        backend: device,
        duration,
        realTimeFactor: duration / seconds.simulate,
        scooped: measures?.['scoop.carried'].mean ?? '',
      });
    }
  }
  const checks = rows.map(({ solver, backend, realTimeFactor }) =>
    atLeast(`${CLAIM}the Panda in real time, as on an RTX 3080 Ti: ${solver}, ${backend}`, realTimeFactor, 1),
  );
  return { checks, tables: { panda: rows } };
}

export async function pileSpeed(conditions: Conditions): Promise<Partial<Findings>> {
  const size = SIZES[conditions.quick ? 'quick' : 'usual'];
  conditions.announce('settling the piles');
  const piles = {
    implicit: await settledPile('implicit', SETTLING, conditions),
    jacobi: await settledPile('jacobi', SETTLING, conditions),
  };
  const { ours, peerRows } = await rowsAtRest(piles, size, conditions);
  const scaled: { rows: Row[]; checks: Check[] }[] = [];
  for (const solver of SOLVERS) scaled.push(await scaling(solver, piles, size, conditions));

  const oneLoop = await timeSteps(pileScene('jacobi', 1, piles.jacobi), SHORT_RUN, conditions, {
    solver: 'one-loop',
  });
  return {
    checks: [
      ...SOLVERS.flatMap((solver, i) => [...checksAgainst(peerRows, solver, ours[i]), ...scaled[i].checks]),
      atLeast(
        'jacobi: times the speed of searching and solving in one loop',
        (1000 * oneLoop.seconds) / ours[SOLVERS.indexOf('jacobi')].millisecondsPerStep,
        1,
      ),
    ],
    tables: {
      grains: [
        ...peerRows,
        ...ours,
        ...scaled.flatMap(({ rows }) => rows),
        rowOf('jacobi in one loop', oneLoop),
      ],
    },
  };
}
