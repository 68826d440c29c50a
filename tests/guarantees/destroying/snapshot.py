"""The disk and git at one moment, read with nothing of the product's."""

from typing import NamedTuple

_UNDER_WAY = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "ORIG_HEAD", "config")
SUBMODULE = "lib"


class Snapshot(NamedTuple):
    files: dict[str, bytes]
    modes: dict[str, int]
    index: frozenset[tuple[str, str, str, str]]
    """Path, stage, mode and blob."""
    refs: dict[str, str]
    stashes: tuple[str, ...]
    state: dict[str, bytes | None]
    """What HEAD names, the merge in progress, and all of the submodule's repository."""

    @property
    def is_merging(self):
        return self.state["MERGE_HEAD"] is not None

    def git_holds(self, name):
        return name in {*self.refs.values(), *self.stashes, *(blob for *_, blob in self.index)}


def take(scratch):
    project, git = scratch.project, scratch.project / ".git"
    files, modes = {}, {}
    for path in project.rglob("*"):
        name = path.relative_to(project)
        if name.parts[0] != ".git" and path.is_file():
            files[name.as_posix()], modes[name.as_posix()] = path.read_bytes(), path.stat().st_mode
    rows = (row.split() for row in _lines(scratch, "ls-files", "--stage"))
    index = frozenset((path, stage, mode, blob) for mode, blob, stage, path in rows)
    refs = {name: commit for commit, name in map(str.split, _lines(scratch, "show-ref"))}
    refs.pop("refs/stash", None)
    stashes = tuple(_lines(scratch, "stash", "list", "--format=%H"))
    kept = [git / name for name in ("HEAD", *_UNDER_WAY)] + list((git / "modules").rglob("*"))
    state = {path.relative_to(git).as_posix(): path.read_bytes() if path.is_file() else None for path in kept}
    return Snapshot(files, modes, index, refs, stashes, state)


def _lines(scratch, *arguments):
    output = scratch.git(*arguments)
    assert output is not None, f"git {arguments[0]} no longer works"
    return output.decode().splitlines()
