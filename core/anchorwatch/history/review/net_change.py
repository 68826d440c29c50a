"""What a session changed in all, file by file, without what other people changed meanwhile."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from anchorwatch.history.review.versions import Unavailable, Versions
from anchorwatch.ledger.ledger import Ledger, hash_on_disk
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import FileState
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline_changes import Edit, Stretch
from anchorwatch.workspace.merging import MergeConflict, carry_over
from anchorwatch.workspace.paths import is_inside

Since = Literal["verified"] | int | None
Proof = Literal["verified", "reviewed", "changed since", "unverified"]
_LATEST_CHANGES = 50
_GAPS_NAMED = 5


class Period(NamedTuple):
    """A session's changes from one position on."""

    log: SessionLog
    start: int = 0


class Version(NamedTuple):
    content: bytes
    mode: str
    """As git writes it."""


@dataclass(frozen=True, kw_only=True)
class NetFile:
    path: str
    before: Version | None
    after: Version | None
    """None is no file."""
    proof: Proof
    mixed: bool
    """Someone else's edits overlap the session's, and are included."""


class Omitted(NamedTuple):
    path: str
    reason: str


class NetChange(NamedTuple):
    files: list[NetFile]
    omitted: list[Omitted]
    """Files that changed and cannot be shown."""
    periods: list[Period]


class Damage(NamedTuple):
    session: str
    records: int

    def __str__(self) -> str:
        return (
            f"Session {self.session} has {plural(self.records, 'damaged record')}, so some changes may be missing here."
        )


class Gaps(NamedTuple):
    session: str
    anchors: list[int]
    """Those during which something could not be seen."""

    def __str__(self) -> str:
        named = [f"#{number}" for number in self.anchors[:_GAPS_NAMED]]
        if len(self.anchors) > _GAPS_NAMED:
            named.append("…")
        unseen = f"Not everything was seen during {', '.join(named)}"
        return f"{unseen}, so some changes of session {self.session} may be missing here."


def net_change(log: SessionLog, paths: Sequence[str] = (), since: Since = None) -> NetChange:
    """Over this session and those that it continues. `paths` are files or folders, as records name them."""
    periods = periods_of(log, since)
    versions, proofs, found = Versions(log), _Proofs(log), NetChange([], [], periods)
    for path, stretches in _changed(periods, _selected(log, periods, paths)).items():
        if not is_inside(path) or ".git" in path.casefold().split("/"):
            found.omitted.append(
                Omitted(path, "part of git's own data" if is_inside(path) else "outside the workspace")
            )
            continue
        try:
            before, after, mixed = _own_change(versions, path, stretches)
        except Unavailable as error:
            found.omitted.append(Omitted(path, str(error)))
            continue
        mixed |= any(each.change.mixed for each in log.timeline.history(path, _LATEST_CHANGES))
        if before != after:
            found.files.append(NetFile(path=path, before=before, after=after, proof=proofs.of(path), mixed=mixed))
    return found


def changed_files(log: SessionLog) -> dict[str, Proof]:
    """The files that the session left changed, a moved one under its new name. This reads no stored content."""
    periods, proofs = periods_of(log), _Proofs(log)
    changed = _changed(periods, _selected(log, periods, ()))
    moved = _moved_away(periods, changed)
    return {path: proofs.of(path) for path in changed if path not in moved}


def damage_in(log: SessionLog) -> list[Damage | Gaps]:
    """Why changes may be missing from the records of this session and of those that it continues."""
    found: list[Damage | Gaps] = []
    for each in Ledger(log).lineage():
        if records := each.summary().damaged:
            found.append(Damage(each.id, records))
        if anchors := each.timeline.gaps():
            found.append(Gaps(each.id, anchors))
    return found


def periods_of(log: SessionLog, since: Since = None) -> list[Period]:
    ledger = Ledger(log)
    lineage = ledger.lineage()
    for each in lineage:
        each.summary()
    if since is None:
        return [Period(each) for each in lineage]
    if isinstance(since, int):
        seq = log.timeline.search.anchor(since) if 0 < since <= log.summary().last_anchor else None
        if seq is None and since != 0:
            raise BadRequest(f"Session {log.id} has no action {since}. `anchorwatch log` lists them.")
        return [Period(log, log.timeline.changes.position_after(seq or 0))]
    entry = next((each for each in reversed(ledger.rounds()) if each.progress), None)
    if entry is None:
        raise BadRequest(f"Session {log.id} has no verified round. Leave out --since to see all that it changed.")
    place = next((place for place, each in enumerate(lineage) if each.id == entry.session), len(lineage) - 1)
    timeline = lineage[place].timeline
    seq = timeline.search.event(EventKind.VERIFYING, "round", entry.round) or timeline.search.anchor(entry.last_anchor)
    return [Period(lineage[place], timeline.changes.position_after(seq or 0)), *map(Period, lineage[place + 1 :])]


def _selected(log: SessionLog, periods: Sequence[Period], asked: Sequence[str]) -> list[str]:
    known = {path for period in periods for path in period.log.timeline.paths()}
    chosen: set[str] = set()
    for name in asked:
        below = {path for path in known if path == name or path.startswith(f"{name}/") or name == "."}
        if not below and not os.path.lexists(os.path.join(log.workspace, name)):
            raise BadRequest(f"{one_line(name)} is not in the workspace, and session {log.id} never changed it.")
        chosen |= below
    return sorted(chosen if asked else known)


def _changed(periods: Sequence[Period], paths: Sequence[str]) -> dict[str, list[Stretch]]:
    changed = {}
    for path in paths:
        stretches = [each for log, start in periods for each in log.timeline.changes.stretches(path, start)]
        if any(each.own for each in stretches) and not stretches[0].before.same_as(stretches[-1].after):
            changed[path] = stretches
    return changed


def _moved_away(periods: Sequence[Period], changed: Mapping[str, Sequence[Stretch]]) -> set[str]:
    """The deleted files whose last content a new file began with."""
    deleted = [path for path, stretches in changed.items() if not stretches[-1].after.exists]
    added = [path for path, stretches in changed.items() if not stretches[0].before.exists]
    if not (deleted and added):
        return set()

    def edits(path: str, *, newest_first: bool) -> Iterator[Edit]:
        for log, start in reversed(periods) if newest_first else periods:
            yield from log.timeline.changes.of_file(path, start, newest_first=newest_first)

    arrived = Counter(next(edits(path, newest_first=False)).change.after.hash for path in added)
    moved = set()
    for path in deleted:
        last = next(edits(path, newest_first=True)).change.before.hash
        if arrived[last] and last.startswith("blake3:"):
            arrived[last] -= 1
            moved.add(path)
    return moved


def _own_change(
    versions: Versions, path: str, stretches: Sequence[Stretch]
) -> tuple[Version | None, Version | None, bool]:
    """The file before and after the session's own changes, and whether other people's could not be kept out."""
    own = [each for each in stretches if each.own]
    # If the session built on an earlier edit of someone else's, that edit has to be part of the starting point.
    for start in dict.fromkeys((stretches[0].before, own[0].before)):
        with contextlib.suppress(MergeConflict, Unavailable):
            return _version(versions.read(path, start), _mode(start)), _replayed(versions, path, start, own), False
    first, last = own[0].before, own[-1].after
    return _version(versions.read(path, first), _mode(first)), _version(versions.read(path, last), _mode(last)), True


def _replayed(versions: Versions, path: str, start: FileState, own: Sequence[Stretch]) -> Version | None:
    content, mode = versions.read(path, start), _mode(start)
    for each in own:
        content = carry_over(content, versions.read(path, each.before), versions.read(path, each.after))
        if not each.before.exists or _mode(each.before) != _mode(each.after):
            mode = _mode(each.after)
    return _version(content, mode)


def _version(content: bytes | None, mode: str) -> Version | None:
    return None if content is None else Version(content, mode)


def _mode(state: FileState) -> str:
    return "120000" if state.link else "100755" if state.mode & 0o100 else "100644"


class _Proofs:
    """Whether a verified round saw each file as it is now."""

    def __init__(self, log: SessionLog) -> None:
        ledger = Ledger(log)
        self._workspace, self._lineage, self._projection = log.workspace, ledger.lineage(), ledger.projection()
        self._verified = periods_of(log, "verified") if self._projection.verified else []

    def of(self, path: str) -> Proof:
        if not self._verified:
            return "unverified"
        records = [record for log in self._lineage if (record := log.timeline.file(path))]
        now = hash_on_disk(self._workspace, path) if os.path.isdir(self._workspace) else records[-1].state.hash
        later = [each for log, start in self._verified for each in log.timeline.changes.stretches(path, start)]
        then = later[0].before.hash if later else records[-1].state.hash
        if entry := self._projection.covering.get(path):
            if now == entry.rests_on[path]:
                return self._passed_in(entry.round)
        elif then == records[0].first.hash:
            return "unverified"
        return self._passed_in(self._projection.verified[-1]) if now == then and not entry else "changed since"

    def _passed_in(self, number: int) -> Proof:
        return "verified" if self._projection.was_checked_since(number) else "reviewed"
