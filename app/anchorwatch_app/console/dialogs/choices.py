"""A list of either-or questions. The first answer to each is the harmless one, and is the default."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.message import Message

from anchorwatch_app.console.look import MUTED, WARN
from anchorwatch_app.console.widgets.cells import clip, tail, words
from anchorwatch_app.console.widgets.line_list import LineList, Listing

_MOST_IN_SIGHT = 4


class Choice(NamedTuple):
    answers: tuple[str, str]
    subject: str
    remark: str = ""
    is_taken: bool = False


class Choices(LineList[Choice], can_focus=False):
    """Its dialog passes the keys on, so that the focus can stay on Cancel."""

    class Toggled(Message):
        pass

    def __init__(self) -> None:
        super().__init__(self._line)
        self._choices: dict[Hashable, Choice] = {}
        self.display = False

    def ask(self, choices: Mapping[Hashable, Choice]) -> None:
        self._choices = dict(choices)
        self.display, self.styles.height = bool(choices), min(len(choices), _MOST_IN_SIGHT) + 1
        self.show(Listing.of(self._choices), self._choices)

    def is_taken(self, key: Hashable) -> bool:
        return key in self._choices and self._choices[key].is_taken

    def toggle(self) -> None:
        if (choice := self.selected) and not self.disabled:
            self.ask(self._choices | {self.selected_key: choice._replace(is_taken=not choice.is_taken)})
            self.post_message(self.Toggled())

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        if (index := self.row_at(event)) is not None:
            self.move(index)
            self.toggle()

    def _line(self, choice: Choice, width: int) -> Sequence[Content]:
        line = Content()
        for index, emphasis in enumerate(("bold", f"bold {WARN}")):
            size = max(len(each.answers[index]) for each in self._choices.values())
            is_chosen = index == choice.is_taken
            mark, style = ("●", emphasis) if is_chosen else ("○", MUTED)
            line += words(f"{mark} {choice.answers[index]:<{size}}  ", style)
        room = width - line.cell_length
        remark = words(f"  {choice.remark}", MUTED)
        subject = words(tail(choice.subject, max(room - remark.cell_length, room // 2)))
        return [clip(line + subject + remark, width)]
