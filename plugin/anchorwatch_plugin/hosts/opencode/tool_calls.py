"""opencode's tool calls, as neutral actions."""

import contextlib
import dataclasses
import os
from functools import partial
from typing import Any

from anchorwatch.model.actions import Action, ActionKind, FileEdit, Status
from anchorwatch_plugin.hosts.generic import describe
from anchorwatch_plugin.hosts.opencode import byte_rules
from anchorwatch_plugin.hosts.patches.applying import file_edits
from anchorwatch_plugin.hosts.patches.parsing import BadPatch, parse_patch
from anchorwatch_plugin.hosts.reads import lines_shown

_WRAPPERS = frozenset({"subagent", "execute"})
_LEAVE_FILES_ALONE = frozenset({"read", "glob", "grep", "webfetch", "websearch", "skill", "question"})


def to_action(tool: str, arguments: Any) -> Action:
    """opencode checks arguments after we have seen them. A call that it will turn down declares nothing."""
    arguments = arguments if isinstance(arguments, dict) else {}
    path = arguments.get("path")
    path = os.path.expanduser(path) if isinstance(path, str) and path and "\0" not in path else None
    edits: tuple[FileEdit, ...] = ()
    match tool, arguments:
        case "write", {"content": str(content)} if path:
            edits = (FileEdit(path, lambda before: byte_rules.written(before, content)),)
        case "edit", {"oldString": str(old), "newString": str(new)} if path:
            predict = partial(byte_rules.edited, old=old, new=new, replace_all=arguments.get("replaceAll") is True)
            edits = (FileEdit(path, predict, equivalent=byte_rules.same_but_for_mixed_endings),)
        case "patch", {"patchText": str(patch)} if "\0" not in patch:
            with contextlib.suppress(BadPatch):
                found = file_edits(parse_patch(patch), "")
                edits = tuple(dataclasses.replace(each, equivalent=byte_rules.same_lines) for each in found)
        case "shell", {"command": str(command)}:
            return Action.shell(command, tool)
    if edits:
        return Action(tool, ActionKind.FILES, edits)
    if tool in _LEAVE_FILES_ALONE:
        return Action.read(
            *([path] if path and tool == "read" else []),
            tool=tool,
            detail=describe(arguments),
            lines=lines_shown(arguments),
        )
    return Action(tool, ActionKind.WRAPPER if tool in _WRAPPERS else ActionKind.OTHER, detail=describe(arguments))


def failure_status(message: str) -> Status:
    """opencode's errors have no code. All but these are refusals: a denial, no match, bad arguments."""
    return "error" if message.startswith(("Unable to write", "Unable to edit", "Failed to write")) else "refused"
