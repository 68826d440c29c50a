"""Reading and replacing the workspace's files without ever passing through a link."""

import contextlib
import errno
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from anchorwatch.model.file_names import is_other_spelling, stored_name
from anchorwatch.model.records import ABSENT, FileState
from anchorwatch.store import durable
from anchorwatch.workspace.fingerprint import read_file, read_like
from anchorwatch.workspace.paths import is_folder, stored_path

# A fixed name, so that the next run can clear away what a crash left.
_TEMPORARY = ".anchorwatch-restoring"

_WRITTEN_BY_PEOPLE = re.compile(r"(?:^|/)\.git/(?:config|hooks/[^/]+|info/(?:exclude|attributes))$")


def is_off_limits(workspace: str, path: str) -> bool:
    """A repository is git's to change. Only its settings and hooks, or one that is gone altogether, are put back."""
    parts = PurePath(path).parts
    if ".." in parts or parts[-1].casefold() == ".git":
        return True
    if _WRITTEN_BY_PEOPLE.search(path):
        return False
    repositories = (Path(workspace, *parts[: at + 1]) for at, part in enumerate(parts) if part.casefold() == ".git")
    return any(map(os.path.lexists, repositories))


def blocking_parent(workspace: str, path: str) -> str | None:
    """The link or file that stands where a folder above this path should be."""
    for parent in reversed(PurePath(path).parents[:-1]):
        absolute = os.path.join(workspace, parent)
        if os.path.lexists(absolute) and not is_folder(absolute):
            return parent.as_posix()
    return None


def namesake(workspace: str, path: str) -> str | None:
    """The file with another spelling that writing to this path would replace."""
    absolute = os.path.join(workspace, path)
    if is_folder(absolute) or not os.path.lexists(absolute) or not is_other_spelling(workspace, path):
        return None
    return stored_path(workspace, path)


def files_below(workspace: str, path: str) -> Iterator[str]:
    """Everything but folders in the folder at this path, if it is one."""
    if is_folder(absolute := os.path.join(workspace, path)):
        for name in os.listdir(absolute):
            below = f"{path}/{name}"
            yield from files_below(workspace, below) if is_folder(os.path.join(workspace, below)) else [below]


def look(workspace: str, path: str, content_limit: float = 0) -> tuple[FileState, bytes | None]:
    """The file's state and content. One that can be reached only through a link, or by another spelling, is absent."""
    is_absent = blocking_parent(workspace, path) or is_other_spelling(workspace, path)
    return (ABSENT, None) if is_absent else read_file(workspace, path, content_limit)


def state_like(workspace: str, path: str, other: FileState) -> FileState:
    """The same without the content, in a form that can be compared with `other`."""
    return ABSENT if blocking_parent(workspace, path) else read_like(workspace, path, other)


def put_folder(workspace: str, path: str, mode: int) -> None:
    if blocker := blocking_parent(workspace, f"{path}/x"):
        raise OSError(errno.ENOTDIR, f"{blocker} is no longer a folder")
    Path(workspace, path).mkdir(parents=True, exist_ok=True)
    Path(workspace, path).chmod(mode)


def folder_mode(workspace: str, path: str) -> int | None:
    absolute = Path(workspace, path)
    return stat.S_IMODE(absolute.stat().st_mode) if is_folder(str(absolute)) else None


def put(workspace: str, path: str, state: FileState, content: Iterable[bytes] | None, *, sync: bool = True) -> None:
    """Give the file this state in one step. With no content, only its mode changes."""
    if blocker := blocking_parent(workspace, path):
        raise OSError(errno.ENOTDIR, f"{blocker} is no longer a folder")
    if other := namesake(workspace, path):
        raise OSError(errno.EEXIST, f"{other} is in its place")
    target = Path(workspace, path)
    if not state.exists:
        target.unlink()
    elif content is None:
        target.chmod(state.mode)
    else:
        _respell_empty_folders(workspace, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.name == "HEAD" and target.parent.name == ".git":  # Git needs this folder even when it is empty.
            (target.parent / "refs").mkdir(exist_ok=True)
        try:
            _replace(target, state, content, sync)
        finally:
            clear_leftover(workspace, path)
    if sync:
        durable.sync_path(target.parent)


def clear_leftover(workspace: str, path: str) -> None:
    if not blocking_parent(workspace, path):
        with contextlib.suppress(OSError):
            Path(workspace, path).with_name(_TEMPORARY).unlink()


def _respell_empty_folders(workspace: str, path: str) -> None:
    """Undoing a rename from `src` to `Src` empties that folder, which would then take the files under its own name."""
    for parent in reversed(PurePath(path).parents[:-1]):
        wanted = Path(workspace, parent)
        stored = wanted.with_name(stored_name(str(wanted.parent), wanted.name))
        if stored != wanted and not any(files_below(workspace, str(parent))):
            stored.rename(wanted)


def _replace(target: Path, state: FileState, content: Iterable[bytes], sync: bool) -> None:
    temporary = target.with_name(_TEMPORARY)
    temporary.unlink(missing_ok=True)
    if state.link:
        temporary.symlink_to(os.fsdecode(b"".join(content)))
    else:
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.writelines(content)
            stream.flush()
            temporary.chmod(state.mode)
            if sync or os.path.lexists(target):  # A power cut must not leave an empty file in a full one's place.
                durable.sync_file(stream.fileno())
    if is_folder(str(target)):
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)  # Fails, as it must, if anything is still in it.
    os.replace(temporary, target)
