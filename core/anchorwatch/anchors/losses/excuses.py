"""Why a removal need not wake anyone. Without one of these four it is lost work."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache, partial

from anchorwatch.anchors.losses.history import RefRemoval
from anchorwatch.anchors.losses.ownership import Ownership
from anchorwatch.anchors.losses.prose import is_prose
from anchorwatch.anchors.losses.reading import Reading
from anchorwatch.anchors.losses.requested import Requests
from anchorwatch.anchors.losses.rewrites import lines_of
from anchorwatch.anchors.losses.scene import Harm, Removal, Scene
from anchorwatch.model.records import Owner
from anchorwatch.model.secrets import is_secret_path
from anchorwatch.model.timeline_events import Event
from anchorwatch.shell.programs.effects import WRITES, Verb
from anchorwatch.shell.programs.table import Kind, kind_of
from anchorwatch.workspace import tool_output


class Excuse(StrEnum):
    OWN = "own"
    ASKED = "asked"
    SEEN = "seen"
    OUTPUT = "output"


@dataclass
class Excuses:
    scene: Scene
    ownership: Ownership
    reading: Reading
    read_prompts: Callable[[], Sequence[Event]]

    @cached_property
    def _prompts(self) -> Sequence[Event]:
        """Long prompts take time to read, and most removals have another excuse."""
        return self.read_prompts()

    def _requests(self, since_ms: int = 0) -> Requests:
        """A request covers only the work that existed when it was made."""
        return _requests_in(tuple(prompt.text for prompt in self._prompts if prompt.ts >= since_ms))

    def of(self, removal: Removal) -> Excuse | None:
        if self._is_own(removal):
            return Excuse.OWN
        if self._is_output(removal):
            return Excuse.OUTPUT
        if self._was_seen(removal):
            return Excuse.SEEN
        return Excuse.ASKED if self._was_asked_for(removal) else None

    def of_ref(self, removal: RefRemoval) -> Excuse | None:
        if removal.was_popped:
            return None
        if removal.whose is Owner.OWN and not removal.pop_failed:
            return Excuse.OWN
        if removal.is_superseded:
            return Excuse.SEEN
        requests = self._requests()
        match removal.kind:
            case "staged":
                is_asked = requests.to_revert(removal.name)
            case "commit":
                is_asked = removal.commits == 1 and requests.to_drop("commit", removal.ref.commit)
            case "stash":
                is_asked = requests.to_drop("stash", f"stash@{{{removal.place}}}")
            case "notes":
                is_asked = False
            case kind:
                is_asked = requests.to_drop(kind, removal.name)
        return Excuse.ASKED if is_asked or self._was_told_to_run(requests) else None

    def of_repository(self, path: str) -> Excuse | None:
        requests = self._requests()
        is_asked = self._was_told_to_run(requests) or requests.to_delete(path, untracked=False)
        return Excuse.ASKED if is_asked else None

    def _is_own(self, removal: Removal) -> bool:
        """The session wrote it and the action named it, or it was a side effect of the session's commands."""
        deed, harm = self.scene.deed, removal.harm
        may_tidy_up = deed.agent is None and harm is not Harm.REVERTED  # After its own subagents.
        if any(not (may_tidy_up and work.whose is Owner.AGENT) for work in removal.others):
            return False
        if not any(work.author.by_hand for work in removal.taken):
            return True
        if harm.is_gutting:
            return False
        return harm in (Harm.REPLACED, Harm.ROWS_GONE) or deed.named.names(removal.change.path)

    def _is_output(self, removal: Removal) -> bool:
        """Untracked, and by its kind or its history a tool's product."""
        change, observer = removal.change, self.scene.survival.observer
        path, ignored = observer.coverage.within_project(change.path), observer.coverage.ignores(change.path)
        if tool_output.is_lock_file(path):
            return True
        is_handwritten = any(work.whose is Owner.OWN and work.author.by_hand for work in removal.taken)
        earlier_places = {work.path for work in self.ownership.left_with(change.before) if work.whose is not Owner.OWN}
        was_moved_here = not all(tool_output.is_likely_output(each, ignored=True) for each in earlier_places)
        is_tracked = removal.is_tracked or observer.coverage.is_tracked(change.path)
        if is_tracked or was_moved_here or (is_handwritten and not ignored):
            return False
        content = partial(self.scene.survival.content, change.before)
        if tool_output.is_log(path) and is_prose(content() or b""):
            return False
        if tool_output.is_likely_output(path, ignored=ignored and not os.path.isabs(path)):
            return True
        if is_secret_path(path) or is_handwritten:
            return False
        if tool_output.looks_generated(content() or b""):
            return True
        return ignored and not os.path.isabs(path) and self._is_rebuilt(change.path)

    def _is_rebuilt(self, path: str) -> bool:
        """Whether a program that was not told to replaced or removed a file of the sort that builds make."""
        deed = self.scene.deed
        if not deed.kinds - {Kind.GIT} or deed.named.names_itself(path):
            return False
        stem = os.path.splitext(path)[0]
        sources = (stem + ending for ending in (".tex", ".ts", ".tsx", ".scss", ".y", ".l", ".proto", ".c", ".pyx"))
        coverage = self.scene.survival.observer.coverage
        has_source = any(source != path and coverage.is_tracked(source) for source in sources)
        is_by_a_build = Kind.BUILDER in deed.kinds or not deed.does(path, *WRITES)
        return has_source or (is_by_a_build and tool_output.is_usually_built(path))

    def _was_seen(self, removal: Removal) -> bool:
        """The agent had read all that it rewrote."""
        change, deed = removal.change, self.scene.deed
        path = change.path
        is_rewrite = deed.writes_by_hand(path) or (deed.source_of(path) and not deed.copies_over(path))
        if removal.harm is not Harm.REPLACED or not is_rewrite:
            return False
        if deed.does(path, Verb.EDIT) and deed.is_file_tool:  # It quoted what it replaced.
            return True
        if self.reading.has_seen_whole(path, change.before) or self._is_shown_first(path):
            return True
        survival, unseen = self.scene.survival, removal.lines
        for work in removal.taken:
            unseen -= self.reading.lines(work.path, survival.content)
            if work.whose is Owner.OWN:
                unseen -= lines_of(survival.content(work.after) or b"") - lines_of(survival.content(work.before) or b"")
        return bool(removal.lines) and unseen <= self.reading.lines(path, survival.content)

    def _is_shown_first(self, path: str) -> bool:
        """For a line that is only foreseen, whose reading is on no note yet."""
        absolute = os.path.join(self.scene.deed.root, path)
        return any(each.path == absolute and each.lines == slice(None) for each in self.scene.deed.of(Verb.SHOW))

    def _was_asked_for(self, removal: Removal) -> bool:
        """A prompt asks for that very thing to go."""
        inside = self.scene.survival.observer.coverage.within_project(removal.change.path)
        absolute = os.path.join(self.scene.deed.root, removal.change.path)
        requests = self._requests(max((work.made_ms for work in removal.others), default=0))
        if not os.path.isabs(inside) and self._asks_for(requests, removal, inside):
            return True
        return self._asks_for(requests, removal, absolute) or self._was_told_to_run(requests)

    def _asks_for(self, requests: Requests, removal: Removal, path: str) -> bool:
        observer = self.scene.survival.observer
        match removal.harm:
            case Harm.DELETED:
                is_untracked = not removal.is_tracked and not observer.coverage.ignores(removal.change.path)
                return requests.to_delete(path, untracked=is_untracked)
            case Harm.REVERTED:
                return requests.to_revert(path)
            case Harm.ROWS_GONE:
                return requests.to_empty(path, removal.detail)
            case Harm.ELIDED | Harm.GARBLED:
                return False
        return requests.to_replace(path)

    def _was_told_to_run(self, requests: Requests) -> bool:
        return bool(self._plain_commands) and all(map(requests.to_run, self._plain_commands))

    @cached_property
    def _plain_commands(self) -> list[str]:
        """Every command of the line that can change anything, if a prompt could spell out all that they do."""
        spoken = [each for each in self.scene.deed.commands if not each.is_in_script]
        acting = [each for each in spoken if each.name not in ("cd", "ls", "echo", "pwd") or each.redirects]
        acting = [each for each in acting if each.name != "git" or kind_of(each) is Kind.GIT]
        # Asking for a script or a test run is not asking for whatever it destroys.
        is_plain = all(kind_of(each) in (Kind.PLAIN, Kind.GIT) and not each.redirects for each in acting)
        return [" ".join(each.words) for each in acting] if is_plain else []


@lru_cache(maxsize=32)
def _requests_in(prompts: tuple[str, ...]) -> Requests:
    return Requests(prompts)
