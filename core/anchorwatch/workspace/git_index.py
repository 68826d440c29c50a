"""Which files hold the very bytes of a committed blob, by git's index.

`git status` cannot tell: it runs the repository's filters, calls a converted file clean, and believes
`assume-unchanged`. So git only lists what it noted of each file, and the comparison is ours.
"""

import os
import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.unsaved_paths import staged_paths

# Git does not promise this layout. An entry that does not fit is left out, and its file is copied at once.
_ENTRY = re.compile(r"100(?:644|755) ([^ ]+) 0\t([^\0]+)\0  ctime: (.*\n.*)\n[^\t]*\tino: (.*)\n.*\n  size: ([0-9]+)\t")
_Entry = tuple[str, str, str, str, str]
"""Blob, path, times, inode and size. Left as text, since there is one for each file."""
_CHANGE_LINE_ENDS = {"text", "eol", "crlf"}
_CHANGE_ANYTHING = {"filter", "ident", "working-tree-encoding"}
_SECOND_NS = 1_000_000_000
_INODE_BITS = 0xFFFFFFFF
_SIZES_SECONDS = 3


class GitIndex:
    """The regular files that are staged as they are in HEAD. Where git does not answer, there are none."""

    def __init__(self, repository: Repository, tracked: Collection[str]) -> None:
        self._written_ns = _written_ns(repository)  # Before the listing, so that it errs towards distrust.
        with ThreadPoolExecutor() as pool:
            listed = pool.submit(repository.run, "ls-files", "-z", "--stage", "--debug", timeout=60)
            line_ends, filtered = _converted(repository, tracked)
            staged = staged_paths(repository)
        entries: list[_Entry] = [] if staged is None else _ENTRY.findall(os.fsdecode(listed.result() or b""))
        self._entries = {entry[1]: entry for entry in entries}
        for path in staged or ():
            self._entries.pop(path, None)
        self._converted = filtered | self._not_of_their_blobs_size(repository, line_ends)

    def blob_for(self, path: str, status: os.stat_result) -> tuple[str, bool]:
        """The committed blob that the file may hold, or nothing; and whether it is certain to."""
        if (entry := self._entries.get(path)) is None:
            return "", False
        blob, _, times, inode, size = entry
        if int(size) != status.st_size:
            return blob if size == "0" else "", False  # 0: git has not looked at the file.
        changed, modified = divmod(status.st_ctime_ns, _SECOND_NS), divmod(status.st_mtime_ns, _SECOND_NS)
        return blob, (
            times == f"{changed[0]}:{changed[1]}\n  mtime: {modified[0]}:{modified[1]}"
            and int(inode) == status.st_ino & _INODE_BITS
            # A file as new as the index may have been written again after git read it, and kept its times.
            and status.st_mtime_ns < self._written_ns
            and path not in self._converted
        )

    def _not_of_their_blobs_size(self, repository: Repository, paths: set[str]) -> set[str]:
        """Converting line ends changes the size, so the others were stored as they are."""
        asked = [self._entries[path] for path in paths if path in self._entries]
        if not asked:
            return set()
        blobs = "".join(f"{blob}\n" for blob, *_ in asked).encode()
        sizes = repository.run(
            "cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=blobs, timeout=_SIZES_SECONDS
        )
        answers = zip(asked, os.fsdecode(sizes or b"").splitlines(), strict=False)
        return paths - {path for (_, path, _, _, size), blobs_size in answers if size == blobs_size}


def _written_ns(repository: Repository) -> int:
    folders = repository.git_folders()
    try:
        return (folders[0] / "index").stat().st_mtime_ns if folders else 0
    except OSError:
        return 0


def _converted(repository: Repository, tracked: Collection[str]) -> tuple[set[str], set[str]]:
    """The files in which git may change line ends, and those in which it may change anything."""
    output = repository.run("check-attr", "-z", "--stdin", "--all", stdin=os.fsencode("\0".join(tracked)))
    if output is None:
        return set(), set(tracked)
    fields = os.fsdecode(output).split("\0")
    attributes = zip(fields[0::3], fields[1::3], fields[2::3], strict=False)
    in_force = [(path, name) for path, name, value in attributes if value != "unset"]
    line_ends = {path for path, name in in_force if name in _CHANGE_LINE_ENDS}
    if repository.run("config", "core.autocrlf") not in (None, b"false\n"):
        line_ends = set(tracked)
    return line_ends, {path for path, name in in_force if name in _CHANGE_ANYTHING}
