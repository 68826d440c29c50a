"""What the agent is told about the ledger when a session starts."""

import contextlib

from anchorwatch.ledger.planning.plan import Plan
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.model.errors import StoreError
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog

_MAX_ITEMS, _MAX_CONTEXT = 40, 3000
_WHEN_TO_VERIFY = (
    "This session is supervised by anchorwatch, and work counts as done only once it is verified. When you finish a "
    "piece of work, and before you tell the user that it is done, call longhorizon_verify with a claim that can be "
    "checked from the files. longhorizon_state tells you what is verified and what is left."
)


def opening_notice(log: SessionLog) -> str:
    """When to verify, then the plan and what is left of it."""
    lines, status, context, plan = [_WHEN_TO_VERIFY], [], "", Plan.of(log)
    with contextlib.suppress(StoreError):  # The state's warnings and `doctor` report a damaged plan.
        status, context = plan.status(), plan.read().context
    left = [item for item, verified_by in status if verified_by is None]
    done = [one_line(item.label, 80) for item, verified_by in status if verified_by]
    if left:
        lines.append("Left of the operator's plan (pass an item's number as `item` when you verify it):")
        lines += [f"- {one_line(item.label, 400)}" for item in left[:_MAX_ITEMS]]
    if len(left) > _MAX_ITEMS:
        lines.append(f"- and {len(left) - _MAX_ITEMS} more")
    if done:
        lines.append(f"Plan items already verified: {some(done)}")
    if plan.is_a_runs and len(status) > 1:
        lines.append("You are given one item at a time. Work on no other.")
    elif left and not plan.is_a_runs:  # A run's prompts have these.
        lines += [f"The plan says for all of its items:\n{context[:_MAX_CONTEXT]}"] if context else []
        lines += [f"Details of item {item.id}:\n{item.details[:_MAX_CONTEXT]}" for item in left[:1] if item.details]
    return "\n".join(lines)
