"""The operator's side of steering. Each request is an event, which the session's server finds at the next call."""

import os
import time

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import AnswerData, PauseData
from anchorwatch.model.launch import record_of
from anchorwatch.model.steering import HOLD_SECONDS, HeldCall
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.run.requests import request_stop
from anchorwatch.session.steering_state import held_calls, is_running, pause_of
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace import tmux
from anchorwatch.workspace.processes import identify, is_driving

LONGEST_MESSAGE_BYTES = 4000
_TAKEN_UP_SECONDS = 5
AFTER_THE_LIMIT = f"After {HOLD_SECONDS // 60} minutes the held call is denied and the turn ends; the pause stays."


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
    if pane := pane_to_type_in(summary := log.summary()):
        return _type(log, pane, text.strip(), summary.turns)
    log.record(EventKind.SAID, text.strip())
    if summary.phase == "idle" and not is_driving(summary.night):
        return "The agent is idle, and will read it once you prompt it in its own terminal."
    return "The agent will read it at its next step."


def pane_to_type_in(summary: Summary) -> tmux.Pane | None:
    """An idle agent takes no next step, so only its terminal can carry a message to it."""
    if summary.info is None or summary.phase != "idle" or summary.night:
        return None
    launch, pane = record_of(summary.info), tmux.pane_of(summary.info.owner)
    return pane if pane and launch.program and not launch.headless and tmux.takes_keys(pane) else None


def _type(log: SessionLog, pane: tmux.Pane, text: str, turns: int) -> str:
    tmux.submit(pane, text)
    give_up = time.monotonic() + _TAKEN_UP_SECONDS
    while (now := log.summary()).phase == "idle" and now.turns == turns:
        if time.monotonic() > give_up:
            return "It was typed into the agent's tmux pane, but no turn has begun. Look at that pane."
        time.sleep(0.05)
    return "It was typed into the agent's tmux pane, and the agent is at work."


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
        advice = "`anchorwatch status` shows how its run stands" if log.info.run else "`anchorwatch resume` starts it"
        raise BadRequest(f"Session {log.id} is not running, so nothing was changed. {advice}.")
