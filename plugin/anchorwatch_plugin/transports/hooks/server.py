"""The hook server: one for a store, started by the first hook that finds none, in the store's `run` folder.

That folder is open to its owner alone, and so the socket in it is too.
"""

import contextlib
import json
import logging
import marshal
import os
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from anchorwatch.model.collector import collect_seldom
from anchorwatch.model.errors import BadRequest
from anchorwatch.session.events import Wait
from anchorwatch.session.pipeline import Pipeline
from anchorwatch.supervisor import Supervisor
from anchorwatch_plugin.hooks import client, spool
from anchorwatch_plugin.hosts.command_hooks.payload import END, PROBE, parse_payload
from anchorwatch_plugin.hosts.command_hooks.translator import Answer, Caller
from anchorwatch_plugin.transports.hooks.dispatcher import NO_LIMIT, Dispatcher
from anchorwatch_plugin.transports.limits import MAX_WAITING_BYTES, TooComplex, count_values

IDLE_SECONDS = 30
MAX_AT_ONCE = 256
_TICK_SECONDS = 0.5
_LOCK_SECONDS = 1  # A hook holds the lock for an instant, to see whether a server runs.


class HookServer:
    def __init__(self, pipeline: Pipeline, idle_seconds: float) -> None:
        self._folder, self._idle_seconds = Path.cwd(), idle_seconds
        self._dispatcher = Dispatcher(pipeline)
        self._build = _installed_build()
        self._changed = threading.Condition()
        self._busy = self._bytes_held = 0
        self._places = threading.BoundedSemaphore(MAX_AT_ONCE)
        self._last_request = time.monotonic()
        self._making_way = False

    def run(self) -> None:
        self._dispatcher.drain_spool()
        with socket.socket(socket.AF_UNIX) as listener:
            Path("socket").unlink(missing_ok=True)
            listener.bind("socket")
            os.chmod("socket", 0o600)
            listener.listen(socket.SOMAXCONN)
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()
            while not self._is_done():
                with contextlib.suppress(OSError):  # A store that is read-only must not end the server.
                    (self._folder / "down").unlink()
                self._dispatcher.tick()
            with contextlib.suppress(OSError):
                Path("socket").unlink()

    def _is_done(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._making_way and not self._busy, _TICK_SECONDS)
            is_idle = not self._dispatcher.has_sessions and time.monotonic() - self._last_request > self._idle_seconds
            # With its socket deleted, no hook could reach this server, nor start another.
            self._making_way |= (is_idle and not self._busy) or not (self._folder / "socket").exists()
            return self._making_way and not self._busy

    def _accept(self, listener: socket.socket) -> None:
        while listener.fileno() >= 0:
            self._places.acquire()  # Further hooks wait in the socket's queue, and spool their event if they give up.
            try:
                threading.Thread(target=self._receive, args=(listener.accept()[0],), daemon=True).start()
            except (OSError, RuntimeError):  # Out of descriptors or threads, for now.
                self._places.release()
                time.sleep(_TICK_SECONDS)

    def _receive(self, line: socket.socket) -> None:
        # After an error here the hook has given up, and has spooled its event.
        with contextlib.ExitStack() as stack, line, contextlib.suppress(OSError, EOFError, ValueError):
            stack.callback(self._places.release)
            line.settimeout(client.GREETING_SECONDS)
            with line.makefile("rb") as stream:
                size = int.from_bytes(stream.read(4))
                stack.enter_context(self._room_for(size))
                request = marshal.loads(stream.read(size))
            if not self._admit(request):
                line.sendall(bytes(4))
                return
            try:
                answer = self._answer(line, request)
                line.sendall((json.dumps(answer).encode() if answer else b"") + b"\n")
            finally:
                with self._changed:
                    self._busy -= 1
                    self._last_request = time.monotonic()
                with contextlib.suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)

    @contextlib.contextmanager
    def _room_for(self, size: int) -> Iterator[None]:
        with self._changed:
            if not self._changed.wait_for(
                lambda: self._bytes_held + size <= MAX_WAITING_BYTES, client.GREETING_SECONDS
            ):
                raise TimeoutError
            self._bytes_held += size
        try:
            yield
        finally:
            with self._changed:
                self._bytes_held -= size
                self._changed.notify_all()

    def _admit(self, request: dict[str, Any]) -> bool:
        """After an upgrade this server makes way, though never between a call's Pre and its Post."""
        with self._changed:
            is_hook = "payload" in request
            is_outdated = is_hook and (request["build"] > self._build or _installed_build() != self._build)
            if is_outdated and not self._busy and not self._dispatcher.has_open_calls:
                self._making_way = True
                self._changed.notify_all()
            self._busy += not self._making_way
            return not self._making_way

    def _answer(self, line: socket.socket, request: dict[str, Any]) -> Answer:
        if "payload" not in request:
            return self._dispatcher.ledger_tool(request, _greet(line, NO_LIMIT))
        if request["payload"] == PROBE:
            _greet(line, client.GREETING_SECONDS)
            return {"store": str(self._folder.parent)}
        try:
            count_values(request["payload"])
            payload = parse_payload(request["payload"])
        except (BadRequest, TooComplex) as error:
            _greet(line, client.GREETING_SECONDS)
            spool.add(self._folder, request, f"it {error}" if isinstance(error, TooComplex) else str(error))
            self._dispatcher.drain_spool()
            return {}
        env = {os.fsdecode(name): os.fsdecode(value) for name, value in request["env"].items()}
        try:
            cancel = _greet(line, self._dispatcher.patience(payload))
        except OSError:
            if payload.name != END:  # A host that is closing gives its hooks little time.
                raise
            cancel = threading.Event()
        caller = Caller(request["host"], request["owner"], env)
        wait = Wait(cancel, keep_alive=lambda: _keep_waiting(line, cancel))
        return self._dispatcher.handle(caller, payload, request["id"], wait)


def _keep_waiting(line: socket.socket, hung_up: threading.Event) -> None:
    """Each byte starts the hook's time-out afresh, and a space in front of JSON changes nothing."""
    try:
        line.sendall(b" ")
    except OSError:
        hung_up.set()


def _greet(line: socket.socket, patience: int) -> threading.Event:
    """Tell the caller how long to wait. For long work, the event is set when the caller hangs up."""
    line.sendall(patience.to_bytes(4))
    hung_up = threading.Event()

    def watch() -> None:
        with contextlib.suppress(OSError):
            line.recv(1)
        hung_up.set()

    if patience == NO_LIMIT:
        line.settimeout(None)
        threading.Thread(target=watch, daemon=True).start()
    return hung_up


def _installed_build() -> int:
    """Every installation writes the client anew."""
    try:
        return os.stat(client.__file__).st_mtime_ns
    except OSError:
        return 0


def serve(idle_seconds: float = IDLE_SECONDS) -> None:
    """Serve in the current folder, unless another server does."""
    collect_seldom()
    logging.basicConfig(format="%(asctime)s %(message)s")
    lock = filelock.FileLock(Path.cwd() / "lock", mode=0o600)
    try:
        held = lock.acquire(timeout=_LOCK_SECONDS, poll_interval=0.01)
    except filelock.Timeout:
        return
    with held, Supervisor() as supervisor:
        HookServer(supervisor.pipeline, idle_seconds).run()


if __name__ == "__main__":
    serve()
