/** The filters' program: the engine's step, with one filter in each SIMD lane, and the memory that filters add to a world. */
import { type Float, type Int, when } from '../../engine/kernel/index.ts';
import { type Controller, KEYFRAMES, type Observer } from '../../engine/physics/rigid/controller.ts';
import { hasIslands, isAsleep, nodeOf } from '../../engine/physics/rigid/islands.ts';
import { type Extension, featuresOf } from '../../engine/physics/rigid/plan.ts';
import { forEachBody } from '../../engine/physics/rigid/state.ts';
import type { SimulatorOptions } from '../../engine/simulation/simulator.ts';
import type { Topology } from '../../engine/world.ts';
import { PARTNER_OBSERVER } from '../mixture/nodes.ts';
import { coastingProgram } from './coasting.ts';
import {
  catchUpIfTurned,
  columns,
  driftFlight,
  filterSettings,
  kickFlight,
  parameterColumns,
  reportColumns,
  reportedColumns,
  startFlight,
} from './covariance.ts';
import { collideFilter, contactColumns, delays, MAX_SPHERE_PAIRS, spherePairs } from './spheres.ts';
import { filterThroughSurfaces } from './surfaces.ts';

/** Symplectic Euler, for `impulse` and `penalty` contact. */
const AMONG_SPHERES: Observer = {
  afterForces: (timestep) => forEachBody('free', (body) => kickFlight(body, timestep)),
  afterStep: (timestep) =>
    forEachBody('free', (body) => {
      driftFlight(body, timestep);
      catchUpIfTurned(body);
    }),
};

/** Half a kick to each side of the drift, so that a column's velocity belongs to the time of its pose. */
function leapfrogFlight(body: Int, substep: Float): void {
  kickFlight(body, substep.mul(0.5));
  driftFlight(body, substep);
  kickFlight(body, substep.mul(0.5));
  catchUpIfTurned(body);
}

const AMONG_SURFACES: Observer = {
  afterSolve: filterThroughSurfaces,
  afterStep: (substep) =>
    forEachBody('free', (body) =>
      when(!hasIslands.get() || isAsleep(nodeOf(body)).not(), () => leapfrogFlight(body, substep)),
    ),
};

function controllerOf({ contact }: Topology): Controller {
  return {
    ...KEYFRAMES,
    name: 'assumed-density filter',
    observer: { ...PARTNER_OBSERVER, ...(contact === 'implicit' ? AMONG_SURFACES : AMONG_SPHERES) },
    collide: collideFilter,
    start: () => forEachBody('free', startFlight),
    beforeRead: reportColumns,
  };
}

/** For filters with so many columns. */
export function filterOptions(topology: Topology, columnCount: number): SimulatorOptions {
  const rows = topology.bodies.length * columnCount;
  const controller = controllerOf(topology);
  const program = coastingProgram(featuresOf(topology), controller);
  const extension: Extension = {
    records: [[reportedColumns, rows]],
    inputs: [
      [filterSettings, 1],
      [columns, rows],
      [parameterColumns, rows],
    ],
    arrays: [
      [spherePairs, MAX_SPHERE_PAIRS],
      [contactColumns, columnCount],
      [delays, columnCount],
    ],
  };
  return { controller, extension, ...(program && { program }) };
}
