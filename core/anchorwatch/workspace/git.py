"""Read-only questions to git. Without git or a repository, each has a plain answer."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from anchorwatch.model.records import Head

# A repository's own settings must not run programs, reach the network or have us write under .git.
_HARMLESS = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never")


class Repository:
    def __init__(self, workspace: str) -> None:
        self.workspace = workspace
        self._head: tuple[object, Head | None] | None = None

    def run(self, *arguments: str, stdin: bytes = b"", timeout: float = 10) -> bytes | None:
        """What git printed, or None if it failed."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        try:
            done = subprocess.run(
                ["git", *_HARMLESS, "-C", self.workspace, *arguments],
                input=stdin,
                capture_output=True,
                timeout=timeout,
                env=environment,
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        return done.stdout if done.returncode == 0 else None

    def top(self) -> Path | None:
        """The root of the work tree that holds the workspace."""
        start = Path(self.workspace)
        return next((folder for folder in (start, *start.parents) if _is_repository(folder / ".git")), None)

    def git_folders(self) -> tuple[Path, Path] | None:
        """This work tree's own git folder, and the one that it shares with others."""
        if (top := self.top()) is None:
            return None
        own = top / ".git"
        if link := _text(own):
            own = top / link.removeprefix("gitdir:").strip()
        return own, own / _text(own / "commondir")

    def head(self) -> Head | None:
        """The current branch and commit. Every anchor asks, so this reads git's files where it can."""
        if (folders := self.git_folders()) is None:
            return None
        own, shared = folders
        pointer = _text(own / "HEAD")
        reference = pointer.removeprefix("ref: ") if pointer.startswith("ref: ") else ""
        commit = _text(shared / reference) if reference else pointer
        if commit and not commit.startswith("ref: "):
            return Head(reference.removeprefix("refs/heads/"), commit)
        stores = (shared / "packed-refs", shared / "reftable" / "tables.list", own / "reftable" / "tables.list")
        key = (pointer, commit, [(s.st_mtime_ns, s.st_ino) for s in (path.stat() for path in stores if path.exists())])
        if self._head is None or self._head[0] != key:
            branch = os.fsdecode(self.run("symbolic-ref", "-q", "HEAD") or b"").strip().removeprefix("refs/heads/")
            commit = os.fsdecode(self.run("rev-parse", "-q", "--verify", "HEAD") or b"").strip()
            self._head = key, Head(branch, commit) if branch or commit else None
        return self._head[1]

    def moved_forwards(self, old: Head, new: Head) -> bool:
        if old.branch != new.branch:
            return False
        if not old.commit or old.commit == new.commit:
            return True
        return self.run("merge-base", "--is-ancestor", "--end-of-options", old.commit, new.commit) is not None

    def tracked(self) -> set[str]:
        return set(os.fsdecode(self.run("ls-files", "-z", timeout=60) or b"").split("\0")) - {""}

    def blobs(self, revision: str, paths: Iterable[str]) -> dict[str, bytes]:
        """The contents that these files have in that commit. An empty revision is the staging area."""
        wanted = [path for path in paths if "\n" not in path and not os.path.isabs(path)]
        names = b"".join(os.fsencode(f"{revision}:./{path}\n") for path in wanted)
        output = self.run("cat-file", "--batch=%(objectsize) %(objecttype)", stdin=names) if wanted else None
        found, position = {}, 0
        for path in wanted if output else ():
            assert output is not None
            end = output.index(b"\n", position)
            size, _, kind = output[position:end].partition(b" ")
            position = end + 1
            if size.isdigit() and kind in (b"blob", b"tree", b"commit"):
                if kind == b"blob":
                    found[path] = output[position : position + int(size)]
                position += int(size) + 1
        return found


def _is_repository(dot_git: Path) -> bool:
    """An empty `.git` does not count: sandboxes make one in each writable folder, as a point to mount on."""
    return os.path.lexists(dot_git / "HEAD") or _text(dot_git).startswith("gitdir:")


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip() if path.is_file() else ""
    except (OSError, ValueError):
        return ""
