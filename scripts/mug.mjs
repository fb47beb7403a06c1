// Writes examples/mug.obj: a beaker with a handle, standing on z = 0. In metres.
import { writeFileSync } from 'node:fs';

const [RADIUS, HEIGHT, WALL] = [0.035, 0.09, 0.004];
const HANDLE = { reach: 0.026, height: 0.048, thickness: 0.004, width: 0.007 };
const [SIDES, HANDLE_SEGMENTS, HANDLE_SIDES] = [32, 12, 8];

const vertices = [];
const faces = [];

/** Joins rings of equal length into a tube, and closes both ends. */
function addTube(rings) {
  const indices = rings.map((ring) => ring.map((vertex) => vertices.push(vertex)));
  for (const [r, ring] of indices.slice(1).entries())
    for (const i of ring.keys()) {
      const next = (i + 1) % ring.length;
      faces.push([indices[r][i], indices[r][next], ring[next], ring[i]]);
    }
  faces.push(indices[0].toReversed(), indices.at(-1));
}

const around = (count, at) => Array.from({ length: count }, (_, i) => at((2 * Math.PI * i) / count));

const profile = [
  [RADIUS - WALL, 0],
  [RADIUS, WALL],
  [RADIUS, HEIGHT],
  [RADIUS - WALL, HEIGHT],
  [RADIUS - WALL, 1.5 * WALL],
];
addTube(
  profile.map(([radius, z]) =>
    around(SIDES, (angle) => [radius * Math.cos(angle), radius * Math.sin(angle), z]),
  ),
);

// Half a ring, whose ends are buried in the wall.
addTube(
  Array.from({ length: HANDLE_SEGMENTS + 1 }, (_, i) => {
    const bend = Math.PI * (i / HANDLE_SEGMENTS - 0.5);
    return around(HANDLE_SIDES, (angle) => {
      const reach = HANDLE.reach + HANDLE.thickness * Math.cos(angle);
      return [
        RADIUS - WALL / 2 + reach * Math.cos(bend),
        HANDLE.width * Math.sin(angle),
        HANDLE.height + reach * Math.sin(bend),
      ];
    });
  }),
);

const lines = [
  '# A mug, made by scripts/mug.mjs',
  ...vertices.map((vertex) => `v ${vertex.map((x) => Number(x.toFixed(6))).join(' ')}`),
  ...faces.map((face) => `f ${face.join(' ')}`),
];
writeFileSync(new URL('../examples/mug.obj', import.meta.url), `${lines.join('\n')}\n`);
