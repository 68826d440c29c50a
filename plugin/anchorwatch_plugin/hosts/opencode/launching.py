"""opencode's command lines: the one that started a session, and those that carry it on and verify it."""

import contextlib
import json
import os
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import psutil

from anchorwatch.ledger.verifying.verifiers import Audit, CommandVerifier
from anchorwatch.model import platform
from anchorwatch.model.launch import LaunchRecord, Option
from anchorwatch.model.usage import Usage
from anchorwatch_plugin.hosts.audits import audit_in
from anchorwatch_plugin.hosts.command_hooks.launching import options_in
from anchorwatch_plugin.hosts.opencode.reports import Tokens

_KEPT = {"--model": 1, "--agent": 1, "--auto": 0}
# opencode puts quotes round an argument that has a space in it, and takes its standard input as it is.
_WITH_INPUT = ("/bin/sh", "-c", 'text=$1; shift; exec "$@" <<END\n$text\nEND', "sh")
_ONLY_READING = [
    {"action": "*", "resource": "*", "effect": "deny"},
    *({"action": action, "resource": "*", "effect": "allow"} for action in ("read", "glob", "grep")),
]


def program(recorded: str = "") -> str | None:
    return (recorded and shutil.which(recorded)) or shutil.which("opencode")


def known_options(words: Sequence[str]) -> Iterator[Option]:
    return options_in(words, _KEPT, {"-m": "--model"})


def observe(owner: int) -> LaunchRecord:
    command = [""]
    with contextlib.suppress(psutil.Error):
        command = platform.words_of(psutil.Process(owner)) or command
    name, *words = command
    return LaunchRecord(
        program=name,
        home=os.environ.get("OPENCODE_CONFIG_DIR", ""),
        headless="run" in words,
        options=tuple(known_options(words)),
    )


def words_of(record: LaunchRecord) -> list[str]:
    return [*record.words(without=["--model"]), *_model_of(record)]


def home_of(record: LaunchRecord) -> dict[str, str]:
    return {"OPENCODE_CONFIG_DIR": record.home} if record.home else {}


def one_turn(words: Sequence[str], prompt: str, resume: str | None, recorded: str = "") -> tuple[str, ...]:
    """--standalone, so that the turn has this environment, and ends when this process does."""
    session = [f"--session={resume}"] if resume else []
    return (*_WITH_INPUT, prompt, program(recorded) or "opencode", "run", "--standalone", *words, *session)


def _model_of(record: LaunchRecord) -> list[str]:
    return ["--model", f"{record.provider}/{record.model}"] if record.model else record.words(only=["--model"])


@dataclass(frozen=True)
class OpencodeVerifier:
    record: LaunchRecord
    provider: str = "opencode"

    def run(
        self, prompt: str, *, workspace: str, env: Mapping[str, str], timeout: float, cancel: threading.Event
    ) -> Audit:
        agent = {"mode": "primary", "permissions": _ONLY_READING}
        isolated = {
            "OPENCODE_CONFIG_CONTENT": json.dumps({"agents": {"anchorwatch": agent}}),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",  # The agent under review can edit that.
        }
        words = ["--agent", "anchorwatch", "--title", "anchorwatch: verifying", "--format", "json"]
        command = [program(self.record.program) or "opencode", "run", "--standalone", *words, *_model_of(self.record)]
        events = CommandVerifier(command).run(
            prompt, workspace=workspace, env={**env, **home_of(self.record), **isolated}, timeout=timeout, cancel=cancel
        )
        return audit_in(events, self._meaning_of)

    def _meaning_of(self, event: Any) -> str | Usage | None:
        match event:
            case {"type": "text", "part": {"text": str(text)}}:
                return text
            case {"type": "step_finish", "part": {"tokens": dict(tokens), "cost": int(cost) | float(cost)}}:
                return msgspec.convert(tokens, Tokens).as_usage(self.record.model, cost)
        return None
