"""The label of each verdict."""

from anchorwatch.model.records import Verdict
from anchorwatch_app.views.text import Label

VERDICTS = {
    Verdict.OK: Label("✓", "OK", "good"),
    Verdict.DIVERGED: Label("✗", "DIVERGED", "bad"),
    Verdict.UNCHECKED: Label("?", "UNCHECKED", "warn"),
    None: Label("…", "open", "info"),
}
