"""The night's branch and worktrees, when the night begins again and when it ends."""

from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.places import worktrees
from anchorwatch.session.run.places.lane_git import LaneGit
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.session.run.places.worktree import keep_strays


def take_in_operators_commits(night: Night) -> None:
    """Once a night has ended in good order, what comes onto its branch is the operator's doing."""
    head = Git.at_top_of(night.origin).find(f"refs/heads/{night.branch}")
    if night.outcome and head and head != night.tip:
        first = night.lanes[0]
        if first.base == night.tip and worktrees.is_there(night, first):
            first.base = Git(worktrees.top_of(night, first)).find("HEAD")
        night.tip = head


def take_the_branch(night: Night) -> None:
    take_in_operators_commits(night)
    for lane in night.lanes:
        if worktrees.is_there(night, lane):
            LaneGit(night, worktrees.top_of(night, lane)).leave_the_branch()
        else:
            lane.item, lane.is_clearing = "", False
    Git.at_top_of(night.origin).quietly("update-ref", f"refs/heads/{night.branch}", night.tip)


def hand_back_the_branch(night: Night) -> None:
    """Leave one worktree, on the branch. A further one stays only while something lies in it."""
    operators, first = Git.at_top_of(night.origin), night.lanes[0]
    worktrees.hand_over_dependencies(night)
    for lane in (each for each in night.lanes if worktrees.is_there(night, each)):
        git = LaneGit(night, worktrees.top_of(night, lane))
        if not lane.item:
            keep_strays(night, lane)
            git.reset_to(night.tip)
            lane.base = night.tip
        if lane is first and lane.base == night.tip:
            git.leave_the_branch()
            git.quietly("add", "--update")
            git.reset_to(night.tip, keeping_files=True)
            git.quietly("symbolic-ref", "HEAD", f"refs/heads/{night.branch}")
        elif lane is not first and not (lane.item or worktrees.only_copies(night, lane)):
            worktrees.remove(night, lane)
    operators.quietly("update-ref", f"refs/heads/{night.branch}", night.tip)
    for attempts in night.items.values():
        if attempts.verified_by and attempts.shelf:
            if operators.find(f"refs/heads/{attempts.shelf}") == attempts.shelved:
                operators.quietly("update-ref", "-d", f"refs/heads/{attempts.shelf}")
            attempts.shelf = ""
