"""Writing a transcript of Claude Code's by hand, for the cases that the real host is too slow to give one by one."""

import itertools
import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

MARCH = int(datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp())
FAILED = "FAILED tests/test_cart.py::test_total - assert 1 == 2\n==== 1 failed, 3 passed in 0.10s ===="
PASSED = "==== 4 passed in 0.10s ===="
_numbers = itertools.count()


class Transcript:
    def __init__(self, workspace, at=MARCH, model="claude-sonnet-4-5"):
        self.id, self.workspace, self.at, self.model = str(uuid.uuid4()), workspace, at, model
        self.path = Path.home() / ".claude" / "projects" / workspace.name / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def raw(self, content):
        with self.path.open("ab") as stream:
            stream.write(content)
        return self

    def entry(self, kind, **fields):
        self.at += 1
        common = {"uuid": str(uuid.uuid4()), "sessionId": self.id, "cwd": str(self.workspace), "gitBranch": "cart"}
        stamp = datetime.fromtimestamp(self.at, UTC).isoformat()
        return self.raw(json.dumps({"type": kind, "timestamp": stamp, **common, **fields}).encode() + b"\n")

    def prompt(self, text="Fix the cart."):
        return self.entry("user", message={"role": "user", "content": text})

    def answer(self, block):
        usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 10}
        message = {"id": f"msg_{next(_numbers)}", "model": self.model, "content": [block], "usage": usage}
        return self.entry("assistant", message=message)

    def say(self, text):
        return self.answer({"type": "text", "text": text})

    def call(self, tool, output="", is_error=False, **arguments):
        name = f"toolu_{next(_numbers)}"
        self.answer({"type": "tool_use", "id": name, "name": tool, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": is_error}
        return self.entry("user", message={"role": "user", "content": [result]})

    def bash(self, command, output="", code=0):
        return self.call("Bash", f"Exit code {code}\n{output}" if code else output, bool(code), command=command)

    def write(self, path, content="x\n", output=""):
        return self.call("Write", output, file_path=str(self.workspace / path), content=content)

    def failing_tests(self):
        return self.bash("pytest -q", FAILED, 1)
