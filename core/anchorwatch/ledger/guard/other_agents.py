"""Telling the recorded work of other agents in the workspace from a verifier's doing."""

import time
from collections.abc import Callable, Collection

from anchorwatch.ledger.guard.snapshot import folder_of
from anchorwatch.ledger.ledger import Ledger
from anchorwatch.model.actions import ActionKind
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import Anchor
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import is_alive

_WAIT_SECONDS = 3


class OtherAgents:
    """Made just before the audit. The verifier's own calls are never anchored, so every anchor is somebody else's."""

    def __init__(self, log: SessionLog) -> None:
        self._log = log
        self._before = {each.id: each.summary() for each in self._sessions()}
        self._rounds_before = {running for each in self._sessions() for running in Ledger(each).running()}

    def explain(self, paths: Collection[str], passing: set[str], ignored: Callable[[set[str]], set[str]]) -> set[str]:
        """Those of `paths` that actions during the audit account for. `passing` were made and removed again."""
        deadline = Deadline(_WAIT_SECONDS)
        while any(anchor.verdict is None for anchor in self._overlapping()) and not deadline.passed:
            time.sleep(0.1)
        # Another round's checks build and test, and no anchor records what they write.
        explained = passing | ignored(set(paths)) if self._rounds() > 1 else set()
        for anchor in self._overlapping():
            assert anchor.intent
            own = {change.path for change in anchor.changes if not change.outside}
            own |= {target.path for target in anchor.intent.targets}
            folders = {path[: end + 1] for path in own for end, each in enumerate(path) if each == "/"}
            beside = {folder_of(path) for path in own}
            explained |= own | folders | {path for path in passing if folder_of(path) in beside}
            if anchor.intent.kind != ActionKind.COMMAND:
                continue
            if anchor.verdict is None:  # It has not said yet what it changed.
                return set(paths)
            # A command's record leaves out ignored files, temporary ones and refs.
            explained |= passing | ignored(set(paths))
            if "git" in anchor.intent.command or (anchor.pre and anchor.post and anchor.pre.head != anchor.post.head):
                explained.update(path for path in paths if path.startswith(".git/"))
        return explained.intersection(paths)

    def _rounds(self) -> int:
        """How many were under way during the audit, this one included."""
        count = len(self._rounds_before)
        for log in self._sessions():
            seen = self._before[log.id].rows if log.id in self._before else 0
            count += len(log.timeline.events(EventKind.VERIFYING, after_seq=seen))
        return count

    def _overlapping(self) -> list[Anchor]:
        anchors = []
        for log in self._sessions():
            before, now = self._before.get(log.id), log.summary()
            is_live = now.phase != "ended" and is_alive(log.info.owner)
            were_open = filter(None, map(log.timeline.anchor, before.open if before else ()))
            for anchor in (*were_open, *log.timeline.anchors(before.last_anchor if before else 0)):
                writes = anchor.intent and anchor.intent.kind not in (ActionKind.READ, ActionKind.WRAPPER)
                if writes and (anchor.verdict or is_live):
                    anchors.append(anchor)
        return anchors

    def _sessions(self) -> list[SessionLog]:
        return self._log.store.sessions_in(self._log.workspace)
