/**
 * A filter's covariance, and how it moves between contacts.
 *
 * The filter's mean is an ordinary world. Its covariance is held as a square root, P = Σ c cᵀ over a few columns c, each a
 * deviation of every body. It thus stays semidefinite in single precision, and costs in proportion to the number of
 * bodies. Each column starts as the answer to one uncertain input, and takes up some of the noise of impacts.
 */
import {
  Float,
  float,
  type Int,
  type Mat3,
  type Quat,
  quat,
  repeat,
  type SymbolicOf,
  struct,
  Vec3,
  vec3,
  when,
  worldArray,
} from '../../engine/kernel/index.ts';
import type { Twist } from '../../engine/physics/contact-law.ts';
import { dampedChange } from '../../engine/physics/rigid/integrate.ts';
import {
  counts,
  forAllBodies,
  hasMotion,
  poses,
  properties,
  twists,
  workingArray,
} from '../../engine/physics/rigid/state.ts';

/** Of one body's centre of mass, in the world's axes. `rotation` is a rotation vector that turns the mean. */
const Deviation = { position: vec3, rotation: vec3, velocity: vec3, spin: vec3 };
export const deviation = struct(Deviation);
export type Deviation = SymbolicOf<typeof deviation>;

/** These three have a row for each body in each column. The host writes the first two, and reads the last. */
export const columns = worldArray('columns', Deviation);
export const parameterColumns = worldArray('parameterColumns', {
  acceleration: vec3,
  friction: float,
  restitution: float,
});
export const reportedColumns = worldArray('reportedColumns', Deviation);

/** One row: how many columns there are, and by how many radians a body may turn in a look ahead. */
export const filterSettings = worldArray('filterSettings', { columnCount: float, lookAhead: float });

export const rowOf = (body: Int, column: Int): Int => column.mul(counts.get().bodies).add(body);

export const forEachColumn = (visit: (column: Int) => void): void =>
  repeat(filterSettings.get().columnCount.toInt(), visit);

/**
 * A body's free motion since its columns were last brought up to date, which spares them most steps. Translation is
 * linear, so four numbers carry it exactly: δx = travel·δv + fall·δa, and δv changes by gain·δa − loss·δv. `orientation`
 * and `spin` are the mean's at the start, and `spinLoss` is the share of angular momentum that damping has taken.
 */
const flights = workingArray('flights', 'body', {
  travel: float,
  fall: float,
  loss: float,
  gain: float,
  spinLoss: float,
  duration: float,
  orientation: quat,
  spin: vec3,
});

/** Heun's method carries a rotation's deviation, to about 1% over this many radians or time constants of damping. */
const MAX_PHASE = 0.2;

export function startFlight(body: Int): void {
  const [{ orientation }, { spin }] = [poses.get(body), twists.get(body)];
  flights.set(body, { travel: 0, fall: 0, loss: 0, gain: 0, spinLoss: 0, duration: 0, orientation, spin });
}

/** The velocity that a unit acceleration gives a body at rest. Damping takes that times its rate from any other. */
export const gainOver = (duration: Float, damping: Float): Float =>
  dampedChange(duration, Vec3.ZERO, Vec3.Z, damping).z;

/** As `kickBodies` does to the mean. */
export function kickFlight(body: Int, duration: Float): void {
  const { loss, gain, spinLoss } = flights.get(body);
  const { linearDamping, angularDamping } = properties.get(body);
  const added = gainOver(duration, linearDamping);
  const [lost, spinLost] = [added.mul(linearDamping), gainOver(duration, angularDamping).mul(angularDamping)];
  flights.set(body, {
    loss: loss.add(lost.sub(lost.mul(loss))),
    gain: gain.add(added.sub(lost.mul(gain))),
    spinLoss: spinLoss.add(spinLost.sub(spinLost.mul(spinLoss))),
  });
}

/** A drift that spans kicks has their `meanGain`, the mean over it of what `gainOver` would be. */
export function driftFlight(body: Int, time: Float, meanGain = Float.of(0)): void {
  const { travel, fall, loss, gain, duration } = flights.get(body);
  const reach = time.sub(meanGain.mul(time).mul(properties.get(body).linearDamping));
  flights.set(body, {
    travel: travel.add(reach.sub(loss.mul(reach))),
    fall: fall.add(gain.mul(reach).add(meanGain.mul(time))),
    duration: duration.add(time),
  });
}

/** A tensor of the body's axes in the world's: R T Rᵀ. */
function inWorldAxes(tensor: Mat3, orientation: Quat): Mat3 {
  const rotation = orientation.toMatrix();
  return rotation.mul(tensor).mul(rotation.transpose()).asSymmetric();
}

/**
 * Writes a free body's columns at the end of its flight, where the mean has this spin. The angular momentum L and its
 * deviation change only by damping, and the deviation of the orientation follows δθ′ = δω + ω × δθ = I⁻¹(δL + L × δθ).
 */
function writeFlown(body: Int, spin: Vec3, into: typeof columns): void {
  const flight = flights.get(body);
  const { inertia, inverseInertia } = properties.get(body);
  const { orientation } = poses.get(body);
  const [startInertia, endInverse] = [
    inWorldAxes(inertia, flight.orientation),
    inWorldAxes(inverseInertia, orientation),
  ];
  const [startMomentum, endMomentum] = [
    startInertia.apply(flight.spin),
    inWorldAxes(inertia, orientation).apply(spin),
  ];
  forEachColumn((column) => {
    const row = rowOf(body, column);
    const [own, { acceleration }] = [columns.get(row), parameterColumns.get(row)];
    const startRate = own.spin.add(flight.spin.cross(own.rotation));
    const momentum = startInertia
      .apply(startRate)
      .sub(startMomentum.cross(own.rotation))
      .scale(flight.spinLoss.neg().add(1));
    const endRate = (rotation: Vec3): Vec3 => endInverse.apply(momentum.add(endMomentum.cross(rotation)));
    const predicted = own.rotation.add(startRate.scale(flight.duration));
    const rotation = own.rotation.add(startRate.add(endRate(predicted)).scale(flight.duration.mul(0.5)));
    into.set(row, {
      position: own.position.add(own.velocity.scale(flight.travel)).add(acceleration.scale(flight.fall)),
      rotation,
      velocity: own.velocity.sub(own.velocity.scale(flight.loss)).add(acceleration.scale(flight.gain)),
      spin: endRate(rotation).sub(spin.cross(rotation)),
    });
  });
}

/** Brings a body's columns up to date. Whoever then changes its twist must call `startFlight`. */
export function catchUp(body: Int, spin: Vec3): void {
  const { gain, duration } = flights.get(body);
  when(gain.add(duration).gt(0), () => {
    writeFlown(body, spin, columns);
    startFlight(body);
  });
}

/** After a step. */
export function catchUpIfTurned(body: Int): void {
  const [{ duration }, { spin }] = [flights.get(body), twists.get(body)];
  const phase = spin.length().add(properties.get(body).angularDamping).mul(duration);
  when(phase.gt(MAX_PHASE), () => catchUp(body, spin));
}

/** It leaves the filter as it is, so that a result does not depend on which times are recorded. */
export function reportColumns(): void {
  forAllBodies((body) =>
    when(
      hasMotion(body, 'free'),
      () => writeFlown(body, twists.get(body).spin, reportedColumns),
      () =>
        forEachColumn((column) => reportedColumns.set(rowOf(body, column), columns.get(rowOf(body, column)))),
    ),
  );
}

/** Adds to one of a body's columns the way that its mean would go in `time`, with this twist and in free flight. */
export function shiftInTime(body: Int, column: Int, motion: Twist, time: Float): void {
  const row = rowOf(body, column);
  const { position, rotation, velocity } = columns.get(row);
  columns.set(row, {
    position: position.add(motion.velocity.scale(time)),
    rotation: rotation.add(motion.spin.scale(time)),
    velocity: velocity.add(properties.get(body).acceleration.scale(time)),
  });
}
