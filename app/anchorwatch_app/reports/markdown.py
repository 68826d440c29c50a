"""A report as GitHub-flavoured Markdown, in which nothing that an agent wrote becomes markup, a link or a mention."""

import re
from collections.abc import Iterable, Iterator

from anchorwatch_app.reports.document import Document, pieces, quoted, simplified
from anchorwatch_app.views.document import (
    Block,
    Bullets,
    Card,
    Diff,
    Heading,
    Paragraph,
    Table,
    Verbatim,
)
from anchorwatch_app.views.text import Line

# Forges make links, mentions, emoji and mathematics after they have read the escapes. Only a code span stops that.
_LIVE_WORD = re.compile(r"://|www\.|@|#\d|\bgh-\d|![0-9]|:[\w+-]+:|\$", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#]")
_BLOCK_START = re.compile(r"^(\d+(?=[.)])|(?=[-+=]))")


def as_markdown(document: Document) -> str:
    parts = [f"# {_inline(document.title)}", _inline(document.subtitle), *_blocks(document.blocks)]
    for section in document.sections:
        parts += [f"## {_inline(section.title)}", *_blocks(section.blocks)]
    return "\n\n".join(part for part in parts if part) + "\n"


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in simplified(blocks):
        match block:
            case Paragraph(line):
                yield _inline(line)
            case Heading(title):
                yield f"**{_inline(title)}**"
            case Bullets(_, lines):
                yield "\n".join(f"- {_inline(line)}" for line in lines)
            case Verbatim(text, caption):
                yield from (_inline(caption), _fenced(text, "text"))
            case Diff(text, _, caption):
                yield from (_inline(caption), _fenced(text, "diff"))
            case Table(header, rows):
                yield "\n".join([_table_row(header), "|" + " --- |" * len(header), *map(_table_row, rows)])
            case Card(label, title, facts, inner):
                yield f"### {_inline(label.word)}: {_inline(title)}"
                yield from _blocks([Paragraph(facts), *inner])
            case _:
                raise TypeError(f"Markdown cannot show {block!r}.")


def _fenced(text: str, language: str) -> str:
    text = quoted(text)
    fence = _backticks(text, at_least=3)
    return f"{fence}{language}\n{text}\n{fence}"


def _table_row(cells: Iterable[str]) -> str:
    # A bar ends the cell even inside a code span, and no escape of it is read alike everywhere.
    return "| " + " | ".join(_inline(cell.replace("|", "¦")) for cell in cells) + " |"


def _inline(line: Line) -> str:
    written = ""
    for text, is_code in pieces(line):
        part = _code(text) if is_code else " ".join(map(_word, text.split(" ")))
        written += " " + part if written.endswith("`") and part.startswith("`") else part  # Or two fences would join.
    return _BLOCK_START.sub(r"\1\\", written.strip())


def _word(word: str) -> str:
    return _code(word) if _LIVE_WORD.search(word) else _MARKUP.sub(r"\\\g<0>", word)


def _code(text: str) -> str:
    fence = _backticks(text, at_least=1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
