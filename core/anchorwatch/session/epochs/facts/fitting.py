"""Sections of text, fitted to a byte budget in a fixed order of worth."""

import bisect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from anchorwatch.model.text import one_line

CUT_MARK = " […cut]"
_SHORTEST_USEFUL_CUT = 16


class Rank(IntEnum):
    """What is kept first when not everything fits."""

    FIRST_PROMPT = 10
    LATEST_PROMPT = 20
    PROPOSAL = 25
    LEFT = 30
    CONTRADICTED = 35
    DIVERGENCES = 40
    VERIFIED = 50
    REJECTED = 60
    SUMMARY = 70
    INSTRUCTIONS = 75
    TAIL = 80
    STATE = 90
    OTHER_PROMPTS = 100
    FILES = 110


def size(text: str) -> int:
    return len(text.encode("utf-8", "replace"))


def bullet(text: str) -> str:
    """One line, so that no claim or file name can pose as a fact of its own."""
    return f"- {one_line(text, 2000)}"


def fenced(text: str) -> str:
    """The text word for word, inside a fence that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text}\n{fence}"


@dataclass(frozen=True)
class Section:
    """Sections are shown in the order given, and kept in the order of their `rank`."""

    name: str
    """What to call it when it is left out: "verified rounds"."""
    title: str
    entries: Sequence[str]
    rank: int
    show: Callable[[str], str] = bullet
    keep_last: bool = False
    """The last entries are worth most."""
    unlisted: int = 0
    """How many more there are that were not even fetched."""


class Fitted(NamedTuple):
    text: str
    left_out: tuple[str, ...] = ()


class _Kept(NamedTuple):
    shown: list[str]
    cut: bool = False


def fit(sections: Sequence[Section], budget: int | None = None, *, opening: str = "", whole: str = "") -> Fitted:
    """At most `budget` bytes of UTF-8. If anything is cut, the text says what, and names the file `whole`."""
    sections = [section for section in sections if section.entries]
    everything = [_Kept([section.show(entry) for entry in section.entries]) for section in sections]
    text = _join(opening, sections, everything, "")
    if budget is None or size(text) <= budget:
        return Fitted(text)
    if size(opening) > budget // 4:
        opening = ""
    # The closing note takes room, and its length depends on what then no longer fits.
    reserve = 0
    while True:
        kept = _choose(sections, everything, budget - size(opening) - reserve)
        left_out = tuple(filter(None, map(_loss, sections, kept)))
        note = _closing_note(left_out, whole, budget)
        if size(note) + 2 <= reserve:
            text = _join(opening, sections, kept, note)
            return Fitted(text if size(text) <= budget else "", left_out)
        reserve = size(note) + 2


def _choose(sections: Sequence[Section], everything: Sequence[_Kept], room: int) -> list[_Kept]:
    kept = [_Kept([]) for _ in sections]
    costs = [size(_render(*pair)) + 2 for pair in zip(sections, everything, strict=True)]
    waiting = sorted(range(len(sections)), key=lambda index: sections[index].rank)
    while waiting:
        index = waiting.pop(0)
        if costs[index] <= room:
            kept[index] = everything[index]
            room -= costs[index]
            continue
        # What has to be cut anyway leaves up to half its room to what the agent cannot go on without.
        waiting = [each for each in waiting if sections[each].rank <= Rank.DIVERGENCES]
        spared = min(sum(costs[each] for each in waiting), room // 2) if room > 400 else 0
        kept[index] = _part_of(sections[index], room - spared)
        room = room - size(_render(sections[index], kept[index])) - 2 if spared else 0
    return kept


def _part_of(section: Section, room: int) -> _Kept:
    room -= size(_render(section, _Kept([""]))) + 1
    shown: list[str] = []
    cut = False
    for entry in reversed(section.entries) if section.keep_last else section.entries:
        if size(text := section.show(entry)) >= room:
            if start := _start_of(entry, section.show, room - 1):
                shown.append(start)
                cut = True
            break
        shown.append(text)
        room -= size(text) + 1
    return _Kept(shown[::-1] if section.keep_last else shown, cut)


def _start_of(entry: str, show: Callable[[str], str], room: int) -> str:
    lengths = range(min(len(entry), max(room, 0)))
    length = bisect.bisect_right(lengths, room, key=lambda each: size(show(entry[:each] + CUT_MARK))) - 1
    return show(entry[:length] + CUT_MARK) if length >= _SHORTEST_USEFUL_CUT else ""


def _loss(section: Section, kept: _Kept) -> str:
    missing = len(section.entries) - len(kept.shown) + kept.cut
    if not missing:
        return ""
    if len(section.entries) == 1:
        return f"part of {section.name}" if kept.cut else section.name
    return f"{section.name} ({missing} of {len(section.entries)})"


def _closing_note(left_out: Sequence[str], whole: str, budget: int) -> str:
    where = f" The whole text is in {whole}" if whole else ""
    full = f"[Left out to fit: {'; '.join(left_out)}.{where}]"
    if size(full) <= budget // 2:
        return full
    return short if size(short := f"[Cut to fit.{where}]") <= budget * 2 // 3 else "[Cut to fit.]"


def _render(section: Section, kept: _Kept) -> str:
    if not kept.shown:
        return ""
    more = [f"(and {section.unlisted:,} more, not listed)"] if section.unlisted else []
    return "\n".join([f"## {section.title}", *kept.shown, *more])


def _join(opening: str, sections: Sequence[Section], kept: Sequence[_Kept], note: str) -> str:
    text = "\n\n".join(filter(None, [opening, *map(_render, sections, kept), note]))
    return text.encode("utf-8", "replace").decode()  # No host's JSON carries a lone surrogate to a model.
