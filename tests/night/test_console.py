"""A run in the console."""

from anchorwatch.session.run import continuing, nights
from support.driving import console
from support.night_command import COMMAND
from support.nights import DONE
from support.waiting import wait_until


async def test_the_header_shows_what_a_run_does_and_has_spent(night):
    night.script(["spend", 50_000, 1.5], ["bash", "touch busy; sleep 300"])
    night.start("Write a.txt", "--check", "test -e a.txt")
    wait_until((night.workspace / "busy").exists)
    (log,) = night.store.sessions_in(str(night.workspace))
    async with console(night.store, log.id, size=(120, 24)) as operator:
        await operator.sees("Run  Working", "50k tokens, $1.50, context 25%")


async def test_answering_jobs_and_landing_each_have_a_key(night, plan, git, monkeypatch):
    monkeypatch.setattr(continuing, "_PROGRAM", COMMAND)
    monkeypatch.setenv("NIGHT_SCRIPT", night.env["NIGHT_SCRIPT"])
    night.script_item("Paint", ["finish", "Red or blue?"], DONE)
    result = night.run(*plan("- [ ] Paint", "- [ ] Sweep"), "--check", "true", "--worktree")
    async with console(night.store, result["session"], size=(120, 36)) as operator:
        await operator.sees("It asks: Red or blue?", "s answer", "1 commit")
        await operator.press("J")
        await operator.sees("? [1] Paint", "✓ [2] Sweep", "Job 1")
        await operator.push("jobs-2")
        await operator.sees("goes on in the background")
        night.wait_for_its_end()
        await operator.sees("It asks: Red or blue?")
        await operator.press("s")
        await operator.sees("Answer the agent")
        await operator.press(*"Blue", "enter")
        await operator.sees("2 of 2 plan items", "L Take the work")
        await operator.press("L")
        await operator.sees("2 commits of anchorwatch/tonight-s-work")
        await operator.push("land")
        await operator.sees("Landed: main")
    assert git("log", "--format=%s").split() == ["Paint", "Sweep", "Plan", "Begin"]
    assert nights.night_of(night.store.session(result["session"])).jobs == 2
