"""What a sequence of ledger lines adds up to."""

import bisect
import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from anchorwatch.ledger.rounds.ledger_file import LEDGER, Line, read_ledger_file
from anchorwatch.ledger.rounds.records import LedgerState, PendingClaim, Round, Started
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.inputs import LARGEST_RECORD, open_input, read_lines
from anchorwatch.model.text import plural

# The state lists only the latest claims, evidence and warnings. The ledger keeps them all.
_LATEST = 50
_TURN_END = "turn-end"


def subjects(entry: Round) -> set[str]:
    """Two rounds are about the same thing if they share one of these."""
    if entry.source == "turn-end":  # A closing message is never worded the same twice.
        return {_TURN_END}
    words = " ".join(re.findall(r"\w+", entry.claim.casefold())) or entry.claim
    return {f"claim {words}", *([f"item {entry.item}"] if entry.item else [])}


def makes_good(later: Round, rejected: Round) -> bool:
    shared = subjects(rejected) & {_TURN_END, *subjects(later)}
    return later.round > rejected.round and later.progress and bool(shared) and not _for_other_items(later, rejected)


def _for_other_items(one: Round, other: Round) -> bool:
    """Whether the rounds name different plan items. Then even the same words, such as "done", differ in meaning."""
    return bool(one.item and other.item and one.item != other.item)


class Projection:
    """The rounds so far, and what follows from them. Adding one costs the same however many came before."""

    def __init__(self, lines: Iterable[Line | str] = ()) -> None:
        self.rounds: dict[int, Round] = {}
        self.unfinished: dict[int, Started] = {}
        self.warnings: list[str] = []
        self.highest = self.updated = 0
        for line in lines:
            self._note(line)
        self._recount()

    def add(self, line: Line) -> None:
        is_next = line.round > next(reversed(self.rounds), -1)
        self._note(line)
        if isinstance(line, Round):
            self._count(line) if is_next else self._recount()

    def state(
        self, run: str, interrupted: Sequence[Round] = (), open_items: Sequence[str] = (), stale: Iterable[int] = ()
    ) -> LedgerState:
        pending = [self.rounds[number] for number in itertools.islice(reversed(self._pending), _LATEST)][::-1]
        verified = [self.rounds[number] for number in self.verified[-_LATEST:]]
        missing = [text for entry in pending for text in self._pending[entry.round]]
        rejected = list(self.rejected)
        for entry in interrupted:
            bisect.insort(rejected, entry.round)
            if not any(makes_good(later, entry) for later in verified):
                pending.append(entry)
        warnings = self.warnings[:_LATEST]
        if len(self.warnings) > _LATEST:
            warnings.append(f"and {plural(len(self.warnings) - _LATEST, 'more damaged line')}")
        return LedgerState(
            run_id=run,
            updated_at=_iso(self.updated),
            rounds=len(self.rounds) + len(interrupted),
            verified_rounds=list(self.verified),
            rejected_rounds=rejected,
            task_state=self._task_state,
            open_items=list(dict.fromkeys((*open_items, *missing, *(verified[-1].missing if verified else ())))),
            pending_claims=[PendingClaim(entry.claim, entry.reasons, entry.round) for entry in pending],
            evidence=list(dict.fromkeys(text for entry in verified for text in entry.evidence))[-_LATEST:],
            warnings=warnings,
            stale_rounds=sorted(stale),
        )

    def was_checked_since(self, number: int) -> bool:
        """Whether checks passed in this round of progress, or in a later one."""
        later = itertools.takewhile(lambda each: each >= number, reversed(self.verified))
        return any(each not in self.reviewed for each in later)

    def _note(self, line: Line | str) -> None:
        if isinstance(line, str):
            self.warnings.append(line)
            return
        self.highest, self.updated = max(self.highest, line.round), line.ts
        if isinstance(line, Round):
            self.rounds[line.round] = line
            self.unfinished.pop(line.round, None)
        elif line.round not in self.rounds:
            self.unfinished[line.round] = line

    def _recount(self) -> None:
        self.rounds = dict(sorted(self.rounds.items()))
        self.verified: list[int] = []
        self.reviewed: set[int] = set()
        """Those of them that had no checks."""
        self.rejected: list[int] = []
        self.covering: dict[str, Round] = {}
        """The latest verified round that rests on each file."""
        self.resting: dict[str, list[int]] = {}
        """That round, and the earlier ones that rest on the same content."""
        self.items: dict[tuple[str, str], Round] = {}
        """The latest verified round for each plan item, by its id and text."""
        self.verified_anchor: dict[str, int] = {}
        """By session, the last anchor that a verified round covers."""
        self._pending: dict[int, tuple[str, ...]] = {}
        self._pending_about: dict[str, int] = {}
        self._task_state = ""
        for entry in self.rounds.values():
            self._count(entry)

    def _count(self, entry: Round) -> None:
        about, progress = subjects(entry), entry.progress
        settled = about | {_TURN_END} if progress else about
        numbers = sorted({self._pending_about[subject] for subject in settled if subject in self._pending_about})
        earlier = [self._pending.pop(each, ()) for each in numbers if not _for_other_items(entry, self.rounds[each])]
        if not progress:
            self.rejected.append(entry.round)
            # A round that found nothing out leaves standing what the one before it found missing.
            self._pending[entry.round] = entry.missing or tuple(itertools.chain(*earlier))
            self._pending_about |= dict.fromkeys(about, entry.round)
            return
        self.verified.append(entry.round)
        if entry.is_only_reviewed:
            self.reviewed.add(entry.round)
        for path, digest in entry.rests_on.items():
            if path not in self.covering or self.covering[path].rests_on[path] != digest:
                self.resting[path] = []
            self.covering[path] = entry
            self.resting[path].append(entry.round)
        self.verified_anchor[entry.session] = max(entry.last_anchor, self.verified_anchor.get(entry.session, 0))
        self._task_state = entry.task_state or self._task_state
        if entry.item:
            self.items[entry.item, entry.item_text] = entry


def read_run(folder: str | os.PathLike[str]) -> tuple[LedgerState, list[Round], list[str]]:
    """The state, rounds and warnings of any ledger.jsonl, or of the folder that holds one. Nothing is written.

    A state.json beside it is not consulted: it can lag, and only the ledger says what is progress.
    """
    path = Path(folder).absolute()
    path = path / LEDGER if path.is_dir() else path
    if not path.is_file():
        raise BadRequest(f"There is no {LEDGER} at {folder}. Name a session, or the folder of one run.")
    projection = Projection(read_ledger_file(path))
    interrupted = [start.as_interrupted() for start in projection.unfinished.values()]
    state = projection.state(_run_id(path), interrupted)
    return state, sorted((*projection.rounds.values(), *interrupted), key=lambda entry: entry.round), state.warnings


def _run_id(path: Path) -> str:
    with open_input(path) as stream:
        for line, _ in read_lines(stream, LARGEST_RECORD):
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                return str(json.loads(line)["eventId"]).rpartition(":")[0]
    return path.parent.name


def _iso(milliseconds: int) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
