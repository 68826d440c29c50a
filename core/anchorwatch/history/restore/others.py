"""Keeping a restore away from what other people and sessions have done."""

from collections.abc import Collection, Iterable, Mapping

from anchorwatch.anchors.other_sessions import OtherSessions
from anchorwatch.history.restore import files
from anchorwatch.model.records import Change, FileState
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.diffs import stored_only_layout
from anchorwatch.store.sessions import SessionLog


class OthersChanges:
    """What was changed since some moment, by this session and by others."""

    def __init__(
        self, log: SessionLog, since: Iterable[Change], asked_for: Collection[str], doubtful: Iterable[Change]
    ) -> None:
        """`asked_for`: files to restore whoever changed them, such as those that the operator named.

        `doubtful`: changes found after a crash, which the unfinished command or a person may have made.
        """
        self._log, self._asked_for = log, asked_for
        self._doubtful = {change.path: change for change in doubtful if change.after.exists and not change.authored}
        self._sessions = OtherSessions(log, 0)
        self._ours: dict[str, Change] = {}
        self._theirs: dict[str, Change] = {}
        self._mixed: set[str] = set()
        restored = {change for event in log.timeline.events(EventKind.RESTORED) for change in event.changes}
        for change in since:
            if not change.outside:
                self._ours[change.path] = change
                self._mixed.update([change.path] if change.mixed else [])
            elif change not in restored and not change.before.same_content(change.after):
                self._theirs[change.path] = change

    def left(self, wanted: Mapping[str, FileState]) -> dict[str, str]:
        """The files that this session did not change, each with the reason for leaving it."""
        left = {}
        for path, state in wanted.items():
            ours = self._ours.get(path)
            if path in self._asked_for or (ours and ours.authored):
                continue
            now = files.look(self._log.workspace, path)[0]
            # A command of ours is credited with whatever changed while it ran.
            session = self._sessions.who_made(path, now, on_purpose=True) if now.exists else None
            if session:
                left[path] = f"session {session} wrote it"
            elif not ours:
                left[path] = "this session did not change it"
            elif ours.shared and not state.exists:
                left[path] = "another session had a command running too, and may have made it; name it to delete it"
            elif path in self._doubtful and not state.exists:
                left[path] = "it appeared around the crash, and may be someone else's; name it to delete it"
        return left

    def conflicts(self, wanted: Mapping[str, FileState]) -> dict[str, str]:
        """The files that someone else has changed too."""
        unsure = dict.fromkeys(self._doubtful, "it may have been changed after the crash")
        unsure |= dict.fromkeys(self._mixed, "another session changed it at the same time")
        return unsure | {
            path: "someone else has changed it too"
            for path, change in self._theirs.items()
            if path in wanted
            and path not in self._asked_for
            and change.after.exists
            and not stored_only_layout(self._log.contents, path, change.before, change.after)
        }
