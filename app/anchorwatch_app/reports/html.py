"""A report as one HTML page. It has no script and loads nothing, and its policy holds the browser to that."""

import base64
import hashlib
from collections.abc import Iterable
from html import escape
from importlib import resources

from anchorwatch_app.reports.document import Document, pieces, quoted, simplified
from anchorwatch_app.views.document import (
    DIFF_TONES,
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


def as_html(document: Document) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    numbered = list(enumerate(document.sections, 1))
    links = "".join(f'<a href="#s{number}">{_inline(each.title)}</a>' for number, each in numbered)
    sections = "".join(
        f'<section id="s{number}"><h2>{_inline(each.title)}</h2>\n{_blocks(each.blocks)}</section>\n'
        for number, each in numbered
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_inline(document.title)}</title>
<style>{style}</style>
</head>
<body>
<header><h1>{_inline(document.title)}</h1><p>{_inline(document.subtitle)}</p><nav>{links}</nav></header>
<main>
{_blocks(document.blocks)}{sections}</main>
</body>
</html>
"""


def _blocks(blocks: Iterable[Block]) -> str:
    return "".join(f"{_block(block)}\n" for block in simplified(blocks))


def _block(block: Block) -> str:
    match block:
        case Paragraph(line, tone):
            return f'<p class="{tone}">{_inline(line)}</p>'
        case Heading(title):
            return f'<p class="label">{_inline(title)}</p>'
        case Bullets(_, lines):
            return f"<ul>{_cells('li', lines)}</ul>"
        case Verbatim(text, caption):
            return _figure(caption, escape(quoted(text)))
        case Diff(text, _, caption):
            return _figure(caption, "".join(map(_diff_line, quoted(text).split("\n"))))
        case Table(header, rows):
            body = "".join(f"<tr>{_cells('td', row)}</tr>" for row in rows)
            return f'<div class="scroll"><table><tr>{_cells("th", header)}</tr>{body}</table></div>'
        case Card(label, title, facts, inner):
            heading = f'<h3><span class="badge">{_inline(label.word)}</span> {_inline(title)}</h3>'
            return f'<article class="{label.tone}">{heading}\n{_blocks([Paragraph(facts, "muted"), *inner])}</article>'
    raise TypeError(f"HTML cannot show {block!r}.")


def _figure(caption: Line, body: str) -> str:
    heading = f"<figcaption>{_inline(caption)}</figcaption>" if caption else ""
    return f"<figure>{heading}<pre>{body}</pre></figure>"


def _diff_line(line: str) -> str:
    return f'<span class="{DIFF_TONES.get(line[:1], "plain")}">{escape(line)}\n</span>'


def _cells(tag: str, lines: Iterable[Line]) -> str:
    return "".join(f"<{tag}>{_inline(line)}</{tag}>" for line in lines)


def _inline(line: Line) -> str:
    return "".join(f"<code>{escape(text)}</code>" if is_code else escape(text) for text, is_code in pieces(line))
