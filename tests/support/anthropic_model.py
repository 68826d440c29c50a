"""A scripted model on loopback that speaks Anthropic's Messages protocol, as DSH and Claude Code do."""

import contextlib
import itertools
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_serial = itertools.count(1)


@dataclass
class ToolCall:
    name: str
    arguments: dict
    id: str = field(default_factory=lambda: f"toolu_{next(_serial):06}")


@dataclass
class Reply:
    text: str | None = None
    calls: tuple[ToolCall, ...] = ()
    think: str | None = None
    input_tokens: int | None = None
    """What the host is told that the request cost. Default: a quarter of its bytes."""
    usage: dict = field(default_factory=dict)
    error: tuple[int, str] | None = None
    """An HTTP status and a message, sent in place of a reply."""
    error_fields: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


def usage_limit(resets_at):
    """As each of the three services words it."""
    headers = {
        "retry-after": resets_at - int(time.time()),
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": resets_at,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "x-codex-primary-used-percent": 100,
        "x-codex-primary-reset-at": resets_at,
    }
    fields = {"type": "usage_limit_reached", "resets_at": resets_at}
    return Reply(error=(429, "Limit reached"), error_fields=fields, headers=headers)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    size: int

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def text(self):
        """Every message's text, tool results included."""
        return "\n".join(_texts(self.body["messages"]))

    def result_of(self, call):
        blocks = [block for each in self.body["messages"] for block in each["content"] if isinstance(block, dict)]
        (result,) = [block for block in blocks if block.get("tool_use_id") == call.id]
        return "\n".join(_texts(result))


def _texts(node):
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for each in node:
            yield from _texts(each)
    elif isinstance(node, dict):
        yield from _texts(node.get("text", node.get("content")))


class ScriptedModel(ThreadingHTTPServer):
    """Answers each Request with `decide(request)`, a Reply. Leaving the `with` raises what `decide` raised."""

    def __init__(self, decide):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.decide, self.requests, self.failures = decide, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        if self.failures:
            raise self.failures[0]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        if not self.path.partition("?")[0].endswith("/messages"):
            return self._send(404, "application/json", "{}")
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(raw), len(raw))
        self.server.requests.append(request)
        try:
            reply = self.server.decide(request)
        except Exception as error:
            self.server.failures.append(error)
            reply = Reply(error=(400, f"the script failed: {error!r}"))
        if reply.error:
            return self._send_error(reply)
        stream = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in _events(request, reply))
        return self._send(200, "text/event-stream", stream)

    def _send_error(self, reply):
        status, message = reply.error
        problem = {"type": "invalid_request_error", "message": message, **reply.error_fields}
        self._send(status, "application/json", json.dumps({"type": "error", "error": problem}), reply.headers)

    def _send(self, status, kind, text, headers=None):
        with contextlib.suppress(ConnectionError):  # Tests kill hosts that are waiting for a reply.
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(text.encode())))
            for name, value in (headers or {}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())


def _blocks(reply):
    if reply.think is not None:
        yield {"type": "thinking", "thinking": ""}, {"type": "thinking_delta", "thinking": reply.think}
    if reply.text is not None:
        yield {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    for call in reply.calls:
        start = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        yield start, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}


def _events(request, reply):
    usage = {"input_tokens": reply.input_tokens or request.size // 4, "output_tokens": 0, **reply.usage}
    message = {"id": f"msg_{next(_serial):06}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": {**message, "model": request.body.get("model"), "usage": usage}}
    for index, (start, delta) in enumerate(_blocks(reply)):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}}
    yield {"type": "message_stop"}
