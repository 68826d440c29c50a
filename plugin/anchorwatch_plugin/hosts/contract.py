"""What a host's folder provides."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from anchorwatch.ledger import Verifier
from anchorwatch.model.actions import Action
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.pipeline import Pipeline
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.methods import Method
from anchorwatch_plugin.installing import Installation


@dataclass(frozen=True)
class Launch:
    command: tuple[str, ...]
    cwd: str
    env: dict[str, str] = field(default_factory=dict)
    """Added to the terminal's environment. Never a secret."""


class Integration(Protocol):
    """The `integration` module, which the command line uses."""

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


class RpcHost(Protocol):
    """The `rpc` module of a host whose plugin calls the JSON-RPC server."""

    def methods(self, pipeline: Pipeline) -> dict[str, Method]:
        """The methods that are private to its plugin."""

    def to_action(self, tool: str, arguments: dict[str, Any]) -> Action: ...


@dataclass(frozen=True, kw_only=True)
class Permissions:
    """What a headless agent would be allowed, as far as the host's options and settings show."""

    summary: str
    can_edit: bool
    can_run: bool
    advice: str


class Headless(Protocol):
    """The `headless` module, which `anchorwatch run` uses. `words` are the operator's options for the host."""

    def command(self, words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
        """Runs one turn, of the session `resume` or of a new one, and exits."""

    def recorded(self, info: SessionInfo) -> tuple[list[str], dict[str, str]]:
        """The options and the environment that carry on a session as it was started."""

    def permissions(self, words: Sequence[str], workspace: str) -> Permissions: ...

    def model(self, words: Sequence[str]) -> str:
        """Empty if it cannot be known beforehand."""

    def can_resume(self, info: SessionInfo) -> bool: ...

    def standalone_verifier(self, info: SessionInfo) -> Verifier | None: ...
