"""What a command may have changed, and what the store owes. It knows only snapshots and what a command showed."""

from typing import NamedTuple

from guarantees.destroying.person import PERSON


class Harm(AssertionError):
    pass


class Shown(NamedTuple):
    """What a command said that it would change."""

    files: frozenset[str] = frozenset()
    refs: frozenset[str] = frozenset()
    """The commits and blobs that it would put back."""


class Debt(NamedTuple):
    """Something that now only the store has."""

    session: str
    name: str
    """A path, or a name in git."""
    content: bytes | str
    """The bytes, or a commit or blob."""
    anchor: int | None = None
    """The action that lost it. None if a restore replaced it."""
    restore: int | None = None
    """That restore's number, unless it was killed."""

    def is_paid(self, now):
        is_file = isinstance(self.content, bytes)
        return now.files.get(self.name) == self.content if is_file else now.git_holds(self.content)

    def __str__(self):
        cause = f"lost by #{self.anchor}" if self.anchor else f"replaced by restore {self.restore}"
        return f"{self.name}, {cause} of {self.session}"


def require(is_so, harm):
    if not is_so:
        raise Harm(harm)


def changed_files(before, after):
    return _differing(before.files, after.files) | _differing(before.modes, after.modes)


def only_copies_gone(before, after):
    """By path, the contents that no file has any more."""
    left = set(after.files.values())
    return {path: content for path, content in before.files.items() if content and content not in left}


def check_files(before, after, shown):
    unshown = changed_files(before, after) - shown.files
    require(not unshown, f"it changed files that it did not show: {sorted(unshown)}")


def check_git(before, after, shown):
    _check_state(before, after)
    moved = {name for name in _differing(before.refs, after.refs) if name in before.refs}
    added = {name for name, commit in after.refs.items() if name not in before.refs and commit not in shown.refs}
    require(not moved | added, f"it changed refs: {sorted(moved | added)}")
    kept = tuple(each for each in after.stashes if each in before.stashes or each not in shown.refs)
    require(kept == before.stashes, "it changed the stash")
    restaged = {path for path, *_, blob in after.index - before.index if blob in shown.refs}
    unshown = {path for path, *_ in before.index ^ after.index} - restaged
    require(not unshown, f"it changed the index: {sorted(unshown)}")
    conflicts = {path for path, stage, *_ in before.index - after.index if stage != "0"}
    require(not conflicts, f"it resolved conflicts in the index: {sorted(conflicts)}")


def check_commit(scratch, before, after, agents_paths):
    """Only the branch and the entries of the agent's files move, and nothing of the person's is committed."""
    if before.is_merging:
        return check_git(before, after, Shown())
    _check_state(before, after)
    branch = "refs/heads/main"
    old, new = before.refs[branch], after.refs[branch]
    require(_differing(before.refs, after.refs) <= {branch} and before.stashes == after.stashes, "it changed refs")
    require(old == new or scratch.git("rev-parse", f"{new}^@").split() == [old.encode()], "it rewrote the branch")
    added = [line for line in scratch.git("diff", "-a", old, new).split(b"\n") if line.startswith(b"+")]
    require(not any(PERSON.encode() in line for line in added), "it committed the person's lines")
    committed = scratch.git("diff", "--name-only", "--no-renames", old, new).decode().split()
    strange = {*committed, *(path for path, *_ in before.index ^ after.index)} - agents_paths
    require(not strange, f"it committed or staged what the agent did not change: {sorted(strange)}")
    for path, *_, blob in before.index - after.index:
        was_staged = scratch.git("rev-parse", f"{old}:{path}") != f"{blob}\n".encode()
        require(not was_staged or not _has_persons_lines(scratch, blob, old, path), f"it unstaged {path}")
    return None


def check_repository(scratch):
    require(scratch.git("fsck", "--no-dangling") is not None, "git fsck fails")
    locks = [path.name for path in (scratch.project / ".git").glob("*.lock")]
    require(not locks, f"it left git locked: {locks}")


def _has_persons_lines(scratch, blob, commit, path):
    staged, committed = scratch.git("cat-file", "blob", blob), scratch.git("show", f"{commit}:{path}") or b""
    return any(PERSON.encode() in line for line in {*staged.splitlines()} - {*committed.splitlines()})


def _check_state(before, after):
    changed = _differing(before.state, after.state)
    require(not changed, f"it changed git's state: {sorted(changed)}")


def _differing(one, other):
    return {name for name in {*one, *other} if one.get(name) != other.get(name)}
