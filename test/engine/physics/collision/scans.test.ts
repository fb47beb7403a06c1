/** Scans collide by a distance field and a point shell. These are smooth shapes with a scanner's noise, whose motion has closed forms. */
import { describe, expect, test } from 'vitest';
import { add, norm } from '../../../../engine/math/vector.ts';
import { FieldBuilder } from '../../../../spherepack/collision/adaptive-field.ts';
import { buildCollider } from '../../../../spherepack/collision/build.ts';
import { lowDiscrepancyPoint } from '../../../../spherepack/geometry/samples.ts';
import { loadSolid } from '../../../../spherepack/load.ts';
import { pointsOf } from '../../../../spherepack/mesh.ts';
import { BACKENDS_IN_TURN } from '../../../support/backends.ts';
import { box, endOf, expectWithin, G, lathe, meshBox, roughened } from '../../../support/scenes.ts';

const arc = (radius, from, to, count) =>
  Array.from({ length: count + 1 }, (_, i) => {
    const angle = from + ((to - from) * i) / count;
    return [
      i % count === 0 && Math.abs(Math.cos(angle)) < 1e-9 ? 0 : radius * Math.cos(angle),
      radius * Math.sin(angle),
    ];
  });
const QUARTER = Math.PI / 2;

/** The noise is enough to hide the facets, which would otherwise count as modelled. */
const scanned = (profile, radius) => roughened(lathe(profile, 96), 8e-4 * radius);
const ballOf = (radius) => scanned(arc(radius, -QUARTER, QUARTER, 48), radius);
const bowlOf = (radius, wall) =>
  scanned([...arc(radius + wall, -QUARTER, 0, 24), ...arc(radius, 0, -QUARTER, 24)], radius);

const R = 0.03;
const [BALL, BOWL] = [ballOf(R), bowlOf(0.06, 0.003)];
/** A quarter of a percent of the ball's diameter. */
const TOUCH = 1.5e-4;

const scanOf = async (shape, tolerance = undefined) =>
  (
    await buildCollider({ type: 'mesh', solid: await loadSolid(shape), spheres: 1, tolerance }, 'implicit')
  ).collider.scan();

describe('which meshes are scans', () => {
  test('noisy ones are', async () => {
    for (const shape of [BALL, BOWL]) expect(await scanOf(shape)).toBeDefined();
  });

  test.each([
    ['a modelled ball', lathe(arc(R, -QUARTER, QUARTER, 48), 96), undefined],
    ['a wall that is thinner than the cells', bowlOf(0.06, 2e-4), undefined],
    ['a mesh with no tolerance', BALL, 0],
  ])('%s keeps its triangles', async (_, shape, tolerance) =>
    expect(await scanOf(shape, tolerance)).toBeUndefined(),
  );
});

test('a field agrees with brute force, also beyond a razor edge', async () => {
  const lens = await loadSolid(
    lathe(
      [
        [0, -0.006],
        [0.05, 0],
        [0, 0.006],
      ],
      48,
    ),
  );
  const field = new FieldBuilder({
    mesh: lens.mesh,
    halfSize: [0.05, 0.05, 0.006],
    spacing: 0.001,
    contains: lens.contains,
  });
  field.refineAt(pointsOf(lens.mesh), 1e-4);
  for (let i = 0; i < 2000; i++) {
    const point = lowDiscrepancyPoint(i).map((x, axis) => (2 * x - 1) * (axis < 2 ? 0.057 : 0.013));
    const exact = lens.distance(point) * (lens.contains(point) ? -1 : 1);
    // Only at the rim was it asked to be fine, and elsewhere its cells are 8 mm wide.
    expectWithin(
      field.distanceAt(...point),
      exact,
      Math.abs(Math.hypot(point[0], point[1]) - 0.05) < 0.001 ? 0.001 : 0.004,
    );
  }
});

describe.each(BACKENDS_IN_TURN)('on the %s', (backend) => {
  const options = { backend };
  const ball = (more) => ({ name: 'ball', shape: BALL, ...more });

  test.each([1, 2])('a ball comes to rest in a thin bowl, at scale %i', async (scale) => {
    const stretch = { min: scale, max: scale * (1 + 1e-6) };
    const bodies = [
      { name: 'bowl', shape: { ...BOWL, scale: stretch }, motion: 'fixed' },
      ball({
        shape: { ...BALL, scale: stretch },
        position: [0.004, 0, 0],
        linearDamping: 10,
        angularDamping: 10,
      }),
    ];
    const { position } = (await endOf({ duration: 1.5, bodies }, options)).ball;
    expectWithin(norm(position), scale * (0.06 - R), 2 * scale * TOUCH);
    expect(position[2]).toBeLessThan(-0.029 * scale);
  });

  test('a ball at 10 m/s does not pass through the bowl', async () => {
    const bodies = [
      { name: 'bowl', shape: BOWL, motion: 'fixed' },
      ball({ position: [0, 0, 0.1], velocity: [0, 0, -10] }),
    ];
    expectWithin(
      norm((await endOf({ duration: 0.1, timestep: 0.01, bodies }, options)).ball.position),
      0.06 - R,
      0.001,
    );
  });

  test('a ball that drops into an open dish, which is a sheet, stays in it', async () => {
    const dish = {
      name: 'dish',
      shape: lathe([
        [0, 0],
        [0.1, 0],
        [0.15, 0.05],
      ]),
      motion: 'fixed',
    };
    const bodies = [dish, ball({ position: [0.11, 0, 0.2], linearDamping: 2 })];
    expectWithin((await endOf({ duration: 2, bodies }, options)).ball.position[2], R, 2 * TOUCH);
  });

  test('two balls exchange their velocities', async () => {
    const elastic = { restitution: 1, friction: 0 };
    const bodies = [
      ball({ ...elastic, velocity: [1, 0, 0] }),
      ball({ ...elastic, name: 'struck', position: [0.1, 0, 0] }),
    ];
    const end = await endOf({ duration: 0.1, gravity: [0, 0, 0], bodies }, options);
    expectWithin(add(end.ball.velocity, end.struck.velocity), [1, 0, 0], 1e-5);
    expectWithin(end.struck.velocity, [1, 0, 0], 0.06);
    expectWithin(end.struck.position[0], 0.1 + 0.1 - (0.1 - 2 * R), 0.001);
  });

  test.each([
    ['box', box(0.6, 0.04, 0.02)],
    ['modelled mesh', meshBox(0.6, 0.04, 0.02)],
  ])('a ball rolls down a narrow %s at 5/7 g sin θ', async (_, shape) => {
    const [slope, duration] = [0.3, 0.4];
    const bodies = [
      { name: 'rail', shape, motion: 'fixed', position: [0.2, 0, -0.01] },
      ball({ position: [0, 0, R + TOUCH], friction: 1 }),
    ];
    const gravity = [G * Math.sin(slope), 0, -G * Math.cos(slope)];
    const [x, , z] = (await endOf({ duration, gravity, bodies }, options)).ball.position;
    expectWithin(x / ((5 / 14) * gravity[0] * duration ** 2), 1, 0.05);
    expectWithin(z, R, 3 * TOUCH);
  });

  test('a frictionless bowl slides over the edges of two rails without catching', async () => {
    const rail = (side) => ({
      name: `rail${side}`,
      shape: box(0.6, 0.02, 0.1),
      motion: 'fixed',
      position: [0.2, side * 0.04, -0.05],
    });
    const height = Math.sqrt(0.063 ** 2 - 0.03 ** 2);
    const bodies = [
      rail(-1),
      rail(1),
      { name: 'bowl', shape: BOWL, position: [0, 0, height + TOUCH], velocity: [0.5, 0, 0], friction: 0 },
    ];
    const { position, velocity } = (await endOf({ duration: 0.4, bodies }, options)).bowl;
    expectWithin(velocity[0], 0.5, 0.01);
    expectWithin(position[2], height, 3 * TOUCH);
  });
});
