"""What the bridge writes down, because it must be known even when there is no server."""

from pathlib import Path
from typing import TypeVar

import msgspec

from anchorwatch.model.errors import NewerFormat
from anchorwatch.model.records import Natural, Record
from anchorwatch.model.text import one_line, plural
from anchorwatch.session.spool import Spooled
from anchorwatch.store import codec

T = TypeVar("T")


class Load(Record, frozen=True):
    """The last time that DSH loaded the bridge."""

    at: Natural
    version: str = ""
    problem: str = ""
    """Why the server did not start."""


class Gap(Record, frozen=True):
    """It lies there until its session has a server again."""

    session: str
    since: Natural
    missed: Natural
    reason: str

    def __str__(self) -> str:
        lost = f"{plural(self.missed, 'event')} of DSH went unrecorded" if self.missed else "supervision was broken off"
        return f"{lost}: {one_line(self.reason, 400)}"


def last_load(bridge: Path) -> Load | None:
    return _read(bridge / "loaded.json", Load)


def gap_in(spooled: Spooled) -> Gap | None:
    """None if another host left it."""
    return msgspec.convert(spooled.event | {"reason": spooled.reason}, Gap) if spooled.host == "dsh" else None


def gaps_beside(bridge: Path) -> dict[Path, Gap]:
    """Where a bridge from 0.1.0 leaves them, oldest first."""
    found = {path: gap for path in bridge.glob("gap-*.json") if (gap := _read(path, Gap))}
    return dict(sorted(found.items(), key=lambda item: item[1].since))


def _read(path: Path, kind: type[T]) -> T | None:
    try:
        return codec.decode(path.read_bytes(), kind)
    except (OSError, codec.Damaged, NewerFormat):  # Another DSH may be half way through it.
        return None
