"""Whose work each file holds. Whatever this session did not write is someone else's."""

import contextlib
import functools
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from anchorwatch.anchors.losses.notes import Notes, Topic
from anchorwatch.model.clock import CLOCK_TICK_NS
from anchorwatch.model.errors import StoreError
from anchorwatch.model.records import ABSENT, Change, FileState, Owner
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.fingerprint import is_stand_in

_MOST_CONTRIBUTIONS = 30
_SPANS_KEPT = 5000
ANY_AGENT = "*"


class Author(NamedTuple):
    whose: Owner
    by_hand: bool = True
    """False for what the session's programs wrote as a side effect."""
    agent: str | None = ANY_AGENT
    """For this session's own: the subagent."""
    head: str = ""
    """The commit that it was made on. Work on different commits is kept apart, since only some may be saved."""


THE_OPERATOR, A_PROGRAM = Author(Owner.OPERATOR), Author(Owner.OWN, by_hand=False)


class Contribution(NamedTuple):
    """What someone did to a file. Their work is what `after` has and `before` lacks."""

    author: Author
    path: str
    """Where the file was at the time."""
    before: FileState
    after: FileState
    made_ms: int = 0
    """When, if someone else did it while the session ran."""

    @property
    def whose(self) -> Owner:
        return self.author.whose

    def is_like(self, other: "Contribution") -> bool:
        """Whether losing the one would be judged as losing the other."""
        return self.whose is other.whose and len({self.author.agent, other.author.agent} - {ANY_AGENT}) < 2

    def then(self, later: "Contribution") -> "Contribution":
        """Both as one, credited to the author whose loss is the harder to excuse."""
        author = max(self.author, later.author, key=lambda each: (each.whose is not Owner.OWN, each.by_hand))
        return Contribution(author, later.path, self.before, later.after, max(self.made_ms, later.made_ms))


# Every session in a workspace notes what the others change. They share one object for it.
_shared_contribution = functools.lru_cache(maxsize=2048)(Contribution)


class Cargo(NamedTuple):
    """Someone's work that left its file, and lives on inside another: an archive, a patch or a piece of it."""

    change: Change
    lines: frozenset[bytes]
    holders: Sequence[Contribution]


@dataclass(slots=True)
class _Provenance:
    state: FileState
    contributions: list[Contribution] = field(default_factory=list)
    replaced: set[str] = field(default_factory=set)
    """The contents that the session has changed."""
    own_versions: set[str] = field(default_factory=set)
    """Those that held nobody else's work."""

    def add(self, contribution: Contribution) -> None:
        last = self.contributions[-1] if self.contributions else None
        if last and last.whose is Owner.OWN and last.author == contribution.author:
            self.contributions[-1] = last._replace(after=contribution.after)
        else:
            self.contributions.append(contribution)
        while len(self.contributions) > _MOST_CONTRIBUTIONS:
            self._join_two()

    def _join_two(self) -> None:
        """The oldest two that are alike, if any are. None is dropped: its lines may still be in the file."""
        works = self.contributions
        place = next((each for each in range(1, len(works) - 1) if works[each].is_like(works[each + 1])), 1)
        works[place : place + 2] = [works[place].then(works[place + 1])]


class Ownership:
    def __init__(self, log: SessionLog) -> None:
        earlier = [found for name in log.info.earlier if (found := log.store.find(name))]
        self.notes = Notes(log, earlier)
        self._logs = [*earlier, log]
        self._files: dict[str, _Provenance] = {}
        self._displaced: dict[str, list[Contribution]] = {}
        """By hash: content that left its path, and may turn up at another."""
        self._spared: set[str] = set()
        """Those of them that were nobody's loss only because of a copy."""
        self.cargo: dict[str, list[Cargo]] = {}
        """By the absolute path of the file that carries it."""
        self._spans: deque[tuple[int, int]] = deque(maxlen=_SPANS_KEPT)
        if (summary := log.summary()).anchors:
            self._spans.append((log.info.created * 1_000_000, summary.last_at * 1_000_000))
        self._on_record: set[str] = set()
        """The files that had changed before this process followed the session."""
        for each in self._logs:
            with contextlib.suppress(StoreError, OSError):
                self._on_record.update(each.timeline.paths())

    def holders(self, path: str, state: FileState, agent: str | None) -> list[Contribution]:
        """Who has put what into this content, oldest first. Another subagent's work is not `agent`'s own."""
        known = self._provenance(path, state)
        if not _is_same(known.state, state):  # It changed while the session was not running.
            self._apply(known, Change(path, known.state, state), THE_OPERATOR)
        return self.ever_held(path, state, agent)

    def ever_held(self, path: str, state: FileState, agent: str | None) -> list[Contribution]:
        """The same for a content that the file had earlier, such as one in the stash."""
        known = self._provenance(path, ABSENT).contributions if self._knows(path) else []
        return [_as_seen_by(agent, each) for each in dict.fromkeys([*self._displaced.get(state.hash, ()), *known])]

    def left_with(self, state: FileState) -> list[Contribution]:
        """The work that went with this content, if only a copy of it is left."""
        return self._displaced.get(state.hash, []) if state.hash in self._spared else []

    def has_replaced(self, path: str, state: FileState) -> bool:
        """Whether the file once held this, until the session changed it."""
        return path in self._files and state.hash in self._files[path].replaced

    def was_made_here(self, path: str) -> bool:
        """Whether the file, as it stands, began in this session."""
        known = self._files.get(path)
        return bool(known and known.state.exists and all(each.whose is Owner.OWN for each in known.contributions))

    def changed(self, change: Change, author: Author, source: str | None = None, made_ms: int = 0) -> None:
        """Take note of a change. Give `source` for a move or a copy."""
        if change.after.withheld == "output" or (change.before.withheld == "output" and not change.after.exists):
            self._files.pop(change.path, None)  # A build's files are many, and tell their owner by themselves.
            return
        known = self._provenance(change.path, change.before)
        if source in self._files and not change.before.exists:
            known.contributions = list(self._files[source].contributions)
        self._apply(known, change, author, made_ms)

    def displace(self, state: FileState, contributions: list[Contribution]) -> None:
        """This content has left its path. Wherever it turns up, it has these owners."""
        self._displaced[state.hash] = contributions

    def spare(self, state: FileState, contributions: list[Contribution]) -> None:
        """The same for one that now lives only in a copy."""
        self.displace(state, contributions)
        self._spared.add(state.hash)

    def ran(self, started_ns: int) -> None:
        """A command that may have written anywhere has just ended."""
        self._spans.append((started_ns - CLOCK_TICK_NS // 4, time.time_ns()))

    def was_running_at(self, moment_ns: int) -> bool:
        if not self._spans or moment_ns < self._spans[0][0]:
            return False
        return any(start <= moment_ns <= end for start, end in reversed(self._spans))

    def meet(self, path: str, state: FileState, is_own: bool) -> None:
        """For a file that nothing follows. `is_own`: it last changed while one of the session's commands ran."""
        if not is_own:
            return
        if not self._knows(path):
            self._files[path] = _Provenance(state, [Contribution(A_PROGRAM, path, ABSENT, state)])
        elif not _is_same((known := self._provenance(path, state)).state, state):
            self._apply(known, Change(path, known.state, state), A_PROGRAM)

    def _knows(self, path: str) -> bool:
        return path in self._files or path in self._on_record

    def _provenance(self, path: str, state: FileState) -> _Provenance:
        if path not in self._files:
            history = self._history(path) if path in self._on_record else []
            first = history[0].before if history else state
            known = self._files[path] = _Provenance(first)
            if first.exists:
                is_ours = first.withheld == "output" or self.notes.get(Topic.MADE, path)
                known.add(Contribution(A_PROGRAM if is_ours else THE_OPERATOR, path, ABSENT, first))
            for change in history:
                self._apply(known, change, THE_OPERATOR if change.outside else Author(Owner.OWN, change.authored))
        return self._files[path]

    def _history(self, path: str) -> list[Change]:
        changes: list[Change] = []
        for log in self._logs:
            with contextlib.suppress(StoreError, OSError):
                changes += [each.change for each in log.timeline.history(path)]
        return changes

    def _apply(self, known: _Provenance, change: Change, author: Author, made_ms: int = 0) -> None:
        known.state, is_own = change.after, author.whose is Owner.OWN
        if is_own:
            known.replaced.add(change.before.hash)
        if not change.after.exists:
            if is_own and change.before.size and known.contributions:
                self._displaced[change.before.hash] = known.contributions
            known.contributions = []
        elif not is_own and change.after.hash in known.own_versions:  # As after a restore.
            known.add(Contribution(Author(Owner.OWN), change.path, change.before, change.after))
        elif is_own and change.after.hash in self._displaced:
            known.contributions = list(dict.fromkeys([*known.contributions, *self._displaced[change.after.hash]]))
        elif not change.before.same_content(change.after):
            known.add(_shared_contribution(author, change.path, change.before, change.after, made_ms))
        if is_own and all(each.whose is Owner.OWN for each in known.contributions):
            known.own_versions.add(change.after.hash)


def _is_same(one: FileState, other: FileState) -> bool:
    """A large file is known by a stand-in until it has been copied."""
    return one.same_content(other) or (one.size == other.size and is_stand_in(one) != is_stand_in(other))


def _as_seen_by(agent: str | None, work: Contribution) -> Contribution:
    is_anothers = work.whose is Owner.OWN and work.author.agent not in (agent, ANY_AGENT)
    return work._replace(author=work.author._replace(whose=Owner.AGENT)) if is_anothers else work
