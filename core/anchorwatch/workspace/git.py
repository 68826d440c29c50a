"""Read-only questions to git. Without git or a repository, each has a plain answer."""

import contextlib
import itertools
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from anchorwatch.model.records import Head
from anchorwatch.workspace.git_command import GitFailed, environment_for, run_git
from anchorwatch.workspace.git_trouble import note_failure

# A repository's own settings must not run programs, reach the network or have us write under .git.
_HARMLESS = ("core.fsmonitor=false", "protocol.allow=never", "diff.autoRefreshIndex=false", "log.showSignature=false")
_READ_THE_WORK_TREE = {"status", "diff", "diff-files", "diff-index", "-m", "--modified"}


class Worktree(NamedTuple):
    folder: str
    branch: str
    """Empty when detached."""


class Repository:
    def __init__(self, workspace: str, more_objects: str = "") -> None:
        """`more_objects` is a folder with objects that the repository itself no longer has."""
        self.workspace, self._more_objects = workspace, more_objects
        self._folders_above = [str(folder) for folder in (Path(workspace), *Path(workspace).parents)]
        self._head: tuple[object, Head | None] | None = None

    def run(self, *arguments: str, stdin: bytes = b"", timeout: float = 10) -> bytes | None:
        """What git printed, or None if it failed. None of the repository's filters is run."""
        environment, settings = environment_for(self.workspace) | {"LC_ALL": "C"}, list(_HARMLESS)
        if self._more_objects:
            environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = self._more_objects
        if not _READ_THE_WORK_TREE.isdisjoint(arguments) and arguments[:3] != ("diff-index", "-z", "--cached"):
            filters = self.names("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
            if any("=" in name for name in filters):  # `-c` cannot name it.
                return None
            settings += [f"{name}=" for name in filters]
        options = ["--no-optional-locks", *(word for setting in settings for word in ("-c", setting))]
        try:
            done = run_git(self.workspace, [*options, *arguments], environment, stdin=stdin, timeout=timeout)
        except GitFailed as error:
            if top := self._top():
                note_failure(top, error, options, environment)
            return None
        return done.stdout

    def lines(self, *arguments: str, stdin: bytes = b"") -> list[str] | None:
        output = self.run(*arguments, stdin=stdin)
        return None if output is None else os.fsdecode(output).split("\n")[:-1]

    def names(self, *arguments: str) -> list[str]:
        """The paths that a command lists with `-z`."""
        return os.fsdecode(self.run(*arguments) or b"").split("\0")[:-1]

    def top(self) -> Path | None:
        """The root of the work tree that holds the workspace."""
        return Path(top) if (top := self._top()) else None

    def main_top(self) -> str:
        """The root of the repository's main work tree. Empty with no repository."""
        if (folders := self._git_folders()) is None:
            return ""
        holder, name = os.path.split(os.path.realpath(folders[1]))
        return holder if name == ".git" else self._top() or ""

    def git_folders(self) -> tuple[Path, Path] | None:
        """This work tree's own git folder, and the one that it shares with others."""
        folders = self._git_folders()
        return (Path(folders[0]), Path(folders[1])) if folders else None

    def shares_history_with(self, other: "Repository") -> bool:
        ours, theirs = self.git_folders(), other.git_folders()
        return bool(ours and theirs and os.path.realpath(ours[1]) == os.path.realpath(theirs[1]))

    def worktrees(self) -> list[Worktree]:
        """Every work tree of the repository, this one included."""
        heads = {top: _text(f"{folder}/HEAD") for folder, top in self.work_tree_tops().items()}
        return [Worktree(top, pointer.partition("refs/heads/")[2]) for top, pointer in heads.items()]

    def work_tree_tops(self) -> dict[str, str]:
        """The root of each, by its git folder. Every command asks, so this works on text."""
        if (folders := self._git_folders()) is None:
            return {}
        own, shared = map(os.path.realpath, folders)
        tops = {own: self._top() or ""}
        if os.path.basename(shared) == ".git":
            tops.setdefault(shared, os.path.dirname(shared))
        with contextlib.suppress(OSError), os.scandir(f"{shared}/worktrees") as entries:
            for each in entries:
                if link := _text(f"{each.path}/gitdir"):
                    tops.setdefault(each.path, os.path.dirname(os.path.realpath(os.path.join(each.path, link))))
        return tops

    def commits(self, tips: Iterable[str], without: Iterable[str], most: int) -> list[str]:
        """The commits that `tips` reach and `without` do not, newest first, leaving out merges."""
        asked = "".join(f"{each}\n" for each in (*tips, *(f"^{commit}" for commit in without)))
        options = ("--no-merges", "--ignore-missing", f"--max-count={most}", "--stdin")
        return self.lines("rev-list", *options, stdin=asked.encode()) or []

    def head(self) -> Head | None:
        """The current branch and commit. Every anchor asks, so this reads git's files where it can."""
        if (folders := self._git_folders()) is None:
            return None
        pointer = _text(f"{folders[0]}/HEAD")
        reference = pointer.removeprefix("ref: ") if pointer.startswith("ref: ") else ""
        commit = _text(f"{folders[1]}/{reference}") if reference else pointer
        if commit and not commit.startswith("ref: "):
            return Head(reference.removeprefix("refs/heads/"), commit)
        own, shared = map(Path, folders)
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

    def has_object(self, name: str) -> bool:
        return self.run("cat-file", "-e", "--end-of-options", name) is not None

    def missing(self, objects: Collection[str]) -> set[str]:
        """Those of them that git says it lacks, which is none if it does not answer."""
        answers = self.lines("cat-file", "--batch-check", stdin="\n".join(objects).encode()) if objects else None
        return {answer.removesuffix(" missing") for answer in answers or () if answer.endswith(" missing")}

    def is_pushed(self) -> bool:
        """Whether a remote has every commit, the stash's too."""
        return self.lines("rev-list", "-n", "1", "--all", "--not", "--remotes", "--tags") == []

    def edited(self) -> list[str]:
        """The tracked files that differ from HEAD, from the top of the work tree."""
        entries = self.names("status", "-z", "--porcelain", "--no-renames", "-uno", "--ignore-submodules")
        return [entry[3:] for entry in entries]

    def recent_blobs(self, tips: Iterable[str], most: int, pathspecs: Sequence[str] = ()) -> set[tuple[str, str]]:
        """The path and blob of each file that the latest of these tips' commits changed."""
        listed = self.run("rev-list", "--ignore-missing", f"-n{most}", "--stdin", stdin="\n".join(tips).encode())
        options = ("-r", "-z", "-c", "--root", "--raw", "--no-abbrev", "--no-commit-id", "--stdin", "--", *pathspecs)
        fields = os.fsdecode(self.run("diff-tree", *options, stdin=listed or b"") or b"").split("\0")
        return {(path, entry.split()[-2]) for entry, path in zip(fields[0::2], fields[1::2], strict=False)}

    def tracked(self) -> set[str]:
        return set(os.fsdecode(self.run("ls-files", "-z", timeout=60) or b"").split("\0")) - {""}

    def blobs(self, revision: str, paths: Iterable[str]) -> dict[str, bytes]:
        """The contents that these files have in that commit. An empty revision is the staging area."""
        wanted = [path for path in paths if "\n" not in path and not os.path.isabs(path)]
        found = self.read_objects([f"{revision}:./{path}" for path in wanted]) or []
        return {path: blob for path, blob in zip(wanted, found, strict=False) if blob is not None}

    def versions(
        self, revisions: Iterable[str], paths: Iterable[str], timeout: float = 10
    ) -> dict[str, list[bytes]] | None:
        """Each file's distinct contents in these commits, by its path from the top. None if git did not answer."""
        asked = list(itertools.product(dict.fromkeys(revisions), paths))
        names = b"".join(self._request_for(f"{revision or ':0'}:{path}") for revision, path in asked)
        answers = self.run("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=names, timeout=timeout)
        if answers is None:
            return None
        distinct = {
            (path, answer.partition(b" ")[0].decode()): None
            for (_, path), answer in zip(asked, answers.split(b"\n"), strict=False)
            if answer.endswith(b" blob")
        }
        if (blobs := self.read_objects([name for _, name in distinct], timeout)) is None:
            return None
        found: dict[str, list[bytes]] = {}
        for (path, _), blob in zip(distinct, blobs, strict=True):
            found.setdefault(path, []).append(blob or b"")
        return found

    def read_objects(self, names: Sequence[str], timeout: float = 10) -> list[bytes | None] | None:
        """The content of each, or None for one that is not a file."""
        asked = b"".join(os.fsencode(f"{name}\n") for name in names)
        output = (
            self.run("cat-file", "--batch=%(objectsize) %(objecttype)", stdin=asked, timeout=timeout) if names else b""
        )
        if output is None:
            return None
        found: list[bytes | None] = []
        position = 0
        for _name in names:
            end = output.index(b"\n", position)
            size, _, kind = output[position:end].partition(b" ")
            position = end + 1
            found.append(output[position : position + int(size)] if kind == b"blob" else None)
            if size.isdigit() and kind in (b"blob", b"tree", b"commit"):
                position += int(size) + 1
        return found

    def _request_for(self, name: str) -> bytes:
        """A line for `cat-file`, which cannot take a name with a line break in it."""
        if "\n" in name:
            return self.run("rev-parse", "-q", "--verify", name) or b"\n"
        return os.fsencode(f"{name}\n")

    # These two work on text, since every anchor asks and a Path is slow to build.
    def _top(self) -> str | None:
        return next((folder for folder in self._folders_above if _is_repository(os.path.join(folder, ".git"))), None)

    def _git_folders(self) -> tuple[str, str] | None:
        if (top := self._top()) is None:
            return None
        own = os.path.join(top, ".git")
        if link := _text(own):
            own = os.path.join(top, link.removeprefix("gitdir:").strip())
        return own, os.path.join(own, _text(f"{own}/commondir"))


def _is_repository(dot_git: str) -> bool:
    """An empty `.git` does not count: sandboxes make one in each writable folder, as a point to mount on."""
    return os.path.lexists(f"{dot_git}/HEAD") or _text(dot_git).startswith("gitdir:")


def _text(path: str | Path) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb", buffering=0) as stream:
            return os.fsdecode(stream.read()).strip()
    except OSError:
        return ""
