"""Judging a session from the disk and the process table. Nothing here changes a record."""

import os
import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from anchorwatch.anchors.unanswered import settle
from anchorwatch.history.outages.damage import damaged_records, recheck_latest
from anchorwatch.history.outages.processes import left_processes
from anchorwatch.history.outages.report import AdoptionReport, HeadMove, Link, OpenAnchor, State
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import Anchor, Change, FileState, Target
from anchorwatch.model.summary import Summary
from anchorwatch.store.index import Progress
from anchorwatch.store.projects import described, of_project
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.fingerprint import read_file, read_like
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.processes import is_alive


def is_live(summary: Summary) -> bool:
    return summary.phase != "ended" and summary.info is not None and is_alive(summary.info.owner)


def session_state(log: SessionLog) -> str:
    """The report's state, or `ended`. Files are read only for a dead session with no open anchor."""
    summary = log.summary()
    return "ended" if summary.phase == "ended" else _state(log, summary, differences(log))


def assess(log: SessionLog, progress: Progress | None = None, *, chain: bool = False) -> AdoptionReport:
    """The adoption report. `progress` is called while a missing index is rebuilt."""
    require_workspace(log)
    summary = recheck_latest(log, progress)
    anchors = open_anchors(log, summary)
    settled = tuple(_settled(log, anchor) for anchor in anchors)
    landed = {path for each in settled if each.settled == "landed" for path in each.paths}
    changed = tuple(change for change in differences(log, anchors) if change.path not in landed)
    resume_from = log.timeline.anchor_before(min(summary.open, default=summary.last_anchor + 1))
    return AdoptionReport(
        session=log.id,
        state=_state(log, summary, iter(changed)),
        resume_from=resume_from,
        open=settled,
        changed=changed,
        head=_head_move(log, summary),
        processes=tuple(left_processes(log)),
        damaged=damaged_records(log, summary),
        chain=fingerprint_chain(log) if chain else {},
        ended=summary.phase == "ended",
    )


def fingerprint_chain(log: SessionLog) -> dict[str, list[Link]]:
    """Each authored file's fingerprints, in order."""
    log.summary()
    return {
        path: [Link(each.anchor, each.change.after.hash) for each in log.timeline.history(path)]
        for path in sorted(record.path for record in log.timeline.files(authored_only=True))
    }


def require_workspace(log: SessionLog) -> None:
    if os.path.isdir(log.workspace):
        return
    if log.info.is_imported:
        raise BadRequest(
            f"Session {log.id} was imported, and there is no {log.workspace} on this machine. Nothing was changed."
        )
    info = log.info
    if info.run and info.work_tree != info.repository and os.path.isdir(info.repository):
        others = [
            each
            for each in of_project(log.store.summaries(), info.repository)
            if each.info and not each.info.is_imported and os.path.isdir(each.info.workspace)
        ]
        raise BadRequest(
            f"Session {log.id} is of a run whose worktree, {log.workspace}, has been removed. Nothing was changed. "
            f"What it verified is in commits: `anchorwatch report {shlex.quote(log.id)}` lists them, "
            "and `git revert` takes one out."
            + (f" For another session of this project, give its id: {described(others)}." if others else "")
        )
    raise BadRequest(
        f"The workspace of session {log.id}, {log.workspace}, was moved or deleted. Nothing was changed. "
        "Move it back, or make an empty folder there and restore into it."
    )


def require_seen(log: SessionLog, anchor: int | None = None) -> None:
    """For whatever needs the files as they were at this action, or at any time in the session."""
    info = log.info
    if info.is_imported or (info.imported and anchor is not None and 0 < anchor <= info.imported.anchors):
        what = f"Session {log.id}" if info.is_imported else f"Action #{anchor} of session {log.id}"
        raise BadRequest(
            f"{what} was imported from its host's log. The disk was not seen, so nothing can be restored from it or "
            "compared with it. Nothing was changed. `anchorwatch log` shows what the agent did."
        )


def open_anchors(log: SessionLog, summary: Summary) -> list[Anchor]:
    return [anchor for number in summary.open if (anchor := log.timeline.anchor(number))]


def targets_of(anchor: Anchor) -> tuple[Target, ...]:
    return anchor.intent.targets if anchor.intent else ()


def last_recorded(log: SessionLog, anchors: Sequence[Anchor]) -> dict[str, FileState]:
    """Each authored file as last seen. The index knows nothing of what these open anchors saw."""
    records = {record.path: record for record in log.timeline.files(authored_only=True)}
    states = {path: record.state for path, record in records.items()}
    for anchor in anchors:
        seen = {change.path: change.after for change in anchor.changes if change.path in states}
        seen |= {target.path: target.before for target in targets_of(anchor)}
        for path, state in seen.items():
            if path not in records or records[path].anchor < anchor.number:
                states[path] = state
    return states


def differences(log: SessionLog, anchors: Sequence[Anchor] = ()) -> Iterator[Change]:
    """The authored files that differ from their last record."""
    for path, recorded in sorted(last_recorded(log, anchors).items()):
        now = read_like(log.workspace, path, recorded)
        if not now.same_as(recorded):
            # Reading with no content limit calls every file too large; nothing was refused a copy here.
            now = replace(now, withheld="") if now.withheld == "too-large" else now
            yield Change(path, recorded, now, authored=True, outside=True)


def _state(log: SessionLog, summary: Summary, changed: Iterator[Change]) -> State:
    if is_live(summary):
        return "live"
    if not summary.anchors:
        return "fresh"
    if summary.open:
        return "dirty"
    return "contaminated" if _head_move(log, summary) or next(changed, None) else "clean"


def _settled(log: SessionLog, anchor: Anchor) -> OpenAnchor:
    now = {target.path: read_file(log.workspace, target.path)[0] for target in targets_of(anchor)}
    summary = anchor.intent.summary if anchor.intent else ""
    settled = settle(targets_of(anchor), now)
    return OpenAnchor(anchor=anchor.number, tool=anchor.tool, settled=settled, summary=summary, paths=tuple(now))


def _head_move(log: SessionLog, summary: Summary) -> HeadMove | None:
    if summary.head is None or log.info.is_imported:  # A host's log has only the branch.
        return None
    now = Repository(log.workspace).head()
    # An event cannot record "no HEAD", so adopting a workspace that lost its repository records an empty one.
    if now == summary.head or (now is None and not summary.head.branch and not summary.head.commit):
        return None
    return HeadMove(summary.head, now)
