"""Protection and steering in each real host."""

import json
import os
import shutil
import signal

import pytest

from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session import steering_state
from anchorwatch.session.epochs.facts.gathering import request_sections
from support import night_command
from support.driving import console
from support.dsh_rig import effect
from support.states import alerts_due, becomes, entry_of
from support.waiting import wait_until

pytestmark = pytest.mark.host

NOTES = "ring the bank\nask Legal\n"


@pytest.fixture
def rig(each_host, workspace):
    for name in ("notes.txt", "old.txt"):
        (workspace / name).write_text(NOTES + name)
    return each_host


def held_call(rig):
    wait_until(lambda: rig.root and rig.store.find(rig.root))
    return wait_until(lambda: steering_state.held_calls(rig.log().summary()))[0]


def test_a_denial_is_read_by_the_model_and_repeating_it_ends_the_turn(rig, workspace, configure):
    configure('[protect]\nmode = "deny"\n')
    rig.script += [rig.write("notes.txt", "mine\n"), rig.bash("echo 1 > try.txt; rm try.txt")]
    rig.script += [rig.bash("rm notes.txt") for _ in range(12)]
    rig.headless()
    rig.finish()
    assert (workspace / "notes.txt").read_text() == NOTES + "notes.txt"
    assert "lose 3 lines of the operator's work in notes.txt" in rig.requests()[1].text
    assert len(rig.script) >= 8, "it was cut short"
    assert {each.verdict for each in rig.anchors()} == {"OK"} and rig.events(EventKind.GAP) == []
    wait_until(lambda: not entry_of(rig.store, rig.root).attention.live)
    assert any("repeating a denied call" in each for each in entry_of(rig.store, rig.root).attention.reasons)


async def test_the_operator_answers_pauses_speaks_and_stops(rig, workspace, configure):
    configure('deadline = 1\n[protect]\nmode = "ask"\n')
    rig.script += [rig.bash("rm notes.txt"), rig.bash("rm old.txt")]
    rig.script += [effect(lambda: rig.cli("pause", rig.root)), rig.bash("touch after-pause")]
    rig.script += [effect(lambda: rig.cli("stop", rig.root)), *(rig.bash("touch after-stop") for _ in range(8))]
    rig.headless()
    held_call(rig)
    assert alerts_due(rig.store) == ["waiting"]
    async with console(rig.store, rig.root) as operator:
        for name, button in (("notes.txt", "deny"), ("old.txt", "allow")):
            await operator.sees(f"rm {name}", "h decide")
            await operator.press("h")
            await operator.sees(f"3 lines of your work in {name}")
            await operator.push(button)
    wait_until(lambda: steering_state.pause_of(rig.log().summary()))
    assert becomes(rig.store, rig.root, "waiting").attention.detail == "paused by you"
    assert rig.cli("say", rig.root, "Use tabs, please.").returncode == 0
    assert not (workspace / "after-pause").exists()
    assert rig.cli("unpause", rig.root).returncode == 0
    rig.finish()

    assert {each.name for each in workspace.iterdir()} == {"notes.txt", "after-pause"}
    assert "The operator was asked, and said no." in rig.requests()[1].text
    assert "The operator says, through anchorwatch:\nUse tabs, please." in rig.requests()[3].text
    assert any("Use tabs, please." in repr(section) for section in request_sections(rig.log()))
    assert len(rig.script) >= 6 and rig.log().summary().stopped_by_person
    rig.script.clear()
    rig.run(rig.bash("touch resumed"), resume=rig.root)
    assert (workspace / "resumed").exists()


def test_a_held_call_runs_when_the_server_is_killed(rig, workspace, configure):
    configure('[protect]\nmode = "ask"\n')
    rig.script += [rig.bash("rm notes.txt"), rig.bash("true")]
    rig.headless()
    os.kill(held_call(rig).server.pid, signal.SIGKILL)
    assert rig.finish().returncode == 0
    assert not (workspace / "notes.txt").exists()
    assert wait_until(lambda: rig.events(EventKind.GAP)) and not steering_state.held_calls(rig.log().summary())


def test_a_run_sets_the_mode_and_stop_ends_it(codex, workspace):
    """Of the hosts, it alone has to be interrupted."""
    rig = codex
    (workspace / "notes.txt").write_text(NOTES)
    rig.script += [rig.bash("rm notes.txt") for _ in range(4)]
    rig.script += [effect(lambda: rig.cli("stop", rig.root)), rig.bash("touch after-stop")]
    arguments = ["--yes", "--json", "--protect", "deny", "Tidy up", "--check", "false", "--", *rig.options]
    rig.start([*night_command.COMMAND, "run", *arguments])
    done = rig.finish()
    assert (json.loads(done.stdout)["outcome"], json.loads(done.stdout)["restarts"]) == ("stopped", 0), done.stderr
    assert (workspace / "notes.txt").exists() and not (workspace / "after-stop").exists()


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_a_command_is_read_in_the_shell_that_the_host_really_uses(rig, workspace, configure):
    configure('[protect]\nmode = "deny"\n')
    (workspace / "a/b/c").mkdir(parents=True)
    (workspace / "a/b/c/deep.txt").write_text(NOTES)
    rig.env["SHELL"] = shutil.which("zsh")
    only_in_zsh, only_in_bash = "rm a/**/*.txt; touch first", "f='notes.txt old.txt'; rm $f; touch second"
    rig.run(rig.bash('echo "$ZSH_VERSION" > version'), rig.bash(only_in_zsh), rig.bash(only_in_bash))
    is_zsh = bool((workspace / "version").read_text().strip())
    assert [(workspace / name).exists() for name in ("first", "second")] == [not is_zsh, is_zsh]
    assert (workspace / "a/b/c/deep.txt").exists() and (workspace / "notes.txt").exists()
