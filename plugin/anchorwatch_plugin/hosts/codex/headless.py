"""Codex under `anchorwatch run`."""

from collections.abc import Sequence

from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch_plugin.hosts.codex import launching
from anchorwatch_plugin.hosts.codex.integration import can_resume, codex_home, standalone_verifier
from anchorwatch_plugin.hosts.command_hooks.settings_file import read_document
from anchorwatch_plugin.hosts.contract import Permissions

__all__ = ["can_resume", "command", "model", "permissions", "recorded", "standalone_verifier"]


def command(words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
    return (launching.program() or "codex", "exec", *words, *(["resume", "--", resume] if resume else ["--"]), prompt)


def recorded(info: SessionInfo) -> tuple[list[str], dict[str, str]]:
    return launching.with_model(record_of(info), None), launching.home_of(record_of(info))


def model(words: Sequence[str]) -> str:
    return _setting(words, "--model", "model")


def permissions(words: Sequence[str], workspace: str) -> Permissions:
    flags = {flag for flag, *_ in launching.known_options(words)}
    project = read_document(codex_home() / "config.toml").get("projects", {}).get(workspace, {})
    is_trusted = project.get("trust_level") == "trusted" or not flags.isdisjoint({"--full-auto", "--approve-for-me"})
    sandbox = _setting(words, "--sandbox", "sandbox_mode") or ("workspace-write" if is_trusted else "read-only")
    if "--dangerously-bypass-approvals-and-sandbox" in flags:
        sandbox = "danger-full-access"
    advice = "To allow it, add: -- --sandbox workspace-write"
    return Permissions(summary=f"sandbox {sandbox}", can_edit=sandbox != "read-only", can_run=True, advice=advice)


def _setting(words: Sequence[str], flag: str, key: str) -> str:
    """By its own flag, by `--config`, or from config.toml."""
    value = str(read_document(codex_home() / "config.toml").get(key, ""))
    for option, *values in launching.known_options(words):
        if option == flag:
            return values[0]
        if option == "--config" and values[0].startswith(f"{key}="):
            value = values[0].partition("=")[2].strip("\"'")
    return value
