"""The arrays that evaluations and batches return. Units are SI."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Mapping

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

STATUSES = ("ok", "diverged", "too-fast", "unconverged", "inconsistent")
"""What the numbers of a `status` stand for."""


@dataclass(frozen=True, eq=False)
class Body:
    """One body in many worlds. The last axis is x, y, z in the world's frame, or for the orientation w, x, y, z."""

    position: NDArray[np.float64]
    orientation: NDArray[np.float64]
    velocity: NDArray[np.float64]
    angular_velocity: NDArray[np.float64]
    contact_force: NDArray[np.float64] | None = None
    """In a batch under implicit contact: the sum over its contacts, as a mean over the last call's steps."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Arrays are by candidate, and those of rollouts then by sample."""

    candidates: int
    samples: int
    seed: int
    costs: NDArray[np.float64]
    mean: NDArray[np.float64]
    quantile: NDArray[np.float64]
    cvar: NDArray[np.float64]
    best: int
    """The candidate with the lowest of the `risk` that was asked for."""
    status: NDArray[np.uint8]
    failed: NDArray[np.int32]
    failures: dict[str, int]
    bodies: dict[str, Body]
    measures: dict[str, NDArray[np.float64]]
    backend: str
    step: dict[str, Any]
    warnings: list[str]
    seconds: dict[str, float]


@dataclass(frozen=True, eq=False)
class Observation:
    """Arrays are by world."""

    time: NDArray[np.float64]
    status: NDArray[np.uint8]
    """A world that has failed stands still until it is reset or replaced."""
    failed: int
    bodies: dict[str, Body]
    measures: dict[str, NDArray[np.float64]]


def fields_of(kind: type[Evaluation | Observation], result: Mapping[str, Any]) -> dict[str, Any]:
    bodies = {
        name: Body(
            body["position"], body["orientation"], body["velocity"], body["angularVelocity"], body.get("contactForce")
        )
        for name, body in result["bodies"].items()
    }
    return {**{field.name: result[field.name] for field in fields(kind)}, "bodies": bodies}
