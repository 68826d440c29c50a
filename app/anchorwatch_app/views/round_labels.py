"""The one word for how a round went."""

from anchorwatch.ledger import Round
from anchorwatch.model.text import one_line
from anchorwatch_app.views.text import Label, Span

VERIFIED = Label("★", "VERIFIED", "good")
REVIEWED = Label("☆", "REVIEWED", "warn")
REJECTED = Label("⊘", "REJECTED", "warn")
VOIDED = Label("⊘", "VOIDED", "bad")
INTERRUPTED = Label("⊘", "INTERRUPTED", "warn")


def outcome_label(*, progress: bool, voided: bool, interrupted: bool, reviewed: bool) -> Label:
    if progress:
        return REVIEWED if reviewed else VERIFIED
    if voided:
        return VOIDED
    return INTERRUPTED if interrupted else REJECTED


def round_label(entry: Round) -> Label:
    return outcome_label(
        progress=entry.progress,
        voided=entry.integrity == "violation",
        interrupted=entry.interrupted,
        reviewed=entry.is_only_reviewed,
    )


def round_line(entry: Round) -> Span:
    label = round_label(entry)
    word = f"{label.word}, no tests run" if entry.is_only_reviewed else label.word
    return Span(f"Round {entry.round} {word}  {one_line(entry.claim)}", label.tone)
