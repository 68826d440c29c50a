"""What a session is doing, judged from its summary alone, so that an overview opens no session."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from anchorwatch.model.clock import time_of_day
from anchorwatch.model.settings.alerts import AlertSettings
from anchorwatch.model.settings.schema import Settings
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import Failure, FailureKind, NightState
from anchorwatch.session.steering_state import held_calls, pause_of
from anchorwatch.workspace.processes import is_alive, is_driving


class Activity(StrEnum):
    WORKING = "working"
    WAITING = "waiting"
    ASKING = "asking"
    IDLE = "idle"
    STALLED = "stalled"
    LOOPING = "looping"
    LIMITED = "limited"
    FAILED = "failed"
    CRASHED = "crashed"
    STOPPED_EARLY = "stopped early"
    ENDED = "ended"
    UNKNOWN = "unknown"
    """A foreign anchor tree names no owner and no turns."""


class _Rank(IntEnum):
    """An agent that a person can get going again comes before work that only needs reading."""

    WAITING = 0
    CRASHED = 1
    STUCK = 2
    DIVERGED = 3
    REJECTED = 4
    STOPPED_EARLY = 5
    SEEN_CRASH = 6
    WORKING = 7
    IDLE = 8
    OVER = 9


@dataclass(frozen=True)
class Attention:
    activity: Activity
    since: int
    """When the activity began, in milliseconds."""
    detail: str
    """The activity in words."""
    reasons: tuple[str, ...]
    """Why the operator is needed, the most urgent first. Empty when they are not."""
    rank: int
    live: bool
    """The owner runs, and has not closed the session."""

    @property
    def needs_operator(self) -> bool:
        return bool(self.reasons)


_URGENT = {
    Activity.WAITING: _Rank.WAITING,
    Activity.ASKING: _Rank.WAITING,
    Activity.CRASHED: _Rank.CRASHED,
    Activity.FAILED: _Rank.CRASHED,
    Activity.LIMITED: _Rank.STUCK,
    Activity.STALLED: _Rank.STUCK,
    Activity.LOOPING: _Rank.STUCK,
    Activity.STOPPED_EARLY: _Rank.STOPPED_EARLY,
}
FAILURES: dict[FailureKind, str] = {
    "limit": "hit a usage limit",
    "auth": "the model's service turned down its key or login",
    "credit": "its credit has run out",
    "outage": "the model's service is down or overloaded",
    "other": "the host ended the turn with an error",
}
_DISMISSED_BY_LOOKING = (Activity.STOPPED_EARLY, Activity.LIMITED, Activity.FAILED, Activity.ASKING)
_GIVE_WAY_TO_A_QUESTION = (Activity.IDLE, Activity.STOPPED_EARLY, Activity.ENDED)
_CALM = {Activity.LIMITED: _Rank.IDLE, Activity.WORKING: _Rank.WORKING, Activity.IDLE: _Rank.IDLE}


def assess(
    summary: Summary, settings: Settings, now: int, *, open_items: int = 0, looked_at: int = 0, cleared_at: int = 0
) -> Attention:
    """`open_items` is what is left of the workspace's plan.

    `looked_at` is when the operator last opened the session. An early stop or a run of rejections that they have seen
    is no longer a reason, and a crash gives way to what they have not seen. `cleared_at` is when they last
    acknowledged it: after that, an activity that had already begun is no reason either.
    """
    if summary.info and summary.info.is_imported:
        return Attention(Activity.ENDED, summary.last_at, "imported from its host's log", (), _Rank.OVER, live=False)
    live = summary.info is not None and summary.phase != "ended" and is_alive(summary.info.owner)
    if summary.info is None:
        activity, since, detail = Activity.UNKNOWN, summary.last_at, "this format does not say whether the agent runs"
    elif summary.night and not live:
        activity, since, detail = _between_turns(summary.night, summary.last_at)
    elif summary.failure and (live or summary.phase == "ended"):
        activity, since, detail = _after_failure(summary.failure, summary.phase_since, now)
    elif live:
        activity, since, detail = _while_live(summary, settings.alerts, now, open_items)
    else:
        activity, since, detail = _once_over(summary, open_items)

    needs: list[tuple[_Rank, str]] = []
    is_driven = is_driving(summary.night)
    if question := summary.open_question:
        if activity in _GIVE_WAY_TO_A_QUESTION and not is_driven:
            activity, detail = Activity.ASKING, f"it asks: {question}"
        elif summary.night and cleared_at <= summary.last_at:
            needs.append((_Rank.WAITING, f"it asks: {question}"))
    seen = looked_at > since
    is_dealt_with = summary.adopted or cleared_at > since or (is_driven and activity is not Activity.WAITING)
    waits_for_an_answer = live and activity is Activity.ASKING
    is_dismissed = seen and activity in _DISMISSED_BY_LOOKING and not waits_for_an_answer
    if activity in _URGENT and not is_dealt_with and not is_dismissed:
        needs.append((_Rank.SEEN_CRASH if seen and activity is Activity.CRASHED else _URGENT[activity], detail))
    if summary.moved_to and looked_at <= summary.last_at:
        needs.append((_Rank.STUCK, f"the workspace was moved to {summary.moved_to}, so nothing is checked"))
    if (repeated := summary.steering.repeated_call) and not is_driven and looked_at <= summary.last_at:
        needs.append((_Rank.STUCK, f"it kept repeating a denied call: {repeated}"))
    if summary.unacknowledged:
        needs.append((_Rank.DIVERGED, divergences_reason(summary)))
    if summary.contradicted and not summary.adopted:
        needs.append((_Rank.REJECTED, contradictions_reason(summary)))
    if not is_driven and summary.rejected_in_a_row >= settings.alerts.rejected_claims and looked_at <= summary.last_at:
        needs.append((_Rank.REJECTED, f"{plural(summary.rejected_in_a_row, 'claim')} in a row rejected"))
    if (reason := fruitless(summary, settings.alerts)) and looked_at <= summary.last_at:
        needs.append((_Rank.STUCK, reason))
    needs.sort()
    rank = needs[0][0] if needs else _CALM.get(activity, _Rank.OVER)
    return Attention(activity, since, detail, tuple(reason for _, reason in needs), rank, live or is_driven)


def divergences_reason(summary: Summary) -> str:
    return plural(summary.unacknowledged, "unacknowledged divergence")


def contradictions_reason(summary: Summary) -> str:
    return f"{plural(len(summary.contradicted), 'claim')} contradicted by the record"


def fruitless(summary: Summary, limits: AlertSettings) -> str:
    """Says so if the session has gone on for long with nothing to show."""
    if summary.fruitless_epochs >= limits.fruitless_epochs:
        return f"{plural(summary.fruitless_epochs, 'compaction')} with no change and nothing verified"
    if summary.fruitless_turns >= limits.fruitless_turns:
        return f"{plural(summary.fruitless_turns, 'turn')} with no change and nothing verified"
    return ""


def sort_key(attention: Attention) -> tuple[int, int]:
    """The most urgent first, then the most recent."""
    return attention.rank, -attention.since


def span(milliseconds: float) -> str:
    """A length of time in at most two units, such as `45s` or `3h 05m`."""
    seconds = max(0, int(milliseconds // 1000))
    if seconds < 3600:
        return f"{seconds}s" if seconds < 60 else f"{seconds // 60}m"
    hours = seconds // 3600
    if hours < 24:
        return f"{hours}h {seconds // 60 % 60:02}m"
    return f"{hours // 24}d {hours % 24}h" if hours < 240 else f"{hours // 24}d"


def _between_turns(night: NightState, since: int) -> tuple[Activity, int, str]:
    """For a session under `anchorwatch run` whose host is not running."""
    detail = night.detail[:1].lower() + night.detail[1:]
    if night.outcome:
        endings = {"verified": Activity.ENDED, "stopped": Activity.ENDED, "failed": Activity.FAILED}
        return endings.get(night.outcome, Activity.STOPPED_EARLY), since, detail
    if not is_driving(night):
        return Activity.CRASHED, since, "its `anchorwatch run` died"
    return Activity.LIMITED if night.stage == "waiting" else Activity.WORKING, since, detail or "between turns"


def _after_failure(failure: Failure, since: int, now: int) -> tuple[Activity, int, str]:
    words = FAILURES[failure.kind]
    if failure.kind != "limit":
        return Activity.FAILED, since, ": ".join(filter(None, (words, one_line(failure.cause))))
    if failure.resets_at:
        when = time_of_day(failure.resets_at, now)
        words += f", which {'resets' if failure.resets_at > now else 'was reset'} at {when}"
    return Activity.LIMITED, since, words


def _while_live(summary: Summary, limits: AlertSettings, now: int, open_items: int) -> tuple[Activity, int, str]:
    since, quiet_for = summary.phase_since, (now - summary.last_at) / 1000
    if held := held_calls(summary):
        return Activity.WAITING, held[0].since, f"a call is held: {held[0].call}"
    if pause := pause_of(summary):
        is_expected = summary.phase == "idle" and not pause.cause and not summary.cut_short
        detail = f"paused because of {pause.cause}" if pause.cause else "paused by you"
        return Activity.IDLE if is_expected else Activity.WAITING, pause.since, detail
    if summary.phase == "waiting":
        what = summary.waiting_call or summary.waiting_for
        return Activity.WAITING, since, ": ".join(filter(None, ("waiting for permission", what)))
    if summary.verifying:
        return Activity.WORKING, since, f"verifying round {summary.verifying[-1]}"
    if summary.phase == "idle":
        if quiet_for >= limits.idle_after and not summary.open and (why := _unfinished(summary, open_items)):
            return Activity.STOPPED_EARLY, since, f"fell idle {why}"
        return Activity.IDLE, since, "waiting for a prompt"
    if summary.repeats >= max(limits.loop_calls, 2):
        detail = f"the same steps {summary.repeats} times with nothing new: {summary.last_action}"
        return Activity.LOOPING, summary.repeating_since or since, detail
    if summary.silence(now) >= limits.stall_after * 1000:
        if running := "; ".join(reversed(summary.running.values())):
            return Activity.STALLED, summary.last_sign, f"no CPU use, output or change on disk from {one_line(running)}"
        return Activity.STALLED, summary.last_sign, "silent in mid-turn, with nothing running"
    return Activity.WORKING, since, summary.last_action or "thinking"


def _once_over(summary: Summary, open_items: int) -> tuple[Activity, int, str]:
    if summary.phase != "ended":
        when = "between turns" if summary.phase == "idle" else "in mid-turn"
        when = f"during action #{summary.open[0]}" if summary.open else when
        return Activity.CRASHED, summary.last_at, f"its host died {when}{'; adopted since' * summary.adopted}"
    if why := _unfinished(summary, open_items):
        return Activity.STOPPED_EARLY, summary.phase_since, f"ended {why}"
    return Activity.ENDED, summary.phase_since, "finished"


def _unfinished(summary: Summary, open_items: int) -> str:
    if summary.stopped_by_person:  # They were at the keyboard, so they know.
        return ""
    if summary.cut_short:
        return "in mid-turn"
    return f"with {plural(open_items, 'plan item')} open" if open_items and summary.turns else ""
