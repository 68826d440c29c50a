"""Finding a text in the prompts, messages, commands and paths of every session.

Each session has a cache of its words, which is read through: unlike an index of words, that also finds a part of a
word, and Chinese or Japanese of any length.
"""

import bisect
import contextlib
import heapq
import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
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
from anchorwatch.store.names import folder_name

if TYPE_CHECKING:
    from anchorwatch.store.sessions import SessionLog, Store

Kind = Literal["prompt", "message", "command", "path"]
SHOWN = 50
_FILE = "search.cache"
_SOURCES = ("events.jsonl", "conversation.jsonl", "anchors", "anchors.pack")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys((EventKind.PROMPT, EventKind.SAID), "prompt"),
    **dict.fromkeys((EventKind.MESSAGE, EventKind.SUBAGENT, EventKind.TURN_END), "message"),
    EventKind.READ: "path",
}
_BEFORE, _LONGEST = 60, 240
_CHECK_BYTES = 8
_LAYOUT = "anchorwatch search 1"
"""It keys the checksum, so a cache with another layout counts as damaged."""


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
    last_anchor: int
    settled: int
    """So many entries, from the first, are of the anchors up to `last_anchor`. Those can no longer change."""


def search(
    store: "Store",
    text: str,
    *,
    limit: int | None = SHOWN,
    among: Collection[str] | None = None,
    kind: Kind | None = None,
    problems: list[str] | None = None,
) -> Matches:
    """Letter case, the width of characters and runs of spaces do not count. `among` are sessions' ids."""
    if not (wanted := fold(text)):
        raise BadRequest("There is nothing to search for. Give some text.")
    newest: list[tuple[int, str, int, str, bytes]] = []
    total = sessions = 0
    for cache in _caches(store, among, problems):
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


def write_search_cache(folder: Path, session: str, workspace: str, records: Sequence[Anchor | Event]) -> None:
    """For one who has all the session's records at hand."""
    cache = _Cache(_stamp(str(folder)), printable(session), printable(workspace), [], b"", [], 0, 0)
    _add_anchors(cache, (each for each in records if isinstance(each, Anchor)))
    _add_events(cache, (each for each in records if isinstance(each, Event)))
    _save(folder, cache)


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


def _caches(store: "Store", among: Collection[str] | None, problems: list[str] | None) -> Iterator[_Cache]:
    root = str(store.sessions_dir)
    for name in store.session_folders() if among is None else map(folder_name, among):
        folder = f"{root}/{name}"
        stamp = _stamp(folder)
        cache = _load(folder)
        if cache and cache.stamp == stamp:
            yield cache
            continue
        try:
            yield _caught_up(store.session_in_folder(name), cache, stamp)
        except (StoreError, OSError) as error:
            if problems is not None:
                problems.append(str(error))


def _stamp(folder: str) -> str:
    parts = []
    for name in _SOURCES:
        with contextlib.suppress(OSError):
            status = os.stat(f"{folder}/{name}")
            parts.append(f"{status.st_mtime_ns}:{status.st_size}:{status.st_nlink}")
    return " ".join(parts)


def _caught_up(log: "SessionLog", earlier: _Cache | None, stamp: str) -> _Cache:
    """Anchors are the slow part, so only the new ones are read."""
    summary = log.summary()
    stamp = "open" if summary.open else stamp  # An action that is under way has yet to show its changes.
    cache = _Cache(stamp, printable(log.id), printable(log.workspace), [], b"", [], 0, 0)
    if earlier and not log.info.is_imported:
        cache.last_anchor, cache.settled = earlier.last_anchor, (kept := earlier.settled)
        cache.times, cache.entries = earlier.times[:kept], earlier.entries[:kept]
        cache.folded = b"".join(earlier.folded.splitlines(keepends=True)[:kept])
    _add_anchors(cache, log.timeline.anchors(cache.last_anchor))
    _add_events(cache, log.timeline.events(*_KINDS))
    _save(log.dir, cache)
    return cache


def _add_anchors(cache: _Cache, anchors: Iterable[Anchor]) -> None:
    lines, is_settled = list[str](), True
    for anchor in anchors:
        for kind, text in _words_of(anchor):
            _add(cache, lines, anchor.pre.at if anchor.pre else 0, kind, anchor.number, text)
        if is_settled := is_settled and anchor.verdict is not None:
            cache.last_anchor, cache.settled = anchor.number, len(cache.entries)
    cache.folded += "".join(lines).encode()


def _add_events(cache: _Cache, events: Iterable[Event]) -> None:
    lines, latest = list[str](), dict[str | None, str]()
    for event in events:
        if (kind := _KINDS.get(event.kind)) is None:
            continue
        # A closing message is also on record as the agent's latest words.
        if kind != "message" or latest.get(event.agent) != event.text:
            is_search = kind == "path" and event.text.startswith("{")
            _add(cache, lines, event.ts, "command" if is_search else kind, event.after, event.text)
        latest[event.agent] = event.text
    cache.folded += "".join(lines).encode()


def _add(cache: _Cache, lines: list[str], at: int, kind: Kind, anchor: int, text: str) -> None:
    if line := " ".join(printable(text).split()):
        lines.append(f"{_folded(line)}\n")
        cache.times.append(at)
        cache.entries.append(msgspec.Raw(msgspec.msgpack.encode(_Entry(kind, anchor, line))))


def _words_of(anchor: Anchor) -> Iterator[tuple[Kind, str]]:
    if (intent := anchor.intent) is None:
        return
    paths = [each.path for each in intent.targets] + [each.path for each in anchor.changes if each.is_work]
    if intent.kind != "files":
        yield "command", intent.command or f"{intent.tool} {intent.summary}"
    elif not paths:  # It was imported.
        paths = [intent.summary]
    yield from (("path", path) for path in dict.fromkeys(paths))


def _checksum(content: bytes | memoryview) -> bytes:
    return blake3(content, derive_key_context=_LAYOUT).digest(_CHECK_BYTES)


def _load(folder: str) -> _Cache | None:
    with contextlib.suppress(OSError, msgspec.DecodeError), open(f"{folder}/{_FILE}", "rb", buffering=0) as stream:
        content = memoryview(stream.read())
        if _checksum(content[_CHECK_BYTES:]) == content[:_CHECK_BYTES]:
            return msgspec.msgpack.decode(content[_CHECK_BYTES:], type=_Cache)
    return None


def _save(folder: Path, cache: _Cache) -> None:
    content = msgspec.msgpack.encode(cache)
    with contextlib.suppress(OSError):  # A full or read-only store can still be searched.
        durable.write_file(folder / _FILE, _checksum(content) + content, sync=False)
