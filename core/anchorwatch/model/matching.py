"""Which lines two versions have in common. Shown diffs, authorship and changed snapshots all go by this."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import Match, SequenceMatcher


class LineMatcher(SequenceMatcher):  # type: ignore[type-arg]
    """difflib's grouping over a longest common subsequence, as git finds it. Its own matching is quadratic."""

    def __init__(self, old: Sequence[Hashable], new: Sequence[Hashable]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[list[int]] = []
        for here, there in kept_lines(self._old, self._new).items():
            if blocks and (blocks[-1][0] + blocks[-1][2], blocks[-1][1] + blocks[-1][2]) == (here, there):
                blocks[-1][2] += 1
            else:
                blocks.append([here, there, 1])
        return [*map(Match._make, blocks), Match(len(self._old), len(self._new), 0)]


def kept_lines(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """Where each line that both versions have stands in the new one, in order."""
    from rapidfuzz.distance import LCSseq  # Slow to load.

    # A line that only one side has cannot match, and in a rewrite most lines are such.
    numbers = {line: number for number, line in enumerate(set(old).intersection(new))}
    sides = [[place for place, line in enumerate(lines) if line in numbers] for lines in (old, new)]
    codes = [[numbers[lines[place]] for place in places] for lines, places in zip((old, new), sides, strict=True)]
    blocks = LCSseq.editops(codes[0], codes[1]).as_matching_blocks()
    matched = [
        [sides[0][place] for block in blocks for place in range(block.a, block.a + block.size)],
        [sides[1][place] for block in blocks for place in range(block.b, block.b + block.size)],
    ]
    return dict(zip(_gathered(old, matched[0]), _gathered(new, matched[1]), strict=True))


def _gathered(lines: Sequence[Hashable], places: list[int]) -> list[int]:
    """Equal lines leave a choice. As git does, slide each changed stretch up to join another, and else down."""
    for at in range(len(places) - 1, -1, -1):
        above = places[at + 1] - 1 if at + 1 < len(places) else len(lines) - 1
        if lines[above] == lines[places[at]]:
            places[at] = above
    for at, place in enumerate(places):
        below = places[at - 1] + 1 if at else 0
        if lines[below] == lines[place]:
            places[at] = below
    return places


def hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """The lines of a unified diff, without the two that name the files."""
    for group in LineMatcher(old, new).get_grouped_opcodes():
        yield f"@@ -{_range(group[0][1], group[-1][2])} +{_range(group[0][3], group[-1][4])} @@"
        for step, start, stop, new_start, new_stop in group:
            yield from ((" " if step == "equal" else "-") + line for line in old[start:stop])
            yield from ("+" + line for line in new[new_start:new_stop] if step != "equal")


def _range(start: int, stop: int) -> str:
    return str(stop) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"
