/** Measures the surrogates on each cell of the grid. Reference samples come from the checkpoint where it has them. */

import { join } from 'node:path';
import { median } from 'simple-statistics';
import { compileScene } from '../../scene/compile.ts';
import { contentHash } from '../../spherepack/hash.ts';
import { boundsOf } from '../../spherepack/mesh.ts';
import { type ByBaseline, byBaseline, type ConvergenceCurve } from '../../src/compare/convergence.ts';
import { type Evaluation, type GroundTruthPlan, Harness, type Variation } from '../../src/compare/harness.ts';
import type { Reference } from '../../src/compare/reference.ts';
import type { GroundTruth } from '../../src/compare/verdict.ts';
import type { PreparedScene, QueryOptions, Scene, SceneBody } from '../../src/index.ts';
import {
  APPROACHES,
  type Approach,
  type Encounter,
  encounterScene,
  placedAt,
  touchingOffset,
  wasHit,
} from '../encounter.ts';
import type { Conditions } from '../experiment.ts';
import { Checkpoint } from './checkpoint.ts';
import { type Grid, HEADLINE, type TestMesh } from './grid.ts';

/**
 * A hash of this many fresh rollouts is part of a checkpoint's settings, so that a change to the physics invalidates
 * it.
 */
const FINGERPRINT_SAMPLES = 8;

export interface Measurement extends Evaluation {
  readonly label: string;
  readonly reference: Pick<Reference, 'samples' | 'failed' | 'noise' | 'events'>;
  readonly curves: ByBaseline<Pick<ConvergenceCurve, 'points'>>;
}

export type Measure = (label: string, variation: Variation) => Promise<Measurement>;

/** A scene with its meshes replaced by their hashes. */
const withHashedMeshes = (scene: Scene): unknown =>
  JSON.parse(
    JSON.stringify(scene, (_, value: unknown) =>
      value instanceof Float64Array || value instanceof Uint32Array ? contentHash(value) : value,
    ),
  );

/** A checkpoint's files have other keys for the convergence curves and their points. */
const toStored = ({ reference, curves }: GroundTruth) => ({
  reference,
  ladders: byBaseline((name) => ({ rungs: curves[name].points, failed: curves[name].failed })),
});
type StoredTruth = ReturnType<typeof toStored>;

const fromStored = ({ reference, ladders }: StoredTruth): GroundTruth => ({
  reference,
  curves: byBaseline((name) => ({ points: ladders[name].rungs, failed: ladders[name].failed })),
});

export class CheckpointedHarness {
  /** Spent on packing and compiling. */
  prepareSeconds = 0;

  private constructor(
    private readonly conditions: Conditions,
    private readonly rounds: number,
    readonly checkpoint: Checkpoint<StoredTruth>,
  ) {}

  static async open(conditions: Conditions, rounds: number): Promise<CheckpointedHarness> {
    return new CheckpointedHarness(
      conditions,
      rounds,
      await Checkpoint.open(join(conditions.out, 'checkpoint')),
    );
  }

  /** Opens a harness for the scene, and gives `work` a function that measures variations of it. */
  async withScene<Result>(
    scene: Scene,
    plan: GroundTruthPlan,
    work: (measure: Measure, harness: Harness) => Promise<Result>,
  ): Promise<Result> {
    const { seed, signal, backend, threads, resolution, queue, queueTimeout, announce } = this.conditions;
    const started = performance.now();
    const harness = await Harness.open(await compileScene(scene, { signal }), {
      seed,
      signal,
      backend,
      threads,
      resolution,
    });
    this.prepareSeconds += (performance.now() - started) / 1000;

    const measure: Measure = async (label, variation) => {
      const { changes, events = {} } = variation;
      const { joint, bodies } = await harness.prepared.run({
        samples: FINGERPRINT_SAMPLES,
        stepCheck: false,
        seed,
        changes,
        signal,
      });
      const witness = contentHash(
        Float64Array.from(joint.covariance.flat()),
        Float64Array.from(Object.values(bodies).flatMap(({ position }) => position.mean)),
      );
      const settings = {
        scene: withHashedMeshes(scene),
        changes,
        events: Object.keys(events),
        plan,
        seed,
        subjects: harness.scoredBodies,
        witness,
      };
      let isResumed = true;
      const stored = await this.checkpoint.resume(label, settings, async () => {
        isResumed = false;
        announce(label);
        return toStored(await harness.truth(variation, plan, undefined, { queue, queueTimeout }));
      });
      const truth = fromStored(stored);
      if (isResumed) announce(`${label}, from the checkpoint`);
      const { positions: _, ...reference } = truth.reference;
      return {
        label,
        reference,
        curves: truth.curves,
        ...(await harness.evaluate(variation, truth, this.rounds)),
      };
    };
    try {
      return await work(measure, harness);
    } finally {
      await harness.dispose();
    }
  }
}

export interface Cell extends Encounter, Measurement {
  readonly mesh: string;
  readonly approach: Approach;
  /** Whole runs of the sampler on one thread. Only the cells of figure 2 have any. */
  readonly runs: readonly { readonly samples: number; readonly seconds: number }[];
}

const EVENTS: Variation['events'] = { hit: ({ bodies }) => wasHit(bodies.left) };

/** A short run is repeated this often, or until it has taken this long, and the median counts. */
const REPEATS = { most: 5, seconds: 0.3 };

async function timeRuns(
  prepared: PreparedScene,
  sizes: readonly number[],
  options: QueryOptions<'sample'>,
): Promise<Cell['runs']> {
  const runs = [];
  for (const samples of sizes) {
    const times: number[] = [];
    for (
      let spent = 0;
      spent < REPEATS.seconds && times.length < REPEATS.most;
      spent += times[times.length - 1]
    )
      times.push((await prepared.run({ ...options, samples, stepCheck: false })).seconds.simulate);
    runs.push({ samples, seconds: median(times) });
  }
  return runs;
}

export type Packing = Pick<Encounter, 'spheres' | 'contact'>;

export async function measureGrid(
  grid: Grid,
  packings: readonly Packing[],
  models: readonly TestMesh[],
  runner: CheckpointedHarness,
  { seed, signal }: Conditions,
): Promise<Cell[]> {
  const cells: Cell[] = [];

  function measurePacking({ name, mesh }: TestMesh, packing: Packing): Promise<void> {
    const { spheres, contact } = packing;
    const scene = encounterScene(mesh, { ...packing, sigma: 0, offset: 0 });
    return runner.withScene(scene, grid.planFor(packing), async (measure, { prepared }) => {
      const touching = await touchingOffset(prepared);
      for (const approach of Object.keys(APPROACHES) as Approach[])
        for (const sigma of grid.sigmas) {
          const placement = { sigma, offset: APPROACHES[approach] * touching };
          const changes = placedAt(placement);
          const label = `${name}, ${spheres} spheres, ${contact}, ${approach}, σ ${sigma}`;
          const measurement = await measure(label, { changes, events: EVENTS });
          const isTimed = name === models[0].name && spheres === grid.timed.spheres && approach === 'head-on';
          const runs = await timeRuns(prepared, isTimed ? grid.timed.samples : [], { changes, seed, signal });
          cells.push({ mesh: name, approach, ...packing, ...placement, ...measurement, runs });
        }
    });
  }

  for (const packing of packings) for (const model of models) await measurePacking(model, packing);
  return cells;
}

export function measureHeadline({ name, mesh }: TestMesh, runner: CheckpointedHarness): Promise<Measurement> {
  const { plan, ...encounter } = HEADLINE;
  const label = `${name}, ${encounter.spheres} spheres, ${encounter.contact}, head-on, σ ${encounter.sigma}`;
  return runner.withScene(encounterScene(mesh, encounter), plan, (measure) => measure(label, {}));
}

/** In metres: it makes a mug about life-size. */
const RADIUS = 0.07;
const DEGREE = Math.PI / 180;

/** Two scenes unlike the paper's: gravity, friction, resting contact, and uncertainty in more than position. */
function scenesOf({ mesh }: TestMesh): Record<string, Scene> {
  const standing = -RADIUS * boundsOf(mesh.vertices).min[2];
  const onTable = (body: Partial<SceneBody>): Scene => ({
    duration: 1,
    contact: 'implicit',
    bodies: [
      { name: 'table', shape: { type: 'plane' } },
      { name: 'object', shape: { type: 'mesh', ...mesh, scale: RADIUS }, mass: 0.12, ...body },
    ],
  });
  return {
    dropped: onTable({
      position: { mean: [0, 0, standing + 0.1], sd: 0.005 },
      orientation: { sd: 10 * DEGREE },
      friction: 0.5,
      restitution: 0.1,
    }),
    sliding: onTable({ position: [0, 0, standing], velocity: [1, 0, 0], friction: { min: 0.2, max: 0.5 } }),
  };
}

export async function measureTabletop(
  grid: Grid,
  model: TestMesh,
  runner: CheckpointedHarness,
): Promise<Measurement[]> {
  const measurements: Measurement[] = [];
  for (const [name, scene] of Object.entries(scenesOf(model)))
    measurements.push(
      await runner.withScene(scene, grid.planFor(), (measure) => measure(`${model.name} ${name}`, {})),
    );
  return measurements;
}
