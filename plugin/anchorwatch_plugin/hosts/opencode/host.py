"""opencode."""

import sys
from collections.abc import Sequence
from typing import Any

from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.actions import Action
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.text import one_line
from anchorwatch.session import spool
from anchorwatch.session.adoption.resuming import Launch
from anchorwatch.session.pipeline import Pipeline
from anchorwatch.session.run.contract import Permissions
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.javascript.host import BridgedHost
from anchorwatch_plugin.hosts.javascript.setup import round_trip
from anchorwatch_plugin.hosts.methods import Method
from anchorwatch_plugin.hosts.opencode import launching, setup, tool_calls
from anchorwatch_plugin.hosts.opencode.methods import OpencodeMethods
from anchorwatch_plugin.hosts.opencode.own_logs import OpencodeLogs
from anchorwatch_plugin.hosts.versions import diagnose_version, reported_version
from anchorwatch_plugin.installing import Installation

TESTED_VERSION = "2.2.5"


class Opencode(BridgedHost):
    name = "opencode"
    ways_to_drop_us = 'an entry that begins with "-" under `plugins` in its settings'
    unfollowable_options = ("--server",)

    def methods(self, pipeline: Pipeline) -> dict[str, Method]:
        return OpencodeMethods(self, pipeline).table()

    def to_action(self, tool: str, arguments: Any) -> Action:
        return tool_calls.to_action(tool, arguments)

    def own_logs(self) -> OpencodeLogs:
        return OpencodeLogs()

    def is_present(self) -> bool:
        return launching.program() is not None or setup.config_folder().is_dir()

    def plan_install(self) -> Installation:
        return setup.plan_install()

    def plan_uninstall(self) -> Installation:
        return setup.plan_uninstall()

    def diagnose(self, store: Store) -> list[Diagnosis]:
        folder = setup.config_folder()
        version = reported_version(launching.program())
        found = [diagnose_version(self.name, version, TESTED_VERSION)]
        if not self.is_installed():
            message = f"The plugin is not installed in {folder}."
            return [*found, Diagnosis("warning", self.name, message, self.install_advice)]
        if version.startswith(("0.", "1.")):
            message = "opencode 1 cannot load this plugin."
            found.append(Diagnosis("problem", self.name, message, "Upgrade to opencode 2."))
        if self.plan_install().pending:
            message = "The plugin's files are missing, changed or from another installation."
            return [*found, Diagnosis("problem", self.name, message, self.install_advice)]
        found.append(Diagnosis("ok", self.name, f"The plugin is installed in {folder}."))
        found.append(round_trip(self.name, sys.executable))
        for reason in dict.fromkeys(each.reason for each in spool.waiting(store) if each.host == self.name):
            found.append(Diagnosis("warning", self.name, f"Events went unrecorded: {one_line(reason, 400)}."))
        return found

    def can_resume(self, info: SessionInfo) -> bool:
        """Given an id that it no longer has, opencode starts a session under it, and the brief still arrives."""
        return True

    def launch(self, info: SessionInfo, prompt: str, fresh: bool) -> Launch:
        record, session = record_of(info), None if fresh else info.id
        command = launching.one_turn(launching.words_of(record), prompt, session, record.program)
        if not record.headless:
            words = [
                *record.words(only=["--auto"]),
                *([f"--session={session}"] if session else []),
                f"--prompt={prompt}",
            ]
            command = (launching.program(record.program) or self.name, "--standalone", *words)
        return Launch(command, info.workspace, launching.home_of(record))

    def standalone_verifier(self, info: SessionInfo) -> Verifier:
        return launching.OpencodeVerifier(record_of(info))

    def command(self, words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
        return launching.one_turn([word for word in words if word != "--standalone"], prompt, resume)

    def probe_command(self, words: Sequence[str]) -> tuple[str, ...]:
        """None of a turn's options bears on plugins."""
        return (launching.program() or self.name, "api", "--standalone", "agent.list")

    def recorded(self, info: SessionInfo) -> tuple[list[str], dict[str, str]]:
        return launching.words_of(record_of(info)), launching.home_of(record_of(info))

    def permissions(self, words: Sequence[str], workspace: str) -> Permissions:
        options = {flag: values for flag, *values in launching.known_options(words)}
        agent = options.get("--agent", ["its default agent"])[0]
        asking = "approved" if "--auto" in options else "refused"
        summary = f"the rules of {agent}; what they would ask about is {asking}"
        return Permissions(summary=summary, can_edit=agent != "plan", can_run=True, advice="Leave out --agent plan.")
