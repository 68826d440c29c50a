"""Reading one file's state from the disk."""

import os
import stat
import time

from blake3 import blake3

from anchorwatch.model.clock import COARSEST_TICK_NS, is_too_new
from anchorwatch.model.file_names import is_other_spelling
from anchorwatch.model.records import ABSENT, FileState
from anchorwatch.model.secrets import holds_private_key, is_secret_path
from anchorwatch.store.contents import content_hash

UNREADABLE = FileState("unreadable")
# Hashing more than this would outlast an anchor's deadline, so size, time and inode stand in for the bytes.
HASH_LIMIT = 256 * 1024 * 1024
LARGEST_READ = 8 * 1024 * 1024
"""A larger file is copied in pieces, and its lines are not compared."""
_STAND_IN = "large:"
# The file may have turned into a pipe or a link since it was seen.
OPEN_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_RDONLY", "O_NONBLOCK", "O_NOFOLLOW", "O_BINARY"))
DISTRUSTED = 0


def signature_of(status: os.stat_result) -> int:
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_mode))


def is_racy(status: os.stat_result) -> bool:
    """Whether it could change again and keep its signature."""
    now = time.time_ns()
    if now - max(status.st_mtime_ns, status.st_ctime_ns) >= COARSEST_TICK_NS:  # Nearly every file.
        return False
    return is_too_new(status.st_mtime_ns, now) or is_too_new(status.st_ctime_ns, now)


def trusted_signature(status: os.stat_result) -> int:
    return DISTRUSTED if is_racy(status) else signature_of(status)


def state_of(path: str, content: bytes, mode: int = 0) -> FileState:
    secret = is_secret_path(path) or holds_private_key(content)
    return FileState(content_hash(content), mode, len(content), withheld="secret" if secret else "")


def stand_in(status: os.stat_result, withheld: str) -> FileState:
    """For a file that has not been read."""
    name = f"{_STAND_IN}{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"
    return FileState(name, stat.S_IMODE(status.st_mode), status.st_size, withheld=withheld)


def is_stand_in(state: FileState) -> bool:
    return state.hash.startswith(_STAND_IN)


def read_like(workspace: str, path: str, other: FileState) -> FileState:
    """The file's state, in a form that can be compared with `other`, however large it is.

    As in records, a file has only the name that its folder lists.
    """
    if is_other_spelling(workspace, path):
        return ABSENT
    now = read_file(workspace, path, hash_limit=-1)[0]
    if not is_stand_in(now) or (is_stand_in(other) and now.same_content(other)):
        return now
    return read_file(workspace, path, hash_limit=max(other.size, HASH_LIMIT))[0]


def read_file(
    workspace: str, path: str, content_limit: float = 0, hash_limit: float = HASH_LIMIT
) -> tuple[FileState, bytes | None]:
    """The file's state, and its bytes if there are at most `content_limit`.

    Links are recorded, not followed; pipes and devices are never opened; a folder counts as absent.
    """
    absolute = os.path.join(workspace, path)
    try:
        status = os.lstat(absolute)
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISLNK(status.st_mode):
            target = os.fsencode(os.readlink(absolute))
            return FileState(content_hash(target), size=len(target), link=True), target
        if stat.S_ISDIR(status.st_mode):
            return ABSENT, None
        if not stat.S_ISREG(status.st_mode):
            return FileState("special", mode), None
        if status.st_size > hash_limit:
            return stand_in(status, "too-large"), None
        with open(os.open(absolute, OPEN_FLAGS), "rb", buffering=0) as stream:
            if status.st_size <= content_limit:
                content = stream.read()
                return state_of(path, content, mode), content
            hasher = blake3()
            while chunk := stream.read(1 << 20):
                hasher.update(chunk)
        digest = f"blake3:{hasher.hexdigest()}"
        return FileState(digest, mode, status.st_size, withheld="secret" if is_secret_path(path) else "too-large"), None
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT, None
    except (OSError, ValueError):
        return UNREADABLE, None
