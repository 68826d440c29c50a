"""A row of the timeline as a line for people, and an anchor as JSON."""

from typing import Any

from rich.text import Text

from anchorwatch.model.records import Anchor, Change, Finding
from anchorwatch.model.text import plural
from anchorwatch.store.timeline import Row
from anchorwatch_app.cli.printer import STYLES
from anchorwatch_app.views.rows import Entry, words_of
from anchorwatch_app.views.text import local_time

INDENT = " " * 16


def format_row(entry: Entry) -> Text:
    """One line, and under it a second for a finding or a reason. Print it with `soft_wrap=True`."""
    row, told = entry.row, words_of(entry)
    line, style = Text.assemble((f"{local_time(row.at, '%H:%M:%S'):8}", "dim")), STYLES[told.label.tone]
    agent, remarks = (
        f"[{row.agent}] " if row.agent else "",
        [Text(each.text, STYLES[each.tone]) for each in told.results],
    )
    if row.kind == "anchor":
        line.append(f"{f'#{row.anchor}':>7} ").append(f"{told.label.word:9}", style)
        line.append(f" {agent}{told.name} {told.text}".rstrip())
        if row.changed:
            remarks.append(Text(f"{plural(row.changed, 'file')} changed", "dim"))
        if row.acknowledged:
            remarks.append(Text("acknowledged", "dim"))
    else:
        word = told.name if told.voice == "action" else f"{told.name} {told.label.word.lower()}".lstrip()
        text = told.text if told.names_itself else ": ".join(filter(None, (word, told.text)))
        line.append(f"{'--':>7} {agent}{text}", "bold" if told.voice == "person" else style)
    if remarks:
        line.append("  (", "dim").append_text(Text(", ", "dim").join(remarks)).append(")", "dim")
    if told.note:
        line.append(f"\n{INDENT}{told.note.text}", STYLES[told.note.tone])
    return line


def anchor_json(row: Row, anchor: Anchor, *, foreign: bool = False) -> dict[str, Any]:
    fields = {
        "anchor": anchor.number,
        "tool": anchor.tool,
        "verdict": anchor.verdict,
        "findings": [_finding_json(finding) for finding in anchor.findings],
        "changed": [_change_json(change) for change in anchor.changes],
        "at": anchor.pre.at if anchor.pre else None,
        "summary": anchor.intent.summary if anchor.intent else "",
        "agent": anchor.intent.agent if anchor.intent else None,
        "exitCode": anchor.post.exit_code if anchor.post else None,
        "panic": row.panic,
        "acknowledged": row.acknowledged,
    }
    if foreign:
        fields |= {"panic": None, "unknown": ["changed", "agent", "exitCode", "panic"]}
    return fields | {name: text for name, text in (("note", anchor.note), ("damage", anchor.damage)) if text}


def _finding_json(finding: Finding) -> dict[str, Any]:
    optional = {"path": finding.path, "late": finding.late, "session": finding.session, "loss": finding.loss}
    return {"kind": finding.kind, "message": finding.message} | {name: each for name, each in optional.items() if each}


def _change_json(change: Change) -> dict[str, Any]:
    flags = {"outside": change.outside, "late": change.late}
    hashes = {"path": change.path, "before": change.before.hash, "after": change.after.hash}
    return hashes | {name: True for name, is_set in flags.items() if is_set}
