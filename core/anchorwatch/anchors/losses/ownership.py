"""Whose work each file holds. Whatever this session did not write is someone else's."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from anchorwatch.anchors.losses.notes import Notes, Topic
from anchorwatch.model.errors import StoreError
from anchorwatch.model.records import ABSENT, Change, FileState, Owner
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.tree import CLOCK_TICK_NS, signature_of

_MOST_CONTRIBUTIONS = 30
_HISTORY_READ = 200
_SPANS_KEPT = 5000
_ANY_AGENT = "*"


@dataclass(frozen=True)
class Contribution:
    """What someone did to a file. Their work is what `after` has and `before` lacks."""

    whose: Owner
    path: str
    """Where the file was at the time."""
    before: FileState
    after: FileState
    agent: str | None = None
    """For this session's own: the subagent."""


@dataclass
class _Provenance:
    state: FileState
    contributions: list[Contribution] = field(default_factory=list)

    def add(self, contribution: Contribution) -> None:
        last = self.contributions[-1] if self.contributions else None
        if last and last.whose is Owner.OWN and (last.whose, last.agent) == (contribution.whose, contribution.agent):
            self.contributions[-1] = replace(last, after=contribution.after)
        else:
            self.contributions.append(contribution)
            del self.contributions[1:-_MOST_CONTRIBUTIONS]


class Ownership:
    def __init__(self, log: SessionLog) -> None:
        earlier = [found for name in log.info.earlier if (found := log.store.find(name))]
        self.notes = Notes(log, earlier)
        self._logs, self._root = [*earlier, log], log.workspace
        self._files: dict[str, _Provenance] = {}
        self._displaced: dict[str, list[Contribution]] = {}
        """By hash: content that left its path, and may turn up at another."""
        self._about_to_see: set[str] = set()
        self._spans: deque[tuple[int, int]] = deque(maxlen=_SPANS_KEPT)
        if (summary := log.summary()).anchors:
            self._spans.append((log.info.created * 1_000_000, summary.last_at * 1_000_000))

    def others_work(self, path: str, state: FileState, agent: str | None) -> list[Contribution]:
        """What people, other sessions and other agents have put into this content, oldest first."""
        known = self._provenance(path, state)
        if not known.state.same_content(state):  # It changed while the session was not running.
            self._apply(known, Change(path, known.state, state), Owner.OPERATOR)
        return self.ever_held(path, state, agent)

    def ever_held(self, path: str, state: FileState, agent: str | None) -> list[Contribution]:
        """The same for a content that the file had earlier, such as one in the stash."""
        known = self._provenance(path, ABSENT) if path in self._files or self._history(path) else _Provenance(ABSENT)
        contributions = [*self._displaced.get(state.hash, ()), *known.contributions]
        return [
            replace(each, whose=Owner.AGENT) if each.whose is Owner.OWN else each
            for each in dict.fromkeys(contributions)
            if each.whose is not Owner.OWN or each.agent not in (agent, _ANY_AGENT)
        ]

    def was_made_here(self, path: str) -> bool:
        """Whether the file, as it stands, began in this session."""
        known = self._files.get(path)
        return bool(known and known.state.exists and all(each.whose is Owner.OWN for each in known.contributions))

    def changed(self, change: Change, whose: Owner, agent: str | None = _ANY_AGENT, source: str | None = None) -> None:
        """Take note of a change. Give `agent` only for deliberate work, and `source` for a move."""
        known = self._provenance(change.path, change.before)
        if source in self._files and not change.before.exists:
            known.contributions = list(self._files[source].contributions)
        self._apply(known, change, whose, agent)

    def went_stale(self, path: str) -> None:
        """Someone changed the file. Unless the agent has read it since, it no longer knows what it holds."""
        seen = self.notes.get(Topic.SEEN, path)
        if seen and seen != self._signature(path):
            self.notes.put(Topic.SEEN, {path: None})

    def displace(self, state: FileState, contributions: list[Contribution]) -> None:
        """This content now lives only in a copy, which takes over its owners."""
        self._displaced[state.hash] = contributions

    def saw(self, paths: Iterable[str]) -> None:
        signatures = {path: self._signature(path) for path in paths}
        self.notes.put(Topic.SEEN, {path: signature for path, signature in signatures.items() if signature})

    def has_seen(self, path: str) -> bool:
        """Whether the agent has read the file since anyone else last changed it."""
        return path in self._about_to_see or self.notes.get(Topic.SEEN, path) is not None

    @contextlib.contextmanager
    def supposing_seen(self, paths: Iterable[str]) -> Iterator[None]:
        """For judging a command that would read these files, and may never run."""
        self._about_to_see = set(paths)
        try:
            yield
        finally:
            self._about_to_see = set()

    def ran(self, started_ns: int) -> None:
        """A command that may have written anywhere has just ended."""
        self._spans.append((started_ns - CLOCK_TICK_NS // 4, time.time_ns()))

    def was_running_at(self, moment_ns: int) -> bool:
        return any(start <= moment_ns <= end for start, end in reversed(self._spans))

    def meet(self, path: str, state: FileState, is_own: bool) -> None:
        """For a file that nothing follows. `is_own`: it last changed while one of the session's commands ran."""
        if not is_own:
            return
        if path not in self._files and not self._history(path):
            self._files[path] = _Provenance(state)
        elif not (known := self._provenance(path, state)).state.same_content(state):
            self._apply(known, Change(path, known.state, state), Owner.OWN)

    def _provenance(self, path: str, state: FileState) -> _Provenance:
        if path not in self._files:
            history = self._history(path)
            first = history[0].before if history else state
            known = self._files[path] = _Provenance(first)
            if first.exists and not self.notes.get(Topic.MADE, path):
                known.add(Contribution(Owner.OPERATOR, path, ABSENT, first))
            for change in history:
                self._apply(known, change, Owner.OPERATOR if change.outside else Owner.OWN)
        return self._files[path]

    def _history(self, path: str) -> list[Change]:
        changes: list[Change] = []
        for log in self._logs:
            with contextlib.suppress(StoreError, OSError):
                recent = [each.change for each in log.timeline.history(path, _HISTORY_READ)]
                if len(recent) == _HISTORY_READ and (record := log.timeline.file(path)):
                    changes.append(Change(path, record.first, recent[0].before))
                changes += recent
        return changes

    def _apply(self, known: _Provenance, change: Change, whose: Owner, agent: str | None = _ANY_AGENT) -> None:
        known.state = change.after
        if not change.after.exists:
            if whose is Owner.OWN and change.before.size and known.contributions:
                self._displaced[change.before.hash] = known.contributions
            known.contributions = []
        elif whose is Owner.OWN and change.after.hash in self._displaced:
            known.contributions = list(dict.fromkeys([*known.contributions, *self._displaced[change.after.hash]]))
        elif not change.before.same_content(change.after):
            known.add(Contribution(whose, change.path, change.before, change.after, agent))

    def _signature(self, path: str) -> str | None:
        try:
            return str(signature_of(os.lstat(os.path.join(self._root, path))))
        except (OSError, ValueError):
            return None
