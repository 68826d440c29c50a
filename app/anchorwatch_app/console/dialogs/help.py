"""The help: what the current view shows, what the symbols mean, and every key."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from anchorwatch_app.console.keys import ACTING, GROUPS, bind, key_for, key_name
from anchorwatch_app.console.look import ACCENT, BAD, GOOD, INFO, MUTED, WARN
from anchorwatch_app.console.widgets.cells import words
from anchorwatch_app.console.widgets.page import Page
from anchorwatch_app.console.widgets.page_view import PageView

_SYMBOLS = (
    ("✓ OK", GOOD, "The disk agrees with what the tool said."),
    ("✗ DIVERGED", BAD, "The disk disagrees. It is marked × once acknowledged."),
    ("? UNCHECKED", WARN, "No look was possible, or it is unclear who made a change."),
    ("▲ PANIC ┃", BAD, "After a divergence, reads are anchored too, until three OK in a row."),
    ("★ VERIFIED", GOOD, "A claim was found complete, clean and aligned."),
    ("⊘ REJECTED", WARN, "A claim was turned down. It stays, as evidence."),
    ("║ epoch", ACCENT, "The host compacted the conversation."),
    ("† crashed", BAD, "The host died without closing the session."),
    ("↳", ACCENT, "A subagent's."),
)


class Help(ModalScreen[None]):
    BINDINGS = bind("back", "help", "quit")

    def __init__(self, about: str, keymap: Mapping[str, str], *, read_only: bool) -> None:
        super().__init__()
        self._page = page = Page()
        page.text(about)
        for group, keys in GROUPS.items():
            if group == ACTING and read_only:
                continue
            page.heading(group)
            for name, key in keys.items():
                shown = " ".join(map(key_name, keymap[name].split(",")))
                page.line(key.meaning, lead=words(f"{shown:<12} ", INFO))
        page.gap()
        page.text('Keys can be moved under [keys] in config.toml, such as next_divergence = "d".', MUTED)
        page.heading("Symbols")
        for symbol, style, meaning in _SYMBOLS:
            page.line(meaning, lead=words(f"{symbol:<13}", style))

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Help"
            dialog.border_subtitle = f"↑↓ scroll · {key_for(self, 'back')} close"
            yield PageView(self._page)

    def action_back(self) -> None:
        self.dismiss()

    action_help = action_quit = action_back
