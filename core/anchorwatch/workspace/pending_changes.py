"""The changes that one session has not yet accounted for."""

from typing import NamedTuple

from anchorwatch.model.records import FileState


class Noticed(NamedTuple):
    before: FileState
    after: FileState
    changed_ns: int = 0
    """The file's own change time; 0 if it is gone."""
    late: bool = False
    """A look that should have seen this change came and went."""

    def then(self, later: "Noticed") -> "Noticed":
        return Noticed(self.before, later.after, later.changed_ns, self.late and later.late)


def merge(changes: dict[str, Noticed], path: str, noticed: Noticed) -> None:
    """Add a change to those of the same span. One that was undone again is no change."""
    if earlier := changes.pop(path, None):
        noticed = earlier.then(noticed)
    if not noticed.before.same_as(noticed.after):
        changes[path] = noticed


class PendingChanges:
    def __init__(self) -> None:
        self.is_taken = False
        """Changes were taken from here that may not be on record yet."""
        self.clear()

    def clear(self) -> None:
        self.changes: dict[str, Noticed] = {}
        self.folders: dict[str, int] = {}
        """Those that were removed or given another mode, each with its earlier mode."""
        self.unreadable_folders: list[str] = []
