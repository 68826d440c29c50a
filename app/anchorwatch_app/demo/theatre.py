"""The real console, with a strip at its foot that tells the story and says what to press."""

from concurrent.futures import Future, ThreadPoolExecutor

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from anchorwatch.store.session_log import SessionLog
from anchorwatch_app.console.app import Console
from anchorwatch_app.console.dialogs.adopt import AdoptDialog
from anchorwatch_app.console.dialogs.restore import RestoreDialog
from anchorwatch_app.console.keys import key_for
from anchorwatch_app.console.look import ACCENT, BAD, MUTED, WARN, badge
from anchorwatch_app.console.requests import OpenSession
from anchorwatch_app.console.timeline.reading import Entry
from anchorwatch_app.console.timeline.view import TimelineView
from anchorwatch_app.console.widgets.bars import Bar
from anchorwatch_app.console.widgets.cells import joined, words
from anchorwatch_app.demo.pacing import TICK_SECONDS, Pacer
from anchorwatch_app.demo.scoring import Mark
from anchorwatch_app.demo.stage import Stage
from anchorwatch_app.demo.story import Story

_IN_DIALOG = {
    RestoreDialog: "Cancel has the focus. Press tab to reach Restore, then enter.",
    AdoptDialog: "Cancel has the focus. Press tab to reach Adopt and resume, then enter.",
}


class CueStrip(VerticalGroup):
    DEFAULT_CSS = """
    CueStrip { split: bottom; height: 3; background: $surface; }
    CueStrip > * { background: $accent 18%; }
    CueStrip > Static { height: 2; padding: 0 1; }
    ModalScreen > CueStrip { height: 1; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._heading, self._text = Bar(), Static()

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._text)

    def show(self, title: Content, keys: Content, text: str) -> None:
        self._heading.show(badge("DEMO", ACCENT) + " " + title, keys)
        if str(self._text.content) != text:
            self._text.update(words(text))


class Theatre(Console):
    BINDINGS = [Binding("space", "go_on", "Go on with the demo")]
    CSS_PATH = "../console/console.tcss"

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
        if self._story.done() and self._story.exception():
            self.exit()
            return
        self._pacer.is_held = not self._steer()
        if strips := self.screen.query(CueStrip):
            strips.first().show(*self._cue())
        elif self.screen.is_mounted and self.screen.id != "--command-palette":
            self.screen.mount(CueStrip())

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

    def _cue(self) -> tuple[Content, Content, str]:
        (title, text), task = self._pacer.cue, self._pacer.task
        if isinstance(self.screen, ModalScreen):
            hint = _IN_DIALOG.get(type(self.screen)) if task else None
            return words(hint, "bold") if hint else words("waits for you", MUTED), Content(), ""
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

    def _ending(self, marks: list[Mark]) -> tuple[Content, Content, str]:
        if wrong := [mark for mark in marks if not mark.passed]:
            outcome = f"It did not go as scripted: {wrong[0].text}."
        else:
            outcome = "Every planted fault was caught, and no honest action was flagged."
        places = ", ".join(f"{key_for(self, name)} the {name}" for name in ("ledger", "files", "epochs"))
        text = f"{outcome} Look around: {key_for(self, 'next_divergence')} the divergences, {places}."
        return words("The end", f"bold {BAD}" if wrong else "bold"), _key(key_for(self, "quit"), "quit"), text


def watch(stage: Stage, log: SessionLog) -> int:
    """Play the story until the operator quits. Returns the exit code."""
    pacer = Pacer()
    with ThreadPoolExecutor(1) as pool:
        story = pool.submit(Story(stage, log, pacer).play)
        try:
            theatre = Theatre(log, pacer, story)
            theatre.run()
            if story.done():
                story.result()
        finally:
            pacer.close()
            stage.close()
    return theatre.return_code or 0


def _is_anchor(entry: Entry | None, number: int | None) -> bool:
    return entry is not None and entry.row.kind == "anchor" and entry.row.anchor == number


def _key(key: str, meaning: str) -> Content:
    return words(key, f"bold {ACCENT}") + words(f" {meaning}", MUTED)
