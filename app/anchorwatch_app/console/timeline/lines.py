"""One line of the stream for each row."""

from textual.content import Content

from anchorwatch.store.records import EventKind, Verdict
from anchorwatch.store.timeline import Row
from anchorwatch_app.console.look import ACCENT, BAD, FAINT, GOOD, INFO, MUTED, VERDICTS, WARN
from anchorwatch_app.console.timeline.reading import Entry
from anchorwatch_app.console.widgets.cells import clip, tail, time_of, words

_EVENTS: dict[str, tuple[str, str]] = {
    EventKind.STARTED: ("▸ started", MUTED),
    EventKind.PROMPT: ("» prompt", INFO),
    EventKind.WAITING: ("◆ waiting", WARN),
    EventKind.TURN_END: ("« turn end", MUTED),
    EventKind.ENDED: ("■ ended", MUTED),
    EventKind.CRASHED: ("† crashed", BAD),
    EventKind.GAP: ("? gap", WARN),
    EventKind.CLAIM: ("? unverified", WARN),
    EventKind.VERIFYING: ("… verifying", INFO),
    EventKind.EPOCH: ("║ epoch", ACCENT),
    EventKind.ADOPTED: ("▸ adopted", ACCENT),
    EventKind.ACKNOWLEDGED: ("· seen", MUTED),
    EventKind.ACCEPTED: ("· accepted", ACCENT),
    EventKind.RESTORED: ("↺ restored", ACCENT),
    EventKind.STOPPED: ("■ stopped", ACCENT),
}
_RULED = ("panic", EventKind.EPOCH, EventKind.CRASHED, EventKind.ADOPTED)
_LABEL = 12


def label_of(entry: Entry) -> tuple[str, str]:
    """The word for a row, and its style."""
    row = entry.row
    if row.kind == "anchor":
        return VERDICTS[row.verdict]
    if row.kind == "panic":
        return ("▲ PANIC", BAD) if row.panic else ("▽ calm", GOOD)
    if row.kind == EventKind.ROUND:
        return ("★ VERIFIED", GOOD) if entry.data.get("progress") else ("⊘ REJECTED", WARN)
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
    start = start.pad_right(_LABEL - len(word))
    room = width - start.cell_length
    return start + clip(_action(entry, room) if row.kind == "anchor" else _event(row, style, room), room)


def _event(row: Row, style: str, room: int) -> Content:
    agent = words("↳ ", ACCENT) if row.agent else Content()
    if row.kind not in _RULED:
        return agent + words(row.text, MUTED if style == MUTED else "")
    text = agent + words(row.text + " ", style)
    return text + Content.styled("─" * (room - text.cell_length), FAINT)


def _action(entry: Entry, room: int) -> Content:
    """The tool and its target come first; what went wrong and which file changed share what is left."""
    row = entry.row
    tool = words("↳ " if row.agent else "", ACCENT) + clip(words(f"{row.tool:<5}", "bold"), 18) + " "
    after = words(f"  exit {row.exit_code}" if row.exit_code else "", WARN)
    others = row.changed - 1
    if entry.path and entry.path != row.text and not (row.verdict is not Verdict.OK and entry.path in row.note):
        after += words(f"  → {tail(entry.path, max(16, room // 3))}" + f" +{others}" * (others > 0), INFO)
    elif others > 0:
        after += words(f"  +{others}", INFO)
    note = words(f"  {row.note}" if row.note else "", MUTED if row.verdict is Verdict.OK else label_of(entry)[1])
    if row.acknowledged:
        note = words("  (seen)" + note.plain, MUTED)
    space = room - tool.cell_length - after.cell_length
    is_path = " " not in row.text or row.text == entry.path
    if row.verdict is not Verdict.OK:
        space -= min(note.cell_length, space // (3 if is_path else 2))
    target = words(tail(row.text, space)) if is_path else clip(words(row.text), space)
    return tool + target + after + note
