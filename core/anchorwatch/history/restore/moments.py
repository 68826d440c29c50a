"""Going back to a moment: a time of day, a prompt, or any row of the timeline."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from anchorwatch.history.gaps import Gaps
from anchorwatch.history.late_verdicts import wait_for_verdicts
from anchorwatch.history.outages.assessing import require_seen, require_workspace
from anchorwatch.history.restore.others import OthersChanges
from anchorwatch.history.restore.planning import first_states, select, unanswered_changes
from anchorwatch.history.restore.steps import RestorePlan, make_plan, with_folders, with_refs
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import RestoreData
from anchorwatch.model.records import Change
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.projects import described, of_project
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import Row

_SIDE_BY_SIDE = 16


def plan_at(log: SessionLog, at: int, paths: Sequence[str] = ()) -> RestorePlan:
    """An action that was under way at that time is undone too."""
    wait_for_verdicts(log)
    log.summary()
    last = log.timeline.search.last_by(at)
    before = log.timeline.rows(RowFilter(kind="anchor", up_to_seq=last), limit=_SIDE_BY_SIDE, newest_first=True)
    under_way = [row for row in reversed(before) if _ended_after(log, row, at)]
    goal = time.strftime("at %Y-%m-%d %H:%M:%S", time.localtime(at / 1000))
    return _undoing(log, [*under_way, *log.timeline.rows(RowFilter(after_seq=last))], goal, at, paths)


def plan_before_prompt(log: SessionLog, number: int, paths: Sequence[str] = ()) -> RestorePlan:
    require_seen(log)
    log.summary()
    prompts = log.timeline.rows(RowFilter(kind=EventKind.PROMPT))
    if not 0 < number <= len(prompts):
        raise BadRequest(
            f"Session {log.id} has no prompt {number}: it has {plural(len(prompts), 'prompt')}. Nothing was changed."
        )
    row = prompts[number - 1]
    return plan_before_row(log, row, f'before prompt {number}, "{one_line(row.text, 60)}"', paths)


def plan_before_row(log: SessionLog, row: Row, goal: str, paths: Sequence[str] = ()) -> RestorePlan:
    """Every file that the session changed from that row on."""
    wait_for_verdicts(log)
    log.summary()
    return _undoing(log, log.timeline.rows(RowFilter(after_seq=row.seq - 1)), goal, row.at, paths)


def _ended_after(log: SessionLog, row: Row, at: int) -> bool:
    anchor = log.timeline.anchor(row.anchor)
    return anchor is not None and (anchor.post is None or anchor.post.at > at)


def _undoing(log: SessionLog, rows: Sequence[Row], goal: str, at: int, paths: Sequence[str]) -> RestorePlan:
    numbers = [row.anchor for row in rows if row.kind == "anchor"]
    require_seen(log, min(numbers, default=None))
    require_workspace(log)
    doubtful = [change for number, change in unanswered_changes(log) if number in numbers]
    since = _from_first_own(log, rows, doubtful)
    wanted = first_states(since)
    untouched = [path for path in paths if not any(f"{each}/".startswith(f"{path}/") for each in wanted)]
    named = [path for path in paths if path == "." or path not in untouched or not log.timeline.file(path)]
    chosen = select(log, wanted, named) if named or not paths else {}
    plan = make_plan(log, goal, chosen, others=OthersChanges(log, since, (), doubtful))
    if not paths or "." in paths:
        commands = (row.anchor for row in reversed(rows) if row.kind == "anchor" and (row.changed or row.findings))
        anchors = list(filter(None, map(log.timeline.anchor, commands)))
        folders = {path: mode for each in anchors if each.post for path, mode in each.post.folders.items()}
        plan = with_refs(log, with_folders(log, plan, folders), [ref for each in anchors for ref in each.lost_refs])
    gaps = [number for number in log.timeline.gaps(min(numbers, default=2**47)) if number in numbers]
    caveats = [str(Gaps(log.id, gaps))] if gaps else []
    return replace(plan, caveats=(*caveats, *_other_sessions(log, at, plan)))


def _from_first_own(log: SessionLog, rows: Sequence[Row], doubtful: Sequence[Change]) -> list[Change]:
    """Each file's changes from the session's first on. What a person did before that one stays."""
    seqs = {row.seq for row in rows}
    events = log.timeline.placed_events(EventKind.RESTORED)
    restores = {seq for seq, event in events if RestoreData.of(event).restore is not None}
    since, begun = [], set()
    for seq, _, change in log.timeline.changes_after(rows[0].anchor - 1) if rows else ():
        if seq in seqs and (change.path in begun or not change.outside or seq in restores):
            begun.add(change.path)
            since.append(replace(change, outside=False) if seq in restores else change)
    return [*since, *doubtful]


def _other_sessions(log: SessionLog, at: int, plan: RestorePlan) -> list[str]:
    neighbours = of_project(log.store.summaries(), log.workspace)
    later = (each for each in neighbours if each.last_at > at and each.changed_paths != "")
    others = [each for each in later if each.info and each.info.id != log.id and each.info.workspace == log.workspace]
    if not others:
        return []
    but = ", except in a file with a conflict" if plan.conflicts else ""
    return [f"Other sessions have worked here since then, and their changes stay{but}: {described(others)}"]
