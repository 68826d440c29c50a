"""The details of any row of the timeline."""

import contextlib

from anchorwatch.ledger import Ledger
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import ContradictionData, EndData, EpochData, RoundNumber
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.epochs import sent_handoff
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.standing import Subject
from anchorwatch_app.console.timeline.lines import label_of
from anchorwatch_app.console.timeline_reading import Entry
from anchorwatch_app.views.anchors import anchor_page
from anchorwatch_app.views.changes import changes_page
from anchorwatch_app.views.claims import claim_card, claims_page
from anchorwatch_app.views.document import (
    Page,
    Paragraph,
    Verbatim,
)
from anchorwatch_app.views.extent import CONSOLE
from anchorwatch_app.views.rounds import round_page
from anchorwatch_app.views.text import dotted, when

_MEANINGS: dict[str, str] = {
    EventKind.CLAIM: "The turn ended with changes that no round covers. These are the agent's words, unchecked:",
    EventKind.GAP: "anchorwatch could not look here, so nothing is claimed about this stretch.",
    EventKind.OUTSIDE: "These changes were made between turns, while the workspace was the person's.",
}


def row_page(subject: Subject, entry: Entry) -> Page:
    row = entry.row
    log = subject if isinstance(subject, SessionLog) else None
    contents = log.contents if log else None
    if log and row.kind == EventKind.ROUND:
        with contextlib.suppress(BadRequest):  # Its line in the ledger is damaged: the marker is all there is.
            ledger = Ledger(log)
            return round_page(ledger.round(entry.data(RoundNumber).round or 0), ledger, CONSOLE)
    page: Page = []
    if row.kind != "anchor":
        by = f"subagent {row.agent}" if row.agent else ""
        page.append(Paragraph(dotted(label_of(entry).span(bold=True), when(row.at), by), "muted"))
    if row.kind == "panic":
        page.append(Paragraph(f"{row.text}. It followed from:"))
    if row.kind in ("anchor", "panic"):
        if anchor := subject.timeline.anchor(row.anchor):
            page += anchor_page(anchor, contents, CONSOLE, acknowledged=row.acknowledged)
    elif event := subject.timeline.event(row.seq):
        if claim := ContradictionData.of(event).claim:
            return [claim_card(claim, at=row.at)]
        page += [
            Paragraph(_MEANINGS.get(row.kind, ""), "muted"),
            Paragraph(event.text),
            *claims_page("Its claims, against the record", EndData.of(event).claims),
            Verbatim(event.tell, "Told to the agent"),
        ]
        if log and row.kind == EventKind.EPOCH and (number := EpochData.of(event).epoch) is not None:
            page.append(Verbatim(sent_handoff(log, number, event.agent) or "", "The handoff, exactly as sent"))
        changes = [change for change in event.changes if not change.before.same_as(change.after)]
        page += changes_page(contents, changes, CONSOLE)
    return page
