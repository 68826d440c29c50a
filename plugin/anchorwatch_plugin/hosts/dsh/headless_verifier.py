"""DSH's own verifier when no session is there to spawn one: a headless run that can only read."""

import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from anchorwatch.ledger.verifying.verifiers import Audit, CommandVerifier
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.usage import Usage
from anchorwatch_plugin.hosts.audits import audit_in
from anchorwatch_plugin.hosts.dsh.launching import boot
from anchorwatch_plugin.hosts.dsh.token_counts import TokenCounts

_OVERLAY = Path(__file__).with_name("verifier.patch.yml")


@dataclass(frozen=True)
class HeadlessVerifier:
    program: str
    session: LaunchRecord
    provider: str = "dsh"

    def run(
        self, prompt: str, *, workspace: str, env: Mapping[str, str], timeout: float, cancel: threading.Event
    ) -> Audit:
        # The agent under review can edit a patch file that lies in its workspace.
        trusted = [path for path in self.session.patches if not Path(path).resolve().is_relative_to(workspace)]
        app = "headless" if self.session.app == "headless" else ""
        arguments, added = boot(replace(self.session, app=app, patches=(*trusted, str(_OVERLAY))))
        with tempfile.TemporaryDirectory(prefix="anchorwatch-") as logs:
            added |= {"DSH_PERMISSION_MODE": "read-only", "DSH_TOOLS_MODE": "native", "ANCHORWATCH_DSH_LOGS": logs}
            events = CommandVerifier([self.program, *arguments, "--json", "-"]).run(
                prompt, workspace=workspace, env={**env, **added}, timeout=timeout, cancel=cancel
            )
        return audit_in(events, self._meaning_of)

    def _meaning_of(self, event: Any) -> str | Usage | None:
        match event:
            case {"type": "final", "text": str(text)}:
                return text
            case {"phase": "step_end", "usage": dict(counts)}:
                return msgspec.convert(counts, TokenCounts).as_usage(self.session.model)
        return None
