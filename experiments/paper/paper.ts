/** The evaluation in "Uncertain Physics for Robot Simulation in a Game Engine", with `mixture`, `analytic` and Sobol sampling added. */

import { groupsOf } from '../../engine/groups.ts';
import { optionField } from '../../sampling/options.ts';
import { validate } from '../../scene/validate.ts';
import { checkClusterOptions, clusterKeys } from '../../src/remote/options.ts';
import { CLAIM, type Conditions, type Findings } from '../experiment.ts';
import { chosenParts } from '../runner.ts';
import {
  analyticChecks,
  claimsTable,
  freeFlightChecks,
  goalTable,
  mixtureChecks,
  paperClaims,
} from './claims.ts';
import { coneFigure } from './cone.ts';
import { distanceAgainstTimeFigure, distanceFigure, timeFigure, trustFigure } from './figures.ts';
import { CONTACTS, type Grid, gridFor, loadModel, PAPER_SAMPLES, STAND_IN_WARNING } from './grid.ts';
import { measureInHand } from './in-hand.ts';
import {
  type Cell,
  CheckpointedHarness,
  type Measurement,
  measureGrid,
  measureHeadline,
  measureTabletop,
  type Packing,
} from './measure.ts';
import {
  againstSobolTable,
  cellColumns,
  eventsTable,
  groupsByScene,
  hitsOf,
  SUMS,
  samplingTable,
  summaryTable,
  timesOf,
  verdictRows,
} from './tables.ts';

/** Warnings that differ only in their numbers are given once, for the first cell that has them. */
function groupedWarnings(measurements: readonly Measurement[]): string[] {
  const all = measurements.flatMap(({ label, warnings }) => warnings.map((warning) => ({ label, warning })));
  return groupsOf(all, ({ warning }) => warning.replace(/\d[\d.,]*/g, '')).map(
    ([{ label, warning }, ...others]) => {
      const more = others.length > 0 ? ` and ${others.length} more` : '';
      return `In ${label}${more}: ${warning}`;
    },
  );
}

function referenceWarnings(measurements: readonly Measurement[]): string[] {
  const small = measurements
    .map(({ reference }) => reference)
    .filter(({ samples }) => samples < PAPER_SAMPLES);
  return groupsOf(small, ({ samples }) => samples).map((references) => {
    const noise = Math.max(...references.map((reference) => reference.noise.full)).toPrecision(2);
    return `In ${references.length} cells the truth is ${references[0].samples} samples, not the paper's 100,000; its noise floor on the full fit is up to ${noise}.`;
  });
}

/** The parts to run. The headline takes minutes by itself, and is run only if it is named. */
function partsOf({ only }: Conditions, grid: Grid) {
  const packings = grid.spheres.flatMap((spheres) => CONTACTS.map((contact) => ({ spheres, contact })));
  const nameOf = ({ contact, spheres }: Packing): string => `${contact}-${spheres}`;
  const usual = [...packings.map(nameOf), 'tabletop', 'grasps'];
  const names = chosenParts(only ?? usual, [...usual, 'headline']);
  return { packings: packings.filter((packing) => names.includes(nameOf(packing))), names };
}

/** All that needs the grid's cells. */
function findingsOnGrid(
  cells: readonly Cell[],
  others: readonly Measurement[],
): Omit<Findings, 'warnings' | 'prepareSeconds'> {
  if (cells.length === 0) return { checks: [], tables: {}, figures: {} };
  const [claims, times] = [paperClaims(cells), timesOf(cells)];
  return {
    checks: [
      ...claims.map((claim) => ({ ...claim, name: CLAIM + claim.name })),
      ...mixtureChecks(cells),
      ...analyticChecks(cells),
    ],
    tables: {
      claims: claimsTable(claims),
      goal: goalTable(cells),
      ...Object.fromEntries(
        SUMS.map((method) => [`${method}-against-sobol`, againstSobolTable(cells, method)]),
      ),
      hits: SUMS.flatMap((method) => hitsOf(cells, method)),
      cells: cells.flatMap((cell) => verdictRows(cell).map((row) => ({ ...cellColumns(cell), ...row }))),
      sampling: samplingTable(cells),
      times,
    },
    figures: {
      ...(times.length > 0 && { 'figure-2-time': timeFigure(cells) }),
      'figure-3-distance': distanceFigure(cells),
      trust: trustFigure(cells, others),
    },
  };
}

export async function paper(conditions: Conditions, grid = gridFor(conditions)): Promise<Findings> {
  validate(clusterKeys.queueTimeout.optional(), conditions.queueTimeout, optionField('queueTimeout'));
  checkClusterOptions(conditions);
  const { packings, names } = partsOf(conditions, grid);
  const started = performance.now();
  const models = await Promise.all(grid.models.map((role) => loadModel(role, conditions)));
  const loadSeconds = (performance.now() - started) / 1000;
  const runner = await CheckpointedHarness.open(conditions, grid.rounds);
  const freeFlight = await freeFlightChecks(conditions);
  const cells = await measureGrid(grid, packings, models, runner, conditions);
  const tabletop = names.includes('tabletop')
    ? await measureTabletop(grid, models[models.length - 1], runner)
    : [];
  const others = [
    ...tabletop,
    ...(names.includes('grasps') ? [await measureInHand(conditions)] : []),
    ...(names.includes('headline') ? [await measureHeadline(models[0], runner)] : []),
  ];
  const everything = [...cells, ...others];
  const { checks, tables, figures } = findingsOnGrid(cells, tabletop);
  const groups = groupsByScene(cells, others);
  return {
    checks: [...checks, ...freeFlight],
    tables: {
      summary: summaryTable(groups),
      ...tables,
      events: eventsTable(groups),
      tabletop: others.flatMap((scene) => verdictRows(scene).map((row) => ({ scene: scene.label, ...row }))),
    },
    figures: {
      'figure-1b-cone': await coneFigure(conditions),
      ...figures,
      'distance-against-time': distanceAgainstTimeFigure(groups),
    },
    warnings: [
      ...(conditions.data === undefined ? [STAND_IN_WARNING] : []),
      ...referenceWarnings(everything),
      'The time of 100,000 samples is 100,000 times that of one sample in bulk on one thread; no run of that size was timed.',
      ...runner.checkpoint.warnings(),
      ...groupedWarnings(everything),
    ],
    prepareSeconds: loadSeconds + runner.prepareSeconds,
  };
}
