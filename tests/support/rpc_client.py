"""A client of a real `anchorwatch serve` process."""

import itertools
import json
import subprocess
import sys

SERVE = [sys.executable, "-P", "-m", "anchorwatch_app", "serve"]


def request(method, request_id, **params):
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}).encode()


class Client:
    def __init__(self, command=SERVE):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids, self._early = itertools.count(1), {}

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        with self.process:
            self.process.terminate()

    def send_line(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        request_id = next(self._ids)
        self.send_line(request(method, request_id, **params))
        return request_id

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def reply_to(self, request_id):
        while request_id not in self._early:
            reply = self.receive()
            self._early[reply["id"]] = reply
        return self._early.pop(request_id)

    def call(self, method, **params):
        reply = self.reply_to(self.send(method, **params))
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def error(self, method, **params):
        return self.reply_to(self.send(method, **params))["error"]

    def start(self, workspace, session="s", **params):
        return self.call("session.start", workspace=str(workspace), host="generic", session=session, **params)

    def act(self, tool, args, effect=None, *, session="s", **post):
        """One tool call, whose effect on the disk is the function `effect`. Returns what the post answered."""
        call = f"call-{next(self._ids)}"
        self.call("tool.pre", session=session, call=call, tool=tool, args=args)
        if effect:
            effect()
        return self.call("tool.post", session=session, call=call, **{"outcome": "ok", **post})

    def write(self, path, content="x\n", **more):
        args = {"file_path": str(path), "content": content}
        return self.act("write", args, lambda: path.write_bytes(content.encode()), **more)
