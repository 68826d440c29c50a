"""Noticing that an agent with a work tree of its own wrote to the main checkout."""

import os

from anchorwatch.anchors.calls import Call
from anchorwatch.model.records import Finding, FindingKind
from anchorwatch.shell.programs.table import Kind
from anchorwatch.workspace.git import Repository

_MOST_NAMED = 3


class StrayWrites:
    def __init__(self, root: str, is_under_run: bool) -> None:
        """Under `run`, the work tree is what keeps the operator's checkout safe, so there it is a divergence."""
        self._root, self._kind = root, FindingKind.LEFT_WORKTREE if is_under_run else FindingKind.STRAY_WRITE
        self._homes: dict[str | None, str | None] = {}
        """By agent: the linked work tree that it began in."""

    def find(self, call: Call) -> None:
        if call.agent not in self._homes:
            self._homes[call.agent] = _linked_worktree(os.path.join(self._root, call.cwd if call.agent else ""))
        home, work = self._homes[call.agent], [each.path for each in call.observations.changes if each.is_work]
        if home is None or not work or call.deed is None or (folders := Repository(home).git_folders()) is None:
            return
        main = os.path.dirname(os.path.realpath(folders[1]))
        has_entered = any(_top(folder) == main for folder in call.deed.runs_in(*set(Kind) - {Kind.PLAIN}))
        meant = (path for path in work if has_entered or call.is_meant_for(path))
        if strays := [path for path in meant if _top(os.path.dirname(os.path.join(self._root, path))) == main]:
            names = ", ".join(strays[:_MOST_NAMED]) + (", …" if strays[_MOST_NAMED:] else "")
            message = f"the agent has the work tree {home} to work in, and changed the main checkout: {names}"
            call.observations.find(Finding(self._kind, message, strays[0]), tell=True)


def _top(folder: str) -> str:
    return str(Repository(folder).top())


def _linked_worktree(folder: str) -> str | None:
    repository = Repository(os.path.realpath(folder))
    folders = repository.git_folders()
    is_linked = folders is not None and os.path.realpath(folders[0]) != os.path.realpath(folders[1])
    return str(repository.top()) if is_linked else None
