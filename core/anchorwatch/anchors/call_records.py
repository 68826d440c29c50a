"""The records of one call's anchor, with secrets masked and long texts cut."""

from collections.abc import Sequence

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.unanswered import settle
from anchorwatch.anchors.verdicts import Mode, observed_result
from anchorwatch.model.actions import Outcome
from anchorwatch.model.clock import now_ms
from anchorwatch.model.evidence import Run
from anchorwatch.model.records import Intent, Post, Pre, Process
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.shell.runs.runs import read_runs

_COMMAND_KEPT = 16_000
_OUTPUT_KEPT = 4_000


def intent_of(call: Call, step: int) -> Intent:
    """Its `action` is left for the store, which gives the anchor its number."""
    action = call.action
    return Intent(
        action="",
        expect=observed_result([target.expect or "ok" for target in call.declared.targets]),
        tool=one_line(action.tool, 120),
        kind=action.kind.value,
        summary=one_line(mask(call.summary[:_COMMAND_KEPT]), 400),
        command=mask(action.command[:_COMMAND_KEPT]),
        targets=tuple(call.declared.targets),
        call=one_line(call.id),
        agent=call.agent,
        cwd=call.cwd,
        step=step,
    )


def pre_of(call: Call, baseline: Baseline) -> Pre:
    return Pre(
        at=now_ms(),
        fingerprint={target.path: target.before.hash for target in call.declared.targets},
        pids=tuple(process.pid for job in baseline.jobs for process in job.processes),
        head=baseline.head,
        findings=call.observations.listed_findings(),
        changes=tuple(call.observations.changes),
    )


def post_of(
    call: Call, outcome: Outcome, baseline: Baseline, *, left: Sequence[Process], mode: Mode, repeats: int
) -> Post:
    now = {target.path: call.declared.results.get(target.path, target.before) for target in call.declared.targets}
    return Post(
        at=now_ms(),
        observed=observed_result([state.hash for state in now.values()]),
        findings=call.observations.listed_findings(),
        changes=tuple(call.observations.changes),
        outcome=outcome.status,
        exit_code=outcome.exit_code,
        output=mask(outcome.output[-2 * _OUTPUT_KEPT :])[-_OUTPUT_KEPT:],
        running=outcome.running,
        head=baseline.head,
        processes=tuple(left),
        panic=mode.panic,
        calm=mode.calm,
        repeats=repeats,
        settled=settle(call.declared.targets, now) if outcome.status == "interrupted" else None,
        folders=call.charged.folders,
        lost=call.observations.unlisted_losses(),
        runs=runs_of(call, outcome, baseline) if call.action.command else (),
    )


def runs_of(call: Call, outcome: Outcome, baseline: Baseline) -> tuple[Run, ...]:
    before = call.anchor.pre.head if call.anchor and call.anchor.pre else None
    head_moved = before is not None and before.commit != (baseline.head or before).commit
    return read_runs(call.action.command, outcome, root=baseline.observer.root, cwd=call.cwd, head_moved=head_moved)
