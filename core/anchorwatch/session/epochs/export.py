"""Epoch figures as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence

import msgspec

from anchorwatch.model.text import one_line
from anchorwatch.session.epochs.figures import SessionEpochs


def epochs_csv(sessions: Sequence[SessionEpochs]) -> str:
    """One row for each epoch. An empty cell is a figure that the host did not report."""
    rows = [
        dict(_cells({"session": each.session, "arm": each.arm, "model": each.conditions["model"], **figures}))
        for each in sessions
        for figures in msgspec.to_builtins(each.epochs)
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]) if rows else [], lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _cells(fields: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{name}.")
        elif isinstance(value, list | tuple):
            yield prefix + name, _inert(", ".join(value))
        else:
            yield prefix + name, _inert(value) if isinstance(value, str) else value


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, quoted or not. The model chooses tool names."""
    # Where the list separator is a semicolon, one inside the text can start a cell of its own.
    parts = one_line(text, 2000).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@＝＋－＠")) else part for part in parts)
