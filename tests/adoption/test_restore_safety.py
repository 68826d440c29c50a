"""What a restore must never do, and that it always gives the right bytes."""

import errno
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anchorwatch.history import restore
from anchorwatch.ledger import Ledger
from anchorwatch.model.actions import Action
from anchorwatch.model.errors import BadRequest
from anchorwatch.session import adoption
from anchorwatch.store.contents import Contents, content_hash
from anchorwatch.store.sessions import Store
from support.crashes import Mortal, dies_at_sync, snapshot
from support.mornings import cli


def run(*arguments):
    return cli("restore", "night", *arguments, "--yes")


def test_a_link_in_the_files_place_is_replaced_and_its_target_left_alone(agent, workspace, tmp_path):
    (other := tmp_path / "other").write_text("not ours")
    night = agent()
    night.write("a", "one")
    night.bash(f"ln -sf {other} a")

    assert f"-link to {other}" in run("--anchor", 2).out

    assert not (workspace / "a").is_symlink() and (workspace / "a").read_text() == "one"
    assert other.read_text() == "not ours"


def test_nothing_is_written_or_deleted_through_a_linked_folder_even_by_force(agent, workspace, tmp_path):
    night = agent()
    night.write("src/old", "one")
    night.bash("rm src/old; echo two > src/new")
    night.crash()
    (moved := workspace / "src").rename(tmp_path / "moved")
    moved.symlink_to(tmp_path / "moved")

    ran = run("--anchor", 2, "--force")

    assert ran.code == 1 and "src is a link" in ran.out
    assert list(snapshot(tmp_path / "moved")) == ["new"]


def test_a_folder_that_became_a_link_after_the_preview_is_not_followed(agent, workspace, tmp_path):
    night = agent()
    night.write("src/a", "one")
    night.bash("rm -r src")
    plan = restore.plan_before(night.log, 2)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (workspace / "src").symlink_to(elsewhere)

    done = restore.apply(night.log, plan)

    assert [each.path for each in done.skipped] == ["src/a"] and snapshot(elsewhere) == {}


def test_a_hard_links_other_name_is_left_alone(agent, workspace, tmp_path):
    night = agent()
    night.write("a", "one")
    night.write("a", "two")
    night.crash()
    os.link(workspace / "a", tmp_path / "twin")

    run("--anchor", 2)

    assert ((workspace / "a").read_text(), (tmp_path / "twin").read_text()) == ("one", "two")


def test_gits_own_data_is_not_touched(agent, git, workspace):
    night = agent()
    night.write(".git/description", "Ours")
    night.crash()
    before = snapshot(workspace)

    ran = run("--anchor", 1, "--force")

    assert ran.code == 1 and "git's own data" in ran.out and snapshot(workspace) == before


def test_a_folder_with_other_files_is_not_replaced(agent, workspace):
    night = agent()
    night.write("a", "one")
    night.bash("rm a; mkdir a")
    night.crash()
    (workspace / "a" / "mine").write_text("a person's")

    assert "a folder with other files" in run("--anchor", 2, "--force").out
    assert list(snapshot(workspace)) == ["a/mine"]


def test_it_says_what_was_not_captured_and_restores_the_rest(agent, configure, workspace):
    configure("[store]\nmax_file_mb = 0.001\nkeep_secrets = false\n")
    for name, text in {".env": "KEY=1", "big": "x" * 2000, "evicted": "gone", "damaged": "bad", "ok": "ok"}.items():
        (workspace / name).write_text(text)
    night = agent()
    night.bash("rm .env big evicted damaged ok")
    log = night.crash()
    log.contents.path(content_hash(b"gone")).unlink()
    log.contents.path(content_hash(b"bad")).write_bytes(b"garbage")

    ran = run("--anchor", 1, "--json")

    reasons = {each["path"]: each["reason"] for each in ran.json["skipped"]}
    assert ran.code == 1 and list(snapshot(workspace)) == ["ok"]
    assert "secret-like" in reasons[".env"] and "too large" in reasons["big"]
    assert "evicted" in reasons["evicted"] and "damaged" in reasons


def test_a_secret_that_may_not_be_copied_is_not_destroyed(agent, configure, workspace):
    configure("[store]\nkeep_secrets = false\n")
    night = agent()
    night.write(".env", "KEY=hunter2")

    ran = run("--anchor", 1, "--force")

    assert ran.code == 1 and "no safety copy can be made" in ran.out and "hunter2" not in ran.out
    assert (workspace / ".env").exists() and night.log.contents.get(content_hash(b"KEY=hunter2")) is None


def test_the_safety_copy_ignores_the_stores_limits(agent, configure, workspace):
    night = agent()
    night.write("a", "small")
    night.crash()
    (workspace / "a").write_text("x" * 5000)
    configure("[store]\nmax_file_mb = 0.001\nquota_mb = 0\n")

    assert run("--recorded").code == run("--undo").code == 0
    assert (workspace / "a").read_text() == "x" * 5000


def test_with_no_room_for_a_safety_copy_nothing_is_restored(agent, workspace, monkeypatch):
    night = agent()
    night.write("a", "one")
    night.crash()
    (workspace / "a").write_text("a person's")

    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Contents, "put", full)

    assert "No safety copy of a" in run("--recorded").err
    assert (workspace / "a").read_text() == "a person's"


def test_a_change_after_the_preview_stops_even_a_forced_restore(agent, workspace):
    night = agent()
    night.bash("echo one > a; echo one > b")
    plan = restore.plan_before(night.crash(), 1)
    (workspace / "b").write_text("typed meanwhile")

    with pytest.raises(BadRequest, match="b changed after the preview"):
        restore.apply(night.log, plan, force=True)
    assert sorted(snapshot(workspace)) == ["a", "b"]


def test_a_file_that_a_running_agent_is_changing_is_a_conflict(agent):
    night = agent()
    night.write("a", "one")
    night.begin(Action.write("a", b"two"))

    assert "action #2 is changing it right now" in run("--anchor", 1).err


def test_after_a_crash_at_any_sync_a_restore_can_be_rerun_or_undone(agent, store, workspace, tmp_path):
    night = agent()
    night.bash("echo one > a; echo one > b")
    earlier = snapshot(workspace)
    night.bash("echo two > a; rm b; touch c")
    later = snapshot(workspace)
    night.crash().close()

    def checkpoint():
        saved = tempfile.mkdtemp(dir=tmp_path)
        copies = {each: shutil.copytree(each, Path(saved, each.name)) for each in (store.home, workspace)}

        def go_back():
            for folder, copy in copies.items():
                shutil.rmtree(folder)
                shutil.copytree(copy, folder)

        return go_back

    back_to_the_start = checkpoint()
    for sync in itertools.count(1):
        back_to_the_start()
        if not dies_at_sync(sync, "restore", "night", "--anchor", "2", "--yes"):
            break
        back_to_the_crash = checkpoint()
        assert run("--anchor", 2).code == 0 and snapshot(workspace) == earlier
        assert run("--undo").code == 0 and snapshot(workspace) == later
        back_to_the_crash()
        if snapshot(workspace) != later:
            assert run("--undo").code == 0 and snapshot(workspace) == later
        assert adoption.session_state(Store().session("night")) == "clean"
    assert sync > 8


PATHS = st.sampled_from(["a", "b c", "a/b", "a/b/c", "d/é", os.fsdecode(b"d/\xff")])
EDITS = st.one_of(
    st.tuples(st.just("write"), PATHS, st.binary(max_size=8)),
    st.tuples(st.just("link"), PATHS, st.sampled_from(["a", "d", "nowhere"])),
    st.tuples(st.just("chmod"), PATHS, st.sampled_from([0o600, 0o755, 0o444])),
    st.tuples(st.just("delete"), PATHS, st.none()),
)


def remove(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def carry_out(workspace, edits):
    for verb, name, value in edits:
        for parent in reversed(Path(name).parents[:-1]):
            if (workspace / parent).is_symlink() or not (workspace / parent).is_dir():
                remove(workspace / parent)
                (workspace / parent).mkdir()
        path = workspace / name
        if verb != "chmod":
            remove(path)
        if verb == "write":
            path.write_bytes(value)
        elif verb == "link":
            path.symlink_to(value)
        elif verb == "chmod" and not path.is_symlink() and path.is_file():
            path.chmod(value)


@settings(max_examples=25)
@given(st.lists(st.lists(EDITS, min_size=1, max_size=4), min_size=2, max_size=6))
def test_after_any_history_restoring_gives_the_earlier_bytes_and_undoing_the_later(tmp_path, history):
    (workspace := Path(tempfile.mkdtemp(dir=tmp_path)).resolve() / "project").mkdir()
    carry_out(workspace, history[0])
    night, earlier = Mortal(Store(workspace.parent / "store"), workspace, "night"), []
    try:
        for edits in history[1:]:
            earlier.append(snapshot(workspace))
            night.act(Action.shell("./mangle"), lambda edits=edits: carry_out(workspace, edits))
    finally:
        log = night.crash()
    later = snapshot(workspace)

    for anchor, expected in enumerate(earlier, 1):
        if expected != later:
            done = restore.apply(log, restore.plan_before(log, anchor, ["."]))
            assert (snapshot(workspace), done.skipped) == (expected, ())
            restore.apply(log, restore.plan_undo(log))
            assert snapshot(workspace) == later


def test_it_leaves_and_lists_what_others_made_since(agent, workspace):
    night, other = agent(), agent("other")
    night.write("ours.py", "ours\n")
    night.put("later.txt", "the operator's\n")
    call = night.begin(Action.shell("make"))
    other.write("theirs.py", "another session's\n")
    night.finish(call)

    ran = cli("restore", "night", ".", "--anchor", 1, "--yes")
    assert ran.code == 0 and set(snapshot(workspace)) == {"later.txt", "theirs.py"}
    assert "· later.txt: this session did not change it" in ran.out
    assert "· theirs.py: session other wrote it" in ran.out


def test_a_persons_later_edit_to_the_agents_file_needs_force(agent, workspace):
    night = agent()
    night.write("a.py", "ours\n")
    night.supervisor.turn_end("night")
    night.put("a.py", "ours\nand theirs\n")
    night.prompt("Go on.")
    assert cli("restore", "night", ".", "--anchor", 1, "--yes").code == 1 and (workspace / "a.py").exists()
    assert cli("restore", "night", ".", "--anchor", 1, "--yes", "--force").code == 0 and not snapshot(workspace)


def test_what_an_unfinished_command_wrote_is_unverified_and_is_not_deleted_unasked(agent, workspace):
    (workspace / "old.py").write_text("old\n")
    night = agent()
    night.begin(Action.shell("sh generate.sh"))
    night.put("old.py", "half\n")
    night.put("new/half.py", "half\n")
    log = night.crash()
    assert cli("adopt", "night", "--yes").code == 0
    assert sorted(Ledger(log).unverified_paths()) == ["new/half.py", "old.py"]

    assert cli("restore", "night", "--anchor", 1, "--yes", "--force").code == 0
    assert (workspace / "old.py").read_text() == "old\n" and (workspace / "new/half.py").exists()
