// A wedge must be lifted at its centre of mass, or it twists in the hand, and the camera knows its place only to 15 mm.
// The width at which the fingers stop tells where along the wedge they are, so a first squeeze improves the grasp.
// Run it with: npx tsx examples/squeeze-first.ts
import { type GraspTask, grasp } from '../src/index.ts';

/** 120 mm long and 30 mm high, and from 20 to 44 mm wide. */
const corners = [-0.06, 0.06].flatMap((y) =>
  [0, 0.03].flatMap((z) => [-1, 1].map((side) => [side * (0.016 + 0.1 * y), y, z])),
);
const quads = [
  [0, 1, 3, 2],
  [4, 6, 7, 5],
  [0, 4, 5, 1],
  [2, 3, 7, 6],
  [0, 2, 6, 4],
  [1, 5, 7, 3],
];

const lift: GraspTask = {
  object: {
    shape: {
      type: 'mesh',
      vertices: corners,
      faces: quads.flatMap(([a, b, c, d]) => [a, b, c, a, c, d]),
    },
    mass: 0.3,
    friction: { mean: 0.5, sd: 0.05 },
    position: { sd: ['3 mm', '15 mm', 0] },
  },
  gripper: { preset: 'panda', force: 8 },
  handError: { position: { sd: '0.5 mm' } },
  maxTurn: '5 deg',
  // In the object's frame, so that it aims at wherever the centre of mass is thought to be.
  grasps: [{ position: [0, 0.0075, 0.1184], orientation: { w: 0, x: 1, y: 0, z: 0 } }],
};

const squeeze: GraspTask = { ...lift, protocol: { waypoints: [{ time: 0.5, gripper: 'open' }] } };

const blind = await grasp(lift, { samples: 128 });

// What the gripper's encoder read, and how far that can be trusted.
const { posterior } = await grasp(squeeze, { observe: { closedWidth: { value: '37 mm', sd: '0.3 mm' } } });
if (!posterior.explained) throw new Error('The fingers closed on something else.');
const { mean, sd, prior } = posterior.inputs['object.position.y'];
const mm = (metres: number): string => (1000 * metres).toFixed(1);
console.log(`the wedge was at ${mm(mean)} ± ${mm(sd)} mm, and not just within ± ${mm(prior.sd)} mm`);

// The squeeze has also centred the wedge between the fingers, and `next` has it where it was left.
const informed = await grasp({ ...lift, empirical: posterior.next }, { samples: 128 });
const [before, after] = [blind, informed].map(({ grasps }) => grasps[0].probability.toFixed(2));
console.log(`it holds with probability ${before} before the squeeze, and ${after} after it`);
