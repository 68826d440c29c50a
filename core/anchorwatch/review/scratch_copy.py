"""A copy of the workspace in which a check can run on any recorded state, with no way back to the original."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from anchorwatch.analysis.tool_output import is_tool_folder
from anchorwatch.model.records import FileState
from anchorwatch.recovery.restore import files
from anchorwatch.review import import_redirect
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_too_broad

# Where installers write down the project's absolute path: editable installs, and the scripts of an environment.
_POINTERS = re.compile(r"\.pth$|\.egg-link$|/__editable__[^/]*\.py$|/\.?bin/[^/]+$|/CMakeCache\.txt$")
_LARGEST_POINTER = 1_000_000
_NEVER_COPIED = (".git", "__pycache__")


class ScratchCopy:
    """Ignored files are copied too. Through a link, a check could write to them, or import the original sources."""

    def __init__(self, workspace: str, folder: Path, *, left_out: Sequence[Path], linked: Sequence[str]) -> None:
        """`linked`: folders of the workspace that are too large to copy, and are shared with it instead."""
        self._original = _root_of(workspace)
        self._root, self._hooks = folder / "copy" / self._original.name, folder / "python"
        self.workspace = self._root / Path(workspace).relative_to(self._original)
        self._left_out = {folder, *left_out}
        self._linked = {Path(workspace, path) for path in linked}
        self._mention = re.compile(rf"(?<![\w./-]){re.escape(str(self._original))}(?![\w.-])")
        self._clone()
        self._copy(self._original, self._root)
        self._hooks.mkdir()
        shutil.copy(import_redirect.__file__, self._hooks / "sitecustomize.py")
        self._stamps = dict(self._sources(self._root))

    def redirected(self, text: str) -> str:
        """The text with each path into the original leading into the copy."""
        return self._mention.sub(
            lambda _: str(self._root), text.replace(f"file://{self._original}", f"file://{self._root}")
        )

    def environment(self) -> dict[str, str]:
        env = {name: self.redirected(value) for name, value in os.environ.items() if not name.startswith("GIT_")}
        return env | {
            "PWD": str(self.workspace),
            "PYTHONPATH": os.pathsep.join(filter(None, (str(self._hooks), env.get("PYTHONPATH")))),
            import_redirect.ORIGINAL: str(self._original),
            import_redirect.COPY: str(self._root),
        }

    def put(self, wanted: Mapping[str, tuple[FileState, bytes | None]]) -> None:
        """Take back what the last check did to the sources, then give these files these states."""
        self._reset()
        workspace = str(self.workspace)
        for path, (state, content) in sorted(wanted.items(), key=lambda each: each[1][0].exists):
            if files.look(workspace, path)[0].same_as(state) or self._is_linked(path):
                continue
            if content is not None and state.link:
                content = os.fsencode(self.redirected(os.fsdecode(content)))
            if files.is_folder(target := os.path.join(workspace, path)):
                shutil.rmtree(target)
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
        now = dict(self._sources(self._root))
        for path in now.keys() | self._stamps.keys():
            if now.get(path) != self._stamps.get(path):
                path.unlink(missing_ok=True)
                if path in self._stamps:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    self._copy(self._original / path.relative_to(self._root), path)

    def _sources(self, folder: Path) -> Iterator[tuple[Path, int]]:
        """Each file outside dependencies and build output, with the time of its last change."""
        for entry in os.scandir(folder):
            if not entry.is_dir(follow_symlinks=False):
                yield Path(entry.path), entry.stat(follow_symlinks=False).st_ctime_ns
            elif entry.name != ".git" and not is_tool_folder(entry.name):
                yield from self._sources(Path(entry.path))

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

    def _copy(self, source: Path, target: Path) -> None:
        if source.name in _NEVER_COPIED or source in self._left_out:
            return
        with contextlib.suppress(FileNotFoundError, PermissionError):  # A running agent may delete it meanwhile.
            if source in self._linked:
                target.symlink_to(source)
            elif source.is_symlink():
                target.symlink_to(self._link_target(source))
            elif source.is_dir():
                target.mkdir(exist_ok=True)
                for name in os.listdir(source):
                    self._copy(source / name, target / name)
            elif source.is_file():
                shutil.copy2(source, target)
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


def _root_of(workspace: str) -> Path:
    """The whole repository, since one package of it may need the others."""
    repository = Repository(workspace)
    top = repository.top()
    if top is None or is_too_broad(str(top)) or repository.run("check-ignore", "-q", ".") is not None:
        return Path(workspace)
    return top
