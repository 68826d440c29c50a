"""One work tree's branches, index and stash, as a command line would leave them."""

import os
import re
from collections.abc import Iterable, Sequence

from anchorwatch.anchors.foresight.disk import ForeseenDisk
from anchorwatch.model.records import ABSENT, FileState, Head
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.refs import BRANCHES, Refs

INDEX = ""
Snapshot = dict[str, FileState]
_FROM_HEAD = re.compile(r"(?:HEAD|@)(?:~(\d*)|(\^*))")


class ForeseenGit:
    def __init__(self, top: str, refs: Refs, disk: ForeseenDisk) -> None:
        self.top, self.repository, self.disk = top, Repository(top), disk
        self.before, self.tips = refs, dict(refs.tips)
        head = self.repository.head() or Head()
        self.branch, self.head = head.branch, head.commit
        self.stashes: list[str | Snapshot] = list(refs.stashes)
        """Newest first: a commit, or the files of an entry that the line pushes."""
        self.staged: Snapshot = {}
        self.commits: list[Snapshot] = []
        """Those that the line makes on top of `head`."""
        self.kept_elsewhere: list[Snapshot] = []
        self.outdated: set[str] = set()
        """The revisions that will no longer hold what they hold now."""

    @property
    def after(self) -> Refs:
        return Refs(dict(self.tips), {each: text for each, text in self.before.stashes.items() if each in self.stashes})

    def saved_hashes(self) -> set[str]:
        """The contents that the line stages, commits or stashes, and leaves there."""
        pushed = (each for each in self.stashes if isinstance(each, dict))
        snapshots = (self.staged, *self.commits, *self.kept_elsewhere, *pushed)
        return {state.hash for snapshot in snapshots for state in snapshot.values()}

    def resolve(self, revision: str) -> str | None:
        """The commit. One that the line itself makes counts as the commit that it is made on."""
        if (back := self.steps_back(revision)) is not None:
            if back <= len(self.commits):
                return self.head or None
            revision = f"{self.head}~{back - len(self.commits)}"
        elif tip := self.tips.get(BRANCHES + revision):
            return tip
        found = self.repository.lines("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return found[0] if found else None

    def steps_back(self, revision: str) -> int | None:
        if (found := _FROM_HEAD.fullmatch(revision)) is None:
            return None
        return len(found[2]) if found[1] is None else int(found[1] or 1)

    def move_head(self, commit: str) -> None:
        if commit != self.head:
            self.head = commit
            self.outdated.add("HEAD")
        if self.branch:
            self.tips[BRANCHES + self.branch] = commit

    def keep(self, commit: str | None) -> None:
        """The line merges, pushes or tags it, so it stays within reach."""
        if commit:
            self.tips[f"refs/foreseen/{commit}"] = commit
        if commit == self.head:
            self.kept_elsewhere += self.commits

    def differing(self, revision: str, cwd: str, pathspecs: Sequence[str] = ()) -> list[str]:
        """The tracked files that may differ from that revision."""
        asking = ["diff-files"] if revision == INDEX else ["diff-index", revision]
        names = Repository(cwd).names(asking[0], "-z", "--name-only", *asking[1:], "--", *pathspecs)
        added = {path for snapshot in (self.staged, *self.commits) for path in snapshot}
        found = {f"{self.top}/{name}" for name in names}
        if touched := self.disk.after.keys() - found:
            found |= touched.intersection(self.listed(cwd, "--cached", "--", *pathspecs or [self.top]))
        scopes = [os.path.normpath(os.path.join(cwd, each)) for each in pathspecs] or [self.top]
        return sorted(found | {path for path in added if any(f"{path}/".startswith(f"{each}/") for each in scopes)})

    def listed(self, cwd: str, *arguments: str) -> list[str]:
        return [f"{self.top}/{name}" for name in Repository(cwd).names("ls-files", "-z", "--full-name", *arguments)]

    def untracked(self, cwd: str, *arguments: str) -> list[str]:
        added = {path for snapshot in (self.staged, *self.commits) for path in snapshot}
        return [path for path in self.listed(cwd, "--others", *arguments) if path not in added]

    def snapshot(self, paths: Iterable[str]) -> Snapshot:
        return {path: self.disk.state(path) for path in paths}

    def check_out(self, revision: str, paths: Sequence[str], *, removes: bool = True) -> None:
        """Put back the files as that revision has them. `removes`: those that it lacks go."""
        newer = [*self.commits, self.staged] if revision == INDEX else self.commits if revision == self.head else []
        foreseen = {path: state for snapshot in newer for path, state in snapshot.items()}
        blobs = self.repository.blobs(revision, [os.path.relpath(path, self.top) for path in paths])
        for path in paths:
            if self.disk.deadline.passed:
                self.disk.is_whole = False
                return
            if path in foreseen:
                self.disk.put(path, foreseen[path])
            elif (blob := blobs.get(os.path.relpath(path, self.top))) is not None:
                self.disk.write(path, blob)
            elif removes:
                self.disk.put(path, ABSENT)

    def reset_index(self) -> None:
        self.staged = {}
        self.outdated.add(INDEX)
