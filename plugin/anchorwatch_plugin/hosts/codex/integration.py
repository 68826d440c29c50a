"""Codex as the command line sees it."""

import os
import re
import shutil
from functools import partial
from pathlib import Path
from typing import cast

import tomlkit
import tomlkit.items

from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.codex import trust
from anchorwatch_plugin.hosts.codex.launching import launch, program
from anchorwatch_plugin.hosts.codex.launching import verifier as standalone_verifier
from anchorwatch_plugin.hosts.command_hooks import registration
from anchorwatch_plugin.hosts.command_hooks.diagnosing import diagnose_hooks
from anchorwatch_plugin.hosts.command_hooks.launching import has_transcript as can_resume
from anchorwatch_plugin.hosts.command_hooks.registration import MCP_NAME, MCP_SERVER, VERIFYING_SECONDS
from anchorwatch_plugin.hosts.command_hooks.settings_file import (
    Document,
    drop_if_empty,
    plan_adding,
    plan_removing,
    read_document,
    section,
)
from anchorwatch_plugin.hosts.versions import diagnose_version, reported_version
from anchorwatch_plugin.installing import Installation

__all__ = ["can_resume", "diagnose", "is_present", "launch", "plan_install", "plan_uninstall", "standalone_verifier"]

TESTED_VERSION = "0.169.0"
_HOST = "codex"
_HOW_TO_TRUST = "Start `codex`, type /hooks and trust anchorwatch's hooks. `anchorwatch doctor` checks that it worked."
# A change to any of these makes Codex ask for the user's trust again.
_HANDLERS: registration.Handlers = {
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
_add_hooks = partial(registration.add_hooks, _HOST, _HANDLERS)


def is_present() -> bool:
    return shutil.which("codex") is not None or codex_home().is_dir()


def plan_install() -> Installation:
    replacements = (
        plan_adding(codex_home() / "hooks.json", _add_hooks),
        plan_adding(codex_home() / "config.toml", _add_server),
    )
    return Installation(replacements, (f"Codex skips a hook, silently, until you trust it. {_HOW_TO_TRUST}",))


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


def diagnose(store: Store) -> list[Diagnosis]:
    path = codex_home() / "hooks.json"
    found = [diagnose_version(_HOST, reported_version(program()), TESTED_VERSION)]
    found += diagnose_hooks(store, _HOST, path, plan_install())
    return [*found, _trust()] if any(registration.our_handlers(read_document(path))) else found


def _trust() -> Diagnosis:
    unknown = "Whether Codex trusts the hooks is unknown"
    if (codex := program()) is None:
        return Diagnosis("warning", _HOST, f"{unknown}: `codex` is not on PATH.", _HOW_TO_TRUST)
    try:
        ours = [each for each in trust.listed_hooks(codex, codex_home()) if registration.is_ours(each)]
    except AnchorwatchError as error:
        return Diagnosis("warning", _HOST, f"{unknown}: {error}", _HOW_TO_TRUST)
    if not ours:
        advice = "Look for `hooks = false` under [features], or a handler in hooks.json that Codex does not support."
        return Diagnosis("problem", _HOST, "Codex does not load the hooks, so nothing is recorded.", advice)
    if skipped := sum(each.get("trustStatus") != "trusted" or each.get("enabled") is False for each in ours):
        message = f"Codex skips {skipped} of our {len(ours)} hooks: they are not trusted, or are turned off."
        return Diagnosis("problem", _HOST, message, _HOW_TO_TRUST)
    return Diagnosis("ok", _HOST, "Codex trusts the hooks.")


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute()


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
