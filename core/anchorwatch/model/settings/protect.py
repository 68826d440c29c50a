"""The [protect] table."""

from collections.abc import Mapping
from typing import Literal, get_args

from anchorwatch.model.settings.values import Seconds, Section
from anchorwatch.model.text import one_line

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


def mode_in(env: Mapping[str, str]) -> tuple[str, str]:
    """The mode that the variable sets, if any, and a warning if it is mistyped. Then it errs on the safe side."""
    written = env.get(PROTECT_VARIABLE, "").strip()
    if not written or written.lower() in get_args(Mode):
        return written.lower(), ""
    return "deny", f'{PROTECT_VARIABLE} is {one_line(written, 40)!r}, and not off, ask or deny, so it counts as "deny".'
