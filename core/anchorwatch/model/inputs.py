"""Reading a file that someone else names or writes. Each kind has a limit, and no device or pipe can hold us up."""

import errno
import os
import select
import stat
from collections.abc import Iterator
from typing import IO, BinaryIO

from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import BadRequest

KIB, MIB = 2**10, 2**20
LARGEST_CONFIG = 128 * KIB
LARGEST_PLAN = 1 * MIB
LARGEST_PROJECT_FILE = 1 * MIB
"""A manifest, a Makefile, a .gitignore, or one of git's own pointers."""
LARGEST_HOST_FILE = 8 * MIB
LARGEST_TEST_REPORT = 50 * MIB
LARGEST_RECORD = 128 * MIB
"""One file of an anchor, or one line of a log."""
LONGEST_ANSWER = 1 * KIB
PIPE_SECONDS = 3

# Opening a pipe would otherwise wait for a writer.
_OPEN_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_RDONLY", "O_NONBLOCK", "O_NOCTTY", "O_BINARY"))
_KINDS = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket"}

FilePath = str | os.PathLike[str]


class RefusedInput(BadRequest, OSError):
    """Also an OSError, since to most callers it is one more file that cannot be read."""

    def __init__(self, path: FilePath, reason: str) -> None:
        OSError.__init__(self, errno.EINVAL, reason, os.fspath(path))

    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}"


def open_input(path: FilePath) -> BinaryIO:
    """An ordinary file, or a link to one. Anything else is not even opened, since that alone can act on a device."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode) and not os.path.samestat(status, os.stat(os.devnull)):
        raise RefusedInput(path, f"it is {_KINDS.get(stat.S_IFMT(status.st_mode), 'a device')}, not a file")
    return open(os.open(path, _OPEN_FLAGS), "rb")


def read_input(path: FilePath, limit: int, *, may_be_pipe: bool = False) -> bytes:
    """All of it. Raises RefusedInput, or another OSError. A pipe has `PIPE_SECONDS` in which to end."""
    if may_be_pipe and os.name == "posix" and stat.S_ISFIFO(os.stat(path).st_mode):
        return _read_pipe(path, limit)
    with open_input(path) as stream:
        size = os.fstat(stream.fileno()).st_size
        if size > limit:
            raise _too_large(path, limit)
        content = stream.read(size + 1) or b""
        if len(content) > size:  # It is growing, or gives no size, like the files in /proc.
            content += stream.read(limit + 1 - len(content)) or b""
    if len(content) > limit:
        raise _too_large(path, limit)
    return content


def read_end(path: FilePath, size: int) -> str:
    """The last bytes of what a program has printed, however much that is."""
    with open_input(path) as stream:
        stream.seek(max(0, os.fstat(stream.fileno()).st_size - size))
        return stream.read(size).decode(errors="replace")


def read_lines(stream: IO[bytes], limit: int) -> Iterator[tuple[bytes, int]]:
    """Each line, with its length. Of one that is longer than `limit`, only the start is kept."""
    while line := stream.readline(limit + 1):
        length, piece = len(line), line
        while length > limit and piece and not piece.endswith(b"\n"):
            length += _skip_hole(stream)
            piece = stream.readline(MIB)
            length += len(piece)
        yield (line if length <= limit else line[:KIB]), length


def refuse_device_as_stdin() -> None:
    """For a server. A device other than a terminal would feed it without end."""
    status = os.fstat(0)
    is_device = stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode)
    if is_device and not os.isatty(0) and not os.path.samestat(status, os.stat(os.devnull)):
        raise RefusedInput("stdin", "it is a device, not a pipe or a file")


def in_words(limit: int) -> str:
    return f"{limit // MIB} MiB" if limit >= MIB else f"{limit // KIB} KiB"


def _skip_hole(stream: IO[bytes]) -> int:
    """A sparse file can hold terabytes of NULs. Returns how many were passed over."""
    if not hasattr(os, "SEEK_DATA") or not stream.seekable():
        return 0
    start = stream.tell()
    try:
        return stream.seek(start, os.SEEK_DATA) - start
    except OSError as error:
        return stream.seek(0, os.SEEK_END) - start if error.errno == errno.ENXIO else 0


def _read_pipe(path: FilePath, limit: int) -> bytes:
    content, deadline = bytearray(), Deadline(PIPE_SECONDS)
    with open(os.open(path, _OPEN_FLAGS), "rb", buffering=0) as pipe:
        while len(content) <= limit:
            if deadline.passed or not select.select([pipe], [], [], deadline.remaining)[0]:
                raise RefusedInput(path, f"it is a pipe that did not end within {PIPE_SECONDS} seconds")
            piece = pipe.read(64 * KIB)
            if piece == b"":
                return bytes(content)
            content += piece or b""
    raise _too_large(path, limit)


def _too_large(path: FilePath, limit: int) -> RefusedInput:
    return RefusedInput(path, f"it is larger than the limit of {in_words(limit)}")
