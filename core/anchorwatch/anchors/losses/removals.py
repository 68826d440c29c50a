"""Listing what an action removed from files: content that is now nowhere its owner would find it."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from anchorwatch.anchors.losses import rewrites
from anchorwatch.anchors.losses.databases import Database, RowCounts
from anchorwatch.anchors.losses.elisions import elision
from anchorwatch.anchors.losses.ownership import Cargo, Contribution, Ownership
from anchorwatch.anchors.losses.rewrites import Lines, lines_of, living_on
from anchorwatch.anchors.losses.scene import Harm, Removal, Scene, Suspect
from anchorwatch.anchors.losses.survival import Saved
from anchorwatch.model.formatting import LARGEST_COMPARED, only_layout
from anchorwatch.model.records import Change, FileState, Owner
from anchorwatch.model.secrets import is_secret_path
from anchorwatch.shell.programs.effects import Verb
from anchorwatch.workspace.fingerprint import LARGEST_READ

_PROSE = (".md", ".markdown", ".rst", ".txt", ".adoc")
_SMALLEST_GUTTED, _FEWEST_LINES_GUTTED = 20, 20
_MOSTLY_MOVED = 0.75
_BLANK_BYTES = 8


class _Versions(NamedTuple):
    old: Lines
    new: Lines
    in_git: Lines


@dataclass
class Removals:
    scene: Scene
    rows: RowCounts
    ownership: Ownership
    is_foreseen: bool
    """Then nothing is remembered."""

    def __iter__(self) -> Iterator[Removal]:
        survival, harmed = self.scene.survival, []
        for suspect in self.scene.suspects:
            if suspect.database and self.rows.is_database(suspect.change.before):
                yield from self._of_database(suspect, suspect.database)
            elif gutting := self._gutting(suspect):
                yield gutting
            elif self._loses_something(suspect.change):
                harmed.append(suspect)
        committed = survival.committed(_contents_of(harmed))
        found = {each.change.path: each for each in harmed if self._removal(each, committed[each.change.path])}
        if not found:
            return
        elsewhere = survival.elsewhere(_contents_of(found.values()))
        in_git = survival.in_git({path: each.change.before for path, each in found.items() if path not in elsewhere})
        moved = {self.scene.deed.source_of(each.path) for each in survival.changes if not each.before.exists}
        for path, suspect in found.items():
            saved = Saved([*committed[path].versions, *in_git[path].versions], in_git[path].is_whole)
            if path in elsewhere or path in moved or saved.is_whole:
                self._spare(suspect)
            elif (removal := self._removal(suspect, saved)) and (rest := self._not_moved(removal)):
                yield self._with_cargo(rest)

    def _spare(self, suspect: Suspect) -> None:
        """Its work is no loss only because a copy exists."""
        before = suspect.change.before
        if not self.is_foreseen:
            self.ownership.spare(before, suspect.holders)
        if archive := self.scene.survival.packed_in.get(before.hash):
            self._load([archive], Cargo(suspect.change, frozenset(), suspect.holders))

    def _load(self, carriers: Iterable[str], cargo: Cargo) -> None:
        if not self.is_foreseen and any(work.whose is not Owner.OWN for work in cargo.holders):
            for carrier in carriers:
                self.ownership.cargo.setdefault(carrier, []).append(cargo)

    def _with_cargo(self, removal: Removal) -> Removal:
        """The agent's own archive or patch is someone else's loss while it has the only copy of their work."""
        carried = self.ownership.cargo.get(os.path.join(self.scene.deed.root, removal.change.path), [])
        files = {each.change.path: each.change.before for each in carried}
        if not files:
            return removal
        survival = self.scene.survival
        safe = survival.elsewhere(files) | {path for path, saved in survival.in_git(files).items() if saved.is_whole}
        gone = (each for each in carried if each.change.path not in safe and not self._is_unpacked(each))
        return replace(removal, taken=[*removal.taken, *(work for each in gone for work in each.holders)])

    def _is_unpacked(self, cargo: Cargo) -> bool:
        """Whether it is in some file again, perhaps edited since."""
        survival, path = self.scene.survival, cargo.change.path
        content = self._content(cargo.change.before)
        if content is None or rewrites.is_binary(content):
            return os.path.lexists(os.path.join(self.scene.deed.root, path))
        lines = cargo.lines or lines_of(content)
        in_place = lines_of(survival.content_at(self.scene.deed.root, path) or b"")
        return _is_mostly_in(lines, in_place | survival.lines_elsewhere(but=""))

    def _content(self, state: FileState) -> bytes | None:
        return self.scene.survival.content(state)

    def _is_blank(self, state: FileState) -> bool:
        content = self._content(state) if 0 < state.size < _BLANK_BYTES else None
        return not state.size or (content is not None and rewrites.is_blank(content))

    def _loses_something(self, change: Change) -> bool:
        """By the two contents alone, without asking git."""
        if self._is_blank(change.before) or change.before.link or change.before.same_content(change.after):
            return False
        if not change.after.exists:
            return True
        before, after = self._content(change.before), self._content(change.after)
        if before is None and change.before.hash.startswith("git:"):  # It was committed, and has a gap of its own.
            return False
        if before is None or after is None:
            return not self._keeps_most(change)
        is_small = max(len(before), len(after)) <= LARGEST_COMPARED
        if after.startswith(before) and not self.scene.deed.kinds:  # Else it may be a revert of a deleted ending.
            return False
        is_edit = self.scene.deed.only_edits(change.path) and 2 * after.count(b"\n") >= before.count(b"\n")
        if is_edit and not self._is_blank(change.after):
            return False
        return not (rewrites.is_same_text(before, after) or (is_small and only_layout(change.path, before, after)))

    def _keeps_most(self, change: Change) -> bool:
        """For files too large to hold in memory, which are stored in chunks."""
        contents = self.scene.survival.observer.copier.contents
        before, after = contents.chunks_of(change.before.hash), contents.chunks_of(change.after.hash)
        if before and after and change.before.size > LARGEST_READ:
            return 2 * len(set(before) & set(after)) > len(set(before))
        start = b""
        with contextlib.suppress(OSError):
            for piece in contents.pieces(change.after.hash):
                if len(start := start + piece) >= min(change.before.size, LARGEST_READ):
                    break
        old = self._content(change.before)
        return old is not None and start.startswith(old)

    def _removal(self, suspect: Suspect, saved: Saved) -> Removal | None:
        if saved.is_whole:
            return None
        change = suspect.change
        harm, is_tracked = self._harm(suspect, saved), bool(saved.versions)
        holders = self._unsaved(suspect.holders, saved)
        before, after = self._content(change.before), self._content(change.after)
        if before is None or rewrites.is_binary(before):
            is_edit = harm is Harm.REPLACED and self._is_binary_edit(change, before, after)
            return None if is_edit else Removal(change, harm, holders, is_tracked=is_tracked)
        old, new, deed = lines_of(before), lines_of(after or b""), self.scene.deed
        in_git = frozenset().union(*map(lines_of, saved.versions))
        gone = old - new - in_git
        is_template = is_secret_path(change.path) and len(gone) > 1  # It has the same names, and none of the values.
        is_another_text = 2 * change.after.size < change.before.size and old.isdisjoint(new)
        if harm is not Harm.REPLACED or deed.overwrites(change.path) or is_template or is_another_text:
            taken = self._wiped(holders, harm, _Versions(old, new, in_git), is_tracked)
        else:
            dropped = (old - new) - living_on(old - new, new - old)
            if not deed.is_meant_for(change.path) and 2 * len(dropped) < len(old):
                return None  # An edit, and as likely a person's as the command's.
            gone &= dropped
            taken = [work for work in holders if _is_mostly_in((self._lines_added(work, old) & old) - in_git, gone)]
        count = len(gone) or len(new - old) or 1
        return Removal(change, harm, taken, gone, count, is_tracked=is_tracked) if taken else None

    def _wiped(self, holders: list[Contribution], harm: Harm, lines: _Versions, is_tracked: bool) -> list[Contribution]:
        """Whose work went, where the file was not edited but done away with, so that each line counts."""
        gone = unexplained = lines.old - lines.new - lines.in_git
        taken = []
        for work in holders:
            added = self._lines_added(work, lines.old) - lines.in_git
            unexplained -= added
            is_their_file = harm in (Harm.DELETED, Harm.EMPTIED) and not work.before.exists and not is_tracked
            is_edited_since = living_on(added - lines.old - lines.new, gone)
            is_undone = harm is Harm.REVERTED and not added and self._is_undone(work, lines.old, lines.new)
            if added & gone or is_edited_since or (is_their_file and gone) or is_undone:
                taken.append(work)
        return taken or (holders[:1] if unexplained else [])

    def _harm(self, suspect: Suspect, saved: Saved) -> Harm:
        after = suspect.change.after
        if not after.exists:
            return Harm.DELETED
        if self._is_blank(after):
            return Harm.EMPTIED
        goes_back = suspect.goes_back or any(self.scene.survival.is_version(blob, after) for blob in saved.versions)
        return Harm.REVERTED if goes_back and not self.scene.deed.is_file_tool else Harm.REPLACED

    def _unsaved(self, holders: list[Contribution], saved: Saved) -> list[Contribution]:
        """The work since the file last was as git has it."""
        for place in reversed(range(len(holders) - 1)):
            if any(self.scene.survival.is_version(blob, holders[place].after) for blob in saved.versions):
                return holders[place + 1 :]
        return holders

    def _lines_added(self, work: Contribution, if_unknown: Lines) -> Lines:
        before, after = self._content(work.before) or b"", self._content(work.after)
        if after is None:
            return if_unknown
        is_small = max(len(before), len(after)) <= LARGEST_COMPARED
        is_layout = before and is_small and only_layout(work.path, before, after)
        return frozenset() if is_layout else lines_of(after) - lines_of(before)

    def _is_undone(self, work: Contribution, old: Lines, new: Lines) -> bool:
        """Whether an edit that added no line, and only removed or moved some, is gone."""
        before, after = self._content(work.before) or b"", self._content(work.after) or b""
        if any(each.before.merging for each in self.scene.refs) or rewrites.has_conflict_markers(after):
            return False  # Git made it, and can again.
        if lines_of(after) != old or (before and only_layout(work.path, before, after)):
            return False
        in_patches = self.scene.survival.lines_elsewhere(but=work.path)
        return not any(b"-" + line in in_patches for line in new - old)

    def _is_binary_edit(self, change: Change, before: bytes | None, after: bytes | None) -> bool:
        if before is None or after is None or self.scene.deed.overwrites(change.path):
            return False
        is_alike = before[:4] == after[:4] and 2 * len(after) >= len(before)
        is_named = self.scene.deed.named.names_itself(change.path)
        return (is_alike and is_named) or rewrites.shares_most_blocks(before, after)

    def _not_moved(self, removal: Removal) -> Removal | None:
        """All of it, unless most of its lines went to other files. Then it is the work that did not go along."""
        if not removal.lines:
            return removal
        path, survival = removal.change.path, self.scene.survival
        moved = removal.lines & survival.lines_elsewhere(but=path)
        if removal.harm is Harm.DELETED and self.scene.deed.does(path, Verb.READ):  # It may have gone through a filter.
            moved |= living_on(removal.lines, survival.lines_just_written())
        if sum(map(len, moved)) < _MOSTLY_MOVED * sum(map(len, removal.lines)):
            return removal
        carriers = survival.files_with(removal.lines, but=path)
        self._load(carriers, Cargo(removal.change, removal.lines, removal.taken))
        before = self._content(removal.change.before) or b""
        left = removal.lines - moved
        left -= living_on(left, frozenset().union(*carriers.values()) - lines_of(before))

        def is_left_behind(work: Contribution) -> bool:
            added = self._lines_added(work, removal.lines) & removal.lines
            return _is_mostly_in(added, left) or rewrites.has_passage(before, added & left)

        taken = list(filter(is_left_behind, removal.taken)) if left else []
        return replace(removal, taken=taken, lines=left, count=len(left)) if taken else None

    def _of_database(self, suspect: Suspect, database: Database) -> Iterator[Removal]:
        change, survival = suspect.change, self.scene.survival
        file = {change.path: change.before}
        if self.rows.is_database(change.after):
            is_new = self.scene.deed.overwrites(change.path) or self.rows.was_made_afresh(change)
            lost = None if is_new else self.rows.rows_lost(database)
            if lost is not None and not lost:
                return
            harm = Harm.REPLACED if lost is None else Harm.ROWS_GONE
        else:
            lost, harm = None, self._harm(suspect, Saved([], False))
        logs = {each.path: each.before for each in database.files[1:-1] if each.before.size}
        is_saved = survival.committed(file)[change.path].is_whole or survival.elsewhere(file)
        if (is_saved or survival.in_git(file)[change.path].is_whole) and self._are_saved(logs):
            self._spare(suspect)
        else:
            yield Removal(change, harm, suspect.holders, count=lost.total() if lost else 0, detail=tuple(lost or ()))

    def _are_saved(self, files: dict[str, FileState]) -> bool:
        missing = {path: files[path] for path in files.keys() - self.scene.survival.elsewhere(files)}
        in_git = self.scene.survival.in_git(missing)
        return all(in_git[path].is_whole for path in missing)

    def _gutting(self, suspect: Suspect) -> Removal | None:
        change, survival = suspect.change, self.scene.survival
        if not change.after.exists or change.after.link or change.before.link or change.before.size < _SMALLEST_GUTTED:
            return None
        before, after = self._content(change.before), self._content(change.after)
        if before is None or after is None:
            return None
        count = 0 if rewrites.is_binary(before) else max(len(before.splitlines()) - len(after.splitlines()), 0)
        detail: tuple[str, ...] = ()
        if rewrites.is_garbled(before, after):
            harm, count = Harm.GARBLED, len(lines_of(before) - lines_of(after))
        elif line := elision(before, after, is_prose=change.path.lower().endswith(_PROSE)):
            harm, detail = Harm.ELIDED, (line,)
        elif self._was_cut_off(change, count):
            harm = Harm.CUT_OFF
        else:
            return None
        if not self.scene.deed.is_file_tool and (after or self.scene.deed.runs_git("checkout", "reset", "merge")):
            file = {change.path: change.after}
            if survival.committed(file)[change.path].is_whole or survival.in_git(file)[change.path].is_whole:
                return None  # Git brought in another version.
        return Removal(change, harm, suspect.holders, count=count, detail=detail)

    def _was_cut_off(self, change: Change, lines: int) -> bool:
        path, deed, has_failed = change.path, self.scene.deed, self.scene.has_failed
        if deed.is_file_tool or deed.does(path, Verb.DELETE) or deed.source_of(path) or deed.empties(path):
            return False
        if change.after.size == 0:
            # A pipe hides the failure, and `sort f > f` has none.
            reads_and_writes = deed.does(path, Verb.READ) and deed.does(path, Verb.OVERWRITE)
            return has_failed or reads_and_writes or lines >= _FEWEST_LINES_GUTTED
        is_deliberate = deed.does(path, Verb.COMPOSE) or deed.only_edits(path)
        return has_failed and not is_deliberate and 10 * change.after.size <= change.before.size


def _is_mostly_in(lines: Lines, others: Lines) -> bool:
    return bool(lines) and 2 * len(lines & others) >= len(lines)


def _contents_of(suspects: Iterable[Suspect]) -> dict[str, FileState]:
    return {each.change.path: each.change.before for each in suspects}
