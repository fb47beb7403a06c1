// Writes examples/horseshoe.obj: a bar of eight-sided section, bent into a U that opens towards +x. In metres.
import { writeFileSync } from 'node:fs';

const [BEND, ARM] = [0.06, 0.07];
const [HALF_WIDTH, HALF_THICKNESS, BEVEL] = [0.013, 0.007, 0.003];
const BEND_SEGMENTS = 16;

// Each station is a point on the centre line and the direction that leads outwards from it.
const bend = Array.from({ length: BEND_SEGMENTS + 1 }, (_, i) => {
  const angle = Math.PI / 2 + (Math.PI * i) / BEND_SEGMENTS;
  const outward = [Math.cos(angle), Math.sin(angle)];
  return { at: outward.map((part) => BEND * part), outward };
});
const stations = [{ at: [ARM, BEND], outward: [0, 1] }, ...bend, { at: [ARM, -BEND], outward: [0, -1] }];

const upperHalf = [
  [HALF_WIDTH, HALF_THICKNESS - BEVEL],
  [HALF_WIDTH - BEVEL, HALF_THICKNESS],
  [BEVEL - HALF_WIDTH, HALF_THICKNESS],
  [-HALF_WIDTH, HALF_THICKNESS - BEVEL],
];
const section = [...upperHalf, ...upperHalf.map(([out, up]) => [-out, -up])];

const vertices = stations.flatMap(({ at, outward }) =>
  section.map(([out, up]) => [at[0] + out * outward[0], at[1] + out * outward[1], up]),
);
const index = (station, corner) => station * section.length + (corner % section.length) + 1;
const ring = (station) => section.map((_, corner) => index(station, corner));
const sides = stations
  .slice(1)
  .flatMap((_, s) =>
    section.map((_, c) => [index(s, c), index(s + 1, c), index(s + 1, c + 1), index(s, c + 1)]),
  );

const lines = [
  '# A horseshoe, made by scripts/horseshoe.mjs',
  ...vertices.map((vertex) => `v ${vertex.map((x) => Number(x.toFixed(6))).join(' ')}`),
  ...[ring(0), ...sides, ring(stations.length - 1).reverse()].map((face) => `f ${face.join(' ')}`),
];
writeFileSync(new URL('../examples/horseshoe.obj', import.meta.url), `${lines.join('\n')}\n`);
