"""Codex."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.adoption.resuming import Launch
from anchorwatch.session.run.contract import Permissions
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.codex import launching, setup, trust
from anchorwatch_plugin.hosts.codex.adapter import Adapter
from anchorwatch_plugin.hosts.codex.own_logs import CodexLogs
from anchorwatch_plugin.hosts.codex.setup import codex_home
from anchorwatch_plugin.hosts.command_hooks import registration
from anchorwatch_plugin.hosts.command_hooks.diagnosing import diagnose_hooks
from anchorwatch_plugin.hosts.command_hooks.host import HookedHost
from anchorwatch_plugin.hosts.command_hooks.settings_file import read_document
from anchorwatch_plugin.hosts.versions import diagnose_version, reported_version
from anchorwatch_plugin.installing import Installation

TESTED_VERSION = "0.169.0"


class Codex(HookedHost):
    name = setup.HOST
    handlers = setup.HANDLERS
    ways_to_drop_us = "what turns off your hooks or their trust: --disable hooks, --ignore-user-config, or a profile"
    unfollowable_options = ("--ephemeral", "-C", "--cd", "--worktree")
    probe_ending = launching.MISSING_KEY

    @property
    def outdated_warning(self) -> str:
        return f"{super().outdated_warning} Then trust the new hooks under /hooks."

    def hooks_file(self, env: Mapping[str, str]) -> Path:
        return codex_home(env) / "hooks.json"

    def adapter(self, owner: int) -> Adapter:
        return Adapter(owner)

    def own_logs(self) -> CodexLogs:
        return CodexLogs()

    def is_present(self) -> bool:
        return shutil.which("codex") is not None or codex_home().is_dir()

    def plan_install(self) -> Installation:
        return setup.plan_install()

    def plan_uninstall(self) -> Installation:
        return setup.plan_uninstall()

    def diagnose(self, store: Store) -> list[Diagnosis]:
        found = [diagnose_version(self.name, reported_version(launching.program()), TESTED_VERSION)]
        found += diagnose_hooks(store, self)
        if any(registration.our_handlers(read_document(self.hooks_file(os.environ)))):
            found.append(self._diagnose_trust())
        return found

    def launch(self, info: SessionInfo, prompt: str, fresh: bool) -> Launch:
        record = record_of(info)
        options = launching.with_model(record, None)
        # `exec` takes its options before `resume`, and has no --ask-for-approval: that one stood before `exec`.
        early = record.words(only=["--ask-for-approval", "--search"])
        words = [*early, "exec", *options] if record.headless else [*early, *options]
        words += ["--", prompt] if fresh else ["resume", "--", info.id, prompt]
        return Launch((launching.program(record.program) or "codex", *words), info.workspace, launching.home_of(record))

    def standalone_verifier(self, info: SessionInfo) -> Verifier:
        return launching.CodexVerifier(record_of(info))

    def command(self, words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
        session = ["resume", "--", resume] if resume else ["--"]
        return (launching.program() or "codex", "exec", *words, *launching.REPORTING_OUTAGES, *session, prompt)

    def probe_command(self, words: Sequence[str]) -> tuple[str, ...]:
        return (
            launching.program() or "codex",
            "exec",
            *launching.without_a_model(words),
            "--ephemeral",
            "--",
            "Nothing.",
        )

    def recorded(self, info: SessionInfo) -> tuple[list[str], dict[str, str]]:
        return launching.with_model(record_of(info), None), launching.home_of(record_of(info))

    def model(self, words: Sequence[str]) -> str:
        return _setting(words, "--model", "model")

    def permissions(self, words: Sequence[str], workspace: str) -> Permissions:
        flags = {flag for flag, *_ in launching.known_options(words)}
        project = read_document(codex_home() / "config.toml").get("projects", {}).get(workspace, {})
        is_automatic = not flags.isdisjoint({"--full-auto", "--approve-for-me"})
        is_trusted = is_automatic or project.get("trust_level") == "trusted"
        sandbox = _setting(words, "--sandbox", "sandbox_mode") or ("workspace-write" if is_trusted else "read-only")
        if "--dangerously-bypass-approvals-and-sandbox" in flags:
            sandbox = "danger-full-access"
        advice = "To allow it, add: -- --sandbox workspace-write"
        return Permissions(summary=f"sandbox {sandbox}", can_edit=sandbox != "read-only", can_run=True, advice=advice)

    def _diagnose_trust(self) -> Diagnosis:
        unknown = "Whether Codex trusts the hooks is unknown"
        if (codex := launching.program()) is None:
            return Diagnosis("warning", self.name, f"{unknown}: `codex` is not on PATH.", setup.HOW_TO_TRUST)
        try:
            ours = [each for each in trust.listed_hooks(codex, codex_home()) if registration.is_ours(each)]
        except AnchorwatchError as error:
            return Diagnosis("warning", self.name, f"{unknown}: {error}", setup.HOW_TO_TRUST)
        if not ours:
            advice = (
                "Look for `hooks = false` under [features], or a handler in hooks.json that Codex does not support."
            )
            return Diagnosis("problem", self.name, "Codex does not load the hooks, so nothing is recorded.", advice)
        if skipped := sum(each.get("trustStatus") != "trusted" or each.get("enabled") is False for each in ours):
            message = f"Codex skips {skipped} of our {len(ours)} hooks: they are not trusted, or are turned off."
            return Diagnosis("problem", self.name, message, setup.HOW_TO_TRUST)
        return Diagnosis("ok", self.name, "Codex trusts the hooks.")


def _setting(words: Sequence[str], flag: str, key: str) -> str:
    """By its own flag, by `--config`, or from config.toml."""
    value = str(read_document(codex_home() / "config.toml").get(key, ""))
    for option, *values in launching.known_options(words):
        if option == flag:
            return values[0]
        if option == "--config" and values[0].startswith(f"{key}="):
            value = values[0].partition("=")[2].strip("\"'")
    return value
