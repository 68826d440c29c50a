"""DSH under `anchorwatch run`."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch_plugin.hosts.contract import Permissions
from anchorwatch_plugin.hosts.dsh import launching
from anchorwatch_plugin.hosts.dsh.integration import can_resume, program, standalone_verifier

__all__ = ["can_resume", "command", "model", "permissions", "recorded", "standalone_verifier"]


def command(words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
    profile = [] if any(word.startswith("--profile") for word in words) else ["--profile", "headless"]
    session = [f"--session-id={resume}"] if resume else []
    return (program() or "dsh", *profile, *words, *session, f" {prompt}" if prompt.startswith("-") else prompt)


def recorded(info: SessionInfo) -> tuple[list[str], dict[str, str]]:
    record = record_of(info)
    return launching.boot(record if record.app == "headless" else replace(record, app=""))


def model(words: Sequence[str]) -> str:
    """Its profile chooses, so this is known only once it has answered."""
    return ""


def permissions(words: Sequence[str], workspace: str) -> Permissions:
    mode = os.environ.get("DSH_PERMISSION_MODE") or "workspace-write"
    advice = "To allow it, set DSH_PERMISSION_MODE=workspace-write."
    return Permissions(summary=f"sandbox {mode}", can_edit=mode != "read-only", can_run=True, advice=advice)
