"""The generic host: byte-literal file tools and a shell, for any agent that speaks the protocol."""

import json
import sys
from typing import Any

from anchorwatch.model.actions import Action
from anchorwatch.model.errors import BadRequest
from anchorwatch_plugin.hosts.reads import lines_shown
from anchorwatch_plugin.hosts.todos import whole_list


def to_action(tool: str, arguments: dict[str, Any]) -> Action:
    def text(name: str) -> str:
        if not isinstance(value := arguments.get(name), str):
            raise BadRequest(f"The tool {tool} needs the string `args.{name}`. Nothing was recorded.")
        return value

    def content(name: str) -> bytes:
        try:
            return text(name).encode()
        except UnicodeEncodeError as error:
            raise BadRequest(f"`args.{name}` holds a lone surrogate, which UTF-8 cannot store.") from error

    def path() -> str:
        if not text("file_path") or "\0" in text("file_path"):
            raise BadRequest("`args.file_path` is not a path: it is empty or holds a NUL. Nothing was recorded.")
        return text("file_path")

    match tool:
        case "write":
            return Action.write(path(), content("content"))
        case "edit":
            if not isinstance(replace_all := arguments.get("replace_all") or False, bool):
                raise BadRequest("`args.replace_all` must be true or false. Nothing was recorded.")
            return Action.edit(path(), content("old_string"), content("new_string"), replace_all)
        case "bash":
            return Action.shell(text("command"))
        case "read":
            return Action.read(path(), detail=describe(arguments), lines=lines_shown(arguments, sys.maxsize))
        case "grep" | "glob":
            return Action.read(tool=tool, detail=describe(arguments))
        case "todo_write":
            return Action.read(tool=tool, detail=describe(arguments), todos=whole_list(arguments))
    return Action(tool, detail=describe(arguments))


def describe(arguments: dict[str, Any]) -> str:
    return json.dumps(arguments, ensure_ascii=False) if arguments else ""
