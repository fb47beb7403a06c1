"""Messages as bytes: a line of JSON, after the line `binary N` and the N bytes of its arrays."""

from __future__ import annotations

import json
import math
import os
import struct
from typing import IO, Any, Mapping, Sequence

try:
    import numpy as np
except ImportError:  # Replies then have lists in place of arrays.
    np = None  # type: ignore[assignment]

_HEADER = b"binary "
_CODES = {"float64": "d", "float32": "f", "int32": "i", "uint8": "B"}


def encode(message: Mapping[str, Any]) -> bytes:
    payload = bytearray()

    def attach(shape: tuple[int, ...], data: bytes, kind: str = "float64") -> dict[str, Any]:
        reference = {"type": kind, "shape": shape, "offset": len(payload)}
        payload.extend(data)
        return {"$array": reference}

    def plain(value: Any) -> Any:
        if isinstance(value, float) and not math.isfinite(value):  # JSON has no word for it.
            return attach((), struct.pack("<d", value))
        if value is None or isinstance(value, (str, int, float)):
            return value
        if isinstance(value, bytes):  # A file's contents.
            return attach((len(value),), value, "uint8")
        if isinstance(value, os.PathLike):
            return os.path.abspath(value)
        if isinstance(value, Mapping):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, (list, tuple, range)):
            return [plain(item) for item in value]
        if np is None or not hasattr(value, "__array__"):
            raise TypeError(f"Galton cannot be sent a {type(value).__name__}")
        array = np.asanyarray(value)
        # A masked entry becomes None, which is refused by name.
        if array.ndim == 0 or array.dtype.kind not in "fiu" or np.any(getattr(array, "mask", False)):
            return plain(array.tolist())
        return attach(array.shape, array.astype("<f8", copy=False).tobytes())

    line = json.dumps(plain(message)).encode() + b"\n"
    # The header also asks for the arrays of the reply in binary.
    return b"%s%d\n%s%s" % (_HEADER, len(payload), payload, line)


def _lists(numbers: Sequence[float], shape: Sequence[int]) -> list[Any]:
    if len(shape) == 1:
        return list(numbers)
    stride = math.prod(shape[1:])
    return [_lists(numbers[i * stride : (i + 1) * stride], shape[1:]) for i in range(shape[0])]


def _array_at(payload: bytearray, reference: Mapping[str, Any]) -> Any:
    code, shape, offset = _CODES[reference["type"]], reference["shape"], reference["offset"]
    if np is None:
        return _lists(struct.unpack_from(f"<{math.prod(shape)}{code}", payload, offset), shape)
    return np.frombuffer(payload, f"<{code}", math.prod(shape), offset).reshape(shape)


def read(stream: IO[bytes]) -> dict[str, Any] | None:
    """The next message, or None once the stream has ended."""
    line, payload = stream.readline(), bytearray()
    if line.startswith(_HEADER):
        payload.extend(stream.read(int(line[len(_HEADER) :])))
        line = stream.readline()

    def restore(mapping: dict[str, Any]) -> Any:
        return _array_at(payload, mapping["$array"]) if "$array" in mapping else mapping

    if not line.endswith(b"\n"):
        return None
    message: dict[str, Any] = json.loads(line, object_hook=restore)
    return message
