// Refines a poor grasp of the mug, and asks how good the camera must be for it. Run it with: npx tsx examples/refine-grasp.ts
import { fileURLToPath } from 'node:url';
import { type Pose, prepareGrasp } from '../src/index.ts';

/** From above, with the pads across the mug near its rim. */
const start: Pose = {
  position: [0, 0.006, 0.1734],
  orientation: { w: 0, x: Math.SQRT1_2, y: Math.SQRT1_2, z: 0 },
};

// The mesh is loaded and the kernels are compiled once, here.
const mug = await prepareGrasp(fileURLToPath(new URL('./mug-grasps.yaml', import.meta.url)));
try {
  // Every sample is at hand, here to see what goes wrong.
  const outcomes = new Map<string | undefined, number>();
  const { grasps } = await mug.run({
    grasps: [start],
    refine: true,
    onSample: ({ outcome }) => outcomes.set(outcome, 1 + (outcomes.get(outcome) ?? 0)),
  });
  console.log('at first:', Object.fromEntries(outcomes));

  // The winner of a search looks better than it is, so both scores are from samples that the search never saw.
  const { refined } = grasps[0];
  if (!refined) throw new Error('The grasp was not refined.');
  const [before, after] = [refined.before, refined].map(({ probability }) => probability.toFixed(2));
  console.log(`from ${before} to ${after}, at`, JSON.stringify(refined.grasp));

  const asked = await mug.run({
    grasps: [refined.grasp],
    maxSd: 'object.position',
    probability: 0.8,
    samples: 200,
  });
  console.log('to hold 4 times in 5, the camera may err by', asked.grasps[0].maxSd?.sd);
} finally {
  await mug.dispose();
}
