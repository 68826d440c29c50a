"""The help: what the current view shows, what the symbols mean, and every key."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from anchorwatch.model.records import Verdict
from anchorwatch_app.console.keys import ACTING, GROUPS, bind, key_for, key_name
from anchorwatch_app.console.widgets.page_view import PageView
from anchorwatch_app.views.document import (
    BlankLine,
    Heading,
    Page,
    Paragraph,
)
from anchorwatch_app.views.round_labels import INTERRUPTED, REJECTED, REVIEWED, VERIFIED, VOIDED
from anchorwatch_app.views.text import Label, Span
from anchorwatch_app.views.verdicts import VERDICTS

_SYMBOLS = (
    (VERDICTS[Verdict.OK], "The disk agrees with what the tool said. How a test run went follows its command."),
    (VERDICTS[Verdict.DIVERGED], "The disk disagrees. It is marked × once acknowledged."),
    (VERDICTS[Verdict.UNCHECKED], "No look was possible, or it is unclear who made a change."),
    (Label("▲", "PANIC ┃", "bad"), "After a divergence, reads are checked too, until three OK in a row."),
    (VERIFIED, "A claim was found complete, clean and aligned."),
    (REVIEWED, "The same, but only a verifier has read it: no tests were run."),
    (REJECTED, "A claim was turned down. It stays, as evidence."),
    (VOIDED, "Rejected for a violation of integrity, such as a change during the audit."),
    (INTERRUPTED, "The verification ended before it reached a verdict."),
    (Label("║", "epoch", "accent"), "The host compacted the conversation."),
    (Label("†", "crashed", "bad"), "The host died without closing the session."),
    (Label("»", "prompt", "info"), "Your words. The agent's follow a ●."),
    (Label("≡", "to-do", "accent"), "The agent's own list, which nothing has verified."),
    (Label("│", "", "accent"), "A subagent's rows, under its task."),
)


class Help(ModalScreen[None]):
    BINDINGS = bind("back", "help", "quit")

    def __init__(self, about: str, keymap: Mapping[str, str], *, read_only: bool) -> None:
        super().__init__()
        page: Page = [Paragraph(about)]
        for group, keys in GROUPS.items():
            if group == ACTING and read_only:
                continue
            page.append(Heading(group))
            for name, key in keys.items():
                shown = " ".join(map(key_name, keymap[name].split(",")))
                page.append(Paragraph(key.meaning, lead=Span(f"{shown:<13} ", "info")))
        page += [
            BlankLine(),
            Paragraph('Keys can be moved under [keys] in config.toml, such as next_divergence = "d".', "muted"),
            Heading("Symbols"),
        ]
        self._page = [*page, *(Paragraph(meaning, lead=label.span(14)) for label, meaning in _SYMBOLS)]

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Help"
            dialog.border_subtitle = f"↑↓ scroll · {key_for(self, 'back')} close"
            yield PageView(self._page)

    def action_back(self) -> None:
        self.dismiss()

    action_help = action_quit = action_back
