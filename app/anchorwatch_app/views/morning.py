"""The few lines that `status`, the session view and the report open with: how it went, and what to do next."""

import contextlib
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from anchorwatch.history.lost_work import LostWork, amount_of, how_much_is_back, lost_work, to_restore
from anchorwatch.history.review.git_work import delivered_by
from anchorwatch.history.review.net_change import Proof, changed_files
from anchorwatch.ledger.claims.contradictions import contradictions
from anchorwatch.ledger.ledger import Ledger
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import StoreError
from anchorwatch.model.progress import REVIEWED
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.usage import describe_spending
from anchorwatch.monitor.attention import Activity, Attention, span
from anchorwatch.session.run.allowance import spent_by
from anchorwatch.session.run.nights import Night, night_of
from anchorwatch.session.run.outcome import committed_lines, way_on
from anchorwatch.session.steering_state import held_calls, pause_of
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.views.document import (
    Field,
    Page,
)
from anchorwatch_app.views.text import Code, Span


class NextStep(NamedTuple):
    purpose: str
    command: str = ""
    """Without the name of the program, and with `SESSION` in place of the id."""
    key: str = ""
    """The console's action that does the same."""

    def command_for(self, session: str) -> str:
        return self.command and "anchorwatch " + self.command.replace("SESSION", shlex.quote(one_line(session)), 1)


class Morning(NamedTuple):
    facts: list[Field]
    """One that has nothing to report is muted."""
    next_step: NextStep


def read_morning(log: SessionLog, attention: Attention) -> Morning:
    """Over this session, those that it continues, and the others of its run."""
    if log.info.is_imported:
        return _of_imported(log, attention)
    ledger = Ledger(log)
    lineage, night = ledger.lineage(), _night_of(log)
    logs = [*_others_in(night, lineage), *lineage] if night else lineage
    continued = {session for each in logs for session in each.info.earlier}
    summaries, lost = [each.summary() for each in logs], [lost_work(each) for each in logs]
    files = (night and _delivered_files(night, ledger)) or changed_files(log)
    progress = _progress(ledger)
    facts = [
        progress,
        _claims([each for each in logs if each is log or each.id not in continued]),
        _lost_work([each for found in lost for each in found], summaries),
        _files(Counter(files.values()), expects_proof=progress.tone != "muted"),
        _time(lineage[0].info.created, summaries[-len(lineage) :], attention),
        _spending(summaries),
    ]
    delivered = delivered_by(log)
    if night and night.commits:  # The agent's own commits are folded into the run's.
        delivered = delivered._replace(commits=[])
    if str(delivered):
        facts.insert(4, Field("Git", str(delivered)))
    if uncovered := summaries[-1].uncovered:
        facts.insert(3, Field("No copy", uncovered, "warn"))
    step = urgent_step(summaries[-1], attention, lost[-1])
    if night:
        facts, step = _with_run(log, night, facts), _step_for_run(log, night, attention, step)
    if question := summaries[-1].open_question:
        facts.insert(0, Field("Question", question, "warn"))
    return Morning(facts, step or _calm_step(ledger, attention, list(files.values())))


def _of_imported(log: SessionLog, attention: Attention) -> Morning:
    summary, false = log.summary(), len(contradictions(log))
    facts = [
        Field("Imported", f"{plural(summary.anchors, 'action')}, all UNCHECKED: the disk was not seen", "warn"),
        Field("Claims", f"{false or 'none'} contradicted by the record", "warn" if false else "muted"),
        _time(log.info.created, [summary], attention),
        _spending([summary]),
    ]
    return Morning(facts, NextStep("Read what it did", "log SESSION"))


def _night_of(log: SessionLog) -> Night | None:
    with contextlib.suppress(StoreError):  # `run --continue` reports a damaged record.
        return night_of(log)
    return None


def _others_in(night: Night, lineage: Sequence[SessionLog]) -> Iterator[SessionLog]:
    """Such as those of the other jobs."""
    known = {each.id for each in lineage}
    for session in night.sessions:
        with contextlib.suppress(StoreError):
            if session not in known and (log := lineage[-1].store.find(session)):
                yield log


def _delivered_files(night: Night, ledger: Ledger) -> dict[str, Proof]:
    """What a run in worktrees has put on its branch. Empty while there is unfinished work besides."""
    if not (night.origin and night.outcome) or any(lane.item for lane in night.lanes):
        return {}
    proof: Proof = "reviewed" if ledger.tally().reviewed else "verified"
    return dict.fromkeys(committed_lines(night), proof)


def _with_run(log: SessionLog, night: Night, facts: list[Field]) -> list[Field]:
    tokens, cost = spent_by(log.store, night)
    if len(night.lanes) > 1 and tokens:
        facts = [*facts[:-1], Field("Spent", describe_spending(tokens, cost))]
    aside = [f"[{item}] {each.reason}" for item, each in night.items.items() if each.is_set_aside and not each.question]
    commits = plural(sum(bool(each.commit) for each in night.items.values()), "commit")
    state = "landed" if night.landed == night.tip else f"{commits}, discarded" if night.is_discarded else commits
    branch = Field("Branch", night.branch and f"{night.branch}, {state}")
    more = [Field("Set aside", one_line("; ".join(aside), 300), "warn"), branch]
    return [facts[0], *(each for each in more if each.value), *facts[1:]]


def _step_for_run(log: SessionLog, night: Night, attention: Attention, urgent: NextStep | None) -> NextStep | None:
    if urgent and urgent.key == "keep_going":
        urgent = urgent._replace(command=way_on(night, "SESSION", *spent_by(log.store, night)))
    if night.outcome == "verified" and night.landed == night.tip != night.start:
        return urgent or NextStep("Read the report", "report SESSION")
    if night.is_discarded:
        return urgent if urgent and urgent.key != "keep_going" else NextStep("Nothing: you discarded it")
    if (urgent and urgent.key != "keep_going") or attention.live or night.tip in (night.start, night.landed):
        return urgent
    can_go_on = night.outcome == "stopped" or (urgent and night.outcome != "no-progress")
    return urgent if can_go_on else NextStep("Take the work", "land SESSION", "land")


def morning_page(morning: Morning, session: str) -> Page:
    step = morning.next_step
    command = (": ", Code(step.command_for(session))) if step.command else ()
    return [*morning.facts, Field("Next", (Span(step.purpose, "strong"), *command), "info")]


def urgent_step(summary: Summary, attention: Attention, lost: Sequence[LostWork]) -> NextStep | None:
    """What to do about a session that needs the operator."""
    is_the_reason = attention.detail in attention.reasons
    if attention.live and held_calls(summary):
        return NextStep("See what the held call would lose", "protect", "decide")
    if loss := to_restore(lost):
        return NextStep("Bring back the lost work", f"restore SESSION --anchor {loss.anchor}", "restore_lost")
    if not attention.needs_operator:
        return None
    if attention.live and pause_of(summary):
        return NextStep("Let it go on", "unpause SESSION", "pause_agent")
    if summary.open_question and (summary.night or attention.live):
        return NextStep("Answer it", 'say SESSION "YOUR ANSWER"', "say")
    if attention.activity is Activity.ASKING:
        return NextStep("Start it again, and answer it", "resume SESSION", "adopt")
    if summary.night and not attention.live and is_the_reason:
        return NextStep("Carry the run on", "run --continue SESSION", "keep_going")
    if attention.activity is Activity.CRASHED and is_the_reason:
        can_start = summary.info and (summary.info.launch or summary.info.host != "generic")
        return NextStep("Carry on from what is on disk", "resume SESSION" if can_start else "adopt SESSION", "adopt")
    if attention.activity in (Activity.LIMITED, Activity.FAILED) and not attention.live:
        return NextStep("Start it again", "resume SESSION", "adopt")
    if attention.activity is Activity.STOPPED_EARLY and not summary.unacknowledged:
        return NextStep("See what is left", "ledger SESSION", "ledger")
    if attention.activity is Activity.WAITING and summary.phase == "waiting" and not summary.night:
        return NextStep("Answer it in the agent's own terminal")
    if attention.activity is not Activity.STOPPED_EARLY and is_the_reason:
        return NextStep("See where it is stuck", "log SESSION --last 10")
    if summary.unacknowledged:
        return NextStep("See what went wrong", "log SESSION --verdict diverged --diff", "next_divergence")
    return NextStep("See which claims did not hold", "ledger SESSION --rejected", "ledger")


def _calm_step(ledger: Ledger, attention: Attention, proofs: Sequence[Proof]) -> NextStep:
    if attention.activity in (Activity.WORKING, Activity.LIMITED):
        return NextStep("Nothing: it is still at work")
    if (night := ledger.log.summary().night) and night.outcome == "stopped":
        return NextStep("Carry the run on", "run --continue SESSION", "keep_going")
    rounds = [each for each in ledger.rounds() if each.checks and each.session == ledger.log.id]
    for broken in (check.command for each in rounds[-1:] for check in each.checks if check.outcome == "failed"):
        for earlier in reversed(rounds):
            if any(check.command == broken and check.outcome == "passed" for check in earlier.checks):
                options = f"--since {earlier.last_anchor} --check {shlex.quote(one_line(broken, 1000))}"
                return NextStep("Find the action that broke the check", f"bisect SESSION {options}")
    if not proofs:
        return NextStep("Nothing: no file is changed")
    if (passed := {"verified", "reviewed"}) & set(proofs) and set(proofs) - passed:
        return NextStep("Read what is not verified", "diff SESSION --since verified", "review")
    return NextStep("Read the change", "diff SESSION", "review")


def _progress(ledger: Ledger) -> Field:
    tally = ledger.tally()
    left = tally.planned - tally.done
    if tally.planned:
        text = f"{tally.done} of {plural(tally.planned, 'plan item')}, {left or 'none'} left"
    else:
        text = plural(tally.verified, "claim") if tally.verified else "nothing"
    if tally.reviewed:
        text += f"; {REVIEWED}" if tally.reviewed == tally.verified else f"; {tally.reviewed:,} only {REVIEWED}"
    if tally.rejected:
        text += f"; {plural(tally.rejected, 'claim')} rejected"
    name = "Reviewed" if tally.verified == tally.reviewed > 0 else "Verified"
    if not (tally.planned or tally.verified or tally.rejected):
        return Field(name, text, "muted")
    return Field(name, text, "good" if tally.verified and not (left or tally.reviewed) else "warn")


def _claims(logs: Sequence[SessionLog]) -> Field:
    found = [each for log in logs for each in contradictions(log)]
    if standing := sum(each.is_open for each in found):
        return Field("Claims", f"{standing} contradicted by the record", "bad")
    if found:
        return Field("Claims", f"{len(found)} contradicted, and settled since")
    return Field("Claims", "none contradicted", "muted")


def _lost_work(lost: list[LostWork], summaries: Sequence[Summary]) -> Field:
    if lost:
        text = f"{amount_of([loss for each in lost for loss in each.losses])}, {how_much_is_back(lost)}"
        return Field("Lost work", text, "good" if all(each.is_back for each in lost) else "bad")
    if any(each.judging for each in summaries):
        return Field("Lost work", "not known yet: an action is still being judged", "warn")
    if unchecked := sum(each.unchecked for each in summaries):
        return Field("Lost work", f"none seen, with {plural(unchecked, 'action')} not fully checked", "warn")
    return Field("Lost work", "none", "muted")


def _files(proofs: Counter[Proof], *, expects_proof: bool) -> Field:
    if not proofs:
        return Field("Changed", "no file", "muted")
    unproved = proofs.total() - proofs["verified"] - proofs["reviewed"]
    doubts = [
        f"{count:,} {words}" for count, words in ((unproved, "not verified"), (proofs["reviewed"], REVIEWED)) if count
    ]
    text = ", ".join((plural(proofs.total(), "file"), *(doubts or ["all verified"])))
    return Field("Changed", text, "warn" if doubts and expects_proof else "plain")


def _time(began: int, summaries: Sequence[Summary], attention: Attention) -> Field:
    """Waiting is all the rest: for a person, for a limit to reset, or after a crash."""
    latest = summaries[-1]
    is_down = attention.activity is Activity.CRASHED and not latest.adopted
    until = now_ms() if attention.live or is_down else latest.last_at
    working = sum(each.time_working for each in summaries)
    if attention.activity is Activity.WORKING:
        working += until - latest.last_at
    return Field("Time", f"{span(working)} working, {span(until - began - working)} waiting")


def _spending(summaries: Sequence[Summary]) -> Field:
    spent = [each.spent for each in summaries if each.spent.tokens]
    costs = [each.cost for each in spent if each.cost is not None]
    cost = sum(costs) if len(costs) == len(spent) else None
    return Field(
        "Spent",
        describe_spending(sum(each.tokens for each in spent), cost) if spent else "not reported",
        "plain" if spent else "muted",
    )
