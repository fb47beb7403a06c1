/** A batch that can be stepped: worlds of a prepared scene, for feedback policies, MPPI and particle filters. */

import { deviceOf } from '../../engine/kernel/backend.ts';
import { LIMITS } from '../../engine/limits.ts';
import { scale } from '../../engine/math/vector.ts';
import type { Model } from '../../engine/model.ts';
import { contactImpulses, worldClock } from '../../engine/physics/rigid/stepping.ts';
import { controlChannels } from '../../engine/simulation/controls.ts';
import { areFinite, STATUSES, statusOf } from '../../engine/simulation/faults.ts';
import { type SavedWorld, SteppedWorlds, type Stepper } from '../../engine/simulation/stepper.ts';
import { stateChannels, withState } from '../../engine/simulation/written-states.ts';
import { halved, particleSetOf, type Schedule } from '../../engine/world.ts';
import { type Draws, randomDraws, sobolDraws } from '../../sampling/draws.ts';
import { optionField } from '../../sampling/options.ts';
import { Field } from '../../scene/field.ts';
import { withShape } from '../../scene/typed-arrays.ts';
import { type Numbers, readIndices, readWorldTable, zeros } from './arrays.ts';
import { Assignments, type ReadTable } from './assignments.ts';
import type {
  BatchOptions,
  CloneOptions,
  Observation,
  OfWorlds,
  ResetOptions,
  RestoreOptions,
  SavedWorlds,
  StepOptions,
  WriteOptions,
} from './batch-options.ts';
import { Channels, type NamedNumbers } from './channels.ts';
import { StateCollector } from './states.ts';

/** A clock counts steps in single precision. */
const MAX_STEPS = 2 ** 24;

export function checkSteppable(model: Model): void {
  if (!particleSetOf(model)) return;
  throw Field.root()
    .at(model.continuum?.kind === 'deformables' ? 'deformables' : 'particles')
    .error('a batch can step only rigid bodies and joints', 'Use evaluate or run');
}

interface Contents {
  readonly stepper: Stepper;
  readonly timestep: number;
  readonly worlds: readonly SavedWorld[];
}

/** What `save` hands out. Its contents stay out of sight, and out of JSON. */
class Saved implements SavedWorlds {
  readonly worlds: number;
  readonly #contents: Contents;

  constructor(contents: Contents) {
    this.worlds = contents.worlds.length;
    this.#contents = contents;
  }

  static contentsOf(saved: unknown): Contents | undefined {
    return saved instanceof Saved ? saved.#contents : undefined;
  }
}

function channelsOf(model: Model) {
  const ownerOf = <Owner extends { name: string }>(owners: readonly Owner[] = [], name: string) =>
    owners.find((owner) => name.startsWith(`${owner.name}.`));
  const [controls, states] = [controlChannels(model, model.world(model.nominal)), stateChannels(model)];
  const ofFixed = (name: string) =>
    ownerOf(model.bodies, name)?.motion === 'fixed'
      ? 'A fixed body cannot be moved: give it a keyframe'
      : undefined;
  const ofJointed = (name: string) => {
    const owner = ownerOf(model.bodies, name) ?? ownerOf(model.joints, name);
    return owner && !states.some(([known]) => known.startsWith(`${owner.name}.`))
      ? 'A mechanism is placed by the travel and the rate of its hinges and slides, if one of them has a servo or an armature. Give "armature: 0" for that'
      : undefined;
  };
  return {
    controls: new Channels(controls, 'control', ofFixed),
    states: new Channels(states, 'state to write', (name) => ofFixed(name) ?? ofJointed(name)),
  };
}

/** Its methods take options of the right form, and one call at a time. */
export class WorldBatch {
  private readonly worlds: SteppedWorlds;
  private readonly count: number;
  private readonly schedule: Schedule;
  private readonly draws: Draws;
  private readonly inputs: Assignments;
  private readonly channels: ReturnType<typeof channelsOf>;

  constructor(
    private readonly stepper: Stepper,
    private readonly model: Model,
    private readonly options: BatchOptions,
  ) {
    const { worlds, seed = 0, draws = 'sobol', halvings = 0, inputs = {} } = options;
    const size = worlds * stepper.memoryPlan.bind(stepper.plan.contactCapacity).worldSize;
    if (size > LIMITS.batchWords)
      throw optionField('worlds').error(
        `these would take ${Math.round(size / 2 ** 18)} MiB, and a batch may have ${LIMITS.batchWords / 2 ** 18}`,
        'Give fewer',
      );
    this.count = worlds;
    this.schedule = halved(model.schedule, halvings);
    this.draws = (draws === 'sobol' ? sobolDraws : randomDraws)(model.variates, seed);
    this.inputs = this.assignments(inputs, worlds);
    this.channels = channelsOf(model);
    const drawn = Array.from({ length: worlds }, (_, i) => this.draw(this.sampleOf(i), this.inputs, i));
    this.worlds = new SteppedWorlds(stepper, this.schedule, drawn);
  }

  describe() {
    const { stepper, model, channels } = this;
    return {
      ...deviceOf(stepper),
      worlds: this.count,
      timestep: model.schedule.timestep,
      controls: channels.controls.widths,
      states: channels.states.widths,
      warnings: [...model.warnings, ...this.inputs.warnings],
    };
  }

  async step({ steps = 1, controls, signal }: StepOptions): Promise<Observation> {
    const count = steps * 2 ** (this.options.halvings ?? 0);
    const isLate = (world: number) => this.worlds.at(world).memory.get(worldClock).steps + count >= MAX_STEPS;
    if (this.select(undefined).some(isLate))
      throw optionField('steps').error(`a world would have taken over ${MAX_STEPS} steps`, 'Reset it first');
    await this.write({ controls, signal });
    await this.worlds.step(count, signal);
    return this.read({ signal });
  }

  async read({ signal }: { readonly signal?: AbortSignal }): Promise<Observation> {
    const { model, count, worlds } = this;
    await worlds.observe(signal);
    const collector = new StateCollector(model, [count]);
    const { bodies, measures } = collector.arrays;
    const forces = model.bodies.flatMap(({ name }, body) =>
      model.contact === 'implicit' && Object.hasOwn(bodies, name)
        ? [{ name, body, force: zeros(count, 3) }]
        : [],
    );
    const [time, status] = [zeros(count), withShape(new Uint8Array(count), [count])];
    for (let world = 0; world < count; world++) {
      const outputs = worlds.outputsOf(world);
      const state = outputs.states();
      collector.set(
        world,
        state,
        model.measures.length > 0 ? [...outputs.jointMeasures(0, state), ...outputs.monitored()] : [],
      );
      for (const { body, force } of forces) {
        const { impulse, duration } = outputs.record(contactImpulses, body);
        if (duration > 0) force.set(scale(impulse, 1 / duration), 3 * world);
      }
      time[world] = outputs.record(worldClock).steps * this.schedule.timestep;
      const halt = areFinite(state) ? outputs.halt : 'diverged';
      status[world] = STATUSES.indexOf(statusOf(halt, halt === 'unconverged'));
    }
    const withForces = forces.map(({ name, force }) => [name, { ...bodies[name], contactForce: force }]);
    const failed = status.reduce((sum, code) => sum + Number(code > 0), 0);
    return { time, status, failed, bodies: { ...bodies, ...Object.fromEntries(withForces) }, measures };
  }

  async write({ worlds: chosen, controls, states, signal }: WriteOptions): Promise<void> {
    const { worlds, channels, stepper } = this;
    const indices = this.select(chosen);
    const control = controls && channels.controls.writerOf(controls, indices.length, optionField('controls'));
    const place = states && channels.states.writerOf(states, indices.length, optionField('states'));
    if (place) {
      await worlds.observe(signal);
      this.replace(indices, (row) =>
        withState(stepper, worlds.save(indices[row]), (target) => place(target, row)),
      );
    }
    if (control) for (const [row, world] of indices.entries()) control(worlds.at(world), row);
  }

  reset({ worlds: chosen, samples, inputs }: ResetOptions): void {
    const indices = this.select(chosen);
    const drawn =
      samples === undefined
        ? indices.map((world) => this.sampleOf(world))
        : this.sources(samples, indices, LIMITS.samples, 'samples');
    const given = inputs && this.assignments(inputs, indices.length);
    this.replace(indices, (row) =>
      given ? this.draw(drawn[row], given, row) : this.draw(drawn[row], this.inputs, indices[row]),
    );
  }

  clone({ worlds: chosen, from }: CloneOptions): void {
    const indices = this.select(chosen);
    const sources = this.sources(from, indices, this.count, 'from');
    const saved = new Map(Array.from(new Set(sources), (world) => [world, this.worlds.save(world)]));
    this.replace(indices, (row) => saved.get(sources[row]) as SavedWorld);
  }

  save({ worlds: chosen }: OfWorlds): SavedWorlds {
    const indices =
      chosen === undefined
        ? this.select(chosen)
        : readIndices(chosen, this.count, 'worlds', optionField('worlds'));
    const worlds = indices.map((world) => this.worlds.save(world));
    return new Saved({ stepper: this.stepper, timestep: this.schedule.timestep, worlds });
  }

  restore({ worlds: chosen, saved, from }: RestoreOptions): void {
    const [kept, field] = [Saved.contentsOf(saved), optionField('saved')];
    if (!kept) throw field.error('these are not saved worlds', 'Give what save returned');
    if (kept.stepper !== this.stepper || kept.timestep !== this.schedule.timestep)
      throw field.error(
        'these are of another prepared scene, or have another step',
        'Restore them to a batch like their own',
      );
    const indices = this.select(chosen);
    if (from === undefined && ![1, indices.length].includes(kept.worlds.length))
      throw optionField('from').error(
        `${kept.worlds.length} saved worlds are to replace ${indices.length}`,
        'Give the saved world that each is to become',
      );
    const sources = this.sources(from ?? [...kept.worlds.keys()], indices, kept.worlds.length, 'from');
    this.replace(indices, (row) => kept.worlds[sources[row]]);
  }

  private sampleOf(world: number): number {
    return (this.options.first ?? 0) + world;
  }

  private assignments(given: NamedNumbers, worlds: number): Assignments {
    const readTable: ReadTable = (value, row, field) => readWorldTable(value, row, worlds, field);
    return new Assignments(this.model, given, readTable, optionField('inputs'));
  }

  private draw(sample: number, inputs: Assignments, row: number): SavedWorld {
    return this.stepper.start(this.model.world(inputs.at(row)(this.draws(sample))), this.schedule);
  }

  /** The worlds that a call writes to. */
  private select(chosen: Numbers | undefined): number[] {
    if (chosen === undefined) return Array.from({ length: this.count }, (_, world) => world);
    const indices = readIndices(chosen, this.count, 'worlds', optionField('worlds'));
    if (new Set(indices).size === indices.length) return indices;
    throw optionField('worlds').error('a world appears twice', 'Give the index of each once');
  }

  /** An index below `count` for each of `worlds`. */
  private sources(
    given: Numbers,
    worlds: readonly number[],
    count: number,
    key: 'from' | 'samples',
  ): number[] {
    const indices = readIndices(given, count, key === 'from' ? 'worlds' : key, optionField(key));
    if (indices.length === worlds.length) return indices;
    if (indices.length === 1) return worlds.map(() => indices[0]);
    throw optionField(key).error(
      `this has ${indices.length} indices for ${worlds.length} worlds`,
      'Give one for each, or one for all',
    );
  }

  /** All the new worlds are made before any is replaced. */
  private replace(worlds: readonly number[], savedAt: (row: number) => SavedWorld): void {
    this.worlds.restore(new Map(worlds.map((world, row) => [world, savedAt(row)])));
  }
}
