"""A running `galton serve`, and the library's calls on it."""

from __future__ import annotations

import os
import pathlib
import shlex
import shutil
import weakref
from typing import Any, Mapping, Sequence, Union

from ._connection import Connection
from ._options import options_of
from .handles import PreparedGrasp, PreparedScene

Document = Union[str, "os.PathLike[str]", Mapping[str, Any]]
"""A scene, a task or a mesh: the path of its file, or what that would hold."""


def _default_command() -> list[str]:
    """The command that was built beside this package, or else the one on the path."""
    built = pathlib.Path(__file__).resolve().parent.parent.parent / "dist" / "cli" / "main.js"
    return ["node", str(built), "serve"] if built.is_file() else [shutil.which("galton") or "galton", "serve"]


def _located(document: Document) -> Document:
    """The server stays in the directory in which it was started."""
    return os.path.abspath(document) if isinstance(document, str) else document


class Galton:
    """One server, which keeps meshes and kernels warm between calls.

    Options are the library's, as keywords in snake case. Any thread may call. Ctrl-C cancels the call under way, and
    leaves the server and its handles usable.
    """

    def __init__(self, command: str | Sequence[str] | None = None) -> None:
        words = shlex.split(command, posix=os.name == "posix") if isinstance(command, str) else command
        self._connection = Connection(words or _default_command())
        self._close = weakref.finalize(self, self._connection.close)

    def call(self, method: str, **params: Any) -> Any:
        """Any method of `galton serve`, with its parameters as JSON-RPC spells them."""
        return self._connection.call(method, params)

    def run(self, scene: Document, **options: Any) -> dict[str, Any]:
        """The distribution of a scene's outcomes, as `galton run --json` prints it."""
        return dict(self.call("run", scene=_located(scene), options=options_of(options)))

    def grasp(self, task: Document, **options: Any) -> dict[str, Any]:
        """The probabilities of a task's grasps, or with `method="analytic"` their scores, as `galton grasp --json` prints them."""
        return dict(self.call("grasp", task=_located(task), options=options_of(options)))

    def prepare(self, scene: Document, **options: Any) -> PreparedScene:
        return PreparedScene(self, self.call("prepare", scene=_located(scene), options=options_of(options)))

    def prepare_grasp(self, task: Document, **options: Any) -> PreparedGrasp:
        return PreparedGrasp(self, self.call("prepareGrasp", task=_located(task), options=options_of(options)))

    @property
    def pid(self) -> int:
        """Of the server's process."""
        return self._connection.process.pid

    def close(self) -> None:
        """Cancels the calls under way, and stops the server."""
        self._close()

    def __enter__(self) -> Galton:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
