"""Judging the changes, found in one look, that no running call made."""

from functools import cached_property

import msgspec

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.anchors.jobs import JobActivity
from anchorwatch.anchors.losses.ownership import A_PROGRAM, THE_OPERATOR
from anchorwatch.anchors.observations import Observations, what_happened
from anchorwatch.anchors.other_sessions import OtherSessions
from anchorwatch.model.clock import CLOCK_TICK_NS
from anchorwatch.model.records import Change, Finding, FindingKind, Head
from anchorwatch.store.diffs import stored_only_layout
from anchorwatch.workspace.pending_changes import Noticed


class UnexplainedChanges:
    def __init__(self, baseline: Baseline, observations: Observations) -> None:
        self._baseline, self._observations = baseline, observations

    @cached_property
    def jobs(self) -> list[JobActivity]:
        return [job.observe(self._baseline.observer.root) for job in self._baseline.jobs]

    @cached_property
    def other_sessions(self) -> OtherSessions:
        return OtherSessions(self._baseline.log, self._baseline.looked_ms - 60_000)

    def a_job_may_have_written(self, path: str, but: str | None = None) -> bool:
        """`but` is a call whose own job does not count."""
        return any(job.owns(path) or job.could_have_written for job in self.jobs if job.job.call != but)

    def note_owner(self, change: Change, changed_ns: int, in_command: bool = False) -> None:
        """What the session's jobs or checks may have written is not held to be someone else's."""
        base = self._baseline
        by_a_job = any(job.owns(change.path) or (job.busy and not change.authored) for job in self.jobs)
        by_a_check = not change.authored and base.was_verifying_at(changed_ns)
        may_be_ours = in_command or by_a_job or by_a_check or (bool(base.blind) and not base.persons_turn)
        base.ownership.changed(change, A_PROGRAM if may_be_ours else THE_OPERATOR, made_ms=changed_ns // 1_000_000)
        if change.authored and not base.persons_turn:  # Drift has its own alarm, and writing it again is the cure.
            base.reading.was_told_of(change.path, change.after)

    def put_down_to(self, session: str, change: Change) -> None:
        """For a change that was made while a command of ours ran."""
        self._baseline.ownership.changed(change, THE_OPERATOR)
        self._observations.changes.append(msgspec.structs.replace(change, outside=True))
        message = f"{change.path} {what_happened(change)} by session {session}"
        if change.authored:
            finding = Finding(FindingKind.DRIFT, f"{message} after this session wrote it", change.path, session=session)
        else:
            finding = Finding(FindingKind.OUTSIDE_CHANGE, message, change.path, session=session)
        self._observations.find(finding, tell=change.authored or change.path in self._baseline.read)

    def classify(self, path: str, noticed: Noticed, during_tool: str = "") -> None:
        base = self._baseline
        missed = not base.covered and 0 < noticed.changed_ns < base.looked_ms * 1_000_000 - CLOCK_TICK_NS
        change = Change(
            path,
            noticed.before,
            noticed.after,
            authored=path in base.authored,
            outside=True,
            late=noticed.late or missed,
        )
        suspects = self._commands_at(noticed) if change.late else []
        self.note_owner(change, noticed.changed_ns, in_command=bool(suspects))
        if any(job.owns(path) for job in self.jobs) or any(named.names(path) for named in suspects):
            self._observations.changes.append(msgspec.structs.replace(change, outside=False))
            return
        self._observations.changes.append(change)
        session = self.other_sessions.who_made(path, change.after) if change.authored else None
        kind, circumstances = self._kind_of(change, session, bool(suspects), during_tool)
        message = f"{path} {what_happened(change)} {circumstances}" + " (found late)" * change.late
        tell = None
        if kind in (FindingKind.OUTSIDE_CHANGE, FindingKind.AMBIGUOUS):
            tell = change.authored or path in base.read
        self._observations.find(Finding(kind, message, path, late=change.late, session=session), tell)

    def _kind_of(self, change: Change, session: str | None, in_command: bool, tool: str) -> tuple[FindingKind, str]:
        base = self._baseline
        by = f"by session {session}" if session else "from outside the session"
        if base.blind and not session and not base.persons_turn:
            return FindingKind.GAP, f"while anchorwatch was not listening ({base.blind})"
        if not change.authored or change.before.same_content(change.after):
            return FindingKind.OUTSIDE_CHANGE, by
        if "unreadable" in (change.before.hash, change.after.hash):
            return FindingKind.GAP, "or became unreadable"
        if base.persons_turn:
            return FindingKind.OUTSIDE_CHANGE, f"{by} between turns"
        if stored_only_layout(base.log.contents, change.path, change.before, change.after):
            return FindingKind.REFORMATTED, "in layout only"
        if not session and (in_command or any(job.could_have_written for job in self.jobs)):
            return FindingKind.AMBIGUOUS, "while a command was running that may have done it"
        if tool and not session and not change.late:
            return FindingKind.COLLATERAL, f"during {tool}, which did not declare it"
        return FindingKind.DRIFT, f"{by} after this session wrote it"

    def _commands_at(self, noticed: Noticed) -> list[CommandPaths]:
        """The finished commands that could have made a change which was found late."""
        return [
            named
            for start, end, named, all_seen in self._baseline.past_commands
            if (start - CLOCK_TICK_NS <= noticed.changed_ns <= end if noticed.changed_ns else not all_seen)
        ]

    def head_changed(self, old: Head | None, new: Head | None) -> None:
        base, kind = self._baseline, FindingKind.HEAD_MOVED
        if old is None or (new and base.observer.repository.moved_forwards(old, new)):
            what = (
                f"someone committed: HEAD is now {_describe(new)}" if old else "the workspace became a git repository"
            )
            return self._observations.find(Finding(FindingKind.OUTSIDE_CHANGE, what))
        if base.persons_turn:
            kind = FindingKind.OUTSIDE_CHANGE
        elif base.blind:
            kind = FindingKind.GAP
        elif running := [job for job in self.jobs if job.could_have_written]:
            if any("git" in job.job.named.paths for job in running):
                return None
            kind = FindingKind.AMBIGUOUS
        message = f"git's HEAD moved from {_describe(old)} to {_describe(new)}, and no action of this session did it"
        return self._observations.find(Finding(kind, message), tell=kind is not FindingKind.GAP)


def _describe(head: Head | None) -> str:
    return f"{head.branch or 'no branch'} at {head.commit[:8] or 'no commit'}" if head else "no repository"
