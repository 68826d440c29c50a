"""Claude Code as the command line sees it."""

import os
import shutil
from pathlib import Path

from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.claude_code.launching import launch, program
from anchorwatch_plugin.hosts.claude_code.launching import verifier as standalone_verifier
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

TESTED_VERSION = "2.1.358"
_HOST = "claude-code"
_PERMISSION = f"mcp__{MCP_NAME}"
_HANDLERS: registration.Handlers = {
    **{event: {} for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse")},
    **{event: {} for event in ("PostToolUseFailure", "PreCompact", "SubagentStop", "StopFailure")},
    # It only closes denied calls, which can be done while the model thinks.
    "PostToolBatch": {"async": True},
    "Notification": {"async": True},
    "Stop": {"timeout": VERIFYING_SECONDS},
    "SessionEnd": {"timeout": 20},
}


def is_present() -> bool:
    return shutil.which("claude") is not None or settings_file().parent.is_dir()


def plan_install() -> Installation:
    replacements = plan_adding(settings_file(), _add_hooks), plan_adding(_servers(), _add_server)
    return Installation(replacements, ("Start Claude Code as usual, and run `anchorwatch` in another terminal.",))


def plan_uninstall() -> Installation:
    hooks = plan_removing(settings_file(), _add_hooks, _remove_hooks)
    return Installation((hooks, plan_removing(_servers(), _add_server, _remove_server)))


def diagnose(store: Store) -> list[Diagnosis]:
    found = [diagnose_version(_HOST, reported_version(program()), TESTED_VERSION)]
    found += diagnose_hooks(store, _HOST, settings_file(), plan_install())
    project = [Path(".claude", name).absolute() for name in ("settings.json", "settings.local.json")]
    for path in dict.fromkeys([settings_file(), *project]):
        if read_document(path).get("disableAllHooks"):
            found.append(Diagnosis("problem", _HOST, f"{path} sets disableAllHooks, so nothing is recorded."))
    return found


def settings_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "settings.json").expanduser().absolute()


def _servers() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json").expanduser().absolute()


def _add_hooks(settings: Document) -> None:
    registration.add_hooks(_HOST, _HANDLERS, settings)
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
