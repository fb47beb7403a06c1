import { expect, test } from 'vitest';
import { scale } from '../../engine/math/vector.ts';
import { lowDiscrepancyDirection } from '../../spherepack/geometry/samples.ts';
import { TriangleTree } from '../../spherepack/geometry/triangle-tree.ts';
import { WindingField } from '../../spherepack/geometry/winding.ts';
import { range } from '../scene/support.ts';
import { box, bruteWinding, cup, flipped, merged, openCube } from '../support/meshes.ts';

const nested = merged(...[0.6, 0.8, 1].map((edge) => box([edge, edge, edge])));

test.each([
  ['three boxes within each other', nested],
  ['the same inside out', flipped(nested)],
  ['an open cube', openCube(0)],
  ['a cup of slivers', cup({ radius: 0.3, height: 0.6, wall: 0.05 }, 200)],
])('the winding number of %s is the sum of its solid angles', (_, mesh) => {
  const field = new WindingField(new TriangleTree(mesh));
  for (const i of range(60)) {
    const point = scale(lowDiscrepancyDirection(i), i / 70);
    const exact = bruteWinding(mesh, point);
    expect(field.finelyAt(point)).toBeCloseTo(exact, 2);
    for (const step of [-0.1, 0.1])
      expect(Math.sign(field.excessAt(point, exact - step))).toBe(Math.sign(step));
  }
});
