"""Ranks two grasps of a mug from Python, with the package in python/.

    python3 examples/client.py                                # with galton on the path
    python3 examples/client.py node dist/cli/main.js serve    # or with any other command
"""
import pathlib
import sys

sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "python"))
from galton import Galton, GaltonError


def main():
    down = {"w": 0, "x": 0.5**0.5, "y": 0.5**0.5, "z": 0}  # closing along y
    task = {
        "object": {"shape": {"type": "mesh", "file": str(pathlib.Path(__file__).with_name("mug.obj"))}, "mass": 0.3},
        "grasps": [{"position": [0, y, 0.175], "orientation": down} for y in (0, 0.033)],
    }
    with Galton(sys.argv[1:] or ("galton", "serve")) as galton:
        for sd in (0.001, 0.005):
            task["object"]["position"] = {"sd": [sd, sd, 0]}
            across, by_rim = galton.call("grasp", task=task, options={"samples": 64})["grasps"]
            print(f"sd {1000 * sd:.0f} mm: across the mug {across['probability']:.2f}, by its rim {by_rim['probability']:.2f}")
        try:
            galton.call("grasp", task={**task, "protocol": "throw"})
        except GaltonError as error:
            print("refused:", error)


if __name__ == "__main__":
    main()
