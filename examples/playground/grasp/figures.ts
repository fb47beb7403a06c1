/** What goes beside the view: the score against sampling, and the best and worst candidates. */
import * as Plot from '@observablehq/plot';
import type { GraspVerdict, ScoredGrasp } from 'galton-physics';
import { element, percent, rowOf } from '../page.ts';
import { COLOUR_SCALE } from './colours.ts';

/** A candidate has a verdict once it has been sampled. */
export interface Finding {
  readonly grasp: number;
  readonly scored: ScoredGrasp;
  verdict?: GraspVerdict;
}

export const valueOfFinding = ({ scored, verdict }: Finding): number => verdict?.probability ?? scored.score;

/** The best first. The score breaks ties. */
export const ranked = (findings: readonly Finding[]): Finding[] =>
  findings.toSorted((a, b) => valueOfFinding(b) - valueOfFinding(a) || a.scored.rank - b.scored.rank);

const FAILURES = {
  collided: 'the hand runs into something',
  missed: 'the fingers close without it',
  dropped: 'it slips out of the grip',
} as const;

function failureOf({ outcomes }: GraspVerdict): string {
  const [name] = (['collided', 'missed', 'dropped'] as const).toSorted((a, b) => outcomes[b] - outcomes[a]);
  return outcomes[name] > 0 ? `${FAILURES[name]} (${percent(outcomes[name])})` : 'none seen';
}

/** So many of the best are listed, and so many of the worst. */
const LISTED = { best: 3, worst: 2 };

export function showTable(findings: readonly Finding[]): void {
  const rows = ranked(findings).flatMap(({ grasp, scored, verdict }, place) => {
    if (place >= LISTED.best && place < findings.length - LISTED.worst) return [];
    const sampled = verdict
      ? [percent(verdict.probability), verdict.interval.map(percent).join(' to '), failureOf(verdict)]
      : ['…', '', ''];
    return rowOf([`${place + 1} of ${findings.length}`, `${grasp}`, scored.score.toFixed(2), ...sampled]);
  });
  element('#ranking').replaceChildren(...rows);
}

const AXIS = {
  domain: [0, 1],
  labelAnchor: 'center',
  labelArrow: 'none',
  ticks: 5,
  grid: true,
  inset: 6,
} as const;

export function showAgreement(findings: readonly Finding[]): void {
  const points = findings.flatMap(({ scored: { score }, verdict }) => (verdict ? { score, ...verdict } : []));
  const plot = Plot.plot({
    ...{
      width: 340,
      height: 340,
      marginLeft: 46,
      marginBottom: 40,
      style: { width: '100%', height: 'auto', fontSize: '11px' },
    },
    x: { ...AXIS, label: 'analytic score' },
    y: { ...AXIS, label: 'share of samples that hold' },
    color: COLOUR_SCALE,
    marks: [
      Plot.line([0, 1], { x: (end) => end, y: (end) => end, stroke: '#8a929c', strokeDasharray: '4 3' }),
      Plot.dot(points, {
        x: 'score',
        y: 'probability',
        fill: 'probability',
        r: 4,
        stroke: 'white',
        strokeWidth: 0.5,
      }),
    ],
  });
  element('#agreement').replaceChildren(plot);
}
