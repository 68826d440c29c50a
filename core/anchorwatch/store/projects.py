"""Which sessions belong to a project: those of its folder, and of its repository's other work trees."""

import heapq
import os
import time
from collections.abc import Sequence
from pathlib import Path

from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line

_DESCRIBED = 4


def of_project(summaries: Sequence[Summary], folder: str) -> list[Summary]:
    """Those of this folder, or else of the nearest one above it. The top of a repository ends the search.

    A folder with sessions of its own also has those that began above it in the same work tree.
    """
    home = Path(os.path.realpath(os.path.expanduser("~")))
    for place in map(str, (folder, *(each for each in Path(folder).parents if not home.is_relative_to(each)))):
        found = [each for each in summaries if each.info and place in (each.info.workspace, each.info.project)]
        if found or os.path.lexists(os.path.join(place, ".git")):
            trees = {each.info.work_tree for each in found if each.info and each.info.workspace == place} - {""}
            above = (each for each in summaries if each.info and each.info.work_tree in trees)
            return [*found, *(each for each in above if each.info and place.startswith(f"{each.info.workspace}/"))]
    return []


def folders_called(summaries: Sequence[Summary], name: str) -> list[str]:
    """The workspaces and repositories that have this name or path. They need not exist any more."""
    places = {place for each in summaries if each.info for place in (each.info.workspace, each.info.project)}
    return sorted(place for place in places if name in (place, os.path.basename(place)))


def described(summaries: Sequence[Summary]) -> str:
    """For a message: the latest few, each by what people remember of it."""
    shown = []
    for each in heapq.nlargest(_DESCRIBED, summaries, key=lambda each: each.last_at):
        if each.info:
            began = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.info.created / 1000))
            facts = filter(None, (began, one_line(each.branch, 30), one_line(each.request, 40)))
            shown.append(f"{one_line(each.info.id)} ({', '.join(facts)})")
    more = f" and {len(summaries) - _DESCRIBED:,} more" if summaries[_DESCRIBED:] else ""
    return "; ".join(shown) + more


def latest(summaries: Sequence[Summary]) -> Summary:
    """The last to have been active. One that was only opened and closed again comes after all others."""
    return max(summaries, key=lambda each: (bool(each.anchors or each.request), each.last_at))
