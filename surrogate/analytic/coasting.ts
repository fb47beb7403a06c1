/**
 * The time loop of filters among meshes that nothing but damping acts on. Between two looks at a pair, it sums the steps of
 * symplectic Euler in closed form. Each lane keeps its own time, so the lanes of a group meet in their looks.
 */
import { DeferredProgram } from '../../engine/kernel/deferred.ts';
import {
  Bool,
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
import { Settings } from '../../engine/physics/rigid/codec.ts';
import type { Controller } from '../../engine/physics/rigid/controller.ts';
import { drift } from '../../engine/physics/rigid/integrate.ts';
import {
  closingSpeedOf,
  forEachPair,
  type Pair,
  reduceSeparationBound,
  separationBounds,
} from '../../engine/physics/rigid/pairs.ts';
import {
  forEachBody,
  forEachKinematicBody,
  isRunning,
  progress,
  properties,
  twists,
} from '../../engine/physics/rigid/state.ts';
import {
  type Features,
  integratorOf,
  specializationsOf,
  startRollout,
  takeStep,
} from '../../engine/physics/rigid/step.ts';
import { catchUpIfTurned, driftFlight, filterSettings, gainOver, kickFlight } from './covariance.ts';
import { isCoasting } from './look-ahead.ts';

/** Of one coast: in steps, in radians, and in time constants of damping. */
const MAX = { steps: 64, angle: 0.25, decay: 0.1 };

/**
 * The mean over the steps h, 2h, … T of G(t) = (1 − e^(−ct))/c, the velocity that a unit acceleration gives against a damping c.
 * It is the integral with the first two corrections of Euler and Maclaurin.
 */
function meanGain(duration: Float, timestep: Float, damping: Float): Float {
  const integral = duration.mul(damping.mul(duration).polynomial([1 / 2, -1 / 6, 1 / 24, -1 / 120]));
  const ends = timestep.mul(damping.mul(timestep).polynomial([1 / 2, -1 / 12]));
  return integral.add(ends.mul(gainOver(duration, damping)).div(duration));
}

/** A bound over a coast of up to `duration`, in which unequal damping may part the two velocities. */
function speedOver(pair: Pair, duration: Float): Float {
  const [a, b] = [pair.first, pair.second].map((body) =>
    twists.get(body).velocity.scale(properties.get(body).linearDamping),
  );
  return closingSpeedOf(pair).add(a.sub(b).length().mul(duration));
}

/** How many of the next steps, up to `most`, need no look at any pair. */
function idleSteps(timestep: Float, most: Float): Float {
  const time = variable(float, timestep.mul(filterSettings.get().lookAhead.gt(0).select(MAX.steps, 0)));
  const limit = (seconds: Float | number): void => time.update((before) => before.min(seconds));
  forEachKinematicBody(() => limit(0));
  forEachBody('free', (body) => {
    const { linearDamping, angularDamping } = properties.get(body);
    limit(isCoasting(body).select(Float.of(MAX.angle).div(twists.get(body).spin.length().max(TINY)), 0));
    limit(Float.of(MAX.decay).div(linearDamping.max(angularDamping).max(TINY)));
  });
  const longest = time.get();
  forEachPair((pair) =>
    limit(separationBounds.get(pair.index).bound.div(speedOver(pair, longest).max(TINY))),
  );
  return time.get().div(timestep).ceil().clamp(0, most).min(longest.div(timestep).floor());
}

function coast(duration: Float, timestep: Float): void {
  forEachPair((pair) => reduceSeparationBound(pair, speedOver(pair, duration).mul(duration)));
  /** Scales the twists by a function of their damping. */
  const scaleTwists = (shareOf: (damping: Float) => Float): void =>
    forEachBody('free', (body) => {
      const [{ velocity, spin }, { linearDamping, angularDamping }] = [
        twists.get(body),
        properties.get(body),
      ];
      twists.set(body, {
        velocity: velocity.scale(shareOf(linearDamping)),
        spin: spin.scale(shareOf(angularDamping)),
      });
    });
  const meanShare = (damping: Float): Float =>
    damping
      .mul(meanGain(duration, timestep, damping))
      .neg()
      .add(1);
  scaleTwists(meanShare);
  drift({ duration });
  scaleTwists((damping) => damping.mul(gainOver(duration, damping)).neg().add(1).div(meanShare(damping)));
  forEachBody('free', (body) => {
    driftFlight(body, duration, meanGain(duration, timestep, properties.get(body).linearDamping));
    kickFlight(body, duration);
    catchUpIfTurned(body);
  });
}

function trace(features: Features, controller: Controller): Program {
  const integrate = integratorOf(features, controller);
  const advance = entryPoint({ from: int, to: int, ...Settings }, ({ from, to, ...settings }) => {
    const context = { features, controller, settings, integrate };
    when(from.eq(0), () => startRollout(context));
    const elapsed = variable(float, from.toFloat());
    // The last step may be a short one.
    const lastCoast = to.min(settings.steps.sub(1)).toFloat();
    loopWhile(
      () => elapsed.get().lt(to.toFloat()).and(isRunning()),
      () => {
        takeStep(context, elapsed.get().toInt(), Bool.of(false));
        const done = elapsed.get().add(1);
        const steps = idleSteps(settings.timestep, lastCoast.sub(done).max(0));
        when(steps.gt(0).and(isRunning()), () => coast(steps.mul(settings.timestep), settings.timestep));
        elapsed.set(done.add(steps));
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
