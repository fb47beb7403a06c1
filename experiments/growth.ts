/** Time and memory of whole commands at ten times their usual size. */

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { GaltonError } from '../engine/errors.ts';
import { lowDiscrepancyPoint } from '../spherepack/geometry/samples.ts';
import type { Scene, SceneBody } from '../src/index.ts';
import { exampleFile } from './data.ts';
import { atMost, type Conditions, type Findings } from './experiment.ts';
import { FLOOR, walls } from './granular/beads.ts';
import { inTemporaryFolder, mediansInTurns, runProcess } from './timing.ts';

/** Writes a file, and gives its path. */
type Save = (name: string, text: string) => Promise<string>;

interface Dimension {
  readonly name: string;
  /** The smallest shows what a command costs whatever its size. */
  readonly sizes: readonly [smallest: number, usual: number];
  command(size: number, save: Save): Promise<string[]>;
  /** For `serve`. */
  request?(size: number): object;
}

/** Trees and sorts grow as n log n, and large jobs fall out of the processor's caches. */
const MAX_GROWTH = 15;
/** A smaller increase of memory is within the noise of garbage collection. */
const MEMORY_NOISE_MEGABYTES = 30;
/** Repeats of the two smaller sizes, whose difference can be as small as the noise of one run. */
const ROUNDS = 7;

/** A lumpy ring, 0.1 m across, on its edge. */
function ringObj(triangles: number): string {
  const side = Math.round(Math.sqrt(triangles / 2));
  const at = (i: number, j: number): number => (i % side) * side + (j % side) + 1;
  const lines = Array.from({ length: side * side }, (_, k) => {
    const [i, j] = [Math.floor(k / side), k % side];
    const [u, v] = [i, j].map((index) => (2 * Math.PI * index) / side);
    const tube = 0.015 + 0.002 * Math.sin(7 * u) * Math.sin(5 * v);
    const radius = 0.035 + tube * Math.cos(v);
    return {
      vertex: `v ${radius * Math.cos(u)} ${-tube * Math.sin(v)} ${radius * Math.sin(u)}`,
      face: `f ${at(i, j)} ${at(i + 1, j)} ${at(i + 1, j + 1)} ${at(i, j + 1)}`,
    };
  });
  return [...lines.map(({ vertex }) => vertex), ...lines.map(({ face }) => face)].join('\n');
}

const blockAt = (_: unknown, i: number): SceneBody => ({
  name: `block${i}`,
  shape: { type: 'box', size: [0.1, 0.1, 0.1] },
  position: [0, 0.2 * i, 0.05],
  velocity: [1, 0, 0],
  friction: { min: 0.2, max: 0.6 },
});

const slide = (duration: number, blocks = 1): Scene => ({
  duration,
  sleep: false,
  bodies: [{ name: 'floor', shape: { type: 'plane' } }, ...Array.from({ length: blocks }, blockAt)],
});

/** About 150 bytes of JSON. */
function inputRow(_: unknown, i: number): Record<string, number> {
  const [friction, x, y] = lowDiscrepancyPoint(i);
  return {
    'block0.friction': friction,
    'block0.position.x': x,
    'block0.position.y': y,
    'block0.mass': 1 + x,
  };
}

function pour(count: number): Scene {
  const width = 0.0045 * Math.sqrt(count);
  const region = { min: [0, 0, 0], max: [width, width, 0.1] } as const;
  return {
    duration: 0.3,
    bodies: [FLOOR, ...walls([width, width], 0)],
    particles: [{ name: 'sand', count, radius: 0.005, region, settle: 0 }],
  };
}

async function run(scene: Scene, samples: number, save: Save): Promise<string[]> {
  return [
    'run',
    await save('scene.json', JSON.stringify(scene)),
    '--samples',
    `${samples}`,
    '--threads',
    '1',
  ];
}

const rank = (mesh: string, grasps: number): string[] => [
  'grasp',
  mesh,
  '--mass',
  '0.2',
  '--antipodal',
  `${grasps}`,
  '--samples',
  '1',
  '--threads',
  '1',
];

const DIMENSIONS: readonly Dimension[] = [
  {
    name: 'triangles',
    sizes: [800, 16_000],
    command: async (size, save) => rank(await save('ring.obj', ringObj(size)), 4),
  },
  {
    name: 'spheres',
    sizes: [10, 10_000],
    command: async (size) => ['pack', exampleFile('mug.obj'), '--spheres', `${size}`],
  },
  { name: 'grasps', sizes: [4, 200], command: async (size) => rank(exampleFile('mug.obj'), size) },
  {
    name: 'samples written out',
    sizes: [4, 10_000],
    command: async (size, save) => [
      ...(await run(slide(0.4), size, save)),
      '--out',
      await save('samples.csv', ''),
    ],
  },
  { name: 'steps', sizes: [1, 10_000], command: (size, save) => run(slide(0.004 * size), 256, save) },
  { name: 'grains', sizes: [100, 10_000], command: (size, save) => run(pour(size), 1, save) },
  {
    name: 'rows of inputs in a message',
    sizes: [4, 20_000],
    command: async () => ['serve'],
    request: (size) => ({
      jsonrpc: '2.0',
      id: 1,
      method: 'run',
      // One step, so that the message and not the physics takes the time.
      params: {
        scene: slide(0.004),
        options: { threads: 1, inputs: Array.from({ length: size }, inputRow) },
      },
    }),
  },
  { name: 'bodies', sizes: [1, 25], command: (size, save) => run(slide(1, size), 256, save) },
];

async function measure(
  { name, sizes: [smallest, usual], command, request }: Dimension,
  conditions: Conditions,
) {
  const costAt = (size: number) => () =>
    inTemporaryFolder(async (folder) => {
      conditions.announce(`${size} ${name}`);
      const save: Save = (file, text) => writeFile(join(folder, file), text).then(() => join(folder, file));
      const cost = await runProcess(
        await command(size, save),
        conditions,
        request && { input: JSON.stringify(request(size)) },
      );
      // A refusal would be quick, and `serve` still ends well after one.
      if (request && !JSON.parse(cost.output).result) throw new GaltonError(`serve answered ${cost.output}`);
      return cost;
    });
  const rounds = conditions.quick ? 3 : ROUNDS;
  const [base, one] = await mediansInTurns(rounds, conditions, [costAt(smallest), costAt(usual)]);
  const ten = await costAt(10 * usual)();
  const time = (ten.seconds - base.seconds) / (one.seconds - base.seconds);
  const memory =
    (ten.megabytes - base.megabytes) / Math.max(one.megabytes - base.megabytes, MEMORY_NOISE_MEGABYTES);
  return {
    row: {
      of: name,
      usual,
      seconds: one.seconds,
      secondsAtTenTimes: ten.seconds,
      megabytes: one.megabytes,
      megabytesAtTenTimes: ten.megabytes,
    },
    checks: [
      atMost(`${name}: growth of time, beyond the fixed cost`, time, MAX_GROWTH),
      atMost(`${name}: growth of memory, likewise`, memory, MAX_GROWTH),
    ],
  };
}

export async function growth(conditions: Conditions): Promise<Findings> {
  const results = [];
  for (const dimension of DIMENSIONS.slice(0, conditions.quick ? 1 : undefined))
    results.push(await measure(dimension, conditions));
  return {
    checks: results.flatMap(({ checks }) => checks),
    tables: { summary: results.map(({ row }) => row) },
    figures: {},
    warnings: [],
    prepareSeconds: 0,
  };
}
