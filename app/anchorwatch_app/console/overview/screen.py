"""The overview screen."""

import contextlib

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Static

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import plural
from anchorwatch.monitor.attention import Marks, News
from anchorwatch.monitor.attention.surveying import one_for_each_run
from anchorwatch.store.sessions import Store
from anchorwatch_app.console.look import GOOD, INFO, MUTED, WARN
from anchorwatch_app.console.overview.surveyor import Survey
from anchorwatch_app.console.overview.view import SessionsView
from anchorwatch_app.console.widgets.bars import Bar, KeyBar
from anchorwatch_app.console.widgets.cells import joined, words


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
        self.view.entries = [
            each for each in found.entries if self._workspace in ("", each.info.workspace, each.info.project)
        ]
        self.view.is_partial = found.partial
        self.view.reload()
        news = News(
            *map(sum, zip(*(each.news for each in self.view.entries if not each.info.is_imported), strict=True))
        )
        self._news.display = bool(news)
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
        self._keys.update_keys({"acknowledge_all": "", "search": "", **self.view.key_labels()})
