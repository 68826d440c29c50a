"""What stands in for a setting that guards something, while it is wrong. Any other setting is simply left out."""

import difflib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from anchorwatch.model.settings.protect import PAUSE_CAUSES
from anchorwatch.model.settings.toml_text import Unparsed

_NO_QUOTA_MB = 1e9
_QUOTED = re.compile(r"""(["'])(.+?)(?:\1|\]?$)""", re.MULTILINE)
_YES = ("true", "yes", "on", "1")


class SafeSide(NamedTuple):
    meanwhile: str
    """For the operator."""
    values: Callable[[Any], dict[str, Any]] = lambda _: {}
    """From what was written, the settings of the same table to use instead."""


def _texts(written: Any) -> list[str]:
    """Whatever of a list can still be read."""
    if isinstance(written, Unparsed):
        quoted = [text for _, text in _QUOTED.findall(written.text)]
        return quoted or written.text.strip("[] ").splitlines()[:1]
    return [each for each in (written if isinstance(written, list) else [written]) if isinstance(each, str)]


def _nearest_causes(written: Any) -> list[str]:
    return [cause for text in _texts(written) for cause in difflib.get_close_matches(text, PAUSE_CAUSES, n=1)]


def _means_yes(written: Any) -> bool:
    word = str(written.text if isinstance(written, Unparsed) else written).partition("#")[0].strip("\"' ").lower()
    return word in _YES or sorted(word) == sorted("true")


_NOT_VERIFIED = SafeSide("nothing is verified")
_NOT_COLLECTED = SafeSide("nothing is dropped from the store")
_NOT_EXPORTED = SafeSide("nothing is exported", lambda _: {"otlp": False})

SAFE_SIDES = {
    "enabled": SafeSide(
        "nothing is recorded where it applies, unless it reads as a yes",
        lambda written: {"enabled": _means_yes(written)},
    ),
    "anchor_root": SafeSide("sessions stay where they were last made, and nothing is dropped from the store"),
    "verifier.command": _NOT_VERIFIED,
    "verifier.checks": _NOT_VERIFIED,
    "verifier.scratch": SafeSide("a check may write to no more than usual", lambda _: {"scratch": []}),
    "verifier.strict_tests": SafeSide("it counts as true", lambda _: {"strict_tests": True}),
    "verifier.verify_on_stop": SafeSide("it counts as true", lambda _: {"verify_on_stop": True}),
    "store.quota_mb": SafeSide("there is no quota, and nothing is dropped", lambda _: {"quota_mb": _NO_QUOTA_MB}),
    "store.min_free_mb": _NOT_COLLECTED,
    "store.keep_secrets": SafeSide("no secret is kept", lambda _: {"keep_secrets": False}),
    "store.retention_days": SafeSide("no session expires", lambda _: {"retention_days": 0}),
    "export.otlp": _NOT_EXPORTED,
    "export.endpoint": _NOT_EXPORTED,
    "export.headers": _NOT_EXPORTED,
    "export.content": SafeSide("no content is exported", lambda _: {"content": False}),
    "protect.mode": SafeSide('it counts as "deny"', lambda _: {"mode": "deny"}),
    "protect.allow": SafeSide("it allows nothing", lambda _: {"allow": []}),
    "protect.deny": SafeSide("what can be read of it applies", lambda written: {"deny": _texts(written)}),
    "protect.pause_on": SafeSide("the nearest causes apply", lambda written: {"pause_on": _nearest_causes(written)}),
}
