"""A night's protection. Nobody is watching, so it is `deny` unless the operator has chosen."""

import os
from typing import NamedTuple

from anchorwatch.model.settings.protect import PROTECT_VARIABLE, mode_in
from anchorwatch.session.run.nights import Night
from anchorwatch.store.sessions import Store


class Protection(NamedTuple):
    mode: str
    why: str
    override: str = ""
    """For the host's environment. With none, a change of the setting takes effect at once."""


def protection_of(store: Store, night: Night) -> Protection:
    if night.protect:
        return Protection(night.protect, "as --protect says", night.protect)
    if mode := mode_in(os.environ)[0]:
        return Protection(mode, f"as {PROTECT_VARIABLE} says")
    if store.config.is_given("protect.mode", night.home):
        return Protection(store.settings(night.home).protect.mode, "as your settings say")
    return Protection("deny", "since nobody is watching; --protect changes it", "deny")
