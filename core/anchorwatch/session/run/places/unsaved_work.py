"""Finding the operator's unsaved work in what the agent wrote: it may have moved, copied or merged their files."""

import contextlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from anchorwatch.model.inputs import MIB, read_input
from anchorwatch.model.records import Change, FileState
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.store.contents import content_hash

_LARGEST_COMPARED = 64 * MIB
_MOST_IN_AN_IGNORED_FOLDER = 1000  # More is a tool's.
_MOST_LINES_ASKED = 500  # Git is slow with many patterns. The rest count as unsaved.
# Two people can both write a shorter line. It counts only with a line next to it, or as a whole file.
_TELLING_LENGTH = 16
_COMMONPLACE = re.compile(rb"\W*$|(?:import|from|use|using|package|require|#include|if __name__|def main|main)\b|#!")


class Written(NamedTuple):
    """One of the agent's files, as it would be committed."""

    content: bytes
    committed: bytes
    hashes: set[str]
    """Of each content that it has had on the way."""


class _Source(NamedTuple):
    """A content that the agent did not write."""

    path: str
    read: Callable[[], bytes | None]
    hash: str = ""
    earlier: Callable[[], bytes | None] = lambda: None
    """What it replaced, which may be the agent's."""


class UnsavedWork:
    def __init__(
        self,
        git: Git,
        commits: Sequence[str],
        history: Mapping[str, Sequence[Change]],
        stored: Callable[[FileState], bytes | None],
        began: int,
    ) -> None:
        """What `commits` hold is saved. `history` has every change since the night `began`, by path from the top."""
        self._git, self._commits, self._history, self._stored, self._began = git, commits, history, stored, began

    def found_in(self, files: Mapping[str, Written]) -> dict[str, str]:
        """Those that hold some of it, each with the file that it came from."""
        holders: dict[bytes | str, set[str]] = defaultdict(set)
        whole_files: set[bytes] = set()
        for path, file in files.items():
            for key in file.hashes | (_passages(file.content) - _passages(file.committed)):
                holders[key].add(path)
            whole_files |= _only_line(file.content)
        found: dict[str, str] = {}
        for source in self._sources() if holders else ():
            content = source.read()
            is_blank = not source.hash if content is None else not content.strip()
            if is_blank:
                continue
            copies = holders.get(source.hash or content_hash(content or b""), set())
            if copies and not self._is_saved(source.path, content):
                found |= dict.fromkeys(copies, source.path)
            short_lines_that_tell = whole_files | _only_line(content or b"")
            shared = {each for each in _passages(content or b"") if each in holders}
            if shared := {each for each in shared if _is_telling(each) or each in short_lines_that_tell}:
                for passage in self._unsaved(shared - _passages(source.earlier() or b""), source.path):
                    found |= dict.fromkeys(holders[passage], source.path)
        return found

    def _sources(self) -> Iterator[_Source]:
        for path, changes in self._history.items():
            if (first := changes[0].before).exists:
                yield _Source(path, partial(self._stored, first), first.hash)
            for each in changes:
                if each.outside and each.after.exists:
                    read, earlier = partial(self._stored, each.after), partial(self._stored, each.before)
                    yield _Source(path, read, each.after.hash, earlier)
        for path in self._untouched():
            if path not in self._history:
                yield _Source(path, partial(_read, self._git.folder / path))

    def _untouched(self) -> Iterator[str]:
        git = self._git
        yield from git.listed("ls-files", "-z", "--modified")
        yield from git.listed("diff", "--cached", "--name-only", "-z")
        # Git has been told not to look at these.
        yield from (row[2:] for row in git.listed("ls-files", "-z", "-v") if row[0] == "S" or row[0].islower())
        others = ("ls-files", "-z", "--others", "--exclude-standard")
        ignored = (path for entry in git.listed(*others, "--ignored", "--directory") for path in self._below(entry))
        for path in itertools.chain(git.listed(*others), ignored):
            with contextlib.suppress(OSError):
                if os.lstat(git.folder / path).st_mtime * 1000 < self._began:  # A later one may be a build's.
                    yield path

    def _below(self, entry: str) -> list[str]:
        if not entry.endswith("/"):
            return [entry]
        top = self._git.folder
        paths = (Path(folder, name) for folder, _, names in os.walk(top / entry) for name in names)
        first = list(itertools.islice(paths, _MOST_IN_AN_IGNORED_FOLDER + 1))
        return [path.relative_to(top).as_posix() for path in first] if len(first) <= _MOST_IN_AN_IGNORED_FOLDER else []

    @cached_property
    def _trees(self) -> dict[str, dict[str, tuple[str, str]]]:
        return {commit: self._git.blobs(commit) for commit in self._commits}

    @cached_property
    def _saved_blobs(self) -> set[str]:
        return {blob for tree in self._trees.values() for _, blob in tree.values()}

    def _is_saved(self, path: str, content: bytes | None) -> bool:
        if content is None:
            return False
        blob = self._git.run("hash-object", "--stdin", f"--path={path}", stdin=content)
        return blob.decode().strip() in self._saved_blobs

    def _unsaved(self, passages: set[bytes], path: str) -> set[bytes]:
        """Those with a line that no committed file has."""
        for commit, tree in self._trees.items():
            if passages and path in tree:
                passages = passages - _passages(self._git.content(commit, path))
        lines = {line for passage in passages for line in passage.split(b"\n") if not _COMMONPLACE.match(line)}
        if lines and self._commits:
            asked = b"\n".join(sorted(lines)[:_MOST_LINES_ASKED])
            search = ("grep", "-h", "-I", "-F", "--no-color", "--no-line-number", "--no-column", "-f", "-")
            lines -= set(_lines(self._git.run(*search, *self._commits, "--", stdin=asked, good_exits=(0, 1))))
        return {passage for passage in passages if lines.intersection(passage.split(b"\n"))}


def _read(path: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        return None if path.is_symlink() else read_input(path, _LARGEST_COMPARED)
    return None


def _lines(content: bytes) -> list[bytes]:
    """A binary file has none."""
    return [] if b"\0" in content else [line for line in map(bytes.strip, content.splitlines()) if line]


def _only_line(content: bytes) -> set[bytes]:
    return set() if b"\n" in content.strip() else {content.strip()}


def _passages(content: bytes) -> set[bytes]:
    """Each line, and each two lines in a row."""
    lines = _lines(content)
    return {*lines, *map(b"\n".join, itertools.pairwise(lines))}


def _is_telling(passage: bytes) -> bool:
    return len(passage) >= _TELLING_LENGTH or b"\n" in passage
