"""A screen of terminal cells as a PNG. Each character is placed on the grid, so wide ones line up as in a terminal."""

from collections.abc import Iterator, Sequence
from html import escape

import resvg_py
from rich.cells import cell_len
from rich.segment import Segment
from textual.strip import Strip

_WIDTH, _HEIGHT, _MARGIN = 12, 25, 14
_FONT = 'font-family="DejaVu Sans Mono, Noto Sans Mono CJK SC, monospace" font-size="20"'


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
        if character != " ":
            yield f'<text x="{x}" y="{y + 19}" fill="{ink}"{weight}>{escape(character)}</text>'
        x += cell_len(character) * _WIDTH
