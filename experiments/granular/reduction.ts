/**
 * Redundant contacts, as in Heyn, "Simulation of Tracked Vehicles on Granular Terrain": a grid of 20 × 20 spheres on a
 * plane, whose 400 contacts are thinned to a random eight as there, or to the corners of their patch as Galton does.
 */

import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { fromRotationVector, rotate } from '../../engine/math/rotation.ts';
import { angleBetween, norm, type Vector, vectorAt } from '../../engine/math/vector.ts';
import type { Reduction } from '../../engine/physics/collision/candidates.ts';
import { TOLERANCE } from '../../engine/physics/collision/collider.ts';
import { featuresOf } from '../../engine/physics/rigid/plan.ts';
import { rigidProgram } from '../../engine/physics/rigid/step.ts';
import { STATE_OFFSETS } from '../../engine/state.ts';
import { type Rollout, STATE_SIZE } from '../../engine/world.ts';
import { compileScene } from '../../scene/compile.ts';
import { unionCollider } from '../../spherepack/collision/build.ts';
import { boxMesh } from '../../spherepack/geometry/primitives.ts';
import { solidOf } from '../../spherepack/solid.ts';
import type { Scene } from '../../src/index.ts';
import { openSimulator } from '../../src/run/backend.ts';
import { atMost, type Conditions, type Findings, meanOf } from '../experiment.ts';
import { GRAVITY } from './beads.ts';

const [SIDE, RADIUS] = [20, 0.005];
const SIZE: Vector = [2 * RADIUS * SIDE, 2 * RADIUS * SIDE, 2 * RADIUS];
/** From the grid's middle to its outermost centres. */
const HALF_SPAN = (SIDE - 1) * RADIUS;
const [FRICTION, TIMESTEP, DURATION] = [0.5, 0.004, 0.5];
const UP: Vector = [0, 0, 1];

/** The plane's slope in radians, which is less than the angle of friction, and the starting speed along x in m/s. */
const CASES = {
  resting: { slope: 0, speed: 0 },
  tilted: { slope: 0.35, speed: 0 },
  sliding: { slope: 0, speed: 2 },
} as const;
type Case = (typeof CASES)[keyof typeof CASES];

const gridCollider = () =>
  unionCollider(solidOf(boxMesh(SIZE)), {
    spheres: Array.from({ length: SIDE * SIDE }, (_, i) => ({
      center: [2 * RADIUS * (i % SIDE) - HALF_SPAN, 2 * RADIUS * Math.floor(i / SIDE) - HALF_SPAN, 0],
      radius: RADIUS,
      outward: [0, 0, -1],
    })),
    surfaceGap: { mean: 0, max: 0 },
  });

/** The box gives the grid its mass. Gravity is tilted in place of the plane. */
const sceneOf = ({ slope, speed }: Case): Scene => ({
  duration: DURATION,
  timestep: TIMESTEP,
  sleep: false,
  gravity: [GRAVITY * Math.sin(slope), 0, -GRAVITY * Math.cos(slope)],
  bodies: [
    {
      name: 'grid',
      shape: { type: 'box', size: [...SIZE] },
      position: [0, 0, RADIUS],
      velocity: [speed, 0, 0],
      friction: FRICTION,
    },
    { name: 'floor', shape: { type: 'plane' } },
  ],
});

const stoppingDistance = (speed: number): number => speed ** 2 / (2 * FRICTION * GRAVITY);

/** In metres and radians: how far from where it should be the grid ends, and the most that it tips and sinks. */
function errorsOf({ states }: Rollout, { speed }: Case) {
  const path = Array.from({ length: states.length / (2 * STATE_SIZE) }, (_, step) => {
    const state = states.subarray(2 * STATE_SIZE * step);
    const [w, x, y, z] = state.subarray(STATE_OFFSETS.orientation);
    const position = vectorAt(state, STATE_OFFSETS.position);
    const up = rotate({ w, x: -x, y: -y, z: -z }, UP);
    const lowest = position[2] - RADIUS - HALF_SPAN * (Math.abs(up[0]) + Math.abs(up[1]));
    return { position, tilt: angleBetween(up, UP), overlap: -lowest };
  });
  const [x, y] = path[path.length - 1].position;
  return {
    drift: Math.hypot(x - stoppingDistance(speed), y),
    rocking: Math.max(...path.map(({ tilt }) => tilt)),
    overlap: Math.max(0, ...path.map(({ overlap }) => overlap)),
  };
}

async function measure(reductionMethod: Reduction, { quick, seed, signal }: Conditions) {
  const started = performance.now();
  const { model } = await compileScene(sceneOf(CASES.resting), { signal });
  const [grid, floor] = model.bodies;
  const topology = { contact: model.contact, bodies: [{ ...grid, collider: gridCollider() }, floor] };
  const samples = quick ? 64 : 512;
  const program = rigidProgram({ ...featuresOf(topology), reductionMethod });
  const simulator = await openSimulator(topology, { backend: 'cpu', threads: 1, samples }, { program });
  const prepareSeconds = (performance.now() - started) / 1000;

  async function rowOf(name: string, setting: Case) {
    const { model: posed } = await compileScene(sceneOf(setting), { signal });
    const nominal = posed.world(posed.nominal);
    // The grid's heading changes nothing that is measured, and gives each sample its own subsets.
    const worlds = Array.from({ length: samples }, (_, i) => {
      const orientation = fromRotationVector([0, 0, 2 * Math.PI * randomUniform(keyOf(seed, 'heading'), i)]);
      return { ...nominal, bodies: [{ ...nominal.bodies[0], orientation }, nominal.bodies[1]] };
    });
    const rollouts = await simulator.rollOut(worlds, { ...posed.schedule, every: 1 }, signal);
    const errors = rollouts.map((rollout) => errorsOf(rollout, setting));
    // Timed apart, since recording every step costs more than taking it.
    const timedFrom = performance.now();
    await simulator.rollOut(worlds, posed.schedule, signal);
    return {
      case: name,
      reduction: reductionMethod,
      'drift (mm)': 1000 * meanOf(errors.map(({ drift }) => drift)),
      'rocking (mrad)': 1000 * meanOf(errors.map(({ rocking }) => rocking)),
      'overlap (mm)': 1000 * meanOf(errors.map(({ overlap }) => overlap)),
      'ms a rollout': (performance.now() - timedFrom) / samples,
    };
  }

  try {
    const rows = [];
    for (const [name, setting] of Object.entries(CASES)) rows.push(await rowOf(name, setting));
    return { rows, prepareSeconds };
  } finally {
    await simulator.dispose();
  }
}

/** Always on one CPU thread, so that the times compare. */
export async function contactReduction(conditions: Conditions): Promise<Findings> {
  conditions.announce('redundant contacts');
  const ours = await measure('patches', conditions);
  const random = await measure('random', conditions);
  const worst = ({ rows }: typeof ours, column: 'drift (mm)' | 'rocking (mrad)' | 'overlap (mm)'): number =>
    Math.max(...rows.map((row) => row[column]));
  const slop = Number((1000 * TOLERANCE.slop * norm(SIZE)).toPrecision(3));
  return {
    checks: [
      atMost('drift of a grid of spheres, mm', worst(ours, 'drift (mm)'), slop),
      atMost('overlap of a grid of spheres, mm', worst(ours, 'overlap (mm)'), slop),
      atMost(
        'its rocking, over that with a random subset',
        worst(ours, 'rocking (mrad)') / worst(random, 'rocking (mrad)'),
        1,
      ),
    ],
    tables: { reduction: ours.rows.flatMap((row, i) => [row, random.rows[i]]) },
    figures: {},
    warnings: [],
    prepareSeconds: ours.prepareSeconds + random.prepareSeconds,
  };
}
