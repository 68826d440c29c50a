"""Tokens and cost, by day or by project."""

from collections.abc import Sequence
from pathlib import Path

from anchorwatch.history.totals import Grouping, Total
from anchorwatch.model.text import one_line
from anchorwatch_app.views.document import Page, Paragraph, Table


def totals_page(rows: Sequence[Total], whole: Total, by: Grouping) -> Page:
    if not rows:
        return [Paragraph("No session has reported any tokens. `anchorwatch import` adds those from before.")]
    header = (by.upper(), "SESSIONS", "INPUT", "CACHED", "OUTPUT", "COST")
    cells = [_cells(each) for each in (*rows, whole)]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    header_row, *body = ([row[0], *map(str.rjust, row[1:], widths[1:])] for row in (header, *cells))
    note = "Input includes what was cached. Cost is the host's own figure, or else at list prices."
    if whole.unpriced:
        note += f" A + leaves out {one_line(', '.join(sorted(whole.unpriced)))}, with no known price."
    return [Table(header_row, body), Paragraph(note, "muted")]


def total_as_json(total: Total, by: Grouping) -> dict[str, object]:
    known_cost = round(total.known_cost, 6)
    return {
        by: total.name,
        "sessions": len(total.sessions),
        "tokens": total.tokens,
        "cost": None if total.unpriced else known_cost,
        "knownCost": known_cost,
        "usage": {"input": total.input, "cached": total.cached, "output": total.output},
    }


def _cells(total: Total) -> tuple[str, ...]:
    place, home = Path(total.name), Path.home()
    name = str("~" / place.relative_to(home)) if place.is_relative_to(home) else total.name
    counts = (f"{each:,}" for each in (len(total.sessions), total.input, total.cached, total.output))
    shown = one_line(name, 4096)
    return (
        shown if len(shown) <= 40 else f"…{shown[-39:]}",
        *counts,
        f"${total.known_cost:,.2f}{'+' * bool(total.unpriced)}",
    )
