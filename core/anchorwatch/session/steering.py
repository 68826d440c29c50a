"""The operator's side of steering. Each request is an event, which the session's server finds at the next call."""

import os

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import AnswerData, PauseData
from anchorwatch.model.steering import HOLD_SECONDS, HeldCall, Pause
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.run.requests import request_stop
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import identify, is_alive, is_driving

LONGEST_MESSAGE_BYTES = 4000
AFTER_THE_LIMIT = f"After {HOLD_SECONDS // 60} minutes the held call is denied and the turn ends; the pause stays."


def pause_of(summary: Summary) -> Pause | None:
    """The pause that is in force."""
    found = summary.steering.pause
    return found if found and (found.console is None or is_alive(found.console)) else None


def held_calls(summary: Summary) -> list[HeldCall]:
    """Those that still wait, oldest first. A call whose server has died has gone on."""
    return [each for each in summary.steering.held if is_alive(each.server)]


def is_running(summary: Summary) -> bool:
    is_hosted = summary.info is not None and summary.phase != "ended" and is_alive(summary.info.owner)
    return is_hosted or is_driving(summary.night)


def pause(log: SessionLog, *, while_this_process_lives: bool = False) -> None:
    _require_running(log)
    data = PauseData(console=identify(os.getpid()) if while_this_process_lives else None)
    log.record(EventKind.PAUSED, "The operator paused the agent", data=data)


def unpause(log: SessionLog) -> bool:
    """False if it was not paused."""
    with log.lock():
        if was_paused := pause_of(log.summary()) is not None:
            log.record(EventKind.UNPAUSED, "The operator let the agent go on")
        return was_paused


def say(log: SessionLog, text: str, item: str = "") -> str:
    """Returns what becomes of it. Where a run has questions, it answers that of `item`, or else the first."""
    if not text.strip():
        raise BadRequest("The message is empty. Nothing was sent.")
    if len(text.encode(errors="replace")) > LONGEST_MESSAGE_BYTES:
        raise BadRequest(f"A message may take {LONGEST_MESSAGE_BYTES:,} bytes. Nothing was sent: name a file instead.")
    if log.info.run or item:
        from anchorwatch.session.run.continuing import answer as answer_question  # Slow to load.

        if answered := answer_question(log, text.strip(), item):
            return f"That answers the question of item {answered}, and the run goes on."
    _require_running(log)
    log.record(EventKind.SAID, text.strip())
    return "The agent will read it at its next step."


def stop(log: SessionLog) -> bool:
    """End the turn, and any `anchorwatch run` that drives the session. False if there is neither."""
    with log.lock():
        summary = log.summary()
        if is_in_turn := is_running(summary) and summary.phase in ("working", "waiting"):
            log.record(EventKind.STOPPING, "The operator asked for the turn to end")
        return request_stop(log) or is_in_turn


def answer(log: SessionLog, held_id: str, *, allow: bool) -> HeldCall:
    with log.lock():
        held = next((each for each in held_calls(log.summary()) if each.id == held_id), None)
        if held is None:
            raise BadRequest(
                "That call is no longer held, so nothing was changed. The timeline says what became of it."
            )
        data = AnswerData(held.id)
        if allow:
            log.record(EventKind.ALLOWED, f"{held.call}: the operator allowed it once", data=data)
        else:
            log.record(EventKind.DENIED, f"{held.call}: the operator denied it", data=data)
        return held


def _require_running(log: SessionLog) -> None:
    if not is_running(log.summary()):
        raise BadRequest(f"Session {log.id} is not running, so nothing was changed. `anchorwatch resume` starts it.")
