"""`anchorwatch blame`."""

from typing import Any

from anchorwatch.history.blame import blame as blame_file
from anchorwatch.history.file_history import FileEdit
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json
from anchorwatch_app.cli.output import print_json
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.views.document import Paragraph
from anchorwatch_app.views.file_history import blamed_lines, masked_texts


def blame(file: str, /, *, json: Json = False) -> None:
    """Show which session, prompt and action wrote each line of a file."""
    lines = blame_file(Store(), file)
    if json:
        authors = {edit: _as_json(edit) for edit in {line.edit for line in lines}}
        texts = zip(lines, masked_texts(lines), strict=True)
        print_json([{"line": line.number, **authors[line.edit], "text": text} for line, text in texts])
    else:
        print_page(map(Paragraph, blamed_lines(lines)))


def _as_json(edit: FileEdit | None) -> dict[str, Any]:
    number, prompt = (edit and edit.prompt()) or (None, None)
    return {
        "session": edit and edit.log.id,
        "anchor": edit and edit.row.anchor,
        "prompt": prompt,
        "promptNumber": number,
        "at": edit and edit.row.at,
    }
