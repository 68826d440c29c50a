"""What git did between two moments, from its own logs. Marking a moment starts no process."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from anchorwatch.workspace.git import Repository

_MAKE_A_COMMIT = ("commit", "revert", "am")
_CHECKOUT = "checkout: moving from "


class Step(NamedTuple):
    """One move of a work tree's HEAD."""

    old: str
    new: str
    message: str
    branch: str = ""

    @property
    def verb(self) -> str:
        """Such as `pull` or `commit (amend)`."""
        return self.message.partition(":")[0]

    @property
    def is_commit(self) -> bool:
        return self.verb.partition(" ")[0] in _MAKE_A_COMMIT


class Mark:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._folders = repository, repository.git_folders()
        self._tops = repository.work_tree_tops()
        self._sizes = {folder: _size(f"{folder}/logs/HEAD") for folder in self._tops}
        self._stashes, self._merged = self._read_stashes(), self._read_merged()

    def steps(self) -> Iterator[tuple[str, bool, list[Step]]]:
        """For each work tree whose HEAD has moved: its top, whether it is new, and its steps, oldest first."""
        for folder, top in self._repository.work_tree_tops().items():
            if _size(log := f"{folder}/logs/HEAD") > (start := self._sizes.get(folder, 0)):
                branch = _text(f"{folder}/HEAD").partition("refs/heads/")[2]
                yield top, folder not in self._sizes, _with_branches(_read_steps(log, start), branch)

    def removed_work_trees(self) -> list[str]:
        return [top for top in self._tops.values() if not os.path.isdir(top)]

    def stashes(self) -> tuple[set[str], set[str]]:
        """The entries that are new, and those that are gone."""
        now = self._read_stashes()
        return now - self._stashes, self._stashes - now

    def merged_tree(self) -> str:
        """What a merge, a rebase or a cherry-pick has written since, with any conflict markers."""
        now = self._read_merged()
        return now[0] if now != self._merged else ""

    def pushes(self, since_ns: int) -> list[str]:
        remotes = self._folders[1] / "logs/refs/remotes" if self._folders else None
        logs = (log for log in remotes.rglob("*") if log.is_file()) if remotes else ()
        recent = (log for log in logs if log.stat().st_mtime_ns >= since_ns and log.name != "HEAD")
        pushed = (log for log in recent if [each.message for each in _read_steps(log)[-1:]] == ["update by push"])
        return sorted(log.relative_to(remotes or "").as_posix() for log in pushed)

    def _read_stashes(self) -> set[str]:
        return {step.new for step in _read_steps(f"{self._folders[1]}/logs/refs/stash")} if self._folders else set()

    def _read_merged(self) -> tuple[str, int]:
        with contextlib.suppress(OSError):
            if self._folders:
                return _text(path := f"{self._folders[0]}/AUTO_MERGE"), os.stat(path).st_mtime_ns
        return "", 0


def was_only_checked_out(repository: Repository, since_ns: int) -> bool:
    """Whether its HEAD has moved since then, and nobody has ever committed in it."""
    with contextlib.suppress(OSError):
        if (folders := repository.git_folders()) and (log := folders[0] / "logs/HEAD").stat().st_mtime_ns >= since_ns:
            return not any(step.is_commit for step in _read_steps(log))
    return False


def _read_steps(log: str | Path, start: int = 0) -> list[Step]:
    try:
        with open(log, "rb") as stream:
            stream.seek(start)
            lines = stream.read().decode(errors="replace").split("\n")
    except OSError:
        return []
    fields = [(line.split(" ", 2), line.partition("\t")[2]) for line in lines]
    return [Step(ids[0], ids[1], message) for ids, message in fields if len(ids) == 3 and ids[0].isalnum()]


def _with_branches(steps: list[Step], branch: str) -> list[Step]:
    """`branch` is the one after the last step."""
    named = []
    for step in reversed(steps):
        named.append(step._replace(branch=branch))
        if step.message.startswith(_CHECKOUT):
            left = step.message.removeprefix(_CHECKOUT).partition(" ")[0]
            branch = "" if left == step.old else left
    return named[::-1]


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def _text(path: str) -> str:
    try:
        return os.fsdecode(Path(path).read_bytes()).strip()
    except OSError:
        return ""
