"""What the operator typed into a filter or a search."""

import re
from dataclasses import dataclass

_ANCHOR = re.compile(r"#(\d{1,12})", re.ASCII)


@dataclass(frozen=True)
class Query:
    """Every word must occur, in any letter case, and no `!word` may."""

    text: str = ""
    trouble_only: bool = False

    def __bool__(self) -> bool:
        return bool(self.text.strip()) or self.trouble_only

    @property
    def terms(self) -> list[tuple[str, bool]]:
        """Each word, and whether it is wanted."""
        found = self.text.casefold().split()
        return [(word.removeprefix("!"), not word.startswith("!")) for word in found if word != "!"]

    def admits(self, text: str, is_trouble: bool) -> bool:
        folded = text.casefold()
        return (is_trouble or not self.trouble_only) and all((word in folded) == wanted for word, wanted in self.terms)


def anchor_named(word: str) -> int | None:
    return int(match[1]) if (match := _ANCHOR.fullmatch(word)) else None
