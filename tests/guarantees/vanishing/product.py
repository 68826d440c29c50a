"""The product from outside: its public API and its command line."""

import contextlib
import io
import itertools
import json
import sys
from unittest import mock

from anchorwatch import Store, Supervisor
from anchorwatch_app.cli import main
from guarantees.vanishing.steps import Prompt
from support.waiting import wait_until


def cli(*arguments):
    """Run `anchorwatch` in this process. Returns its exit code, output and errors."""
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    err = io.StringIO()
    code = 0
    argv = ["anchorwatch", *map(str, arguments)]
    with mock.patch.object(sys, "argv", argv), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    return code, out.buffer.getvalue().decode(), err.getvalue()


def configure(scratch):
    """Default settings, but for a deadline that a busy machine does not miss."""
    scratch.write(scratch.store / "config.toml", "deadline = 60\n")


def anchors(session):
    """The session's anchors by number, once each has its final verdict."""

    def all_judged():
        code, out, err = cli("log", session, "--json")
        assert code == 0, (code, err)
        rows = json.loads(out)
        return all(row["verdict"] for row in rows) and rows

    return {row["anchor"]: row for row in wait_until(all_judged, "every anchor's verdict")}


def restore(session, anchor):
    """Returns what the command said."""
    code, out, err = cli("restore", session, "--anchor", anchor, "--yes")
    return f"{out}{err}exit {code}"


class Agent:
    """Takes steps, and tells a supervisor as a host would."""

    def __init__(self, scratch):
        configure(scratch)
        self.scratch = scratch
        self.supervisor = Supervisor(Store(scratch.store))
        self.session = self.supervisor.start(scratch.project, env=scratch.env).session
        self._calls = itertools.count(1)
        self._in_turn = False
        self._is_live = True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.leave()

    def take(self, step):
        """Returns the number of the step's anchor, if it has one."""
        if isinstance(step, Prompt):
            self.end_turn()
            self.supervisor.prompt(self.session, step.text)
            self._in_turn = True
            return None
        call = f"call-{next(self._calls)}"
        anchor = self.supervisor.pre(self.session, call, step.action(), cwd=str(self.scratch.project))
        self.supervisor.post(self.session, call, step.perform(self.scratch))
        return anchor

    def end_turn(self):
        if self._in_turn:
            self._in_turn = False
            self.supervisor.turn_end(self.session)

    def leave(self):
        if self._is_live:
            self._is_live = False
            with self.supervisor:
                self.end_turn()
                self.supervisor.end(self.session)
