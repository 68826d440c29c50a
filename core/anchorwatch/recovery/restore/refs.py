"""Putting back a branch or a stash entry. Git keeps the commits for a while after nothing reaches them."""

import os

from msgspec import Struct

from anchorwatch.analysis.secrets import mask
from anchorwatch.model.records import GitRef
from anchorwatch.model.text import one_line
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.refs import BRANCHES, STASH, RefReader

_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class RefStep(Struct, frozen=True):
    ref: GitRef
    """Under the name that it will get."""

    def __str__(self) -> str:
        if self.ref.name == STASH:
            return f"stash entry {self.ref.commit[:8]} ({one_line(mask(self.ref.message), 80)})"
        return f"branch {one_line(self.ref.name.removeprefix(BRANCHES))} at {self.ref.commit[:8]}"


def step_for(ref: GitRef) -> RefStep | None:
    """None if it is back already. A branch whose name is taken gets another, so that no commit is lost in turn."""
    refs = RefReader(Repository(ref.repository)).read()
    if refs and ref.commit in (refs.stashes if ref.name == STASH else refs.under(BRANCHES).values()):
        return None
    if refs and ref.name in refs.tips:
        return RefStep(GitRef(ref.repository, f"{ref.name}-restored-{ref.commit[:7]}", ref.commit))
    return RefStep(ref)


def obstacle(step: RefStep) -> str:
    exists = Repository(step.ref.repository).run("cat-file", "-e", "--end-of-options", f"{step.ref.commit}^{{commit}}")
    return "git no longer has its commits" if exists is None else ""


def put(step: RefStep) -> bool:
    ref = step.ref
    if ref.name == STASH:
        arguments = ["--create-reflog", "-m", ref.message or "restored", "--", STASH, ref.commit]
    else:
        arguments = ["-m", "anchorwatch restore", "--", ref.name, ref.commit, ""]  # "": only if it does not exist.
    return Repository(ref.repository).run(*_NO_HOOKS, "update-ref", *arguments) is not None
