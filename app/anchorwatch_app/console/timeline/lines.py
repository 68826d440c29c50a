"""One line of the stream for each row."""

from textual.content import Content

from anchorwatch.model.records import Verdict
from anchorwatch.model.timeline_events import EventKind
from anchorwatch_app.console.look import ACCENT, BAD, FAINT, GOOD, INFO, MUTED, VERDICTS, WARN, round_label
from anchorwatch_app.console.timeline_reading import Entry
from anchorwatch_app.console.widgets.cells import clip, tail, time_of, words

_EVENTS: dict[str, tuple[str, str]] = {
    EventKind.STARTED: ("▸ started", MUTED),
    EventKind.PROMPT: ("» prompt", INFO),
    EventKind.WAITING: ("◆ waiting", WARN),
    EventKind.TURN_END: ("« turn end", MUTED),
    EventKind.ENDED: ("■ ended", MUTED),
    EventKind.CRASHED: ("† crashed", BAD),
    EventKind.GAP: ("? gap", WARN),
    EventKind.OUTSIDE: ("~ outside", INFO),
    EventKind.CLAIM: ("? unverified", WARN),
    EventKind.CONTRADICTED: ("⊘ claim", BAD),
    EventKind.VERIFYING: ("· claim", MUTED),
    EventKind.EPOCH: ("║ epoch", ACCENT),
    EventKind.ADOPTED: ("▸ adopted", ACCENT),
    EventKind.ACKNOWLEDGED: ("· seen", MUTED),
    EventKind.ACCEPTED: ("· accepted", ACCENT),
    EventKind.RESTORED: ("↺ restored", ACCENT),
    EventKind.STOPPED: ("■ stopped", ACCENT),
    EventKind.HELD: ("◆ held", WARN),
    EventKind.DENIED: ("⊘ denied", WARN),
    EventKind.ALLOWED: ("▸ allowed", ACCENT),
    EventKind.PAUSED: ("║ paused", WARN),
    EventKind.UNPAUSED: ("▸ unpaused", ACCENT),
    EventKind.SAID: ("» said", INFO),
    EventKind.STOPPING: ("■ stopping", ACCENT),
}
_RULED = ("panic", EventKind.EPOCH, EventKind.CRASHED, EventKind.ADOPTED)
_LABEL = 12


def label_of(entry: Entry) -> tuple[str, str]:
    """The word for a row, and its style."""
    row = entry.row
    if row.kind == "anchor":
        word, style = VERDICTS[row.verdict]
        return ("× DIVERGED", MUTED) if row.acknowledged else (word, style)
    if row.kind == "panic":
        return ("▲ PANIC", BAD) if row.panic else ("▽ calm", GOOD)
    if row.kind == EventKind.ROUND:
        return round_label(progress=entry.data.get("progress") is True, voided=entry.data.get("voided") is True)
    return _EVENTS.get(row.kind, (f"· {row.kind}", MUTED))


def line_of(entry: Entry, width: int, last_anchor: int) -> Content:
    row = entry.row
    word, style = label_of(entry)
    is_loud = row.verdict is Verdict.DIVERGED and not row.acknowledged
    number = f"#{row.anchor}" if row.kind == "anchor" else ""
    start = Content.assemble(
        (time_of(row.at, "%H:%M:%S" if width >= 100 else "%H:%M"), MUTED),
        (f"{number:>{max(3, len(str(last_anchor))) + 2}}", MUTED),
        ("┃" if row.panic else " ", BAD),
        clip(words(f" {word} ", f"bold reverse {style}" if is_loud else style), _LABEL + 2, pad=False),
    )
    start = start.pad_right(max(0, _LABEL - len(word)))
    room = width - start.cell_length
    return start + clip(_action(entry, room) if row.kind == "anchor" else _event(entry, style, room), room)


def _event(entry: Entry, style: str, room: int) -> Content:
    row = entry.row
    if row.kind == EventKind.ROUND:  # The label says how it went, which leaves the room to the claim.
        return words(f"Round {entry.data.get('round')}: {row.text.partition(': ')[2]}")
    agent = words("↳ ", ACCENT) if row.agent else Content()
    if row.kind not in _RULED:
        return agent + words(row.text, MUTED if style == MUTED else "")
    text = agent + words(row.text + " ", style)
    return text + Content.styled("─" * (room - text.cell_length), FAINT)


def _action(entry: Entry, room: int) -> Content:
    """The file is kept before all else, then what went wrong with it, then as much of the command as fits."""
    row = entry.row
    tool = words("↳ " if row.agent else "", ACCENT) + clip(words(f"{row.tool:<5}", "bold"), 18) + " "
    style = MUTED if row.verdict is Verdict.OK or row.acknowledged else label_of(entry)[1]
    after = words(f"  exit {row.exit_code}" if row.exit_code else "", WARN)
    kind = row.findings.partition(" ")[0] * (row.verdict is not Verdict.OK and not row.damage)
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
