"""Epochs, their handoffs and their figures."""

from anchorwatch.epochs import (
    CAVEAT,
    STUCK_AFTER,
    Arm,
    Comparison,
    EpochFigures,
    SessionEpochs,
    Traits,
    cache_share,
    compare_arms,
    current_gate,
    epochs_csv,
    epochs_without_progress,
    measure_epochs,
    sent_handoff,
)
