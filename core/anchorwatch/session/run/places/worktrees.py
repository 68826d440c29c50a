"""Making and removing the worktrees of a night. They lie beside the repository, and are named after the task."""

import contextlib
import filecmp
import itertools
import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from anchorwatch.ledger.verifying.checks import run_check
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line
from anchorwatch.session.run.nights import Lane, Night
from anchorwatch.session.run.places import bringing
from anchorwatch.session.run.places.lane_git import LaneGit
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.store.locks import Lock
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.scratch.folder import remove_folder
from anchorwatch.workspace.scratch.relocation import Relocation, worktrees_beside
from anchorwatch.workspace.scratch.room import require_room
from anchorwatch.workspace.tool_output import is_likely_output

_LONGEST_NAME = 32
_ADVICE = f"List what the work needs in {bringing.INCLUDE_FILE}"


def name_worktree(night: Night, workspace: str) -> None:
    """Choose its folder and its branch. Nothing is made."""
    operators = Git.at_top_of(workspace)
    if not (start := operators.find("HEAD")):
        raise BadRequest("A worktree starts from a commit, and this repository has none yet. Nothing was started.")
    words = re.findall(r"[^\W_]+", night.title.casefold())
    name = next(iter(textwrap.wrap(" ".join(words), _LONGEST_NAME)), "run").replace(" ", "-")
    top = operators.folder
    for each in itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2))):
        folder, branch = top.with_name(f"{top.name}-{each}"), f"anchorwatch/{each}"
        if not (os.path.lexists(folder) or folder in worktrees_beside(top) or operators.find(f"refs/heads/{branch}")):
            break
    night.origin, night.branch, night.start, night.tip = workspace, branch, start, start
    night.workspace = str(folder / Path(workspace).relative_to(top))


def new_lane(night: Night) -> Lane:
    """Beside the first."""
    first, inside = top_of(night, night.lanes[0]), _place_in_repository(night)
    names = (f"{first.name}-job{number}" for number in itertools.count(len(night.lanes) + 1))
    taken = {top_of(night, lane).name for lane in night.lanes}
    folder = next(first.with_name(name) for name in names if name not in taken and not first.with_name(name).exists())
    return Lane(workspace=str(folder / inside))


def top_of(night: Night, lane: Lane) -> Path:
    workspace = Path(lane.workspace)
    return [workspace, *workspace.parents][len(_place_in_repository(night).parts)]


def is_there(night: Night, lane: Lane) -> bool:
    return bool(lane.base) and (top_of(night, lane) / ".git").is_file()


def make_ready(store: Store, night: Night, lane: Lane) -> None:
    """Make the lane's worktree, unless it is there. Raises BadRequest if the set-up fails."""
    if is_there(night, lane):
        return
    operators, folder = Git.at_top_of(night.origin), top_of(night, lane)
    left_out = bringing.never_brought(operators, store.home)
    require_room((operators.folder / path for path in night.brought), folder.parent, left_out=left_out, advice=_ADVICE)
    lane.base, lane.item = "", ""
    with Lock(store.run_dir(night.id) / "worktrees.lock", "the worktrees").held():
        if folder in worktrees_beside(operators.folder):  # It was cut off while being made, or deleted by hand.
            remove(night, lane)
        if not operators.find(f"refs/heads/{night.branch}"):
            operators.quietly("branch", "--no-track", night.branch, night.tip)
        # Only we move the branch, so that it holds nothing but what is verified.
        operators.quietly("worktree", "add", "--quiet", "--detach", str(folder), night.tip)
    Path(lane.workspace).mkdir(parents=True, exist_ok=True)
    sources = dict.fromkeys(night.brought, operators.folder)
    if (latest := night.lanes[night.dependencies_from]) is not lane and is_there(night, latest):
        sources |= dict.fromkeys(bringing.dependencies_in(Git(top_of(night, latest))), top_of(night, latest))
    _bring(sources, operators, folder, left_out)
    if night.setup:
        with noting_products(night, lane):
            result = run_check(night.setup, lane.workspace, os.environ, store.settings(night.origin).verifier.timeout)
        if result.outcome != "passed":
            raise BadRequest(f"The set-up {result.summary}: {one_line(result.output[-600:], 600)}")
        forget_changes(night, lane)
    lane.base = night.tip


def forget_changes(night: Night, lane: Lane) -> None:
    """In a worktree that nobody has worked in yet: what the set-up and the checks did to committed files."""
    LaneGit(night, top_of(night, lane)).reset_to(night.tip)


@contextlib.contextmanager
def noting_products(night: Night, lane: Lane) -> Iterator[None]:
    git = LaneGit(night, top_of(night, lane))
    before = set(git.untracked())
    try:
        yield
    finally:
        night.products += sorted(set(git.untracked()) - before - set(night.products))


def hand_over_dependencies(night: Night) -> None:
    """To the first lane, which outlasts the others."""
    if night.dependencies_from and all(is_there(night, night.lanes[each]) for each in (0, night.dependencies_from)):
        source, target = top_of(night, night.lanes[night.dependencies_from]), top_of(night, night.lanes[0])
        paths = bringing.dependencies_in(Git(source))
        for path in paths:
            remove_folder(target / path)
        _bring(dict.fromkeys(paths, source), Git.at_top_of(night.origin), target, [])
    night.dependencies_from = 0


def only_copies(night: Night, lane: Lane) -> list[str]:
    """The files there that git will not keep, and that are neither a tool's nor as the operator has them."""
    git, operators = LaneGit(night, top_of(night, lane)), Git.at_top_of(night.origin).folder
    others = [*git.untracked(), *bringing.ignored_files(git)]
    return [
        path
        for path in others
        if path not in night.products
        and not is_likely_output(path, ignored=True)
        and not _is_the_same(git.folder / path, operators / path)
    ]


def remove(night: Night, lane: Lane) -> None:
    """With whatever it holds."""
    operators, folder = Git.at_top_of(night.origin), top_of(night, lane)
    lane.base = lane.item = ""
    if folder in worktrees_beside(operators.folder):
        remove_folder(folder)  # Git would stop at a folder that is read-only.
        operators.quietly("worktree", "remove", "--force", "--force", str(folder))


def _bring(sources: dict[str, Path], operators: Git, folder: Path, left_out: list[Path]) -> None:
    relocation = Relocation([operators.folder, *worktrees_beside(operators.folder)], folder)

    def copy(source: Path, target: Path) -> None:
        relocation.copy(source, target, lambda each, _: each in left_out)

    bringing.bring(((top, path) for path, top in sources.items()), folder, copy)


def _is_the_same(one: Path, other: Path) -> bool:
    with contextlib.suppress(OSError):
        return one.is_symlink() or filecmp.cmp(one, other)
    return False


def _place_in_repository(night: Night) -> Path:
    return Path(night.origin).relative_to(Git.at_top_of(night.origin).folder)
