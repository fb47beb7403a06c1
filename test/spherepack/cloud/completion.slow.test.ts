import { describe, expect, test } from 'vitest';
import { keyOf, randomUniform } from '../../../engine/math/random.ts';
import { add, distance, normalize, scale, subtract } from '../../../engine/math/vector.ts';
import { pointsIn } from '../../../experiments/one-view/camera.ts';
import { completeView, tableUnder } from '../../../spherepack/cloud/completion.ts';
import { Grid } from '../../../spherepack/cloud/grid.ts';
import { isosurfaceOf } from '../../../spherepack/cloud/isosurface.ts';
import { thinned } from '../../../spherepack/cloud/points.ts';
import { viewOf } from '../../../spherepack/cloud/view.ts';
import { lowDiscrepancyPoint } from '../../../spherepack/geometry/samples.ts';
import { edgesOf } from '../../../spherepack/geometry/topology.ts';
import { momentsOf } from '../../../spherepack/mass.ts';
import { pointsOf } from '../../../spherepack/mesh.ts';
import { soundSolid } from '../../../spherepack/solid.ts';
import { BALL, ballPoints, CAMERA, imageOf, standingBox } from '../../support/clouds.ts';
import { SOLIDS, scanOf } from '../../support/scans.ts';

const TABLE = { normal: [0, 0, 1], offset: 0, bears: true };
const BALL_VOLUME = (4 / 3) * Math.PI * BALL.radius ** 3;
const viewFrom = (viewpoint, points) => viewOf({ points, viewpoint, occluders: [], noise: undefined });
const volumesOf = async (view, support, count = 16) =>
  (await completeView(view, support, count)).map(({ mesh }) => momentsOf(mesh, view.points[0]).volume);

function expectVolume(volumes, volume, tolerance) {
  expect(volumes[0]).toBeLessThan(volume);
  expect(volumes[15]).toBeGreaterThan(volume);
  expect(Math.abs(volumes[8] / volume - 1)).toBeLessThan(tolerance);
}

test('the isosurface of noise is a closed manifold', () => {
  const grid = new Grid([12, 11, 10], undefined);
  const { triangles } = isosurfaceOf(
    grid,
    grid.map((_x, _y, _z, node) => randomUniform(keyOf('noise'), node) - 0.7),
  );
  const { valence, balance } = edgesOf(triangles);
  expect(triangles.length).toBeGreaterThan(1000);
  expect(new Set(valence)).toEqual(new Set([0, 2]));
  expect(new Set(balance)).toEqual(new Set([0]));
});

describe('a view', () => {
  test('estimates its noise, and averages it away', () => {
    const { noise, points } = viewFrom(BALL.viewpoint, ballPoints({ count: 4000, noise: 0.001 }));
    expect(noise / 0.001).toBeCloseTo(1, 1);
    const errors = points.map((point) => (distance(point, BALL.center) - BALL.radius) ** 2);
    expect(Math.sqrt(errors.reduce((a, b) => a + b) / errors.length)).toBeLessThan(0.0003);
  });

  test('drops flying pixels and distant strays', () => {
    const own = ballPoints();
    const strays = thinned(own, 40).map((point, i) =>
      add(point, scale(normalize(subtract(point, BALL.viewpoint)), 0.07 + 0.01 * i)),
    );
    const { points, behind } = viewFrom(BALL.viewpoint, [...own, ...strays, [0.3, 0.2, 0]]);
    expect(
      [...points, ...behind].filter((point) => distance(point, BALL.center) > BALL.radius + 0.002),
    ).toEqual([]);
  });

  test('is refused from among its points, or of points in a line', () => {
    expect(() => viewFrom(BALL.center, ballPoints())).toThrow(/viewpoint: it lies among the points/);
    const line = Array.from({ length: 200 }, (_, i) => [0, i / 2000, 0]);
    expect(() => viewFrom(BALL.viewpoint, line)).toThrow(/too sparse to close/);
  });
});

test("a ball's shapes have its volume, without a table and from few points", async () => {
  expectVolume(await volumesOf(viewFrom(BALL.viewpoint, ballPoints({ noise: 0.0005 }))), BALL_VOLUME, 0.1);
  expectVolume(
    await volumesOf(viewFrom(BALL.viewpoint, ballPoints({ count: 200 })), TABLE),
    BALL_VOLUME,
    0.15,
  );
});

test('a rod whose points lie in slanting rows has its volume', async () => {
  const points = Array.from({ length: 3000 }, (_, i) => {
    const [along, across] = lowDiscrepancyPoint(i);
    const angle = Math.PI * (across - 0.25);
    return [0.002 * Math.cos(angle), 0.3 * (along - 0.5), 0.002 * (1 + Math.sin(angle))];
  });
  expectVolume(await volumesOf(viewFrom(BALL.viewpoint, points), TABLE), Math.PI * 0.002 ** 2 * 0.3, 0.15);
});

test.each([
  ['a rod 75 times as long as it is thick', SOLIDS.rod(0.002, 0.3), { steps: [0.0007, 0.0007] }, TABLE],
  ['a rod that scan lines cross', SOLIDS.rod(0.004, 0.2), { steps: [0.0003, 0.005] }, TABLE],
  ['a plate in mid-air', SOLIDS.box(0.06, 0.1, 0.002), { steps: [0.001, 0.001] }, undefined],
  ['a card on a table', SOLIDS.box(0.054, 0.085, 0.0008), { steps: [0.001, 0.001] }, TABLE],
  ['a ball in eight scan lines', SOLIDS.ball(0.03), { steps: [0.0005, 0.008], noise: 0.0005 }, TABLE],
  [
    'a ball with 2% of its points on one side',
    SOLIDS.ball(0.03),
    { steps: [0.0005, 0.0005], keeps: (u) => (u < 0 ? 1 : 0.02) },
    TABLE,
  ],
])('%s has its volume', async (_, solid, pattern, support) => {
  const volumes = await volumesOf(viewOf(scanOf(solid, pattern)), support, 7);
  expect(Math.abs(volumes[3] / solid.volume - 1)).toBeLessThan(0.12);
});

test('a ring of wire in mid-air has its thickness, to half a pixel', async () => {
  const [radius, thickness, pixel] = [0.06, 0.004, 0.0007];
  const ring = SOLIDS.ring(radius, thickness / 2);
  const [, volume] = await volumesOf(viewOf(scanOf(ring, { steps: [pixel, pixel] })), undefined, 3);
  expect(Math.abs(thickness * Math.sqrt(volume / ring.volume) - thickness)).toBeLessThan(pixel / 2);
});

test('a table that was not seen is put beneath the hidden side', () => {
  const viewpoint = [0.1, 0, 0.5];
  expect(Math.abs(tableUnder(viewFrom(viewpoint, ballPoints({ viewpoint })), [0, 0, 1]).offset)).toBeLessThan(
    0.005,
  );
});

test("a box's shapes differ only where it was not seen, and stand on the table", async () => {
  const size = [0.04, 0.07, 0.09];
  const box = soundSolid(standingBox(size));
  const view = viewFrom(CAMERA.position, pointsIn(imageOf(box.mesh), CAMERA, 1));
  const solids = (await completeView(view, TABLE, 16)).map(({ mesh }) => soundSolid(mesh));
  expectVolume(
    solids.map(({ volume }) => volume),
    size[0] * size[1] * size[2],
    0.1,
  );

  const seen = thinned(view.points, 300);
  for (const solid of solids) {
    expect(solid.bounds.min[2]).toBeCloseTo(0, 9);
    expect(seen.filter((point) => solid.distance(point) > 0.002).length).toBeLessThan(0.02 * seen.length);
    // Every vertex is within 2 mm of the box, or in its shadow.
    const isShadowed = (point) =>
      Array.from({ length: 100 }, (_, i) =>
        add(point, scale(normalize(subtract(CAMERA.position, point)), 0.002 * i)),
      ).some((onRay) => box.distance(onRay) < 0.002 || box.contains(onRay));
    expect(pointsOf(solid.mesh).filter((point) => !isShadowed(point))).toEqual([]);
  }
  const backs = solids.map(({ bounds }) => bounds.min[0]);
  expect(Math.max(...backs) - Math.min(...backs)).toBeGreaterThan(0.004);
});
