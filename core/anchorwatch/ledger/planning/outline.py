"""A Markdown file as the headings, list items and lines that could be tasks, each with its place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

BOX = re.compile(r"\[([ xX✓✔✅~/>?!-])\ufe0f?\](\\?\*(?=\s))?(?![(\[:])\s*")
"""Its groups are the mark, and Kiro's star for an optional task."""
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---\n", re.DOTALL)
_ODD_SPACE = re.compile(r"[\u00a0\u2002-\u200a\u202f\u3000]")
_ODD_BULLET = re.compile(r"(?m)^( *)(?:[•◦▪]|[-*+](?=\[[ xX]\]))")
_LEAD_IN = re.compile(r".{1,60}[:：]\**|\*\*.{1,60}\*\*")


@dataclass(kw_only=True, eq=False)
class Part:
    kind: Literal["heading", "bullet", "numbered", "line"]
    text: str
    """On one line, with its box."""
    start: int
    body: int
    end: int
    """Line numbers: its text runs from `start` to `body`, and what belongs to it on to `end`."""
    titles: tuple[str, ...] = ()
    """The headings above it, and the words that lead in to its list."""
    level: int = 0
    """Of a heading."""
    number: str = ""
    """Of a numbered list's item."""
    parent: "Part | None" = None
    """The list item that it is nested in."""
    children: list["Part"] = field(default_factory=list)

    @property
    def box(self) -> re.Match[str] | None:
        return BOX.match(self.text)

    @property
    def words(self) -> str:
        return self.text[self.box.end() :] if self.box else self.text

    def descendants(self) -> Iterator["Part"]:
        for child in self.children:
            yield child
            yield from child.descendants()


class Outline:
    def __init__(self, text: str) -> None:
        """Line numbers are those of the text."""
        text = _ODD_SPACE.sub(" ", re.sub(r"\r\n?", "\n", text))
        text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
        text = _ODD_BULLET.sub(r"\1- ", text)
        self.lines = text.split("\n")
        self.parts: list[Part] = []
        self._headings: list[Part] = []
        nodes = SyntaxTreeNode(MarkdownIt("commonmark").disable("inline").parse(text)).children
        tops = [node for node in nodes if node.type == "heading" and node.tag == "h1"]
        self.title = _text_of(tops[0]) if len(tops) == 1 else ""
        """It says what the plan is about, and nothing of which parts are tasks."""
        lead_in = ""
        for node in nodes:
            if node.type == "heading" and [node] != tops:
                self._add_heading(node)
            elif node.type == "paragraph":
                self._add_lines(node)
            elif node.type.endswith("_list"):
                self._add_items(node, None, self._titles() + ((lead_in,) if lead_in else ()))
            last_line = self.parts[-1].text if node.type == "paragraph" else ""
            lead_in = last_line if _LEAD_IN.fullmatch(last_line) else ""

    def _titles(self) -> tuple[str, ...]:
        return tuple(heading.text for heading in self._headings)

    def _add_heading(self, node: SyntaxTreeNode) -> None:
        level, (start, body) = int(node.tag[1:]), node.map or (0, 0)
        while self._headings and self._headings[-1].level >= level:
            self._headings.pop().end = start
        heading = Part(
            kind="heading",
            text=_text_of(node),
            start=start,
            body=body,
            end=len(self.lines),
            titles=self._titles(),
            level=level,
        )
        self._headings.append(heading)
        self.parts.append(heading)

    def _add_lines(self, node: SyntaxTreeNode) -> None:
        for number in range(*(node.map or (0, 0))):
            text, after = " ".join(self.lines[number].split()), number + 1
            self.parts.append(Part(kind="line", text=text, start=number, body=after, end=after, titles=self._titles()))

    def _add_items(self, listing: SyntaxTreeNode, parent: Part | None, titles: tuple[str, ...]) -> None:
        for item in listing.children:
            start, end = item.map or (0, 0)
            first = next((each for each in item.children[:1] if each.type in ("paragraph", "heading")), None)
            part = Part(
                kind="numbered" if listing.type == "ordered_list" else "bullet",
                text=_text_of(first) if first else "",
                start=start,
                body=first.map[1] if first and first.map else start + 1,
                end=end,
                titles=titles,
                number=item.info,
                parent=parent,
            )
            self.parts.append(part)
            if parent:
                parent.children.append(part)
            for inner in item.children:
                if inner.type.endswith("_list"):
                    self._add_items(inner, part, titles)


def _text_of(node: SyntaxTreeNode) -> str:
    return " ".join(node.children[0].content.split())
