"""Telling sessions apart by what people remember of them: the request, the time and the branch."""

from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line
from anchorwatch_app.views.text import Line, Span, dotted, local_time, short_id


def session_line(summary: Summary) -> Line:
    assert summary.info is not None
    return dotted(
        Span(f"Session {one_line(short_id(summary.info.id))}", "strong"),
        local_time(summary.info.created),
        one_line(summary.branch, 40),
        one_line(summary.request, 70),
    )
