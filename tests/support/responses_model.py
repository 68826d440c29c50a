"""A scripted model on loopback that speaks OpenAI's Responses protocol, as Codex does."""

import itertools
import json

from support.anthropic_model import Request, ScriptedModel, _Handler, _texts

_serial = itertools.count(1)


class ResponsesRequest(Request):
    @property
    def text(self):
        return "\n".join(_texts([each.get("output", each) for each in self.body["input"]]))

    def result_of(self, call):
        (result,) = [each for each in self.body["input"] if each.get("call_id") == call.id and "output" in each]
        return "\n".join(_texts(result["output"]))


class _ResponsesHandler(_Handler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        request = ResponsesRequest(
            self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(raw), len(raw)
        )
        self.server.requests.append(request)
        try:
            reply = self.server.decide(request)
            events = list(_events(reply))
        except Exception as error:
            self.server.failures.append(error)
            return self._send(400, "application/json", json.dumps({"error": {"message": repr(error)}}))
        if reply.error:
            return self._send_error(reply)
        return self._send(200, "text/event-stream", "".join(f"data: {json.dumps(each)}\n\n" for each in events))


def responses_model(decide):
    """A call with text for arguments is a free-form one. `namespace.name` is a tool in a namespace."""
    model = ScriptedModel(decide)
    model.RequestHandlerClass = _ResponsesHandler
    return model


def _events(reply):
    response = {"id": f"resp_{next(_serial)}"}
    yield {"type": "response.created", "response": response}
    items = [_item(call) for call in reply.calls]
    if reply.text is not None:
        items.insert(
            0, {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
        )
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    tokens = reply.input_tokens or 100
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _item(call):
    namespace, _, name = call.name.rpartition(".")
    item = {"call_id": call.id, "name": name, **({"namespace": namespace} if namespace else {})}
    if isinstance(call.arguments, str):
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}
