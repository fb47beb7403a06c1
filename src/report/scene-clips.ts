/** Animations of a scene: of its first few samples, which replay exactly, and of its surrogates. */

import { CHART_SIZE } from '../../engine/chart.ts';
import { grainCount, PARTICLE_SIZE, type ParticleSet, particleSizeOf } from '../../engine/grains.ts';
import type { Model } from '../../engine/model.ts';
import type { Snapshot, StepReport, SurrogateMethod, SurrogateOutcome } from '../../engine/outcome.ts';
import type { ParticleFrame } from '../../engine/simulation/batch.ts';
import { halved, hasVehicles, particleSetOf, type Rollout, stepCount } from '../../engine/world.ts';
import { indicesOf, type Job, planJob } from '../../sampling/job.ts';
import { halvingsAt } from '../../sampling/refinement.ts';
import { streamTrials } from '../../sampling/trials.ts';
import { compileScene } from '../../scene/compile.ts';
import type { Scene } from '../../scene/schema.ts';
import { type BackendOptions, openSimulator } from '../run/backend.ts';
import type { RunOptions } from '../run/options.ts';
import { prepareCompiled } from '../run/run.ts';
import {
  type Animation,
  byFrame,
  CLOUD_CAPTION,
  clipOf,
  packBodies,
  packed,
  packedFloats,
  packSurfaces,
  poseNumbers,
  type ShownRollout,
  shapesOf,
} from './encode.ts';
import {
  type Clip,
  FULL_RANGE,
  type Hull,
  PARTICLE_FIELDS,
  type PackedParticles,
  type ViewData,
  type ViewParticles,
} from './view-data.ts';

const PARTICLE_LIMITS = { frames: 30, particles: 640_000 };
/** The fewest frames that still show a motion. To stay within the size limit beyond that, particles are left out. */
const MIN_FRAMES = 10;

const framesFor = (particleSet: ParticleSet): number =>
  Math.max(MIN_FRAMES, Math.min(PARTICLE_LIMITS.frames, PARTICLE_LIMITS.particles / grainCount(particleSet)));

function packParticles(particles: readonly Float64Array[]): PackedParticles {
  const [min, max] = [Infinity, -Infinity].map((start) => Array<number>(PARTICLE_FIELDS).fill(start));
  const values = particles.map(([x, y, z, radius, vx, vy, vz]) =>
    radius === 0
      ? []
      : [x, y, z, Math.hypot(vx, vy, vz)].map((number) => (Number.isFinite(number) ? number : 0)),
  );
  for (const value of values)
    for (const [i, number] of value.entries()) {
      min[i] = Math.min(min[i], number);
      max[i] = Math.max(max[i], number);
    }
  if (min[0] > max[0]) for (const ends of [min, max]) ends.fill(0);
  const shares = values.flatMap((value) =>
    min.map((low, i) => Math.round((FULL_RANGE * ((value[i] ?? low) - low)) / (max[i] - low || 1))),
  );
  return { min, max, values: packed(Uint16Array.from(shares)) };
}

/** Records the particles of one world, frame by frame. */
class ParticleRecorder {
  readonly world;
  private readonly index: number;
  private readonly count: number;
  private readonly kept: readonly number[];
  private readonly radii: number[];

  constructor(
    private readonly job: Job,
    private readonly particleSet: ParticleSet,
    private readonly kind?: ViewParticles['kind'],
  ) {
    const { model, first, inputs } = job;
    const { index, given } = inputs?.row(first) ?? { index: first, given: undefined };
    this.index = index;
    this.world = model.world(model.draw(job.draws(index), given));
    this.count = grainCount(particleSet);
    const shown = Math.min(this.count, Math.floor(PARTICLE_LIMITS.particles / MIN_FRAMES));
    this.kept = Array.from({ length: shown }, (_, i) => Math.floor((i * this.count) / shown));
    this.radii = this.kept.map(() => 0);
  }

  frameOf(all: Float64Array): PackedParticles {
    const size = particleSizeOf(this.particleSet);
    const particles = this.kept.map((i) => all.subarray(i * size, (i + 1) * size));
    for (const [i, [, , , radius]] of particles.entries())
      this.radii[i] = Math.max(this.radii[i], radius * Math.cbrt(this.count / this.kept.length));
    const orientationOf = (particle: Float64Array): number[] => {
      const [w, x, y, z] = particle.subarray(PARTICLE_SIZE);
      return [x, y, z, w].map((part) => Math.round(127 * part));
    };
    return {
      ...packParticles(particles),
      ...(this.kind && {
        present: packed(Uint8Array.from(particles, (particle) => Number(particle[3] !== 0))),
      }),
      ...(size > PARTICLE_SIZE && { orientations: packed(Int8Array.from(particles.flatMap(orientationOf))) }),
    };
  }

  animationOf(rollout: Rollout, frames: readonly PackedParticles[]): Animation {
    const { kind, count, kept } = this;
    const thinned =
      kept.length < count
        ? ` Only ${kept.length} of ${count} ${kind ? 'particles' : 'grains'} are drawn, enlarged to fill the same volume.`
        : '';
    const particles = {
      radii: packedFloats(this.radii),
      frames,
      ...(kind && { kind }),
    };
    return this.animationWith(rollout, { particles }, thinned);
  }

  animationWith(rollout: Rollout, contents: Pick<Clip, 'particles' | 'surfaces'>, remark = ''): Animation {
    const { states, status } = rollout;
    if (status !== 'ok') return { clip: undefined, caption: '' };
    const { times } = this.job.rows;

    return {
      clip: { ...clipOf(times, [{ world: this.world, states }]), ...contents },
      caption: `Sample ${this.index}.${remark}`,
      measures: byFrame(rollout, times),
    };
  }
}

async function animateParticles(
  job: Job,
  particles: ParticleSet,
  placement: BackendOptions,
  signal?: AbortSignal,
): Promise<Animation> {
  const { model, schedule } = job;
  const { continuum } = model;
  const recorder = new ParticleRecorder(
    job,
    particles,
    continuum?.kind === 'deformables' ? undefined : continuum?.kind,
  );
  const simulator = await openSimulator(model, placement);
  async function record<Observed>(observe: (frame: ParticleFrame) => Observed) {
    const [{ observed = [], ...rollout }] = await simulator
      .rollOut([recorder.world], schedule, signal, observe)
      .finally(() => simulator.dispose());
    return { rollout, observed };
  }
  if (continuum?.hasSurfaces) {
    const { rollout, observed } = await record((frame) => frame.surfaces?.() ?? []);
    return recorder.animationWith(rollout, {
      surfaces: rollout.status === 'ok' ? await packSurfaces(continuum, observed) : [],
    });
  }
  const { rollout, observed } = await record((frame) => recorder.frameOf(frame.particles()));
  return recorder.animationOf(rollout, observed);
}

const MAX = { ghosts: 48, vehicles: 4, frames: 60, poses: 80_000, hulls: 8 };
/** A surrogate holds a covariance of the whole scene for each frame. */
const MAX_COVARIANCE_ENTRIES = 2 ** 23;

/** Compiles a scene with a run's changes. `viewOf` adds its bodies' shapes to a clip. */
export async function loadScene(
  source: Scene | string,
  { baseDirectory, duration, signal, changes }: RunOptions,
) {
  const compiled = await compileScene(source, { baseDirectory, duration, signal });
  const model = changes === undefined ? compiled.model : await compiled.withChanges(changes);
  const viewOf = async (clip: Clip): Promise<ViewData> => ({
    ...(await packBodies(model.bodies, compiled.shapes)),
    clip,
  });
  return { compiled: { ...compiled, model }, model, viewOf };
}

export type LoadedScene = Awaited<ReturnType<typeof loadScene>>;

/** The same for samples and surrogates, so that they can be shown together. */
function stepsPerFrame(model: Model): number {
  const { schedule, bodies, unlisted } = model;
  const particleSet = particleSetOf(model);
  const frames = particleSet
    ? framesFor(particleSet)
    : Math.min(MAX.frames, MAX_COVARIANCE_ENTRIES / ((bodies.length - unlisted) * CHART_SIZE) ** 2);
  return Math.max(1, Math.ceil(stepCount(schedule) / Math.max(1, Math.floor(frames))));
}

/** `samples` is how many the run had, and `step` the step that it took. */
export async function animateSamples(
  model: Model,
  options: RunOptions,
  samples: number,
  step?: StepReport,
): Promise<Animation> {
  const { seed, first, draws, inputs, backend = 'cpu', threads, signal } = options;
  const plan = { seed, first, draws, inputs, signal, every: stepsPerFrame(model), onSample: () => {} };
  const job = {
    ...(await planJob(model, plan)),
    halvingsAt: (index: number) => halvingsAt(step?.halvedFrom ?? [], index),
  };
  const [index] = indicesOf(job);
  const ofFirst = { ...job, schedule: halved(job.schedule, job.halvingsAt(index)) };
  const placement = { backend, threads, samples: 1 };
  const particles = particleSetOf(model);
  if (particles) return animateParticles(ofFirst, particles, placement, signal);

  const count = Math.min(
    samples,
    hasVehicles(model) ? MAX.vehicles : MAX.ghosts,
    Math.floor(MAX.poses / (job.rows.times.length * model.bodies.length)),
  );
  const simulator = await openSimulator(model, { backend, threads: 1, samples: count });
  const rollouts: (ShownRollout & Rollout & { index: number })[] = [];
  try {
    for await (const trials of streamTrials(job, simulator, [job.first, job.first + count], signal))
      for (const { index, values, rollout } of trials)
        if (rollout.status === 'ok') rollouts.push({ index, world: model.world(values), ...rollout });
  } finally {
    await simulator.dispose();
  }
  if (rollouts.length === 0) return { clip: undefined, caption: '' };
  const ghosts = rollouts.length > 1 ? ` is solid, and the next ${rollouts.length - 1} are ghosts` : '';
  const clip = clipOf(job.rows.times, rollouts);
  return {
    clip,
    caption: `Sample ${rollouts[0].index}${ghosts}.${clip.alternatives ? ` ${CLOUD_CAPTION}` : ''}`,
    measures: byFrame(rollouts[0], job.rows.times),
  };
}

export async function predict(
  { compiled, model }: LoadedScene,
  method: SurrogateMethod,
  options: RunOptions,
): Promise<SurrogateOutcome> {
  const { resolution, backend, signal } = options;
  const prepared = await prepareCompiled(compiled, { method, backend, threads: 1, signal });
  return prepared.run({ every: stepsPerFrame(model), resolution, signal }).finally(prepared.dispose);
}

/** Empty where a frame has no distribution, because every rollout had failed by then. */
const snapshotsOf = ({ trajectory = [] }: SurrogateOutcome): readonly Snapshot[] =>
  trajectory.every(({ joint }) => joint.columns.length > 0) ? trajectory : [];

const meanPose = ({ bodies }: Snapshot, name: string): number[] =>
  poseNumbers({ position: bodies[name].position.mean, orientation: bodies[name].orientation.mean });

export function hullsOf({ bodies }: Model, outcome: SurrogateOutcome): Hull[] {
  const snapshots = snapshotsOf(outcome);
  const freeBodies = [...bodies.keys()].filter(
    (body) => snapshots.length > 0 && bodies[body].motion === 'free',
  );
  return freeBodies.slice(0, MAX.hulls).map((body) => {
    const ofPose = <Entry>(entries: readonly Entry[]): Entry[] =>
      entries.slice(body * CHART_SIZE, body * CHART_SIZE + 6);
    const gaussians = snapshots.flatMap((snapshot) => [
      ...meanPose(snapshot, bodies[body].name),
      ...ofPose(snapshot.joint.covariance).flatMap(ofPose),
    ]);
    return { method: outcome.method, body, gaussians: packedFloats(gaussians) };
  });
}

export const HULL_CAPTION =
  "A hull holds every point of a body out to 3σ of the surrogate's overall Gaussian, to first order in its turn.";

export function animateSurrogate(model: Model, outcome: SurrogateOutcome): Animation {
  const snapshots = snapshotsOf(outcome);
  const clip: Clip = {
    times: snapshots.map(({ time }) => time),
    poses: packedFloats(
      snapshots.flatMap((snapshot) => model.bodies.flatMap(({ name }) => meanPose(snapshot, name))),
    ),
    ...shapesOf([model.world(model.nominal).bodies]),
    hulls: hullsOf(model, outcome),
  };
  return {
    clip: snapshots.length > 0 ? clip : undefined,
    caption: `Bodies are at their mean poses. ${HULL_CAPTION}`,
  };
}
