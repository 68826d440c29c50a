"""What a run is given by its caller: the host that it drives, and the monitor's view of a session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import Failure
from anchorwatch.store.sessions import SessionLog, Store


@dataclass(frozen=True, kw_only=True)
class Permissions:
    """What a headless agent would be allowed, as far as the host's options and settings show."""

    summary: str
    can_edit: bool
    can_run: bool
    advice: str


class Headless(Protocol):
    """A host that works with nobody at its terminal. `words` are the operator's options for it."""

    def is_installed(self) -> bool:
        """Whether anchorwatch is installed in it."""

    def diagnose(self, store: Store) -> list[Diagnosis]: ...

    def why_blind(self, words: Sequence[str], workspace: str, env: Mapping[str, str]) -> str:
        """Why a turn with these options would go unrecorded. Empty if it would not."""

    def command(self, words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
        """Runs one turn, of the session `resume` or of a new one, and exits."""

    def recorded(self, info: SessionInfo) -> tuple[list[str], dict[str, str]]:
        """The options and the environment that carry on a session as it was started."""

    def permissions(self, words: Sequence[str], workspace: str) -> Permissions: ...

    def model(self, words: Sequence[str]) -> str:
        """Empty if it cannot be known beforehand."""

    def can_resume(self, info: SessionInfo) -> bool:
        """Whether the host still has its own log of the session."""

    def standalone_verifier(self, info: SessionInfo) -> Verifier | None:
        """The host's own fresh-context verifier, if it can be run from outside a session."""


class Assessor(Protocol):
    """So that a run acts on what `status` shows, and in its words."""

    def why_stuck(self, log: SessionLog) -> str:
        """Empty unless the turn should be interrupted."""

    def in_words(self, failure: Failure) -> str: ...
