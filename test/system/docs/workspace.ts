/** A user's folder, with the package installed and every file that the samples name. */
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { TWO_LINKS } from '../../scene/robot/support.ts';
import { bopFiles } from '../../support/bop.ts';
import { viewFiles } from '../../support/clouds.ts';
import { box, trianglesOf } from '../../support/meshes.ts';
import { npy } from '../../support/npy.ts';
import { ROOT, writeFiles } from '../../support/programs.ts';

const HERE = join(ROOT, 'test/system/docs');

/** GraspNet's row: score, width, height, depth, rotation, position, object. It comes down on the mug's rim. */
const fromAbove = (y) => [1, 0.08, 0.02, 0.02, ...[0, 0, 1, 0, 1, 0, -1, 0, 0], ...[0, y, 0.09], 0];
const CANDIDATES = [-0.04, -0.038, -0.036, 0, 0.036, 0.038, 0.04].map(fromAbove);

/** The hand comes down ever less far, until it misses the block. */
const TRIALS = Array.from(
  { length: 20 },
  (_, i) => `block.yaml,0,0,${0.105 + 0.002 * i},0,1,0,0,${Number(i < 13)}`,
);

function stlOf(mesh) {
  const facet = (corners) =>
    `facet normal 0 0 0\nouter loop\n${corners.map((corner) => `vertex ${corner.join(' ')}\n`).join('')}endloop\nendfacet\n`;
  return `solid\n${trianglesOf(mesh).map(facet).join('')}endsolid\n`;
}

/** Two steps of a slow example try all of it in seconds. */
function shorten(file) {
  const scene = parse(readFileSync(file, 'utf8'));
  for (const species of scene.particles ?? []) if (species.settle) species.settle = 0.008;
  writeFileSync(file, stringify(scene.duration ? { ...scene, duration: 0.008 } : scene));
}

export function createWorkspace(folder) {
  cpSync(join(HERE, 'files'), folder, { recursive: true });
  cpSync(join(ROOT, 'examples'), join(folder, 'examples'), { recursive: true });
  for (const slow of ['granular', 'vehicle'].map((kind) => join(folder, 'examples', kind)))
    for (const name of readdirSync(slow)) if (name.endsWith('.yaml')) shorten(join(slow, name));

  const copyOf = (path) => readFileSync(join(folder, path));
  writeFiles(folder, {
    ...bopFiles(12),
    'package.json': '{"type": "module"}',
    'mug.obj': copyOf('examples/mug.obj'),
    'link.obj': copyOf('examples/granular/link.obj'),
    'mug.stl': stlOf(box([80, 80, 100])),
    'arm.urdf': TWO_LINKS,
    'candidates.npy': npy(CANDIDATES.flat(), [CANDIDATES.length, 17]),
    'block.yaml': stringify({ object: { shape: { type: 'box', size: [0.04, 0.04, 0.04] }, mass: 0.1 } }),
    'trials.csv': ['task,x,y,z,qw,qx,qy,qz,held', ...TRIALS].join('\n'),
    ...viewFiles(),
    'scene.yaml': copyOf('drop.yaml'),
    'push.yaml': copyOf('drop.yaml'),
    'task.yaml': copyOf('examples/mug-grasps.yaml'),
    'mug.yaml': copyOf('examples/mug-grasps.yaml'),
  });
  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, join(folder, 'node_modules/galton-physics'));
  symlinkSync(join(ROOT, 'node_modules/@types'), join(folder, 'node_modules/@types'));
  symlinkSync(join(HERE, 'galton.mjs'), join(folder, 'node_modules/.bin/galton'));
}
