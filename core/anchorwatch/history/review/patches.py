"""A net change as git shows it. Both sides go into a temporary repository, and git compares them."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from anchorwatch.history.review.net_change import NetFile, Proof, Version
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.merging import scratch_git

_COMPARE = ("diff-tree", "-r", "--find-renames", "before", "after")
_QUICKLY = ("-c", "core.compression=0", "-c", "fastimport.unpackLimit=0", "-c", "core.ignoreCase=false")
_IMPORT = (*_QUICKLY, "fast-import", "--quiet", "--depth=0")


@dataclass(frozen=True, kw_only=True)
class FileDiff:
    path: str
    old_path: str
    """The same as `path`, unless it was renamed."""
    status: str
    """`added`, `deleted`, `renamed` or `modified`."""
    added: int
    removed: int
    binary: bool
    before: Version | None
    after: Version | None
    proof: Proof
    mixed: bool


def patch_of(files: Sequence[NetFile], workspace: str) -> bytes:
    """Paths start at the repository's root: `git apply` reads them so, and silently skips those that do not."""
    top = Repository(workspace).top()
    prefix = "".join(f"{part}/" for part in Path(workspace).relative_to(top).parts) if top else ""
    with _repository(files, prefix) as folder:
        return scratch_git(folder, *_COMPARE, "--patch", "--binary")[1]


def file_diffs(files: Sequence[NetFile]) -> list[FileDiff]:
    """Each file with its counts. A file that was renamed is listed once."""
    if not files:
        return []
    with _repository(files, "") as folder:
        fields = iter(os.fsdecode(scratch_git(folder, *_COMPARE, "--numstat", "-z")[1]).split("\0")[:-1])
    by_path, found = {file.path: file for file in files}, []
    for field in fields:
        added, removed, path = field.split("\t", 2)
        old, new = (by_path[path], by_path[path]) if path else (by_path[next(fields)], by_path[next(fields)])
        status = "added" if old.before is None else "deleted" if new.after is None else "modified"
        is_binary = added == "-"
        found.append(
            FileDiff(
                path=new.path,
                old_path=old.path,
                status=status if old is new else "renamed",
                added=0 if is_binary else int(added),
                removed=0 if is_binary else int(removed),
                binary=is_binary,
                before=old.before,
                after=new.after,
                proof=new.proof,
                mixed=old.mixed or new.mixed,
            )
        )
    return found


@contextlib.contextmanager
def _repository(files: Sequence[NetFile], prefix: str) -> Iterator[str]:
    before = _commit(b"before", {prefix + file.path: file.before for file in files})
    after = _commit(b"after", {prefix + file.path: file.after for file in files})
    with tempfile.TemporaryDirectory(prefix="anchorwatch-diff-") as folder:
        scratch_git(folder, "init", "--quiet", "--bare", "--template=")
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda commit: scratch_git(folder, *_IMPORT, stdin=b"".join(commit)), (before, after)))
        yield folder


def _commit(branch: bytes, versions: dict[str, Version | None]) -> Iterator[bytes]:
    yield b"commit refs/heads/%s\ncommitter anchorwatch <> 0 +0000\n" % branch
    # A pack is named for what it holds, so with equal commits both imports would claim one file.
    yield b"data %d\n%s\n" % (len(branch), branch)
    for path, version in versions.items():
        if version:
            quoted = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % ord(found[0]), os.fsencode(path))
            yield b'M %s inline "%s"\ndata %d\n' % (version.mode.encode(), quoted, len(version.content))
            yield version.content + b"\n"
