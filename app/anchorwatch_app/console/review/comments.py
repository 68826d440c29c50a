"""Comments on lines: where each stands now, and sending them all."""

from collections.abc import Sequence

from anchorwatch.history.review.net_change import net_change
from anchorwatch.history.review.notes import Comment, as_message, drop_comments, quote_of, read_notes, where_it_is_now
from anchorwatch.history.review.patches import file_diffs
from anchorwatch.model.text import plural
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.dialogs.saying import Route, route_to, send
from anchorwatch_app.console.diff_lines import DiffLine
from anchorwatch_app.views.document import BlankLine, Paragraph, Verbatim


def placed(comments: Sequence[Comment], lines: Sequence[DiffLine]) -> dict[int, list[Comment]]:
    """By the index of the nearest line that reads the same. One whose line is gone stands by its old number."""
    found: dict[int, list[Comment]] = {}
    quotes = [quote_of(line.body.plain) for line in lines] if comments else []
    for comment in comments:
        distances = [
            (quote != comment.code, (line.sign == "-") != comment.was_removed, abs(line.number - comment.line), place)
            for place, (line, quote) in enumerate(zip(lines, quotes, strict=True))
        ]
        found.setdefault(min(distances)[-1], []).append(comment)
    return found


class SendDialog(Dialog):
    def __init__(self, log: SessionLog) -> None:
        super().__init__("Send your comments to the agent", {"send": "Send"})
        self._log = log
        self._comments: Sequence[Comment] = ()
        self._route: Route | None = None
        self._text = ""

    def on_mount(self) -> None:
        self.offer()
        self.load(self._read, lambda found: self._show(*found))

    def pressed(self, name: str) -> None:
        if self._route and (comments := self._comments):
            send(self, self._log, self._route, self._text, lambda: drop_comments(self._log, comments))

    def _read(self) -> tuple[Sequence[Comment], str, Route]:
        comments = read_notes(self._log).comments
        now = {each.path: each.after.content for each in file_diffs(net_change(self._log).files) if each.after}
        text = as_message([where_it_is_now(each, now.get(each.path, b"")) for each in comments])
        return comments, text, route_to(self._log)

    def _show(self, comments: Sequence[Comment], text: str, route: Route) -> None:
        self._comments, self._text, self._route = comments, text, route
        heading = f"{plural(len(comments), 'comment')}, as one message"
        self.body.show(
            [route.remark, BlankLine(), Verbatim(text, heading)] if comments else [Paragraph("There is none.")]
        )
        self.offer(*(self.buttons if comments else ()))
