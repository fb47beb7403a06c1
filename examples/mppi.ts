// Pushes a box to a goal by model predictive path integral control (MPPI). Run it with: npx tsx examples/mppi.ts
import { fileURLToPath } from 'node:url';
import { type Observation, prepare, type Sample } from '../src/index.ts';
import { normals } from './normals.ts';

const [GOAL, TOLERANCE] = [[0.2, 0.08], 0.01];
/** A plan is the finger's moves in x and y, in metres, over the scene's four intervals of 0.25 s. */
const [MOVES, SECONDS_PER_MOVE, LONGEST_MOVE] = [4, 0.25, 0.03];
const [CANDIDATES, WORLDS, NOISE, TEMPERATURE] = [64, 4, 0.012, 0.002];

/** How far the box is from its goal, and the finger from the place behind it from which to push it there. */
function runningCost({ bodies: { box, finger } }: Sample): number {
  const [x, y] = GOAL.map((goal, axis) => goal - box.position[axis]);
  const miss = Math.hypot(x, y);
  const behind = [x, y].map(
    (along, axis) => box.position[axis] - (0.06 * along) / miss - finger.position[axis],
  );
  return miss + 0.3 * Math.hypot(...behind);
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const clamp = (move: number): number => Math.max(-LONGEST_MOVE, Math.min(move, LONGEST_MOVE));
const missOf = ({ bodies: { box } }: Observation): number =>
  Math.hypot(box.position[0] - GOAL[0], box.position[1] - GOAL[1]);

/** The finger's position at each keyframe. */
function pathOf(plan: readonly number[], start: Float64Array): number[][] {
  const path = [[...start]];
  for (let i = 0; i < MOVES; i++)
    path.push([path[i][0] + plan[2 * i], path[i][1] + plan[2 * i + 1], start[2]]);
  return path;
}

const scene = await prepare(fileURLToPath(new URL('./push.yaml', import.meta.url)));
try {
  // One more draw of the scene stands for the real world. The planner sees its poses, and not its friction or its centre of mass.
  const robot = await scene.batch({ worlds: 1, seed: 1000 });
  const normal = normals(1);
  let seen = await robot.read();
  let plan = Array<number>(2 * MOVES).fill(0);

  for (let move = 1; move <= 100 && missOf(seen) > TOLERANCE; move++) {
    const { box, finger } = seen.bodies;
    const [w, x, y, z] = box.orientation;
    const plans = Array.from({ length: CANDIDATES }, () =>
      plan.map((value) => clamp(value + NOISE * normal())),
    );
    const { mean } = await scene.evaluate({
      candidates: { 'finger.keyframes.position': plans.map((own) => pathOf(own, finger.position)) },
      changes: { bodies: { box: { position: [...box.position], orientation: { w, x, y, z } } } },
      samples: WORLDS,
      seed: move,
      runningCost,
      every: 62,
      stepCheck: false,
    });
    const least = Math.min(...mean);
    const weights = Array.from(mean, (own) => Math.exp((least - own) / TEMPERATURE));
    plan = plan.map((_, i) => sum(plans.map((own, k) => weights[k] * own[i])) / sum(weights));

    seen = await robot.step({
      steps: Math.round(SECONDS_PER_MOVE / robot.timestep),
      controls: { 'finger.position': pathOf(plan, finger.position)[1] },
    });
    plan = [...plan.slice(2), 0, 0];
    console.log(`${seen.time[0].toFixed(2)} s: ${(1000 * missOf(seen)).toFixed(0)} mm to go`);
  }
  console.log(`The box is ${(1000 * missOf(seen)).toFixed(1)} mm from its goal.`);
} finally {
  await scene.dispose();
}
