"""The evidence for an adoption: what state a dead session has left the disk in."""

from collections.abc import Sequence

from anchorwatch.model.records import Change
from anchorwatch.model.text import one_line
from anchorwatch.session.adoption import AdoptionReport, OpenAnchor, what_happened
from anchorwatch.store.diffs import diff_bytes, stored_content, why_not_stored
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.space import MEGABYTE
from anchorwatch.workspace.fingerprint import HASH_LIMIT, read_file
from anchorwatch_app.views.changes import diffs_page
from anchorwatch_app.views.document import Bullets, Field, Page, Paragraph
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.text import Code, Line, Span, Tone, dotted, from_home, short_id

_STATES: dict[str, tuple[str, Tone]] = {
    "live": ("its host still runs, so it cannot be adopted", "info"),
    "fresh": ("no action was recorded", "good"),
    "clean": ("every action was answered, and the disk agrees with the last record", "good"),
    "dirty": ("its host stopped in the middle of an action", "warn"),
    "contaminated": ("the workspace has changed since its last record", "warn"),
}
_SETTLEMENTS = {
    "landed": Span("✓ landed: the change is on disk", "good"),
    "not-landed": Span("○ not-landed: the disk is as it was", "muted"),
    "partial": Span("✗ partial: neither the old content nor the new", "warn"),
    "unknown": Span("? unknown: it declared nothing to compare", "warn"),
}


def adoption_page(log: SessionLog, report: AdoptionReport, extent: Extent, fields: Sequence[Field] = ()) -> Page:
    """The caller's `fields` stand with the report's own, above the changed files."""
    meaning, tone = _STATES[report.state]
    closed = " Its host closed it." if report.ended else ""
    state = (f"{one_line(short_id(report.session))} is ", Span(report.state, tone, bold=True), f": {meaning}.{closed}")
    running = [f"{one_line(str(each), 500)}, {each.memory / MEGABYTE:,.0f} MB" for each in report.processes]
    damaged = [f"#{each.anchor}: {one_line(each.problem, 500)}" for each in report.damaged]
    page: Page = [
        Paragraph(state),
        Field("workspace", Code(from_home(log.workspace))),
        Field("resumes", f"after #{report.resume_from}" if report.resume_from else "from the start"),
        *(Field("open", line) for line in extent.lines([_open_line(each) for each in report.open])),
        Field("HEAD", str(report.head or ""), "warn"),
        *(Field("damaged", line, "warn") for line in extent.lines(damaged)),
        *(Field("running", line) for line in extent.lines(running)),
        *fields,
    ]
    if not extent.max_diffs:
        return [*page, Bullets("Changed since the last record", extent.lines([*map(_change_line, report.changed)]))]
    return page + diffs_page(report.changed, _caption, lambda change: _against_disk(log, change, extent), extent)


def _open_line(anchor: OpenAnchor) -> Line:
    return f"#{anchor.anchor} {anchor.tool} {one_line(anchor.summary)}  ", _SETTLEMENTS[anchor.settled]


def _change_line(change: Change) -> Line:
    return Code(change.path), f": {what_happened(change)}"


def _caption(change: Change) -> Line:
    return dotted(Code(change.path), f"{what_happened(change)} since the last record")


def _against_disk(log: SessionLog, change: Change, extent: Extent) -> str:
    """Looking stores nothing, so the later side is not among the contents."""
    recorded = stored_content(log.contents, change.before)
    state, now = read_file(log.workspace, change.path, HASH_LIMIT)
    if recorded is None or state.withheld or (state.exists and now is None):
        return f"(no diff: {why_not_stored(change.before if recorded is None else state)})"
    if change.before.same_content(state):
        return f"(same content; mode {change.before.mode:o} became {state.mode:o})"
    return diff_bytes(recorded, now or b"", extent.max_lines)
