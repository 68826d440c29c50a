"""Keeping the machine from falling asleep while an agent works unattended."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def kept_awake() -> Iterator[bool]:
    """Gives whether the system agreed. A server has nobody to ask, and a closed lid overrules it."""
    from wakepy import keep  # Slow to load.

    with keep.running(on_fail="pass") as mode:
        yield bool(mode.active)
