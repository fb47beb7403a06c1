/** A scene whose bodies are clouds: what was seen around them is added to its bodies. */

import { norm, normalize, scale, type Vector } from '../../engine/math/vector.ts';
import type { Field } from '../field.ts';
import type { Scene } from '../schema.ts';
import { bodiesOf } from '../terrain/load.ts';
import type { LoadedClouds } from './load.ts';

/** Nothing, for a scene without a cloud. `gravity` gives its nominal one. */
export async function loadSceneClouds(
  scene: Scene,
  gravity: () => Vector,
  {
    directory,
    root,
    signal,
  }: { readonly directory: string; readonly root: Field; readonly signal: AbortSignal | undefined },
): Promise<LoadedClouds | undefined> {
  if (!scene.bodies?.some(({ shape }) => shape.type === 'cloud')) return undefined;
  const { loadClouds } = await import('./load.ts');
  const down = gravity();
  return loadClouds({
    ...{ ...bodiesOf(scene, root), directory, root, signal },
    cameras: scene.cameras,
    up: norm(down) > 0 ? normalize(scale(down, -1)) : [0, 0, 1],
    areAtRest: false,
    hasDefaultTable: false,
    takesSurroundings: true,
  });
}

/** The scene, with the bodies that were seen and the poses that make them upright. */
export function withSeenBodies(scene: Scene, clouds: LoadedClouds | undefined, root: Field): Scene {
  if (!clouds) return scene;
  const placed = scene.bodies?.map(clouds.place) ?? [];
  return {
    ...scene,
    bodies: [...placed, ...clouds.surroundingsOf(placed, { cameras: scene.cameras, root })],
  };
}
