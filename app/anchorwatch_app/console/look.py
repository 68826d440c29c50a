"""The two themes, and the styles that every view draws with."""

from textual.content import Content
from textual.theme import Theme

from anchorwatch.model.records import Verdict
from anchorwatch.monitor.attention import Activity

# Good is blue-green and bad is vermilion, a pair that stays apart in the common kinds of colour blindness.
DARK = Theme(
    "anchorwatch-dark",
    primary="#6cb6ff",
    secondary="#9db4cc",
    accent="#c9a2ff",
    success="#4ec9c9",
    warning="#e9c75a",
    error="#ff8160",
    foreground="#dde4ec",
    background="#0f141b",
    surface="#151c25",
    panel="#202a37",
    variables={"scrollbar": "#3a4a5e", "scrollbar-background": "#151c25"},
)
LIGHT = Theme(
    "anchorwatch-light",
    primary="#0b5cad",
    secondary="#465a70",
    accent="#7040b8",
    success="#00707c",
    warning="#835f00",
    error="#be3a0c",
    foreground="#17202b",
    background="#ffffff",
    surface="#f5f7fa",
    panel="#e3e9f0",
    dark=False,
    variables={"scrollbar": "#b4c0ce", "scrollbar-background": "#f5f7fa"},
)

GOOD, BAD, WARN, INFO, ACCENT = "$success", "$error", "$warning", "$primary", "$accent"
MUTED, FAINT = "$foreground 68%", "$foreground 30%"

VERDICTS = {
    Verdict.OK: ("✓ OK", GOOD),
    Verdict.DIVERGED: ("✗ DIVERGED", BAD),
    Verdict.UNCHECKED: ("? UNCHECKED", WARN),
    None: ("… open", INFO),
}
ACTIVITIES = {
    Activity.WORKING: ("● working", GOOD),
    Activity.WAITING: ("◆ waiting", f"bold {WARN}"),
    Activity.IDLE: ("○ idle", MUTED),
    Activity.STALLED: ("◆ stalled", f"bold {WARN}"),
    Activity.LOOPING: ("↻ looping", f"bold {WARN}"),
    Activity.LIMITED: ("◷ limited", f"bold {WARN}"),
    Activity.FAILED: ("✗ failed", f"bold {BAD}"),
    Activity.CRASHED: ("† crashed", f"bold {BAD}"),
    Activity.STOPPED_EARLY: ("■ stopped early", WARN),
    Activity.ENDED: ("■ ended", MUTED),
    Activity.UNKNOWN: ("? unknown", MUTED),
}


def round_label(*, progress: bool, voided: bool) -> tuple[str, str]:
    if progress:
        return "★ VERIFIED", GOOD
    return ("⊘ VOIDED", BAD) if voided else ("⊘ REJECTED", WARN)


def badge(word: str, style: str) -> Content:
    """Reversed rather than given a background, so that it still stands out under NO_COLOR."""
    return Content.styled(f" {word} ", f"bold reverse {style}")
