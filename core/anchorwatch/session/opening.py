"""Giving a session to its owner: made, adopted or merely found again."""

import os
from typing import Any, NamedTuple

import msgspec
import psutil
from msgspec.structs import replace

from anchorwatch.ledger.notice import opening_notice
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import StartData
from anchorwatch.model.file_names import real_path
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.records import Process
from anchorwatch.model.secrets import mask_within
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind, NightState
from anchorwatch.session.adoption import AdoptionReport, assess, take_over
from anchorwatch.session.adoption.adopting import require_adoptable
from anchorwatch.store.names import short_hash
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.processes import identify

_CHOSEN_IN_MID_SESSION = ("provider", "model", "permission")
_BETWEEN = "\n\n"


class Opened(NamedTuple):
    log: SessionLog
    owner: Process
    adoption: AdoptionReport
    brief: str | None
    was_running: bool
    """Its host never stopped: only our server did."""


def default_session(workspace: str | os.PathLike[str]) -> str:
    return f"w-{short_hash(os.path.realpath(workspace))}"


def find_workspace(workspace: str | os.PathLike[str]) -> str:
    if not os.path.isdir(workspace):
        raise BadRequest(f"The workspace {one_line(os.fspath(workspace))!r} is not a folder. Nothing was recorded.")
    return real_path(workspace)


def find_owner(pid: int | None) -> Process:
    if (owner := identify(os.getpid() if pid is None else pid)) is None:
        raise BadRequest(f"No process has the pid {pid}, so it cannot own a session. Nothing was recorded.")
    return owner


def is_running_under(log: SessionLog | None, owner: Process | None) -> bool:
    return log is not None and log.info.owner == owner and log.summary().phase != "ended"


def is_started_by_an_agent(log: SessionLog, owner: Process) -> bool:
    """Whether its host descends from a command that another session of the project is running."""
    try:
        ancestors = {identify(each.pid) for each in psutil.Process(owner.pid).parents()} - {None}
    except psutil.Error:
        return False
    others = (each for each in log.store.sessions_in(log.workspace) if each.info.owner in ancestors)
    return any(summary.open or summary.jobs for summary in (each.summary() for each in others))


def launch_fields(record: LaunchRecord) -> dict[str, Any]:
    """As session.json holds it."""
    return dict(mask_within(msgspec.to_builtins(record)))


def open_session(
    store: Store, info: SessionInfo, adopt: str | None, budget: int | None, night: NightState | None
) -> Opened:
    """`info` is the session as its host describes it now."""
    assert info.owner is not None
    log = store.find(info.id)
    if log and log.info.is_imported:  # Its project may have moved since, and that must not keep us from recording.
        log.update_info(workspace=info.workspace, repository=info.repository, work_tree=info.work_tree)
        log.workspace, log.contents = info.workspace, store.contents(info.workspace)
    if log and log.workspace != info.workspace:
        raise BadRequest(
            f"Session {one_line(info.id)} belongs to {log.workspace}, not {info.workspace}. Nothing was changed. "
            "Start it there, or start a new session here."
        )
    if night and night.continues and log is None:
        adopt = night.continues
    if adopt and log is None:  # A refusal must not leave an empty session behind.
        earlier = store.session(adopt)
        require_adoptable(earlier)
        if earlier.workspace != info.workspace:
            raise BadRequest(f"Session {earlier.id} worked in {earlier.workspace}. Start there to continue it.")
    epoch = info.epoch or store.settings(info.workspace).epoch
    if log is None or log.info.is_imported:  # That one joins its workspace only now.
        log = store.create(replace(info, owner=None, epoch=epoch))
    with log.lock():
        if night and log.info.run != night.id:
            log.update_info(run=night.id)
        before = log.info
        kept = {name: value for name, value in before.launch.items() if name in _CHOSEN_IN_MID_SESSION}
        launch = kept | info.launch if info.launch else before.launch
        if is_running_under(log, info.owner) and adopt in (None, *before.earlier):
            # One that the spool alone has heard of has been told nothing yet.
            is_untold = not log.timeline.events(EventKind.STARTED, last=1) and not before.launch
            if is_untold:
                log.update_info(launch=launch)
            return Opened(log, info.owner, assess(log), opening_notice(log) if is_untold else None, was_running=True)
        notice = _within(opening_notice(log), budget and budget // 2)
        room = budget and budget - len((notice + _BETWEEN).encode())
        is_new = before.owner is None and before.imported is None
        report, brief = take_over(log, is_new=is_new, adopt=adopt, budget=room and max(room, 0))
        report = report or assess(log)
        log.update_info(owner=info.owner, host=info.host, launch=launch)
        text = f"{'Started' if is_new else 'Resumed'} under {info.host}"
        text += f", from session {info.came_from}" if info.came_from else ""
        log.record(EventKind.STARTED, text, head=Repository(info.workspace).head(), data=StartData(night))
    return Opened(log, info.owner, report, _BETWEEN.join(filter(None, (brief, notice))) or None, was_running=False)


def _within(text: str, budget: int | None) -> str:
    """Whole lines from the start."""
    lines = text.splitlines()
    while budget is not None and len("\n".join(lines).encode()) > budget:
        lines.pop()
    return "\n".join(lines)
