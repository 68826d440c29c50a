"""Finding a text in the prompts, messages, commands and paths of every session.

Each session has a cache of its words, which is read through: unlike an index of words, that also finds a part of a
word, and Chinese or Japanese of any length.
"""

import bisect
import contextlib
import heapq
import itertools
import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec
from blake3 import blake3
from msgspec import Struct

from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.model.records import Anchor
from anchorwatch.model.text import printable
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store import durable

if TYPE_CHECKING:
    from anchorwatch.store.sessions import Store

Kind = Literal["prompt", "message", "command", "path"]
SHOWN = 50
_FILE, _VERSION = "search.cache", 1
_SOURCES = ("events.jsonl", "anchors", "anchors.pack")
_KINDS: dict[str, Kind] = {EventKind.PROMPT: "prompt", EventKind.SAID: "prompt", EventKind.TURN_END: "message"}
_BEFORE, _LONGEST = 60, 240
_CHECK_BYTES = 8


class Hit(Struct, frozen=True):
    session: str
    at: int
    kind: Kind
    text: str
    """On one line and safe to print. Of a long one, the part around the match."""
    anchor: int
    """The action itself, or for a prompt or a message the latest one before it."""
    workspace: str


class Matches(NamedTuple):
    hits: list[Hit]
    """Newest first."""
    total: int
    sessions: int


class _Entry(Struct, array_like=True, gc=False):
    kind: Kind
    anchor: int
    text: str


class _Cache(Struct, array_like=True):
    stamp: str
    session: str
    workspace: str
    times: list[int]
    folded: bytes
    """A line for each entry."""
    entries: list[msgspec.Raw]


def search(
    store: "Store",
    text: str,
    *,
    limit: int | None = SHOWN,
    workspace: str | None = None,
    kind: Kind | None = None,
    problems: list[str] | None = None,
) -> Matches:
    """Letter case, the width of characters and runs of spaces do not count. `workspace` takes in those below it."""
    if not (wanted := fold(text)):
        raise BadRequest("There is nothing to search for. Give some text.")
    newest: list[tuple[int, str, int, str, bytes]] = []
    total = sessions = 0
    for cache in _caches(store, problems):
        if workspace and not Path(cache.workspace).is_relative_to(workspace):
            continue
        places = list(_lines_with(wanted.encode(), cache.folded))
        places = [each for each in places if _entry(cache.entries[each]).kind == kind] if kind else places
        total, sessions = total + len(places), sessions + bool(places)
        for place in places:
            if limit is None or len(newest) < limit or (newest and cache.times[place] >= newest[0][0]):
                found = cache.times[place], cache.session, place, cache.workspace, bytes(cache.entries[place])
                (heapq.heappushpop if len(newest) == limit else heapq.heappush)(newest, found)
    hits = []
    for at, session, _, folder, raw in sorted(newest, reverse=True):
        entry = _entry(raw)
        hits.append(Hit(session, at, entry.kind, _excerpt(entry.text, wanted), entry.anchor, folder))
    return Matches(hits, total, sessions)


def fold(text: str) -> str:
    return _folded(" ".join(printable(text).split()))


def write_search_cache(folder: Path, session: str, workspace: str, records: Iterable[Anchor | Event]) -> None:
    """For one who has all the session's records at hand."""
    _save(folder, _cache_of(_stamp(str(folder)), session, workspace, records))


def _folded(line: str) -> str:
    return line.lower() if line.isascii() else unicodedata.normalize("NFKC", line).casefold()


def _entry(raw: bytes | msgspec.Raw) -> _Entry:
    return msgspec.msgpack.decode(raw, type=_Entry)


def _lines_with(wanted: bytes, lines: bytes) -> Iterator[int]:
    number = start = 0
    while (found := lines.find(wanted, start)) >= 0:
        number += lines.count(b"\n", start, found)
        yield number
        start = lines.index(b"\n", found)


def _excerpt(text: str, wanted: str) -> str:
    if len(text) <= _LONGEST:
        return text
    # Folding can change a text's length, so the match is placed by how much of the text comes before it.
    found = _folded(text).find(wanted)
    place = bisect.bisect_left(range(len(text)), found, key=lambda end: len(_folded(text[:end])))
    start = max(0, place - _BEFORE)
    end = start + _LONGEST
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def _caches(store: "Store", problems: list[str] | None) -> Iterator[_Cache]:
    root = str(store.sessions_dir)
    for name in store.session_folders():
        folder = f"{root}/{name}"
        stamp = _stamp(folder)
        if (cache := _load(folder)) and cache.stamp == stamp:
            yield cache
            continue
        try:
            yield _rebuilt(store, name, stamp)
        except (StoreError, OSError) as error:
            if problems is not None:
                problems.append(str(error))


def _stamp(folder: str) -> str:
    parts = [str(_VERSION)]
    for name in _SOURCES:
        with contextlib.suppress(OSError):
            status = os.stat(f"{folder}/{name}")
            parts.append(f"{status.st_mtime_ns}:{status.st_size}:{status.st_nlink}")
    return " ".join(parts)


def _rebuilt(store: "Store", name: str, stamp: str) -> _Cache:
    log = store.session_in_folder(name)
    is_settled = not log.summary().open  # An action that is under way has yet to show its changes.
    records: Iterable[Anchor | Event] = itertools.chain(log.timeline.events(*_KINDS), log.timeline.anchors())
    cache = _cache_of(stamp if is_settled else "", log.id, log.workspace, records)
    _save(log.dir, cache)
    return cache


def _cache_of(stamp: str, session: str, workspace: str, records: Iterable[Anchor | Event]) -> _Cache:
    times, folded, entries = [], [], []
    for at, kind, anchor, text in (each for record in records for each in _words_of(record)):
        if line := " ".join(printable(text).split()):
            times.append(at)
            folded.append(_folded(line))
            entries.append(msgspec.Raw(msgspec.msgpack.encode(_Entry(kind, anchor, line))))
    return _Cache(stamp, printable(session), printable(workspace), times, "\n".join([*folded, ""]).encode(), entries)


def _words_of(record: Anchor | Event) -> Iterator[tuple[int, Kind, int, str]]:
    if isinstance(record, Event):
        if kind := _KINDS.get(record.kind):
            yield record.ts, kind, record.after, record.text
    elif (intent := record.intent) and record.pre:
        paths = [each.path for each in intent.targets] + [each.path for each in record.changes if each.is_work]
        if intent.kind == "files" and not paths:  # It was imported.
            paths = [intent.summary]
        elif intent.kind != "files":
            yield record.pre.at, "command", record.number, intent.command or f"{intent.tool} {intent.summary}"
        yield from ((record.pre.at, "path", record.number, path) for path in dict.fromkeys(paths))


def _load(folder: str) -> _Cache | None:
    with contextlib.suppress(OSError, msgspec.DecodeError), open(f"{folder}/{_FILE}", "rb", buffering=0) as stream:
        content = memoryview(stream.read())
        if blake3(content[_CHECK_BYTES:]).digest(_CHECK_BYTES) == content[:_CHECK_BYTES]:
            return msgspec.msgpack.decode(content[_CHECK_BYTES:], type=_Cache)
    return None


def _save(folder: Path, cache: _Cache) -> None:
    content = msgspec.msgpack.encode(cache)
    with contextlib.suppress(OSError):  # A full or read-only store can still be searched.
        durable.write_file(folder / _FILE, blake3(content).digest(_CHECK_BYTES) + content, sync=False)
