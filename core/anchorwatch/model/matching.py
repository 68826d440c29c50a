"""Which lines two versions have in common. Shown diffs, authorship and changed snapshots all go by this."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import Match, SequenceMatcher


class LineMatcher(SequenceMatcher):  # type: ignore[type-arg]
    """Most edits are small, and difflib is slow on long files, so it gets only the part that differs."""

    def __init__(self, old: Sequence[Hashable], new: Sequence[Hashable]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        most = min(len(old), len(new))
        head = next((place for place in range(most) if old[place] != new[place]), most)
        tail = next((place for place in range(most - head) if old[-1 - place] != new[-1 - place]), most - head)
        middle = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail]).get_matching_blocks()
        blocks = [Match(0, 0, head), *(Match(head + here, head + there, size) for here, there, size in middle)]
        blocks.append(Match(len(old) - tail, len(new) - tail, tail))
        return [*(block for block in blocks if block.size), Match(len(old), len(new), 0)]


def hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """The lines of a unified diff, without the two that name the files."""
    for group in LineMatcher(old, new).get_grouped_opcodes():
        yield f"@@ -{_range(group[0][1], group[-1][2])} +{_range(group[0][3], group[-1][4])} @@"
        for step, start, stop, new_start, new_stop in group:
            yield from ((" " if step == "equal" else "-") + line for line in old[start:stop])
            yield from ("+" + line for line in new[new_start:new_stop] if step != "equal")


def _range(start: int, stop: int) -> str:
    return str(stop) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"
