"""DSH's own verifier when no session is there to spawn one: a headless run that can only read."""

import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.ledger import CommandVerifier
from anchorwatch.model.launch import LaunchRecord
from anchorwatch_plugin.hosts.dsh.launching import boot

_OVERLAY = Path(__file__).with_name("verifier.patch.yml")


@dataclass(frozen=True)
class HeadlessVerifier:
    program: str
    session: LaunchRecord
    provider: str = "dsh"

    def run(
        self, prompt: str, *, workspace: str, env: Mapping[str, str], timeout: float, cancel: threading.Event
    ) -> str:
        # The agent under review can edit a patch file that lies in its workspace.
        trusted = [path for path in self.session.patches if not Path(path).resolve().is_relative_to(workspace)]
        app = "headless" if self.session.app == "headless" else ""
        arguments, added = boot(replace(self.session, app=app, patches=(*trusted, str(_OVERLAY))))
        with tempfile.TemporaryDirectory(prefix="anchorwatch-") as logs:
            added |= {"DSH_PERMISSION_MODE": "read-only", "DSH_TOOLS_MODE": "native", "ANCHORWATCH_DSH_LOGS": logs}
            return CommandVerifier([self.program, *arguments, "-"]).run(
                prompt, workspace=workspace, env={**env, **added}, timeout=timeout, cancel=cancel
            )
