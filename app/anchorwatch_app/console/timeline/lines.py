"""One line of the stream for each row."""

from textual.content import Content

from anchorwatch.model.event_data import RoundData, RoundNumber
from anchorwatch.model.records import Verdict
from anchorwatch.model.timeline_events import EventKind
from anchorwatch_app.console.look import ACCENT, BAD, FAINT, INFO, MUTED, STYLES, WARN
from anchorwatch_app.console.timeline_reading import Entry
from anchorwatch_app.console.widgets.cells import clip, tail, time_of, words
from anchorwatch_app.views.anchors import VERDICTS
from anchorwatch_app.views.round_labels import outcome_label
from anchorwatch_app.views.text import Label

_EVENTS: dict[str, Label] = {
    EventKind.STARTED: Label("▸", "started", "muted"),
    EventKind.PROMPT: Label("»", "prompt", "info"),
    EventKind.WITHDRAWN: Label("«", "withdrawn", "muted"),
    EventKind.WAITING: Label("◆", "waiting", "warn"),
    EventKind.TURN_END: Label("«", "turn end", "muted"),
    EventKind.ENDED: Label("■", "ended", "muted"),
    EventKind.CRASHED: Label("†", "crashed", "bad"),
    EventKind.GAP: Label("?", "gap", "warn"),
    EventKind.OUTSIDE: Label("~", "outside", "info"),
    EventKind.CLAIM: Label("?", "unverified", "warn"),
    EventKind.CONTRADICTED: Label("⊘", "claim", "bad"),
    EventKind.VERIFYING: Label("·", "claim", "muted"),
    EventKind.EPOCH: Label("║", "epoch", "accent"),
    EventKind.ADOPTED: Label("▸", "adopted", "accent"),
    EventKind.ACKNOWLEDGED: Label("·", "seen", "muted"),
    EventKind.ACCEPTED: Label("·", "accepted", "accent"),
    EventKind.RESTORED: Label("↺", "restored", "accent"),
    EventKind.STOPPED: Label("■", "stopped", "accent"),
    EventKind.HELD: Label("◆", "held", "warn"),
    EventKind.DENIED: Label("⊘", "denied", "warn"),
    EventKind.ALLOWED: Label("▸", "allowed", "accent"),
    EventKind.PAUSED: Label("║", "paused", "warn"),
    EventKind.UNPAUSED: Label("▸", "unpaused", "accent"),
    EventKind.SAID: Label("»", "said", "info"),
    EventKind.STOPPING: Label("■", "stopping", "accent"),
}
_RULED = ("panic", EventKind.EPOCH, EventKind.CRASHED, EventKind.ADOPTED)
_LABEL = 12


def label_of(entry: Entry) -> Label:
    row = entry.row
    if row.kind == "anchor":
        return Label("×", "DIVERGED", "muted") if row.acknowledged else VERDICTS[row.verdict]
    if row.kind == "panic":
        return Label("▲", "PANIC", "bad") if row.panic else Label("▽", "calm", "good")
    if row.kind == EventKind.ROUND:
        marker = entry.data(RoundData)
        return outcome_label(
            progress=marker.progress, voided=marker.voided, interrupted=marker.interrupted, reviewed=marker.reviewed
        )
    return _EVENTS.get(row.kind, Label("·", row.kind, "muted"))


def line_of(entry: Entry, width: int, last_anchor: int) -> Content:
    row = entry.row
    label = label_of(entry)
    word, style = str(label), STYLES[label.tone]
    is_loud = row.verdict is Verdict.DIVERGED and not row.acknowledged
    number = f"#{row.anchor}" if row.kind == "anchor" else ""
    start = Content.assemble(
        (time_of(row.at, "%H:%M:%S" if width >= 100 else "%H:%M"), MUTED),
        (f"{number:>{max(3, len(str(last_anchor))) + 2}}", MUTED),
        ("┃" if row.panic else " ", BAD),
        clip(words(f" {word} ", f"bold reverse {style}" if is_loud else style), _LABEL + 3, pad=False),
    )
    start = start.pad_right(max(0, _LABEL - len(word)))
    room = width - start.cell_length
    return start + clip(_action(entry, room) if row.kind == "anchor" else _event(entry, style, room), room)


def _event(entry: Entry, style: str, room: int) -> Content:
    row = entry.row
    if row.kind == EventKind.ROUND:  # The label says how it went, which leaves the room to the claim.
        return words(f"Round {entry.data(RoundNumber).round}: {row.text.partition(': ')[2]}")
    agent = words("↳ ", ACCENT) if row.agent else Content()
    if row.kind not in _RULED:
        return agent + words(row.text, MUTED if style == MUTED else "")
    text = agent + words(row.text + " ", style)
    return text + Content.styled("─" * (room - text.cell_length), FAINT)


def _action(entry: Entry, room: int) -> Content:
    """The file is kept before all else, then what went wrong with it, then as much of the command as fits."""
    row = entry.row
    tool = words("↳ " if row.agent else "", ACCENT) + clip(words(f"{row.tool:<5}", "bold"), 18) + " "
    style = MUTED if row.verdict is Verdict.OK or row.acknowledged else STYLES[label_of(entry).tone]
    after = words(f"  exit {row.exit_code}" if row.exit_code else "", WARN)
    kind = "" if row.verdict is Verdict.OK or row.damage else row.findings.partition(" ")[0]
    after += words(f"  {kind}" if kind else "", style)
    if entry.path and entry.path != row.text:
        path = tail(entry.path, max(20, room // 3))
        after += words(f" {path}", style) if kind else words(f"  → {path}", INFO)
    after += words(f" +{row.changed - 1}" if row.changed > 1 else "", MUTED)
    space = room - tool.cell_length - after.cell_length
    is_path = " " not in row.text or row.text == entry.path
    target = words(tail(row.text, space)) if is_path else clip(words(row.text), space)
    is_worth_a_note = row.note and (not kind or space - target.cell_length > 24)
    return tool + target + after + words(f"  {row.note}" if is_worth_a_note else "", MUTED if kind else style)
