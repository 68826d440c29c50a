"""One set of scenarios through every entrance: they must leave the same records."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys

import pytest
from mcp import Client as McpClient
from mcp import StdioServerParameters

from anchorwatch import Action, Claim, Supervisor
from anchorwatch.ledger import Ledger
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.turn_end import MAX_HELD
from support.audits import python, report
from support.hook_driver import HookDriver
from support.hooked_rig import ANCHORWATCH, stop_hook_server
from support.rpc_client import Client
from support.worker import Worker

TEST = "import unittest\n\ndef test_total():\n    assert 1 + 1 == 2\n"
SKIPPED = TEST.replace("def test", "@unittest.skip('later')\ndef test")


class Python:
    def __init__(self, stack, store, workspace, session):
        self.workspace, self.session = workspace, session
        self.supervisor = stack.enter_context(Supervisor(store))
        self.worker = Worker(self.supervisor, workspace, session)

    def prompt(self, text):
        self.supervisor.prompt(self.session, text)

    def write(self, name, content, effect):
        return self.worker.act(Action.write(name, content.encode()), effect).feedback

    def bash(self, command, effect):
        call = self.worker.begin(Action.shell(command))
        effect()
        return self.worker.finish(call, exit_code=0).feedback

    def turn_end(self, message):
        return self.supervisor.turn_end(self.session, message)

    def verify(self, claim):
        self.supervisor.verify(self.session, Claim(claim))

    def end(self):
        self.supervisor.end(self.session)


class JsonRpc:
    def __init__(self, stack, store, workspace, session):
        self.session, self.client = session, stack.enter_context(Client())
        self.client.start(workspace, session)

    def prompt(self, text):
        self.client.call("session.prompt", session=self.session, text=text)

    def write(self, name, content, effect):
        return self.client.act("write", {"file_path": name, "content": content}, effect, session=self.session)[
            "feedback"
        ]

    def bash(self, command, effect):
        return self.client.act("bash", {"command": command}, effect, session=self.session, exitCode=0)["feedback"]

    def turn_end(self, message):
        return self.client.call("turn.end", session=self.session, message=message)["feedback"]

    def verify(self, claim):
        self.client.call("ledger.verify", session=self.session, claim=claim)

    def end(self):
        self.client.call("session.end", session=self.session)


class ByMcp:
    def verify(self, claim):
        async def call():
            server = StdioServerParameters(command=sys.executable, args=[*ANCHORWATCH[1:], "mcp"], env=dict(os.environ))
            async with McpClient(server) as client:
                await client.call_tool("longhorizon_verify", {"claim": claim}, meta={"sessionId": self.session})

        asyncio.run(call())


class Hooks(ByMcp):
    def __init__(self, stack, store, workspace, session):
        stack.callback(stop_hook_server, store)
        self.session, self.hooks = session, HookDriver(store, workspace, session=session)
        self.hooks.send("SessionStart")

    def prompt(self, text):
        self.hooks.send("UserPromptSubmit", prompt=text)

    def write(self, name, content, effect):
        return self._call("Write", {"file_path": name, "content": content}, effect)

    def bash(self, command, effect):
        return self._call("Bash", {"command": command}, effect)

    def turn_end(self, message):
        return self.hooks.send("Stop", last_assistant_message=message).get("reason")

    def end(self):
        self.hooks.send("SessionEnd")

    def _call(self, tool, arguments, effect):
        return self.hooks.call(tool, arguments, effect).get("hookSpecificOutput", {}).get("additionalContext")


class Mcp(ByMcp, Python):
    """Claims come from a process that does not follow the session."""


class CommandLine(Python):
    def verify(self, claim):
        subprocess.run([*ANCHORWATCH, "verify", self.session, claim], capture_output=True)


def a_night(host, workspace):
    """Returns whether the agent was told something, at each step."""

    def write(name, content, lands=None):
        return host.write(name, content, lambda: (workspace / name).write_text(lands or content))

    host.prompt("Add up the cart.")
    told = [write("cart.py", "total = 2\n"), write("tax.py", "rate = 1\n", lands="ra")]
    told.append(host.bash("rm tax.py", (workspace / "tax.py").unlink))
    host.verify("The cart adds up.")
    (workspace / "cart.py").write_text("total = 3\n")
    host.prompt("I stopped you and changed the total.")
    told += [host.bash("true", lambda: None), host.turn_end("Noted.")]
    host.prompt("Carry on.")
    for attempt in range(MAX_HELD + 1):
        write("cart.py", f"total = {attempt}\n")
        (workspace / "cart.py").write_text(f"tampered = {attempt}\n")
        told.append(host.turn_end("Finished."))
    (workspace / "test_cart.py").write_text(SKIPPED)
    host.verify("The tests still stand.")
    host.end()
    return [bool(each) for each in told]


def records_of(log):
    log.summary()
    kinds = (EventKind.PROMPT, EventKind.TURN_END, EventKind.CLAIM, EventKind.ROUND, EventKind.GAP, EventKind.ENDED)
    return {
        "anchors": [
            (each.verdict, [found.kind for found in each.findings], [(c.path, c.after.hash) for c in each.changes])
            for each in log.timeline.anchors()
        ],
        "events": [(each.kind, each.after, each.text, each.data) for each in log.timeline.events(*kinds)],
        "rounds": [(each.progress, each.reasons, each.flagged_tests, each.rests_on) for each in Ledger(log).rounds()],
    }


@pytest.fixture
def night_through(store, tmp_path, configure):
    approving = json.dumps(python(f"print({report()!r})"))
    configure(f"deadline = 60\n[verifier]\nstrict_tests = true\ncommand = {approving}\n")

    def run(entrance):
        workspace, session = tmp_path.resolve() / entrance.__name__, entrance.__name__
        workspace.mkdir()
        (workspace / "test_cart.py").write_text(TEST)
        with contextlib.ExitStack() as stack:
            told = a_night(entrance(stack, store, workspace, session), workspace)
        return told, records_of(store.session(session))

    return run


@pytest.mark.parametrize("entrance", [JsonRpc, Hooks, Mcp, CommandLine])
def test_every_entrance_leaves_the_same_records(night_through, entrance):
    told, records = night_through(Python)
    assert told == [False, True, False, True, False, *[True] * MAX_HELD, False]
    assert [verdict for verdict, _, _ in records["anchors"][:4]] == ["OK", "DIVERGED", "OK", "OK"]
    assert [progress for progress, *_ in records["rounds"]] == [True, False]
    assert night_through(entrance) == (told, records)
