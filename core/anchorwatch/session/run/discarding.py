"""Removing a night's worktrees. Work that is nowhere else stays, on a branch."""

from anchorwatch.session.run import nights
from anchorwatch.session.run.landing import at_rest
from anchorwatch.session.run.nights import Lane, Night
from anchorwatch.session.run.places import worktrees
from anchorwatch.session.run.places.lane_git import LaneGit
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.session.run.places.worktree import keep_strays
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.git import Repository


def folders_of(night: Night) -> list[str]:
    return [str(worktrees.top_of(night, lane)) for lane in _present(night)]


def would_destroy(night: Night) -> list[str]:
    """The files that no branch can take."""
    found = []
    for lane in _present(night):
        git = LaneGit(night, worktrees.top_of(night, lane))
        kept = {path for path in git.untracked() if not git.why_left_out(path, ())}
        found += [str(git.folder / path) for path in worktrees.only_copies(night, lane) if path not in kept]
    return found


def is_all_landed(night: Night) -> bool:
    """Whether the worktrees hold nothing that the operator's branch lacks, and no item is left for them."""
    if night.landed != night.tip or not all(attempts.verified_by for attempts in night.items.values()):
        return False
    for lane in _present(night):
        git = Git(worktrees.top_of(night, lane))
        if git.run("diff", "--name-only", night.tip, "--") or worktrees.only_copies(night, lane):
            return False
    return True


def discard(store: Store, night: Night) -> list[str]:
    """Returns the branches that stay."""
    git, branch = Git.at_top_of(night.origin), f"refs/heads/{night.branch}"
    with at_rest(store, night):
        for lane in _present(night):
            if (kept := keep_strays(night, lane)) and lane.item:
                attempts = night.items[lane.item]
                attempts.shelf = kept
                attempts.parked = attempts.shelved = git.find(f"refs/heads/{kept}")
            lane.base = lane.item = ""
            nights.save_night(store, night)
        for lane in night.lanes:
            worktrees.remove(night, lane)
        night.is_discarded = True
        nights.save_night(store, night)
        is_in_use = any(each.branch == night.branch for each in Repository(night.origin).worktrees())
        if git.find(branch) and not is_in_use and not git.commits(branch, "^HEAD", f"^{night.start}"):
            git.quietly("update-ref", "-d", branch)
    patterns = (branch, f"{branch}-shelf-*", f"{branch}-unsaved-*")
    return git.text("for-each-ref", "--format=%(refname:short)", *patterns).split()


def _present(night: Night) -> list[Lane]:
    return [lane for lane in night.lanes if worktrees.is_there(night, lane)]
