"""A row of the timeline as a line for people, and an anchor as JSON."""

from typing import Any

from rich.text import Text

from anchorwatch.model.records import Anchor, Change, Finding, Verdict
from anchorwatch.model.text import plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.timeline import Row
from anchorwatch_app.views.text import local_time

_VERDICT_STYLES = {Verdict.OK: "green", Verdict.DIVERGED: "bold red", Verdict.UNCHECKED: "yellow", None: "dim"}
_EVENT_STYLES: dict[str, str] = {
    EventKind.CRASHED: "bold red",
    EventKind.CONTRADICTED: "bold red",
    EventKind.GAP: "yellow",
    EventKind.WAITING: "yellow",
    EventKind.CLAIM: "yellow",
    EventKind.PROMPT: "bold",
}
# Their text is a person's or an agent's, and must not pass for one of our own lines.
_QUOTING = (EventKind.PROMPT, EventKind.CLAIM, EventKind.TURN_END, EventKind.WAITING)
INDENT = " " * 16


def format_row(row: Row) -> Text:
    """One line, and under it a second for the most serious finding. Print it with `soft_wrap=True`."""
    line = Text.assemble((f"{local_time(row.at, '%H:%M:%S'):8}", "dim"))
    agent = f"[{row.agent}] " if row.agent else ""
    if row.kind == "panic":
        return line.append(f"{'--':>7} {row.text}", "bold magenta" if row.panic else "magenta")
    if row.kind != "anchor":
        names_itself = row.kind not in _QUOTING and row.text.casefold().startswith(row.kind)
        text = row.text if names_itself else ": ".join(filter(None, (row.kind, row.text)))
        return line.append(f"{'--':>7} {agent}{text}", _EVENT_STYLES.get(row.kind, "cyan"))

    style = _VERDICT_STYLES[row.verdict]
    line.append(f"{f'#{row.anchor}':>7} ").append(f"{row.verdict or 'open':9}", style)
    line.append(f" {agent}{row.tool} {row.text}".rstrip())
    remarks = [
        row.exit_code and f"exit {row.exit_code}",
        row.changed and f"{plural(row.changed, 'file')} changed",
        row.acknowledged and "acknowledged",
    ]
    if any(remarks):
        line.append(f"  ({', '.join(each for each in remarks if each)})", "dim")
    if row.note:
        kind = row.findings.partition(" ")[0]
        note = f"{kind}: {row.note}" if kind and not row.damage else row.note
        line.append(f"\n{INDENT}{note}", "dim" if row.verdict is Verdict.OK else style.removeprefix("bold "))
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
