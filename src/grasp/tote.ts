/** A tote as five fixed bodies that share one uncertain pose and size. Its frame is at the middle of its floor, with z up. */

import { transformPoint } from '../../engine/math/pose.ts';
import type { Vector } from '../../engine/math/vector.ts';
import type { Values } from '../../engine/model.ts';
import type { WorldBody } from '../../engine/world.ts';
import { declareBody } from '../../scene/body.ts';
import { readVector } from '../../scene/distributions.ts';
import type { Field } from '../../scene/field.ts';
import { ratio } from '../../scene/mass.ts';
import type { ParameterTable } from '../../scene/parameters.ts';
import type { SceneBody } from '../../scene/schema.ts';
import type { LoadedShape } from '../../scene/shapes.ts';
import { positive, readNumber } from '../../scene/units.ts';
import type { ToteSpec } from './schema.ts';

export const TOTE = 'tote';

/** In metres. */
export const DEFAULT_WALL = 0.01;

/** The floor is a plane, which nothing can sink through, and which goes on outside the walls as the table. */
const FLOOR = `${TOTE} floor`;

const WALLS = [0, 1].flatMap((axis) =>
  [-1, 1].map((side) => ({ axis, side, name: `${TOTE} wall ${side < 0 ? '-' : '+'}${'xy'[axis]}` })),
);

export const TOTE_PARTS = [FLOOR, ...WALLS.map(({ name }) => name)];

const wallOf = ({ wall = DEFAULT_WALL }: ToteSpec, field: Field): number =>
  readNumber(wall, positive('m'), field.at('wall'));

/** In the tote's frame. The walls overlap at the corners and reach into the floor, so there is no seam to catch on. */
function wallsOf([x, y, z]: Vector, thickness: number): { size: Vector; center: Vector }[] {
  return WALLS.map(({ axis, side }) => {
    const [height, middle] = [z + thickness, (z - thickness) / 2];
    return axis === 0
      ? { size: [thickness, y + 2 * thickness, height], center: [(side * (x + thickness)) / 2, 0, middle] }
      : { size: [x + 2 * thickness, thickness, height], center: [0, (side * (y + thickness)) / 2, middle] };
  });
}

/** The names and shapes of its parts. */
export function toteBodies(spec: ToteSpec, field: Field): SceneBody[] {
  const subject = {
    name: `${TOTE}.size`,
    quantity: positive('m'),
    field: field.sibling().at(TOTE).at('size'),
  };
  const [x, y, z] = readVector(spec.size, subject).nominal;
  return [
    { name: FLOOR, shape: { type: 'plane' } },
    ...wallsOf([x, y, z], wallOf(spec, field)).map(
      ({ size }, i): SceneBody => ({ name: WALLS[i].name, shape: { type: 'box', size }, motion: 'fixed' }),
    ),
  ];
}

/** The stretch of a body with this shape is its size. */
const UNIT_BOX: LoadedShape = { shape: { type: 'box', size: [1, 1, 1] }, dimensions: [1, 1, 1] };

/** Declares its parameters, and returns how to build its parts, whose shapes come first in `shapes`. */
export function declareTote(
  table: ParameterTable,
  spec: ToteSpec,
  shapes: readonly LoadedShape[],
  field: Field,
): (values: Values) => WorldBody[] {
  const { size, wall: _, ...keys } = spec;
  const thickness = wallOf(spec, field);
  return table.shareNominal(() => {
    const body: SceneBody = { ...keys, name: TOTE, shape: { type: 'box', size }, motion: 'fixed' };
    const insideAt = declareBody(table, body, UNIT_BOX, field);
    return (values) => {
      const inside = insideAt(values);
      return [
        { ...inside, stretch: UNIT_BOX.dimensions },
        ...wallsOf(inside.stretch, thickness).map((wall, i) => ({
          ...inside,
          position: transformPoint(inside, wall.center),
          stretch: ratio(wall.size, shapes[1 + i].dimensions),
        })),
      ];
    };
  });
}
