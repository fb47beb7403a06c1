// Improves a poor grasp of the mug: by cross-entropy search far and wide, and then by Galton's own local refinement.
// Run it with: npx tsx examples/refine-grasp.ts
import { fileURLToPath } from 'node:url';
import { mean, standardDeviation } from 'simple-statistics';
import { type Pose, prepareGrasp } from '../src/index.ts';

const [ROUNDS, POPULATION, ELITE] = [4, 24, 5];

/** A grasp from above: where the pads' centre is, in metres, and the hand's yaw in radians. */
type Plan = readonly number[];

const poseOf = ([x, y, z, yaw]: Plan): Pose => ({
  position: [x, y, z + 0.1034],
  orientation: { w: 0, x: Math.cos(yaw / 2), y: Math.sin(yaw / 2), z: 0 },
});

/** Seeded, so that the example repeats: Park and Miller's generator, then Box and Muller's transform. */
function normals(seed: number): () => number {
  let state = seed;
  function uniform(): number {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  }
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

// The mesh is loaded and the kernels are compiled once, here.
const mug = await prepareGrasp(fileURLToPath(new URL('./mug-grasps.yaml', import.meta.url)));
try {
  const normal = normals(1);
  const start: Plan = [0, 0.006, 0.07, Math.PI / 2];
  let centre = start;
  let deviations: Plan = [0.01, 0.015, 0.008, 0.3];
  for (let round = 1; round <= ROUNDS; round++) {
    const plans = Array.from({ length: POPULATION }, () =>
      centre.map((value, i) => value + deviations[i] * normal()),
    );
    const { grasps, best } = await mug.run({
      grasps: plans.map(poseOf),
      best: ELITE,
      samples: 16,
      seed: round,
    });
    const elite = best.map((index) => plans[index]);
    const coordinates = centre.map((_, i) => elite.map((plan) => plan[i]));
    centre = coordinates.map(mean);
    deviations = coordinates.map(standardDeviation);
    console.log(
      `round ${round}: the best ${ELITE} hold ${mean(best.map((index) => grasps[index].probability)).toFixed(2)} on average`,
    );
  }

  // The winners of a search look better than they are, so a refinement scores its answer on fresh samples.
  const [given] = (await mug.run({ grasps: [poseOf(start)], samples: 128 })).grasps;
  const [{ refined }] = (await mug.run({ grasps: [poseOf(centre)], samples: 128, refine: true })).grasps;
  console.log(
    `from ${given.probability.toFixed(2)} to ${refined?.probability.toFixed(2)}, at`,
    JSON.stringify(refined?.grasp),
  );
} finally {
  await mug.dispose();
}
