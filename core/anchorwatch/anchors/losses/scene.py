"""All that is known of one action's changes, as it stood when the action ended. Judging it needs no lock."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from anchorwatch.anchors.deed import Deed
from anchorwatch.anchors.losses.databases import Database
from anchorwatch.anchors.losses.ownership import Contribution
from anchorwatch.anchors.losses.rewrites import Lines
from anchorwatch.anchors.losses.survival import Survival
from anchorwatch.model.records import Change, Owner
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_folder import GitSnapshot
from anchorwatch.workspace.refs import Refs


class Suspect(NamedTuple):
    """A change to a file that had content."""

    change: Change
    holders: list[Contribution]
    goes_back: bool = False
    """The new content is one that the session had replaced."""
    database: Database | None = None
    """Set if the file may be one."""


class RefChange(NamedTuple):
    repository: Repository
    before: Refs
    after: Refs
    snapshot: GitSnapshot | None = None


class RemovedRepository(NamedTuple):
    folder: str
    is_own: bool
    snapshot: GitSnapshot | None = None
    """None while its removal is only foreseen."""


@dataclass
class Scene:
    actor: str
    """The tool's name, or "the command"."""
    deed: Deed
    survival: Survival
    suspects: list[Suspect]
    refs: Sequence[RefChange] = ()
    repositories: Sequence[RemovedRepository] = ()
    has_failed: bool = False
    unsure: dict[str, str] = field(default_factory=dict)
    """By path: why someone else may have made the change."""

    @property
    def is_empty(self) -> bool:
        return not (self.suspects or self.refs or self.repositories)


class Harm(Enum):
    DELETED = auto()
    EMPTIED = auto()
    REVERTED = auto()
    REPLACED = auto()
    ROWS_GONE = auto()
    ELIDED = auto()
    GARBLED = auto()
    CUT_OFF = auto()

    @property
    def is_gutting(self) -> bool:
        """The file is still there, with its content gone by accident. That counts even if git has it."""
        return self in (Harm.ELIDED, Harm.GARBLED, Harm.CUT_OFF)


@dataclass(frozen=True)
class Removal:
    """Content that is now nowhere its owner would find it."""

    change: Change
    harm: Harm
    taken: Sequence[Contribution]
    """Whose work went."""
    lines: Lines = frozenset()
    """Empty if it was not text, or was not kept."""
    count: int = 0
    """Of lines, or of rows."""
    detail: tuple[str, ...] = ()
    """The line that stands in for the content, or the tables that lost their rows."""
    is_tracked: bool = False

    @property
    def others(self) -> list[Contribution]:
        return [work for work in self.taken if work.whose is not Owner.OWN]

    @property
    def whose(self) -> Owner:
        return self.others[-1].whose if self.others else Owner.OWN
