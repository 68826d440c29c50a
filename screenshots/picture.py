"""A screen of terminal cells as a PNG. Each character is placed on the grid, so wide ones line up as in a terminal."""

from collections.abc import Iterator, Sequence
from html import escape

import resvg_py
from rich.cells import cell_len
from rich.segment import Segment
from textual.strip import Strip

_WIDTH, _HEIGHT, _MARGIN = 12, 25, 14
_FONT = 'font-family="DejaVu Sans Mono, monospace" font-size="20"'

# A terminal draws these itself, so that neighbours join.
_BLOCKS = {
    "─": (0, 12, _WIDTH, 1),
    "│": (5, 0, 1, _HEIGHT),
    "┃": (5, 0, 3, _HEIGHT),
    "▌": (0, 0, 6, _HEIGHT),
    **{bar: (0, _HEIGHT - tall, _WIDTH, tall) for bar, tall in zip("▁▂▃▄▅▆▇", range(3, 22, 3), strict=True)},
}
_CORNERS = {
    corner: f"M{side} 12.5Q5.5 12.5 5.5 {end}"
    for corner, side, end in (("╭", _WIDTH, _HEIGHT), ("╮", 0, _HEIGHT), ("╰", _WIDTH, 0), ("╯", 0, 0))
}


def png(strips: Sequence[Strip], border: str) -> bytes:
    width, height = strips[0].cell_length * _WIDTH + 2 * _MARGIN, len(strips) * _HEIGHT + 2 * _MARGIN
    shapes = [shape for line, strip in enumerate(strips) for shape in _line(strip, _MARGIN + line * _HEIGHT)]
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" {_FONT}>'
        f'<rect width="{width}" height="{height}" rx="10" fill="{border}"/>'
        f"{''.join(sorted(shapes, key=lambda shape: shape.startswith('<text')))}</svg>"
    )
    return bytes(resvg_py.svg_to_bytes(svg_string=svg))


def _line(strip: Strip, y: int) -> Iterator[str]:
    x = _MARGIN
    for segment in strip.simplify():
        yield from _run(segment, x, y)
        x += segment.cell_length * _WIDTH


def _run(segment: Segment, x: int, y: int) -> Iterator[str]:
    style = segment.style
    ink, paper = (color.get_truecolor().hex if color else "none" for color in (style.color, style.bgcolor))
    if style.reverse:
        ink, paper = paper, ink
    yield f'<rect x="{x}" y="{y}" width="{segment.cell_length * _WIDTH}" height="{_HEIGHT}" fill="{paper}"/>'
    if style.underline:
        yield f'<rect x="{x}" y="{y + _HEIGHT - 3}" width="{segment.cell_length * _WIDTH}" height="2" fill="{ink}"/>'
    weight = ' font-weight="bold"' if style.bold else ""
    for character in segment.text:
        if character in _BLOCKS:
            left, top, width, height = _BLOCKS[character]
            yield f'<rect x="{x + left}" y="{y + top}" width="{width}" height="{height}" fill="{ink}"/>'
        elif character in _CORNERS:
            yield f'<path transform="translate({x} {y})" d="{_CORNERS[character]}" stroke="{ink}" fill="none"/>'
        elif character != " ":
            font = ' font-family="Noto Sans CJK SC" font-size="22"' if cell_len(character) == 2 else ""
            yield f'<text x="{x}" y="{y + 19}" fill="{ink}"{weight}{font}>{escape(character)}</text>'
        x += cell_len(character) * _WIDTH
