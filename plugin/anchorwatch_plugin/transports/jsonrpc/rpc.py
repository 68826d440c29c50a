"""A JSON-RPC 2.0 server over a table of methods."""

import contextlib
import functools
import logging
import threading
from collections.abc import Mapping
from typing import IO, Any

import msgspec

from anchorwatch.model.errors import AnchorwatchError, BadRequest, UnknownSession
from anchorwatch.model.text import one_line
from anchorwatch.store import codec
from anchorwatch_plugin.hosts.methods import Call, Method, Params
from anchorwatch_plugin.transports.jsonrpc import wire
from anchorwatch_plugin.transports.jsonrpc.lanes import Job, Lanes
from anchorwatch_plugin.transports.jsonrpc.wire import Code, Refusal, Request, RequestId
from anchorwatch_plugin.transports.limits import read_requests


class _Cancel(Params, frozen=True):
    id: str | int | float


class Server:
    def __init__(self, methods: Mapping[str, Method], replies: IO[bytes]) -> None:
        self._methods = {**methods, "request.cancel": Method(_Cancel, self._cancel)}
        self._replies, self._writing = replies, threading.Lock()
        self._lanes = Lanes()
        self._unanswered: dict[Job, tuple[RequestId, Method, threading.Event]] = {}

    def serve(self, requests: IO[bytes]) -> None:
        """Returns once the input has ended and every request is answered."""
        interrupted = True
        try:
            for line in read_requests(requests):
                self._accept(line)
            interrupted = False
        finally:
            for _, method, cancel in self._unanswered.copy().values():
                if interrupted or method.dies_with_client:
                    cancel.set()
            self._lanes.drain()

    def _accept(self, line: bytes) -> None:
        try:
            request = wire.parse(line)
        except Refusal as refusal:
            self._send({"id": refusal.request_id, "error": _error(refusal)})
            return
        try:
            self._enqueue(request)
        except Exception as error:
            self._reply(request, error=_error(error))

    def _enqueue(self, request: Request) -> None:
        method = self._methods.get(request.method)
        if method is None:
            raise Refusal(Code.UNKNOWN_METHOD, f"There is no method {one_line(request.method, 80)!r}.")
        try:
            params = msgspec.convert(request.params, method.params)
        except ValueError as error:
            raise BadRequest(f"Wrong params for {request.method}: {one_line(str(error))}.") from error
        cancel = threading.Event()
        job = Job(params.lane() or object(), request.weight, functools.partial(self._run, request, params, cancel))
        self._unanswered[job] = (request.id, method, cancel)
        try:
            self._lanes.add(job)
        except Refusal:
            del self._unanswered[job]
            raise

    def _run(self, request: Request, params: Params, cancel: threading.Event, job: Job) -> None:
        call = Call(
            cancel=cancel,
            step_aside=lambda: self._lanes.step_aside(job),
            wait_for_slow=lambda: self._lanes.wait_for_slow(job),
            notify=self._notify,
        )
        try:
            result = self._methods[request.method].handle(params, call)
            self._reply(request, result={} if result is None else result)
        except Exception as error:
            self._reply(request, error=_error(error))
        finally:
            del self._unanswered[job]

    def _cancel(self, params: _Cancel, _call: Call) -> None:
        for request_id, _, cancel in self._unanswered.copy().values():
            if request_id == params.id:
                cancel.set()

    def _reply(self, request: Request, **outcome: Any) -> None:
        if request.wants_reply:
            self._send({"id": request.id, **outcome})

    def _notify(self, method: str, params: dict[str, Any]) -> None:
        self._send({"method": method, "params": params})

    def _send(self, message: dict[str, Any]) -> None:
        line = codec.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        # What a client sent before it died is still recorded, though no one reads the replies.
        with self._writing, contextlib.suppress(OSError):
            self._replies.write(line)
            self._replies.flush()


def _error(error: Exception) -> dict[str, Any]:
    match error:
        case Refusal():
            code = error.code
        case UnknownSession():
            code = Code.UNKNOWN_SESSION
        case BadRequest():
            code = Code.INVALID_PARAMS
        case AnchorwatchError() | OSError():
            code = Code.FAILED
        case _:
            logging.getLogger(__name__).error("A request failed", exc_info=error)
            return {"code": Code.INTERNAL_ERROR, "message": f"A fault in anchorwatch: {one_line(repr(error))}"}
    return {"code": code, "message": str(error)}
