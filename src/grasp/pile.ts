/**
 * Makes a draw of noisy poses into a pile that could exist: apart, supported and at rest, and as near the draw as that allows.
 *
 * 1. Without weight, overlaps are removed by the solver's position correction, which gives no body any speed. It is a least
 *    squares projection weighted by mass, so each body is given the inverse of its variance as its mass.
 * 2. Where that jams, the bodies are shrunk about their centres and grown back (Lubachevsky and Stillinger 1990).
 * 3. They sink under gravity and heavy damping until they rest. One that tilts further than the error of its pose explains
 *    is rolling away from where it was seen, so the sinking starts again with that body held by rolling resistance.
 * 4. Each hold is cut to the least that will do, by the search of engine/physics/grasp/resting.ts.
 *
 * A pile depends on its draw alone. It is made once, and every grasp of that sample starts from it.
 */

import { transformPoint } from '../../engine/math/pose.ts';
import { rotate } from '../../engine/math/rotation.ts';
import { scale, scaleMatrix, subtract } from '../../engine/math/vector.ts';
import { UNSPECIFIED } from '../../engine/physics/contact-law.ts';
import { RESTING_RESISTANCE, resting } from '../../engine/physics/grasp/resting.ts';
import { MAX_OVERLAP, settling } from '../../engine/physics/grasp/settling.ts';
import type { Simulator } from '../../engine/simulation/simulator.ts';
import { bodyStateAt } from '../../engine/state.ts';
import { type Pose, STATE_SIZE, type WorldBody } from '../../engine/world.ts';
import { attemptContents } from './codec.ts';
import type { Attempt, GraspModel, Setup } from './model.ts';
import { shiftOf, tiltOf, travelOf } from './neighbours.ts';
import { spreadOf } from './scatter.ts';

/** The most seconds that a run takes, and for how many steps its bodies must be at rest to end it sooner. */
const RUNS = {
  parting: { seconds: 0.1, stillSteps: 2 },
  sinking: { seconds: 0.25, stillSteps: 8 },
  searching: { seconds: 0.25, stillSteps: 24 },
};

/** Whatever the timestep. */
const MIN_STEPS = 25;

/** After so many runs of sinking, what still moves is held. After twice as many more, the pile is left as it is. */
const RUNS_BEFORE_HOLD = 4;

/** In metres. Each run starts without the forces of the last, as an attempt does, so a pile rests once a run moves it less. */
const UNMOVED = 1e-4;

/** The sizes through which bodies grow back. */
const GROWTH = [0.5, 0.65, 0.8, 0.9, 0.95, 1];

/** The solver converges slowly on masses that differ by more. */
const MAX_MASS_RATIO = 30;

/** In parting, inertias count so many times over. A body that is turned out of an overlap stays propped at that angle. */
const ROTARY_WEIGHT = 30;

/** Per second. A body then falls at no more than half a metre a second, and rocking dies out within a swing. */
const DAMPING = 20;
/** A little rolling resistance stops a rounded body in a finite time. It holds one on a slope of a degree. */
const ROLLING_RESISTANCE = 0.02;

/** The tilt that an error explains: so many radians, and the angle of so many times its scatter at the body's radius. */
const EXPLAINED_TILT = { least: 0.05, spreads: 2 };

/** The piles of so many samples are kept. Later ones are made again for each grasp. */
const MAX_KEPT = 16_384;

export interface Pile {
  /** Of the objects and their surroundings. */
  readonly poses: readonly (Pose & Pick<WorldBody, 'rollingResistance'>)[];
  /** `restless` if it was still moving when its time was up, and `inconsistent` if its bodies could not be parted. */
  readonly state: 'resting' | 'restless' | 'inconsistent';
}

/** An attempt that starts from its pile. */
export interface SettledAttempt extends Attempt {
  readonly pile?: Pick<Pile, 'state'> & {
    /** In metres: how far settling moved the object's centre of mass. */
    readonly shift: number;
  };
}

type Bodies = readonly WorldBody[];

interface Run {
  readonly bodies: Bodies;
  readonly seconds: number;
  readonly stillSteps: number;
  /** By body: whether to search for the least rolling resistance that holds it. */
  readonly searched?: readonly boolean[];
}

/** Asks for runs one by one, so that those of many piles can be simulated together. */
type Procedure<Result> = Generator<Run, Result, Pile>;

const placed = (bodies: Bodies, poses: Pile['poses']): Bodies =>
  bodies.map((body, i) => ({ ...body, ...poses[i] }));

/** Scaled about its centre of mass. */
function resized(body: WorldBody, factor: number): WorldBody {
  const centerOfMass = scale(body.centerOfMass, factor);
  const position = subtract(transformPoint(body, body.centerOfMass), rotate(body.orientation, centerOfMass));
  return { ...body, position, centerOfMass, stretch: scale(body.stretch, factor) };
}

export class Piles {
  private readonly known = new Map<string, Promise<Pile>>();

  constructor(
    private readonly simulator: Simulator,
    private readonly setup: Setup,
    private readonly model: GraspModel,
  ) {}

  /** Gives back the attempts with their bodies settled, if the task has them settle. */
  async settle(attempts: readonly Attempt[], signal?: AbortSignal): Promise<readonly SettledAttempt[]> {
    if (!this.model.settles) return attempts;
    const { firstOfHand } = this.setup;
    const piles = await this.pilesOf(attempts, signal);
    return attempts.map((attempt, i) => {
      const [{ world, object }, { poses, state }] = [attempt, piles[i]];
      const bodies = [
        ...placed(world.bodies.slice(0, firstOfHand), poses),
        ...world.bodies.slice(firstOfHand),
      ];
      const shift = shiftOf(world.bodies[object], poses[object]);
      return { ...attempt, world: { ...world, bodies }, hasHolds: true, pile: { state, shift } };
    });
  }

  private async pilesOf(attempts: readonly Attempt[], signal: AbortSignal | undefined): Promise<Pile[]> {
    const { known } = this;
    const byKey = new Map(attempts.map((attempt) => [attempt.pileKey ?? '', attempt]));
    const missing = [...byKey].filter(([key]) => !known.has(key));
    const made = this.runAll(
      missing.map(([, attempt]) => this.pileOf(attempt)),
      signal,
    );
    const own = new Map(missing.map(([key], i) => [key, made.then((piles) => piles[i])]));
    for (const [key, pile] of own) {
      if (known.size < MAX_KEPT) known.set(key, pile);
      pile.catch(() => known.delete(key));
    }
    // The batch that was making a pile may be cancelled while this one goes on.
    const shared = (attempt: Attempt): Promise<Pile> =>
      Promise.resolve(known.get(attempt.pileKey ?? '') ?? Promise.reject()).catch(async () => {
        signal?.throwIfAborted();
        return (await this.pilesOf([attempt], signal))[0];
      });
    return Promise.all(attempts.map((attempt) => own.get(attempt.pileKey ?? '') ?? shared(attempt)));
  }

  private *pileOf({ world, seenAtRest }: Attempt): Procedure<Pile> {
    // Keyframed bodies wait at their first pose.
    const drawn = world.bodies
      .slice(0, this.setup.firstOfHand)
      .map((body) => ({ ...body, keyframes: body.keyframes.map(() => body.keyframes[0]) }));
    const parted = yield* this.part(drawn);
    if (parted.state === 'inconsistent') return parted;
    return yield* this.sink(placed(drawn, parted.poses), seenAtRest);
  }

  private *part(drawn: Bodies): Procedure<Pile> {
    const { loose, protocol } = this.setup;
    const variances = this.model.scatter().bodies.map((moments) => spreadOf(moments) ** 2);
    const greatest = Math.max(...loose.map((body) => variances[body]));
    const weightless = this.changeLoose(drawn, (body, i) => {
      const mass = greatest > 0 ? Math.min(MAX_MASS_RATIO, greatest / variances[i]) : 1;
      const inertia = scaleMatrix(body.inertia, (ROTARY_WEIGHT * mass) / body.mass);
      return { ...body, mass, inertia, force: scale(protocol.gravity, -mass) };
    });
    let pile = yield { ...RUNS.parting, bodies: weightless };
    if (pile.state !== 'inconsistent') return pile;
    let [bodies, size] = [weightless, 1];
    for (const next of GROWTH) {
      bodies = this.changeLoose(bodies, (body) => resized(body, next / size));
      pile = yield { ...RUNS.parting, bodies };
      [bodies, size] = [placed(bodies, pile.poses), next];
    }
    return pile;
  }

  private *sink(parted: Bodies, seenAtRest: readonly boolean[]): Procedure<Pile> {
    const { bodies: topology, loose, protocol } = this.setup;
    const scatter = this.model.scatter().bodies;
    const explained = (body: number): number =>
      EXPLAINED_TILT.least +
      (EXPLAINED_TILT.spreads * spreadOf(scatter[body])) / topology[body].collider.radius;
    const held = new Set<number>();
    // A pair has the geometric mean of its bodies' resistances, so where some are held the others state none.
    const resistanceOf = (i: number) =>
      held.has(i) ? RESTING_RESISTANCE.greatest : held.size > 0 ? undefined : ROLLING_RESISTANCE;
    const withHolds = (bodies: Bodies): Bodies =>
      this.changeLoose(bodies, (body, i) =>
        seenAtRest[i] ? { ...body, rollingResistance: resistanceOf(i) } : body,
      );
    const damped = this.changeLoose(parted, (body) => ({
      ...body,
      restitution: 0,
      linearDamping: DAMPING,
      angularDamping: DAMPING,
    }));

    let [bodies, runs, isSearched] = [withHolds(damped), 0, false];
    for (;;) {
      const pile = yield { ...RUNS.sinking, bodies };
      const moving = loose.filter((i) => travelOf(bodies[i], pile.poses[i], topology[i]) > UNMOVED);
      const mayHold = (i: number): boolean => seenAtRest[i] && !held.has(i) && !isSearched;
      const rolling = loose.filter(
        (i) => mayHold(i) && tiltOf(parted[i], pile.poses[i], protocol.up) > explained(i),
      );
      [bodies, runs] = [placed(bodies, pile.poses), runs + 1];
      if (rolling.length > 0) {
        for (const body of rolling) held.add(body);
        [bodies, runs] = [withHolds(damped), 0];
      } else if (pile.state === 'resting' && moving.length === 0) {
        if (isSearched || held.size === 0) return pile;
        const searched = bodies.map((_, i) => held.has(i));
        [bodies, isSearched] = [placed(bodies, (yield { ...RUNS.searching, bodies, searched }).poses), true];
      } else if (runs >= 3 * RUNS_BEFORE_HOLD)
        return pile.state === 'resting' ? { ...pile, state: 'restless' } : pile;
      else if (runs === RUNS_BEFORE_HOLD && !isSearched) {
        for (const body of moving.filter(mayHold)) held.add(body);
        bodies = withHolds(bodies);
      }
    }
  }

  private changeLoose(bodies: Bodies, change: (body: WorldBody, index: number) => WorldBody): Bodies {
    return bodies.map((body, i) => (this.setup.bodies[i].motion === 'free' ? change(body, i) : body));
  }

  /** Takes procedures to their ends. The runs of one length that they wait for make a batch. */
  private async runAll(
    procedures: readonly Procedure<Pile>[],
    signal: AbortSignal | undefined,
  ): Promise<Pile[]> {
    const states = procedures.map((procedure) => procedure.next());
    for (;;) {
      const waiting = states.flatMap((state, i) => (state.done ? [] : { run: state.value, i }));
      if (waiting.length === 0) return states.flatMap((state) => (state.done ? state.value : []));
      const seconds = Math.min(...waiting.map(({ run }) => run.seconds));
      const batch = waiting.filter(({ run }) => run.seconds === seconds);
      const piles = await this.simulate(
        batch.map(({ run }) => run),
        signal,
      );
      for (const [k, { i }] of batch.entries()) states[i] = procedures[i].next(piles[k]);
    }
  }

  /** The runs must be equally long. Each starts from rest. */
  private async simulate(runs: readonly Run[], signal: AbortSignal | undefined): Promise<Pile[]> {
    const { simulator, setup, model } = this;
    const waiting = model.waiting();
    const ofHand = waiting.world.bodies.slice(setup.firstOfHand);
    const origin = model.nominal[0].position;
    const worlds = runs.map(({ bodies, stillSteps, searched = [] }) => {
      const world = { ...waiting.world, bodies: [...bodies, ...ofHand] };
      return {
        world,
        origin,
        contents: attemptContents(setup, { ...waiting, world, seenAtRest: searched }, origin, stillSteps),
      };
    });
    const { timestep } = setup.protocol;
    const steps = Math.max(Math.round(runs[0].seconds / timestep), MIN_STEPS);
    const schedule = { duration: steps * timestep, timestep, sleep: false };
    return (await simulator.simulate(worlds, schedule, signal)).map(({ outputs }, i): Pile => {
      const [states, { bodies, searched = [] }] = [outputs.states(), runs[i]];
      const isValid = states.every(Number.isFinite);
      const poses = bodies.map((start, body) => {
        const { position, orientation } = isValid ? bodyStateAt(states, body * STATE_SIZE) : start;
        const found = searched[body] ? outputs.record(resting, body).resistance : start.rollingResistance;
        return { position, orientation, rollingResistance: found === UNSPECIFIED ? undefined : found };
      });
      const isApart = isValid && outputs.record(settling).overlap <= MAX_OVERLAP;
      return { poses, state: outputs.halt === 'asleep' ? 'resting' : isApart ? 'restless' : 'inconsistent' };
    });
  }
}
