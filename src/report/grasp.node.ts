import type { Parameter } from '../../engine/model.ts';
import { type Touch, totalForce } from '../grasp/contacts.ts';
import { evaluateTask } from '../grasp/grasp.ts';
import type { AnyQuery, GraspPrepareOptions } from '../grasp/options.ts';
import type { GraspFrame, GraspReplay, GraspResult } from '../grasp/result.ts';
import { describeEnd, verbOf } from '../grasp/rules.ts';
import type { GraspTask } from '../grasp/schema.ts';
import { type Chart, framed, lineChart, withUnit } from './charts.ts';
import { replayArgument } from './flag.ts';
import { animateGrasps, byRank, isSuccess, type Replay } from './grasp-clips.ts';
import { digits, nameOf, type Page, percent, reproductionSection, type Section } from './page.ts';
import { BLUE, GREY, ORANGE, PROBABILITY_RAMP } from './palette.ts';
import { writeReport } from './write.node.ts';

type Options = GraspPrepareOptions & AnyQuery;

const OUTCOMES = [
  ['held', BLUE],
  ['released', '#7fb2dc'],
  ['dropped', ORANGE],
  ['missed', GREY],
  ['collided', '#a8323a'],
] as const;
const MAX_PLOTTED = 100;
const MAX_LISTED = 20;

function rankingCharts(result: GraspResult): Chart[] {
  const key = OUTCOMES.filter(([name]) => result.grasps.some(({ outcomes }) => name in outcomes));
  const shown = byRank(result)
    .slice(0, MAX_PLOTTED)
    .map((grasp) => result.grasps[grasp]);
  const byPlace = {
    x: 'rank',
    xScale: {
      nice: false,
      domain: [0.5, shown.length + 0.5],
      tickFormat: (rank: number) => (Number.isInteger(rank) ? `${rank}` : ''),
    },
    yScale: { domain: [0, 1] },
  };
  const intervals = framed({ ...byPlace, y: `${verbOf(result)}, with 95% interval` }, (plot) => [
    plot.ruleX(shown, {
      x: 'rank',
      y1: ({ interval }) => interval[0],
      y2: ({ interval }) => interval[1],
      stroke: GREY,
    }),
    plot.dot(shown, { x: 'rank', y: 'probability', fill: 'probability', r: 3 }),
  ]);
  const shares = shown.flatMap(({ rank, outcomes }) =>
    key.map(([name, colour]) => ({ rank, colour, share: outcomes[name] ?? 0 })),
  );
  const tenths = Array<number>(10).fill(0);
  for (const { probability } of result.grasps) tenths[Math.min(9, Math.floor(10 * probability))]++;
  return [
    {
      caption: 'probability by rank',
      figure: (plot) => ({
        ...intervals(plot),
        color: { type: 'linear', domain: [0, 0.25, 0.5, 0.75, 1], range: PROBABILITY_RAMP },
      }),
    },
    {
      caption: 'outcomes by rank',
      key,
      figure: framed({ ...byPlace, y: 'share of samples' }, (plot) => [
        plot.rectY(
          shares,
          plot.stackY({
            x: 'rank',
            y: 'share',
            x1: ({ rank }) => rank - 0.45,
            x2: ({ rank }) => rank + 0.45,
            fill: 'colour',
          }),
        ),
      ]),
    },
    {
      caption: 'candidates by probability',
      figure: framed({ x: `probability that it ${verbOf(result)}`, y: 'candidates' }, (plot) => [
        plot.rectY(tenths, {
          x1: (_, i) => i / 10,
          x2: (_, i) => (i + 1) / 10,
          y: (count) => count,
          fill: BLUE,
          insetRight: 1,
        }),
      ]),
    },
  ];
}

const inMillimetres = (metres: number | undefined): string =>
  metres === undefined ? '' : (1000 * metres).toFixed(1);
const inDegrees = (radians: number | undefined): string =>
  radians === undefined ? '' : ((180 / Math.PI) * radians).toFixed(1);
const kindOf = ({ isGrip }: Pick<Touch, 'isGrip'>): string => (isGrip ? 'grip' : 'unintended');

function rankingOf(result: GraspResult): Section {
  const listed = byRank(result).slice(0, MAX_LISTED);
  const rows = listed.map((grasp) => {
    const { rank, object, probability, interval, outcomes, samples, unintendedForce, slip, turn } =
      result.grasps[grasp];
    const failures = [outcomes.dropped, outcomes.missed, outcomes.collided].map(percent);
    const gentleness = [
      unintendedForce?.mean.toFixed(1) ?? '',
      inMillimetres(slip?.mean),
      inDegrees(turn?.mean),
    ];
    return [
      rank,
      `${grasp}`,
      ...(object === undefined ? [] : [object]),
      percent(probability),
      interval.map(percent).join(' to '),
      ...failures,
      samples,
      ...gentleness,
    ];
  });
  const influences = listed.flatMap((grasp) =>
    (result.grasps[grasp].sensitivity ?? [])
      .slice(0, 3)
      .map(({ input, first, total }) => [input, `${grasp}`, first.toFixed(2), total.toFixed(2)]),
  );
  const unmet = listed.flatMap((grasp) =>
    Object.entries(result.grasps[grasp].unmet ?? {}).map(([name, share]) => [
      name,
      `${grasp}`,
      percent(share),
    ]),
  );
  return {
    heading: 'Ranking',
    notes: [
      result.caveat,
      'Among equal probabilities the gentler grasp ranks first: fewer samples that move a neighbour, less unintended force, then less slip and turn. The table has their means.',
    ],
    charts: rankingCharts(result),
    tables: [
      [
        [
          'rank',
          'grasp',
          ...(result.objects ? ['object'] : []),
          verbOf(result),
          '95% interval',
          'dropped',
          'missed',
          'collided',
          'samples',
          'unintended force (N)',
          'slip (mm)',
          'turn (°)',
        ],
        ...rows,
      ],
      [['condition that was not met', 'grasp', 'how often'], ...unmet],
      [['input that matters', 'grasp', 'first-order index', 'total index'], ...influences],
    ],
  };
}

function pileSection(result: GraspResult): Section {
  const { grasps, objects = [] } = result;
  const targets = objects.map(({ name, candidates, best }) => {
    if (best === null) return [name, candidates, 'none', '', '', ''];
    const { rank, probability, opening } = grasps[best];
    return [name, candidates, `${best}`, rank, percent(probability), inMillimetres(opening)];
  });
  const neighbours = byRank(result)
    .slice(0, MAX_LISTED)
    .flatMap((grasp) =>
      (grasps[grasp].neighbours ?? []).map(({ body, moved, toppled, carried, distance }) => [
        `${grasp}`,
        body,
        ...[moved, toppled, carried].map(percent),
        inMillimetres(distance.mean),
      ]),
    );
  return {
    heading: 'Objects and neighbours',
    tables: [
      [['object', 'candidates', 'best grasp', 'its rank', verbOf(result), 'opening (mm)'], ...targets],
      [['grasp', 'neighbour', 'moved', 'toppled', 'carried off', 'mean distance (mm)'], ...neighbours],
    ],
  };
}

function contactSection(result: GraspResult): Section {
  const rows = byRank(result)
    .slice(0, MAX_LISTED)
    .flatMap((grasp) =>
      (result.grasps[grasp].contacts ?? []).map((contact) => {
        const { link, body, share, force } = contact;
        return [
          `${grasp}`,
          link,
          body,
          kindOf(contact),
          percent(share),
          force.mean.toFixed(1),
          force.max.toFixed(1),
        ];
      }),
    );
  return {
    heading: 'Contacts',
    tables: [[['grasp', 'link', 'touched', 'kind', 'how often', 'mean force (N)', 'hardest (N)'], ...rows]],
  };
}

function replaySection(replays: readonly Replay[], parameters: readonly Parameter[]): Section {
  if (replays.length === 0) return { heading: 'Replays' };
  const titleOf = (replay: Replay): string => `--replay ${replayArgument(replay)} (${describeEnd(replay)})`;
  const overTime = (y: string, read: (frame: GraspFrame, replay: Replay) => number): Chart[] => {
    const series = replays.map((replay) => ({
      name: titleOf(replay),
      colour: isSuccess(replay) ? BLUE : ORANGE,
      points: replay.trajectory
        .filter((_, i, { length }) => i % Math.ceil(length / 500) === 0)
        .map((frame) => [frame.time, read(frame, replay)] as const),
    }));
    const isAlwaysZero = series.every(({ points }) => points.every(([, value]) => value === 0));
    return isAlwaysZero ? [] : [lineChart(y, { x: 'time (s)', y }, series)];
  };
  const inputs = parameters
    .filter(({ name }) => Object.hasOwn(replays[0].inputs, name))
    .map(({ name, quantity }) => [
      withUnit(name, quantity.unit),
      ...replays.map((replay) => replay.inputs[name]),
    ]);
  const contacts = replays.flatMap((replay) =>
    (replay.contacts ?? []).map((touch) => [
      titleOf(replay),
      touch.link,
      touch.body,
      kindOf(touch),
      touch.force.toFixed(1),
    ]),
  );
  return {
    heading: 'Replays',
    charts: [
      ...overTime(
        'object.position.z (mm)',
        ({ bodies }, { object = 'object' }) => 1000 * bodies[object].position[2],
      ),
      ...overTime("hand's opening (mm)", ({ hand }) => 1000 * hand.opening),
      ...overTime('grip force, over all links (N)', ({ contacts }) => totalForce(contacts, 'grip')),
      ...overTime('unintended force (N)', ({ contacts }) => totalForce(contacts, 'unintended')),
    ],
    tables: [
      [['input', ...replays.map(titleOf)], ...inputs],
      [['replay', 'link', 'touched', 'kind', 'peak force (N)'], ...contacts],
    ],
  };
}

function headlinesOf(result: GraspResult | GraspReplay): Page['headlines'] {
  if (!('grasps' in result))
    return [
      ['grasp', `${result.grasp}`],
      ['sample', `${result.sample ?? 'given'}`],
      ['outcome', describeEnd(result)],
    ];
  const [best] = byRank(result);
  return [
    [`best: grasp ${best}`, percent(result.grasps[best].probability)],
    ['its 95% interval', result.grasps[best].interval.map(percent).join(' to ')],
    ['candidates', digits(result.grasps.length)],
    ['rollouts', digits(result.rollouts)],
    ['method', result.method],
  ];
}

async function pageOf(
  result: GraspResult | GraspReplay,
  task: GraspTask | string,
  options: Options,
): Promise<Page> {
  const { seed, backend, defaults, warnings } = result;
  const { view, replays, parameters, hasGrains } = await animateGrasps(result, task, options);
  const file = typeof task === 'string' ? task : Object(task.object?.shape).file;
  const captions = [
    'grasps' in result &&
      'Each fork or pin is an open hand, on the object at its mean pose. The menu under the view has the replays.',
    'grasps' in result && replays.every(isSuccess) && 'No failing sample was found.',
    hasGrains && 'The grains are not drawn.',
  ];
  return {
    title: `Grasps of ${nameOf(file, Object(task).objects ? 'a pile' : 'an object')}`,
    headlines: [...headlinesOf(result), ['seed', `${seed}`]],
    view,
    caption: captions.filter(Boolean).join(' '),
    sections: [
      ...('grasps' in result ? [rankingOf(result), pileSection(result), contactSection(result)] : []),
      replaySection(replays, parameters),
      { heading: 'Assumed', notes: defaults },
      await reproductionSection('grasp', 'task', task, { ...options, seed, backend }),
    ],
    warnings,
  };
}

export const reportGrasp = (
  report: unknown,
  assumed: readonly string[],
  task: GraspTask | string,
  options: Options,
): Promise<GraspResult | GraspReplay> =>
  writeReport(report, async () => {
    const result = (await evaluateTask(assumed, task, options)) as GraspResult | GraspReplay;
    return { result, page: await pageOf(result, task, options) };
  });
