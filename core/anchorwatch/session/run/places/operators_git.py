"""Running git on the operator's behalf, with their own settings."""

import os
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_command import GitFailed, run_git

_SECONDS = 600  # A commit hook may run the tests.
# Set when we are ourselves started by git, these would point it at some other repository or index.
_POINTERS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_LITERAL_PATHSPECS")
NO_UPKEEP = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.fsmonitor=false")
PATHS_ON_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class Git:
    """In one folder. Each method raises GitFailed."""

    def __init__(self, folder: Path, env: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if name not in _POINTERS}
        self._env = inherited | {"GIT_OPTIONAL_LOCKS": "0", **(env or {})}

    @classmethod
    def at_top_of(cls, workspace: str) -> "Git":
        if (top := Repository(workspace).top()) is None:
            raise GitFailed(f"{workspace} is in no git repository")
        return cls(top)

    def run(self, *arguments: str, stdin: bytes = b"", good_exits: Container[int] = (0,)) -> bytes:
        folder, env = str(self.folder), self._env
        # Cut off half way, git leaves locks and half a checkout. With its hooks, it may never end by itself.
        is_sheltered = arguments[: len(NO_HOOKS)] == NO_HOOKS
        return run_git(
            folder, arguments, env, stdin=stdin, timeout=_SECONDS, good_exits=good_exits, is_sheltered=is_sheltered
        ).stdout

    def quietly(self, *arguments: str, stdin: bytes = b"", good_exits: Container[int] = (0,)) -> str:
        """With no hook and no upkeep, and to its end even if we are killed."""
        return os.fsdecode(self.run(*NO_HOOKS, *NO_UPKEEP, *arguments, stdin=stdin, good_exits=good_exits)).strip()

    def find(self, name: str) -> str:
        """The id of that commit or tree. Empty if there is none."""
        return self.text("rev-parse", "-q", "--verify", "--end-of-options", name, good_exits=(0, 1))

    def commits(self, *revisions: str) -> list[str]:
        return self.text("rev-list", *revisions, "--").split()

    def text(self, *arguments: str, good_exits: Container[int] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, good_exits=good_exits)).removesuffix("\n")

    def listed(self, *arguments: str, stdin: bytes = b"", good_exits: Container[int] = (0,)) -> list[str]:
        """For a command that is given `-z`."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, good_exits=good_exits)).split("\0")[:-1]

    def path_of(self, name: str) -> Path:
        """Where git keeps this file or folder of its own."""
        return self.folder / self.text("rev-parse", "--git-path", name)

    def blobs(self, commit: str) -> dict[str, tuple[str, str]]:
        """The mode and the id of each path in the commit. An empty name is the state before the first commit."""
        rows = (row.partition("\t") for row in self.listed("ls-tree", "-r", "-z", commit)) if commit else ()
        return {path: (fields.split()[0], fields.split()[2]) for fields, _, path in rows}

    def content(self, commit: str, path: str) -> bytes:
        """As it would be checked out, with its line endings and filters. An empty `commit` is the index."""
        return self.run("cat-file", "--filters", f"{commit}:./{path}")


def literally(paths: Iterable[str]) -> bytes:
    """For `PATHS_ON_STDIN`."""
    return b"".join(os.fsencode(f":(literal){path}\0") for path in paths)
