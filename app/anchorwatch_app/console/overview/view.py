"""The list of sessions, and what can be done to one without opening it."""

from collections.abc import Callable, Mapping, Sequence

from anchorwatch.model.clock import now_ms
from anchorwatch.model.text import for_you
from anchorwatch.monitor.attention import Activity, Entry, span
from anchorwatch.monitor.attention.clearing import clear_needs
from anchorwatch.monitor.attention.surveying import one_for_each_run
from anchorwatch.session.adoption import session_state
from anchorwatch.session.steering_state import held_calls
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.tmux import pane_of
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.dialogs.importing import ImportDialog
from anchorwatch_app.console.dialogs.saying import SayDialog, can_be_told
from anchorwatch_app.console.dialogs.steering import HeldDialog
from anchorwatch_app.console.history.files import ProjectFiles
from anchorwatch_app.console.history.searching import ask_and_search
from anchorwatch_app.console.keys import bind, key_for
from anchorwatch_app.console.overview.grouping import arranged
from anchorwatch_app.console.overview.lines import OlderSessions, SessionLine, lines_of
from anchorwatch_app.console.overview.session_page import session_page
from anchorwatch_app.console.panes import go_to_pane
from anchorwatch_app.console.requests import AdoptSession, OpenSession, SurveyAgain
from anchorwatch_app.console.widgets.browser import Browser
from anchorwatch_app.console.widgets.line_list import Lines, Listing
from anchorwatch_app.console.widgets.list_screen import ListScreen
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import BlankLine, Page, Paragraph
from anchorwatch_app.views.text import Span
from anchorwatch_plugin.hosts.registry import HOST_NAMES

Line = SessionLine | OlderSessions
_OLDER = ("older",)
_LOSSES_READ = 50
_LINES_FOR_A_SESSION = 4
"""Its own two, and its share of the headings and the details."""


class SessionsView(Browser[Line]):
    BINDINGS = bind(
        "adopt", "acknowledge", "acknowledge_all", "say", "decide", "pane", "search_all", "file_history", "import_logs"
    )
    SHRINKS = False
    ABOUT = (
        "Sessions by project: first what is live and needs you, then what is working, then the rest. At the right of "
        "each: ✗ unacknowledged divergences, ★ plan items verified, ≡ the agent's own to-dos, and its branch."
    )

    def __init__(self, store: Store, read_only: bool) -> None:
        super().__init__()
        self._store, self._read_only = store, read_only
        self.entries: Sequence[Entry] = ()
        self.is_partial = self._lists_all = False
        self._provisional_first: str | None = None
        self._states: dict[tuple[str, int], str] = {}
        self._divergences: dict[tuple[str, int, int], str] = {}
        self._state_loader, self._divergence_loader, self._actor = Loader(self), Loader(self), Loader(self)

    @property
    def _selected(self) -> SessionLine | None:
        return line if isinstance(line := self.rows.selected, SessionLine) else None

    def read(self, query: Query) -> Listing[Line]:
        entries = one_for_each_run(self.entries)
        if query:
            entries = [each for each in self.entries if query.admits(_searchable(each), each.attention.needs_operator)]
        room = len(entries) if self._lists_all or query else self.app.size.height // _LINES_FOR_A_SESSION
        listed, older = arranged(entries, now_ms(), at_least=room)
        projects = ["", *(each.info.project for each in listed)]
        kept = {each.info.id: (each, each.info.project != above) for each, above in zip(listed, projects, strict=False)}
        rest = OlderSessions(len(older), sum(each.attention.needs_operator for each in older))
        return Listing(
            [*kept, _OLDER] if older else list(kept),
            lambda keys: {key: rest if key == _OLDER else self._session_line(*kept[key]) for key in keys},
        )

    def listed(self) -> None:
        # A row that came first only for want of the older plans must not take the cursor down with it.
        if self._provisional_first and self.rows.selected_key == self._provisional_first:
            self.rows.move(0)
        self._provisional_first = next(iter(self.rows.listing.keys), None) if self.is_partial else None

    def draw(self, item: Line, width: int) -> Lines:
        return lines_of(item, width)

    def describe(self, item: Line) -> Page:
        if isinstance(item, OlderSessions):
            return [
                Paragraph(f"These ended long ago. {key_for(self, 'open')} lists them, and so does a filter.", "muted")
            ]
        return session_page(item, self._store.find(item.entry.info.id))

    def describe_nothing(self) -> Page:
        key = Span(f"  {key_for(self, 'import_logs')}", "info", bold=True)
        return [
            Paragraph("No sessions yet.", "strong"),
            BlankLine(),
            Paragraph("Add the plugin to your agent's host, then start the agent as usual. It appears here at once."),
            Paragraph((Span("  anchorwatch install", "info"), Span(f"  finds {', '.join(HOST_NAMES)}", "muted"))),
            BlankLine(),
            Paragraph("To see what your agents did before today, from their own logs:"),
            Paragraph(
                Span("  anchorwatch import", "info")
                if self._read_only
                else (key, " here, or ", Span("anchorwatch import", "info"))
            ),
            BlankLine(),
            Paragraph("To see it work first, with no key and no host:"),
            Paragraph("  anchorwatch demo", "info"),
        ]

    def key_labels(self) -> Mapping[str, str]:
        return {"say": "answer"} if self._selected and self._selected.entry.summary.open_question else {}

    def tick(self) -> None:
        """Draw again only when an age on screen has moved on."""
        if any(each.age != _age(each.entry) for each in self._in_sight()):
            self.reload()

    def forget_states(self) -> None:
        self._states.clear()

    def on_line_list_changed(self) -> None:
        # Judging the disk reads files, so it is done only for the rows in sight, and after they are drawn.
        dead = [each.entry for each in self._in_sight() if not each.entry.attention.live]
        if unread := [each for each in dead if each.summary.phase != "ended" and _version(each) not in self._states]:
            self._state_loader.request(lambda: self._read_states(unread), lambda _: self.reload())
        diverged = [each.entry for each in self._in_sight() if each.entry.summary.unacknowledged]
        if unworded := [each for each in diverged if _trouble(each) not in self._divergences]:
            self._divergence_loader.request(lambda: self._read_divergences(unworded), lambda _: self.reload())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        line = self._selected
        entry = line.entry if line and not self._read_only else None
        match action:
            case "adopt":
                applies = bool(entry and not entry.attention.live and entry.attention.activity is not Activity.ENDED)
            case "acknowledge" | "acknowledge_all":
                applies = bool(entry and entry.attention.needs_operator)
            case "say":
                applies = bool(entry and can_be_told(entry.summary, is_live=entry.attention.live))
            case "decide":
                applies = bool(entry and held_calls(entry.summary))
            case "pane":
                applies = bool(line and line.pane)
            case "file_history":
                applies = line is not None
            case "search_all":
                applies = bool(self.entries)
            case "import_logs":
                applies = not self._read_only
            case _:
                applies = True
        return applies and super().check_action(action, parameters)

    def action_open(self) -> None:
        if self._selected:
            self.post_message(OpenSession(self.rows.selected_key))
        else:
            self._lists_all = True
            self.reload()

    def action_adopt(self) -> None:
        self.post_message(AdoptSession(self.rows.selected_key))

    def action_acknowledge(self) -> None:
        if line := self._selected:
            self._actor.request(
                lambda: clear_needs(self._store.session(line.entry.info.id), line.entry.summary),
                lambda _: self.post_message(SurveyAgain()),
            )

    action_acknowledge_all = action_acknowledge

    def action_say(self) -> None:
        self._ask_about(lambda log, entry: SayDialog(log, entry.summary.open_question))

    def action_decide(self) -> None:
        if self._selected and (held := held_calls(self._selected.entry.summary)):
            self._ask_about(lambda log, _: HeldDialog(log, held[0]))

    def action_pane(self) -> None:
        if self._selected and self._selected.pane:
            go_to_pane(self.app, self._selected.pane)

    def action_search_all(self) -> None:
        ask_and_search(self.app, self._store)

    def action_file_history(self) -> None:
        if line := self._selected:
            files = ProjectFiles(self._store, line.entry.info.project, read_only=self._read_only)
            self.app.push_screen(ListScreen("Files of", files.name_shown, files))

    def action_import_logs(self) -> None:
        def closed(_: str | None) -> None:
            self.rows.move(0)  # It had stayed with whichever session was imported first.
            self.post_message(SurveyAgain())

        self.app.push_screen(ImportDialog(self._store), closed)

    def _ask_about(self, dialog: Callable[[SessionLog, Entry], Dialog]) -> None:
        if line := self._selected:
            self._actor.request(
                lambda: self._store.session(line.entry.info.id),
                lambda log: self.screen.is_active and self.app.push_screen(dialog(log, line.entry)),
            )

    def _in_sight(self) -> list[SessionLine]:
        return [each for each in self.rows.in_sight() if isinstance(each, SessionLine)]

    def _session_line(self, entry: Entry, opens_group: bool) -> SessionLine:
        line = SessionLine(entry, _age(entry), "", opens_group, None, self._divergences.get(_trouble(entry), ""))
        if entry.attention.live:
            return line._replace(pane=pane_of(entry.info.owner))
        return line._replace(state=self._states.get(_version(entry), ""))

    def _read_divergences(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._divergences[_trouble(entry)] = ""
            self._divergences[_trouble(entry)] = _gravest_divergence(self._store.session(entry.info.id))

    def _read_states(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._states[_version(entry)] = ""  # If it cannot be read, that is said once.
            log = self._store.session(entry.info.id)
            self._states[_version(entry)] = "adopted" if entry.summary.adopted else session_state(log)


def _age(entry: Entry) -> str:
    age = now_ms() - entry.attention.since
    return span(age) if age >= 60_000 else "<1m"


def _version(entry: Entry) -> tuple[str, int]:
    return entry.info.id, entry.summary.revision


def _trouble(entry: Entry) -> tuple[str, int, int]:
    return entry.info.id, entry.summary.diverged, entry.summary.unacknowledged


def _gravest_divergence(log: SessionLog) -> str:
    """Lost work comes before any other."""
    log.summary()
    rows = [each for each in log.timeline.losses(_LOSSES_READ) if not each.acknowledged]
    rows = rows or log.timeline.open_divergences(1)
    return for_you(f"#{rows[0].anchor} {rows[0].note}") if rows and rows[0].note else ""


def _searchable(entry: Entry) -> str:
    info, summary, attention = entry.info, entry.summary, entry.attention
    facts = info.id, info.host, info.workspace, info.project, summary.branch, summary.request, summary.later_prompt
    return " ".join((*facts, attention.activity, *attention.reasons))
