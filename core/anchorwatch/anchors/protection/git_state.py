"""One work tree's branches, index and stash, as a command line would leave them."""

import os
import re
from collections.abc import Iterable, Sequence

from anchorwatch.anchors.protection.disk import MOST_AT_STAKE, ForeseenDisk
from anchorwatch.model.records import ABSENT, FileState, Head
from anchorwatch.shell.parsing import Command
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.refs import BRANCHES, DETACHED, Refs

INDEX = ""
Snapshot = dict[str, FileState]
_FROM_HEAD = re.compile(r"(?:HEAD|@)(?:~(\d*)|(\^*))")


class ForeseenGit:
    def __init__(self, top: str, refs: Refs, disk: ForeseenDisk) -> None:
        self.top, self.repository, self.disk = top, Repository(top), disk
        self.before, self.tips = refs, dict(refs.tips)
        head = self.repository.head() or Head()
        self.branch, self.head = head.branch, head.commit
        self.first_head = head.commit
        self.stashes: list[str | Snapshot] = list(refs.stashes)
        """Newest first: a commit, or the files of an entry that the line pushes."""
        self.staged: Snapshot = {}
        self.commits: list[Snapshot] = []
        """Those that the line makes on top of `head`."""
        self.kept_elsewhere: list[Snapshot] = []
        self.unstaged: set[str] = set()
        self.keeps_index = True
        """What is staged now would stay so."""
        self.settings: list[str] = []
        """What the line has set with `git config`, each as `name=value`."""

    @property
    def after(self) -> Refs:
        stashes = {each: text for each, text in self.before.stashes.items() if each in self.stashes}
        return Refs(
            dict(self.tips),
            stashes,
            {path: each for path, each in self.before.staged.items() if path not in self.unstaged},
        )

    def saved_hashes(self) -> set[str]:
        """The contents that the line stages, commits or stashes, and leaves there."""
        pushed = (each for each in self.stashes if isinstance(each, dict))
        snapshots = (self.staged, *self.commits, *self.kept_elsewhere, *pushed)
        return {state.hash for snapshot in snapshots for state in snapshot.values()}

    def setting(self, command: Command, name: str) -> str:
        """As this command would find it. A name with no value is true."""
        for each in reversed((*self.settings, *command.git_settings)):
            key, has_value, value = each.partition("=")
            if key.lower() == name.lower():
                return value if has_value else "true"
        entries = self.repository.names("config", "-z", "--get-regexp", f"^{re.escape(name.lower())}$")
        _, has_value, value = "".join(entries[-1:]).partition("\n")
        return value if has_value or not entries else "true"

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
        self.head = commit
        self.tips.pop(DETACHED, None)
        self.tips[BRANCHES + self.branch if self.branch else DETACHED] = commit

    def keep(self, commit: str | None) -> None:
        """The line merges, pushes or tags it, so it stays within reach."""
        if commit:
            self.tips[f"refs/foreseen/{commit}"] = commit
        if commit == self.head:
            self.kept_elsewhere += self.commits

    def differing(self, revision: str, cwd: str, pathspecs: Sequence[str] = ()) -> list[str]:
        """The tracked files that may differ from that revision. Where they are many, those likeliest to be at stake."""
        asking = ["diff-files"] if revision == INDEX else ["diff-index", revision]
        names = Repository(cwd).names(asking[0], "-z", "--name-only", *asking[1:], "--", *pathspecs)
        found = {f"{self.top}/{name}" for name in names}
        if len(found) > MOST_AT_STAKE:
            edited = found.intersection(f"{self.top}/{name}" for name in self.repository.edited())
            found = {*self.disk.choose(edited), *self.disk.choose(found - edited)}
        added = {path for snapshot in (self.staged, *self.commits) for path in snapshot}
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

    def bring_in(self, commit: str, *, is_forced: bool = False) -> None:
        """Git writes a commit's new files over what it ignores, folders too. When forced, over any untracked file."""
        listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", self.head, commit)
        in_the_way = {path for name in self.repository.names(*listing) if (path := self._obstacle(name))}
        if in_the_way and not is_forced:
            asked = b"\0".join(map(os.fsencode, in_the_way))
            ignored = os.fsdecode(self.repository.run("check-ignore", "-z", "--stdin", stdin=asked) or b"")
            in_the_way.intersection_update(ignored.split("\0"))
        self.disk.remove(f"{self.top}/{name}" for name in in_the_way)
        self.check_out(commit, self.disk.choose(f"{self.top}/{name}" for name in in_the_way))

    def unstage(self, paths: Iterable[str] | None = None) -> None:
        """Give these files, or all, the index entries of a commit."""
        names = set(self.before.staged) if paths is None else {os.path.relpath(path, self.top) for path in paths}
        self.staged = {
            path: state
            for path, state in self.staged.items()
            if paths is not None and os.path.relpath(path, self.top) not in names
        }
        self.unstaged |= names
        self.keeps_index = False

    def _obstacle(self, name: str) -> str | None:
        """What stands where that file would go: itself, or a file in the place of a folder above it."""
        parts = name.split("/")
        for depth in range(1, len(parts) + 1):
            if not self.disk.exists(path := f"{self.top}/{'/'.join(parts[:depth])}"):
                return None
            if depth == len(parts) or not self.disk.is_folder(path):
                return "/".join(parts[:depth])
        return None
