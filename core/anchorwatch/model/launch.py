"""How a host was started, so that `resume` and the verifier can start it in the same way."""

import os
from collections.abc import Sequence

import msgspec

from anchorwatch.model.records import Record
from anchorwatch.model.session_info import SessionInfo

Option = tuple[str, ...]
"""A flag, then its values."""


class LaunchRecord(Record, frozen=True):
    """`launch` in session.json. Only named facts are kept: a command line can hold a task, and a secret."""

    program: str = ""
    home: str = ""
    """The host's own folder, if the environment moved it."""
    headless: bool = False
    options: tuple[Option, ...] = ()
    transcript: str = ""
    folder: str = ""
    """Where the host has moved the session to, such as a git worktree of its own making."""
    profile: str = ""
    app: str = ""
    """What drives the profile: `headless`, `web`, or empty for a program such as an SDK."""
    patches: tuple[str, ...] = ()
    tools_mode: str = ""
    command: tuple[str, ...] = ()
    """The whole command, for a host that has no folder of its own."""
    provider: str = ""
    model: str = ""
    permission: str = ""
    """With `provider` and `model`: as last reported, since a person can change them in mid-session."""

    def words(self, *, only: Sequence[str] | None = None, without: Sequence[str] = ()) -> list[str]:
        chosen = (each for each in self.options if (only is None or each[0] in only) and each[0] not in without)
        return [word for option in chosen for word in option]


def record_of(info: SessionInfo) -> LaunchRecord:
    try:
        return msgspec.convert(info.launch, LaunchRecord)
    except msgspec.ValidationError:
        return LaunchRecord()


def working_folder(info: SessionInfo) -> str:
    """Where the agent's work is, and so where it is checked."""
    folder = record_of(info).folder
    return folder if folder and os.path.isdir(folder) else info.workspace
