/** Whether an object that the fingers pinch still lies on the grains, and so has not been lifted. */
import { type GrainTopology, rangesOf } from '../../engine/grains.ts';
import { norm } from '../../engine/math/vector.ts';
import { MAX_SUPPORTED_WEIGHT } from '../../engine/physics/grasp/classifier.ts';
import { solverWork } from '../../engine/physics/particles/state.ts';
import type { Batch, InitialWorld } from '../../engine/simulation/batch.ts';
import { heapsOf, readGrains } from '../../engine/simulation/grain-view.ts';
import type { BodyTopology } from '../../engine/world.ts';

/**
 * By world: whether grains that rest on the surroundings bear some of its weight. Grains caught in the fingers do not
 * count.
 */
export async function restsOnGrains(
  batch: Batch<InitialWorld & { readonly object: number }>,
  bodies: readonly BodyTopology[],
  grains: GrainTopology,
): Promise<boolean[]> {
  const fixed = rangesOf(grains.species).filter((_, i) => grains.species[i].isFixed);
  const isFixed = (grain: number): boolean => fixed.some(([from, to]) => grain >= from && grain < to);

  return (await readGrains(batch, grains)).map((view, i) => {
    const { world, object } = batch.worlds[i];
    const { roots, grounded } = heapsOf(view, isFixed);
    view.forEachBodyContact((grain, body, lift) => {
      if (lift > 0 && body !== object && !bodies[body].isOfHand) grounded[roots[grain]] = 1;
    });
    let supportedWeight = 0;
    view.forEachBodyContact((grain, body, lift) => {
      if (body === object && grounded[roots[grain]]) supportedWeight -= lift;
    });
    return (
      supportedWeight >
      MAX_SUPPORTED_WEIGHT *
        world.bodies[object].mass *
        norm(world.gravity) *
        view.outputs.record(solverWork).lastSubstep
    );
  });
}
