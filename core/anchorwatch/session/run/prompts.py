"""What a night says to the agent."""

from collections.abc import Sequence

from anchorwatch.ledger import PlanItem, Round
from anchorwatch.ledger.planning.plan import Contents
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.tools import describe_round
from anchorwatch.model.prompts import as_ours
from anchorwatch.model.text import one_line
from anchorwatch.session.run.nights import Night

_LONGEST = 100_000  # Linux takes 128 kB in one argument.
_MOST_OUTPUT = 3000
_ALONE = (
    "Nobody is watching. When you stop, the work will be checked. If you cannot go on without a decision of the "
    "operator's, stop with that question as your last words."
)
_SUMMING_UP = "End by saying what you did, and anything that you are unsure of."


def work_on(night: Night, plan: Contents, item: PlanItem, rejected: Round | None, interruption: str) -> str:
    """`interruption` says what cut the last turn short, if anything did."""
    attempts, is_first = night.items[item.id], item == plan.items[0]
    rules = [f"This is item {item.id} of the plan." + (" Do this item alone." if len(plan.items) > 1 else "")]
    if checks := plan.checks_for(item):
        rules.append(f"It must pass {' and '.join(f'`{check}`' for check in checks)}.")
    if night.commits:
        rules.append("It will be committed for you" + (", and ticked in the plan's file." if night.plan_file else "."))
    ours = [" ".join((*rules, _ALONE, _SUMMING_UP)), attempts.news]
    if interruption:
        ours.append(f"Your last turn was cut short: {interruption}. What you had done is still on disk; carry on.")
    if rejected:
        ours.append(f"It is not done yet. This is what was found:\n{describe_round(rejected)}")
    request = night.task if is_first and night.task else item.text
    parts = [request, *attempts.answers, as_ours("\n\n".join(filter(None, ours)))]
    if item.details:
        parts.append(f"The item's details:\n{item.details}")
    if plan.context:
        parts.append(f"What the plan says for all of its items:\n{plan.context}")
    text = "\n\n".join(filter(None, parts)).replace("\0", "")
    return text.encode(errors="replace")[:_LONGEST].decode(errors="ignore")


def failures(checks: Sequence[CheckResult]) -> str:
    return "\n\n".join(f"The check {check.described}\n{check.output[-_MOST_OUTPUT:]}" for check in checks)


def answered(question: str, answer: str) -> str:
    return f"You asked: {question}\nThe operator answers: {answer}"


def mend_tests(flags: Sequence[str]) -> str:
    listed = "\n".join(f"- {one_line(flag, 400)}" for flag in flags[:30])
    return (
        f"The checks pass, but these tests are weaker than when the task began:\n{listed}\n\n"
        "Put them back, and make the code pass them. If the task itself calls for the change, leave it and say why: "
        "the operator will decide."
    )
