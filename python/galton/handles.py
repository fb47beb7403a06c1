"""What the server holds for a caller: prepared scenes and tasks, batches, and saved worlds."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any, Literal, Mapping, Sequence, TypeVar

from ._options import options_of
from .errors import GaltonError, input_error
from .results import Evaluation, Observation, fields_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .client import Galton

    NamedArrays = Mapping[str, ArrayLike]

_Self = TypeVar("_Self", bound="Handle")


class Handle:
    """It is released by `close`, at the end of a `with` block, or once nothing refers to it."""

    def __init__(self, galton: Galton, opened: Mapping[str, Any]) -> None:
        self._galton = galton
        self._handle: int = opened["handle"]
        self._release = weakref.finalize(self, galton._connection.notify, "dispose", {"handle": self._handle})

    def call(self, method: str, **options: Any) -> Any:
        """Any method that the library's handle has."""
        return self._galton.call(method, handle=self._open_handle(), options=options_of(options))

    def close(self) -> None:
        self._release()

    def _open_handle(self) -> int:
        if not self._release.alive:
            raise GaltonError(f"This {type(self).__name__} has been closed.")
        return self._handle

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class PreparedGrasp(Handle):
    """A task whose meshes are loaded and whose kernels are compiled."""

    def run(self, **options: Any) -> dict[str, Any]:
        return dict(self.call("run", **options))


class PreparedScene(Handle):
    """A scene whose meshes are loaded and whose kernels are compiled. Closing it closes its batches."""

    def __init__(self, galton: Galton, opened: Mapping[str, Any]) -> None:
        super().__init__(galton, opened)
        self.parameters: list[str] = opened["parameters"]

    def run(self, **options: Any) -> dict[str, Any]:
        return dict(self.call("run", **options))

    def evaluate(
        self,
        candidates: NamedArrays | Sequence[Mapping[str, Any]],
        *,
        samples: int | None = None,
        cost: Mapping[str, Any] | None = None,
        risk: Literal["mean", "quantile", "cvar"] | None = None,
        level: float | None = None,
        **options: Any,
    ) -> Evaluation:
        """Rolls out every candidate in the same sampled worlds.

        `candidates` has arrays by the name of a parameter, with a row for each candidate, or is a list of changes.
        """
        result = self.call("evaluate", candidates=candidates, samples=samples, cost=cost, risk=risk, level=level, **options)
        return Evaluation(**fields_of(Evaluation, result))

    def batch(self, worlds: int, **options: Any) -> Batch:
        """Opens so many worlds to step, control and copy."""
        return Batch(self, self.call("batch", worlds=worlds, **options))


class SavedWorlds(Handle):
    """Worlds as they were. They can be restored any number of times, to any batch of the same prepared scene."""

    def __init__(self, galton: Galton, opened: Mapping[str, Any]) -> None:
        super().__init__(galton, opened)
        self.worlds: int = opened["worlds"]


class Batch(Handle):
    """Worlds that can be stepped.

    `worlds` selects some of them, by indices or by a boolean mask. Arrays have a row for each, or one for all.
    """

    def __init__(self, scene: PreparedScene, opened: Mapping[str, Any]) -> None:
        super().__init__(scene._galton, opened)
        self._scene = scene  # which would take the batch with it if it were collected
        self.worlds: int = opened["worlds"]
        self.backend: str = opened["backend"]
        self.timestep: float = opened["timestep"]
        self.controls: dict[str, int] = opened["controls"]
        self.states: dict[str, int] = opened["states"]
        self.warnings: list[str] = opened["warnings"]

    def step(self, controls: NamedArrays | None = None, *, steps: int = 1) -> Observation:
        """Writes any controls, which then hold, and takes so many of the scene's time steps."""
        return Observation(**fields_of(Observation, self.call("step", controls=controls, steps=steps)))

    def read(self) -> Observation:
        return Observation(**fields_of(Observation, self.call("read")))

    def write(
        self, *, controls: NamedArrays | None = None, states: NamedArrays | None = None, worlds: ArrayLike | None = None
    ) -> None:
        self.call("write", controls=controls, states=states, worlds=self._indices(worlds))

    def reset(
        self, worlds: ArrayLike | None = None, *, samples: ArrayLike | None = None, inputs: NamedArrays | None = None
    ) -> None:
        """Back to time 0, as the samples that they began as or as others."""
        self.call("reset", worlds=self._indices(worlds), samples=samples, inputs=inputs)

    def clone(self, from_: ArrayLike, worlds: ArrayLike | None = None) -> None:
        """Makes each world a copy of the one that `from_` names for it."""
        self.call("clone", from_=from_, worlds=self._indices(worlds))

    def save(self, worlds: ArrayLike | None = None) -> SavedWorlds:
        return SavedWorlds(self._galton, self.call("save", worlds=self._indices(worlds)))

    def restore(self, saved: SavedWorlds, from_: ArrayLike | None = None, worlds: ArrayLike | None = None) -> None:
        """By default the saved worlds are taken in order, or a single one serves all."""
        if saved._galton is not self._galton:
            raise GaltonError("These worlds were saved by another server.")
        self.call("restore", saved=saved._open_handle(), from_=from_, worlds=self._indices(worlds))

    def _indices(self, worlds: Any) -> Any:
        """The indices that a boolean mask selects. Anything else is for the server to check."""
        given = worlds.tolist() if hasattr(worlds, "tolist") else worlds
        if not (isinstance(given, (list, tuple)) and given and all(_is_boolean(entry) for entry in given)):
            return worlds
        if len(given) != self.worlds:
            problem = f"this mask has {len(given)} entries for {self.worlds} worlds"
            raise input_error("options.worlds", problem, "Give one for each world")
        return [world for world, is_chosen in enumerate(given) if is_chosen]


def _is_boolean(value: Any) -> bool:
    return isinstance(value, bool) or getattr(value, "dtype", None) == "bool"
