"""Making what points at a project's other checkouts point at one of them: commands, variables, links and imports."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_folder, is_too_broad
from anchorwatch.workspace.scratch import sparse
from anchorwatch.workspace.tool_output import is_tool_owned

_IMPORT_HOOK = Path(__file__).with_name("site")
_ORIGINALS, _COPY = "ANCHORWATCH_ORIGINALS", "ANCHORWATCH_COPY"  # The hook reads these.
# Where installers write down the project's absolute path: editable installs, and the scripts of an environment.
_POINTERS = re.compile(r"\.pth$|\.egg-link$|/__editable__[^/]*\.py$|/\.?bin/[^/]+$|/CMakeCache\.txt$")
_LARGEST_POINTER = 1_000_000
NEVER_COPIED = (".git", "__pycache__")


class Relocation:
    def __init__(self, originals: Iterable[Path], root: Path) -> None:
        self.root = root
        self.originals = [each for each in dict.fromkeys(originals) if each != root]
        # The longest is tried first, since one checkout may lie inside another.
        homes = {spelling: home for home in (*self.originals, root) for spelling in _spellings(home)}
        self._homes = dict(sorted(homes.items(), key=lambda each: -len(each[0])))
        choices = "|".join(map(re.escape, self._homes))
        self._mention = re.compile(rf"(?:(?<=file://)|(?<![\w./-]))({choices})(?![\w.-])(?=(/[^\s:;'\"]*)?)")

    @classmethod
    def into_worktree(cls, workspace: str) -> "Relocation | None":
        """From the repository's other worktrees to the one that holds the workspace. None if there is no other."""
        top = Repository(workspace).top()
        return cls(others, top) if top and (others := worktrees_beside(top)) else None

    def redirected(self, text: str) -> str:
        """The text with each path into an original leading here, unless it names an environment that is only there."""

        def moved(found: re.Match[str]) -> str:
            home = self._homes[found[1]]
            stays = home == self.root or self._is_only_in(home, Path((found[2] or "").lstrip("/")))
            return found[0] if stays else str(self.root)

        return self._mention.sub(moved, text)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        moved = {
            name: value if name.startswith("ANCHORWATCH_") else self.redirected(value) for name, value in env.items()
        }
        search = dict.fromkeys((str(_IMPORT_HOOK), *filter(None, moved.get("PYTHONPATH", "").split(os.pathsep))))
        return moved | {
            "PYTHONPATH": os.pathsep.join(search),
            _ORIGINALS: os.pathsep.join(map(str, self.originals)),
            _COPY: str(self.root),
        }

    def copy(self, source: Path, target: Path, is_dealt_with: Callable[[Path, Path], bool] = lambda *_: False) -> None:
        """Copy a part of an original, around what is there. Through a link, a check could reach the original."""
        is_taken = target.is_symlink() or target.is_file() or (target.is_dir() and not is_folder(str(source)))
        if is_taken or source.name in NEVER_COPIED or is_dealt_with(source, target):
            return
        with contextlib.suppress(FileNotFoundError, PermissionError):  # A running agent may delete it meanwhile.
            if source.is_symlink():
                target.symlink_to(self._link_target(source))
            elif source.is_dir():
                target.mkdir(exist_ok=True)
                for name in os.listdir(source):
                    self.copy(source / name, target / name, is_dealt_with)
            elif source.is_file():
                sparse.copy_file(source, target)
                self._repoint(target)

    def _is_only_in(self, home: Path, path: Path) -> bool:
        folders = (path, *path.parents[:-1])
        return any(is_tool_owned(str(home / each)) and not os.path.exists(self.root / each) for each in folders)

    def _moved(self, text: str) -> str:
        """For the files of a copy that is still being made, where what is missing may be yet to come."""
        return self._mention.sub(lambda _: str(self.root), text)

    def _link_target(self, link: Path) -> str:
        written = os.readlink(link)
        reached = os.path.normpath(link.parent / written)
        return self._moved(written) if any(map(Path(reached).is_relative_to, self.originals)) else reached

    def _repoint(self, file: Path) -> None:
        if _POINTERS.search(file.as_posix()) and file.stat().st_size <= _LARGEST_POINTER:
            text = os.fsdecode(file.read_bytes())
            if "\0" not in text and (changed := self._moved(text)) != text:
                file.write_bytes(os.fsencode(changed))


def worktrees_beside(top: Path) -> list[Path]:
    """The repository's other worktrees, if this is the top of one."""
    folders = [Path(each.folder) for each in Repository(str(top)).worktrees()]
    return [each for each in folders if each != top and not is_too_broad(str(each))] if top in folders else []


def _spellings(folder: Path) -> list[str]:
    """As a shell command may name it."""
    home = Path.home().resolve()
    if not folder.is_relative_to(home):
        return [str(folder)]
    return [str(folder), *(f"{name}/{folder.relative_to(home)}" for name in ("~", "$HOME", "${HOME}"))]
