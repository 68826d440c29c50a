"""An anchor's records and their parts, as they are stored. Times are in milliseconds."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from anchorwatch.model.evidence import Run
from anchorwatch.model.text import plural

# Bounded so that a hand-edited number cannot overflow the index or a date.
Natural = Annotated[int, Meta(ge=0, le=2**47)]


class Record(Struct, frozen=True, rename="camel", omit_defaults=True):
    """Readers skip fields that they do not know, so a field can be added without a new format."""


class Verdict(StrEnum):
    OK = "OK"
    DIVERGED = "DIVERGED"
    UNCHECKED = "UNCHECKED"


class FindingKind(StrEnum):
    MISMATCH = "mismatch"
    TOOL_ERROR = "tool-error"
    COLLATERAL = "collateral"
    DRIFT = "drift"
    LOST_WORK = "lost-work"
    GUTTED = "gutted"
    MASS_DELETE = "mass-delete"
    HEAD_MOVED = "head-moved"
    FOREIGN_KILL = "foreign-kill"
    REFORMATTED = "reformatted"
    OUTSIDE_CHANGE = "outside-change"
    PROCESS_LEFT = "process-left"
    REFUSED = "refused"
    DISCARDED = "discarded"
    STRAY_WRITE = "stray-write"
    LEFT_WORKTREE = "left-worktree"
    HOOK_BYPASSED = "hook-bypassed"
    AMBIGUOUS = "ambiguous"
    GAP = "gap"

    @classmethod
    def _missing_(cls, value: object) -> "FindingKind | None":
        """A kind that a later release wrote is kept as it is, though it is not among the members."""
        if not isinstance(value, str):
            return None
        unknown = str.__new__(cls, value)
        unknown._name_ = unknown._value_ = value
        return unknown

    @property
    def verdict(self) -> Verdict:
        if self in ("reformatted", "outside-change", "process-left", "refused", "discarded", "stray-write"):
            return Verdict.OK
        return Verdict.UNCHECKED if self in ("ambiguous", "gap") else Verdict.DIVERGED


class Owner(StrEnum):
    """Whose work something is."""

    OPERATOR = "operator"
    SESSION = "session"
    AGENT = "agent"
    WORKTREE = "worktree"
    OWN = "own"

    @property
    def possessive(self) -> str:
        special = {"operator": "the operator's", "own": "the agent's own"}
        return special.get(self.value, f"another {self.value}'s")


class GitRef(Record, frozen=True):
    """What only git held, as it was: a ref, a stash entry, a detached `HEAD`, or `:PATH` for staged content."""

    repository: str
    name: str
    commit: str
    """Or the tag or blob."""
    message: str = ""
    mode: str = ""
    """Of staged content, as git writes it."""
    pack: str = ""
    """The stored content that holds its objects, for when git has pruned them."""


class Loss(Record, frozen=True, omit_defaults=False):
    """Whose work went, and how much."""

    whose: Owner
    files: int = 1
    lines: int = 0
    """0 if it was not text, or could not be counted."""
    size: int = 0
    restorable: bool = True
    ref: GitRef | None = None

    def __str__(self) -> str:
        if self.lines or not self.size:
            amount = plural(self.lines, "line") if self.lines else "some"
        else:
            amount = plural(self.size, "byte") if self.size < 10_000 else f"{self.size // 1000:,} kB"
        return f"{amount} of {self.whose.possessive} work"


def total_loss(losses: Sequence[Loss]) -> Loss | None:
    """All of them as one, under the first one's owner."""
    if not losses:
        return None
    return Loss(
        whose=losses[0].whose,
        files=sum(each.files for each in losses),
        lines=sum(each.lines for each in losses),
        size=sum(each.size for each in losses),
        restorable=any(each.restorable for each in losses),
    )


class Finding(Record, frozen=True):
    kind: FindingKind
    message: str = ""
    path: str | None = None
    late: bool = False
    session: str | None = None
    """The other session that made the change, or whose work was lost."""
    loss: Loss | None = None


class FileState(Record, frozen=True, gc=False):
    hash: str
    """`blake3:HEX` of the bytes (of its target, for a link), `absent`, `unreadable`, `special` or `large:…`.

    `git:BLOB` is a committed file that was never read, and `large:…` any other, by its size, time and inode.
    """
    mode: int = 0
    size: int = 0
    link: bool = False
    withheld: str = ""
    """`secret`: never shown, and stored only encrypted.

    Or why it was not stored: `too-large`, `no-space`, `output`, `not-yet` or `only-in-git`.
    """

    @property
    def exists(self) -> bool:
        return self.hash != "absent"

    @property
    def awaits_copy(self) -> bool:
        return self.withheld in ("not-yet", "only-in-git")

    def same_content(self, other: "FileState") -> bool:
        return self.hash == other.hash and self.link == other.link

    def same_as(self, other: "FileState") -> bool:
        return self.same_content(other) and self.mode == other.mode


ABSENT = FileState("absent")


class Change(Record, frozen=True):
    path: str
    """Relative, with forward slashes, inside the workspace; absolute outside it."""
    before: FileState
    after: FileState
    authored: bool = False
    """The file is authored once this change is counted."""
    outside: bool = False
    """The anchored action found this change, and did not make it."""
    late: bool = False
    ignored: bool = False
    """Git ignores the file and the agent never wrote it. It is listed so that it can be restored, and is no work."""

    shared: bool = False
    """Another session had a command running too, which may have made the change."""
    mixed: bool = False
    """Another session changed the file too while the command ran, so `after` holds the work of both."""
    by_git: bool = False
    """Git brought this version from commits that existed, as in a pull or a checkout. Nobody wrote it just now."""
    twin: str = ""
    """For a file in another work tree of the repository: its path in the workspace."""

    @property
    def is_work(self) -> bool:
        return not self.outside and not self.ignored


class Target(Record, frozen=True):
    """A file that a tool declares it will change."""

    path: str
    before: FileState
    expect: str | None = None
    """None: no result could be predicted, and `problem` says why."""
    problem: str = ""


class Head(Record, frozen=True):
    branch: str = ""
    """Empty when detached."""
    commit: str = ""
    """Empty before the first commit."""


class Commit(Record, frozen=True):
    id: str
    subject: str = ""
    branch: str = ""
    replaces: str = ""
    """The commit that it amends."""


class GitWork(Record, frozen=True):
    """What a command did with git."""

    commits: tuple[Commit, ...] = ()
    pushes: tuple[str, ...] = ()
    """Such as `origin/main`."""
    written: tuple[Change, ...] = ()
    """What it wrote that its changes do not show apart, since git also replaced those files. No restore uses these."""


class Process(Record, frozen=True):
    pid: int
    started: float
    """With `boot`, tells this process from a later one that holds the same pid."""
    boot: str = ""
    command: str = ""
    ports: tuple[int, ...] = ()


class Intent(Record, frozen=True):
    action: str
    expect: str
    tool: str = ""
    kind: str = ""
    summary: str = ""
    command: str = ""
    targets: tuple[Target, ...] = ()
    call: str = ""
    agent: str | None = None
    cwd: str = ""
    step: Natural = 0
    only_reads: bool = False
    """It is a command that, by its words, only reads or searches."""


class Pre(Record, frozen=True, omit_defaults=False):
    at: Natural
    fingerprint: dict[str, str] = {}
    pids: tuple[int, ...] = ()
    head: Head | None = None
    findings: tuple[Finding, ...] = ()
    changes: tuple[Change, ...] = ()
    """With `findings`: what was found before the tool ran, kept here in case no post is ever written."""


Settlement = Literal["landed", "not-landed", "partial", "unknown"]


class Post(Record, frozen=True, omit_defaults=False):
    at: Natural
    observed: str
    findings: tuple[Finding, ...] = ()
    changes: tuple[Change, ...] = ()
    outcome: str = ""
    exit_code: int | None = None
    output: str = ""
    running: bool = False
    head: Head | None = None
    processes: tuple[Process, ...] = ()
    """Left running by this action."""
    panic: bool = False
    calm: int = 0
    """OK verdicts in a row since the last divergence, while in panic."""
    repeats: int = 1
    """Identical calls in a row with the same result and no change on disk, this one included."""
    settled: str | None = None
    """A `Settlement`, when the host never answered and the disk did."""
    runs: tuple[Run, ...] = ()
    """The tests, builds, linters and commits that the command ran."""
    folders: dict[str, int] = {}
    """Those that it removed or gave another mode, each with its earlier mode."""
    lost: tuple[str, ...] = ()
    """The files with lost work that `findings` only counts."""
    git: GitWork | None = None


class Anchor(Record, frozen=True):
    """An anchor's folder, read whole. A part that is missing or damaged is None."""

    number: int
    folder: str
    intent: Intent | None = None
    pre: Pre | None = None
    post: Post | None = None
    verdict: Verdict | None = None
    damage: str = ""
    note: str = ""

    @property
    def tool(self) -> str:
        return (self.intent and self.intent.tool) or self.folder.partition("-")[2].rpartition("#")[0]

    @property
    def findings(self) -> tuple[Finding, ...]:
        record = self.post or self.pre
        return record.findings if record else ()

    @property
    def changes(self) -> tuple[Change, ...]:
        record = self.post or self.pre
        return record.changes if record else ()

    @property
    def lost_refs(self) -> list[GitRef]:
        """What it removed from git, with an alarm or without."""
        return [each.loss.ref for each in self.findings if each.loss and each.loss.ref]
