"""What each kind of event carries in its `data`."""

from typing import Self

from anchorwatch.model.evidence import CheckedClaim, Run
from anchorwatch.model.records import Process, Record
from anchorwatch.model.timeline_events import Event, NightState
from anchorwatch.model.todos import Todo


class EventData(Record, frozen=True):
    """Every field has a default, so that an earlier release's event can be read, and a damaged one says nothing."""

    @classmethod
    def of(cls, event: Event) -> Self:
        return event.read(cls) or cls()


class StartData(EventData, frozen=True):
    night: NightState | None = None


class PromptData(EventData, frozen=True):
    key: str = ""
    """The host's id for it."""
    by_agent: bool = False
    """Another session's agent started this host, so the words are that agent's."""


class WithdrawalData(EventData, frozen=True):
    keys: tuple[str, ...] = ()


class ReadData(EventData, frozen=True):
    tool: str = ""


class TodoData(EventData, frozen=True):
    todos: tuple[Todo, ...] = ()


class SubagentData(EventData, frozen=True):
    anchor: int | None = None
    """The action that started it."""


class WaitData(EventData, frozen=True):
    call: str = ""
    """The command, or the tool and its file, that waits for permission."""


class EndData(EventData, frozen=True):
    """Of a turn or of the session."""

    interrupted: bool = False
    by_person: bool = False
    """It came from the keyboard."""
    held: bool = False
    """It counts towards the cap on sending the agent back."""
    claims: tuple[CheckedClaim, ...] = ()
    question: str = ""
    """What the turn's last words ask of the operator."""
    imported: bool = False
    """It ends what was read from the host's own log. Nothing before it needs the operator."""


class ContradictionData(EventData, frozen=True):
    claim: CheckedClaim | None = None


class GapData(EventData, frozen=True):
    damaged: bool = False
    """It stands for a line that could not be read."""


class NoticeData(EventData, frozen=True):
    resume_failed: bool = False
    moved_to: str | None = None
    """Where the workspace went. Empty once it is back."""
    uncovered: str | None = None
    """What has no copy. Empty once all has."""
    judging: int | None = None
    """The anchor whose verdict is still to come, from `server`."""
    server: Process | None = None


class JobData(EventData, frozen=True):
    anchor: int | None = None
    """The action whose background command ended."""


class RoundNumber(EventData, frozen=True):
    round: int | None = None


class ClaimData(RoundNumber, frozen=True):
    paths: tuple[str, ...] = ()


class AcceptanceData(RoundNumber, frozen=True):
    tests: tuple[str, ...] = ()


class RoundData(RoundNumber, frozen=True, omit_defaults=False):
    """Only a marker: the ledger alone decides what is progress."""

    progress: bool = False
    voided: bool = False
    interrupted: bool = False
    runs: tuple[Run, ...] = ()
    reviewed: bool = False
    """It is progress, and had no checks."""


class EpochData(EventData, frozen=True):
    epoch: int | None = None
    """The one that begins."""


class AdoptionData(EventData, frozen=True):
    state: str | None = None
    resume_from: int | None = None
    successor: str | None = None
    continues: str | None = None


class AcknowledgementData(EventData, frozen=True):
    anchors: tuple[int, ...] = ()
    claims: tuple[str, ...] = ()
    """The ids of `contradicted` events."""


class RestoreData(EventData, frozen=True):
    """Of files, with `restore`, or of things in git, with their commits in `refs`."""

    restore: int | None = None
    goal: str = ""
    undoes: int | None = None
    refs: tuple[str, ...] = ()
    keeps_edits: bool = False
    """It took something out of the files as they were, and left the rest."""
    actions: tuple[int, int] | None = None
    """The first and the last of the actions that it took out."""


class StopData(EventData, frozen=True):
    pids: tuple[int, ...] = ()
    processes: tuple[str, ...] = ()


class AnswerData(EventData, frozen=True):
    id: str = ""
    """The held call that was allowed or denied, or the event of the message that was delivered."""
    repeated: str | None = None
    """The call, if denying it so often ends the turn."""


class PauseData(EventData, frozen=True):
    cause: str = ""
    console: Process | None = None
