"""What in a session is worth an alert. Each incident has an identity, so that it is told once."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from anchorwatch.ledger import Ledger
from anchorwatch.model.progress import count_progress
from anchorwatch.model.secrets import mask
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.settings.alerts import AlertSettings
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import for_you, one_line, plural
from anchorwatch.monitor.alerts.channels import Alert
from anchorwatch.monitor.attention import Activity, Attention, span
from anchorwatch.monitor.attention.assessing import FAILURES, fruitless
from anchorwatch.session.steering_state import held_calls, pause_of
from anchorwatch.store.index_writer import by_severity
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import is_driving


class Incident(NamedTuple):
    kind: str
    identity: str
    """The same incident, found again, has the same identity."""
    headline: str
    message: str

    def alert(self, info: SessionInfo, now: int) -> Alert:
        project = os.path.basename(info.workspace) or info.workspace
        title = one_line(f"anchorwatch: {one_line(project, 40)} {self.headline}")
        message = one_line(mask(f"{self.message} Session {one_line(info.id, 80)} ({info.host})."), 600)
        return Alert(self.kind, title, message, now, one_line(info.id, 1000), one_line(info.workspace, 4096))


def activity_incident(summary: Summary, attention: Attention, limits: AlertSettings, now: int) -> Incident | None:
    """`attention.detail` can quote a command, and a command can hold a file, so it is used only where it cannot."""
    assert summary.info is not None
    if summary.adopted:  # Whoever adopted it knows how it ended.
        return None
    if summary.moved_to and attention.live and attention.activity in (Activity.WORKING, Activity.IDLE):
        return Incident("stall", "moved", "is no longer checked", "Its workspace was moved or renamed.")
    # A run deals with whatever stops its host, and sends one alert of its own at the end.
    if (
        summary.night
        and (summary.night.outcome or is_driving(summary.night))
        and attention.activity != Activity.WAITING
    ):
        return None
    lasted = now - attention.since
    # Falling idle and then being closed is one stop.
    stop = f"{summary.turns}:{summary.anchors}"
    match attention.activity:
        case Activity.WAITING if held := held_calls(summary):
            message = (
                f"It would {for_you(held[0].harms[0])}. With no answer in {span(held[0].until - now)}, it is denied."
            )
            return Incident("waiting", held[0].id, "has a call held", message)
        case Activity.WAITING if pause := pause_of(summary):
            message = f"Paused because of {pause.cause}. `anchorwatch unpause` lets it go on."
            return Incident("waiting", str(pause.since), "is paused", message) if pause.cause else None
        case Activity.IDLE | Activity.ENDED | Activity.STOPPED_EARLY if summary.steering.repeated_call:
            return Incident("loop", stop, "was cut short", "It kept repeating a call that was denied.")
        case Activity.WAITING if lasted >= limits.waiting_after * 1000:
            message = f"The agent has waited {span(lasted)} for permission."
            return Incident("waiting", str(attention.since), "is waiting for you", message)
        case Activity.ASKING if lasted >= limits.waiting_after * 1000 or not attention.live:
            message = "Its turn ended on a question, which `anchorwatch status` shows."
            return Incident("waiting", stop, "has a question", message)
        case Activity.STALLED:
            running = ", ".join(f"#{number}" for number in summary.running)
            why = (
                f"with no CPU use, output or change on disk from action {running}"
                if running
                else "with nothing running"
            )
            message = f"Silent for {span(lasted)} in mid-turn, {why}."
            return Incident("stall", str(attention.since), "has stalled", message)
        case Activity.LOOPING:
            message = f"The same steps {summary.repeats} times, with nothing new on disk."
            return Incident("loop", "looping", "is looping", message)
        case Activity.LIMITED:
            return Incident("limit", stop, "has hit a usage limit", f"It {attention.detail}.")
        case Activity.FAILED if summary.failure:
            return Incident("failure", stop, "has failed", f"{FAILURES[summary.failure.kind].capitalize()}.")
        case Activity.CRASHED:
            owner = summary.info.owner
            message = f"{attention.detail.capitalize()}. `anchorwatch status` says how to pick it up."
            return Incident("crash", f"{owner.pid}:{owner.started}" if owner else "unowned", "has crashed", message)
        case Activity.STOPPED_EARLY:
            return Incident("stopped-early", stop, "stopped early", f"It {attention.detail}.")
        case Activity.WORKING | Activity.IDLE if reason := fruitless(summary, limits):
            return Incident("loop", "fruitless", "is getting nowhere", f"{reason}.")
        case Activity.ENDED | Activity.IDLE if summary.contradicted:
            # An agent that was sent back may yet put it right, and a person who is there sees it anyway.
            if attention.activity is Activity.ENDED or now - summary.last_at >= limits.idle_after * 1000:
                message = f"It stopped with {plural(len(summary.contradicted), 'claim')} that the record contradicts."
                return Incident("contradicted", list(summary.contradicted)[-1], "made a false claim", message)
        case Activity.ENDED | Activity.IDLE if limits.summary and summary.turns:
            if attention.activity is Activity.ENDED or now - summary.last_at >= limits.idle_after * 1000:
                counts = (
                    f"{plural(summary.anchors, 'action')}, {summary.diverged} DIVERGED, {summary.unchecked} UNCHECKED"
                )
                return Incident(
                    "summary",
                    stop,
                    "has finished",
                    f"{counts}; rounds: {count_progress(summary.verified, summary.reviewed)}.",
                )
    return None


def recorded_incidents(
    log: SessionLog, summary: Summary, told: Mapping[str, str], limits: AlertSettings
) -> Iterator[Incident]:
    """Their identities only grow, so one alert covers all that has happened since the last one."""
    if incident := _divergence(log, summary, int(told.get("divergence", 0))):
        yield incident
    if incident := _claim(log, int(told.get("claim", 0)), limits.rejected_claims):
        yield incident


def _divergence(log: SessionLog, summary: Summary, told: int) -> Incident | None:
    if summary.diverged <= told:
        return None
    latest = log.timeline.rows(RowFilter(verdicts=["DIVERGED"]), limit=summary.diverged - told, newest_first=True)
    new = [row for row in latest if not row.acknowledged]
    if not new:
        return None
    anchor = log.timeline.anchor(new[0].anchor)
    findings = by_severity(anchor.findings if anchor else ())
    message = f"Action #{new[0].anchor} ({new[0].tool}) DIVERGED"
    if findings:
        message += f": {findings[0].kind}" + (f" in {one_line(findings[0].path)}" if findings[0].path else "")
    if len(new) > 1:
        message += f", after {plural(len(new) - 1, 'other divergence')}"
    return Incident("divergence", str(summary.diverged), "diverged", message + ".")


def _claim(log: SessionLog, told: int, rejections: int) -> Incident | None:
    """A run of rejections is one incident however long it gets. Every voided round is one."""
    found, in_a_row = None, 0
    for entry in Ledger(log).rounds():
        in_a_row = 0 if entry.progress else in_a_row + (not entry.interrupted)
        # Whoever asks for a round by hand is there to see how it ends.
        if entry.round <= told or entry.session != log.id or entry.source in ("operator", "run") or entry.interrupted:
            continue
        if entry.integrity == "violation":
            why = "the workspace changed while it was verified" if entry.workspace_mutated else "integrity violation"
            found = Incident("claim", str(entry.round), "had a claim voided", f"Round {entry.round} is void: {why}.")
        elif in_a_row == rejections:
            message = f"{plural(in_a_row, 'claim')} in a row rejected, up to round {entry.round}."
            found = Incident("claim", str(entry.round), "keeps having claims rejected", message)
    return found
