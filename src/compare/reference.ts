/** The large set of samples that stands for the truth, its own error, and the distance of an estimate from it. */

import { mean } from 'simple-statistics';
import { CHART_SIZE } from '../../engine/chart.ts';
import { gaussianHellinger } from '../../engine/math/distances.ts';
import { type Coordinates, diagonalRows, type FlatGaussian } from '../../engine/math/gaussians.ts';
import { eigensystem } from '../../engine/math/symmetric.ts';
import { vectorAt } from '../../engine/math/vector.ts';
import type { SceneMoments } from '../../engine/outcome.ts';
import type { Collider } from '../../engine/physics/collision/collider.ts';
import { STATE_SIZE, type Topology } from '../../engine/world.ts';
import type { Job } from '../../sampling/job.ts';
import { RunningMoments } from '../../sampling/moments.ts';
import { Statistics, type Trial } from '../../sampling/statistics.ts';
import { Field } from '../../scene/field.ts';
import { componentsHellinger } from './distances.ts';
import { type ByFit, byFit, meanByFit } from './fits.ts';
import { type Floor, type Gaussian, madeIsotropic, withFloor } from './manifold.ts';

/** A body that is scored. */
export interface ScoredBody {
  readonly name: string;
  /** Among all the bodies of the scene. */
  readonly index: number;
  readonly floor: Floor;
  /** If so, a pose's position and orientation are taken as independent on both sides, as a grasp's result gives them. */
  readonly isUncorrelated?: boolean;
}

/** `share` of the longest edge of a shape's bounding box, and `share` radians. */
export const floorOf = ({ halfSize }: Collider, share: number): Floor => ({
  position: share * 2 * Math.max(...halfSize),
  orientation: share,
});

/** The free bodies. */
export const scoredBodiesOf = ({ bodies }: Topology, share: number): ScoredBody[] =>
  bodies.flatMap(({ name, motion, collider }, index) =>
    motion === 'free' ? { name, index, floor: floorOf(collider, share) } : [],
  );

/** The Gaussian of each body's pose, with the correlations between its position and its orientation. */
export const posesOf = ({ bodies, joint }: SceneMoments, scoredBodies: readonly ScoredBody[]): Gaussian[] =>
  scoredBodies.map(({ name, index }) => {
    const at = index * CHART_SIZE;
    return {
      mean: { vector: bodies[name].position.mean, rotation: bodies[name].orientation.mean },
      covariance: joint.covariance.slice(at, at + 6).map((row) => row.slice(at, at + 6)),
    };
  });

export const positionOf = ({ mean, covariance }: Gaussian): Gaussian => ({
  mean: { vector: mean.vector },
  covariance: covariance.slice(0, 3).map((row) => row.slice(0, 3)),
});

const uncorrelated = ({ mean, covariance }: Gaussian): Gaussian => ({
  mean,
  covariance: covariance.map((row, i) => row.map((entry, j) => (i < 3 === j < 3 ? entry : 0))),
});

/** The isotropic Gaussian that the paper puts in place of its linearisation's: that of the largest eigenvalue. */
export function widestIsotropic({ mean, covariance }: Gaussian): Gaussian {
  const widest = Math.max(...eigensystem(covariance).values);
  return { mean, covariance: diagonalRows(covariance.map(() => widest)) };
}

/** Hellinger distances, by body. `isotropicOf` fits the estimate; the reference always has variance trace/3. */
export function scoresOf(
  estimates: readonly Gaussian[],
  references: readonly Gaussian[],
  scoredBodies: readonly ScoredBody[],
  isotropicOf = madeIsotropic,
): ByFit[] {
  return scoredBodies.map(({ floor, isUncorrelated }, i) => {
    const flat = (position: Gaussian): FlatGaussian => ({
      mean: position.mean.vector,
      covariance: withFloor(position, floor).covariance,
    });
    const poses = [estimates[i], references[i]].map((pose) => (isUncorrelated ? uncorrelated(pose) : pose));
    const [estimate, reference] = poses.map(positionOf);
    return {
      isotropic: gaussianHellinger(flat(isotropicOf(estimate)), flat(madeIsotropic(reference))),
      full: gaussianHellinger(flat(estimate), flat(reference)),
      pose: componentsHellinger(
        poses.map((pose) => [{ weight: 1, ...pose }]),
        floor,
      ),
    };
  });
}

/** How many points stand for each side in an energy distance. */
export const ENERGY_POINTS = 1024;

/** It divides the sampler's number of replicates, so the groups are independent of one another. */
export const GROUPS = 4;

/** Simulates the first `count` samples of a job, and hands them over in order. */
export type Simulate = (job: Job, count: number, take: (trial: Trial) => void) => Promise<void>;

/** Plain data that can be stored as JSON. Lists are indexed by scored body. */
export interface Reference {
  readonly samples: number;
  readonly failed: number;
  readonly poses: readonly Gaussian[];
  /** Of the first valid samples, which are evenly spread in their own right. */
  readonly positions: readonly (readonly Coordinates[])[];
  /** The expected Hellinger distance of the reference from the truth. */
  readonly noise: ByFit;
  readonly events: Readonly<Record<string, number>>;
  readonly warnings: readonly string[];
}

/**
 * A group's error is √GROUPS times that of the whole, and two groups are √2 times as far from each other as
 * from the truth. Without two groups to compare, nothing is known of the noise, and it may be as large as any distance.
 */
export function noiseOf(fits: readonly (readonly Gaussian[])[], scoredBodies: readonly ScoredBody[]): ByFit {
  const scores = fits.flatMap((fit, i) =>
    fits.slice(0, i).flatMap((other) => scoresOf(fit, other, scoredBodies)),
  );
  if (scores.length === 0) return byFit(() => 1);
  const apart = meanByFit(scores);
  // It is √(−ln BC) that grows in proportion to the error; H levels off at 1.
  return byFit((fit) => Math.sqrt(-Math.expm1(Math.log1p(-(apart[fit] ** 2)) / (2 * fits.length))));
}

/** Its moments are those that `run` gives for the same job. */
export async function drawReference(
  job: Job,
  scoredBodies: readonly ScoredBody[],
  simulate: Simulate,
): Promise<Reference> {
  const names = job.model.bodies.map(({ name }) => name);
  const statistics = new Statistics(names, job.events, job.replicates);
  const groups = Array.from({ length: GROUPS }, () => new RunningMoments(names, undefined));
  const positions = scoredBodies.map((): Coordinates[] => []);
  await simulate(job, job.samples, (trial) => {
    statistics.add(trial);
    const { status, states: state } = trial.rollout;
    if (status !== 'ok') return;
    groups[trial.index % GROUPS].add({ state, weight: 1, index: trial.index });
    if (positions[0].length < ENERGY_POINTS)
      for (const [i, { index }] of scoredBodies.entries())
        positions[i].push(vectorAt(state, index * STATE_SIZE));
  });

  const summary = statistics.summarize();
  const { samples, failed, events, warnings } = summary;
  if (failed === samples)
    throw Field.root().error(
      `all ${samples} samples failed (${Object.keys(summary.failures).join(', ')}), so there is no reference`,
      'Shorten the timestep, and check for extreme masses, speeds or forces',
    );
  const fits = groups
    .map((group) => group.summarize())
    .filter(({ joint }) => joint.columns.length > 0)
    .map((moments) => posesOf(moments, scoredBodies));
  return {
    samples,
    failed,
    poses: posesOf(summary, scoredBodies),
    positions,
    noise: noiseOf(fits, scoredBodies),
    events: probabilitiesOf(events),
    warnings,
  };
}

export const probabilitiesOf = (
  events: Readonly<Record<string, { readonly probability: number }>>,
): Record<string, number> =>
  Object.fromEntries(Object.entries(events).map(([name, { probability }]) => [name, probability]));

/** The mean difference between the probabilities of some events and the reference's, which are in the same order. */
export function eventErrorOf(probabilities: readonly number[], { events }: Reference): number {
  return mean(Object.values(events).map((probability, i) => Math.abs(probabilities[i] - probability)));
}
