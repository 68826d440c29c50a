"""What a fresh checkout needs besides the repository's files: dependencies, `.env` and the like."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from anchorwatch.model.inputs import LARGEST_PROJECT_FILE, read_input
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.workspace.scratch.relocation import NEVER_COPIED, worktrees_beside
from anchorwatch.workspace.tool_output import ALWAYS_IGNORED

INCLUDE_FILE = ".worktreeinclude"
ALSO_IGNORED = tuple(f"--exclude={pattern}" for pattern in ALWAYS_IGNORED)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_SUBMODULE = "160000"


def to_bring(git: Git, *, has_setup: bool) -> list[str]:
    """All that git ignores, but for caches. A `.worktreeinclude` narrows that to its own list, and dependencies."""
    ignored = [path for path in _ignored(git) if not _is_cache(git.folder / path)]
    submodules = [path for path, (mode, _) in git.blobs(git.find("HEAD")).items() if mode == _SUBMODULE]
    if not (listing := git.folder / INCLUDE_FILE).is_file():
        return [*ignored, *submodules]
    lines = read_input(listing, LARGEST_PROJECT_FILE).decode("utf-8-sig", errors="replace").splitlines()
    needed = () if has_setup else (f"/{path}/" for path in ignored if is_dependencies(git.folder / path))
    wanted = GitIgnoreSpec.from_lines([*needed, *lines])
    return [*(each for path in ignored for each in _matching(git.folder, path, wanted)), *submodules]


def dependencies_in(git: Git) -> list[str]:
    return [path for path in _ignored(git) if is_dependencies(git.folder / path)]


def ignored_files(git: Git) -> Iterable[str]:
    """Outside dependencies and caches."""
    for path in _ignored(git):
        if not (git.folder / path).is_dir():
            yield path
        elif not (is_dependencies(git.folder / path) or _is_cache(git.folder / path)):
            files = (Path(folder, name) for folder, _, names in os.walk(git.folder / path) for name in names)
            yield from (file.relative_to(git.folder).as_posix() for file in files)


def is_dependencies(folder: Path) -> bool:
    return folder.name == "node_modules" or any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS)


def never_brought(git: Git, store: Path) -> list[Path]:
    return [store, *worktrees_beside(git.folder)]


def bring(sources: Iterable[tuple[Path, str]], target: Path, copy: Callable[[Path, Path], None]) -> None:
    """Each is a checkout and a path in it."""
    for checkout, path in sources:
        if (place := (target / path).parent).resolve() == place:
            place.mkdir(parents=True, exist_ok=True)
            copy(checkout / path, target / path)


def is_among(path: str, entries: Sequence[str]) -> bool:
    return any(path == entry or path.startswith(f"{entry}/") for entry in entries)


def _ignored(git: Git) -> list[str]:
    options = ("--others", "--ignored", "--exclude-standard", "--directory", *ALSO_IGNORED)
    listed = sorted(path.rstrip("/") for path in git.listed("ls-files", "-z", *options))
    # Git also names a folder that merely holds nothing else, before what it holds.
    outer = {parent.as_posix() for path in listed for parent in Path(path).parents}
    return [path for path in listed if path not in outer or is_dependencies(git.folder / path)]


def _is_cache(path: Path) -> bool:
    return path.name in NEVER_COPIED or (os.path.exists(path / "CACHEDIR.TAG") and not is_dependencies(path))


def _matching(top: Path, path: str, wanted: GitIgnoreSpec) -> Iterable[str]:
    is_folder = (top / path).is_dir()
    if wanted.match_file(f"{path}/" if is_folder else path):
        yield path
    elif is_folder and not (top / path).is_symlink() and not is_dependencies(top / path):
        for name in os.listdir(top / path):
            yield from _matching(top, f"{path}/{name}", wanted)
