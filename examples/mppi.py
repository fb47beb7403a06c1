"""Pushes a box to a goal by model predictive path integral control (MPPI), on a batch that is stepped.

    python3 examples/mppi.py                                # after npm run build, or with galton on the path
    python3 examples/mppi.py node dist/cli/main.js serve    # or with any other command
"""
import pathlib
import sys

import numpy as np

sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "python"))
from galton import Galton

GOAL, TOLERANCE = np.array([0.2, 0.08]), 0.01
# A plan is the finger's velocity in x and y, in m/s, for each of a few moves of 0.25 s.
MOVES, STEPS_PER_MOVE, TOP_SPEED = 4, 62, 0.12
CANDIDATES, WORLDS, NOISE, TEMPERATURE = 64, 4, 0.05, 0.002


def finger_at(velocities):
    return {"finger.velocity.x": velocities[..., 0], "finger.velocity.y": velocities[..., 1]}


def cost_of(observation):
    """How far the box is from its goal, and the finger from the place behind it from which to push it there."""
    box, finger = (observation.bodies[name].position[:, :2] for name in ("box", "finger"))
    miss = np.linalg.norm(GOAL - box, axis=1)
    behind = box - 0.06 * (GOAL - box) / miss[:, None]
    cost = miss + 0.3 * np.linalg.norm(finger - behind, axis=1)
    return np.where(observation.status == 0, cost, np.inf)


def miss_of(observation):
    return np.linalg.norm(observation.bodies["box"].position[0, :2] - GOAL)


def main():
    random = np.random.default_rng(1)
    with Galton(sys.argv[1:] or None) as galton:
        scene = galton.prepare(pathlib.Path(__file__).with_name("push.yaml"))
        # One more draw of the scene stands for the real world. The planner sees its poses, and not its friction or its
        # centre of mass.
        robot = scene.batch(1, seed=1000)
        model = scene.batch(CANDIDATES * WORLDS)
        seen, plan = robot.read(), np.zeros((MOVES, 2))

        for move in range(100):
            if miss_of(seen) < TOLERANCE:
                break
            # Every candidate meets the same few samples, which start where the robot is.
            model.reset(samples=np.tile(move * WORLDS + np.arange(WORLDS), CANDIDATES))
            box, finger = seen.bodies["box"], seen.bodies["finger"]
            model.write(
                states={"box.position": box.position, "box.orientation": box.orientation, "finger.position": finger.position}
            )
            plans = np.clip(plan + random.normal(0, NOISE, (CANDIDATES, MOVES, 2)), -TOP_SPEED, TOP_SPEED)
            moves = plans.repeat(WORLDS, axis=0).swapaxes(0, 1)
            rollouts = [cost_of(model.step(finger_at(velocities), steps=STEPS_PER_MOVE)) for velocities in moves]
            costs = np.reshape(rollouts, (MOVES, CANDIDATES, WORLDS)).mean(axis=(0, 2))
            plan = np.average(plans, axis=0, weights=np.exp((costs.min() - costs) / TEMPERATURE))

            seen = robot.step(finger_at(plan[0]), steps=STEPS_PER_MOVE)
            plan = np.vstack([plan[1:], [0, 0]])
            print(f"{seen.time[0]:.2f} s: {1000 * miss_of(seen):.0f} mm to go")
        print(f"The box is {1000 * miss_of(seen):.1f} mm from its goal.")


if __name__ == "__main__":
    main()
