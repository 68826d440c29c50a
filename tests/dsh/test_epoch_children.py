"""Subagents under re-anchoring, judged by what the real DSH sends to the model."""

import json
import sys

import pytest

from anchorwatch.ledger import Ledger
from anchorwatch.session.epochs import measure_epochs, sent_handoff
from support.anthropic_model import ToolCall
from support.dsh_rig import session_of
from support.epoch_rig import (
    MINIMAL,
    SHORT_TAIL,
    SMALL_WINDOW,
    blocks_of,
    drive_web,
    gates,
    only_text,
    padded,
    plugin,
    pressure,
    shell,
    system_of,
)
from support.waiting import wait_until

pytestmark = pytest.mark.host

PERSONA = "You are a terse reviewer of {{model}}."
TASK = "Review the lexer."
# DSH bundles this provider, but no profile can import it by name.
ACP_PROVIDER = """
import { createRequire } from 'node:module'
export const apply = async (ctx, config) => {
  await ctx.plugin(await import(createRequire(process.argv[1]).resolve('@deepseek-ai/dsh-subagent-acp')), config)
}
"""
EXTERNAL_AGENT = """
import json, pathlib, sys
results = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "outside"}}
for request in map(json.loads, sys.stdin):
    if request["method"] == "session/prompt":
        pathlib.Path(sys.argv[1]).write_text(json.dumps(request["params"]["prompt"]))
    result = results.get(request["method"], {"stopReason": "end_turn"})
    print(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), "result": result}), flush=True)
"""


@pytest.fixture
def rig(rig, configure):
    configure('[epoch]\nmode = "reanchor"\n')
    rig.patch([SMALL_WINDOW, SHORT_TAIL])
    return rig


def delegate(tool):
    return ToolCall(tool, {"description": "a review", "prompt": TASK})


def add_presets(rig):
    """A lead that can start a reviewer, which has a persona and few tools, or a reader, which has no shell."""
    compaction = {"id": "compaction", "name": "cordis:group", "group": True, "isolate": {"compaction": True}}
    compaction["config"] = [plugin("compaction-basic", **SHORT_TAIL["config"])]
    tools = [plugin("tool-bash"), plugin("tool-fs")]
    children = [
        plugin("tool-subagent", provider="spawn", toolName=name, agentPreset=name) for name in ("reviewer", "reader")
    ]
    presets = {
        "reviewer": [plugin("persona", prefix=PERSONA), *tools, compaction],
        "reader": [plugin("tool-fs")],
        "lead": [*tools, plugin("tool-todo", allowParallelInProgress=True), plugin("tool-subagent-control"), *children],
    }
    rows = [{**plugin("agent-preset", id=name, plugins=plugins), "id": name} for name, plugins in presets.items()]
    rig.patch([{"insert": rows}])


def until(condition):
    def hold_the_reply(_):
        wait_until(condition, "the child")

    return hold_the_reply


def test_a_child_has_its_own_gate_its_persona_and_its_limits(rig):
    add_presets(rig)
    rig.child_script += [padded(), pressure(), padded(), pressure(), "Reviewed."]
    rig.script += [delegate("reviewer"), until(lambda: len(rig.child_requests()) == 5), shell("true"), "Done."]
    drive_web(rig, [{"id": "lead", "preset": "lead", "prompts": ["Get it reviewed."]}])

    parent, child = rig.requests(), rig.child_requests()
    assert gates(child) == ["pair", "full", "pair", "full", "pair"]
    assert gates(parent) == ["pair"] + ["full"] * (len(parent) - 1)
    assert "todo_write" in parent[1].tools and "todo_write" not in child[1].tools and "read" in child[1].tools
    assert {system_of(each) for each in child} == {MINIMAL}

    persona = PERSONA.replace("{{model}}", child[0].body["model"])
    task = [block["text"] for _, block in blocks_of(child[0])]
    assert task[0] == TASK and task[-1] == persona
    agent, log = session_of(child[0]), rig.log()
    for epoch, handoff in ((2, only_text(child[2])), (3, only_text(child[4]))):
        assert "\n".join(task) in handoff and handoff.count(persona) == 1 and "Get it reviewed" not in handoff
        assert handoff == sent_handoff(log, epoch, agent)
    assert [each.agent for each in measure_epochs(log).epochs] == [None, agent, agent, agent]


def test_a_child_without_a_bootstrap_tool_fails_loudly(rig):
    add_presets(rig)

    def keep_going_until_told(request):
        if "failed" in request.text or "cannot re-anchor" in request.text:
            return "Done."
        rig.script.append(keep_going_until_told if len(rig.requests()) < 30 else "Gave up.")
        return shell("sleep 0.2")

    rig.script += [delegate("reader"), keep_going_until_told]
    drive_web(rig, [{"id": "lead", "preset": "lead", "prompts": ["Get it read."]}])

    assert rig.child_requests() == [] and len(rig.requests()) < 30
    [notice] = [event for event in rig.events("notice") if event.agent]
    assert "without a shell" in notice.text


def test_a_spawned_child_is_gated_and_a_fork_is_unchanged(rig):
    rig.run(
        delegate("subagent"),
        until(lambda: len(rig.child_requests()) == 1),
        delegate("subagent_fork"),
        until(lambda: len(rig.child_requests()) == 2),
    )

    spawned, fork = rig.child_requests()
    assert gates([spawned, fork]) == ["pair", "full"]
    assert system_of(spawned) == MINIMAL and "You are a coding agent" not in spawned.text
    assert "You are a coding agent" in system_of(fork) and "str_replace_editor" not in fork.tools
    [bash] = [tool for tool in fork.body["tools"] if tool["name"] == "bash"]
    assert "workdir" in bash["input_schema"]["properties"]
    assert {each.agent for each in measure_epochs(rig.log()).epochs} == {None, session_of(spawned)}


def test_an_external_child_is_unchanged(rig):
    heard = rig.folder / "prompt.json"
    (rig.folder / "acp.mjs").write_text(ACP_PROVIDER)
    config = {"command": sys.executable, "args": ["-c", EXTERNAL_AGENT, str(heard)]}
    tool = plugin("tool-subagent", provider="acp", toolName="outsider", maxDepth="provider-managed")
    rig.patch([{"insert": [{"id": "test-acp", "name": "./acp.mjs", "config": config}, tool]}])
    rig.run(shell("true"), delegate("outsider"), until(lambda: heard.exists() and heard.read_text()))

    assert json.loads(heard.read_text()) == [{"type": "text", "text": TASK}]
    assert {each.agent for each in measure_epochs(rig.log()).epochs} == {None}


def test_the_verifier_is_not_reanchored(rig):
    rig.child_script += ["Status: complete\nIntegrity: clean\nContract audit: aligned\nEvidence:\n- lexer.py"]
    rig.run(shell("touch lexer.py"), ToolCall("longhorizon_verify", {"claim": "The lexer exists"}))

    [verifier] = rig.child_requests()
    assert "read" in verifier.tools and "str_replace_editor" not in verifier.tools and system_of(verifier) != MINIMAL
    assert [entry.progress for entry in Ledger(rig.log()).rounds()] == [True]
    assert [(each.agent, each.verified) for each in measure_epochs(rig.log()).epochs] == [(None, 1)]


def test_a_main_agent_with_no_shell_is_not_given_one(rig):
    add_presets(rig)
    drive_web(rig, [{"id": "s", "preset": "reader", "prompts": ["Read it."]}])

    [request] = rig.requests()
    assert "read" in request.tools and not {"bash", "str_replace_editor"} & set(request.tools)
    assert [event.text for event in rig.events("notice")] == [
        "An agent with no shell cannot be re-anchored, so it gets handoffs."
    ]
