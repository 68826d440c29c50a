"""How the session went and what to do next, above its views."""

from collections.abc import Collection, Mapping

from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from anchorwatch_app.console.look import INFO, MUTED
from anchorwatch_app.console.widgets.cells import clip, joined, paint, spread, words
from anchorwatch_app.console.widgets.printer import drawn
from anchorwatch_app.views.document import LABEL_WIDTH, Field
from anchorwatch_app.views.morning import Morning
from anchorwatch_app.views.text import short_id

_IN_THE_HEADER = ("Question", "Spent", "Imported")
_TALL, _GAP, _WIDEST_CELL = 30, 4, 76
# The banner already offers the other steps.
_BRIEFLY = {"land": "land", "review": "review", "next_divergence": "next divergence"}


class MorningLines(Widget):
    """A table where there is room. On a short terminal it is one line, with what the header does not say."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[Content] = []
        self.display = False

    def show(
        self,
        morning: Morning | None,
        session: str,
        offered: Mapping[str, str],
        *,
        is_working: bool,
        in_banner: Collection[str],
    ) -> None:
        is_cramped = is_working and self.app.size.height < _TALL  # The room is better spent on what the agent does.
        lines = self._drawn(morning, session, offered, in_banner) if morning and not is_cramped else []
        if len(lines) != len(self._lines):
            self.display, self.styles.height = bool(lines), len(lines)
        elif all(map(Content.is_same, lines, self._lines)):
            return
        self._lines = lines
        self.refresh()

    def render_line(self, y: int) -> Strip:
        return paint(self, self._lines[y] if y < len(self._lines) else Content(), self.size.width, self.visual_style)

    def _drawn(
        self, morning: Morning, session: str, offered: Mapping[str, str], in_banner: Collection[str]
    ) -> list[Content]:
        step, width = morning.next_step, self.app.size.width - 2
        key = words(f"{offered[step.key]} ", f"bold {INFO}") if step.key in offered else Content()
        news = [each for each in morning.facts if each.tone != "muted" and each.label not in _IN_THE_HEADER]
        if all(each.label == "Time" for each in news):
            return []
        if self.app.size.height < _TALL:
            shown = [each for each in news if each.label in ("Changed", "Time")]
            facts = joined(drawn(each.value, each.tone) for each in shown)
            if shown[0].label == "Changed":
                facts = words("Changed ", MUTED) + facts
            return [
                spread(facts, key + words(_BRIEFLY[step.key]) if key and step.key in _BRIEFLY else Content(), width)
            ]
        cells = [clip(_cell(each), max(_WIDEST_CELL, width // 3)) for each in news]
        tables = [_table(cells, rows) for rows in (1, 2, 3, 4, len(cells))]
        lines = next((each for each in tables if max(line.cell_length for line in each) <= width), tables[-1])
        is_this_screen = step.command.startswith("log ") and not key
        if not step.command or step.key in in_banner or is_this_screen:
            return lines
        how = Content() if key else words(f"  {step.command_for(short_id(session))}", INFO)
        return [*lines, clip(words(f"{'Next':<{LABEL_WIDTH}}", MUTED) + key + words(step.purpose, "bold") + how, width)]


def _table(cells: list[Content], rows: int) -> list[Content]:
    """Filled column by column, each as wide as it needs to be."""
    columns = [cells[start : start + rows] for start in range(0, len(cells), rows)]
    columns[-1] += [Content()] * (rows - len(columns[-1]))
    widths = [max(cell.cell_length for cell in column) for column in columns]
    return [
        joined((clip(column[row], width, pad=True) for column, width in zip(columns, widths, strict=True)), " " * _GAP)
        for row in range(rows)
    ]


def _cell(fact: Field) -> Content:
    shown = fact.as_paragraph()
    return drawn(shown.lead) + drawn(shown.line, shown.tone)
