"""Setting the arms of an experiment side by side."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from anchorwatch.model.text import plural
from anchorwatch.session.epochs.figures import SessionEpochs, Traits, cache_share

CAVEAT = (
    '"We" and "Let\'s" rates are traits of the visible reasoning text, not proof of better reasoning. '
    "Whether re-anchoring helps a model is unproven."
)
FEW_SESSIONS = 5


class Arm(Struct, frozen=True, rename="camel"):
    """The main agents' epochs after a compaction. First epochs are left out: the arms do not differ in them."""

    name: str
    sessions: int
    epochs: int
    replies: int
    actions: int
    divergences: int
    verified: int
    median_tokens_before: float | None
    median_tokens_after: float | None
    cache_share: float | None
    first_calls: dict[str, int]
    before: Traits
    after: Traits


class Comparison(Struct, frozen=True):
    arms: list[Arm]
    warnings: list[str]
    """Why the arms may not be comparable."""


def compare_arms(sessions: Sequence[SessionEpochs]) -> Comparison:
    names = sorted({session.arm for session in sessions})
    arms = [_arm(name, [session for session in sessions if session.arm == name]) for name in names]
    warnings = _differences(sessions) if len(sessions) > 1 else []
    if len(arms) > 1:
        for arm in arms:
            if not arm.epochs:
                warnings.append(f"No session of {arm.name} was ever compacted, so there is nothing to compare.")
            elif arm.sessions < FEW_SESSIONS:
                warnings.append(f"{arm.name} has only {plural(arm.sessions, 'session')}: a difference may be chance.")
    return Comparison(arms, warnings)


def _arm(name: str, sessions: Sequence[SessionEpochs]) -> Arm:
    epochs = [epoch for session in sessions for epoch in session.main if epoch.epoch > 1]
    before = [epoch.tokens_before for epoch in epochs if epoch.tokens_before is not None]
    after = [epoch.tokens_after for epoch in epochs if epoch.tokens_after is not None]
    return Arm(
        name,
        len(sessions),
        len(epochs),
        sum(epoch.replies for epoch in epochs),
        sum(epoch.actions for epoch in epochs),
        sum(epoch.divergences for epoch in epochs),
        sum(epoch.verified for epoch in epochs),
        median(before) if before else None,
        median(after) if after else None,
        cache_share(epochs),
        dict(Counter(epoch.first_call for epoch in epochs if epoch.first_call).most_common()),
        Traits.total([epoch.before for epoch in epochs]),
        Traits.total([epoch.after for epoch in epochs]),
    )


def _differences(sessions: Sequence[SessionEpochs]) -> list[str]:
    seen: dict[str, set[str]] = {}
    for session in sessions:
        for name, values in session.conditions.items():
            seen.setdefault(name, set()).update(values)
    return [
        f"These sessions differ in {name}: {', '.join(sorted(values))}."
        for name, values in seen.items()
        if len(values) > 1
    ]
