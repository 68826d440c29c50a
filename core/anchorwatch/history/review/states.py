"""The states that a workspace went through in a session. State 0 is the start, and state N follows the Nth move."""

import bisect
import itertools
from typing import NamedTuple

from anchorwatch.history.review.net_change import periods_of
from anchorwatch.history.review.versions import Versions
from anchorwatch.model.records import Change, FileState
from anchorwatch.store.diffs import LARGEST_SHOWN
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.paths import is_inside


class Move(NamedTuple):
    """What one action changed, or what was found changed at one moment."""

    log: SessionLog
    seq: int
    anchor: int
    by_action: bool
    paths: tuple[str, ...]


class States:
    def __init__(self, log: SessionLog, after: int | None = None, workspace: str = "") -> None:
        """With `after`, the start is the state after that action. `workspace` stands in for a worktree that is gone."""
        self.workspace = workspace or log.workspace
        self.moves: list[Move] = []
        self._versions = Versions(log, self.workspace)
        self._histories: dict[str, list[tuple[int, FileState]]] = {}
        for each, start in periods_of(log, after):
            edits = [edit for edit in each.timeline.changes.all() if edit.position >= start and _matters(edit.change)]
            for (seq, outside), group in itertools.groupby(edits, lambda edit: (edit.seq, edit.change.outside)):
                together = list(group)
                paths = tuple(edit.change.path for edit in together)
                self.moves.append(Move(each, seq, together[0].anchor, by_action=not outside, paths=paths))
                for edit in together:
                    history = self._histories.setdefault(edit.change.path, [(0, edit.change.before)])
                    history.append((len(self.moves), edit.change.after))
        self.not_rewound = sorted(path for path, history in self._histories.items() if _is_never_copied(history))
        """Secrets, and files too large to read. They stay as they are now, or one `.env` would rule out every state."""

    def files_at(self, number: int) -> dict[str, tuple[FileState, bytes | None]]:
        """Each file that the session changes, as it was then. Raises Unavailable if a content is gone."""
        found = {}
        for path, history in self._histories.items():
            state = history[bisect.bisect_right(history, number, key=lambda each: each[0]) - 1][1]
            if not state.exists or path not in self.not_rewound:
                found[path] = state, self._versions.read(path, state)
        return found


def _matters(change: Change) -> bool:
    is_a_source = is_inside(change.path) and ".git" not in change.path.split("/") and not change.ignored
    return is_a_source and not change.before.same_as(change.after)


def _is_never_copied(history: list[tuple[int, FileState]]) -> bool:
    states = [state for _, state in history if state.exists]
    return all(
        state.withheld in ("secret", "too-large") or state.size > LARGEST_SHOWN or state.hash == "special"
        for state in states
    )
