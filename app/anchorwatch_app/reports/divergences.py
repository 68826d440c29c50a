"""The divergences of a report, each with the diffs that show it."""

from collections.abc import Sequence

from anchorwatch.model.records import Anchor
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import Row
from anchorwatch_app.reports.document import Section
from anchorwatch_app.views.anchors import divergence_card
from anchorwatch_app.views.document import Card, Paragraph
from anchorwatch_app.views.extent import Extent


def divergence_section(lineage: Sequence[SessionLog], extent: Extent) -> Section:
    found = [(log, row) for log in lineage for row in log.timeline.rows(RowFilter(verdicts=["DIVERGED"]))]
    if len(found) > extent.max_cards:  # Those that nobody has seen are the last to be left out.
        found.sort(key=lambda each: not each[1].acknowledged)
    cards = extent.cards(found, lambda each: _card(*each, extent, name_session=len(lineage) > 1), "divergence")
    return Section("Divergences", cards or [Paragraph("None.")])


def _card(log: SessionLog, row: Row, extent: Extent, name_session: bool) -> Card:
    anchor = log.timeline.anchor(row.anchor) or Anchor(row.anchor, "")
    session = log.id if name_session else ""
    return divergence_card(
        anchor, log.contents, extent, action=row.text, acknowledged=row.acknowledged, session=session
    )
