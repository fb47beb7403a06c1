"""Physics under uncertainty, from Python. The simulation runs in `galton serve`, which this package starts."""

from .client import Galton
from .errors import BackendError, GaltonError, InputError, ServerError
from .handles import Batch, PreparedGrasp, PreparedScene, SavedWorlds
from .results import STATUSES, Body, Evaluation, Observation

__all__ = [
    "STATUSES",
    "BackendError",
    "Batch",
    "Body",
    "Evaluation",
    "Galton",
    "GaltonError",
    "InputError",
    "Observation",
    "PreparedGrasp",
    "PreparedScene",
    "SavedWorlds",
    "ServerError",
]
