"""What a night says to the agent."""

from collections.abc import Sequence

from anchorwatch.ledger import PlanItem, Round
from anchorwatch.ledger.tools import describe_round
from anchorwatch.model.text import one_line

_LONGEST = 100_000  # Linux takes 128 kB in one argument.


def work_on(item: PlanItem, task: str, rejected: Round | None, interruption: str) -> str:
    """`task` is the item's text in full. `interruption` says what cut the last turn short, if anything did."""
    check = f" Its check is `{item.check}`." if item.check else ""
    parts = [
        task or item.text,
        f"This is item {item.id} of the plan.{check} Nobody is here to ask. When you stop, the work will be checked.",
    ]
    if interruption:
        parts.append(f"Your last turn was cut short: {interruption}. What you had done is still on disk; carry on.")
    if rejected:
        parts.append(f"It is not done yet. This is what was found:\n{describe_round(rejected)}")
    return "\n\n".join(parts).replace("\0", "").encode(errors="replace")[:_LONGEST].decode(errors="ignore")


def mend_tests(flags: Sequence[str]) -> str:
    listed = "\n".join(f"- {one_line(flag, 400)}" for flag in flags[:30])
    return (
        f"The checks pass, but these tests are weaker than when the task began:\n{listed}\n\n"
        "Put them back, and make the code pass them. If the task itself calls for the change, leave it and say why: "
        "the operator will decide."
    )
