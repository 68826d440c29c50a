"""What a session changed in all, file by file, without what other people changed meanwhile."""

import contextlib
import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Literal, NamedTuple

from anchorwatch.history.review.versions import Unavailable, Versions
from anchorwatch.ledger.ledger import Ledger, hash_on_disk
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import FileState
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline_changes import Edit, Stretch
from anchorwatch.workspace.merging import MergeConflict, carry_over, incoming_side
from anchorwatch.workspace.paths import is_inside

Since = Literal["verified"] | int | None
Proof = Literal["verified", "reviewed", "changed since", "unverified"]
_Read = Callable[[str, FileState], bytes | None]
_LATEST_CHANGES = 50


class Period(NamedTuple):
    """A session's changes from one position on."""

    log: SessionLog
    start: int = 0


class Piece(NamedTuple):
    path: str
    """As it is recorded, which may be in another work tree."""
    stretch: Stretch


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
    brought: list[str]
    """Files that differ now only by what git brought from existing commits."""


def net_change(log: SessionLog, paths: Sequence[str] = (), since: Since = None) -> NetChange:
    """Over this session and those that it continues. `paths` are files or folders, as records name them."""
    periods = periods_of(log, since)
    changed, brought = _changed(log, periods, paths)
    versions, proofs, found = Versions(log), _Proofs(log), NetChange([], [], periods, brought)
    for path, pieces in changed.items():
        if not is_inside(path) or ".git" in path.casefold().split("/"):
            found.omitted.append(
                Omitted(path, "part of git's own data" if is_inside(path) else "outside the workspace")
            )
            continue
        try:
            before, after, mixed = _own_change(versions, pieces)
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
    changed, _ = _changed(log, periods, ())
    moved = _moved_away(periods, changed)
    return {path: proofs.of(path) for path in changed if path not in moved}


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


def _changed(
    log: SessionLog, periods: Sequence[Period], asked: Sequence[str]
) -> tuple[dict[str, list[Piece]], list[str]]:
    """By the path in the workspace, also for what the session wrote in other work trees. Then what only git changed."""
    found: dict[str, list[tuple[int, int, Piece]]] = {}
    for place, (each, start) in enumerate(periods):
        recorded = each.timeline.paths()
        wanted = [path for path in recorded if not asked or any(_may_be_below(path, name) for name in asked)]
        pieces = [Piece(path, stretch) for path in wanted for stretch in each.timeline.changes.stretches(path, start)]
        for _, anchor, work in each.timeline.changes.git_work(start):
            pieces += (
                Piece(one.path, Stretch(one.before, one.after, True, anchor, anchor, True, one.twin))
                for one in work.written
            )
        for piece in pieces:
            found.setdefault(piece.stretch.twin or piece.path, []).append((place, piece.stretch.first_anchor, piece))
    for name in asked:
        is_known = any(_may_be_below(path, name) for each, _ in periods for path in each.timeline.paths())
        if not (is_known or any(_is_below(path, name) for path in found) or os.path.lexists(f"{log.workspace}/{name}")):
            raise BadRequest(f"{one_line(name)} is not in the workspace, and session {log.id} never changed it.")
    chosen = (path for path in sorted(found) if not asked or any(_is_below(path, name) for name in asked))
    changed, brought = {}, []
    for path in chosen:
        entries = sorted(found[path], key=itemgetter(0, 1))
        pieces = [piece for *_, piece in entries]
        if _is_changed(periods[entries[0][0]].log, pieces):
            changed[path] = pieces
        elif _is_brought([piece.stretch for piece in pieces if not piece.stretch.twin]):
            brought.append(path)
    return changed, brought


def _is_brought(stretches: Sequence[Stretch]) -> bool:
    return any(each.by_git for each in stretches) and not stretches[0].before.same_as(stretches[-1].after)


def _is_below(path: str, name: str) -> bool:
    return name in (".", path) or path.startswith(f"{name}/")


def _may_be_below(path: str, name: str) -> bool:
    """In any work tree."""
    return name == "." or f"/{name}/" in f"/{path}/" or _is_below(path, name)


def _is_changed(log: SessionLog, pieces: Sequence[Piece]) -> bool:
    """`log` has the first piece."""
    stretches = [piece.stretch for piece in pieces]
    if not (own := [each for each in stretches if each.own]):
        return False
    if any(each.by_git or each.twin for each in stretches):  # The work stands, whatever the workspace shows now.
        if own[-1].after.same_as(own[0].before):
            return False
        return not own[-1].after.same_as(stretches[0].before) or _came_with_head(log, stretches[0])
    return not stretches[0].before.same_as(stretches[-1].after)


def _came_with_head(log: SessionLog, stretch: Stretch) -> bool:
    """To undo what a pull or a new work tree brought is work. To give up a merge that was never committed is not."""
    if not stretch.by_git or stretch.twin:
        return stretch.by_git and not stretch.before.exists
    anchor = log.timeline.anchor(stretch.first_anchor)
    return bool(anchor and anchor.pre and anchor.post and anchor.pre.head != anchor.post.head)


def _moved_away(periods: Sequence[Period], changed: Mapping[str, Sequence[Piece]]) -> set[str]:
    """The deleted files whose last content a new file began with."""
    plain = {path: pieces for path, pieces in changed.items() if not any(each.stretch.by_git for each in pieces)}
    deleted = [path for path, pieces in plain.items() if not pieces[-1].stretch.after.exists]
    added = [path for path, pieces in plain.items() if not pieces[0].stretch.before.exists]
    if not (deleted and added):
        return set()

    def edits(path: str, *, newest_first: bool) -> Iterator[Edit]:
        recorded = plain[path][-1 if newest_first else 0].path
        for log, start in reversed(periods) if newest_first else periods:
            yield from log.timeline.changes.of_file(recorded, start, newest_first=newest_first)

    arrived = Counter(next(edits(path, newest_first=False)).change.after.hash for path in added)
    moved = set()
    for path in deleted:
        last = next(edits(path, newest_first=True)).change.before.hash
        if arrived[last] and last.startswith("blake3:"):
            arrived[last] -= 1
            moved.add(path)
    return moved


def _own_change(versions: Versions, pieces: Sequence[Piece]) -> tuple[Version | None, Version | None, bool]:
    """The file before and after the session's own changes, and whether other people's could not be kept out."""

    read = functools.cache(versions.read)

    def version(path: str, state: FileState) -> Version | None:
        return _version(read(path, state), _mode(state))

    own = [each for each in pieces if each.stretch.own]
    # If the session built on an earlier edit of someone else's, that edit has to be part of the starting point.
    # So has what git brought before it began, or the patch would hide that it took some of that out again.
    is_brought = any(each.stretch.by_git for each in pieces[: pieces.index(own[0])])
    starts = [own[0]] if is_brought else [pieces[0], own[0]]
    for path, start in dict.fromkeys((each.path, each.stretch.before) for each in starts):
        with contextlib.suppress(MergeConflict, Unavailable):
            return (first := version(path, start)), _replayed(read, first, own), False
    with contextlib.suppress(MergeConflict, Unavailable):
        if settled := _over_the_incoming(read, pieces):
            return *settled, False
    return version(own[0].path, own[0].stretch.before), version(own[-1].path, own[-1].stretch.after), True


def _over_the_incoming(read: _Read, pieces: Sequence[Piece]) -> tuple[Version | None, Version | None] | None:
    """If the session settled a merge conflict: the file as the other side had it, and as the session left it."""
    for place, (path, merge) in reversed(list(enumerate(pieces))):
        conflicted = read(path, merge.after) if merge.by_git else None
        if conflicted and (start := incoming_side(conflicted, read(path, merge.before) or b"")) is not None:
            for earlier in (each for each in reversed(pieces[:place]) if each.stretch.own):
                before, after = (read(earlier.path, each) for each in (earlier.stretch.before, earlier.stretch.after))
                start = carry_over(start, after, before, where_it_fits=True)
            later, mode = [each for each in pieces[place:] if each.stretch.own], _mode(merge.after)
            return _version(start, mode), _replayed(read, Version(conflicted, mode), later)
    return None


def _replayed(read: _Read, start: Version | None, own: Sequence[Piece]) -> Version | None:
    content, mode = start or (None, "100644")
    for path, each in own:
        content = carry_over(content, read(path, each.before), read(path, each.after))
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
        records = [record for log in self._lineage if (record := log.timeline.file(path))] if self._verified else []
        if not records:
            return "unverified"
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
