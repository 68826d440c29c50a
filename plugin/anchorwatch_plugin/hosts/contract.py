"""What the command line needs from a host. Each host's `integration` module provides it."""

import importlib
from dataclasses import dataclass, field
from typing import Protocol, cast

from anchorwatch.ledger import Verifier
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.records import SessionInfo
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.installing import Installation

HOST_NAMES = ("dsh", "claude-code", "codex")


@dataclass(frozen=True)
class Launch:
    command: tuple[str, ...]
    cwd: str
    env: dict[str, str] = field(default_factory=dict)
    """Added to the terminal's environment. Never a secret."""


class Integration(Protocol):
    def is_present(self) -> bool:
        """Whether the host seems to be on this machine."""

    def plan_install(self) -> Installation:
        """What installing would change. Raises if a file that it must edit does not parse."""

    def plan_uninstall(self) -> Installation: ...

    def diagnose(self, store: Store) -> list[Diagnosis]: ...

    def can_resume(self, info: SessionInfo) -> bool:
        """Whether the host still has its own log of the session."""

    def launch(self, info: SessionInfo, prompt: str, fresh: bool) -> Launch:
        """The command that carries on the session, or with `fresh` starts a new one in the same way."""

    def standalone_verifier(self, info: SessionInfo) -> Verifier | None:
        """The host's own fresh-context verifier, if it can be run from outside a session."""


def integration(host: str) -> Integration | None:
    if host not in HOST_NAMES:
        return None
    return cast(Integration, importlib.import_module(f"{__package__}.{host.replace('-', '_')}.integration"))
