"""The details of any row of the timeline."""

import contextlib

from anchorwatch.ledger import Ledger
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import (
    ClaimData,
    ContradictionData,
    EndData,
    EpochData,
    RoundNumber,
    SubagentData,
    TodoData,
    WaitData,
)
from anchorwatch.model.text import plural
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.session.epochs import sent_handoff
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.standing import Subject
from anchorwatch_app.console.timeline.reading import Shown
from anchorwatch_app.views.anchors import anchor_page
from anchorwatch_app.views.changes import changes_page
from anchorwatch_app.views.claims import claim_card, claims_page
from anchorwatch_app.views.document import (
    Bullets,
    Field,
    Heading,
    Page,
    Paragraph,
    Verbatim,
)
from anchorwatch_app.views.extent import CONSOLE
from anchorwatch_app.views.markdown import markdown_page
from anchorwatch_app.views.rounds import round_page
from anchorwatch_app.views.rows import event_text, gist, label_of
from anchorwatch_app.views.text import dotted, when
from anchorwatch_app.views.todos import todo_lines

_MEANINGS: dict[str, str] = {
    EventKind.CLAIM: "The turn ended with changes that no round covers.",
    EventKind.GAP: "anchorwatch could not look here, so nothing is claimed about this stretch.",
    EventKind.OUTSIDE: "These changes were made between turns, while the workspace was yours.",
}


def row_page(subject: Subject, shown: Shown) -> Page:
    entry, row = shown.entry, shown.row
    if shown.reads:
        lines = [f"{f'#{each.anchor} ' if each.verdict else ''}{each.tool} {gist(each.text)}" for each in shown.reads]
        return [Bullets(plural(len(lines), "read"), lines, "·")]
    log = subject if isinstance(subject, SessionLog) else None
    contents = log.contents if log else None
    if log and row.kind == EventKind.ROUND:
        with contextlib.suppress(BadRequest):  # Its line in the ledger is damaged: the marker is all there is.
            ledger = Ledger(log)
            return round_page(ledger.round(entry.data(RoundNumber).round or 0), ledger, CONSOLE)
    page: Page = []
    if row.kind != "anchor":
        by = "by a subagent" if row.agent and row.kind != EventKind.SUBAGENT else ""
        page.append(Paragraph(dotted(label_of(entry).span(bold=True), when(row.at), by), "muted"))
    if row.kind == "panic":
        page.append(Paragraph(f"{row.text}. It followed from:"))
    if row.kind in ("anchor", "panic"):
        if anchor := subject.timeline.anchor(row.anchor):
            page += anchor_page(anchor, contents, CONSOLE, acknowledged=row.acknowledged)
        if row.role == "wrapper":
            tasks = subject.timeline.events(EventKind.SUBAGENT, after_seq=row.seq)
            page += [Verbatim(each.text, "Its task") for each in tasks if SubagentData.of(each).anchor == row.anchor]
    elif event := subject.timeline.event(row.seq):
        if claim := ContradictionData.of(event).claim:
            return [claim_card(claim, at=row.at)]
        page += [
            Paragraph(_MEANINGS.get(row.kind, ""), "muted"),
            *_said(event),
            *claims_page("Its claims, against the record", EndData.of(event).claims),
            Verbatim(event.tell, "Told to the agent"),
        ]
        if row.kind == EventKind.ENDED:  # The cursor starts here, in a session that is over.
            page += _last_words(subject, event)
        if log and row.kind == EventKind.EPOCH and (number := EpochData.of(event).epoch) is not None:
            page.append(Verbatim(sent_handoff(log, number, event.agent) or "", "The handoff, exactly as sent"))
        changes = [change for change in event.changes if not change.before.same_as(change.after)]
        page += changes_page(contents, changes, CONSOLE)
    return page


def _last_words(subject: Subject, end: Event) -> Page:
    closings = subject.timeline.events(EventKind.TURN_END, last=1)
    said = "".join(each.text for each in closings if each.ts <= end.ts)
    return [Heading("Its last message"), *markdown_page(said)] if said else []


def _said(event: Event) -> Page:
    match event.kind:
        case EventKind.MESSAGE | EventKind.TURN_END:
            return markdown_page(event.text)
        case EventKind.TODOS:
            return [Paragraph(line) for line in todo_lines(TodoData.of(event).todos)]
        case EventKind.READ:
            return [Paragraph(gist(event.text))]
        case EventKind.CLAIM:
            return [Bullets("", CONSOLE.paths(ClaimData.of(event).paths))]
    return [
        Paragraph(event_text(event.kind, event.text)),
        Field("action", WaitData.of(event).call if event.kind == EventKind.WAITING else ""),
    ]
