"""Why changes may be missing from a session's records."""

from typing import NamedTuple

from anchorwatch.ledger.ledger import Ledger
from anchorwatch.model.text import plural
from anchorwatch.store.sessions import SessionLog

_GAPS_NAMED = 5


class Damage(NamedTuple):
    session: str
    records: int

    def __str__(self) -> str:
        return (
            f"Session {self.session} has {plural(self.records, 'damaged record')}, so some changes may be missing here."
        )


class Gaps(NamedTuple):
    session: str
    anchors: list[int]
    """Those during which something could not be seen."""

    def __str__(self) -> str:
        named = [f"#{number}" for number in self.anchors[:_GAPS_NAMED]]
        if len(self.anchors) > _GAPS_NAMED:
            named.append("…")
        unseen = f"Not everything was seen during {', '.join(named)}"
        return f"{unseen}, so some changes of session {self.session} may be missing here."


def damage_in(log: SessionLog) -> list[Damage | Gaps]:
    """Why changes may be missing from the records of this session and of those that it continues."""
    found: list[Damage | Gaps] = []
    for each in Ledger(log).lineage():
        if records := each.summary().damaged:
            found.append(Damage(each.id, records))
        if anchors := each.timeline.gaps():
            found.append(Gaps(each.id, anchors))
    return found
