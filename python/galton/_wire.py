"""Messages as bytes: a line of JSON, after the line `binary N` and the N bytes of its arrays."""

from __future__ import annotations

import json
import math
import os
from typing import IO, Any, Mapping

try:
    import numpy as np
except ImportError:  # Replies then have lists in place of arrays.
    np = None  # type: ignore[assignment]

_HEADER = b"binary "


def encode(message: Mapping[str, Any]) -> bytes:
    payload = bytearray()

    def replace(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.path.abspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, range):
            return list(value)
        if np is None or not hasattr(value, "__array__"):
            raise TypeError(f"Galton cannot be sent a {type(value).__name__}")
        array = np.asarray(value)
        if array.ndim == 0 or array.dtype.kind not in "fiu":
            return array.tolist()
        reference = {"type": "float64", "shape": array.shape, "offset": len(payload)}
        payload.extend(array.astype("<f8", copy=False).tobytes())
        return {"$array": reference}

    line = json.dumps(message, allow_nan=False, default=replace).encode() + b"\n"
    # The header also asks for the arrays of the reply in binary.
    return line if np is None else b"%s%d\n%s%s" % (_HEADER, len(payload), payload, line)


def read(stream: IO[bytes]) -> dict[str, Any] | None:
    """The next message, or None once the stream has ended."""
    line, payload = stream.readline(), bytearray()
    if line.startswith(_HEADER):
        payload.extend(stream.read(int(line[len(_HEADER) :])))
        line = stream.readline()

    def restore(mapping: dict[str, Any]) -> Any:
        if "$array" not in mapping:
            return mapping
        reference = mapping["$array"]
        dtype, shape = np.dtype(reference["type"]).newbyteorder("<"), reference["shape"]
        return np.frombuffer(payload, dtype, math.prod(shape), reference["offset"]).reshape(shape)

    if not line.endswith(b"\n"):
        return None
    message: dict[str, Any] = json.loads(line, object_hook=restore)
    return message
