"""Which lines the agent has read. They are noted by content, so a line that someone adds later is not among them."""

import re
from collections.abc import Callable

from anchorwatch.anchors.losses.notes import Notes, Topic
from anchorwatch.anchors.losses.rewrites import Lines, lines_of
from anchorwatch.model.records import FileState
from anchorwatch.workspace.fingerprint import LARGEST_READ, read_file

WHOLE = slice(None)
_PARTS_KEPT = 30
_PART = re.compile(r"(blake3:\w+)\[(\d+):(\d*)\]")


class Reading:
    def __init__(self, notes: Notes, root: str) -> None:
        self._notes, self._root = notes, root

    def saw(self, path: str, lines: slice = WHOLE, *, most_bytes: int = LARGEST_READ) -> None:
        """The file as it is now. Of a longer output than `most_bytes`, the host shows only some."""
        state, content = read_file(self._root, path, LARGEST_READ, LARGEST_READ)
        if not content:
            return
        all_lines = content.split(b"\n")[: -1 if content.endswith(b"\n") else None]
        start, stop, _ = lines.indices(len(all_lines))
        if sum(map(len, all_lines[start:stop])) <= most_bytes:
            self._note(path, f"{state.hash}[{start}:{'' if stop == len(all_lines) else stop}]")

    def was_told_of(self, path: str, state: FileState) -> None:
        self._note(path, f"{state.hash}[0:]")

    def has_seen_whole(self, path: str, state: FileState) -> bool:
        return f"{state.hash}[0:]" in (self._notes.get(Topic.SEEN, path) or "")

    def lines(self, path: str, content_of: Callable[[FileState], bytes | None]) -> Lines:
        seen: set[bytes] = set()
        for digest, start, stop in _PART.findall(self._notes.get(Topic.SEEN, path) or ""):
            all_lines = (content_of(FileState(digest)) or b"").split(b"\n")
            seen |= lines_of(b"\n".join(all_lines[int(start) : int(stop) if stop else None]))
        return frozenset(seen)

    def _note(self, path: str, part: str) -> None:
        parts = (self._notes.get(Topic.SEEN, path) or "").split()
        if part not in parts:
            self._notes.put(Topic.SEEN, {path: " ".join([*parts[-_PARTS_KEPT:], part])})
