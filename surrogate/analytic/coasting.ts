/**
 * The time loop of filters among meshes. If nothing but damping acts on the bodies, one drift takes them to their next contact,
 * and sums the steps of symplectic Euler in closed form. Each lane keeps its own time, so the lanes of a group meet in their contacts.
 */
import { DeferredProgram } from '../../engine/kernel/deferred.ts';
import {
  Bool,
  bool,
  checkpoint,
  entryPoint,
  Float,
  float,
  int,
  loopWhile,
  TINY,
  traceProgram,
  variable,
  when,
} from '../../engine/kernel/index.ts';
import type { Program } from '../../engine/kernel/ir.ts';
import { isPacked } from '../../engine/physics/collision/tables.ts';
import { Settings } from '../../engine/physics/rigid/codec.ts';
import type { Controller } from '../../engine/physics/rigid/controller.ts';
import { applyForces, drift } from '../../engine/physics/rigid/integrate.ts';
import {
  closingSpeedOf,
  forEachPair,
  type Pair,
  separationBounds,
} from '../../engine/physics/rigid/pairs.ts';
import { sphereModel } from '../../engine/physics/rigid/sphere-contact.ts';
import {
  forEachBody,
  forEachKinematicBody,
  isRunning,
  placementOf,
  progress,
  properties,
  separation,
  twists,
} from '../../engine/physics/rigid/state.ts';
import { type Features, specializationsOf, startRollout, takeStep } from '../../engine/physics/rigid/step.ts';
import { catchUpIfTurned, driftFlight, filterSettings, gainOver, kickFlight } from './covariance.ts';
import { findNextContact, nextContacts } from './look-ahead.ts';
import { collideFilter } from './spheres.ts';

/** Of one coast: in radians, which a drift takes in two pieces, and in time constants of damping. */
const MAX = { angle: 0.49, decay: 0.1 };

/** Whether filters look ahead, and no body is driven. */
function mayCoast(): Bool {
  const areFree = variable(bool, filterSettings.get().lookAhead.gt(0));
  forEachKinematicBody(() => areFree.set(false));
  forEachBody('free', (body) => {
    const { acceleration, torque } = properties.get(body);
    areFree.update((all) => all.and(acceleration.lengthSquared().add(torque.lengthSquared()).eq(0)));
  });
  return areFree.get();
}

/** How much unequal damping may change a pair's relative velocity in so many seconds. */
function dragOver({ first, second }: Pair, duration: Float): Float {
  const [a, b] = [first, second].map((body) =>
    twists.get(body).velocity.scale(properties.get(body).linearDamping),
  );
  return a.sub(b).length().mul(duration);
}

/** A bound over a coast of up to `duration`. */
const speedOver = (pair: Pair, duration: Float): Float => closingSpeedOf(pair).add(dragOver(pair, duration));

/** For how many seconds, in a coast of up to `duration`, the spheres about two centres of mass that bound the bodies stay apart. */
function timeApart(pair: Pair, duration: Float): Float {
  const { first, second } = pair;
  const offset = separation(first, second);
  const gap = offset
    .length()
    .sub(properties.get(first).boundingRadius.add(properties.get(second).boundingRadius));
  const approach = twists.get(second).velocity.sub(twists.get(first).velocity).dot(offset.normalize());
  return gap.max(0).div(approach.max(0).add(dragOver(pair, duration)).max(TINY));
}

/** In seconds. Chords stay close to the spheres' paths over a small turn, or as much travel in units of the bodies' radius. */
function lookAheadOf({ first, second, size }: Pair): Float {
  const [a, b] = [twists.get(first), twists.get(second)];
  const rate = a.spin
    .length()
    .max(b.spin.length())
    .max(a.velocity.sub(b.velocity).length().div(size.mul(0.5)));
  return filterSettings.get().lookAhead.div(rate.max(TINY));
}

/** Finds when a pair may next touch, and gives the steps that it may coast, up to `most`. */
function stepsFor(pair: Pair, timestep: Float, most: Float): Float {
  const { index } = pair;
  const [{ bound }, duration] = [separationBounds.get(index), most.mul(timestep)];
  const arePacked = isPacked(placementOf(pair.second));
  const clear = bound
    .div(speedOver(pair, duration).max(TINY))
    .max(arePacked.select(timeApart(pair, duration), 0));
  const idle = clear.div(timestep).ceil().max(1);
  nextContacts.set(index, { steps: idle });
  const horizon = lookAheadOf(pair).div(timestep).floor().min(most);
  // A penalty force lasts for several steps.
  const mayPart = bound.ge(0).or(Bool.of(sphereModel.get().law === 'impulse'));
  const looks = arePacked.and(mayPart).and(idle.lt(horizon));
  when(looks, () => findNextContact({ index, horizon, timestep }));
  return nextContacts.get(index).steps.min(looks.select(horizon, most));
}

/** How many steps the next drift spans: at least one, and at most `most`. */
function stepsToCoast(timestep: Float, most: Float): Float {
  const steps = variable(float, most);
  forEachBody('free', (body) => {
    const { linearDamping, angularDamping } = properties.get(body);
    const rate = twists
      .get(body)
      .spin.length()
      .div(MAX.angle)
      .max(linearDamping.max(angularDamping).div(MAX.decay));
    steps.update((before) => before.min(rate.mul(timestep).max(TINY).reciprocal().floor()).max(1));
  });
  forEachPair((pair) => steps.set(stepsFor(pair, timestep, steps.get())));
  return steps.get();
}

/**
 * The mean over the times 0, h, … T − h of G(t) = (1 − e^(−ct))/c, the velocity that a unit acceleration gives against a
 * damping c. It is the integral with the first two corrections of Euler and Maclaurin.
 */
function meanGain(duration: Float, timestep: Float, damping: Float): Float {
  const integral = duration.mul(damping.mul(duration).polynomial([1 / 2, -1 / 6, 1 / 24, -1 / 120]));
  const ends = timestep.mul(damping.mul(timestep).polynomial([1 / 2, 1 / 12]));
  return duration.gt(timestep).select(integral.sub(ends.mul(gainOver(duration, damping)).div(duration)), 0);
}

/** Scales the twists by a function of their damping. */
const scaleTwists = (shareOf: (damping: Float) => Float): void =>
  forEachBody('free', (body) => {
    const [{ velocity, spin }, { linearDamping, angularDamping }] = [twists.get(body), properties.get(body)];
    twists.set(body, {
      velocity: velocity.scale(shareOf(linearDamping)),
      spin: spin.scale(shareOf(angularDamping)),
    });
  });

/** The drifts of so many steps, and the kicks of all but the first. */
function coast(steps: Float, timestep: Float): void {
  const [duration, kicked] = [steps.mul(timestep), steps.sub(1).mul(timestep)];
  forEachPair((pair) => {
    const { index } = pair;
    const travel = speedOver(pair, kicked).mul(duration);
    separationBounds.set(index, { bound: separationBounds.get(index).bound.sub(travel).max(0) });
    nextContacts.set(index, { steps: nextContacts.get(index).steps.sub(steps) });
  });
  const left = (damping: Float, gain: Float): Float => Float.of(1).sub(damping.mul(gain));
  const meanShare = (damping: Float): Float => left(damping, meanGain(duration, timestep, damping));
  when(steps.gt(1), () => scaleTwists(meanShare));
  drift({ duration });
  when(steps.gt(1), () =>
    scaleTwists((damping) => left(damping, gainOver(kicked, damping)).div(meanShare(damping))),
  );
  forEachBody('free', (body) => {
    driftFlight(body, duration, meanGain(duration, timestep, properties.get(body).linearDamping));
    kickFlight(body, kicked);
    catchUpIfTurned(body);
  });
}

function trace(features: Features, controller: Controller): Program {
  const advance = entryPoint({ from: int, to: int, ...Settings }, ({ from, to, ...settings }) => {
    const elapsed = variable(float, from.toFloat());
    // The last step may be a short one.
    const lastCoast = to.min(settings.steps.sub(1)).toFloat();
    const coasts = mayCoast();
    function integrate({ timestep, atStart }: { timestep: Float; atStart: Bool }): void {
      applyForces(timestep);
      controller.observer.afterForces?.(timestep);
      forEachPair(({ index }) => {
        const isDue = separationBounds.get(index).bound.le(0).and(nextContacts.get(index).steps.le(0));
        when(isDue, () => collideFilter({ index, timestep, atStart }));
      });
      const steps = variable(float, 1);
      when(coasts, () => steps.set(stepsToCoast(timestep, lastCoast.sub(elapsed.get()).max(1))));
      coast(steps.get(), timestep);
      elapsed.update((before) => before.add(steps.get()));
    }

    const context = { features, controller, settings, integrate };
    when(from.eq(0), () => startRollout(context));
    loopWhile(
      () => elapsed.get().lt(to.toFloat()).and(isRunning()),
      () => {
        checkpoint();
        takeStep(context, elapsed.get().toInt(), Bool.of(false));
      },
    );
    controller.beforeRead?.();
    progress.set(0, { reached: to.toFloat() });
  });
  return traceProgram(advance, ...specializationsOf(features, controller));
}

const programs = new Map<string, Program>();

/** Nothing for a scene whose looks are cheap, or whose pairs are so many that they are listed. */
export function coastingProgram(features: Features, controller: Controller): Program | undefined {
  if (!features.meshPairs || features.pairList) return undefined;
  const key = JSON.stringify([features, controller.name, 'coasting']);
  const program = programs.get(key) ?? new DeferredProgram(key, () => trace(features, controller));
  programs.set(key, program);
  return program;
}
