"""The order of the overview: by how soon a session wants you, and within that by project."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from anchorwatch.monitor.attention import Activity, Entry

_DAY_MS = 24 * 3600 * 1000
_NEED_GOES_STALE_MS = 3 * _DAY_MS
_ALWAYS_LISTED = 7


class Band(IntEnum):
    NEEDS_YOU_NOW = 0
    WORKING = 1
    NEEDS_YOU = 2
    RECENT = 3
    OLD = 4


class Arrangement(NamedTuple):
    listed: list[Entry]
    older: list[Entry]
    """Those that give way."""


def band_of(entry: Entry, now: int) -> Band:
    attention, age = entry.attention, now - max(entry.attention.since, entry.summary.last_at)
    if attention.live and attention.needs_operator:
        return Band.NEEDS_YOU_NOW
    if attention.live and attention.activity is not Activity.IDLE:
        return Band.WORKING
    if attention.needs_operator and age < _NEED_GOES_STALE_MS:
        return Band.NEEDS_YOU
    return Band.RECENT if attention.live or age < _DAY_MS else Band.OLD


def arranged(entries: Sequence[Entry], now: int, *, at_least: int) -> Arrangement:
    """`entries` has the most urgent first. A project may so be listed more than once, and never buries another."""
    ordered = sorted(((band_of(each, now), each) for each in entries), key=lambda each: each[0])
    room = max(_ALWAYS_LISTED, at_least, sum(band is not Band.OLD for band, _ in ordered))
    groups: dict[tuple[Band, str], list[Entry]] = {}
    for band, entry in ordered[:room]:
        groups.setdefault((band, entry.info.project), []).append(entry)
    return Arrangement([each for group in groups.values() for each in group], [each for _, each in ordered[room:]])
