/** Cameras: frames that poses may be given in. One draw of a camera's pose moves all that it saw. */

import type { Pose } from '../../engine/math/pose.ts';
import { ZERO } from '../../engine/math/vector.ts';
import { refuseTwoPoses } from '../body.ts';
import type { Field } from '../field.ts';
import { ParameterTable } from '../parameters.ts';
import { declarePlacement, poseAt } from '../placement.ts';
import type { CamerasSpec } from './schema.ts';

/** They must come before the bodies that name them. `field` is that of the list. */
export function declareCameras(table: ParameterTable, cameras: CamerasSpec = [], field: Field): void {
  for (const [i, camera] of cameras.entries()) {
    if (table.cameras.has(camera.name))
      throw field.at(i).at('name').error('this name is taken', 'Give each camera a name of its own');
    refuseTwoPoses(camera, field.at(i));
    const { start } = declarePlacement(
      table,
      { ...camera, name: `camera.${camera.name}` },
      ZERO,
      field.at(i),
    );
    table.cameras.set(camera.name, start);
  }
}

/** By name, at the centres of their distributions. */
export function nominalCameras(cameras: CamerasSpec | undefined, field: Field): Map<string, Pose> {
  const table = new ParameterTable();
  declareCameras(table, cameras, field);
  return new Map([...table.cameras].map(([name, slots]) => [name, poseAt(table.nominal, slots)]));
}
