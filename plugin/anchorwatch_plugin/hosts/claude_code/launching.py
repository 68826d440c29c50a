"""Claude Code's command lines: the one that started a session, and those that resume and verify it."""

import json
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from anchorwatch.ledger.verifying.verifiers import Audit, CommandVerifier, VerifierFailed
from anchorwatch.model.launch import LaunchRecord, Option
from anchorwatch.model.secrets import mask
from anchorwatch_plugin.hosts.claude_code import usage
from anchorwatch_plugin.hosts.command_hooks.launching import MANY, find_program, options_in

_PATHS = {"--add-dir": MANY, "--mcp-config": MANY, "--plugin-dir": 1, "--settings": 1}
_KEPT = {
    **_PATHS,
    **dict.fromkeys(("--allowedTools", "--disallowedTools", "--tools"), MANY),
    **dict.fromkeys(("--model", "--fallback-model", "--effort", "--agent", "--permission-mode", "--autocompact"), 1),
    **dict.fromkeys(("--setting-sources", "--max-budget-usd", "--max-turns", "--permission-prompts"), 1),
    **dict.fromkeys(("--dangerously-skip-permissions", "--allow-dangerously-skip-permissions"), 0),
    **dict.fromkeys(("--strict-mcp-config", "--restricted"), 0),
}
_ALIASES = {"--allowed-tools": "--allowedTools", "--disallowed-tools": "--disallowedTools"}
# No hook, plugin, MCP server or CLAUDE.md; no tool that writes; no transcript.
_ISOLATED = ("--safe-mode", "--strict-mcp-config", "--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk")


def observe(command: Sequence[str], cwd: str, env: Mapping[str, str]) -> LaunchRecord:
    path, *words = command
    options = tuple(kept for option in known_options(words) if (kept := _storable(option, cwd)))
    headless = bool({"-p", "--print", "--input-format", "--output-format"}.intersection(words))
    is_script = os.path.basename(path) in ("node", "bun")
    return LaunchRecord("" if is_script else path, env.get("CLAUDE_CONFIG_DIR", ""), headless, options)


def _storable(option: Option, cwd: str) -> Option | None:
    flag, *values = option
    if flag not in _PATHS:
        return (flag, *map(mask, values))
    # These also take JSON, which may hold a key.
    paths = [path for value in values if os.path.exists(path := os.path.join(cwd, value))]
    return (flag, *paths) if paths else None


def known_options(words: Sequence[str]) -> Iterator[Option]:
    return options_in(words, _KEPT, _ALIASES)


def words_of(record: LaunchRecord) -> list[str]:
    if not record.permission:
        return record.words()
    return [*record.words(without=["--permission-mode"]), "--permission-mode", record.permission]


@dataclass(frozen=True)
class ClaudeVerifier:
    record: LaunchRecord
    provider: str = "claude-code"

    def run(
        self, prompt: str, *, workspace: str, env: Mapping[str, str], timeout: float, cancel: threading.Event
    ) -> Audit:
        words = [*self.record.words(only=["--model", "--settings"]), *_ISOLATED, "--no-session-persistence"]
        command = CommandVerifier([_program(self.record), *words, "--print", "--output-format", "json"])
        said = command.run(
            prompt, workspace=workspace, env={**env, **home_of(self.record)}, timeout=timeout, cancel=cancel
        )
        try:
            answer = json.loads(said)
            result = answer[-1] if isinstance(answer, list) else answer  # A list, if `verbose` is set.
            return Audit(str(result["result"]), usage.of_whole_run(result))
        except (ValueError, LookupError, TypeError) as error:
            raise VerifierFailed("Claude Code's answer is not the JSON that was asked for") from error


def program(recorded: str = "") -> str | None:
    return find_program("claude", "claude_agent_sdk", "_bundled/claude", recorded)


def _program(record: LaunchRecord) -> str:
    return program(record.program) or "claude"


def home_of(record: LaunchRecord) -> dict[str, str]:
    return {"CLAUDE_CONFIG_DIR": record.home} if record.home else {}
