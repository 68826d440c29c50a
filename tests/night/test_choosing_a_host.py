"""`anchorwatch run` with no `--host`."""

from types import SimpleNamespace

import pytest

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.run.preparing import Prepared, Request


def chosen(store, workspace):
    host = SimpleNamespace(is_installed=lambda: True, diagnose=lambda _: [], model=lambda _: "")
    return Prepared(store, Request(workspace=str(workspace), task="Do it"), {"one": host, "two": host}).night.host


def test_of_several_it_takes_the_one_that_last_worked_on_the_project(store, workspace, tmp_path):
    def work(name, host, folder):
        store.create(SessionInfo(name, host, str(folder), now_ms())).record(EventKind.PROMPT, "Go.")

    work("a", "one", tmp_path / "another")
    with pytest.raises(BadRequest, match="Add `--host one` or `--host two`"):
        chosen(store, workspace)
    work("b", "two", workspace)
    work("c", "uninstalled", workspace)
    assert chosen(store, workspace) == "two"
