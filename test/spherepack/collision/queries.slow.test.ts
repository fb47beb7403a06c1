import { describe, expect, test } from 'vitest';
import { bind } from '../../../engine/kernel/binding.ts';
import {
  entryPoint,
  Float,
  float,
  int,
  Quat,
  quat,
  solo,
  traceProgram,
  Vec3,
  variable,
  vec3,
  worldArray,
} from '../../../engine/kernel/index.ts';
import { fromRotationVector, rotate } from '../../../engine/math/rotation.ts';
import { add, distance, dot, scale, subtract, vectorAt } from '../../../engine/math/vector.ts';
import { DistanceField, fieldKinds } from '../../../engine/physics/collision/field.ts';
import {
  overlapsOfPackings,
  overlapsWithPrimitive,
} from '../../../engine/physics/collision/inner-spheres.ts';
import { colliderTables } from '../../../engine/physics/collision/tables.ts';
import { buildCollider } from '../../../spherepack/collision/build.ts';
import { hullVertices } from '../../../spherepack/collision/hull.ts';
import { lowDiscrepancyDirection, lowDiscrepancyPoint } from '../../../spherepack/geometry/samples.ts';
import { loadSolid } from '../../../spherepack/load.ts';
import { packSolid } from '../../../spherepack/packer/apollonian.ts';
import { execute, TARGETS } from '../../support/kernels.ts';
import { cup, expectWithin } from '../../support/scenes.ts';

const solid = await loadSolid(cup(0.5, 0.8, 0.15));
const { collider } = await buildCollider({ type: 'mesh', solid, spheres: 600, tolerance: 0 }, 'impulse');
const { collider: plane } = await buildCollider({ type: 'plane' }, 'impulse');
const tables = await colliderTables(
  new Map([
    [collider, new Set(['innerSpheres', 'field'])],
    [plane, new Set()],
  ]),
);

const packed = (await packSolid(solid, 600)).spheres;
const spheres = Array.from({ length: 600 }, (_, i) => ({
  center: subtract(vectorAt(packed, 4 * i), collider.center),
  radius: packed[4 * i + 3],
}));

const given = worldArray('given', { center: vec3, orientation: quat });
const found = worldArray('found', { distance: float, count: float, volume: float, pull: vec3 });
const ONES = new Vec3(1, 1, 1);
const atOrigin = (shape) => ({
  shape: int.assemble(int.flatten(shape)),
  center: Vec3.ZERO,
  orientation: new Quat(Float.of(1), Vec3.ZERO),
  stretch: ONES,
});

function ask(target, kind, worlds, query) {
  const each = solo('query', {}, query);
  const program = traceProgram(
    entryPoint({ from: int, to: int }, () => each({})),
    fieldKinds.is([kind]),
  );
  return execute(
    target,
    program,
    bind(program, tables, { outputs: [[found, 1]], inputs: [[given, 1]], working: [] }),
    worlds,
  );
}

const poses = Array.from({ length: 12 }, (_, i) => ({
  center: scale(lowDiscrepancyDirection(i), 0.2 + 0.12 * i),
  orientation: fromRotationVector(scale(lowDiscrepancyPoint(i + 1), 3)),
}));

/** Of two spheres, by the textbook formula. */
function lens(a, b, apart) {
  if (apart <= Math.abs(a - b)) return (4 / 3) * Math.PI * Math.min(a, b) ** 3;
  return (
    (Math.PI * (a + b - apart) ** 2 * (apart ** 2 + 2 * apart * (a + b) - 3 * (a - b) ** 2)) / (12 * apart)
  );
}

const BRUTE_FORCE = {
  mesh: ({ center, radius }) =>
    spheres.map((other) => {
      const apart = distance(center, other.center);
      return {
        gap: apart - radius - other.radius,
        volume: lens(radius, other.radius, apart),
        normal: scale(subtract(center, other.center), 1 / apart),
      };
    }),
  plane: ({ center, radius }) => {
    const depth = Math.min(radius - center[2], 2 * radius);
    return [
      {
        gap: center[2] - radius,
        volume: (Math.PI * depth ** 2 * (3 * radius - depth)) / 3,
        normal: [0, 0, 1],
      },
    ];
  },
};

test('packings of unequal scales overlap by the volume that brute force finds', async () => {
  const [small, large] = [0.3, 1.5];
  const worlds = poses.map(({ center, orientation: { w, x, y, z } }) => [...center, w, x, y, z]);
  const outputs = await ask('cpu', 'mesh', worlds, () => {
    const volume = variable(float);
    const least = overlapsOfPackings(
      { ...atOrigin(0), ...given.get(), stretch: ONES.scale(small) },
      { ...atOrigin(0), stretch: ONES.scale(large) },
      (overlap) => volume.update((sum) => sum.add(overlap.volume)),
    );
    found.set(0, { distance: least, volume: volume.get() });
  });
  poses.forEach(({ center, orientation }, i) => {
    // In the large one's units.
    const pairs = spheres.flatMap((own) =>
      BRUTE_FORCE.mesh({
        center: scale(add(center, rotate(orientation, scale(own.center, small))), 1 / large),
        radius: (own.radius * small) / large,
      }),
    );
    const volume = pairs.reduce((sum, pair) => sum + (pair.gap < 0 ? pair.volume : 0), 0);
    expectWithin(outputs[i][2], volume * large ** 3, 1e-6);
    expect(outputs[i][0]).toBeLessThan(
      large * pairs.reduce((least, { gap }) => Math.min(least, gap), Infinity) + 1e-5,
    );
  });
  expect(Math.max(...outputs.map(([, , volume]) => volume))).toBeGreaterThan(1e-3);
});

describe.each(TARGETS)('on the %s', (target) => {
  test.each([
    ['mesh', overlapsOfPackings, 0],
    ['plane', overlapsWithPrimitive, 1],
  ])(
    'the sphere tree finds the contacts, volume and distance to a %s that brute force does',
    async (kind, overlaps, shape) => {
      const worlds = poses.map(({ center, orientation: { w, x, y, z } }) => [...center, w, x, y, z]);
      const outputs = await ask(target, kind, worlds, () => {
        const [count, volume, pull] = [variable(float), variable(float), variable(vec3)];
        const visit = (overlap) => {
          count.update((sum) => sum.add(1));
          volume.update((sum) => sum.add(overlap.volume));
          pull.update((sum) => sum.add(overlap.normal.scale(overlap.volume)));
        };
        const least = overlaps({ ...atOrigin(0), ...given.get() }, atOrigin(shape), visit, 10);
        found.set(0, { distance: least, count: count.get(), volume: volume.get(), pull: pull.get() });
      });

      const counts = poses.map(({ center, orientation }, i) => {
        const pairs = spheres.flatMap((own) =>
          BRUTE_FORCE[kind]({ ...own, center: add(center, rotate(orientation, own.center)) }),
        );
        const contacts = pairs.filter(({ gap }) => gap < 0);
        const [least, count, volume, ...pull] = outputs[i];
        expect(count).toBe(contacts.length);
        expectWithin(
          least,
          pairs.reduce((sofar, { gap }) => Math.min(sofar, gap), Infinity),
          1e-5,
        );
        expectWithin(
          volume,
          contacts.reduce((sum, contact) => sum + contact.volume, 0),
          1e-5,
        );
        expectWithin(
          pull,
          contacts.reduce((sum, contact) => add(sum, scale(contact.normal, contact.volume)), [0, 0, 0]),
          1e-5,
        );
        return count;
      });
      expect(Math.min(...counts)).toBe(0);
      expect(Math.max(...counts)).toBeGreaterThan(100);
    },
  );

  test('a mesh’s field is its signed distance, and its quick bound is never above that', async () => {
    const points = Array.from({ length: 400 }, (_, i) =>
      lowDiscrepancyPoint(i + 1).map((u) => 1.4 * u - 0.7),
    );
    const outputs = await ask(
      target,
      'mesh',
      points.map((point) => [...point, 1, 0, 0, 0]),
      () => {
        const [field, { center }] = [new DistanceField(atOrigin(0)), given.get()];
        const sample = field.sample(center, { cutoff: Float.of(10) });
        found.set(0, {
          distance: sample.distance,
          count: field.distanceBound(center).minLane(),
          pull: sample.normal,
        });
      },
    );
    points.forEach((offset, i) => {
      const point = add(offset, collider.center);
      const [signed, bound, , ...normal] = outputs[i];
      expectWithin(signed, (solid.contains(point) ? -1 : 1) * solid.distance(point), 1e-5);
      expect(bound).toBeLessThanOrEqual(signed + 1e-5);
      expect(solid.distance(subtract(point, scale(normal, signed)))).toBeLessThan(1e-5);
    });
  });
});

test.each([0, 0.01])('a hull within %s reaches as far as the points do, in every direction', (tolerance) => {
  const cube = Array.from({ length: 125 }, (_, i) =>
    [i % 5, Math.floor(i / 5) % 5, Math.floor(i / 25)].map((k) => 0.35 * k - 0.7),
  );
  const points = [
    ...cube,
    ...Array.from({ length: 3000 }, (_, i) => scale(lowDiscrepancyDirection(i), i % 2 ? 1 : 0.9)),
  ];
  const hull = hullVertices(points, tolerance);
  expect(hull.length).toBeLessThan(tolerance ? 500 : 1500);
  for (let i = 0; i < 500; i++) {
    const reach = (set) => Math.max(...set.map((point) => dot(point, lowDiscrepancyDirection(5000 + i))));
    expectWithin(reach(hull), reach(points), 1.1 * tolerance + 1e-9);
  }
});
