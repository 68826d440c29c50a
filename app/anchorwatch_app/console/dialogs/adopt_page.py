"""The evidence for an adoption: what state the disk is in, and what the agent will be told."""

from anchorwatch.facade.recovery import HASH_LIMIT, AdoptionReport, read_file, what_happened
from anchorwatch.facade.resuming import Resumption
from anchorwatch.facade.sessions import SessionLog, diff_bytes, stored_content, why_not_stored
from anchorwatch.model.records import Change
from anchorwatch_app.console.diff_page import DIFFED_FILES, add_diff
from anchorwatch_app.console.look import GOOD, MUTED, WARN, badge
from anchorwatch_app.console.widgets.cells import from_home, words
from anchorwatch_app.console.widgets.page import Page

_STATES = {
    "fresh": ("No action was recorded.", GOOD),
    "clean": ("Every action was answered, and the disk agrees with the last record.", GOOD),
    "dirty": ("The host stopped in the middle of an action.", WARN),
    "contaminated": ("The workspace changed while no one watched.", WARN),
}
_SETTLEMENTS = {
    "landed": ("✓ landed: the change is on disk", GOOD),
    "not-landed": ("○ not-landed: the disk is as it was", MUTED),
    "partial": ("✗ partial: neither the old content nor the new", WARN),
    "unknown": ("? unknown: it declared nothing to compare", WARN),
}


def adopt_page(log: SessionLog, report: AdoptionReport, brief: str, resumption: Resumption | None) -> Page:
    page = Page()
    meaning, style = _STATES[report.state]
    page.line(meaning, lead=badge(report.state, style) + " ")
    page.field("workspace", from_home(log.workspace))
    page.field("resumes", f"after #{report.resume_from}" if report.resume_from else "from the start")
    for each in report.open:
        page.field("open", words(f"#{each.anchor} {each.tool} {each.summary}  ") + words(*_SETTLEMENTS[each.settled]))
    page.field("HEAD", str(report.head or ""), WARN)
    for damage in report.damaged:
        page.field("damaged", f"#{damage.anchor}: {damage.problem}", WARN)
    for process in report.processes:
        page.field("running", f"{process}, {process.memory / 2**20:,.0f} MB")
    if resumption:
        page.field("command", resumption.line)
        page.field("note", resumption.note)
    for change in report.changed[:DIFFED_FILES]:
        page.heading(f"{change.path} · {what_happened(change)} since the last record")
        add_diff(page, _against_disk(log, change), change.path)
    page.section("The brief, as the agent will get it", brief)
    return page


def _against_disk(log: SessionLog, change: Change) -> str:
    """Looking stores nothing, so the later side is not among the contents."""
    recorded = stored_content(log.contents, change.before)
    state, now = read_file(log.workspace, change.path, HASH_LIMIT)
    if recorded is None or state.withheld or (state.exists and now is None):
        return f"(no diff: {why_not_stored(change.before if recorded is None else state)})"
    if change.before.same_content(state):
        return f"(same content; mode {change.before.mode:o} became {state.mode:o})"
    return diff_bytes(recorded, now or b"", 300)
