"""What `link.mjs` leaves in the spool while it has no server."""

import msgspec

from anchorwatch.model.records import Natural, Record
from anchorwatch.model.text import one_line, plural
from anchorwatch.session.spool import Spooled


class Gap(Record, frozen=True):
    """It lies there until its session has a server again."""

    session: str
    reason: str
    since: Natural = 0
    missed: Natural = 1
    prompt: str = ""

    def describe(self, host_title: str) -> str:
        lost = "supervision was broken off"
        if self.missed:
            lost = f"{plural(self.missed, 'event')} of {host_title} went unrecorded"
        return f"{lost}: {one_line(self.reason, 400)}"


def gap_in(spooled: Spooled, host: str) -> Gap | None:
    """None if another host left it."""
    return msgspec.convert(spooled.event | {"reason": spooled.reason}, Gap) if spooled.host == host else None
