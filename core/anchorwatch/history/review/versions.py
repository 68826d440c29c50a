"""The bytes of a file as it was recorded, from wherever they can still be had."""

from functools import cached_property

from anchorwatch.model.records import FileState
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.contents import content_hash
from anchorwatch.store.diffs import stored_content, why_not_stored
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.fingerprint import HASH_LIMIT, read_file, state_of
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import is_only_in_git, read_from_git


class Unavailable(Exception):
    """Its message says why the content cannot be had."""


class Versions:
    def __init__(self, log: SessionLog, workspace: str = "") -> None:
        """`workspace` stands in for the session's own."""
        self._log, self._workspace = log, workspace or log.workspace

    def read(self, path: str, state: FileState) -> bytes | None:
        """None is no file. What the store lacks may still be on the disk or in git; a secret is never handed out."""
        if not state.exists:
            return None
        content = stored_content(self._log.contents, state)
        if content is None and state.withheld != "secret":
            content = self._on_disk(path, state)
            content = self._in_git(path, state) if content is None else content
        if content is None:
            raise Unavailable(why_not_stored(state))
        return content

    def _on_disk(self, path: str, state: FileState) -> bytes | None:
        now, content = read_file(self._workspace, path, min(state.size, HASH_LIMIT))
        return content if now.same_content(state) and not now.withheld else None

    def _in_git(self, path: str, state: FileState) -> bytes | None:
        if is_only_in_git(state):
            found = dict(read_from_git(Repository(self._workspace), {path: state})).get(path)
            return None if found is None or state_of(path, found).withheld else found
        blobs = (Repository(self._workspace).blobs(commit, [path]).get(path) for commit in self._commits)
        return next((blob for blob in blobs if blob is not None and content_hash(blob) == state.hash), None)

    @cached_property
    def _commits(self) -> list[str]:
        heads = [event.head for event in self._log.timeline.events(EventKind.STARTED)[:1]]
        return [head.commit for head in (*heads, self._log.summary().head) if head and head.commit]
