"""Reading and replacing the workspace's files without ever passing through a link."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from anchorwatch.model.records import ABSENT, FileState
from anchorwatch.store import durable
from anchorwatch.workspace.fingerprint import read_file

# A fixed name, so that the next run can clear away what a crash left.
_TEMPORARY = ".anchorwatch-restoring"


def is_off_limits(workspace: str, path: str) -> bool:
    """A repository is git's to change. Only one that is gone altogether may be put back."""
    parts = PurePath(path).parts
    if ".." in parts or parts[-1].casefold() == ".git":
        return True
    repositories = (Path(workspace, *parts[: at + 1]) for at, part in enumerate(parts) if part.casefold() == ".git")
    return any(map(os.path.lexists, repositories))


def blocking_parent(workspace: str, path: str) -> str | None:
    """The link or file that stands where a folder above this path should be."""
    for parent in reversed(PurePath(path).parents[:-1]):
        absolute = os.path.join(workspace, parent)
        if os.path.lexists(absolute) and not is_folder(absolute):
            return parent.as_posix()
    return None


def is_folder(absolute: str) -> bool:
    return os.path.isdir(absolute) and not os.path.islink(absolute)


def files_below(workspace: str, path: str) -> Iterator[str]:
    """Everything but folders in the folder at this path, if it is one."""
    if is_folder(absolute := os.path.join(workspace, path)):
        for name in os.listdir(absolute):
            below = f"{path}/{name}"
            yield from files_below(workspace, below) if is_folder(os.path.join(workspace, below)) else [below]


def look(workspace: str, path: str, content_limit: float = 0) -> tuple[FileState, bytes | None]:
    """The file's state and content. One that can be reached only through a link counts as absent."""
    return (ABSENT, None) if blocking_parent(workspace, path) else read_file(workspace, path, content_limit)


def put(workspace: str, path: str, state: FileState, content: bytes | None) -> None:
    """Give the file this state in one step. With no content, only its mode changes."""
    if blocker := blocking_parent(workspace, path):
        raise OSError(errno.ENOTDIR, f"{blocker} is no longer a folder")
    target = Path(workspace, path)
    if not state.exists:
        target.unlink()
    elif content is None:
        target.chmod(state.mode)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.name == "HEAD" and target.parent.name == ".git":  # Git needs this folder even when it is empty.
            (target.parent / "refs").mkdir(exist_ok=True)
        try:
            _replace(target, state, content)
        finally:
            clear_leftover(workspace, path)
    durable.sync_path(target.parent)


def clear_leftover(workspace: str, path: str) -> None:
    if not blocking_parent(workspace, path):
        with contextlib.suppress(OSError):
            Path(workspace, path).with_name(_TEMPORARY).unlink()


def _replace(target: Path, state: FileState, content: bytes) -> None:
    temporary = target.with_name(_TEMPORARY)
    temporary.unlink(missing_ok=True)
    if state.link:
        temporary.symlink_to(os.fsdecode(content))
    else:
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(content)
            stream.flush()
            temporary.chmod(state.mode)
            os.fsync(stream.fileno())
    if is_folder(str(target)):
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)  # Fails, as it must, if anything is still in it.
    os.replace(temporary, target)
