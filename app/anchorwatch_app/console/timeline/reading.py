"""Reading the timeline from a session's index. All of this runs in workers."""

import functools
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from anchorwatch.model.event_data import TodoData
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.model.todos import Todo
from anchorwatch.session.importing.reads import ImportedReads
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import Row
from anchorwatch_app.console.standing import Subject
from anchorwatch_app.console.timeline.outlining import Outliner
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.query import Query, anchor_named
from anchorwatch_app.views.document import Page
from anchorwatch_app.views.markdown import markdown_page
from anchorwatch_app.views.row_reading import EntryReader
from anchorwatch_app.views.rows import Entry

_FIRST_MATCHES, _MOST_READS = 200, 500
_BLOCKS_AT_EACH_END = 24


class Shown(NamedTuple):
    """A row as the list has it."""

    entry: Entry
    message: Page | None = None
    """What the agent wrote. Of a long message, the start and the end."""
    reads: tuple[Row, ...] = ()
    """The run of reads that is folded into it."""
    folded: int | None = None
    """How many actions lie under it, if it heads a turn or a subagent that is folded."""
    todos: tuple[Todo, ...] = ()
    """Only the latest list is shown whole."""
    is_first: bool = False

    @property
    def row(self) -> Row:
        return self.entry.row


class TimelineReader:
    def __init__(self, subject: Subject) -> None:
        self._timeline, self._entries = subject.timeline, EntryReader(subject)
        reads = ImportedReads(subject) if isinstance(subject, SessionLog) and subject.info.is_imported else None
        self.outliner = Outliner(subject.timeline, reads)
        self._mutex = threading.Lock()
        self._scanned: tuple[Query, int, int, list[int]] = Query(), 0, 0, []

    def listing(self, summary: Summary, query: Query) -> Listing[Shown]:
        if not query and self.outliner.is_far_behind(summary):
            return self.latest(summary)
        order = self.outliner.order(summary)
        if query:
            silent = set(self.outliner.silent())
            return Listing([seq for seq in self._matches(summary, query) if seq not in silent], self._unfolded)
        return Listing(order, functools.partial(self._folded, summary, order[:1]), stand_in=self.outliner.stand_in)

    def latest(self, summary: Summary) -> Listing[Shown]:
        """A screenful from the end, to show while the rest is arranged."""
        return Listing(self.outliner.latest(summary), functools.partial(self._folded, summary, ()), partial=True)

    def row_filter(self, query: Query) -> RowFilter:
        terms = [(word if (number := anchor_named(word)) is None else number, wanted) for word, wanted in query.terms]
        return RowFilter(terms=terms, trouble_only=query.trouble_only, not_seqs=self.outliner.silent())

    def latest_matches(self, query: Query) -> Listing[Shown]:
        """A screenful from the end, to show while the rest is found."""
        found = self._timeline.search.latest_matches(self.row_filter(query), _FIRST_MATCHES)
        return Listing(found, self._unfolded, partial=len(found) == _FIRST_MATCHES)

    def unfold_to(self, seq: int) -> None:
        while head := self.outliner.around(seq).hidden_by.get(seq):
            self.outliner.toggle([head])

    def fold(self, seq: int) -> int:
        """Fold or unfold the nearest thing that the row belongs to. Returns that thing's first row."""
        outline = self.outliner.around(seq)
        own = [seq] if seq in outline.groups else []
        holding = [head for head, rows in (*outline.reads.items(), *outline.groups.items()) if seq in rows]
        prompts = self._timeline.search.of_kind(EventKind.PROMPT)
        turn = prompts[: bisect_right(prompts, seq)][-1:]
        is_turn_folded = bool(self.outliner.toggled.intersection(turn))
        heads = (turn if is_turn_folded else [*own, *holding, *turn])[:1]
        self.outliner.toggle(heads)
        return heads[0] if heads else seq

    def fold_all_turns(self) -> None:
        """Or, if any is folded, open them all."""
        prompts = set(self._timeline.search.of_kind(EventKind.PROMPT))
        self.outliner.toggle(prompts & self.outliner.toggled or prompts)

    def _matches(self, summary: Summary, query: Query) -> list[int]:
        """Only rows that are new, or were still open, are scanned again for the same query."""
        with self._mutex:
            earlier, revision, start, found = self._scanned
            if earlier != query or summary.revision < revision:
                start, found = 0, []
            first_open = self._timeline.search.anchor(min(summary.open)) if summary.open else None
            found = found[: bisect_left(found, start)] + self._timeline.search.matches(self.row_filter(query), start)
            self._scanned = query, summary.revision, first_open or summary.rows + 1, found
            return found

    def _unfolded(self, seqs: Sequence[int]) -> dict[int, Shown]:
        found = {}
        for entry in map(self._entries.entry, self._timeline.rows(RowFilter(seqs=seqs))):
            said = entry.event if entry.row.kind in (EventKind.MESSAGE, EventKind.TURN_END) else None
            found[entry.row.seq] = Shown(entry, _both_ends_of(said.text) if said else None, is_first=True)
        return found

    def _folded(self, summary: Summary, first: Sequence[int], seqs: Sequence[int]) -> dict[int, Shown]:
        found, toggled = self._unfolded(seqs), self.outliner.toggled
        for seq, shown in found.items():
            outline, todos = self.outliner.around(seq), shown.entry.data(TodoData).todos
            reads = outline.reads.get(seq, [])[:_MOST_READS] if seq not in toggled else []
            found[seq] = shown._replace(
                reads=tuple(self._timeline.rows(RowFilter(seqs=reads))) if reads else (),
                folded=self._actions_under(shown.row, summary) if seq in toggled and seq not in outline.reads else None,
                todos=todos if todos == summary.todos else (),
                is_first=seq in first,
            )
        return found

    def _actions_under(self, head: Row, summary: Summary) -> int:
        if head.kind != EventKind.PROMPT:
            members = self.outliner.around(head.seq).groups.get(head.seq, [])
            return len(self._timeline.search.matches(RowFilter(kind="anchor", seqs=members), head.seq))
        following = self._timeline.rows(RowFilter(kind=EventKind.PROMPT, after_seq=head.seq), limit=1)
        return (following[0].anchor if following else summary.last_anchor) - head.anchor


@functools.lru_cache(256)
def _both_ends_of(message: str) -> Page:
    page = markdown_page(message)
    del page[_BLOCKS_AT_EACH_END:-_BLOCKS_AT_EACH_END]
    return page
