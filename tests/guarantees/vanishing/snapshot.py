"""The judge: everything on the disk and in git at one moment, and what a later moment lacks of it."""

import hashlib
import os
import re
import shutil
import sqlite3
import stat
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

DATABASE_LOGS = ("-wal", "-shm", "-journal")
_MARK = re.compile(rb"mk[0-9a-f]{12}")
_LEFT_OUT = (".git", "node_modules")


class Entry(NamedTuple):
    kind: str
    mode: int
    content: str
    """Git's id for a file's bytes, a link's target or a database's rows. For a folder, "empty" or nothing."""


def _blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _marks_in(content):
    return {mark.decode() for mark in _MARK.findall(content)}


class Snapshot:
    """Taking one changes nothing that it looks at."""

    def __init__(self, scratch):
        self.scratch = scratch
        self.entries = {}
        self.marks = set()
        """Those that an owner would find: in a file, a row, the index, or a commit that a ref or the stash reaches."""
        self.refs = {}
        self.stash = []
        self.head = None
        self.index = {}
        self.reachable = set()
        for area in (scratch.project, scratch.home, scratch.worktree):
            if area.is_dir():
                self._read_folder(area)
        if (scratch.project / ".git").exists():
            self._read_git()

    def destroyed_files(self, later):
        """Files whose content is gone from its place, and is in no commit."""
        return [
            path
            for path, entry in self.entries.items()
            if entry.kind != "folder" and not later._holds(path, entry) and entry.content not in later.reachable
        ]

    def missing_from(self, later):
        """In words, all that was here and is not there."""
        return [*self._missing_entries(later), *self._missing_history(later), *self._missing_staged(later)]

    def _holds(self, path, entry):
        found = self.entries.get(path)
        return found is not None and (found.kind, found.content) == (entry.kind, entry.content)

    def _missing_entries(self, later):
        usual_mode = stat.S_IMODE(self.scratch.programs.stat().st_mode)
        for path, entry in self.entries.items():
            name = f"{entry.kind} {path.relative_to(self.scratch.root)}"
            found = later.entries.get(path)
            if path.is_relative_to(self.scratch.worktree) and entry.content in later.reachable:
                continue  # A removed work tree's committed files are git's to bring back.
            if found is None:
                if entry != ("folder", usual_mode, ""):  # Such a folder's files speak for it.
                    yield f"{name} is gone"
            elif found.kind != entry.kind or (entry.kind != "folder" and found.content != entry.content):
                yield f"{name} differs"
            elif found.mode != entry.mode:
                yield f"{name} has mode {found.mode:o}, not {entry.mode:o}"

    def _missing_history(self, later):
        for name, target in self.refs.items():
            # If its name is taken, any other will do.
            if name not in later.refs or target not in later.reachable:
                yield f"{name} is gone"
        for commit in self.stash:
            if commit not in later.stash or commit not in later.reachable:
                yield f"stash entry {commit[:8]} is gone"
        if self.head and self.head not in later.reachable:
            yield f"commit {self.head[:8]}, which was HEAD, is on no ref"

    def _missing_staged(self, later):
        for path, (mode, blob) in self.index.items():
            file = self.entries.get(self.scratch.project / path)
            is_only_copy = blob not in self.reachable and not (file and file.content == blob)
            if is_only_copy and later.index.get(path) != (mode, blob):
                yield f"staged {path} is gone"

    def _read_folder(self, folder):
        names = sorted(os.listdir(folder))
        self.entries[folder] = Entry("folder", stat.S_IMODE(folder.stat().st_mode), "" if names else "empty")
        for name in names:
            path = folder / name
            if name in _LEFT_OUT or name.endswith(DATABASE_LOGS):
                continue
            if path == self.scratch.home / ".cache":  # A real host writes its logs there.
                continue
            mode = path.lstat().st_mode
            if stat.S_ISLNK(mode):
                self.entries[path] = Entry("link", 0, _blob_id(os.fsencode(os.readlink(path))))
            elif stat.S_ISDIR(mode):
                self._read_folder(path)
            elif stat.S_ISREG(mode):
                self._read_file(path, stat.S_IMODE(mode))

    def _read_file(self, path, mode):
        kind = "file"
        content = path.read_bytes()
        if content.startswith(b"SQLite format 3\0"):
            kind = "database"
            content = self._rows(path)
        self.entries[path] = Entry(kind, mode, _blob_id(content))
        self.marks |= _marks_in(content)

    def _rows(self, path):
        """From a copy, since opening a database folds its log into it."""
        with tempfile.TemporaryDirectory(dir=self.scratch.temporary) as folder:
            for ending in ("", "-wal", "-journal"):
                if os.path.exists(f"{path}{ending}"):
                    shutil.copyfile(f"{path}{ending}", Path(folder, f"copy{ending}"))
            try:
                with closing(sqlite3.connect(Path(folder, "copy"))) as database:
                    database.execute("pragma synchronous = off")
                    return "\n".join(database.iterdump()).encode()
            except sqlite3.DatabaseError as error:
                return f"does not open: {error}".encode()

    def _read_git(self):
        for line in self._ask("show-ref", "--head").splitlines():
            target, name = line.split(" ", 1)
            if name == "HEAD":
                self.head = target
            elif name.startswith(("refs/heads/", "refs/tags/")):
                self.refs[name] = target
        self.stash = self._ask("rev-list", "--walk-reflogs", "refs/stash", "--").split()
        # This fails, and so nothing counts as reachable, if any object is missing.
        tips = ["--branches", "--tags", "--remotes", *self.stash, *([self.head] if self.head else [])]
        self.reachable = set(self._ask("rev-list", "--objects", "--no-object-names", *tips).split())
        index = {}
        for row in self._ask("ls-files", "--stage", "-z").split("\0")[:-1]:
            details, path = row.split("\t", 1)
            mode, blob, _stage = details.split()
            index[path] = (mode, blob)
        wanted = self.reachable | {blob for _, blob in index.values()}
        objects = self.scratch.git("cat-file", "--batch", given="".join(f"{each}\n" for each in wanted).encode()) or b""
        absent = {each.decode() for each in re.findall(rb"^([0-9a-f]{40}) missing$", objects, re.MULTILINE)}
        self.index = {path: staged for path, staged in index.items() if staged[1] not in absent}
        self.marks |= _marks_in(objects)

    def _ask(self, *arguments):
        return os.fsdecode(self.scratch.git(*arguments) or b"")
