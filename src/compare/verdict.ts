/** Scores a surrogate's outcome against the reference, and against sampling in the same time. */

import { mean as meanOf } from 'simple-statistics';
import { pointEnergyDistance } from '../../engine/math/distances.ts';
import type { SurrogateOutcome, TrustByQuantity } from '../../engine/outcome.ts';
import { type ByBaseline, byBaseline, type ConvergenceCurve, distanceWith, worthOf } from './convergence.ts';
import { type ByFit, byFit, meanByFit } from './fits.ts';
import { type Gaussian, pointSetOf } from './manifold.ts';
import {
  ENERGY_POINTS,
  eventErrorOf,
  posesOf,
  positionOf,
  probabilitiesOf,
  type Reference,
  type ScoredBody,
  scoresOf,
  widestIsotropic,
} from './reference.ts';

/** The reference and the baselines. They are costly, and do not depend on any surrogate. */
export interface GroundTruth {
  readonly reference: Reference;
  readonly curves: ByBaseline<ConvergenceCurve>;
}

/** Distances are means over the free bodies. */
export interface Verdict {
  /** The median of warm runs on one thread. */
  readonly seconds: number;
  readonly hellinger: ByFit;
  /** Of position, in metres. A mixture counts with all its components. */
  readonly energy: number;
  /** How many samples reach the same distance on the full fit of position. */
  readonly worth: ByBaseline;
  /** Whether `worth` is only a lower bound, because the reference is too small to resolve more. */
  readonly worthIsLowerBound: ByBaseline<boolean>;
  /** What those samples take on one thread. */
  readonly worthSeconds: ByBaseline;
  readonly worthByFit: ByFit<ByBaseline>;
  /** What one Sobol sequence reaches in the surrogate's time, and for events in its time with them. */
  readonly sobolInSameTime: {
    readonly samples: number;
    readonly hellinger: ByFit;
    readonly eventError?: number;
  };
  readonly bodies: Readonly<Record<string, { readonly hellinger: ByFit; readonly energy: number }>>;
  /** The probabilities of the scene's events. */
  readonly events: Readonly<Record<string, number>>;
  /** If there are any: the mean error of those, and what the method takes with them. */
  readonly eventError?: number;
  readonly secondsWithEvents?: number;
  /** From a method with intervals: the share of them that hold the reference's probability. */
  readonly eventsCovered?: number;
  readonly rollouts: number;
  readonly filters?: number;
  /** Of the rollouts or the filters. */
  readonly failed: number;
  /** From `mixture` and `analytic`: its trust, and how many components it ends with. */
  readonly trust?: number;
  readonly trustByQuantity?: TrustByQuantity;
  readonly components?: number;
}

/** What a method says of the scored bodies, which its lists go by. */
export interface Estimate {
  readonly poses: readonly Gaussian[];
  /** Of position, from a method with several Gaussians. */
  readonly mixtures?: readonly (readonly (Gaussian & { readonly weight: number })[])[] | undefined;
  /** In place of the fit with the variance trace/3. */
  readonly isotropicOf?: typeof widestIsotropic | undefined;
  readonly events: SurrogateOutcome['events'];
  /** They are passed on. */
  readonly details: Pick<
    Verdict,
    'rollouts' | 'filters' | 'failed' | 'trust' | 'trustByQuantity' | 'components'
  >;
}

export function estimateFrom(outcome: SurrogateOutcome, scoredBodies: readonly ScoredBody[]): Estimate {
  const { method, events, rollouts, filters, failed, trust, trustByQuantity, components } = outcome;
  return {
    poses: posesOf(outcome, scoredBodies),
    mixtures:
      components &&
      scoredBodies.map(({ name }) =>
        components.map(({ weight, bodies }) => {
          const { mean, covariance } = bodies[name].position;
          return { weight, mean: { vector: mean }, covariance };
        }),
      ),
    isotropicOf: method === 'linearized' ? widestIsotropic : undefined,
    events,
    details: {
      rollouts,
      ...(filters && { filters }),
      failed,
      ...(trust === undefined ? {} : { trust }),
      ...(trustByQuantity && { trustByQuantity }),
      ...(components && { components: components.length }),
    },
  };
}

const energiesOf = ({ poses, mixtures }: Estimate, { positions }: Reference): number[] =>
  positions.map((points, i) => {
    const own = mixtures?.[i] ?? [{ weight: 1, ...positionOf(poses[i]) }];
    const sampled = points.map((point) => ({ weight: 1 / points.length, point }));
    return pointEnergyDistance(pointSetOf(own, ENERGY_POINTS, 0), sampled);
  });

export interface Times {
  readonly seconds: number;
  /** Absent if there are no events. */
  readonly secondsWithEvents: number | undefined;
  readonly secondsPerSample: number;
}

function eventScoresOf(
  { events }: Estimate,
  { secondsWithEvents, secondsPerSample }: Times,
  { reference, curves }: GroundTruth,
): { own?: Partial<Verdict>; sobol?: { eventError: number } } {
  if (secondsWithEvents === undefined) return {};
  const wanted = Object.entries(reference.events);
  const covered = wanted.flatMap(([name, probability]) => {
    const { interval } = events[name];
    return interval ? Number(interval[0] <= probability && probability <= interval[1]) : [];
  });
  const eventError = eventErrorOf(
    wanted.map(([name]) => events[name].probability),
    reference,
  );
  const ofSobol = distanceWith(secondsWithEvents / secondsPerSample, curves.sobol, 'events', 0);
  return {
    own: { eventError, secondsWithEvents, ...(covered.length > 0 && { eventsCovered: meanOf(covered) }) },
    ...(!Number.isNaN(ofSobol) && { sobol: { eventError: ofSobol } }),
  };
}

export function verdictOf(
  estimate: Estimate,
  times: Times,
  truth: GroundTruth,
  scoredBodies: readonly ScoredBody[],
): Verdict {
  const { seconds, secondsPerSample } = times;
  const { reference, curves } = truth;
  const scores = scoresOf(estimate.poses, reference.poses, scoredBodies, estimate.isotropicOf);
  const energies = energiesOf(estimate, reference);
  const ofEvents = eventScoresOf(estimate, times, truth);
  const hellinger = meanByFit(scores);
  const worths = byFit((fit) =>
    byBaseline((baseline) => worthOf(hellinger[fit], curves[baseline], fit, reference.noise[fit])),
  );
  const samplesInSameTime = seconds / secondsPerSample;
  return {
    seconds,
    hellinger,
    energy: meanOf(energies),
    worth: byBaseline((baseline) => worths.full[baseline].samples),
    worthIsLowerBound: byBaseline((baseline) => worths.full[baseline].atLeast),
    worthSeconds: byBaseline((baseline) => worths.full[baseline].samples * secondsPerSample),
    worthByFit: byFit((fit) => byBaseline((baseline) => worths[fit][baseline].samples)),
    sobolInSameTime: {
      samples: samplesInSameTime,
      hellinger: byFit((fit) => distanceWith(samplesInSameTime, curves.sobol, fit, reference.noise[fit])),
      ...ofEvents.sobol,
    },
    bodies: Object.fromEntries(
      scoredBodies.map(({ name }, i) => [name, { hellinger: scores[i], energy: energies[i] }]),
    ),
    events: probabilitiesOf(estimate.events),
    ...ofEvents.own,
    ...estimate.details,
  };
}
