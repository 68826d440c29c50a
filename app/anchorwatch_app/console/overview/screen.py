"""The overview screen."""

import contextlib
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

from anchorwatch.ledger.claims.contradictions import acknowledge_claims
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import plural
from anchorwatch.monitor.attention import Activity, Entry, Marks, News, span
from anchorwatch.monitor.attention.surveying import one_for_each_run
from anchorwatch.session.adoption import session_state
from anchorwatch.store.sessions import Store
from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import GOOD, INFO, MUTED, WARN
from anchorwatch_app.console.overview.lines import SessionLine, column_titles, lines_of
from anchorwatch_app.console.overview.session_page import session_page
from anchorwatch_app.console.overview.surveyor import Survey
from anchorwatch_app.console.requests import AdoptSession, OpenSession
from anchorwatch_app.console.widgets.bars import Bar, KeyBar
from anchorwatch_app.console.widgets.browser import Browser
from anchorwatch_app.console.widgets.cells import joined, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import (
    BlankLine,
    Page,
    Paragraph,
)
from anchorwatch_plugin.hosts.registry import HOST_NAMES


class SessionsView(Browser[SessionLine]):
    BINDINGS = bind("adopt", "acknowledge_all")
    ROW_HEIGHT = 2
    ABOUT = (
        "Every session, those that need you first. At the right of each: ✗ unacknowledged divergences, ★ plan items "
        "verified, and a chart of its last hour of activity."
    )

    def __init__(self, store: Store, read_only: bool) -> None:
        super().__init__()
        self._store, self._read_only = store, read_only
        self._titles = Bar(id="columns")
        self.entries: Sequence[Entry] = ()
        self.is_partial = False
        self._provisional_first: str | None = None
        self._states: dict[tuple[str, int], str] = {}
        self._state_loader, self._actor = Loader(self), Loader(self)

    def above_rows(self) -> list[Widget]:
        return [self._titles]

    def on_resize(self) -> None:
        titles = column_titles(self.size.width - 3)
        self._titles.display = bool(titles)
        self._titles.show(titles)

    def read(self, query: Query) -> Listing[SessionLine]:
        kept = {
            each.info.id: each
            for each in (self.entries if query else one_for_each_run(self.entries))
            if not query or query.admits(_searchable(each), each.attention.needs_operator)
        }
        return Listing(list(kept), lambda ids: {each: self._session_line(kept[each]) for each in ids})

    def listed(self) -> None:
        # A row that came first only for want of the older plans must not take the cursor down with it.
        if self._provisional_first and self.rows.selected_key == self._provisional_first:
            self.rows.move(0)
        self._provisional_first = next(iter(self.rows.listing.keys), None) if self.is_partial else None

    def draw(self, item: SessionLine, width: int) -> Sequence[Content]:
        return lines_of(item, width)

    def describe(self, item: SessionLine) -> Page:
        return session_page(item, self._store.find(item.entry.info.id))

    def describe_nothing(self) -> Page:
        page: Page = [
            Paragraph("No sessions yet.", "strong"),
            BlankLine(),
            Paragraph("Add the plugin to your agent's host, then start the agent as usual. It appears here at once."),
            BlankLine(),
        ]
        for host in HOST_NAMES:
            page.append(Paragraph(f"  anchorwatch install {host}", "info"))
        return [
            *page,
            BlankLine(),
            Paragraph("To see it work first, with no key and no host:"),
            BlankLine(),
            Paragraph("  anchorwatch demo", "info"),
        ]

    def tick(self) -> None:
        """Draw again only when an age on screen has moved on."""
        if any(each.age != self._session_line(each.entry).age for each in self.rows.in_sight()):
            self.reload()

    def forget_states(self) -> None:
        self._states.clear()

    def on_line_list_changed(self) -> None:
        # Judging the disk reads files, so it is done only for the rows in sight, and after they are drawn.
        dead = [each.entry for each in self.rows.in_sight() if not each.entry.attention.live]
        if unread := [each for each in dead if each.summary.phase != "ended" and _version(each) not in self._states]:
            self._state_loader.request(lambda: self._read_states(unread), lambda _: self.reload())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        entry = self.rows.selected.entry if self.rows.selected and not self._read_only else None
        if action == "adopt" and not (entry and _is_cut_off(entry)):
            return False
        if action == "acknowledge_all" and not (entry and (entry.summary.unacknowledged or entry.summary.contradicted)):
            return False
        return super().check_action(action, parameters)

    def action_open(self) -> None:
        self.post_message(OpenSession(self.rows.selected_key))

    def action_adopt(self) -> None:
        self.post_message(AdoptSession(self.rows.selected_key))

    def action_acknowledge_all(self) -> None:
        if not (shown := self.rows.selected):
            return

        def acknowledge() -> None:
            log, seen = self._store.session(shown.entry.info.id), shown.entry.summary
            log.acknowledge(range(seen.last_anchor + 1))
            acknowledge_claims(log, list(seen.contradicted))

        self._actor.request(acknowledge)

    def _session_line(self, entry: Entry) -> SessionLine:
        age = now_ms() - entry.attention.since
        state = "live" if entry.attention.live else self._states.get(_version(entry), "")
        return SessionLine(entry, span(age) if age >= 60_000 else "<1m", state)

    def _read_states(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._states[_version(entry)] = ""  # If it cannot be read, that is said once.
            log = self._store.session(entry.info.id)
            self._states[_version(entry)] = "adopted" if entry.summary.adopted else session_state(log)


class OverviewScreen(Screen[None]):
    AUTO_FOCUS = "LineList"

    def __init__(self, store: Store, *, read_only: bool, workspace: str = "") -> None:
        super().__init__()
        self.view = SessionsView(store, read_only)
        self._store, self._read_only, self._workspace = store, read_only, workspace
        self._title, self._news, self._banner = Bar(id="title"), Static(id="news"), Bar(id="banner")
        self._banner.display = self._news.display = False
        self._keys = KeyBar()

    def compose(self) -> ComposeResult:
        yield from (self._title, self._news, self._banner, self.view, self._keys)

    def show(self, found: Survey) -> None:
        self.view.entries = [each for each in found.entries if self._workspace in ("", each.info.workspace)]
        self.view.is_partial = found.partial
        self.view.reload()
        news = News(*map(sum, zip(*(each.news for each in self.view.entries), strict=True)))
        self._news.display = bool(self.view.entries)
        self._news.update(words("Since you last looked: ", MUTED) + words(str(news)))
        self._banner.display = bool(found.problems)
        more = f" (and {len(found.problems) - 1} more)" if len(found.problems) > 1 else ""
        self._banner.show(words(found.problems[0] if found.problems else "", WARN), words(more))

    def on_unmount(self) -> None:
        if not self._read_only:
            with contextlib.suppress(OSError, AnchorwatchError):  # Losing a mark only makes old news look new.
                Marks(self._store).mark((each.summary for each in self.view.entries if each.news), opened=False)

    def on_screen_resume(self) -> None:
        self.view.forget_states()

    def on_browser_changed(self) -> None:
        entries = one_for_each_run(self.view.entries)
        needing = sum(each.attention.needs_operator for each in entries)
        live = sum(each.attention.live for each in entries)
        need = words(f"{needing} {'needs' if needing == 1 else 'need'} you", f"bold {WARN}") if needing else None
        counts = [words(plural(len(entries), "session")), words(f"{live} live", GOOD) if live else None]
        calm = words("…" if self.view.is_partial else "none needs you", MUTED) if entries else None
        left = words("anchorwatch  ", f"bold {INFO}") + joined([need or calm, *counts])
        self._title.show(left, joined([self.view.status(), words("read-only" if self._read_only else "", MUTED)]))
        self._keys.update_keys()


def _is_cut_off(entry: Entry) -> bool:
    return not entry.attention.live and entry.attention.activity is not Activity.ENDED


def _version(entry: Entry) -> tuple[str, int]:
    return entry.info.id, entry.summary.revision


def _searchable(entry: Entry) -> str:
    info, attention = entry.info, entry.attention
    return " ".join((info.id, info.host, info.workspace, entry.summary.request, attention.activity, *attention.reasons))
