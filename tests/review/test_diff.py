import random
import shutil
import subprocess

import pytest

from anchorwatch import Action, Supervisor
from anchorwatch.history.review.authorship import authors_of_added, authors_of_removed
from anchorwatch.history.review.net_change import net_change
from anchorwatch.history.review.patches import file_diffs, patch_of
from support.mornings import cli
from support.trees import LINES, tree

NAMES = ["a.py", "src/b.py", "src", "naïve 名前.txt", 'q"uo\\te', "new\nline", "-dash", "deep/er/c", "\udcff.bin"]


def random_content(chance):
    if chance.random() < 0.2:
        return b"\0" + chance.randbytes(chance.randrange(200))
    ending = chance.choice([b"\n", b"\n", b"\r\n", b"\r"])
    lines = [chance.choice([b"x", b"", b"-- y", b"\xe9t\xe9 ", b"\xef\xbb\xbf+"]) for _ in range(chance.randrange(20))]
    return ending.join(lines) + chance.choice([ending, b""])


def change_at_random(chance, folder):
    present = sorted(tree(folder))
    old, new = folder / chance.choice(present or ["none"]), folder / chance.choice(NAMES)
    step = chance.choice(["write", "write", "append", "delete", "rename", "chmod", "link"]) if present else "write"
    if step == "delete":
        old.unlink()
    elif step in ("append", "chmod"):
        if not old.is_symlink():
            old.write_bytes(old.read_bytes() + b"more") if step == "append" else old.chmod(old.stat().st_mode ^ 0o111)
    elif not any(each.is_file() or each.is_symlink() for each in new.parents) and old != new:
        if new.is_dir() and not new.is_symlink():
            shutil.rmtree(new)
        new.unlink(missing_ok=True)
        new.parent.mkdir(parents=True, exist_ok=True)
        if step == "rename" and old.exists():
            old.rename(new)
        else:
            new.symlink_to("else where") if step == "link" else new.write_bytes(random_content(chance))


def apply(patch, folder):
    if patch:
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=folder, check=True)


@pytest.mark.parametrize("seed", range(12))
def test_the_start_plus_the_diff_is_the_end_byte_for_byte(seed, start, workspace, tmp_path):
    chance, copies = random.Random(seed), {}
    for _ in range(8):
        change_at_random(chance, workspace)
    agent = start()
    for number in range(16):
        if number in (0, 9):
            copies[number or None] = shutil.copytree(workspace, tmp_path / f"after-{number}", symlinks=True)
        agent.act(Action.shell("./work"), lambda: change_at_random(chance, workspace))
    assert tree(copies[None]) != tree(workspace)
    for since, copy in copies.items():
        apply(patch_of(net_change(agent.log, since=since).files, agent.log.workspace), copy)
        assert tree(copy) == tree(workspace)


def test_it_spans_commits_and_leaves_out_the_operators_edits(start, git, workspace):
    (workspace / "a.txt").write_text(LINES)
    git("add", "-A"), git("commit", "-qm", "Start")
    agent = start().edit("a.txt", "line 2\n", "two\n").run("git commit -qam Two").turn_end()
    agent.put("a.txt", agent.text("a.txt").replace("line 15\n", "mine\n"))
    agent.put("notes.txt", "mine\n")
    agent.prompt().edit("a.txt", "line 28\n", "late\n").run("echo x > scratch").run("rm scratch")
    ran = cli("diff", "night")
    assert (ran.code, ran.err) == (0, "") and "mine" not in ran.out and "scratch" not in ran.out
    git("reset", "-q", "--hard", "HEAD~")
    apply(ran.out.encode(), workspace)
    assert agent.text("a.txt") == LINES.replace("line 2\n", "two\n").replace("line 28\n", "late\n")


def test_edits_that_cannot_be_told_apart_and_secrets_are_named(start):
    agent = start(files={"a.txt": LINES}).edit("a.txt", "line 2\n", "two\n").turn_end()
    agent.put("a.txt", agent.text("a.txt").replace("two", "two, mine"))
    agent.prompt().edit("a.txt", "two, mine", "two, mine, ours").write(".env", "KEY=hunter2\n")
    ran = cli("diff", "night")
    assert "+two, mine, ours" in ran.out and "hunter2" not in ran.out
    assert "a.txt: includes someone else's edits" in ran.err and "not shown: .env: secret-like" in ran.err


def test_an_evicted_version_is_named_unless_git_still_has_it(start, git, workspace, monkeypatch):
    (workspace / "tracked").write_text("one\n")
    git("add", "-A"), git("commit", "-qm", "Start")
    agent = start(files={"loose": "uno\n"}).edit("tracked", "one", "two").edit("loose", "uno", "dos")
    monkeypatch.setattr(type(agent.log.contents), "get", lambda *_: None)
    ran = cli("diff", "night")
    assert "-one\n+two" in ran.out and "not shown: loose: evicted" in ran.err


def test_a_workspace_below_the_root_of_its_repository_gets_a_patch_that_applies(start, git, workspace):
    agent = start(folder=workspace / "pkg", files={"a.txt": "one\n"}).edit("a.txt", "one", "two")
    agent.put("a.txt", "one\n")
    apply(cli("diff", "night").out.encode(), workspace / "pkg")
    assert agent.text("a.txt") == "two\n"


def test_each_file_is_counted_and_marked(start):
    agent = start(files={"old.txt": LINES}).write("kept.py", "k\n").write("moved_on.py", "m\n").claim("Done.")
    agent.write("moved_on.py", "m\nn\n").write("new.py", "n\n").run("mv old.txt new.txt")
    files = cli("diff", "night", "--stat", "--json").json["files"]
    assert [(each["path"], each["status"], each["added"], each["proof"]) for each in files] == [
        ("kept.py", "added", 1, "reviewed"),
        ("moved_on.py", "added", 2, "changed since"),
        ("new.py", "added", 1, "unverified"),
        ("new.txt", "renamed", 0, "unverified"),
    ]
    assert "old.txt → new.txt" in (stat := cli("diff", "night", "--stat").out) and "4 files changed, +4 -0" in stat
    since = cli("diff", "night", "moved_on.py", "kept.py", "--since", "verified").out
    assert " m\n+n\n" in since and "kept.py" not in since and "new.py" not in since


@pytest.mark.parametrize("arguments", [["--since", "verified"], ["--since", "9"], ["--since", "soon"], ["typo.py"]])
def test_a_wrong_request_is_an_error_and_no_empty_patch(start, arguments):
    start().write("a.py", "a\n")
    ran = cli("diff", "night", *arguments)
    assert (ran.code, ran.out) == (1, "") and ran.err.startswith("anchorwatch: ")


def test_each_line_is_traced_to_its_action_through_a_rename(start):
    agent = start(files={"a.txt": LINES}).edit("a.txt", "line 20\n", "twenty\n").edit("a.txt", "line 3\n", "")
    agent.run("mv a.txt b.txt").edit("b.txt", "line 1\n", "one\nuno\n")
    change = net_change(agent.log)
    [file] = file_diffs(change.files)
    added, removed = authors_of_added(change.periods, file, [2, 20]), authors_of_removed(change.periods, file, [1, 3])
    assert {line: each.edit.anchor for line, each in added.items()} == {2: 4, 20: 1}
    assert {line: each.edit.anchor for line, each in removed.items()} == {1: 4, 3: 2}


def test_status_counts_a_moved_file_once_as_diff_does(start):
    agent = start(files={"a.txt": LINES, "twin.txt": LINES, "gone.txt": "gone\n"})
    agent.run("mv a.txt b.txt").edit("b.txt", "line 1\n", "one\n").run("rm twin.txt gone.txt").write("new.txt", "new\n")
    assert "4 files changed" in cli("diff", "night", "--stat").out
    assert "Changed    4 files" in cli("status", "night").out


@pytest.mark.parametrize("command", [["diff"], ["bisect", "--check", "test ! -f b.txt", "--yes"]])
def test_an_answer_from_damaged_records_says_so(start, command):
    agent = start().write("a.txt", "a\n").write("b.txt", "b\n")
    agent.end()
    assert "damaged record" not in cli(command[0], "night", *command[1:]).err
    next(agent.log.dir.glob("anchors/00001*/post.json")).write_text("{")
    shutil.rmtree(agent.log.dir / "cache")
    assert "1 damaged record, so some changes may be missing" in cli(command[0], "night", *command[1:]).err
    assert cli("diff", "night", "--json").json["damaged"] == [{"session": "night", "records": 1}]


def test_an_ignored_file_that_moves_with_its_folder_is_renamed(start):
    start(files={".gitignore": "*.db\n", "old/app.db": "rows\n"}).run("mv old new").end()
    ran = cli("diff", "night", "--json")
    assert [(each["from"], each["path"]) for each in ran.json["files"]] == [("old/app.db", "new/app.db")]
    assert "Not everything was seen" not in ran.err


def test_a_gap_in_an_earlier_session_is_told(start, store, configure, workspace):
    agent = start("first").write("a.txt", "a\n")
    configure("enabled = false\n")
    agent.write("a.txt", "unseen\n")
    configure("")
    agent.run("true").end()
    with Supervisor(store) as supervisor:
        supervisor.start(workspace, session="second", adopt="first")
        ran = cli("diff", "second", "--json")
    assert ran.json["gaps"] == [{"session": "first", "anchors": [2]}]
    assert "Not everything was seen during #2, so some changes of session first" in ran.err


def test_an_empty_patch_is_made_every_time(tmp_path):
    """Its two sides are built at once, and hold the same."""
    assert [patch_of([], str(tmp_path)) for _ in range(100)] == [b""] * 100
