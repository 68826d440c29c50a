"""Codex's command lines: the one that started a session, and those that resume and verify it."""

import json
import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from anchorwatch.ledger.verifying.verifiers import Audit, CommandVerifier, VerifierFailed
from anchorwatch.model.launch import LaunchRecord, Option
from anchorwatch.model.secrets import mask
from anchorwatch.model.usage import Usage
from anchorwatch_plugin.hosts.audits import audit_in
from anchorwatch_plugin.hosts.codex.transcript import usage_of
from anchorwatch_plugin.hosts.command_hooks.launching import find_program, options_in

_CHOOSE_MODEL = ("--model", "--profile", "--oss", "--local-provider", "--config")
_KEPT = {
    **dict.fromkeys(("--model", "--profile", "--local-provider", "--config", "--enable", "--disable"), 1),
    **dict.fromkeys(("--sandbox", "--ask-for-approval", "--add-dir"), 1),
    **dict.fromkeys(("--oss", "--approve-for-me", "--full-auto", "--skip-git-repo-check", "--search", "--trust"), 0),
    **dict.fromkeys(("--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"), 0),
    **dict.fromkeys(("--ignore-user-config", "--ignore-rules"), 0),
}
_ALIASES = {
    "-m": "--model",
    "-p": "--profile",
    "-c": "--config",
    "-s": "--sandbox",
    "-a": "--ask-for-approval",
    "--yolo": "--dangerously-bypass-approvals-and-sandbox",
}
_MAY_HOLD_A_KEY = re.compile(r"(?i)header|bearer|query_params|\benv\b|\.set\b|\bargs\b|instructions")
# Left alone, Codex waits for a dead network for ever, and logs nothing that tells this from a hang.
REPORTING_OUTAGES = ("--config", "features.unbounded_connection_retries=false")
_ISOLATED = (
    *REPORTING_OUTAGES,
    *("--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
    *(word for feature in ("hooks", "plugins", "apps", "memories") for word in ("--disable", feature)),
    *("--config", 'approval_policy="never"', "--config", "agents.enabled=false", "--config", "project_doc_max_bytes=0"),
    *("--config", "notify=[]"),
)
_LISTING_SECONDS = 60
MISSING_KEY = "ANCHORWATCH_NO_SUCH_KEY"


def observe(command: Sequence[str], cwd: str, env: Mapping[str, str]) -> LaunchRecord:
    program, *words = command
    options = tuple(
        (flag, *(os.path.join(cwd, value) if flag == "--add-dir" else value for value in values))
        for flag, *values in known_options(words)
        if flag != "--config" or (mask(values[0]) == values[0] and not _MAY_HOLD_A_KEY.search(values[0]))
    )
    headless = bool({"exec", "e"}.intersection(words))
    return LaunchRecord(program, env.get("CODEX_HOME", ""), headless, options)


def known_options(words: Sequence[str]) -> Iterator[Option]:
    return options_in(words, _KEPT, _ALIASES)


@dataclass(frozen=True)
class CodexVerifier:
    record: LaunchRecord
    provider: str = "codex"

    def run(
        self, prompt: str, *, workspace: str, env: Mapping[str, str], timeout: float, cancel: threading.Event
    ) -> Audit:
        def codex(words: Sequence[str], text: str, seconds: float) -> str:
            command = CommandVerifier([program(self.record.program) or "codex", *words])
            return command.run(
                text, workspace=workspace, env={**env, **home_of(self.record)}, timeout=seconds, cancel=cancel
            )

        # MCP servers run outside the sandbox, and can only be turned off one by one.
        configured = self.record.words(only=["--profile", "--config"])
        listing = codex([*configured, "--disable", "plugins", "mcp", "list", "--json"], "", _LISTING_SECONDS)
        try:
            servers = ",".join(f"{json.dumps(each['name'])}={{enabled=false}}" for each in json.loads(listing))
        except (ValueError, LookupError, TypeError) as error:
            raise VerifierFailed("Codex's list of MCP servers cannot be read, so it cannot be isolated") from error
        options = [*with_model(self.record, _CHOOSE_MODEL), *_ISOLATED, "--config", f"mcp_servers={{{servers}}}"]
        return audit_in(codex(["exec", *options, "--json", "-"], prompt, timeout), self._meaning_of)

    def _meaning_of(self, event: Any) -> str | Usage | None:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                return text
            case {"type": "turn.completed", "usage": dict(counts)}:
                return usage_of(counts, self.record.model)
        return None


def program(recorded: str = "") -> str | None:
    return find_program("codex", "codex_cli_bin", "bin/codex", recorded)


def with_model(record: LaunchRecord, only: Sequence[str] | None) -> list[str]:
    words = record.words(only=only, without=["--ask-for-approval", "--search", *(["--model"] if record.model else [])])
    return [*words, "--model", record.model] if record.model else words


def without_a_model(words: Sequence[str]) -> list[str]:
    """Codex runs a session's first hooks, then finds that this provider has no key."""
    provider = f'{{name="none",base_url="none:",env_key="{MISSING_KEY}",request_max_retries=0,stream_max_retries=0}}'
    settings = ("--config", 'model_provider="anchorwatch"', "--config", f"model_providers.anchorwatch={provider}")
    anywhere = [] if "--skip-git-repo-check" in words else ["--skip-git-repo-check"]
    return [*(word for word in words if word != "--oss"), *anywhere, *settings]


def home_of(record: LaunchRecord) -> dict[str, str]:
    return {"CODEX_HOME": record.home} if record.home else {}
