"""Carrying a task across compactions: epochs, their handoffs, and what happened in each."""

from anchorwatch.session.epochs.boundary import Begun, begin_epoch, epoch_settings, has_epochs, open_first_epoch
from anchorwatch.session.epochs.comparison import CAVEAT, Arm, Comparison, compare_arms
from anchorwatch.session.epochs.export import epochs_csv
from anchorwatch.session.epochs.figures import (
    EpochFigures,
    SessionEpochs,
    Traits,
    cache_share,
    current_gate,
    measure_epochs,
    sent_handoff,
)
from anchorwatch.session.epochs.handoff import TailRecord
from anchorwatch.session.epochs.progress import STUCK_AFTER, epochs_without_progress
from anchorwatch.session.epochs.records import Reply
from anchorwatch.session.epochs.replies import record_reply

__all__ = [
    "CAVEAT",
    "STUCK_AFTER",
    "Arm",
    "Begun",
    "Comparison",
    "EpochFigures",
    "Reply",
    "SessionEpochs",
    "TailRecord",
    "Traits",
    "begin_epoch",
    "cache_share",
    "compare_arms",
    "current_gate",
    "epoch_settings",
    "epochs_csv",
    "epochs_without_progress",
    "has_epochs",
    "measure_epochs",
    "open_first_epoch",
    "record_reply",
    "sent_handoff",
]
