"""Calls Galton from Python, through `galton serve`. It needs only the standard library.

    python3 examples/client.py                                # with galton on the path
    python3 examples/client.py node dist/cli/main.js serve    # or with any other command
"""
import itertools
import json
import pathlib
import subprocess
import sys


class GaltonError(Exception):
    """A request was refused. The server carries on."""


class Galton:
    """One server, which keeps meshes and kernels warm between calls."""

    def __init__(self, command=("galton", "serve")):
        self._ids = itertools.count(1)
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def call(self, method, **params):
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        print(json.dumps(request, allow_nan=False), file=self._server.stdin, flush=True)
        line = self._server.stdout.readline()
        if not line:
            raise ConnectionError("galton serve has stopped")
        reply = json.loads(line)
        if "error" in reply:
            raise GaltonError(reply["error"]["message"])
        return reply["result"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.communicate()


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
