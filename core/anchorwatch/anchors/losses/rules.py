"""Which of an action's changes lose work, and whose. Nothing here writes, so the changes may be foreseen ones."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from anchorwatch.analysis import requests, rewrites
from anchorwatch.analysis.regenerable import is_tool_file, is_usual_output, looks_generated
from anchorwatch.analysis.rewrites import Lines, lines_of
from anchorwatch.analysis.secrets import is_secret_path
from anchorwatch.anchors.losses.deed import Deed
from anchorwatch.anchors.losses.effects import Verb
from anchorwatch.anchors.losses.ownership import Contribution, Ownership
from anchorwatch.anchors.losses.survival import Survival, is_version_of
from anchorwatch.model.records import Change, FileState, Owner
from anchorwatch.store.diffs import stored_only_layout
from anchorwatch.workspace.observer import Observer

_BLANK_BYTES = 8
_SPACE_AND_BYTE_ORDER_MARKS = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"


class Harm(Enum):
    DELETED = auto()
    EMPTIED = auto()
    REVERTED = auto()
    REPLACED = auto()
    OVERWRITTEN_UNREAD = auto()


@dataclass(frozen=True)
class FileLoss:
    change: Change
    harm: Harm
    whose: Owner
    lines: int
    """How many lines are nowhere else. 0 if the content is not text, or was not kept."""
    on_purpose: bool = False
    """The agent's own work, which its words named."""


@dataclass
class _Suspect:
    change: Change
    others: list[Contribution]
    harm: Harm | None = None
    saved: list[bytes] = field(default_factory=list)
    """Its versions in git."""


@dataclass
class LossRules:
    deed: Deed
    ownership: Ownership
    survival: Survival
    prompts: Callable[[], Sequence[str]]
    earlier_hashes: Callable[[str], set[str]]
    """The contents that the session has seen a file have."""
    displaced: list[tuple[FileState, list[Contribution]]] = field(default_factory=list)
    """Filled in by `losses`: others' work that was spared only because a copy of it exists."""

    @property
    def _observer(self) -> Observer:
        return self.survival.observer

    def losses(self, changes: Sequence[Change]) -> list[FileLoss]:
        """`authored` is as it stood before the action. Raises OutOfTime."""
        suspects = self._not_in_git(list(self._suspects(changes)), self.survival.committed)
        for suspect in suspects:
            suspect.harm = self._harm(suspect)
        suspects = [each for each in suspects if each.harm]
        if suspects:
            suspects = self._not_in_git(suspects, self.survival.in_git)
        elsewhere = self.survival.at_other_paths([each.change.before for each in suspects]) if suspects else set()
        moved = {self.deed.source_of(each.path) for each in changes if each.after.size and not each.before.exists}
        losses = []
        for suspect in suspects:
            path, before = suspect.change.path, suspect.change.before
            if before.hash in elsewhere or path in moved or self.survival.was_copied(path, before):
                self.displaced.append((before, suspect.others))
            elif not self._is_tools_output(suspect) and (loss := self._others_loss(suspect) or self._own_loss(suspect)):
                losses.append(loss)
        return losses

    def _suspects(self, changes: Sequence[Change]) -> Iterator[_Suspect]:
        """The changes that may lose something, by what can be told without asking git."""
        for change in changes:
            path, before = change.path, change.before
            is_rewrite = self.deed.is_file_tool and change.after.exists
            if is_rewrite and not self.ownership.others_work(path, before, self.deed.agent):
                continue  # The commonest action of all, so it ends first.
            if self._is_blank(before) or before.link or before.same_content(change.after) or path in self.deed.safe:
                continue
            if change.after.hash == "unreadable" or self._is_regenerable(change) or self._is_ordinary_edit(change):
                continue
            others = self.ownership.others_work(path, before, self.deed.agent)
            is_swept_away = not change.after.exists and self.deed.destroys(path) and not self.deed.named.names(path)
            if others or change.authored or is_swept_away:
                yield _Suspect(change, others)

    def _is_regenerable(self, change: Change) -> bool:
        is_protected = self._is_handwritten(change) and not self._observer.ignores(change.path)
        return is_tool_file(os.path.basename(change.path)) or (
            not is_protected and self._observer.is_regenerable(change.path)
        )

    def _is_handwritten(self, change: Change) -> bool:
        return change.authored and change.path not in self.deed.outputs

    def _is_ordinary_edit(self, change: Change) -> bool:
        deed, path = self.deed, change.path
        only_formats = (
            deed.effects.formats
            and not deed.effects.git_in
            and not deed.destroys(path)
            and not deed.does(path, Verb.OVERWRITE)
        )
        is_edit = deed.only_edits(path) or only_formats or deed.is_informed_rewrite(path, self.ownership)
        return is_edit and not self._is_blank(change.after)

    def _is_blank(self, state: FileState) -> bool:
        content = self._observer.content(state) if 0 < state.size < _BLANK_BYTES else None
        return not state.size or (content is not None and not content.strip(_SPACE_AND_BYTE_ORDER_MARKS))

    def _not_in_git(
        self, suspects: list[_Suspect], ask: Callable[[set[str]], dict[str, list[bytes]]]
    ) -> list[_Suspect]:
        asked = [(each, {each.change.path, *(work.path for work in each.others)}) for each in suspects]
        versions = ask({path for _, paths in asked for path in paths})
        for suspect, paths in asked:
            suspect.saved = [blob for path in paths for blob in versions.get(path, ())]
        return [each for each in suspects if not any(is_version_of(blob, each.change.before) for blob in each.saved)]

    def _harm(self, suspect: _Suspect) -> Harm | None:
        change, deed = suspect.change, self.deed
        path = change.path
        if not change.after.exists:
            return Harm.DELETED
        if self._is_blank(change.after):
            return Harm.EMPTIED
        if not deed.is_file_tool and self._is_reverted(suspect):
            return Harm.REVERTED
        if not suspect.others:
            return None
        if deed.does(path, Verb.OVERWRITE, Verb.COMPOSE) and not self.ownership.has_seen(path):
            only_layout = stored_only_layout(self._observer.copier.contents, path, change.before, change.after)
            return None if only_layout else Harm.OVERWRITTEN_UNREAD
        return Harm.REPLACED if self._is_replaced(change) else None

    def _is_reverted(self, suspect: _Suspect) -> bool:
        change = suspect.change
        goes_back = (
            self.deed.does(change.path, Verb.DISCARD)
            or any(is_version_of(blob, change.after) for blob in suspect.saved)
            or (change.authored and change.after.hash in self.earlier_hashes(change.path))
        )
        contents = self._observer.copier.contents
        return goes_back and not stored_only_layout(contents, change.path, change.before, change.after)

    def _is_replaced(self, change: Change) -> bool:
        """Whether the new content is another file altogether, and not an edit of the old."""
        if self.deed.copies_over(change.path) or self.deed.does(change.path, Verb.DELETE, Verb.EMPTY):
            return True
        before, after = self._observer.content(change.before), self._observer.content(change.after)
        if before is None or after is None:
            return 10 * change.after.size < change.before.size
        if rewrites.is_binary(before):
            return self.deed.does(change.path, Verb.OVERWRITE) or rewrites.is_new_database(before, after)
        if is_secret_path(change.path):  # A template has the same names, and none of the values.
            settings = _settings(lines_of(before))
            gone = settings - lines_of(after)
            return len(gone) > 1 or 2 * len(gone) >= len(settings)
        return rewrites.shares_little(before, after)

    def _is_tools_output(self, suspect: _Suspect) -> bool:
        """By its content or by what removed it, where its name alone does not tell."""
        change, deed = suspect.change, self.deed
        path, ignored = self._observer.within_project(change.path), self._observer.ignores(change.path)
        is_handwritten = self._is_handwritten(change)
        if is_handwritten and not ignored:
            return False
        if not is_secret_path(path) and looks_generated(self._observer.content(change.before) or b""):
            return True
        if deed.effects.cleans_build and not suspect.saved and (not suspect.others or is_usual_output(path)):
            return True
        by_a_program = not deed.does(change.path, *Verb) and not os.path.isabs(path)
        return ignored and by_a_program and not is_handwritten and is_usual_output(path)

    def _others_loss(self, suspect: _Suspect) -> FileLoss | None:
        change, harm = suspect.change, suspect.harm
        assert harm
        others = suspect.others
        if self.deed.agent is None and harm is not Harm.REVERTED:  # It may tidy up after its own subagents.
            others = [each for each in others if each.whose is not Owner.AGENT]
        if not others or self._was_asked_for(change.path, harm):
            return None
        before = self._observer.content(change.before)
        if before is None or rewrites.is_binary(before):
            return FileLoss(change, harm, others[-1].whose, lines=0)
        saved = frozenset().union(*map(lines_of, suspect.saved))
        held = lines_of(before) - saved
        for work in reversed(others):
            lines = self._lines_added(work) & held
            if missing := self._missing(change, lines, harm):
                everyones = frozenset().union(*map(self._lines_added, others)) & held
                return FileLoss(change, harm, work.whose, len(self._missing(change, everyones, harm) or missing))
        first, last = others[0], others[-1]
        is_their_file = not first.before.exists and not suspect.saved  # However much of it the agent has rewritten.
        if is_their_file and harm in (Harm.DELETED, Harm.EMPTIED) and (missing := self._missing(change, held, harm)):
            return FileLoss(change, harm, first.whose, len(missing))
        if harm is Harm.REVERTED and not held and last.after.same_content(change.before):
            # Their edit added no line: it removed or moved some.
            removed = lines_of(self._observer.content(change.after) or b"") - lines_of(before)
            in_patch = {b"-" + line for line in removed} & self.survival.lines_in_recent_files(but=change.path)
            return None if in_patch else FileLoss(change, harm, last.whose, len(removed) or 1)
        return None

    def _lines_added(self, work: Contribution) -> Lines:
        if stored_only_layout(self._observer.copier.contents, work.path, work.before, work.after):
            return frozenset()
        before, after = (self._observer.content(state) or b"" for state in (work.before, work.after))
        return lines_of(after) - lines_of(before)

    def _missing(self, change: Change, lines: Lines, harm: Harm) -> Lines:
        """Those of the lines that are gone, unless so many remain that they were edited or moved."""
        kept = lines_of(self._observer.content(change.after) or b"")
        if not (missing := lines - kept):
            return missing
        each_line_counts = harm is Harm.REVERTED or is_secret_path(change.path) or self.deed.copies_over(change.path)
        if not each_line_counts and 2 * len(missing) < len(lines):
            return frozenset()
        moved = missing & self.survival.lines_in_recent_files(but=change.path)
        return frozenset() if 4 * sum(map(len, moved)) >= 3 * sum(map(len, missing)) else missing - moved

    def _was_asked_for(self, path: str, harm: Harm) -> bool:
        prompts = self.prompts()
        if harm is not Harm.DELETED:
            return requests.asks_to_replace(prompts, path)
        is_plain = self.deed.does(path, Verb.DELETE) and self.deed.named.names_itself(path)
        if is_plain and requests.names_file(prompts, path):
            return True
        return requests.asks_to_remove(prompts, self._observer.within_project(path).split("/"))

    def _own_loss(self, suspect: _Suspect) -> FileLoss | None:
        change, harm = suspect.change, suspect.harm
        if harm not in (Harm.DELETED, Harm.REVERTED) or (suspect.others and not change.authored):
            return None
        before = self._observer.content(change.before) or b""
        lines = lines_of(b"" if rewrites.is_binary(before) else before).difference(*map(lines_of, suspect.saved))
        if lines and any(effect.verb is Verb.OVERWRITE for effect in self.survival.written):
            patches = self.survival.lines_in_recent_files(but=change.path)
            if all(b"+" + line in patches for line in lines):
                return None
        return FileLoss(change, harm, Owner.OWN, len(lines), on_purpose=self.deed.named.names(change.path))


def _settings(lines: Lines) -> Lines:
    return frozenset(line for line in lines if not line.startswith(b"#"))
