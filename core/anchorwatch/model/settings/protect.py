"""The [protect] table."""

from typing import Literal, get_args

from anchorwatch.model.settings.values import Seconds, Section

Mode = Literal["off", "ask", "deny"]
PauseCause = Literal["lost-work", "gutted", "mass-delete", "mismatch", "collateral", "drift", "foreign-kill", "loop"]
PAUSE_CAUSES: tuple[str, ...] = get_args(PauseCause)
PROTECT_VARIABLE = "ANCHORWATCH_PROTECT"
"""In a host's environment, it overrides `mode` for that host's sessions."""


class ProtectSettings(Section, frozen=True):
    mode: Mode = "off"
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    ask_timeout: Seconds = 300
    pause_on: tuple[PauseCause, ...] = ()
