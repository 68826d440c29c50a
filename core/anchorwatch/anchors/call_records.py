"""The records of one call's anchor, with secrets masked and long texts cut."""

from collections.abc import Sequence

from msgspec.structs import replace

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.git_work import as_recorded
from anchorwatch.anchors.unanswered import settle
from anchorwatch.anchors.verdicts import Mode, observed_result
from anchorwatch.model.actions import Action, Outcome
from anchorwatch.model.clock import now_ms
from anchorwatch.model.evidence import Run
from anchorwatch.model.records import Intent, Post, Pre, Process
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.shell.programs.looking import only_looks
from anchorwatch.shell.runs.runs import read_runs

_COMMAND_KEPT = 16_000
_OUTPUT_KEPT = 4_000


def intent_of(call: Call, step: int) -> Intent:
    targets = tuple(call.declared.targets)
    outline = outline_of(call.action, call.paths, call=call.id, agent=call.agent, cwd=call.cwd, step=step)
    expect = observed_result([target.expect or "ok" for target in targets])
    return replace(outline, expect=expect, targets=targets, only_reads=call.is_read_only and only_looks(call.commands))


def outline_of(action: Action, paths: Sequence[str], *, call: str, agent: str | None, cwd: str, step: int) -> Intent:
    """What takes no look at the disk. Its `action` is left for the store, which gives the anchor its number."""
    summary = mask(action.summary(paths)[:_COMMAND_KEPT])
    return Intent(
        action="",
        expect="ok",
        tool=one_line(action.tool, 120),
        kind=action.kind.value,
        summary=one_line(summary, 400),
        command=summary if action.command else "",
        call=one_line(call),
        agent=agent,
        cwd=cwd,
        step=step,
    )


def kept_output(outcome: Outcome) -> str:
    return mask(outcome.output[-2 * _OUTPUT_KEPT :])[-_OUTPUT_KEPT:]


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
        changes=tuple(as_recorded(call.observations.changes, baseline, call.charged)),
        git=call.charged.git,
        outcome=outcome.status,
        exit_code=outcome.exit_code,
        output=kept_output(outcome),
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
