/** The volumes that bodies may have if they were given as clouds. */

import { sum } from 'simple-statistics';
import { z } from 'zod';
import type { Model, Values } from '../../engine/model.ts';
import type { VolumeEstimates } from '../../engine/outcome.ts';
import type { ClosedCloud, Shape } from '../../spherepack/collision/build.ts';
import { weightedQuantile } from '../weighted.ts';

/** As a shard stores them. */
export const volumesSchema = z
  .record(
    z.string(),
    z.object({ median: z.number(), interval: z.tuple([z.number(), z.number()]).readonly() }),
  )
  .optional();

/** The index of a cloud's shape whose volume is nearest to this. */
export function shapeWithVolume({ solids }: ClosedCloud, wanted: number): number {
  const gaps = solids.map(({ volume }) => Math.abs(volume - wanted));
  return gaps.indexOf(Math.min(...gaps));
}

/** A volume follows from one uniform, its own or a table's, which is swept in so many strata. */
const STRATA = 256;

/** Rows that replace draws, in one of which each volume may be given. */
interface Rows<Given> {
  readonly count: number;
  row(position: number): { readonly weight: number; readonly given?: Given };
}

/**
 * Of the distribution that samples draw from. `shapes` go by body. The result is to be spread into an outcome, and is empty
 * without a cloud.
 */
export function volumesOf<Given = never>(
  model: Pick<Model, 'parameters' | 'variates'> & { draw(uniforms: number[], given?: Given): Values },
  bodies: readonly { readonly name: string }[],
  shapes: readonly Shape[],
  rows?: Rows<Given>,
): VolumeEstimates {
  const clouds = shapes.flatMap((shape, i) =>
    shape.type === 'mesh' && shape.cloud ? { ...bodies[i], cloud: shape.cloud } : [],
  );
  if (clouds.length === 0) return {};
  const count = rows ? rows.count * Math.ceil(STRATA / rows.count) : STRATA;
  const slots = clouds.map(({ name }) => model.parameters.findIndex((own) => own.name === `${name}.volume`));
  const weights = clouds.map(({ cloud }) => cloud.solids.map(() => 0));
  for (let i = 0; i < count; i++) {
    const { weight = 1, given } = rows?.row(i % rows.count) ?? {};
    const values = model.draw(Array(model.variates.length).fill((i + 0.5) / count), given);
    for (const [k, { cloud }] of clouds.entries())
      weights[k][shapeWithVolume(cloud, values[slots[k]])] += weight;
  }
  const entries = clouds.map(({ name, cloud }, k) => {
    const quantile = weightedQuantile(
      cloud.solids.map(({ volume }) => volume),
      weights[k].map((weight) => weight / sum(weights[k])),
    );
    return [name, { median: quantile(0.5), interval: [quantile(0.05), quantile(0.95)] }] as const;
  });
  return { volumes: Object.fromEntries(entries) };
}

/** A sentence for each. */
export const describeVolumes = ({ volumes = {} }: VolumeEstimates): string[] =>
  Object.entries(volumes).map(([name, { median, interval }]) => {
    const [middle, low, high] = [median, ...interval].map((volume) => Number((1e6 * volume).toPrecision(3)));
    return `The hidden side of ${name} is drawn anew in each sample. Its volume is ${middle} cm³, and from ${low} to ${high} in 90% of them.`;
  });
