"""Claude Code."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.adoption.resuming import Launch
from anchorwatch.session.run.contract import Permissions
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.claude_code import launching, setup
from anchorwatch_plugin.hosts.claude_code.adapter import Adapter
from anchorwatch_plugin.hosts.claude_code.own_logs import ClaudeLogs
from anchorwatch_plugin.hosts.command_hooks.diagnosing import diagnose_hooks
from anchorwatch_plugin.hosts.command_hooks.host import HookedHost
from anchorwatch_plugin.hosts.command_hooks.settings_file import read_document
from anchorwatch_plugin.hosts.versions import diagnose_version, reported_version
from anchorwatch_plugin.installing import Installation

TESTED_VERSION = "2.1.358"
_ADVICE = "To allow it, add: -- --permission-mode acceptEdits --allowedTools Bash"


class ClaudeCode(HookedHost):
    name = setup.HOST
    handlers = setup.HANDLERS
    ways_to_drop_us = (
        "what turns off your own hooks: --bare, --safe-mode, --restricted, --setting-sources, disableAllHooks, "
        "or the managed allowManagedHooksOnly and strictPluginOnlyCustomization"
    )
    unfollowable_options = ("--no-session-persistence", "-w", "--worktree", "--bg", "--background", "--cloud")

    def hooks_file(self, env: Mapping[str, str]) -> Path:
        return setup.settings_file(env)

    def adapter(self, owner: int) -> Adapter:
        return Adapter(owner)

    def own_logs(self) -> ClaudeLogs:
        return ClaudeLogs()

    def is_present(self) -> bool:
        return shutil.which("claude") is not None or setup.settings_file().parent.is_dir()

    def plan_install(self) -> Installation:
        return setup.plan_install()

    def plan_uninstall(self) -> Installation:
        return setup.plan_uninstall()

    def diagnose(self, store: Store) -> list[Diagnosis]:
        found = [diagnose_version(self.name, reported_version(launching.program()), TESTED_VERSION)]
        found += diagnose_hooks(store, self)
        for path in _settings_files(os.getcwd()):
            if read_document(path).get("disableAllHooks"):
                found.append(Diagnosis("problem", self.name, f"{path} sets disableAllHooks, so nothing is recorded."))
        return found

    def launch(self, info: SessionInfo, prompt: str, fresh: bool) -> Launch:
        record = record_of(info)
        words = launching.words_of(record)
        words += ["--print"] if record.headless else []
        words += [] if fresh else [f"--resume={info.id}"]
        program = launching.program(record.program) or "claude"
        return Launch((program, *words, "--", prompt), info.workspace, launching.home_of(record))

    def standalone_verifier(self, info: SessionInfo) -> Verifier:
        return launching.ClaudeVerifier(record_of(info))

    def command(self, words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
        session = [f"--resume={resume}"] if resume else []
        staying = ("--disallowedTools", "EnterWorktree")  # A run checks and commits the tree that it chose.
        return (launching.program() or "claude", *words, *staying, "--print", *session, "--", prompt)

    def probe_command(self, words: Sequence[str]) -> tuple[str, ...]:
        """It waits for prompts on its input, which is empty."""
        streaming = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
        return (launching.program() or "claude", *words, "--print", *streaming, "--no-session-persistence")

    def recorded(self, info: SessionInfo) -> tuple[list[str], dict[str, str]]:
        return launching.words_of(record_of(info)), launching.home_of(record_of(info))

    def model(self, words: Sequence[str]) -> str:
        """Empty for an alias too: only the host knows what it stands for."""
        named = next((values[0] for flag, *values in launching.known_options(words) if flag == "--model"), "")
        return named if "-" in named else ""

    def permissions(self, words: Sequence[str], workspace: str) -> Permissions:
        options = {flag: values for flag, *values in launching.known_options(words)}
        mode, allowed = "default", [tool for value in options.get("--allowedTools", ()) for tool in value.split(",")]
        for path in _settings_files(workspace):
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


def _settings_files(workspace: str) -> list[Path]:
    """A later one overrides those before it."""
    project = [Path(workspace, ".claude", name) for name in ("settings.json", "settings.local.json")]
    return list(dict.fromkeys([setup.settings_file(), *project]))
