"""DeepSeek Harness."""

import os
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.actions import Action
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.adoption.resuming import Launch
from anchorwatch.session.pipeline import Pipeline
from anchorwatch.session.run.contract import Permissions
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.dsh import diagnosing, epochs, launching, setup, tool_calls
from anchorwatch_plugin.hosts.dsh.headless_verifier import HeadlessVerifier
from anchorwatch_plugin.hosts.dsh.methods import DshMethods
from anchorwatch_plugin.hosts.dsh.own_logs import DshLogs
from anchorwatch_plugin.hosts.javascript.host import BridgedHost
from anchorwatch_plugin.hosts.methods import Method
from anchorwatch_plugin.installing import Installation


class Dsh(BridgedHost):
    name = "dsh"
    ways_to_drop_us = "a patch or a profile that disables the row `anchorwatch`"
    probe_ending = "anchorwatch-no-such-session"

    def methods(self, pipeline: Pipeline) -> dict[str, Method]:
        return DshMethods(self, pipeline).table() | epochs.methods(pipeline)

    def to_action(self, tool: str, arguments: Any) -> Action:
        return tool_calls.to_action(tool, arguments)

    def own_logs(self) -> DshLogs:
        return DshLogs()

    def is_present(self) -> bool:
        return launching.program() is not None or setup.dsh_home().is_dir()

    def plan_install(self) -> Installation:
        return setup.plan_install(setup.dsh_home())

    def plan_uninstall(self) -> Installation:
        return setup.plan_uninstall(setup.dsh_home())

    def diagnose(self, store: Store) -> list[Diagnosis]:
        return diagnosing.diagnose(store, setup.dsh_home(), launching.program())

    def can_resume(self, info: SessionInfo) -> bool:
        return launching.has_log(info)

    def launch(self, info: SessionInfo, prompt: str, fresh: bool) -> Launch:
        record = record_of(info)
        words, env = launching.boot(record)
        if record.app == "web":  # There the person picks the session, and DSH restores its model.
            return Launch((launching.program() or "dsh", *words), info.workspace, env)
        return Launch(self.command(words, prompt, None if fresh else info.id), info.workspace, env)

    def standalone_verifier(self, info: SessionInfo) -> Verifier | None:
        return HeadlessVerifier(program, record_of(info)) if (program := launching.program()) else None

    def command(self, words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
        profile = [] if any(word.startswith("--profile") for word in words) else ["--profile", "headless"]
        session = [f"--session-id={resume}"] if resume else []
        task = f" {prompt}" if prompt.startswith("-") else prompt
        return (launching.program() or "dsh", *profile, *words, *session, task)

    def probe_command(self, words: Sequence[str]) -> tuple[str, ...]:
        """It loads its plugins, then finds no such session."""
        return self.command(words, "Nothing.", self.probe_ending)

    def recorded(self, info: SessionInfo) -> tuple[list[str], dict[str, str]]:
        record = record_of(info)
        return launching.boot(record if record.app == "headless" else replace(record, app=""))

    def permissions(self, words: Sequence[str], workspace: str) -> Permissions:
        mode = os.environ.get("DSH_PERMISSION_MODE") or "workspace-write"
        advice = "To allow it, set DSH_PERMISSION_MODE=workspace-write."
        return Permissions(summary=f"sandbox {mode}", can_edit=mode != "read-only", can_run=True, advice=advice)
