"""A store that fails: the agent carries on, what was acknowledged stays, and the gap shows."""

import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
import threading

import pytest

from anchorwatch import Action, Store, Supervisor
from support.rpc_client import SERVE, Client
from support.shift import Shift


class Faults:
    """Fails one of the `os` functions that the store writes with, in this thread, at the counts given."""

    def __init__(self, monkeypatch, name, code):
        self.failing, self.count, self.fired = range(0), 0, False
        real, thread = getattr(os, name), threading.current_thread()

        def faulty(*arguments, **options):
            if threading.current_thread() is thread and self.failing:
                self.count += 1
                if self.count in self.failing:
                    self.fired = True
                    raise OSError(code, os.strerror(code))
            return real(*arguments, **options)

        monkeypatch.setattr(os, name, faulty)

    def arm(self, failing):
        self.failing, self.count, self.fired = failing, 0, False


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "from-then-on"])
@pytest.mark.parametrize(
    ("name", "code"), [("write", errno.ENOSPC), ("fsync", errno.EIO), ("replace", errno.EIO), ("mkdir", errno.EROFS)]
)
def test_each_operation_fails_in_turn(tmp_path, monkeypatch, name, code, lasting):
    faults = Faults(monkeypatch, name, code)
    for turn in itertools.count(1):
        workspace, home = tmp_path / f"project{turn}", tmp_path / f"store{turn}"
        workspace.mkdir()
        with Supervisor(Store(home)) as supervisor:
            shift = Shift(supervisor, workspace)
            faults.arm(range(turn, 10**9 if lasting else turn + 1))
            shift.work()
            if not faults.fired:
                break
            faults.arm(range(0))
            shift.act(Action.shell("make"), "c.txt", "four")
        log = shift.check_acknowledged(home)
        anchors = list(log.timeline.anchors())
        assert [anchor.number for anchor in anchors] == list(range(1, len(anchors) + 1)), turn
        assert log.summary().open == [], turn
        findings = [finding for anchor in anchors for finding in anchor.findings]
        found = {finding.kind for finding in findings}
        assert "mismatch" in found and all(each.kind == "gap" or each.path == "a.txt" for each in findings), turn
        assert found <= {"mismatch", "gap", "tool-error"}, turn
        assert len(shift.verdicts) == 4 or "gap" in found, turn
        assert log.timeline.events("prompt"), turn
        assert shift.rounds or log.timeline.events("gap"), turn
    assert turn > 5


def test_a_disk_that_really_fills_up(store, workspace, configure):
    configure("deadline = 60\n[store]\nmin_free_mb = 0\n")
    script = 'echo $$; cp "$0" "$ANCHORWATCH_HOME"; exec "$@"'
    config = shutil.copy(store.config.path, workspace.parent)
    small_disk = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", "2000000", "--tmpfs", store.home]
    with Client([*small_disk, "sh", "-c", script, config, *SERVE]) as client:
        child = client.receive()
        client.start(workspace)
        assert client.write(workspace / "before")["verdict"] == "OK"
        inside = f"/proc/{child}/root{store.home}"
        for number in range(3):
            with pytest.raises(OSError, match="No space"), open(f"{inside}/filler", "ab", buffering=0) as filler:
                while True:
                    filler.write(bytes(4096))
            assert client.write(workspace / f"full{number}")["verdict"] == "UNCHECKED"
        os.unlink(f"{inside}/filler")
        after = client.write(workspace / "after")
        assert (after["verdict"], [change["path"] for change in after["changed"]]) == ("OK", ["after"])
        copy = shutil.copytree(inside, workspace.parent / "copy")
    before, gap, after = Store(copy).session("s").timeline.anchors()
    assert [before.verdict, gap.verdict, after.verdict] == ["OK", "UNCHECKED", "OK"]
    assert "No space left" in str(gap.findings)
    assert {change.path for change in gap.changes} == {"full0", "full1", "full2"}


def test_a_read_only_store_is_refused_to_a_server_and_still_read(store, workspace):
    with Supervisor(store) as supervisor:
        Shift(supervisor, workspace).work()
    read_only = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--ro-bind", store.home, store.home]
    with Client([*read_only, *SERVE]) as client:
        for session in ("night", "new"):
            refusal = client.error("session.start", workspace=str(workspace), host="generic", session=session)
            assert "Read-only file system" in refusal["message"]
    for _ in ("with its caches", "without"):
        command = [*read_only, sys.executable, "-P", "-m", "anchorwatch_app", "log", "night", "--json"]
        listed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        assert [each["verdict"] for each in listed] == ["OK", "OK", "DIVERGED"]
        for cache in list(store.home.rglob("cache")):
            shutil.rmtree(cache)
