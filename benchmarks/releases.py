"""A project's history: its source releases, and the edits that lead from one version of a file to the next."""

import difflib
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import platformdirs

from anchorwatch import Action

RELEASES = {
    "click": ("4.0", "6.0", "7.0", "7.1", "8.0.0", "8.1.0", "8.1.7"),
    "attrs": ("17.1.0", "18.2.0", "19.3.0", "21.2.0", "22.2.0"),
}
_GENERATED = ("PKG-INFO", ".egg-info", ".pyc", "_build", ".DS_Store", ".gitignore")


@dataclass(frozen=True)
class Step:
    """One call of a file tool, and the file as it should be afterwards."""

    path: str
    action: Action
    after: bytes

    @classmethod
    def write(cls, path: str, content: bytes) -> "Step":
        return cls(path, Action.write(path, content), content)


def release_files(project: str, version: str) -> dict[str, bytes]:
    """pip fetches a release once, into the user's cache folder."""
    folder = platformdirs.user_cache_path("anchorwatch-benchmarks") / f"{project}-{version}"
    if not any(folder.glob("*.tar.gz")):
        wanted = ["--no-deps", "--no-binary", project, f"{project}=={version}"]
        subprocess.run([sys.executable, "-m", "pip", "download", "-qq", "-d", folder, *wanted], check=True)
    files = {}
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        for member in archive:
            parts = PurePosixPath(member.name).parts[1:]
            if member.isfile() and not any(part == ".." or part.endswith(_GENERATED) for part in parts):
                files["/".join(parts)] = archive.extractfile(member).read()
    return dict(sorted(files.items()))


def steps_between(path: str, before: bytes | None, after: bytes) -> Iterator[Step]:
    """One edit for each hunk, with just enough context to match once. A new or binary file is written whole."""
    if before == after:
        return
    if not before or b"\0" in before + after:
        yield Step.write(path, after)
        return
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            continue
        above, below = new[:new_start], old[old_end:]
        removed, added = b"".join(old[old_start:old_end]), b"".join(new[new_start:new_end])
        now = b"".join([*above, removed, *below])
        while not removed or now.find(removed) != now.rfind(removed):
            lead, trail = above.pop() if above else b"", below.pop(0) if below else b""
            removed, added = lead + removed + trail, lead + added + trail
        yield Step(path, Action.edit(path, removed, added), now.replace(removed, added))
