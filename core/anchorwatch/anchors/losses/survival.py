"""Where else a content can be found: at another path, in git, or in a copy that the agent made."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from anchorwatch.analysis.rewrites import Lines, lines_of
from anchorwatch.anchors.losses.effects import Effect, Verb
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import Change, FileState
from anchorwatch.store.contents import content_hash
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import is_blob_of
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.tree import OutOfTime

_LARGEST_READ = 8_000_000
_MOST_FILES_READ = 100
_LEAST_SECONDS, _MOST_SECONDS = 0.25, 10


def is_version_of(blob: bytes, state: FileState) -> bool:
    """Git may store LF where the work tree has CRLF, and a pointer where it has a large file."""
    if state.hash in (content_hash(blob), content_hash(blob.replace(b"\n", b"\r\n"))) or is_blob_of(state, blob):
        return True
    return blob.startswith(b"version https://git-lfs") and b"size %d\n" % state.size in blob


@dataclass
class Survival:
    """The world as it is once `changes` are made."""

    observer: Observer
    changes: Sequence[Change]
    deadline: Deadline
    commits: Sequence[str] = ()
    """Where HEAD was before the action, and when the session began."""
    written: Sequence[Effect] = ()
    """What the session's latest commands copied, packed or wrote, wherever that was."""
    recently_authored: Sequence[str] = ()
    foreseen: Mapping[str, FileState] = field(default_factory=dict)
    """By absolute path: the changes that are yet to be made, so that the disk does not show them."""
    outdated: Collection[str] = ()
    """With `foreseen`: the revisions that will no longer hold what they hold now."""
    _recent_lines: dict[str, Lines] | None = field(default=None, init=False)

    def committed(self, paths: Iterable[str]) -> dict[str, list[bytes]]:
        """The files' contents at HEAD, and where it was before. This is the quick first question."""
        return self._versions(paths, thorough=False)

    def in_git(self, paths: Iterable[str]) -> dict[str, list[bytes]]:
        """Their contents in the index, the stash, each branch and the latest commits."""
        return self._versions(paths, thorough=True)

    def at_other_paths(self, states: Collection[FileState]) -> set[str]:
        """The hashes, of these, that some followed file has."""
        wanted = {state.hash for state in states}
        elsewhere = self.observer.present(states, but={change.path for change in self.changes})
        return elsewhere | (wanted & {change.after.hash for change in self.changes})

    def content_at(self, folder: str, path: str) -> bytes | None:
        """None if there is no such file, or it is too large."""
        if state := self.foreseen.get(os.path.join(folder, path)):
            return self.observer.content(state) if state.exists else None
        return read_file(folder, path, _LARGEST_READ)[1]

    def was_copied(self, path: str, state: FileState) -> bool:
        """Whether a command put it somewhere that nothing follows, or into an archive, and that is still there."""
        absolute = os.path.join(self.observer.root, path)
        for effect in self.written:
            if effect.source and f"{absolute}/".startswith(f"{effect.source}/"):
                if effect.path in self.foreseen or effect.path + absolute.removeprefix(effect.source) in self.foreseen:
                    continue
                if effect.verb is Verb.ARCHIVE:
                    if os.path.isfile(effect.path):
                        return True
                elif read_file("", effect.path + absolute.removeprefix(effect.source))[0].hash == state.hash:
                    return True
        return False

    def lines_in_recent_files(self, but: str) -> Lines:
        """Work that was merged, split or saved as a patch turns up in the files that were written last."""
        if self._recent_lines is None:
            self._recent_lines = {}
            for change in [each for each in self.changes if each.after.exists][:_MOST_FILES_READ]:
                self._recent_lines[change.path] = _lines_or_patch(self.observer.content(change.after) or b"")
            changed = {os.path.join(self.observer.root, change.path) for change in self.changes}
            written = [effect.path for effect in self.written][-_MOST_FILES_READ:]
            for path in (*self.recently_authored, *written):
                if os.path.join(self.observer.root, path) not in changed:
                    content = read_file(self.observer.root, path, _LARGEST_READ)[1]
                    self._recent_lines[path] = _lines_or_patch(content or b"")
        return frozenset().union(*(lines for path, lines in self._recent_lines.items() if path != but))

    def _versions(self, paths: Iterable[str], thorough: bool) -> dict[str, list[bytes]]:
        by_repository: dict[str, dict[str, str]] = defaultdict(dict)
        homes: dict[str, tuple[str, str] | None] = {}
        for path in paths:
            absolute = os.path.join(self.observer.root, path)
            if (folder := os.path.dirname(absolute)) not in homes:
                homes[folder] = self._home_of(folder)
            if home := homes[folder]:
                by_repository[home[0]][os.path.relpath(absolute, home[1])] = path
        found: dict[str, list[bytes]] = defaultdict(list)
        for top, names in by_repository.items():
            repository = Repository(top)
            places = places_in_git(repository) if thorough else ()
            revisions = ["HEAD", *self.commits, *(each for each in places if each not in self.outdated)]
            seconds = min(max(self.deadline.remaining, _LEAST_SECONDS), _MOST_SECONDS)
            versions = repository.versions(revisions, names, seconds)
            if versions is None and self.deadline.passed:
                raise OutOfTime
            found |= {names[name]: blobs for name, blobs in (versions or {}).items()}
        return found

    def _home_of(self, folder: str) -> tuple[str, str] | None:
        """The repository to ask about files in this folder, and the top of their work tree."""
        removed = (top for top in self.observer.worktrees if not os.path.isdir(top))
        if worktree := next((top for top in removed if f"{folder}/".startswith(f"{top}/")), None):
            return str(self.observer.repository.top()), worktree
        top = Repository(folder).top()
        return (str(top), str(top)) if top else None


def places_in_git(repository: Repository) -> list[str]:
    """Where work goes when it is staged, stashed or committed. The empty revision is the index."""
    stashes = repository.lines("rev-list", "--walk-reflogs", "-n", "10", "refs/stash") or []
    tips = repository.lines("for-each-ref", "--sort=-committerdate", "--count=20", "--format=%(objectname)") or []
    latest = repository.lines("rev-list", "--all", "--reflog", "-n", "10") or []
    return ["", *stashes, *(f"{stash}^3" for stash in stashes), *tips, *latest]


def _lines_or_patch(content: bytes) -> Lines:
    lines = lines_of(content)
    return lines | {line[1:] for line in lines if line.startswith(b"+")} if b"\n@@ " in content else lines
