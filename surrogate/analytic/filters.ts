/** Runs filters, and reads their Gaussians. */
import { CHART_SIZE } from '../../engine/chart.ts';
import { type Backend, deviceAmong } from '../../engine/kernel/backend.ts';
import { Dense } from '../../engine/math/dense.ts';
import { quaternionAt, rotate } from '../../engine/math/rotation.ts';
import type { Rows } from '../../engine/math/symmetric.ts';
import { cross, vectorAt } from '../../engine/math/vector.ts';
import type { Simulated } from '../../engine/simulation/batch.ts';
import { type DeviceUse, useOf } from '../../engine/simulation/devices.ts';
import { Simulator } from '../../engine/simulation/simulator.ts';
import { STATE_OFFSETS } from '../../engine/state.ts';
import { type Rollout, STATE_SIZE, type Topology } from '../../engine/world.ts';
import { drawAt, type Node, outcomeOf, runWorlds } from '../mixture/nodes.ts';
import type { Query } from '../surrogate.ts';
import { reportedColumns } from './covariance.ts';
import { filterOptions } from './program.ts';
import type { Split } from './split.ts';

/** A simulator's memory is laid out for a number of columns, so there is one for each number that a query has needed. */
export class FilterSimulators {
  private readonly opened = new Map<number, Promise<Simulator>>();
  private readonly ready: Simulator[] = [];

  constructor(
    private readonly topology: Topology,
    private readonly backend: Backend,
  ) {}

  for({ columnCount }: Split): Promise<Simulator> {
    const simulator =
      this.opened.get(columnCount) ??
      Simulator.open(this.topology, this.backend, filterOptions(this.topology, columnCount)).then((own) => {
        this.ready.push(own);
        return own;
      });
    this.opened.set(columnCount, simulator);
    return simulator;
  }

  /** Of all of them. One that is opened later tells of its whole life. */
  watch(): DeviceUse {
    const watched = this.ready.map((simulator) => simulator.watch());
    return useOf(() => {
      const uses = [...watched, ...this.ready.slice(watched.length)];
      return { ...deviceAmong(uses), warnings: [...new Set(uses.flatMap(({ warnings }) => warnings))] };
    });
  }

  async dispose(): Promise<void> {
    for (const result of await Promise.allSettled(this.opened.values()))
      if (result.status === 'fulfilled') await result.value.dispose();
  }
}

/** A row for each column of the covariance. The chart has a shape's origin x − Rc, which moves by δx − δθ × Rc. */
function spreadAt({ initial, outputs }: Simulated, { states }: Rollout, stop: number, count: number): Dense {
  const { bodies } = initial.world;
  const spread = new Dense(count, bodies.length * CHART_SIZE);
  const [{ data }, words] = [spread, outputs.words(reportedColumns, stop)];
  for (let i = 0; i < data.length; i++) data[i] = words[i];
  for (let body = 0; body < bodies.length; body++) {
    const orientation = quaternionAt(
      states,
      (stop * bodies.length + body) * STATE_SIZE + STATE_OFFSETS.orientation,
    );
    const arm = rotate(orientation, bodies[body].centerOfMass);
    for (let at = body * CHART_SIZE; at < data.length; at += spread.columns) {
      const turned = cross(vectorAt(data, at + 3), arm);
      for (let axis = 0; axis < 3; axis++) data[at + axis] -= turned[axis];
    }
  }
  return spread;
}

/**
 * The filters at points along the active axes, which have the inputs' covariance before the split narrows them. They have no
 * weight yet, and only a cubature needs the points' `levels`.
 */
export async function runFilters(
  simulator: Simulator,
  query: Query,
  split: Split,
  points: Dense,
  levels: Rows = [],
): Promise<Node[]> {
  const { model } = query;
  const drawn = drawAt(model, split.narrowed(points), split.axes);
  const scores = split.narrowed(drawn.scores, -1);
  const worlds = drawn.values.map((values) => model.world(values));
  return (await runWorlds(simulator, query, worlds, split.contents)).map((simulated, i) => {
    const { rollout, histories, touched } = outcomeOf(simulated);
    const spreads = histories.map((_, stop) => spreadAt(simulated, rollout, stop, split.columnCount));
    return {
      weight: 0,
      levels: levels[i] ?? [],
      point: points.row(i),
      scores: scores.row(i),
      rollout,
      histories,
      touched,
      spreads,
    };
  });
}
