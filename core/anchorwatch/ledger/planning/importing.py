"""Reading plan items from a Markdown list, or from plain text with an item on each line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.inputs import LARGEST_PLAN, read_input

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_MOST_LINES = 10_000
_BOX = re.compile(r"\[([ xX-])\](?:\s+|$)")
_STRUCK_OUT = re.compile(r"~~(?:(?!~~).)+~~")
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---\n", re.DOTALL)


class Listed(NamedTuple):
    open: list[str]
    ticked: list[str]


def read_items(file: Path) -> Listed:
    """In a file with a list, the prose around it is no item. Headings and code never are."""
    from markdown_it import MarkdownIt  # Slow to load, and most commands have no use for it.
    from markdown_it.tree import SyntaxTreeNode

    try:
        text = read_input(file, LARGEST_PLAN, may_be_pipe=True).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadRequest(f"{file} is not UTF-8 text. Save it as UTF-8. The plan is unchanged.") from error
    if "\0" in text:
        raise BadRequest(f"{file} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8. The plan is unchanged.")
    text = re.sub(r"\r\n?", "\n", text)
    if text.count("\n") > _MOST_LINES:
        raise BadRequest(f"{file} is longer than the limit of {_MOST_LINES:,} lines. The plan is unchanged.")
    text = re.sub(r"(?m)^([^\S\n]*)•", r"\1-", _FRONT_MATTER.sub("", text))
    root = SyntaxTreeNode(MarkdownIt("commonmark").disable("inline").parse(text))
    if items := [node for node in root.walk() if node.type == "list_item"]:
        texts = [_words(item) for item in items if not _is_detail_of_closed(item)]
    else:
        texts = [line for paragraph in _paragraphs(root) for line in paragraph.splitlines()]
    listed = Listed([], [])
    for each in dict.fromkeys(" ".join(each.split()) for each in texts):
        if re.search(r"\w", words := _without_box(each)):
            (listed.ticked if _is_closed(each) else listed.open).append(words)
    return listed


def _without_box(text: str) -> str:
    return text[box.end() :] if (box := _BOX.match(text)) else text


def _is_closed(text: str) -> bool:
    """Whether it is ticked, cancelled with `[-]`, or struck out from end to end."""
    box = _BOX.match(text)
    return bool((box and box[1] != " ") or _STRUCK_OUT.fullmatch(_without_box(text)))


def _is_detail_of_closed(item: "SyntaxTreeNode") -> bool:
    """An item with no box of its own is as finished as the one that it stands under."""
    above = item.parent.parent if item.parent else None
    if above is None or above.type != "list_item" or _BOX.match(_words(item)):
        return False
    return _is_closed(_words(above)) or _is_detail_of_closed(above)


def _words(item: "SyntaxTreeNode") -> str:
    return " ".join(" ".join(_paragraphs(item)).split())


def _paragraphs(node: "SyntaxTreeNode") -> Iterator[str]:
    return (child.children[0].content for child in node.children if child.type == "paragraph")
