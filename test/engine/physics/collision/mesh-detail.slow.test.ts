/** Simplifying a mesh keeps what matters to the things that touch it. */
import { describe, expect, test } from 'vitest';
import { unpackRows } from '../../../../engine/kernel/rows.ts';
import { Corner, Probe } from '../../../../engine/physics/collision/collider.ts';
import { buildCollider } from '../../../../spherepack/collision/build.ts';
import { loadSolid } from '../../../../spherepack/load.ts';
import { BACKENDS } from '../../../support/backends.ts';
import { cylinder, endOf, expectWithin, floor, lathe, roughened, sphere } from '../../../support/scenes.ts';

/** A disc 2 m across and 20 mm thick, with a hole through its middle whose wall has `rows` of faces. */
function plate(hole, sides, rows = 1) {
  const wall = Array.from({ length: rows + 1 }, (_, i) => [hole, (-0.02 * i) / rows]);
  return lathe([[hole, -0.02], [1, -0.02], [1, 0], ...wall], sides);
}
const prism = (radius, length, sides) =>
  lathe(
    [
      [0, 0],
      [radius, 0],
      [radius, length],
      [0, length],
    ],
    sides,
  );

const dropThrough = (shape, peg, backend) =>
  endOf(
    {
      duration: 0.3,
      bodies: [
        { ...floor, position: [0, 0, -0.06] },
        { name: 'plate', shape, motion: 'fixed' },
        { name: 'peg', ...peg },
      ],
    },
    { backend },
  );

describe.each(BACKENDS)('on the %s', (backend) => {
  test('a peg falls through a large plate with 0.05 mm to spare', async () => {
    const peg = { shape: prism(0.004, 0.03, 48), position: [0, 0, 0.001] };
    expectWithin((await dropThrough(plate(0.00405, 96, 5), peg, backend)).peg.position[2], -0.06, 1e-4);
  });
});

test.each([
  [0.004, -0.045],
  [0.0042, 0.015],
])('a cylinder of radius %s over a hole of 0.0041 ends at %s', async (radius, height) => {
  const peg = { shape: cylinder(radius, 0.03), position: [0, 0, 0.016] };
  expectWithin((await dropThrough(plate(0.0041, 64), peg, 'cpu')).peg.position[2], height, 1e-4);
});

test('a small ball falls through a hole in a large scan', async () => {
  const peg = { shape: sphere(0.0038), position: [0, 0, 0.005] };
  const scan = roughened(plate(0.004, 48, 12), 5e-5);
  expectWithin((await dropThrough(scan, peg, 'cpu')).peg.position[2], -0.0562, 1e-4);
});

test.each(['impulse', 'penalty'])(
  'under %s contact, a dish with a thick rim stands on its thin bottom',
  async (contact) => {
    const shape = lathe([
      [0, 0],
      [0.02, 0],
      [0.05, 0.02],
      [0.05, 0.032],
      [0.04, 0.032],
      [0.04, 0.016],
      [0.02, 0.002],
      [0, 0.002],
    ]);
    const end = await endOf({
      contact,
      duration: 0.3,
      timestep: 0.002,
      bodies: [floor, { name: 'dish', shape }],
    });
    expectWithin(end.dish.position[2], 0, 0.002);
  },
);

describe('of a round mesh', () => {
  async function countsOf(shape, tolerance) {
    const { collider } = await buildCollider(
      { type: 'mesh', solid: await loadSolid(shape), spheres: 1, tolerance },
      'implicit',
    );
    const corners = unpackRows(Corner, (await collider.corners()).corners);
    const probes = unpackRows(Probe, (await collider.probes()).probes);
    return {
      corners: corners.filter(({ padding }) => padding === 0).length,
      onSide: probes.filter(({ start: [x, y], length }) => length === 0 && Math.hypot(x, y) > 0.0299).length,
    };
  }
  const rounded = (shape) => ({
    ...shape,
    vertices: shape.vertices.map((vertex) => vertex.map(Math.fround)),
  });

  test('every vertex of the rims is kept, unless a tolerance is given', async () => {
    const can = rounded(prism(0.03, 0.1, 300));
    const kept = await countsOf(can);
    expect(kept.corners).toBeGreaterThanOrEqual(600);
    expect(kept.onSide).toBeGreaterThanOrEqual(600);
    expect((await countsOf(can, 1e-4)).corners).toBeLessThan(300);
  });

  test('noise is not kept', async () => {
    const side = Array.from({ length: 41 }, (_, i) => [0.03, i * 0.0025]);
    const scan = roughened(lathe([[0, 0], ...side, [0, 0.1]], 100), 2e-5);
    expect((await countsOf(scan)).onSide).toBeLessThan(1500);
  });
});
