"""Git in a worktree of the night's own, where all that differs from the verified commit is the agent's."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from anchorwatch.model.secrets import is_secret_path
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.places import bringing
from anchorwatch.session.run.places.operators_git import PATHS_ON_STDIN, Git, literally
from anchorwatch.workspace.scratch.folder import remove_folder
from anchorwatch.workspace.scratch.relocation import Relocation
from anchorwatch.workspace.tool_output import is_dependency

_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7}) ")
_A_CHECKS = "a check made it"


class Snapshot(NamedTuple):
    tree: str
    left_out: dict[str, str]
    """The new files that are not in it, each with the reason."""


class LaneGit(Git):
    def __init__(self, night: Night, folder: Path) -> None:
        # Hooks may run the tests.
        relocation = Relocation.into_worktree(str(folder))
        moved = relocation.environment(os.environ) if relocation else {}
        super().__init__(folder, {name: value for name, value in moved.items() if not name.startswith("GIT_")})
        self._night, self.operators = night, Git.at_top_of(night.origin).folder

    def untracked(self) -> list[str]:
        return self.listed("ls-files", "-z", "--others", "--exclude-standard", *bringing.ALSO_IGNORED)

    def snapshot(self, base: str, authored: Collection[str] = ()) -> Snapshot:
        """Stage the files as they are, and return their tree."""
        self.leave_the_branch()
        self.quietly("add", "--update")
        staged = self.added(base)
        reasons = {path: self.why_left_out(path, authored) for path in (*staged, *self.untracked())}
        if refused := [path for path in staged if reasons[path]]:
            self.quietly("rm", "--quiet", "--cached", "--force", *PATHS_ON_STDIN, stdin=literally(refused))
        if new := [path for path, reason in reasons.items() if not reason and path not in staged]:
            self.quietly("add", *PATHS_ON_STDIN, stdin=literally(new))
        left_out = {path: why for path, why in reasons.items() if why and why != _A_CHECKS and not is_dependency(path)}
        return Snapshot(self.quietly("write-tree"), left_out)

    def added(self, base: str) -> set[str]:
        return set(self.listed("diff", "--cached", "--name-only", "--no-renames", "--diff-filter=A", "-z", base, "--"))

    def why_left_out(self, path: str, authored: Collection[str]) -> str:
        """For a new file. Empty if it may be committed."""
        if path.endswith("/") or os.path.lexists(self.folder / path / ".git"):
            return "it is a repository of its own"
        if is_secret_path(path):
            return "it is secret-like"
        if bringing.is_among(path, self._night.brought) and os.path.lexists(self.operators / path):
            return "it is one of your ignored files"
        is_product = path in self._night.products and path not in authored
        return _A_CHECKS if is_product or "__pycache__" in path.split("/") else ""

    def leave_the_branch(self) -> None:
        """The agent may have checked out the night's branch, and committed on it."""
        branch = f"refs/heads/{self._night.branch}"
        is_on_it = self.text("symbolic-ref", "-q", "HEAD", good_exits=(0, 1)) == branch
        self.quietly("update-ref", "--no-deref", "HEAD", self.find("HEAD") or self._night.tip)
        if is_on_it:
            self.quietly("update-ref", branch, self._night.tip)

    def reset_to(self, commit: str, *, keeping_files: bool = False) -> None:
        """Only files that the index has are touched, and those are kept elsewhere."""
        for under_way in ("rebase-merge", "rebase-apply", "sequencer"):
            remove_folder(self.path_of(under_way))
        self.quietly("update-ref", "--no-deref", "HEAD", commit)
        if keeping_files:
            tree = self.quietly("write-tree")
            self.quietly("reset", "--quiet")  # It also forgets a merge.
            self.quietly("read-tree", "--reset", tree)
        else:
            self.quietly("reset", "--quiet", "--hard", "--no-recurse-submodules")

    def keep(self, tree: str, base: str, message: str) -> str:
        return self.quietly("commit-tree", "--no-gpg-sign", "-p", base, "-F", "-", tree, stdin=os.fsencode(message))

    def lay_over(self, *command: str) -> list[str]:
        """Merge or cherry-pick into the files. Returns those that now have conflicts."""
        self.quietly("-c", "rerere.enabled=false", *command, good_exits=(0, 1))
        conflicts = self.listed("diff", "--name-only", "--diff-filter=U", "-z")
        if (plan := self._night.plan_file) in conflicts:  # Its ticks are ours to make.
            self.quietly("checkout", "HEAD", *PATHS_ON_STDIN, stdin=literally([plan]))
            conflicts.remove(plan)
        self.quietly("add", "--update")
        self.reset_to(self.find("HEAD"), keeping_files=True)
        return conflicts

    def with_markers(self, paths: Sequence[str]) -> list[str]:
        files = {path: self.folder / path for path in paths}
        return [path for path, file in files.items() if file.is_file() and _MARKER.search(file.read_bytes())]

    def tree_of(self, commit: str) -> str:
        return self.find(f"{commit}^{{tree}}")
