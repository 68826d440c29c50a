"""An agent's Markdown as blocks of plain text. HTML stays text, and a link shows where it leads."""

from collections.abc import Iterator, Sequence
from itertools import dropwhile

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from anchorwatch_app.views.document import BlankLine, Page, Paragraph, Table
from anchorwatch_app.views.text import Span, Tone

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")


def markdown_page(text: str) -> Page:
    nodes = SyntaxTreeNode(_PARSER.parse(text)).children
    from_first_words = list(dropwhile(lambda node: node.type == "hr", nodes))
    return _blocks(from_first_words or nodes, "", is_tight=False)


def prose_of(text: str) -> str:
    """Its headings and paragraphs on one line, with no marks, tables or blocks of code unless it has nothing else."""
    nodes = SyntaxTreeNode(_PARSER.parse(text)).walk()
    prose = ("".join(span.text for span in _spans(each)) for each in nodes if each.type in ("paragraph", "heading"))
    return " ".join((" ".join(prose) or text).split())


def _blocks(nodes: Sequence[SyntaxTreeNode], indent: str, *, is_tight: bool) -> Page:
    page: Page = []
    for node in nodes:
        if page and not is_tight:
            page.append(BlankLine())
        page += _block(node, indent)
    return page


def _block(node: SyntaxTreeNode, indent: str) -> Page:
    lead = Span(indent, "muted") if indent else ""
    match node.type:
        case "paragraph" | "heading":
            return [Paragraph(tuple(_spans(node, "plain", bold=node.type == "heading")), lead=lead)]
        case "fence" | "code_block":
            return [Paragraph(node.content.rstrip("\n"), "info", Span(f"{indent}  ", "muted"))]
        case "blockquote":
            return _blocks(node.children, f"{indent}│ ", is_tight=True)
        case "bullet_list" | "ordered_list":
            return [block for item in node.children for block in _item(item, indent)]
        case "table":
            rows = [row for part in node.children for row in part.children]
            header, *body = [["".join(span.text for span in _spans(cell)) for cell in row.children] for row in rows]
            return [Table(header, body)]
    return [Paragraph("───", "faint", lead)]


def _item(item: SyntaxTreeNode, indent: str) -> Page:
    mark = f"{item.info}. " if item.info else "• "
    page, lead = _blocks(item.children, indent + " " * len(mark), is_tight=True), Span(indent + mark, "muted")
    if page and item.children[0].type == "paragraph" and isinstance(first := page[0], Paragraph):
        return [Paragraph(first.line, first.tone, lead), *page[1:]]
    return [Paragraph("", lead=lead), *page]


def _spans(node: SyntaxTreeNode, tone: Tone = "plain", *, bold: bool = False) -> Iterator[Span]:
    for child in node.children:
        match child.type:
            case "text":
                yield Span(child.content, tone, bold)
            case "code_inline":
                yield Span(child.content, "info", bold)
            case "softbreak" | "hardbreak":
                yield Span("\n")
            case "link" | "image":
                words = list(_spans(child, tone, bold=bold))
                target = _PARSER.normalizeLinkText(str(child.attrs.get("href") or child.attrs.get("src") or ""))
                yield from words
                if target != "".join(each.text for each in words):
                    yield Span(f" ({target})", "muted")
            case _:
                yield from _spans(child, tone, bold=bold or child.type in ("strong", "em"))
