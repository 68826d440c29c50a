"""Breaking a line to a width. Chinese and Japanese have no spaces, and may break between most characters."""

import re

from rich.cells import cell_len, chop_cells
from textual.content import Content

_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60\U00020000-\U0003ffff"
_OPENING, _CLOSING = "（「『《〈【“‘", "，。、；：！？）」』》〉】”’…ー"
_UNBREAKABLE = re.compile(rf"[{_OPENING}]*(?:[{_UNSPACED}]|[^ {_UNSPACED}]+)[{_CLOSING}]*")


def wrapped(line: Content, width: int) -> list[Content]:
    if line.cell_length <= width:
        return [line]
    text, starts, used, end = line.plain, [0], 0, 0
    for found in _UNBREAKABLE.finditer(text):
        used, size = used + found.start() - end, cell_len(found[0])
        if end and used + size > width:
            starts.append(found.start())
            used = 0
        used, end = used + size, found.end()
        if used > width:  # Longer than a line, or indented too far for one.
            *whole, last = chop_cells(text[starts[-1] : end], width)
            for piece in whole:
                starts.append(starts[-1] + len(piece))
            used = cell_len(last)
    return [each.rstrip() for each in line.divide(starts[1:])]


def in_two_lines(line: Content, width: int) -> list[Content]:
    """The second takes all the rest, to be cut at the edge."""
    first, *more = wrapped(line, width)
    rest = line[len(first) :]
    return [first, rest[len(rest) - len(rest.plain.lstrip()) :]] if more else [first]
