"""Judging the claims of a session whose disk was not seen.

What the log says of changes stands in for them here, and is never stored: the record lists only what we saw.
"""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from anchorwatch.ledger.claims.checking import check_claims
from anchorwatch.model.clock import Deadline
from anchorwatch.model.evidence import CheckedClaim
from anchorwatch.model.records import Anchor, Change, FileState
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.shell.parsing import Command, parse, parsing_ahead
from anchorwatch.shell.programs.disk import Disk
from anchorwatch.shell.programs.effects import WRITES
from anchorwatch.shell.programs.file_effects import of_redirects
from anchorwatch.shell.programs.table import Kind, effects_of, program_of
from anchorwatch.shell.runs.commands import recognise
from anchorwatch.shell.runs.runs import may_change_files
from anchorwatch.store.draft import LogInMemory
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.paths import is_inside, record_path

_UNSEEN = FileState("unreadable")
_SECONDS_FOR_WILDCARDS = 0.05


class ClaimJudge:
    def __init__(self, store: Store, info: SessionInfo, records: Sequence[Anchor | Event]) -> None:
        """`records` is the session's own list, which grows."""
        self._store, self._info, self._records = store, info, records
        self._log: LogInMemory | None = None
        self._taken = 0
        self.edited: dict[int, list[str]] = {}
        """By anchor, the files that a file tool says it changed."""

    def judge(self, message: str) -> list[CheckedClaim]:
        return check_claims(self._caught_up, message, lambda: ())

    def close(self) -> None:
        if self._log:
            self._log.close()

    def _caught_up(self) -> LogInMemory:
        """Most messages claim nothing, and so never need it."""
        self._log = self._log or LogInMemory(self._store, self._info)
        new, self._taken = self._records[self._taken :], len(self._records)
        # Only what came after the latest run can make it stale.
        last_run = max((place for place, each in enumerate(new) if _has_runs(each)), default=0)
        commands = [each.intent.command for each in new[last_run:] if isinstance(each, Anchor) and each.intent]
        with parsing_ahead(commands):
            guessed = [self._with_changes(each, place >= last_run) for place, each in enumerate(new)]
            self._log.extend([each for records in guessed for each in records])
        return self._log

    def _with_changes(self, record: Anchor | Event, reads_command: bool) -> Iterator[Anchor | Event]:
        if isinstance(record, Event) or not (record.intent and record.post):
            yield record
            return
        intent, post, root = record.intent, record.post, self._info.workspace
        is_read = reads_command and intent.command and post.outcome != "refused"
        commands = parse(intent.command, cwd=os.path.join(root, intent.cwd)) if is_read else ()
        written = (record_path(root, path) for each in commands for path in _written_by(each))
        paths = filter(is_inside, self.edited.get(record.number) or written)
        changes = tuple(Change(path, _UNSEEN, _UNSEEN) for path in paths)
        yield replace(record, post=replace(post, changes=changes)) if changes else record
        is_opaque = intent.kind == "other" or any(may_change_files(x) and not recognise(x.words) for x in commands)
        if is_opaque and not post.runs and not changes:  # It may have mended what failed, so nobody is accused.
            yield Event(EventKind.GAP, post.at, record.number)


def _has_runs(record: Anchor | Event) -> bool:
    runs = record.post.runs if isinstance(record, Anchor) and record.post else ()
    return any(run.subject == "tests" for run in runs)


def _written_by(command: Command) -> Iterator[str]:
    """As far as its words say so."""
    disk = Disk(Deadline(_SECONDS_FOR_WILDCARDS))
    own = effects_of(command, disk) if program_of(command).kind is Kind.PLAIN else ()
    return (each.path for each in (*of_redirects(command, disk), *own) if each.verb in WRITES and each.path)
