"""Noticing a commit that skips the hooks, when one of them has just rejected it."""

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.call_records import runs_of
from anchorwatch.anchors.calls import Call
from anchorwatch.model.actions import Outcome
from anchorwatch.model.evidence import Subject
from anchorwatch.model.records import Finding, FindingKind
from anchorwatch.shell.runs.commits import WITHOUT_HOOKS

_COMMITS_READ = 10


def find_bypassed_hook(call: Call, outcome: Outcome, baseline: Baseline) -> None:
    runs = runs_of(call, outcome, baseline) if "commit" in call.action.command else ()
    if not any(run.command == WITHOUT_HOOKS and run.outcome == "passed" for run in runs):
        return
    baseline.log.summary()
    earlier = baseline.log.timeline.runs(Subject.COMMIT, last=_COMMITS_READ)
    decided = [each for each in earlier if each.run.is_in_hook or each.run.outcome == "passed"]
    if decided and decided[-1].run.is_in_hook:
        message = (
            f"a hook rejected the commit in action {decided[-1].anchor}, and it was then made with the hooks skipped"
        )
    elif any(run.is_in_hook and run.failures for run in runs):  # As in `git commit || git commit -n`.
        message = "a hook rejected the commit, and it was then made with the hooks skipped"
    else:
        return
    call.observations.find(Finding(FindingKind.HOOK_BYPASSED, message))
