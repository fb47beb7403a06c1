"""Galton's errors, as exceptions."""

from __future__ import annotations

from typing import Any, Mapping


class GaltonError(Exception):
    """The base of every error that Galton raises on purpose. Unless it is a `ServerError`, the server carries on."""


class InputError(GaltonError, ValueError):
    """A scene, mesh, array or option cannot be used."""

    file: str | None = None
    """The file that holds the fault, if the input came from one."""
    field: str = ""
    """Where the fault is, such as `bodies[1].mass`."""
    problem: str = ""
    remedy: str = ""


class BackendError(GaltonError):
    """The machine could not do the work: no GPU adapter, a lost device, a crashed worker or a full disk."""


class ServerError(GaltonError, ConnectionError):
    """The server could not be started, or has stopped. Its handles are gone with it."""


_INVALID_PARAMS = -32602


def input_error(field: str, problem: str, remedy: str) -> InputError:
    """In the form that the server gives its own."""
    error = InputError(f"{field}: {problem}. {remedy}.")
    error.field, error.problem, error.remedy = field, problem, remedy
    return error


def error_of(reply: Mapping[str, Any]) -> GaltonError:
    """The exception for the `error` of a JSON-RPC reply."""
    message, data = reply["message"], reply.get("data") or {}
    if reply["code"] != _INVALID_PARAMS:
        return BackendError(message) if data.get("name") == "BackendError" else GaltonError(message)
    error = InputError(message)
    vars(error).update(data)
    return error
