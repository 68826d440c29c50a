"""Files and folders that would trip a careless walk."""

import os
from types import SimpleNamespace

import pytest

from anchorwatch import Action, Store, Supervisor
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.ignore import IgnoreRules
from anchorwatch.workspace.tree import Tree
from support.worker import Worker, told


def changed(judgement):
    return sorted(change.path for change in judgement.changed)


def test_names_that_are_not_utf8(agent, store):
    name = os.fsdecode(b"caf\xe9/men\xfc\n.txt")
    assert told(agent.write(name, "one")) == "OK"
    agent.put(name, "two")
    assert told(agent.bash("true")) == "DIVERGED drift"
    assert changed(agent.bash("touch $'\\xff'")) == ["\udcff"]
    assert Store().session("night").timeline.anchor(2).findings[0].path == name


def test_links_are_recorded_not_walked_and_pipes_never_opened(agent):
    judged = agent.bash("ln -s loop loop; ln -s . here; ln -s / root; ln -s /dev/zero zero; mkfifo pipe")
    assert (told(judged), changed(judged)) == ("OK", ["here", "loop", "pipe", "root", "zero"])
    assert told(agent.act(Action.write("pipe", b"x"))) == "UNCHECKED gap"
    assert told(agent.act(Action.write("loop", b"x"), status="refused")) == "OK refused"


def test_a_write_through_a_link_is_judged_at_its_target(agent):
    agent.bash("ln -s README.md alias")
    judged = agent.write("alias", "Through the link.\n")
    assert (told(judged), changed(judged)) == ("OK", ["README.md"])


def test_a_huge_file_is_followed_and_not_copied(agent):
    judged = agent.bash("truncate -s 9M big; truncate -s 40G vast")
    assert told(judged) == "OK" and [
        change.after.withheld for change in sorted(judged.changed, key=lambda each: each.path)
    ] == ["", "too-large"]
    assert changed(agent.bash("echo x >> big; echo x >> vast")) == ["big", "vast"]


def test_a_file_and_a_folder_change_places(agent):
    agent.bash("mkdir a; echo 1 > a/x; echo 1 > b")
    judged = agent.bash("rm -r a b; echo 2 > a; mkdir b; echo 2 > b/x")
    assert (told(judged), changed(judged)) == ("OK discarded", ["a", "a/x", "b", "b/x"])


def test_a_path_with_a_nul_is_only_refused(agent):
    assert told(agent.act(Action.write("a\0b", b"x"), status="error")) == "OK refused"


def test_no_repository_and_no_git(start, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    agent = start()
    assert told(agent.write("a.py", "a = 1\n")) == "OK"
    assert told(agent.act(Action.shell("make clean"), (agent.workspace / "a.py").unlink)) == "DIVERGED lost-work"


def test_a_store_inside_the_workspace_is_not_followed(workspace):
    with Supervisor(Store(workspace / "records")) as supervisor:
        agent = Worker(supervisor, workspace)
        assert [changed(agent.bash(f"touch {name}")) for name in "ab"] == [["a"], ["b"]]


def test_a_workspace_that_is_deleted_and_made_again(agent):
    agent.write("a.py", "a = 1\n")
    assert "lost-work" in told(agent.bash('here=$PWD; cd /; rm -rf "$here"; mkdir "$here"'))
    assert changed(agent.bash("touch again")) == ["again"]


def test_ignore_rules_apply_as_they_stood_before_the_action(agent):
    assert changed(agent.bash("echo 'hidden*' >> .gitignore; touch hidden1")) == [".gitignore", "hidden1"]
    assert changed(agent.bash("touch hidden2")) == []
    agent.put("out.log", "was there all along")
    assert changed(agent.bash(": > .gitignore")) == [".gitignore"]
    assert changed(agent.bash("true")) == []
    assert changed(agent.bash("echo more >> out.log")) == ["out.log"]


def test_a_moved_working_directory(agent):
    agent.put("src/keep", "")
    judged = agent.act(Action.write("a.py", b"1"), lambda: agent.put("src/a.py", "1"), cwd=str(agent.workspace / "src"))
    assert judged.verdict == "OK" and "src/a.py" in changed(judged)


@pytest.mark.parametrize("pattern", ["*.[a-Z]", "*.[!z-a]", "*.[[:digit:]]", "*.[a", "*.[b-a1]", "*.[]a]", "a\\"])
def test_odd_ignore_patterns_mean_what_they_mean_to_git(git, workspace, pattern):
    names = ["f.a", "f.b", "f.z", "f.Z", "f.1", "f.[a", "f.]"]
    (workspace / ".gitignore").write_text(f"{pattern}\n")
    for name in names:
        (workspace / name).touch()
    rules = IgnoreRules(Repository(str(workspace)))
    assert set(filter(rules.ignores, names)) == set(git("ls-files", "-oi", "--exclude-standard").split())


def test_a_second_write_within_the_clocks_tick_is_seen(workspace, monkeypatch):
    file = workspace / "a.txt"
    file.write_text("one")
    status = os.lstat(file)
    monkeypatch.setattr("anchorwatch.workspace.tree.time", SimpleNamespace(time_ns=lambda: status.st_ctime_ns))
    monkeypatch.setattr(Tree, "_lstat", lambda *_: status)
    tree = Tree(str(workspace), None)
    tree.capture = lambda path, _: read_file(str(workspace), path)[0]
    first = tree.pin("a.txt")
    file.write_text("two")
    assert tree.look("a.txt").hash != first.hash
