"""Working out what the committed files become with the agent's changes, and with no one else's."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from anchorwatch.model.records import Change, FileState
from anchorwatch.model.secrets import is_secret_path
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.session.run.places.own_tree import Version
from anchorwatch.session.run.places.shelving import changes_but_shelving
from anchorwatch.session.run.places.unsaved_work import UnsavedWork, Written
from anchorwatch.store.diffs import stored_content, why_not_stored
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.merging import MergeConflict, carry_over
from anchorwatch.workspace.paths import is_inside

_SUBMODULE = "160000"
IGNORED = "git ignores it"


class _LeftOut(Exception):
    """Its message says why."""


class OwnChanges:
    def __init__(self, git: Git, head: str, logs: Sequence[SessionLog], changes: Sequence[Change]) -> None:
        """`logs` are the night's sessions, oldest first, and `changes` those of theirs that are not yet committed."""
        self._git, self._head, self._logs = git, head, logs
        self._committed = git.blobs(head)
        self._staged = set(git.listed("diff", "--cached", "--name-only", "--no-renames", "-z"))
        self.files: dict[str, Version | None] = {}
        """By path from the repository's top. None is a deletion."""
        self.left_out: dict[str, str] = {}
        """With the reason for each."""
        self._written: dict[str, Written] = {}
        own = self._by_path([change for change in changes if not change.outside])
        ignored = self._ignored([path for path, each in own.items() if each[-1].after.exists])
        self.left_out |= {path: IGNORED for path in sorted(ignored) if own[path][-1].authored}
        for path in sorted(own.keys() - ignored):
            try:
                self._replay(path, own[path])
            except _LeftOut as reason:
                self.left_out[path] = str(reason)
        self._leave_out_unsaved_work()

    def rewrite(self, path: str, change: Callable[[bytes], bytes]) -> None:
        """Make a change of our own to a committed file."""
        if path in self._committed and path not in self._staged:
            committed = Version(self._committed[path][0], self._git.content(self._head, path))
            if (version := self.files.get(path, committed)) and change(version.content) != version.content:
                self.files[path] = version._replace(content=change(version.content))

    def _by_path(self, changes: Sequence[Change]) -> dict[str, list[Change]]:
        prefix = Path(self._logs[-1].workspace).relative_to(self._git.folder)
        found = defaultdict(list)
        for change in changes:
            if is_inside(change.path) and ".git" not in change.path.lower().split("/"):
                found[(prefix / change.path).as_posix()].append(change)
        return found

    def _is_elsewhere(self, path: str) -> bool:
        """Whether it belongs to a submodule or a nested repository."""
        places = [path, *map(str, PurePosixPath(path).parents[:-1])]
        return any(
            self._committed.get(each, ("",))[0] == _SUBMODULE or os.path.lexists(self._git.folder / each / ".git")
            for each in places
        )

    def _ignored(self, paths: Sequence[str]) -> set[str]:
        """Git refuses to be asked about a path beyond a link. Not asking the index lets it answer in a submodule."""
        folder = self._git.folder
        new = [path for path in paths if path not in self._committed]
        beyond_links = {path for path in new if (folder / path).parent.resolve() != (folder / path).parent}
        names = b"".join(os.fsencode(f"./{path}\0") for path in new if path not in beyond_links)
        listed = self._git.listed("check-ignore", "-z", "--stdin", "--no-index", stdin=names, good_exits=(0, 1))
        return beyond_links | {name.removeprefix("./") for name in listed}

    def _replay(self, path: str, changes: Sequence[Change]) -> None:
        first, last = changes[0].before, changes[-1].after
        if path not in self._committed and not last.exists:
            return
        if self._is_elsewhere(path) or path == ".gitmodules":
            raise _LeftOut("it belongs to a submodule or a nested repository")
        if path not in self._committed and is_secret_path(path):
            raise _LeftOut("it is secret-like")
        committed = None
        if path in self._committed:
            committed = Version(self._committed[path][0], self._git.content(self._head, path))
        contents = [committed.content if committed else None]
        if contents[0] != self._content(last):  # Or the agent has committed it itself.
            try:
                for change in changes:
                    contents.append(carry_over(contents[-1], self._content(change.before), self._content(change.after)))
            except MergeConflict:
                raise _LeftOut("the agent's changes cannot be told from yours") from None
        # A mode that the operator had changed is theirs too.
        mode = committed.mode if committed and first.exists and _mode(first) == _mode(last) else _mode(last)
        version = None if contents[-1] is None else Version(mode, contents[-1])
        if version == committed:
            return
        if path in self._staged and self._in_index(path) not in contents[1:]:
            raise _LeftOut("other changes to it are staged")
        self.files[path] = version
        if version and not last.link:
            hashes = {each.after.hash for each in changes if not each.after.same_content(each.before)}
            self._written[path] = Written(version.content, contents[0] or b"", hashes)

    def _in_index(self, path: str) -> bytes | None:
        return self._git.content("", path) if self._git.run("ls-files", "--", f":(literal){path}") else None

    def _content(self, state: FileState) -> bytes | None:
        """None is no file."""
        if not state.exists:
            return None
        if (content := self._stored(state)) is None:
            raise _LeftOut(f"it is {why_not_stored(state)}")
        return content

    def _stored(self, state: FileState) -> bytes | None:
        return stored_content(self._logs[-1].contents, state)

    def _leave_out_unsaved_work(self) -> None:
        logs = self._logs
        history = self._by_path([change for log in logs for change in changes_but_shelving(log)])
        commits = [commit for commit in dict.fromkeys([self._head, self._first_head()]) if commit]
        unsaved = UnsavedWork(self._git, commits, history, self._stored, logs[0].info.created)
        for path, source in unsaved.found_in(self._written).items():
            del self.files[path]
            self.left_out[path] = "it holds your unsaved work" + (f" from {source}" if source != path else "")

    def _first_head(self) -> str:
        """The commit at which the night began, if git still has it."""
        starts = self._logs[0].timeline.events(EventKind.STARTED)
        if not (starts and (head := starts[0].head) and head.commit):
            return ""
        return self._git.text("rev-parse", "-q", "--verify", f"{head.commit}^{{commit}}", good_exits=(0, 1))


def _mode(state: FileState) -> str:
    return "120000" if state.link else "100755" if state.mode & 0o100 else "100644"
