"""A temporary copy of a project in which a check can run, with no way back to the original."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_too_broad
from anchorwatch.workspace.scratch.confinement import Confinement, Mount, forbidding_writes, mounting
from anchorwatch.workspace.scratch.folder import MARK
from anchorwatch.workspace.scratch.relocation import Relocation, worktrees_beside
from anchorwatch.workspace.scratch.room import require_room


class ScratchCopy:
    """It begins with the repository's history and no files."""

    def __init__(
        self,
        workspace: str,
        folder: Path,
        confinement: Confinement,
        *,
        left_out: Sequence[Path] = (),
        linked: Sequence[str] = (),
    ) -> None:
        """`linked`: folders of the workspace that are too large to copy, and are shared with it instead."""
        self.original, self._confinement = root_of(workspace), confinement
        self.root = folder / "copy" / self.original.name
        self.workspace = self.root / Path(workspace).relative_to(self.original)
        self.temporary = folder / "tmp"
        self._folder, self._left_out = folder, set(left_out)
        self._linked = {Path(workspace, path) for path in linked}
        self._worktrees = worktrees_beside(self.original)
        self.relocation = Relocation([self.original, *self._worktrees], self.root)
        self._mounts: list[Mount] = []
        self.temporary.mkdir()
        self._clone()
        self._link_neighbours()

    def copy_everything(self, advice: str = "Set TMPDIR to a larger disk, or share a folder with --link") -> None:
        """The files as they are now, ignored ones too."""
        require_room(self.original.iterdir(), self._folder, left_out=self._left_out | self._linked, advice=advice)
        self.copy(self.original, self.root)

    def copy(self, source: Path, target: Path) -> None:
        self.relocation.copy(source, target, self._is_not_copied)

    def environment(self, given: Mapping[str, str] = os.environ) -> dict[str, str]:
        env = self.relocation.environment({name: value for name, value in given.items() if not name.startswith("GIT_")})
        return env | {"PWD": str(self.workspace), "TMPDIR": str(self.temporary), MARK: str(self._folder)}

    def is_linked(self, path: str) -> bool:
        original = self.original / (self.workspace / path).relative_to(self.root)
        return any(original.is_relative_to(each) for each in self._linked)

    def confining_words(self) -> list[str]:
        """To be put before the check's shell. Ask once, when the files are in place."""
        git_folders = Repository(str(self.original)).git_folders() or ()
        # Those of a linked worktree or a submodule.
        elsewhere = sorted({each.resolve() for each in git_folders if not each.resolve().is_relative_to(self.original)})
        if self._confinement is Confinement.READ_ONLY:
            return forbidding_writes([self.original, *elsewhere], sorted(self._linked))
        if self._confinement is Confinement.NONE:
            return []
        self._lend_history()
        read_only = [Mount(each, each, is_read_only=True) for each in elsewhere]
        return mounting([*self._mounts, *read_only, *(Mount(self.root, each) for each in self._replaced())])

    def _replaced(self) -> list[Path]:
        """The checkouts that the copy stands in for. One that has an environment which the copy lacks is needed."""
        others = [each for each in self._worktrees if each.is_dir() and not self._lends_an_environment(each)]
        wanted = {self.original, *(each for each in others if not self._folder.is_relative_to(each))}
        return sorted(each for each in wanted if wanted.isdisjoint(each.parents))

    def _lends_an_environment(self, checkout: Path) -> bool:
        environments = (each.parent.name for each in checkout.glob("*/pyvenv.cfg"))
        return any(not (self.root / name).exists() for name in environments)

    def _is_not_copied(self, source: Path, target: Path) -> bool:
        if source in self._linked and source.exists():
            target.symlink_to(self._reached(source, is_read_only=False))
        return source in self._linked or source in self._left_out

    def _reached(self, source: Path, *, is_read_only: bool) -> Path:
        """The path by which the check finds this part of the original, even if the copy is mounted over the rest."""
        if self._confinement is not Confinement.REPLACED:
            return source
        place = self._folder / "shared" / str(source.stat().st_ino) / source.name
        if not place.exists():
            place.parent.mkdir(parents=True)
            if source.is_dir():
                place.mkdir()
            else:
                place.touch()
            self._mounts.append(Mount(source, place, is_read_only))
        return place

    def _clone(self) -> None:
        """Checks may ask git for a version or a list of files. The clone borrows the history, and only reads it."""
        self.root.mkdir(parents=True)
        options = ("--quiet", "--shared", "--no-checkout", "--template=")
        original = Repository(str(self.original))
        if original.top() == self.original:
            original.run("-c", "protocol.file.allow=always", "clone", *options, ".", str(self.root), timeout=120)
        if (self.root / ".git").is_dir():
            Repository(str(self.root)).run("remote", "remove", "origin")
            Repository(str(self.root)).run("read-tree", "HEAD", timeout=120)

    def _lend_history(self) -> None:
        if (alternates := self.root / ".git/objects/info/alternates").exists():
            borrowed = (Path(os.fsdecode(line)).resolve() for line in alternates.read_bytes().splitlines())
            reached = [os.fsencode(self._reached(each, is_read_only=True)) for each in borrowed]
            alternates.write_bytes(b"\n".join(reached) + b"\n")

    def _link_neighbours(self) -> None:
        """A project may depend on `../library`."""
        with contextlib.suppress(OSError):
            for each in self.original.parent.iterdir():
                if each != self.original and not each.name.startswith(".") and each.is_dir():
                    (self.root.parent / each.name).symlink_to(each)


def root_of(workspace: str) -> Path:
    """The whole repository, since one package of it may need the others."""
    repository = Repository(workspace)
    top = repository.top()
    if top is None or is_too_broad(str(top)) or repository.run("check-ignore", "-q", ".") is not None:
        return Path(workspace)
    return top
