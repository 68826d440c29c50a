"""`gc`, `purge` and `unpack` leave what only the store has, and stay within its limits."""

import contextlib
import random
import re
import sqlite3
import time

import pytest

from support.crashes import records
from support.mornings import cli

NOTES = "".join(f"A thought, number {number}.\n" for number in range(20))


@pytest.fixture(autouse=True)
def patient(configure):
    configure("deadline = 60\n")


def days_later(days, *arguments):
    real = time.time_ns
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: real() + days * 86_400 * 10**9)
        patch.setattr(time, "time", lambda: time.time_ns() / 10**9)
        return cli(*arguments)


def insert(path, note):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("create table if not exists orders (note)")
        database.execute("insert into orders values (?)", [note])


@pytest.mark.parametrize("command", [("gc", "--down-to", 0), ("purge", "old", "--yes")])
def test_a_live_sessions_copy_of_a_changed_database_stays(agent, workspace, git, command):
    (workspace / ".gitignore").write_text("*.db\n")
    insert(database := workspace / "app.db", "first")
    old, live = agent("old"), agent("live")
    live.bash("true")
    insert(database, "since it began")
    old.bash("true")
    old.end()
    live.bash("true")
    content = database.read_bytes()

    assert days_later(1, *command).code == 0

    # Nothing in these words lets the file be copied again beforehand.
    assert live.bash("echo bd.ppa | rev | xargs rm").verdict == "DIVERGED"
    assert cli("restore", "live", "--anchor", 3, "--yes").code == 0 and database.read_bytes() == content


def lose_notes(agent, workspace):
    (workspace / "notes.md").write_text(NOTES)
    night = agent()
    night.bash("rm notes.md")
    night.end()


@pytest.mark.parametrize(("is_acknowledged", "days"), [(True, 0), (False, 8), (True, 8)])
def test_gc_keeps_lost_work_until_it_is_back(agent, workspace, git, is_acknowledged, days):
    lose_notes(agent, workspace)
    assert not is_acknowledged or cli("ack", "night").code == 0

    assert days_later(days, "gc", "--down-to", 0).code == 0

    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0 and (workspace / "notes.md").read_text() == NOTES
    assert days_later(8, "gc", "--down-to", 0, "--json").json["history"] == 1


@pytest.mark.parametrize("target", [["night"], ["--path", "notes.md"]])
def test_purge_says_when_it_takes_the_only_copy(agent, workspace, git, monkeypatch, target):
    lose_notes(agent, workspace)
    monkeypatch.chdir(workspace)
    cli("ack", "night")
    assert re.search("only copy of lost work .*: notes.md", cli("purge", *target, "--dry-run").out)
    cli("restore", "night", "--anchor", 1, "--yes")
    assert "only copy" not in cli("purge", *target, "--dry-run").out


@pytest.mark.parametrize(("quota_mb", "fits"), [(5, False), (30, True)])
def test_unpacking_many_versions_of_a_large_file_stays_within_the_quota(agent, store, configure, quota_mb, fits):
    words = random.Random(0).choices([f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"], k=500_000)
    night = agent()
    night.put("corpus.txt", " ".join(words))
    for number in range(20):
        night.bash(f"echo line {number} >> corpus.txt")
    night.end()
    assert cli("gc", "--json").json["packed"] == 1
    configure(f"[store]\nquota_mb = {quota_mb}\n")
    before = records(store)

    ran = cli("unpack", "night")

    assert sum(len(each[0]) for each in records(store).values()) <= quota_mb * 10**6
    if fits:
        assert ran.code == 0 and len(list((night.log.dir / "anchors").iterdir())) == 20
    else:
        assert ran.code == 1 and "Nothing was changed" in ran.err and records(store) == before
