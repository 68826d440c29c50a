"""Claude Code's tool calls and results, as neutral actions and outcomes."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from anchorwatch.model.actions import Action, ActionKind, FileEdit, Inapplicable, Outcome
from anchorwatch.model.inputs import read_end
from anchorwatch.model.todos import Todo, TodoChange
from anchorwatch_plugin.hosts.claude_code import byte_rules, notebooks, own_files
from anchorwatch_plugin.hosts.command_hooks.payload import FAILURE, Payload, text_of
from anchorwatch_plugin.hosts.generic import describe
from anchorwatch_plugin.hosts.reads import lines_shown
from anchorwatch_plugin.hosts.todos import whole_list

# An argument that is not listed may change what is written, so such a call counts as an unknown tool.
FILE_TOOLS = {
    "Write": {"file_path", "content"},
    "Edit": {"file_path", "old_string", "new_string", "replace_all"},
    "NotebookEdit": {"notebook_path", "cell_id", "new_source", "cell_type", "edit_mode"},
}
_WRAPPERS = frozenset({"Agent", "Task", "Workflow", "Skill"})
_LEAVE_FILES_ALONE = frozenset(
    {
        *("Read", "Glob", "Grep", "LSP", "WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion", "StructuredOutput"),
        *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "SendMessage", "ListAgents"),
        *("EnterPlanMode", "ExitPlanMode", "ListMcpResourcesTool", "ReadMcpResourceTool", "CronList"),
    }
)
_OUTPUT_READ = 64 * 1024
_EXIT_CODE = re.compile(r"Exit code (\d{1,9})\n?")
_SYSTEM_ERROR = re.compile(r"\bE(?:ACCES|PERM|NOSPC|DQUOT|ROFS|IO|FBIG|NOTDIR|MFILE|BUSY)\b")


class _Declaration:
    """What a file tool is to write. Another hook, or a person reviewing the edit, may still change the arguments."""

    def __init__(self, tool: str, arguments: Mapping[str, Any]) -> None:
        self.tool, self.arguments = tool, arguments
        self._before: bytes | None = None

    def predict(self, before: bytes | None) -> bytes:
        self._before = before
        if (predict := _prediction(self.tool, self.arguments)) is None:
            raise Inapplicable("the arguments are incomplete")
        return predict(before)

    def __call__(self, _predicted: bytes, found: bytes) -> bool:
        """Whether the file is what the arguments, as they ended up, declare."""
        try:
            expected = self.predict(self._before)
        except Inapplicable:
            return False
        if self.tool == "NotebookEdit":
            return notebooks.same_cells(expected, found)
        return expected == found or own_files.same_memory(expected, found)


def to_action(tool: str, arguments: dict[str, Any]) -> Action:
    path = arguments.get("file_path", arguments.get("notebook_path"))
    path = path if isinstance(path, str) and path else None
    if path and _prediction(tool, arguments) and FILE_TOOLS[tool].issuperset(arguments):
        declared = _Declaration(tool, arguments)
        edit = FileEdit(path, declared.predict, equivalent=declared, shared=own_files.is_rewritten_by_host(path))
        return Action(tool, ActionKind.FILES, (edit,))
    if tool in ("Bash", "PowerShell", "Monitor") and isinstance(command := arguments.get("command"), str):
        return Action.shell(command, tool)
    if tool in _LEAVE_FILES_ALONE:
        return Action.read(
            *([path] if path else []),
            tool=tool,
            detail=describe(arguments),
            lines=lines_shown(arguments),
            todos=whole_list(arguments),
        )
    return Action(tool, ActionKind.WRAPPER if tool in _WRAPPERS else ActionKind.OTHER, detail=describe(arguments))


def _prediction(tool: str, arguments: Mapping[str, Any]) -> Callable[[bytes | None], bytes] | None:
    match tool, arguments:
        case "Write", {"content": str(content)}:
            return partial(byte_rules.written, content)
        case "Edit", {"old_string": str(old), "new_string": str(new)}:
            return partial(byte_rules.edited, old, new, arguments.get("replace_all") is True)
        case "NotebookEdit", _:
            return partial(notebooks.edited_notebook, arguments)
    return None


def to_outcome(event: Payload, action: Action) -> Outcome:
    if event.name == FAILURE:
        return _failure(event, action)
    response = event.tool_response if isinstance(event.tool_response, dict) else {}
    if action.kind is ActionKind.COMMAND:
        output = _output_of(response)
        if response.get("backgroundTaskId") or response.get("taskId"):
            return Outcome(output=output, running=True)
        if response.get("interrupted"):
            return Outcome("interrupted", output=output)
        # The host also calls some other exits a success, such as grep's when nothing matches.
        return Outcome("ok", None if response.get("returnCodeInterpretation") else 0, output)
    for edit in action.edits:
        if isinstance(edit.equivalent, _Declaration):
            edit.equivalent.arguments = event.arguments
    return Outcome(output=text_of(event.tool_response), todos=_changed_task(action.tool, event.arguments, response))


def _changed_task(tool: str, arguments: Mapping[str, Any], response: Mapping[str, Any]) -> TodoChange | None:
    match tool, response, arguments:
        case "TaskCreate", {"task": {"id": str(name), "subject": str(subject)}}, _:
            return TodoChange((Todo(subject, id=name),), is_whole=False)
        case "TaskUpdate", _, {"taskId": str(name)} if response.get("success", True):
            todo = Todo(text_of(arguments.get("subject")), text_of(arguments.get("status")), name)
            return TodoChange((todo,), is_whole=False)
    return None


def _output_of(response: Mapping[str, Any]) -> str:
    """Of long output, the hook gets only the start, which says nothing of how it ended. A file has the whole."""
    if not (file := text_of(response.get("persistedOutputPath"))):
        return text_of(response.get("stdout")) + text_of(response.get("stderr"))
    try:
        return read_end(file, _OUTPUT_READ)
    except (OSError, ValueError):
        return ""


def _failure(event: Payload, action: Action) -> Outcome:
    if event.is_interrupt:
        return Outcome("interrupted", output=event.error)
    if action.kind is ActionKind.COMMAND:
        found = _EXIT_CODE.match(event.error)
        return (
            Outcome("ok", int(found[1]), event.error[found.end() :]) if found else Outcome("error", None, event.error)
        )
    tried = action.kind is ActionKind.FILES and _SYSTEM_ERROR.search(event.error)
    return Outcome("error" if tried else "refused", output=event.error)
