"""Reading a host's log as it grows."""

import contextlib
import os
from collections.abc import Iterator
from datetime import datetime


class FollowedLog:
    def __init__(self, path: str, look_back: int) -> None:
        """It starts this many bytes before the end."""
        self._path, self.first_size = path, 0
        with contextlib.suppress(OSError, ValueError):
            self.first_size = os.path.getsize(path)
        self.offset = max(0, self.first_size - look_back)

    def new_lines(self) -> Iterator[bytes]:
        """The whole lines since the last call. A log that cannot be read has none."""
        with contextlib.suppress(OSError, ValueError), open(self._path, "rb") as lines:
            lines.seek(self.offset)
            for line in lines:
                if not line.endswith(b"\n"):
                    return
                self.offset += len(line)
                yield line


def milliseconds(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000)
