"""Our entries in a host's table of hooks, and the command that starts our MCP server."""

import json
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from anchorwatch_plugin import hooks
from anchorwatch_plugin.hosts.command_hooks.payload import PROMPT, START
from anchorwatch_plugin.hosts.command_hooks.settings_file import Document, drop_if_empty, section
from anchorwatch_plugin.installing import InstallError

MCP_NAME = "anchorwatch"
MCP_SERVER = {"command": sys.executable, "args": ["-E", "-P", "-m", "anchorwatch_plugin.mcp_server"]}
VERIFYING_SECONDS = 24 * 3600  # For the host's limits. Ours are in [verifier].
_CLIENT = Path(hooks.__file__).with_name("client.py")
_MARK = "/".join(_CLIENT.parts[-3:])
Handlers = Mapping[str, Mapping[str, Any]]
"""For each event, the options of its handler."""


def hook_command(host: str, event: str = "") -> str:
    """The client never fails. What follows `||` runs if it, or its Python, is gone."""
    if event in (START, PROMPT):
        message = f"anchorwatch is not recording: it was moved or removed. Run `anchorwatch install {host}`."
        otherwise = shlex.join(["echo", json.dumps({"systemMessage": message})])
    else:
        otherwise = "true"  # Python's exit code would be 2, which a host takes for "deny this call".
    return f"{shlex.join([sys.executable, '-S', '-I', str(_CLIENT), host])} $PPID || {otherwise}"


def wanted_handlers(host: str, handlers: Handlers) -> dict[str, dict[str, Any]]:
    return {
        event: {"type": "command", "command": hook_command(host, event), **options}
        for event, options in handlers.items()
    }


def is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and _MARK in str(handler.get("command"))


class Installed(NamedTuple):
    event: str
    group: int
    index_in_group: int
    handler: dict[str, Any]


def our_handlers(document: Document) -> Iterator[Installed]:
    for event, groups in _events(document):
        for place, group in enumerate(groups):
            yield from (Installed(event, place, *each) for each in enumerate(_handlers(group)) if is_ours(each[1]))


def add_hooks(host: str, handlers: Handlers, document: Document) -> None:
    """Ours go last, or stay where they are: Codex knows a trusted hook by its place."""
    if sys.platform == "win32":
        raise InstallError(f"The hooks for {host} need a Unix socket; use WSL. Nothing was changed.")
    installed = {each.event: each.handler for each in our_handlers(document)}
    for event, wanted in wanted_handlers(host, handlers).items():
        if event in installed:
            installed[event].clear()
            installed[event].update(wanted)
        else:
            section(section(document, "hooks", dict), event, list).append({"hooks": [wanted]})


def remove_hooks(document: Document, *, keep_places: bool = False) -> None:
    for event, groups in _events(document):
        ours = [group for group in groups if any(map(is_ours, _handlers(group)))]
        for group in reversed(ours):
            group["hooks"] = [each for each in group["hooks"] if not is_ours(each)]
            if not group["hooks"] and (group is groups[-1] or not keep_places):
                groups[:] = [each for each in groups if each is not group]
        if ours:
            drop_if_empty(document["hooks"], event)
            drop_if_empty(document, "hooks")


def remove_entry(document: Document, table: str, name: str) -> None:
    if isinstance(entries := document.get(table), dict) and name in entries:
        del entries[name]
        drop_if_empty(document, table)


def _events(document: Document) -> list[tuple[str, list[Any]]]:
    events = document.get("hooks")
    return [each for each in events.items() if isinstance(each[1], list)] if isinstance(events, dict) else []


def _handlers(group: Any) -> list[Any]:
    return handlers if isinstance(group, dict) and isinstance(handlers := group.get("hooks"), list) else []
