"""A copy of the workspace in which a check can run on any recorded state, with no way back to the original."""

import contextlib
import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.history.restore import files
from anchorwatch.history.review import import_redirect, sparse
from anchorwatch.history.review.confinement import Confinement, Mount, forbidding_writes, mounting
from anchorwatch.history.review.scratch_folder import MARK, remove_folder
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import FileState
from anchorwatch.model.text import one_line
from anchorwatch.store.space import free_space
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_folder, is_too_broad
from anchorwatch.workspace.tool_output import is_tool_folder

# Where installers write down the project's absolute path: editable installs, and the scripts of an environment.
_POINTERS = re.compile(r"\.pth$|\.egg-link$|/__editable__[^/]*\.py$|/\.?bin/[^/]+$|/CMakeCache\.txt$")
_LARGEST_POINTER = 1_000_000
_ROOM_FOR_THE_CHECK = 64_000_000
_NEVER_COPIED = (".git", "__pycache__")


class ScratchCopy:
    """Ignored files are copied too. Through a link, a check could write to them, or import the original sources."""

    def __init__(
        self, workspace: str, folder: Path, confinement: Confinement, *, left_out: Sequence[Path], linked: Sequence[str]
    ) -> None:
        """`linked`: folders of the workspace that are too large to copy, and are shared with it instead."""
        self._original, self._confinement = root_of(workspace), confinement
        self._root, self._hooks = folder / "copy" / self._original.name, folder / "python"
        self.workspace = self._root / Path(workspace).relative_to(self._original)
        self.temporary = folder / "tmp"
        self._folder, self._left_out = folder, set(left_out)
        self._linked = {Path(workspace, path) for path in linked}
        self._mention = re.compile(rf"(?<![\w./-])(?:{'|'.join(map(re.escape, _spellings(self._original)))})(?![\w.-])")
        self._mounts: list[Mount] = []
        self._require_room()
        self._clone()
        self._copy(self._original, self._root)
        self._hooks.mkdir()
        self.temporary.mkdir()
        shutil.copy(import_redirect.__file__, self._hooks / "sitecustomize.py")
        self._stamps = dict(self._sources(self._root))
        self.confining_words = self._confining_words()
        """To be put before the check's shell."""

    def redirected(self, text: str) -> str:
        """The text with each path into the original leading into the copy."""
        return self._mention.sub(
            lambda _: str(self._root), text.replace(f"file://{self._original}", f"file://{self._root}")
        )

    def environment(self) -> dict[str, str]:
        env = {name: self.redirected(value) for name, value in os.environ.items() if not name.startswith("GIT_")}
        return env | {
            "PWD": str(self.workspace),
            "TMPDIR": str(self.temporary),
            MARK: str(self._folder),
            "PYTHONPATH": os.pathsep.join(filter(None, (str(self._hooks), env.get("PYTHONPATH")))),
            import_redirect.ORIGINAL: str(self._original),
            import_redirect.COPY: str(self._root),
        }

    def put(self, wanted: Mapping[str, tuple[FileState, bytes | None]]) -> None:
        """Take back what the last check did to the sources, then give these files these states."""
        self._reset()
        workspace = str(self.workspace)
        if self.workspace.resolve() != self.workspace:
            raise OSError("the check has put a link in place of its folder")
        for path, (state, content) in sorted(wanted.items(), key=lambda each: each[1][0].exists):
            if files.look(workspace, path)[0].same_as(state) or self._is_linked(path):
                continue
            if content is not None and state.link:
                content = os.fsencode(self.redirected(os.fsdecode(content)))
            target = os.path.join(workspace, path)
            if is_folder(target) and not files.blocking_parent(workspace, path):
                remove_folder(Path(target))
            if content is not None and len(content) >= sparse.SMALLEST_SPARSE:
                files.put(workspace, path, replace(state, mode=0o600), [])
                sparse.write_file(Path(target), content)
                os.chmod(target, state.mode)
            else:
                files.put(workspace, path, state, None if content is None else [content])
            if not state.exists:
                with contextlib.suppress(OSError):  # An empty folder would still import as a package.
                    os.removedirs(os.path.dirname(target))
        self.workspace.mkdir(parents=True, exist_ok=True)
        self._stamps = dict(self._sources(self._root))

    def _is_linked(self, path: str) -> bool:
        original = self._original / (self.workspace / path).relative_to(self._root)
        return any(original.is_relative_to(each) for each in self._linked)

    def _reset(self) -> None:
        """We are not confined, so we must never write through a link that the check has left."""
        if self._root.resolve() != self._root:
            return
        now = dict(self._sources(self._root))
        for path, stamp in now.items():
            if stamp != self._stamps.get(path):
                path.unlink()
        for path, stamp in self._stamps.items():
            if stamp != now.get(path) and path.parent.resolve() == path.parent:
                remove_folder(path)
                path.parent.mkdir(parents=True, exist_ok=True)
                self._copy(self._original / path.relative_to(self._root), path)

    def _sources(self, folder: Path) -> Iterator[tuple[Path, int]]:
        """Each file outside dependencies and build output, with the time of its last change."""
        for entry in os.scandir(folder):
            if not entry.is_dir(follow_symlinks=False):
                yield Path(entry.path), entry.stat(follow_symlinks=False).st_ctime_ns
            elif entry.name != ".git" and not is_tool_folder(entry.name):
                yield from self._sources(Path(entry.path))

    def _require_room(self) -> None:
        sizes = {entry.name: self._size(entry) for entry in self._original.iterdir()}
        needed, free = sum(sizes.values()), free_space(self._folder)
        if needed + _ROOM_FOR_THE_CHECK > free:
            largest = max(sizes, key=sizes.__getitem__, default=".")
            raise BadRequest(
                f"The copy needs {needed / 1e6:,.0f} MB and {_ROOM_FOR_THE_CHECK / 1e6:.0f} MB to spare, and "
                f"{self._folder.parent} has {free / 1e6:,.0f} MB free. Nothing was run. Set TMPDIR to a larger disk, "
                f"or share a folder with --link: the largest part is {one_line(largest)}."
            )

    def _size(self, source: Path) -> int:
        if source.name in _NEVER_COPIED or source in self._left_out or source in self._linked:
            return 0
        try:
            status = source.lstat()
            inside = sum(map(self._size, source.iterdir())) if stat.S_ISDIR(status.st_mode) else 0
        except OSError:
            return 0
        return sparse.room_taken(status) + inside

    def _confining_words(self) -> list[str]:
        git_folders = Repository(str(self._original)).git_folders() or ()
        # Those of a linked worktree or a submodule.
        elsewhere = sorted(
            {each.resolve() for each in git_folders if not each.resolve().is_relative_to(self._original)}
        )
        if self._confinement is Confinement.READ_ONLY:
            return forbidding_writes([self._original, *elsewhere], sorted(self._linked))
        if self._confinement is Confinement.NONE:
            return []
        read_only = [Mount(each, each, is_read_only=True) for each in elsewhere]
        return mounting([*self._mounts, *read_only, Mount(self._root, self._original)])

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
        self._root.mkdir(parents=True)
        options = ("--quiet", "--shared", "--no-checkout", "--template=")
        original = Repository(str(self._original))
        if original.top() == self._original:
            original.run("-c", "protocol.file.allow=always", "clone", *options, ".", str(self._root), timeout=120)
        if (self._root / ".git").is_dir():
            Repository(str(self._root)).run("remote", "remove", "origin")
            Repository(str(self._root)).run("read-tree", "HEAD", timeout=120)
            if (alternates := self._root / ".git/objects/info/alternates").exists():
                borrowed = (Path(os.fsdecode(line)).resolve() for line in alternates.read_bytes().splitlines())
                reached = [os.fsencode(self._reached(each, is_read_only=True)) for each in borrowed]
                alternates.write_bytes(b"\n".join(reached) + b"\n")

    def _copy(self, source: Path, target: Path) -> None:
        if source.name in _NEVER_COPIED or source in self._left_out:
            return
        with contextlib.suppress(FileNotFoundError, PermissionError):  # A running agent may delete it meanwhile.
            if source in self._linked:
                target.symlink_to(self._reached(source, is_read_only=False))
            elif source.is_symlink():
                target.symlink_to(self._link_target(source))
            elif source.is_dir():
                target.mkdir(exist_ok=True)
                for name in os.listdir(source):
                    self._copy(source / name, target / name)
            elif source.is_file():
                sparse.copy_file(source, target)
                self._repoint(target)

    def _link_target(self, link: Path) -> str:
        written = os.readlink(link)
        reached = os.path.normpath(link.parent / written)
        return self.redirected(written) if Path(reached).is_relative_to(self._original) else reached

    def _repoint(self, file: Path) -> None:
        if _POINTERS.search(file.as_posix()) and file.stat().st_size <= _LARGEST_POINTER:
            text = os.fsdecode(file.read_bytes())
            if "\0" not in text and (changed := self.redirected(text)) != text:
                file.write_bytes(os.fsencode(changed))


def _spellings(folder: Path) -> list[str]:
    """As a shell command may name it."""
    home = Path.home().resolve()
    if not folder.is_relative_to(home):
        return [str(folder)]
    return [str(folder), *(f"{name}/{folder.relative_to(home)}" for name in ("~", "$HOME", "${HOME}"))]


def root_of(workspace: str) -> Path:
    """The whole repository, since one package of it may need the others."""
    repository = Repository(workspace)
    top = repository.top()
    if top is None or is_too_broad(str(top)) or repository.run("check-ignore", "-q", ".") is not None:
        return Path(workspace)
    return top
