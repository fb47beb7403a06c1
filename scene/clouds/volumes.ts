/** The volumes that bodies may have if they were given as clouds. */

import type { VolumeEstimates } from '../../engine/outcome.ts';
import type { Shape } from '../../spherepack/collision/build.ts';

/** `shapes` go by body. The result is to be spread into an outcome, and is empty without a cloud. */
export function volumesOf(
  bodies: readonly { readonly name: string }[],
  shapes: readonly Shape[],
): VolumeEstimates {
  const entries = shapes.flatMap((shape, i) => {
    if (shape.type !== 'mesh' || !shape.cloud) return [];
    // The quantiles of the very distribution that samples draw from, with no interpolation between its shapes.
    const { solids } = shape.cloud;
    const [low, median, high] = [0.05, 0.5, 0.95].map(
      (share) => solids[Math.floor(share * solids.length)].volume,
    );
    return [[bodies[i].name, { median, interval: [low, high] as const }] as const];
  });
  return entries.length > 0 ? { volumes: Object.fromEntries(entries) } : {};
}

/** A sentence for each. */
export const describeVolumes = ({ volumes = {} }: VolumeEstimates): string[] =>
  Object.entries(volumes).map(([name, { median, interval }]) => {
    const [middle, low, high] = [median, ...interval].map((volume) => Number((1e6 * volume).toPrecision(3)));
    return `The hidden side of ${name} is drawn anew in each sample. Its volume is ${middle} cm³, and from ${low} to ${high} in 90% of them.`;
  });
