"""Putting our hooks and MCP server into Codex's settings, and taking them out."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import cast

import tomlkit
import tomlkit.items

from anchorwatch_plugin.hosts.command_hooks import registration
from anchorwatch_plugin.hosts.command_hooks.registration import MCP_NAME, MCP_SERVER, VERIFYING_SECONDS
from anchorwatch_plugin.hosts.command_hooks.settings_file import (
    Document,
    drop_if_empty,
    plan_adding,
    plan_removing,
    read_document,
    section,
)
from anchorwatch_plugin.installing import Installation

HOST = "codex"
HOW_TO_TRUST = "Start `codex`, type /hooks and trust anchorwatch's hooks. `anchorwatch doctor` checks that it worked."
# A change to any of these makes Codex ask for the user's trust again.
HANDLERS: registration.Handlers = {
    **{event: {} for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse")},
    **{event: {} for event in ("PreCompact", "PostCompact", "SubagentStop")},
    "Stop": {"timeout": VERIFYING_SECONDS},
    "Interrupt": {"timeout": 3},
    "SessionEnd": {"timeout": 3},
}
_SERVER = {
    **MCP_SERVER,
    "env_vars": ["ANCHORWATCH_HOME", "ANCHORWATCH_OFF", "ANCHORWATCH_MONITOR", "XDG_DATA_HOME", "XDG_CONFIG_HOME"],
    "default_tools_approval_mode": "approve",
    "startup_timeout_sec": 30,
    "tool_timeout_sec": VERIFYING_SECONDS,
}
# Codex leaves out the tools of a server that takes over a second to start, as the MCP SDK does. `required` would make
# it wait too, but then a fault of ours would stop Codex.
_GRACE, _GRACE_MS, _GRACE_NOTE = "mcp_optional_startup_grace_ms", 10_000, "for anchorwatch's MCP server"
_add_hooks = partial(registration.add_hooks, HOST, HANDLERS)


def plan_install() -> Installation:
    replacements = (
        plan_adding(codex_home() / "hooks.json", _add_hooks),
        plan_adding(codex_home() / "config.toml", _add_server),
    )
    return Installation(replacements, (f"Codex skips a hook, silently, until you trust it. {HOW_TO_TRUST}",))


def plan_uninstall() -> Installation:
    path = codex_home() / "hooks.json"
    hooks = plan_removing(path, _add_hooks, partial(registration.remove_hooks, keep_places=True))
    keys = [
        f"{file}:{re.sub('(?<=.)(?=[A-Z])', '_', found.event).lower()}:{found.group}:{found.index_in_group}"
        for found in registration.our_handlers(read_document(path))
        for file in (path, codex_home().resolve() / path.name)
    ]
    return Installation(
        (hooks, plan_removing(codex_home() / "config.toml", _add_server, partial(_remove_server, keys)))
    )


def codex_home(env: Mapping[str, str] = os.environ) -> Path:
    return Path(env.get("CODEX_HOME") or "~/.codex").expanduser().absolute()


def _add_server(config: Document) -> None:
    config.setdefault(_GRACE, tomlkit.integer(_GRACE_MS).comment(_GRACE_NOTE))
    config.setdefault("mcp_servers", tomlkit.table(is_super_table=True))
    servers = section(config, "mcp_servers", dict)
    if MCP_NAME in servers:
        section(servers, MCP_NAME, dict).update(_SERVER)
    elif any(
        key and key.key == "mcp_servers" and key.is_dotted() for key, _ in cast(tomlkit.TOMLDocument, config).body
    ):
        servers[MCP_NAME] = tomlkit.inline_table()  # A header would capture the top-level keys that follow.
        servers[MCP_NAME].update(_SERVER)
    else:
        servers[MCP_NAME] = _SERVER


def _remove_server(trust_keys: list[str], config: Document) -> None:
    registration.remove_entry(config, "mcp_servers", MCP_NAME)
    if isinstance(grace := config.get(_GRACE), tomlkit.items.Item) and _GRACE_NOTE in grace.trivia.comment:
        del config[_GRACE]
    for key in trust_keys:
        if isinstance(hooks := config.get("hooks"), dict):
            registration.remove_entry(hooks, "state", key)
            drop_if_empty(config, "hooks")
