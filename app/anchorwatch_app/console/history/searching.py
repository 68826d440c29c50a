"""Searching every session, and going to a match."""

import re
from functools import cached_property
from typing import NamedTuple

from textual.app import App
from textual.content import Content

from anchorwatch.history.search import Hit, Matches, search
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import plural
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import Store
from anchorwatch_app.console.dialogs.typing import TypingDialog, typed_in
from anchorwatch_app.console.look import ACCENT, INFO, MUTED, WARN
from anchorwatch_app.console.requests import OpenSession
from anchorwatch_app.console.widgets.browser import Browser
from anchorwatch_app.console.widgets.cells import clip, joined, time_of, words
from anchorwatch_app.console.widgets.line_list import Above, Lines, Listing
from anchorwatch_app.console.widgets.list_screen import ListScreen
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import Page, Paragraph
from anchorwatch_app.views.rows import arguments_in
from anchorwatch_app.views.sessions import session_line
from anchorwatch_app.views.text import project_name

_MOST_MATCHES, _ROWS_BETWEEN_ACTIONS = 1000, 2000
# A match is cut out of its message and put on one line, so no parser could read it.
_MARKS = re.compile(r"`+|(?<![\w/])\*\*(?!/)|(?<!/)\*\*(?![/\d])|(?<!\S)(?:#{2,6}|-{3,}|\|[-:| ]{3,}\|)(?!\S)")


class Match(NamedTuple):
    hit: Hit
    summary: Summary | None
    opens_group: bool


def ask_and_search(app: App[object], store: Store) -> None:
    def asked(answer: str | None) -> None:
        if text := typed_in(answer):
            app.push_screen(ListScreen("Search", text, Matching(store, text)))

    page: Page = [Paragraph("In the prompts, messages, commands and paths of every session.", "muted")]
    app.push_screen(TypingDialog("Search every session", "Search", page, hint="Text to find"), asked)


class Matching(Browser[Match]):
    SHRINKS = HAS_TROUBLE = False
    DEFAULT_CLASSES = "-long-list"
    ABOUT = "What holds the text, by session, the newest first. Open a match to see it on its session's timeline."

    def __init__(self, store: Store, text: str) -> None:
        super().__init__()
        self._store, self._text, self._totals = store, text, ""
        self._pattern = re.compile(re.escape(" ".join(text.split())), re.IGNORECASE)

    @cached_property
    def _found(self) -> Matches:
        return search(self._store, self._text, limit=_MOST_MATCHES)

    def read(self, query: Query) -> Listing[Match]:
        found, summaries = self._found, {each.info.id: each for each in self._store.summaries() if each.info}
        some = f"the newest {len(found.hits):,} of " if found.total > len(found.hits) else ""
        self._totals = f"{some}{plural(found.total, 'match', 'matches')} in {plural(found.sessions, 'session')}"
        sessions: dict[str, dict[int, Hit]] = {}
        for place, hit in enumerate(found.hits):
            if query.admits(f"{hit.kind} {hit.text} {hit.workspace}", is_trouble=True):
                sessions.setdefault(hit.session, {})[place] = hit
        return Listing.of(
            {
                place: Match(hit, summaries.get(name), place == next(iter(hits)))
                for name, hits in sessions.items()
                for place, hit in hits.items()
            }
        )

    def status(self) -> Content:
        return joined([super().status(), words(self._totals, MUTED)])

    def draw(self, item: Match, width: int) -> Lines:
        hit = item.hit
        start = words(f"{time_of(hit.at, '%m-%d %H:%M')}  {hit.kind:<8} ", MUTED)
        text, room = self._in_words(hit), width - start.cell_length
        if (found := self._pattern.search(text)) and words(text[: found.end()]).cell_length > room:
            text = "…" + text[max(0, found.start() - room // 6) :]
        marked = words(text)
        for found in self._pattern.finditer(marked.plain):
            marked = marked.stylize(f"bold {WARN}", *found.span())
        line = start + clip(marked, room)
        if not item.opens_group:
            return [line]
        about = [words(item.summary.branch, ACCENT), words(item.summary.request)] if item.summary else []
        return [Above(clip(joined([words(project_name(hit.workspace), f"bold {INFO}"), *about]), width)), line]

    def describe(self, item: Match) -> Page:
        return [
            Paragraph(session_line(item.summary) if item.summary else "", "muted"),
            Paragraph(self._in_words(item.hit)),
        ]

    def describe_nothing(self) -> Page:
        return [Paragraph("No session has that text.", "muted")]

    def action_open(self) -> None:
        if match := self.rows.selected:
            self.finder.request(
                lambda: self._row_of(match.hit), lambda seq: self.post_message(OpenSession(match.hit.session, seq))
            )

    def _in_words(self, hit: Hit) -> str:
        """Without Markdown's marks or JSON's, unless the match is among them."""
        if hit.kind == "message":
            bare = " ".join(_MARKS.sub("", hit.text).split())
            return bare if self._pattern.search(bare) else hit.text
        tool, _, rest = hit.text.partition(" ")
        values = ", ".join(value for _, value in arguments_in(rest)) if hit.kind == "command" else ""
        return f"{tool} {values}" if self._pattern.search(values) else hit.text

    def _row_of(self, hit: Hit) -> int | None:
        log = self._store.session(hit.session)
        log.summary()
        if hit.kind in ("prompt", "message"):
            later = log.timeline.rows(RowFilter(after_anchor=hit.anchor), limit=_ROWS_BETWEEN_ACTIONS)
            kinds = ("prompt", "said") if hit.kind == "prompt" else ("message", "turn-end", "subagent")
            if rows := [row.seq for row in later if row.at == hit.at and row.kind in kinds]:
                return rows[0]
        return log.timeline.search.anchor(hit.anchor)
