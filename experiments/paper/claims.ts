/** The paper's claims and our targets, as checks. Where the paper's words give no bound, the bound is ours. */

import { linearRegression, sampleRankCorrelation } from 'simple-statistics';
import { CHART_SIZE } from '../../engine/chart.ts';
import { groupsOf } from '../../engine/groups.ts';
import { add, diagonal, scale, times } from '../../engine/math/vector.ts';
import { prepare, type Scene, type SurrogateOutcome, type Vector } from '../../src/index.ts';
import {
  atLeast,
  atMost,
  below,
  type Check,
  type Conditions,
  meanOf,
  type Table,
  within,
} from '../experiment.ts';
import { CONTACTS } from './grid.ts';
import type { Cell } from './measure.ts';
import { errorEstimatesOf, hitsOf, meansOf, randomDistance, SUMS, type Sum, targetCells } from './tables.ts';

/** For `mixture`: mean distances, and the speed-up over 100,000 samples. */
const TARGET = { isotropic: 0.1, full: 0.2, speedup: 3000 };
/** For `analytic` under `impulse`: mean distances, and its time in rollouts. */
const ANALYTIC_TARGET = { isotropic: 0.16, full: 0.24, cost: 12 };
const GOAL = { isotropic: 0.05, speedup: 10_000 };

const byContact = (cells: readonly Cell[]): Cell[][] => groupsOf(cells, ({ contact }) => contact);
const bySpheres = (cells: readonly Cell[]): Cell[][] => groupsOf(cells, ({ spheres }) => spheres);

/** Of the cells of figure 2 with one contact model. */
function timeClaims(cells: readonly Cell[]): Check[] {
  const [{ mesh, spheres, contact }] = cells;
  const points = cells.flatMap(({ runs }) =>
    runs.map(({ samples, seconds }) => [samples, seconds].map(Math.log)),
  );
  const longest = cells.map(({ runs }) => runs[runs.length - 1].seconds);
  const slowest = Math.max(...cells.map((cell) => meansOf([cell], 'isotropic').seconds));
  return [
    within(`sampling time is linear in samples (${contact}): exponent`, linearRegression(points).m, 0.9, 1.1),
    atMost(
      `sampling time is independent of σ (${contact}): slowest over fastest`,
      Math.max(...longest) / Math.min(...longest),
      1.25,
    ),
    below(
      `isotropic takes under 10 ms (${mesh}, ${spheres} spheres, ${contact}): ms at the slowest σ`,
      1000 * slowest,
      10,
    ),
  ];
}

export function paperClaims(cells: readonly Cell[]): Check[] {
  const [isotropic, linearized] = [meansOf(cells, 'isotropic'), meansOf(cells, 'linearized')];
  return [
    ...byContact(cells.filter(({ runs }) => runs.length > 0)).flatMap(timeClaims),
    within('ten samples are at about 0.2: mean distance', randomDistance(cells, 10).isotropic, 0.15, 0.25),
    below(
      'isotropic is closer than linearized: ratio of mean distances',
      isotropic.hellinger.isotropic / linearized.hellinger.isotropic,
      1,
    ),
    ...byContact(cells).map((group) =>
      atLeast(
        `isotropic is 3 to 4 orders faster than 100,000 samples (${group[0].contact}): orders`,
        Math.log10(meansOf(group, 'isotropic').speedup),
        3,
      ),
    ),
  ];
}

export const claimsTable = (claims: readonly Check[]): Table =>
  claims.map(({ name, measured, expected, holds }) => ({
    claim: name,
    measured,
    expected,
    verdict: holds ? 'reproduced' : 'not reproduced',
  }));

function targetChecks(cells: readonly Cell[]): Check[] {
  const name = `mixture, ${cells[0].spheres} spheres`;
  const { hellinger, sobol } = meansOf(cells, 'mixture');
  return [
    ...(['isotropic', 'full'] as const).flatMap((fit) => [
      atMost(`${name}: mean distance, ${fit} fit`, hellinger[fit], TARGET[fit]),
      below(`${name}: that over Sobol's in the same time, ${fit} fit`, hellinger[fit] / sobol[fit], 1),
    ]),
    ...byContact(cells).map((group) =>
      atLeast(
        `${name}, ${group[0].contact}: times faster than 100,000 samples`,
        meansOf(group, 'mixture').speedup,
        TARGET.speedup,
      ),
    ),
  ];
}

/** Of the half-missing cells, and of trust. */
function modeChecks(cells: readonly Cell[], method: Sum): Check[] {
  const hits = hitsOf(targetCells(cells), method);
  const misses = hits.map(({ sampling, hit }) => Math.abs(hit - sampling));
  const estimates = errorEstimatesOf(cells, method);
  const correlation =
    estimates.length < 2
      ? Number.NaN
      : sampleRankCorrelation(
          estimates.map(({ estimate }) => estimate),
          estimates.map(({ error }) => error),
        );
  const halfMissing = [
    atLeast(
      `${method}, half-missing: share of cells with both modes`,
      meanOf(hits.map(({ modes }) => modes - 1)),
      1,
    ),
    atMost(`${method}, half-missing: mean error of the hit probability`, meanOf(misses), 0.05),
    atMost(`${method}, half-missing: largest error of the hit probability`, Math.max(...misses), 0.05),
  ];
  return [
    ...(hits.length > 0 ? halfMissing : []),
    atLeast(`${method}: rank correlation of 1 − trust in position with its true error`, correlation, 0.5),
  ];
}

export const mixtureChecks = (cells: readonly Cell[]): Check[] => [
  ...bySpheres(targetCells(cells)).flatMap(targetChecks),
  ...modeChecks(cells, 'mixture'),
];

const underImpulse = (cells: readonly Cell[]): Cell[] =>
  targetCells(cells).filter(({ contact }) => contact === 'impulse');

export const analyticChecks = (cells: readonly Cell[]): Check[] => [
  ...bySpheres(underImpulse(cells)).flatMap((group) => {
    const name = `analytic, ${group[0].spheres} spheres, impulse`;
    const { hellinger, sobol, cost } = meansOf(group, 'analytic');
    return [
      ...(['isotropic', 'full'] as const).flatMap((fit) => [
        atMost(`${name}: mean distance, ${fit} fit`, hellinger[fit], ANALYTIC_TARGET[fit]),
        below(`${name}: that over Sobol's in the same time, ${fit} fit`, hellinger[fit] / sobol[fit], 1),
      ]),
      atMost(`${name}: its time, in rollouts`, cost, ANALYTIC_TARGET.cost),
    ];
  }),
  ...modeChecks(cells, 'analytic'),
];

/** The goal lies beyond the targets, so it is reported and not checked. */
export const goalTable = (cells: readonly Cell[]): Table =>
  SUMS.flatMap((method) =>
    bySpheres(method === 'analytic' ? underImpulse(cells) : targetCells(cells)).map((group) => {
      const { hellinger, speedup } = meansOf(group, method);
      return {
        method,
        spheres: group[0].spheres,
        isotropic: hellinger.isotropic,
        isotropicGoal: GOAL.isotropic,
        speedup: Math.round(speedup),
        speedupGoal: GOAL.speedup,
        verdict: hellinger.isotropic <= GOAL.isotropic && speedup >= GOAL.speedup ? 'reached' : 'not reached',
      };
    }),
  );

const [STEPS, TIMESTEP, DAMPING] = [500, 0.01, 0.1];

interface Uncertain {
  readonly mean: Vector;
  readonly sd: Vector;
}

/** Their paths are never within 3 m, which is over ten deviations. */
const STARTS: Readonly<Record<string, { readonly position: Uncertain; readonly velocity: Uncertain }>> = {
  left: {
    position: { mean: [-1.5, -2, 0], sd: [0.1, 0.1, 0.1] },
    velocity: { mean: [1, 0, 0.2], sd: [0.05, 0.01, 0.02] },
  },
  right: {
    position: { mean: [1.5, 2, 0], sd: [0.02, 0.05, 0.1] },
    velocity: { mean: [-1, 0.1, 0], sd: [0.02, 0.02, 0.02] },
  },
};

function relativeError(found: readonly number[], wanted: readonly number[]): number {
  return Math.hypot(...wanted.map((value, i) => found[i] - value)) / Math.hypot(...wanted);
}

/**
 * The worst of the means and the blocks of the covariance. A step multiplies the velocity by r = exp(−c h) and then
 * moves by h times the result, so after n steps v = rⁿ v₀ and x = x₀ + h r (1 − rⁿ)/(1 − r) v₀.
 */
function worstError({ bodies, joint }: SurrogateOutcome): number {
  const ratio = Math.exp(-DAMPING * TIMESTEP);
  const kept = ratio ** STEPS;
  const reach = (TIMESTEP * ratio * (1 - kept)) / (1 - ratio);
  const errors = Object.entries(STARTS).flatMap(([name, { position, velocity }], body) => {
    const at = body * CHART_SIZE;
    const blockError = (row: number, column: number, variances: Vector) =>
      relativeError(
        joint.covariance
          .slice(at + row, at + row + 3)
          .flatMap((entries) => entries.slice(at + column, at + column + 3)),
        diagonal(variances).flat(),
      );
    const spread = times(velocity.sd, velocity.sd);
    return [
      relativeError(bodies[name].position.mean, add(position.mean, scale(velocity.mean, reach))),
      relativeError(bodies[name].velocity.mean, scale(velocity.mean, kept)),
      blockError(0, 0, add(times(position.sd, position.sd), scale(spread, reach ** 2))),
      blockError(0, 6, scale(spread, reach * kept)),
      blockError(6, 6, scale(spread, kept ** 2)),
    ];
  });
  return Math.max(...errors);
}

const sceneOf = (contact: Scene['contact']): Scene => ({
  duration: STEPS * TIMESTEP,
  timestep: TIMESTEP,
  gravity: [0, 0, 0],
  contact,
  bodies: Object.entries(STARTS).map(([name, start]) => ({
    name,
    shape: { type: 'sphere', radius: 0.5 },
    mass: 1,
    linearDamping: DAMPING,
    ...start,
  })),
});

/** Without contact the motion is linear, so the surrogates must give the integrator's own solution. */
export async function freeFlightChecks({ signal, resolution }: Conditions): Promise<Check[]> {
  const worst = { linearized: 0, mixture: 0, analytic: 0 };
  for (const contact of CONTACTS) {
    const prepared = await prepare(sceneOf(contact), { backend: 'cpu', threads: 1, signal });
    try {
      for (const method of ['linearized', ...SUMS] as const)
        worst[method] = Math.max(
          worst[method],
          worstError(await prepared.run({ method, resolution, signal })),
        );
    } finally {
      await prepared.dispose();
    }
  }
  return Object.entries(worst).map(([method, error]) =>
    atMost(`${method} without contact: relative error`, error, 1e-4),
  );
}
