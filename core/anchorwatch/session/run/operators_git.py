"""Running git on the operator's behalf, with their own settings."""

import os
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from anchorwatch.workspace.git_command import run_git

_SECONDS = 600  # A commit hook may run the tests.
# Set when we are ourselves started by git, these would point it at some other repository or index.
_POINTERS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_LITERAL_PATHSPECS")
PATHS_ON_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class Git:
    """In one folder. Each method raises GitFailed."""

    def __init__(self, folder: Path, env: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if name not in _POINTERS}
        self._env = inherited | {"GIT_OPTIONAL_LOCKS": "0", **(env or {})}

    def run(self, *arguments: str, stdin: bytes = b"", good_exits: Container[int] = (0,)) -> bytes:
        done = run_git(str(self.folder), arguments, self._env, stdin=stdin, timeout=_SECONDS, good_exits=good_exits)
        return done.stdout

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
