"""Claude Code under `anchorwatch run`."""

from collections.abc import Sequence
from pathlib import Path

from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch_plugin.hosts.claude_code import launching
from anchorwatch_plugin.hosts.claude_code.integration import can_resume, settings_file, standalone_verifier
from anchorwatch_plugin.hosts.command_hooks.settings_file import read_document
from anchorwatch_plugin.hosts.contract import Permissions

__all__ = ["can_resume", "command", "model", "permissions", "recorded", "standalone_verifier"]

_ADVICE = "To allow it, add: -- --permission-mode acceptEdits --allowedTools Bash"


def command(words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
    return (
        launching.program() or "claude",
        *words,
        "--print",
        *([f"--resume={resume}"] if resume else []),
        "--",
        prompt,
    )


def recorded(info: SessionInfo) -> tuple[list[str], dict[str, str]]:
    return launching.words_of(record_of(info)), launching.home_of(record_of(info))


def model(words: Sequence[str]) -> str:
    """Empty for an alias too: only the host knows what it stands for."""
    named = next((values[0] for flag, *values in launching.known_options(words) if flag == "--model"), "")
    return named if "-" in named else ""


def permissions(words: Sequence[str], workspace: str) -> Permissions:
    options = {flag: values for flag, *values in launching.known_options(words)}
    mode, allowed = "default", [tool for value in options.get("--allowedTools", ()) for tool in value.split(",")]
    for path in (
        settings_file(),
        *(Path(workspace, ".claude", name) for name in ("settings.json", "settings.local.json")),
    ):
        match read_document(path).get("permissions"):
            case dict(table):
                mode, allowed = table.get("defaultMode", mode), [*allowed, *map(str, table.get("allow", ()))]
    mode = (
        "bypassPermissions"
        if "--dangerously-skip-permissions" in options
        else options.get("--permission-mode", [mode])[0]
    )
    is_free = mode in ("bypassPermissions", "auto")
    return Permissions(
        summary=f"mode {mode}; allowed: {', '.join(allowed) or 'nothing more'}",
        can_edit=is_free or mode == "acceptEdits" or any(tool.startswith(("Edit", "Write")) for tool in allowed),
        can_run=is_free or any("Bash" in tool for tool in allowed),
        advice=_ADVICE,
    )
