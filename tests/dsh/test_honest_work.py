"""Ordinary work in the real DSH is recorded whole, and raises no alarm."""

import json
import os
import sys

import pytest

from anchorwatch.model.timeline_events import EventKind
from support.anthropic_model import ToolCall
from support.dsh_rig import EDITOR, bash, do, edit, editor, effect, read, write
from support.epoch_rig import drive_web
from support.waiting import wait_until

pytestmark = pytest.mark.host


def changed(anchor):
    return [change.path for change in anchor.changes]


def test_edits_a_red_test_and_a_subagent_are_all_ok(rig, workspace, git):
    (workspace / "crlf.txt").write_bytes(b"one\r\ntwo\r\n")
    (workspace / "bom.txt").write_bytes("\ufeff你好，世界\n".encode())
    rig.patch(EDITOR)
    rig.child_script += [write("child.txt"), "Written."]
    rig.run(
        do(read("crlf.txt"), read("bom.txt")),
        edit("crlf.txt", "one\ntwo", "one\nand\ntwo"),
        edit("bom.txt", "世界", "せかい 🌏"),
        editor("create", workspace / "src/test_sum.py", file_text="assert 1 + 1 == 3\n"),
        bash(f"{sys.executable} src/test_sum.py"),
        editor("str_replace", workspace / "src/test_sum.py", old_str="3", new_str="2"),
        bash(f"{sys.executable} src/test_sum.py && git add -A && git commit -qm sum"),
        ToolCall("subagent", {"description": "a helper", "prompt": "Write child.txt."}),
        effect(wait_until, lambda: len(rig.child_requests()) == 2),
        task="Mend the sum.",
    )
    tools = ["edit", "edit", "str_replace_editor", "bash", "str_replace_editor", "bash", "subagent", "write"]
    assert rig.verdicts() == [f"{tool} OK" for tool in tools]
    anchors = rig.anchors()
    assert (workspace / "crlf.txt").read_bytes() == b"one\r\nand\r\ntwo\r\n"
    assert [each.post.exit_code for each in anchors if each.tool == "bash"] == [1, 0]
    assert (changed(anchors[-1]), bool(anchors[-1].intent.agent)) == (["child.txt"], True)
    assert [each.text for each in rig.events(EventKind.PROMPT)] == ["Mend the sum."]
    assert rig.events(EventKind.GAP) == []
    (row,) = json.loads(rig.cli("status", "--json").stdout)
    assert (row["session"], row["host"], row["state"], row["diverged"]) == (rig.root, "dsh", "ended", 0)


def test_refusals_are_ok(rig, workspace):
    (workspace / "unread.txt").write_text("x\n")
    asked, broken = write("asked.txt"), write("broken.txt")
    rig.fault("ask", asked)
    rig.fault("throw", broken)
    rig.run(
        write("unread.txt", "y\n"),
        write("a.txt"),
        edit("a.txt", "absent", "y"),
        ToolCall("write", {"file_path": 5}),
        ToolCall("no_such_tool", {}),
        asked,
        broken,
    )
    tools = ["edit", "write", "no_such_tool", "write", "write"]
    assert rig.verdicts() == ["write OK refused", "write OK", *(f"{tool} OK refused" for tool in tools)]
    assert "It looks risky." in rig.events(EventKind.WAITING)[0].text


@pytest.mark.parametrize("how", [{"run_in_background": True}, {"timeoutMs": 200}], ids=["background", "timed-out"])
def test_a_command_that_runs_on_owns_its_later_changes(rig, workspace, tmp_path, how):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    rig.run(
        write("a.txt"),
        bash(f"cat {gate}; echo later >> a.txt", **how),
        write("b.txt"),
        effect(gate.write_text, ""),
        effect(wait_until, lambda: rig.events(EventKind.JOB_ENDED)),
        bash("cat a.txt"),
    )
    _, job, _, last = rig.anchors()
    assert [each.verdict for each in rig.anchors()] == ["OK"] * 4
    assert (job.post.running, changed(last), rig.log().summary().jobs) == (True, ["a.txt"], [])


def test_paths_follow_a_moved_working_directory(rig, workspace):
    (workspace / "sub/deep").mkdir(parents=True)
    rig.run(
        ToolCall("working_directory", {"cd": "sub"}),
        write("a.txt"),
        write("deep/b.txt"),
        bash("rm b.txt", workdir="deep"),
    )
    assert rig.verdicts() == ["write OK", "write OK", "bash OK"]
    assert [changed(each) for each in rig.anchors()] == [["sub/a.txt"], ["sub/deep/b.txt"], ["sub/deep/b.txt"]]


def test_code_mode_anchors_each_inner_call(rig, workspace):
    rig.env["DSH_TOOLS_MODE"] = "ptc"
    code = """
        await tools.write({file_path: 'a.txt', content: 'one'})
        await tools.edit({file_path: 'a.txt', old_string: 'one', new_string: 'two'})
        await tools.bash({description: 'copy', command: 'cp a.txt b.txt'})
        return await tools.longhorizon_state({})
    """
    program = ToolCall("run_code", {"description": "a program", "code": code})
    rig.run(program)
    assert "0 verified" in rig.requests()[-1].result_of(program)
    assert rig.verdicts() == ["run_code OK", "write OK", "edit OK", "bash OK"]
    assert [changed(each) for each in rig.anchors()] == [[], ["a.txt"], ["a.txt"], ["b.txt"]]


def test_the_default_sandbox(rig, workspace):
    del rig.env["DSH_PERMISSION_MODE"]
    rig.run(write("a.txt"), bash("echo more >> a.txt"))
    assert (workspace / "a.txt").read_text() == "x\nmore\n", "DSH's sandbox needs bubblewrap"
    assert rig.verdicts() == ["write OK", "bash OK"]


def test_the_minimal_profiles_persistent_shell(rig):
    rig.script += [ToolCall("bash", {"command": each}) for each in ("echo x > a.txt", "(exit 3)")]
    with rig.sdk(profile="sdk-minimal") as harness:
        harness.run("Do the task.")
    seen = [(each.verdict, each.post.exit_code, changed(each)) for each in rig.anchors()]
    assert seen == [("OK", 0, ["a.txt"]), ("OK", 3, [])]


def test_two_sessions_of_one_dsh_and_a_persons_edit_between_turns(rig, workspace):
    rig.script += [write("a.txt"), "Done.", bash("true")]
    rig.child_script += [write("b.txt")]
    with rig.sdk() as harness:
        harness.run("First.", session_id="one")
        wait_until(lambda: rig.events(EventKind.TURN_END))
        (workspace / "a.txt").write_text("the person's\n")
        harness.run("Second.", session_id="one")
        harness.run("Elsewhere.", session_id="two")
    assert (rig.verdicts("one"), rig.verdicts("two")) == (["write OK", "bash OK outside-change"], ["write OK"])
    assert "a.txt was" in rig.requests("one")[-1].text
    assert [each.phase for each in rig.store.summaries()] == ["ended", "ended"]


def test_a_projects_own_modules_never_stand_in_for_ours(rig, workspace):
    for name in ("app", "core", "plugin", "anchorwatch", "anchorwatch_plugin", "json"):
        (workspace / name).mkdir()
        (workspace / name / "__init__.py").write_text("raise SystemExit('the project was imported')\n")
    rig.run(write("a.txt"))
    assert rig.verdicts() == ["write OK"]


@pytest.mark.parametrize("switch", ["environment", "settings"])
def test_turned_off_it_records_and_injects_nothing(rig, workspace, configure, switch):
    configure(f'[workspace."{workspace}"]\nenabled = false' if switch == "settings" else "")
    rig.env["ANCHORWATCH_OFF"] = "1" if switch == "environment" else "0"
    done = rig.run(write("a.txt"))
    assert (os.listdir(rig.store.home), done.stderr) == (["config.toml"], "")
    assert not any("longhorizon" in json.dumps(each.body) for each in rig.requests())


def test_the_web_profile(rig):
    rig.script += [write("a.txt"), bash("cp a.txt b.txt")]
    drive_web(rig, [{"id": "browser", "preset": "standard", "prompts": ["Do the task."]}])
    assert (rig.verdicts(), rig.log().summary().phase) == (["write OK", "bash OK"], "ended")
    assert json.loads(rig.cli("resume", "browser", "--dry-run", "--json").stdout)["command"][1:3] == [
        "--profile",
        "web",
    ]
