"""The adoption report. `msgspec.to_builtins` gives its public JSON form."""

from typing import Literal

from msgspec import Struct

from anchorwatch.model.records import Change, Head, Process, Settlement
from anchorwatch.model.text import plural

State = Literal["live", "fresh", "dirty", "contaminated", "clean"]


class _Part(Struct, frozen=True, rename="camel"):
    """Unlike a stored record, it spells out its defaults: scripts read it."""


class OpenAnchor(_Part, frozen=True):
    anchor: int
    tool: str
    settled: Settlement
    summary: str = ""
    paths: tuple[str, ...] = ()
    """The files that it declared."""


class LeftProcess(_Part, frozen=True):
    pid: int
    started: float
    boot: str
    command: str
    ports: tuple[int, ...]
    memory: int
    """Resident, in bytes."""
    anchor: int
    action: str
    """The action that started it, in words."""

    @property
    def identity(self) -> Process:
        return Process(self.pid, self.started, self.boot)

    def __str__(self) -> str:
        ports = f", listening on {', '.join(map(str, self.ports))}" if self.ports else ""
        return f"pid {self.pid}: {self.command} (from #{self.anchor}{ports})"


class Damage(_Part, frozen=True):
    anchor: int
    """For a damaged event, the latest anchor before it."""
    problem: str


class HeadMove(_Part, frozen=True):
    before: Head
    after: Head | None
    """None: the workspace is no longer a repository."""

    def __str__(self) -> str:
        return f"git's HEAD was {_name(self.before)} and is now {_name(self.after)}"


class Link(_Part, frozen=True):
    anchor: int
    hash: str


class AdoptionReport(_Part, frozen=True):
    """What was found, before any adopting changed it."""

    session: str
    state: State
    resume_from: int
    """The last closed anchor before the first open one; 0 if there is none."""
    open: tuple[OpenAnchor, ...] = ()
    changed: tuple[Change, ...] = ()
    """From the last record to the disk. A change that an open anchor declared and fully landed is not here."""
    head: HeadMove | None = None
    processes: tuple[LeftProcess, ...] = ()
    damaged: tuple[Damage, ...] = ()
    chain: dict[str, list[Link]] = {}
    """Empty unless asked for: it is the one part that grows with the session."""
    ended: bool = False
    """Its host closed it."""
    adopted: bool = False
    """This very call adopted it. False for a look, and when it had been adopted already."""

    def __str__(self) -> str:
        parts = [f"#{each.anchor} {each.tool} {each.settled}" for each in self.open]
        parts += [f"{plural(len(self.changed), 'file')} changed"] if self.changed else []
        parts += ["HEAD moved"] if self.head else []
        return f"{self.state}: {', '.join(parts)}" if parts else self.state


def what_happened(change: Change) -> str:
    """One change, in a word or two."""
    if not change.after.exists:
        return "deleted"
    if change.after.hash == "unreadable":
        return "unreadable"
    if not change.before.exists:
        return "created"
    return "mode changed" if change.before.same_content(change.after) else "modified"


def _name(head: Head | None) -> str:
    if head is None:
        return "gone"
    return f"{head.branch or 'detached'} at {head.commit[:10] or 'no commit'}"
