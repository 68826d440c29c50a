"""Purging a session, or every copy of one file."""

import io
import sys

import pytest

from anchorwatch.history import upkeep
from anchorwatch.store.space import Meter
from support.crashes import records, snapshot
from support.mornings import cli
from support.waiting import wait_until


def held(log):
    return sorted(log.contents.get(copy.digest).decode() for copy in log.contents.copies())


def test_a_session_goes_with_the_contents_that_only_it_uses(agent, store, workspace):
    old = agent("old")
    old.write("a", "only the old one's")
    old.write("a", "shared")
    old.verify("It works.")
    old.crash()
    new = agent("new")
    new.write("a", "the new one's")
    new.crash()
    files = snapshot(workspace)

    ran = cli("purge", "old", "--yes")

    assert ran.code == 0 and "1 verified round will no longer count" in ran.out
    assert [each["session"] for each in cli("status", "--json").json] == ["new"]
    assert held(new.log) == ["shared", "the new one's"] and snapshot(workspace) == files
    assert not [path for path in store.home.rglob("*") if path.stem == "old" or "purged" in path.name]
    assert Meter(store.home).read() == 2 * 4096


def test_a_purged_id_can_be_used_again_and_its_heir_carries_on(agent):
    night = agent()
    night.write("a", "one")
    night.crash()
    heir = agent("heir", adopt="night")

    cli("purge", "night", "--yes")

    assert heir.write("a", "two").verdict == "OK" and cli("ledger", "heir").code == 0
    again = agent()
    assert again.write("b", "one").verdict == "OK" and again.log.summary().anchors == 1


def test_a_session_that_cannot_be_read_can_still_be_purged(agent, store):
    log = agent().crash()
    (log.dir / "session.json").write_text("{")

    assert cli("purge", "night", "--yes").code == 0 and list(store.sessions_dir.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("live", "--yes"), 1, "is live"),
        (("night", "--dry-run"), 0, "This deletes session night"),
        (("night",), 1, "Nothing was deleted"),
        (("--yes",), 1, "either a session or a --path"),
        (("--path", ".", "--yes"), 1, "is a folder"),
        (("--path", "../never-seen", "--yes"), 0, "holds no copy"),
        (("--path", "typo", "--yes"), 0, "holds no copy"),
    ],
)
def test_nothing_is_deleted_without_a_clear_and_confirmed_target(
    agent, store, workspace, monkeypatch, arguments, code, message
):
    night = agent()
    night.write("a", "one")
    night.crash()
    agent("live")
    wait_until(lambda: "a" in upkeep.references.all_workspaces(store)[0].first_look())
    before = records(store)
    monkeypatch.chdir(workspace)
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))

    ran = cli("purge", *arguments)

    assert ran.code == code and message in ran.out + ran.err
    assert records(store).keys() == before.keys()


@pytest.mark.parametrize("running", [False, True])
def test_every_copy_of_one_path_goes_even_those_that_no_record_names(agent, store, workspace, running):
    (workspace / "keys.txt").write_text("key: seen only by a first look")
    (workspace / "untouched").write_text("untouched")
    agent("first").crash()
    (workspace / "keys.txt").write_text("key: before")
    night = agent()
    night.write("keys.txt", "key: meant", lands="key: landed")
    night.write("keys.txt", "key: latest")
    night.write("other", "other one")
    night.write("other", "other two")
    if not running:
        night.crash()
    assert sum(text.startswith("key:") for text in held(night.log)) == 5
    anchors = snapshot(night.log.dir / "anchors")

    ran = cli("purge", "--path", workspace / "keys.txt", "--yes")

    assert "will be copied again" in ran.out
    assert held(night.log) == ["other one", "other two", *["untouched"] * running]
    assert snapshot(night.log.dir / "anchors") == anchors and (workspace / "keys.txt").exists()


def test_a_path_is_purged_from_each_workspace_that_wrote_it(agent, tmp_path, workspace):
    (elsewhere := tmp_path.resolve() / "elsewhere").mkdir()
    inside, outside = agent("inside"), agent("outside", elsewhere)
    inside.write("keys.txt", "one")
    outside.write(str(workspace / "keys.txt"), "two")
    outside.write("keys.txt", "another file of that name")

    cli("purge", "--path", workspace / "keys.txt", "--yes")

    assert held(inside.log) == held(outside.log) == ["another file of that name"]
