"""Giving a scratch copy of the workspace any recorded state."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.history.restore import files
from anchorwatch.model.records import FileState
from anchorwatch.workspace.paths import is_folder
from anchorwatch.workspace.scratch import sparse
from anchorwatch.workspace.scratch.copy import ScratchCopy
from anchorwatch.workspace.scratch.folder import remove_folder
from anchorwatch.workspace.tool_output import is_tool_folder


class Rewinder:
    def __init__(self, copy: ScratchCopy) -> None:
        self.copy = copy
        copy.copy_everything()
        self.confining_words = copy.confining_words()
        self._stamps = dict(_sources(copy.root))

    def put(self, wanted: Mapping[str, tuple[FileState, bytes | None]]) -> None:
        """Take back what the last check did to the sources, then give these files these states."""
        self._reset()
        copy, workspace = self.copy, str(self.copy.workspace)
        if copy.workspace.resolve() != copy.workspace:
            raise OSError("the check has put a link in place of its folder")
        for path, (state, content) in sorted(wanted.items(), key=lambda each: each[1][0].exists):
            if files.look(workspace, path)[0].same_as(state) or copy.is_linked(path):
                continue
            if content is not None and state.link:
                content = os.fsencode(copy.relocation.redirected(os.fsdecode(content)))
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
        copy.workspace.mkdir(parents=True, exist_ok=True)
        self._stamps = dict(_sources(copy.root))

    def _reset(self) -> None:
        """We are not confined, so we must never write through a link that the check has left."""
        root = self.copy.root
        if root.resolve() != root:
            return
        now = dict(_sources(root))
        for path, stamp in now.items():
            if stamp != self._stamps.get(path):
                path.unlink()
        for path, stamp in self._stamps.items():
            if stamp != now.get(path) and path.parent.resolve() == path.parent:
                remove_folder(path)
                path.parent.mkdir(parents=True, exist_ok=True)
                self.copy.copy(self.copy.original / path.relative_to(root), path)


def _sources(folder: Path) -> Iterator[tuple[Path, int]]:
    """Each file outside dependencies and build output, with the time of its last change."""
    for entry in os.scandir(folder):
        if not entry.is_dir(follow_symlinks=False):
            yield Path(entry.path), entry.stat(follow_symlinks=False).st_ctime_ns
        elif entry.name != ".git" and not is_tool_folder(entry.name):
            yield from _sources(Path(entry.path))
