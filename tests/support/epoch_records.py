"""Filling a session with the records that handoffs and figures are made from."""

from anchorwatch.ledger import Claim, Ledger, Round
from anchorwatch.model.clock import now_ms
from anchorwatch.model.records import ABSENT, Change, Finding, FindingKind, Intent, Post, Pre, Verdict
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.workspace.copier import Copier


def prompt(log, *texts):
    for text in texts:
        log.record(EventKind.PROMPT, text)


def act(log, *, wrote=None, diverged="", agent=None, **post):
    changes = []
    if wrote:
        with open(f"{log.workspace}/{wrote}", "w") as file:
            file.write("x\n")
        changes = [Change(wrote, ABSENT, Copier(log.store, log.workspace).capture(wrote), authored=True)]
    findings = (Finding(FindingKind.DRIFT, diverged),) if diverged else ()
    anchor = log.open_anchor(Intent("", "ok", "bash", summary="make", agent=agent), Pre(now_ms()))
    verdict = Verdict.DIVERGED if diverged else Verdict.OK
    return log.close_anchor(anchor, Post(now_ms(), "ok", findings, tuple(changes), **post), verdict)


def judge(log, claim, verdict="complete", **fields):
    ledger = Ledger(log)
    number = ledger.begin(Claim(claim)).round
    lines = {"verdict": verdict, "integrity": "clean", "contract": "aligned"}
    return ledger.finish(Round(number, claim, session=log.id, **lines, **fields))
