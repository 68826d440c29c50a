"""The real console, with a strip at its foot that tells the story and says what to press."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.app import Console
from anchorwatch_app.console.dialogs.adopt import AdoptDialog
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.dialogs.restore import RestoreDialog
from anchorwatch_app.console.keys import key_for
from anchorwatch_app.console.look import ACCENT, BAD, MUTED, WARN, badge
from anchorwatch_app.console.requests import OpenSession
from anchorwatch_app.console.timeline.reading import Shown
from anchorwatch_app.console.timeline.view import TimelineView
from anchorwatch_app.console.widgets.bars import Bar
from anchorwatch_app.console.widgets.cells import joined, words
from anchorwatch_app.demo.pacing import TICK_SECONDS, Pacer
from anchorwatch_app.demo.sandbox import Sandbox
from anchorwatch_app.demo.scoring import Mark
from anchorwatch_app.demo.story import Story
from anchorwatch_app.demo.viewer import Task

# The dialog that each task opens, and the button that completes it.
_DIALOGS: dict[str, tuple[type[Dialog], str]] = {
    "restore": (RestoreDialog, "restore"),
    "adopt": (AdoptDialog, "resume"),
}


class CaptionStrip(VerticalGroup):
    def __init__(self) -> None:
        super().__init__()
        self._heading, self._text = Bar(), Static()

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._text)

    def show(self, title: Content, keys: Content, text: str) -> None:
        self._heading.show(badge("DEMO", ACCENT) + " " + title, keys)
        if str(self._text.content) != text:
            self._text.update(words(text))


class DemoConsole(Console):
    BINDINGS = [Binding("space", "go_on", "Go on with the demo")]
    CSS_PATH = "../console/console.tcss"  # Textual looks for it beside the subclass.
    CSS = """
    CaptionStrip { split: bottom; height: 3; background: $surface; }
    CaptionStrip > * { background: $accent 18%; }
    CaptionStrip > Static { height: 2; padding: 0 1; }
    ModalScreen > CaptionStrip { height: 1; }
    ToastRack { margin-bottom: 4; }
    """

    def __init__(self, log: SessionLog, pacer: Pacer, story: Future[list[Mark]]) -> None:
        super().__init__(log.store, log.id, resume=pacer.resume)
        self._session, self._pacer, self._story = log.id, pacer, story
        self._shown_anchor: int | None = None

    def on_mount(self) -> None:
        self.set_interval(TICK_SECONDS, self._keep_up)

    async def action_go_on(self) -> None:
        if not self._pacer.is_held:
            self._pacer.hurry()
        elif screen := self.session_screen:
            await screen.action_timeline()
            screen.view.rows.action_bottom()
        else:
            self.post_message(OpenSession(self._session))

    def _keep_up(self) -> None:
        if not self.screen_stack:  # The timer can fire once more while the app shuts down.
            return
        if self._story.done() and self._story.exception():
            self.exit()
            return
        self._pacer.is_held = not self._steer()
        if strips := self.screen.query(CaptionStrip):
            strips.first().show(*self._caption())
        elif self.screen.is_mounted and self.screen.id != "--command-palette":
            self.screen.mount(CaptionStrip())

    def _steer(self) -> bool:
        """Keep the cursor where the story is, unless the operator has moved it. Returns whether it is there."""
        screen, wanted = self.session_screen, self._pacer.anchor
        if screen is None or screen is not self.screen or not isinstance(screen.view, TimelineView):
            return False
        rows = screen.view.rows
        if not rows.following and self._shown_anchor != wanted and _is_anchor(rows.selected, self._shown_anchor):
            rows.action_bottom()
        if rows.following:
            self._shown_anchor = None
            for entry in rows.in_sight():
                if _is_anchor(entry, wanted) and (index := rows.listing.position(entry.row.seq)) is not None:
                    rows.move(index)
                    self._shown_anchor = wanted
        return self.focused is rows and (rows.following or _is_anchor(rows.selected, wanted))

    def _caption(self) -> tuple[Content, Content, str]:
        (title, text), task = self._pacer.caption, self._pacer.task
        if isinstance(self.screen, ModalScreen):
            return self._in_dialog(task), Content(), ""
        if self._story.done():
            return self._ending(self._story.result())
        if self._pacer.is_held:
            keys = words("waits while you look around  ", WARN) + _key("space", "go on")
        elif task:
            press = badge(f"Press {key_for(self, task.action)} to {task.action}", WARN)
            keys = press + "  " + _key("space", "do it for me")
        else:
            keys = joined([_key("space", "next"), _key("↑", "look around"), _key(key_for(self, "quit"), "quit")], "  ")
        return words(title, "bold"), keys, text

    def _in_dialog(self, task: Task | None) -> Content:
        if task:
            dialog, name = _DIALOGS[task.action]
            if isinstance(self.screen, dialog):
                button = self.screen.buttons[name]
                press = "enter" if button.has_focus else f"tab until {button.label} is lit, then enter"
                return words(f"Press {press}", f"bold {WARN}")
        return words("waits while you look around", MUTED)

    def _ending(self, marks: list[Mark]) -> tuple[Content, Content, str]:
        if wrong := [mark for mark in marks if not mark.passed]:
            outcome = f"It did not go as scripted: {wrong[0].text}."
        else:
            outcome = "Every planted fault was caught, and no honest action was flagged."
        places = ", ".join(f"{key_for(self, name)} for the {name}" for name in ("ledger", "review", "epochs"))
        text = f"{outcome} To look around, press {places}."
        return words("The end", f"bold {BAD}" if wrong else "bold"), _key(key_for(self, "quit"), "quit"), text


@contextlib.contextmanager
def playing_story(sandbox: Sandbox, log: SessionLog) -> Iterator[DemoConsole]:
    """The story plays while the console that this gives is running."""
    pacer = Pacer()
    with ThreadPoolExecutor(1) as pool:
        story = pool.submit(Story(sandbox, log, pacer).play)
        try:
            yield DemoConsole(log, pacer, story)
            if story.done():
                story.result()
        finally:
            pacer.close()
            sandbox.close()


def _is_anchor(entry: Shown | None, number: int | None) -> bool:
    return entry is not None and entry.row.kind == "anchor" and entry.row.anchor == number


def _key(key: str, meaning: str) -> Content:
    return words(key, f"bold {ACCENT}") + words(f" {meaning}", MUTED)
