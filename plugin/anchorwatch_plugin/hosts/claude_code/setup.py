"""Putting our hooks and MCP server into Claude Code's settings, and taking them out."""

import os
from collections.abc import Mapping
from pathlib import Path

from anchorwatch_plugin.hosts.command_hooks import registration
from anchorwatch_plugin.hosts.command_hooks.registration import MCP_NAME, MCP_SERVER, VERIFYING_SECONDS
from anchorwatch_plugin.hosts.command_hooks.settings_file import (
    Document,
    drop_if_empty,
    plan_adding,
    plan_removing,
    section,
)
from anchorwatch_plugin.installing import Installation

HOST = "claude-code"
_PERMISSION = f"mcp__{MCP_NAME}"
HANDLERS: registration.Handlers = {
    **{event: {} for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse")},
    **{event: {} for event in ("PostToolUseFailure", "PreCompact", "SubagentStop", "StopFailure")},
    # It only closes denied calls, which can be done while the model thinks.
    "PostToolBatch": {"async": True},
    "Notification": {"async": True},
    "Stop": {"timeout": VERIFYING_SECONDS},
    "SessionEnd": {"timeout": 20},
}


def plan_install() -> Installation:
    replacements = plan_adding(settings_file(), _add_hooks), plan_adding(_servers(), _add_server)
    return Installation(replacements, ("Start Claude Code as usual, and run `anchorwatch` in another terminal.",))


def plan_uninstall() -> Installation:
    hooks = plan_removing(settings_file(), _add_hooks, _remove_hooks)
    return Installation((hooks, plan_removing(_servers(), _add_server, _remove_server)))


def settings_file(env: Mapping[str, str] = os.environ) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or "~/.claude", "settings.json").expanduser().absolute()


def _servers() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json").expanduser().absolute()


def _add_hooks(settings: Document) -> None:
    registration.add_hooks(HOST, HANDLERS, settings)
    if _PERMISSION not in (allowed := section(section(settings, "permissions", dict), "allow", list)):
        allowed.append(_PERMISSION)


def _remove_hooks(settings: Document) -> None:
    registration.remove_hooks(settings)
    match settings.get("permissions"):
        case {"allow": list(allowed)} if _PERMISSION in allowed:
            allowed.remove(_PERMISSION)
            drop_if_empty(settings["permissions"], "allow")
            drop_if_empty(settings, "permissions")


def _add_server(config: Document) -> None:
    # Without alwaysLoad, the model has to search for the tools before it can see them.
    section(section(config, "mcpServers", dict), MCP_NAME, dict).update(MCP_SERVER, alwaysLoad=True)


def _remove_server(config: Document) -> None:
    registration.remove_entry(config, "mcpServers", MCP_NAME)
