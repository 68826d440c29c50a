"""States that name a git blob. One stands in for a committed file until we have a copy of our own."""

import hashlib
from collections.abc import Iterator, Mapping

from anchorwatch.model.records import FileState
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.git import Repository

_PREFIX = "git:"
_MOST_FILES, _MOST_BYTES = 256, 16 * 1024 * 1024


def state_in_git(blob: str, mode: int, size: int) -> FileState:
    return FileState(_PREFIX + blob, mode, size, withheld="only-in-git")


def is_only_in_git(state: FileState) -> bool:
    return state.hash.startswith(_PREFIX)


def blob_of(state: FileState) -> str:
    return state.hash.removeprefix(_PREFIX)


def blob_names(content: bytes | None) -> set[str]:
    return {name.removeprefix(_PREFIX) for name in names_in_git(content)}


def names_in_git(content: bytes | None) -> set[str]:
    """The hashes that a state of this content can have: one for each kind of repository."""
    if content is None:
        return set()
    blob = b"blob %d\0%b" % (len(content), content)
    return {_PREFIX + hashlib.new(name, blob, usedforsecurity=False).hexdigest() for name in ("sha1", "sha256")}


def is_blob_of(state: FileState, content: bytes | None) -> bool:
    """Whether the state names a blob of just these bytes."""
    return is_only_in_git(state) and len(content or b"") == state.size and state.hash in names_in_git(content)


def still_holds(workspace: str, path: str, state: FileState) -> bool:
    """Whether the file on the disk is the blob that the state names."""
    if not is_only_in_git(state):
        return False
    now, content = read_file(workspace, path, state.size, state.size)
    return not now.link and is_blob_of(state, content)


def in_batches(states: Mapping[str, FileState]) -> Iterator[dict[str, FileState]]:
    """Each is small enough to hold in memory, and to copy in a moment."""
    batch, size = {}, 0
    for path, state in states.items():
        batch[path] = state
        size += state.size
        if len(batch) >= _MOST_FILES or size >= _MOST_BYTES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def read_from_git(
    repository: Repository, states: Mapping[str, FileState], timeout: float = 10
) -> Iterator[tuple[str, bytes]]:
    """The path and content of each that is only in git, if git still has it."""
    for batch in in_batches({path: state for path, state in states.items() if is_only_in_git(state)}):
        found = repository.read_objects([blob_of(state) for state in batch.values()], timeout) or []
        for (path, state), content in zip(batch.items(), found, strict=False):
            if content is not None and is_blob_of(state, content):
                yield path, content
