"""What the views of a session share."""

from typing import Literal, NamedTuple, TypeVar

from textual.message import Message

from anchorwatch.model.summary import Summary
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.standing import Standing, Subject
from anchorwatch_app.console.widgets.browser import Browser

T = TypeVar("T")


class Place(NamedTuple):
    view: Literal["timeline", "ledger", "epochs"]
    kind: Literal["row", "anchor", "round", "epoch"]
    number: int


class Jump(Message):
    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place


class View(Browser[T]):
    def __init__(self, subject: Subject, read_only: bool) -> None:
        super().__init__()
        self.subject = subject
        self.session = subject if isinstance(subject, SessionLog) else None
        self.writable = None if read_only else self.session
        """The session, if the operator may act on it."""
        self.summary = Summary()
        self.standing: Standing | None = None

    def update(self, standing: Standing) -> None:
        is_news = self.standing is None or standing.version != self.standing.version
        self.standing, self.summary = standing, standing.summary
        if is_news:
            self.reload()

    def go_to(self, place: Place) -> None:
        self.select((place.kind, place.number))
