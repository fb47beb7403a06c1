/** The rollout of a scene's mean inputs, and its first-order response to each variate. */

import type { Backend } from '../engine/kernel/backend.ts';
import { withTangents } from '../engine/kernel/binding.ts';
import { scale, subtract } from '../engine/math/vector.ts';
import type { Model } from '../engine/model.ts';
import type { Capacity } from '../engine/physics/capacity.ts';
import { originOf, type WorldOutputs } from '../engine/physics/rigid/codec.ts';
import { observedBy, TOUCH_OBSERVER, touches } from '../engine/physics/rigid/controller.ts';
import { chartTangent, rigidDerivative } from '../engine/physics/rigid/derivative.ts';
import { featuresOf } from '../engine/physics/rigid/plan.ts';
import { type Features, rigidProgram } from '../engine/physics/rigid/step.ts';
import { rolloutOf } from '../engine/simulation/rollouts.ts';
import { Simulator } from '../engine/simulation/simulator.ts';
import { type Rollout, recordedSteps, type Schedule, type Topology, type World } from '../engine/world.ts';
import { linearInputs } from './variates.ts';
import type { ContactProbe } from './warnings.ts';

export interface Response {
  /** Of the mean inputs. */
  readonly rollout: Rollout;
  /**
   * By recorded time, then in the order of `model.variates`: the response to one standard deviation, in the
   * coordinates of engine/chart.ts. Through contact it may overflow, and so need not be finite.
   */
  readonly columns: readonly (readonly Float64Array[])[];
  /** By body: whether it touched another. */
  readonly touched: readonly boolean[];
}

const touchedIn = (outputs: WorldOutputs): boolean[] =>
  outputs.byBody(touches).map(({ touched }) => touched !== 0);

export class Sensitivity {
  constructor(
    readonly simulator: Simulator,
    /** Whether the bodies can meet at all. */
    readonly hasContact: boolean,
  ) {}

  /** Forward-mode differentiation: one world for each variate, all equal except for their tangents. */
  async respond(model: Model, schedule: Schedule, signal?: AbortSignal): Promise<Response> {
    const { mean, directions } = linearInputs(model);
    const origin = originOf(model, mean);
    const { simulator } = this;
    const encode = (world: World): number[] =>
      simulator.encode({ world, origin, contents: [] }, schedule, true);
    const inputs = encode(mean);
    const tangents = directions.map(({ ahead, behind, gain }) => {
      const start = encode(behind);
      return encode(ahead).map((end, i) => (end - start[i]) * gain);
    });
    const worlds = (tangents.length > 0 ? tangents : [inputs.map(() => 0)]).map((tangent) => ({
      ...{ world: mean, origin, contents: [] },
      inputs: withTangents(simulator.layout, inputs, tangent),
    }));
    const simulated = await simulator.simulate(worlds, { ...schedule, sleep: false }, signal);

    const centerShifts = directions.map(({ ahead, behind, gain }) =>
      ahead.bodies.map((body, i) => scale(subtract(body.centerOfMass, behind.bodies[i].centerOfMass), gain)),
    );
    return {
      rollout: rolloutOf(simulated[0]),
      columns: recordedSteps(schedule).map((_, stop) =>
        centerShifts.map((shifts, variate) => chartTangent(simulated[variate].outputs, stop, mean, shifts)),
      ),
      touched: touchedIn(simulated[0].outputs),
    };
  }

  /** Rolls other worlds out without tangents, to see which of their bodies touch. */
  async probe(worlds: readonly World[], schedule: Schedule, signal?: AbortSignal): Promise<ContactProbe[]> {
    const { simulator } = this;
    const initial = (await simulator.initialize(worlds, schedule)).map((world) => {
      const inputs = simulator.encode(world, schedule);
      return { ...world, inputs: withTangents(simulator.layout, inputs, Array(inputs.length).fill(0)) };
    });
    return (await simulator.simulate(initial, schedule, signal)).map((simulated) => ({
      rollout: rolloutOf(simulated),
      touched: touchedIn(simulated.outputs),
    }));
  }

  dispose(): Promise<void> {
    return this.simulator.dispose();
  }
}

const FREE_FLIGHT = { contact: 'none', fields: [], meshPairs: false } as const;

export interface SensitivityOptions {
  /** If false, bodies pass through one another. */
  readonly contact?: boolean;
  /** The initial capacity for contacts. */
  readonly capacity?: Partial<Capacity>;
}

/** It is single-threaded on the CPU, since it simulates only a few worlds. */
export async function openSensitivity(
  topology: Topology,
  backend: Backend,
  { contact = true, capacity }: SensitivityOptions = {},
): Promise<Sensitivity> {
  const ofScene = featuresOf(topology);
  const features: Features = contact ? ofScene : { ...FREE_FLIGHT, isSecondOrder: ofScene.isSecondOrder };
  const controller = observedBy(TOUCH_OBSERVER);
  const program = rigidDerivative(rigidProgram(features, controller));
  const simulator = await Simulator.open(topology, backend.singleThreaded(), {
    controller,
    program,
    capacity,
  });
  return new Sensitivity(simulator, features.contact !== 'none');
}
