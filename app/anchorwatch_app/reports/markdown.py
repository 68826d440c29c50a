"""A report as GitHub-flavoured Markdown, in which nothing that an agent wrote becomes markup, a link or a mention."""

import re
from collections.abc import Iterable, Iterator

from anchorwatch_app.reports.document import (
    Block,
    Bullets,
    Card,
    Document,
    Line,
    Paragraph,
    Table,
    Verbatim,
    pieces,
    whole_text,
)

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
    for block in blocks:
        match block:
            case Paragraph(line):
                yield _inline(line)
            case Bullets(label, lines) if lines:
                yield f"**{_inline(label)}**" if label else ""
                yield "\n".join(f"- {_inline(line)}" for line in lines)
            case Verbatim(_, caption, is_diff):
                text = whole_text(block)
                fence = _backticks(text, at_least=3)
                yield _inline(caption)
                yield f"{fence}{'diff' if is_diff else 'text'}\n{text}\n{fence}"
            case Table(header, rows):
                yield "\n".join([_table_row(header), "|" + " --- |" * len(header), *map(_table_row, rows)])
            case Card(badge, _, title, inner):
                yield f"### {_inline(badge)}: {_inline(title)}"
                yield from _blocks(inner)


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
    fence, padding = _backticks(text, at_least=1), " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
