"""Which sessions belong to a project: those of its folder, and of its repository's other work trees."""

import os
from collections.abc import Sequence
from pathlib import Path

from anchorwatch.model.summary import Summary


def of_project(summaries: Sequence[Summary], folder: str) -> list[Summary]:
    """Those of this folder, or else of the nearest one above it. The top of a repository ends the search."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    for place in map(str, (folder, *(each for each in Path(folder).parents if not home.is_relative_to(each)))):
        found = [each for each in summaries if each.info and place in (each.info.workspace, each.info.project)]
        if found or os.path.lexists(os.path.join(place, ".git")):
            return found
    return []


def latest(summaries: Sequence[Summary]) -> Summary:
    """The last to have been active. One that was only opened and closed again comes after all others."""
    return max(summaries, key=lambda each: (bool(each.anchors or each.request), each.last_at))
