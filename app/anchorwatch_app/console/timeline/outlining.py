"""The outline of a whole session. Only its latest rows are arranged again as it grows."""

import threading
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.importing.reads import ImportedReads
from anchorwatch.store.timeline import Timeline
from anchorwatch.store.timeline_search import Sketch
from anchorwatch_app.views.outline import Outline, arrange, as_written

_CHUNK, _MARGIN = 1000, 200


class _Chunk(NamedTuple):
    after: int
    up_to: int
    turn: int
    """The prompt of the turn that it begins in."""
    outline: Outline


class Outliner:
    def __init__(self, timeline: Timeline, imported_reads: ImportedReads | None = None) -> None:
        self._imported_reads = imported_reads
        self._search, self._mutex = timeline.search, threading.Lock()
        self._settled: list[_Chunk] = []
        self._settled_order: list[int] = []
        self._tail = _Chunk(0, 0, 0, Outline())
        self._revision = 0
        self.toggled: frozenset[int] = frozenset()

    def is_far_behind(self, summary: Summary) -> bool:
        return not self._tail.up_to and summary.rows > 2 * _CHUNK

    def latest(self, summary: Summary, rows: int = _MARGIN) -> list[int]:
        """The order of the last rows alone, for a first screen."""
        with self._mutex:
            self._tail = self._arranged(max(0, summary.rows - rows), summary.rows, 0)
            return self._tail.outline.order

    def order(self, summary: Summary) -> list[int]:
        with self._mutex:
            if summary.revision < self._revision:  # The index was rebuilt, and may have numbered the rows anew.
                self._settled, self._settled_order = [], []
            self._revision = summary.revision
            first_open = self._search.anchor(min(summary.open)) if summary.open else None
            self._settle(min(summary.rows, first_open or summary.rows))
            after, turn = self._frontier()
            self._tail = self._arranged(after, summary.rows, turn)
            return self._settled_order + self._tail.outline.order

    def toggle(self, heads: Collection[int]) -> None:
        with self._mutex:
            self.toggled ^= frozenset(heads)
            for place, chunk in enumerate(self._settled):
                if chunk.turn in heads or any(chunk.after < head <= chunk.up_to for head in heads):
                    self._settled[place] = self._arranged(chunk.after, chunk.up_to, chunk.turn)
            self._settled_order = [seq for chunk in self._settled for seq in chunk.outline.order]
            self._tail = self._arranged(*self._tail[:3])

    def around(self, seq: int) -> Outline:
        return next((chunk.outline for chunk in self._chunks() if chunk.after < seq <= chunk.up_to), Outline())

    def silent(self) -> list[int]:
        return [seq for chunk in self._chunks() for seq in chunk.outline.silent]

    def stand_in(self, seq: int) -> int | None:
        outline = self.around(seq)
        if seq in outline.silent:
            return min((each for each in outline.order if each > seq), default=None) or max(outline.order, default=None)
        return outline.hidden_by.get(seq)

    def _chunks(self) -> Iterator[_Chunk]:
        yield self._tail
        yield from reversed(self._settled)

    def _frontier(self) -> tuple[int, int]:
        return (self._settled[-1].up_to, self._settled[-1].outline.turn) if self._settled else (0, 0)

    def _sketches(self, after: int, up_to: int) -> list[Sketch]:
        rows = self._search.sketches(after, up_to)
        if self._imported_reads is None:
            return rows
        reads = self._imported_reads.among([row.anchor for row in rows if row.kind == "anchor"])
        return [row._replace(role="read") if row.kind == "anchor" and row.anchor in reads else row for row in rows]

    def _arranged(self, after: int, up_to: int, turn: int) -> _Chunk:
        return _Chunk(after, up_to, turn, arrange(self._sketches(after, up_to), self.toggled, turn))

    def _settle(self, up_to: int) -> None:
        size = _CHUNK
        while (after := self._frontier()[0]) + size + _MARGIN <= up_to:
            rows, turn = self._sketches(after, after + size + _MARGIN), self._frontier()[1]
            if cut := _last_clean_break(rows):
                outline = arrange(rows[:cut], self.toggled, turn)
                self._settled.append(_Chunk(after, rows[cut - 1].seq, turn, outline))
                self._settled_order += outline.order
            size = _CHUNK if cut else size * 2


def _last_clean_break(rows: Sequence[Sketch]) -> int:
    """A place that no subagent, run of reads or late message crosses. 0 if there is none."""
    spans: dict[str, range] = {}
    for place, row in enumerate(rows):
        if row.agent:
            spans[row.agent] = range(spans[row.agent].start if row.agent in spans else place - 10, place + 1)
    for place in range(len(rows) - _MARGIN, _CHUNK // 4, -1):
        row = rows[place]
        begins_anew = row.kind == EventKind.PROMPT or (rows[place - 1].kind == "anchor" and not rows[place - 1].role)
        if begins_anew and not any(place in span for span in spans.values()):
            around = rows[place - 1 : place + _MARGIN]
            if as_written(around)[0] is around[0]:
                return place
    return 0
