"""Reading plan items from a Markdown list, or from plain text with an item on each line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from anchorwatch.model.errors import BadRequest

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_BOX = re.compile(r"\[([ xX])\](?:\s+|$)")
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---\n", re.DOTALL)


class Listed(NamedTuple):
    open: list[str]
    ticked: list[str]


def read_items(file: Path) -> Listed:
    """In a file with a list, the prose around it is no item. Headings and code never are."""
    from markdown_it import MarkdownIt  # Slow to load, and most commands have no use for it.
    from markdown_it.tree import SyntaxTreeNode

    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadRequest(f"{file} is not UTF-8 text. Save it as UTF-8. The plan is unchanged.") from error
    if "\0" in text:
        raise BadRequest(f"{file} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8. The plan is unchanged.")
    text = re.sub(r"(?m)^(\s*)•", r"\1-", _FRONT_MATTER.sub("", text))
    root = SyntaxTreeNode(MarkdownIt("commonmark").parse(text))
    if items := [node for node in root.walk() if node.type == "list_item"]:
        texts = [" ".join(_paragraphs(item)) for item in items]
    else:
        texts = [line for paragraph in _paragraphs(root) for line in paragraph.splitlines()]
    listed = Listed([], [])
    for each in dict.fromkeys(" ".join(each.split()) for each in texts):
        box = _BOX.match(each)
        if re.search(r"\w", words := each[box.end() :] if box else each):
            (listed.ticked if box and box[1] != " " else listed.open).append(words)
    return listed


def _paragraphs(node: "SyntaxTreeNode") -> Iterator[str]:
    return (child.children[0].content for child in node.children if child.type == "paragraph")
