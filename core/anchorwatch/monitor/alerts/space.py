"""Whether the store is about to stop keeping copies of files."""

from anchorwatch.history.upkeep import collect, usage
from anchorwatch.store.sessions import Store


def space_problem(store: Store, *, already_told: bool) -> str:
    """Empty when there is room, or when `gc` can make it."""
    now = usage(store)
    if already_told:  # It has to get well clear first, or a store that hovers at its limit is told again and again.
        return str(now) if now.used > now.quota * 0.8 or now.free < now.min_free * 3 else ""
    if now.free < now.min_free * 2 or (now.is_nearly_full and collect(store, dry_run=True).usage.is_nearly_full):
        return f"{now} `anchorwatch doctor` says what to do."
    return ""
