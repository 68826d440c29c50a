"""The adoption report, judged from the disk and the process table."""

import json
import os
import shutil

import pytest
from msgspec.structs import replace

from anchorwatch.model.actions import Action, ActionKind, FileEdit
from anchorwatch.session import adoption
from anchorwatch.store.contents import content_hash
from anchorwatch.workspace.processes import identify
from support.crashes import records
from support.mornings import cli


def report(session="night"):
    return cli("adopt", session, "--dry-run", "--json").json


def folder_of(log, number):
    return log.dir / "anchors" / log.timeline.anchor(number).folder


def test_a_session_is_live_until_its_owner_dies(agent, store):
    night = agent()
    night.write("a.py", "a = 1\n")
    before = records(store)

    refusal = cli("adopt", "night")

    assert report()["state"] == "live"
    assert refusal.code == 1 and f"pid {night.owner.pid}" in refusal.err
    assert records(store) == before
    night.crash()
    assert report()["state"] == "clean"


def test_a_session_with_no_anchors_is_fresh(agent):
    agent().crash()

    assert (report()["state"], report()["resumeFrom"]) == ("fresh", 0)


def test_a_session_that_its_host_closed_is_ended_and_can_be_adopted_while_the_owner_lives(agent):
    night = agent()
    night.write("a.py", "a = 1\n")
    log = night.end()

    assert adoption.session_state(log) == "ended"
    assert adoption.adopt(log).state == "clean"
    assert not log.timeline.events("crashed")


@pytest.mark.parametrize("difference", [{"started": 1.0}, {"boot": "an earlier boot"}])
def test_a_reused_pid_or_a_reboot_does_not_look_alive(agent, difference):
    log = agent().crash()
    stranger = identify(os.getpid())
    log.update_info(owner=stranger)
    assert adoption.session_state(log) == "live"

    log.update_info(owner=replace(stranger, **difference))

    assert adoption.session_state(log) == "fresh"


@pytest.mark.parametrize(
    ("lands", "settled", "verdict", "changed"),
    [(None, "not-landed", "OK", []), ("a = ", "partial", "DIVERGED", ["a.py"]), ("a = 2\n", "landed", "OK", [])],
)
def test_an_open_write_is_settled_from_the_disk(agent, lands, settled, verdict, changed):
    night = agent()
    night.write("a.py", "a = 1\n")
    log = night.die_writing("a.py", "a = 2\n", lands=lands)

    found = cli("adopt", "night", "--json").json

    assert (found["state"], found["resumeFrom"]) == ("dirty", 1)
    assert [(each["anchor"], each["tool"], each["settled"]) for each in found["open"]] == [(2, "write", settled)]
    assert [each["path"] for each in found["changed"]] == changed
    assert (log.timeline.anchor(2).verdict, log.timeline.anchor(2).post.settled) == (verdict, settled)
    assert report()["state"] == "clean"


def test_a_patch_of_which_one_file_landed_is_partial(agent):
    night = agent()
    night.begin(Action("patch", ActionKind.FILES, tuple(FileEdit(name, lambda _: b"new") for name in "ab")))
    night.put("a", "new")
    night.crash()

    assert report()["open"][0]["settled"] == "partial"


def test_an_open_command_is_unknown_and_never_green(agent):
    night = agent()
    night.write("a.py", "a = 1\n")
    night.begin(Action.shell("make clean"))
    night.put("a.py", "")
    log = night.crash()

    found = adoption.adopt(log)

    assert (found.open[0].settled, [change.path for change in found.changed]) == ("unknown", ["a.py"])
    assert log.timeline.anchor(2).verdict == "UNCHECKED"


def test_it_resumes_from_before_the_first_open_anchor(agent):
    night = agent()
    night.write("a.py", "a = 1\n")
    night.begin(Action.shell("make"))
    night.write("b.py", "b = 1\n")
    night.die_writing("c.py", "c = 1\n")

    assert (report()["resumeFrom"], [each["anchor"] for each in report()["open"]]) == (1, [2, 4])


def test_a_file_tampered_with_while_everything_was_down_is_named(agent, workspace):
    night = agent()
    for name in ("kept", "edited", "deleted"):
        night.write(name, "one\n")
    night.crash()
    (workspace / "unrelated").write_text("a person's notes\n")
    assert report()["state"] == "clean"

    times = os.stat(workspace / "edited")
    (workspace / "edited").write_text("two\n")
    os.utime(workspace / "edited", ns=(times.st_atime_ns, times.st_mtime_ns))
    (workspace / "deleted").unlink()

    assert report()["state"] == "contaminated"
    assert [each["path"] for each in report()["changed"]] == ["deleted", "edited"]
    assert "withheld" not in report()["changed"][1]["after"]
    shown = cli("adopt", "night", "--dry-run").out
    assert "edited: modified" in shown and "deleted: deleted" in shown and "restore night --recorded" in shown


@pytest.mark.parametrize("move", ["branch", "no repository"])
def test_a_moved_head_contaminates_until_it_is_adopted(agent, git, workspace, move):
    git("commit", "--allow-empty", "-m", "Start")
    night = agent()
    night.write("a.py", "a = 1\n")
    log = night.crash()
    git("switch", "-c", "other") if move == "branch" else shutil.rmtree(workspace / ".git")

    found = adoption.adopt(log)

    assert (found.state, found.head.before.branch) == ("contaminated", "main")
    assert adoption.session_state(log) == "clean"


def test_the_chain_lists_each_authored_files_fingerprints_in_order(agent):
    night = agent()
    night.write("a.py", "one")
    night.write("a.py", "two")
    night.bash("rm a.py")
    night.crash()

    hashes = [content_hash(b"one"), content_hash(b"two"), "absent"]
    assert report()["chain"] == {"a.py": [{"anchor": n, "hash": each} for n, each in enumerate(hashes, 1)]}


def empty(folder):
    for file in folder.iterdir():
        file.unlink()


BREAKAGES = {
    "garbled intent": lambda folder: (folder / "intent.json").write_bytes(b"\0\0{"),
    "empty post": lambda folder: (folder / "post.json").write_bytes(b""),
    "empty verdict": lambda folder: (folder / "verdict").write_bytes(b""),
    "empty folder": empty,
    "missing folder": shutil.rmtree,
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_broken_anchor_costs_that_anchor_alone(agent, workspace, breakage):
    night = agent()
    for name in "abc":
        night.write(name, name)
    log = night.die_writing("d", "d", lands="d")
    BREAKAGES[breakage](folder_of(log, 2))
    (workspace / "c").write_text("tampered")

    found = cli("adopt", "night", "--json").json

    assert [each["anchor"] for each in found["damaged"]] == [2]
    assert (found["open"][-1]["anchor"], found["open"][-1]["settled"]) == (4, "landed")
    assert [each["path"] for each in found["changed"]] == ["c"]
    assert {"a", "c", "d"} <= found["chain"].keys()
    assert report()["state"] == "clean"
    assert agent().write("e", "e").verdict == "OK"
    assert log.summary().last_anchor == 5


def test_the_answer_is_the_same_with_every_cache_deleted(agent, store, workspace):
    night = agent()
    night.write("a.py", "a = 1\n")
    night.bash("echo b > b.py")
    log = night.die_writing("c.py", "c = 1\n", lands="c")
    (workspace / "a.py").write_text("tampered")
    cached, ticks = adoption.assess(log, chain=True), []

    for cache in (log.dir / "cache", store.home / "cache"):
        shutil.rmtree(cache)
    (store.workspace_dir(log.workspace) / "fingerprints").unlink()

    assert adoption.assess(log, lambda done, total: ticks.append(total), chain=True) == cached
    assert ticks == [3]


COMMANDS = [("adopt",), ("resume", "--yes"), ("restore", "--anchor", "1", "--yes")]


def refusal(store, command, session="night"):
    before = records(store)
    ran = cli(command[0], session, *command[1:])
    assert ran.code == 1 and records(store) == before
    return ran.err


@pytest.mark.parametrize("command", [*COMMANDS, ("processes",), ("purge", "--yes")])
def test_an_unknown_ambiguous_or_newer_session_says_what_to_do(agent, store, command):
    log = agent("night").die_writing("a", "a", lands="a")
    agent("nightfall").crash()
    assert "`anchorwatch status` lists them" in refusal(store, command, "day")
    assert "Give one of these ids" in refusal(store, command, "nig")

    info = log.dir / "session.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"schemaVersion": 3}))

    assert "upgrade" in refusal(store, command)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_moved_workspace_says_what_to_do(agent, store, workspace, command):
    agent().die_writing("a", "a", lands="a")
    workspace.rename(workspace.with_name("elsewhere"))

    assert "Move it back" in refusal(store, command)
    assert not workspace.exists()
