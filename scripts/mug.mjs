// Writes examples/mug.obj: a beaker with a handle towards +x, standing on z = 0. In metres.
import { writeFileSync } from 'node:fs';

const [RADIUS, HEIGHT, WALL] = [0.035, 0.09, 0.004];
const HANDLE = { height: 0.048, inner: 0.022, outer: 0.03 };
const [SIDES, HANDLE_SEGMENTS] = [24, 12];

const vertices = [];
const addVertex = (vertex) => vertices.push(vertex);

/** The faces between one ring of vertices and the next. */
const band = (from, to) =>
  from.map((_, i) => [from[i], from[(i + 1) % from.length], to[(i + 1) % to.length], to[i]]);

// From the bottom, up the outside and down the inside. Four of the rings bound the handle's two roots.
const roots = [-HANDLE.outer, -HANDLE.inner, HANDLE.inner, HANDLE.outer].map((z) => [
  RADIUS,
  HANDLE.height + z,
]);
const profile = [
  [RADIUS - WALL, 0],
  [RADIUS, WALL],
  ...roots,
  [RADIUS, HEIGHT],
  [RADIUS - WALL, HEIGHT],
  [RADIUS - WALL, 1.5 * WALL],
];
const rings = profile.map(([radius, z]) =>
  Array.from({ length: SIDES }, (_, i) => {
    const angle = (2 * Math.PI * (i - 0.5)) / SIDES;
    return addVertex([radius * Math.cos(angle), radius * Math.sin(angle), z]);
  }),
);
const bands = rings.slice(1).map((ring, i) => band(rings[i], ring));

// The handle is half a ring, from one face of the wall to another. Those two are left out.
const [lower, upper] = [bands[2].shift(), bands[4].shift()];
const [wall, halfWidth] = vertices[lower[1] - 1];
const sections = Array.from({ length: HANDLE_SEGMENTS - 1 }, (_, i) => {
  const bend = (Math.PI * (i + 1)) / HANDLE_SEGMENTS;
  const at = (reach, side) =>
    addVertex([wall + reach * Math.sin(bend), side * halfWidth, HANDLE.height - reach * Math.cos(bend)]);
  return [at(HANDLE.outer, -1), at(HANDLE.outer, 1), at(HANDLE.inner, 1), at(HANDLE.inner, -1)];
});
const handle = [lower, ...sections, upper.toReversed()];

const faces = [
  rings[0].toReversed(),
  ...bands.flat(),
  rings.at(-1),
  ...handle.slice(1).flatMap((ring, i) => band(handle[i], ring)),
];
const lines = [
  '# A mug, made by scripts/mug.mjs',
  ...vertices.map((vertex) => `v ${vertex.map((x) => Number(x.toFixed(6))).join(' ')}`),
  ...faces.map((face) => `f ${face.join(' ')}`),
];
writeFileSync(new URL('../examples/mug.obj', import.meta.url), `${lines.join('\n')}\n`);
