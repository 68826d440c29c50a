"""All that anchorwatch asks of a host."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.adoption.resuming import Launch
from anchorwatch.session.importing.contract import OwnLogs
from anchorwatch.session.run.contract import Permissions
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.probing import Probed, probe
from anchorwatch_plugin.installing import Installation


class Host(ABC):
    """It is the core's `Resumable` and `Headless`. `HookedHost` and `BridgedHost` add the way that events arrive."""

    name: str
    additions: str
    """What installing adds to it, in words."""
    ways_to_drop_us = ""
    """The known ones, as a hint."""
    unfollowable_options: tuple[str, ...] = ()
    """With one of these, a turn runs in another place or process, or leaves no log to count its tokens from."""
    probe_ending = ""
    """What the host says when `probe_command` ends as it is meant to."""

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

    def diagnose_loading(self) -> list[Diagnosis]:
        """In an empty folder, so that looking at a project runs none of its hooks."""
        if not self.is_installed() or os.environ.get("ANCHORWATCH_OFF", "") not in ("", "0"):
            return []
        with tempfile.TemporaryDirectory(prefix="anchorwatch-") as folder:
            return [self._diagnosis(probe(self.probe_command([]), folder, {}))]

    def why_blind(self, words: Sequence[str], workspace: str, env: Mapping[str, str]) -> str:
        """Why a turn with these options would go unrecorded. Empty if it would not. No model is asked."""
        if option := next((each for each in words if each.partition("=")[0] in self.unfollowable_options), ""):
            return f"With {option.partition('=')[0]}, a turn of {self.name} cannot be followed. Leave it out."
        probed = probe(self.probe_command(words), workspace, env)
        if probed.overridden:
            return f"The settings of {self.name} override {probed.overridden}. Take it out of their `env`."
        found = self._diagnosis(probed)
        return "" if found.level == "ok" else f"{found.message} {found.advice}".strip()

    def _diagnosis(self, probed: Probed) -> Diagnosis:
        if probed.ran_us:
            return Diagnosis("ok", self.name, "Started with no task, the host ran anchorwatch.")
        if (said := probed.last_words) and not (self.probe_ending and self.probe_ending in said):
            return Diagnosis("warning", self.name, f"{self.name} could not be started: {said}")
        message = f"{self.name} starts without anchorwatch, so nothing would be recorded."
        return Diagnosis("problem", self.name, message, f"Look for {self.ways_to_drop_us}.")

    @abstractmethod
    def probe_command(self, words: Sequence[str]) -> tuple[str, ...]:
        """Starts as `command` does, and ends before any request to a model."""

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

    def own_logs(self) -> OwnLogs | None:
        """For `import`, if it keeps any."""
        return None

    def model(self, words: Sequence[str]) -> str:
        """Empty if it is known only once the model has answered."""
        return ""
