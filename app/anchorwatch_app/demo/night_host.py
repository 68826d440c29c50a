"""A scripted agent as `anchorwatch run` drives one: a process for each turn, which takes its steps from a file."""

import json
import os
import signal
import sys
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from anchorwatch import Supervisor
from anchorwatch.model.clock import now_ms
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import Failure, FailureKind
from anchorwatch.model.usage import Usage
from anchorwatch.session.events import Failed, Used
from anchorwatch.session.run.contract import Permissions
from anchorwatch_app.demo.host import Host

_LAST_STEPS = ("finish", "fail")


class NightHost(Host):
    def fail(self, kind: FailureKind, cause: str, seconds_to_reset: float = 0) -> None:
        resets_at = now_ms() + round(seconds_to_reset * 1000) if seconds_to_reset else 0
        self._supervisor.pipeline.handle(Failed(session=self._session, failure=Failure(kind, cause, resets_at)))
        self._supervisor.end(self._session)

    def die_writing(self, path: str, content: str) -> None:
        self.begin_write(path, content)
        os.kill(os.getpid(), signal.SIGKILL)

    def spend(self, tokens: int, cost: float | None) -> None:
        used = Usage(model="scripted", input=tokens, window=200_000, cost=cost)
        self._supervisor.pipeline.handle(Used(session=self._session, answers=[used]))


@dataclass(frozen=True)
class ScriptedHost:
    """A `Headless`. Its script is a JSON list of steps: a method of `NightHost`, then the arguments."""

    script: Path
    program: tuple[str, ...] = (sys.executable, "-P", "-m", __name__)

    def is_installed(self) -> bool:
        return True

    def diagnose(self, store: object) -> list[Diagnosis]:
        return []

    def command(self, words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
        return (*self.program, str(self.script), resume or uuid.uuid4().hex[:8], prompt)

    def recorded(self, info: SessionInfo) -> tuple[list[str], dict[str, str]]:
        return [], {}

    def permissions(self, words: Sequence[str], workspace: str) -> Permissions:
        return Permissions(summary="only what its script says", can_edit=True, can_run=True, advice="")

    def model(self, words: Sequence[str]) -> str:
        return ""

    def can_resume(self, info: SessionInfo) -> bool:
        return True

    def why_blind(self, words: Sequence[str], workspace: str, env: Mapping[str, str]) -> str:
        return ""

    def standalone_verifier(self, info: SessionInfo) -> None:
        return None


def take_turn(script: Path, session: str, prompt: str) -> None:
    """Once the script is used up, the agent only says that it is done."""
    with Supervisor() as supervisor:
        host, step = NightHost(supervisor, session), ""
        host.start()
        host.prompt(prompt)
        while step not in _LAST_STEPS:
            (step, *arguments), *later = json.loads(script.read_text()) or [["finish", "Done."]]
            (unfinished := script.with_suffix(".next")).write_text(json.dumps(later))
            unfinished.replace(script)
            getattr(host, step)(*arguments)


if __name__ == "__main__":
    take_turn(Path(sys.argv[1]), *sys.argv[2:])
