"""Putting back what only git held: a branch, a tag, notes, a stash entry or staged content. Nothing is taken away."""

import functools
import os
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from anchorwatch.model.records import GitRef
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.store.contents import Contents
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_notes import NOTES, missing_notes
from anchorwatch.workspace.refs import BRANCHES, DETACHED, STAGED, STASH, TAGS, RefReader, Refs

_MODES = ("100644", "100755", "120000")
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
_AS_US = ("-c", "user.name=anchorwatch", "-c", "user.email=anchorwatch@localhost")


class RefStep(Struct, frozen=True):
    ref: GitRef
    """Under the name that it will get."""

    @property
    def nouns(self) -> tuple[str, str]:
        name = self.ref.name
        if name == STASH:
            return "stash entry", "stash entries"
        if name.startswith(STAGED):
            return "staged file", "staged files"
        if name.startswith(NOTES):
            return "set of notes", "sets of notes"
        return ("tag", "tags") if name.startswith(TAGS) else ("branch", "branches")

    def __str__(self) -> str:
        ref = self.ref
        if ref.name == STASH:
            return f"stash entry {ref.commit[:8]} ({one_line(mask(ref.message), 80)})"
        if ref.name.startswith(STAGED):
            return f"staged content of {one_line(ref.name.removeprefix(STAGED))}"
        return f"{self.nouns[0]} {one_line(ref.name.removeprefix(BRANCHES).removeprefix(TAGS))} at {ref.commit[:8]}"


def steps_for(lost: Iterable[GitRef]) -> list[RefStep | None]:
    """None for each that is back already. A ref whose name is taken gets another, so that no commit is lost in turn."""
    refs_in = functools.cache(lambda folder: RefReader(Repository(folder)).read())
    index_of = functools.cache(lambda folder: set(Repository(folder).names("ls-files", "-z", "--stage")))
    steps: list[RefStep | None] = []
    for ref in lost:
        if (refs := refs_in(ref.repository)) is None:
            steps.append(RefStep(ref))
        elif ref.name.startswith(STAGED):
            entries = {f"{mode} {ref.commit} 0\t{ref.name.removeprefix(STAGED)}" for mode in _MODES}
            steps.append(RefStep(ref) if entries.isdisjoint(index_of(ref.repository)) else None)
        else:
            steps.append(_step_for(ref, refs))
    return steps


def _step_for(ref: GitRef, refs: Refs) -> RefStep | None:
    repository = Repository(ref.repository)
    if ref.name == STASH:
        return None if ref.commit in refs.stashes else RefStep(ref)
    if ref.name.startswith(NOTES):
        is_back = repository.has_object(ref.commit) and not missing_notes(
            repository, ref.commit, refs.tips.get(ref.name)
        )
        return None if is_back else RefStep(ref)
    other_name = (f"{BRANCHES}restored-" if ref.name == DETACHED else f"{ref.name}-restored-") + ref.commit[:7]
    if ref.name.startswith(TAGS):
        is_back = ref.commit in (refs.tips.get(ref.name), refs.tips.get(other_name))
    else:
        is_back = bool(repository.lines("for-each-ref", "--count=1", f"--contains={ref.commit}", BRANCHES))
    if is_back:
        return None
    return RefStep(replace(ref, name=other_name) if ref.name in refs.tips or ref.name == DETACHED else ref)


def obstacle(step: RefStep, contents: Contents) -> str:
    ref, repository = step.ref, Repository(step.ref.repository)
    if repository.top() is None:
        return "its repository is gone"
    if not repository.has_object(ref.commit) and contents.get(ref.pack) is None:
        return "git no longer has it, and neither has the store"
    if ref.name.startswith(STAGED) and _has_other_staged_work(repository, ref.name.removeprefix(STAGED)):
        return "other content is staged there now, which the file does not hold"
    return ""


def put(step: RefStep, contents: Contents) -> bool:
    ref, repository = step.ref, Repository(step.ref.repository)
    is_at_hand = ref.name.startswith(STAGED) and repository.has_object(ref.commit)
    if not is_at_hand and (pack := contents.get(ref.pack)):
        repository.run("unpack-objects", "-q", stdin=pack, timeout=600)
    if repository.run("rev-list", "--objects", "--quiet", ref.commit, "--not", "--all", timeout=600) is None:
        return False
    if ref.name.startswith(NOTES) and (tip := repository.lines("rev-parse", "-q", "--verify", ref.name)):
        appending = (*_NO_HOOKS, *_AS_US, "notes", f"--ref={ref.name}", "append", "-C")
        missing = missing_notes(repository, ref.commit, tip[0])
        return None not in [repository.run(*appending, blob, target) for target, blob in missing.items()]
    if ref.name.startswith(STAGED):
        arguments = ["update-index", "--add", "--cacheinfo", ref.mode, ref.commit, ref.name.removeprefix(STAGED)]
    elif ref.name == STASH:
        arguments = ["update-ref", "--create-reflog", "-m", ref.message or "restored", "--", STASH, ref.commit]
    else:  # "": only if it does not exist.
        arguments = ["update-ref", "-m", "anchorwatch restore", "--", ref.name, ref.commit, ""]
    return repository.run(*_NO_HOOKS, *arguments) is not None


def _has_other_staged_work(repository: Repository, name: str) -> bool:
    refs = RefReader(repository).read()
    differs = repository.names("diff-files", "-z", "--name-only", "--", f":(literal){name}")
    return bool(refs and name in refs.staged and differs)
