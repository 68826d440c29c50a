"""What screens ask of the console."""

from collections.abc import Callable
from dataclasses import dataclass

from textual.message import Message

from anchorwatch.ledger import Claim
from anchorwatch.session.adoption.resuming import Resumption
from anchorwatch.store.sessions import SessionLog


@dataclass
class OpenSession(Message):
    session: str
    row: int | None = None
    """The one to go to."""


@dataclass
class AdoptSession(Message):
    session: str


@dataclass
class ResumeSession(Message):
    log: SessionLog
    resumption: Resumption
    taken_up: Callable[[], object] = lambda: None
    """Called if the host did take the session up."""


@dataclass
class VerifyClaim(Message):
    log: SessionLog
    claim: Claim


class SurveyAgain(Message):
    """Something has changed that no summary shows."""
