"""Each form of restore, as an operator uses it."""

import io
import sys

import pytest

from anchorwatch.history import restore
from anchorwatch.ledger import Claim, Ledger, Round
from anchorwatch.model.actions import Action
from anchorwatch.session import adoption
from anchorwatch.store.contents import content_hash
from support.crashes import records, snapshot
from support.mornings import cli
from support.waiting import wait_until
from support.worker import told


def run(*arguments, session="night"):
    return cli("restore", session, *arguments, "--yes")


def texts(workspace):
    return {path: state[0].decode() for path, state in snapshot(workspace).items() if not path.startswith(".git/")}


def test_it_brings_back_untracked_files_that_a_command_destroyed(agent, git, workspace):
    (workspace / "data" / "deep").mkdir(parents=True)
    (workspace / "data" / "deep" / "notes.txt").write_bytes(b"\xef\xbb\xbfa week of work\r\n\xff")
    (workspace / "data" / "run.sh").write_text("#!/bin/sh\n")
    (workspace / "data" / "run.sh").chmod(0o751)
    (workspace / "data" / "latest").symlink_to("deep/notes.txt")
    before = snapshot(workspace)
    night = agent()
    night.bash("git clean -fdq")
    night.crash()

    assert run("--anchor", 1).code == 0
    assert snapshot(workspace) == before


@pytest.mark.parametrize("resumed", [False, True])
def test_it_brings_back_what_a_command_destroyed_just_before_the_crash(agent, store, workspace, resumed):
    for name in ("deleted", "overwritten", "untouched"):
        (workspace / name).write_text(f"a person's {name}")
    night = agent()
    wait_until((store.workspace_dir(str(workspace)) / "fingerprints").exists)
    night.bash("echo built > made")
    before = snapshot(workspace)
    night.begin(Action.shell("./clean && make"))
    for name in ("deleted", "made"):
        (workspace / name).unlink()
    night.put("overwritten", "")
    night.read("untouched")
    night.write("later", "by another action")
    night.crash()
    assert "restore night --anchor 2" in cli("adopt", "night", "--dry-run").out
    if resumed:
        agent().crash()
    cli("gc", "--down-to", 0)

    assert "--force" in run("--anchor", 2).err
    assert run("--anchor", 2, "--force").code == 0

    (workspace / "later").unlink()
    assert snapshot(workspace) == before


def test_with_no_paths_it_takes_the_anchors_files_and_with_paths_any_that_changed_since(agent, workspace):
    night = agent()
    night.write("src/a.py", "a1")
    night.write("src/a.py", "a2")
    night.write("src/a.py", "a3")
    night.write("src/b.py", "b1")
    night.write("c.py", "c1")
    night.crash()

    run("--anchor", 2)
    assert texts(workspace) == {"src/a.py": "a1", "src/b.py": "b1", "c.py": "c1"}
    run("--anchor", 3, "src")
    assert texts(workspace) == {"src/a.py": "a2", "c.py": "c1"}
    run("--anchor", 1, ".")
    assert texts(workspace) == {}


def test_paths_are_read_from_the_current_folder_inside_the_workspace(agent, workspace, monkeypatch, tmp_path):
    night = agent()
    night.bash("mkdir src; touch a src/a src/b")
    night.crash()
    (tmp_path / "alias").symlink_to(workspace)
    monkeypatch.chdir(workspace / "src")

    run("--anchor", 1, "a", tmp_path / "alias" / "src" / "b")

    assert texts(workspace) == {"a": ""}


def test_it_repairs_a_drift_but_leaves_a_persons_own_edits(agent, workspace):
    night = agent()
    night.write("a.py", "mine")
    night.put("a.py", "clobbered")
    night.put("notes.txt", "a person's")
    assert told(night.bash("true")) == "DIVERGED drift outside-change"

    run("--anchor", 2)

    assert texts(workspace) == {"a.py": "mine", "notes.txt": "a person's"}


def test_undoing_an_edit_keeps_what_a_person_wrote_just_before_it(agent, workspace):
    (workspace / "a.py").write_text("first")
    night = agent()
    night.put("a.py", "a person's")
    night.write("a.py", "the agent's")

    run("--anchor", 1)

    assert texts(workspace) == {"a.py": "a person's"}


@pytest.mark.parametrize("arguments", [("--dry-run",), ()])
def test_the_preview_has_the_diff_and_no_is_the_default(agent, store, workspace, monkeypatch, arguments):
    night = agent()
    night.write("a.py", "a = 1\n")
    night.write("a.py", "a = 2\x1b[2J\n")
    night.crash()
    before = records(store), snapshot(workspace)
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n"))

    ran = cli("restore", "night", "--anchor", 2, *arguments)

    assert "overwrite a.py" in ran.out and "-a = 2\n+a = 1\n" in ran.out
    assert ran.code == (0 if arguments else 1) and (records(store), snapshot(workspace)) == before


def test_a_file_changed_since_its_record_is_refused_until_forced_and_the_force_can_be_undone(agent, workspace):
    night = agent()
    night.bash("echo one > a; echo one > b")
    night.crash()
    (workspace / "a").write_text("a person's morning")

    refused = run("--anchor", 1)

    assert refused.code == 1 and "CONFLICT" in refused.out and "--force" in refused.err
    assert texts(workspace) == {"a": "a person's morning", "b": "one\n"}
    assert run("--anchor", 1, "--force").code == 0 and texts(workspace) == {}
    assert run("--undo").code == 0 and texts(workspace) == {"a": "a person's morning", "b": "one\n"}


def test_each_undo_goes_one_further_back_and_can_itself_be_undone(agent, workspace):
    night = agent()
    for text in ("one", "two", "three"):
        night.write("a", text)
    night.crash()
    seen = []
    for arguments in [("--anchor", 3), ("--anchor", 2), ("--undo",), ("--undo",), ("--undo", "--number", 4)]:
        assert run(*arguments).code == 0
        seen.append(texts(workspace)["a"])

    assert seen == ["two", "one", "two", "three", "two"]
    assert "no restore left to undo" in run("--undo").err
    assert adoption.session_state(night.log) == "clean"


def test_back_to_the_last_verified_round_across_a_lineage(agent, workspace):
    night = agent()
    night.write("a.py", "draft")
    night.verify("A draft exists.")
    night.write("a.py", "good")
    night.verify("It is good.")
    night.write("a.py", "worse")
    adoption.adopt(night.crash())
    heir = agent("heir")
    heir.put("notes.txt", "a person's")
    heir.bash("echo worst > a.py; touch b.py")
    heir.die_writing("c.py", "c", lands="c")

    assert run("--verified", session="heir").code == 0

    assert texts(workspace) == {"a.py": "good", "notes.txt": "a person's"}
    assert Ledger(heir.log).stale() == {}


def test_a_round_that_saw_a_change_before_any_record_did_is_still_reached(agent, workspace):
    night = agent()
    night.write("a.py", "draft")
    ledger = Ledger(night.crash())
    (workspace / "a.py").write_text("mended by hand")
    number, seen = ledger.begin(Claim("Mended.")).round, {"a.py": content_hash(b"mended by hand")}
    passed = {"verdict": "complete", "integrity": "clean", "contract": "aligned"}
    ledger.finish(Round(number, session="night", last_anchor=1, rests_on=seen, **passed))
    agent().write("a.py", "worse")

    run("--verified")

    assert texts(workspace) == {"a.py": "mended by hand"}


@pytest.mark.parametrize("adopted", [False, True])
def test_back_to_the_last_record_needs_no_force_and_can_be_undone(agent, workspace, adopted):
    night = agent()
    for name in "abc":
        night.write(name, name)
    log = night.crash()
    (workspace / "a").write_text("tampered")
    (workspace / "b").unlink()
    (workspace / "c").write_text("kept")
    if adopted:
        adoption.adopt(log)

    assert run("--recorded", "a", "b").code == 0
    assert texts(workspace) == {"a": "a", "b": "b", "c": "kept"}
    assert [change.path for change in adoption.assess(log).changed] == ([] if adopted else ["c"])
    run("--undo")
    assert texts(workspace) == {"a": "tampered", "c": "kept"}


def test_an_open_anchor_is_settled_before_a_restore_takes_the_evidence_away(agent, workspace):
    night = agent()
    night.write("a", "one")
    log = night.die_writing("a", "two", lands="two")

    assert run("--anchor", 2).code == 0

    assert texts(workspace) == {"a": "one"} and log.timeline.anchor(2).post.settled == "landed"
    assert adoption.session_state(log) == "clean"


def test_running_agents_are_told_and_raise_no_alarm(agent):
    night, neighbour = agent(), agent("neighbour")
    night.write("a.py", "one")
    neighbour.write("b.py", "one")
    night.bash("echo two > a.py")
    neighbour.bash("true")

    run("--anchor", 2)

    for each in (night, neighbour):
        first, second = each.bash("true"), each.bash("true")
        assert told(first) == "OK" and "The operator restored a.py" in first.feedback and second.feedback is None
    assert "no restore" in run("--undo", session="neighbour").err


def test_an_authored_file_outside_the_workspace_is_restored(agent, tmp_path):
    (outside := tmp_path.resolve() / "outside.conf").write_text("old")
    agent().write(str(outside), "new")

    assert run("--anchor", 1, outside).code == 0 and outside.read_text() == "old"


def test_json_says_what_was_done(agent):
    night = agent()
    night.write("a", "one\n")

    assert run("--anchor", 1, "--dry-run", "--json").json["steps"][0]["diff"].endswith("-one")
    done = run("--anchor", 1, "--json").json
    assert (done["restore"], done["restored"], done["steps"][0]["action"]) == (1, [{"path": "a"}], "delete")
    assert restore.plan_before(night.log, 1).steps == ()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Say how far back"),
        (("--anchor", 1, "--undo"), "Say how far back"),
        (("--anchor", 0), "run from 1 to 1"),
        (("--anchor", 10**30), "run from 1 to 1"),
        (("--anchor", 1, "a", "typo"), "no earlier version of typo"),
        (("--anchor", 1, ""), "A path is empty"),
        (("--verified",), "no verified round"),
        (("--undo", "--number", 9), "no restore 9"),
    ],
)
def test_bad_input_changes_nothing(agent, workspace, arguments, message):
    agent().write("a", "one")

    ran = run(*arguments)

    assert ran.code == 1 and message in ran.err and texts(workspace) == {"a": "one"}
