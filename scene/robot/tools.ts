/** What is bolted on: a robot's base, and the tools on its links. */

import type { Pose } from '../../engine/math/pose.ts';
import { ZERO } from '../../engine/math/vector.ts';
import type { Values } from '../../engine/model.ts';
import { declareSurface, refuseTwoPoses } from '../body.ts';
import { type Field, show, suggest } from '../field.ts';
import { ratio, unitMassPropertiesOf } from '../mass.ts';
import type { ParameterTable } from '../parameters.ts';
import { declarePlacement, type Placed, poseAt } from '../placement.ts';
import { declareDimensions, type LoadedShape, loadShapes } from '../shapes.ts';
import type { ModelSpec, SceneTool } from './schema.ts';

export interface Tool {
  readonly name: string;
  readonly link: string;
  readonly shape: LoadedShape;
  readonly spec: SceneTool;
  readonly field: Field;
}

export async function loadTools(
  { tools = [] }: ModelSpec,
  links: readonly string[],
  directory: string,
  field: Field,
  signal?: AbortSignal,
): Promise<Tool[]> {
  const fieldOf = (i: number) => field.at('tools').at(i).of(tools[i].name);
  tools.forEach(({ link, shape }, i) => {
    if (!links.includes(link))
      throw fieldOf(i)
        .at('link')
        .error(`the robot has no link ${show(link)}`, suggest(link, links));
    if (shape.type === 'plane') throw fieldOf(i).at('shape').error('a plane is always fixed', 'Use a box');
  });
  const shapes = await loadShapes(
    tools.map((tool) => ({ ...tool, motion: 'fixed' as const })),
    directory,
    fieldOf,
    signal,
  );
  return tools.map((spec, i) => ({
    name: spec.name,
    link: spec.link,
    shape: shapes[i],
    spec,
    field: fieldOf(i),
  }));
}

/** A base or a tool is bolted on at its origin, so the noise of its orientation turns it about that. */
export function declareMount(table: ParameterTable, mounted: Placed, field: Field): (values: Values) => Pose {
  refuseTwoPoses(mounted, field);
  const { orientation = {} } = mounted;
  if ('pivot' in orientation && orientation.pivot === 'centerOfMass')
    throw field.at('orientation').at('pivot').error('robots and tools turn about their origins', 'Remove it');
  const { start } = declarePlacement(table, mounted, ZERO, field);
  return (values) => poseAt(values, start);
}

/** Declares what may differ between worlds for a tool: its pose on its link, its dimensions and its surface. */
export function declareTool(table: ParameterTable, { spec, shape: loaded, field }: Tool) {
  // `scoop.position` is where the tool is in the world, so its place on the link needs another name.
  const mountAt = declareMount(table, { ...spec, name: `${spec.name}.mount` }, field);
  const dimensionsAt = declareDimensions(table, spec, field);
  const surfaceAt = declareSurface(table, spec, field);
  return (values: Values) => {
    const stretch = ratio(dimensionsAt(values), loaded.dimensions);
    return {
      mount: mountAt(values),
      stretch,
      ...unitMassPropertiesOf(loaded.shape, stretch),
      ...surfaceAt(values),
    };
  };
}
