"""Tests the installed package against a real server. The environment variable GALTON_SERVE has its command."""

import concurrent.futures
import gc
import importlib.resources
import io
import os
import signal
import sys
import threading
import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import galton
from galton import _wire

COMMAND = os.environ.get("GALTON_SERVE")
G = 9.81

FALL = {
    "duration": 0.2,
    "bodies": [{"name": "ball", "shape": {"type": "sphere", "radius": 0.05}, "mass": 2, "position": {"sd": [0.1, 0, 0]}}],
}


def setUpModule():
    global server, scene
    server = galton.Galton(COMMAND)
    scene = server.prepare(FALL, threads=1)


def tearDownModule():
    server.close()


class Calls(unittest.TestCase):
    def test_the_package_is_marked_as_typed(self):
        self.assertTrue(importlib.resources.files("galton").joinpath("py.typed").is_file())

    def test_a_run_takes_snake_case_and_arrays_in_its_scene(self):
        ball = {**FALL["bodies"][0], "velocity": np.array([0, 1, 0]), "mass": np.float32(2)}
        result = server.run({**FALL, "bodies": [ball]}, samples=np.int64(4), step_check=False, threads=1)
        assert_allclose(result["bodies"]["ball"]["position"]["mean"][1:], [0.2, -G * 0.02], atol=1e-6)
        prepared = scene.run(samples=4, step_check=False, changes={"bodies": {"ball": {"velocity": (0, 1, 0)}}})
        self.assertEqual(prepared["bodies"], result["bodies"])

    def test_a_prepared_task_gives_what_grasp_does(self):
        down = {"w": 0, "x": 1, "y": 0, "z": 0}
        task = {
            "object": {"shape": {"type": "box", "size": [0.04] * 3}, "mass": 0.1, "position": [0, 0, 0.02]},
            "frame": "world",
            "grasps": [{"position": np.array([0, 0, z]), "orientation": down} for z in (0.125, 0.3)],
        }
        with server.prepare_grasp(task, threads=1) as prepared:
            grasps = prepared.run(step_check=False)["grasps"]
        self.assertEqual([grasp["probability"] for grasp in grasps], [1, 0])
        self.assertEqual(server.grasp(task, step_check=False, threads=1)["grasps"], grasps)
        scored = server.grasp(task, method="analytic", threads=1)["grasps"]
        self.assertEqual([round(grasp["score"]) for grasp in scored], [1, 0])

    def test_threads_get_their_own_replies(self):
        def distance_at(speed):
            return scene.evaluate({"ball.velocity.y": [speed]}, samples=1).bodies["ball"].position[0, 0, 1]

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert_allclose(list(pool.map(distance_at, range(12))), 0.2 * np.arange(12), atol=1e-6)


class Arrays(unittest.TestCase):
    def test_they_are_sent_as_bytes_whatever_their_layout(self):
        array = np.arange(2400, dtype=">f4").reshape(3, 800).T[::2]
        message = _wire.encode({"array": array})
        self.assertLess(len(message), 8 * array.size + 100)
        assert_array_equal(_wire.read(io.BytesIO(message))["array"], array)

    def test_a_files_contents_are_sent_as_they_are(self):
        message = _wire.encode({"contents": b"ply\n"})
        self.assertEqual(bytes(_wire.read(io.BytesIO(message))["contents"]), b"ply\n")

    def test_an_evaluation_has_them_by_candidate_and_sample(self):
        velocities = np.array([[0, 0, 0], [0, 1, 2], [0, -2, 1.0]])
        cost = {"ball.position.z": {"target": 0}, "ball.position.x": {"power": 1}}
        result = scene.evaluate({"ball.velocity": velocities}, samples=8, cost=cost, risk="cvar", level=0.75)
        x, y, z = np.moveaxis(result.bodies["ball"].position, -1, 0)
        assert_allclose(y, np.outer(0.2 * velocities[:, 1], np.ones(8)), atol=1e-6)
        assert_allclose(result.costs, z**2 + abs(x))
        assert_allclose(result.cvar, np.sort(result.costs)[:, -2:].mean(axis=1))
        self.assertEqual((result.best, result.status.dtype, result.failed.tolist()), (2, np.uint8, [0, 0, 0]))

    def test_a_failure_costs_infinity(self):
        result = scene.evaluate({"ball.velocity.x": [1e10, 0]}, samples=1)
        self.assertEqual((result.mean.tolist(), galton.STATUSES[result.status[0, 0]]), ([np.inf, 0], "diverged"))
        for cost in (np.inf, 7):
            self.assertEqual(scene.evaluate({"ball.velocity.x": [1e10]}, samples=1, failure_cost=cost).mean[0], cost)

    def test_every_layout_and_type_gives_the_same_rollouts(self):
        given = np.arange(6).reshape(2, 3)
        forms = [given.astype(kind) for kind in ("f2", "f4", ">f8", "u1", "i8", object)]
        forms += [np.asfortranarray(given), given.repeat(2, axis=1)[:, ::2], list(given), given.ravel()]
        for form in forms:
            result = scene.evaluate({"ball.velocity": form}, samples=1)
            assert_allclose(result.bodies["ball"].velocity[:, 0], given - [0, 0, 0.2 * G], atol=1e-5)

    def test_risks_agree_with_numpy(self):
        for samples, level in ((7, 0.9), (10, 0.7), (25, 0.28), (5, 0)):
            result = scene.evaluate({"ball.mass": [1]}, samples=samples, cost={"ball.position.x": {}}, level=level)
            [costs] = result.costs
            self.assertEqual((result.candidates, result.samples), (1, samples))
            self.assertEqual(result.quantile[0], min(c for c in costs if np.mean(costs <= c) >= level))
            # Rockafellar and Uryasev's minimum.
            assert_allclose(result.cvar[0], min(c + np.maximum(costs - c, 0).mean() / (1 - level) for c in costs))

    def test_a_batch_is_controlled_cloned_restored_and_reset(self):
        with scene.batch(4) as batch:
            lift = np.outer(np.arange(4), [0, 0, 2 * G])
            ball = batch.step({"ball.force": lift}, steps=25).bodies["ball"]
            assert_allclose(ball.velocity[:, 2], 0.1 * G * (np.arange(4) - 1), atol=1e-5)
            saved = batch.save()
            later = batch.step(steps=5).bodies["ball"].position
            batch.restore(saved)
            batch.clone(np.array([3, 3, 0, 1]))
            assert_array_equal(batch.step(steps=5).bodies["ball"].position, later[[3, 3, 0, 1]])
            batch.reset(np.array([True, False, False, True]))
            none = np.zeros(4, bool)
            batch.reset(none, inputs={"ball.velocity": lift[none]})
            batch.write(states={"ball.velocity": lift[none]}, worlds=list(none))
            batch.write(states={"ball.position.y": [5, 6]}, worlds=[1, 2])
            now = batch.read()
        assert_allclose(now.time, [0, 0.12, 0.12, 0])
        assert_allclose(now.bodies["ball"].position[:, 1], [0, 5, 6, 0])


class Errors(unittest.TestCase):
    def test_bad_input_names_its_field(self):
        with self.assertRaises(galton.InputError) as caught:
            scene.evaluate({"ball.mass": np.array([1, np.nan])})
        self.assertEqual((caught.exception.field, caught.exception.file), ("options.candidates.ball.mass[1]", None))
        with self.assertRaisesRegex(galton.InputError, "the shape 3 × 2"):
            scene.evaluate({"ball.velocity": np.zeros((3, 2))})
        for values in ([1, float("nan")], np.ma.masked_equal([1, 2], 2)):
            with self.assertRaisesRegex(galton.InputError, r"ball.mass\[1\]"):
                scene.evaluate({"ball.mass": values})
        with self.assertRaisesRegex(galton.InputError, "this mask has 2 entries for 3 worlds"):
            scene.batch(3).reset([True, False])
        with self.assertRaisesRegex(TypeError, "cannot be sent a function"):
            scene.evaluate({"ball.mass": [1]}, cost=lambda: 0)

    def test_a_handle_ends_when_it_is_closed_or_collected(self):
        with scene.batch(1) as batch:
            saved = batch.save()
        with self.assertRaisesRegex(galton.GaltonError, "Batch has been closed"):
            batch.step()
        handle = saved._handle
        del saved
        gc.collect()
        self.assertFalse(server.call("dispose", handle=handle))

    def test_a_scene_takes_its_batches_and_saved_worlds_with_it(self):
        with server.prepare(FALL, threads=1) as other:
            batch = other.batch(1)
            saved = batch.save()
        self.assertEqual([server.call("dispose", handle=held._handle) for held in (batch, saved)], [False, False])
        with self.assertRaisesRegex(galton.GaltonError, "disposed of"):
            batch.step()

    def test_ctrl_c_cancels_the_call_and_nothing_else(self):
        batch = scene.batch(256)
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            batch.step(steps=10_000_000)
        assert_allclose(batch.step().time, 0.004)
        self.assertNotEqual(os.getpgid(server.pid), os.getpgid(0))

    def test_a_dead_server_fails_the_call_under_way_and_all_later_ones(self):
        with galton.Galton(COMMAND) as doomed:
            batch = doomed.prepare(FALL, threads=1).batch(256)
            threading.Timer(0.2, os.kill, (doomed.pid, signal.SIGKILL)).start()
            for steps in (10_000_000, 1):
                with self.assertRaisesRegex(galton.ServerError, "has stopped with status -9"):
                    batch.step(steps=steps)

    def test_a_command_that_is_no_server(self):
        with self.assertRaisesRegex(galton.ServerError, "could not be started"):
            galton.Galton(["./no-such-galton", "serve"])
        with galton.Galton([sys.executable, "-c", "print('hello', flush=True); input(); input(); input()"]) as other:
            with self.assertRaisesRegex(galton.ServerError, "no reply"):
                other.call("run")


if __name__ == "__main__":
    unittest.main()
