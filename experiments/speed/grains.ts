/** Grains against Rapier, against the baseline of `jacobi`, and against themselves at a hundred times the size. */

import { findAdapter } from '../../gpu/device.ts';
import { prepare, type Scene, settle } from '../../index.ts';
import { openDocument } from '../../scene/document.ts';
import type { GrainSolver } from '../../src/grains.ts';
import {
  atLeast,
  atMost,
  below,
  type Check,
  CLAIM,
  type Conditions,
  exampleFile,
  type Table,
} from '../experiment.ts';
import {
  type Grains,
  meanOverlap,
  mirrored,
  type Pace,
  PILE,
  paceOf,
  pileScene,
  settledPile,
} from './pile.ts';
import { loadRapier, RAPIER_SETTINGS, RapierPile } from './rapier.ts';
import { secondsOf } from './timing.ts';

const TARGETS = { implicit: { speed: 10, overlap: 0.02 }, jacobi: { speed: 40, overlap: 0.1 } };
const SOLVERS = ['implicit', 'jacobi'] as const;

/** In seconds, and then in steps. With less the pile is not at rest, which makes it another job. */
const SETTLING = 2;
const AT_REST = { warmUp: 100, steps: 400 };
/** For what is too slow for that. */
const SHORT_RUN = { warmUp: 20, steps: 20 };

/** `across` is how many piles the large one is wide. */
const EFFORT = {
  usual: { rapier: { warmUp: 40, steps: 20 }, across: 10 },
  quick: { rapier: { warmUp: 10, steps: 6 }, across: 2 },
};
type Effort = (typeof EFFORT)['usual'];

const rowOf = (engine: string, grains: number, seconds: number, overlap: number, pace?: Pace) => ({
  engine,
  grains,
  millisecondsPerStep: 1000 * seconds,
  nanosecondsPerGrainStep: (1e9 * seconds) / grains,
  overlap,
  sweepsPerStep: pace?.sweeps ?? '',
  searchesPerStep: pace?.searches ?? '',
});
type Row = ReturnType<typeof rowOf>;

async function rapierRows(
  grains: Grains,
  { rapier: { warmUp, steps } }: Effort,
  conditions: Conditions,
): Promise<Row[]> {
  const rapier = await loadRapier();
  const rows: Row[] = [];
  for (const settings of RAPIER_SETTINGS) {
    const name = `Rapier ${rapier.version()}, ${settings.iterations} iterations`;
    conditions.announce(name);
    conditions.signal?.throwIfAborted();
    const pile = new RapierPile(rapier, grains, settings);
    pile.advance(warmUp);
    const seconds = await secondsOf(() => pile.advance(steps));
    rows.push(rowOf(name, PILE.count, seconds / steps, meanOverlap(pile.grains())));
    pile.dispose();
  }
  return rows;
}

/** The fastest that keeps to the same bound on overlap; or if none does, the fastest of all. */
function rivalAmong(rows: readonly Row[], overlap: number): Row {
  const bySpeed = rows.toSorted((a, b) => a.millisecondsPerStep - b.millisecondsPerStep);
  return bySpeed.find((row) => row.overlap < overlap) ?? bySpeed[0];
}

async function race(
  solver: GrainSolver,
  grains: readonly number[],
  rivals: readonly Row[],
  { across }: Effort,
  conditions: Conditions,
) {
  const count = PILE.count * across ** 2;
  conditions.announce(`${solver} on ${PILE.count} and ${count} grains`);
  const pace = await paceOf(pileScene(solver, 1, grains), AT_REST, conditions);
  const own = rowOf(solver, PILE.count, pace.seconds, meanOverlap(pace.end), pace);
  const sizes = [];
  for (const side of [1, across])
    sizes.push(await paceOf(pileScene(solver, side, mirrored(grains, side)), SHORT_RUN, conditions));
  const [small, big] = sizes;

  const target = TARGETS[solver];
  const rival = rivalAmong(rivals, target.overlap);
  return {
    pace,
    rows: [
      own,
      ...sizes.map((size, i) =>
        rowOf(`${solver}, short run`, [PILE.count, count][i], size.seconds, meanOverlap(size.end), size),
      ),
    ],
    checks: [
      atLeast(
        `${solver}: times the speed of ${rival.engine}`,
        rival.millisecondsPerStep / own.millisecondsPerStep,
        target.speed,
      ),
      below(
        `${solver}: mean overlap, in radii (Rapier's is ${rival.overlap.toPrecision(2)})`,
        own.overlap,
        target.overlap,
      ),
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

async function pandaRows(file: string, { signal, announce }: Conditions): Promise<Table> {
  const { data, directory } = await openDocument(file, 'scene');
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
      const place = backend === 'gpu' ? `gpu (${adapter?.name})` : 'cpu, all cores';
      rows.push({
        solver,
        backend: place,
        duration,
        realTimeFactor: duration / seconds.simulate,
        scooped: measures?.['scoop.carried'].mean ?? '',
      });
    }
  }
  return rows;
}

export async function grainRaces(
  conditions: Conditions,
): Promise<{ checks: Check[]; tables: Record<string, Table> }> {
  const effort = EFFORT[conditions.quick ? 'quick' : 'usual'];
  conditions.announce('settling the piles');
  const piles = {
    implicit: await settledPile('implicit', SETTLING, conditions),
    jacobi: await settledPile('jacobi', SETTLING, conditions),
  };
  const rivals = await rapierRows(piles.implicit, effort, conditions);
  const races = [];
  for (const solver of SOLVERS) races.push(await race(solver, piles[solver], rivals, effort, conditions));

  const oneLoop = await paceOf(pileScene('jacobi', 1, piles.jacobi), SHORT_RUN, conditions, {
    solver: 'one-loop',
  });
  const file = conditions.quick ? undefined : exampleFile('granular/panda.yaml');
  const panda = file ? await pandaRows(file, conditions) : [];
  return {
    checks: [
      ...races.flatMap(({ checks }) => checks),
      atLeast(
        'jacobi: times the speed of searching and solving in one loop',
        oneLoop.seconds / races[1].pace.seconds,
        1,
      ),
      ...panda.map(({ solver, backend, realTimeFactor }) =>
        atLeast(
          `${CLAIM}the Panda in real time, as on an RTX 3080 Ti: ${solver}, ${backend}`,
          Number(realTimeFactor),
          1,
        ),
      ),
    ],
    tables: {
      grains: [
        ...rivals,
        ...races.flatMap(({ rows }) => rows),
        rowOf('jacobi in one loop', PILE.count, oneLoop.seconds, meanOverlap(oneLoop.end), oneLoop),
      ],
      ...(file && { panda }),
    },
  };
}
