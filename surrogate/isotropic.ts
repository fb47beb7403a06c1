/**
 * The surrogate of Meißenhelter, Weller and Zachmann, "Uncertain Physics for Robot Simulation in a Game Engine"
 * (section II-B). It rolls out the mean inputs, and carries two isotropic standard deviations for each body: one of
 * position and one of velocity.
 */

import { InputError } from '../engine/errors.ts';
import type { Backend } from '../engine/kernel/backend.ts';
import { encodeRows } from '../engine/kernel/binding.ts';
import {
  arcsine,
  type Float,
  float,
  type HostOf,
  sine,
  Vec3,
  vec3,
  worldArray,
} from '../engine/kernel/index.ts';
import type { Rows } from '../engine/math/symmetric.ts';
import { dot, scale, subtract, type Vector, ZERO } from '../engine/math/vector.ts';
import type { Model } from '../engine/model.ts';
import { type Observer, observedBy } from '../engine/physics/rigid/controller.ts';
import { dampedChange } from '../engine/physics/rigid/integrate.ts';
import type { Pair } from '../engine/physics/rigid/pairs.ts';
import { featuresOf } from '../engine/physics/rigid/plan.ts';
import { forEachBody, properties, twists } from '../engine/physics/rigid/state.ts';
import { rolloutOf } from '../engine/simulation/rollouts.ts';
import { Simulator } from '../engine/simulation/simulator.ts';
import type { Schedule, Topology, World, WorldBody } from '../engine/world.ts';
import { centerOfMassOf } from '../engine/world.ts';
import { type Prediction, type Query, type Surrogate, statesAt } from './surrogate.ts';
import { fieldsOf, isOrientation, linearInputs } from './variates.ts';
import { findNearMisses, REMEDY } from './warnings.ts';

/**
 * The half-angle of the cone in which an uncertain contact's normal lies (their figure 1). Spheres touch when their
 * centres are r_AB = r_A + r_B apart, so a sideways offset of σ_AB = √(σ_A² + σ_B²) tilts the normal by asin(σ_AB /
 * r_AB). From σ_AB = r_AB on, the angle is 90°.
 */
export const coneAngle = (radii: Float, sigmaA: Float, sigmaB: Float): Float =>
  arcsine(sigmaA.squared().add(sigmaB.squared()).sqrt().div(radii).min(1));

/** By body. Flags are 0 or 1. */
const deviations = worldArray('deviations', {
  /** σ_x and σ_v, along any axis. */
  position: float,
  velocity: float,
  /** The sum of the cone angles of this step's contacts, and the mean velocity before they acted. */
  cone: float,
  incoming: vec3,
  touched: float,
  /** Whether σ_v was clamped before any contact, while all of it still came from the scene. */
  wasClamped: float,
});

/** Constant forces shift every outcome alike, so of all forces only damping changes σ_v. */
function dampDeviations(timestep: Float): void {
  forEachBody('free', (body) => {
    const { velocity } = deviations.get(body);
    const change = dampedChange(
      timestep,
      new Vec3(velocity, 0, 0),
      Vec3.ZERO,
      properties.get(body).linearDamping,
    );
    deviations.set(body, { velocity: velocity.add(change.x), cone: 0, incoming: twists.get(body).velocity });
  });
}

function widenCones({ first, second }: Pair, radii: Float): void {
  const angle = coneAngle(radii, deviations.get(first).position, deviations.get(second).position);
  for (const body of [first, second])
    deviations.set(body, { cone: deviations.get(body).cone.add(angle), touched: 1 });
}

/**
 * Symplectic Euler. The contacts have changed the velocity by Δv: impulse over mass, or force × timestep over mass.
 * Tilted to the side of the cone, that has a tangential part ‖Δv‖ sin α.
 */
function advanceDeviations(timestep: Float): void {
  forEachBody('free', (body) => {
    const { position, velocity, cone, incoming, touched, wasClamped } = deviations.get(body);
    const mean = twists.get(body).velocity;
    const tangential = mean
      .sub(incoming)
      .length()
      .mul(sine(cone.min(Math.PI / 2)));
    const grown = velocity.add(tangential);
    const clamped = grown.min(mean.length());
    deviations.set(body, {
      position: position.add(clamped.mul(timestep)),
      velocity: clamped,
      wasClamped: clamped.lt(grown).and(touched.eq(0)).select(1, wasClamped),
    });
  });
}

const DEVIATION_OBSERVER: Observer = {
  record: deviations,
  afterForces: dampDeviations,
  onOverlap: widenCones,
  afterStep: advanceDeviations,
};

export interface IsotropicInputs {
  /** By body: σ_x and σ_v. */
  readonly sigmas: readonly { readonly position: number; readonly velocity: number }[];
  readonly warnings: readonly string[];
}

/** A covariance that is within this share of a multiple of the identity counts as isotropic. */
const ISOTROPY_TOLERANCE = 1e-3;

/** In m or m/s. A smaller standard deviation is the rounding of a difference. */
const NOISE = 1e-10;

const AXES = [0, 1, 2];

/** The isotropic fit, with variance trace/3, of the covariance that has these columns as its factor. */
function isotropicFit(columns: readonly Vector[]): { sd: number; exact: boolean } {
  const variance = columns.reduce((sum, column) => sum + dot(column, column), 0) / 3;
  const misfit = (i: number, j: number): number =>
    Math.abs(columns.reduce((sum, column) => sum + column[i] * column[j], i === j ? -variance : 0));
  return {
    sd: Math.sqrt(variance),
    exact: AXES.every((i) => AXES.every((j) => misfit(i, j) <= ISOTROPY_TOLERANCE * variance)),
  };
}

function isotropicInputs(model: Model): IsotropicInputs {
  const { directions } = linearInputs(model);
  const fields = directions.map(({ parameters }) => fieldsOf(parameters));
  const kept = new Set<string>();
  const warnings: string[] = [];

  function sigmaOf(field: string, body: number, quantity: (body: WorldBody) => Vector): number {
    kept.add(field);
    const { sd, exact } = isotropicFit(
      directions
        .filter((_, variate) => fields[variate].includes(field))
        .map(({ ahead, behind, gain }) =>
          scale(subtract(quantity(ahead.bodies[body]), quantity(behind.bodies[body])), gain),
        ),
    );
    if (sd <= NOISE) return 0;
    if (!exact)
      warnings.push(
        `${field} is not equally uncertain in all directions. The method isotropic gives it a standard deviation of ${Number(sd.toPrecision(3))} in each. ${REMEDY}`,
      );
    return sd;
  }

  const sigmas = model.bodies.map(({ name }, body) => {
    // Of the centre of mass, since an uncertain rotation about it moves the origin too.
    const position = sigmaOf(`${name}.position`, body, centerOfMassOf);
    const velocity = sigmaOf(`${name}.velocity`, body, (state) => state.velocity);
    if (position > 0 && velocity > 0)
      warnings.push(
        `${name}.position and ${name}.velocity are both uncertain. The method isotropic adds their standard deviations rather than their variances, which overstates the spread by up to 41%. ${REMEDY}`,
      );
    return { position, velocity };
  });

  const stated = directions.flatMap(({ parameters, rotationSd }) =>
    rotationSd > 0 ? parameters.filter(isOrientation) : parameters,
  );
  const leftOut = fieldsOf(stated).filter((field) => !kept.has(field));
  if (leftOut.length > 0)
    warnings.push(
      `${leftOut.join(', ')}: taken at the mean, since the method isotropic has uncertain positions and velocities only. ${REMEDY}`,
    );
  return { sigmas, warnings };
}

type Deviations = HostOf<typeof deviations.layout>;

/** Diagonal, and zero for orientation and angular velocity. */
function covarianceOf(bodies: readonly Deviations[]): Rows {
  const sds = bodies.flatMap(({ position, velocity }) =>
    [position, 0, velocity, 0].flatMap((sd) => [sd, sd, sd]),
  );
  return sds.map((sd, i) => sds.map((_, j) => (i === j ? sd * sd : 0)));
}

async function predict(simulator: Simulator, hasContact: boolean, query: Query): Promise<Prediction> {
  const { model, schedule, signal } = query;
  const count = model.bodies.length;
  const inputs = isotropicInputs(model);
  const contents = [
    encodeRows(
      deviations,
      inputs.sigmas.map((sigmas) => ({ ...sigmas, cone: 0, incoming: ZERO, touched: 0, wasClamped: 0 })),
    ),
  ];

  async function rollOut(worlds: readonly World[], timing: Schedule) {
    const initial = (await simulator.initialize(worlds, timing)).map((world) => ({ ...world, contents }));
    return (await simulator.simulate(initial, timing, signal)).map((simulated) => {
      const { outputs } = simulated;
      const history = outputs.stops.map((_, stop) => outputs.byBody(deviations, stop));
      const end = history[outputs.lastStop];
      const touched = end.map((body) => body.touched !== 0);
      return { rollout: rolloutOf(simulated), history, end, touched };
    });
  }

  const [{ rollout, history, end, touched }] = await rollOut([linearInputs(model).mean], schedule);
  if (rollout.status !== 'ok')
    return { distributions: history.map(() => undefined), rollouts: [rollout], warnings: inputs.warnings };

  const clampWarnings = model.bodies
    .filter((_, body) => end[body].wasClamped !== 0)
    .map(
      ({ name }) =>
        `${name}.velocity is more uncertain than the body is fast, and the method isotropic cuts its standard deviation down to the mean speed. ${REMEDY}`,
    );
  const misses = hasContact
    ? await findNearMisses(model, touched, (worlds) => rollOut(worlds, { ...schedule, every: undefined }))
    : { rollouts: [], warnings: [] };
  return {
    distributions: history.map((bodies, stop) => ({
      mean: statesAt(rollout, stop, count),
      covariance: covarianceOf(bodies),
    })),
    rollouts: [rollout, ...misses.rollouts],
    warnings: [...inputs.warnings, ...clampWarnings, ...misses.warnings],
  };
}

/** It is single-threaded on the CPU, since it simulates only a few worlds. */
export async function openIsotropic(topology: Topology, backend: Backend): Promise<Surrogate> {
  const { contact } = featuresOf(topology);
  if (contact === 'implicit')
    throw new InputError({
      field: 'contact',
      problem: 'the method isotropic takes its cones from inner spheres, which implicit contact does not use',
      remedy: 'Give "contact: impulse" or "contact: penalty", or use the method mixture',
    });
  const simulator = await Simulator.open(topology, backend.singleThreaded(), {
    controller: observedBy(DEVIATION_OBSERVER),
  });
  return {
    watch: () => simulator.watch(),
    predict: (query) => predict(simulator, contact !== 'none', query),
    dispose: () => simulator.dispose(),
  };
}
