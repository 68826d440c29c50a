"""The real DSH is killed, and carries on by itself, as a fresh session, or through `anchorwatch resume`."""

import json
import os
import shutil
import signal

import pytest

from anchorwatch.model.timeline_events import EventKind
from support.anthropic_model import ToolCall
from support.dsh_rig import bash, edit, effect, read, session_of, write

pytestmark = pytest.mark.host

TASK = "Count to three in steps.txt."
CLEAN = "Status: complete\nIntegrity: clean\nContract audit: aligned\n"


def count(number):
    """Doing it twice, or not at all, shows in the file."""
    return edit("steps.txt", "end\n", f"{number}\nend\n")


def crash(rig, *steps):
    """Run until DSH is killed. Returns the session."""
    rig.script += steps
    rig.headless(TASK)
    assert rig.finish().returncode == -signal.SIGKILL
    return rig.root


def kill(rig):
    return effect(lambda: (rig.host.kill(), rig.host.wait()))


def report(rig, session):
    return json.loads(rig.cli("adopt", session, "--dry-run", "--json").stdout)


@pytest.mark.parametrize(("moment", "settled"), [("before", "not-landed"), ("during", "unknown"), ("after", "landed")])
def test_killed_around_a_tools_effect_it_resumes_to_the_same_files(rig, workspace, moment, settled):
    if moment == "during":  # DSH's file tools rename into place, so only a command can be caught half way.

        def second(_request):
            return bash(f"sed -i s/end/2/ steps.txt; kill -9 {rig.host.pid}; exit; echo end >> steps.txt")
    else:
        second = count(2)
        rig.fault(f"kill-{moment}", second)
    session = crash(rig, write("steps.txt", "1\nend\n"), second)
    found = report(rig, session)
    assert (found["state"], found["resumeFrom"]) == ("dirty", 1)
    assert [(each["anchor"], each["settled"]) for each in found["open"]] == [(2, settled)]

    def follow_the_brief(request):
        assert "Under way when it stopped" in request.text
        repairs = {": not-landed.": count(2), ": unknown.": edit("steps.txt", "2\n", "2\nend\n")}
        rig.script += [*(step for word, step in repairs.items() if word in request.text), count(3)]
        return read("steps.txt")

    rig.run(follow_the_brief, task="Go on.", resume=session)
    assert {each.name: each.read_text() for each in workspace.iterdir()} == {"steps.txt": "1\n2\n3\nend\n"}
    assert (rig.anchors()[1].post.settled, rig.log().summary().diverged) == (settled, 0)
    assert (len(rig.store.summaries()), report(rig, session)["state"]) == (1, "clean")


def test_a_file_tampered_with_while_all_was_down_is_named(rig, workspace):
    session = crash(rig, write("steps.txt"), kill(rig))
    assert report(rig, session)["state"] == "clean"
    (workspace / "steps.txt").write_text("tampered\n")
    found = report(rig, session)
    assert (found["state"], [each["path"] for each in found["changed"]]) == ("contaminated", ["steps.txt"])
    with rig.sdk() as harness:
        harness.resume_session(session).run("Go on.")
    assert "steps.txt: modified" in rig.requests()[-1].text


def test_a_fresh_session_continues_an_adopted_one(rig):
    rig.child_script += [CLEAN]
    verify = ToolCall("longhorizon_verify", {"claim": "The first step is written."})
    session = crash(rig, write("steps.txt"), verify, kill(rig))
    assert rig.cli("adopt", session, "--yes").returncode == 0
    state = ToolCall("longhorizon_state", {})
    rig.run(state, task="Go on.")
    first, last = rig.requests()
    assert (rig.root != session, rig.log().info.earlier) == (True, (session,))
    assert TASK in first.text and "The first step is written." in first.text
    assert "1 reviewed" in last.result_of(state)
    rig.run(task="Something else.")
    assert TASK not in rig.requests()[0].text


def test_resume_launches_dsh_with_the_recorded_model_permission_and_patches(rig, workspace):
    rig.env |= {"DSH_PERMISSION_MODE": "read-only", "DEEPSEEK_API_KEY": "dummy-key-not-to-be-kept"}
    rig.patch([{"id": "tool-todo", "disabled": True}])
    rig.script += [effect(lambda: os.kill(rig.log().info.owner.pid, signal.SIGKILL))]
    with rig.sdk(model="deepseek-v4-pro") as harness, pytest.raises(Exception, match="closed"):
        harness.run(TASK, session_id="night shift")
    del rig.env["DSH_PERMISSION_MODE"], rig.env["DSH_HOME"]
    rig.script += [write("a.txt")]
    done = rig.cli("resume", "night")
    assert done.returncode == 0, done.stderr
    assert done.stdout.index("--session-id=night shift") < done.stdout.index("Done.")
    resumed = rig.model.requests[1]
    assert (session_of(resumed), resumed.body["model"]) == ("night shift", "deepseek-v4-pro")
    assert "was interrupted" in resumed.text
    assert ("write" in resumed.tools, "todo_write" in resumed.tools) == (True, False)
    assert (rig.verdicts(), os.listdir(workspace)) == (["write OK refused"], [])
    assert not any(b"not-to-be-kept" in each.read_bytes() for each in rig.store.home.rglob("*") if each.is_file())


def test_resume_starts_a_fresh_session_when_dsh_has_lost_its_log(rig):
    session = crash(rig, write("steps.txt"), kill(rig))
    shutil.rmtree(rig.dsh_home / "sessions")
    rig.root = None
    done = rig.cli("resume", session, "--prompt", "--help is not a flag here")
    assert done.returncode == 0, done.stderr
    assert rig.log().info.earlier == (session,)
    assert TASK in rig.requests()[0].text and "--help is not a flag here" in rig.requests()[0].text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_host_that_is_told_to_stop_ends_its_session(rig, number):
    rig.script += [lambda _: bash(f"kill -{number.value} {rig.host.pid}; sleep 60")]
    rig.headless()
    rig.finish()
    summary = rig.log().summary()
    assert (summary.phase, summary.cut_short, summary.open, summary.diverged) == ("ended", True, [], 0)
    assert rig.events(EventKind.GAP) == []
