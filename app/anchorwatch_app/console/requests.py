"""What screens ask of the console."""

from dataclasses import dataclass

from textual.message import Message

from anchorwatch.ledger import Claim
from anchorwatch.session.adoption.resuming import Resumption
from anchorwatch.store.sessions import SessionLog


@dataclass
class OpenSession(Message):
    session: str


@dataclass
class AdoptSession(Message):
    session: str


@dataclass
class ResumeSession(Message):
    log: SessionLog
    resumption: Resumption


@dataclass
class VerifyClaim(Message):
    log: SessionLog
    claim: Claim
