"""What each real host lets us record of the conversation."""

import pytest

from anchorwatch.model.event_data import ReadData, SubagentData, TodoData
from anchorwatch.model.timeline_events import EventKind
from support.anthropic_model import ToolCall
from support.dsh_rig import do

pytestmark = pytest.mark.host

KEY = "sk-ant-api03-" + "a1B2c3D4" * 6


def reading_and_planning(rig):
    """The steps, and the tool whose read gets no anchor."""
    path, todos = str(rig.workspace / "a.py"), [("Look", "completed"), ("修好它", "in_progress")]
    if rig.name == "claude-code":
        rig.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
        created = [ToolCall("TaskCreate", {"subject": text, "description": text}) for text, _ in todos]
        updated = [ToolCall("TaskUpdate", {"taskId": str(at), "status": each[1]}) for at, each in enumerate(todos, 1)]
        return [ToolCall("Read", {"file_path": path}), *created, *updated], "Read"
    if rig.name == "codex":
        rig.options += ["-c", "tools.update_plan.enabled=true"]
        plan = [{"step": text, "status": status} for text, status in todos]
        return [rig.bash("cat a.py"), ToolCall("update_plan", {"plan": plan})], None
    if rig.name == "dsh":
        listed = [{"content": text, "status": status} for text, status in todos]
        return [ToolCall("read", {"file_path": path}), ToolCall("todo_write", {"todos": listed})], "read"
    return [ToolCall("read", {"path": path})], "read"


def test_words_reads_todos_and_subagents_are_recorded(each_host, workspace):
    rig = each_host
    (workspace / "a.py").write_text("a = 1\n")
    steps, reader = reading_and_planning(rig)
    if rig.name == "dsh":
        delegate = ToolCall("subagent", {"description": "a part", "prompt": "Count the files"})
    else:
        delegate = rig.subagent("Count the files")

    def said(agent_matters):
        return [each.text for each in rig.events(EventKind.MESSAGE) if bool(each.agent) == agent_matters]

    rig.child_script[:] = [do(rig.bash("touch child"), text="Counting."), "One file."]
    first = do(rig.bash("touch b"), text=f"I will look **first**, with {KEY}.")
    is_on_record = rig.once(lambda: said(False))  # While the turn is still going on.
    rig.run(first, is_on_record, *steps, delegate, rig.once(lambda: "One file." in said(True)), "All done.")

    [opening, *_] = rig.events(EventKind.MESSAGE)
    assert opening.text.startswith("I will look **first**") and KEY not in opening.text
    assert opening.ts <= rig.anchors()[0].pre.at
    assert said(True) == ["Counting.", "One file."]
    reads = [(ReadData.of(each).tool, each.text) for each in rig.events(EventKind.READ)]
    assert reads == ([(reader, "a.py")] if reader else [])
    assert [each.intent.command for each in rig.anchors() if each.intent.only_reads] == ([] if reader else ["cat a.py"])
    if rig.name != "opencode":  # It has no such tool.
        todos = TodoData.of(rig.events(EventKind.TODOS)[-1]).todos
        assert [(each.text, each.status) for each in todos] == [("Look", "completed"), ("修好它", "in_progress")]
    [task] = rig.events(EventKind.SUBAGENT)
    [started_by] = [each.number for each in rig.anchors() if each.intent.kind == "wrapper"]
    assert "Count the files" in task.text
    assert SubagentData.of(task).anchor == started_by
    assert {each.intent.agent for each in rig.anchors()} == {None, task.agent}
    assert rig.events(EventKind.GAP, EventKind.NOTICE) == []
