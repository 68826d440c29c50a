"""The time between the first look and the end of the background copy, in which committed files are only in git."""

import os
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from anchorwatch import Action
from anchorwatch.history import restore, upkeep
from anchorwatch.ledger import Ledger
from anchorwatch.ledger.verifying.task import Task
from anchorwatch.ledger.weakening.flags import flag_weakened
from anchorwatch.model.clock import CLOCK_TICK_NS
from anchorwatch.store.contents import content_hash
from anchorwatch.store.diffs import diff_of
from anchorwatch.workspace import fingerprint_cache, first_look
from anchorwatch.workspace.deferred_copies import DeferredCopies
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_index import GitIndex
from anchorwatch.workspace.start_up import StartUp
from support.crashes import agent as mortal
from support.crashes import snapshot
from support.mornings import cli
from support.waiting import wait_until
from support.worker import told

__all__ = ["mortal"]

FILES = {
    "src/a.py": "def a():\n    return 'first'\n",
    "src/b.py": "def b():\n    return 'second'\n",
    "src/deep/c.py": "def c():\n    return 'third'\n",
    "tests/test_a.py": "def test_one():\n    assert 1\n\n\ndef test_two():\n    assert 2\n",
    ".gitignore": "*.private\n",
}
SCRIPT = Action.shell("./script")


class Project:
    """A repository whose background copy waits for `let_copy`."""

    def __init__(self, store, workspace, git):
        self.store, self.root, self.git, self.gate = store, workspace, git, threading.Event()

    def put(self, files):
        for path, text in files.items():
            (file := self.root / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        self.age()

    def age(self):
        """Files as new as the clock's last tick are read at once."""
        until = time.time_ns() + 2 * CLOCK_TICK_NS
        wait_until(lambda: time.time_ns() > until)

    def commit(self, files):
        self.put(files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Start")

    def has_copy(self, text):
        return self.store.contents(str(self.root)).get(content_hash(text.encode())) is not None

    def copied(self):
        return {path for path, text in FILES.items() if self.has_copy(text)}

    def let_copy(self):
        self.gate.set()
        cache = self.store.workspace_dir(str(self.root)) / "fingerprints"
        wait_until(lambda: not any(seen.state.awaits_copy for seen in fingerprint_cache.entries(cache).values()))

    def remove(self, *folders):
        for folder in folders:
            shutil.rmtree(self.root / folder)

    def files(self):
        return {path: state for path, state in snapshot(self.root).items() if not path.startswith(".git/")}


@pytest.fixture
def project(store, workspace, git, monkeypatch):
    made, keep_copying = Project(store, workspace, git), DeferredCopies.keep_copying

    def held_copy(self, *arguments):
        wait_until(lambda: made.gate.is_set() or self._stop.is_set())
        keep_copying(self, *arguments)

    monkeypatch.setattr(first_look, "FEWEST_DEFERRED", 1)
    monkeypatch.setattr(DeferredCopies, "keep_copying", held_copy)
    monkeypatch.setattr("anchorwatch.workspace.start_up._MOMENT_SECONDS", 60)  # A start waits for the listing.
    made.commit(FILES)
    return made


def put_back(agent, anchor=1):
    return restore.apply(agent.log, restore.plan_before(agent.log, anchor))


def test_unsaved_work_is_copied_first_and_committed_files_later(project, start):
    unsaved = {"src/b.py": "edited", "notes": "untracked", "new/d.py": "in a new folder", "a.private": "ignored"}
    project.put({**unsaved, "staged.py": "staged"})
    project.git("add", "staged.py")
    before = snapshot(project.root)
    agent = start()
    assert all(map(project.has_copy, [*unsaved.values(), "staged"])) and not project.copied()
    assert told(agent.bash("true")) == "OK"

    project.let_copy()
    assert project.copied() == FILES.keys() - {"src/b.py"}
    judged = agent.bash("true")
    assert (told(judged), judged.changed) == ("OK", ()) and snapshot(project.root) == before


def test_a_small_repository_is_copied_whole_at_once(project, start, monkeypatch):
    monkeypatch.setattr(first_look, "FEWEST_DEFERRED", len(FILES) + 1)
    start()
    assert project.copied() == FILES.keys()


@pytest.fixture
def held_listing(monkeypatch):
    """Two events: one lets the listing of committed files begin, the other says that a command waits for it."""
    may_list, is_waiting = threading.Event(), threading.Event()
    list_folders, wait = first_look.FirstLook._list, StartUp.wait_for_first_look

    def list_when_allowed(self, folders):
        assert folders != [""] or may_list.wait(60)
        list_folders(self, folders)

    monkeypatch.setattr(first_look.FirstLook, "_list", list_when_allowed)
    monkeypatch.setattr(StartUp, "wait_for_first_look", lambda self: is_waiting.set() or wait(self))
    monkeypatch.setattr("anchorwatch.workspace.start_up._MOMENT_SECONDS", 0)
    return may_list, is_waiting


def test_in_a_large_repository_a_script_does_not_wait_and_what_it_loses_is_told(
    project, start, held_listing, monkeypatch, workspace
):
    may_list, is_waiting = held_listing
    monkeypatch.setattr("anchorwatch.workspace.start_up._MOST_LISTED_QUICKLY", 0)
    unsaved = {"new/notes": "untracked", "a.private": "ignored", "src/b.py": "assumed", "src/deep/c.py": "skipped"}
    subprocess.run(["git", "update-index", "--assume-unchanged", "src/b.py"], cwd=workspace, check=True)
    subprocess.run(["git", "update-index", "--skip-worktree", "src/deep/c.py"], cwd=workspace, check=True)
    project.put(unsaved)
    agent = start()
    unchecked = agent.act(SCRIPT)
    assert told(unchecked) == "UNCHECKED gap" and len(unchecked.findings) == 1
    loss = agent.act(SCRIPT, lambda: [(workspace / path).unlink() for path in unsaved])
    assert told(loss) == "DIVERGED gap lost-work" and not is_waiting.is_set()
    assert {each.path for each in loss.findings if each.loss} == unsaved.keys()
    assert {each.path: agent.log.contents.get(each.before.hash).decode() for each in loss.changed} == unsaved
    assert "Not everything was seen during #1, #2" in cli("diff", "night").err
    assert "Not everything was seen during #2," in cli("restore", "night", "--anchor", 2, "--dry-run").err

    with ThreadPoolExecutor() as pool:
        judged = pool.submit(agent.bash, "rm src/a.py")
        assert is_waiting.wait(60)
        may_list.set()
    assert told(judged.result()) == "OK" and [change.path for change in judged.result().changed] == ["src/a.py"]


def test_only_a_command_that_may_write_waits_for_the_listing(project, start, held_listing):
    may_list, is_waiting = held_listing
    unsaved = {"src/b.py": "edited", "new/notes": "untracked", "a.private": "ignored"}
    project.put(unsaved)
    agent = start()
    assert all(map(project.has_copy, unsaved.values()))
    assert told(agent.edit("src/a.py", "first", "1st")) == "OK" and project.copied() == {"src/a.py"}
    assert told(agent.bash("ls")) == "UNCHECKED gap" and not is_waiting.is_set()

    with ThreadPoolExecutor() as pool:
        judged = pool.submit(agent.act, SCRIPT, lambda: project.remove("new", "src/deep"))
        assert is_waiting.wait(60)
        may_list.set()
    assert told(judged.result()) == "DIVERGED lost-work"
    assert {change.path for change in judged.result().changed} == {"new/notes", "src/deep/c.py"}


@pytest.mark.parametrize("watcher", ["true", "false"])
def test_what_a_script_changes_is_fetched_from_git_at_once(project, start, configure, watcher):
    configure(f"deadline = 60\nwatcher = {watcher}\n")
    before, agent = project.files(), start()

    def script():
        agent.put("src/a.py", FILES["src/a.py"].replace("first", "FIRST"))
        (project.root / "src/b.py").chmod(0o755)
        project.remove("src/deep")

    judged = agent.act(SCRIPT, script)
    assert told(judged) == "OK" and project.copied() == {"src/a.py", "src/b.py", "src/deep/c.py"}
    project.remove(".git")
    diffs = {change.path: diff_of(agent.log.contents, change) for change in judged.changed}
    assert "-    return 'first'" in diffs["src/a.py"] and "same content" in diffs["src/b.py"]
    put_back(agent)
    assert project.files() == before


def test_a_file_that_is_only_touched_has_not_changed_even_without_git(project, start):
    agent = start()
    judged = agent.act(SCRIPT, lambda: (project.remove(".git"), agent.put("src/a.py", FILES["src/a.py"])))
    assert told(judged) == "DIVERGED lost-work" and all(each.path.startswith(".git/") for each in judged.changed)


def test_files_that_a_command_names_are_copied_before_it_can_destroy_git(project, start):
    before, agent = project.files(), start()
    assert told(agent.bash("rm -rf .git src")) == "DIVERGED lost-work"
    put_back(agent)
    assert project.files() == before and project.git("status", "--porcelain") == ""


def test_what_a_script_destroys_together_with_git_comes_back(project, start):
    before, agent = project.files(), start()
    assert told(agent.act(SCRIPT, lambda: project.remove(".git", "src"))) == "DIVERGED lost-work"
    put_back(agent)
    assert project.files() == before and project.git("status", "--porcelain") == ""


def test_an_edit_is_not_ok_if_git_has_lost_the_earlier_content(project, start):
    blob, agent = project.git("rev-parse", "HEAD:src/a.py").strip(), start()
    (project.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert told(agent.act(SCRIPT, lambda: agent.put("src/b.py", FILES["src/b.py"] + "# more\n"))) == "OK"
    assert told(agent.act(SCRIPT, lambda: agent.put("src/a.py", FILES["src/a.py"] + "# more\n"))) == "UNCHECKED gap"


def test_once_the_background_is_done_nothing_rests_on_git(project, start):
    before, agent = project.files(), start()
    call = agent.begin(SCRIPT)
    project.remove("src/deep")  # No look has seen this when the background gets there.
    project.let_copy()
    project.remove(".git", "src")
    assert told(agent.finish(call)) == "DIVERGED lost-work"
    put_back(agent)
    assert project.files() == before


@pytest.mark.parametrize(("text", "verdict"), [(FILES["src/a.py"], "OK"), (FILES["src/a.py"].upper(), "DIVERGED")])
def test_a_deleted_file_is_not_lost_if_an_uncopied_one_is_the_same(project, start, text, verdict):
    project.put({"spare.py": text})
    assert start().bash("rm spare.py").verdict == verdict


def hidden_edit(flag):
    def prepare(project):
        project.git("update-index", flag, "src/a.py")
        project.put({"src/a.py": FILES["src/a.py"].upper()})

    return prepare


def edit_with_the_old_time(project):
    status = (project.root / "src/a.py").stat()
    project.git("config", "core.trustctime", "false")
    project.put({"src/a.py": FILES["src/a.py"].upper()})
    os.utime(project.root / "src/a.py", ns=(status.st_atime_ns, status.st_mtime_ns))


def autocrlf(project):
    project.git("config", "core.autocrlf", "input")
    project.commit({"src/a.py": "one\r\ntwo\r\n"})


def text_attribute(project):
    project.commit({".gitattributes": "* text=auto\n", "src/a.py": "one\r\ntwo\r\n"})


def clean_filter(project):
    project.git("config", "filter.upper.clean", "tr a-z A-Z")
    project.commit({".gitattributes": "a.py filter=upper\n", "src/a.py": "lower case\n"})


def submodule(project):
    project.git("rm", "-rq", "--cached", "src/deep")
    project.commit({"src/a.py": "in the outer one\n"})
    project.git("rm", "-rq", "--cached", "src")
    for arguments in (("init", "-q"), ("add", "a.py"), ("commit", "-qm", "Inner")):
        project.git("-C", "src", *arguments)
    project.commit({})


@pytest.mark.parametrize(
    "prepare",
    [
        hidden_edit("--assume-unchanged"),
        hidden_edit("--skip-worktree"),
        edit_with_the_old_time,
        autocrlf,
        text_attribute,
        clean_filter,
        submodule,
    ],
)
def test_a_file_whose_bytes_git_lacks_is_copied_first_however_clean_it_looks(project, start, prepare):
    prepare(project)
    project.age()
    start()
    assert project.has_copy((project.root / "src/a.py").read_bytes().decode())
    assert "tests/test_a.py" not in project.copied()


def test_the_index_does_not_vouch_for_a_file_as_new_as_itself(project):
    status = (project.root / "src/a.py").stat()

    def is_certain():
        return GitIndex(Repository(str(project.root)), FILES).blob_for("src/a.py", status)[1]

    assert is_certain()
    os.utime(project.root / ".git/index", ns=(status.st_mtime_ns, status.st_mtime_ns))
    assert not is_certain()


def test_no_program_of_the_repositorys_is_run(project, start, tmp_path):
    project.commit({".gitattributes": "* filter=spy\n"})
    for setting in ("filter.spy.clean", "filter.spy.smudge", "core.fsmonitor"):
        project.git("config", setting, f"touch {tmp_path}/ran; cat")
    project.git("config", "filter.spy.required", "true")
    os.utime(project.root / ".git/index", (1, 1))  # Git would now read every file again.
    agent = start()
    assert told(agent.act(SCRIPT, lambda: project.remove("src"))) == "OK" and not (tmp_path / "ran").exists()


def test_files_are_compared_where_the_index_is_out_of_date(project, start, tmp_path, monkeypatch):
    monkeypatch.setattr("anchorwatch.workspace.unsaved_paths._MOST_EDITED", 1)
    project.root = shutil.copytree(project.root, tmp_path.resolve() / "copy")
    project.put({"src/a.py": FILES["src/a.py"].upper()})
    before, agent = project.files(), start(folder=project.root)
    assert project.has_copy(FILES["src/a.py"].upper()) and not project.copied()
    assert told(agent.act(SCRIPT, lambda: project.remove("src"))) == "DIVERGED lost-work"
    put_back(agent)
    assert project.files() == before


def test_a_workspace_below_the_top_of_a_sha256_repository(project, start):
    project.remove(".git")
    project.git("init", "-q", "--object-format=sha256")
    project.commit({"src/caf\u00e9 \n.py": "an odd name\n"})
    before, agent = project.files(), start(folder=project.root / "src")
    assert not project.copied() and not project.has_copy("an odd name\n")
    judged = agent.act(SCRIPT, lambda: (project.remove("src/deep"), agent.put("caf\u00e9 \n.py", "an odd name\n!")))
    assert told(judged) == "OK"
    put_back(agent)
    assert project.files() == before


def test_a_committed_secret_is_encrypted_when_it_comes_by_way_of_git(project, start):
    project.commit({".env": "TOKEN=committed\n"})
    agent = start()
    (change,) = agent.act(SCRIPT, (project.root / ".env").unlink).changed
    assert project.has_copy("TOKEN=committed\n") and agent.log.contents.is_encrypted(change.before.hash)


def test_a_round_compares_tests_with_a_start_that_was_never_read(project, start):
    agent = start()
    assert Task(Ledger(agent.log)).first_states == {}
    agent.put("tests/test_a.py", "def test_one():\n    assert 1\n")
    assert [flag.kind for flag in flag_weakened(Task(Ledger(agent.log)).versions(bool), [])] == ["deleted"]


def test_an_earlier_sessions_copies_serve_without_git(project, start, supervisor):
    start("earlier")
    project.let_copy()
    supervisor.end("earlier")
    project.gate.clear()
    before, agent = project.files(), start()
    assert told(agent.act(SCRIPT, lambda: project.remove(".git", "src"))) == "DIVERGED lost-work"
    put_back(agent)
    assert project.files() == before


def test_gc_leaves_copies_that_the_cache_does_not_list_yet(project, start, store):
    agent = start()
    agent.finish(agent.begin(Action.shell("rm -rf .git src")), "refused")
    for copy in agent.log.contents.copies():
        os.utime(copy.path, (1, 1))
    upkeep.collect(store, down_to=0)
    assert project.copied() == {"src/a.py", "src/b.py", "src/deep/c.py"}


def kill(night, monkeypatch):
    """Nothing more reaches the cache, as when the process is gone."""
    monkeypatch.setattr(fingerprint_cache, "save", lambda *_: None)
    night.crash()


@pytest.mark.parametrize("adopted", [False, True])
def test_after_a_kill_what_the_unanswered_command_destroyed_comes_from_git(project, mortal, monkeypatch, adopted):
    before, night = project.files(), mortal()
    night.begin(SCRIPT)
    project.remove("src/deep")
    night.put("src/a.py", FILES["src/a.py"])
    kill(night, monkeypatch)
    if adopted:
        assert cli("adopt", "night", "--yes").code == 0
        assert [change.path for change in night.log.timeline.anchor(1).changes] == ["src/deep/c.py"]
        project.remove(".git")
    assert cli("restore", "night", "--anchor", 1, "--yes", "--force").code == 0
    assert project.files() == before


def test_after_a_kill_the_copies_made_before_the_command_are_found(project, mortal, monkeypatch):
    before, night = project.files(), mortal()
    night.begin(Action.shell("rm -rf .git src"))
    project.remove(".git", "src")
    kill(night, monkeypatch)
    assert cli("restore", "night", "--anchor", 1, "--yes", "--force").code == 0
    assert project.files() == before


def test_after_a_kill_a_restore_names_what_went_with_git(project, mortal, monkeypatch):
    night = mortal()
    night.begin(SCRIPT)
    project.remove(".git", "src/deep")
    kill(night, monkeypatch)
    (skipped,) = restore.plan_before(night.log, 1).skipped
    assert skipped.path == "src/deep/c.py" and "changed before it was copied" in skipped.reason
