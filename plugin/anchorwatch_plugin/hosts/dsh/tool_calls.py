"""DSH's tool calls and results, as neutral actions and outcomes."""

import re
from collections.abc import Callable
from typing import Any

from anchorwatch.model.actions import Action, ActionKind, FileEdit, Outcome, Status
from anchorwatch_plugin.hosts.dsh import byte_rules
from anchorwatch_plugin.hosts.generic import describe
from anchorwatch_plugin.hosts.reads import lines_shown
from anchorwatch_plugin.hosts.todos import whole_list

SHELLS = ("bash", "pwsh")
_WRAPPERS = frozenset({"subagent", "subagent_fork", "workflow", "run_code", "ralph"})
_LEAVE_FILES_ALONE = frozenset(
    {
        *("read", "read_image", "glob", "grep", "web_fetch", "web_search", "skill", "working_directory"),
        *("job_list", "job_output", "list_agents", "send_message", "ask_user_question", "present", "exit_plan_mode"),
        *("todo_write", "create_goal", "get_goal", "update_goal", "schedule_list"),
        *("wait_agent", "lsp", "terminal_list", "terminal_read", "team_task_get", "team_task_list"),
    }
)
_TRIED_AND_FAILED = frozenset({"FS_IO_ERROR", "FS_PERMISSION_DENIED"})
_CUT_SHORT = frozenset({"ABORTED", "FS_ABORTED", "TOOL_TIMEOUT"})
# The system's own errors pass through DSH without a code, worded by Node.
_SYSTEM_ERROR = re.compile(r"(?:write failed \()?E[A-Z]{2,}: ")
_SHELL_EXIT = re.compile(r"\[Command finished with exit code (-?\d{1,10})\]\s*\Z")


def to_action(tool: str, arguments: Any) -> Action:
    """DSH checks arguments after we have seen them. A call that it will turn down declares nothing."""
    arguments = arguments if isinstance(arguments, dict) else {}
    path = arguments.get("path" if tool == "str_replace_editor" else "file_path")
    path = path if isinstance(path, str) and path.strip() and "\0" not in path else None
    if path and (predict := _prediction(tool, arguments)):
        return Action(tool, ActionKind.FILES, (FileEdit(path, predict),))
    if tool in SHELLS and isinstance(command := arguments.get("command"), str):
        return Action.shell(command, tool, run_by="bash")
    if tool == "terminal_send" and isinstance(typed := arguments.get("text"), str):
        return Action.shell(typed, tool)
    if tool in _LEAVE_FILES_ALONE or (tool == "str_replace_editor" and arguments.get("command") == "view"):
        return Action.read(
            *([path] if path else []),
            tool=tool,
            detail=describe(arguments),
            lines=lines_shown(arguments),
            todos=whole_list(arguments),
        )
    return Action(tool, ActionKind.WRAPPER if tool in _WRAPPERS else ActionKind.OTHER, detail=describe(arguments))


def _prediction(tool: str, arguments: dict[str, Any]) -> Callable[[bytes | None], bytes] | None:
    match tool, arguments:
        case "write", {"content": str(content)}:
            return lambda _: byte_rules.written(content)
        case "edit", {"old_string": str(old), "new_string": str(new)}:
            return lambda before: byte_rules.edit(before, old, new, arguments.get("replace_all") is True)
        case "str_replace_editor", {"command": "create", "file_text": str(content)}:
            return lambda before: byte_rules.create(before, content)
        case "str_replace_editor", {"command": "str_replace", "old_str": str(old)}:
            if isinstance(replacement := arguments.get("new_str", ""), str):
                return lambda before: byte_rules.str_replace(before, old, replacement)
        case "str_replace_editor", {"command": "insert", "insert_line": int(line), "new_str": str(new)}:
            return lambda before: byte_rules.insert(before, line, new)
    return None


def failure_status(code: str | None, message: str) -> Status:
    """Most of DSH's errors are refusals: a denial, a stale or unread file, no match, bad arguments."""
    if code in _CUT_SHORT:
        return "interrupted"
    return "error" if code in _TRIED_AND_FAILED or _SYSTEM_ERROR.match(message) else "refused"


def success(action: Action, exit_code: int | None, output: str, running: bool) -> Outcome:
    # The persistent shell gives its exit code in words only.
    if exit_code is None and action.kind is ActionKind.COMMAND and (found := _SHELL_EXIT.search(output)):
        exit_code = int(found[1])
    return Outcome("ok", exit_code, output, running)
