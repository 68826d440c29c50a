"""Noticing that the workspace was renamed. A folder that is held open stays the same folder under any name."""

import contextlib
import os

from anchorwatch.model.platform import place_of


class Location:
    def __init__(self, root: str) -> None:
        self._root = root
        self._handle: int | None = None
        with contextlib.suppress(OSError):
            self._handle = os.open(root, getattr(os, "O_PATH", os.O_RDONLY))

    def moved_to(self) -> str | None:
        """Where the workspace is now, if it still exists and nothing stands in its old place."""
        return None if self._handle is None or os.path.isdir(self._root) else place_of(self._handle)

    def close(self) -> None:
        if self._handle is not None:
            os.close(self._handle)
            self._handle = None
