"""What a host provides so that its own logs can be imported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from anchorwatch.model.usage import Usage
from anchorwatch.session.events import HostEvent


@dataclass(frozen=True, kw_only=True)
class PastSession:
    host: str
    id: str
    workspace: str
    files: tuple[Path, ...]
    """Its own log, then its subagents'."""
    size: int
    """In bytes. It differs once the session has gone on."""
    changed_at: int
    came_from: str = ""


@dataclass(frozen=True, kw_only=True)
class OnBranch(HostEvent[None]):
    branch: str


@dataclass(frozen=True, kw_only=True)
class Totalled(HostEvent[None]):
    """The host's own count for the session so far. It takes in requests that it logs nowhere, such as for titles."""

    total: Usage


@dataclass(frozen=True, kw_only=True)
class Unreadable(HostEvent[None]):
    """A line of the log that is torn, or not of the shape that its kind should have."""


class Logged(NamedTuple):
    at: int
    event: HostEvent[Any]


class OwnLogs(Protocol):
    """The formats are the hosts' private ones. Nothing here writes to them."""

    def places(self) -> list[Path]:
        """The folders or files in which the host keeps them."""

    def sessions(self, files: Sequence[Path]) -> Iterator[PastSession]:
        """Those in these files, most of which may be something else."""

    def replay(self, session: PastSession) -> Iterator[Logged]:
        """The events that we would have been sent, in order."""
