/** The replay of one sample of a grasp, for a person. */

import { rotationBetween, toRotationVector } from '../engine/math/rotation.ts';
import { distance, norm } from '../engine/math/vector.ts';
import { totalForce } from '../src/grasp/contacts.ts';
import { describeEnd, isCompleted } from '../src/grasp/rules.ts';
import type { GraspReplay } from '../src/index.ts';
import { assumptionsOf } from './describe-grasps.ts';
import { degrees, fixed, formatTable, millimetres, milliseconds, newtons, significant } from './print.ts';

/** A trajectory is thinned to about so many frames. The last of each phase is always shown. */
const MAX_ROWS = 20;

function describeHandling({
  outcome,
  contacts = [],
  slip,
  turn,
  neighbours = [],
  conditions = [],
}: GraspReplay): string[] {
  const values = conditions.map(({ name, unit, value, isMet }) => [
    name,
    `${significant(value)} ${unit}`.trim(),
    isMet ? 'met' : 'not met',
  ]);
  const rows = contacts.map(({ link, body, isGrip, force }) => [
    link,
    body,
    isGrip ? 'grip' : 'unintended',
    newtons(force),
  ]);
  return [
    ...(values.length > 0 ? [formatTable([['condition', 'value', ''], ...values])] : []),
    ...(isCompleted(outcome) && slip !== undefined && turn !== undefined
      ? [`In the closed hand it slipped ${fixed(1000 * slip, 1)} mm and turned ${degrees(turn)}`]
      : []),
    ...neighbours.map(
      ({ body, effect, distance }) => `It ${effect} ${body}, by ${fixed(1000 * distance, 0)} mm`,
    ),
    ...(rows.length > 0 ? [formatTable([['link', 'touched', '', 'peak force'], ...rows], 3)] : []),
  ];
}

export function describeReplay(replay: GraspReplay): string {
  const { grasp, sample, inputs, trajectory, inHand, object: name = 'object' } = replay;
  const start = trajectory[0].bodies[name];
  const ending =
    replay.outcome === 'released'
      ? `at ${millimetres(trajectory[trajectory.length - 1].bodies[name].position).trim()} mm in the world`
      : `at ${millimetres(inHand.position).trim()} mm in the hand, turned by ${degrees(norm(toRotationVector(inHand.orientation)))}`;
  const hasOpening = trajectory.some(({ hand }) => hand.opening !== 0);
  const stride = Math.ceil(trajectory.length / MAX_ROWS);
  const rows = trajectory
    .filter(({ phase }, i) => i % stride === 0 || phase !== trajectory[i + 1]?.phase)
    .map(({ time, phase, hand, contacts, bodies: { [name]: object } }) => [
      phase,
      fixed(time, 3),
      millimetres(hand.position),
      ...(hasOpening ? [fixed(1000 * hand.opening, 1)] : []),
      fixed(totalForce(contacts, 'grip'), 1),
      fixed(1000 * distance(object.position, start.position), 1),
      degrees(norm(rotationBetween(start.orientation, object.orientation))),
    ]);
  return [
    `${sample === undefined ? 'The given world' : `Sample ${sample}`} of grasp ${grasp}${replay.object === undefined ? '' : `, on ${name}`}: ${describeEnd(replay)}`,
    formatTable([
      [
        'phase',
        'time (s)',
        'hand at (mm)',
        ...(hasOpening ? ['opening (mm)'] : []),
        'grip (N)',
        'object moved (mm)',
        'turned',
      ],
      ...rows,
    ]),
    `At a step of ${milliseconds(replay.timestep)}, it ends ${ending}`,
    ...describeHandling(replay),
    ...(Object.keys(inputs).length > 0
      ? [
          formatTable([
            ['drawn', ''],
            ...Object.entries(inputs).map(([name, value]) => [name, significant(value)]),
          ]),
        ]
      : []),
    ...assumptionsOf(replay),
  ].join('\n\n');
}
