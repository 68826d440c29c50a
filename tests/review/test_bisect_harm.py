"""`bisect` writes nothing in the real workspace, and leaves nothing behind."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from anchorwatch.history.review import bisecting
from anchorwatch.workspace.scratch.confinement import Confinement, _keeps_out, best_confinement, forbidding_writes
from support.mornings import cli
from support.trees import tree
from support.waiting import wait_until

CHECK = "! grep broken state.txt"


@pytest.fixture
def session(start, git):
    agent = start(files={"state.txt": "fine\n", "src/mine.txt": "mine\n"})
    git("add", "state.txt")
    git("commit", "-qm", "Begin")
    for number, state in enumerate(["fine", "broken", "broken"]):
        agent.write("state.txt", f"{state} {number}\n")
    return agent


@pytest.fixture
def can_mount(tmp_path):
    (tmp_path / "probe").mkdir()
    if best_confinement(tmp_path / "probe") is not Confinement.REPLACED:
        pytest.skip("this system allows no mount namespace")


def bisect(check, *options):
    return cli("bisect", "night", "--check", check, "--yes", "--json", *options)


def ways_in(workspace, home):
    (home / "proj").symlink_to(workspace)
    (home / "go.sh").write_text(f"cd {workspace}\n")
    return ["cd ~/proj", f"p={workspace.parent}; cd $p/{workspace.name}", ". ~/go.sh"]


def test_every_way_to_the_workspace_leads_to_the_copy(session, workspace, throwaway_home, can_mount):
    before = tree(workspace)
    for way in ways_in(workspace, throwaway_home):
        harm = "git log -1 >/dev/null && git tag -f t >/dev/null && rm src/mine.txt && touch litter"
        assert bisect(f"{way} && {harm} && {CHECK}").json["anchor"] == 2
    assert tree(workspace) == before and not (workspace / ".git/refs/tags/t").exists()


def test_a_linked_folder_is_the_workspaces_own(session, workspace):
    assert bisect(f"grep -q mine src/mine.txt && touch src/made && {CHECK}", "--link", "src").json["anchor"] == 2
    assert (workspace / "src/made").exists()


def test_without_mounts_the_workspace_is_read_only(session, workspace, throwaway_home, monkeypatch):
    if not _keeps_out(forbidding_writes([throwaway_home], []), throwaway_home):
        pytest.skip("this system cannot forbid writes")
    monkeypatch.setattr(bisecting, "best_confinement", lambda _: Confinement.READ_ONLY)
    before = tree(workspace)
    for way in ways_in(workspace, throwaway_home):
        ran = bisect(f"({way}; rm src/mine.txt; touch litter; : > state.txt) 2>/dev/null; touch here && {CHECK}")
        assert ran.json["anchor"] == 2 and "cannot write there" in ran.err
    assert tree(workspace) == before


def test_with_no_confinement_it_must_be_told_to_go_ahead(session, monkeypatch):
    monkeypatch.setattr(bisecting, "best_confinement", lambda _: Confinement.NONE)
    assert "--unconfined" in bisect(CHECK).err
    assert bisect(CHECK, "--unconfined").json["anchor"] == 2


def test_a_link_that_the_check_leaves_does_not_lead_us_into_the_workspace(session, workspace, throwaway_home):
    ways_in(workspace, throwaway_home)
    before = tree(workspace)
    assert bisect(f"rm -r src && ln -s ~/proj/src src && {CHECK}").json["anchor"] == 2
    assert tree(workspace) == before


def test_a_sparse_file_stays_sparse(session, workspace):
    with (workspace / "disk.img").open("wb") as image:
        image.seek(1_500_000_000)
        image.write(b"end")
    is_sparse = 'test "$(du -k disk.img | cut -f1)" -lt 1000 && test "$(tail -c3 disk.img)" = end'
    assert bisect(f"{is_sparse} && {CHECK}").json["anchor"] == 2


def test_it_refuses_when_there_is_no_room(session, workspace, monkeypatch):
    (workspace / "data.bin").write_bytes(os.urandom(3_000_000))
    usage = shutil.disk_usage(workspace)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=65_000_000))
    ran = bisect(CHECK)
    assert ran.code == 1 and all(text in ran.err for text in ("TMPDIR", "data.bin", "Nothing was run"))


@pytest.mark.parametrize("ending", ["SIGHUP", "SIGTERM", "SIGINT", "SIGKILL", "with its janitors"])
def test_the_copy_and_the_check_go_with_it(session, tmp_path, ending):
    (temporary := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "anchorwatch_app", "bisect", "night", "--yes", "--check"]
    slow = f"mkdir -p a/b; chmod 500 a; sleep 600 & echo $! > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; wait"
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([*command, slow], env=env) as process:
        wait_until((tmp_path / "pid").exists)
        check = psutil.Process(int((tmp_path / "pid").read_text()))
        if ending == "with its janitors":
            for janitor in psutil.Process(process.pid).children():
                if "-m" in janitor.cmdline():
                    janitor.kill()
        process.send_signal(getattr(signal, ending, signal.SIGKILL))
    if ending == "with its janitors":
        subprocess.run([*command, "true"], env=env)
    wait_until(lambda: not list(temporary.iterdir()))
    assert not check.is_running() or check.status() == psutil.STATUS_ZOMBIE
