"""Supervise a coding agent by believing the disk. The names here are the public API; every submodule is internal."""

from typing import TYPE_CHECKING

from anchorwatch.model.loading import on_first_use
from anchorwatch.version import __version__

if TYPE_CHECKING:
    from anchorwatch.anchors.closing import Judgement
    from anchorwatch.ledger import Claim
    from anchorwatch.model.actions import Action, Outcome
    from anchorwatch.model.errors import AnchorwatchError, BadRequest, SettingsError, StoreError, UnknownSession
    from anchorwatch.model.records import FindingKind, Verdict
    from anchorwatch.store.sessions import Store
    from anchorwatch.supervisor import Decision, Started, Supervisor

__all__ = [
    "Action", "AnchorwatchError", "BadRequest", "Claim", "Decision", "FindingKind", "Judgement", "Outcome",
    "SettingsError", "Started", "Store", "StoreError", "Supervisor", "UnknownSession", "Verdict", "__version__",
]  # fmt: skip

# Loaded on first use, so that a command which only reads the store does not pay for the whole supervisor.
__getattr__ = on_first_use(
    __name__, __all__, "model.errors", "model.actions", "model.records", "store.sessions", "supervisor"
)
