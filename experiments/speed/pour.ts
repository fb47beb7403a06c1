/** The race against Rapier in which a loose cloud of grains falls into a box and settles, with default settings. */

import { mean } from 'simple-statistics';
import { GRAIN_SIZE, PARTICLE_SIZE } from '../../engine/grains.ts';
import { type PreparedScene, prepare } from '../../src/index.ts';
import { atLeast, below, type Conditions, type Findings } from '../experiment.ts';
import { ballVolume, beadsIn } from '../granular/beads.ts';
import { mediansInTurns, secondsOf } from '../timing.ts';
import { type Grains, meanOverlap, PILE, pileScene, SETTLING } from './pile.ts';
import { loadRapier, RAPIER_SETTINGS, RapierPile } from './rapier.ts';

const TARGET = { speed: 25, overlap: 0.02 };

interface Pour {
  readonly seconds: number;
  readonly end: Grains;
  /** The root mean square at the end, in m/s. */
  readonly speed: number;
}

/** The pile's height is twice that of its centre of mass, which no stray grain upsets. */
function rowOf(engine: string, { seconds, end, speed }: Pour) {
  const height = 2 * mean(beadsIn(end, GRAIN_SIZE).map(({ z }) => z));
  const packing = (PILE.count * ballVolume(PILE.radius)) / (height * PILE.width ** 2);
  return { engine, seconds, height, packing, overlap: meanOverlap(end), speed };
}
type Row = ReturnType<typeof rowOf>;

const outcomeOf = ({ seconds, height, packing, speed }: Row): string =>
  `${seconds.toFixed(1)} s, ${(1000 * height).toFixed(0)} mm high, packing ${packing.toFixed(3)}, ` +
  `moving at ${(1000 * speed).toPrecision(2)} mm/s`;

async function pourFor(duration: number, scene: PreparedScene, { signal }: Conditions): Promise<Pour> {
  let end: Grains = [];
  let speed = Number.NaN;
  const seconds = await secondsOf(() =>
    scene.run({
      samples: 1,
      changes: { duration },
      signal,
      onSample({ particles, measures }) {
        end = particles?.pile.filter((_, i) => i % PARTICLE_SIZE < GRAIN_SIZE) ?? [];
        speed = measures?.['pile.speed'] ?? Number.NaN;
      },
    }),
  );
  return { seconds, end, speed };
}

/** Rapier may sleep, and gets the fewest iterations that keep to the bound on overlap, even if it does not come to rest. */
async function rapierRows(start: Grains, { announce, signal }: Conditions): Promise<Row[]> {
  const rapier = await loadRapier();
  const rows: Row[] = [];
  for (const settings of RAPIER_SETTINGS) {
    signal?.throwIfAborted();
    const name = `Rapier ${rapier.version()}, ${settings.iterations} iterations`;
    announce(`pouring in ${name}`);
    const peer = new RapierPile(rapier, start, settings, true);
    const seconds = await secondsOf(() => peer.advance(Math.round(SETTLING / PILE.timestep)));
    rows.push(rowOf(name, { seconds, end: peer.grains(), speed: peer.speed() }));
    peer.dispose();
    if (rows[rows.length - 1].overlap < TARGET.overlap) break;
  }
  return rows;
}

export async function pourSpeed(conditions: Conditions): Promise<Partial<Findings>> {
  const { quick, signal, announce } = conditions;
  announce(`pouring ${PILE.count} grains`);
  const scene = await prepare(
    { ...pileScene('implicit', 1), sleep: true },
    { backend: 'cpu', threads: 1, signal },
  );
  const start = await pourFor(0, scene, conditions);
  const [poured] = await mediansInTurns(quick ? 1 : 3, conditions, [
    () => pourFor(SETTLING, scene, conditions),
  ]);
  await scene.dispose();
  const own = rowOf('Galton', poured);
  const peerRows = await rapierRows(start.end, conditions);
  const peer = peerRows[peerRows.length - 1];
  return {
    checks: [
      atLeast(
        `poured and settled (${outcomeOf(own)}): times the speed of ${peer.engine} (${outcomeOf(peer)})`,
        peer.seconds / own.seconds,
        TARGET.speed,
      ),
      below(
        `poured and settled: mean overlap, in radii (Rapier's is ${peer.overlap.toPrecision(2)})`,
        own.overlap,
        TARGET.overlap,
      ),
    ],
    tables: { pour: [own, ...peerRows] },
  };
}
