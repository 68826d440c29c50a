"""Reading a host's log as it grows."""

import contextlib
import os
from collections.abc import Iterator
from datetime import datetime

from anchorwatch.model.inputs import LARGEST_RECORD, open_input, read_lines


class FollowedLog:
    def __init__(self, path: str, look_back: int) -> None:
        """It starts this many bytes before the end."""
        self.path, self.first_size = path, 0
        """The path may be set anew when the host moves its log."""
        with contextlib.suppress(OSError, ValueError):
            self.first_size = os.path.getsize(path)
        self.offset = max(0, self.first_size - look_back)

    def new_lines(self) -> Iterator[bytes]:
        """The whole lines since the last call. A log that cannot be read has none."""
        with contextlib.suppress(OSError, ValueError), open_input(self.path) as lines:
            lines.seek(self.offset)
            for line, length in read_lines(lines, LARGEST_RECORD):
                is_kept = length <= LARGEST_RECORD
                if is_kept and not line.endswith(b"\n"):
                    return
                self.offset += length
                if is_kept:
                    yield line


def milliseconds(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000)
