"""How each of a session's losses stands now. Everything that says "back" takes it from here."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from anchorwatch.history.refs import steps_for
from anchorwatch.model.event_data import RestoreData
from anchorwatch.model.records import Anchor, FileState, FindingKind, GitRef, Loss, Verdict, total_loss
from anchorwatch.model.text import for_you, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.fingerprint import read_like
from anchorwatch.workspace.paths import stored_path

_LOSSES_READ = 50


class LostWork(NamedTuple):
    """What one action lost."""

    anchor: int
    losses: tuple[Loss, ...]
    parts: int
    """Files, and things in git."""
    parts_back: int
    is_acknowledged: bool

    @property
    def loss(self) -> Loss:
        loss = total_loss(self.losses)
        assert loss is not None
        return loss

    @property
    def is_back(self) -> bool:
        return 0 < self.parts == self.parts_back

    @property
    def needs_operator(self) -> bool:
        return not self.is_back and not self.is_acknowledged

    def __str__(self) -> str:
        loss = self.loss
        where = f", in {plural(loss.files, 'file')}" if loss.files else ", in git" if self.parts else ""
        state = f"; {how_much_is_back([self])}" if self.parts_back else "" if loss.restorable else ", with no copy"
        return f"#{self.anchor} lost {amount_of(self.losses)}{where}{state}"


def amount_of(losses: Sequence[Loss]) -> str:
    """Each owner's share apart."""
    owners = dict.fromkeys(each.whose for each in losses)
    totals = (total_loss([loss for loss in losses if loss.whose == whose]) for whose in owners)
    return for_you(" and ".join(map(str, totals)))


def lost_work(log: SessionLog) -> list[LostWork]:
    """The latest, and as many earlier ones as it takes to know whether all is well. Oldest first.

    Call `log.summary` before.
    """
    if not (rows := log.timeline.losses()):
        return []
    restored, found = _Restored(log), list[LostWork]()
    for row in rows:
        is_told_already = any(each.needs_operator or (row.acknowledged and not each.is_back) for each in found)
        if len(found) >= _LOSSES_READ and is_told_already:
            continue
        if (anchor := log.timeline.anchor(row.anchor)) and (losses := [loss for _, loss in _alarms(anchor)]):
            parts = list(_are_back(anchor, restored))
            found.append(LostWork(anchor.number, tuple(losses), len(parts), sum(parts), row.acknowledged))
    return found[::-1]


def lost_and_not_back(log: SessionLog) -> Iterator[tuple[str, str]]:
    """The path and hash of each content that bringing all lost work back would take. For a ref, its name and pack."""
    log.summary()
    rows = [*log.timeline.losses(), *log.timeline.possible_losses()]
    restored = _Restored(log) if rows else None
    for anchor in filter(None, (log.timeline.anchor(row.anchor) for row in rows)):
        assert restored is not None
        doubtful = {each.path for each in anchor.findings if each.loss and each.kind is FindingKind.AMBIGUOUS}
        paths = {*_lost_paths(anchor), *filter(None, doubtful)}
        repositories = tuple(f"{path}/" for path in paths if path.endswith(".git"))
        for change in anchor.changes:
            path, before = change.path, change.before
            is_lost = path in paths or path.rpartition("-")[0] in paths or path.startswith(repositories)
            is_needed = is_lost or (None in doubtful and not change.outside)
            if is_needed and before.exists and not restored.has_file(anchor.number, path, before):
                yield path, before.hash
        yield from ((ref.name, ref.pack) for ref, is_back in restored.refs_of(anchor) if not is_back)


def how_much_is_back(lost: Sequence[LostWork]) -> str:
    parts, back = sum(each.parts for each in lost), sum(each.parts_back for each in lost)
    if all(each.is_back for each in lost):
        return "now back"
    if back:
        are_files = parts == sum(each.loss.files for each in lost)
        return f"{back:,} of {plural(parts, 'file' if are_files else 'part')} back"
    return "not back" if any(each.loss.restorable for each in lost) else "with no copy"


def to_restore(lost: Sequence[LostWork]) -> LostWork | None:
    """The latest loss that needs the operator and has a copy."""
    return next((each for each in reversed(lost) if each.needs_operator and each.loss.restorable), None)


def to_bring_back(lost: Sequence[LostWork]) -> LostWork | None:
    """When the operator asks: one that they have acknowledged will do, if no other waits."""
    if any(each.needs_operator for each in lost):
        return to_restore(lost)
    return next((each for each in reversed(lost) if each.loss.restorable and not each.is_back), None)


class _PutBack(NamedTuple):
    """What one restore did to one file."""

    after: int
    """The last action before it."""
    state: FileState
    actions: tuple[int, int] | None

    def brought_back(self, anchor: int, state: FileState) -> bool:
        is_taken_out = self.actions is not None and self.actions[0] <= anchor <= self.actions[1]
        return is_taken_out or (self.after >= anchor and self.state.same_content(state))


class _Restored:
    """By the disk, or by a restore that still stands: what was put back stays so when someone goes on to edit it."""

    def __init__(self, log: SessionLog) -> None:
        self._workspace = log.workspace
        self._files: dict[str, tuple[_PutBack, ...]] = {}
        self._refs: dict[str, int] = {}
        replaced: dict[tuple[int, str], tuple[_PutBack, ...]] = {}
        for event in log.timeline.events(EventKind.RESTORED):
            data = RestoreData.of(event)
            for change in event.changes:
                standing = self._files.get(change.path, ())
                if data.restore is not None:
                    replaced[data.restore, change.path] = standing
                if data.undoes is not None:
                    standing = replaced.get((data.undoes, change.path), ())
                elif not data.keeps_edits:
                    standing = ()
                self._files[change.path] = (*standing, _PutBack(event.after, change.after, data.actions))
            self._refs |= dict.fromkeys(data.refs, event.after)

    def has_file(self, anchor: int, path: str, state: FileState) -> bool:
        now = read_like(self._workspace, stored_path(self._workspace, path), state)
        was_restored = any(each.brought_back(anchor, state) for each in self._files.get(path, ()))
        is_spent_log = path.endswith("-wal")  # SQLite folds it into the database.
        return now.same_content(state) or (was_restored and (now.size > 0 or is_spent_log))

    def refs_of(self, anchor: Anchor) -> list[tuple[GitRef, bool]]:
        """Each that it lost, and whether that is back."""
        lost = [loss.ref for _, loss in _alarms(anchor) if loss.ref]
        steps = zip(lost, steps_for(lost), strict=True)
        return [(ref, step is None or self._refs.get(ref.commit, 0) >= anchor.number) for ref, step in steps]


def _alarms(anchor: Anchor) -> list[tuple[str | None, Loss]]:
    return [(each.path, each.loss) for each in anchor.findings if each.loss and each.kind.verdict is Verdict.DIVERGED]


def _lost_paths(anchor: Anchor) -> list[str]:
    alarms = _alarms(anchor)
    paths = [path for path, _ in alarms if path]
    if anchor.post and anchor.post.lost:
        paths += anchor.post.lost
    elif any(loss.files and not path for path, loss in alarms):  # An earlier release only counted the rest.
        paths += {change.path for change in anchor.changes if not change.outside}.difference(paths)
    return paths


def _are_back(anchor: Anchor, restored: _Restored) -> Iterator[bool]:
    before = {change.path: change.before for change in sorted(anchor.changes, key=lambda each: not each.outside)}
    for path in _lost_paths(anchor):
        # A repository is back with its HEAD, and a database with its log.
        files = [each for each in (path, f"{path}/HEAD", f"{path}-wal") if each in before and before[each].exists]
        yield bool(files) and all(restored.has_file(anchor.number, each, before[each]) for each in files)
    yield from (is_back for _, is_back in restored.refs_of(anchor))
