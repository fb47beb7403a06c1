import { GRAIN_SIZE, rangesOf } from '../../engine/grains.ts';
import { requireSettled, UNSETTLED } from '../../engine/simulation/faults.ts';
import { compileScene } from '../../scene/compile.ts';
import { Field } from '../../scene/field.ts';
import type { Write } from '../../scene/output.node.ts';
import { areGrains, BED_VERSION, type SavedBed } from '../../scene/particles/schema.ts';
import type { Scene } from '../../scene/schema.ts';
import { mapping, validate } from '../../scene/validate.ts';
import { openSimulator } from './backend.ts';
import { withOutput } from './handle.ts';
import { type PrepareOptions, prepareKeys, queryKeys } from './options.ts';

export interface SettleOptions
  extends Pick<PrepareOptions, 'backend' | 'threads' | 'baseDirectory' | 'signal'> {
  /** A JSON file to write the bed to, which a scene can name as its `bed`. */
  readonly out?: string;
}

export interface SettledBed extends SavedBed {
  readonly warnings: readonly string[];
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

const { backend, threads, baseDirectory, signal } = prepareKeys;
const settleKeys = { backend, threads, baseDirectory, signal, out: queryKeys.out };

/** For a scene that does not say. */
const SETTLING_SECONDS = 1;

/**
 * Terrain, and particles that say how they are poured, are poured afresh, so a scene may name the very bed that is to
 * be written.
 */
function forPouring(scene: Scene): Scene {
  const { terrain, particles: stated } = scene;
  if (stated && !stated.every(areGrains)) return scene;
  const entries = [...(stated ?? []), ...(terrain && terrain.type !== 'plane' ? [terrain] : [])];
  const settle = entries.find((entry) => entry.settle !== undefined)?.settle ?? SETTLING_SECONDS;
  const particles = stated?.map((entry) => ({
    ...entry,
    settle,
    bed: entry.region ? undefined : entry.bed,
  }));
  return {
    ...scene,
    particles,
    terrain: terrain?.type === 'grains' ? { ...terrain, bed: undefined } : terrain,
  };
}

/**
 * Pours a scene's particles and lets them come to rest, with every parameter at its nominal value and all bodies held.
 *
 * @example
 * await settle('scoop.yaml', { out: 'sand.json' });
 */
export async function settle(scene: Scene | string, options: SettleOptions = {}): Promise<SettledBed> {
  const started = performance.now();
  validate(mapping(settleKeys).partial(), options, Field.root().at('options'));

  async function produce(write?: Write): Promise<SettledBed> {
    const { model } = await compileScene(scene, { ...options, amend: forPouring });
    const { grains } = model;
    if (!grains)
      throw Field.root(typeof scene === 'string' ? scene : undefined)
        .at('particles')
        .error(
          model.continuum
            ? `only grains are saved as beds, and this scene has ${model.continuum.kind}`
            : 'there are none to settle',
          'Give a scene with particles that are grains, or a terrain of grains',
        );
    const simulator = await openSimulator(model, { backend: 'auto', ...options, samples: 1 });
    const prepared = performance.now();
    const [settled] = await simulator
      .initialize([model.world(model.nominal)], model.schedule, options.signal)
      .finally(() => simulator.dispose());
    const bed = requireSettled(settled);

    const numbersOf = ([from, to]: readonly [number, number]): number[] =>
      Array.from(bed.subarray(from * GRAIN_SIZE, to * GRAIN_SIZE), (number) =>
        Number(number.toPrecision(10)),
      );
    const particles = Object.fromEntries(
      rangesOf(grains.species).map((range, i) => [grains.species[i].name, numbersOf(range)]),
    );
    await write?.(`${JSON.stringify({ version: BED_VERSION, particles })}\n`);
    return {
      version: BED_VERSION,
      particles,
      warnings: [
        ...model.warnings,
        ...simulator.warnings,
        ...(settled.startedUnsettled ? [`The bed ${UNSETTLED}`] : []),
      ],
      seconds: { prepare: (prepared - started) / 1000, simulate: (performance.now() - prepared) / 1000 },
    };
  }
  return withOutput(options.out, produce);
}
