"""What a lane asks of the folder that it works in."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from anchorwatch.ledger import PlanItem
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.store.sessions import SessionLog


class Refused(Exception):
    """Work that a round has verified cannot be delivered, for a reason that the agent can put right."""

    def __init__(self, reason: str, checks: Sequence[CheckResult] = (), *, is_its_doing: bool = True) -> None:
        super().__init__(reason)
        self.checks, self.is_its_doing = tuple(checks), is_its_doing


class Delivered(NamedTuple):
    commit: str = ""
    left_out: dict[str, str] = {}


class Place(Protocol):
    """Each step can be taken again after a kill."""

    def pick_up(self, item: PlanItem) -> None:
        """Put the verified work there, and on top of it whatever was shelved of this item."""

    def checking(self) -> contextlib.AbstractContextManager[None]:
        """Around a round, whose checks may leave files that are not the agent's."""

    def deliver(self, item: PlanItem, log: SessionLog, passed: Sequence[str]) -> Delivered:
        """Show that every check so far passes on what would be called verified. Raises Refused.

        `passed` are the checks that the item's round has just run there.
        """

    def settle(self) -> None:
        """Once the night's record has the delivery."""

    def shelve(self, item: PlanItem) -> None:
        """Take the item's work away, to where it can be had again."""

    def failures(self) -> list[CheckResult]:
        """Of all checks, on the verified work."""


def require_passes(results: Sequence[CheckResult], where: str, hint: str = "") -> None:
    if failed := [result for result in results if result.outcome != "passed"]:
        raise Refused(f"{where}, the check {failed[0].summary}{hint}", results)


def commit_message(item: PlanItem) -> str:
    subject = item.text if len(item.text) <= 72 else f"{item.text[:71].rstrip()}…"
    return subject if subject == item.text else f"{subject}\n\n{item.text}"
