"""Finding a timeline, reading it in pages, and then as it grows."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from anchorwatch.ledger import Round, read_run
from anchorwatch.model.errors import BadRequest, UnknownSession
from anchorwatch.store.foreign import ForeignFolder, is_folder, open_folder
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.timeline import Row

Source = SessionLog | ForeignFolder
_PAGE = 500
_POLL_SECONDS = 0.2


def open_source(name: str) -> Source:
    """A session comes first, so that a folder which shares its name does not hide it."""
    store = Store()
    if store.find(name) or name in ("", "last") or not is_folder(name) or store.sessions_in(os.path.realpath(name)):
        return store.session(name)
    with contextlib.suppress(BadRequest, OSError):
        if os.listdir(os.path.expanduser(name)):
            return open_folder(name)
    try:
        return store.session(name)
    except UnknownSession:
        return open_folder(name)  # An empty tree, or an error that says what it is not.


def read_pages(source: Source, wanted: RowFilter, *, last: int | None, follow: bool) -> Iterator[list[Row]]:
    """With `follow`, until the session ends; an action that is open then comes once, when it has its verdict."""
    summary = source.summary()
    done = 0
    if last is not None:
        latest = source.timeline.rows(replace(wanted, up_to_seq=summary.rows), limit=last, newest_first=True)
        done = latest[-1].seq - 1 if latest else summary.rows
    awaited: set[int] = set()
    while True:
        following = follow and summary.phase != "ended"
        still_open = set(summary.open) if following else set()
        # The index is shared, and may be ahead of `summary`. What was open then counts as open for this pass.
        if closed := awaited - still_open:
            yield source.timeline.rows(replace(wanted, anchors=closed))
        awaited = still_open
        while page := source.timeline.rows(replace(wanted, after_seq=done, up_to_seq=summary.rows), limit=_PAGE):
            yield [row for row in page if not (row.kind == "anchor" and row.anchor in still_open)]
            done = page[-1].seq
        done = summary.rows
        if not following:
            return
        time.sleep(_POLL_SECONDS)
        summary = source.summary()


def read_rounds(run: Path, *, follow: bool) -> Iterator[Round | str]:
    """A foreign run's rounds and warnings. With `follow`, for ever: the format has no end."""
    rounds_given: dict[int, Round] = {}
    warnings_given: set[str] = set()
    size = -1
    while True:
        if size != (size := (run / "ledger.jsonl").stat().st_size):
            _, rounds, warnings = read_run(run)
            for each in rounds:
                # A round that has only begun reads as interrupted, and may yet finish.
                if rounds_given.get(each.round) != each and not (follow and each.interrupted):
                    rounds_given[each.round] = each
                    yield each
            yield from (warning for warning in warnings if warning not in warnings_given)
            warnings_given.update(warnings)
        if not follow:
            return
        time.sleep(_POLL_SECONDS)
