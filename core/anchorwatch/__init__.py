"""Supervise a coding agent by believing the disk. The names here are the public API; every submodule is internal."""

import importlib
from typing import TYPE_CHECKING, Any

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
_HOMES = {
    "anchors.closing": ("Judgement",),
    "ledger": ("Claim",),
    "model.actions": ("Action", "Outcome"),
    "model.errors": ("AnchorwatchError", "BadRequest", "SettingsError", "StoreError", "UnknownSession"),
    "model.records": ("FindingKind", "Verdict"),
    "store.sessions": ("Store",),
    "supervisor": ("Decision", "Started", "Supervisor"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
