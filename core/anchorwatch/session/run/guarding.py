"""How a night's host is watched. Nobody is there, so protection is `deny` unless the operator has chosen."""

import os
from typing import NamedTuple

from anchorwatch.model.settings.protect import PROTECT_VARIABLE, mode_in
from anchorwatch.session.run.nights import NIGHT_VARIABLE, Night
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


def host_environment(store: Store, night: Night, workspace: str) -> dict[str, str]:
    env = {**os.environ, **night.env, "PWD": workspace, NIGHT_VARIABLE: night.id}
    if protection := protection_of(store, night).override:
        env[PROTECT_VARIABLE] = protection
    if store.home != Store().home:
        env["ANCHORWATCH_HOME"] = str(store.home)
    return env
