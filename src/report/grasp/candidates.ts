/** A result's grasps as the candidates of its report. */

import { OUTCOMES } from '../../../engine/physics/grasp/classifier.ts';
import type { QueriedTask } from '../../grasp/grasp.ts';
import { objectOf } from '../../grasp/model.ts';
import {
  type GraspReplay,
  type GraspResult,
  type GraspScores,
  type GraspVerdict,
  type ScoredGrasp,
  TERMS,
} from '../../grasp/result.ts';
import { digits, percent, percentRange, type Table, tenths } from '../format.ts';
import type { Candidate, HandData } from './data.ts';
import { type EndingTally, endingIndex } from './endings.ts';
import { type BodySurfaces, handOf } from './geometry.ts';

/** Of each of a candidate's tables, whose rows come in the order of their importance. */
const MAX_ROWS = 8;

function tablesOf(verdict: GraspVerdict): Table[] {
  const {
    unmet = {},
    contacts = [],
    neighbours = [],
    sensitivity = [],
    failure,
    refined,
    failed,
    withOthers,
  } = verdict;
  const findings = [
    failure && ['chance of failure', `${percent(failure.probability)} (${percentRange(failure.interval)})`],
    refined && [
      'a more robust grasp nearby',
      `${tenths(refined.shift, 'm')} mm and ${tenths(refined.turn, 'rad')}° away`,
    ],
    withOthers && ['lifts another body too', percent(withOthers)],
    failed && ['samples whose simulation failed', digits(failed)],
  ].filter((row) => Array.isArray(row));
  const tables: Table[] = [
    [['finding', ''], ...findings],
    [
      ['condition that was not met', 'how often'],
      ...Object.entries(unmet).map(([name, share]) => [name, percent(share)]),
    ],
    [
      ['contact', 'kind', 'how often', 'mean peak (N)'],
      ...contacts.map(({ link, body, isGrip, share, force }) => [
        `${link} on ${body}`,
        isGrip ? 'grip' : 'unintended',
        percent(share),
        tenths(force.mean, 'N'),
      ]),
    ],
    [
      ['neighbour', 'moved', 'toppled', 'carried off'],
      ...neighbours.map(({ body, moved, toppled, carried }) => [
        body,
        ...[moved, toppled, carried].map(percent),
      ]),
    ],
    [
      ['input', "Sobol's first-order index", 'total index'],
      ...sensitivity.map(({ input, first, total }) => [input, first.toFixed(2), total.toFixed(2)]),
    ],
  ];
  return tables.filter((table) => table.length > 1).map((table) => table.slice(0, 1 + MAX_ROWS));
}

type Findings = Omit<Candidate, 'object' | 'pose' | 'posture' | 'touches'>;

const NOT_SIMULATED = { endings: [], sampled: '', tables: [] };

const TERM_MEANINGS: Record<(typeof TERMS)[number], string> = {
  clearance: 'the hand gets there',
  capture: 'it gets a grip',
  friction: 'the grip bears the load',
};

const findingsOfScore = ({ rank, score, terms }: ScoredGrasp, grasp: number): Findings => ({
  ...{ grasp, rank, value: score, ...NOT_SIMULATED },
  tables: [
    [
      ['factor of its score', ''],
      ...TERMS.map((term) => [`${term}: ${TERM_MEANINGS[term]}`, terms[term].toFixed(3)]),
    ],
  ],
});

function findingsOf(verdict: GraspVerdict, grasp: number, tally: EndingTally): Findings {
  const { rank, probability, interval, samples, score, unintendedForce, slip, turn } = verdict;
  if (samples === 0) return { grasp, rank, value: undefined, score, ...NOT_SIMULATED };
  return {
    ...{ grasp, rank, value: probability, interval, samples, score },
    ...{ unintendedForce: unintendedForce?.mean, slip: slip?.mean, turn: turn?.mean },
    endings: tally.sharesOf(grasp, verdict),
    sampled: tally.sampledOf(grasp),
    tables: tablesOf(verdict),
  };
}

/** A replay has one candidate, which has one sample. */
function findingsOfReplay({
  grasp,
  sample,
  outcome,
  succeeded = outcome === 'held',
  slip,
  turn,
}: GraspReplay): Findings {
  const endings = OUTCOMES.filter((known) => known === outcome).map((known) => ({
    ending: endingIndex(known, succeeded),
    share: 1,
    first: sample,
  }));
  return {
    grasp,
    rank: 1,
    value: Number(succeeded),
    samples: 1,
    slip,
    turn,
    endings,
    sampled: '',
    tables: [],
  };
}

/** The best first. */
export function candidatesOf(
  result: GraspResult | GraspScores | GraspReplay,
  { setup, inWorld }: QueriedTask,
  tally: EndingTally,
  surfaces: BodySurfaces,
): { candidates: Candidate[]; hand: HandData } {
  const findings =
    'grasps' in result
      ? result.grasps
          .map((own, grasp) => ('terms' in own ? findingsOfScore(own, grasp) : findingsOf(own, grasp, tally)))
          .sort((a, b) => a.rank - b.rank)
      : [findingsOfReplay(result)];
  const grasps = findings.map(({ grasp }) => inWorld[grasp]);
  const { hand, postureOf } = handOf(setup.gripper, grasps);
  const candidates = grasps.map((grasp, i) => ({
    ...findings[i],
    object: objectOf(setup, grasp),
    pose: { position: grasp.position, orientation: grasp.orientation },
    posture: postureOf[i],
    touches: surfaces.touchesOf(grasp),
  }));
  return { candidates, hand };
}
