"""The two themes, and the styles that every view draws with."""

from textual.content import Content
from textual.theme import Theme

from anchorwatch.monitor.attention import Activity
from anchorwatch_app.views.text import Span, Tone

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
MUTED, DIM, FAINT = "$foreground 68%", "$foreground 52%", "$foreground 30%"

STYLES: dict[Tone, str] = {
    "plain": "",
    "strong": "bold",
    "good": GOOD,
    "bad": BAD,
    "warn": WARN,
    "info": INFO,
    "accent": ACCENT,
    "muted": MUTED,
    "faint": FAINT,
}

ACTIVITIES = {
    Activity.WORKING: Span("● working", "good"),
    Activity.WAITING: Span("◆ waiting", "warn", bold=True),
    Activity.ASKING: Span("? asking", "warn", bold=True),
    Activity.IDLE: Span("○ idle", "muted"),
    Activity.STALLED: Span("◆ stalled", "warn", bold=True),
    Activity.LOOPING: Span("↻ looping", "warn", bold=True),
    Activity.LIMITED: Span("◷ limited", "warn", bold=True),
    Activity.FAILED: Span("✗ failed", "bad", bold=True),
    Activity.CRASHED: Span("† crashed", "bad", bold=True),
    Activity.STOPPED_EARLY: Span("■ stopped early", "warn"),
    Activity.ENDED: Span("■ ended", "muted"),
    Activity.UNKNOWN: Span("? unknown", "muted"),
}


def style_of(span: Span) -> str:
    return f"bold {STYLES[span.tone]}".rstrip() if span.bold else STYLES[span.tone]


def badge(word: str, style: str) -> Content:
    """Reversed rather than given a background, so that it still stands out under NO_COLOR."""
    return Content.styled(f" {word} ", f"bold reverse {style}")
