"""Git's ignore rules. Each file is read once, so the rules stand still until they are loaded afresh."""

import os
from collections.abc import Iterable
from pathlib import Path

from pathspec import GitIgnoreSpec

from anchorwatch.model.inputs import LARGEST_PROJECT_FILE, read_input
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.ignore_patterns import ignore_spec
from anchorwatch.workspace.tool_output import ALWAYS_IGNORED

RULES_FILE = ".gitignore"


class IgnoreRules:
    def __init__(self, repository: Repository, own_folders: Iterable[str] = ()) -> None:
        """`own_folders` are never followed: the store may lie inside the workspace."""
        self._root = repository.workspace
        self._never = set(own_folders)
        self._by_folder: dict[str, GitIgnoreSpec | None] = {}
        self._folders: dict[str, bool] = {"": False}
        self._outer = [*_outer_rules(repository), ("", ignore_spec(ALWAYS_IGNORED))]
        never = tuple(f"{folder}/" for folder in self._never)
        self.tracked = {path: None for path in repository.names("ls-files", "-z") if not path.startswith(never)}
        """In git's order, in which git answers questions about them fastest."""
        folders = {path.rpartition("/")[0] for path in self.tracked}
        self._holding_tracked = folders | {each[:at] for each in folders for at, c in enumerate(each) if c == "/"}

    def ignores(self, path: str) -> bool:
        if path in self.tracked:
            return False
        folder, _, name = path.rpartition("/")
        return os.path.isabs(path) or name == ".git" or self.ignores_folder(folder) or self._matches(path, "")

    def walks(self, folder: str) -> bool:
        return folder in self._holding_tracked or not self.ignores_folder(folder)

    def load(self, folder: str) -> GitIgnoreSpec | None:
        if folder not in self._by_folder:
            self._by_folder[folder] = _read(os.path.join(self._root, folder, RULES_FILE))
        return self._by_folder[folder]

    def ignores_folder(self, folder: str) -> bool:
        if folder not in self._folders:
            parts = folder.split("/")
            above = False
            for depth, name in enumerate(parts, 1):
                path = "/".join(parts[:depth])
                if path not in self._folders:
                    self._folders[path] = above or name == ".git" or path in self._never or self._matches(path, "/")
                above = self._folders[path]
        return self._folders[folder]

    def _matches(self, path: str, suffix: str) -> bool:
        folder = path
        while folder:
            folder = folder.rpartition("/")[0]
            spec = self.load(folder)
            if spec and (decision := spec.check_file(path[len(folder) :].lstrip("/") + suffix).include) is not None:
                return decision
        for prefix, spec in self._outer:
            if (decision := spec.check_file(prefix + path + suffix).include) is not None:
                return decision
        return False


def _outer_rules(repository: Repository) -> list[tuple[str, GitIgnoreSpec]]:
    """Rules from above the workspace, strongest first, each with the workspace's path from where it applies."""
    root, top, git_folders = Path(repository.workspace), repository.top(), repository.git_folders()
    # A project inside another repository's ignored folder is not that repository's business.
    if top is None or git_folders is None or (top != root and repository.run("check-ignore", "-q", ".") is not None):
        return []
    configured = os.fsdecode(repository.run("config", "--path", "core.excludesFile") or b"").strip()
    default = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore")
    files = [(folder, folder / RULES_FILE) for folder in root.parents if folder.is_relative_to(top)]
    files += [(top, git_folders[1] / "info" / "exclude"), (top, top / (configured or default))]
    return [
        ("".join(f"{part}/" for part in root.relative_to(base).parts), spec)
        for base, file in files
        if (spec := _read(file))
    ]


def _read(file: Path | str) -> GitIgnoreSpec | None:
    try:
        text = read_input(Path(file), LARGEST_PROJECT_FILE).decode("utf-8-sig", "surrogateescape")
    except OSError:
        return None
    return ignore_spec(text.splitlines()) if text else None
