"""All that anchorwatch asks of a host."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from anchorwatch.ledger import Verifier
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.adoption.resuming import Launch
from anchorwatch.session.run.contract import Permissions
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.installing import Installation


class Host(ABC):
    """It is the core's `Resumable` and `Headless`. `HookedHost` and `BridgedHost` add the way that events arrive."""

    name: str

    @property
    def install_advice(self) -> str:
        return f"Run `anchorwatch install {self.name}`."

    @property
    def outdated_warning(self) -> str:
        """For the host's own terminal, since a person who has just upgraded has no reason to run `doctor`."""
        return f"anchorwatch: its installation in {self.name} is out of date. {self.install_advice}"

    @abstractmethod
    def is_present(self) -> bool:
        """Whether the host seems to be on this machine."""

    def is_installed(self) -> bool:
        return bool(self.plan_uninstall().pending)

    @abstractmethod
    def plan_install(self) -> Installation:
        """What installing would change. Raises if a file that it must edit does not parse."""

    @abstractmethod
    def plan_uninstall(self) -> Installation: ...

    @abstractmethod
    def diagnose(self, store: Store) -> list[Diagnosis]: ...

    @abstractmethod
    def can_resume(self, info: SessionInfo) -> bool:
        """Whether the host still has its own log of the session."""

    @abstractmethod
    def launch(self, info: SessionInfo, prompt: str, fresh: bool) -> Launch:
        """The command that carries on the session, or with `fresh` starts a new one in the same way."""

    @abstractmethod
    def standalone_verifier(self, info: SessionInfo) -> Verifier | None:
        """The host's own fresh-context verifier, if it can be run from outside a session."""

    @abstractmethod
    def command(self, words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
        """Runs one headless turn, of the session `resume` or of a new one. `words` are the operator's options."""

    @abstractmethod
    def recorded(self, info: SessionInfo) -> tuple[list[str], dict[str, str]]:
        """The options and the environment that carry on a session as it was started."""

    @abstractmethod
    def permissions(self, words: Sequence[str], workspace: str) -> Permissions: ...

    def model(self, words: Sequence[str]) -> str:
        """Empty if it is known only once the model has answered."""
        return ""
