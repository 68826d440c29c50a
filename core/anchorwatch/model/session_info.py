"""What a session keeps about itself in session.json."""

from typing import Any

from msgspec import Struct

from anchorwatch.model.records import Natural, Process, Record


class EpochSettings(Struct, frozen=True, kw_only=True):
    """The [epoch] table of config.toml, as a session keeps it. `settings.schema` lists the values that we know."""

    mode: str = "handoff"
    facts: bool = True
    tail_reasoning: bool = False
    windows_shell: str = "pwsh"
    git_bash_path: str = "bash"


class Imported(Record, frozen=True):
    """How much of a session came from its host's own log."""

    size: Natural
    """Of the log, in bytes, when it was read."""
    anchors: Natural = 0


class SessionInfo(Record, frozen=True):
    """session.json"""

    id: str
    host: str
    workspace: str
    created: Natural
    owner: Process | None = None
    launch: dict[str, Any] = {}
    """How the host was started, for `resume`. The keys are the host adapter's. Never a secret."""
    earlier: tuple[str, ...] = ()
    """The sessions that this one continues, oldest first."""
    epoch: EpochSettings | None = None
    """The [epoch] settings as they stood at the start."""
    came_from: str = ""
    """The session that was cleared or forked to make this one. Its rounds do not count here."""
    run: str = ""
    """The `anchorwatch run` that it belongs to."""
    imported: Imported | None = None
    repository: str = ""
    """The top of the repository's main work tree."""
    work_tree: str = ""
    """The top of the work tree that holds the workspace."""

    @property
    def project(self) -> str:
        return self.repository or self.workspace

    @property
    def is_imported(self) -> bool:
        """All of it: no host has resumed it under our eyes."""
        return self.imported is not None and self.owner is None

    def is_seen_in(self, host: str) -> bool:
        return self.host == host and not self.is_imported
