"""What the timelines of a lineage say about the task: what was asked, what changed, what was accepted."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from anchorwatch.ledger.ledger import Ledger, hash_on_disk
from anchorwatch.ledger.rounds.records import FlaggedTest
from anchorwatch.ledger.verifying.starting_files import changed_since_start
from anchorwatch.ledger.verifying.worktree_changes import changed_in_worktree
from anchorwatch.ledger.weakening.flags import Versions
from anchorwatch.model.event_data import AcceptanceData
from anchorwatch.model.launch import working_folder
from anchorwatch.model.records import FileState
from anchorwatch.model.secrets import mask
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.diffs import stored_content
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_inside
from anchorwatch.workspace.tool_output import is_dependency, is_likely_output

_MAX_TEST_FILE = 4 * 1024 * 1024


class Task:
    """As it stands when it is made."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._workspace = ledger, ledger.log.workspace
        self.prompts: list[str] = []
        self.first_states: dict[str, FileState] = {}
        """Each file that is known to have changed, as it was before the first change."""
        self.authored: set[str] = set()
        self.accepted: set[str] = set()
        self._first_commit = ""
        for log in ledger.lineage():
            self.last_anchor = log.summary().last_anchor
            self.prompts += [event.text for event in log.timeline.events(EventKind.PROMPT, EventKind.SAID)]
            for event in log.timeline.events(EventKind.ACCEPTED):
                self.accepted.update(AcceptanceData.of(event).tests)
            for event in log.timeline.events(EventKind.STARTED):
                self._first_commit = self._first_commit or (event.head.commit if event.head else "")
            for file in log.timeline.files():
                self.first_states.setdefault(file.path, file.first)
                if file.authored:
                    self.authored.add(file.path)
            self.first_states = changed_since_start(log) | self.first_states

    def newly_authored(self) -> dict[str, str]:
        """The present hashes of the files authored since the last verified round."""
        paths = sorted(file.path for file in self._ledger.touched_files() if file.path in self.authored)
        return {path: hash_on_disk(self._workspace, path) for path in paths}

    def versions(self, is_wanted: Callable[[str], bool]) -> dict[str, Versions]:
        """The wanted files that have changed, as they were when the task began and as they are."""
        files: dict[str, Versions] = {}
        for path, first in self.first_states.items():
            is_output = path not in self.authored and is_likely_output(path, ignored=False)
            if is_inside(path) and not (is_dependency(path) or is_output) and is_wanted(path):
                state, content = read_file(self._workspace, path, _MAX_TEST_FILE)
                if not state.same_content(first):
                    files[path] = stored_content(self._ledger.log.contents, first), content if state.exists else b""
        if self._first_commit and (evicted := [path for path, (old, _) in files.items() if old is None]):
            for path, content in Repository(self._workspace).blobs(self._first_commit, evicted).items():
                files[path] = content, files[path][1]
        if (folder := working_folder(self._ledger.log.info)) != self._workspace:
            files |= changed_in_worktree(folder, self._first_commit, is_wanted, _MAX_TEST_FILE)
        return files

    def as_raised(self, flags: Iterable[FlaggedTest]) -> tuple[FlaggedTest, ...]:
        """Masked, and marked where the operator has accepted them."""
        masked = (replace(flag, detail=mask(flag.detail)) for flag in flags)
        return tuple(replace(flag, accepted=flag.key in self.accepted) for flag in masked)
