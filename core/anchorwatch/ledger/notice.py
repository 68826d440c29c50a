"""What the agent is told about the ledger when a session starts."""

import contextlib

from anchorwatch.ledger.ledger import Ledger
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.model.errors import StoreError
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog

_MAX_ITEMS = 40
_WHEN_TO_VERIFY = (
    "This session is supervised by anchorwatch, and work counts as done only once it is verified. When you finish a "
    "piece of work, and before you tell the user that it is done, call longhorizon_verify with a claim that can be "
    "checked from the files. longhorizon_state tells you what is verified and what is left."
)


def opening_notice(log: SessionLog) -> str:
    """When to verify, then the plan and what is left of it."""
    lines, plan = [_WHEN_TO_VERIFY], []
    with contextlib.suppress(StoreError):  # The state's warnings and `doctor` report a damaged plan.
        plan = Ledger(log).plan.status()
    left = [item for item, verified_by in plan if verified_by is None]
    done = [one_line(item.label, 80) for item, verified_by in plan if verified_by]
    if left:
        lines.append("Left of the operator's plan (pass an item's number as `item` when you verify it):")
        lines += [f"- {one_line(item.label, 400)}" for item in left[:_MAX_ITEMS]]
    if len(left) > _MAX_ITEMS:
        lines.append(f"- and {len(left) - _MAX_ITEMS} more")
    if done:
        lines.append(f"Plan items already verified: {some(done)}")
    return "\n".join(lines)
