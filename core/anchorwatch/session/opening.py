"""Giving a session to its owner: made, adopted or merely found again."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from anchorwatch.ledger import opening_notice
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import EventKind, Process, SessionInfo
from anchorwatch.model.text import one_line
from anchorwatch.recovery.adoption import AdoptionReport, assess, take_over
from anchorwatch.recovery.adoption.adopting import require_adoptable
from anchorwatch.store.names import short_hash
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.processes import identify

_BETWEEN = "\n\n"


class Opened(NamedTuple):
    log: SessionLog
    adoption: AdoptionReport
    brief: str | None
    was_running: bool
    """Its host never stopped: only our server did."""


def default_session(workspace: str | os.PathLike[str]) -> str:
    return f"w-{short_hash(os.path.realpath(workspace))}"


def find_workspace(workspace: str | os.PathLike[str]) -> str:
    if not os.path.isdir(workspace):
        raise BadRequest(f"The workspace {one_line(os.fspath(workspace))!r} is not a folder. Nothing was recorded.")
    return os.path.realpath(workspace)


def find_owner(pid: int | None) -> Process:
    if (owner := identify(os.getpid() if pid is None else pid)) is None:
        raise BadRequest(f"No process has the pid {pid}, so it cannot own a session. Nothing was recorded.")
    return owner


def open_session(store: Store, info: SessionInfo, adopt: str | None, budget: int | None) -> Opened:
    """`info` is the session as its host describes it now."""
    log = store.find(info.id)
    if log and log.workspace != info.workspace:
        raise BadRequest(
            f"Session {one_line(info.id)} belongs to {log.workspace}, not {info.workspace}. Nothing was changed. "
            "Start it there, or start a new session here."
        )
    if adopt and log is None:  # A refusal must not leave an empty session behind.
        earlier = store.session(adopt)
        require_adoptable(earlier)
        if earlier.workspace != info.workspace:
            raise BadRequest(f"Session {earlier.id} worked in {earlier.workspace}. Start there to continue it.")
    epoch = info.epoch or store.settings(info.workspace).epoch
    log = log or store.create(replace(info, owner=None, epoch=epoch))
    with log.lock():
        before = log.info
        if before.owner == info.owner and log.summary().phase != "ended" and adopt in (None, *before.earlier):
            return Opened(log, assess(log), None, was_running=True)
        notice = _within(opening_notice(log), budget and budget // 2)
        room = budget and budget - len((notice + _BETWEEN).encode())
        is_new = before.owner is None
        report, brief = take_over(log, is_new=is_new, adopt=adopt, budget=room and max(room, 0))
        report = report or assess(log)
        log.update_info(owner=info.owner, host=info.host, launch=info.launch or before.launch)
        text = f"{'Started' if is_new else 'Resumed'} under {info.host}"
        log.record(EventKind.STARTED, text, head=Repository(info.workspace).head())
    return Opened(log, report, _BETWEEN.join(filter(None, (brief, notice))) or None, was_running=False)


def _within(text: str, budget: int | None) -> str:
    """Whole lines from the start."""
    lines = text.splitlines()
    while budget is not None and len("\n".join(lines).encode()) > budget:
        lines.pop()
    return "\n".join(lines)
