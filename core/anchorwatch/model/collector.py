"""Python's garbage collector, in the processes that are ours alone."""

import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """At Python's 700, collecting takes a tenth of a command's start, and a quarter of a first look."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
