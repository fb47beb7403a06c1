"""The server's process, and the requests that await its replies."""

from __future__ import annotations

import contextlib
import itertools
import os
import queue
import subprocess
import sys
import threading
from typing import IO, Any, Mapping, Sequence

from . import _wire
from .errors import ServerError, error_of

_SECONDS_TO_EXIT = 3

# On Windows, Ctrl-C does not end a wait without a timeout.
_SECONDS_BETWEEN_CHECKS = 0.2

# Ctrl-C in a terminal goes to the whole process group, and is meant for the call alone.
if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP: dict[str, Any] = {"start_new_session": True}


class Connection:
    """Threads of its own do all the reading and writing, so that Ctrl-C never leaves half a message in a pipe."""

    def __init__(self, command: Sequence[str]) -> None:
        try:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **_OWN_GROUP)
        except OSError as error:
            remedy = "Put galton on the path, or give the command that runs galton serve"
            raise ServerError(f"{command[0]} could not be started ({error.strerror}). {remedy}.") from error
        self._owner = os.getpid()
        self._ids = itertools.count(1)
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._inboxes: dict[int, queue.SimpleQueue[Mapping[str, Any] | None]] = {}
        self._stop_reason: str | None = None
        self._reader = threading.Thread(target=self._read, args=(self.process.stdout,), daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, args=(self.process.stdin,), daemon=True).start()

    def call(self, method: str, params: Mapping[str, Any]) -> Any:
        if os.getpid() != self._owner:
            raise ServerError("This server belongs to the parent process. Start one in each process.")
        request = next(self._ids)
        message = _wire.encode({"jsonrpc": "2.0", "id": request, "method": method, "params": params})
        inbox = self._inboxes[request] = queue.SimpleQueue()
        try:
            if self._stop_reason is not None:
                raise ServerError(self._stop_reason)
            self._outbox.put(message)
            reply = _wait(inbox)
        except BaseException:
            self.notify("cancel", {"id": request})
            raise
        finally:
            del self._inboxes[request]
        if reply is None:
            raise ServerError(self._stop_reason)
        if "error" in reply:
            raise error_of(reply["error"])
        return reply["result"]

    def notify(self, method: str, params: Mapping[str, Any]) -> None:
        """Sends a request that gets no reply. It takes no lock, so a finalizer may call it."""
        if self._stop_reason is None:
            self._outbox.put(_wire.encode({"jsonrpc": "2.0", "method": method, "params": params}))

    def close(self) -> None:
        if os.getpid() != self._owner:
            return
        for request in list(self._inboxes):
            self.notify("cancel", {"id": request})
        self._stop_reason = self._stop_reason or "This Galton has been closed. Start another."
        self._outbox.put(None)
        for stop in (self.process.terminate, self.process.kill):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(_SECONDS_TO_EXIT)
                return
            stop()
        self.process.wait()

    def _write(self, stream: IO[bytes]) -> None:
        # A broken pipe is left for the reader to report.
        with contextlib.suppress(OSError), stream:
            for message in iter(self._outbox.get, None):
                stream.write(message)
                stream.flush()

    def _read(self, stream: IO[bytes]) -> None:
        try:
            with stream:
                for reply in iter(lambda: _wire.read(stream), None):
                    self._deliver(reply)
            cause = f"has stopped with status {self.process.wait()}"
        except Exception as error:  # Every call must hear of it, or it would wait for ever.
            self.process.terminate()
            cause = f"sent something that is no reply ({error})"
        self._stop_reason = self._stop_reason or f"galton serve {cause}. Start another Galton, and prepare its scenes again."
        for inbox in list(self._inboxes.values()):
            inbox.put(None)

    def _deliver(self, reply: Mapping[str, Any]) -> None:
        inbox, result = self._inboxes.get(reply["id"]), reply.get("result")
        if inbox is not None:
            inbox.put(reply)
        elif reply["id"] is None:
            # The server could not read a line, and so cannot tell whose it was.
            for inbox in list(self._inboxes.values()):
                inbox.put(reply)
        elif isinstance(result, dict) and "handle" in result:
            # Its caller was interrupted too late to cancel it.
            self.notify("dispose", {"handle": result["handle"]})


def _wait(inbox: queue.SimpleQueue[Mapping[str, Any] | None]) -> Mapping[str, Any] | None:
    while True:
        with contextlib.suppress(queue.Empty):
            return inbox.get(timeout=_SECONDS_BETWEEN_CHECKS)
