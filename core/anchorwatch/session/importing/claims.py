"""Judging the claims of a session whose disk was not seen.

What the log says of changes stands in for them here, and is never stored: the record lists only what we saw.
"""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from anchorwatch.ledger.claims.checking import check_claims
from anchorwatch.model.actions import Outcome
from anchorwatch.model.clock import Deadline
from anchorwatch.model.evidence import CheckedClaim, Run, Subject
from anchorwatch.model.records import Anchor, Change, FileState
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import CONVERSATION_EVENTS, Event, EventKind
from anchorwatch.shell.parsing import Command, parse, parsing_ahead
from anchorwatch.shell.programs.disk import Disk
from anchorwatch.shell.programs.effects import WRITES
from anchorwatch.shell.programs.file_effects import of_redirects
from anchorwatch.shell.programs.table import Kind, effects_of, program_of
from anchorwatch.shell.runs.commands import recognise
from anchorwatch.shell.runs.commits import shows_a_commit
from anchorwatch.shell.runs.runs import may_change_files, read_runs
from anchorwatch.store.draft import LogInMemory
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.paths import is_inside, record_path

_UNSEEN = FileState("unreadable")
_SECONDS_FOR_WILDCARDS = 0.05


class Reported(NamedTuple):
    """What the host says that an action did, unmasked and uncut."""

    command: str
    paths: Sequence[str]
    outcome: Outcome


class ClaimJudge:
    def __init__(self, store: Store, info: SessionInfo, records: list[Anchor | Event]) -> None:
        """`records` is the session's own list, which grows. Its anchors are given the runs that are read here."""
        self._store, self._info, self._records = store, info, records
        self._log: LogInMemory | None = None
        self._taken = 0
        self.reported: dict[int, Reported] = {}
        """By anchor, until a claim calls for it."""

    def judge(self, message: str) -> list[CheckedClaim]:
        return check_claims(self._caught_up, message, lambda: ())

    def close(self) -> None:
        if self._log:
            self._log.close()

    def _caught_up(self) -> LogInMemory:
        """Reading commands is most of an import's work, and most messages claim nothing."""
        self._log = self._log or LogInMemory(self._store, self._info)
        new, self._taken = range(self._taken, len(self._records)), len(self._records)
        with parsing_ahead(each.command for each in self.reported.values()):
            self._log.extend([each for place in new for each in self._as_if_seen(place)])
        return self._log

    def _as_if_seen(self, place: int) -> Iterator[Anchor | Event]:
        record = self._records[place]
        if isinstance(record, Event) or not (record.intent and record.post):
            if isinstance(record, Event) and record.kind not in CONVERSATION_EVENTS:
                yield record
            return
        (line, paths, outcome), root = self.reported.pop(record.number), self._info.workspace
        folder, has_run = os.path.join(root, record.intent.cwd), bool(line) and outcome.status != "refused"
        commands = parse(line, cwd=folder) if has_run else ()
        runs = _runs(line, outcome, root, folder) if has_run else ()
        # What a run's own line writes, such as a log of it, does not make that run stale.
        written = (record_path(root, path) for each in commands if not runs for path in _written_by(each))
        changed = filter(is_inside, paths if paths and outcome.status == "ok" else written)
        changes = tuple(Change(path, _UNSEEN, _UNSEEN) for path in changed)
        if runs:
            self._records[place] = replace(record, post=replace(record.post, runs=runs))
        yield replace(record, post=replace(record.post, changes=changes, runs=runs))
        is_opaque = any(may_change_files(each) and not recognise(each.words) for each in commands)
        if (is_opaque or record.intent.kind in ("other", "wrapper")) and not (runs or changes):
            yield Event(EventKind.GAP, record.post.at, record.number)  # It may have mended what failed.


def _runs(line: str, outcome: Outcome, root: str, folder: str) -> tuple[Run, ...]:
    """HEAD was not seen, and a quiet commit says nothing."""
    ending = "passed" if shows_a_commit(outcome.output) else "unknown"
    runs = read_runs(line, outcome, root=root, cwd=folder)
    return tuple(replace(x, outcome=ending, is_in_hook=False) if x.subject == Subject.COMMIT else x for x in runs)


def _written_by(command: Command) -> Iterator[str]:
    """As far as its words say so."""
    disk = Disk(Deadline(_SECONDS_FOR_WILDCARDS))
    may_write = program_of(command).kind is Kind.PLAIN and may_change_files(command)
    effects = (*of_redirects(command, disk), *(effects_of(command, disk) if may_write else ()))
    return (each.path for each in effects if each.verb in WRITES and each.path)
