"""The details of any row of the timeline."""

import contextlib

from anchorwatch.epochs import sent_handoff
from anchorwatch.ledger import Ledger
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.summary import claim_in, claims_in
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.diff_page import add_changes
from anchorwatch_app.console.ledger.claim_page import add_claims, claim_page
from anchorwatch_app.console.ledger.round_page import round_page
from anchorwatch_app.console.look import MUTED
from anchorwatch_app.console.standing import Subject
from anchorwatch_app.console.timeline.anchor_page import add_anchor
from anchorwatch_app.console.timeline.lines import label_of
from anchorwatch_app.console.timeline_reading import Entry
from anchorwatch_app.console.widgets.cells import joined, time_of, words
from anchorwatch_app.console.widgets.page import Page

_MEANINGS: dict[str, str] = {
    EventKind.CLAIM: "The turn ended with changes that no round covers. These are the agent's words, unchecked:",
    EventKind.GAP: "anchorwatch could not look here, so nothing is claimed about this stretch.",
    EventKind.OUTSIDE: "These changes were made between turns, while the workspace was the person's.",
}


def row_page(subject: Subject, entry: Entry) -> Page:
    row, page = entry.row, Page()
    log = subject if isinstance(subject, SessionLog) else None
    if log and row.kind == EventKind.ROUND:
        with contextlib.suppress(BadRequest):  # Its line in the ledger is damaged: the marker is all there is.
            return round_page(Ledger(log).round(entry.data.get("round", 0)), log)
    if row.kind != "anchor":
        word, style = label_of(entry)
        by = words(f"subagent {row.agent}", MUTED) if row.agent else None
        page.line(joined([words(word, f"bold {style}"), words(time_of(row.at), MUTED), by]))
    if row.kind == "panic":
        page.text(f"{row.text}. It followed from:")
    if row.kind in ("anchor", "panic"):
        if anchor := subject.timeline.anchor(row.anchor):
            add_anchor(page, anchor, log.contents if log else None, row.acknowledged)
    elif event := subject.timeline.event(row.seq):
        if claim := claim_in(event):
            return claim_page(claim, "")
        if row.kind in _MEANINGS:
            page.text(_MEANINGS[row.kind], MUTED)
        page.text(event.text)
        add_claims(page, claims_in(event))
        page.section("Told to the agent", event.tell)
        if log and row.kind == EventKind.EPOCH and isinstance(number := event.data.get("epoch"), int):
            page.section("The handoff, exactly as sent", sent_handoff(log, number, event.agent) or "")
        changes = [change for change in event.changes if not change.before.same_as(change.after)]
        add_changes(page, log.contents if log else None, changes)
    return page
