"""Who wrote a file's lines, and what happened to it."""

from collections.abc import Sequence
from itertools import groupby

from anchorwatch.history.blame import BlamedLine
from anchorwatch.history.file_history import FileEdit
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, printable
from anchorwatch_app.views.text import Line, Span, dotted, local_time, short_id

NOBODY = "no recorded action"


def author_line(edit: FileEdit | None) -> Line:
    if edit is None:
        return Span(NOBODY, "faint")
    prompt = edit.prompt()
    return dotted(
        Span(f"{one_line(short_id(edit.log.id))} #{edit.row.anchor}", "accent"),
        Span(local_time(edit.row.at), "muted"),
        Span(f"prompt {prompt[0]}: {one_line(prompt[1], 60)}", "muted") if prompt else "",
    )


def blamed_lines(lines: Sequence[BlamedLine]) -> list[Line]:
    """Each run of lines stands under the action that wrote it."""
    shown: list[Line] = []
    width, texts = len(str(len(lines))), masked_texts(lines)
    for edit, together in groupby(lines, lambda line: line.edit):
        shown.append(author_line(edit))
        shown += [(Span(f"  {line.number:>{width}}  ", "faint"), texts[line.number - 1]) for line in together]
    return shown


def masked_texts(lines: Sequence[BlamedLine]) -> list[str]:
    return [printable(mask(line.text)) for line in lines]
