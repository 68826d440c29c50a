"""What the agent is told when it carries on, so that it neither repeats nor skips a step."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from anchorwatch.history.outages.lineage import successor_of
from anchorwatch.history.outages.outage import Outage, operator_actions, outage_of, outage_path
from anchorwatch.history.outages.report import AdoptionReport, LeftProcess, OpenAnchor, what_happened
from anchorwatch.ledger.notice import opening_notice
from anchorwatch.model.event_data import StopData
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.epochs.facts import Rank, Section, fact_sections, fit, request_sections
from anchorwatch.store import durable
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import Row

_LAST_ACTIONS = 8
_MOST_LISTED = 200
_SETTLEMENTS = {
    "landed": "landed. The change is on disk; do not repeat it.",
    "not-landed": "not-landed. The disk is as it was before; do it again if it is still needed.",
    "partial": "partial. The disk holds neither the old nor the intended content; read it and repair it.",
    "unknown": "unknown. It may have run in part, in full or not at all; check its effects before running it again.",
}


def preview_brief(
    log: SessionLog,
    report: AdoptionReport,
    *,
    restoring: Collection[str] = (),
    stopping: Sequence[LeftProcess] = (),
) -> str:
    """What the agent will be told once these files are put back, these processes stopped and the session adopted."""
    brief = fit(_sections(log, report, restoring, stopping), opening=_opening(log, report))
    return f"{brief.text}\n\n{opening_notice(log)}"


def store_brief(log: SessionLog, report: AdoptionReport, budget: int | None) -> str:
    """Store the whole brief, and return as much as the budget allows."""
    sections, opening, path = _sections(log, report, (), ()), _opening(log, report), outage_path(log, ".md")
    durable.make_folder(path.parent)
    durable.write_file(path, fit(sections, opening=opening).text.encode())
    return fit(sections, budget, opening=opening, whole=str(path)).text


def _opening(log: SessionLog, report: AdoptionReport) -> str:
    how = "was closed" if report.ended else "was interrupted"
    text = f"anchorwatch: this work {how}, and you are carrying it on. What follows was read from the disk."
    if (successor := successor_of(log)) and successor.summary().anchors:
        text += f" Session {one_line(successor.id)} has worked on it in the meantime."
    return text


def _sections(
    log: SessionLog, report: AdoptionReport, restoring: Collection[str], stopping: Sequence[LeftProcess]
) -> list[Section]:
    outage, last = outage_of(log, report), log.summary().last_anchor
    # A running agent is told with its next answer, so an action that got none told it nothing.
    actions = operator_actions(log, min((each.anchor - 1 for each in outage.open), default=last))
    restored = {*restoring, *(change.path for event in actions for change in event.changes)}
    repaired = {*restoring, *(change.path for event in actions if event.after == last for change in event.changes)}
    stops = [event for event in actions if event.kind == EventKind.STOPPED]
    stopped = [*(line for event in stops for line in StopData.of(event).processes), *map(str, stopping)]
    running = [str(process) for process in report.processes if process not in stopping]
    unanswered = [_unanswered(each, repaired) for each in outage.open]
    changed = _changes(outage, repaired)
    damaged = [f"#{each.anchor}: {each.problem}" for each in report.damaged]
    before_left = Rank.LEFT - 1
    return [
        *request_sections(log),
        Section("the last actions", "The last actions", _last_actions(log, outage), Rank.VERIFIED, keep_last=True),
        Section("unanswered actions", "Under way when it stopped", unanswered, Rank.FIRST_PROMPT + 1),
        _capped("changed files", "Changed since your last action; read before you edit", changed, before_left),
        _capped("restored files", "Restored by the operator; read before you edit", sorted(restored), before_left),
        Section("processes", "Processes still running", running, Rank.DIVERGENCES),
        Section("stopped processes", "Processes that the operator stopped", stopped, Rank.DIVERGENCES),
        *_facts(log, outage),
        _capped("files", "Files authored, latest first", _authored(log, outage), Rank.FILES),
        _capped("damaged records", "Records that could not be read", damaged, Rank.STATE),
    ]


def _facts(log: SessionLog, outage: Outage) -> list[Section]:
    """A handoff's facts, less those that the brief has from the machine as it is now, or that adopting would add."""
    settled = tuple(f"Action {each.anchor}, " for each in outage.open if each.settled == "partial")
    return [
        replace(section, entries=[entry for entry in section.entries if not entry.startswith(settled)])
        for section in fact_sections(log)
        if section.name not in ("processes", "HEAD", "files")
    ]


def _authored(log: SessionLog, outage: Outage) -> list[str]:
    written = [path for each in outage.open if each.settled != "not-landed" for path in each.paths]
    records = sorted(log.timeline.files(authored_only=True), key=lambda record: (-record.own_anchor, record.path))
    lines = {path: path for path in written}
    for record in records:
        lines.setdefault(record.path, record.path if record.state.exists else f"{record.path} (deleted)")
    return list(lines.values())


def _capped(name: str, title: str, entries: Sequence[str], rank: int) -> Section:
    return Section(name, title, entries[:_MOST_LISTED], rank, unlisted=len(entries[_MOST_LISTED:]))


def _unanswered(action: OpenAnchor, restored: Collection[str]) -> str:
    outcome = _SETTLEMENTS[action.settled]
    if any(path in restored for path in action.paths):
        outcome = f"{action.settled}, and then the operator restored the file; read it before you go on."
    return f"#{action.anchor} {action.tool} {one_line(action.summary)}: {outcome}"


def _changes(outage: Outage, restored: Collection[str]) -> list[str]:
    moved = [str(outage.head)] if outage.head else []
    return moved + [f"{each.path}: {what_happened(each)}" for each in outage.changed if each.path not in restored]


def _last_actions(log: SessionLog, outage: Outage) -> list[str]:
    unanswered = {each.anchor for each in outage.open}
    rows = log.timeline.rows(RowFilter(kind="anchor", after_anchor=log.summary().last_anchor - 2 * _LAST_ACTIONS))
    return [_action(row) for row in rows if row.anchor not in unanswered][-_LAST_ACTIONS:]


def _action(row: Row) -> str:
    exit_code = f", exit code {row.exit_code}" if row.exit_code else ""
    note = f" ({one_line(row.note, 160)})" if row.note else ""
    return f"#{row.anchor} {row.tool} {one_line(row.text, 120)}: {row.verdict or 'running'}{exit_code}{note}"
