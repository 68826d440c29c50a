"""What the server tells the bridge: shells, a child's limits, and the room for a handoff."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anchorwatch.model.session_info import EpochSettings
from anchorwatch_plugin.hosts.dsh.epochs.room import ADDED_HANDOFF_BYTES, Room
from anchorwatch_plugin.hosts.dsh.epochs.surface import Composition, gate_plan, missing_tools
from support.anthropic_model import ToolCall

POLICY = {"thresholdRatio": 0.8, "headroomTokens": 65_536}
MOUNT = """
import { mountTools } from './dsh-home/anchorwatch/epoch-shell.mjs'
export const inject = ['tools', 'loader']
export const apply = (ctx, tools) => { ctx.on('agent/created', ({ agent }) => mountTools(ctx, agent, tools)) }
"""


@pytest.mark.parametrize(
    ("platform", "choice", "shell"),
    [("linux", "pwsh", "bash"), ("darwin", "git-bash", "bash"), ("win32", "pwsh", "pwsh")],
)
def test_the_persistent_shell_of_each_platform(platform, choice, shell):
    plan = gate_plan(EpochSettings(windows_shell=choice), platform)
    _, terminal, tool = plan["tools"]["terminal"]
    assert plan["pair"] == [shell, "str_replace_editor"] and "gitBash" not in plan["tools"]
    assert (terminal["config"]["shellDialect"], tool["name"]) == (shell, f"@deepseek-ai/dsh-tool-{shell}-persistent")


def mount_as_on_windows(rig, **settings):
    (rig.folder / "mount.mjs").write_text(MOUNT)
    tools = gate_plan(EpochSettings(**settings), "win32")["tools"]
    rig.patch([{"insert": [{"id": "test-mount", "name": "./mount.mjs", "config": json.loads(json.dumps(tools))}]}])


@pytest.mark.host
def test_the_git_bash_choice_starts_a_fresh_sandboxed_shell_for_each_call(rig, workspace):
    chosen = workspace / "my bash"
    chosen.write_text('#!/bin/sh\nCHOSEN=yes exec bash "$@"\n')
    chosen.chmod(0o755)
    commands = [
        "export KEPT=1; cd /; echo \"$CHOSEN 'é'\"; echo oops >&2; exit 3",
        "echo [$KEPT] $PWD",
        "touch made",
        "",
    ]
    calls = [ToolCall("bash", {"command": command}) for command in commands]
    rig.env["DSH_PERMISSION_MODE"] = "read-only"
    mount_as_on_windows(rig, windows_shell="git-bash", git_bash_path=str(chosen))
    rig.run(*calls)

    last = rig.requests()[-1]
    [bash] = [tool for tool in last.body["tools"] if tool["name"] == "bash"]
    assert list(bash["input_schema"]["properties"]) == ["command"]
    assert last.result_of(calls[0]) == "yes 'é'\noops\n[Command finished with exit code 3]"
    assert last.result_of(calls[1]).startswith(f"[] {workspace}\n")
    assert "exit code 1" in last.result_of(calls[2]) and not (workspace / "made").exists()
    assert "non-empty" in last.result_of(calls[3])


@pytest.mark.host
def test_dsh_accepts_the_pwsh_choice(rig):
    mount_as_on_windows(rig)
    rig.run()
    [pwsh] = [tool for tool in rig.requests()[0].body["tools"] if tool["name"] == "pwsh"]
    assert list(pwsh["input_schema"]["properties"]) == ["command"]


@pytest.mark.parametrize(
    ("child", "parent", "missing"),
    [
        ("bash write edit", "bash write edit", []),
        ("pwsh str_replace_editor", "pwsh str_replace_editor", []),
        ("write edit", "bash write edit", ["a shell"]),
        ("bash read", "bash write edit", ["str_replace_editor"]),
        ("bash write edit", "bash write edit str_replace_editor", ["str_replace_editor"]),
    ],
)
def test_a_childs_limits_are_never_lifted(child, parent, missing):
    assert missing_tools(Composition("", tuple(child.split())), Composition("", tuple(parent.split()))) == missing


def test_the_threshold_follows_dshs_policy_for_the_model():
    request = {"provider": "p", "model": "m", "maxTokens": 256_000}
    assert Room(request, POLICY, 1_000_000).threshold == 678_464
    special = POLICY | {"modelPolicies": [{"provider": "p", "model": "m", "thresholdRatio": 0.1}]}
    assert Room(request, special, 1_000_000).threshold == 100_000
    assert Room(request | {"model": "other"}, special, 1_000_000).threshold == 678_464
    assert Room(request, POLICY, 1_000_000).budget("pressure", alone=False) == ADDED_HANDOFF_BYTES


@given(st.integers(100_000, 2_000_000), st.integers(0, 100_000), st.integers(0, 2_000_000), st.booleans())
def test_a_handoff_never_fills_more_than_half_of_what_is_free(window, tool_chars, kept, alone):
    room = Room({"maxTokens": 1000}, POLICY, window, tool_chars, tokens_kept=kept)
    free = max(0, room.threshold - tool_chars // 4 - (0 if alone else kept))
    assert room.budget("pressure", alone=alone) / 3 <= free / 2


def test_an_overflow_shows_the_window_to_be_smaller_than_dsh_believes():
    room = Room({}, POLICY, 1_000_000, tokens_before=60_000)
    assert room.budget("overflow", alone=True) == 90_000 < room.budget("pressure", alone=True)
