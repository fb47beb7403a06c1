/** The closed shapes of a cloud, from the cache if they are there. */

import { InputError } from '../../engine/errors.ts';
import { cached } from '../../engine/io/cache.ts';
import type { Vector } from '../../engine/math/vector.ts';
import { completeView, tableUnder } from '../../spherepack/cloud/completion.ts';
import type { Support } from '../../spherepack/cloud/evidence.ts';
import { flatten, thinned } from '../../spherepack/cloud/points.ts';
import { viewOf } from '../../spherepack/cloud/view.ts';
import type { ClosedCloud } from '../../spherepack/collision/build.ts';
import { soundSolid } from '../../spherepack/solid.ts';
import type { Field } from '../field.ts';
import type { Capture } from './capture.ts';

/** Each takes about as long to prepare as a simple mesh. With so many, the outermost bound about 90% of the volumes. */
export const DEFAULT_SHAPES = 16;

const SHOWN_POINTS = 4000;
/** A larger share of points behind others is not explained by noise. */
const MOST_BEHIND = 0.15;

/** A plane, or the direction that is up from a level table whose height is unknown. */
export type Ground = Support | { readonly up: Vector } | undefined;

export async function closeCloud(
  { points, viewpoint, noise, clutter }: Capture,
  ground: Ground,
  count: number,
  field: Field,
  signal: AbortSignal | undefined,
): Promise<ClosedCloud> {
  async function build() {
    const view = viewOf({ points, viewpoint, noise, occluders: clutter });
    const support = ground && 'up' in ground ? tableUnder(view, ground.up) : ground;
    return {
      meshes: (await completeView(view, support, count, signal)).map(({ mesh }) => mesh),
      shown: flatten(thinned(view.points, SHOWN_POINTS)),
      noise: view.noise,
      behind: view.behind.length / (view.behind.length + view.points.length),
    };
  }
  const settings = { viewpoint, noise, ground, count, own: points.length };
  const built = await cached(['cloud', settings, flatten(points), flatten(clutter)], build).catch(
    (error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      throw (error.field === 'viewpoint' ? field.at('viewpoint') : field).error(error.problem, error.remedy);
    },
  );
  if (built.behind > MOST_BEHIND)
    field
      .at('viewpoint')
      .warn(
        `${Math.round(100 * built.behind)}% of the points lie behind others as seen from here, so they are not of one view from it`,
        "Check that it is the sensor's position in the points' frame, or give a mesh if all sides were seen",
      );
  return { points: built.shown, viewpoint, noise: built.noise, solids: built.meshes.map(soundSolid) };
}
