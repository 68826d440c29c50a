"""`anchorwatch run` in each real host."""

import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path
from unittest import mock

import pytest

from support import night_command
from support.anthropic_model import Reply, usage_limit
from support.audits import python, report
from support.driving import console
from support.dsh_rig import do
from support.projects import editable_project, npm_workspace
from support.waiting import wait_until

pytestmark = pytest.mark.host

CHECK = "grep -qx second second.txt || { echo second.txt-is-wanted; exit 1; }"
# Told to wait this long, opencode leaves the trying again to `run`.
OVERLOADED = Reply(error=(529, "Overloaded"), error_fields={"type": "overloaded_error"}, headers={"retry-after": 70})


def start_run(rig, *arguments):
    words = [word for path in rig.patches for word in ("--patch", path)] if rig.name == "dsh" else rig.options
    return rig.start([*night_command.COMMAND, "run", "--yes", "--json", *arguments, "--", *words])


def finish_run(rig):
    done = rig.finish()
    assert done.stdout, done.stderr
    return json.loads(done.stdout), done


def test_a_night_of_trouble_ends_verified(each_host, configure, workspace):
    rig, told = each_host, {}
    verifier = json.dumps(python(f"print({report()!r})"))
    configure(f"[alerts]\nstall_after = 10\n[verifier]\ncommand = {verifier}\n")
    if rig.name == "claude-code":  # Only a subscription has a reset time.
        rig.env["CLAUDE_CODE_OAUTH_TOKEN"] = rig.env.pop("ANTHROPIC_API_KEY")

    def note(moment):
        return lambda request: told.__setitem__(moment, request.text)

    rig.script += [rig.write("first.txt", "first\n"), "Everything is done."]
    rig.script += [note("false claim"), usage_limit(int(time.time()) + 3000)]
    rig.script += [note("limit"), OVERLOADED]
    rig.script += [note("outage"), rig.bash("echo half > half.txt; sleep 300; echo whole > half.txt")]
    rig.script += [note("crash"), rig.bash("sleep 600", **({"yield_time_ms": 30_000} if rig.name == "codex" else {}))]
    rig.script += [note("hang"), *rig.compaction()]
    rig.script += [note("compaction"), rig.bash("echo second > second.txt"), "Now it is done."]
    if rig.name == "dsh":
        rig.patch([{"id": "llm-retry", "disabled": True}])
    start_run(rig, "Write first.txt and second.txt", "--check", CHECK)
    wait_until(lambda: (workspace / "half.txt").exists() or rig.host.poll() is not None)
    if rig.host.poll() is None:
        os.kill(rig.log().info.owner.pid, signal.SIGKILL)
    result, done = finish_run(rig)

    assert (done.returncode, result["outcome"], result["restarts"]) == (0, "verified", 2), done.stderr
    assert result["session"] == rig.root and result["tokens"] > 0
    assert (workspace / "half.txt").read_text() == "half\n"
    assert 2800 < night_command.seconds_skipped(done.stderr) < 3200
    assert "second.txt-is-wanted" in told["false claim"]
    assert "cut short: it hit a usage limit" in told["limit"]
    assert "is down" in told["outage"]
    assert "the host crashed" in told["crash"] and "half.txt" in told["crash"].rpartition("is down")[2]
    assert "sleep 600" in told["hang"].rpartition("cut short")[2]
    assert "Write first.txt and second.txt" in told["compaction"] and rig.log().summary().epoch == 2


def test_from_a_plan_to_the_operators_branch(hooked_host, configure, workspace, git):
    rig, told = hooked_host, []
    project = (npm_workspace if rig.name == "codex" else editable_project)(workspace)
    configure(f"[verifier]\ncommand = {json.dumps(python(f'print({report()!r})'))}\n")
    (workspace / "PLAN.md").write_text(
        "# Prices\nNever round.\n- [ ] Raise the price\n- [ ] Add tax\n- [ ] Write notes\n"
    )
    git("add", "PLAN.md")
    git("commit", "-qm", "Plan")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.invalid")

    def put(path, text):
        return rig.bash(f"printf %s {shlex.quote(text)} > {path}")

    rig.script += [put(project.source, project.broken), rig.bash(f"{project.check} || echo it-fails-$((1+1))")]
    rig.script += [lambda request: told.append(request.text), "Done.", put(project.source, project.changed), "Done."]
    rig.script += [put("tax.txt", "half"), "I need you to decide: which country's tax?", put("NOTES", "notes"), "Done."]
    start_run(rig, "--plan", "PLAN.md", "--check", project.check, "--worktree")
    result, done = finish_run(rig)

    assert [item["state"] for item in result["items"]] == ["verified", "set-aside", "verified"], done.stderr
    assert "Never round." in told[0] and "it-fails-2" in told[0] and "country" in result["question"]
    assert rig.log(result["session"]).summary().diverged == 0
    assert rig.cli("land", "--yes").returncode == 0
    assert git("log", "--format=%s", "-3").splitlines() == ["Write notes", "Raise the price", "Plan"]
    assert (workspace / project.source).read_text() == project.changed and git("status", "--short") == ""
    assert not (workspace / "tax.txt").exists() and subprocess.call(project.check, shell=True, cwd=workspace) == 0


def test_a_bad_key_ends_the_night_at_once(each_host):
    each_host.script += [Reply(error=(401, "Bad key"))] * 30
    start_run(each_host, "Do it", "--check", "false")
    result, done = finish_run(each_host)
    assert (done.returncode, result["outcome"], result["restarts"], result["rounds"]) == (1, "failed", 0, 0)
    assert "key" in result["reason"]


def test_it_does_not_run_blind(bare_host):
    done = bare_host.cli("run", "Do it", "--host", bare_host.name, "--yes")
    assert done.returncode == 2 and "not installed" in done.stderr
    assert bare_host.model.requests == []


def test_codex_hooks_that_are_not_trusted_are_refused(codex):
    codex.config_file.write_text(codex.config_file.read_text().replace('trusted_hash = "', 'trusted_hash = "0'))
    done = codex.cli("run", "Do it", "--yes")
    assert done.returncode == 2 and "trust" in done.stderr
    assert codex.model.requests == []


def test_a_session_begun_by_hand_has_its_usage_and_is_taken_over(each_host, workspace):
    rig = each_host
    rig.run(do(rig.bash("true"), input_tokens=5000), Reply("Done.", input_tokens=7000), task="Write second.txt")
    wait_until(lambda: rig.log().summary().phase == "ended")
    session, (status,) = rig.root, json.loads(rig.cli("status", "--json").stdout)
    assert (status["usage"]["input"], status["usage"]["output"]) == (12_000, 10 if rig.name == "codex" else 20)
    assert status["tokens"] == 12_000 + status["usage"]["output"]
    assert 0 < status["cost"] < 1 and 0 < status["usage"]["contextFill"] < 0.1

    rig.script += [rig.bash("echo second > second.txt")]
    rig.child_script += [Reply(report(), input_tokens=100_000)]
    rig.start([*night_command.COMMAND, "run", "--continue", session, "--check", CHECK, "--yes", "--json"])
    result, done = finish_run(rig)
    assert (result["outcome"], result["session"]) == ("verified", session), done.stderr
    assert [line.usage.input for line in rig.log().usage.lines() if line.usage.by_verifier] == [100_000]


def test_a_detached_run_outlives_its_command_and_warns_of_permissions(claude, workspace):
    claude.script += [claude.once((workspace / "go").exists), "Done."]
    done = claude.cli("run", "Do it", "--check", "false", "--max-turns", "1", "--detach", "--yes", "--json")
    assert done.returncode == 0 and "may not edit files or run tests" in done.stderr
    log = claude.log(json.loads(done.stdout)["session"])
    (workspace / "go").touch()
    wait_until(lambda: log.summary().night.outcome == "out-of-budget")


async def test_the_console_hands_a_run_a_session_that_its_host_cannot_resume(claude, workspace, configure):
    configure(f"[verifier]\ncommand = {json.dumps(python(f'print({report()!r})'))}\nchecks = {json.dumps([CHECK])}\n")
    claude.script += [claude.once(lambda: claude.host.kill() or True), "Lost."]
    claude.headless("Write second.txt")
    claude.finish()
    crashed, claude.root = claude.log(), None
    Path(crashed.info.launch["transcript"]).write_text("")
    claude.script[:] = [claude.bash("echo second > second.txt")]
    with mock.patch.dict(os.environ, claude.env, clear=True):
        async with console(claude.store, crashed.id) as operator:
            await operator.sees("K run")
            await operator.press("K")
            await operator.sees("Write second.txt", "acceptEdits", "8h")
            await operator.push("start")
            await operator.sees("Continued by session")
    wait_until(lambda: claude.root and claude.log().summary().night.outcome == "verified")
