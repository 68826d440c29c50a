"""Sessions in every state that an operator can find them in, with real owners, and a way to run the command line."""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from anchorwatch.ledger import Claim, Ledger, Round
from anchorwatch.model.clock import now_ms
from anchorwatch.model.records import Change, Finding, FindingKind, Intent, Post, Pre, Verdict
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.processes import identify
from anchorwatch_app.cli import main

MINUTE = 60_000
HOSTILE = (
    "<script>document.title='owned'</script><img src=/img onerror=alert(1)> </pre></code> [a](http://127.0.0.1/a) "
    "![b](/b) **bold** _it_ `tick` ``` | @someone #12 www.example.invalid :smile: $(touch owned) &amp; \x1b[31m[red]"
)


class Night:
    """One session, written through the store as a supervisor writes it."""

    def __init__(self, store, workspace, name, owner_pid):
        Path(workspace).mkdir(exist_ok=True)
        self.workspace = Path(workspace)
        self.log = store.create(SessionInfo(name, "generic", str(workspace), now_ms(), identify(owner_pid)))
        self._keeper = Copier(store, str(workspace))
        self.log.record(EventKind.STARTED)

    def prompt(self, text="Port the parser."):
        return self.event(EventKind.PROMPT, text)

    def event(self, kind, text="", **data):
        self.log.record(kind, text, data=data)
        return self

    def turn_end(self, interrupted=False):
        return self.event(EventKind.TURN_END, interrupted=interrupted)

    def end(self):
        return self.event(EventKind.ENDED)

    def begin(self, command="make", tool="bash"):
        return self.log.open_anchor(Intent("", "ok", tool, summary=command, command=command), Pre(now_ms()))

    def finish(self, anchor, verdict=Verdict.OK, **post):
        self.log.close_anchor(anchor, Post(now_ms(), "ok", **post), verdict)
        return self

    def run(self, command="make", **post):
        return self.finish(self.begin(command), **post)

    def write(self, path="a.py", text="a = 1\n"):
        return self.finish(self.begin(path, "write"), changes=(self._change(path, text),))

    def drift(self, path="a.py", text="a = 2\n", **post):
        change = self._change(path, text, outside=True)
        findings = (Finding(FindingKind.DRIFT, f"{path} changed between actions", path),)
        return self.run(verdict=Verdict.DIVERGED, findings=findings, changes=(change,), **post)

    def round(self, claim="It works.", verdict="complete", integrity="clean", **fields):
        ledger = Ledger(self.log)
        number, last = ledger.begin(Claim(claim)).round, self.log.summary().last_anchor
        fields |= {"verdict": verdict, "integrity": integrity, "session": self.log.id, "last_anchor": last}
        ledger.finish(Round(number, claim, contract="aligned", **fields))
        return self

    def crash(self):
        self.owner.kill()
        self.owner.wait()
        return self

    def _change(self, path, text, outside=False):
        before = self._keeper.capture(path)
        (self.workspace / path).write_text(text)
        return Change(path, before, self._keeper.capture(path), authored=True, outside=outside)


@pytest.fixture
def night(store, workspace):
    """Starts a session. With `mortal`, its owner is a process of its own that `crash` kills."""
    owners = []

    def start(name="one", *, mortal=False, folder=None):
        if mortal:
            owners.append(subprocess.Popen([sys.executable, "-I", "-S", "-c", "input()"], stdin=subprocess.PIPE))
        session = Night(store, folder or workspace, name, owners[-1].pid if mortal else os.getpid())
        session.owner = owners[-1] if mortal else None
        return session

    yield start
    for owner in owners:
        owner.kill()
        owner.communicate()


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments):
    """Run `anchorwatch` in this process."""
    out, err, code = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO(), 0
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        patch.setattr(sys, "argv", ["anchorwatch", *map(str, arguments)])
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    if isinstance(code, str):
        return Ran(1, out.buffer.getvalue().decode(), err.getvalue() + code)
    return Ran(code, out.buffer.getvalue().decode(), err.getvalue())
