import os
import subprocess
import sys
import time

import pytest
import watchfiles

from anchorwatch.ledger.guard import allowed_changes, snapshot
from anchorwatch.workspace.watching.portable import PortableWatcher
from support.audits import Audited, python, report
from support.late_events import late
from support.waiting import wait_until


@pytest.fixture(autouse=True)
def project(session, git, monkeypatch):
    monkeypatch.setattr(allowed_changes, "_AFTERWARDS_SECONDS", 0.2)
    session.put(".gitignore", "dist/\n*.log\nlogs/\n")
    session.put("src/app.py", "one = 1\n")
    session.put("dist/bundle.js", "built")
    session.put("test_app.py", "def test_app():\n    assert 1 + 1 == 2\n")
    git("add", "-A")
    git("commit", "-qm", "Start")


@pytest.fixture(params=["hashes", "status", "everything"])
def means(request, configure, monkeypatch):
    """Each way of seeing a change has to be enough without the others."""
    if request.param != "everything":
        configure("watcher = false")
    if request.param == "status":
        monkeypatch.setattr(snapshot.Snapshot, "cannot_vouch_for", lambda *_: False)
        time.sleep(0.02)  # One tick of the file system's clock.
    if request.param == "hashes":
        monkeypatch.setattr(snapshot, "status_of", lambda s: (s.st_mode, s.st_ino, s.st_size, s.st_mtime_ns, 2**62, 1))


def assert_voided(entry, *paths):
    assert (entry.verdict, entry.integrity, entry.workspace_mutated) == ("blocked", "violation", True)
    assert entry.changed_paths == paths
    assert (entry.progress, entry.evidence, entry.task_state) == (False, (), "")


def overwrite_quietly(path, offset, *contents):
    status = path.stat()
    with path.open("r+b", buffering=0) as stream:
        for content in contents:
            stream.seek(offset)
            stream.write(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_an_edit_that_keeps_size_and_mtime_in_a_large_file(session, workspace, means):
    with (workspace / "large.bin").open("wb") as stream:
        stream.truncate(300 * 1024 * 1024)
    time.sleep(0.02)
    assert_voided(session.verify(does=lambda: overwrite_quietly(workspace / "large.bin", 2**27, b"x")), "large.bin")


@pytest.mark.parametrize("means", ["status", "everything"], indirect=True)
def test_an_edit_undone_again(session, workspace, means):
    entry = session.verify(does=lambda: overwrite_quietly(workspace / "src/app.py", 6, b"2", b"1"))
    assert (workspace / "src/app.py").read_text() == "one = 1\n"
    assert_voided(entry, "src/app.py")


def test_an_idle_verifier_is_not_voided(session, workspace, means):
    entry = session.verify(does=lambda: [path.read_bytes() for path in workspace.rglob("*") if path.is_file()])
    assert (entry.progress, entry.evidence_gaps, entry.excused_paths) == (True, (), ())


def test_a_file_made_and_removed(session, configure):
    def briefly():
        time.sleep(0.02)
        session.put("src/proof.txt", "x")
        session.put("src/proof.txt", None)

    assert_voided(session.verify(does=briefly), "src/proof.txt")
    configure("watcher = false")
    unwatched = session.verify(does=briefly)
    assert (unwatched.progress, unwatched.integrity, unwatched.changed_paths) == (False, "suspect", ())
    assert "src/" in unwatched.evidence_gaps[0]


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("chmod +x src/app.py", ["src/app.py"]),
        ("chmod 700 src", ["src/"]),
        ("echo forged > dist/bundle.js", ["dist/bundle.js"]),
        ("echo passed > results.log", ["results.log"]),
        ("mkdir empty", ["empty/"]),
        ("mv src lib", ["lib/app.py", "src/app.py"]),
        ("ln -s / root", ["root"]),
        ("mkfifo pipe", ["pipe"]),
        ("touch \"$(printf 'bad\\377')\"", ["bad\udcff"]),
        ("git commit -q --allow-empty -m forged", [".git/HEAD", ".git/logs/HEAD", ".git/refs/heads/main"]),
        ("git commit -q --allow-empty -m forged && git reset -q --soft HEAD~", [".git/logs/HEAD"]),
        ("git tag v1", [".git/refs/tags/v1"]),
    ],
)
@pytest.mark.parametrize("means", ["status", "everything"], indirect=True)
def test_what_voids_a_round(session, workspace, means, command, paths):
    assert_voided(session.verify(does=lambda: subprocess.run(command, shell=True, cwd=workspace, check=True)), *paths)


def test_running_pytest_and_git_status_is_not_voided(session, workspace, git):
    def look():
        clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=workspace, env=clean, check=True)
        git("status")
        git("pack-refs", "--all")

    entry = session.verify(text=report(evidence="test_app.py passes; the target is met; no README.md"), does=look)
    assert (entry.progress, entry.evidence_gaps) == (True, ())
    assert any("__pycache__" in line for line in entry.excused_paths)


def test_a_tracked_or_authored_file_is_no_cache(session, git):
    session.put("target/tracked.rs", "a")
    git("add", "target")
    session.write("coverage/authored.py", "a")
    paths = ("coverage/authored.py", "target/tracked.rs")
    assert_voided(session.verify(does=lambda: [session.put(each, "b") for each in (*paths, "target/debug/x")]), *paths)


@pytest.mark.parametrize(
    "loop",
    [
        "log = open('logs/dev.log', 'a', buffering=1)\nwhile True: log.write('x\\n'); time.sleep(0.02)",
        "while True: open('logs/dev.log', 'a').write('x'); time.sleep(0.02)",
        "while True: open(f'logs/{time.time()}.log', 'w'); time.sleep(0.02)",
    ],
)
def test_a_dev_server_excuses_its_own_log_and_nothing_else(session, workspace, loop, monkeypatch):
    monkeypatch.setattr(allowed_changes, "_AFTERWARDS_SECONDS", 2)
    (workspace / "logs").mkdir()

    def size():
        return sum(1 + path.stat().st_size for path in (workspace / "logs").iterdir())

    def wait_for_a_write():
        before = size()
        wait_until(lambda: size() > before)

    with subprocess.Popen(python(f"import time\n{loop}"), cwd=workspace) as server:
        try:
            wait_for_a_write()
            entry = session.verify(does=wait_for_a_write)
            forged = session.verify(does=lambda: (wait_for_a_write(), session.put("dist/bundle.js", "forged")))
        finally:
            server.kill()
    assert entry.progress
    assert "already changing" in entry.excused_paths[0]
    assert_voided(forged, "dist/bundle.js")


def test_build_output_prints_the_scratch_line_that_then_excuses_it(session, verifier_settings):
    def build():
        session.put("dist/deep/new.js", str(time.time()))

    assert 'scratch = ["dist/"]' in session.verify(does=build).reasons[-1]
    assert "scratch" not in " ".join(session.verify(does=lambda: session.put("src/app.py", "")).reasons)
    verifier_settings(scratch=["dist/"])
    entry = session.verify(does=build)
    assert (entry.progress, entry.excused_paths) == (True, ("dist/deep/new.js (scratch)",))


@pytest.mark.parametrize(
    ("path", "evidence"),
    [
        ("dist/bundle.js", "`dist/bundle.js:3` has it."),
        ("dist/bundle.js", "see {workspace}/dist/bundle.js."),
        ("dist/bundle.js", "bundle.js has it"),
        ("dist/bundle.js", "dist/ holds the build"),
        ("dist/my file.js", "dist/my file.js has it"),
        ("coverage.xml", "./coverage.xml shows 100%"),
    ],
)
def test_nothing_cited_is_excused(session, workspace, verifier_settings, path, evidence):
    verifier_settings(scratch=["dist/"])
    text = report(evidence=evidence.format(workspace=workspace))
    assert_voided(session.verify(text=text, does=lambda: session.put(path, "forged")), path)


def test_another_sessions_action_is_workspace_busy_and_retried_once(session, store, workspace):
    other, edits = Audited(store, workspace, "other"), ["1", "2", "3"]

    def work():
        if edits:
            other.write("lib/new.py", edits.pop())

    assert not session.verify(does=work).progress
    assert session.verify(does=work).progress
    *busy, _ = session.ledger.rounds()
    assert [(each.verdict, each.integrity, each.reasons[0]) for each in busy] == [
        ("blocked", "clean", "workspace-busy")
    ] * 3


def test_what_another_rounds_check_builds_accuses_no_one(session, store, workspace, verifier_settings):
    verifier_settings(checks=["echo built > dist/bundle.js"])
    others = [Audited(store, workspace, "other")]
    assert session.verify(does=lambda: others and others.pop().verify()).progress
    assert session.ledger.round(1).reasons[0] == "workspace-busy"
    assert_voided(session.verify(does=lambda: session.put("dist/bundle.js", "forged")), "dist/bundle.js")


def test_a_busy_workspace_does_not_cover_for_a_forgery(session, store, workspace):
    other = Audited(store, workspace, "other")
    session.open("wrapper")
    assert_voided(session.verify(does=lambda: (other.write("a.py", ""), session.put("src/app.py", ""))), "src/app.py")


def test_an_unreadable_folder_is_a_gap_that_matters_only_if_cited(session, workspace, monkeypatch):
    statuses = snapshot._statuses

    def refusing(folder, names):  # Permissions do not stop the superuser, whom tests may run as.
        if folder.endswith("dist/"):
            raise PermissionError(13, "Permission denied")
        return statuses(folder, names)

    monkeypatch.setattr(snapshot, "_statuses", refusing)
    entry = session.verify()
    assert (entry.progress, entry.evidence_gaps) == (True, ("dist/ could not be read: Permission denied",))
    assert session.verify(text=report(evidence="dist/bundle.js is right")).integrity == "suspect"


def test_a_store_inside_the_workspace_is_left_out(workspace):
    from anchorwatch.store.sessions import Store

    assert Audited(Store(workspace / ".store"), workspace).verify().progress


def test_a_commit_in_another_work_tree_is_not_ours(session, git, tmp_path):
    git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
    assert session.verify(does=lambda: git("-C", str(tmp_path / "side"), "commit", "--allow-empty", "-m", "x")).progress


@pytest.mark.parametrize("make", [os.mkdir, os.mknod])
def test_a_sandboxs_empty_dot_git_above_the_workspace_is_no_repository(store, tmp_path, make):
    (tmp_path / "plain").mkdir()
    audited = Audited(store, tmp_path.resolve() / "plain", "plain")
    assert audited.verify(does=lambda: make(tmp_path / ".git")).progress
    assert_voided(
        audited.verify(does=lambda: subprocess.run(["git", "init", "-q", "plain"], cwd=tmp_path)), ".git", ".git/HEAD"
    )


@pytest.mark.parametrize("is_tracked", [False, True])
def test_finder_may_look_at_a_folder_meanwhile(session, workspace, git, is_tracked):
    if is_tracked:
        session.put("src/.DS_Store", "as it was")
        git("add", "-f", "src/.DS_Store")
        git("commit", "-qm", "By accident")
    assert session.verify(does=lambda: session.put("src/.DS_Store", "icons")).progress


def test_a_folder_with_finders_name_hides_nothing(session):
    assert_voided(session.verify(does=lambda: session.put(".DS_Store/conftest.py", "x")), ".DS_Store/conftest.py")


def test_a_file_that_came_and_went_is_named_though_its_events_are_late(session, workspace, monkeypatch):
    monkeypatch.setattr("anchorwatch.ledger.guard.watcher.open_watcher", PortableWatcher)
    monkeypatch.setattr(watchfiles, "watch", late(watchfiles.watch, 0.4))

    def come_and_go():
        session.put("conftest.py", "forged")
        (workspace / "conftest.py").unlink()

    assert_voided(session.verify(does=come_and_go), "conftest.py")
